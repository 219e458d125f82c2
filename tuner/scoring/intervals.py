"""95% intervals of a held-out score, and of the difference between two models on the same rows.

The standard error comes from resampling *units*: rows, or whole groups of rows. Percentiles of the
resamples would be too narrow on few rows, and empty at a perfect score.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from tuner.scoring.metrics import Metric
from tuner.scoring.predictions import Predictions, positions_in

# The number of resamples, and the most rows in each. A user's scorer predicts every one anew.
_RESAMPLING, _RESAMPLING_FOR_SCORERS = (200, 4000), (40, 400)
_LEAST_UNITS = 20  # in a resample, if there are that many
_UPPER = 0.975

Interval = list[float]


class HeldOut(NamedTuple):
    """`units` numbers the rows from 0, with one number for those that are not independent."""

    metric: Metric
    truth: np.ndarray
    units: np.ndarray

    def score(self, predictions: Predictions, rows: np.ndarray) -> float:
        """Of some rows. NaN if it is not defined for them."""
        part = predictions.take(rows)
        if self.metric.needs == "source":
            model, X = predictions.source
            part = part._replace(source=(model, X.take(rows, axis=0)))
        score = self.metric.of_final(self.truth[rows], part)[0]
        return math.nan if score is None else score

    def intervals(
        self, models: Sequence[Predictions], scores: Sequence[float]
    ) -> list[Interval | None]:
        """That of the first model's score, then of its gain over each other model.

        A gain is positive if the first is better. There is no interval from a single unit.
        """
        if self._n_units < 2:
            return [None] * len(models)
        coded, models = self._with_codes(models)
        resamples, share = zip(*self._resamples(), strict=True)
        values = np.array([[coded.score(model, rows) for model in models] for rows in resamples])
        values[:, 1:] -= values[:, :1]
        values = values[np.isfinite(values).all(axis=1)]
        if len(values) < 10:
            return [None] * len(models)
        # A resample of a share of the units varies more than the whole, by just that share.
        variances = values.var(axis=0, ddof=1) * share[0] * self._n_units / (self._n_units - 1)
        gains = [self.metric.sign * (scores[0] - score) for score in scores[1:]]
        return [
            self._of_score(scores[0], variances[0]),
            *(self._of_gain(*pair) for pair in zip(gains, variances[1:], strict=True)),
        ]

    def _with_codes(self, models: Sequence[Predictions]) -> tuple["HeldOut", list[Predictions]]:
        """Numbers in the place of the classes' names, which are slow to compare."""
        if models[0].classes is None or self.metric.needs == "source":
            return self, list(models)
        names = np.unique(np.concatenate([self.truth, *(model.classes for model in models)]))
        positive = self.metric.positive
        metric = self.metric.replace(
            positive=positive if positive is None else names.tolist().index(positive)
        )
        coded = [
            m._replace(labels=positions_in(names, m.labels), classes=positions_in(names, m.classes))
            for m in models
        ]
        return HeldOut(metric, positions_in(names, self.truth), self.units), coded

    @property
    def _n_units(self) -> int:
        return int(self.units.max()) + 1

    @property
    def _quantile(self) -> float:
        return float(stdtrit(self._n_units - 1, _UPPER))

    def _resamples(self) -> Iterator[tuple[np.ndarray, float]]:
        """Rows, and the share of the units that were drawn."""
        count, most_rows = _RESAMPLING_FOR_SCORERS if self.metric.needs == "source" else _RESAMPLING
        order, sizes = np.argsort(self.units, kind="stable"), np.bincount(self.units)
        starts, random = sizes.cumsum() - sizes, np.random.default_rng(0)
        n_drawn = min(len(sizes), max(_LEAST_UNITS, most_rows * len(sizes) // len(order)))
        for drawn in random.integers(len(sizes), size=(count, n_drawn)):
            ends = sizes[drawn].cumsum()
            rows = np.arange(ends[-1]) + (starts[drawn] + sizes[drawn] - ends).repeat(sizes[drawn])
            yield order[rows], n_drawn / len(sizes)

    def _evidence(self, units: np.ndarray) -> int:
        """How many right-or-wrong answers a bounded score is worth, with these independent `units`.

        Where all classes weigh alike, the rarest sets the limit.
        """
        metric = self.metric
        if metric.rule_goal is None and metric.needs == "labels":
            return len(np.unique(units))
        codes = pd.factorize(self.truth)[0]
        if metric.positive is not None:  # a stray third label is no class that weighs as much
            codes = self.truth == metric.positive
        elif metric.is_weighted:  # only all the smaller classes together can be too few
            codes = codes == np.bincount(codes).argmax()
        counts = pd.Series(units).groupby(codes).nunique()
        # A ranking compares each row with all of the other class, and so tells about twice as much.
        return int(len(counts) * counts.min()) * (1 if metric.needs == "labels" else 2)

    def _of_score(self, score: float, variance: float) -> Interval:
        low, high = self.metric.bounds
        if math.isfinite(high - low):
            share = min(max((score - low) / (high - low), 0), 1)
            ends = self._of_share(share, variance / (high - low) ** 2)
            return [
                min(low + (high - low) * ends[0], score),
                max(low + (high - low) * ends[1], score),
            ]
        reach, bound = self._quantile * math.sqrt(variance), low if math.isfinite(low) else high
        if math.isinf(bound) or score == bound:
            return [max(score - reach, low), min(score + reach, high)]
        # An error is skewed, and its logarithm much less so.
        factor = math.exp(min(reach / abs(score - bound), 50))
        return sorted(bound + (score - bound) * own for own in (factor, 1 / factor))

    def _of_share(self, share: float, variance: float) -> tuple[float, float]:
        """Wilson's interval, for the number of independent rows that would vary as much."""
        if self.metric.name == "accuracy" and self._n_units == len(self.units):
            return wilson(share, self._n_units, float(ndtri(_UPPER)))
        # A perfect score shows nothing of how rows vary, so caution is due.
        n_rows = self._evidence(self.units) / (2 if self.metric.is_one_sided else 1)
        if 0 < share < 1 and variance > 1e-20:
            n_rows = min(share * (1 - share) / variance, self._evidence(np.arange(len(self.units))))
        return wilson(share, n_rows, self._quantile)

    def _of_gain(self, gain: float, variance: float) -> Interval:
        # One more row on which they differ, as in Agresti and Min (2005): two models that agree on
        # a few rows need not be equal.
        if self.metric.needs == "labels" and math.isfinite(width := np.ptp(self.metric.bounds)):
            variance += (width / self._evidence(np.arange(len(self.units)))) ** 2
        reach = self._quantile * math.sqrt(variance)
        return [gain - reach, gain + reach]


def wilson(share: float, n_rows: float, z: float) -> tuple[float, float]:
    centre = (share + z * z / (2 * n_rows)) / (1 + z * z / n_rows)
    reach = (
        z * math.sqrt(share * (1 - share) / n_rows + (z / (2 * n_rows)) ** 2) / (1 + z * z / n_rows)
    )
    return max(centre - reach, 0.0), min(centre + reach, 1.0)
