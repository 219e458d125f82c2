"""Numbers as they are printed, and tables in which users' text stays text."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tuner import latex

_MARKDOWN = {"<": "&lt;", ">": "&gt;", "&": "&amp;", **{s: "\\" + s for s in "\\`*_[]|$~"}}
# Control characters, and those that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: Any) -> str:
    """One line of text that cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def format_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e3 else (
        f"{value:.0f}" if isinstance(value, float) else printable(value)
    )  # fmt: skip


def natural_key(name: str) -> list[str | int]:
    """Sorts s10 after s9, whatever the letter case."""
    return [int(run) if n % 2 else run for n, run in enumerate(re.split(r"(\d+)", name.casefold()))]


def whole_percentages(shares: Sequence[float]) -> list[int]:
    """Rounded so that they add up to 100: the largest remainders are rounded up."""
    exact = [100 * share / sum(shares) for share in shares]
    rounded = [int(value) for value in exact]
    by_remainder = sorted(range(len(exact)), key=lambda n: rounded[n] - exact[n])
    for position in by_remainder[: 100 - sum(rounded)]:
        rounded[position] += 1
    return rounded


class TextTable(NamedTuple):
    """Cells of plain text. `bold` holds (row, column) pairs; `numeric` columns align right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    bold: Sequence[tuple[int, int]] = ()
    caption: str = ""
    #: Whether the first column repeats, so that where room is short it may head groups of rows.
    is_grouped: bool = False
    #: How many of the last rows sum up the others.
    n_footers: int = 0

    def markdown(self) -> str:
        escapes = str.maketrans(_MARKDOWN)
        header, *rows = (
            [printable(cell).translate(escapes) for cell in row]
            for row in (self.header, *self.rows)
        )
        for row, column in self.bold:
            rows[row][column] = f"**{rows[row][column]}**"
        rule = ["--:" if column in self.numeric else "---" for column in range(len(header))]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([*lines, "", printable(self.caption).translate(escapes)]).strip() + "\n"

    def latex(self) -> str:
        first, bold = int(self.is_grouped), set(self.bold)
        rows = [
            [(printable(cell), (n, column) in bold) for column, cell in enumerate(row)][first:]
            for n, row in enumerate(self.rows)
        ]
        names = [printable(row[0]) for row in self.rows] if self.is_grouped else []
        headings = {n: name for n, name in enumerate(names) if not n or name != names[n - 1]}
        headings |= {len(rows) - self.n_footers: ""} if self.n_footers else {}
        header, numeric = list(map(printable, self.header)), [n - first for n in self.numeric]
        return latex.tables(header[first:], rows, numeric, headings, printable(self.caption))
