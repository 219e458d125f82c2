"""A column of text as its distinct values, so that each is looked at once, and by Arrow."""

from collections.abc import Collection
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tuner.cell_text import text_of

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_TRUTHS = {"false": 0.0, "true": 1.0}


class Texts:
    """Row i holds ``values[codes[i]]``, or nothing if its code is -1.

    Values are distinct, stripped and in Unicode's composed form. Each occurs, `counts` times.
    """

    def __init__(self, codes: np.ndarray, values: Any, counts: np.ndarray | None = None) -> None:
        if counts is None:
            counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
        if not counts.all():
            is_used = counts > 0
            codes = _looked_up(is_used.cumsum() - 1, codes, -1).astype(np.int32)
            values, counts = values.filter(is_used), counts[is_used]
        self.codes, self.values, self.counts = codes, values, counts
        #: Whether the source calls these categories, and whether it calls them text.
        self.is_categorical = self.is_text = False
        self._numbers: dict[str, np.ndarray] = {}

    @classmethod
    def of(cls, cells: Any) -> "Texts":
        """From an Arrow column of strings, or from anything that pandas can factorize."""
        if isinstance(cells, pa.ChunkedArray):
            encoded = cells.dictionary_encode().combine_chunks()
            codes, values = _codes(encoded), encoded.dictionary
        else:
            codes, distinct = pd.factorize(cells)
            is_arrow = getattr(distinct.dtype, "storage", None) == "pyarrow"
            texts = distinct if is_arrow else [text_of(value) for value in distinct.tolist()]
            values = pa.chunked_array([pa.array(texts, pa.large_string())]).combine_chunks()
            if not is_arrow:  # unlike objects may have the same text
                return cls(codes, values).renamed(_cleaned(values))
        texts, cleaned = cls(codes, values), _cleaned(values)
        return texts if cleaned.equals(values) else texts.renamed(_cleaned(texts.values))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> "Texts":
        return self._like(self.codes[rows], self.values)

    def _like(self, codes: np.ndarray, values: Any) -> "Texts":
        other = Texts(codes, values)
        other.is_categorical, other.is_text = self.is_categorical, self.is_text
        return other

    def renamed(self, names: Any) -> "Texts":
        """With a new name, or null, for each value. Values of one name become one."""
        encoded = names.dictionary_encode()
        codes = self.per_row(_codes(encoded), -1)
        return self._like(codes, encoded.dictionary)

    def without(self, markers: Collection[str]) -> "Texts":
        is_marker = pc.is_in(self.values, pa.array(list(markers), self.values.type))
        return (
            self.renamed(pc.if_else(is_marker, None, self.values)) if is_marker.true_count else self
        )

    def per_row(self, by_value: np.ndarray, empty: Any) -> np.ndarray:
        return _looked_up(by_value, self.codes, empty)

    def first_row(self, is_wanted: np.ndarray) -> tuple[int, str]:
        """The position and the text of the first row with one of some values."""
        row = int(self.per_row(is_wanted, False).argmax())
        return row, self.values[self.codes[row]].as_py()

    def matches(self, pattern: str) -> np.ndarray:
        return pc.match_substring_regex(self.values, pattern).to_numpy(zero_copy_only=False)

    def numbers(self, decimal: str) -> np.ndarray:
        """Each value's number, or NaN for a word. True and false are 1 and 0."""
        if decimal not in self._numbers:
            self._numbers[decimal] = self._parse(decimal)
        return self._numbers[decimal]

    def _parse(self, decimal: str) -> np.ndarray:
        numbers, texts = np.full(len(self.values), np.nan), self.values
        may_be = self.matches(r"(?i)^([−+\-\d.,]*\d(e[+-]?\d+)?\.?|[+-]?inf(inity)?|true|false)$")
        if not may_be.any():
            return numbers
        texts = pc.replace_substring(pc.ascii_lower(texts.filter(may_be)), "−", "-")
        if decimal == ",":  # a point is then no decimal mark
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "!"), ",", ".")
        found = pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, None).cast(pa.float64())
        for word, number in _TRUTHS.items():
            found = pc.if_else(pc.equal(texts, word), number, found)
        numbers[may_be] = found.to_numpy(zero_copy_only=False)
        return numbers


def _codes(encoded: Any) -> np.ndarray:
    return (encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices).to_numpy()


def _looked_up(table: np.ndarray, codes: np.ndarray, empty: Any) -> np.ndarray:
    return np.concatenate([table, np.array([empty], table.dtype)]).take(codes)


def _cleaned(values: Any) -> Any:
    values = pc.utf8_trim_whitespace(values)
    if pc.string_is_ascii(values).false_count:
        values = pa.array([normalize("NFC", v) for v in values.to_pylist()], values.type)
    is_empty = pc.equal(values, "")
    return pc.if_else(is_empty, None, values) if is_empty.true_count else values


def as_texts(cells: "np.ndarray | Texts") -> Texts:
    return cells if isinstance(cells, Texts) else Texts.of(cells)
