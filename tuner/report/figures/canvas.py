"""Figures of one style, laid out in inches: automatic layout would draw each one twice."""

import io
import math
import os
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tuner.errors import InputError
from tuner.report.run import Run, read_run
from tuner.scoring.metrics import is_share
from tuner.study.result import Result
from tuner.text import printable

WIDTH = 9.0
CARD = 3.6  # the width of a single plot, which a phone can show and a page can put three abreast
#: Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
#: A `Run`, its folder, what `search` or `optimize` returned, or a fitted `AdaptiveGASearchCV`.
RunLike = Any


class _Figure(Figure):
    """A notebook shows it as a cell's value, even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def as_run(run: RunLike) -> Run:
    run = run["run"] if isinstance(run, dict) else getattr(run, "result_", run)
    if isinstance(run, Result):
        return Run(run.identity, run.history, run.summary())
    if not isinstance(run, Run | str | os.PathLike):
        raise InputError(f"a figure needs a result or the folder of a run, not {run!r:.60}")
    return run if isinstance(run, Run) else read_run(os.fspath(run))


def needed(part: Any, what: str) -> Any:
    if part is None or not len(part):
        raise InputError(f"this run has no {what}")
    return part


def label(text: Any, most: int = 28) -> str:
    """A user's text, shortened, and never taken for mathematics."""
    text = printable(text)
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def panels(
    count: int,
    *,
    columns: int = 3,
    height: float = 2.0,
    left: float = 0.75,
    below: float = 0.55,
    above: float = 0.15,
    width: float = WIDTH,
    legend: float = 0.0,
) -> tuple[Figure, list[Axes]]:
    """`count` plots in rows. Each has margins `left`, `below` and `above`; `legend` is on top."""
    columns = min(count, columns)
    rows, cell_width, cell_height = (
        math.ceil(count / columns),
        width / columns,
        below + height + above,
    )
    total = rows * cell_height + legend
    figure, plots = _Figure(figsize=(width, total)), []
    for position in range(count):
        row, column = divmod(position, columns)
        x, y = column * cell_width + left, (rows - 1 - row) * cell_height + below
        axes = figure.add_axes(
            (x / width, y / total, (cell_width - left - 0.15) / width, height / total)
        )
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        plots.append(axes)
    return figure, plots


def name_axes(axes: Axes, x: str, y: str = "") -> None:
    # At fixed distances: otherwise Matplotlib measures every tick label to place these.
    for text, anchor, offset, rotation in ((x, (0.5, 0), (0, -27), 0), (y, (0, 0.5), (-44, 0), 90)):
        if text:
            axes.annotate(
                text, anchor, offset, "axes fraction", "offset points", rotation=rotation,
                ha="center", va="center",
            )  # fmt: skip


def show_scores(axis: Any, scoring: str) -> None:
    if is_share(scoring):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(100 * value, 6):g}%"))
    else:
        axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))


def short_number(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 10 * size <= abs(value) < 1e13:
            return f"{value / size:g}{suffix}"
    return f"{round(value, 14) + 0.0:g}"


def picture_rows(rows: Sequence[tuple[str, Sequence[Any], Sequence[str]]]) -> Figure:
    """Rows of grey pictures: each row has a heading, its pictures and their captions."""
    size, row_height = 1.0, 1.85
    total = row_height * len(rows)
    figure = _Figure(figsize=(WIDTH, total))
    sheet = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(total, 0), autoscale_on=False)
    sheet.set_axis_off()
    for row, (heading, pictures, captions) in enumerate(rows):
        top = row * row_height + 0.35
        sheet.text(0.05, top - 0.1, heading, weight="bold")
        for column, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
            half_height, half_width = (
                size / 2 * side / max(picture.shape) for side in picture.shape
            )
            x, y = 0.55 + column * (size + 0.125), top + size / 2
            extent = (x - half_width, x + half_width, y + half_height, y - half_height)
            sheet.imshow(picture, cmap="gray", extent=extent, aspect="auto", interpolation="none")
            sheet.text(x, top + size + 0.05, caption, ha="center", va="top", size=8)
    return figure
