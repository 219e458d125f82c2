"""Compiled squared distances, with the two Gaussian kernels applied while still in registers.

Distances are sums of squared differences. The usual matrix product, |x|² + |y|² - 2x·y, cancels
in single precision and breaks the promise to kernels that equal rows are exactly 0 apart.
"""

from typing import Any

import numpy as np

from tuner.svm.compiler import compiled, helper
from tuner.svm.lanes import WIDTH, bits_to_exponent, load, maximum, minimum, repeat, store

DISTANCE, GAUSSIAN, IMPROVED = range(3)

_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves 127 + the nearest integer in the lowest bits
_CACHED_VALUES = 32_768  # columns are taken in runs that stay in the processor's level-2 cache


@compiled
def pack(X: np.ndarray, centre: np.ndarray, rows: np.ndarray, panels: np.ndarray) -> None:
    """Centre X into `rows` (n, d), and into `panels` (n / WIDTH, d, WIDTH) for use as columns."""
    for i in range(X.shape[0]):
        for k in range(X.shape[1]):
            value = X[i, k] - centre[k]
            rows[i, k] = value
            panels[i // WIDTH, k, i % WIDTH] = value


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
def _kernel(d2: Any, formula: tuple[float, ...]) -> Any:
    form, rate, p, offset, scale = formula
    if form == GAUSSIAN:
        return _exp2_minus(d2 * rate, offset)
    if form == IMPROVED:
        return _exp2_minus(minimum(d2 / (d2 + p), 1.0) * rate, offset) * scale
    return d2


@compiled
def fill(
    out: np.ndarray,
    slots: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    panels: np.ndarray,
    formula: tuple[float, ...],
) -> None:
    """Set ``out[slots[i]]`` to the formula of row ``chosen[i]`` against every column."""
    n_panels, n_features, _ = panels.shape
    last, stride = len(chosen) - 1, out.shape[1]
    run = max(1, _CACHED_VALUES // (n_features * WIDTH))
    for first in range(0, n_panels, run):
        # Four rows share each load of a panel. Past the end, the last row is done again.
        for a in range(0, len(chosen), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            row_a, row_b = rows[chosen[a]], rows[chosen[b]]
            row_c, row_d = rows[chosen[c]], rows[chosen[d]]
            for panel in range(first, min(first + run, n_panels)):
                sum_a = sum_b = sum_c = sum_d = repeat(0.0)
                for k in range(n_features):
                    column = load(panels, (panel * n_features + k) * WIDTH)
                    gap_a, gap_b = column - row_a[k], column - row_b[k]
                    gap_c, gap_d = column - row_c[k], column - row_d[k]
                    sum_a += gap_a * gap_a
                    sum_b += gap_b * gap_b
                    sum_c += gap_c * gap_c
                    sum_d += gap_d * gap_d
                store(out, slots[a] * stride + panel * WIDTH, _kernel(sum_a, formula))
                store(out, slots[b] * stride + panel * WIDTH, _kernel(sum_b, formula))
                store(out, slots[c] * stride + panel * WIDTH, _kernel(sum_c, formula))
                store(out, slots[d] * stride + panel * WIDTH, _kernel(sum_d, formula))
