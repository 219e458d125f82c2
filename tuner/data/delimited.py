"""Tables in text: work out the dialect from the first rows, then let pandas parse the rest."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tuner.cells import MISSING, decimal_mark, is_number, may_group_thousands
from tuner.data.dataset import check_size
from tuner.data.header import find_top, usual_width
from tuner.errors import InputError

_SEPARATORS = "\t;,| "
_SAMPLE_ROWS, _SAMPLE_CELLS = 400, 5_000


class Table(NamedTuple):
    """Named columns as a file holds them. `kind` says whose habits the cells follow."""

    frame: pd.DataFrame
    has_header: bool
    #: "typed" by people, plain "numbers", or "sparse" numbers whose absent columns are zero.
    kind: str = "typed"
    decimal: str = "."
    notes: tuple[str, ...] = ()


class Hints(NamedTuple):
    """What the caller knows: names that mark a header, and which columns must stay as typed."""

    names: Collection[str]
    verbatim: Callable[[list[str], bool], Collection[str]]


def read_delimited(path: Path, content: bytes, hints: Hints) -> Table:
    if b"\0" in content[:4096]:
        raise InputError("it has zero bytes, so it is not UTF-8 text: save it as CSV UTF-8")
    separator = max(_SEPARATORS, key=lambda separator: _fit_of(content, separator))
    if next(_rows(content, "\t"))[1] in ([name] for name in hints.names):
        separator = "\t"  # one known column, whose cells may hold commas or spaces
    sample, ends, n_cells = [], [0], 0
    for line, row in islice(_rows(content, separator), _SAMPLE_ROWS):
        sample.append(row)
        ends.append(line)
        if (n_cells := n_cells + len(row)) > _SAMPLE_CELLS and len(sample) >= 30:
            break
    top = find_top(sample, hints.names)
    width = len(top.names)
    check_size(content.count(b"\n") if len(content) > 10**8 else 0, width)
    verbatim = set(hints.verbatim(top.names, top.has_header))
    rows = [row for row in sample[top.body :] if len(row) >= width]
    cells = dict(zip(top.names, zip(*rows, strict=False), strict=False))
    decimal = _decimal_mark(content, separator, cells)
    *above, body = content.split(_line_end(content), ends[top.body])
    if len(above) < ends[top.body] or not body.strip():
        raise InputError("it has a header but no rows")
    # pandas parses a named file on several cores, but only a plain top is safe for it to skip.
    is_plain = ends[top.body] <= 1 and not top.start and _line_end(content) == b"\n"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such columns are retyped
            frame = pd.read_csv(
                path.absolute() if is_plain else io.BytesIO(body),
                skiprows=top.body if is_plain else 0,
                compression=None,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                decimal=decimal,
                skipinitialspace=f"{separator} ".encode() in content[:100_000],  # it is slow
                encoding="utf-8-sig",
                keep_default_na=False,
                dtype={n: str for n, name in enumerate(top.names) if name in verbatim},
                na_values={
                    n: [""] if name in verbatim else MISSING for n, name in enumerate(top.names)
                },
            )
    except (pd.errors.ParserError, pd.errors.EmptyDataError, IndexError) as error:
        _check_widths(content, separator, width, ends[top.body])
        raise InputError(f"its quotes or separators are uneven ({error})".strip()) from error
    # pandas pads a short row in silence, which would shift its cells into the wrong columns.
    may_be_short = frame.iloc[:, -1].isna().any() and (
        b'"' in body or body.count(separator.encode()) != len(frame) * (width - 1)
    )
    if frame.shape[1] != width or may_be_short:
        _check_widths(content, separator, width, ends[top.body])
    frame = frame.reindex(columns=range(width)).set_axis(top.names, axis=1)
    n_titles = sum(map(any, sample[: top.start]))
    notes = (f"passed over {n_titles} line(s) above the table",) if n_titles else ()
    return Table(frame, top.has_header, decimal=decimal, notes=notes)


def _decimal_mark(content: bytes, separator: str, cells: dict[str, tuple[str, ...]]) -> str:
    sample = {cell for column in cells.values() for cell in column[:100]}
    if separator == ";":
        for name, column in cells.items():
            if cell := may_group_thousands(column):
                raise InputError(
                    f"{cell!r} in column {name!r} may be a decimal or thousands: "
                    "save it without thousands separators"
                )
        if not any(is_number(cell) and not cell.lstrip("+-").isdigit() for cell in sample):
            return "," if re.search(rb"\d,\d+ *[;\r\n]", content) else "."  # look further down
    return decimal_mark(sample, separator)


def _line_end(content: bytes) -> bytes:
    return b"\n" if b"\n" in content else b"\r"


def _rows(content: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number and stripped cells."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")
    lines = (" ".join(line.split()) for line in text) if separator == " " else text
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def _fit_of(content: bytes, separator: str) -> tuple[bool, bool, float]:
    """How well a separator explains the first rows: even widths, then cells that are numbers."""
    try:
        rows = [row for _, row in islice(_rows(content, separator), 40)]
    except csv.Error:
        return False, False, 0.0
    width, share = usual_width(rows)
    cells = [cell for row in rows[len(rows) // 2 :] for cell in row[:50]]
    numeric = sum(map(is_number, cells)) / max(1, len(cells))
    if separator == " ":  # any sentence has spaces, and so has a padded file with other separators
        has_other = any(cell.endswith((",", ";")) for cell in cells)
        numeric -= 1 if has_other else 0.25
    elif width > 1 and separator != ",":
        numeric += 0.5  # a tab or semicolon in every row is no accident, but a comma may be decimal
    return width > 1 and share > 0.7, width > 1 or separator == "\t", numeric


def _check_widths(content: bytes, separator: str, width: int, first_line: int) -> None:
    for line, row in _rows(content, separator):
        if line > first_line and any(row) and (len(row) < width or any(row[width:])):
            raise InputError(f"line {line} has {len(row)} cells, but the table has {width} columns")
