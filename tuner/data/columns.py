"""What each column of a table is: numbers, categories, or nothing to learn from."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tuner.data.cells import DATE, DRESSED_NUMBER, MISSING
from tuner.data.dataset import listing
from tuner.errors import InputError

_IDENTIFIER = re.compile(
    r"(?i:id|idx|index|row|rowid|row ?(number|no|names?)|no\.?|#|uuid|unnamed: \d+"
    r"|.*[ _.-]id|id[ _.].*)|.*[a-z]I[dD]"
)
_FEW = 10  # up to this many distinct values may be categories, whatever they look like


def find_column(names: Sequence[str], wanted: str | int, *, by_position: bool = True) -> str | None:
    """The column with a name, in any letter case, or at a position counted from 1 or from -1."""
    text = " ".join(str(wanted).split())
    if text in names and not isinstance(wanted, int):
        return text
    alike = [name for name in names if name.casefold() == text.casefold()]
    if len(alike) == 1 and not isinstance(wanted, int):
        return alike[0]
    if by_position and re.fullmatch(r"-?\d+", text) and 1 <= abs(int(text)) <= len(names):
        return names[int(text) - (int(text) > 0)]
    return None


def require_column(names: Sequence[str], wanted: str | int, role: str) -> str:
    if (name := find_column(names, wanted)) is None:
        raise InputError(
            f"{role} {wanted!r} is no column's name or position (1 to {len(names)}). "
            f"The columns are {listing(names, 60)}"
        )
    return name


def as_text(column: pd.Series) -> pd.Series:
    """Stripped text, with NaN where the cell is empty. Whole numbers have no decimal point."""
    codes, values = pd.factorize(column)
    texts = [
        str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
        for value in values.tolist()
    ]
    lookup = np.array([text or np.nan for text in texts] + [np.nan], dtype=object)
    return pd.Series(lookup[codes], index=column.index, name=column.name, dtype=object)


def as_categories(column: pd.Series) -> pd.Series:
    text = as_text(column)
    return text.mask(text.isin(MISSING))


def _parse(column: pd.Series, decimal: str) -> tuple[pd.Series, pd.Series]:
    """A column's numbers, and the cells that are neither numbers nor missing."""
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        return pd.Series(numbers, index=column.index, name=column.name), column.iloc[:0]
    codes, values = pd.factorize(column)
    texts = pd.Series([str(value).strip() for value in values], dtype=object)
    plain = texts.str.lower().replace({"true": "1", "false": "0"}).str.replace("−", "-")
    if decimal == ",":  # a point is then no decimal mark, unless pandas wrote it
        is_text = np.array([isinstance(value, str) for value in values], dtype=bool)
        plain = plain.mask(is_text, plain.str.translate({ord(","): ".", ord("."): "_"}))
    parsed = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float)
    is_word = np.append(np.isnan(parsed) & ~texts.isin(MISSING).to_numpy(), False)
    numbers = pd.Series(np.append(parsed, np.nan)[codes], index=column.index, name=column.name)
    return numbers, column[is_word[codes]]


def as_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """A column that must be numbers."""
    numbers, words = _parse(column, decimal)
    if len(words):
        raise InputError(
            f"column {column.name!r} should hold numbers, but row {words.index[0] + 1} has "
            f"{words.iloc[0]!r:.40}: correct or empty such cells, or drop the column"
        )
    if (is_infinite := np.isinf(numbers.to_numpy())).any():
        row = numbers.index[is_infinite.argmax()] + 1
        raise InputError(f"column {column.name!r} has an infinite value in row {row}")
    return numbers


def as_feature(column: pd.Series, decimal: str, *, is_first: bool) -> pd.Series | str:
    """A column as numbers or categories, or else the reason to leave it out."""
    if _IDENTIFIER.fullmatch(str(column.name)):
        return "an identifier"
    if column.dtype.kind in "mM":
        return "dates"
    numbers, words = _parse(column, decimal)
    n_numbers = int(numbers.count())
    if not n_numbers + len(words):
        return "empty"
    if len(words):
        categories = as_categories(column)
        distinct = categories.dropna().unique()
        if all(DATE.fullmatch(value) for value in distinct[:200]):
            return "dates"
        is_dressed = len(distinct) > _FEW and all(map(DRESSED_NUMBER.fullmatch, distinct[:200]))
        # Such as 2, 3, 4 and "5more": a few values, of which the words are no rarity.
        is_coded = numbers.nunique() <= _FEW and len(words) >= 0.15 * n_numbers and len(words) > 2
        if not is_dressed and (is_coded or n_numbers < len(words)):
            is_varied = len(distinct) > max(_FEW, categories.count() / 2)
            return "an identifier or free text" if is_varied else categories
    if not len(words) and _counts_rows(numbers.to_numpy(), str(column.name), is_first):
        return "row numbers"
    return as_numbers(numbers if not len(words) else column, decimal)


def _counts_rows(values: np.ndarray, name: str, is_first: bool) -> bool:
    head = values[:200]
    if len(values) < 8 or (head != np.round(head)).any() or len(np.unique(head)) < len(head):
        return False
    if (values != np.round(values)).any() or len(np.unique(values)) < len(values):
        return False
    is_rising = bool((np.diff(values) > 0).all())
    return np.ptp(values) == len(values) - 1 or (is_first and (is_rising or name == "unnamed_1"))
