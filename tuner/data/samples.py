"""Samples of the training rows that keep their classes, and their folds."""

from collections.abc import Sequence

import numpy as np

from tuner.data.splits import Split

_RARE_SHARE = 0.1  # of an equal part of the sample: a rarer class is given that many rows
_LEAST_PER_CLASS = 10
_MOST_REPEATS = 50


def sample_of(
    classes: np.ndarray, folds: np.ndarray, size: int, seed: int, favours_rare: bool
) -> np.ndarray:
    """The sorted positions of `size` rows. A larger sample holds each class's rows of a smaller.

    `classes` and `folds` number each row's. Every class is spread over the folds as it was, and
    keeps its share or a few rows. With `favours_rare`, it keeps enough to judge a model by.
    """
    counts, random = np.bincount(classes), np.random.default_rng(seed)
    equal_part = size / len(counts)
    least = min(max(_LEAST_PER_CLASS, favours_rare * _RARE_SHARE * equal_part), equal_part)
    pace = counts / np.maximum(counts * size / len(classes), least)
    # Each row's turn is its place in a shuffle of its class and fold, from 0 to 1.
    strata = np.unique(classes * (folds.max() + 2) + folds + 1, return_inverse=True)[1]
    order, sizes = np.lexsort((random.random(len(classes)), strata)), np.bincount(strata)
    places = np.empty(len(classes))
    places[order] = np.arange(len(classes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    turns = (places + random.random(len(classes))) / sizes[strata]
    return np.sort(np.argsort(turns * pace[classes], kind="stable")[:size])


def repeats(classes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How often to count each row of a sample, for the classes to have their true shares again."""
    thinning = np.bincount(classes)[classes[rows]] / np.bincount(classes[rows])[classes[rows]]
    return (
        np.rint(thinning / max(thinning.min(), thinning.max() / _MOST_REPEATS))
        .clip(min=1)
        .astype(int)
    )


def within(splits: Sequence[Split], rows: np.ndarray) -> list[Split]:
    """The folds of a sample. As they are parts of the old ones, groups and time stay apart."""
    parts = [
        (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, validation)))
        for train, validation in splits
    ]
    return [part for part in parts if min(map(len, part)) >= 2]
