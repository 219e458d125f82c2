"""Asking a worker thread to give up. Python cannot stop a thread, so long loops check a flag."""

import threading

_local = threading.local()


def obey(flag: threading.Event) -> None:
    """Make `check` in this thread follow a flag."""
    _local.flag = flag


def check() -> None:
    """Raise `KeyboardInterrupt` if this thread's work is no longer wanted."""
    flag = getattr(_local, "flag", None)
    if flag is not None and flag.is_set():
        raise KeyboardInterrupt
