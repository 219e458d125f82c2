"""Sequential minimal optimisation on one working set, small enough to stay in the CPU's cache.

With labels y = ±1 the unknowns are beta = y·alpha, each between `lower` and `upper`, summing to
zero. The residual of row i is y_i - Σ_j beta_j K_ij. The solution is optimal when no row whose beta
can rise has a greater residual than a row whose beta can fall. Pairs are chosen by the
second-order rule of Fan, Chen and Lin (2005), as in LIBSVM.
"""

from typing import NamedTuple

import numpy as np

from tuner.svm.compiler import helper
from tuner.svm.lanes import WIDTH, largest, load, maximum, repeat, store, tag_of, tagged

BARRED = -1e30  # added to a row's merit to keep it from being chosen, without a branch
_LEAST_CURVATURE = 1e-12  # stands in where rows are equal or the kernel is indefinite
# Successive over-relaxation: going past each pair's optimum shortens a long zigzag down a narrow
# valley. Any factor below 2 still improves the objective.
_OVERSHOOT = 1.4


class WorkingSet(NamedTuple):
    """Scratch arrays with one place per member. Those read as lanes are float32."""

    slot: np.ndarray  # the member's row in the cache
    column: np.ndarray  # and its column
    gathered: np.ndarray  # whether its row of `gram` is filled
    beta: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    residual: np.ndarray
    diagonal: np.ndarray
    can_rise: np.ndarray  # 0 or BARRED
    can_fall: np.ndarray
    gram: np.ndarray


@helper
def _gather(
    work: WorkingSet, cache: np.ndarray, i: int, size: int, split: int, stride: int
) -> None:
    """Copy a member's kernel values side by side on first use. Many members are never used."""
    if work.gathered[i]:
        return
    work.gathered[i] = True
    source, target = cache[work.slot[i]], work.gram[i * stride :]
    if split:
        for start, end in ((0, split), (split, size)):
            first = work.column[start] - start
            for t in range(start, end, WIDTH):
                store(target, t, load(source, first + t))
    else:
        for t in range(size):
            target[t] = source[work.column[t]]
    store(target, size, repeat(0.0))


@helper
def _mark_bounds(work: WorkingSet, i: int) -> None:
    work.can_rise[i] = 0.0 if work.beta[i] < work.upper[i] else BARRED
    work.can_fall[i] = 0.0 if work.beta[i] > work.lower[i] else BARRED


@helper
def optimise(
    work: WorkingSet,
    cache: np.ndarray,
    size: int,
    split: int,
    tol: float,
    max_steps: int,
    plain_steps: int,
) -> int:
    """Improve the first `size` members' betas until within `tol`. Returns the steps taken.

    If the members are two runs of neighbouring columns, `split` is where the second starts, else 0.
    After `plain_steps`, the steps overshoot.
    """
    width = (size + WIDTH - 1) // WIDTH * WIDTH
    stride = width + WIDTH
    residual, gram, beta = work.residual, work.gram, work.beta
    for t in range(size):
        work.gathered[t] = False
        work.diagonal[t] = cache[work.slot[t], work.column[t]]
        _mark_bounds(work, t)
    for t in range(size, width):
        residual[t] = work.diagonal[t] = 0.0
        work.can_rise[t] = work.can_fall[t] = BARRED

    i = j = 0
    change = 0.0
    _gather(work, cache, 0, size, split, stride)
    for step in range(max_steps):
        # Apply the last step, and find the greatest residual that can rise.
        highest = lowest = repeat(BARRED)
        for t in range(0, width, WIDTH):
            moved = load(gram, i * stride + t) - load(gram, j * stride + t)
            updated = load(residual, t) - moved * change
            store(residual, t, updated)
            highest = maximum(tagged(updated + load(work.can_rise, t), t), highest)
            lowest = maximum(load(work.can_fall, t) - updated, lowest)
        i = tag_of(largest(highest))
        if i >= size or not residual[i] + work.can_rise[i] + largest(lowest) >= tol:
            return step

        # Its partner is the one that promises the greatest gain, gap² / curvature.
        _gather(work, cache, i, size, split, stride)
        top, own = residual[i], work.diagonal[i]
        best = repeat(BARRED)
        for t in range(0, width, WIDTH):
            gaps = maximum(top - load(residual, t) + load(work.can_fall, t), 0.0)
            curvatures = load(work.diagonal, t) + own - load(gram, i * stride + t) * 2.0
            best = maximum(tagged(gaps * gaps / maximum(curvatures, _LEAST_CURVATURE), t), best)
        j = tag_of(largest(best))
        if j >= size or not top > residual[j]:
            return step

        _gather(work, cache, j, size, split, stride)
        curvature = max(own + work.diagonal[j] - 2.0 * gram[i * stride + j], _LEAST_CURVATURE)
        room_i, room_j = work.upper[i] - beta[i], beta[j] - work.lower[j]
        reach = 1.0 if step < plain_steps else _OVERSHOOT
        change = min(reach * (top - residual[j]) / curvature, room_i, room_j)
        # Land exactly on a bound: a hair short of it, the row would count as free.
        beta[i] = work.upper[i] if change == room_i else beta[i] + change
        beta[j] = work.lower[j] if change == room_j else beta[j] - change
        # Only if need be: writing one mark stalls the next load of all its lanes.
        if change == room_i or work.can_fall[i]:
            _mark_bounds(work, i)
        if change == room_j or work.can_rise[j]:
            _mark_bounds(work, j)
    return max_steps
