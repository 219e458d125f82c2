"""Numbers as they are printed, and tables in which users' text stays text."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "±": r"$\pm$", "−": "$-$", '"': "''", "`": r"\`{}",
    **{sign: "\\" + sign for sign in "&%$#_{}"},
}  # fmt: skip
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


class TextTable(NamedTuple):
    """Cells of plain text. `bold` holds (row, column) pairs; `numeric` columns align right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    bold: Sequence[tuple[int, int]] = ()
    caption: str = ""

    def _cells(self, escapes: dict[str, str], emphasis: str) -> list[list[str]]:
        table = str.maketrans(escapes)
        cells = [
            [printable(cell).translate(table) for cell in row] for row in (self.header, *self.rows)
        ]
        for row, column in self.bold:
            cells[row + 1][column] = emphasis % cells[row + 1][column]
        return cells

    def markdown(self) -> str:
        header, *rows = self._cells(_MARKDOWN, "**%s**")
        rule = ["--:" if column in self.numeric else "---" for column in range(len(header))]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        caption = printable(self.caption).translate(str.maketrans(_MARKDOWN))
        return "\n".join([*lines, "", caption]).strip() + "\n"

    def latex(self) -> str:
        header, *rows = (" & ".join(row) + r" \\" for row in self._cells(_LATEX, r"\textbf{%s}"))
        align = "".join(
            "r" if column in self.numeric else "l" for column in range(len(self.header))
        )
        return "\n".join([
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}[htbp]",
            r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{printable(self.caption).translate(str.maketrans(_LATEX))}}}",
            rf"\makebox[\linewidth]{{\begin{{tabular}}{{{align}}}",
            r"\toprule", header, r"\midrule", *rows, r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ])  # fmt: skip
