"""Histograms of local binary patterns (Ahonen, Hadid and Pietikäinen, 2006), and of gradients."""

from typing import Any

import numpy as np

from tuner import stopping
from tuner.errors import InputError
from tuner.faces.pixels import PerImage, as_images

N_PATTERNS = 59  # of 8 neighbours: the 58 uniform ones, and one for all others
_RADII, _BLURS = (2, 4), (0.7, 1.2)  # in pixels
_N_DIRECTIONS, _FINER_FOR_GRADIENTS = 16, 1.3
_LEAST_CELL = 8  # pixels down; fewer would leave most bins empty
_WIDEST_GRID = 1.3  # times its height, which bounds the features of a panorama
_IMAGES_AT_ONCE = 16  # which stay in the processor's cache


class LocalBinaryPatterns(PerImage):
    """Replace each pixel by a code for which of 8 neighbours, at a `radius`, are darker.

    It is a step apart from `GridHistograms`, so that a search runs it once per radius.
    """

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
        return _histograms(codes, N_PATTERNS, (self.grid_rows, self.grid_columns))


class Texture(PerImage):
    """Histograms of patterns at two radii and of the gradients' directions, in one row.

    `grid` is the most cells down an image. As many go across as keeps them about square.
    """

    def __init__(self, grid: int = 7) -> None:
        self.grid = grid

    def transform(self, X: Any) -> np.ndarray:
        if not self.grid >= 1:
            raise InputError(f"grid must be at least 1, not {self.grid}")
        images = as_images(X).astype(np.float32, copy=False)
        starts = range(0, len(images), _IMAGES_AT_ONCE)
        return np.vstack([self._of(images[start : start + _IMAGES_AT_ONCE]) for start in starts])

    def _of(self, images: np.ndarray) -> np.ndarray:
        from scipy.ndimage import gaussian_filter

        stopping.check()
        fine, coarse = (gaussian_filter(images, (0, blur, blur), truncate=3) for blur in _BLURS)
        rows, columns = self._cells(images, self.grid)
        parts = [
            _histograms(_patterns(smooth, radius), N_PATTERNS, (rows, columns))
            / np.sqrt(rows * columns)
            for smooth, radius in zip((fine, coarse), _RADII, strict=True)
        ]
        # A direction has fewer bins than a pattern, so smaller cells can fill them.
        rows, columns = self._cells(images, round(_FINER_FOR_GRADIENTS * self.grid))
        directions, strengths = _gradients(fine)
        parts.append(
            _histograms(directions, _N_DIRECTIONS, (rows, columns), strengths)
            / np.sqrt(rows * columns)
        )
        return np.hstack(parts, dtype=np.float32)

    @staticmethod
    def _cells(images: np.ndarray, rows: int) -> tuple[int, int]:
        _, height, width = images.shape
        rows = int(np.clip(height // _LEAST_CELL, 1, rows))
        return rows, int(np.clip(np.ceil(rows * width / height), 1, round(_WIDEST_GRID * rows)))


def _uniform_codes() -> np.ndarray:
    """For each pattern of 8 bits: its own code if it changes at most twice round the circle."""
    patterns = np.arange(256, dtype=np.uint8)
    is_uniform = np.bitwise_count(patterns ^ (patterns << 1 | patterns >> 7)) <= 2
    return np.where(is_uniform, is_uniform.cumsum() - 1, N_PATTERNS - 1).astype(np.uint8)


def _patterns(images: np.ndarray, radius: int) -> np.ndarray:
    """From whole pixels. scikit-image interpolates them, which takes twenty times as long."""
    _, height, width = images.shape
    padded = np.pad(images, ((0, 0), (radius, radius), (radius, radius)), "edge")
    bits = np.zeros(images.shape, np.uint8)
    for bit, angle in enumerate(np.arange(8) * np.pi / 4):
        top, left = radius + round(radius * np.sin(angle)), radius + round(radius * np.cos(angle))
        is_brighter = padded[:, top : top + height, left : left + width] >= images
        bits |= is_brighter.view(np.uint8) << bit
    return _uniform_codes().take(bits)


def _gradients(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's direction, as a code, and a weight that grows slowly with its steepness."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)), "edge")
    down, right = (
        padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1],
        padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2],
    )
    turns = np.arctan2(down, right) * np.float32(_N_DIRECTIONS / (2 * np.pi))
    codes = (turns + np.float32(_N_DIRECTIONS + 0.5)).astype(np.uint8) % _N_DIRECTIONS
    return codes, np.sqrt(np.sqrt(down * down + right * right))


def _histograms(
    codes: np.ndarray, n_codes: int, grid: tuple[int, int], weights: np.ndarray | None = None
) -> np.ndarray:
    """The square roots of each code's share of each cell: shape (n_images, n_cells * n_codes)."""
    (_, height, width), (n_rows, n_columns) = codes.shape, grid
    row, column = np.arange(height) * n_rows // height, np.arange(width) * n_columns // width
    first_bins = (row[:, None] * n_columns + column).ravel() * n_codes
    counts = np.array([
        np.bincount(
            first_bins + image.ravel(), None if weights is None else weights[n].ravel(),
            n_rows * n_columns * n_codes,
        )
        for n, image in enumerate(codes)
    ]).reshape(len(codes), -1, n_codes)  # fmt: skip
    shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1e-9)
    return np.sqrt(shares).reshape(len(codes), -1)
