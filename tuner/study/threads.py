"""Keeping each worker on one core."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from joblib import parallel_config
from threadpoolctl import ThreadpoolController


class _BlasLimit:
    """One BLAS thread while anyone needs it. The setting is shared by the whole process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits = ExitStack()

    @contextmanager
    def held(self, libraries: ThreadpoolController) -> Iterator[None]:
        with self._lock:
            blas = libraries.select(user_api="blas")
            if any(library.num_threads != 1 for library in blas.lib_controllers):
                self._limits.enter_context(blas.limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limits.close()


_blas_limit = _BlasLimit()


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
    with (
        _blas_limit.held(libraries),
        libraries.select(user_api="openmp").limit(limits=1),
        parallel_config(backend="sequential"),
    ):
        yield
