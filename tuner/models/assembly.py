"""From the names of a model, its steps and their parameters to a `ModelSpace`."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import clone

from tuner.errors import InputError
from tuner.faces import Flatten, Images
from tuner.kernels import KERNELS
from tuner.model import TunedModel
from tuner.models.adapters import adapted, parameter_names, takes_any_parameter
from tuner.models.catalogue import IMAGE_STEPS, MODELS, STEPS, create
from tuner.models.model_space import ModelSpace
from tuner.preprocessing import TableEncoder
from tuner.space import Choice, Range, Space
from tuner.space.ranges import as_json
from tuner.svm.base import KernelMachine

_LIBSVM_KERNELS = ("linear", "poly", "rbf", "sigmoid")  # other models know these by name


def assemble(
    name: str, model: str, steps: Sequence[str], parameters: Mapping[str, Any]
) -> ModelSpace:
    """`parameters` holds ranges and fixed values.

    Each name must belong to one step, the model or its kernel; ``step__name`` settles a clash.
    """
    pipeline, parameters = _pipeline(model, list(steps)), dict(parameters)
    if isinstance(pipeline[-1], KernelMachine):
        parameters.setdefault("kernel", "improved_gaussian")
    kernels = _kernels(parameters, pipeline[-1])
    for label, kernel in kernels.items():
        if getattr(kernel, "non_negative", False):
            if "pca" in steps:
                raise InputError(f"the kernel {label} takes nothing negative: remove the step pca")
            parameters.setdefault("scaling", "minmax")

    paths, ranges, settings = {}, {}, {}
    for key, given in parameters.items():
        owners = [label for label, kernel in kernels.items() if key in kernel.get_params()]
        path = f"model__kernel__{key}" if owners else _path(key, pipeline, kernels)
        if path.split("__")[0] not in pipeline.named_steps:
            continue  # images have no columns to scale
        paths[key] = path
        if isinstance(given, Range):
            # A kernel's parameter is active only for the kernels that have it.
            is_partial = 0 < len(owners) < getattr(parameters.get("kernel"), "size", 1)
            when = dict(given.when or {})
            ranges[key] = given.only_when(
                when | {"kernel": when.get("kernel", owners)} if is_partial else when
            )
        elif not owners:
            settings[key] = given
        else:
            for label in owners:
                kernels[label].set_params(**{key: given})

    fixed = {key: as_json(v) for key, v in parameters.items() if not isinstance(v, Range)}
    declared = parameter_names(pipeline[-1])
    own = {key: path.split("__")[1] for key, path in paths.items() if path.startswith("model__")}
    undeclared = [key for key in own if own[key] not in declared]
    assembled = ModelSpace(
        name, pipeline, Space(ranges), paths, kernels,
        description={"model": model, "steps": list(steps), "fixed": fixed},
        may_weigh_classes="class_weight" in set(declared) - set(own.values()),
        notices=[f"{key} is passed to {model} unchecked" for key in undeclared],
    )  # fmt: skip
    # A search seeds whatever the file has not.
    seeds = [path for path in pipeline.get_params() if path.endswith("__random_state")]
    pipeline.set_params(**dict.fromkeys(seeds)).set_params(**assembled.translate(settings))
    return assembled


def _pipeline(model: str, names: list[str]) -> TunedModel:
    """For images if it has a step that takes them, otherwise for a table."""
    steps = [(name, adapted(create(name, STEPS, "step"))) for name in names]
    steps = [(name.split(":")[-1].lower(), step) for name, step in steps]
    steps.append(("model", adapted(create(model, MODELS, "model"))))
    for name, step in steps:
        if not hasattr(step, "predict" if name == "model" else "transform"):
            raise InputError(f"{type(step).__name__} cannot be {name!r} in a pipeline")
    if len(dict(steps)) < len(steps):
        raise InputError("steps: each step may appear once")
    count = sum(name in IMAGE_STEPS for name, _ in steps)
    if any(name not in IMAGE_STEPS for name, _ in steps[:count]):
        raise InputError(f"steps: {', '.join(IMAGE_STEPS)} must come before the others")
    if "encoder" in names[count + 1 :]:
        raise InputError("steps: encoder must come before the others")
    if names[:1] == ["encoder"]:  # it takes the place of the plain one
        return TunedModel(steps)
    if not count:
        return TunedModel([("columns", TableEncoder()), *steps])
    return TunedModel(
        [("images", Images(())), *steps[:count], ("flatten", Flatten()), *steps[count:]]
    )


def _kernels(parameters: Mapping[str, Any], model: Any) -> dict[str, Any]:
    """An object for each of the kernels that the parameters name."""
    given = parameters.get("kernel")
    names = given.values if isinstance(given, Choice) else [given] if given else []
    kernels = {
        str(name): clone(name) if callable(name) else create(name, KERNELS, "kernel")
        for name in names
        if isinstance(model, KernelMachine) or name not in _LIBSVM_KERNELS
    }
    for name, kernel in kernels.items():
        if not callable(kernel):
            raise InputError(f"the kernel {name!r} must be a subclass of tuner.kernels.Kernel")
    return kernels


def _path(name: str, pipeline: TunedModel, kernels: Mapping[str, Any]) -> str:
    steps = dict(pipeline.named_steps)
    if isinstance(pipeline[0], Images):
        steps["columns"] = TableEncoder()
    paths = {
        f"{label}__{own}": own for label, step in steps.items() for own in parameter_names(step)
    }
    found = [path for path, own in paths.items() if name in (own, path)]
    if len(found) > 1:
        raise InputError(f"{name}: several steps have it; write {' or '.join(found)}")
    if not found and takes_any_parameter(pipeline[-1]):  # as LightGBM takes `verbose`
        return f"model__{name.removeprefix('model__')}"
    if not found:
        known = [*paths.values(), *(own for k in kernels.values() for own in k.get_params())]
        near = difflib.get_close_matches(name, known, 3) or sorted(set(known))
        raise InputError(f"{name}: no step, model or kernel has it (try {', '.join(near)})")
    return found[0]
