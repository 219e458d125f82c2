"""The transformers of a search's pipeline. Each stores plain arrays, so saved models last."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from tuner import stopping
from tuner.columns import as_table, commonest, numbers_in, positions_of, text_columns
from tuner.errors import InputError

SCALINGS = ("balanced", "standard", "minmax", "none")
MAX_CATEGORIES = 500  # per text column; rarer values are treated as unseen
_BLOCK_ROWS = 4096
_NARROW = 1000  # features
_FLOATS = (np.float64, np.float32)


def row_blocks(n_rows: int) -> Iterator[slice]:
    """A tall table a few thousand rows at a time, which keeps temporary arrays small."""
    for start in range(0, n_rows, _BLOCK_ROWS):
        stopping.check()
        yield slice(start, start + _BLOCK_ROWS)


class UnitDistanceScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Multiply by one number, so that the training rows' mean squared distance is 1.

    One set of ranges for a kernel's width then suits every data set.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.factor_ = self.factor_for(
            validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        )
        return self

    @staticmethod
    def factor_for(X: np.ndarray) -> float:
        return float(UnitDistanceScaler.leading_factors(X)[-1])

    @staticmethod
    def leading_factors(X: np.ndarray) -> np.ndarray:
        """The factor for the first column, for the first two, and so on."""
        variances = mean_variance_axis(X, 0)[1] if sparse.issparse(X) else X.var(axis=0)
        mean_d2 = 2 * variances.cumsum()
        return np.where(mean_d2 > 0, mean_d2, 1) ** -0.5

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return X * self.factor_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class PrincipalComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Exact PCA from the smaller of the rows' and the columns' scatter matrices.

    It gives what scikit-learn's ``PCA(svd_solver="full")`` gives, signs included, and on images
    does so many times sooner. Components beyond the data's rank are zero.

    Parameters
    ----------
    n_components : int, optional
    whitening : float
        Divide each score by this power of its standard deviation: 1 makes them all vary alike.

    Attributes
    ----------
    mean_ : shape (n_features,)
    components_ : shape (n_components, n_features)
    explained_variance_ : shape (n_components,)
    """

    whitening = 0.0  # for stored models that lack it

    def __init__(self, n_components: int | None = None, whitening: float = 0.0) -> None:
        self.n_components = n_components
        self.whitening = whitening

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        X = validate_data(self, X, dtype=_FLOATS)
        if self.n_components is not None and not self.n_components >= 1:
            raise InputError(f"n_components must be at least 1, not {self.n_components}")
        count, is_wide = min(self.n_components or X.shape[1], *X.shape), X.shape[1] > len(X)
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        if is_wide:
            centred = X - self.mean_
            scatter = centred @ centred.T
        else:
            scatter = sum((part.T @ part).astype(float) for _, part in self._centred_blocks(X))
        values, vectors = np.linalg.eigh(scatter)
        values, vectors = values[::-1][:count], np.ascontiguousarray(vectors.T[::-1][:count])
        is_real = values > max(values[0], 0) * 1e-14
        values = np.where(is_real, values, 0)
        vectors *= (is_real / np.sqrt(np.where(is_real & is_wide, values, 1)))[:, None]
        components = vectors @ centred if is_wide else vectors
        signs = np.where(components.max(axis=1) >= -components.min(axis=1), 1.0, -1.0)
        components *= signs[:, None]
        self.components_ = components
        self.explained_variance_ = values / max(1, len(X) - 1)
        # For wide data the eigenvectors are the scores already, up to their scale.
        if is_wide:
            return np.ascontiguousarray(vectors.T * (signs * values / self._divisors))
        return self._scores(X)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._scores(validate_data(self, X, dtype=_FLOATS, reset=False))

    def _scores(self, X: np.ndarray) -> np.ndarray:
        scores, axes = (
            np.empty((len(X), len(self.components_))),
            self.components_.T / self._divisors,
        )
        for rows, block in self._centred_blocks(X):
            scores[rows] = block @ axes.astype(block.dtype, copy=False)
        return scores

    @property
    def _divisors(self) -> np.ndarray:
        # What is left of single precision's rounding must not be magnified.
        floor = 1e-6 * self.explained_variance_[0] or 1.0
        return np.maximum(self.explained_variance_, floor) ** (self.whitening / 2)

    def _centred_blocks(self, X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Without a copy of the whole. Rows of single precision stay so, unless they are wide."""
        mean = self.mean_.astype(X.dtype) if X.shape[1] <= _NARROW else self.mean_
        return ((rows, X[rows] - mean) for rows in row_blocks(len(X)))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def inverse_transform(self, scores: np.ndarray) -> np.ndarray:
        return scores * self._divisors @ self.components_ + self.mean_


class RangeScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Scale each column to [-1, 1] by the training rows' bounds, as the paper does its scores."""

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float64)
        low, high = X.min(axis=0), X.max(axis=0)
        self.centre_, self.scale_ = (low + high) / 2, np.where(high > low, (high - low) / 2, 1)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return (validate_data(self, X, dtype=np.float64, reset=False) - self.centre_) / self.scale_


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table into numbers: impute and scale numeric columns, one-hot encode the others.

    A missing number becomes the training median. A missing text is a category of its own, and an
    unseen one is all zeros. Cells are taken as they are, as a `TableReader` gives them.

    Parameters
    ----------
    scaling : "balanced", "standard", "minmax" or "none"
        What numeric columns are divided by: see the documentation of space files.
    """

    def __init__(self, scaling: str = "balanced") -> None:
        self.scaling = scaling

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.scaling not in SCALINGS:
            raise InputError(f"scaling must be one of {', '.join(SCALINGS)}, not {self.scaling!r}")
        table = as_table(X)
        self.columns_, self.n_features_in_ = table.columns.tolist(), table.shape[1]
        self.categories_ = {
            name: sorted(commonest(table[name], MAX_CATEGORIES)) for name in text_columns(table)
        }
        numbers = numbers_in(table, self.categories_)
        self.fill_ = np.zeros(numbers.shape[1])
        is_missing = np.isnan(numbers)
        has_values = ~is_missing.all(axis=0)
        median = np.nanmedian if is_missing.any() else np.median
        self.fill_[has_values] = median(numbers[:, has_values], axis=0)
        self.offset_, self.scale_ = _offset_and_scale(
            np.where(is_missing, self.fill_, numbers), self.scaling
        )
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The numeric columns, and then ``column=category`` for each indicator."""
        numeric = [name for name in self.columns_ if name not in self.categories_]
        indicators = [f"{name}={v}" for name, values in self.categories_.items() for v in values]
        return np.array(numeric + indicators, dtype=object)

    def width_for(self, table: pd.DataFrame) -> int:
        """The most columns that it would make of a table."""
        counts = [table[name].nunique(dropna=False) for name in text_columns(table)]
        return int(table.shape[1] + sum(min(count, MAX_CATEGORIES) - 1 for count in counts))

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        table = as_table(X, self.columns_)
        numbers = numbers_in(table, self.categories_)
        numbers = (np.where(np.isnan(numbers), self.fill_, numbers) - self.offset_) / self.scale_
        if self.scaling == "minmax":
            np.maximum(numbers, 0, out=numbers)  # kernels for histograms take nothing negative
        indicators = [
            positions_of(table[name], values)[:, None] == np.arange(len(values))
            for name, values in self.categories_.items()
        ]
        return np.hstack([numbers, *indicators]) if indicators else np.ascontiguousarray(numbers)


def _offset_and_scale(numbers: np.ndarray, scaling: str) -> tuple[np.ndarray, np.ndarray]:
    low, spread = numbers.min(axis=0), np.ptp(numbers, axis=0)
    if scaling == "none":
        return np.zeros_like(low), np.ones_like(low)
    if scaling == "minmax":
        offset, scale = low, spread
    elif scaling == "standard":
        offset, scale = numbers.mean(axis=0), numbers.std(axis=0)
    else:
        offset, scale = numbers.mean(axis=0), np.sqrt(numbers.std(axis=0) * spread)
    return offset, np.where((spread > 0) & (scale > 0), scale, 1)
