"""Any kernel of distance as a table of cubics, which the compiled loops can read.

The table has a row for each eighth of each power of two that single precision can hold, so it suits
any data. NumPy evaluates the kernel four times for each row: to fit its cubic, and to check it.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.kernels import DistanceKernel, Gaussian, ImprovedGaussian, checked_values
from tuner.svm.compiler import brief
from tuner.svm.lanes import TABLE_BITS

_N_ROWS = 256 << TABLE_BITS
_TOLERANCE = 4e-6  # of the kernel's change from distance zero to that row's
_ROUNDING = 1e-11  # of its size, which is what a formula may lose in double precision
_NEGLIGIBLE = 1e-26  # smaller values would lead to slow, denormal arithmetic


def _distances() -> np.ndarray:
    """Each row's start and three quarter marks, then the last row's end."""
    bits = np.arange(4 * _N_ROWS + 1, dtype=np.uint32) << (21 - TABLE_BITS)
    largest = np.finfo(np.float32).max.view(np.uint32)
    return np.minimum(bits, largest).view(np.float32).astype(float)


_DISTANCES = _distances()
_LEAST_ROW = 1 << TABLE_BITS  # those before it hold denormal distances, which count as 0
_AT_ONE = 4 * 127 << TABLE_BITS


@brief
def _fit_cubics(values: np.ndarray, shift: float, unit: float, out: np.ndarray) -> bool:
    """Chebyshev's points for a cubic are 0, 1/4, 3/4 and 1. Returns whether all fit at 1/2 too."""
    fits, noise = True, _ROUNDING * max(abs(values[0]), abs(values[_AT_ONE]))
    for row in range(_N_ROWS):
        at = 4 * row
        start = values[at]
        a, b, c = values[at + 1] - start, values[at + 3] - start, values[at + 4] - start
        linear, square = 8 * a - 8 / 3 * b + c, 40 / 3 * b - 56 / 3 * a - 16 / 3 * c
        cube = c - linear - square
        error = linear / 2 + square / 4 + cube / 8 - (values[at + 2] - start)
        allowed = _TOLERANCE * abs(start - values[0]) + noise
        # Beyond that, single precision has no room for the value, whoever computes it.
        fits &= (abs(error) <= allowed) | (row < _LEAST_ROW) | (abs(start) > 1e37 * unit)
        for n, value in enumerate((start - shift, linear, square, cube)):
            out[row, n] = value / unit if abs(value) > _NEGLIGIBLE * unit else 0.0
    return fits


def is_of_distance(kernel: Any) -> bool:
    """A subclass with a `__call__` of its own may be anything."""
    return isinstance(kernel, DistanceKernel) and type(kernel).__call__ is DistanceKernel.__call__


class KernelTable:
    """One kernel's values, which a candidate's folds share. Most kernels of distance have them."""

    def __init__(self, kernel: Any) -> None:
        self._values = np.empty(0)
        self._cubics: dict[tuple[float, float], np.ndarray | None] = {}
        if is_of_distance(kernel) and type(kernel) not in (Gaussian, ImprovedGaussian):
            # If it fails only at distances that the data does not have, NumPy can still apply it.
            with suppress(InputError):
                function = kernel.of_squared_distance
                values = checked_values(kernel, function, _DISTANCES.shape, _DISTANCES.copy())
                self._values = np.require(values, requirements=["C", "W"])

    @property
    def is_empty(self) -> bool:
        return not len(self._values)

    def near(self, d2: float) -> float:
        """The kernel at about a squared distance."""
        return float(self._values[_DISTANCES[:-1].searchsorted(d2)])

    def cubics(self, shift: float, unit: float) -> np.ndarray | None:
        """Those of (K - shift) / unit. None if they miss the kernel, as at a kink or a jump."""
        if (shift, unit) not in self._cubics and not self.is_empty:
            out = np.empty((_N_ROWS, 4), np.float32)
            self._cubics[shift, unit] = out if _fit_cubics(self._values, shift, unit, out) else None
        return self._cubics.get((shift, unit))
