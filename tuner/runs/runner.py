"""Doing the runs of a comparison, side by side."""

import math
import time
from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuner.data import Dataset
from tuner.optimizers import OptimizerLike, Outcome
from tuner.runs.contenders import Contender
from tuner.runs.options import Options
from tuner.runs.problem import make_problem
from tuner.runs.tuning import Tuning
from tuner.space import Integer, Space
from tuner.study.folder import Folder, TrialLog
from tuner.study.job import Done, Job, Task
from tuner.study.workers import Placement, start_workers

_RUNS_IN_FLIGHT = 32  # on a cluster, whose workers they keep busy between them


class Entry(NamedTuple):
    data: str
    space: Contender
    optimizer: str
    repeat: int


@dataclass
class Runner:
    """Does one whole run as a trial, so that runs get the study's workers and their protections."""

    runs: list[Entry]
    datasets: dict[str, tuple[Dataset, Dataset | None]]
    optimizers: dict[str, OptimizerLike]
    options: Options
    out: Path | None

    def tuning(self, run: Entry) -> Tuning:
        optimizer, seed = self.optimizers.get(run.optimizer, "grid"), self.options.seed + run.repeat
        problem = make_problem(*self.datasets[run.data], self.options, seed)
        return Tuning(problem, run.space, optimizer, self.options, seed)

    def __call__(self, params: Mapping[str, int]) -> Outcome:
        start, run = time.perf_counter(), self.runs[params["run"]]
        tuning = self.tuning(run)
        with ExitStack() as stack:
            log = None
            if self.out is not None:
                path = self.out / "runs" / f"repeat-{run.repeat}" / str(self._position(run))
                notes = {"data": run.data, "space_name": run.space.name}
                folder = stack.enter_context(Folder(path, tuning.identity(), notes, resume=True))
                log = stack.enter_context(closing(TrialLog(folder)))
            result = tuning.run(log)
        problem, history = tuning.problem, result.history
        score = problem.test_score(tuning.fit(result.best_params, problem.train))
        replayed = sum(trial.seconds for trial in log.earlier.values()) if log else 0
        best_so_far = np.fmax.accumulate([trial.score for trial in history])
        numbers = {
            "cv_score": [result.best_score],
            "seconds": [time.perf_counter() - start + replayed],
            "n_trials": [len(history)],
            "trials_to_best": [int(np.argmax(best_so_far == result.best_score)) + 1],
            "n_train": [len(problem.train)],
            "n_test": [len(problem.test)],
            "curve": best_so_far.tolist(),
        }
        return Outcome(score, fold_details=numbers)

    def _position(self, run: Entry) -> int:
        return [other for other in self.runs if other.repeat == run.repeat].index(run)

    def run_all(self) -> Generator[Done, None, None]:
        """Each run's outcome as it ends. Closing this stops the workers."""
        options = self.options
        backend, n_jobs = options.placement("processes").resolve()
        scheduler = options.scheduler or getattr(backend, "client", None)
        with ExitStack() as stack:
            if scheduler is not None:
                from tuner.study.cluster import connected

                scheduler, n_jobs = stack.enter_context(connected(scheduler)), _RUNS_IN_FLIGHT
            # Where trials go to other processes anyway, threads are enough to drive the runs.
            is_driving = scheduler is not None or options.trial_time_limit is not None
            placement = Placement(
                min(n_jobs, len(self.runs)), "threads" if is_driving else "processes"
            )
            runner = replace(self, options=replace(options, jobs=1, scheduler=scheduler))
            job = Job(runner, Space({"run": Integer(0, len(self.runs) - 1)}))
            workers = stack.enter_context(start_workers(job, placement, is_local=True))
            yield from workers.run([Task(n, (n,)) for n in range(len(self.runs))], math.inf)
