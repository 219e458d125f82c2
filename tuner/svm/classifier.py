"""`KernelSVC`, the scikit-learn face of the solver."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tuner.errors import InputError
from tuner.kernels import KernelFunction
from tuner.scoring.predictions import Predictions, joined
from tuner.svm import solver, votes
from tuner.svm.base import KernelMachine, Solution, Targets, as_kernel, checked_weights
from tuner.svm.gram import Gram, Points
from tuner.svm.tables import KernelTable


class KernelSVC(ClassifierMixin, KernelMachine):
    """A support vector classifier for any kernel.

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
        The most solver steps for one machine. Reaching it gives a `ConvergenceWarning`.
    cache_size : float
        The most memory for kernel values, in MB, in fitting and in prediction.
    multi_class : "ovo" or "ovr"
        A machine for each pair of classes, as in SVC, or one for each class against the rest. With
        "ovr", `dual_coef_`, `intercept_` and the decisions have an entry for each class.
    decision_function_shape : "ovr" or "ovo"
        As in scikit-learn's SVC.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, n_iter_
        As in scikit-learn's SVC.
    kernel_ : callable
        A copy of the kernel as it was fitted.
    """

    multi_class = "ovo"  # for stored models that lack it

    def __init__(
        self,
        kernel: KernelFunction | str | None = None,
        C: float = 1.0,
        *,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-3,
        max_iter: int = 10_000_000,
        cache_size: float = 256,
        multi_class: str = "ovo",
        decision_function_shape: str = "ovr",
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.multi_class = multi_class
        self.decision_function_shape = decision_function_shape

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on X (n_samples, n_features). Rows of weight zero are left out."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        return self._fit(X, y, sample_weight)

    def targets_of(self, y: np.ndarray, sample_weight: Any = None) -> Targets:
        check_classification_targets(y)
        weights = checked_weights(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        classes, codes, counts = np.unique(y[kept], return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise InputError("an SVM needs two classes with positive sample_weight; got 1 class")
        order = kept[np.argsort(codes, kind="stable")]
        return Targets(classes, order, np.concatenate([[0], np.cumsum(counts)]), weights[order])

    def solve(self, points: Points, targets: Targets, table: KernelTable) -> Solution:
        limits, gram = self.limits(), Gram.suited_to(as_kernel(self.kernel), points, table)
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise InputError("decision_function_shape must be 'ovr' or 'ovo'")
        if self.multi_class not in ("ovo", "ovr"):
            raise InputError(f"multi_class must be 'ovo' or 'ovr', not {self.multi_class!r}")
        if (self.multi_class, self.decision_function_shape) == ("ovr", "ovo"):
            raise InputError("with multi_class='ovr' there are no decisions by pair")
        costs = float(self.C) * targets.weights
        if self.class_weight is not None:
            counts = np.diff(targets.starts)
            costs *= np.repeat(self._class_factors(targets.values, counts), counts)
        # Of two classes, one against the rest is the one pair.
        is_against_rest = self.multi_class == "ovr" and len(targets.values) > 2
        train = solver.train_against_rest if is_against_rest else solver.train
        machine = train(gram, solver.DualProblem(points, targets.starts, costs), limits)
        return Solution(gram, points, targets.starts, machine, limits.max_values)

    def _class_factors(self, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
        if self.class_weight == "balanced":  # spelled out, as a search needs it for every fit
            return counts.sum() / (len(counts) * counts)
        y = np.repeat(classes, counts)
        factors = compute_class_weight(self.class_weight, classes=classes, y=y)
        if not (factors > 0).all():
            raise InputError("class_weight must be positive for every class")
        return factors

    def adopt(self, solution: Solution, targets: Targets) -> Self:
        support, machine = self._keep_support(solution), solution.machine
        self.classes_ = targets.values
        self.n_support_ = np.diff(support.searchsorted(targets.starts))
        self.dual_coef_ = machine.betas[:, support] * (self._sign / solution.gram.unit)
        self.intercept_ = machine.biases * self._sign
        self.n_iter_ = machine.steps.copy()
        return self

    def read_tallies(self, tallies: np.ndarray, targets: Targets) -> Predictions:
        return _predictions(tallies, targets.values)

    @classmethod
    def warm_up(cls) -> None:
        """Compile the solver, or load it from Numba's cache."""
        X, y = np.eye(2), np.arange(2)
        votes.smooth_accuracy(cls().fit(X, y).margins(X), y, np.ones(2))

    @property
    def is_one_against_rest(self) -> bool:
        """As it was fitted: by pairs, `dual_coef_` has a row fewer than there are classes."""
        return hasattr(self, "classes_") and len(self.dual_coef_) == len(self.classes_)

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn's signs are the opposite of LIBSVM's."""
        return -1 if len(self.classes_) == 2 else 1

    def _stored_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.dual_coef_ * self._sign, self.intercept_ * self._sign, self.n_support_

    def predict(self, X: Any) -> np.ndarray:
        """The class of the most pairs won, or of the greatest decision. Ties go to the first."""
        winners = [block[votes.VOTES].argmax(axis=0) for block in self._decide(X)]
        return self.classes_[np.concatenate(winners)]

    def decision_function(self, X: Any) -> np.ndarray:
        """Shape (n_samples,) for two classes, otherwise by `decision_function_shape`."""
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return self.margins(X)[:, 1]
        if self.is_one_against_rest:
            return self.margins(X)
        if self.decision_function_shape == "ovo":
            return np.hstack(list(self._decide(X, by_pair=True))).T
        # Votes, with ties broken by a confidence squeezed into (-1/3, 1/3).
        blocks = [won + total / (3 * (np.abs(total) + 1)) for won, total, _ in self._decide(X)]
        return np.hstack(blocks).T

    def margins(self, X: Any) -> np.ndarray:
        """Each class's decision against its best rival or the rest: (n_samples, n_classes)."""
        return np.hstack([block[votes.MARGIN].copy() for block in self._decide(X)]).T.copy()

    def predict_all(self, X: Any) -> Predictions:
        """`predict` and `margins`, for the price of one."""
        return joined([_predictions(block, self.classes_) for block in self._decide(X)])


def _predictions(tallies: np.ndarray, classes: np.ndarray) -> Predictions:
    winners = tallies[votes.VOTES].argmax(axis=0)
    return Predictions(classes[winners], classes, tallies[votes.MARGIN].T.copy())
