"""What a comparison's `spaces`, `kernels` and `optimizers` arguments stand for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from tuner.errors import InputError
from tuner.kernels import KERNELS
from tuner.models.assembly import assemble
from tuner.models.catalogue import create
from tuner.models.model_space import ModelSpace
from tuner.models.space_files import as_model_space, is_estimator_pair, load_space
from tuner.optimizers import OptimizerLike
from tuner.scoring.metrics import CLASSIFICATION

DEFAULT_SPACES = ("improved_gaussian", "gaussian")


def as_list(given: Any) -> list[Any]:
    """One item or several."""
    return list(given) if isinstance(given, list | tuple) else [given]


def check_distinct(names: list[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} {what} are called {name!r}: give each its own name")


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
    check_distinct([model.name for model in found], "spaces")
    if len({model.task for model in found} - {None}) > 1:
        raise InputError("the contenders must all classify, or all do regression")
    return found


def default_contenders(tasks: set[str], has_optimizers: bool) -> list[ModelSpace]:
    """Optimizers are compared on one space."""
    names = (
        DEFAULT_SPACES
        if tasks == {CLASSIFICATION}
        else ("svr",)
        if len(tasks) == 1
        else ("tables", "boosting")
    )
    return list(map(load_space, names[: 1 if has_optimizers else None]))


def _kernel_spaces(given: Sequence[Any]) -> list[ModelSpace]:
    """The first default space with each kernel in turn, so that only the kernel differs."""
    kernels = [create(k, KERNELS, "kernel") if isinstance(k, str) else k for k in given]
    kernels = [kernel() if isinstance(kernel, type) else kernel for kernel in kernels]
    default, svr = load_space(DEFAULT_SPACES[0]), load_space("svr")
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
        parameters |= {"scale_target": True, "C": svr["C"], "epsilon": svr["epsilon"]}
        share = {"component_share": default.component_share}
        for_regression = assemble(name, "svr", steps, parameters).replace(**share)
        spaces.append(model.replace(**share, for_regression=for_regression))
    return spaces
