"""Blocks of the Gram matrix, in single precision, for any kernel."""

import copy
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tuner.kernels import DistanceKernel, Gaussian, ImprovedGaussian, KernelFunction, checked_values
from tuner.svm import tiles
from tuner.svm.lanes import WIDTH, padded
from tuner.svm.tables import KernelTable, is_of_distance

_SAMPLE_ROWS = 32
_NUMPY_TILE = 32_768  # values per call of a NumPy kernel, so that its temporaries stay in cache


def aligned(size: int) -> np.ndarray:
    """Uninitialised float32 values that start on a cache line, as vector loads like them."""
    memory = np.empty(size + WIDTH, np.float32)
    start = tiles.to_cache_line(memory)
    return memory[start : start + size]


class Rows(NamedTuple):
    """``matrix[order, :n_features] * factor``, not yet computed."""

    matrix: np.ndarray
    order: np.ndarray
    n_features: int
    factor: float = 1.0

    @classmethod
    def of(cls, X: np.ndarray, order: np.ndarray | None = None) -> "Rows":
        matrix = np.require(X, np.float64, ["C", "W"])  # other layouts would compile anew
        return cls(matrix, np.arange(len(X)) if order is None else order, X.shape[1])

    def values(self, positions: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.matrix[self.order[positions], : self.n_features] * self.factor


class Points:
    """Rows, centred for precision, in the two layouts that `tiles.fill` reads.

    Training rows find their own `centre`. Rows that are compared with them must be given it.
    """

    def __init__(self, source: Rows, centre: np.ndarray | None = None) -> None:
        self.source, n_rows, n_features = source, len(source.order), source.n_features
        self.centre = np.empty(n_features) if centre is None else centre
        self.rows = np.empty((n_rows, n_features), np.float32)
        self.panels = aligned(padded(n_rows) * n_features).reshape(-1, n_features, WIDTH)
        tiles.pack(*source, self.centre, centre is None, self.rows, self.panels)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def values(self) -> np.ndarray:
        """The rows as given, for kernels that are not functions of distance."""
        return self.source.values()

    def subset(self, positions: np.ndarray) -> "Points":
        return Points(self.source._replace(order=self.source.order[positions]), self.centre)

    def part(self, start: int, size: int) -> "Points":
        """A view of some rows. Both numbers are multiples of `WIDTH`."""
        if size >= len(self):
            return self
        part, end = copy.copy(self), start + size
        part.source, part.rows = (
            self.source._replace(order=self.source.order[start:end]),
            self.rows[start:end],
        )
        part.panels = self.panels[start // WIDTH : end // WIDTH]
        vars(part).pop("values", None)
        return part


class Gram:
    """A kernel, ready to fill blocks with (K - `shift`) / `unit`.

    An SVM's coefficients sum to zero, so a constant shift changes nothing. For a flat kernel it
    keeps the digits that matter: 0.9999987 has two of them in single precision, -1.3e-6 seven.
    The unit keeps huge or tiny values inside single precision's range.
    """

    def __init__(
        self, kernel: KernelFunction, shift: float, unit: float, table: KernelTable
    ) -> None:
        self.kernel, self.shift, self.unit = kernel, shift, unit
        # Subclasses of the two Gaussians may differ from them.
        if type(kernel) is Gaussian:
            rate = -float(kernel.rate()) / math.log(2)
            self.formula = tiles.Formula(tiles.GAUSSIAN, rate, offset=shift)
        elif type(kernel) is ImprovedGaussian:
            # K = (exp(-peak d² / (d² + p)) - exp(-peak)) / (1 - exp(-peak)): one exponential.
            peak, p = float(kernel.peak()), float(kernel.p)
            offset, scale = shift or math.exp(-peak), -1 / math.expm1(-peak)
            self.formula = tiles.Formula(tiles.IMPROVED, -peak / math.log(2), p, offset, scale)
        elif (cubics := table.cubics(shift, unit)) is not None:
            self.formula = tiles.Formula(tiles.TABLE, table=cubics)
        else:
            self.formula = tiles.Formula(tiles.DISTANCE)
        self.is_compiled = self.formula.form != tiles.DISTANCE

    @classmethod
    def suited_to(cls, kernel: KernelFunction, training: Points, table: KernelTable) -> "Gram":
        """With the shift and unit that keep the most precision on these rows."""
        d2 = tiles.typical_d2(training.rows)
        if type(kernel) is Gaussian:
            return cls(kernel, float(kernel.rate() * d2 < 1), 1.0, table)
        if type(kernel) is ImprovedGaussian:
            return cls(kernel, float(kernel.peak() * d2 / (d2 + kernel.p) < 1), 1.0, table)
        if table.is_empty:
            step = max(1, len(training) // _SAMPLE_ROWS)
            sample = training.source.values(slice(None, None, step))
            values = checked_values(kernel, kernel, (len(sample),) * 2, sample, sample.copy())
            top, least = float(np.abs(values).max()), float(values.min())
            usual = float(np.median(np.abs(values)))  # not moved by an outlier
        else:
            at_zero, typical = table.near(0), table.near(d2)
            top, least, usual = max(abs(at_zero), abs(typical)), min(at_zero, typical), abs(typical)
        usual = max(usual, 1e-24 * top)
        is_extreme = usual > 1e6 or top > 1e24 or 0 < top < 1e-6
        unit = 2.0 ** round(math.log2(usual if top > 1 else top)) if is_extreme else 1.0
        return cls(kernel, top if least > top / 2 else 0.0, unit, table)

    def fill(
        self, out: np.ndarray, slots: np.ndarray, rows: Points, chosen: np.ndarray, columns: Points
    ) -> None:
        """Set ``out[slots[i]]`` to the kernel of row ``chosen[i]`` with all of `columns`."""
        if self.is_compiled:
            tiles.fill(out, slots, rows.rows, chosen, columns.panels, 0, self.formula)
            return
        step = max(8, _NUMPY_TILE // len(columns))
        for start in range(0, len(chosen), step):
            values = self._numpy_block(rows, chosen[start : start + step], columns)
            if self.shift or self.unit != 1:
                values = (values - self.shift) / self.unit
            out[slots[start : start + step], : len(columns)] = values
        out[slots, len(columns) :] = 0

    def _numpy_block(self, rows: Points, chosen: np.ndarray, columns: Points) -> np.ndarray:
        kernel: Any = self.kernel
        shape = len(chosen), len(columns)
        if is_of_distance(kernel):
            d2 = np.empty((len(chosen), padded(len(columns))), np.float32)
            tiles.fill(d2, np.arange(len(d2)), rows.rows, chosen, columns.panels, 0, self.formula)
            exact_size = d2[:, : len(columns)].astype(np.float64)
            return checked_values(kernel, kernel.of_squared_distance, shape, exact_size)
        # A user's kernel may write into its arguments, and the columns serve every block.
        is_ours = type(kernel).__module__ == DistanceKernel.__module__
        others = columns.values if is_ours else columns.values.copy()
        return checked_values(kernel, kernel, shape, rows.source.values(chosen), others)
