"""What the text in a cell stands for."""

import re
from collections.abc import Iterable

#: Ways to write "no value" in a feature. Labels have their own rule: see `labels.py`.
MISSING = frozenset(
    spelling
    for word in ("", "?", "-", "--", ".", "NA", "N/A", "NaN", "-NaN", "NULL", "#N/A", "<NA>")
    for spelling in (word, word.lower(), word.upper(), word.title())
)

_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.I)
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?", re.I)
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DECIMAL_POINT = re.compile(r"[+-]?\d*\.\d+(e[+-]?\d+)?", re.I)

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATES = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}",
    rf"\d\d?\w?\w?[-/. ]+{_MONTH}[-/, ]+\d{{2,4}}",
    rf"{_MONTH} \d\d?\w?\w?,? \d{{2,4}}",
    r"\d{4}年\d+月\d+日",
)
DATE = re.compile(rf"(\w+, )?({'|'.join(_DATES)})([T, ].*)?", re.I)
#: A number with a currency sign, a unit or grouped digits.
DRESSED_NUMBER = re.compile(r"(\W{0,3}|[A-Z]{3} )\d[\d.,'’\s]*(\s?[^\d\s]{1,4})?")


def is_number(cell: str) -> bool:
    """With a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that most of these cells use."""
    distinct = set(cells)
    commas = [cell for cell in distinct if _DECIMAL_COMMA.fullmatch(cell)]
    if separator != ";" and all(_THOUSANDS_COMMA.fullmatch(cell) for cell in commas):
        return "."  # 1,234 may be either, so it stays text and is reported
    points = [cell for cell in distinct if _DECIMAL_POINT.fullmatch(cell)]
    return "," if len(commas) > len(points) else "."
