"""What a worker does: call one function for each task, whatever goes wrong."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from tuner.errors import describe


class Task(NamedTuple):
    number: int
    arguments: tuple[Any, ...]


class Failure(NamedTuple):
    """Stands in for the value of a task that "failed", "crashed" or ran into its "timeout"."""

    status: str
    reason: str


class Done(NamedTuple):
    number: int
    value: Any
    seconds: float


class Job(NamedTuple):
    """It travels to each worker once; after that, only tasks and their values do.

    `warm_up` does the work that all tasks share, so that no task's time limit has to cover it.
    """

    function: Callable[..., Any]
    warm_up: Callable[[], Any] | None = None

    def run(self, task: Task) -> Done:
        start = time.perf_counter()
        try:
            value = self.function(*task.arguments)
        except (Exception, SystemExit) as error:
            value = Failure("failed", describe(error))
        return Done(task.number, value, time.perf_counter() - start)
