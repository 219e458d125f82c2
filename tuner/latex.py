"""Tables that fit the text of a standard article at its normal size, with booktabs alone."""

import re
from collections.abc import Iterator, Sequence

_ESCAPES = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "±": r"$\pm$", "−": "$-$", '"': "''", "`": r"\`{}",
    **{sign: "\\" + sign for sign in "&%$#_{}"},
}  # fmt: skip
_TEXT_WIDTH, _GAP = 345, 8  # in points: the text of a 10 pt article, and between two columns
# From the roomiest on: the widest text cell, and whether a spread goes below its number.
_LAYOUTS = ((160, False), (100, False), (160, True), (100, True))
_SPREAD = re.compile(r" (?=[±\[])")
_MOST_LINES = 38  # of one table, which cannot run on to another page
# Computer Modern's widths, rounded up. Other characters are taken as one em.
_WIDTHS = {
    **dict.fromkeys("ilj.,:;[]'!", 3.1), **dict.fromkeys(" -f", 3.4),
    **dict.fromkeys("rst()_I", 4.0), **dict.fromkeys("cez", 4.5),
    **dict.fromkeys("0123456789ago/*$", 5.0),
    **dict.fromkeys("bdhknpquvxy", 5.6), **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZ±+−<>=&w", 7.9),
    **dict.fromkeys("m%#", 8.4), "W": 10.3,
}  # fmt: skip
_BOLD = 1.16
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")

Cell = tuple[str, bool]  # its text, and whether that is bold


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def _width(cell: Cell) -> float:
    return sum(_WIDTHS.get(letter, 10) for letter in cell[0]) * (_BOLD if cell[1] else 1)


def _pieces(text: str) -> list[str]:
    """Between which a line may break."""
    return re.findall(r"[^ _/]{1,12}[ _/]?|.", text)


def _typeset(cell: Cell, width: float, is_numeric: bool, is_header: bool = False) -> str:
    text, is_bold = cell
    fits = _width(cell) <= width
    if fits:
        content = _escaped(text)
    elif is_numeric and not is_header:
        content = r"\\".join(map(_escaped, _SPREAD.split(text)))
    else:
        content = r"\allowbreak{}".join(map(_escaped, _pieces(text)))
    content = rf"\textbf{{{content}}}" if is_bold else content
    if fits:
        return content
    align, edge = r"\raggedleft" if is_numeric else r"\raggedright", "b" if is_header else "t"
    return rf"\parbox[{edge}]{{{width:.0f}pt}}{{{align}\strut {content}\strut}}"


def _widths(
    header: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    numeric: Sequence[int],
    widest: int,
    stacks: bool,
) -> list[float]:
    widths = []
    for column, name in enumerate(header):
        cells = [row[column] for row in rows]
        if stacks and column in numeric:
            cells = [(part, is_bold) for text, is_bold in cells for part in _SPREAD.split(text)]
        own = max(map(_width, cells), default=0)
        words = max((_width((piece, False)) for piece in _pieces(name)), default=0)
        widths.append(max(own if column in numeric else min(own, widest), words) + 1)
    return widths


def _column_groups(widths: Sequence[float]) -> Iterator[list[int]]:
    """As many columns at a time as fit, always beside the first."""
    group = [0]
    for column in range(1, len(widths)):
        if len(group) > 1 and sum(widths[n] + _GAP for n in (*group, column)) - _GAP > _TEXT_WIDTH:
            yield group
            group = [0]
        group.append(column)
    yield group


def tables(
    header: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    numeric: Sequence[int],
    headings: dict[int, str],
    caption: str,
) -> str:
    """One table, or several if it is too wide or too long.

    A rule goes above each row that `headings` has, and below the rule any text that it gives.
    """
    rows = [
        [
            (_MINUS.sub("−", text) if n in numeric else text, bold)
            for n, (text, bold) in enumerate(row)
        ]
        for row in rows
    ]
    layouts = [_widths(header, rows, numeric, *layout) for layout in _LAYOUTS]
    widths = min(layouts, key=lambda widths: len(list(_column_groups(widths))))
    parts: list[str] = []
    for group in _column_groups(widths):

        def line(cells: Sequence[Cell], is_header: bool = False, group: list[int] = group) -> str:
            typeset = [_typeset(cells[n], widths[n], n in numeric, is_header) for n in group]
            return " & ".join(typeset) + r" \\"

        top = line([(name, False) for name in header], is_header=True)
        span = sum(widths[n] + _GAP for n in group) - _GAP
        align = "".join("r" if n in numeric else "l" for n in group)
        body: list[str] = []
        n_lines, heading = 0.0, ""
        for position, row in enumerate(rows):
            heading = headings.get(position, heading)
            if position in headings or not body:
                body.append(r"\midrule")
                if heading:
                    text = _typeset((heading, True), span, False)
                    body.append(rf"\multicolumn{{{len(group)}}}{{@{{}}l@{{}}}}{{{text}}} \\")
                n_lines += 1.4 if heading else 0.4
            body.append(line(row))
            n_lines += max(-(-_width(row[n]) // widths[n]) for n in group)
            room = _MOST_LINES * (
                0.75 if headings.get(position + 1) else 1
            )  # rather between groups
            if n_lines >= room or position == len(rows) - 1:
                parts.append(_table(align, top, body, "Continued." if parts else caption))
                body, n_lines = [], 0.0
    return "\n".join([r"% Needs \usepackage{booktabs}.", *parts])


def _table(align: str, header: str, body: list[str], caption: str) -> str:
    return "\n".join([
        r"\begin{table}[htbp]",
        rf"\centering\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}",
        rf"\caption{{{_escaped(caption)}}}\smallskip",
        rf"\begin{{tabular}}{{@{{}}{align}@{{}}}}",
        r"\toprule", header, *body, r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
        "",
    ])  # fmt: skip
