"""Optimizers: they propose candidates and are told the scores. None of them runs anything."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from tuner.errors import InputError
from tuner.optimizers.base import Candidate, Optimizer, Outcome
from tuner.space import SpaceLike

__all__ = ["OPTIMIZERS", "Candidate", "Optimizer", "Outcome", "make_optimizer"]

#: Name -> module and class. Each is imported on demand, since Optuna is slow to load and optional.
OPTIMIZERS = {
    "aga": ("adaptive", "AdaptiveGA"),
    "aga-paper": ("paper", "PaperGA"),
    "random": ("baselines", "RandomSearch"),
    "grid": ("baselines", "GridSearch"),
    "tpe": ("optuna_samplers", "TPE"),
    "cmaes": ("optuna_samplers", "CMAES"),
}


def make_optimizer(
    name: str | type[Optimizer],
    space: SpaceLike,
    *,
    direction: str = "maximize",
    seed: int = 0,
    initial: Iterable[Mapping[str, Any]] = (),
    generation_size: int | None = None,
) -> Optimizer:
    """Build an optimizer from its name, or from a subclass of `Optimizer`."""
    if isinstance(name, type) and issubclass(name, Optimizer):
        kind = name
    elif isinstance(name, str) and name in OPTIMIZERS:
        module, class_name = OPTIMIZERS[name]
        kind = getattr(import_module(f"{__name__}.{module}"), class_name)
    else:
        raise InputError(f"unknown optimizer {name!r}; choose from {', '.join(OPTIMIZERS)}")
    return kind(
        space, direction=direction, seed=seed, initial=initial, generation_size=generation_size
    )
