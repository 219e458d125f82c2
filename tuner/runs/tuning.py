"""The end of a search: from its verdict to a fitted model and what that is worth."""

from typing import Any, NamedTuple

import numpy as np

from tuner.model import TunedModel
from tuner.models.cells import n_cells
from tuner.report.result import SearchResult
from tuner.runs.clock import Clock
from tuner.runs.problem import Problem
from tuner.runs.refitting import fit_in_time, refitting
from tuner.runs.rounds import Verdict
from tuner.runs.selection import Selection
from tuner.scoring.predictions import Predictions
from tuner.scoring.rule import Rule
from tuner.space import Choice, Params, Space


class Tuned(NamedTuple):
    """A finished search. `pipeline` was fitted on the training rows, and predicted `held_out`."""

    result: SearchResult
    pipeline: TunedModel
    held_out: Predictions


def conclude(verdict: Verdict, clock: Clock) -> Tuned:
    """Fit the winner, and score it on the held-out rows, which nothing has seen yet."""
    study, selection, plan, _ = verdict
    problem, options, objective = plan.whole, plan.options, plan.objective
    pipeline, n_fitted = fit_in_time(plan, selection, clock)
    with objective.first.configured():
        held_out, test_score, notices = held_out_score(problem, pipeline)
    if n_fitted < len(problem.train):
        rows = f"{n_fitted:,} of the {len(problem.train):,} training rows"
        notices.append(f"the time limit let the model be fitted on only {rows}")
    asked = objective.locate(study.best_params)[0].model.space
    edges = _edges(_effective(study.best_params, pipeline), plan.optimizer.space, asked)
    result: Any = {
        **study.summary(),
        "notices": [*plan.notices, *study.troubles().values(), *verdict.notices, *notices],
        "leaks": problem.leaks,
        "task": problem.metric.task,
        "scoring": problem.metric.name,
        "positive": problem.metric.positive,
        "cv_score": study.best_score,
        "cv_std": float(np.std(study.best.outcome.fold_scores, ddof=1)),
        "test_score": test_score,
        "ensemble": _members(selection) if options.ensemble != 1 else [],
        **_rule_summary(pipeline.rule),
        "on_edge": edges if options.ensemble == 1 else {},
        "n_train": len(problem.train),
        "n_searched": plan.rounds[0].n_rows,
        "n_scored": len(plan.problem.train),
        "n_fitted": n_fitted,
        "n_cells": n_cells(pipeline[-1]),
        "n_test": len(problem.test),
        "n_features": problem.train.n_features,
    }
    return Tuned(result, pipeline, held_out)


def held_out_score(
    problem: Problem, pipeline: TunedModel
) -> tuple[Predictions, float | None, list[str]]:
    """The predictions, their score, and a notice if there is none."""
    with refitting():
        predictions = pipeline.predict_all(problem.test.X)
        score, notices = problem.metric.of_final(problem.truth, predictions)
    return predictions, score, [f"the held-out {notice}" for notice in notices]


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


def _edges(params: Params, searched: Space, asked: Space) -> dict[str, str]:
    """The parameters at the "low" or "high" end of a range that could be widened.

    A range that was cut from what the user `asked` for cannot be.
    """
    found = {}
    for name, value in params.items():
        kind = searched.get(name)
        if kind is None or name not in asked or isinstance(kind, Choice) or kind.size < 4:
            continue
        gene, is_least_count = kind.encode(value), isinstance(value, int) and value in (0, 1)
        if (gene < 0.01 or value == kind.decode(0)) and not is_least_count:
            found[name] = "low"
        elif (gene > 0.99 or value == kind.decode(1)) and kind.decode(1) == asked[name].decode(1):
            found[name] = "high"
    return found
