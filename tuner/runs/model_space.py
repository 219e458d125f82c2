"""A space together with the pipeline that it searches."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import clone, is_regressor

from tuner.errors import InputError
from tuner.faces import Flatten, Images
from tuner.kernels import KERNELS
from tuner.model import TunedModel
from tuner.preprocessing import TableEncoder
from tuner.runs.blueprint import Blueprint, with_condition
from tuner.runs.catalogue import IMAGE_STEPS, MODELS, STEPS, create
from tuner.space import Choice, Range, Space
from tuner.space.ranges import as_json
from tuner.svm.base import KernelMachine

_LIBSVM_KERNELS = ("linear", "poly", "rbf", "sigmoid")  # other models know these by name


def input_steps(image_shape: Sequence[int] | None) -> list[tuple[str, Any]]:
    """What turns a data set's X into rows of numbers."""
    if image_shape is None:
        return [("columns", TableEncoder())]
    return [("images", Images(tuple(image_shape))), ("flatten", Flatten())]


class ModelSpace(Space):
    """Ranges under short names, and the model and steps that they belong to.

    `parameters` holds ranges and fixed values. Each name must belong to one step, the model or its
    kernel; ``step__name`` settles a clash. `folder` is where the user's own classes may lie.
    """

    def __init__(
        self,
        name: str,
        model: str,
        steps: Sequence[str],
        parameters: Mapping[str, Any],
        folder: str | None = None,
        component_share: float = 1.0,
    ) -> None:
        self.name, self.model, self.steps, self.folder = name, model, list(steps), folder
        self.parameters, self.component_share = dict(parameters), component_share
        objects = dict(self._create_steps([1, 1] if self.needs_images else None))
        self.is_regression = is_regressor(objects["model"])
        self._kernels = self._create_kernels(objects["model"])
        self._paths = {name: self._path(name, objects) for name in self.parameters}
        self.fixed = {k: v for k, v in self.parameters.items() if not isinstance(v, Range)}
        searched = {k: v for k, v in self.parameters.items() if isinstance(v, Range)}
        super().__init__({name: self._for_its_kernels(name, r) for name, r in searched.items()})
        self.has_free_class_weight = (
            "class_weight" in objects["model"].get_params() and "class_weight" not in parameters
        )

    @property
    def needs_images(self) -> bool:
        return any(isinstance(step, str) and step in IMAGE_STEPS for step in self.steps)

    def changed(self, name: str | None = None, **parameters: Any) -> "ModelSpace":
        """A copy with more, or other, ranges and fixed values."""
        merged = self.parameters | parameters
        return ModelSpace(
            name or self.name, self.model, self.steps, merged, self.folder, self.component_share
        )

    def describe_model(self) -> dict[str, Any]:
        fixed = {name: as_json(value) for name, value in self.fixed.items()}
        return {"model": self.model, "steps": self.steps, "fixed": fixed}

    def blueprint(self, image_shape: Sequence[int] | None = None, seed: int = 0) -> Blueprint:
        """The pipeline for a table, or for images of a shape."""
        if self.needs_images and image_shape is None:
            raise InputError(f"the space {self.name} needs a folder of images, not a table")
        pipeline = TunedModel(self._create_steps(image_shape))
        # A forest, say, must not differ between a trial, its repeat and the saved model.
        pipeline.set_params(
            **{k: seed for k in pipeline.get_params() if k.endswith("__random_state")}
        )
        applies = {
            k: path.split("__")[0] in pipeline.named_steps for k, path in self._paths.items()
        }
        ranges = {name: kind for name, kind in self.items() if applies[name]}
        blueprint = Blueprint(
            pipeline, Space(ranges), self._paths, self._kernels, self.component_share
        )
        fixed = {k: v for k, v in self.fixed.items() if applies[k] and not self._owners(k)}
        pipeline.set_params(**blueprint.translate(fixed))
        return blueprint

    def _create_steps(self, image_shape: Sequence[int] | None) -> list[tuple[str, Any]]:
        steps = [(name, create(name, STEPS, "step")) for name in self.steps]
        steps = [(name.split(":")[-1].lower(), step) for name, step in steps]
        steps.append(("model", create(self.model, MODELS, "model")))
        for name, step in steps:
            if not hasattr(step, "predict" if name == "model" else "transform"):
                raise InputError(f"{type(step).__name__} cannot be {name!r} in a pipeline")
        if len(dict(steps)) < len(steps):
            raise InputError("steps: each step may appear once")
        count = sum(name in IMAGE_STEPS for name, _ in steps)
        if any(name not in IMAGE_STEPS for name, _ in steps[:count]):
            raise InputError(f"steps: {', '.join(IMAGE_STEPS)} must come before the others")
        first, *rest = input_steps(image_shape)
        return [first, *steps[:count], *rest, *steps[count:]]

    def _create_kernels(self, model: Any) -> dict[str, Any]:
        is_ours = isinstance(model, KernelMachine)
        if is_ours:
            self.parameters.setdefault("kernel", "improved_gaussian")
        given = self.parameters.get("kernel")
        names = given.values if isinstance(given, Choice) else [given] if given else []
        kernels = {
            str(name): clone(name) if callable(name) else create(name, KERNELS, "kernel")
            for name in names
            if is_ours or name not in _LIBSVM_KERNELS
        }
        for name, kernel in kernels.items():
            if not callable(kernel):
                raise InputError(f"the kernel {name!r} must be a subclass of tuner.kernels.Kernel")
            if getattr(kernel, "non_negative", False):
                if "pca" in self.steps:
                    raise InputError(
                        f"the kernel {name} takes nothing negative: remove the step pca"
                    )
                self.parameters.setdefault("scaling", "minmax")
            own = {k: v for k, v in self.parameters.items() if k in kernel.get_params()}
            kernel.set_params(**{k: v for k, v in own.items() if not isinstance(v, Range)})
        return kernels

    def _owners(self, name: str) -> list[str]:
        """The kernels that have a parameter."""
        return [label for label, kernel in self._kernels.items() if name in kernel.get_params()]

    def _path(self, name: str, steps: Mapping[str, Any]) -> str:
        if self._owners(name):
            return f"model__kernel__{name}"
        steps = dict(input_steps(None)) | dict(steps)
        paths = {
            f"{label}__{own}": own for label, step in steps.items() for own in step.get_params()
        }
        found = [path for path, own in paths.items() if name in (own, path)]
        if len(found) > 1:
            raise InputError(f"{name}: several steps have it; write {' or '.join(found)}")
        if not found:
            known = list(paths.values())
            known += [own for kernel in self._kernels.values() for own in kernel.get_params()]
            near = difflib.get_close_matches(name, known, 3) or sorted(set(known))
            raise InputError(f"{name}: no step, model or kernel has it (try {', '.join(near)})")
        return found[0]

    def _for_its_kernels(self, name: str, kind: Range) -> Range:
        """A kernel's parameter is active only for the kernels that have it."""
        owners, kernel = self._owners(name), self.parameters.get("kernel")
        when = dict(kind.when or {})
        if owners and isinstance(kernel, Choice) and len(owners) < kernel.size:
            when.setdefault("kernel", owners)
        return with_condition(kind, when or None)
