"""One search: from a problem, a model and options to a fitted winner and what it is worth."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tuner.data import Dataset
from tuner.errors import InputError, describe
from tuner.model import TunedModel
from tuner.models.model_space import ModelSpace, configured
from tuner.optimizers import Optimizer, make_optimizer
from tuner.report.result import SearchResult
from tuner.runs import evaluation
from tuner.runs.options import Options
from tuner.runs.problem import Problem
from tuner.scoring.calibration import fit_curve
from tuner.scoring.predictions import Predictions, has_margins, joined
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
    model = model.blueprint(train.layout.image_shape, options.seed)
    if metric.name != "accuracy":
        model = model.with_class_weights()
    if metric.needs == "probabilities" and not hasattr(model.estimator, "predict_proba"):
        raise InputError(f"the scoring {metric.name} needs probabilities, which this model lacks")
    validation = CrossValidation(model, train.X, train.y, problem.splits, {"score": metric})
    space, notices = checked_space(validation)
    optimizer = make_optimizer(
        options.optimizer, space, seed=options.seed, generation_size=options.generation_size
    )
    identity = identity_of(
        optimizer, scoring=metric.name, positive=metric.positive, prune=options.prune
    ) | {"pipeline": model.description, "fingerprint": problem.fingerprint()}
    return Plan(problem, options, validation, optimizer, identity, problem.notices + notices)


def run_search(plan: Plan, folder: Folder | None, callback: Callback | None = None) -> Tuned:
    """Run the trials, then score the winner on the held-out rows, which nothing has seen yet."""
    problem, options, validation = plan.problem, plan.options, plan.validation
    study = Study(
        validation, plan.optimizer, options.stops(), options.placement(validation.prefers),
        folder=folder, callback=callback, prune=options.prune,
    ).run()  # fmt: skip
    pipeline = fit(plan, study.best_params, problem.train)
    with _refitting():
        pipeline.__dict__.update(_calibration(plan, study.best_params, pipeline))
        held_out = pipeline.predict_all(problem.test.X)
    result: Any = {
        **study.summary(),
        "scoring": problem.metric.name,
        "positive": problem.metric.positive,
        "cv_score": study.best_score,
        "cv_std": float(np.std(study.best.outcome.fold_scores, ddof=1)),
        **evaluation.held_out_summary(problem, held_out),
        "on_edge": evaluation.edges(
            study.best_params, plan.optimizer.space, validation.model.space
        ),
        "n_train": len(problem.train),
        "n_test": len(problem.test),
        "n_features": problem.train.n_features,
    }
    return Tuned(result, study, pipeline, held_out)


def fit(plan: Plan, params: Params, data: Dataset) -> TunedModel:
    with _refitting():
        settings = plan.validation.refit_settings(params)
        return configured(plan.validation.model.estimator, settings).fit(data.X, data.y)


def _calibration(plan: Plan, params: Params, pipeline: TunedModel) -> dict[str, Any]:
    """From the winner's margins on rows that each fold did not train on."""
    if plan.problem.train.layout.classes is None or not has_margins(pipeline[-1]):
        return {}
    folds = plan.validation.out_of_fold(params, ["labels", "margins"])
    predictions = joined([fold.for_classes(pipeline.classes_) for fold in folds])
    rows = np.concatenate([rows for _, rows in plan.problem.splits])
    return {"calibration_": fit_curve(predictions, plan.problem.train.y[rows])}


@contextmanager
def _refitting() -> Iterator[None]:
    """Fit as the trials did, whose warnings have been shown already."""
    try:
        with single_threaded(), warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the winner could not be refitted: {describe(error)}") from error
