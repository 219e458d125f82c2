"""All that is special about a PCA whose number of components is searched.

It is fitted once per fold, with as many components as any candidate wants. Each takes a slice.
"""

import copy
import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.decomposition import PCA

from tuner.models.model_space import ModelSpace
from tuner.preprocessing import PrincipalComponents
from tuner.space import Choice, Distribution, Integer, Params, Range
from tuner.validation.rows import take_columns
from tuner.validation.steps import FoldData, Step, transformed

_EXACT_SOLVERS = ("auto", "full", "covariance_eigh")
_PER_COMPONENT = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
)


def searched_count(step: Step) -> str | None:
    """The path of a PCA's `n_components`, if that is searched."""
    path = step.path("n_components")
    is_pca = type(step.template) in (PCA, PrincipalComponents) and step.name not in step.searched
    return path if is_pca and path in step.searched else None


def sliced(step: Step, model: ModelSpace) -> list[Step]:
    """A PCA that can be sliced as two steps, the fit and the slice. Any other step as it is."""
    path, pca = searched_count(step), step.template
    if step.searched != [path] or getattr(pca, "svd_solver", "auto") not in _EXACT_SOLVERS:
        return [step]
    ranges = model.space.ranges_of(model.name_at(step.searched[0]))
    counts = [count for kind in ranges for count in _extremes(kind)]
    if any(kind.when for kind in ranges):  # where it is inactive, the PCA's own number holds
        counts.append(pca.n_components)
    if not all(n is None or (isinstance(n, numbers.Integral) and int(n) >= 1) for n in counts):
        return [step]  # such as a share of the variance
    most = math.inf if None in counts else max(counts)
    return [WholePCA(step.name, pca, most), LeadingComponents(step.name, pca, step.searched)]


def _extremes(kind: Range) -> list[Any]:
    return list(kind.values) if isinstance(kind, Choice) else [kind.decode(0), kind.decode(1)]


class WholePCA(Step):
    def __init__(self, name: str, template: Any, most: float) -> None:
        super().__init__(name, template, [])
        self._most = most

    def exact_settings(self, rows: Any) -> Params:
        """What keeps scikit-learn's PCA from picking its randomised solver for these rows."""
        if getattr(self.template, "svd_solver", None) != "auto" or sparse.issparse(rows):
            return {}
        n_rows, n_columns = np.shape(rows)
        is_tall = n_columns <= 1000 and n_rows >= 10 * n_columns
        return {self.path("svd_solver"): "covariance_eigh" if is_tall else "full"}

    def apply(self, data: FoldData, settings: Params, fit_params: Mapping[str, Any]) -> FoldData:
        pca = self.build(self.exact_settings(data.train))
        if data.fitted is None and _has_quicker_twin(pca, data.train):
            pca = PrincipalComponents()
        # ARPACK, which `auto` means for sparse rows, cannot give the last component.
        most = min(np.shape(data.train)) - (getattr(pca, "svd_solver", None) == "auto")
        return transformed(data, pca.set_params(n_components=min(self._most, most)), fit_params)


class LeadingComponents(Step):
    is_trivial = True

    def count(self, settings: Params, available: int) -> int:
        count = settings.get(self.searched[0], self.template.n_components) or available
        if count > available and isinstance(self.template, PCA):
            raise ValueError(f"n_components={count} is more than the {available} that a fold has")
        return min(count, available)

    def apply(self, data: FoldData, settings: Params, fit_params: Mapping[str, Any]) -> FoldData:
        count = self.count(settings, data.train.shape[1])
        fitted = data.fitted and (*data.fitted[:-1], _first_components(data.fitted[-1], count))
        train, validation = (take_columns(X, slice(count)) for X in (data.train, data.validation))
        return FoldData(train, data.y, validation, fitted)


def _has_quicker_twin(pca: Any, X: Any) -> bool:
    """Whether `PrincipalComponents` gives the same scores as this PCA, and much sooner."""
    if type(pca) is not PCA or pca.whiten or not isinstance(X, np.ndarray):
        return False
    has_own_output = vars(pca).keys() != vars(PCA()).keys()  # from `set_output`
    makes_arrays = get_config()["transform_output"] == "default" and not has_own_output
    return makes_arrays and X.shape[1] > 2 * len(X)


def _first_components(pca: Any, count: int) -> Any:
    """A fitted PCA, cut down to its leading components."""
    cut = copy.copy(pca)
    cut.n_components = cut.n_components_ = count
    vars(cut).update({name: v[:count] for name, v in vars(pca).items() if name in _PER_COMPONENT})
    if hasattr(pca, "noise_variance_") and count < pca.n_components_:
        rank = min(pca.n_samples_, pca.n_features_in_)
        unfitted = pca.noise_variance_ * (rank - pca.n_components_)
        cut.noise_variance_ = (pca.explained_variance_[count:].sum() + unfitted) / (rank - count)
    return cut


def at_most(kind: Range, limit: int, share: float) -> Range:
    """A range of components that ends at `limit`, and starts at `share` of that or lower."""
    if isinstance(kind, Distribution) and isinstance(top := kind.decode(1), int) and top > limit:
        kind = Integer(kind.decode(0), top, when=kind.when)
    if isinstance(kind, Integer):
        keeps_steps = kind.step is not None and kind.low <= limit
        low = kind.low if keeps_steps else min(kind.low, math.ceil(share * limit))
        return dataclasses.replace(kind, low=low, high=min(kind.high, limit))
    if isinstance(kind, Choice):
        kept = [v for v in kind.values if not isinstance(v, int | np.integer) or v <= limit]
        return Choice(kept or [limit], when=kind.when)
    return kind
