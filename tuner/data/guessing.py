"""What a column of the training table is. No guess depends on the order of rows or columns."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from tuner.cell_text import MISSING
from tuner.data import dates
from tuner.data.raw import Cells
from tuner.data.schema import CATEGORY, DATE, FEATURE, IDENTIFIER, NUMBER, UNUSED
from tuner.data.texts import Texts

_IDENTIFIER_NAME = re.compile(
    r"(?i:id|idx|index|key|row|row ?(id|number|no|names?)|no\.?|nr\.?|#|uuid|unnamed_\d+"
    r"|__index_level_\d__|.*[ _.-](id|no|nr|key)\.?|id[ _.].*"
    r"|(account|case|customer|invoice|order|patient|record|sample|serial|subject|user)"
    r"[ _.-]?(id|no|nr|num|number|code))|.*[a-z](I[dD]|No|Nr)"
)
#: Numbers with grouped digits, a currency sign or a unit, which is the second group.
_DRESSED_NUMBER = (
    r"^(?P<sign>[^\pL\d]{0,3}|[A-Z]{3} )\d[\d.,'’\s\x{a0}\x{202f}]*(?P<unit>[^\d\s]{0,12})$"
)
_FEW = 10  # up to this many distinct values may be categories, whatever they look like
_NEARLY_ALL = 0.9


class Guess(NamedTuple):
    role: str
    type: str


def is_identifier_name(name: str) -> bool:
    return _IDENTIFIER_NAME.fullmatch(name) is not None


def guess(name: str, cells: Cells, decimal: str) -> Guess:
    if not isinstance(cells, Texts):
        return Guess(FEATURE, DATE) if cells.dtype.kind == "M" else _of_numbers(name, cells)
    texts = cells.without(MISSING)
    n_values, n_cells = len(texts.values), texts.counts.sum()
    if not n_values:
        return Guess(UNUSED, NUMBER)
    is_named = n_values >= _NEARLY_ALL * n_cells and is_identifier_name(name)
    if is_named and pc.utf8_is_alpha(pc.utf8_slice_codeunits(texts.values, 0, 1)).true_count:
        return Guess(IDENTIFIER, CATEGORY)  # which spares a closer look at every value
    is_word = np.isnan(texts.numbers(decimal))
    if not is_word.any() and not texts.is_categorical and not texts.matches(r"^0\d+$").any():
        return _of_numbers(name, texts.per_row(texts.numbers(decimal), np.nan))
    if is_word.any() and _are_dates(texts):
        return Guess(FEATURE, DATE)
    if is_named:
        return Guess(IDENTIFIER, CATEGORY)
    if is_word.any() and not texts.is_categorical and _are_meant_as_numbers(texts, is_word):
        return Guess(FEATURE, NUMBER)  # reading them will name the cell that is none
    if n_values == 1 and n_cells == len(texts):
        return Guess(UNUSED, NUMBER)
    if n_values > max(_FEW, n_cells / 2):
        if not is_word.any():  # too many to be codes: numbers that are padded with zeros
            return _of_numbers(name, texts.per_row(texts.numbers(decimal), np.nan))
        return Guess(IDENTIFIER if n_values >= _NEARLY_ALL * n_cells else UNUSED, CATEGORY)
    return Guess(FEATURE, CATEGORY)


def _of_numbers(name: str, numbers: np.ndarray) -> Guess:
    first = numbers[0]
    if first != first and np.isnan(numbers).all():
        return Guess(UNUSED, NUMBER)
    is_named = is_identifier_name(name)
    # Row numbers leave a quick trace: they are whole, and the first ones all differ.
    if not is_named and (first % 1 or len(set(head := numbers[:50].tolist())) < len(head)):
        return Guess(FEATURE, NUMBER)
    values = numbers[numbers == numbers]
    if numbers.dtype.kind == "b" or (values != values.round()).any():
        return Guess(FEATURE, NUMBER)
    if not is_named and (
        values.min() not in (0, 1) or np.ptp(values) != len(numbers) - 1 or len(values) < 8
    ):
        return Guess(FEATURE, NUMBER)
    n_values = 1 + np.count_nonzero(np.diff(np.sort(values)))
    is_distinct = n_values >= (_NEARLY_ALL if is_named else 1) * len(values)
    return Guess(IDENTIFIER if is_distinct else FEATURE, NUMBER)


def _are_dates(texts: Texts) -> bool:
    is_alike = texts.matches(dates.LOOKS_LIKE_DATE)
    least = _NEARLY_ALL * texts.counts.sum()
    # A few values such as 10-10-10 are codes, though they would pass for dates.
    if texts.counts[is_alike].sum() < least or (
        len(is_alike) <= _FEW and not texts.matches(r"\d{4}").any()
    ):
        return False
    return bool(texts.counts[~np.isnat(dates.of_values(texts, None))].sum() >= least)


def _are_meant_as_numbers(texts: Texts, is_word: np.ndarray) -> bool:
    """Numbers with a stray word, or with a unit. Not 2, 3, 4 and "5more", nor ticket codes."""
    if len(is_word) > _FEW and texts.matches(_DRESSED_NUMBER).all():
        units = pc.extract_regex(texts.values, _DRESSED_NUMBER).field("unit")
        if len(set(units.unique().to_pylist()) - {""}) <= 2:
            return True
    n_words, n_numbers = texts.counts[is_word].sum(), texts.counts[~is_word].sum()
    are_common = n_words >= 0.15 * n_numbers
    is_coded = (~is_word).sum() <= _FEW and n_words > min(2, n_numbers)
    return not (are_common and (is_coded or is_word.sum() > _FEW))
