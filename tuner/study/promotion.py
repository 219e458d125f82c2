"""Scoring a few trials' candidates again, with another objective."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

from tuner.space import Space
from tuner.study.folder import Folder, TrialLog
from tuner.study.job import Task
from tuner.study.loop import job_of, outcome_of
from tuner.study.trials import Trial
from tuner.study.workers import Placement, start_workers


def rescored(
    trials: Sequence[Trial],
    objective: Callable[..., Any],
    space: Space,
    placement: Placement,
    folder: Folder | None,
) -> Iterator[Trial]:
    """Each trial with its new outcome, as it ends. Those in the log are answered from it."""
    with ExitStack() as stack:
        log = stack.enter_context(closing(TrialLog(folder))) if folder else None
        # By candidate and not by number, since a longer search promotes others.
        logged = {(trial.key, trial.rows): trial for trial in log.promoted} if log else {}
        tasks = []
        for position, trial in enumerate(trials):
            if earlier := logged.get((trial.key, trial.rows)):
                yield trial._replace(outcome=earlier.outcome, seconds=earlier.seconds)
            else:
                tasks.append(Task(position, (trial.key, ())))
        if not tasks:
            return
        workers = stack.enter_context(start_workers(job_of(objective, space), placement))
        for position, value, seconds in workers.run(tasks, math.inf):
            trial = trials[position]._replace(outcome=outcome_of(value), seconds=seconds)
            if log:
                log.append(trial)
            yield trial
