"""`ColumnWeights`: learn how much each feature should count in a kernel's distance."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tuner.errors import InputError
from tuner.features.descent import learn_distance
from tuner.features.targets import Target
from tuner.preprocessing import row_blocks
from tuner.threads import single_threaded


class ColumnWeights(TransformerMixin, BaseEstimator):
    """Scale each feature so that rows which are near each other have like targets.

    Features named ``column:anything``, as `ColumnEncoder` names them, share their column's weight
    and differ from it only as far as the data insists. Floating-point targets are taken for a
    quantity, and others for classes.

    Parameters
    ----------
    strength : float
        The power of the weights: 0 leaves the features as they are.
    n_mixtures : int
        Also learn so many weighted sums of all features, and append them.
    random_state : int

    Attributes
    ----------
    weights_ : shape (n_features,)
    mixtures_ : shape (n_features, n_mixtures)
    """

    #: These do not affect `fit`, so a search shares one fit between their values.
    transform_only = ("strength",)

    def __init__(
        self, strength: float = 1.0, n_mixtures: int = 0, random_state: int | None = 0
    ) -> None:
        self.strength = strength
        self.n_mixtures = n_mixtures
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if not self.n_mixtures >= 0 or not self.strength >= 0:
            raise InputError("strength and n_mixtures must not be negative")
        names = getattr(X, "columns", None)
        X, y = validate_data(self, _values(X), y, dtype=np.float32)
        columns = np.arange(X.shape[1])
        if names is not None:
            sources = [str(name).rpartition(":")[0] or str(name) for name in names]
            columns = pd.factorize(np.array(sources))[0]
        random = np.random.default_rng(self.random_state)
        with single_threaded():  # which is quicker on such small blocks, and rounds one way only
            self.weights_, self.mixtures_ = learn_distance(
                X, Target.of(y), columns, int(self.n_mixtures), random
            )
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, _values(X), dtype=np.float32, reset=False)
        features = np.empty((len(X), X.shape[1] + self.mixtures_.shape[1]), np.float32)
        weighted, mixed = np.hsplit(features, [X.shape[1]])
        np.multiply(X, (self.weights_**self.strength).astype(np.float32), out=weighted)
        for rows in row_blocks(len(X) if self.mixtures_.size else 0):
            mixed[rows] = weighted[rows] @ self.mixtures_
        return features

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = (
            [f"x{n}" for n in range(self.n_features_in_)]
            if input_features is None
            else input_features
        )
        return np.array([*names, *(f"mixture:{n}" for n in range(self.mixtures_.shape[1]))], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.transformer_tags.preserves_dtype = True, ["float32"]
        return tags


def _values(X: Any) -> Any:
    """scikit-learn's checks of a DataFrame take a millisecond for each hundred columns."""
    return X.to_numpy() if isinstance(X, pd.DataFrame) else X
