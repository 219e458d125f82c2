"""Optimizers: they propose candidates and are told the scores. None of them runs anything."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from tuner.errors import InputError
from tuner.importing import imported, names_a_class
from tuner.optimizers.base import Candidate, Direction, Optimizer, Proposal
from tuner.optimizers.outcome import Outcome
from tuner.space import SpaceLike

__all__ = [
    "OPTIMIZERS", "Candidate", "Optimizer", "OptimizerLike", "Outcome", "Proposal",
    "make_optimizer",
]  # fmt: skip

#: A name, ``module:Class``, a subclass of `Optimizer`, or a `functools.partial` of one.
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
    if not names_a_class(name) and not (isinstance(name, str) and name in OPTIMIZERS):
        raise InputError(
            f"unknown optimizer {name!r}; choose from {', '.join(OPTIMIZERS)} or module:Class"
        )


def _kind_named(name: str) -> type[Optimizer]:
    check_name(name)
    if name in OPTIMIZERS:
        module, class_name = OPTIMIZERS[name]
        return getattr(import_module(f"{__name__}.{module}"), class_name)
    kind = imported(name, "optimizer")
    if not isinstance(kind, type) or not issubclass(kind, Optimizer):
        raise InputError(f"the optimizer {name!r} must be a subclass of tuner.optimizers.Optimizer")
    return kind


def make_optimizer(
    name: OptimizerLike,
    space: SpaceLike,
    *,
    direction: Direction = "maximize",
    seed: int = 0,
    initial: Any = None,
    generation_size: int | None = None,
) -> Optimizer:
    kind = name if callable(name) else _kind_named(name)
    options: dict[str, Any] = {"direction": direction, "seed": seed}
    if generation_size is not None:  # what is not given is left to a `functools.partial`
        options["generation_size"] = int(generation_size)
    if hasattr(initial, "columns") or initial:
        options["initial"] = initial
    return kind(space, **options)
