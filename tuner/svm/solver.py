"""Train and apply a one-against-one SVM under a memory budget: arrays in, arrays out."""

import threading
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from tuner.errors import InputError
from tuner.svm import pairs, row_cache, votes
from tuner.svm.gram import Gram, Points, aligned
from tuner.svm.lanes import WIDTH, padded

_WORKING_SET = 1024  # rows; `lanes.tagged` can number no more
_ONE_BLOCK = 600  # up to this many rows, asking for kernel rows one set at a time saves nothing
_GROUP_ROWS = 1500  # many classes are solved two groups at a time, to keep kernel rows short
_PREDICTION_BLOCK = 2**18  # kernel values
_KEPT_VALUES = 2**24

_scratch = threading.local()


class Machine(NamedTuple):
    """A trained SVM. `betas` (classes - 1, rows) and `biases` (pairs) are in LIBSVM's order."""

    betas: np.ndarray
    biases: np.ndarray
    steps: np.ndarray
    converged: bool


class Terms(NamedTuple):
    """What is asked of each row, and what missing it costs.

    In a pair, a row of the first class should get a decision of at least its offset plus the
    margin, and a row of the second class at most its offset less the margin.
    """

    costs: np.ndarray
    offsets: np.ndarray
    margin: float


class Limits(NamedTuple):
    """When a pair of classes is finished, and how many kernel values may be held."""

    tol: float
    max_steps: int
    max_values: int


def _kernel_memory(size: int) -> np.ndarray:
    """Room for kernel values. Each thread keeps up to 64 MB, since fresh pages are slow."""
    memory = getattr(_scratch, "memory", None)
    if memory is None or len(memory) < size:
        memory = aligned(size)
        _scratch.memory = memory if size <= _KEPT_VALUES else None
    return memory[:size]


@lru_cache(maxsize=8)
def _all_pairs(n_classes: int) -> np.ndarray:
    progress = np.zeros((n_classes * (n_classes - 1) // 2, 4), np.int64)
    progress[:, pairs.FIRST], progress[:, pairs.SECOND] = np.triu_indices(n_classes, 1)
    return progress


def train(gram: Gram, points: Points, starts: np.ndarray, terms: Terms, limits: Limits) -> Machine:
    """Solve every pair. Class c is rows ``starts[c]:starts[c + 1]``."""
    n_classes = len(starts) - 1
    progress = _all_pairs(n_classes).copy()
    if gram.unit != 1:
        terms = terms._replace(costs=terms.costs * gram.unit)
    groups = _class_groups(starts) if len(points) > 2 * _GROUP_ROWS else []
    if len(groups) <= 2:
        return _solve(gram, points, starts, terms, progress, limits)
    betas, biases = np.zeros((n_classes - 1, len(points))), np.zeros(len(progress))
    for first, second in combinations(groups, 2):
        # The other classes stay in the numbering, with no rows.
        is_in = np.zeros(n_classes, bool)
        is_in[first] = is_in[second] = True
        rows = np.flatnonzero(np.repeat(is_in, np.diff(starts)))
        todo = is_in[progress[:, pairs.FIRST]] & is_in[progress[:, pairs.SECOND]]
        todo &= progress[:, pairs.STATUS] == pairs.OPEN
        part, own_terms = (
            progress[todo],
            Terms(terms.costs[rows], terms.offsets[rows], terms.margin),
        )
        found = _solve(
            gram, points.subset(rows), rows.searchsorted(starts), own_terms, part, limits
        )
        betas[:, rows] += found.betas
        biases[todo], progress[todo] = found.biases, part
    converged = pairs.CAPPED not in progress[:, pairs.STATUS]
    return Machine(betas, biases, progress[:, pairs.STEPS], converged)


def _class_groups(starts: np.ndarray) -> list[slice]:
    """Runs of classes with at most `_GROUP_ROWS` rows each, or one larger class."""
    edges, bounds = [0], starts.tolist()
    for c in range(1, len(bounds) - 1):
        if bounds[c + 1] - bounds[edges[-1]] > _GROUP_ROWS:
            edges.append(c)
    return [slice(*run) for run in pairwise([*edges, len(bounds) - 1])]


def _solve(
    gram: Gram,
    points: Points,
    starts: np.ndarray,
    terms: Terms,
    progress: np.ndarray,
    limits: Limits,
) -> Machine:
    """Solve the pairs listed in `progress`, computing kernel rows as they are asked for."""
    n_rows, stride = len(points), padded(len(points))
    # The budget covers the cached rows and the working set's own copy, which is never larger.
    limit = min(_WORKING_SET, n_rows, limits.max_values // (2 * stride))
    if limit < min(n_rows, 4):
        needed = 8 * stride * 4 / 2**20
        raise InputError(f"the kernel memory is too small: {n_rows} rows need {needed:.2g} MB")
    set_values = (padded(limit) + WIDTH) * (limit + 4)
    capacity = min(stride, max(limit, (limits.max_values - set_values) // stride))
    memory = _kernel_memory(capacity * stride + set_values)
    # Reading lanes may run past a row's end, so the cache comes first.
    cache, singles = memory[:-set_values].reshape(capacity, stride), memory[-set_values:]
    doubles, index = np.empty((8, stride + WIDTH)), np.empty((6, stride + WIDTH), np.int32)
    state, biases = np.zeros((2, len(starts) - 2, n_rows)), np.zeros(len(progress))
    ledger = np.empty((6, stride), np.int64)
    ledger.fill(-1)

    has_small_pairs = 2 * n_rows <= pairs.WHOLE_PAIR * (len(set(starts.tolist())) - 1)
    is_one_block = capacity == stride and (n_rows <= _ONE_BLOCK or has_small_pairs)
    while True:
        count = pairs.advance(
            progress, biases, state, *terms, starts, cache, ledger, is_one_block,
            points.rows, points.panels, gram.formula, singles, doubles, index,
            limit, limits.tol, limits.max_steps,
        )  # fmt: skip
        if count in (pairs.ALL_SOLVED, pairs.SOME_CAPPED):
            return Machine(state[0], biases, progress[:, pairs.STEPS], count == pairs.ALL_SOLVED)
        missing, slots = ledger[row_cache.MISSING, :count], ledger[row_cache.MISSING_SLOTS, :count]
        gram.fill(cache, slots, points, missing, points)


def decide(
    gram: Gram,
    points: Points,
    starts: np.ndarray,
    machine: Machine,
    queries: Points,
    max_values: int,
    *,
    by_pair: bool = False,
) -> np.ndarray:
    """The tallies (3, classes, padded queries) of `votes.tally`, or the decisions of each pair."""
    support, support_starts = np.empty(len(points), np.int64), np.empty_like(starts)
    support = support[: votes.find_support(machine.betas, starts, support, support_starts)]
    n_support, n_columns = len(support), padded(len(queries))
    tallies = np.empty((3, len(starts) - 1, n_columns))
    decisions = np.empty((len(machine.biases) if by_pair else 0, n_columns))
    scratch = np.empty(n_support + 1, np.int64), np.empty(n_support + 1)
    # A block stays in the processor's cache while every pair reads it.
    values = min(max_values, max(_PREDICTION_BLOCK, 64 * n_support))
    step = max(WIDTH, values // max(1, n_support) // WIDTH * WIDTH)
    for first in range(0, n_columns, step):
        width = min(step, n_columns - first)
        block = _kernel_memory(n_support * width).reshape(n_support, width)
        gram.fill(block, np.arange(n_support), points, support, queries.part(first, width))
        votes.tally(
            block, support, support_starts, machine.betas, machine.biases,
            first, tallies, decisions, *scratch,
        )  # fmt: skip
    return decisions if by_pair else tallies
