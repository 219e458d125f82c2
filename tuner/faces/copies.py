"""More training images from the few that there are. Stored models name this class."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from tuner.faces.pixels import as_images

_SHIFT = 0.03  # of the image's width


class ImageCopies(BaseEstimator):
    """A sampler that adds mirrored and shifted copies of the training images, and of no others.

    Parameters
    ----------
    flip : bool
        Whether a mirror image has the same class, as a face's has.
    most_images : int
        Each image gets up to three copies, as long as there are no more than this in all.
    """

    def __init__(self, flip: bool = True, most_images: int = 2000) -> None:
        self.flip = flip
        self.most_images = most_images

    def fit_resample(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        images = as_images(X)
        _, height, width = images.shape
        step = max(1, round(_SHIFT * width))
        # For each version: whether it is mirrored, and by how many steps it moves down and right.
        versions = [(0, 0, 0), (1, 0, 0), (0, 1, 1), (1, -1, -1)]
        if not self.flip:
            versions = [(0, 0, 0), (0, 1, 1), (0, -1, -1)]
        n_images, labels = len(images), np.asarray(y)
        parts, sources = [], []
        for number, (is_mirrored, down, right) in enumerate(versions):
            # The last version may be of some images only, so that folds and refit stay alike.
            room = n_images if not number else min(n_images, self.most_images - number * n_images)
            sources.append(np.linspace(0, n_images - 1, max(room, 0)).round().astype(int))
            rows = (np.arange(height) - down * step).clip(0, height - 1)
            columns = (np.arange(width) - right * step).clip(0, width - 1)
            parts.append(
                images[np.ix_(sources[-1], rows, columns[::-1] if is_mirrored else columns)]
            )
        return np.concatenate(parts), labels[np.concatenate(sources)]
