"""Each fold's rows after a pipeline's leading steps, computed once and kept within a budget."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.utils import get_tags

from tuner.preprocessing import PrincipalComponents, UnitDistanceScaler
from tuner.space import Params, Space
from tuner.validation.cache import Cache
from tuner.validation.rows import count_rows, private_copy, take, take_aligned
from tuner.validation.steps import Step, exact_solver, first_components, most_components

Split = tuple[np.ndarray, np.ndarray]
T = TypeVar("T")


class FoldData(NamedTuple):
    """Training and validation rows, and if they are wanted, the fitted steps that made them."""

    train: Any
    validation: Any
    fitted: tuple[Any, ...] = ()


class Folds:
    """The data, its splits, and the steps before the model.

    Everything is fitted on a fold's training rows. The exception is leading steps that say
    ``is_row_wise = True``: they learn nothing, so they see each row once for all folds.

    With `keep_fitted`, each step is fitted as the estimator it is, and kept for the caller.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        splits: Sequence[Split],
        steps: Sequence[Step],
        space: Space,
        *,
        fit_params: Mapping[str, Any],
        is_pairwise: bool,
        keep_fitted: bool,
        cache_size: float,
    ) -> None:
        self.X, self.y, self.splits, self.steps = X, y, splits, steps
        self._fit_params, self._is_pairwise, self._keep_fitted = (
            fit_params,
            is_pairwise,
            keep_fitted,
        )
        self._cache = Cache(cache_size)
        #: For each step, the components to fit if it is a PCA that can be sliced.
        self.most_components = [most_components(step, space) for step in steps]
        self._n_row_wise = 0
        for step in steps:
            if not getattr(step.template, "is_row_wise", False) or step.name in step.searched:
                break
            self._n_row_wise += 1
        #: How many leading steps are the same for all candidates.
        self.n_shared = next((i for i, step in enumerate(steps) if step.searched), len(steps))

        last = steps[-1] if steps else None
        self.ends_in_unit_distance = bool(
            last and type(last.template) is UnitDistanceScaler and not last.searched
        )

    def signature(self, params: Params, depth: int | None = None) -> Hashable:
        """Equal for candidates whose first `depth` steps give the same rows."""
        return tuple(step.signature(params) for step in self.steps[:depth] if step.searched)

    def fit_params(self, step: Step, fold: int) -> dict[str, Any]:
        return self.cut(step.own(self._fit_params), self.splits[fold][0])

    def cut(self, params: Mapping[str, Any], rows: np.ndarray) -> dict[str, Any]:
        return take_aligned(params, rows, count_rows(self.X)) if params else {}

    def raw(self, fold: int) -> FoldData:
        train, validation = self.splits[fold]
        parts = take(self.X, train), take(self.X, validation)
        if self._is_pairwise:  # a precomputed kernel: its columns are training rows too
            return FoldData(*(_columns(part, train) for part in parts))
        return FoldData(*parts)

    def fit_shared(self, fold: int) -> None:
        """Fit what no candidate changes, which includes a PCA that candidates only slice."""
        if self.n_shared < len(self.steps) and self.most_components[self.n_shared]:
            self._whole_pca(fold, {}, self.n_shared)
        elif self.n_shared > self._n_row_wise:
            self.after(fold, {}, self.n_shared)

    def width(self, fold: int, depth: int) -> int:
        """The number of columns after `depth` shared steps."""
        return int(np.shape(self.after(fold, {}, depth).train if depth else self.X)[1])

    def exact_solvers(self, params: Params) -> Params:
        """The settings that make each sliced PCA as exact in a refit as it was in the folds."""
        settings = {}
        for position, step in enumerate(self.steps):
            if (
                self.most_components[position]
                and getattr(step.template, "svd_solver", "") == "auto"
            ):
                rows = self.after(0, params, position).train
                if not sparse.issparse(rows):
                    settings[f"{step.name}__svd_solver"] = exact_solver(
                        step.template, np.shape(rows)
                    )
        return settings

    def after(self, fold: int, params: Params, depth: int | None = None) -> FoldData:
        """The fold after `depth` steps, by default all. The caller must not write into it."""
        depth = len(self.steps) if depth is None else depth
        if depth <= self._n_row_wise:
            return self._split_rows(fold, params, depth)
        step = self.steps[depth - 1]
        if self.most_components[depth - 1] and (cut := self._sliced(fold, params, depth - 1)):
            return cut
        if type(step.base(params)) is UnitDistanceScaler and not self._keep_fitted:
            # Quicker to redo than to keep, once scikit-learn's input checks are left out.
            train, validation, _ = self.after(fold, params, depth - 1)
            if isinstance(train, np.ndarray) and train.dtype == np.float64:
                factor = UnitDistanceScaler.factor_for(train)
                return FoldData(train * factor, validation * factor)

        def compute() -> FoldData:
            return self._fit(step, step.build(params), fold, self.after(fold, params, depth - 1))

        if not self._is_worth_keeping(depth):
            return compute()
        return self._cache.get((fold, depth, self.signature(params, depth)), compute)

    def uncut(
        self, fold: int, params: Params, prepare: Callable[[FoldData], T]
    ) -> tuple[T, int | None]:
        """The fold without a closing slice of components and `UnitDistanceScaler`, and that slice.

        The solver applies both as it packs its rows. What `prepare` makes of the fold is kept.
        """
        depth = len(self.steps) - self.ends_in_unit_distance
        if depth and self.most_components[depth - 1]:
            count = params.get(self.steps[depth - 1].searched[0])
            whole = self._whole_for(count, fold, params, depth - 1)
            if whole is not None:
                key = (fold, "uncut", self.signature(params, depth - 1))
                return self._cache.get(key, lambda: prepare(whole)), count
        key = (fold, "prepared", self.signature(params, depth))
        return self._cache.get(key, lambda: prepare(self.after(fold, params, depth))), None

    def _is_worth_keeping(self, depth: int) -> bool:
        """Not if the next step is the same for all candidates and is itself kept."""
        if depth == len(self.steps):
            return True
        following = self.steps[depth]
        if self.most_components[depth] and depth > self.n_shared:
            return False
        return bool(following.searched) or type(following.template) is UnitDistanceScaler

    def _split_rows(self, fold: int, params: Params, depth: int) -> FoldData:
        if not depth:
            return self.raw(fold)
        rows, fitted = self._all_rows(params, depth)
        train, validation = self.splits[fold]
        return FoldData(take(rows, train), take(rows, validation), fitted)

    def _all_rows(self, params: Params, depth: int) -> tuple[Any, tuple[Any, ...]]:
        def compute() -> tuple[Any, tuple[Any, ...]]:
            rows, fitted = self._all_rows(params, depth - 1)
            step = self.steps[depth - 1].build(params)
            return step.fit_transform(rows), (*fitted, step)

        if not depth:
            return self.X, ()
        return self._cache.get((None, depth, self.signature(params, depth)), compute)

    def _fit(self, step: Step, transformer: Any, fold: int, data: FoldData) -> FoldData:
        train, validation, fitted = data
        if transformer is not None:
            if not type(transformer).__module__.startswith("tuner."):
                train, validation = private_copy(train), private_copy(validation)
            y, fit_params = take(self.y, self.splits[fold][0]), self.fit_params(step, fold)
            if hasattr(transformer, "fit_transform"):
                train = transformer.fit_transform(train, y, **fit_params)
            else:
                train = transformer.fit(train, y, **fit_params).transform(train)
            validation = transformer.transform(validation)
        return FoldData(train, validation, (*fitted, transformer) if self._keep_fitted else ())

    def _whole_pca(self, fold: int, params: Params, position: int) -> FoldData | None:
        """The fold in as many components as any candidate asks for, or None if it is sparse."""

        def compute() -> FoldData | None:
            step, data = self.steps[position], self.after(fold, params, position)
            if sparse.issparse(data.train):
                return None
            pca, shape = clone(step.template), np.shape(data.train)
            if isinstance(pca, PCA):
                pca.set_params(svd_solver=exact_solver(pca, shape))
            if not self._keep_fitted and _has_quicker_twin(pca, data.train):
                pca = PrincipalComponents()
            pca.set_params(n_components=min(self.most_components[position] or 0, *shape))
            return self._fit(step, pca, fold, data)

        return self._cache.get((fold, "whole", position, self.signature(params, position)), compute)

    def _whole_for(self, count: Any, fold: int, params: Params, position: int) -> FoldData | None:
        """The same, unless `count` calls for an ordinary fit or for scikit-learn's own error."""
        if count is None or count < 1 or (whole := self._whole_pca(fold, params, position)) is None:
            return None
        is_too_many = count > whole.train.shape[1] and isinstance(
            self.steps[position].template, PCA
        )
        return None if is_too_many else whole

    def _sliced(self, fold: int, params: Params, position: int) -> FoldData | None:
        count: Any = params.get(self.steps[position].searched[0])
        if (whole := self._whole_for(count, fold, params, position)) is None:
            return None
        fitted = whole.fitted and (*whole.fitted[:-1], first_components(whole.fitted[-1], count))
        leading = slice(count)
        return FoldData(_columns(whole.train, leading), _columns(whole.validation, leading), fitted)


def _columns(data: Any, columns: Any) -> Any:
    if hasattr(data, "iloc"):
        return data.iloc[:, columns]
    return (data if hasattr(data, "shape") else np.asarray(data))[:, columns]


def _has_quicker_twin(pca: Any, X: Any) -> bool:
    """Whether `PrincipalComponents` gives the same scores as this PCA, and much sooner."""
    if type(pca) is not PCA or pca.whiten or not isinstance(X, np.ndarray):
        return False
    has_own_output = vars(pca).keys() != vars(PCA()).keys()  # from `set_output`
    makes_arrays = get_config()["transform_output"] == "default" and not has_own_output
    return makes_arrays and X.shape[1] > 2 * len(X)


def is_pairwise(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise
