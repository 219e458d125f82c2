"""The model that a search saves: a pipeline that also gives calibrated probabilities."""

from typing import Any

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

_VALUES_AT_ONCE = 2**21


def has_margins(model: Any) -> bool:
    return hasattr(model, "margins") or hasattr(model, "decision_function")


def _last_input(pipeline: Pipeline, X: Any) -> Any:
    for _, step in pipeline.steps[:-1]:
        X = step.transform(X) if hasattr(step, "transform") else X
    return X


def class_scores(model: Any, X: Any) -> np.ndarray:
    """A classifier's evidence for each of its classes, shape (n_samples, n_classes)."""
    if isinstance(model, Pipeline):
        model, X = model.steps[-1][1], _last_input(model, X)
    if hasattr(model, "margins"):
        return model.margins(X)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return model.predict_proba(X)


def calibration_for(margins: np.ndarray, is_true: np.ndarray) -> list[float]:
    """Platt's slope and intercept, from out-of-fold margins and which are of the true class.

    All classes share one curve: with five photos of a person, one curve each would be noise.
    """
    from sklearn.linear_model import LogisticRegression

    spread = float(margins.std()) or 1.0
    # Platt's softened targets keep the slope finite when the folds made no mistake.
    n_true, n_false = is_true.sum(), (~is_true).sum()
    targets = np.where(is_true, (n_true + 1) / (n_true + 2), 1 / (n_false + 2))
    curve = LogisticRegression(C=1e6, tol=1e-6).fit(
        np.tile(margins / spread, 2)[:, None],
        np.repeat([1, 0], len(margins)),
        sample_weight=np.concatenate([targets, 1 - targets]),
    )
    slope = max(float(curve.coef_[0, 0]), 1e-6)  # more evidence never means less probable
    return [slope / spread, float(curve.intercept_[0])]


def _gives_probabilities(model: "TunedModel") -> bool:
    return hasattr(model, "calibration_") or hasattr(model.steps[-1][1], "predict_proba")


class TunedModel(Pipeline):
    """An ordinary `Pipeline`, with probabilities from its last step's margins.

    Attributes
    ----------
    calibration_ : [slope, intercept]
        Absent if the last step has no margins. Its own probabilities are then used.
    """

    calibration_: list[float]

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, shape (n_samples, n_classes)."""
        if not hasattr(self, "calibration_"):
            return super().predict_proba(X)
        return self.calibrated(class_scores(self, X))

    def calibrated(self, margins: np.ndarray) -> np.ndarray:
        slope, intercept = self.calibration_
        logits = slope * margins + intercept
        if logits.shape[1] == 2:
            logits[:, 0] = -logits[:, 1]
        return softmax(log_expit(logits), axis=1)


class Answers:
    """A model's answers for some rows, computed once and a block at a time.

    It stands in for the model in a scorer, with the rows' positions for X.
    """

    def __init__(self, model: TunedModel, X: Any) -> None:
        self._model, last = model, model.steps[-1][1]
        self.classes_ = getattr(model, "classes_", None)
        predictions, scores = [], []
        step = max(1, _VALUES_AT_ONCE // int(np.prod(X.shape[1:])))
        for start in range(0, len(X), step):
            rows = _last_input(model, X[start : start + step])
            if hasattr(last, "predict_with_margins"):
                predicted, margins = last.predict_with_margins(rows)
                predictions.append(predicted)
                scores.append(margins)
                continue
            predictions.append(last.predict(rows))
            if has_margins(last) or hasattr(last, "predict_proba"):
                scores.append(class_scores(last, rows))
        self.predictions = np.concatenate(predictions)
        self._scores = np.concatenate(scores) if scores else np.empty(0)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.predictions[rows]

    def margins(self, rows: np.ndarray) -> np.ndarray:
        return self._scores[rows]

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        is_calibrated = hasattr(self._model, "calibration_")
        return self._model.calibrated(self._scores[rows]) if is_calibrated else self._scores[rows]

    def __sklearn_tags__(self) -> Any:
        return self._model.__sklearn_tags__()
