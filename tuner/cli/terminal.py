"""Results go to standard output; progress and notices go to standard error."""

import math
import os
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tuner.errors import InputError
from tuner.runs.observer import Observer
from tuner.text import TextTable, printable

if TYPE_CHECKING:
    from tuner.data import Dataset

INTERRUPTED = 130
_MOST_WARNINGS = 5
_LINE_SECONDS = 5.0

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


def _duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 100 else f"{round(seconds / 60)} min"


class Progress(Observer):
    """Shows a bar, or in a log a line now and then. After Ctrl-C, it says how to go on."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._bar: Any = None
        self._task: Any = None
        self._deadline = math.inf

    def has_read(self, data: "Dataset") -> None:
        notice(f"{data.name}: {data.describe()}")

    def notice(self, text: str) -> None:
        notice(f"  {text}")

    def begin(self, folder: Path | None, scoring: str, seconds_left: float | None = None) -> None:
        self._folder, self._scoring = folder, scoring
        self._deadline = time.monotonic() + (seconds_left or math.inf)
        self._shown_at = -math.inf
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            text = progress.TextColumn("{task.description}", markup=False)
            columns = progress.BarColumn(12), text, progress.TimeElapsedColumn()
            self._bar = progress.Progress(
                *columns, console=Console(stderr=True), refresh_per_second=5, redirect_stdout=False
            )
            self._bar.start()

    def phase(self, total: int, unit: str) -> None:
        self._total, self._unit, self._started = total, unit, time.monotonic()
        self._done, self._best = 0, -math.inf
        if self._bar and self._task is not None:
            self._bar.stop_task(self._task)
        if self._bar:
            self._task = self._bar.add_task(self._status(), total=total)

    def step(self, score: float | None = None) -> None:
        self._done += 1
        self._best = self._best if score is None else max(self._best, score)
        is_last_score = self._done == self._total and score is not None
        if self._bar:
            self._bar.update(self._task, completed=self._done, description=self._status())
        elif time.monotonic() - self._shown_at > _LINE_SECONDS or is_last_score:
            self._shown_at = time.monotonic()
            notice(self._status())

    def _status(self) -> str:
        text, now = f"{self._done}/{self._total} {self._unit}", time.monotonic()
        if self._best > -math.inf:
            text += f", best {self._formatted(self._best)}"
        if 1 < self._done < self._total:  # the first step also does the work that all share
            left = (now - self._started) * (self._total - self._done) / self._done
            text += f", about {_duration(min(left, self._deadline - now))} left"
        return text

    def _formatted(self, score: float) -> str:
        from tuner.scoring.metrics import format_score

        return format_score(score, self._scoring)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._bar:
            self._bar.stop()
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
