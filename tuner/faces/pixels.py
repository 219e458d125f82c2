"""Transformers from images to images."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tuner.errors import InputError

MIRRORS = ("average", "left", "right", "none")


def as_images(X: Any) -> np.ndarray:
    """An array (n, height, width) of floats. Unsigned integers are scaled to [0, 1]."""
    images = np.asarray(X)
    if images.ndim != 3 or images.dtype.kind not in "fiu":
        raise InputError(
            f"expected grey images (n, height, width), not shape {images.shape}: "
            "for rows of pixels, start the pipeline with Images(shape)"
        )
    if images.dtype.kind == "u":
        return (images / np.iinfo(images.dtype).max).astype(np.float32)
    return images if images.dtype.kind == "f" else images.astype(np.float32)


class PerImage(TransformerMixin, BaseEstimator):
    """A step that learns nothing, so a search may apply it once for all folds."""

    is_row_wise = True

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.three_d_array = False, True
        return tags


class Images(PerImage):
    """Accept images of one `shape` (height, width), or the same as rows of pixels."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = shape

    def transform(self, X: Any) -> np.ndarray:
        X, (height, width) = np.asarray(X), self.shape
        if X.shape[1:] not in ((height, width), (height * width,)):
            raise InputError(f"expected images of shape (n, {height}, {width}), not {X.shape}")
        return as_images(X.reshape(len(X), height, width))


class Flatten(PerImage):
    """One row per image."""

    def transform(self, X: Any) -> np.ndarray:
        return np.reshape(X, (len(X), -1))


class HistogramEqualizer(PerImage):
    """Spread each image's grey levels evenly. `equalize` lets a search switch that off."""

    def __init__(self, equalize: bool = True) -> None:
        self.equalize = equalize

    def transform(self, X: Any) -> np.ndarray:
        from skimage.exposure import equalize_hist

        images = as_images(X)
        if not self.equalize:
            return images
        return np.array([equalize_hist(image) for image in images], dtype=images.dtype)


class MirrorSymmetry(PerImage):
    """Make faces symmetric: "average" the halves, or copy the "left" or "right" one, or "none"."""

    def __init__(self, mirror: str = "average") -> None:
        self.mirror = mirror

    def transform(self, X: Any) -> np.ndarray:
        if self.mirror not in MIRRORS:
            raise InputError(f"mirror must be one of {', '.join(MIRRORS)}, not {self.mirror!r}")
        images = as_images(X)
        flipped = images[:, :, ::-1]
        if self.mirror in ("average", "none"):
            return (images + flipped) / 2 if self.mirror == "average" else images
        is_left = np.arange(images.shape[2]) < images.shape[2] / 2
        return np.where(is_left == (self.mirror == "left"), images, flipped)


class CommonRegion(TransformerMixin, BaseEstimator):
    """Crop to the region that the training faces share, and blank what lies outside it.

    In each row of an image, the face runs from the first edge on the left to the first on the
    right. Edges are found by gradient, so the background may be light or dark.

    Parameters
    ----------
    coverage : float
        The share of training faces that must cover a pixel. 1 is the strict intersection, which
        one odd image can empty; 0 keeps everything.

    Attributes
    ----------
    mask_ : bool, shape (height, width)
    """

    def __init__(self, coverage: float = 0.9) -> None:
        self.coverage = coverage

    def fit(self, X: Any, y: Any = None) -> Self:
        if not 0 <= self.coverage <= 1:
            raise InputError(f"coverage must lie between 0 and 1, not {self.coverage}")
        images = as_images(X)
        mask: Any = np.ones(images.shape[1:], bool)
        if self.coverage:
            mask = sum(_face_region(image) for image in images) >= self.coverage * len(images)
        self.mask_ = mask if mask.any() else ~mask
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        images = Images(self.mask_.shape).transform(X) * self.mask_
        rows, columns = (np.flatnonzero(self.mask_.any(axis=axis)) for axis in (1, 0))
        return images[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def _face_region(image: np.ndarray) -> np.ndarray:
    from skimage.filters import sobel

    gradient = sobel(image)
    is_edge = gradient > gradient.mean()
    from_left = np.logical_or.accumulate(is_edge, axis=1)
    return from_left & np.logical_or.accumulate(is_edge[:, ::-1], axis=1)[:, ::-1]
