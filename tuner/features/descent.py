"""Learning a distance, by descending the leave-one-out loss of kernel ridge regression.

With the Laplace kernel K of a block of rows, A = (K + ridge I)⁻¹ and α = A y, the error on row i
when it is left out is α_i / A_ii (Rasmussen and Williams, 2006, section 5.4.2). That has a gradient
in closed form, which reaches each feature's weight through the distances. Each step takes other
small blocks, so the time hardly grows with the rows, and their noise keeps the weights modest.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, softmax

from tuner import stopping
from tuner.features.blocks import Blocks
from tuner.features.targets import Target

_STEPS, _LEAST_STEPS = 44, 12
_STEPS_BY_FEATURES = 100_000  # at the most: wide tables get fewer steps
_RATE = 0.11
#: The pull of each column's log weight towards 0, and of each feature's towards its column's.
_COLUMN_PRIOR, _FEATURE_PRIOR = 0.9, 3.0
_MOST_EVIDENCE = 20_000  # rows; beyond them the priors get no weaker, as a step sees no more
_HUBER = 1.5  # errors of a quantity count less beyond so many of their root mean square


class _Adam:
    """Kingma and Ba's (2015) steps, with short memories for a short descent."""

    def __init__(self, values: np.ndarray, rate: float, damping: float = 0.1) -> None:
        self.values, self._rate, self._damping = values, rate, damping
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)

    def climb(self, gradient: np.ndarray, step: int, slowing: float) -> None:
        self._mean += 0.3 * (gradient - self._mean)
        self._square += 0.1 * (gradient**2 - self._square)
        square = self._square / (1 - 0.9**step)
        # Damping keeps a value whose gradient is only noise from moving as far as the others.
        size = np.sqrt(square + self._damping * square.mean()) + 1e-9
        self.values += slowing * self._rate * self._mean / (1 - 0.7**step) / size


class _Loss:
    """Huber's loss for a quantity. For classes, the log loss at a temperature that it adapts."""

    def __init__(self, target: Target) -> None:
        self._is_quantity, self._temperature = target.codes is None, 6.0
        self._jump = float(np.ptp(target.values[:, 0])) or 1.0  # from another class to one's own
        self._shares = (target.values > 0).mean(axis=0)

    def slopes(self, y: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The derivative of the loss by each leave-one-out error."""
        if self._is_quantity:
            size = np.sqrt(np.square(errors).mean()) + 1e-9
            return (errors / size).clip(-_HUBER, _HUBER) / size
        scores = (y - errors) / self._jump + self._shares - 0.5
        logits = scores * self._temperature
        misses = (y > 0) - (expit(logits) if y.shape[1] == 1 else softmax(logits, axis=1))
        slopes = misses * self._temperature / self._jump
        self._temperature = np.clip(
            self._temperature * np.exp(0.15 * np.sign((misses * scores).sum())), 2, 12
        )
        return slopes.astype(np.float32)


def _gains(Z: np.ndarray, y: np.ndarray, ridge: float, loss: _Loss) -> tuple[np.ndarray, float]:
    """How fast the loss falls with each value of Z, and with the logarithm of the ridge."""
    squares = np.square(Z).sum(axis=1)
    distances = Z @ Z.T
    distances *= -2
    distances += squares
    distances += squares[:, None]
    distances = np.sqrt(np.maximum(distances, 0) + np.float32(1e-3))  # smooth where rows are equal
    kernel = np.exp(-distances)
    slopes = kernel / (-2 * distances)  # by squared distance
    kernel.flat[:: len(Z) + 1] += ridge
    factor, failure = lapack.spotrf(kernel.T, lower=1, overwrite_a=1)
    if failure:  # rounding has outweighed the ridge
        return np.zeros_like(Z), 1.0
    half = lapack.spotri(factor, lower=1, overwrite_c=1)[0]
    inverse = half + half.T
    inverse.flat[:: len(Z) + 1] *= 0.5

    diagonal, alphas = inverse.diagonal()[:, None], inverse @ y
    errors = alphas / diagonal
    pulls = loss.slopes(y, errors) / diagonal
    by_kernel = (inverse @ pulls) @ alphas.T
    by_kernel = (by_kernel + by_kernel.T) / 2 - (inverse * (pulls * errors).sum(axis=1)) @ inverse
    by_distance = by_kernel * slopes
    gains = 4 * (Z * by_distance.sum(axis=1)[:, None] - by_distance @ Z)
    return gains, float(by_kernel.trace()) * ridge


def learn_distance(
    X: np.ndarray, target: Target, columns: np.ndarray, n_mixtures: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's weight, and the mixtures of the weighted features.

    `columns` numbers the column that each feature comes from.
    """
    n_rows, n_features = X.shape
    spread = np.sqrt(2 * X[:: 1 + n_rows // _MOST_EVIDENCE].var(axis=0).sum()) or np.float32(1)
    by_column = _Adam(np.zeros(columns.max() + 1), _RATE)
    by_feature = _Adam(np.zeros(n_features), _RATE)
    overall = _Adam(np.log([1.0, 0.3]), _RATE, damping=0)  # all features' scale, and the ridge
    # With few features there is little to overfit, so their mixtures may move further.
    is_narrow = n_features <= 2 * len(by_column.values)
    mixtures = _Adam(random.normal(0, 0.1, (n_features, n_mixtures)), 0.1 if is_narrow else 0.03)
    blocks, loss = Blocks(X, target, random), _Loss(target)
    n_steps = int(np.clip(_STEPS_BY_FEATURES // n_features, _LEAST_STEPS, _STEPS))
    for step in range(1, n_steps + 1):
        stopping.check()
        weights = np.exp(by_column.values[columns] + by_feature.values + overall.values[0]) / spread
        weights, mixing = weights.astype(np.float32), mixtures.values.astype(np.float32)
        ridge = np.exp(overall.values[1]) + 1e-3
        found = [
            _block_gains(X[rows] * weights, target.of_block(rows), mixing, ridge, loss)
            for rows in blocks.draw(weights)
        ]
        # As if from all rows, against which the priors are weighed.
        scale = min(n_rows, _MOST_EVIDENCE) / (blocks.size * len(found))
        by_weight, by_mixing, by_ridge = (
            scale * np.sum(part, axis=0) for part in zip(*found, strict=True)
        )
        slowing = min(1, 2 * (1 - (step - 1) / n_steps))
        if n_mixtures:
            mixtures.climb(by_mixing - (1 if is_narrow else 4) * mixtures.values, step, slowing)
        by_column.climb(
            np.bincount(columns, by_weight) - _COLUMN_PRIOR * by_column.values, step, slowing
        )
        by_feature.climb(by_weight - _FEATURE_PRIOR * by_feature.values, step, slowing)
        overall.climb(np.array([by_weight.sum(), by_ridge]), step, slowing)
    return np.exp(by_column.values[columns] + by_feature.values), mixtures.values


def _block_gains(
    Z: np.ndarray, y: np.ndarray, mixing: np.ndarray, ridge: float, loss: _Loss
) -> tuple[np.ndarray, np.ndarray, float]:
    """How fast a block's loss falls with each log weight, the mixing, and the log of the ridge."""
    Z = Z - Z.mean(axis=0)
    gains, by_ridge = _gains(np.hstack([Z, Z @ mixing]), y, ridge, loss)
    own, mixed = np.hsplit(gains, [Z.shape[1]])
    return ((own + mixed @ mixing.T) * Z).sum(axis=0), Z.T @ mixed, by_ridge
