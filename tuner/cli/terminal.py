"""Results go to standard output; progress and notices go to standard error."""

import math
import os
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tuner.errors import InputError
from tuner.progress import Bar
from tuner.runs.observer import Observer
from tuner.text import TextTable, printable

if TYPE_CHECKING:
    from tuner.data import Dataset

INTERRUPTED = 130
_MOST_WARNINGS = 5

_warnings: set[str] = set()


def show(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os._exit(0)
    except OSError as error:
        # Or Python would try again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(f"cannot write the output: {error.strerror}") from error


@contextmanager
def keeping_output_clean() -> Iterator[None]:
    """Send what libraries print to standard error, also from C and from worker processes."""
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def warn_once(message: str) -> None:
    if message not in _warnings and len(_warnings) < _MOST_WARNINGS:
        _warnings.add(message)
        notice(f"warning: {message}")


def show_lines(lines: Sequence[tuple[str, str]]) -> None:
    width = max(len(name) for name, _ in lines)
    show("".join(printable(f"{name:{width}}  {text}") + "\n" for name, text in lines))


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
        show("  ".join(padded).rstrip() + "\n")
    show(printable(table.caption.replace("in bold", "starred")) + "\n\n")


def show_csv(content: str) -> None:
    """As it is into a pipe or a file, but a terminal is shown no control characters."""
    lines = content.split("\n")
    show("\n".join(map(printable, lines)) if sys.stdout.isatty() else content)


class Progress(Observer):
    """Shows a bar, or in a log a line now and then. After Ctrl-C, it says how to go on."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._bar = Bar(self._formatted)
        self._deadline = math.inf

    def has_read(self, data: "Dataset") -> None:
        notice(f"{data.name}: {data.describe()}")

    def notice(self, text: str) -> None:
        notice(f"  {text}")

    def begin(self, folder: Path | None, scoring: str, seconds_left: float | None = None) -> None:
        self._folder, self._scoring = folder, scoring
        self._deadline = time.monotonic() + (seconds_left or math.inf)

    def phase(self, total: int, unit: str) -> None:
        from tuner.scoring.metrics import sign_of

        self._bar.start(total, unit, sign_of(self._scoring), self._deadline - time.monotonic())

    def step(self, score: float | None = None) -> None:
        self._bar.step(score)

    def _formatted(self, score: float) -> str:
        from tuner.scoring.metrics import format_score

        return format_score(score, self._scoring)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._bar.__exit__()
        if not isinstance(error, KeyboardInterrupt) or self._folder is None:
            return
        if so_far := getattr(error, "result", None):
            from tuner.report.result import describe_params

            show_lines([
                ("Best so far", describe_params(so_far.best_params)),
                (f"CV {self._scoring}", self._formatted(so_far.best_score)),
            ])  # fmt: skip
        arguments = sys.argv[1:]
        if not any(argument.split("=")[0] == "--out" for argument in arguments):
            arguments += ["--out", str(self._folder)]
        arguments += ["--resume"] * ("--resume" not in arguments)
        notice(f"Stopped. To go on: {shlex.join([sys.executable, '-m', 'tuner', *arguments])}")
