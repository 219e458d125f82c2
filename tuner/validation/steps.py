"""An estimator seen as a chain of steps, and which searched parameters reach each step."""

import copy
import numbers
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline

from tuner.model import TunedModel
from tuner.preprocessing import PrincipalComponents
from tuner.space import Choice, Distribution, Integer, Params, Range, Space
from tuner.space.ranges import as_json

_EXACT_SOLVERS = ("auto", "full", "covariance_eigh")


class Step:
    """One step of a pipeline, or with no `name` the whole estimator."""

    def __init__(self, name: str, template: Any, searched: Iterable[str]) -> None:
        self.name, self.template = name, template
        self._prefix = f"{name}__" if name else ""
        #: The searched parameters that reach this step, under their full names.
        self.searched = [n for n in searched if n == name or n.startswith(self._prefix)]

    def own(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """The entries meant for this step, under the names that it knows them by."""
        size = len(self._prefix)
        return {name[size:]: v for name, v in params.items() if name.startswith(self._prefix)}

    def base(self, params: Params) -> Any:
        """The step's estimator, which a candidate may replace. Not a copy."""
        return params.get(self.name, self.template)

    def build(self, params: Params) -> Any:
        """A new estimator with a candidate's parameters, or None for a step that is skipped."""
        base = self.base(params)
        if base is None or isinstance(base, str):
            return None
        return configured(base, self.own(params))

    def signature(self, params: Params) -> Hashable:
        """Equal for candidates that configure this step alike."""
        return tuple(_identity(params[name]) if name in params else None for name in self.searched)


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """A clone with parameters set. Those are cloned too, as they may be estimators themselves."""
    return clone(estimator).set_params(**clone(dict(params), safe=False))


def settings_of(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters as JSON that changes when they do, to guard a resumed run."""

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return joblib.hash(value)
        if code := getattr(value, "__code__", None):
            return joblib.hash((code.co_code, code.co_names, as_json(code.co_consts)))
        return as_json(value)

    return {name: describe(value) for name, value in estimator.get_params().items()}


def _identity(value: Any) -> Hashable:
    # Anything but a number is one of the space's own objects, which live as long as the study.
    return (type(value), value) if isinstance(value, numbers.Number | str) else id(value)


def steps_of(estimator: Any, searched: list[str], *, divisible: bool = True) -> list[Step]:
    """The estimator's steps, or the estimator as one step if they cannot be fitted separately."""
    # Another subclass, such as imbalanced-learn's, may resample between steps or predict otherwise.
    if divisible and type(estimator) in (Pipeline, TunedModel):
        steps = [Step(name, step, searched) for name, step in estimator.steps]
        if sum(len(step.searched) for step in steps) == len(searched):
            return steps
    return [Step("", estimator, searched)]


def most_components(step: Step, space: Space) -> int | None:
    """The greatest `n_components` asked of a PCA that can be fitted once and sliced, else None."""
    pca, name = step.template, f"{step.name}__n_components"
    is_exact = type(pca) is PCA and pca.svd_solver in _EXACT_SOLVERS
    if step.searched != [name] or not (is_exact or type(pca) is PrincipalComponents):
        return None
    bounds = [_greatest_count(kind) for kind in space.ranges_of(name)]
    return None if None in bounds else max(bound for bound in bounds if bound is not None)


def _greatest_count(kind: Range) -> int | None:
    if isinstance(kind, Choice):
        counts = [value for value in kind.values if value is not None]
        are_counts = all(isinstance(value, numbers.Integral) for value in counts)
        return int(max(counts)) if counts and are_counts else None
    is_whole = isinstance(kind, Integer | Distribution) and isinstance(kind.decode(1), int)
    return int(kind.decode(1)) if is_whole else None


def exact_solver(pca: PCA, shape: tuple[int, ...]) -> str:
    """The solver that `auto` stands for once it may not be the randomised one."""
    if pca.svd_solver != "auto":
        return str(pca.svd_solver)
    return "covariance_eigh" if shape[1] <= 1000 and shape[0] >= 10 * shape[1] else "full"


def first_components(pca: Any, count: int) -> Any:
    """A fitted PCA, cut down to its leading components."""
    cut = copy.copy(pca)
    cut.n_components = cut.n_components_ = count
    for name in (
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
    ):
        if hasattr(pca, name):
            setattr(cut, name, getattr(pca, name)[:count])
    if hasattr(pca, "noise_variance_") and count < pca.n_components_:
        rank = min(pca.n_samples_, pca.n_features_in_)
        rest = pca.explained_variance_[count:].sum() + pca.noise_variance_ * (
            rank - pca.n_components_
        )
        cut.noise_variance_ = rest / (rank - count)
    return cut
