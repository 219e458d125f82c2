"""What the held-out rows say of a finished model, beside its score."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tuner.data import Dataset, splits
from tuner.errors import describe
from tuner.runs import importance
from tuner.runs.baselines import Baseline
from tuner.runs.problem import Problem
from tuner.runs.tuning import Tuned
from tuner.scoring.classes import by_class
from tuner.scoring.intervals import HeldOut
from tuner.scoring.metrics import METRICS

_UNEVEN = 1.5  # times the rarest class's rows
_OF_QUANTITIES = ("rmse", "mae", "r2")
_OF_CLASSES = (
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "roc_auc",
    "neg_log_loss",
)


def _held_out(problem: Problem) -> HeldOut:
    return HeldOut(problem.metric, problem.truth, _units(problem.test))


def _units(test: Dataset) -> np.ndarray:
    """Rows that are close in time err alike, as those of one group do."""
    if test.times is None or test.groups is not None:
        return splits.units_of(test)
    ranks = np.sort(test.times).searchsorted(test.times)
    return pd.factorize(ranks // math.isqrt(len(test)))[0]


def usual_metrics(problem: Problem, tuned: Tuned) -> dict[str, Any]:
    """`test_metrics`, and for classes the figures that expose a model which ignores rare ones."""
    predictions, classes = tuned.held_out, problem.train.schema.classes
    found = {}
    for name in _OF_QUANTITIES if classes is None else _OF_CLASSES:
        metric = METRICS[name].replace(positive=problem.metric.positive)
        if getattr(predictions, metric.needs) is None:
            continue
        if (score := metric.of_final(problem.truth, predictions)[0]) is not None:
            found[name.removeprefix("neg_")] = -score if name.startswith("neg_") else score
    return {"test_metrics": found} | (
        {} if classes is None else _of_classes(problem, predictions.labels)
    )


def _of_classes(problem: Problem, predicted: np.ndarray) -> dict[str, Any]:
    table = by_class(problem.test.y.astype(str), predicted.astype(str))
    labels = dict.fromkeys([*map(str, problem.train.schema.classes or ()), *table.index])
    table = table.loc[[label for label in labels if label in table.index]]
    counts = pd.Series(problem.train.y).value_counts()
    return {
        "accuracy": float(np.mean(predicted == problem.truth)),
        "balanced_accuracy": float(table["recall"].mean()),
        "majority_accuracy": float(np.mean(problem.truth == counts.index[0])),
        "recall": table["recall"].dropna().to_dict(),
        "by_class": table.astype(object).where(table.notna(), None).to_dict("index"),
        "uneven_classes": bool(counts.max() > _UNEVEN * counts.min()),
    }


def intervals(problem: Problem, tuned: Tuned, baselines: Sequence[Baseline]) -> dict[str, Any]:
    """`test_interval`, and the gain over the best baseline with its own."""
    score, sign = tuned.result["test_score"], problem.metric.sign
    found: dict[str, Any] = dict.fromkeys(
        ["test_interval", "best_baseline", "gain", "gain_interval"]
    )
    if score is None:
        return found
    scored: list[Any] = [baseline for baseline in baselines if baseline.score is not None]
    rivals = sorted(scored, key=lambda baseline: -sign * baseline.score)[:1]
    own, *gains = _held_out(problem).intervals(
        [tuned.held_out, *(rival.predictions for rival in rivals)],
        [score, *(rival.score for rival in rivals)],
    )
    for rival, gain in zip(rivals, gains, strict=True):
        found |= {
            "best_baseline": rival.name,
            "gain": sign * (score - rival.score) + 0.0,
            "gain_interval": gain,
        }
    return found | {"test_interval": own}


def column_importance(problem: Problem, tuned: Tuned) -> tuple[dict[str, float], list[str]]:
    """With a notice if some columns, or all, could not be tried."""
    features = problem.train.schema.features_by_column()
    if not features or tuned.result["test_score"] is None:
        return {}, []
    if len(features) > importance.MOST_COLUMNS:
        return {}, [
            f"the columns' importance is measured for up to {importance.MOST_COLUMNS:,} columns"
        ]
    try:
        found = importance.column_importance(
            tuned.pipeline, problem.test.X, features, _held_out(problem), tuned.held_out
        )
    except Exception as error:  # a user's model may refuse odd rows, which must not lose the search
        return {}, [f"the columns' importance could not be measured ({describe(error)})"]
    is_partial = len(found) < len(features)
    return found, [
        f"the importance of {len(found)} of the {len(features)} columns was measured"
    ] * is_partial
