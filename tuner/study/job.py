"""What a worker does: turn a candidate's key into an outcome, whatever goes wrong."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from joblib import parallel_config
from threadpoolctl import ThreadpoolController

from tuner.errors import describe
from tuner.optimizers import Outcome
from tuner.space import Key, Space


class Task(NamedTuple):
    """A candidate to score. With a `bar` of fold scores, the objective may give up on it early."""

    number: int
    key: Key
    bar: tuple[float, ...] = ()


class Done(NamedTuple):
    number: int
    outcome: Outcome
    seconds: float


@dataclass(frozen=True)
class Job:
    """All that a worker needs. It travels once; after that, only tasks and outcomes do."""

    objective: Callable[..., Any]
    space: Space

    def warm_up(self) -> None:
        """Do the work that all trials share, so that no trial's time limit has to cover it."""
        if hasattr(self.objective, "warm_up"):
            self.objective.warm_up()

    def run(self, task: Task) -> Done:
        params = self.space.params(task.key)
        start = time.perf_counter()
        try:
            value = self.objective(params, task.bar) if task.bar else self.objective(params)
            outcome = Outcome.of(value)
        except (Exception, SystemExit) as error:
            outcome = Outcome(status="failed", reason=describe(error))
        return Done(task.number, outcome, time.perf_counter() - start)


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
