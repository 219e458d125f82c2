"""What the classifier and the regressor share: laying out rows, limits, and prediction."""

import copy
import numbers
import warnings
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from tuner.errors import InputError
from tuner.kernels import KERNELS, ImprovedGaussian, Kernel, KernelFunction, Linear
from tuner.scoring.predictions import Predictions
from tuner.svm import solver
from tuner.svm.gram import Gram, Points, Rows
from tuner.svm.tables import KernelTable

_NUMBERS = (float, int, numbers.Real)  # the plain types first, which are far quicker to check
_VALUES_AT_ONCE = 2**19  # of the rows to predict, which are converted a block at a time


class IterationCapWarning(ConvergenceWarning):
    """The solver stopped at `max_iter` on at least one machine."""


class Targets(NamedTuple):
    """The training rows in the order that the solver wants, with their weights.

    Side s of the problem is ``order[starts[s]:starts[s + 1]]``. `values` holds each side's class,
    or for regression each row's target.
    """

    values: np.ndarray
    order: np.ndarray
    starts: np.ndarray
    weights: np.ndarray


class Solution(NamedTuple):
    """A solved problem: all that `solver.decide` needs to predict."""

    gram: Gram
    points: Points
    starts: np.ndarray
    machine: solver.Machine
    max_values: int


def checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, expected ({n_rows},)")
    if weights.min() < 0 or not weights.any():
        raise InputError("sample_weight must not be negative, nor all zero: no weight is left")
    return weights


class KernelMachine(BaseEstimator):
    """The common part of `KernelSVC` and `KernelSVR`.

    `fit` is `targets_of`, `solve` and `adopt` in turn. A `PreparedFold` calls them apart.
    """

    kernel: KernelFunction | str | None
    C: float
    tol: float
    max_iter: int
    cache_size: float
    dual_coef_: np.ndarray

    @property
    def is_one_against_rest(self) -> bool:
        return False

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``kernel__sigma`` also reaches a default or named kernel."""
        if any(name.startswith("kernel__") for name in params):
            # A copy, because the kernel may be one of a search's choices.
            params["kernel"] = clone(as_kernel(params.get("kernel", self.kernel)), safe=False)
        return super().set_params(**params)

    def with_params(self, params: Mapping[str, Any]) -> Self:
        """A copy of this unfitted model with other parameters, ten times sooner than by `clone`."""
        own = {k: v for k, v in params.items() if not k.startswith("kernel__")}
        for_kernel = {k.removeprefix("kernel__"): v for k, v in params.items() if k not in own}
        kernel = as_kernel(own.get("kernel", self.kernel))
        is_plain = isinstance(kernel, Kernel) and for_kernel.keys() <= vars(kernel).keys()
        if not is_plain or not own.keys() <= vars(self).keys():
            return clone(self).set_params(**params)
        model = copy.copy(self)
        vars(model).update(own, kernel=kernel.with_params(for_kernel))  # type: ignore[attr-defined]
        return model

    def targets_of(self, y: np.ndarray, sample_weight: Any = None) -> Targets:
        """Rows of weight zero are left out."""
        raise NotImplementedError

    def solve(self, points: Points, targets: Targets, table: KernelTable) -> Solution:
        """Run the solver on the rows in ``targets.order``, and store nothing."""
        raise NotImplementedError

    def adopt(self, solution: Solution, targets: Targets) -> Self:
        """Become the fitted model that `solve` found."""
        raise NotImplementedError

    def read_tallies(self, tallies: np.ndarray, targets: Targets) -> Predictions:
        """What the result of `solver.decide` says of its rows."""
        raise NotImplementedError

    def _fit(self, X: Any, y: np.ndarray, sample_weight: Any) -> Self:
        if not self.fit_checked(dense(X), y, sample_weight):
            warnings.warn(self.cap_message(), IterationCapWarning, stacklevel=3)
        return self

    def fit_checked(self, X: np.ndarray, y: np.ndarray, sample_weight: Any) -> bool:
        """`fit`, for arrays that have been checked. Returns whether the solver converged."""
        targets = self.targets_of(y, sample_weight)
        solution = self.solve(Points(Rows.of(X, targets.order)), targets, self.kernel_table())
        self.adopt(solution, targets)
        return solution.machine.converged

    def kernel_table(self) -> KernelTable:
        return KernelTable(as_kernel(self.kernel))

    def limits(self) -> solver.Limits:
        """The solver's limits, once the parameters are known to make sense."""
        max_iter = 2**62 if self.max_iter == -1 else self.max_iter  # no cap, as in SVC
        given = {"C": self.C, "tol": self.tol, "max_iter": max_iter, "cache_size": self.cache_size}
        for name, value in given.items():
            if not isinstance(value, _NUMBERS) or not 0 < float(value) < np.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}")
        return solver.Limits(float(self.tol), int(max_iter), int(self.cache_size * 2**20) // 4)

    @property
    def coef_(self) -> np.ndarray:
        """With the linear kernel: each feature's weight, for each pair of classes or each class."""
        if not isinstance(self.kernel_, Linear):
            raise AttributeError("coef_ is only available with the linear kernel")
        if self.is_one_against_rest:
            return self.dual_coef_ @ self.support_vectors_
        counts = self._stored_pairs()[2]
        sides = [
            slice(end - count, end) for end, count in zip(counts.cumsum(), counts, strict=True)
        ]
        betas, vectors = self.dual_coef_, self.support_vectors_
        return np.array([
            betas[b - 1, sides[a]] @ vectors[sides[a]] + betas[a, sides[b]] @ vectors[sides[b]]
            for a, b in combinations(range(len(counts)), 2)
        ])  # fmt: skip

    def cap_message(self) -> str:
        return f"the solver stopped at max_iter={self.max_iter}; scale the data or lower C"

    def _keep_support(self, solution: Solution) -> np.ndarray:
        """Store the kernel and the support vectors. Returns their positions in the solution."""
        gram, points, machine = solution.gram, solution.points, solution.machine
        support = np.flatnonzero(machine.betas.any(axis=0))
        self.kernel_, self.n_features_in_ = clone(gram.kernel, safe=False), len(points.centre)
        self.support_, self.support_vectors_ = (
            points.source.order[support],
            points.source.values(support),
        )
        # With these, prediction rounds exactly as a search's scoring did.
        self.centre_, self.kernel_shift_, self.kernel_unit_ = points.centre, gram.shift, gram.unit
        return support

    def _stored_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coefficients and biases with LIBSVM's signs, and each class's support vectors."""
        raise NotImplementedError

    def _decide(self, X: Any, *, by_pair: bool = False) -> Iterator[np.ndarray]:
        """What `solver.decide` gives, for one block of rows after another."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        betas, biases, counts = self._stored_pairs()
        # The compiled loops check no bounds, and a stored model may have been damaged.
        n, d, total, centre = len(counts), X.shape[1], counts.sum(), np.array(self.centre_, float)
        shapes = [a.shape for a in (self.support_vectors_, betas, biases, counts, centre)]
        n_lines, n_biases = (n, n) if self.is_one_against_rest else (n - 1, n * (n - 1) // 2)
        expected = [(total, d), (n_lines, total), (n_biases,), (n,), (d,)]
        if shapes != expected or counts.min() < 0:
            raise InputError("the model is damaged: its arrays do not fit together")
        shift, unit = float(self.kernel_shift_), float(self.kernel_unit_)
        gram = Gram(self.kernel_, shift, unit, KernelTable(self.kernel_))
        points = Points(Rows.of(self.support_vectors_), centre)
        machine = solver.Machine(
            np.ascontiguousarray(betas * gram.unit),
            biases.astype(float),
            counts,
            True,
            self.is_one_against_rest,
        )
        starts, budget = np.concatenate([[0], np.cumsum(counts)]), self.limits().max_values
        step = max(1, _VALUES_AT_ONCE // max(d, n))
        for start in range(0, X.shape[0], step):
            queries = Points(Rows.of(dense(X[start : start + step])), centre)
            block = solver.decide(gram, points, starts, machine, queries, budget, by_pair=by_pair)
            yield block[..., : len(queries)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def as_kernel(kernel: KernelFunction | str | None) -> KernelFunction:
    """The kernel that a `kernel` argument stands for."""
    if kernel is None:
        return ImprovedGaussian()
    if isinstance(kernel, str) and kernel in KERNELS:
        return KERNELS[kernel]()
    if isinstance(kernel, type):
        raise InputError(f"kernel must be an object, not a class: write {kernel.__name__}()")
    if not callable(kernel):
        hint = " (scikit-learn's rbf is our gaussian)" if str(kernel) == "rbf" else ""
        raise InputError(
            f"kernel must be callable or one of {', '.join(KERNELS)}, not {kernel!r}{hint}"
        )
    return kernel


def dense(X: Any) -> np.ndarray:
    return X.toarray() if hasattr(X, "toarray") else X
