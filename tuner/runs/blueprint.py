"""An estimator and its space, with the short names that logs and space files use."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tuner.space import Choice, Params, Range, Space
from tuner.validation.steps import configured


@dataclass(frozen=True)
class Blueprint:
    """`space` has short names and plain values. `paths` and `kernels` give the estimator's own."""

    estimator: Any
    space: Space
    paths: Mapping[str, str] = field(default_factory=dict)
    kernels: Mapping[str, Any] = field(default_factory=dict)
    component_share: float = 1.0

    def translate(self, params: Params) -> Params:
        """A candidate as `set_params` takes it."""
        return {self._path(name): self._object(name, value) for name, value in params.items()}

    def build(self, params: Params) -> Any:
        """A new, unfitted estimator for a candidate."""
        return configured(self.estimator, self.translate(params))

    def full_space(self) -> Space:
        """The space as `AdaptiveGASearchCV` would take it."""
        if not self.paths:
            return self.space
        return Space(
            {self._path(name): self._full(name, kind) for name, kind in self.space.items()}
        )

    def narrowed_to(self, full: Space) -> "Blueprint":
        """A copy with the ranges of a `full_space` whose numbers of components were cut."""
        if not self.paths:
            return dataclasses.replace(self, space=full)
        ranges = {
            name: with_condition(full[self._path(name)], kind.when)
            if name.endswith("n_components")
            else kind
            for name, kind in self.space.items()
        }
        return dataclasses.replace(self, space=Space(ranges))

    def _path(self, name: str) -> str:
        return self.paths.get(name, name)

    def _object(self, name: str, value: Any) -> Any:
        return self.kernels.get(str(value), value) if name == "kernel" else value

    def _full(self, name: str, kind: Range) -> Range:
        when = {
            self._path(parent): [self._object(parent, value) for value in values]
            for parent, values in (kind.when or {}).items()
        }
        if isinstance(kind, Choice):
            kind = Choice([self._object(name, value) for value in kind.values])
        return with_condition(kind, when or None)


def with_condition(kind: Range, when: Mapping[str, Any] | None) -> Range:
    if isinstance(kind, Choice):
        return Choice(kind.values, when=when)
    return dataclasses.replace(kind, when=when)
