"""The model that a search saves: a pipeline that also gives calibrated probabilities."""

from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from tuner.scoring.calibration import calibrated
from tuner.scoring.predictions import Predictions, joined, predictions_of

_VALUES_AT_ONCE = 2**21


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

    def deciding_like(self, other: "TunedModel") -> Self:
        """Take over what another fit of this model learnt from its folds."""
        self.__dict__.update(
            {name: v for name, v in vars(other).items() if name in ("calibration_",)}
        )
        return self

    def predict_all(self, X: Any) -> Predictions:
        """All that the model can say of some rows, computed once and a block at a time."""
        step = max(1, _VALUES_AT_ONCE // int(np.prod(np.shape(X)[1:])))
        starts = range(0, np.shape(X)[0], step)
        return joined([self._predict_block(X[start : start + step]) for start in starts])

    def _predict_block(self, X: Any) -> Predictions:
        *leading, last = (step for _, step in self.steps)
        for step in leading:
            X = step.transform(X) if hasattr(step, "transform") else X
        predictions = predictions_of(last, X, ("labels", "margins", "probabilities"))
        if hasattr(self, "calibration_"):
            predictions = calibrated(predictions, self.calibration_)
        return predictions

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, shape (n_samples, n_classes)."""
        return self.predict_all(X).probabilities
