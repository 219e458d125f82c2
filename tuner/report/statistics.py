"""Tests for comparing models whose training sets overlap."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05


class Difference(NamedTuple):
    """A mean difference, half the width of its 95% interval, and its two-sided p-value."""

    mean: float
    half_width: float
    p_value: float


def corrected_t_test(
    differences: Sequence[float], test_to_train: float, resolution: float = 1e-12
) -> Difference:
    """Nadeau and Bengio's (2003) test of the paired differences from repeated random splits.

    The splits share rows, so the variance of the mean is (1/n + n_test/n_train) s², not s²/n.
    Where all differences are equal, s is taken as `resolution`, the worth of one test row.
    """
    values = np.asarray(differences, dtype=float)
    n, mean = len(values), float(values.mean()) if len(values) else math.nan
    if n < 2:
        return Difference(mean, math.nan, math.nan)
    spread = float(values.std(ddof=1))
    if spread < 1e-12 * max(1, abs(mean)):  # coarse scores can agree on every split by chance
        spread = resolution
    error = math.sqrt(1 / n + test_to_train) * spread
    p_value = 2 * stats.t.sf(abs(mean) / error, n - 1)
    return Difference(mean, float(stats.t.ppf(1 - LEVEL / 2, n - 1) * error), float(p_value))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's (1979) adjustment for several tests. NaN stays NaN, and is not counted."""
    adjusted = np.array(p_values, dtype=float)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def friedman(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """Mean ranks (1 is best) and Friedman's p-value, for scores (data sets, contenders)."""
    ranks = stats.rankdata(-scores.round(12), axis=1)
    n_sets, n_contenders = ranks.shape
    if n_sets < 2 or np.ptp(ranks) == 0:
        return ranks.mean(axis=0), math.nan if n_sets < 2 else 1.0
    if n_contenders == 2:  # where it is the sign test, which SciPy's version leaves out
        wins, losses = int((ranks[:, 0] == 1).sum()), int((ranks[:, 0] == 2).sum())
        return ranks.mean(axis=0), float(stats.binomtest(wins, wins + losses).pvalue)
    return ranks.mean(axis=0), float(stats.friedmanchisquare(*ranks.T).pvalue)


def critical_difference(n_contenders: int, n_sets: int) -> float:
    """Nemenyi's test, as in Demšar (2006): mean ranks this far apart differ at the 5% level."""
    quantile = stats.studentized_range.ppf(1 - LEVEL, n_contenders, np.inf)
    return float(quantile * _rank_error(n_contenders, n_sets))


def nemenyi(mean_ranks: np.ndarray, n_sets: int) -> np.ndarray:
    """Its p-value for each pair of contenders."""
    gaps = np.abs(np.subtract.outer(mean_ranks, mean_ranks)) / _rank_error(len(mean_ranks), n_sets)
    return stats.studentized_range.sf(gaps, len(mean_ranks), np.inf)


def _rank_error(n_contenders: int, n_sets: int) -> float:
    return math.sqrt(n_contenders * (n_contenders + 1) / (12 * n_sets))
