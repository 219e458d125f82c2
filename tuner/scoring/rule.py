"""The rule that turns probabilities into a predicted class, and how a metric chooses it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tuner.scoring.metrics import METRICS, Metric
from tuner.scoring.predictions import Predictions, positions_in

_CANDIDATES = 41
_SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9  # over neighbouring candidates: one alone is noisy


@dataclass(frozen=True)
class Rule:
    """Of two classes, predict `positive` from the probability `threshold` on.

    Of more, predict the class with the greatest probability times its factor, which is 1 unless
    `factors` has a [class, factor] pair for it.
    """

    positive: Any = None
    threshold: float = 0.5
    factors: list[list[Any]] = field(default_factory=list)

    def describe(self) -> str:
        if self.positive is not None and self.threshold != 0.5:
            return f"{self.positive} if its probability is at least {self.threshold:g}"
        if all(factor == 1 for _, factor in self.factors):
            return "the most probable class"
        factors = ", ".join(f"{label}: {factor:g}" for label, factor in self.factors)
        return f"the class with the greatest probability times its factor ({factors})"

    def _is_threshold(self, classes: np.ndarray) -> bool:
        return len(classes) == 2 and self.positive in classes.tolist()

    def _weighted(self, predictions: Predictions) -> np.ndarray:
        classes = predictions.classes
        if self._is_threshold(classes):
            factors = np.where(classes == self.positive, 1 - self.threshold, self.threshold)
        else:
            given = {label: factor for label, factor in self.factors}  # noqa: C416
            factors = np.array([given.get(label, 1.0) for label in classes.tolist()])
        return predictions.probabilities * factors

    def apply(self, predictions: Predictions) -> Predictions:
        """The same record, with the labels that follow from its probabilities."""
        classes = predictions.classes
        if self._is_threshold(classes):
            own = classes.tolist().index(self.positive)
            chosen = np.where(predictions.probabilities[:, own] >= self.threshold, own, 1 - own)
        else:
            chosen = self._weighted(predictions).argmax(axis=1)
        return predictions._replace(labels=classes[chosen])

    def confidence(self, predictions: Predictions) -> np.ndarray:
        """The chosen class's share of the weighted probabilities: of two, 0.5 at the threshold."""
        weighted = self._weighted(predictions)
        shares = weighted.max(axis=1) / np.maximum(weighted.sum(axis=1), 1e-300)
        return np.maximum(shares, 1 / weighted.shape[1])


def matching_rule(metric: Metric, predictions: Predictions, labels: np.ndarray) -> Rule:
    """The rule that comes closest to the classes that a model predicted by itself."""
    agreement = METRICS["balanced_accuracy"].replace(positive=metric.positive)
    return best_rule(agreement, predictions, labels)


def best_rule(metric: Metric, predictions: Predictions, truth: np.ndarray) -> Rule:
    """The rule for a metric, from probabilities on rows that the model did not train on."""
    if metric.rule_goal is None:
        return Rule(metric.positive)
    classes = predictions.classes
    codes = positions_in(classes, truth)
    counts = np.bincount(codes, minlength=len(classes)).clip(min=1)
    if len(classes) == 2 and metric.positive is not None:
        own = predictions.probabilities[:, classes.tolist().index(metric.positive)]
        thresholds = _thresholds(own, 1 / counts[codes])
        rules = [Rule(metric.positive, threshold) for threshold in thresholds]
        strengths = np.abs(np.array(thresholds) - 0.5)
    else:
        # One power of each class's rarity: a free factor for each would fit a rare class's noise.
        powers = np.linspace(-0.5, 1.5, _CANDIDATES)
        rules = [Rule(factors=_factors(classes, counts, power)) for power in powers]
        strengths = np.abs(powers)
    goal = metric.replace(function=metric.rule_goal)
    scores = [_score(goal, rule.apply(predictions), codes) for rule in rules]
    smooth = np.convolve(np.pad(scores, len(_SMOOTHING) // 2, "edge"), _SMOOTHING, "valid")
    return rules[np.lexsort((strengths, -smooth.round(12)))[0]]


def _thresholds(probabilities: np.ndarray, weights: np.ndarray) -> list[float]:
    """Quantiles at which both classes count alike, so that a rare one is finely divided too."""
    order = np.argsort(probabilities)
    passed = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    levels = np.linspace(0, 1, _CANDIDATES + 2)[1:-1]
    values = np.interp(levels, passed, probabilities[order]).clip(1e-6, 0.9999)
    return sorted([0.5, *(float(f"{value:.4g}") for value in values)])  # as they are printed


def _factors(classes: np.ndarray, counts: np.ndarray, power: float) -> list[list[Any]]:
    factors = (counts.max() / counts) ** power
    return [[label, float(f"{v:.3g}")] for label, v in zip(classes.tolist(), factors, strict=True)]


def _score(metric: Metric, predictions: Predictions, true_codes: np.ndarray) -> float:
    """From the cells of the confusion matrix, which are far fewer than the rows."""
    classes, size = predictions.classes, len(predictions.classes)
    cells = true_codes * size + positions_in(classes, predictions.labels)
    cells, counts = np.unique(cells, return_counts=True)
    guesses = Predictions(classes[cells % size], classes)
    return float(metric(classes[cells // size], guesses, sample_weight=counts))
