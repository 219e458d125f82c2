"""Optimizers: they propose candidates and are told the scores. None of them runs anything."""

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

from tuner.errors import InputError
from tuner.optimizers.base import Candidate, Optimizer, Outcome
from tuner.space import SpaceLike

__all__ = ["OPTIMIZERS", "Candidate", "Optimizer", "OptimizerLike", "Outcome", "make_optimizer"]

#: A name, a subclass of `Optimizer`, or a `functools.partial` of one that sets its options.
OptimizerLike = str | Callable[..., Optimizer]

#: Name -> module and class. Each is imported on demand, since Optuna is slow to load and optional.
OPTIMIZERS = {
    "aga": ("adaptive", "AdaptiveGA"),
    "aga-paper": ("paper", "PaperGA"),
    "random": ("baselines", "RandomSearch"),
    "grid": ("baselines", "GridSearch"),
    "tpe": ("optuna_samplers", "TPE"),
    "cmaes": ("optuna_samplers", "CMAES"),
}


def check_name(name: Any) -> None:
    """Refuse an unknown optimizer, without importing any."""
    if not isinstance(name, str) or name not in OPTIMIZERS:
        raise InputError(f"unknown optimizer {name!r}; choose from {', '.join(OPTIMIZERS)}")


def make_optimizer(
    name: OptimizerLike,
    space: SpaceLike,
    *,
    direction: str = "maximize",
    seed: int = 0,
    initial: Iterable[Mapping[str, Any]] = (),
    generation_size: int | None = None,
) -> Optimizer:
    if callable(name):
        kind = name
    else:
        check_name(name)
        module, class_name = OPTIMIZERS[name]
        kind = getattr(import_module(f"{__name__}.{module}"), class_name)
    options: dict[str, Any] = {"direction": direction, "seed": seed}
    if generation_size is not None:  # what is not given is left to a `functools.partial`
        options["generation_size"] = int(generation_size)
    return kind(space, **options | ({"initial": initial} if initial else {}))
