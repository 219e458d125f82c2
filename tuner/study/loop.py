"""The study loop: ask, score, log, tell."""

import heapq
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from tuner import stopping
from tuner.errors import InputError, NoResultError, NoResultTypeError
from tuner.optimizers import Candidate, Optimizer, Outcome
from tuner.optimizers.base import Merit
from tuner.optimizers.pareto import Front
from tuner.space import Key, Space
from tuner.space.ranges import is_whole
from tuner.study.folder import Folder, TrialLog
from tuner.study.job import Failure, Job, Task
from tuner.study.result import Result
from tuner.study.trials import Trial
from tuner.study.workers import Placement, Workers, start_workers

#: Called with each trial, in the order asked. Returning True stops the study.
Callback = Callable[[Trial], bool | None]

_OUT_OF_TIME = "the time limit was reached"
_BAR_RANK = 10  # a candidate is hopeless if it is clearly behind the trial of this rank


@dataclass(frozen=True)
class Stops:
    """When to stop. `patience` counts trials since the score, or the front, last improved."""

    n_trials: int = 600
    time_limit: float | None = None
    target_score: float | None = None
    patience: int | None = None

    def __post_init__(self) -> None:
        if not is_whole(self.n_trials) or self.n_trials < 1:
            raise InputError(f"trials must be a whole number of at least 1, not {self.n_trials!r}")
        for name, value in (("the time limit", self.time_limit), ("patience", self.patience)):
            if value is not None and not value > 0:
                raise InputError(f"{name} must be positive, not {value}")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a study. `result` is the best so far, or None if no trial has a score."""

    def __init__(self, result: Result | None) -> None:
        super().__init__()
        self.result = result


def identity_of(optimizer: Optimizer, **settings: Any) -> dict[str, Any]:
    """What `run.json` records of an optimizer, all of which must be the same to resume."""
    return {
        "optimizer": {
            "name": type(optimizer).__name__,
            "version": optimizer.version,
            "generation_size": optimizer.generation_size,
            "starting_points": optimizer.initial,
        },
        "settings": {"seed": optimizer.seed, "direction": optimizer.direction, **settings},
        "space": optimizer.space.describe(),
    }


def _score(
    objective: Callable[..., Any], space: Space, n_objectives: int, key: Key, bar: tuple[float, ...]
) -> Outcome:
    """With a `bar` of fold scores, the objective may give up on a candidate early."""
    params = space.params(key)
    return Outcome.of(objective(params, bar) if bar else objective(params), n_objectives)


def job_of(objective: Callable[..., Any], space: Space, n_objectives: int = 1) -> Job:
    """Its tasks are a candidate's key and a bar."""
    return Job(partial(_score, objective, space, n_objectives), getattr(objective, "warm_up", None))


def outcome_of(value: Outcome | Failure) -> Outcome:
    if isinstance(value, Failure):
        return Outcome(status=value.status, reason=value.reason)
    return value


class Study:
    """Scores an optimizer's candidates with an objective, until there is a reason to stop.

    Trials are logged as they end but judged and told in the order asked, so the result does not
    depend on the workers. Trials already in the log are answered from it, which resumes a run.
    """

    def __init__(
        self,
        objective: Callable[..., Any],
        optimizer: Optimizer,
        stops: Stops,
        placement: Placement,
        *,
        folder: Folder | None = None,
        callback: Callback | None = None,
        prune: bool = False,
        rows: int | None = None,
    ) -> None:
        self._job, self._rows = job_of(objective, optimizer.space, len(optimizer.signs)), rows
        self._optimizer, self._stops, self._placement = optimizer, stops, placement
        self._log = TrialLog(folder) if folder else None
        self._callback, self._prune = callback, prune
        self._earlier: Mapping[int, Trial] = self._log.earlier if self._log else {}
        if len(self._earlier) > stops.n_trials:
            raise InputError(f"the run already has {len(self._earlier)} trials: ask for no fewer")
        # A tighter reason to stop must not cut a finished run shorter.
        self._least_trials = folder.earlier_result().get("n_trials", 0) if folder else 0
        self._stop_reason: str | None = None
        self._history: list[Trial] = []
        self._waiting: dict[int, Trial] = {}  # ended, but an earlier one has not
        self._leaders: list[tuple[Merit, int]] = []  # a heap of the best few
        self._front: Front[int] = Front(len(optimizer.signs))
        self._improved_at = -1
        self._deadline = math.inf
        self._workers: Workers | None = None
        self._cleanup = ExitStack()

    def run(self) -> Result:
        try:
            with self._cleanup:
                if self._log:
                    self._cleanup.enter_context(closing(self._log))
                reason = None
                while reason is None:
                    reason = self._run_generation()
        except stopping.OutOfTime:
            self._keep_waiting()
            reason = _OUT_OF_TIME
        except KeyboardInterrupt:
            self._keep_waiting()
            raise Interrupted(self._result("interrupted")) from None
        if (result := self._result(reason)) is None:
            first = self._history[0].outcome.reason if self._history else reason
            kind = NoResultTypeError if first.startswith("TypeError") else NoResultError
            raise kind(f"none of {len(self._history)} trials gave a score. The first: {first}")
        return result

    def _run_generation(self) -> str | None:
        """Returns the reason to stop, if there is one."""
        start = len(self._history)
        if start == self._stops.n_trials:
            return "the budget of trials is spent"
        asked = self._optimizer.ask()
        if not asked:
            is_finite = self._optimizer.space.is_finite
            return (
                "every candidate in the space was tried" if is_finite else "the optimizer stalled"
            )
        candidates = dict(enumerate(asked[: self._stops.n_trials - start], start))
        for trial in self._trials(candidates):
            self._waiting[trial.number] = trial
            while len(self._history) in self._waiting:
                reason = self._accept(self._waiting.pop(len(self._history)))
                self._stop_reason = self._stop_reason or reason
                if self._stop_reason and len(self._history) >= self._least_trials:
                    return self._stop_reason
        if len(self._history) < start + len(candidates):
            self._keep_waiting()
            return _OUT_OF_TIME
        if len(candidates) == len(asked):
            self._optimizer.tell(asked, [trial.outcome for trial in self._history[start:]])
        return None

    def _trials(self, candidates: dict[int, Candidate]) -> Iterator[Trial]:
        """The candidates' trials, as they end."""
        bar = self._bar()
        tasks = []
        for number, candidate in candidates.items():
            if (logged := self._earlier.get(number)) is None:
                tasks.append(Task(number, (candidate.proposal.key, bar)))
            elif logged.key == candidate.proposal.key:
                yield self._trial(number, candidate, logged.outcome, logged.seconds)
            else:
                raise InputError(f"cannot resume: the optimizer no longer proposes trial {number}")
        if not tasks:
            return
        if self._workers is None:
            self._workers = self._cleanup.enter_context(start_workers(self._job, self._placement))
            self._deadline = time.monotonic() + (self._stops.time_limit or math.inf)
        for number, value, seconds in self._workers.run(tasks, self._deadline):
            trial = self._trial(number, candidates[number], outcome_of(value), seconds)
            if self._log:
                self._log.append(trial)
            yield trial

    def _trial(self, number: int, candidate: Candidate, outcome: Outcome, seconds: float) -> Trial:
        proposal = candidate.proposal
        return Trial(
            number, self._optimizer.generation, proposal.key, dict(candidate),
            outcome, seconds, proposal.pc, proposal.pm, self._rows,
        )  # fmt: skip

    def _bar(self) -> tuple[float, ...]:
        if not self._prune or len(self._leaders) < _BAR_RANK:
            return ()
        return self._history[-self._leaders[0][1]].outcome.fold_scores

    def _accept(self, trial: Trial) -> str | None:
        """Add the next trial to the history. Returns the reason to stop, if there is one."""
        self._history.append(trial)
        merit, stops = self._optimizer.merit_of(trial.outcome), self._stops
        signs = self._optimizer.signs
        if stops.patience is not None and self._front.add(trial.number, merit[: len(signs)]):
            self._improved_at = trial.number
        if self._prune and merit[0] > -math.inf:
            push = heapq.heappush if len(self._leaders) < _BAR_RANK else heapq.heappushpop
            push(self._leaders, (merit, -trial.number))
        if self._callback and self._callback(trial):
            return "the callback asked to stop"
        if stops.target_score is not None and merit[0] >= signs[0] * stops.target_score:
            return "the target score was reached"
        if stops.patience is not None and trial.number - self._improved_at >= stops.patience:
            return f"no improvement in {stops.patience} trials"
        return None

    def _keep_waiting(self) -> None:
        self._history += [self._waiting[number] for number in sorted(self._waiting)]

    def _result(self, reason: str) -> Result | None:
        scored = [trial for trial in self._history if not math.isnan(trial.score)]
        if not scored:
            return None
        best = max(scored, key=lambda trial: self._optimizer.merit_of(trial.outcome))
        logged = [*self._earlier.values(), *(self._log.promoted if self._log else ())]
        return Result(
            self._history,
            best,
            reason,
            identity_of(self._optimizer),
            sum(trial.seconds for trial in logged),
        )
