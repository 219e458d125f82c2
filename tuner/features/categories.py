"""A column of categories as features: indicators or a code, and means of the target."""

import numpy as np
import pandas as pd

from tuner.columns import commonest, positions_of

MOST_INDICATORS = 40
MOST_MEANS = 4
_MOST_KNOWN = 20_000
_PRIOR_ROWS = 10  # a category's mean is pulled towards the overall one, as if by so many rows
_PARTS = 5


def known_categories(column: pd.Series) -> list[str]:
    """The commonest first."""
    return commonest(column, _MOST_KNOWN)


def indicators(positions: np.ndarray, n_known: int) -> np.ndarray:
    """Scaled so that one changed category is about as far as a typical change in a number."""
    if n_known == 2:  # one feature does, with an unseen value halfway
        return np.where(positions < 0, 0.5, positions)[:, None]
    return np.float32(0.5) * (positions[:, None] == np.arange(min(n_known, MOST_INDICATORS)))


def by_target(column: pd.Series, known: list[str], targets: np.ndarray) -> list[str]:
    """In the order of their mean targets, in which a tree can part the high from the low at once.

    Several classes' means are taken along the direction in which they differ most.
    """
    positions = positions_of(column, known)
    means = target_means(positions, len(known), targets)[:-1]
    counts = np.bincount(positions, minlength=len(known))
    direction = np.linalg.svd(means * np.sqrt(counts)[:, None], full_matrices=False)[2][0]
    return [known[n] for n in np.argsort(means @ direction, kind="stable")]


def codes(positions: np.ndarray, n_known: int) -> np.ndarray:
    """One feature. An unseen value goes among the middling, or if there are many, the rare."""
    unseen = n_known if n_known > MOST_INDICATORS else (n_known - 1) / 2
    return np.where(positions < 0, unseen, positions)[:, None]


def target_means(positions: np.ndarray, n_known: int, targets: np.ndarray) -> np.ndarray:
    """A row for each category, and a last one of zeros for the unseen."""
    is_known = positions >= 0
    sums = np.zeros((n_known + 1, targets.shape[1]))
    np.add.at(sums, positions[is_known], targets[is_known])
    counts = np.bincount(positions[is_known], minlength=n_known + 1)
    return 0.5 * sums / (counts + _PRIOR_ROWS)[:, None]


def cross_fitted_means(
    column: pd.Series, known: list[str], targets: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Each training row's means from other rows: its own target would make them look too good."""
    positions, parts = positions_of(column, known), random.permutation(len(column)) % _PARTS
    means = np.empty(targets.shape)
    for part in range(_PARTS):
        own = parts == part
        means[own] = target_means(positions[~own], len(known), targets[~own])[positions[own]]
    return means
