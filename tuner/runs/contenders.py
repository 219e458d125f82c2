"""What a comparison's `spaces` and `kernels` arguments stand for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.kernels import KERNELS
from tuner.runs.catalogue import create
from tuner.runs.model_space import ModelSpace
from tuner.runs.space_files import load_space
from tuner.runs.tuning import OwnModel

Contender = ModelSpace | OwnModel
DEFAULT_SPACES = ("improved_gaussian", "gaussian")


def as_list(given: Any) -> list[Any]:
    """One item or several."""
    return list(given) if isinstance(given, list | tuple) else [given]


def contenders(spaces: Any, kernels: Any) -> list[Contender]:
    spaces = [spaces] if _is_own_model(spaces) else spaces
    if isinstance(spaces, Mapping) and not isinstance(spaces, ModelSpace):
        found = [_contender(given, str(name)) for name, given in spaces.items()]
    else:
        found = [
            _contender(given, None)
            for given in as_list(spaces or ([] if kernels else DEFAULT_SPACES))
        ]
    found += _kernel_spaces(as_list(kernels))
    if len({contender.is_regression for contender in found}) > 1:
        raise InputError("the contenders must all classify, or all do regression")
    return found


def _is_own_model(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and hasattr(given[0], "fit")


def _contender(given: Any, name: str | None) -> Contender:
    if _is_own_model(given):
        return OwnModel(name or type(given[0]).__name__, *given)
    if isinstance(given, str | Path):
        given = load_space(given)
    if not isinstance(given, ModelSpace):
        raise InputError(
            f"a space is a name, a file or a pair (estimator, ranges), not {given!r:.60}"
        )
    return given.changed(name) if name else given


def _kernel_spaces(given: Sequence[Any]) -> list[ModelSpace]:
    """The default space with each kernel in turn, so that only the kernel differs."""
    kernels = [create(k, KERNELS, "kernel") if isinstance(k, str) else k for k in given]
    kernels = [kernel() if isinstance(kernel, type) else kernel for kernel in kernels]
    default = load_space(DEFAULT_SPACES[0])
    steps, shared = default.steps, {name: default[name] for name in ("C", "n_components")}
    if any(getattr(kernel, "non_negative", False) for kernel in kernels):
        steps, shared = ["unit_distance"], {"C": default["C"], "scaling": "minmax"}  # type: ignore[dict-item]
    spaces = []
    for source, kernel in zip(given, kernels, strict=True):
        name = source.split(":")[-1] if isinstance(source, str) else type(kernel).__name__
        if not isinstance(source, str) and [type(k) for k in kernels].count(type(kernel)) > 1:
            name = repr(kernel)
        if not hasattr(kernel, "ranges") or (kernel.get_params() and not kernel.ranges):
            raise InputError(
                f"the kernel {name} declares no ranges: add, say, "
                'ranges = {"scale": Real(0.1, 10, log=True)} to its class, or use a space file'
            )
        parameters = {
            "kernel": source if isinstance(source, str) else kernel,
            **kernel.ranges,
            **shared,
        }
        spaces.append(ModelSpace(name, "svm", steps, parameters, None, default.component_share))
    return spaces
