"""Train and apply an SVM under a memory budget: arrays in, arrays out."""

from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from tuner import stopping
from tuner.svm import pairs, votes
from tuner.svm.gram import Gram, Points
from tuner.svm.lanes import WIDTH, padded
from tuner.svm.workspace import DualProblem, Limits, Workspace, kernel_memory

_GROUP_ROWS = 1500  # many classes are solved two groups at a time, to keep kernel rows short
_SHRINK_FROM = 2000  # rows
_SHRINK_TO = 0.7  # of the rows, at the most
_SHRUNK_GAIN = 20  # how much nearer the optimum the active rows get before all are checked again
_PREDICTION_BLOCK = 2**18  # kernel values


class Machine(NamedTuple):
    """A trained SVM. `betas` (classes - 1, rows) and `biases` (pairs) are in LIBSVM's order.

    With one class against the rest, both have an entry for each class.
    """

    betas: np.ndarray
    biases: np.ndarray
    steps: np.ndarray
    converged: bool
    is_one_against_rest: bool = False


@lru_cache(maxsize=8)
def _all_pairs(n_classes: int) -> np.ndarray:
    progress = np.zeros((n_classes * (n_classes - 1) // 2, 4), np.int64)
    progress[:, pairs.FIRST], progress[:, pairs.SECOND] = np.triu_indices(n_classes, 1)
    return progress


def train(gram: Gram, problem: DualProblem, limits: Limits) -> Machine:
    """Solve every pair of classes."""
    starts, n_rows = problem.starts, len(problem.costs)
    n_classes = len(starts) - 1
    progress = _all_pairs(n_classes).copy()
    problem = _in_units(problem, gram)
    groups = _class_groups(starts) if n_rows > 2 * _GROUP_ROWS else []
    if len(groups) <= 2:
        return _solve(gram, problem, progress, limits, np.zeros((2, n_classes - 1, n_rows)))
    betas, biases = np.zeros((n_classes - 1, n_rows)), np.zeros(len(progress))
    for first, second in combinations(groups, 2):
        is_in = np.zeros(n_classes, bool)
        is_in[first] = is_in[second] = True
        rows = np.flatnonzero(np.repeat(is_in, np.diff(starts)))
        todo = is_in[progress[:, pairs.FIRST]] & is_in[progress[:, pairs.SECOND]]
        todo &= progress[:, pairs.STATUS] == pairs.OPEN
        part, state = progress[todo], np.zeros((2, n_classes - 1, len(rows)))
        found = _solve(gram, problem.subset(rows), part, limits, state)
        betas[:, rows] += found.betas
        biases[todo], progress[todo] = found.biases, part
    converged = pairs.CAPPED not in progress[:, pairs.STATUS]
    return Machine(betas, biases, progress[:, pairs.STEPS], converged)


def train_against_rest(gram: Gram, problem: DualProblem, limits: Limits) -> Machine:
    """Solve each class against all others. They share one cache of kernel rows."""
    n_classes = len(problem.starts) - 1
    progress = np.zeros((n_classes, 4), np.int64)
    progress[:, pairs.FIRST], progress[:, pairs.SECOND] = np.arange(n_classes), pairs.REST
    state = np.zeros((2, n_classes, len(problem.costs)))
    machine = _solve(gram, _in_units(problem, gram), progress, limits, state)
    return machine._replace(is_one_against_rest=True)


def _in_units(problem: DualProblem, gram: Gram) -> DualProblem:
    return problem if gram.unit == 1 else problem._replace(costs=problem.costs * gram.unit)


def _class_groups(starts: np.ndarray) -> list[slice]:
    """Runs of classes with at most `_GROUP_ROWS` rows each, or one larger class."""
    edges, bounds = [0], starts.tolist()
    for c in range(1, len(bounds) - 1):
        if bounds[c + 1] - bounds[edges[-1]] > _GROUP_ROWS:
            edges.append(c)
    return [slice(*run) for run in pairwise([*edges, len(bounds) - 1])]


def _solve(
    gram: Gram, problem: DualProblem, progress: np.ndarray, limits: Limits, state: np.ndarray
) -> Machine:
    """Solve the pairs listed in `progress`, from the betas and residuals in `state`."""
    workspace, biases = Workspace(gram, problem, limits), np.zeros(len(progress))
    # Shrinking drops the cached rows, which a NumPy kernel is slower to make again.
    least = _SHRINK_FROM if gram.is_compiled else 4 * _SHRINK_FROM
    may_shrink = len(progress) == 1 and len(problem.costs) >= least
    while (answer := workspace.advance(progress, biases, state)) >= 0:
        stopping.check()
        if may_shrink and progress[0, pairs.STEPS]:
            is_active, gap = _active_rows(problem, progress, state)
            if gap >= limits.tol and is_active.mean() <= _SHRINK_TO:
                del workspace  # the smaller problem needs its memory
                rough = limits._replace(tol=max(0.8 * limits.tol, gap / _SHRUNK_GAIN))
                _solve_active(gram, problem, progress, rough, state, is_active)
                workspace = Workspace(gram, problem, limits)
    return Machine(state[0], biases, progress[:, pairs.STEPS], answer == pairs.ALL_SOLVED)


def _places(
    problem: DualProblem, progress: np.ndarray
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """For a problem of one pair: each row's sign, and where it lies in `state`."""
    a, b = progress[0, pairs.FIRST], progress[0, pairs.SECOND]
    rows = np.arange(len(problem.costs))
    is_first = rows < problem.starts[a + 1]
    return np.where(is_first, 1.0, -1.0), (np.where(is_first, b - 1, a), rows)


def _active_rows(
    problem: DualProblem, progress: np.ndarray, state: np.ndarray
) -> tuple[np.ndarray, float]:
    """The rows that are free or nearly so, and how far the pair is from optimal."""
    signs, places = _places(problem, progress)
    betas, residuals, bounds = state[0][places], state[1][places], signs * problem.costs
    lower = -bounds if problem.is_regression else np.minimum(bounds, 0)
    can_rise, can_fall = betas < np.maximum(bounds, 0), betas > lower
    rising = np.where(can_rise, residuals - np.where(betas < 0, -1, 1) * problem.epsilon, -np.inf)
    falling = np.where(can_fall, residuals + np.where(betas > 0, -1, 1) * problem.epsilon, np.inf)
    high, low = rising.max(), falling.min()
    is_free, gap = can_rise & can_fall & (betas != 0), high - low
    bias = rising[is_free].mean() if is_free.any() else (high + low) / 2
    # LIBSVM keeps every row that could move, which on noisy data is all of them for a long time.
    # Keeping only the worst lets the active rows' Gram matrix stay in the cache.
    could_move = (rising >= low) | (falling <= high)
    violation = np.maximum(rising - bias, bias - falling)
    worst = np.argsort(np.where(is_free, np.inf, -violation), kind="stable")
    is_active = is_free.copy()
    is_active[worst[: max(_SHRINK_FROM, is_free.sum() // 2)]] = True
    is_active |= (rising == high) | (falling == low)
    return is_active & could_move, gap


def _solve_active(
    gram: Gram,
    problem: DualProblem,
    progress: np.ndarray,
    limits: Limits,
    state: np.ndarray,
    is_active: np.ndarray,
) -> None:
    """Shrinking, as in LIBSVM: solve without the idle rows, then update their residuals."""
    active, idle = np.flatnonzero(is_active), np.flatnonzero(~is_active)
    part, part_state = problem.subset(active), np.ascontiguousarray(state[:, :, active])
    _solve(gram, part, progress, limits, part_state)
    progress[0, pairs.STATUS] = pairs.OPEN
    # The change in the betas is itself a machine, whose decisions the residuals lose.
    changes = (part_state[0] - state[0][:, active]).sum(axis=0, keepdims=True)
    machine = Machine(changes, np.zeros(1), progress, True)
    starts, queries = np.array([0, len(active), len(active)]), problem.points.subset(idle)
    moved = decide(gram, part.points, starts, machine, queries, limits.max_values, by_pair=True)
    state[:, :, active] = part_state
    state[1][_places(problem, progress)[1][0][idle], idle] -= moved[0, : len(idle)]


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
    """The tallies (3, classes, padded queries) of `votes.tally`, or the decisions of each pair.

    With one class against the rest, each of the three tallies is that class's decision.
    """
    support, support_starts = np.empty(len(points), np.int64), np.empty_like(starts)
    support = support[: votes.find_support(machine.betas, starts, support, support_starts)]
    n_support, n_columns = len(support), padded(len(queries))
    tallies = np.empty((3, len(starts) - 1, n_columns))
    decisions = np.empty((len(machine.biases) if by_pair else 0, n_columns))
    scratch = np.empty(n_support + 1, np.int64), np.empty(n_support + 1)
    # A block stays in the processor's cache while every pair reads it.
    values = min(max_values, max(_PREDICTION_BLOCK, 64 * n_support))
    step = max(WIDTH, values // max(1, n_support) // WIDTH * WIDTH)
    support_betas = machine.betas[:, support] if machine.is_one_against_rest else None
    for first in range(0, n_columns, step):
        width = min(step, n_columns - first)
        block = kernel_memory(n_support * width).reshape(n_support, width)
        gram.fill(block, np.arange(n_support), points, support, queries.part(first, width))
        if support_betas is not None:
            tallies[..., first : first + width] = support_betas @ block + machine.biases[:, None]
            continue
        votes.tally(
            block, support, support_starts, machine.betas, machine.biases,
            first, tallies, decisions, *scratch,
        )  # fmt: skip
    return decisions if by_pair else tallies
