"""Scoring `KernelSVC` on a fold with nothing but the solver's own work in the way."""

import copy
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from tuner.kernels import Kernel
from tuner.preprocessing import UnitDistanceScaler
from tuner.space import Params
from tuner.svm import KernelSVC, solver, votes
from tuner.svm.base import Labels, as_kernel, dense
from tuner.svm.gram import Gram, Points, Rows
from tuner.validation.folds import FoldData, Folds
from tuner.validation.rows import take
from tuner.validation.steps import Step

#: The metrics that are computed here, since scikit-learn's checks take longer than a small fit.
DIRECT_METRICS = ("accuracy", "balanced_accuracy")


class _Targets(NamedTuple):
    """What a fold's labels and weights come to, for every candidate."""

    labels: Labels
    truth: np.ndarray  # each validation row's position in the classes, or -1 if it is not there
    shares: np.ndarray  # each validation row's part in the score


class SvmFit(NamedTuple):
    """A fold's solution, its score by a direct metric, and how well it kept its margins."""

    gram: Gram
    points: Points
    labels: Labels
    machine: solver.Machine
    score: float
    margin_score: float
    fit_seconds: float


class SvmFolds:
    """Folds laid out for the solver. `fit` gives what `KernelSVC.fit` and `predict` would."""

    def __init__(self, folds: Folds, step: Step, metric: str | None, weights: Any) -> None:
        self._folds, self._step, self._metric, self._weights = folds, step, metric, weights
        self._targets: dict[int, _Targets] = {}
        self._kernel_params: dict[int, tuple[Any, dict[str, Any]]] = {}

    def build(self, params: Params) -> KernelSVC | None:
        """The candidate's model if it is a `KernelSVC`, without the cost of `clone`."""
        base = self._step.base(params)
        if type(base) is not KernelSVC:
            return None
        model, own = copy.copy(base), self._step.own(params)
        for_kernel = {name[8:]: own.pop(name) for name in list(own) if name.startswith("kernel__")}
        if not own.keys() <= vars(model).keys():
            return None
        for name, value in own.items():
            setattr(model, name, value)
        model.kernel = self._kernel(model.kernel, for_kernel)
        return model

    def _kernel(self, given: Any, changes: Mapping[str, Any]) -> Any:
        kernel = as_kernel(given)
        if not isinstance(kernel, Kernel) or any("__" in name for name in changes):
            return clone(kernel, safe=False).set_params(**changes) if changes else kernel
        if id(given) not in self._kernel_params:
            self._kernel_params[id(given)] = (given, kernel.get_params(deep=False))
        return type(kernel)(**self._kernel_params[id(given)][1] | dict(changes))

    def fit(self, model: KernelSVC, fold: int, params: Params) -> SvmFit:
        start = time.perf_counter()
        targets = self._targets.get(fold) or self._targets.setdefault(fold, self._targets_of(fold))
        labels = targets.labels
        (train, validation, factors), count = self._folds.uncut(fold, params, _prepare)
        count = min(count or train.n_features, train.n_features)
        factor = factors[count - 1] if self._folds.ends_in_unit_distance else 1.0
        points = Points(Rows(train.matrix, labels.order, count, factor))
        gram = Gram.suited_to(model.kernel, points)  # type: ignore[arg-type]
        machine = model.solve(gram, points, labels)
        fit_seconds = time.perf_counter() - start
        queries = Points(Rows(validation.matrix, validation.order, count, factor), points.centre)
        tallies = solver.decide(
            gram, points, labels.starts, machine, queries, model.limits().max_values
        )
        score, margin_score = votes.assess(tallies, targets.truth, targets.shares)
        return SvmFit(gram, points, labels, machine, score, margin_score, fit_seconds)

    def _targets_of(self, fold: int) -> _Targets:
        train, validation = self._folds.splits[fold]
        y = np.asarray(self._folds.y)
        y = y.ravel() if y.shape[1:] == (1,) else y
        check_classification_targets(y)
        labels = Labels.of(y[train], **self._folds.fit_params(self._step, fold))
        positions = np.searchsorted(labels.classes, y[validation]).clip(max=len(labels.classes) - 1)
        truth = np.where(labels.classes[positions] == y[validation], positions, -1)
        shares = np.ones(len(truth))
        if self._weights is not None:
            shares = np.array(take(self._weights, validation), dtype=float)
        if self._metric == "balanced_accuracy":
            codes = np.unique(y[validation], return_inverse=True)[1]
            totals = np.bincount(codes, shares)[codes]
            shares = np.divide(shares, totals, out=np.zeros_like(shares), where=totals > 0)
        return _Targets(labels, truth, shares)


def _prepare(data: FoldData) -> tuple[Rows, Rows, list[float]]:
    options = {"accept_sparse": "csr", "dtype": np.float64, "input_name": "X"}
    train, validation = (Rows.of(dense(check_array(part, **options))) for part in data[:2])
    return train, validation, UnitDistanceScaler.leading_factors(train.matrix).tolist()
