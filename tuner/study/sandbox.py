"""A worker process for one trial at a time, which can be killed without harming the others."""

import os
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from types import ModuleType
from typing import Any

import cloudpickle
import psutil
from joblib.externals import loky

from tuner.errors import InputError, describe
from tuner.optimizers import Outcome
from tuner.study.job import Done, Job, Task, single_threaded

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
_IDLE_SECONDS = 300

# Starting a process and importing scikit-learn takes seconds, so later studies reuse these.
_idle: list[Any] = []


def pickled(job: Job) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise InputError(
            f"the objective cannot be sent to a worker process ({describe(error)}): use one job"
        ) from error


class Sandbox:
    """Runs a pickled job's tasks in a process of its own, and replaces that process as needed."""

    def __init__(self, job: bytes, time_limit: float | None) -> None:
        self._job = job
        self._time_limit = time_limit and min(time_limit, threading.TIMEOUT_MAX)
        self._executor: Any = None
        self._is_loaded = self._is_busy = self._is_closed = False
        self._lock = threading.Lock()

    def run(self, task: Task) -> Done:
        self._is_busy = True
        try:
            while (done := self._attempt(task)) is None:  # loky has renewed an idle process
                self._is_loaded = False
            return done
        finally:
            self._is_busy = False

    def _attempt(self, task: Task) -> Done | None:
        if not self._is_loaded:
            self._load()
        start = time.perf_counter()
        try:
            return self._executor.submit(_run, task).result(self._time_limit)
        except TimeoutError:
            outcome = Outcome(status="timeout", reason=f"stopped after {self._time_limit:g} s")
        except loky.BrokenProcessPool:
            outcome = Outcome(status="crashed", reason="the worker process died")
        self._kill()
        return Done(task.number, outcome, time.perf_counter() - start)

    def _load(self) -> None:
        while not self._is_loaded:
            with self._lock:
                if self._is_closed:
                    raise KeyboardInterrupt
                if self._executor is None:
                    with suppress(IndexError):
                        self._executor = _idle.pop()
                is_reused = self._executor is not None
                self._executor = executor = self._executor or _new_executor()
            try:
                if is_reused and executor.submit(_has_old_code).result():
                    self._kill()
                    continue
                executor.submit(_load, self._job, sys.path, os.getcwd()).result()
                self._is_loaded = True
            except Exception as error:
                self._kill()
                if not (is_reused and isinstance(error, loky.BrokenProcessPool)):
                    raise InputError(f"a worker could not start: {describe(error)}") from error

    def _kill(self) -> None:
        with self._lock:
            executor, self._executor, self._is_loaded = self._executor, None, False
        if executor is not None:
            executor.shutdown(kill_workers=True)

    def close(self, *, keep: bool) -> None:
        """End the process, or with `keep` leave it, if it is idle, for a later study."""
        self._is_closed = True
        if keep and self._is_loaded and not self._is_busy:
            with suppress(loky.BrokenProcessPool):
                self._executor.submit(_unload)
                _idle.append(self._executor)
                self._executor = None
        self._kill()


def _new_executor() -> Any:
    return loky.ProcessPoolExecutor(
        max_workers=1,
        timeout=_IDLE_SECONDS,
        initializer=_start_worker,
        initargs=(os.getpid(),),
        env={f"{name}_NUM_THREADS": "1" for name in _THREAD_VARIABLES},
    )


# The rest runs in the worker process.

_STARTED = time.time()
_job: Job | None = None
_limits = ExitStack()


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.3)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=exit_with_parent, daemon=True).start()
    # loky restarts a worker that grows by 300 MB, and would take our fold caches for a leak.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize


def _has_old_code() -> bool:
    """Whether a user's module has been edited since it was imported here, as from a notebook."""
    paths = (
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
    )
    own = [path for path in paths if isinstance(path, str) and "site-packages" not in path]
    return any(not os.path.exists(path) or os.path.getmtime(path) > _STARTED for path in own)


def _load(job: bytes, import_path: list[str], folder: str) -> None:
    global _job
    sys.path[:] = import_path
    os.chdir(folder)
    _unload()
    _job = cloudpickle.loads(job)
    _limits.enter_context(single_threaded())
    _job.warm_up()


def _run(task: Task) -> Done | None:
    return None if _job is None else _job.run(task)


def _unload() -> None:
    global _job
    _job = None
    _limits.close()
