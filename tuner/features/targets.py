"""The target as the supervised steps see it."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import skew
from sklearn.utils import column_or_1d


class Target(NamedTuple):
    #: Shape (n, outputs), centred and of unit mean variance. Two classes make one output.
    values: np.ndarray
    #: Each row's class as a position, or None for a quantity.
    codes: np.ndarray | None

    @classmethod
    def of(cls, y: Any) -> "Target":
        """Floating-point numbers are a quantity, and anything else is classes."""
        y, codes = column_or_1d(y), None
        if y.dtype.kind == "f":
            values = (np.sqrt(y) if is_skewed(y) else y)[:, None]
        else:
            classes, codes = np.unique(y, return_inverse=True)
            values = codes[:, None] == np.arange(int(len(classes) == 2), len(classes))
        values = values.astype(float) if codes is None else values.astype(np.float32)
        values -= values.mean(axis=0)
        return cls((values / (np.sqrt(values.var(axis=0).mean()) or 1)).astype(np.float32), codes)

    def of_block(self, rows: np.ndarray) -> np.ndarray:
        """A quantity is centred anew, as a neighbourhood's own level is no error to learn from."""
        values = self.values[rows]
        return values - values.mean(axis=0) if self.codes is None else values


def is_skewed(y: np.ndarray) -> bool:
    """Whether a quantity is never negative, and has a long tail, as prices and counts do."""
    return bool(y.min() >= 0 and y.std() > 1e-6 * y.mean() and skew(y) > 1)
