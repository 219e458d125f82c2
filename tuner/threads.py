"""Settings of the whole process that searches in several threads must share and give back."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from joblib import parallel_config
from threadpoolctl import ThreadpoolController


class _Shared:
    """Contexts that threads enter, and that end together when the last of those threads leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._contexts = ExitStack()

    @contextmanager
    def held(self, context_for: Callable[[int], Any]) -> Iterator[None]:
        """`context_for` is told how many other users there are, and may return None."""
        with self._lock:
            if (context := context_for(self._users)) is not None:
                self._contexts.enter_context(context)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._contexts.close()


_blas_limit, _warning_filters = _Shared(), _Shared()


@contextmanager
def filters_restored() -> Iterator[None]:
    """Leave the caller's warning filters as they were.

    Libraries change them for a moment with `catch_warnings`. When two threads do so at once, one
    puts back what the other had set.
    """
    with _warning_filters.held(lambda others: None if others else _saved_filters()):
        yield


@contextmanager
def _saved_filters() -> Iterator[None]:
    filters, content = warnings.filters, list(warnings.filters)
    try:
        yield
    finally:
        warnings.filters = filters
        warnings.filters[:] = content  # type: ignore[index]


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding them takes as long as ten fast trials, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep this thread's work on one core.

    Workers then never outnumber the cores, and sums round the same way for any number of workers.
    """
    libraries = _thread_pools(len(sys.modules))
    blas = libraries.select(user_api="blas")

    def limit_blas(_: int) -> Any:
        is_limited = all(library.num_threads == 1 for library in blas.lib_controllers)
        return None if is_limited else blas.limit(limits=1)

    with (
        _blas_limit.held(limit_blas),
        libraries.select(user_api="openmp").limit(limits=1),
        parallel_config(backend="sequential"),
    ):
        yield
