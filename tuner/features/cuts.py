"""Where to cut a column of numbers: at its quantiles, and where decision trees do."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tuner.features.targets import Target

_MOST_STEPS = 16  # for each column
#: Wide tables get fewer, or the PCA would take longer than the search; and tall ones, for memory.
_STEPS_IN_ALL, _VALUES_IN_ALL = 400, 30_000_000
_TREES, _TREE_ROWS, _TREE_VALUES = 5, 40_000, 10_000_000
_LEAST_LEAVES, _MOST_LEAVES, _ROWS_PER_LEAF = 32, 96, 300


def quantile_steps(numbers: np.ndarray) -> np.ndarray:
    """A row (column, start, end, height) for each step. A column's squared heights add up to 1."""
    in_all = min(_STEPS_IN_ALL, _VALUES_IN_ALL // len(numbers))
    count, steps = min(_MOST_STEPS, in_all // max(1, numbers.shape[1])), []
    for column, values in enumerate(numbers.T if count > 1 else ()):
        edges = np.unique(np.quantile(values, np.linspace(0, 1, count + 1)))
        if len(edges) <= count // 2:  # mostly one value: the rare ones still need telling apart
            rare = np.quantile(
                np.unique(values), np.linspace(0, 1, count // 2 + 1), method="nearest"
            )
            edges = np.union1d(edges, rare)
        steps += [(column, *ends, (len(edges) - 1) ** -0.5) for ends in pairwise(edges)]
    return np.array(steps).reshape(-1, 4)


def tree_splits(features: np.ndarray, target: Target, random: np.random.Generator) -> np.ndarray:
    """A row (feature, threshold, height) for each split of a few small trees.

    The first tree sees every feature, and so finds a sharp rule if there is one. The others see a
    random half at each node. A split that explains more of the target gets a greater height.
    """
    n_rows = min(_TREE_ROWS, max(5000, _TREE_VALUES // features.shape[1]))
    rows = random.permutation(len(features))[:n_rows]
    n_leaves = int(np.clip(len(rows) // _ROWS_PER_LEAF, _LEAST_LEAVES, _MOST_LEAVES))
    kind, y = DecisionTreeRegressor, target.values[rows, 0]
    impurity = 1.0
    if target.codes is not None:
        kind, y = DecisionTreeClassifier, target.codes[rows]
        impurity = 1 - np.square(np.bincount(y) / len(y)).sum()
    gains: dict[tuple[int, float], float] = defaultdict(float)
    for number in range(_TREES):
        model = kind(
            max_leaf_nodes=n_leaves, min_samples_leaf=2, max_features=0.5 if number else None,
            min_impurity_decrease=2 * impurity / len(rows), random_state=random.integers(2**31),
        )  # fmt: skip
        tree = model.fit(features[rows], y).tree_
        totals = tree.impurity * tree.n_node_samples
        gained = totals - totals[tree.children_left] - totals[tree.children_right]
        for node in np.flatnonzero(tree.feature >= 0):
            gains[tree.feature[node], tree.threshold[node]] += max(gained[node], 0) ** 0.5
    return np.array([(*split, gain**0.5) for split, gain in gains.items()]).reshape(-1, 3)
