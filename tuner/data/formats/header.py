"""Where a table starts in the first rows of a file, and whether its first row names the columns."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tuner.cell_text import MISSING, is_number
from tuner.data.raw import checked_names, numbered_names
from tuner.errors import InputError

TARGET_NAMES = ("class", "label", "target")


class TableStart(NamedTuple):
    """Where the table begins, below any title, and the columns' names."""

    first_row: int
    first_record: int
    names: list[str]

    @property
    def has_header(self) -> bool:
        return self.first_record > self.first_row


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, float]:
    """The commonest number of cells in the later rows, which are past any title, and its share."""
    filled = [row for row in rows if any(row)]
    widths = [len(row) for row in filled[len(filled) // 2 :]]
    if not widths:
        raise InputError("it is empty")
    width, count = max(Counter(widths).items(), key=lambda item: item[::-1])
    return width, count / len(widths)


def find_start(rows: Sequence[Sequence[str]], known_names: Collection[str]) -> TableStart:
    """Look at stripped cells. A row with one of `known_names`, in lower case, is the header."""
    width = usual_width(rows)[0]
    filled = [(position, row) for position, row in enumerate(rows) if any(row)]
    skipped = 0
    while skipped + 1 < len(filled) and _is_title(
        filled[skipped][1], filled[skipped + 1][1], width
    ):
        skipped += 1
    start, first = filled[skipped]
    body = [row for _, row in filled[skipped + 1 :] if len(row) == width]
    if len(first) == width + 1 and first[0] == "#":  # as NumPy writes a header
        first = first[1:]
    is_unnamed = len(first) == width - 1 or (not first[-1] and len(body) >= 8)
    if is_unnamed and body and not any(row[-1] for row in body):  # each line ends in a separator
        width -= 1
        first = first[:width]
    elif len(first) == width - 1 and not any(map(is_number, first)):
        first = ["", *first]  # R writes no name above its row names
    if not _is_header(first, body, {*known_names, *TARGET_NAMES}):
        return TableStart(start, start, numbered_names(width))
    return TableStart(start, start + 1, checked_names([*first, *[""] * (width - len(first))]))


def _is_title(row: Sequence[str], following: Sequence[str], width: int) -> bool:
    cells = [cell for cell in row if cell]
    if all(map(is_number, cells)) and len(cells) > 1:
        return False
    if len(row) == width + 1 and row[0] == "#":
        return False
    heads_a_table = all(following[1:]) and not any(map(is_number, following))
    if len(row) == width - 1 and not following[-1]:
        return False
    if len(row) != width:
        return len(row) < width - 1 or len(cells) == 1 or heads_a_table or len(following) < width
    # A spreadsheet pads its titles with empty cells.
    is_alone = len(cells) == 1 and bool(row[0]) and width > 1 and not is_number(row[0])
    return is_alone or (2 * len(cells) <= width and (heads_a_table or _is_sparse(following)))


def _is_sparse(row: Sequence[str]) -> bool:
    return not any(row[len(row) // 2 :]) and not any(map(is_number, row[:1]))


def _is_header(first: Sequence[str], body: Sequence[Sequence[str]], known: set[str]) -> bool:
    # pandas numbers the columns that have no names, and leaves a gap above its index.
    named = list(first[not first[0] :])
    counted = [str(n) for n in range(len(named))]
    if (len(named) > 3 and named[:-1] == counted[:-1]) or (len(named) == 3 and named == counted):
        return True
    is_new = []  # for each column of categories, whether the first cell is none of them
    for position, cell in enumerate(first[:2000]):
        if is_number(cell):
            continue
        column = [row[position] for row in body if position < len(row)]
        values = [value for value in column if value not in MISSING]
        if " ".join(cell.casefold().split()) in known and cell not in values:
            return True
        if cell in MISSING or not values:
            continue
        if 2 * sum(map(is_number, values)) > len(values):
            return True
        if len(set(values)) <= max(2, len(values) / 4):
            is_new.append(cell not in values)
    return bool(is_new) and all(is_new) and len(body) >= 8
