"""A worker process for one task at a time, which can be killed without harming the others."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

import cloudpickle
import psutil
from joblib.externals.loky.backend import get_context

from tuner.errors import InputError, describe
from tuner.study.job import Done, Failure, Job, Task
from tuner.threads import single_threaded

_ONE_THREAD = dict.fromkeys(
    [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")]
    + ["VECLIB_MAXIMUM_THREADS"],
    "1",
)
_IDLE_SECONDS = 300
_LONGEST_WAIT = 2e6  # seconds; the system counts milliseconds in 32 bits


def pickled(job: Job) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise InputError(
            f"the objective cannot be sent to a worker process ({describe(error)}): use one job"
        ) from error


class Process:
    """One of joblib's loky processes. It ends with this object, or after five idle minutes."""

    def __init__(self) -> None:
        context = get_context("loky")
        self._pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end, os.getpid()), env=_ONE_THREAD)
        process.start()
        far_end.close()
        self.kill = Finalize(self, _kill_tree, (process,), exitpriority=0)

    def call(self, function: Callable[..., Any], *args: Any, timeout: float | None = None) -> Any:
        """Raises `TimeoutError`, or `ChildProcessError` if the process has died."""
        try:
            self._pipe.send((function, args))
            if self._pipe.poll(timeout and min(timeout, _LONGEST_WAIT)):
                return cloudpickle.loads(self._pipe.recv_bytes())
        except (EOFError, OSError):
            raise ChildProcessError("the worker process died") from None
        raise TimeoutError(f"stopped after {timeout:g} s")


def _kill_tree(process: Any) -> None:
    with suppress(psutil.Error):
        root = psutil.Process(process.pid)
        for member in (root, *root.children(recursive=True)):
            member.kill()
    process.join()


class Sandbox:
    """Runs a pickled job's tasks in a process of its own, and replaces that process as needed."""

    def __init__(self, job: bytes, time_limit: float | None, spare: Process | None = None) -> None:
        self._job, self._time_limit, self._process = job, time_limit, spare
        self._is_loaded = self._is_busy = self._is_closed = False
        self._lock = threading.Lock()

    def run(self, task: Task) -> Done:
        self._is_busy = True
        process = self._process if self._process and self._is_loaded else self._load()
        start = time.perf_counter()
        try:
            return process.call(_run, task, timeout=self._time_limit)
        except (TimeoutError, ChildProcessError) as error:
            self._process, self._is_loaded = None, False
            process.kill()
            status = "timeout" if isinstance(error, TimeoutError) else "crashed"
            return Done(task.number, Failure(status, str(error)), time.perf_counter() - start)
        finally:
            self._is_busy = False

    def _load(self) -> Process:
        is_fresh = False
        with suppress(ChildProcessError):
            is_fresh = self._process is not None and not self._process.call(_has_old_code)
        with self._lock:
            if self._is_closed:
                raise KeyboardInterrupt
            process = self._process = self._process if self._process and is_fresh else Process()
        try:
            problem = process.call(_load, self._job, _import_path(), os.getcwd())
        except ChildProcessError as error:
            problem = str(error)
        if problem:
            raise InputError(f"a worker could not start: {problem}")
        self._is_loaded = True
        return process

    def close(self) -> Process | None:
        """Kill a busy process. An idle one is emptied and returned, for a later job to use."""
        with self._lock:
            self._is_closed, process = True, self._process
        if process is not None and self._is_busy:
            process.kill()
        elif process is not None:
            with suppress(ChildProcessError):
                process.call(_unload)
                return process
        return None


def _own_modules() -> dict[str, str]:
    """The file of each imported module that is not installed."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
    }
    return {k: v for k, v in files.items() if isinstance(v, str) and "site-packages" not in v}


def _import_path() -> list[str]:
    """`sys.path`, and the folders from which a space file has imported its classes."""
    folders = [
        str(Path(file).parents[file.endswith("__init__.py")])
        for name, file in _own_modules().items()
        if "." not in name and name != "__main__" and os.path.isabs(file)
    ]
    return list(dict.fromkeys([*sys.path, *folders]))


# The rest runs in the worker process.

_STARTED = time.time()
_job: Job | None = None
_limits = ExitStack()


def _serve(pipe: Any, parent: int) -> None:
    def exit_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.3)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while pipe.poll(None if _job else _IDLE_SECONDS):
            function, args = pipe.recv()
            pipe.send_bytes(cloudpickle.dumps(function(*args)))


def _has_old_code() -> bool:
    """Whether a user's module has been edited since it was imported here, as from a notebook."""
    files = _own_modules().values()
    return any(not os.path.exists(file) or os.path.getmtime(file) > _STARTED for file in files)


def _load(job: bytes, import_path: list[str], folder: str) -> str | None:
    """Returns what went wrong, if anything."""
    global _job
    try:
        sys.path[:] = import_path
        os.chdir(folder)
        _job = cloudpickle.loads(job)
        _limits.enter_context(single_threaded())
        if _job.warm_up:
            _job.warm_up()
    except Exception as error:
        return describe(error)
    return None


def _run(task: Task) -> Done:
    assert _job is not None
    done = _job.run(task)
    sys.stdout.flush()  # the process will be killed, and must not take a trial's prints with it
    return done


def _unload() -> None:
    global _job
    _job = None
    _limits.close()
