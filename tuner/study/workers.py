"""Where tasks run: in the caller's thread, on threads, in processes or on a cluster."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Protocol

import joblib
from joblib.parallel import get_active_backend

from tuner import stopping
from tuner.errors import InputError
from tuner.space.ranges import is_whole
from tuner.study.job import Done, Job, Task
from tuner.threads import single_threaded

# Starting a process and importing scikit-learn takes seconds, which would triple a short search.
# So the thread that ran a search keeps its emptied processes for its next one. They end with it.
_this_thread = threading.local()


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

        payload, spares = pickled(job), vars(_this_thread).setdefault("spares", [])
        sandboxes = [
            Sandbox(payload, limit, spares.pop() if spares else None) for _ in range(n_jobs)
        ]
        with _Threads([sandbox.run for sandbox in sandboxes], computes=False) as threads:
            try:
                yield threads
            finally:
                threads.stop()
                spares += filter(None, [sandbox.close() for sandbox in sandboxes])


def as_they_end(
    calls: Sequence[Callable[[], Any]], n_jobs: int | None
) -> Iterator[tuple[int, Any]]:
    """Make a few calls side by side, with one core each, and yield their positions and values.

    An error in one is raised here.
    """
    runners = [lambda task: Done(task.number, calls[task.number](), 0.0)]
    wanted = n_jobs or 1
    n_threads = min(len(calls), wanted if wanted > 0 else max(1, joblib.cpu_count() + 1 + wanted))
    if calls:
        with _Threads(runners * n_threads) as threads:
            for done in threads.run([Task(number, ()) for number in range(len(calls))], math.inf):
                yield done.number, done.value


def in_threads(calls: Sequence[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """The values of a few calls that are made side by side, in their order."""
    return in_time(calls, n_jobs, lambda: False)


def in_time(
    calls: Sequence[Callable[[], Any]], n_jobs: int | None, is_late: Callable[[], bool]
) -> list[Any]:
    """The same, with None for the calls that are given up on when it gets late."""
    values = [None] * len(calls)
    with suppress(stopping.OutOfTime), stopping.when(is_late):
        stopping.check()
        for position, value in as_they_end(calls, n_jobs):
            values[position] = value
    return values


def unless_late(call: Callable[[], Any], is_late: Callable[[], bool]) -> Any:
    """The value of one call, or None if it is given up on."""
    return in_time([call], 1, is_late)[0]


class _Inline:
    def __init__(self, job: Job) -> None:
        self._job = job

    def run(self, tasks: Sequence[Task], deadline: float) -> Iterator[Done]:
        for task in tasks:
            stopping.check()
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
        self._is_over, self._have_left = threading.Event(), threading.Semaphore(0)

    def __enter__(self) -> "_Threads":
        # With one job joblib would use the caller's thread, which must stay free for Ctrl-C.
        parallel = joblib.Parallel(
            max(2, len(self._runners)), backend="threading", batch_size=1, return_as="generator"
        )
        self._calls = parallel(joblib.delayed(self._serve)(runner) for runner in self._runners)
        return self

    def _serve(self, runner: Callable[[Task], Done]) -> None:
        stopping.obey(self._is_over)
        with single_threaded() if self._computes else nullcontext():
            while (item := self._tasks.get()) is not None and not self._is_over.is_set():
                task, deadline = item
                try:
                    self._results.put(runner(task) if time.monotonic() < deadline else None)
                except BaseException as error:
                    self._results.put(error)
        self._have_left.release()

    def run(self, tasks: Sequence[Task], deadline: float) -> Iterator[Done]:
        for task in tasks:
            self._tasks.put((task, deadline))
        remaining = len(tasks)
        while remaining:
            stopping.check()
            try:
                result = self._results.get(timeout=0.25)  # a signal may wake another thread instead
            except queue.Empty:
                continue
            remaining -= 1
            if isinstance(result, BaseException):
                raise result
            if result is not None:
                yield result

    def stop(self) -> None:
        """Start no more tasks, and ask the running ones to give up."""
        self._is_over.set()

    def __exit__(self, *_: object) -> None:
        self.stop()
        for _runner in self._runners:
            self._tasks.put(None)
        # joblib takes 10 ms to notice that its calls have ended, so it tidies up by itself.
        threading.Thread(target=list, args=(self._calls,), daemon=True).start()
        # A task that does not check the flag is left to end by itself.
        all(self._have_left.acquire(timeout=0.5) for _runner in self._runners)
