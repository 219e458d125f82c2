"""Choosing among a search's trials by their out-of-fold predictions: one winner, or a blend."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

from tuner.runs.clock import Clock
from tuner.runs.planning import Plan
from tuner.scoring.calibration import calibrated, fit_curve
from tuner.scoring.metrics import CLASSIFICATION, Metric
from tuner.scoring.predictions import Predictions, blended, has_evidence
from tuner.space import Choice, Params
from tuner.study.trials import Trial
from tuner.study.workers import in_time

_SHORTLIST = 24


class Member(NamedTuple):
    """A candidate, with its out-of-fold predictions if they are needed."""

    params: Params
    trial: Trial | None = None
    predictions: Predictions | None = None
    #: What turns its margins into probabilities, unless it has its own.
    curve: list[float] | None = None


class Selection(NamedTuple):
    """The best single candidate, and those that make up the model, with their weights."""

    best: Member
    members: list[Member]
    weights: list[float]

    @property
    def predictions(self) -> Predictions | None:
        parts: list[Any] = [member.predictions for member in self.members]
        return parts[0] if len(parts) == 1 else blended(parts, self.weights)


def out_of_fold(plan: Plan, params: Params, trial: Trial | None = None) -> Member:
    validation, own = plan.objective.locate(params)
    with validation.configured():
        predictions = validation.out_of_fold(own).take(plan.problem.judged)
    if predictions.probabilities is not None or predictions.margins is None:
        return Member(params, trial, predictions)
    curve = fit_curve(predictions, plan.problem.validated_truth)
    return Member(params, trial, calibrated(predictions, curve), curve)


def alone(plan: Plan, params: Params, trial: Trial | None = None) -> Selection:
    """One candidate. A baseline predicts by itself, unless the metric needs its probabilities."""
    metric, (validation, own) = plan.problem.metric, plan.objective.locate(params)
    estimator = validation.model.build(own)[-1]
    # For the rule that picks a class, or for the interval around a number.
    needs_folds = metric.task != CLASSIFICATION or has_evidence(estimator)
    if plan.model.is_untuned:
        needs_folds = metric.needs == "probabilities" and not hasattr(estimator, "predict_proba")
    member = out_of_fold(plan, params, trial) if needs_folds else Member(params, trial)
    return Selection(member, [member], [1.0])


def select(plan: Plan, trials: Sequence[Trial], clock: Clock) -> Selection:
    """Among trials that were scored on the same rows."""
    metric, size = plan.problem.metric, plan.options.ensemble or 1
    first, *others = shortlist(plan, trials)
    if size == 1 and not plan.is_smoothed:
        return alone(plan, first.params, first)
    if first.promoted_from is None:
        # Trials that ran in other processes must be run again, so a short search gets a short list.
        others = others[: max(size, min(_SHORTLIST, len(trials) // 5)) - 1]
    members: list[Any] = [out_of_fold(plan, first.params, first)]
    calls = [partial(out_of_fold, plan, trial.params, trial) for trial in others]
    members += filter(None, in_time(calls, plan.options.jobs, clock.ends_selection))
    loss = partial(_smooth_loss, metric, plan.problem.validated_truth)
    best = members[0]
    if plan.is_smoothed:
        best = min(members, key=lambda member: loss(member.predictions) - member.trial.score)
    if size == 1:
        return Selection(best, [best], [1.0])
    counts = _greedy([member.predictions for member in members], size, loss).most_common()
    total = sum(count for _, count in counts)
    return Selection(best, [members[n] for n, _ in counts], [count / total for _, count in counts])


def shortlist(plan: Plan, trials: Sequence[Trial]) -> list[Trial]:
    """The best trial of each combination of choices, then the second best of each, and so on.

    The best trials overall would be near copies of each other, with nothing to gain from a blend.
    """
    space, kinds = plan.optimizer.space, defaultdict(list)
    choices = [n for n, kind in enumerate(space.ranges) if isinstance(kind, Choice)]
    scored = [trial for trial in trials if not np.isnan(trial.score)]
    for trial in sorted(scored, key=lambda t: plan.optimizer.merit_of(t.outcome), reverse=True):
        kinds[tuple(trial.key[n] for n in choices)].append(trial)
    return [trial for trial in chain(*zip_longest(*kinds.values())) if trial is not None]


def _smooth_loss(metric: Metric, truth: np.ndarray, predictions: Predictions) -> float:
    """Brier's score for classes, which unlike a count of errors has no steps."""
    if metric.needs == "probabilities" or (
        predictions.classes is None and metric.needs == "labels"
    ):
        score = metric.of_final(truth, predictions)[0]
        return np.inf if score is None else -metric.sign * score
    if predictions.classes is None:  # a user's scorer needs a model, not predictions
        return float(np.square(predictions.labels - truth).mean())
    is_true = truth[:, None] == predictions.classes
    return float(np.square(predictions.probabilities - is_true).sum(axis=1).mean())


def _greedy(
    parts: Sequence[Predictions], size: int, loss: Callable[[Predictions], float]
) -> Counter[int]:
    """Caruana's selection (2004): add whichever lowers the loss most, even one that is in already.

    Returns how often each was picked, up to the step at which the loss was least.
    """
    picks, losses, so_far = [], [], parts[0]
    for count in range(1, size + 1):
        tries = [blended([so_far, part], [1 - 1 / count, 1 / count]) for part in parts]
        values = list(map(loss, tries))
        picks.append(int(np.argmin(values)))
        losses.append(values[picks[-1]])
        so_far = tries[picks[-1]]
    return Counter(picks[: int(np.argmin(losses)) + 1])
