"""One search: from a problem, a model and options to a fitted winner and what it is worth."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tuner.data import Dataset
from tuner.data.limits import check_size
from tuner.errors import InputError, describe
from tuner.model import TunedModel
from tuner.models.adapters import keep_to_one_thread
from tuner.models.model_space import ModelSpace, configured
from tuner.optimizers import Optimizer, make_optimizer
from tuner.report.result import SearchResult
from tuner.runs import evaluation
from tuner.runs.options import Options
from tuner.runs.problem import Problem
from tuner.scoring.calibration import calibrated, fit_curve
from tuner.scoring.metrics import CLASSIFICATION
from tuner.scoring.predictions import Predictions, has_margins
from tuner.scoring.rule import Rule, best_rule, matching_rule
from tuner.space import Params
from tuner.study.folder import Folder
from tuner.study.loop import Callback, Result, Study, identity_of
from tuner.study.threads import single_threaded
from tuner.validation.objective import CrossValidation
from tuner.validation.preflight import checked_space


class Plan(NamedTuple):
    """A search that has passed every check, and written nothing yet."""

    problem: Problem
    options: Options
    validation: CrossValidation
    optimizer: Optimizer
    #: All that decides the trials, and so must be the same to resume.
    identity: dict[str, Any]
    notices: list[str]


class Tuned(NamedTuple):
    """A finished search. `pipeline` was fitted on the training rows, and predicted `held_out`."""

    result: SearchResult
    study: Result
    pipeline: TunedModel
    held_out: Predictions


def plan_search(problem: Problem, model: ModelSpace, options: Options) -> Plan:
    train, metric = problem.train, problem.metric
    model = model.blueprint(train.schema.image_shape, options.seed)
    if metric.name != "accuracy":
        model = model.with_class_weights()
    if metric.needs in ("margins", "probabilities") and not _has_evidence(model.estimator[-1]):
        raise InputError(f"the scoring {metric.name} needs {metric.needs}, which this model lacks")
    if hasattr(encoder := model.estimator[0], "width_for"):
        check_size(len(train) + len(problem.test), encoder.width_for(train.X), "encoded features")
    validation = CrossValidation(model, train.X, train.y, problem.splits, {"score": metric})
    space, notices = checked_space(validation)
    optimizer = make_optimizer(
        options.optimizer, space, seed=options.seed, generation_size=options.generation_size
    )
    positive = metric.positive if metric.is_one_sided or options.positive is not None else None
    identity = identity_of(optimizer, scoring=metric.name, positive=positive, prune=options.prune)
    identity |= {"pipeline": model.description, "fingerprint": problem.fingerprint()}
    notices = [*problem.notices, *model.notices, *notices]
    return Plan(problem, options, validation, optimizer, identity, notices)


def _has_evidence(model: Any) -> bool:
    return has_margins(model) or hasattr(model, "predict_proba")


def run_search(plan: Plan, folder: Folder | None, callback: Callback | None = None) -> Tuned:
    """Run the trials, then score the winner on the held-out rows, which nothing has seen yet."""
    problem, options, validation = plan.problem, plan.options, plan.validation
    study = Study(
        validation, plan.optimizer, options.stops(), options.placement(validation.prefers),
        folder=folder, callback=callback, prune=options.prune,
    ).run()  # fmt: skip
    pipeline = fit_candidate(plan, study.best_params, problem.train)
    held_out, test_score, notices = held_out_score(problem, pipeline)
    result: Any = {
        "leaks": problem.leaks,
        **study.summary(),
        "notices": [*plan.notices, *study.troubles().values(), *notices],
        "task": problem.metric.task,
        "scoring": problem.metric.name,
        "positive": problem.metric.positive,
        "cv_score": study.best_score,
        "cv_std": float(np.std(study.best.outcome.fold_scores, ddof=1)),
        "test_score": test_score,
        **_rule_summary(pipeline.rule),
        **evaluation.class_summary(problem, held_out),
        "on_edge": evaluation.edges(
            study.best_params, plan.optimizer.space, validation.model.space
        ),
        "n_train": len(problem.train),
        "n_test": len(problem.test),
        "n_features": problem.train.n_features,
    }
    return Tuned(result, study, pipeline, held_out)


def held_out_score(
    problem: Problem, pipeline: TunedModel
) -> tuple[Predictions, float | None, list[str]]:
    """The predictions, their score, and a notice if there is none."""
    with _refitting():
        predictions = pipeline.predict_all(problem.test.X)
        score, notices = problem.metric.of_final(problem.truth, predictions)
    return predictions, score, [f"the held-out {notice}" for notice in notices]


def fit_candidate(plan: Plan, params: Params, data: Dataset) -> TunedModel:
    """A candidate fitted to some rows, with the calibration and the rule that its folds suggest."""
    model, metric = plan.validation.model, plan.problem.metric
    with _refitting():
        pipeline = configured(model.estimator, plan.validation.refit_settings(params))
        keep_to_one_thread(pipeline)
        pipeline.fit(data.X, data.y)
        is_wanted = not model.is_untuned or metric.needs == "probabilities"
        if metric.task == CLASSIFICATION and _has_evidence(pipeline[-1]) and is_wanted:
            predictions, truth = plan.validation.out_of_fold(params)
            if predictions.probabilities is None:
                pipeline.calibration_ = fit_curve(predictions, truth)
                predictions = calibrated(predictions, pipeline.calibration_)
            # A user's scorer or class weights have put the model's own boundary where it should be.
            is_weighted = not model.may_weigh_classes and getattr(
                pipeline[-1], "class_weight", None
            )
            if metric.needs == "source" or (is_weighted and metric.rule_goal is None):
                rule = matching_rule(metric, predictions)
            else:
                rule = best_rule(metric, predictions, truth)
            pipeline.rule_ = dataclasses.asdict(rule)
    return pipeline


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
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the winner could not be refitted: {describe(error)}") from error
