"""Checks and adjustments of a space against its estimator and folds, before any trial runs."""

import random
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.kernels import KERNELS, Kernel, is_positive_definite
from tuner.space import Params, Space
from tuner.svm.base import KernelMachine, as_kernel, dense
from tuner.threads import single_threaded
from tuner.validation import components
from tuner.validation.folds import Folds
from tuner.validation.objective import CrossValidation

_PROBE_ROWS = 24


def checked_space(objective: CrossValidation) -> tuple[Space, list[str]]:
    """The space to search, and notices for the user. Raises `InputError` for a hopeless one."""
    _check_svm(objective)
    _check_names(objective, objective.model.space)
    with single_threaded():  # folds that are fitted here are kept for the trials
        space, notices = _within_components(objective)
        return space, notices + _kernel_notices(objective, space)


def _probes(objective: CrossValidation, space: Space, count: int) -> Iterator[Params]:
    """The settings of the two extreme corners, the middle, and a fixed few in between."""
    draw = random.Random(0).random
    corners = [[gene] * len(space) for gene in (0.5, 0.0, 1.0)]
    for genes in corners + [[draw() for _ in space] for _ in range(count)]:
        yield objective.model.translate(space.params(space.decode(genes)))


def _check_svm(objective: CrossValidation) -> None:
    """Refuse what would fail our SVM in every trial that it is in."""
    step, y = objective.model_step, objective.folds.y
    if not all(isinstance(form, KernelMachine) for form in step.forms(objective.model)):
        return
    for kernel in _kernels(objective):
        as_kernel(kernel)
    if np.ndim(y) != 1 and np.shape(y)[1:] != (1,):
        found = "None" if y is None else f"an array of shape {np.shape(y)}"
        raise InputError(f"y should be a 1d array, got {found} instead")


def _check_names(objective: CrossValidation, space: Space) -> None:
    """Refuse a parameter that the estimator does not have."""
    checked = set()
    for params in _probes(objective, space, 20):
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
    if not any(map(_may_be_custom, _kernels(objective))):
        return notices
    for params in _probes(objective, space, 12):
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


def _kernels(objective: CrossValidation) -> list[Any]:
    """Whatever a candidate's kernel may be."""
    step, model = objective.model_step, objective.model
    forms = step.forms(model)
    kernels = model.choices_at(step.path("kernel")) or [getattr(f, "kernel", None) for f in forms]
    # Other models call a plain function once per pair of rows, or not as a kernel at all.
    is_ours = any(isinstance(form, KernelMachine) for form in forms)
    return [kernel for kernel in kernels if is_ours or isinstance(kernel, Kernel)]


def _may_be_custom(kernel: Any) -> bool:
    return callable(kernel) and type(kernel) not in KERNELS.values()


def _within_components(objective: CrossValidation) -> tuple[Space, list[str]]:
    """Cut each PCA's range to what the smallest fold allows. Also returns a notice for each cut."""
    model, folds = objective.model, objective.folds
    space, notices, names = model.space, [], [step.name for step in folds.steps]
    for step in folds.steps:
        if path := components.searched_count(step):
            limit = _component_limit(folds, names.index(step.name))
            change = partial(components.at_most, limit=limit, share=model.component_share)
            cut = space.replacing(model.name_at(path), change)
            if cut.describe() != space.describe():
                notices.append(
                    f"n_components is searched up to {limit}, the most that the folds allow"
                )
            space = cut
    return space, notices


def _component_limit(folds: Folds, depth: int) -> int:
    """For a PCA that follows `depth` steps."""
    if depth <= folds.n_shared:  # otherwise the shape depends on the candidate
        with suppress(Exception):  # the trials will report a failing step
            if depth:
                shapes = [
                    np.shape(folds.after(n, {}, depth).train) for n in range(len(folds.splits))
                ]
                return int(np.min(shapes))
            return min(np.shape(folds.X)[1], *(len(train) for train, _ in folds.splits))
    return min(len(train) for train, _ in folds.splits)
