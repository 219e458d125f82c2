"""`KernelSVR`: regression on the same solver."""

import numbers
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from tuner.errors import InputError
from tuner.kernels import KernelFunction
from tuner.scoring.predictions import Predictions
from tuner.svm import solver, votes
from tuner.svm.base import KernelMachine, Solution, Targets, as_kernel, checked_weights
from tuner.svm.gram import Gram, Points
from tuner.svm.tables import KernelTable

#: The way to each scale and back, given the size below which the logarithm is linear.
_TRANSFORMS: dict[str, tuple[Any, Any]] = {
    "none": (lambda y, unit: y, lambda z, unit: z),
    "sqrt": (lambda y, unit: np.sign(y) * np.sqrt(np.abs(y)), lambda z, unit: z * np.abs(z)),
    "log": (lambda y, unit: np.arcsinh(y / unit), lambda z, unit: np.sinh(z) * unit),
}


def _log_unit(targets: Targets) -> float:
    return 0.05 * float(np.abs(targets.values).mean()) or 1.0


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
    target_transform : "none", "sqrt" or "log"
        Fit a skewed target on that scale, and predict in its own. The logarithm is an inverse
        hyperbolic sine, which takes zeros and negative numbers too.

    Attributes
    ----------
    support_, support_vectors_, dual_coef_, intercept_, n_iter_
        As in scikit-learn's SVR.
    """

    target_transform: str = "none"  # a model of format 1 has none of its own

    def __init__(
        self,
        kernel: KernelFunction | str | None = None,
        C: float = 1.0,
        *,
        epsilon: float = 0.1,
        scale_target: bool = False,
        target_transform: str = "none",
        tol: float = 1e-3,
        max_iter: int = 10_000_000,
        cache_size: float = 256,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.scale_target = scale_target
        self.target_transform = target_transform
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on X (n_samples, n_features). Rows of weight zero are left out."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=True)
        return self._fit(X, y, sample_weight)

    def targets_of(self, y: np.ndarray, sample_weight: Any = None) -> Targets:
        weights = checked_weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        starts = np.array([0, len(kept), len(kept)])
        return Targets(y[kept].astype(np.float64), kept, starts, weights[kept])

    def solve(self, points: Points, targets: Targets, table: KernelTable) -> Solution:
        limits, gram = self.limits(), Gram.suited_to(as_kernel(self.kernel), points, table)
        if not isinstance(self.epsilon, numbers.Real) or not float(self.epsilon) >= 0:
            raise InputError(f"epsilon must be a number, and not negative: {self.epsilon!r}")
        if self.target_transform not in _TRANSFORMS:
            raise InputError(f"target_transform must be one of {', '.join(_TRANSFORMS)}")
        y = _TRANSFORMS[self.target_transform][0](targets.values, _log_unit(targets))
        centre, scale = float(y.mean()), (float(y.std()) or 1.0) if self.scale_target else 1.0
        costs, goals = float(self.C) * targets.weights, (y - centre) / scale
        problem = solver.DualProblem(points, targets.starts, costs, goals, float(self.epsilon))
        found = solver.train(gram, problem, limits)
        machine = found._replace(betas=found.betas * scale, biases=found.biases * scale + centre)
        return Solution(gram, points, targets.starts, machine, limits.max_values)

    def adopt(self, solution: Solution, targets: Targets) -> Self:
        support, machine = self._keep_support(solution), solution.machine
        self.dual_coef_ = machine.betas[:, support] / solution.gram.unit
        self.intercept_: np.ndarray = machine.biases
        self.log_unit_ = _log_unit(targets)
        self.n_iter_ = max(1, int(machine.steps[0]))
        return self

    def read_tallies(self, tallies: np.ndarray, targets: Targets) -> Predictions:
        back = _TRANSFORMS[self.target_transform][1]
        return Predictions(back(tallies[votes.TOTAL, 0], _log_unit(targets)))

    def predict(self, X: Any) -> np.ndarray:
        values = np.concatenate([block[votes.TOTAL, 0] for block in self._decide(X)])
        return _TRANSFORMS[self.target_transform][1](values, getattr(self, "log_unit_", 1.0))

    def _stored_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.dual_coef_, self.intercept_, np.array([len(self.support_), 0])
