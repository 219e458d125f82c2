"""A problem for the compiled loop, and the memory that it works in."""

import threading
from typing import NamedTuple

import numpy as np

from tuner.errors import InputError
from tuner.svm import pairs, row_cache
from tuner.svm.gram import Gram, Points, aligned
from tuner.svm.lanes import TAG_LIMIT, WIDTH, padded

_ONE_BLOCK = 600  # up to this many rows, computing kernel rows one set at a time saves nothing
_ONE_REGRESSION_BLOCK = 4096
_KEPT_VALUES = 2**24

_scratch = threading.local()


class DualProblem(NamedTuple):
    """Rows sorted by class, what is asked of each, and what missing that costs.

    Class c is rows ``starts[c]:starts[c + 1]``. In a pair, a row of the first class should get a
    decision of at least 1, and one of the second at most -1. A regression has all of its rows in
    the first of two classes, and each should get its `target`, to within `epsilon`.
    """

    points: Points
    starts: np.ndarray
    costs: np.ndarray
    targets: np.ndarray = np.empty(0)
    epsilon: float = 0.0

    @property
    def is_regression(self) -> bool:
        return len(self.targets) > 0

    def subset(self, rows: np.ndarray) -> "DualProblem":
        """Classes that lose all their rows stay in the numbering."""
        starts = rows.searchsorted(self.starts)
        targets = self.targets[rows] if self.is_regression else self.targets
        return DualProblem(
            self.points.subset(rows), starts, self.costs[rows], targets, self.epsilon
        )


class Limits(NamedTuple):
    """When a pair of classes is finished, and how many kernel values may be held."""

    tol: float
    max_steps: int
    max_values: int


def kernel_memory(size: int) -> np.ndarray:
    """Room for kernel values. Each thread keeps up to 64 MB, since fresh pages are slow."""
    memory = getattr(_scratch, "memory", None)
    if memory is None or len(memory) < size:
        memory = _scratch.memory = None  # let go first, so that both are never held
        memory = aligned(size)
        _scratch.memory = memory if size <= _KEPT_VALUES else None
    return memory[:size]


def _needs_most_rows(problem: DualProblem) -> bool:
    """Then the whole Gram matrix is computed at once, for half the work, as it is symmetric."""
    n_rows, n_classes = len(problem.costs), int(np.count_nonzero(np.diff(problem.starts)))
    if problem.is_regression:  # few rows lie within epsilon of the fit
        return n_rows <= _ONE_REGRESSION_BLOCK
    return n_rows <= _ONE_BLOCK or 2 * n_rows <= pairs.WHOLE_PAIR * n_classes


class Workspace:
    """Cached kernel rows and scratch arrays. A thread may use only one at a time."""

    def __init__(self, gram: Gram, problem: DualProblem, limits: Limits) -> None:
        self._gram, self._points, self._limits = gram, problem.points, limits
        n_rows, stride = len(problem.costs), padded(len(problem.costs))
        # The budget covers the cached rows and the working set's own copy, which is never larger.
        size = min(TAG_LIMIT, n_rows, limits.max_values // (2 * stride))
        if size < min(n_rows, 4):
            needed = 8 * stride * 4 / 2**20
            raise InputError(f"the kernel memory is too small: {n_rows} rows need {needed:.2g} MB")
        set_values = (padded(size) + WIDTH) * (size + 4)
        capacity = min(stride, max(size, (limits.max_values - set_values) // stride))
        memory = kernel_memory(capacity * stride + set_values)
        # Reading lanes may run past a row's end, so the cache comes first.
        cache = memory[:-set_values].reshape(capacity, stride)
        doubles, integers = np.empty((8, stride + WIDTH)), np.empty((6, stride + WIDTH), np.int32)
        self._scratch = pairs.Scratch(memory[-set_values:], doubles, integers, size)
        ledger = np.empty((6, stride), np.int64)
        ledger.fill(-1)
        is_one_block = capacity == stride and _needs_most_rows(problem)
        points = problem.points
        self._kernel = pairs.KernelRows(
            cache, ledger, is_one_block, points.rows, points.panels, gram.formula
        )
        self._goals = pairs.Goals(problem.starts, problem.costs, problem.targets, problem.epsilon)

    def advance(self, progress: np.ndarray, biases: np.ndarray, state: np.ndarray) -> int:
        """One call of `pairs.advance`, and the kernel rows that it asks for."""
        kernel, points, (tol, max_steps, _) = self._kernel, self._points, self._limits
        answer = pairs.advance(
            progress, biases, state, self._goals, kernel, self._scratch, tol, max_steps
        )
        if answer > 0:
            missing, slots = (
                kernel.ledger[row_cache.MISSING],
                kernel.ledger[row_cache.MISSING_SLOTS],
            )
            self._gram.fill(kernel.cache, slots[:answer], points, missing[:answer], points)
        return int(answer)
