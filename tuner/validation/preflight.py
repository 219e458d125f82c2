"""Checks and adjustments of a space against its estimator and folds, before any trial runs."""

import dataclasses
import math
import random
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from tuner.errors import InputError
from tuner.kernels import KERNELS, Kernel, is_positive_definite
from tuner.preprocessing import PrincipalComponents
from tuner.space import Choice, Distribution, Integer, Params, Range, Space
from tuner.study.job import single_threaded
from tuner.svm.base import KernelMachine, as_kernel, dense
from tuner.validation.folds import Folds
from tuner.validation.objective import CrossValidation
from tuner.validation.steps import Step

_PROBE_ROWS = 24


def checked_space(
    objective: CrossValidation, space: Space, component_share: float = 1.0
) -> tuple[Space, list[str]]:
    """The space to search, and notices for the user. Raises `InputError` for a hopeless one.

    A range of components starts no higher than `component_share` of those that the folds allow.
    """
    _check_names(objective, space)
    with single_threaded():  # folds that are fitted here are kept for the trials
        space, notices = _within_components(space, objective.folds, component_share)
        return space, notices + _kernel_notices(objective, space)


def _probes(space: Space, count: int) -> Iterator[Params]:
    """The two extreme corners, the middle, and a fixed few candidates in between."""
    draw = random.Random(0).random
    corners = [[gene] * len(space) for gene in (0.5, 0.0, 1.0)]
    for genes in corners + [[draw() for _ in space] for _ in range(count)]:
        yield space.params(space.decode(genes))


def _check_names(objective: CrossValidation, space: Space) -> None:
    """Refuse a parameter that the estimator does not have."""
    checked = set()
    for params in _probes(space, 20):
        for step in (*objective.folds.steps, objective.model_step):
            own = step.own(params)
            form = (step.name, id(step.base(params)), *own, *(type(v) for v in own.values()))
            if own and form not in checked:
                checked.add(form)
                try:
                    step.build(params)
                except (ValueError, AttributeError) as error:
                    raise InputError(" ".join(str(error).split())) from error


def _kernel_notices(objective: CrossValidation, space: Space) -> list[str]:
    """Try a user's kernel on real rows at several points of its ranges."""
    step, rows = objective.model_step, None
    notices: list[str] = []
    if not any(_may_be_custom(value) for value in _kernel_sources(step, space)):
        return notices
    for params in _probes(space, 12):
        model = step.build(params)
        kernel: Any = (
            as_kernel(model.kernel)
            if isinstance(model, KernelMachine)
            else getattr(model, "kernel", None)
        )
        if not _may_be_custom(kernel):
            continue
        if rows is None:
            with suppress(Exception):  # the trials will report a failing step
                train = objective.folds.after(0, params).train
                rows = np.asarray(dense(train[:: max(1, train.shape[0] // _PROBE_ROWS)]), float)
        if rows is not None and not is_positive_definite(kernel, rows):
            notices.append(f"kernel {kernel!r} is not positive definite: fits may not be optimal")
    return notices[:1]


def _kernel_sources(step: Step, space: Space) -> Iterator[Any]:
    choices = [kind for name in step.searched for kind in space.ranges_of(name)]
    values = [value for kind in choices if isinstance(kind, Choice) for value in kind.values]
    for value in (step.template, *values):
        kernel = getattr(value, "kernel", value)
        # Other models call a plain function once per pair of rows, or not as a kernel at all.
        if isinstance(kernel, Kernel) or isinstance(step.template, KernelMachine):
            yield kernel


def _may_be_custom(kernel: Any) -> bool:
    return callable(kernel) and type(kernel) not in KERNELS.values()


def _within_components(space: Space, folds: Folds, share: float) -> tuple[Space, list[str]]:
    """Cut each PCA's range to what the smallest fold allows. Also returns a notice for each cut."""
    notices = []
    for position, step in enumerate(folds.steps):
        name = f"{step.name}__n_components"
        is_pca = (
            type(step.template) in (PCA, PrincipalComponents) and step.name not in step.searched
        )
        if name not in step.searched or not is_pca:
            continue
        limit = _component_limit(folds, position)
        cut = space.replacing(name, partial(_at_most, limit=limit, share=share))
        if cut.describe() != space.describe():
            notices.append(f"n_components is searched up to {limit}, the most that the folds allow")
        space = cut
    return space, notices


def _component_limit(folds: Folds, position: int) -> int:
    limit = min(len(train) for train, _ in folds.splits)
    if position <= folds.n_shared:  # otherwise the number of columns depends on the candidate
        with suppress(Exception):  # the trials will report a failing step
            limit = min(limit, *(folds.width(fold, position) for fold in range(len(folds.splits))))
    return limit


def _at_most(kind: Range, limit: int, share: float) -> Range:
    if (
        isinstance(kind, Distribution)
        and isinstance(kind.decode(1), int)
        and kind.decode(1) > limit
    ):
        kind = Integer(kind.decode(0), kind.decode(1))
    if isinstance(kind, Integer):
        low = min(kind.low, math.ceil(share * limit))
        return dataclasses.replace(kind, low=low, high=min(kind.high, limit))
    if isinstance(kind, Choice):
        kept = [v for v in kind.values if not isinstance(v, int | np.integer) or v <= limit]
        return Choice(kept or [limit], when=kind.when)
    return kind
