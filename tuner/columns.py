"""The columns of a DataFrame as the encoders take them: numbers, and categories as positions."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from tuner.cell_text import text_of
from tuner.errors import InputError, listing


def as_table(X: Any, wanted: list[str] | None = None) -> pd.DataFrame:
    """A DataFrame with names of text, and if given, with the `wanted` columns in their order."""
    table = (
        X if isinstance(X, pd.DataFrame) else pd.DataFrame(check_array(X, ensure_all_finite=False))
    )
    names = list(map(str, table.columns.tolist()))
    missing = [] if wanted is None or names == wanted else sorted(set(wanted) - set(names))
    if wanted and missing and isinstance(table.columns, pd.RangeIndex):  # no names: go by position
        if len(names) != len(wanted):
            raise InputError(
                f"X has {len(names)} features, but the model is expecting {len(wanted)}"
            )
        names = wanted
    elif missing:
        raise InputError(f"the data lacks the column {listing(missing)}")
    table = table if names == table.columns.tolist() else table.set_axis(names, axis=1)
    return table if wanted in (None, names) else table[wanted]


def text_columns(table: pd.DataFrame) -> list[str]:
    return table.columns[[dtype.kind not in "biuf" for dtype in table.dtypes.tolist()]].tolist()


def numbers_in(table: pd.DataFrame, text: Collection[str]) -> np.ndarray:
    numeric = table.drop(columns=list(text)) if text else table
    numbers = numeric.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        column = numeric.columns[np.isinf(numbers).any(axis=0).argmax()]
        raise InputError(f"column {column!r} holds an infinite value")
    return numbers


def commonest(column: pd.Series, most: int) -> list[str]:
    """A column's categories, the commonest first. "" stands for a missing cell."""
    codes, names = _categories_of(column)
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True):
        counts[name] += count
    return sorted(+counts, key=lambda name: (-counts[name], name))[:most]


def _categories_of(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """A code for each cell, and the category that each code stands for."""
    codes, values = pd.factorize(column)
    return codes % (len(values) + 1), np.array([*map(text_of, values.tolist()), ""], dtype=object)


def positions_of(column: pd.Series, categories: list[str]) -> np.ndarray:
    """Each cell's position among the categories, or -1."""
    known = {value: n for n, value in enumerate(categories)}
    codes, values = _categories_of(column)
    return np.array([known.get(value, -1) for value in values], dtype=int)[codes]
