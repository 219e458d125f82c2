"""How this package calls Numba: once per install, with a notice, wherever it can write."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

# Nothing compiled here allocates. Without the runtime, passing an array costs no reference count,
# which would otherwise outweigh the arithmetic on small class pairs.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled functions call."""
    no_wrappers: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, forceinline=True, **_OPTIONS | no_wrappers)


def compiled(function: Callable[..., Any], *, nogil: bool = True) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk.

    Numba notices edits to the function's own file only: after editing any of its callees,
    delete `tuner/svm/__pycache__`.
    """
    try:
        return numba.njit(function, cache=True, nogil=nogil, **_OPTIONS)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(function, nogil=nogil, **_OPTIONS)


def brief(function: Callable[..., Any]) -> Any:
    """Like `compiled`, but it keeps the GIL: getting that back would take longer than the work."""
    return compiled(function, nogil=False)


class _Notice(event.Listener):
    given = False

    def on_start(self, event: Any) -> None:
        if not self.given and event.data["dispatcher"].py_func.__module__.startswith("tuner."):
            self.given = True
            logging.getLogger("tuner").warning("Compiling (once per install)...")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())
