"""A table as its source holds it, before any column has a role."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from tuner.data.texts import Texts
from tuner.errors import InputError

#: Numbers, truth values or times as an array, and anything else as text.
Cells = np.ndarray | Texts


@dataclass(frozen=True)
class RawTable:
    columns: dict[str, Cells]
    has_header: bool = True
    #: The target and the task, if the source declares them.
    target: str | None = None
    task: str | None = None
    #: Whether it is a matrix, in which no column can be an identifier.
    is_matrix: bool = False
    #: Whether the columns that it lacks are zero.
    is_sparse: bool = False
    decimal: str = "."
    #: The DataFrame that it came from, if any, and the columns that were that frame's index.
    frame: pd.DataFrame | None = None
    index_names: Sequence[str] = ()
    notes: Sequence[str] = ()
    #: What to add to an error about its content.
    advice: str = ""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def replace(self, **changes: Any) -> "RawTable":
        return dataclasses.replace(self, **changes)

    def take(self, rows: np.ndarray) -> "RawTable":
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return self.replace(
            columns=columns, frame=None if self.frame is None else self.frame.iloc[rows]
        )


class FileOptions(NamedTuple):
    """What the caller knows of a file."""

    encoding: str | None = None
    sheet: str | None = None
    #: Names in lower case. A row that holds one is the header.
    known_names: Collection[str] = ()
    #: Given the names and whether they are from a header: the columns to keep as they were typed.
    text_columns: Callable[[list[str], bool], Collection[str]] = lambda names, has_header: ()


def numbered_names(width: int) -> list[str]:
    return [f"column_{position + 1}" for position in range(width)]


def tidy_name(name: Any) -> str:
    return normalize("NFC", " ".join(str(name).split()))


def checked_names(header: Sequence[Any]) -> list[str]:
    """A column without a name gets the same one from a file, from pandas and from Polars."""
    names = [
        f"unnamed_{position}" if name in ("", f"Unnamed: {position - 1}") else name
        for position, name in enumerate(map(tidy_name, header), 1)
    ]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are called {name!r}: give each its own name")
    return names


def find_column(
    names: Collection[str], wanted: str | int, *, by_position: bool = True
) -> str | None:
    """The column with a name, in any letter case, or at a position counted from 1 or from -1."""
    text = tidy_name(wanted)
    if not isinstance(wanted, int):
        alike = [text] if text in names else [n for n in names if n.casefold() == text.casefold()]
        if len(alike) == 1:
            return alike[0]
    if by_position and re.fullmatch(r"-?\d+", text) and 1 <= abs(int(text)) <= len(names):
        return list(names)[int(text) - (int(text) > 0)]
    return None
