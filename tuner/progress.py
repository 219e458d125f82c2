"""A progress bar on standard error, in the form that suits a terminal, a notebook or a log."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any, Self

from tuner.text import printable

_WIDTH = 12
_LOG_SECONDS, _NOTEBOOK_SECONDS = 5.0, 0.2  # between two lines


class Bar:
    """Shows one phase of the work after another, until its `with` block ends."""

    def __init__(
        self, format_score: Callable[[float], str] = "{:.6g}".format, *, is_shown: bool = True
    ) -> None:
        self._format_score, self._is_shown = format_score, is_shown
        # A notebook knows how to return to the start of a line, and no other way to move.
        self._in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        self._terminal: Any = None
        self._task: Any = None
        self._shown_at, self._last_line = -math.inf, ""
        self._done = self._shown = self._total = 0
        self._unit = ""

    def start(
        self, total: int, unit: str, sign: int = 1, seconds_left: float | None = None
    ) -> None:
        """Begin a phase of so many steps. With a `sign` of -1, the least score is the best."""
        self._total, self._unit, self._sign = total, unit, sign
        self._started = time.monotonic()
        self._deadline = self._started + (math.inf if seconds_left is None else seconds_left)
        self._done, self._best = 0, -math.inf
        if self._is_shown and not self._in_notebook and sys.stderr.isatty():
            self._terminal = self._terminal or _terminal_bars()
            if self._task is not None:
                self._terminal.stop_task(self._task)
            self._task = self._terminal.add_task(self._status(), total=total)

    def step(self, score: float | None = None) -> None:
        self._done += 1
        self._best = self._best if score is None else max(self._best, self._sign * score)
        pause = _NOTEBOOK_SECONDS if self._in_notebook else _LOG_SECONDS
        is_last_score = self._done == self._total and score is not None
        if self._terminal:
            self._terminal.update(self._task, completed=self._done, description=self._status())
        elif self._is_shown and (time.monotonic() - self._shown_at > pause or is_last_score):
            self._print(self._status())

    def _print(self, status: str) -> None:
        self._shown_at = time.monotonic()
        if self._in_notebook:
            filled = round(_WIDTH * self._done / self._total)
            line = f"{'█' * filled}{'░' * (_WIDTH - filled)} {status}"
            print(f"\r{line:{len(self._last_line)}}", end="", file=sys.stderr, flush=True)
            self._last_line = line
        else:
            print(printable(status), file=sys.stderr, flush=True)
        self._shown = self._done

    def _status(self, is_over: bool = False) -> str:
        text, now = f"{self._done}/{self._total} {self._unit}", time.monotonic()
        if self._best > -math.inf:
            text += f", best {self._format_score(self._sign * self._best)}"
        # The first step also does the work that all share, so it tells nothing of the pace.
        if 1 < self._done < self._total and not is_over:
            left = (now - self._started) * (self._total - self._done) / self._done
            text += f", about {_duration(min(left, self._deadline - now))} left"
        return text

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._terminal:
            self._terminal.update(self._task, description=self._status(is_over=True))
            self._terminal.stop()
        elif self._last_line:
            self._print(self._status(is_over=True))
            print(file=sys.stderr)
        elif self._is_shown and self._unit == "trials" and self._shown != self._done:
            self._print(self._status(is_over=True))


def _terminal_bars() -> Any:
    from rich import progress
    from rich.console import Console

    text = progress.TextColumn("{task.description}", markup=False)
    bars = progress.Progress(
        progress.BarColumn(_WIDTH), text, progress.TimeElapsedColumn(),
        console=Console(stderr=True), refresh_per_second=5, redirect_stdout=sys.stdout.isatty(),
    )  # fmt: skip
    bars.start()
    return bars


def _duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 100 else f"{round(seconds / 60)} min"
