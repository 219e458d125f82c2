"""Blocks of the Gram matrix, in single precision, for any kernel."""

import copy
import math
from typing import NamedTuple

import numpy as np

from tuner.kernels import DistanceKernel, Gaussian, ImprovedGaussian, KernelFunction, checked_values
from tuner.svm import tiles
from tuner.svm.lanes import WIDTH, padded

_SAMPLE_ROWS = 32
_NUMPY_TILE = 32_768  # values per call of a NumPy kernel, so that its temporaries stay in cache
_PLAIN_DISTANCE = (float(tiles.DISTANCE), 0.0, 0.0, 0.0, 1.0)


def aligned(size: int) -> np.ndarray:
    """Uninitialised float32 values that start on a cache line, as vector loads like them."""
    memory = np.empty(size + WIDTH, np.float32)
    start = -memory.__array_interface__["data"][0] // 4 % WIDTH
    return memory[start : start + size]


class Frame(NamedTuple):
    """Where the training rows lie, which decides how to keep the most precision."""

    centre: np.ndarray
    typical_d2: float
    sample: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "Frame":
        sample = X[:: max(1, len(X) // _SAMPLE_ROWS)].copy()
        middle = len(sample) // 2
        centre = np.sort(sample, axis=0)[middle]  # a median, so that one outlier cannot move it
        radii = np.sort(np.square(sample - centre).sum(axis=1))
        return cls(centre, 2 * float(radii[middle]), sample)


class Points:
    """Rows as given (`values`), and centred in the two layouts that `tiles.fill` reads."""

    def __init__(self, X: np.ndarray, frame: Frame) -> None:
        self.values = np.require(X, np.float64, ["C", "W"])  # other layouts would compile anew
        self.frame = frame
        n_rows, n_features = X.shape
        self.rows = np.empty(X.shape, np.float32)
        self.panels = aligned(padded(n_rows) * n_features).reshape(-1, n_features, WIDTH)
        self.panels[-1:] = 0
        tiles.pack(self.values, frame.centre, self.rows, self.panels)

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, start: int, size: int) -> "Points":
        """A view of some rows. Both numbers are multiples of `WIDTH`."""
        if size >= len(self):
            return self
        part, end = copy.copy(self), start + size
        part.values, part.rows = self.values[start:end], self.rows[start:end]
        part.panels = self.panels[start // WIDTH : end // WIDTH]
        return part


class Gram:
    """A kernel, ready to fill blocks with (K - shift) / `unit`.

    An SVM's coefficients sum to zero, so a constant shift changes nothing. For a flat kernel it
    keeps the digits that matter: 0.9999987 has two of them in single precision, -1.3e-6 seven.
    """

    def __init__(self, kernel: KernelFunction, frame: Frame) -> None:
        self.kernel = kernel
        self.unit = 1.0
        self._formula = _compiled_formula(kernel, frame.typical_d2)
        if self._formula is None:
            size = len(frame.sample)
            values = checked_values(
                kernel, kernel, (size, size), frame.sample.copy(), frame.sample.copy()
            )
            top = float(np.abs(values).max())
            self._shift = top if values.min() > top / 2 else 0.0
            if top > 1e6 or 0 < top < 1e-6:  # stay well inside single precision's range
                self.unit = 2.0 ** round(math.log2(top))

    def fill(
        self, out: np.ndarray, slots: np.ndarray, rows: Points, chosen: np.ndarray, columns: Points
    ) -> None:
        """Set ``out[slots[i]]`` to the kernel of row ``chosen[i]`` with all of `columns`."""
        if self._formula is not None:
            tiles.fill(out, slots, rows.rows, chosen, columns.panels, self._formula)
            return
        step = max(8, _NUMPY_TILE // len(columns))
        for start in range(0, len(chosen), step):
            values = self._numpy_block(rows, chosen[start : start + step], columns)
            if self._shift or self.unit != 1:
                values = (values - self._shift) / self.unit
            out[slots[start : start + step], : len(columns)] = values
        out[slots, len(columns) :] = 0

    def _numpy_block(self, rows: Points, chosen: np.ndarray, columns: Points) -> np.ndarray:
        kernel, shape = self.kernel, (len(chosen), len(columns))
        if isinstance(kernel, DistanceKernel) and type(kernel).__call__ is DistanceKernel.__call__:
            d2 = np.empty((len(chosen), padded(len(columns))), np.float32)
            tiles.fill(d2, np.arange(len(d2)), rows.rows, chosen, columns.panels, _PLAIN_DISTANCE)
            exact_size = d2[:, : len(columns)].astype(np.float64)
            return checked_values(kernel, kernel.of_squared_distance, shape, exact_size)
        # A user's kernel may write into its arguments, and these rows are shared between trials.
        is_ours = type(kernel).__module__ == DistanceKernel.__module__
        others = columns.values if is_ours else columns.values.copy()
        return checked_values(kernel, kernel, shape, rows.values[chosen], others)


def _compiled_formula(kernel: KernelFunction, typical_d2: float) -> tuple[float, ...] | None:
    """The arguments of `tiles.fill` for the kernels that it knows. Subclasses are not among them."""
    if type(kernel) is Gaussian:
        rate = float(kernel.rate())
        is_flat = rate * typical_d2 < 1
        return (float(tiles.GAUSSIAN), -rate / math.log(2), 0.0, float(is_flat), 1.0)
    if type(kernel) is ImprovedGaussian:
        # K = (exp(-peak d² / (d² + p)) - exp(-peak)) / (1 - exp(-peak)): one exponential.
        peak, p = float(kernel.peak()), float(kernel.p)
        is_flat = peak * typical_d2 / (typical_d2 + p) < 1
        offset = 1.0 if is_flat else math.exp(-peak)
        return (float(tiles.IMPROVED), -peak / math.log(2), p, offset, -1 / math.expm1(-peak))
    return None
