"""Taking rows from whatever scikit-learn accepts as data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing  # public, in spite of its name


def count_rows(data: Any) -> int:
    return int(data.shape[0]) if hasattr(data, "shape") else len(data)


def positions(rows: Any) -> np.ndarray:
    """One side of a split as row numbers. It may be given as a mask."""
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)


def take(data: Any, rows: np.ndarray) -> Any:
    """A copy of some rows of an array, sparse matrix, DataFrame or list."""
    if data is None:
        return None
    if hasattr(data, "iloc"):
        return data.take(rows)
    if sparse.issparse(data):
        return data.tocsr()[rows]
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    if type(data).__module__.startswith(("pyarrow", "polars")):
        return _safe_indexing(data, rows)
    return (data if hasattr(data, "shape") else np.asarray(data))[rows]


def take_columns(data: Any, columns: Any) -> Any:
    if hasattr(data, "iloc"):
        return data.iloc[:, columns]
    return (data if hasattr(data, "shape") else np.asarray(data))[:, columns]


def take_aligned(params: Mapping[str, Any], rows: np.ndarray, n_rows: int) -> dict[str, Any]:
    """Cut the fit parameters that have one entry per row, and pass the others on whole."""

    def is_aligned(value: Any) -> bool:
        if isinstance(value, list | tuple) or getattr(value, "shape", ()) != ():
            return count_rows(value) == n_rows
        return hasattr(value, "__array__") and np.shape(value)[:1] == (n_rows,)

    return {
        name: take(value, rows) if is_aligned(value) else value for name, value in params.items()
    }


def private_copy(data: Any) -> Any:
    """A copy for an estimator that may write into its input, which other trials also use."""
    if isinstance(data, np.ndarray):
        return data.copy(order="K")
    return data.copy() if hasattr(data, "copy") else data
