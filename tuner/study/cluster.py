"""Trials on a Dask cluster: the one at an address, or the one behind joblib's Dask backend."""

import asyncio
import math
import multiprocessing
import queue
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle

from tuner import stopping
from tuner.errors import InputError, describe
from tuner.study.job import Done, Failure, Job, Task
from tuner.study.sandbox import Sandbox, pickled
from tuner.threads import single_threaded

try:
    import distributed
except ImportError:
    raise InputError('a scheduler needs Dask: run pip install "dask[distributed]"') from None

_CONNECT_SECONDS = 3
_WORKER_WAIT_SECONDS = 60


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for an address, or the caller's own client."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}") from error
    with client:
        yield client


@contextmanager
def cluster_workers(job: Job, scheduler: Any, limit: float | None) -> Iterator["_Cluster"]:
    with connected(scheduler) as client:
        # A plugin reaches each worker once, also those that join or are replaced later.
        resident = _Resident(pickled(job), limit)
        with _talking_to_dask():
            try:
                client.register_plugin(resident)
            except OSError:  # a worker died meanwhile, and by now the scheduler has dropped it
                client.register_plugin(resident)
        cluster = _Cluster(client, resident.name)
        try:
            yield cluster
        finally:
            with suppress(Exception):  # the scheduler may be gone
                if client.status == "running":
                    client.cancel(list(cluster.running))
                    client.unregister_worker_plugin(resident.name)


@contextmanager
def _talking_to_dask() -> Iterator[None]:
    """Dask has many errors for a scheduler that is gone, depending on when it went."""
    try:
        yield
    except InputError:
        raise
    except (Exception, asyncio.CancelledError) as error:
        raise InputError(
            f"the Dask scheduler was lost, or could not run a trial ({describe(error)}). "
            "Trials that are logged can be resumed"
        ) from error


class _Resident(distributed.WorkerPlugin):
    """The job, with its data and fold caches, living on a worker.

    Trials run in the worker's own process, unless they have a time limit or have once been
    running when a worker died. Those get a sandbox, where they can harm nothing else.
    """

    def __init__(self, payload: bytes, time_limit: float | None) -> None:
        self.name = f"tuner-{uuid.uuid4().hex}"
        self._payload, self._time_limit = payload, time_limit

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()
        self._job: Job | None = None
        self._sandboxes: dict[int, Sandbox] = {}

    def teardown(self, worker: Any) -> None:
        for sandbox in list(self._sandboxes.values()):
            if process := sandbox.close():
                process.kill()

    def run(self, task: Task, is_suspect: bool) -> Done:
        if self._time_limit is not None or is_suspect:
            multiprocessing.current_process().daemon = False  # or it may have no children
            spare = Sandbox(self._payload, self._time_limit)
            return self._sandboxes.setdefault(threading.get_ident(), spare).run(task)
        with self._lock:
            if self._job is None:
                self._job = cloudpickle.loads(self._payload)
        with single_threaded():
            return self._job.run(task)


def _run_on_worker(name: str, task: Task) -> Done:
    worker: Any = distributed.get_worker()
    # Dask retries a task whose worker died, so a task that kills workers would go through them
    # all. Each start is recorded on the scheduler, and a second start is made in a sandbox.
    client, mark = distributed.get_client(), [name, str(task.number)]
    is_suspect = client.get_metadata(mark, False)
    client.set_metadata(mark, True)
    return worker.plugins[name].run(task, is_suspect)


class _Cluster:
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self.running: dict[Any, Task] = {}

    def run(self, tasks: Sequence[Task], deadline: float) -> Iterator[Done]:
        if time.monotonic() < deadline:
            with _talking_to_dask():
                yield from self._run(tasks, deadline)

    def _run(self, tasks: Sequence[Task], deadline: float) -> Iterator[Done]:
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        futures = self._client.map(_run_on_worker, [self._name] * len(tasks), tasks, pure=False)
        self.running = dict(zip(futures, tasks, strict=True))
        for future in futures:
            future.add_done_callback(finished.put)
        last_seen_workers = time.monotonic()
        while self.running:
            stopping.check()
            if time.monotonic() >= deadline:
                self._cancel_unstarted()
                deadline = math.inf
                continue
            try:
                future = finished.get(timeout=min(0.5, max(0, deadline - time.monotonic())))
            except queue.Empty:
                if self._has_workers():
                    last_seen_workers = time.monotonic()
                elif time.monotonic() - last_seen_workers > _WORKER_WAIT_SECONDS:
                    raise InputError("the Dask scheduler has had no workers for a minute") from None
            else:
                if future in self.running:
                    yield self._result(future, self.running.pop(future))

    def _cancel_unstarted(self) -> None:
        """As on one machine, a study's time limit lets running trials finish."""
        started = self._client.get_metadata([self._name], {})
        waiting = [f for f, task in self.running.items() if str(task.number) not in started]
        self._client.cancel(waiting)
        for future in waiting:
            del self.running[future]

    def _has_workers(self) -> bool:
        if self._client.status != "running":
            raise ConnectionError("the connection is closed")
        return bool(self._client.nthreads())

    @staticmethod
    def _result(future: Any, task: Task) -> Done:
        try:
            return future.result()
        except distributed.KilledWorker:
            return Done(task.number, Failure("crashed", "its workers died"), 0.0)
