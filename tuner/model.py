"""The model that a search saves: a pipeline with calibrated probabilities and a rule for them."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from tuner.scoring import residuals
from tuner.scoring.calibration import calibrated, memberships
from tuner.scoring.predictions import EVERYTHING, Predictions, joined, positions_in, predictions_of
from tuner.scoring.rule import Rule

#: The name of the step that reads a table for a saved model.
READER = "table_reader"
_VALUES_AT_ONCE = 2**21


def _gives_probabilities(model: "TunedModel") -> bool:
    return hasattr(model, "calibration_") or hasattr(model.steps[-1][1], "predict_proba")


class TunedModel(Pipeline):
    """A `Pipeline` whose classes follow from its probabilities. It may hold a `Resampler`.

    A search sets these attributes, from the winner's folds.

    Attributes
    ----------
    calibration_ : [slope, intercept]
        Turns the last step's margins into probabilities. Without it, that step's own are used.
    rule_ : dict
        The fields of a `Rule`. Without it, as in format 1, the last step's own classes are used.
    bands_ : list
        Of a regression: the errors that `predict_interval` allows for.
    """

    calibration_: list[float]
    rule_: dict[str, Any]
    bands_: list[list[float]]

    @property
    def rule(self) -> Rule | None:
        return Rule(**self.rule_) if hasattr(self, "rule_") else None

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        samplers = [n for n, (_, step) in enumerate(self.steps) if hasattr(step, "fit_resample")]
        if not samplers:
            return super().fit(X, y, **params)
        first = samplers[0]  # a slice shares this pipeline's steps
        X = self[:first].fit_transform(X, y) if first else X
        self[first + 1 :].fit(*self[first].fit_resample(X, y), **params)
        return self

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        return super().predict(X, **params) if self.rule is None else self.predict_all(X).labels

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        if self.rule is None:
            return super().score(X, y, sample_weight, **params)
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)

    def predict_all(self, X: Any) -> Predictions:
        """All that the model can say of some rows, computed once and a block at a time."""
        return self.predict_read(self[0].transform(X) if READER in self.named_steps else X)

    def predict_read(self, X: Any) -> Predictions:
        """The same, for rows that have been through the reader."""
        X = X if hasattr(X, "shape") else np.asarray(X)
        step = max(1, _VALUES_AT_ONCE // int(np.prod(X.shape[1:])))
        starts = range(0, max(1, X.shape[0]), step)
        predictions = joined([self._predict_block(X[start : start + step]) for start in starts])
        if hasattr(self, "calibration_"):
            predictions = calibrated(predictions, self.calibration_)
            if getattr(self.steps[-1][1], "is_one_against_rest", False):
                table = memberships(predictions.margins, self.calibration_)
                predictions = predictions._replace(memberships=table)
        predictions = self.rule.apply(predictions) if self.rule else predictions
        return predictions._replace(source=(self, X))

    def _predict_block(self, X: Any) -> Predictions:
        *leading, last = (step for name, step in self.steps if name != READER)
        for step in leading:
            X = step.transform(X) if hasattr(step, "transform") else X
        return predictions_of(last, X, EVERYTHING)

    def confidence(self, predictions: Predictions) -> np.ndarray:
        """Of each predicted class. Without a rule, as in format 1, it is just its probability."""
        table = predictions.memberships
        if table is None and self.rule is not None:
            return self.rule.confidence(predictions)
        table = predictions.probabilities if table is None else table
        return table[np.arange(len(table)), positions_in(predictions.classes, predictions.labels)]

    def columns_for(self, predictions: Predictions) -> dict[str, Any]:
        """`prediction`, with the probabilities and any `confidence`, or with a 90% interval."""
        columns = {"prediction": predictions.labels}
        if predictions.probabilities is not None:
            names = [f"probability_{label}" for label in predictions.classes]
            columns |= dict(zip(names, predictions.probabilities.T, strict=True))
        if predictions.memberships is not None:
            columns["confidence"] = self.confidence(predictions)
        if hasattr(self, "bands_"):
            low, high = residuals.interval(self.bands_, predictions.labels)
            columns |= {"prediction_low": low, "prediction_high": high}
        return columns

    @available_if(lambda model: hasattr(model, "bands_"))
    def predict_interval(self, X: Any) -> np.ndarray:
        """The low and high ends of a 90% interval, shape (n_samples, 2)."""
        return np.column_stack(residuals.interval(self.bands_, self.predict(X)))

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, shape (n_samples, n_classes)."""
        return self.predict_all(X).probabilities
