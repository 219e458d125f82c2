"""The small blocks of rows from which a distance is learnt.

Random rows of a large table lie far apart, and show only its broad trends. The model will predict
from near neighbours, so most blocks are neighbourhoods, under the distance learnt so far.
"""

import numpy as np

from tuner.features.targets import Target

_SIZE, _LARGEST_SIZE = 128, 256  # rows; the time that a block takes grows as their cube
_ROWS_PER_CLASS = 12
_ROWS_PER_BLOCK, _MOST_BLOCKS = 1500, 4  # in each step
_REACH = 4  # a neighbourhood is so many times as large as the block that is drawn from it
_LEAST_ROWS = 1800  # on fewer, neighbourhoods gain nothing
_NEIGHBOURHOODS_AT_ONCE = 12  # since finding them takes a pass over all rows
_VALUES_AT_ONCE = 2**18


class Blocks:
    def __init__(self, X: np.ndarray, target: Target, random: np.random.Generator) -> None:
        self._X, self._random = X, random
        by_classes = _ROWS_PER_CLASS * target.values.shape[1]
        self.size = min(max(_SIZE, by_classes), _LARGEST_SIZE, len(X))
        self._per_step = int(np.clip(len(X) // _ROWS_PER_BLOCK, 1, _MOST_BLOCKS))
        # A rare class is drawn more often, or a block would hold too little of it to learn from.
        codes = np.zeros(len(X), int) if target.codes is None else target.codes
        self._chances = np.bincount(codes)[codes] ** -0.5
        self._chances /= self._chances.sum()
        self._neighbourhoods: list[np.ndarray] = []
        self._n_drawn = 0

    def draw(self, weights: np.ndarray) -> list[np.ndarray]:
        """The rows of each block of one step, given the features' weights."""
        return [self._some_of(self._next_pool(weights), self.size) for _ in range(self._per_step)]

    def _next_pool(self, weights: np.ndarray) -> np.ndarray:
        """All rows for one block in three, and otherwise a neighbourhood."""
        self._n_drawn += 1
        if (self._n_drawn - 1) % 3 == 0 or len(self._X) < _LEAST_ROWS:
            return np.arange(len(self._X))
        if not self._neighbourhoods:
            centres = self._random.choice(len(self._X), _NEIGHBOURHOODS_AT_ONCE, p=self._chances)
            count = _REACH * self.size
            self._neighbourhoods = [
                np.argpartition(d2, count)[:count] for d2 in self._distances(centres, weights)
            ]
        return self._neighbourhoods.pop()

    def _some_of(self, pool: np.ndarray, count: int) -> np.ndarray:
        turns = self._random.exponential(size=len(pool)) / self._chances[pool]
        return pool[np.argpartition(turns, count - 1)[:count]]

    def _distances(self, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Squared, from each centre to every row, less a constant for each centre."""
        X, origin, parts = self._X, self._X[centres].mean(axis=0), []
        pulls, step = -2 * (X[centres] - origin) * weights, 1 + _VALUES_AT_ONCE // X.shape[1]
        for start in range(0, len(X), step):
            Z = (X[start : start + step] - origin) * weights
            parts.append(pulls @ Z.T + np.einsum("ij,ij->i", Z, Z))
        return np.hstack(parts)
