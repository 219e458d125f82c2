"""The held-out scores of the models that nobody has tuned."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tuner.models import baseline
from tuner.models.model_space import ModelSpace
from tuner.runs.clock import Clock
from tuner.runs.planning import Plan, plan_search, width
from tuner.runs.refitting import fit_selection
from tuner.runs.schedule import SAMPLE_ROWS
from tuner.runs.selection import alone
from tuner.runs.tuning import held_out_score
from tuner.scoring.predictions import Predictions
from tuner.study.workers import unless_late

_MOST_VALUES = 40_000_000  # rows x encoded features; more would take longer than the search


class Baseline(NamedTuple):
    """`notice` says why it has no score, or what the score lacks."""

    name: str
    score: float | None
    notice: str = ""
    predictions: Predictions | None = None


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
    done = unless_late(partial(_score, rival, model), clock.ends_fits)
    return done or Baseline(model.name, None, "has no score: the time limit was reached")


def _score(rival: Plan, model: ModelSpace) -> Baseline:
    problem, options = rival.whole, rival.options.replace(optimizer="grid", ensemble=1, jobs=1)
    try:
        baseline.check_affordable(model, len(problem.train.schema.classes or ()))
        plan = plan_search(problem, model, options)
        plan = plan.in_round(plan.rounds[-1])  # in case its margins need calibrating
        n_rows = max(SAMPLE_ROWS, _MOST_VALUES // width(problem, plan.objective.first.model))
        pipeline = fit_selection(plan, alone(plan, {}), problem.sample(n_rows, options.seed))
        notice = f"was fitted on only {n_rows:,} rows" if n_rows < len(problem.train) else ""
        predictions, score, _ = held_out_score(problem, pipeline)
        return Baseline(model.name, score, notice, predictions)
    except (ValueError, MemoryError) as error:  # the search's own result must not be lost to it
        return Baseline(model.name, None, f"has no score: {str(error) or 'out of memory'}")
