"""Each fold's rows after a pipeline's leading steps, computed once and kept within a budget."""

import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, TypeVar

import numpy as np

from tuner.data.splits import Split
from tuner.space import Params
from tuner.validation.cache import Cache
from tuner.validation.rows import count_rows, take, take_aligned, take_columns
from tuner.validation.steps import FoldData, Step

T = TypeVar("T")

#: Megabytes of transformed folds that each worker process may keep.
CACHE_SIZE = 512


@dataclass
class Folds:
    """The data, its splits, and the steps before the model.

    Everything is fitted on a fold's training rows. The exception is leading steps that say
    ``is_row_wise = True``: they learn nothing, so they see each row once for all folds.
    """

    X: Any
    y: Any
    splits: Sequence[Split]
    steps: Sequence[Step]
    all_fit_params: Mapping[str, Any]
    #: Whether X is a precomputed kernel, whose columns are rows too.
    is_pairwise: bool
    keeps_fitted: bool
    cache: Cache = field(default_factory=lambda: Cache(CACHE_SIZE))

    @cached_property
    def n_shared(self) -> int:
        """How many leading steps are the same for all candidates."""
        return len(list(takewhile(lambda step: not step.searched, self.steps)))

    @cached_property
    def _n_row_wise(self) -> int:
        def is_row_wise(step: Step) -> bool:
            return getattr(step.template, "is_row_wise", False) and step.name not in step.searched

        return len(list(takewhile(is_row_wise, self.steps)))

    def signature(self, settings: Params, depth: int) -> Hashable:
        """Equal for candidates whose first `depth` steps give the same rows."""
        return depth, *(step.signature(settings) for step in self.steps[:depth] if step.searched)

    def fit_params(self, step: Step, fold: int) -> dict[str, Any]:
        return self.cut(step.own(self.all_fit_params), self.splits[fold][0])

    def cut(self, params: Mapping[str, Any], rows: np.ndarray) -> dict[str, Any]:
        return take_aligned(params, rows, count_rows(self.X)) if params else {}

    def after(
        self, fold: int, settings: Params, depth: int | None = None, *, keep: bool = True
    ) -> FoldData:
        """The fold after `depth` steps, by default all. The caller must not write into it."""
        depth = len(self.steps) if depth is None else depth
        if depth <= self._n_row_wise:
            return self._split(fold, *self._all_rows(settings, depth))
        step = self.steps[depth - 1]

        def compute(fold: int) -> FoldData:
            # The input of a step that no candidate changes will not be wanted again.
            before = self.after(fold, settings, depth - 1, keep=bool(step.searched))
            if step.transform_only:
                return self._apply_shared_fit(before, fold, settings, depth)
            return step.apply(before, settings, self.fit_params(step, fold))

        if step.is_trivial:
            return compute(fold)
        return self.cached(fold, self.signature(settings, depth), compute, keep=keep)

    def cached(self, fold: int, key: Hashable, compute: Callable[[int], T], keep: bool = True) -> T:
        """A fold's value. Instead of waiting for another thread, this one does a later fold's."""
        for later in range(fold + 1, len(self.splits) if keep else 0):
            if not self.cache.is_busy((fold, key)):
                break
            if not self.cache.is_busy((later, key)):
                with suppress(Exception):  # that fold's turn will meet the same error
                    self.cache.get((later, key), partial(compute, later))
        return self.cache.get((fold, key), partial(compute, fold), keep=keep)

    def _apply_shared_fit(
        self, data: FoldData, fold: int, settings: Params, depth: int
    ) -> FoldData:
        """For a step that is fitted once for all values of some of its parameters."""
        step = self.steps[depth - 1]
        key = self.signature(settings, depth - 1), step.signature(settings, step.transform_only)

        def fit(wanted: int) -> Any:
            rows = data if wanted == fold else self.after(wanted, settings, depth - 1)
            return step.build(settings).fit(rows.train, rows.y, **self.fit_params(step, wanted))

        shared = self.cached(fold, key, fit)
        fitted, own = copy.copy(shared), step.build(settings)
        fitted.set_params(**{name: getattr(own, name) for name in own.transform_only})
        kept = None if data.fitted is None else (*data.fitted, fitted)
        return FoldData(
            fitted.transform(data.train), data.y, fitted.transform(data.validation), kept
        )

    def _all_rows(self, settings: Params, depth: int) -> tuple[Any, tuple[Any, ...]]:
        """All rows after some row-wise steps, and those steps."""

        def compute() -> tuple[Any, tuple[Any, ...]]:
            rows, fitted = self._all_rows(settings, depth - 1)
            step = self.steps[depth - 1].build(settings)
            return step.fit_transform(rows), (*fitted, step)

        return (
            self.cache.get((None, self.signature(settings, depth)), compute)
            if depth
            else (self.X, ())
        )

    def _split(self, fold: int, rows: Any, fitted: tuple[Any, ...]) -> FoldData:
        train, validation = self.splits[fold]
        parts = [take(rows, train), take(rows, validation)]
        if self.is_pairwise:
            parts = [take_columns(part, train) for part in parts]
        return FoldData(
            parts[0], take(self.y, train), parts[1], fitted if self.keeps_fitted else None
        )
