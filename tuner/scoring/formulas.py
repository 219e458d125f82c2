"""The common metrics, written out: scikit-learn's checks of its input take longer than a small fit.

Each has the value of scikit-learn's function, which tests compare it with. Weights may be None.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def _mean(values: np.ndarray, weights: Any) -> float:
    return float(
        values.sum() / len(values) if weights is None else values @ weights / weights.sum()
    )


def _errors(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    errors = np.asarray(truth, float) - np.asarray(predicted, float)
    if not np.isfinite(errors.sum()):
        raise ValueError("a prediction is NaN or infinite")
    return errors


def mean_absolute_error(truth: np.ndarray, predicted: np.ndarray, sample_weight: Any) -> float:
    return _mean(np.abs(_errors(truth, predicted)), sample_weight)


def mean_squared_error(truth: np.ndarray, predicted: np.ndarray, sample_weight: Any) -> float:
    return _mean(np.square(_errors(truth, predicted)), sample_weight)


def root_mean_squared_error(truth: np.ndarray, predicted: np.ndarray, sample_weight: Any) -> float:
    return mean_squared_error(truth, predicted, sample_weight) ** 0.5


def r2(truth: np.ndarray, predicted: np.ndarray, sample_weight: Any) -> float:
    if len(truth) < 2:
        return np.nan
    error = mean_squared_error(truth, predicted, sample_weight)
    variance = _mean(np.square(truth - _mean(truth, sample_weight)), sample_weight)
    return 1 - error / variance if variance else float(not error)


#: From each class's right predictions, true rows and predicted rows: a numerator and a denominator.
Ratio = Callable[[Any, Any, Any], tuple[Any, Any]]
RATIOS: dict[str, Ratio] = {
    "f1": lambda hits, true, predicted: (2 * hits, true + predicted),
    "f0.5": lambda hits, true, predicted: (5 * hits, true + 4 * predicted),
    "jaccard": lambda hits, true, predicted: (hits, true + predicted - hits),
    "precision": lambda hits, true, predicted: (hits, predicted),
    "recall": lambda hits, true, predicted: (hits, true),
}


def distinct(labels: np.ndarray) -> np.ndarray:
    """As `np.unique`, which takes several times as long on a small fold."""
    ordered = np.sort(labels)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def class_counts(truth: np.ndarray, predicted: np.ndarray, sample_weight: Any) -> list[np.ndarray]:
    """For each class on either side: its right predictions, true rows and predicted rows."""
    classes = distinct(np.concatenate([truth, predicted]))
    true, guessed = classes.searchsorted(truth), classes.searchsorted(predicted)
    is_right = true == guessed
    hits = is_right if sample_weight is None else is_right * sample_weight
    parts = (true, hits), (true, sample_weight), (guessed, sample_weight)
    return [np.bincount(codes, weights, len(classes)) for codes, weights in parts]


def averaged_ratio(
    ratio: Ratio, average: str, truth: np.ndarray, predicted: np.ndarray, sample_weight: Any
) -> float:
    """`average` is "macro", "micro" or "weighted". A ratio of nothing to nothing is 0."""
    counts = class_counts(truth, predicted, sample_weight)
    above, below = ratio(*counts)
    if average == "micro":
        return float(above.sum() / below.sum())
    return _mean(above / np.maximum(below, 1e-300), counts[1] if average == "weighted" else None)


def positive_ratio(
    ratio: Ratio, is_true: np.ndarray, is_predicted: np.ndarray, sample_weight: Any
) -> float:
    count: Any = np.count_nonzero if sample_weight is None else sample_weight.dot
    above, below = ratio(count(is_true & is_predicted), count(is_true), count(is_predicted))
    return float(above / below) if below else 0.0


def matthews_corrcoef(truth: np.ndarray, predicted: np.ndarray, sample_weight: Any) -> float:
    hits, true, guessed = (c.astype(float) for c in class_counts(truth, predicted, sample_weight))
    total = true.sum()
    spread = (total**2 - guessed @ guessed) * (total**2 - true @ true)
    return float((hits.sum() * total - true @ guessed) / spread**0.5) if spread > 0 else 0.0


def _ranked(is_member: np.ndarray, scores: np.ndarray, weights: Any) -> tuple[Any, ...]:
    """The members' weights, and the other rows' sorted scores with the weight below each."""
    others = scores[~is_member]
    if weights is None:
        others.sort()
        return None, others, np.arange(len(others) + 1)
    order = others.argsort()
    return weights[is_member], others[order], np.append(0, weights[~is_member][order].cumsum())


def roc_auc(is_member: np.ndarray, scores: np.ndarray, sample_weight: Any) -> float:
    """The chance that a member scores above another row, with ties as half."""
    weights, others, passed = _ranked(is_member, scores, sample_weight)
    own = scores[is_member]
    beaten = passed[others.searchsorted(own, "left")] + passed[others.searchsorted(own, "right")]
    return _mean(beaten, weights) / (2 * float(passed[-1]))


def average_precision(is_member: np.ndarray, scores: np.ndarray, sample_weight: Any) -> float:
    """The mean over the members of the precision with that one's score as the threshold."""
    own = scores[is_member]

    def weight_reaching(is_left_out: np.ndarray) -> np.ndarray:
        _, ranked, passed = _ranked(is_left_out, scores, sample_weight)
        return passed[-1] - passed[ranked.searchsorted(own)]

    members, others = weight_reaching(~is_member), weight_reaching(is_member)
    weights = None if sample_weight is None else sample_weight[is_member]
    return _mean(members / np.maximum(members + others, 1e-300), weights)


def log_loss(is_true: np.ndarray, probabilities: np.ndarray, sample_weight: Any) -> float:
    """Both have shape (rows, classes)."""
    least = np.finfo(float).eps
    return -_mean(np.log(probabilities[is_true].clip(least, 1 - least)), sample_weight)


def brier_score(is_true: np.ndarray, probabilities: np.ndarray, sample_weight: Any) -> float:
    """Of two classes, only one counts."""
    losses = np.square(probabilities - is_true).sum(axis=1)
    return _mean(losses, sample_weight) / (2 if is_true.shape[1] == 2 else 1)
