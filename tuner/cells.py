"""What the text in a cell stands for."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

#: Ways to write "no value" in a feature. Labels have their own rule: see `data/labels.py`.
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
_DRESSED_NUMBER = re.compile(r"(\W{0,3}|[A-Z]{3} )\d[\d.,'’\s]*(\s?[^\d\s]{1,12})?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


def text_of(value: Any) -> str:
    """A cell as stripped text. A whole number has no decimal point."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def category_of(value: Any) -> str:
    """The category that a cell names, which is "" if it is missing."""
    text = text_of(value)
    return "" if text in MISSING else text[:-2] if _WHOLE_FLOAT.fullmatch(text) else text


def are_dressed_numbers(cells: Sequence[str]) -> bool:
    """Whether these are numbers with grouped digits, or with a shared currency sign or unit."""
    matches = [_DRESSED_NUMBER.fullmatch(cell) for cell in cells]
    return all(matches) and len({match[2] for match in matches if match} - {None}) <= 2


def may_group_thousands(cells: Sequence[str]) -> str | None:
    """A cell such as 1.218, if its column has only those and whole numbers such as 850."""
    marked = [cell for cell in cells if not cell.lstrip("-").isdigit() and cell not in MISSING]
    has_hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)
    return marked[0] if marked and has_hundreds and all(map(_GROUPED.fullmatch, marked)) else None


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
