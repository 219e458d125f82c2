"""Tables in text: the dialect is worked out from the first rows, and Arrow parses the rest.

Arrow gives each column one type from all of its cells, and reads every number exactly.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from tuner.cell_text import MISSING, is_number
from tuner.data.formats.header import find_start, usual_width
from tuner.data.guessing import is_identifier_name
from tuner.data.limits import check_size
from tuner.data.raw import Cells, FileOptions, RawTable
from tuner.data.texts import Texts
from tuner.errors import InputError

_SEPARATORS = "\t;,| "
_SAMPLE_ROWS, _SAMPLE_CELLS = 400, 5_000
_FEW = 10
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?", re.I)
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DECIMAL_POINT = re.compile(r"[+-]?\d*\.\d+(e[+-]?\d+)?", re.I)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


def read(content: bytes, options: FileOptions) -> RawTable:
    """Blank lines, and rows of bare separators at the end, are no records. All other rows are."""
    separator = _separator(content, options)
    sample, ends, n_cells = [], [0], 0
    for line, row in islice(_rows(content, separator), _SAMPLE_ROWS):
        sample.append(row)
        ends.append(line)
        if (n_cells := n_cells + len(row)) > _SAMPLE_CELLS and len(sample) >= 8:
            break
    start = find_start(sample, options.known_names)
    names, n_above = start.names, ends[start.first_record]
    check_size(content.count(b"\n") if len(content) > 10**8 else 0, len(names))
    rows = [row for row in sample[start.first_record :] if len(row) >= len(names)]
    cells = dict(zip(names, zip(*rows, strict=False), strict=False))
    decimal = _decimal_mark(content, separator, cells)
    body, has_quotes = _body(content, separator, n_above), b'"' in content
    text_columns = options.text_columns(names, start.has_header)
    parsing = arrow_csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=has_quotes,
        invalid_row_handler=lambda row: "error" if row.text.strip(f'{separator} \t"') else "skip",
    )
    conversion = arrow_csv.ConvertOptions(
        check_utf8=False,
        column_types=_text_types(cells, text_columns, body, separator),
        # Each marker costs time for each column. One that comes later makes its column text.
        null_values=["", *MISSING.intersection(chain(*rows))],
        decimal_point=decimal,
        true_values=[],
        false_values=[],
    )
    # Each row may end in a separator, which makes one more column.
    extra = [f"\0{n}" for n in range(usual_width(sample)[0] - len(names))]
    try:
        reading = arrow_csv.ReadOptions(
            column_names=[*names, *extra], block_size=_block_size(names)
        )
        table = arrow_csv.read_csv(pa.BufferReader(body), reading, parsing, conversion)
        if any(table[name].null_count < len(table) for name in extra):
            raise pa.ArrowInvalid("some rows have more cells than the header")
    except pa.ArrowInvalid as error:
        _check_widths(content, separator, len(names), n_above)
        raise InputError(f"its quotes or separators are uneven ({error!s:.100})") from error
    if table.num_rows and has_quotes:
        _check_quotes(table, content)
    n_titles = sum(map(any, sample[: start.first_row]))
    notes = [f"passed over {n_titles} line(s) above the table"] if n_titles else []
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow and NumPy release the GIL
        convert = pool.map if table.num_rows > 20_000 else map
        columns = dict(zip(names, convert(_cells_of, table.columns), strict=False))
    return RawTable(columns, start.has_header, decimal=decimal, notes=notes)


def _block_size(names: list[str]) -> int:
    """Each block costs some time for each column, so a wide table gets large ones."""
    return min(2**30, max(2**20, 2**13 * len(names)))


def _cells_of(column: Any) -> Cells:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.to_numpy()
    return Texts.of(column if pa.types.is_dictionary(column.type) else column.cast(pa.string()))


def _body(content: bytes, separator: str, n_above: int) -> Any:
    """The records' lines, in the plain dialect that Arrow reads."""
    line_end, start = b"\n" if b"\n" in content else b"\r", 0
    for _ in range(n_above):
        start = content.find(line_end, start) + 1 or len(content)
    end = len(content)
    while end > start:
        last = max(start, content.rfind(line_end, start, end - 1) + 1)
        if content[last:end].replace(b'""', b"").strip(separator.encode() + b" \t\r\n"):
            break
        end = last
    if end <= start:
        raise InputError("it has a header but no rows")
    if separator == " ":
        return (
            b"\n".join(b" ".join(line.split()) for line in content[start:end].splitlines()) + b"\n"
        )
    if (padded := f'{separator} "'.encode()) in content[:100_000]:
        return (
            re.sub(re.escape(padded[:1]) + rb' +"', padded[:1] + b'"', content[start:end]) + b"\n"
        )
    return (
        memoryview(content)[start:end]
        if content[end - 1] in b"\r\n"
        else content[start:end] + b"\n"
    )


def _text_types(
    cells: dict[str, tuple[str, ...]], wanted: Any, body: Any, separator: str
) -> dict[str, Any]:
    """The columns that Arrow must not turn into numbers or dates."""
    types, has_codes = {}, cache(partial(_has_leading_zeros, body, separator))
    for name, column in cells.items():
        first = next((cell for cell in column if cell not in MISSING), "0")
        is_code = not first.isdigit() and is_identifier_name(name)  # such as 1.10
        if (
            is_code
            or not is_number(first)
            or (first.isdigit() and (len(first) > 15 or has_codes()))
        ):
            is_varied = len(set(column)) > len(column) // 2
            types[name] = pa.string() if is_varied else pa.dictionary(pa.int32(), pa.string())
    for name in wanted:
        fractions = {cell for cell in cells.get(name, ()) if is_number(cell) and not cell.isdigit()}
        if len(fractions) <= _FEW * 10:  # more are a quantity, whose spelling does not matter
            types.setdefault(name, pa.dictionary(pa.int32(), pa.string()))
    return types


def _has_leading_zeros(body: Any, separator: str) -> bool:
    """Whether any cell starts as 007 does. A regular expression would outlast the parsing."""
    text, step = np.frombuffer(body, np.uint8), 2**18
    if bytes(text[:2]).isdigit() and text[0] == ord("0"):
        return True
    for start in range(0, len(text), step):
        part = text[start : start + step + 2]
        before = part[:-2]
        starts_cell = (before == ord(separator)) | (before <= ord('"'))  # or a line end, or a space
        if (starts_cell & (part[1:-1] == ord("0")) & (part[2:] - ord("0") < 10)).any():
            return True
    return False


def _decimal_mark(content: bytes, separator: str, cells: dict[str, tuple[str, ...]]) -> str:
    """The mark that most of the first rows' cells use."""
    sample = {cell for column in islice(cells.values(), 1000) for cell in column[:100]}
    if separator == ";":
        for name, column in cells.items():
            if cell := _may_group_thousands(column):
                raise InputError(
                    f"{cell!r} in column {name!r} may be a decimal or thousands: "
                    "save it without thousands separators"
                )
        if not any(is_number(cell) and not cell.lstrip("+-").isdigit() for cell in sample):
            return "," if re.search(rb"\d,\d+ *[;\r\n]", content) else "."  # look further down
    commas = [cell for cell in sample if _DECIMAL_COMMA.fullmatch(cell)]
    if separator != ";" and all(map(_THOUSANDS_COMMA.fullmatch, commas)):
        return "."  # 1,234 may be either, so it stays text and is reported
    return "," if len(commas) > sum(bool(_DECIMAL_POINT.fullmatch(c)) for c in sample) else "."


def _may_group_thousands(cells: Sequence[str]) -> str | None:
    """A cell such as 1.218, if its column has only those and whole numbers such as 850."""
    marked = [cell for cell in cells if not cell.lstrip("-").isdigit() and cell not in MISSING]
    has_hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)
    return marked[0] if marked and has_hundreds and all(map(_GROUPED.fullmatch, marked)) else None


def _rows(content: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number and stripped cells."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    lines = (" ".join(line.split()) for line in text) if separator == " " else text
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, [cell.strip() for cell in row]


def _separator(content: bytes, options: FileOptions) -> str:
    first_line = re.split(rb"[\r\n]", content[:1000], maxsplit=1)[0].decode(errors="ignore")
    if first_line.strip(' "').casefold() in options.known_names:
        return "\t"  # one known column, whose cells may hold commas or spaces
    end = 2**16
    for _ in range(4):  # however long the lines are, some follow any title
        end = content.find(b"\n", end) + 1 or len(content)
    head = content[:end]
    return max(_SEPARATORS, key=lambda separator: _fit_of(head, separator))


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


def _check_quotes(table: Any, content: bytes) -> None:
    """A quote that is never closed takes the rest of the file into the last cell."""
    last = table.columns[-1][-1].as_py()
    if isinstance(last, str) and last.endswith(("\n", "\r")) and content.count(b'"') % 2:
        raise InputError(f"a quote in row {table.num_rows} is never closed")
