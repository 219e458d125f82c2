"""The one description of a model and its ranges."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline

from tuner.errors import InputError
from tuner.faces import Flatten, Images
from tuner.features import ColumnEncoder
from tuner.model import TunedModel
from tuner.models.adapters import adapted
from tuner.preprocessing import TableEncoder
from tuner.scoring.metrics import CLASSIFICATION, REGRESSION
from tuner.space import Choice, Params, Range, Space, SpaceLike
from tuner.space.ranges import as_json
from tuner.study.loop import Stops


@dataclass(frozen=True, eq=False)
class ModelSpace(Mapping[str, Range]):
    """An estimator and the ranges to search. As a mapping, it gives each parameter's range.

    The space, and so the log, has the names that the user wrote, such as `sigma`. `translate`
    alone turns a candidate into the estimator's own terms.
    """

    name: str
    estimator: Any
    space: Space
    #: For each name that `set_params` knows otherwise, its path: ``model__kernel__sigma``.
    paths: Mapping[str, str] = field(default_factory=dict)
    #: The kernel that each value of the parameter `kernel` stands for.
    kernels: Mapping[str, Any] = field(default_factory=dict)
    #: What `run.json` records of the estimator, to notice a change.
    description: Mapping[str, Any] = field(default_factory=dict)
    #: A range of components starts no higher than this share of those that the data allows.
    component_share: float = 1.0
    #: Whether a search may add the model's `class_weight` to the space.
    may_weigh_classes: bool = False
    #: Parameters that keep the estimator's value if the images are faces.
    fixed_for_faces: Sequence[str] = ()
    #: A baseline predicts by itself, with no rule chosen for it.
    is_untuned: bool = False
    #: Where the user's own classes lie, if not in the current folder.
    import_folder: str | None = None
    notices: Sequence[str] = ()
    #: How to search it: the first candidates, the usual numbers of trials and of picks for a blend,
    #: and whether the winner is chosen with the help of a smooth loss.
    starts: Sequence[Params] = ()
    large_starts: Sequence[Params] = ()  # before those, if the search is of a sample
    trials: int = Stops.n_trials
    ensemble: int = 1
    chooses_smoothly: bool = False
    #: If it suits either task, this is its form for classes, and that the one for regression.
    for_regression: "ModelSpace | None" = None
    #: If several spaces are searched together: each, with its share of the work.
    parts: Sequence[tuple["ModelSpace", float]] = ()

    @classmethod
    def of_estimator(cls, estimator: Any, ranges: SpaceLike, name: str = "") -> "ModelSpace":
        """A user's estimator, in a pipeline that a search can save."""
        space, kind = Space(ranges), type(estimator).__name__
        description = {"model": kind, "fixed": settings_of(estimator)}
        if type(estimator) in (Pipeline, TunedModel):
            steps = [(label, adapted(step)) for label, step in estimator.steps]
            return cls(name or kind, TunedModel(steps), space, description=description)
        paths = {own: f"model__{own}" for own in space.names}
        pipeline = TunedModel([("model", adapted(estimator))])
        return cls(name or kind, pipeline, space, paths, description=description)

    def __getitem__(self, name: str) -> Range:
        return self.space[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.space)

    def __len__(self) -> int:
        return len(self.space)

    @property
    def task(self) -> str | None:
        """None if it suits either."""
        if self.for_regression is not None:
            return None
        return REGRESSION if is_regressor(self.estimator) else CLASSIFICATION

    def for_task(self, task: str) -> "ModelSpace":
        if task == REGRESSION and self.for_regression is not None:
            return self.for_regression.replace(name=self.name)
        return self.replace(for_regression=None)

    @property
    def needs_images(self) -> bool:
        return isinstance(self.estimator[0], Images)

    def replace(self, **changes: Any) -> "ModelSpace":
        return dataclasses.replace(self, **changes)

    def path_of(self, name: str) -> str:
        return self.paths.get(name, name)

    def name_at(self, path: str) -> str:
        return next(name for name in self.space.names if self.path_of(name) == path)

    def choices_at(self, path: str) -> list[Any]:
        """The objects that a candidate may put at a path, if those are listed."""
        names = [name for name in self.space.names if self.path_of(name) == path]
        ranges = [(name, kind) for name in names for kind in self.space.ranges_of(name)]
        return [self._object(name, v) for name, kind in ranges for v in getattr(kind, "values", ())]

    def translate(self, params: Params) -> Params:
        """A candidate as `set_params` takes it."""
        return {self.path_of(name): self._object(name, value) for name, value in params.items()}

    def _object(self, name: str, value: Any) -> Any:
        return self.kernels.get(str(value), value) if name == "kernel" else value

    def build(self, params: Params) -> Any:
        """A new, unfitted estimator for a candidate."""
        return configured(self.estimator, self.translate(params))

    def full_space(self) -> Space:
        """The space under the estimator's own names, as `AdaptiveGASearchCV` takes it."""
        ranges = {}
        for name, kind in self.items():
            when = {
                self.path_of(parent): [self._object(parent, value) for value in values]
                for parent, values in (kind.when or {}).items()
            }
            if isinstance(kind, Choice):
                kind = Choice([self._object(name, value) for value in kind.values])
            ranges[self.path_of(name)] = kind.only_when(when)
        return Space(ranges)

    def blueprint(self, image_shape: Sequence[int] | None = None, seed: int = 0) -> "ModelSpace":
        """A copy that is ready for a table, or for images of a shape."""
        pipeline, space = clone(self.estimator), self.space
        if image_shape is None and self.needs_images:
            raise InputError(f"the space {self.name} needs a folder of images, not a table")
        if image_shape is not None and isinstance(pipeline[0], TableEncoder):
            pipeline.steps[:1] = [("images", Images(())), ("flatten", Flatten())]
            space = Space(
                {k: v for k, v in self.items() if not self.path_of(k).startswith("columns__")}
            )
        if image_shape is not None and isinstance(pipeline[0], ColumnEncoder):
            pipeline.steps[:0] = [("images", Images(())), ("flatten", Flatten())]
        if image_shape is not None and isinstance(pipeline[0], Images):
            pipeline[0].set_params(shape=tuple(image_shape))
        # A forest, say, must not differ between a trial, its repeat and the saved model.
        pipeline.set_params(**dict.fromkeys(unset(pipeline, "random_state"), seed))
        return self.replace(estimator=pipeline, space=space)

    def without(self, name: str) -> "ModelSpace":
        """A copy in which a parameter keeps the estimator's value."""
        return self.replace(space=Space({k: kind for k, kind in self.items() if k != name}))

    def with_class_weights(self) -> "ModelSpace":
        """A copy that also tries balanced class weights, unless the user has decided on them."""
        if not self.may_weigh_classes:
            return self
        space = Space({**self.space, "class_weight": Choice([None, "balanced"])})
        return self.replace(
            space=space, paths={**self.paths, "class_weight": "model__class_weight"}
        )


def unset(estimator: Any, name: str) -> list[str]:
    """The paths at which a parameter of this name is None."""
    params = estimator.get_params()
    return [
        path for path, value in params.items() if path.split("__")[-1] == name and value is None
    ]


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """A clone with parameters set. Those are cloned too, as they may be estimators themselves."""
    copy = clone(estimator)
    copy.set_params(**clone(dict(params), safe=False))  # `FrozenEstimator` returns nothing from it
    return copy


def settings_of(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters as JSON that changes when they do, to guard a resumed run."""

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return joblib.hash(value)
        if code := getattr(value, "__code__", None):
            return joblib.hash((code.co_code, code.co_names, as_json(code.co_consts)))
        return as_json(value)

    return {name: describe(value) for name, value in estimator.get_params().items()}
