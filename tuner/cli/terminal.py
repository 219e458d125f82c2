"""Results go to standard output; progress and notices go to standard error."""

import math
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tuner.text import TextTable, printable

if TYPE_CHECKING:
    from tuner.data import Dataset

INTERRUPTED = 130
_MOST_WARNINGS = 5
_LINE_SECONDS = 5.0

_warnings: set[str] = set()


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def warn_once(message: str) -> None:
    if message not in _warnings and len(_warnings) < _MOST_WARNINGS:
        _warnings.add(message)
        notice(f"warning: {message}")


def show_data(data: "Dataset") -> None:
    from tuner.data.dataset import listing

    layout = data.layout
    if layout.image_shape:
        height, width = layout.image_shape
        size = f"{len(data)} images at {width} x {height} ({data.n_features} features)"
    else:
        size = f"{len(data)} rows, {data.n_features} features, target {layout.target!r}"
    kind = (
        f"{len(layout.classes)} classes ({listing(layout.classes, 6)})"
        if layout.classes
        else "numeric"
    )
    notice(f"{data.name}: {size}, {kind}")


def show_lines(lines: Sequence[tuple[str, str]]) -> None:
    width = max(len(name) for name, _ in lines)
    print("\n".join(printable(f"{name:{width}}  {text}") for name, text in lines), flush=True)


def show_table(table: TextTable) -> None:
    """Columns are never cut to fit the window. The best cells get a star, which survives a pipe."""
    from rich.cells import cell_len

    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    for row, column in table.bold:
        rows[row + 1][column] = f"* {rows[row + 1][column]}"
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for cells in rows:
        gaps = [" " * (width - cell_len(cell)) for width, cell in zip(widths, cells, strict=True)]
        padded = [
            gap + cell if column in table.numeric else cell + gap
            for column, (cell, gap) in enumerate(zip(cells, gaps, strict=True))
        ]
        print("  ".join(padded).rstrip())
    print(printable(table.caption.replace("in bold", "starred")), end="\n\n", flush=True)


def show_csv(content: str) -> None:
    """As it is into a pipe or a file, but a terminal is shown no control characters."""
    lines = content.split("\n")
    sys.stdout.write("\n".join(map(printable, lines)) if sys.stdout.isatty() else content)


def show_how_to_resume(out: Path) -> None:
    arguments = sys.argv[1:]
    if not any(argument.split("=")[0] == "--out" for argument in arguments):
        arguments += ["--out", str(out)]
    arguments += ["--resume"] * ("--resume" not in arguments)
    notice(f"Stopped. To go on: {shlex.join([sys.executable, '-m', 'tuner', *arguments])}")


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[[str], None]]:
    """Gives a function to call after each step. Shows a bar, or in a log a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console, done, shown_at = Console(stderr=True), 0, -math.inf
    columns = (BarColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    bar = Progress(*columns, console=console, refresh_per_second=5, redirect_stdout=False)
    task, text = bar.add_task(f"0/{total} {unit}", total=total), ""

    def step(status: str = "") -> None:
        nonlocal done, shown_at, text
        done += 1
        text = f"{done}/{total} {unit}{status}"
        if console.is_terminal:
            bar.update(task, completed=done, description=text)
        elif time.monotonic() - shown_at > _LINE_SECONDS or done == total:
            shown_at = time.monotonic()
            notice(text)

    if console.is_terminal:
        with bar:
            yield step
    else:
        yield step
