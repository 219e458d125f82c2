"""Asking a thread to give up. Python cannot stop one, so long loops call `check`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_local = threading.local()


class OutOfTime(BaseException):
    """Not an `Exception`, since it is no failure of the work that it ends."""


def obey(flag: threading.Event) -> None:
    """Make `check` in this thread follow a flag."""
    _local.flag = flag


@contextmanager
def when(is_late: Callable[[], bool]) -> Iterator[None]:
    """Within this block, `check` in this thread raises `OutOfTime` once a condition holds."""
    earlier, _local.is_late = getattr(_local, "is_late", None), is_late
    try:
        yield
    finally:
        _local.is_late = earlier


def check() -> None:
    """Raise `KeyboardInterrupt` if this thread's work is no longer wanted, or `OutOfTime`."""
    flag, is_late = getattr(_local, "flag", None), getattr(_local, "is_late", None)
    if flag is not None and flag.is_set():
        raise KeyboardInterrupt
    if is_late is not None and is_late():
        raise OutOfTime
