"""The compiled outer loop: every pair of classes, one working set after another.

Rows are sorted by class, so a pair is two runs of each cached kernel row. Residuals are kept in
double precision and optimality is judged on those; only `smo.optimise` works in single precision.
Kernel rows are computed when a working set first needs them, which keeps memory within its budget.
In a regression a beta may have either sign, and its residual counts less epsilon on that side. A
working set keeps each of its betas on one side of zero, so `smo.optimise` need not know of it.
For a kernel that is not compiled, the pair is put aside and Python is asked for the rows.
"""

from typing import NamedTuple

import numpy as np

from tuner.svm import row_cache, tiles
from tuner.svm.compiler import compiled, helper
from tuner.svm.lanes import (
    WIDTH,
    greater,
    largest,
    load,
    maximum,
    repeat_double,
    store,
    total,
    widen,
)
from tuner.svm.smo import WorkingSet, optimise

OPEN, SOLVED, CAPPED = range(3)
#: What `advance` returns once no pair is open.
ALL_SOLVED, SOME_CAPPED = -1, -2
#: Columns of the `progress` array, which has a row per pair.
FIRST, SECOND, STATUS, STEPS = range(4)
#: In the place of the second class: all classes but the first.
REST = -1

WHOLE_PAIR = 384  # up to this size, a pair is one working set
_NEWCOMERS = 32  # rows at a bound taken into each working set, per direction, at the least
_STEPS_PER_MEMBER = 50  # before single-precision residuals are renewed
_BISECTIONS = 8
_FAR = 1e300
_WORK_PER_CALL = 200_000_000  # about 50 ms: Python must get to see Ctrl-C


class Goals(NamedTuple):
    """What a `DualProblem` asks of each row."""

    starts: np.ndarray
    costs: np.ndarray
    targets: np.ndarray
    epsilon: float


class KernelRows(NamedTuple):
    """The cached rows of the Gram matrix, and what `tiles.fill` needs to compute more."""

    cache: np.ndarray
    ledger: np.ndarray  # where each row is in the cache, and which are missing
    is_one_block: bool  # whether to compute all rows at once
    rows: np.ndarray
    panels: np.ndarray
    formula: tiles.Formula


class Scratch(NamedTuple):
    """Memory that `_divide` shares out, since compiled code allocates none."""

    singles: np.ndarray
    doubles: np.ndarray
    integers: np.ndarray
    set_size: int  # of the largest working set


class _Pair(NamedTuple):
    """Arrays with one place for each row of the pair that is being solved."""

    beta: np.ndarray
    residual: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    spare: np.ndarray  # for a helper's own sums or merits
    members: np.ndarray  # the rows of the working set
    is_member: np.ndarray
    heap: np.ndarray


@helper
def _divide(scratch: Scratch) -> tuple[_Pair, WorkingSet]:
    singles, doubles, integers, set_size = scratch
    n = (set_size + WIDTH - 1) // WIDTH * WIDTH
    pair = _Pair(
        beta=doubles[0], residual=doubles[1], lower=doubles[2], upper=doubles[3], spare=doubles[4],
        members=integers[0], is_member=integers[1], heap=integers[2],
    )  # fmt: skip
    work = WorkingSet(
        slot=integers[3], column=integers[4].view(np.uint32), gathered=integers[5],
        beta=doubles[5], lower=doubles[6], upper=doubles[7],
        residual=singles[:n], diagonal=singles[n:], can_rise=singles[2 * n :],
        can_fall=singles[3 * n :], gram=singles[4 * n :],
    )  # fmt: skip
    return pair, work


@helper
def _floor_of_greatest(merit: np.ndarray, count: int, size: int) -> float:
    """A merit that at least `count` rows exceed, and not many more, if bisection finds one.

    Counting takes no branches, whereas each row that passes through the heap takes several.
    """
    store(merit, size, repeat_double(-np.inf))
    highest = lowest = repeat_double(-_FAR)
    for t in range(0, size, WIDTH):
        merits = maximum(load(merit, t), -_FAR)
        highest = maximum(merits, highest)
        lowest = maximum((greater(merits, -_FAR) * 2.0 - 2.0) * _FAR - merits, lowest)
    floor, low, high = -np.inf, -largest(lowest), largest(highest)
    for _ in range(_BISECTIONS):
        middle, above = (low + high) / 2, repeat_double(0.0)
        for t in range(0, size, WIDTH):
            above += greater(load(merit, t), middle)
        if total(above) < count:
            high = middle
        else:
            floor = low = middle
            if total(above) < 1.3 * count:
                break
    return floor


@helper
def _mark_greatest(
    merit: np.ndarray, count: int, heap: np.ndarray, is_member: np.ndarray, size: int
) -> None:
    """Make members of the `count` rows of greatest finite merit."""
    held, floor = 0, _floor_of_greatest(merit, count, size)
    for t in range(size):
        if not merit[t] > floor:
            continue
        if held < count:  # sift up
            place = held
            held += 1
            while place and merit[heap[(place - 1) // 2]] > merit[t]:
                heap[place] = heap[(place - 1) // 2]
                place = (place - 1) // 2
        else:  # replace the least, and sift down
            place = 0
            while 2 * place + 1 < count:
                child = 2 * place + 1
                child += child + 1 < count and merit[heap[child + 1]] < merit[heap[child]]
                if merit[heap[child]] >= merit[t]:
                    break
                heap[place] = heap[child]
                place = child
        heap[place] = t
        if held == count:
            floor = merit[heap[0]]
    for place in range(held):
        is_member[heap[place]] = 1


@helper
def _survey(pair: _Pair, size: int, epsilon: float) -> tuple[float, float, int]:
    """How far the pair is from optimal, its bias, and the number of rows between their bounds."""
    beta, residual, lower, upper = pair.beta, pair.residual, pair.lower, pair.upper
    highest = lowest = repeat_double(-_FAR)
    free_sum = free_count = repeat_double(0.0)
    for t in range(0, size, WIDTH):
        betas, residuals = load(beta, t), load(residual, t)
        rises, falls = greater(load(upper, t), betas), greater(betas, load(lower, t))
        above, below = greater(betas, 0.0), greater(0.0, betas)
        rising = residuals + (below * 2.0 - 1.0) * epsilon
        falling = residuals - (above * 2.0 - 1.0) * epsilon
        highest = maximum((rises - 1.0) * _FAR + rising, highest)
        lowest = maximum((falls - 1.0) * _FAR - falling, lowest)
        is_free = rises * falls * (above + below)
        free_sum += is_free * rising
        free_count += is_free
    high, low, n_free = largest(highest), -largest(lowest), int(total(free_count))
    return high - low, total(free_sum) / n_free if n_free else (high + low) / 2, n_free


@helper
def _choose_members(
    pair: _Pair, size: int, limit: int, bias: float, n_free: int, epsilon: float
) -> int:
    """List the next working set in `members`: the free rows and the worst ones at a bound."""
    beta, residual, lower, upper, merit, members, is_member, heap = pair
    if size <= min(limit, WHOLE_PAIR):
        for t in range(size):
            members[t] = t
        return size
    room = limit
    for t in range(size):
        is_member[t] = 0
    for side in (1.0, -1.0):
        bound, far_bound, n_violating = (lower, upper, 0) if side > 0 else (upper, lower, 0)
        for t in range(size):
            is_waiting = ((beta[t] == bound[t]) | (beta[t] == 0)) & (beta[t] != far_bound[t])
            price = epsilon if beta[t] == 0 else -epsilon
            merit[t] = side * (residual[t] - bias) - price if is_waiting else -np.inf
            n_violating += merit[t] > 0
        newcomers = min(max(_NEWCOMERS, min(n_violating, n_free // 2)), limit // 4)
        _mark_greatest(merit, newcomers, heap, is_member, size)
        room -= newcomers
    if n_free <= room:
        for t in range(size):
            is_member[t] |= (lower[t] < beta[t]) & (beta[t] < upper[t]) & (beta[t] != 0)
    else:
        for side in (1.0, -1.0):
            for t in range(size):
                is_free = (lower[t] < beta[t]) & (beta[t] < upper[t]) & (beta[t] != 0)
                price = epsilon if beta[t] > 0 else -epsilon
                merit[t] = side * (residual[t] - price - bias) if is_free else -np.inf
            _mark_greatest(merit, room // 2, heap, is_member, size)
    count = 0
    for t in range(size):
        members[count] = t
        count += is_member[t]
    return count


@helper
def _subtract(
    pair: _Pair, at: int, cache: np.ndarray, work: WorkingSet, count: int, start: int, size: int
) -> None:
    """Update `size` residuals from `at` for the changes in ``work.beta``, four rows at a time."""
    residual, sums, changes = pair.residual[at:], pair.spare, work.beta
    for t in range(0, size, WIDTH):
        store(sums, t, repeat_double(0.0))
    for m in range(0, count, 4):
        row_0, row_1 = cache[work.slot[m], start:], cache[work.slot[m + 1], start:]
        row_2, row_3 = cache[work.slot[m + 2], start:], cache[work.slot[m + 3], start:]
        by_0, by_1, by_2, by_3 = changes[m], changes[m + 1], changes[m + 2], changes[m + 3]
        for t in range(0, size, WIDTH):
            half = load(sums, t) + widen(load(row_0, t)) * by_0 + widen(load(row_1, t)) * by_1
            store(sums, t, half + widen(load(row_2, t)) * by_2 + widen(load(row_3, t)) * by_3)
    for t in range(size):
        residual[t] -= sums[t]


@compiled
def advance(
    progress: np.ndarray,
    biases: np.ndarray,
    state: np.ndarray,
    goals: Goals,
    kernel: KernelRows,
    scratch: Scratch,
    tol: float,
    max_steps: int,
) -> int:
    """Work on the open pairs. Until all are finished, returns how many rows Python must fill.

    `state` holds the betas and the residuals, each laid out as LIBSVM's coefficients: for the pair
    a < b, class a's are in row b - 1 and class b's in row a. Class a against the rest has all
    of its own in row a.
    """
    starts, costs, targets, epsilon = goals
    cache, ledger, is_one_block, rows, panels, formula = kernel
    pair, work = _divide(scratch)
    beta, residual, lower, upper = pair.beta, pair.residual, pair.lower, pair.upper
    members, slots = pair.members, ledger[row_cache.SLOT_OF_ROW]
    missing, missing_slots = ledger[row_cache.MISSING], ledger[row_cache.MISSING_SLOTS]
    if is_one_block and slots[0] < 0:
        row_cache.admit_all(ledger, len(rows))
        if formula.form == tiles.DISTANCE:
            return len(rows)
        tiles.fill_square(cache, missing[: len(rows)], rows, panels, formula)
    effort, n_missing, ending = 0, 0, ALL_SOLVED
    for p in range(len(progress)):
        if progress[p, STATUS] != OPEN:
            ending = SOME_CAPPED if progress[p, STATUS] == CAPPED else ending
            continue
        a, b = progress[p, FIRST], progress[p, SECOND]
        start_a, start_b = starts[a], starts[b]
        size_a, size_b, line_a = starts[a + 1] - start_a, starts[b + 1] - start_b, b - 1
        if b == REST:  # one run of rows, with both signs in it
            start_a, start_b, size_a, size_b, line_a = 0, 0, len(costs), 0, a
        size = size_a + size_b
        is_new = progress[p, STEPS] == 0
        for t in range(size):
            row, line = (start_a + t, line_a) if t < size_a else (start_b + t - size_a, a)
            in_a = starts[a] <= row < starts[a + 1]
            beta[t] = 0.0 if is_new else state[0, line, row]
            goal = targets[row] if len(targets) else 1.0 if in_a else -1.0
            residual[t] = goal if is_new else state[1, line, row]
            lower[t] = 0.0 if in_a and not len(targets) else -costs[row]
            upper[t] = costs[row] if in_a else 0.0
        for array in (beta, residual, lower, upper):
            store(array, size, repeat_double(0.0))

        while effort <= _WORK_PER_CALL:
            gap, biases[p], n_free = _survey(pair, size, epsilon)
            if gap < tol or progress[p, STEPS] >= max_steps:
                progress[p, STATUS] = SOLVED if -_FAR / 2 < gap < tol else CAPPED
                break
            count = _choose_members(pair, size, scratch.set_size, biases[p], n_free, epsilon)
            for m in range(count):
                t = members[m]
                work.column[m] = start_a + t if t < size_a else start_b + t - size_a
                excess = residual[t] - biases[p]  # near zero, for precision
                may_go_up = (lower[t] == 0) | ((upper[t] > 0) & (excess > 0))
                is_up = (beta[t] > 0) | ((beta[t] == 0) & may_go_up)
                work.lower[m], work.upper[m] = (0.0, upper[t]) if is_up else (lower[t], 0.0)
                work.beta[m], work.residual[m] = beta[t], excess - (epsilon if is_up else -epsilon)
            if not is_one_block:
                n_missing = row_cache.admit(ledger, len(cache), work.column, count)
                if n_missing and formula.form == tiles.DISTANCE:
                    break
                tiles.fill(
                    cache, missing_slots, rows, missing[:n_missing], panels, np.int64(0), formula
                )
                effort, n_missing = effort + n_missing * panels.size // 8, 0
            for m in range(count):
                work.slot[m] = slots[work.column[m]]

            # Other rows, or sides, will move the working set's optimum, so a rough answer will do.
            is_whole = count == size and not len(targets)
            inner_tol = 0.99 * tol if is_whole else max(0.5 * tol, 0.1 * gap)
            allowed = min(_STEPS_PER_MEMBER * max(count, 64), max_steps - progress[p, STEPS])
            split, plain_steps = size_a if count == size else 0, size + 100 - progress[p, STEPS]
            steps = optimise(work, cache, count, split, inner_tol, allowed, plain_steps)
            # No step at all means that single precision can do no better.
            progress[p, STEPS] = progress[p, STEPS] + steps if steps else max_steps
            effort += steps * (count + 128) + 16 * size
            n_changed = 0
            for m in range(count):  # the working set now lists the changes
                change, beta[members[m]] = work.beta[m] - beta[members[m]], work.beta[m]
                work.beta[n_changed], work.slot[n_changed] = change, work.slot[m]
                n_changed += change != 0.0
            for m in range(n_changed, n_changed + 3):
                work.beta[m], work.slot[m] = 0.0, work.slot[0]
            _subtract(pair, 0, cache, work, n_changed, start_a, size_a)
            _subtract(pair, size_a, cache, work, n_changed, start_b, size_b)
            effort += n_changed * size

        for t in range(size):
            row, line = (start_a + t, line_a) if t < size_a else (start_b + t - size_a, a)
            state[0, line, row], state[1, line, row] = beta[t], residual[t]
        if progress[p, STATUS] == OPEN:
            return n_missing
        ending = SOME_CAPPED if progress[p, STATUS] == CAPPED else ending
    return ending
