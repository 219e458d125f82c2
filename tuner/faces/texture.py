"""Histograms of local binary patterns (Ahonen, Hadid and Pietikäinen, 2006).

They are two steps, so that a search finds the patterns once per radius, whatever the grid.
"""

from typing import Any

import numpy as np

from tuner.errors import InputError
from tuner.faces.pixels import PerImage, as_images

N_PATTERNS = 59  # of 8 neighbours: the 58 uniform ones, and one for all others


class LocalBinaryPatterns(PerImage):
    """Replace each pixel by a code for which of 8 neighbours, at a `radius`, are darker."""

    def __init__(self, radius: float = 2) -> None:
        self.radius = radius

    def transform(self, X: Any) -> np.ndarray:
        from skimage.feature import local_binary_pattern

        if not self.radius > 0:
            raise InputError(f"radius must be positive, not {self.radius}")
        images = as_images(X)
        codes = np.empty(images.shape, np.uint8)
        for position, image in enumerate(images):
            # Whole numbers, so that rounding noise does not order equal pixels.
            levels = np.rint(image * 65535.0).astype(np.int64)
            codes[position] = local_binary_pattern(levels, 8, self.radius, "nri_uniform")
        return codes


class GridHistograms(PerImage):
    """Count the patterns in each cell of a grid. Features are square roots of the shares.

    Euclidean distance between such features is the Hellinger distance between the histograms.
    """

    def __init__(self, grid_rows: int = 4, grid_columns: int = 3) -> None:
        self.grid_rows = grid_rows
        self.grid_columns = grid_columns

    def transform(self, X: Any) -> np.ndarray:
        codes = np.asarray(X)
        if codes.ndim != 3 or codes.dtype != np.uint8 or codes.max() >= N_PATTERNS:
            raise InputError("GridHistograms takes the output of LocalBinaryPatterns")
        if min(self.grid_rows, self.grid_columns) < 1:
            raise InputError("the grid needs at least one row and one column")
        _, height, width = codes.shape
        row = np.arange(height) * self.grid_rows // height
        column = np.arange(width) * self.grid_columns // width
        cells = (row[:, None] * self.grid_columns + column).ravel()
        n_cells, first_bins = self.grid_rows * self.grid_columns, cells * N_PATTERNS
        counts = np.array([
            np.bincount(first_bins + image.ravel(), minlength=n_cells * N_PATTERNS)
            for image in codes
        ])  # fmt: skip
        sizes = np.bincount(cells, minlength=n_cells).clip(min=1).repeat(N_PATTERNS)
        return np.sqrt(counts / sizes)
