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
        # For each copy: whether it is mirrored, and by how many steps it moves down and right.
        copies = [(True, 0), (False, 1), (True, -1)] if self.flip else [(False, 1), (False, -1)]
        labels = np.asarray(y)
        parts, part_labels = [images], [labels]
        for is_mirrored, move in copies:
            # The last copy may be of some images only, so that folds and refit stay alike.
            room = min(len(images), self.most_images - sum(map(len, parts)))
            if room <= 0:
                break
            sources = np.linspace(0, len(images) - 1, room).round().astype(int)
            rows, columns = ((np.arange(n) - move * step).clip(0, n - 1) for n in (height, width))
            parts.append(images[np.ix_(sources, rows, columns[::-1] if is_mirrored else columns)])
            part_labels.append(labels[sources])
        return np.concatenate(parts), np.concatenate(part_labels)
