"""What the text in one cell stands for."""

import re
from typing import Any
from unicodedata import normalize

#: Ways to write "no value" in a feature. They include all that `pandas.read_csv` takes for one, so
#: a file and its DataFrame mean the same. Labels have their own rule: see `data/labels.py`.
MISSING = frozenset(
    spelling
    for word in ("", "?", "-", "--", ".", "NA", "N/A", "NaN", "-NaN", "NULL", "#N/A", "<NA>")
    for spelling in (word, word.lower(), word.upper(), word.title())
) | {"None", "#NA", "#N/A N/A", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}

_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.I)


def text_of(value: Any) -> str:
    """A cell as stripped text. A whole number has no decimal point."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def is_number(cell: str) -> bool:
    """With a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(cell) is not None


def meaning(text: str) -> float | str:
    """Equal for spellings of one value: 01, 1 and 1.0; or Yes, "yes." and full-width letters."""
    if is_number(text):
        return float(text.replace(",", "."))
    return " ".join(normalize("NFKC", text).casefold().split()).removesuffix(".")


def is_word(text: str) -> bool:
    """Whether another letter case would be the same value. It is not for a and A, or Aa and AA."""
    return not is_number(text) and (len(text) > 2 or text.lower() == "no")
