"""`KernelSVR`: regression as a two-class problem for the same solver."""

import numbers
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from tuner.errors import InputError
from tuner.kernels import KernelFunction
from tuner.svm import solver, votes
from tuner.svm.base import KernelMachine, checked_weights, dense
from tuner.svm.gram import Points, Rows


class KernelSVR(RegressorMixin, KernelMachine):
    """Epsilon support vector regression for any kernel.

    Parameters
    ----------
    kernel, C, tol, max_iter, cache_size
        As in `KernelSVC`.
    epsilon : float
        Errors up to this size cost nothing.
    scale_target : bool
        Standardise the target for the fit, so that one range of C and epsilon suits any unit.

    Attributes
    ----------
    support_, support_vectors_, dual_coef_, intercept_, n_iter_
        As in scikit-learn's SVR.
    """

    def __init__(
        self,
        kernel: KernelFunction | str | None = None,
        C: float = 1.0,
        *,
        epsilon: float = 0.1,
        scale_target: bool = False,
        tol: float = 1e-3,
        max_iter: int = 10_000_000,
        cache_size: float = 256,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.scale_target = scale_target
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on X (n_samples, n_features). Rows of weight zero are left out."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=True)
        limits, weights = self.limits(), checked_weights(sample_weight, len(y))
        if not isinstance(self.epsilon, numbers.Real) or not float(self.epsilon) >= 0:
            raise InputError(f"epsilon must be a number, and not negative: {self.epsilon!r}")
        kept = np.flatnonzero(weights)
        centre = float(y[kept].mean())
        scale = (float(y[kept].std()) or 1.0) if self.scale_target else 1.0
        # Each row enters twice: to keep the fit above y - epsilon, and below y + epsilon.
        twice = np.tile(kept, 2)
        points = Points(Rows.of(dense(X), twice))
        offsets = (y[twice].astype(np.float64) - centre) / scale
        starts, costs = np.arange(3) * len(kept), float(self.C) * weights[twice]
        problem = solver.Problem(points, starts, costs, offsets, -float(self.epsilon))
        gram = self._gram_for(points)
        machine = solver.train(gram, problem, limits)
        self._warn_if_capped(machine)

        betas = machine.betas.reshape(2, -1).sum(axis=0) * (scale / gram.unit)
        support = np.flatnonzero(betas)
        self._keep_support(gram, points, support)
        self.dual_coef_: np.ndarray = betas[None, support]
        self.intercept_: np.ndarray = machine.biases * scale + centre
        self.n_iter_ = max(1, int(machine.steps[0]))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.concatenate([block[votes.TOTAL, 0] for block in self._decide(X)])

    def _stored_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.dual_coef_, self.intercept_, np.array([len(self.support_), 0])
