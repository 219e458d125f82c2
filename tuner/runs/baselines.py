"""The held-out scores of the models that nobody has tuned."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tuner.models import baseline
from tuner.models.model_space import ModelSpace
from tuner.runs.clock import Clock
from tuner.runs.planning import Plan, plan_search
from tuner.runs.refitting import fit_selection
from tuner.runs.selection import alone
from tuner.runs.tuning import held_out_score
from tuner.study.workers import in_time


class Baseline(NamedTuple):
    """Without a score, `trouble` says why."""

    name: str
    score: float | None
    trouble: str = ""


def baseline_calls(rival: Plan, clock: Clock) -> Sequence[Callable[[], Baseline]]:
    """A call for each of the majority or mean, the SVM and boosting."""
    task, train = rival.whole.metric.task, rival.whole.train
    slow = (
        baseline.untuned_svm(task, rival.model),
        baseline.untuned_boosting(task, train.n_features),
    )
    calls = [partial(_score, rival, baseline.constant(task))]
    return calls + [partial(_score_in_time, rival, model, clock) for model in slow]


def _score_in_time(rival: Plan, model: ModelSpace, clock: Clock) -> Baseline:
    (done,) = in_time([partial(_score, rival, model)], 1, clock.ends_fits)
    return done or Baseline(model.name, None, "the time limit was reached")


def _score(rival: Plan, model: ModelSpace) -> Baseline:
    problem, options = rival.whole, rival.options.replace(optimizer="grid", ensemble=1, jobs=1)
    try:
        baseline.check_affordable(model, len(problem.train.schema.classes or ()))
        plan = plan_search(problem, model, options)
        pipeline = fit_selection(plan, alone(plan, {}), problem.train)
        return Baseline(model.name, held_out_score(problem, pipeline)[1])
    except (ValueError, MemoryError) as error:  # the search's own result must not be lost to it
        return Baseline(model.name, None, str(error) or "out of memory")
