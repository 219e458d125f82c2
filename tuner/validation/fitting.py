"""Fitting a candidate's model on each fold: our SVMs on a prepared fold, any other by `fit`."""

import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from tuner.models.cells import Cells, fits_one_cell, in_cells, n_support
from tuner.preprocessing import UnitDistanceScaler
from tuner.scoring.metrics import CLASSIFICATION, Metric
from tuner.scoring.predictions import Predictions, positions_in
from tuner.space import Params
from tuner.svm import KernelSVC, KernelSVR
from tuner.svm.base import KernelMachine
from tuner.svm.prepared import PreparedFold
from tuner.svm.tables import KernelTable
from tuner.validation.components import LeadingComponents
from tuner.validation.folds import Folds
from tuner.validation.rows import private_copy, take
from tuner.validation.steps import Step


class FoldModel(NamedTuple):
    """A model fitted on one fold. Our SVMs have already predicted its validation rows."""

    #: Given the training rows, returns the fitted estimator.
    estimator: Callable[[Any], Any]
    started: float
    seconds: float
    predictions: Predictions | None = None
    tie_break: float = 0.0
    cap_message: str = ""
    #: The number of its support vectors, if it is an SVM.
    n_support: int | None = None


class FoldFitter:
    def __init__(self, folds: Folds, model_step: Step, metric: Metric, allows_cells: bool) -> None:
        self._folds, self._step, self._metric = folds, model_step, metric
        self._allows_cells = allows_cells
        # The solver can do two closing steps itself: a slice of components, and unit distance.
        steps = list(folds.steps)
        last = steps[-1] if steps else None
        self._unit_distance = bool(
            last and type(last.template) is UnitDistanceScaler and not last.searched
        )
        del steps[len(steps) - self._unit_distance :]
        last = steps[-1] if steps else None
        self._slice = last if isinstance(last, LeadingComponents) else None
        self._depth = len(steps) - (self._slice is not None)
        self._truths: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def fit_each(self, settings: Params) -> Iterator[FoldModel]:
        """One fold after another, so that the caller may give up in between."""
        base, folds = self._step.base(settings), range(len(self._folds.splits))
        # A subclass may fit or predict otherwise.
        if type(base) in (KernelSVC, KernelSVR) and not self._needs_cells:
            svm = base.with_params(self._step.own(settings))
            table = svm.kernel_table()
            return (self._solve(svm, table, fold, settings) for fold in folds)
        return (self._fit(fold, settings) for fold in folds)

    @cached_property
    def _needs_cells(self) -> bool:
        return self._allows_cells and not fits_one_cell(
            self._folds.y, self._metric.task == CLASSIFICATION
        )

    def _fit(self, fold: int, settings: Params) -> FoldModel:
        start = time.perf_counter()
        data, model = self._folds.after(fold, settings), self._step.build(settings)
        model = in_cells(model, self._folds.y) if self._needs_cells else model
        is_shared = self._folds.steps and not isinstance(model, Cells)  # which writes into nothing
        train = private_copy(data.train) if is_shared else data.train
        y = () if data.y is None else (private_copy(data.y),)
        model.fit(train, *y, **self._folds.fit_params(self._step, fold))
        seconds, cap_message = time.perf_counter() - start, getattr(model, "cap_message_", "")
        return FoldModel(
            lambda _: model, start, seconds, cap_message=cap_message, n_support=n_support(model)
        )

    def _solve(
        self, svm: KernelMachine, table: KernelTable, fold: int, settings: Params
    ) -> FoldModel:
        start = time.perf_counter()
        key = type(svm).__name__, self._folds.signature(settings, self._depth)
        prepared = self._folds.cached(fold, key, partial(self._prepare, svm, settings))
        width = self._slice.count(settings, prepared.width) if self._slice else prepared.width
        fit = prepared.fit(svm, table, width, self._unit_distance)
        seconds, predictions = time.perf_counter() - start, fit.predictions()
        smooth = 0.0
        if predictions.classes is not None:
            smooth = fit.tie_break(predictions.margins, *self._truth(fold, predictions.classes))
        return FoldModel(
            fit.estimator, start, seconds, predictions, smooth, fit.cap_message, fit.n_support
        )

    def _prepare(self, svm: KernelMachine, settings: Params, fold: int) -> PreparedFold:
        train, y, validation, _ = self._folds.after(fold, settings, self._depth, keep=False)
        return PreparedFold(svm, train, y, validation, **self._folds.fit_params(self._step, fold))

    def _truth(self, fold: int, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each validation row's position among the classes, and its share of the score."""
        if fold not in self._truths:
            rows = self._folds.splits[fold][1]
            y = np.ravel(take(self._folds.y, rows))
            weights = take(self._metric.params.get("sample_weight"), rows)
            self._truths[fold] = positions_in(classes, y), self._metric.row_shares(y, weights)
        return self._truths[fold]
