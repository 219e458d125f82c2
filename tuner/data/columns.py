"""What each column of a table is: numbers, categories, or nothing to learn from."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tuner.cells import DATE, MISSING, are_dressed_numbers, category_of, text_of
from tuner.data.dataset import listing
from tuner.errors import InputError

_IDENTIFIER = re.compile(
    r"(?i:id|idx|index|row|rowid|row ?(number|no|names?)|no\.?|#|uuid|unnamed: \d+"
    r"|.*[ _.-]id|id[ _.].*)|.*[a-z]I[dD]"
)
_TRUTHS = {"true": "1", "false": "0"}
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


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """A code for each cell (-1 if it is empty), and the distinct values."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:
        raise InputError(f"column {column.name!r} holds lists or records: drop it") from None
    return codes, values.tolist()


def renamed(column: pd.Series, name_of: Callable[[Any], str]) -> pd.Series:
    """The column as categories, each under a new name. The name "" means missing."""
    return _recoded(column, *_distinct(column), name_of)


def _recoded(
    column: pd.Series, codes: np.ndarray, values: list[Any], name_of: Callable[[Any], str]
) -> pd.Series:
    new_codes, names = pd.factorize(np.array([name_of(v) or None for v in values], dtype=object))
    cells = pd.Categorical.from_codes(
        np.append(new_codes, -1).astype(np.min_scalar_type(-len(values) - 1)).take(codes),
        names,
        validate=False,
    )
    return pd.Series(cells, index=column.index, name=column.name)


def as_categories(column: pd.Series) -> pd.Series:
    return renamed(column, category_of)


def _parse(values: list[Any], decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """Each value's number or NaN, and whether it is a word: neither a number nor missing."""
    numbers, is_word = np.full(len(values), np.nan), np.zeros(len(values), bool)
    for position, value in enumerate(values):
        text = str(value).strip()
        if text in MISSING or text == "None":
            continue
        text = _TRUTHS.get(text.lower(), text).replace("−", "-").replace("_", "!")
        if decimal == "," and isinstance(value, str):  # a point is then no decimal mark
            text = text.replace(".", "!").replace(",", ".")
        try:
            numbers[position] = float(text)
        except ValueError:
            is_word[position] = True
    return numbers, is_word


def as_numbers(column: pd.Series, decimal: str) -> np.ndarray:
    """A column that must be numbers."""
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        codes, values = _distinct(column)
        parsed, is_word = _parse(values, decimal)
        if is_word.any():
            word = int(is_word.argmax())
            row = column.index[np.argmax(codes == word)] + 1
            raise InputError(
                f"column {column.name!r} should hold numbers, but row {row} has "
                f"{values[word]!r:.40}: correct or empty such cells, or drop the column"
            )
        numbers = np.append(parsed, np.nan)[codes]
    if (is_infinite := np.isinf(numbers)).any():
        row = column.index[is_infinite.argmax()] + 1
        raise InputError(f"column {column.name!r} has an infinite value in row {row}")
    return numbers


def as_feature(column: pd.Series, decimal: str, *, is_first: bool) -> pd.Series | np.ndarray | str:
    """A column as numbers or categories, or else the reason to leave it out."""
    name = str(column.name)
    if column.dtype.kind in "mM":
        return "dates"
    if column.dtype.kind not in "biuf":
        if _IDENTIFIER.fullmatch(name):
            return "an identifier"
        if (found := _as_words(column, decimal)) is not None:
            return found
    numbers = as_numbers(column, decimal)
    if np.isnan(numbers[0]) and np.isnan(numbers).all():
        return "empty"
    if (numbers[:50] % 1 > 0).any():  # fractions name nothing, whatever the column is called
        return numbers
    if _IDENTIFIER.fullmatch(name):
        return "an identifier"
    return "row numbers" if name == "unnamed_1" or _counts_rows(numbers, is_first) else numbers


def _as_words(column: pd.Series, decimal: str) -> pd.Series | str | None:
    """The same for a column of text. None if it is meant to be numbers."""
    codes, values = _distinct(column)
    numbers, is_word = _parse(values, decimal)
    if not is_word.any():
        return None
    is_number, counts = ~np.isnan(numbers), np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    texts = [text_of(values[n]) for n in np.flatnonzero(is_word | is_number)[:200]]
    if all(map(DATE.fullmatch, texts)):
        return "dates"
    n_words, n_numbers = counts[is_word].sum(), counts[is_number].sum()
    # Such as 2, 3, 4 and "5more": a few values, of which the words are no rarity.
    is_coded = (
        is_number.sum() <= _FEW and n_words >= 0.15 * n_numbers and n_words > min(2, n_numbers)
    )
    has_many_words = is_word.sum() > _FEW and n_words >= 0.15 * n_numbers  # such as ticket codes
    if (len(texts) > _FEW and are_dressed_numbers(texts)) or not (is_coded or has_many_words):
        return None
    is_varied = (is_word | is_number).sum() > max(_FEW, (n_words + n_numbers) / 2)
    return (
        "an identifier or free text" if is_varied else _recoded(column, codes, values, category_of)
    )


def _counts_rows(values: np.ndarray, is_first: bool) -> bool:
    """Whether whole numbers are all distinct, and too dense or too regular to be measurements."""
    if len(values) < 8 or len(set(values[:400].tolist())) < len(values[:400]):
        return False
    values = values[~np.isnan(values)]
    if (values % 1).any() or len(np.unique(values)) < max(8, len(values)):
        return False
    steps, room = np.diff(values), 1 if len(values) < 30 else 1.5
    is_regular = np.mean(steps == steps[0]) > 0.8 or (is_first and steps.min() > 0)
    return bool(np.ptp(values) < room * len(values) or is_regular)
