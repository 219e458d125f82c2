"""One search: from a plan to a fitted model and what it is worth."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from tuner.data import Dataset
from tuner.errors import InputError, describe
from tuner.model import TunedModel
from tuner.models.adapters import keep_to_one_thread
from tuner.models.blend import BlendClassifier, BlendRegressor
from tuner.models.model_space import configured
from tuner.report.result import SearchResult
from tuner.runs import evaluation
from tuner.runs.planning import Plan
from tuner.runs.problem import Problem
from tuner.runs.selection import Member, Selection, select
from tuner.scoring.metrics import CLASSIFICATION
from tuner.scoring.predictions import Predictions
from tuner.scoring.rule import Rule, best_rule, matching_rule
from tuner.space import Params
from tuner.study.folder import Folder
from tuner.study.loop import Callback, Result, Study
from tuner.study.threads import single_threaded
from tuner.study.workers import in_threads


class Tuned(NamedTuple):
    """A finished search. `pipeline` was fitted on the training rows, and predicted `held_out`."""

    result: SearchResult
    study: Result
    selection: Selection
    pipeline: TunedModel
    held_out: Predictions


def run_search(plan: Plan, folder: Folder | None, callback: Callback | None = None) -> Tuned:
    """Run the trials, then score the winner on the held-out rows, which nothing has seen yet."""
    problem, options, objective = plan.problem, plan.options, plan.objective
    study = Study(
        objective, plan.optimizer, options.stops(), options.placement(objective.first.prefers),
        folder=folder, callback=callback, prune=options.prune,
    ).run()  # fmt: skip
    with _refitting():
        selection = select(plan, study)
    study.best = selection.best.trial or study.best
    pipeline = fit_selection(plan, selection, problem.train)
    held_out, test_score, notices = held_out_score(problem, pipeline)
    asked = objective.locate(study.best_params)[0].model.space
    edges = evaluation.edges(_effective(study.best_params, pipeline), plan.optimizer.space, asked)
    result: Any = {
        **study.summary(),
        "notices": [*plan.notices, *study.troubles().values(), *notices],
        "leaks": problem.leaks,
        "task": problem.metric.task,
        "scoring": problem.metric.name,
        "positive": problem.metric.positive,
        "cv_score": study.best_score,
        "cv_std": float(np.std(study.best.outcome.fold_scores, ddof=1)),
        "test_score": test_score,
        "ensemble": _members(selection) if options.ensemble != 1 else [],
        **_rule_summary(pipeline.rule),
        **evaluation.class_summary(problem, held_out),
        "on_edge": edges if options.ensemble == 1 else {},
        "n_train": len(problem.train),
        "n_test": len(problem.test),
        "n_features": problem.train.n_features,
    }
    return Tuned(result, study, selection, pipeline, held_out)


def held_out_score(
    problem: Problem, pipeline: TunedModel
) -> tuple[Predictions, float | None, list[str]]:
    """The predictions, their score, and a notice if there is none."""
    with _refitting():
        predictions = pipeline.predict_all(problem.test.X)
        score, notices = problem.metric.of_final(problem.truth, predictions)
    return predictions, score, [f"the held-out {notice}" for notice in notices]


def fit_selection(plan: Plan, selection: Selection, data: Dataset) -> TunedModel:
    """The model fitted to some rows, with the calibration and the rule that its folds suggest."""
    curves = [member.curve for member in selection.members]
    with _refitting():
        calls = [partial(_fit, plan, member.params, data) for member in selection.members]
        pipeline, *others = fitted = in_threads(calls, plan.options.jobs)
        if others:
            kind = BlendClassifier if plan.problem.metric.task == CLASSIFICATION else BlendRegressor
            blend = kind(clone(fitted), selection.weights, curves).adopt(fitted)
            pipeline = TunedModel([("model", blend)])
        elif curves[0] is not None:
            pipeline.calibration_ = curves[0]
        predictions = selection.predictions
        if predictions is not None and predictions.probabilities is not None:
            pipeline.rule_ = dataclasses.asdict(_rule(plan, predictions, selection.best))
    return pipeline


def _fit(plan: Plan, params: Params, data: Dataset) -> TunedModel:
    validation, own = plan.objective.locate(params)
    with validation.configured():
        pipeline = configured(validation.model.estimator, validation.refit_settings(own))
        keep_to_one_thread(pipeline)
        return pipeline.fit(data.X, data.y)


def _rule(plan: Plan, predictions: Predictions, best: Member) -> Rule:
    """A user's scorer or class weights have put the winner's own boundary where it should be."""
    metric, (validation, own) = plan.problem.metric, plan.objective.locate(best.params)
    weights = getattr(validation.model.build(own)[-1], "class_weight", None)
    is_weighted = weights is not None and not validation.model.may_weigh_classes
    if best.predictions and (metric.needs == "source" or (is_weighted and not metric.rule_goal)):
        return matching_rule(metric, predictions, best.predictions.labels)
    return best_rule(metric, predictions, plan.problem.validated_truth)


def _effective(params: Params, pipeline: TunedModel) -> Params:
    """Without a number of components that is more than there were."""
    n_kept = len(getattr(pipeline.named_steps.get("pca"), "components_", ()))
    return {k: v for k, v in params.items() if k != "n_components" or v == n_kept or not n_kept}


def _members(selection: Selection) -> list[dict[str, Any]]:
    return [
        {
            "trial": member.trial.number,
            "weight": weight,
            "params": member.trial.to_record()["params"],
        }
        for member, weight in zip(selection.members, selection.weights, strict=True)
        if member.trial
    ]


def _rule_summary(rule: Rule | None) -> dict[str, Any]:
    return {
        "rule": rule and rule.describe(),
        "threshold": rule.threshold if rule and rule.positive is not None else None,
        "class_factors": {str(label): factor for label, factor in rule.factors} if rule else {},
    }


@contextmanager
def _refitting() -> Iterator[None]:
    """Work as the trials did, and make one line of an error in the user's model."""
    try:
        with single_threaded():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"the winner could not be refitted: {describe(error)}") from error
