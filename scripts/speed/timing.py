"""A stopwatch, and Markdown tables that appear a row at a time."""

import time
from collections.abc import Callable
from typing import Any

JOBS = 2


def timed(function: Callable[..., Any], *args: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    value = function(*args, **options)
    return time.perf_counter() - start, value


def quickest(function: Callable[..., Any], *args: Any, **options: Any) -> tuple[float, Any]:
    """The least of three times for anything under two seconds, which noise would swamp."""
    seconds, value = timed(function, *args, **options)
    repeats = [timed(function, *args, **options)[0] for _ in range(2 * (seconds < 2))]
    return min([seconds, *repeats]), value


def header(*names: str) -> None:
    row(*names)
    row("---", *["--:"] * (len(names) - 1))


def row(*cells: Any) -> None:
    texts = [
        f"{c:.{0 if c >= 100 else 1 if c >= 3 else 2}f}" if isinstance(c, float) else str(c)
        for c in cells
    ]
    print(f"| {' | '.join(texts)} |", flush=True)
