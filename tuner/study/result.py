"""What a study found."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tuner.optimizers.base import check_one_objective, signs_of
from tuner.optimizers.pareto import on_front
from tuner.space import Params
from tuner.study.trials import RESERVED, Trial, trials_frame

if TYPE_CHECKING:
    import pandas as pd

_TROUBLES = {
    "failed": "failed",
    "timeout": "timed out",
    "crashed": "crashed",
    "capped": "were capped",
}


@dataclass
class Result:
    """A study's trials, in the order asked, its winner, and why it stopped."""

    history: list[Trial]
    #: With several objectives, the best in the first.
    best: Trial
    stop_reason: str
    #: The optimizer, its settings and the space, as `run.json` describes them.
    identity: dict[str, Any]
    #: The time that the trials had taken which were answered from the log.
    replayed_seconds: float = 0.0
    #: The trials that scored some of those candidates again, on more rows.
    promoted: list[Trial] = field(default_factory=list)

    @property
    def _signs(self) -> tuple[int, ...]:
        return signs_of(self.identity["settings"]["direction"])

    @property
    def best_params(self) -> Params:
        check_one_objective(self._signs)
        return self.best.params

    @property
    def best_score(self) -> float:
        check_one_objective(self._signs)
        return self.best.score

    @cached_property
    def trials(self) -> "pd.DataFrame":
        return trials_frame([*self.history, *self.promoted])

    @cached_property
    def pareto_front(self) -> "pd.DataFrame":
        """The parameters, scores and extras of the trials that no other beats, by trial number."""
        front = front_of(self.history, self._signs)
        table = self.trials.set_index("number")
        params = [name for name in table if name.startswith("param_")]
        others = [n for n in table if re.fullmatch(r"score(_\d+)?", n) or not RESERVED.fullmatch(n)]
        return table.loc[[trial.number for trial in front], params + others]

    def summary(self) -> dict[str, Any]:
        """What every `result.json` says of its trials."""
        found = {"best_params": self.best.to_record()["params"], "best_trial": self.best.number}
        if len(self._signs) > 1:
            found = {"pareto_trials": [t.number for t in front_of(self.history, self._signs)]}
        return found | {
            "n_trials": len(self.history),
            "stop_reason": self.stop_reason,
            "trial_counts": dict(Counter(trial.outcome.status for trial in self.history)),
        }

    def troubles(self) -> dict[str, str]:
        """A notice for each status of trials that went wrong."""
        notices, trials = {}, [*self.history, *self.promoted]
        for status, what in _TROUBLES.items():
            if reasons := [t.outcome.reason for t in trials if t.outcome.status == status]:
                winner = ", the winner among them" if self.best.outcome.status == status else ""
                count = f"{len(reasons)} of {len(trials)} trials {what}{winner}"
                notices[status] = f"{count}. The first: {reasons[0]}"
        return notices

    def __repr__(self) -> str:
        found = f"best_score={self.best.score!r}, best_params={self.best.params!r}"
        if len(self._signs) > 1:
            found = f"pareto_front=<{len(self.pareto_front)} trials>"
        return f"Result({found}, n_trials={len(self.history)}, stop_reason={self.stop_reason!r})"


def front_of(trials: Sequence[Trial], signs: Sequence[int]) -> list[Trial]:
    """The trials that no other beats, from the best in the first objective to the worst."""
    scored = [trial for trial in trials if not math.isnan(trial.score)]
    merits = np.array([trial.scores or [trial.score] for trial in scored]) * signs
    return [scored[position] for position in on_front(merits)]
