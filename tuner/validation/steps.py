"""An estimator seen as a chain of steps, and which of a candidate's settings reach each step."""

import numbers
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.pipeline import Pipeline

from tuner.model import TunedModel
from tuner.models.adapters import Resampler, keep_to_one_thread
from tuner.models.model_space import ModelSpace, configured
from tuner.space import Params
from tuner.validation.rows import private_copy


class FoldData(NamedTuple):
    """Training rows with their targets, and validation rows.

    `fitted` holds the steps that made them, if a scorer wants those, and is otherwise None.
    """

    train: Any
    y: Any
    validation: Any
    fitted: tuple[Any, ...] | None = None


class Step:
    """One step of a pipeline, or with no `name` the whole estimator.

    Settings are a candidate's parameters under their paths in the estimator.
    """

    #: Whether its output is quicker to make again than to keep.
    is_trivial = False

    def __init__(self, name: str, template: Any, searched: Iterable[str]) -> None:
        self.name, self.template = name, template
        self._prefix = f"{name}__" if name else ""
        #: The paths of the searched parameters that reach this step.
        self.searched = [path for path in searched if path == name or path.startswith(self._prefix)]
        own = getattr(template, "__dict__", {}) if name not in self.searched else {}
        self._defaults = {self.path(parameter): value for parameter, value in own.items()}
        #: Those of its parameters that it says do not affect its fit.
        self.transform_only = [self.path(p) for p in getattr(template, "transform_only", ()) if own]

    def path(self, parameter: str) -> str:
        return self._prefix + parameter

    def own(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The entries meant for this step, under the names that it knows them by."""
        size = len(self._prefix)
        return {path[size:]: v for path, v in settings.items() if path.startswith(self._prefix)}

    def base(self, settings: Params) -> Any:
        """The step's estimator, which a candidate may replace. Not a copy."""
        return settings.get(self.name, self.template)

    def forms(self, model: ModelSpace) -> list[Any]:
        """Every estimator that the step may be."""
        return model.choices_at(self.name) or [self.template]

    def build(self, settings: Params) -> Any:
        """A new estimator with a candidate's settings, or None for a step that is skipped."""
        base = self.base(settings)
        if base is None or isinstance(base, str):
            return None
        estimator = configured(base, self.own(settings))
        keep_to_one_thread(estimator)
        return estimator

    def signature(self, settings: Params, ignored: Collection[str] = ()) -> Hashable:
        """Equal for candidates that configure this step alike, be it by its defaults."""
        paths = [path for path in self.searched if path not in ignored]
        return tuple(
            _identity(settings.get(path, self._defaults.get(path, self))) for path in paths
        )

    def apply(self, data: FoldData, settings: Params, fit_params: Mapping[str, Any]) -> FoldData:
        """Fit on the training rows, and transform both parts."""
        return transformed(data, self.build(settings), fit_params)


def transformed(data: FoldData, transformer: Any, fit_params: Mapping[str, Any]) -> FoldData:
    train, y, validation, fitted = data
    if isinstance(transformer, Resampler):
        train, y = transformer.fit_resample(train, y)
    elif transformer is not None:
        if not type(transformer).__module__.startswith("tuner."):
            train, validation = private_copy(train), private_copy(validation)
        if hasattr(transformer, "fit_transform"):
            train = transformer.fit_transform(train, y, **fit_params)
        else:
            train = transformer.fit(train, y, **fit_params).transform(train)
        validation = transformer.transform(validation)
    return FoldData(train, y, validation, None if fitted is None else (*fitted, transformer))


def _identity(value: Any) -> Hashable:
    # Anything but a number is one of the space's own objects, which live as long as the study.
    return (type(value), value) if isinstance(value, numbers.Number | str) else id(value)


def steps_of(model: ModelSpace, fit_params: Collection[str]) -> list[Step]:
    """The estimator's steps, or the estimator as one step if they cannot be fitted separately."""
    estimator, searched = model.estimator, list(map(model.path_of, model.space.names))
    whole = [Step("", estimator, searched)]
    # Another subclass, such as imbalanced-learn's, may resample between steps or predict otherwise.
    if type(estimator) not in (Pipeline, TunedModel):
        return whole
    steps = [Step(name, step, searched) for name, step in estimator.steps]
    ends_in_model = all(hasattr(last, "fit") for last in steps[-1].forms(model))
    # Under metadata routing, or without a step's name, only the pipeline knows where one goes.
    prefixes = (
        () if get_config()["enable_metadata_routing"] else tuple(f"{s.name}__" for s in steps)
    )
    are_addressed = all(name.startswith(prefixes) for name in fit_params)
    reach_steps = sum(len(step.searched) for step in steps) == len(searched)
    return steps if ends_in_model and are_addressed and reach_steps else whole
