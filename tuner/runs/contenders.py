"""What a comparison's `data`, `spaces`, `kernels` and `optimizers` arguments stand for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tuner.data import Dataset
from tuner.errors import InputError
from tuner.kernels import KERNELS
from tuner.models.assembly import assemble
from tuner.models.catalogue import create
from tuner.models.model_space import ModelSpace
from tuner.models.space_files import as_model_space, is_estimator_pair, load_space
from tuner.optimizers import OptimizerLike
from tuner.runs.options import Options
from tuner.runs.problem import read_data

DEFAULT_SPACES = ("improved_gaussian", "gaussian")


def as_list(given: Any) -> list[Any]:
    """One item or several."""
    return list(given) if isinstance(given, list | tuple) else [given]


def _check_distinct(names: list[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} {what} are called {name!r}: give each its own name")


def read_all(
    data: Any, options: Options, task: str | None
) -> dict[str, tuple[Dataset, Dataset | None]]:
    is_pair = isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) >= 2
    sources = (
        list(data.values()) if isinstance(data, Mapping) else [data] if is_pair else as_list(data)
    )
    if not sources or (options.test is not None and len(sources) > 1):
        raise InputError("give one data set with --test, or any number without it")
    read = [read_data(source, options, task) for source in sources]
    names = [str(name) for name in data] if isinstance(data, Mapping) else [d.name for d, _ in read]
    if len(set(names)) < len(names) and all(isinstance(source, str | Path) for source in sources):
        names = [str(source) for source in sources]
    _check_distinct(names, "data sets")
    if len({rows.schema.classes is None for rows, _ in read}) > 1:
        raise InputError("some targets are classes and some are quantities: choose one --task")
    return dict(zip(names, read, strict=True))


def named_optimizers(given: Any) -> Mapping[str, OptimizerLike]:
    if not given:
        raise InputError("give at least one optimizer")
    if isinstance(given, Mapping):
        return given
    return {getattr(one, "__name__", str(one).split(":")[-1]): one for one in as_list(given)}


def contenders(spaces: Any, kernels: Any) -> list[ModelSpace]:
    """Those that the user has named, which may be none."""
    if isinstance(spaces, Mapping) and not isinstance(spaces, ModelSpace):
        found = [as_model_space(given).replace(name=str(name)) for name, given in spaces.items()]
    else:
        spaces = [spaces] if is_estimator_pair(spaces) else spaces
        found = list(map(as_model_space, as_list(spaces or [])))
    found += _kernel_spaces(as_list(kernels))
    _check_distinct([model.name for model in found], "spaces")
    if len({model.task for model in found} - {None}) > 1:
        raise InputError("the contenders must all classify, or all do regression")
    return found


def default_contenders(data: Dataset) -> list[ModelSpace]:
    return list(map(load_space, ["svr"] if data.schema.classes is None else DEFAULT_SPACES))


def _kernel_spaces(given: Sequence[Any]) -> list[ModelSpace]:
    """The first default space with each kernel in turn, so that only the kernel differs."""
    kernels = [create(k, KERNELS, "kernel") if isinstance(k, str) else k for k in given]
    kernels = [kernel() if isinstance(kernel, type) else kernel for kernel in kernels]
    default = load_space(DEFAULT_SPACES[0])
    steps = default.description["steps"]
    shared: dict[str, Any] = {name: default[name] for name in ("C", "n_components")}
    if any(getattr(kernel, "non_negative", False) for kernel in kernels):
        steps, shared = ["unit_distance"], {"C": default["C"], "scaling": "minmax"}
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
        model = assemble(name, "svm", steps, parameters)
        spaces.append(model.replace(component_share=default.component_share))
    return spaces
