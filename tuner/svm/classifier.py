"""`KernelSVC`, the scikit-learn face of the solver."""

import numbers
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tuner.errors import InputError
from tuner.kernels import KERNELS, ImprovedGaussian, KernelFunction
from tuner.svm import solver, votes
from tuner.svm.gram import Frame, Gram, Points

_VALUES_AT_ONCE = 2**19  # of the rows to predict, which are converted a block at a time


class IterationCapWarning(ConvergenceWarning):
    """The solver stopped at `max_iter` on at least one pair of classes."""


class Labels(NamedTuple):
    """The order that sorts rows by class, as the solver wants them, and what follows from it."""

    classes: np.ndarray
    order: np.ndarray
    starts: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, sample_weight: Any = None) -> "Labels":
        weights = _checked_weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        classes, codes, counts = np.unique(y[kept], return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise InputError("an SVM needs two classes or more with positive weight; got 1 class")
        order = kept[np.argsort(codes, kind="stable")]
        return cls(classes, order, np.concatenate([[0], np.cumsum(counts)]), weights[order])


class TrainingSet(NamedTuple):
    """Rows laid out for the solver. It depends on none of the model's parameters."""

    points: Points
    labels: Labels

    @classmethod
    def of(cls, X: np.ndarray, labels: Labels) -> "TrainingSet":
        rows = X[labels.order]
        return cls(Points(rows, Frame.of(rows)), labels)


def _checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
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


class KernelSVC(ClassifierMixin, BaseEstimator):
    """A support vector classifier for any kernel, one class against one.

    Parameters
    ----------
    kernel : Kernel, callable ``kernel(X, Y)`` or name, default ``ImprovedGaussian()``
    C : float
        The price of a margin violation.
    class_weight : dict, "balanced" or None
        Multiplies C for each class.
    tol : float
        The stopping tolerance, as in LIBSVM.
    max_iter : int
        The most solver steps for one pair of classes. Reaching it gives a `ConvergenceWarning`.
    cache_size : float
        The most memory for kernel values, in MB, in fitting and in prediction.
    decision_function_shape : "ovr" or "ovo"
        As in scikit-learn's SVC.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, n_iter_
        As in scikit-learn's SVC.
    kernel_ : callable
        A copy of the kernel as it was fitted.
    """

    def __init__(
        self,
        kernel: KernelFunction | str | None = None,
        C: float = 1.0,
        *,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-3,
        max_iter: int = 10_000_000,
        cache_size: float = 256,
        decision_function_shape: str = "ovr",
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.decision_function_shape = decision_function_shape

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``kernel__sigma`` also reaches a default or named kernel."""
        if any(name.startswith("kernel__") for name in params):
            # A copy, because the kernel may be one of a search's choices.
            params["kernel"] = clone(as_kernel(params.get("kernel", self.kernel)), safe=False)
        return super().set_params(**params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on X (n_samples, n_features). Rows of weight zero are left out."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        training = TrainingSet.of(dense(X), Labels.of(y, sample_weight))
        kernel = clone(as_kernel(self.kernel), safe=False)
        gram = Gram(kernel, training.points.frame)
        machine = self.solve(training, gram)
        if not machine.converged:
            warnings.warn(self.cap_message(), IterationCapWarning, stacklevel=2)
        return self.adopt(training, gram, machine)

    def solve(self, training: TrainingSet, gram: Gram) -> solver.Machine:
        """Run the solver without storing anything. A search calls this on its prepared folds."""
        for name in ("C", "tol", "max_iter", "cache_size"):
            value = getattr(self, name)
            if not isinstance(value, numbers.Real) or not 0 < float(value) < np.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}")
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise InputError("decision_function_shape must be 'ovr' or 'ovo'")
        _, _, starts, weights = training.labels
        costs = float(self.C) * weights
        if self.class_weight is not None:
            costs *= np.repeat(self._class_factors(training.labels), np.diff(starts))
        limits = solver.Limits(float(self.tol), int(self.max_iter), self.max_kernel_values)
        return solver.train(gram, training.points, starts, costs, limits)

    def _class_factors(self, labels: Labels) -> np.ndarray:
        counts = np.diff(labels.starts)
        if self.class_weight == "balanced":  # spelled out, as a search needs it for every fit
            return counts.sum() / (len(counts) * counts)
        y = np.repeat(labels.classes, counts)
        factors = compute_class_weight(self.class_weight, classes=labels.classes, y=y)
        if not (factors > 0).all():
            raise InputError("class_weight must be positive for every class")
        return factors

    def adopt(self, training: TrainingSet, gram: Gram, machine: solver.Machine) -> Self:
        """Become the fitted model that `solve` found."""
        points, labels = training
        support = np.flatnonzero(machine.betas.any(axis=0))
        self.kernel_ = gram.kernel
        self.classes_ = labels.classes
        self.n_features_in_ = points.values.shape[1]
        self.support_ = labels.order[support]
        self.support_vectors_ = points.values[support]
        self.n_support_ = np.diff(support.searchsorted(labels.starts))
        self.dual_coef_ = machine.betas[:, support] * (self._sign / gram.unit)
        self.intercept_ = machine.biases * self._sign
        self.n_iter_ = machine.steps.copy()
        # Prediction rounds exactly as the search's scoring did only if it has the same frame.
        self.frame_ = tuple(points.frame)
        return self

    @classmethod
    def warm_up(cls) -> None:
        """Compile the solver, or load it from Numba's cache."""
        X, y = np.eye(2), np.arange(2)
        votes.assess(next(cls().fit(X, y)._decide(X)).copy(), y, np.ones(2))

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn's signs are the opposite of LIBSVM's."""
        return -1 if len(self.classes_) == 2 else 1

    @property
    def max_kernel_values(self) -> int:
        return int(self.cache_size * 2**20) // 4

    def cap_message(self) -> str:
        return f"the solver stopped at max_iter={self.max_iter}; scale the data or lower C"

    def predict(self, X: Any) -> np.ndarray:
        """The class that wins the most pairs. A tie goes to the first, as in LIBSVM."""
        winners = [block[votes.VOTES].argmax(axis=0) for block in self._decide(X)]
        return self.classes_[np.concatenate(winners)]

    def decision_function(self, X: Any) -> np.ndarray:
        """Shape (n_samples,) for two classes, otherwise by `decision_function_shape`."""
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return self.margins(X)[:, 1]
        if self.decision_function_shape == "ovo":
            return np.hstack(list(self._decide(X, by_pair=True))).T
        # Votes, with ties broken by a confidence squeezed into (-1/3, 1/3).
        blocks = [won + total / (3 * (np.abs(total) + 1)) for won, total, _ in self._decide(X)]
        return np.hstack(blocks).T

    def margins(self, X: Any) -> np.ndarray:
        """Each class's decision against its strongest rival, shape (n_samples, n_classes)."""
        return np.hstack([block[votes.MARGIN].copy() for block in self._decide(X)]).T

    def _decide(self, X: Any, *, by_pair: bool = False) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        self._check_shapes()
        frame = Frame(*self.frame_)
        gram, points = Gram(self.kernel_, frame), Points(self.support_vectors_, frame)
        betas = np.ascontiguousarray(self.dual_coef_ * (self._sign * gram.unit))
        machine = solver.Machine(betas, self.intercept_ * self._sign, self.n_iter_, True)
        starts = np.concatenate([[0], np.cumsum(self.n_support_)])
        step = max(1, _VALUES_AT_ONCE // max(X.shape[1], len(self.classes_)))
        for start in range(0, X.shape[0], step):
            queries = Points(dense(X[start : start + step]), frame)
            block = solver.decide(
                gram, points, starts, machine, queries, self.max_kernel_values, by_pair=by_pair
            )
            yield block[..., : len(queries)]

    def _check_shapes(self) -> None:
        """The compiled loops check no bounds, and a stored model may have been damaged."""
        n, d, n_support = len(self.classes_), self.n_features_in_, self.n_support_.sum()
        arrays = (self.support_vectors_, self.dual_coef_, self.intercept_, self.n_support_, self.frame_[0])
        expected = [(n_support, d), (n - 1, n_support), (n * (n - 1) // 2,), (n,), (d,)]
        if [array.shape for array in arrays] != expected or self.n_support_.min() < 0:
            raise InputError("the model is damaged: its arrays do not fit together")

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
        raise InputError(f"kernel must be callable or one of {', '.join(KERNELS)}, not {kernel!r}")
    return kernel


def dense(X: Any) -> np.ndarray:
    return X.toarray() if hasattr(X, "toarray") else X
