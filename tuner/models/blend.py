"""Several pipelines as one model. Stored models name these classes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone

from tuner.model import TunedModel
from tuner.scoring.predictions import Predictions, blended


class _Blend(BaseEstimator):
    """The weighted mean of its members' probabilities, or of their numbers.

    Parameters
    ----------
    members : list of TunedModel
    weights : list of floats that add up to 1
    curves : list
        Each member's calibration, or None if it needs none.
    """

    def __init__(
        self, members: Sequence[TunedModel], weights: Sequence[float], curves: Sequence[Any]
    ) -> None:
        self.members = members
        self.weights = weights
        self.curves = curves

    def fit(self, X: Any, y: Any) -> Self:
        return self.adopt([clone(member).fit(X, y) for member in self.members])

    def adopt(self, fitted: list[TunedModel]) -> Self:
        """Become fitted, given its members fitted elsewhere."""
        self.members_ = fitted
        for member, curve in zip(fitted, self.curves, strict=True):
            if curve is not None:
                member.calibration_ = curve
        return self

    def predict_all(self, X: Any) -> Predictions:
        return blended([member.predict_all(X) for member in self.members_], self.weights)

    def predict(self, X: Any) -> np.ndarray:
        return self.predict_all(X).labels


class BlendClassifier(ClassifierMixin, _Blend):
    @property
    def classes_(self) -> np.ndarray:
        return self.members_[0].classes_

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.predict_all(X).probabilities


class BlendRegressor(RegressorMixin, _Blend):
    pass
