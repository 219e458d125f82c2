"""Fitting what a search has chosen, on as many rows as the time allows."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from sklearn.base import clone

from tuner.data import Dataset
from tuner.errors import InputError, describe
from tuner.model import TunedModel
from tuner.models.adapters import keep_to_one_thread
from tuner.models.blend import BlendClassifier, BlendRegressor
from tuner.models.cells import in_cells
from tuner.models.model_space import configured
from tuner.runs.clock import Clock
from tuner.runs.planning import Plan
from tuner.runs.schedule import SAMPLE_ROWS
from tuner.runs.selection import Member, Selection
from tuner.scoring.metrics import CLASSIFICATION
from tuner.scoring.predictions import Predictions
from tuner.scoring.residuals import fit_bands
from tuner.scoring.rule import Rule, best_rule, matching_rule
from tuner.space import Params
from tuner.study.workers import in_threads, unless_late
from tuner.threads import single_threaded

_SAFETY = 0.8  # of the time that is left
_COST_POWER = 1.25  # a fit's time grows faster than its rows, as cells overlap
_LEAST_GROWTH, _TRUSTED_GROWTH = 1.5, 8
_AMPLE = 4  # with time for so many times all the rows, no step between is needed


def may_be_cut_short(n_rows: int, clock: Clock) -> bool:
    """A fit on few rows is always finished, as hardly any smaller one could take its place."""
    return clock.limit is not None and n_rows > 2 * SAMPLE_ROWS


def fit_in_time(plan: Plan, selection: Selection, clock: Clock) -> tuple[TunedModel, int]:
    """The model, and the number of its training rows.

    Under a time limit it is fitted on growing samples. Each fit shows how large the next may be,
    and is the fallback if that one runs late.
    """
    whole = plan.whole

    def fit(size: int) -> tuple[TunedModel, float]:
        start = time.monotonic()
        model = fit_selection(plan, selection, whole.sample(size, plan.options.seed))
        return model, time.monotonic() - start

    n_rows = len(whole.train)
    size = SAMPLE_ROWS if may_be_cut_short(n_rows, clock) else n_rows
    model, seconds = fit(size)
    while size < n_rows:
        n_fits_left = _SAFETY * max(0, clock.left_for_fits) / seconds
        affordable = int(size * n_fits_left ** (1 / _COST_POWER))
        larger = min(n_rows, affordable)
        # A much smaller fit misjudges the pace either way: it has fixed costs, but cheaper rows.
        if larger > _TRUSTED_GROWTH * size and affordable < _AMPLE * n_rows:
            larger = _TRUSTED_GROWTH // 2 * size
        if larger < min(n_rows, _LEAST_GROWTH * size):
            break
        done = unless_late(partial(fit, larger), clock.ends_fits)
        if done is None:
            break
        (model, seconds), size = done, larger
    return model, size


def fit_selection(plan: Plan, selection: Selection, data: Dataset) -> TunedModel:
    """The model fitted to some rows, with the calibration and the rule that its folds suggest."""
    curves = [member.curve for member in selection.members]
    with refitting():
        calls = [partial(_fit, plan, member.params, data) for member in selection.members]
        pipeline, *others = fitted = in_threads(calls, plan.options.jobs)
        if others:
            kind = BlendClassifier if plan.problem.metric.task == CLASSIFICATION else BlendRegressor
            blend = kind(clone(fitted), selection.weights, curves).adopt(fitted)
            pipeline = TunedModel([("model", blend)])
        elif curves[0] is not None:
            pipeline.calibration_ = curves[0]
        predictions = selection.predictions
        if predictions is not None and predictions.classes is None:
            pipeline.bands_ = fit_bands(predictions.labels, plan.problem.validated_truth)
        elif predictions is not None and predictions.probabilities is not None:
            pipeline.rule_ = dataclasses.asdict(_rule(plan, predictions, selection.best))
    return pipeline


def _fit(plan: Plan, params: Params, data: Dataset) -> TunedModel:
    validation, own = plan.objective.locate(params)
    with validation.configured():
        pipeline = configured(validation.model.estimator, validation.refit_settings(own))
        keep_to_one_thread(pipeline)
        name, last = pipeline.steps[-1]
        pipeline.steps[-1] = name, in_cells(last, data.y)
        return pipeline.fit(data.X, data.y)


def _rule(plan: Plan, predictions: Predictions, best: Member) -> Rule:
    """A user's scorer or class weights have put the winner's own boundary where it should be."""
    metric, (validation, own) = plan.problem.metric, plan.objective.locate(best.params)
    weights = getattr(validation.model.build(own)[-1], "class_weight", None)
    is_weighted = weights is not None and not validation.model.may_weigh_classes
    if best.predictions and (metric.needs == "source" or (is_weighted and not metric.rule_goal)):
        return matching_rule(metric, predictions, best.predictions.labels)
    return best_rule(metric, predictions, plan.problem.validated_truth)


@contextmanager
def refitting() -> Iterator[None]:
    """Work as the trials did, and make one line of an error in the user's model."""
    try:
        with single_threaded():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"the winner could not be refitted: {describe(error)}") from error
