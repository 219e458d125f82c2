"""Excel's workbooks."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from tuner.cell_text import text_of
from tuner.data.formats.header import find_start
from tuner.data.limits import check_size
from tuner.data.raw import Cells, FileOptions, RawTable, find_column
from tuner.data.texts import Texts
from tuner.errors import InputError, listing

_SAMPLE_ROWS = 400


def read(path: Path, options: FileOptions) -> RawTable:
    """An empty row between records is a record: that is how a row of gaps is saved."""
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which do not matter
        book = load_workbook(path, read_only=True, data_only=True)
        try:
            sheet, advice = _choose_sheet(book, options.sheet)
            check_size(sheet.max_row or 0, 1)
            sheet.reset_dimensions()  # some programs write wrong ones
            rows = list(sheet.values)
        finally:
            book.close()
        width = max(map(len, rows), default=0)
        grid = pd.DataFrame([(*row, *[None] * (width - len(row))) for row in rows], dtype=object)
        try:
            table = _table_in(grid, path, sheet.title, options)
        except InputError as error:
            raise InputError(f"{error}{advice}") from error
    notes = [f"read the sheet {sheet.title!r} (--sheet chooses another)"] if advice else []
    return table.replace(notes=[*notes, *table.notes], advice=advice)


def _choose_sheet(book: Any, wanted: str | None) -> tuple[Any, str]:
    """The sheet, and if it was a guess, what an error should say about the others."""
    visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if wanted is None or len(book.worksheets) == 1:  # as a test file may have
        others = f" (that is sheet {visible[0]!r}; --sheet chooses from {listing(visible)})"
        return book[visible[0]], others if len(visible) > 1 else ""
    if (name := find_column([sheet.title for sheet in book.worksheets], wanted)) is None:
        raise InputError(f"it has no sheet {wanted!r}, but {listing(visible)}")
    return book[name], ""


def _table_in(grid: pd.DataFrame, path: Path, title: str, options: FileOptions) -> RawTable:
    """`grid` holds the sheet's cells by row and column, both from 0."""
    is_filled = grid.notna() & (grid != "")
    if not is_filled.any(axis=None):
        raise InputError("it is empty")
    grid = grid.where(is_filled, None).loc[: is_filled.any(axis=1)[::-1].idxmax(), is_filled.any()]
    sample = grid.head(_SAMPLE_ROWS).map(lambda cell: "" if cell is None else text_of(cell))
    start = find_start(sample.to_numpy().tolist(), options.known_names)
    grid, notes = grid.iloc[start.first_record :].copy(), []
    if grid.isna().any(axis=None) and _has_merges_or_formulas(path):
        notes = _explain_gaps(grid, path, title)
    columns: dict[str, Cells] = {
        name: Texts.of(cells) for name, (_, cells) in zip(start.names, grid.items(), strict=False)
    }
    return RawTable(columns, start.has_header, notes=notes)


def _has_merges_or_formulas(path: Path) -> bool:
    """A quick look, since openpyxl must load a whole workbook to tell."""
    with zipfile.ZipFile(path) as archive:
        sheets = [name for name in archive.namelist() if "worksheets/" in name]
        return any(re.search(rb"[<:](mergeCell|f)[ >]", archive.read(name)) for name in sheets)


def _explain_gaps(grid: pd.DataFrame, path: Path, title: str) -> list[str]:
    """Fill merged cells downwards, and refuse a formula that was never calculated."""
    from openpyxl import load_workbook

    sheet = load_workbook(path)[title]
    gaps = grid.isna().stack()
    cells = (sheet.cell(row + 1, column + 1) for row, column in gaps.index[gaps])
    if formulas := [cell.coordinate for cell in cells if cell.data_type == "f"]:
        results = load_workbook(path, data_only=True)[title]
        # A formula that gave an empty text has the type of text.
        if unknown := [place for place in formulas if results[place].data_type == "n"]:
            raise InputError(
                f"the formula in {listing(unknown, 4)} was never calculated: "
                "open the workbook in a spreadsheet program, and save it"
            )
    merged = []
    for area in sheet.merged_cells.ranges:
        row, column = area.min_row - 1, area.min_col - 1
        if row in grid.index and column in grid.columns:
            grid.loc[row : area.max_row - 1, column] = grid.loc[row, column]
            merged.append(area.coord)
    return [f"each row of the merged cells {listing(sorted(merged), 4)} got their value"] * bool(
        merged
    )
