"""Where trials run: in the caller's thread, on threads, in processes or on a cluster."""

import ctypes
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

import joblib
from joblib.parallel import get_active_backend

from tuner.errors import InputError
from tuner.space.ranges import is_whole
from tuner.study.job import Done, Job, Task, single_threaded


class Workers(Protocol):
    def run(self, tasks: Sequence[Task], deadline: float) -> Iterator[Done]:
        """Yield results as they come. No task starts after `deadline` (of `time.monotonic`)."""


@dataclass(frozen=True)
class Placement:
    """How many workers, and of which kind. `joblib.parallel_config` overrides the preference."""

    n_jobs: int | None = None
    prefer: str = "processes"
    trial_time_limit: float | None = None
    #: The address of a Dask scheduler, or a client of one.
    scheduler: Any = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None and not (is_whole(self.n_jobs) and self.n_jobs):
            raise InputError(f"jobs must be a whole number other than 0, not {self.n_jobs!r}")
        if self.trial_time_limit is not None and not self.trial_time_limit > 0:
            raise InputError(f"the trial time limit must be positive, not {self.trial_time_limit}")

    def resolve(self) -> tuple[Any, int]:
        """joblib's backend, and the number of workers."""
        backend, configured = get_active_backend(prefer=self.prefer)
        if hasattr(backend, "client"):  # Dask's, which has as many workers as the cluster
            return backend, 1
        wanted = self.n_jobs or configured or 1
        return backend, joblib.effective_n_jobs(wanted)


@contextmanager
def start_workers(job: Job, placement: Placement, *, is_local: bool = False) -> Iterator[Workers]:
    """With `is_local`, the placement holds as given, whatever joblib is configured to use."""
    backend, n_jobs = (None, placement.n_jobs or 1) if is_local else placement.resolve()
    uses_threads = getattr(backend, "uses_threads", is_local and placement.prefer == "threads")
    limit = placement.trial_time_limit
    if scheduler := placement.scheduler or getattr(backend, "client", None):
        from tuner.study.cluster import cluster_workers

        with cluster_workers(job, scheduler, limit) as workers:
            yield workers
    elif limit is None and n_jobs == 1 and placement.prefer != "threads":
        with single_threaded():
            yield _Inline(job)
    elif limit is None and (n_jobs == 1 or uses_threads):
        with _Threads([job.run] * n_jobs) as threads:
            yield threads
    else:
        from tuner.study.sandbox import Sandbox, pickled

        payload = pickled(job)
        sandboxes = [Sandbox(payload, limit) for _ in range(n_jobs)]
        has_finished = False
        with _Threads([sandbox.run for sandbox in sandboxes], computes=False) as threads:
            try:
                yield threads
                has_finished = True
            finally:
                threads.drop_queued()
                for sandbox in sandboxes:
                    sandbox.close(keep=has_finished)


class _Inline:
    def __init__(self, job: Job) -> None:
        self._job = job

    def run(self, tasks: Sequence[Task], deadline: float) -> Iterator[Done]:
        for task in tasks:
            if time.monotonic() < deadline:
                yield self._job.run(task)


class _Threads:
    """joblib threads that each take tasks from one queue until the study ends.

    A call of `joblib.Parallel` costs as much as several fast trials, so there is one per study.
    """

    def __init__(self, runners: Sequence[Callable[[Task], Done]], *, computes: bool = True) -> None:
        self._runners = runners
        self._computes = computes
        self._tasks: queue.SimpleQueue[tuple[Task, float] | None] = queue.SimpleQueue()
        self._results: queue.SimpleQueue[Done | BaseException | None] = queue.SimpleQueue()
        self._busy: set[int] = set()

    def __enter__(self) -> "_Threads":
        # With one job joblib would use the caller's thread, which must stay free for Ctrl-C.
        parallel = joblib.Parallel(
            max(2, len(self._runners)), backend="threading", batch_size=1, return_as="generator"
        )
        self._calls = parallel(joblib.delayed(self._serve)(runner) for runner in self._runners)
        return self

    def _serve(self, runner: Callable[[Task], Done]) -> None:
        me = threading.get_ident()
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            if self._computes:
                stack.enter_context(single_threaded())
            while (item := self._tasks.get()) is not None:
                task, deadline = item
                result: Done | BaseException | None = None
                try:
                    self._busy.add(me)
                    if time.monotonic() < deadline:
                        result = runner(task)
                except BaseException as error:
                    result = error
                self._busy.discard(me)
                self._results.put(result)

    def run(self, tasks: Sequence[Task], deadline: float) -> Iterator[Done]:
        for task in tasks:
            self._tasks.put((task, deadline))
        remaining = len(tasks)
        while remaining:
            try:
                result = self._results.get(timeout=0.25)  # a signal may wake another thread instead
            except queue.Empty:
                continue
            remaining -= 1
            if isinstance(result, BaseException):
                raise result
            if result is not None:
                yield result

    def drop_queued(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._tasks.get_nowait()

    def __exit__(self, *_: object) -> None:
        self.drop_queued()
        for _runner in self._runners:
            self._tasks.put(None)
        if self._computes:
            # Python has no other way to stop a thread. This takes effect outside compiled code.
            for thread in list(self._busy):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt)
                )
        waiter = threading.Thread(target=list, args=(self._calls,), daemon=True)
        waiter.start()
        waiter.join(0.5)  # a trial that is stuck in compiled code is left behind
