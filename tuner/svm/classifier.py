"""`KernelSVC`, the scikit-learn face of the solver."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tuner.errors import InputError
from tuner.kernels import KernelFunction
from tuner.svm import solver, votes
from tuner.svm.base import KernelMachine, Labels, dense
from tuner.svm.gram import Gram, Points, Rows


class KernelSVC(ClassifierMixin, KernelMachine):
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on X (n_samples, n_features). Rows of weight zero are left out."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        labels = Labels.of(y, sample_weight)
        points = Points(Rows.of(dense(X), labels.order))
        gram = self._gram_for(points)
        machine = self.solve(gram, points, labels)
        self._warn_if_capped(machine)
        return self.adopt(gram, points, labels, machine)

    def solve(self, gram: Gram, points: Points, labels: Labels) -> solver.Machine:
        """Run the solver without storing anything. A search calls this on its prepared folds."""
        limits = self.limits()
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise InputError("decision_function_shape must be 'ovr' or 'ovo'")
        costs = float(self.C) * labels.weights
        if self.class_weight is not None:
            costs *= np.repeat(self._class_factors(labels), np.diff(labels.starts))
        problem = solver.Problem(points, labels.starts, costs, np.zeros(len(costs)), margin=1.0)
        return solver.train(gram, problem, limits)

    def _class_factors(self, labels: Labels) -> np.ndarray:
        counts = np.diff(labels.starts)
        if self.class_weight == "balanced":  # spelled out, as a search needs it for every fit
            return counts.sum() / (len(counts) * counts)
        y = np.repeat(labels.classes, counts)
        factors = compute_class_weight(self.class_weight, classes=labels.classes, y=y)
        if not (factors > 0).all():
            raise InputError("class_weight must be positive for every class")
        return factors

    def adopt(self, gram: Gram, points: Points, labels: Labels, machine: solver.Machine) -> Self:
        """Become the fitted model that `solve` found."""
        support = np.flatnonzero(machine.betas.any(axis=0))
        self._keep_support(gram, points, support)
        self.classes_ = labels.classes
        self.n_support_ = np.diff(support.searchsorted(labels.starts))
        self.dual_coef_ = machine.betas[:, support] * (self._sign / gram.unit)
        self.intercept_ = machine.biases * self._sign
        self.n_iter_ = machine.steps.copy()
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

    def _stored_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.dual_coef_ * self._sign, self.intercept_ * self._sign, self.n_support_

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
        return self.predict_with_margins(X)[1]

    def predict_with_margins(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """`predict` and `margins`, for the price of one."""
        winners, margins = [], []
        for block in self._decide(X):
            winners.append(block[votes.VOTES].argmax(axis=0))
            margins.append(block[votes.MARGIN].T.copy())
        return self.classes_[np.concatenate(winners)], np.concatenate(margins)
