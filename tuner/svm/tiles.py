"""Compiled squared distances, with a kernel applied while still in registers.

Distances are sums of squared differences. The usual matrix product, |x|² + |y|² - 2x·y, cancels
in single precision and breaks the promise to kernels that equal rows are exactly 0 apart.
"""

from typing import Any, NamedTuple

import numpy as np

from tuner.svm.compiler import brief, compiled, helper
from tuner.svm.lanes import (
    HAS_WIDE_REGISTERS,
    WIDTH,
    bits_to_exponent,
    load,
    look_up,
    maximum,
    minimum,
    repeat,
    store,
    transpose,
)

#: With `DISTANCE`, NumPy must apply the kernel. `TABLE` is a `tables.KernelTable`'s.
DISTANCE, GAUSSIAN, IMPROVED, TABLE = range(4)


class Formula(NamedTuple):
    """What to make of a squared distance. Only `_kernel` says which numbers each form reads."""

    form: int
    rate: float = 0.0
    p: float = 0.0
    offset: float = 0.0
    scale: float = 1.0
    table: np.ndarray = np.empty((0, 4), np.float32)


_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves 127 + the nearest integer in the lowest bits
_CACHED_VALUES = 32_768  # columns are taken in runs that stay in the processor's level-2 cache


@brief
def to_cache_line(memory: np.ndarray) -> int:
    """The position of the first value of a float32 array that starts a cache line."""
    return int(-np.int64(memory.ctypes.data) // 4 % WIDTH)


@helper
def _middle(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@helper
def _median(matrix: np.ndarray, order: np.ndarray, first: int, step: int, k: int) -> float:
    a, b, c = order[first], order[first + step], order[first + 2 * step]
    return _middle(matrix[a, k], matrix[b, k], matrix[c, k])


@brief
def pack(
    matrix: np.ndarray,
    order: np.ndarray,
    n_features: int,
    factor: float,
    centre: np.ndarray,
    find_centre: bool,
    rows: np.ndarray,
    panels: np.ndarray,
) -> None:
    """Centre some `gram.Rows` into `rows` (n, d), and into `panels` (n / WIDTH, d, WIDTH)."""
    n_rows = len(order)
    if find_centre:  # Tukey's median of medians, of nine rows, so that outliers cannot move it
        step, last = n_rows // 9, n_rows - 1
        for k in range(n_features):
            thirds = (
                _median(matrix, order, 0, step, k),
                _median(matrix, order, n_rows // 2 - step, step, k),
                _median(matrix, order, last - 2 * step, step, k),
            )
            centre[k] = _middle(thirds[0], thirds[1], thirds[2]) * factor
    for i in range(len(panels) * WIDTH):
        panel, lane = panels[i // WIDTH], i % WIDTH
        if i < n_rows:
            source, row = matrix[order[i]], rows[i]
            for k in range(n_features):
                row[k] = source[k] * factor - centre[k]
        row = rows[min(i, n_rows - 1)]
        for k in range(n_features):
            panel[k, lane] = row[k]


@brief
def typical_d2(rows: np.ndarray) -> float:
    """The geometric mean of some squared distances between unequal rows."""
    logs, count, half = 0.0, 0, len(rows) // 2
    for i in range(0, half, max(1, half // 16)):
        d2 = 0.0
        for k in range(rows.shape[1]):
            d2 += np.float64(rows[i, k] - rows[i + half, k]) ** 2
        if d2 > 0:
            logs, count = logs + np.log(d2), count + 1
    return np.exp(logs / count) if count else 0.0


@helper
def _exp2_minus(x: Any, offset: float) -> Any:
    """2ˣ - offset for x <= 0. With offset 1 it keeps full precision near zero, as expm1 does."""
    x = maximum(x, -86.0)  # smaller values would lead to slow, denormal arithmetic
    rounded = x + _ROUNDER
    r = x - (rounded - _ROUNDER)
    # Taylor's series of 2ʳ - 1, for |r| <= 1/2.
    series = 1.525273380e-5 * r + 1.540353039e-4
    series = (series * r + 1.333355815e-3) * r + 9.618129108e-3
    series = (series * r + 5.550410866e-2) * r + 2.402265070e-1
    series = (series * r + 6.931471806e-1) * r
    power = bits_to_exponent(rounded)
    return power * series + (power - offset)


@helper
def _kernel(d2: Any, formula: Formula) -> Any:
    form, rate, p, offset, scale, table = formula
    if form == TABLE:
        constant, linear, square, cube, place = look_up(table, d2)
        return ((cube * place + square) * place + linear) * place + constant
    if form == GAUSSIAN:
        return _exp2_minus(d2 * rate, offset)
    if form == IMPROVED:
        return _exp2_minus(minimum(d2 / (d2 + p), 1.0) * rate, offset) * scale
    return d2


@helper
def _add_squares(sums: Any, column: Any, values: Any) -> Any:
    a, b, c, d = column - values[0], column - values[1], column - values[2], column - values[3]
    return sums[0] + a * a, sums[1] + b * b, sums[2] + c * c, sums[3] + d * d


@helper
def _store_kernels(out: np.ndarray, starts: Any, column: int, sums: Any, formula: Formula) -> None:
    store(out, starts[0] + column, _kernel(sums[0], formula))
    store(out, starts[1] + column, _kernel(sums[1], formula))
    store(out, starts[2] + column, _kernel(sums[2], formula))
    store(out, starts[3] + column, _kernel(sums[3], formula))


@compiled
def fill(
    out: np.ndarray,
    slots: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    panels: np.ndarray,
    first_panel: int,
    formula: Formula,
) -> None:
    """Set ``out[slots[i]]`` to the formula of row ``chosen[i]`` with columns from a panel on."""
    n_panels, n_features, _ = panels.shape
    last, stride = len(chosen) - 1, out.shape[1]
    run = 2 * max(1, _CACHED_VALUES // (2 * n_features * WIDTH))
    for first in range(first_panel, n_panels, run):
        # Four rows share each load of a panel. Past the end, the last row is done again.
        for a in range(0, len(chosen), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            row_a, row_b = rows[chosen[a]], rows[chosen[b]]
            row_c, row_d = rows[chosen[c]], rows[chosen[d]]
            starts = slots[a] * stride, slots[b] * stride, slots[c] * stride, slots[d] * stride
            panel, end = first, min(first + run, n_panels)
            while panel < end:
                is_double = HAS_WIDE_REGISTERS and panel + 1 < end
                sums = more = (repeat(0.0), repeat(0.0), repeat(0.0), repeat(0.0))
                at = panel * n_features * WIDTH
                if is_double:  # twice the sums keep the processor busy while each awaits its last
                    for k in range(n_features):
                        values = row_a[k], row_b[k], row_c[k], row_d[k]
                        sums = _add_squares(sums, load(panels, at + k * WIDTH), values)
                        more = _add_squares(
                            more, load(panels, at + (n_features + k) * WIDTH), values
                        )
                    _store_kernels(out, starts, (panel + 1) * WIDTH, more, formula)
                else:
                    for k in range(n_features):
                        values = row_a[k], row_b[k], row_c[k], row_d[k]
                        sums = _add_squares(sums, load(panels, at + k * WIDTH), values)
                _store_kernels(out, starts, panel * WIDTH, sums, formula)
                panel += 1 + is_double


@helper
def fill_square(
    out: np.ndarray,
    every: np.ndarray,
    rows: np.ndarray,
    panels: np.ndarray,
    formula: Formula,
) -> None:
    """The whole Gram matrix for half the sums. `every` counts the rows; `out` is padded square."""
    stride = out.shape[1]
    for panel in range(len(panels)):
        band = every[panel * WIDTH : (panel + 1) * WIDTH]
        fill(out, band, rows, band, panels, panel, formula)
        for other in range(panel + 1, len(panels)):
            transpose(
                out, (panel * stride + other) * WIDTH, (other * stride + panel) * WIDTH, stride
            )
