"""Recognition by the nearest training face: in one PCA space, or in one per block of samples."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y

from tuner.errors import InputError
from tuner.preprocessing import PrincipalComponents
from tuner.scoring.predictions import Predictions, best_rival

_PROBES_AT_ONCE = 512
_CLUSTERED_COMPONENTS = 10


def _rows(X: Any) -> np.ndarray:
    return np.asarray(X, dtype=np.float64).reshape(len(X), -1)


class NearestFace(ClassifierMixin, BaseEstimator):
    """Name the training row at the least Euclidean distance."""

    def fit(self, X: Any, y: Any) -> Self:
        self.faces_ = self._keep_labels(X, y)
        return self

    def _keep_labels(self, X: Any, y: Any) -> np.ndarray:
        rows, y = check_X_y(_rows(X), y)
        check_classification_targets(y)
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        self.n_features_in_ = rows.shape[1]
        return rows

    def _squared_distances(self, probes: np.ndarray) -> np.ndarray:
        """From each probe to each training face."""
        return euclidean_distances(probes, self.faces_, squared=True)

    def class_distances(self, X: Any) -> np.ndarray:
        """The distance to each class's nearest face, shape (n_samples, n_classes)."""
        check_is_fitted(self)
        order = np.argsort(self.codes_, kind="stable")
        starts = np.searchsorted(self.codes_[order], np.arange(len(self.classes_)))
        blocks = (_rows(X[n : n + _PROBES_AT_ONCE]) for n in range(0, len(X), _PROBES_AT_ONCE))
        nearest = [
            np.minimum.reduceat(self._squared_distances(b)[:, order], starts, 1) for b in blocks
        ]
        return np.sqrt(np.vstack(nearest))

    def predict(self, X: Any) -> np.ndarray:
        winners = self.class_distances(X).argmin(axis=1)
        return self.classes_[winners]

    def margins(self, X: Any) -> np.ndarray:
        """How much nearer each class is than its nearest rival, from -1 to 1."""
        return self.predict_all(X).margins

    def predict_all(self, X: Any) -> Predictions:
        """`predict` and `margins`, for the price of one."""
        own = self.class_distances(X)
        rival = -best_rival(-own)
        margins = (rival - own) / np.maximum(rival + own, 1e-300)
        return Predictions(self.classes_[own.argmin(axis=1)], self.classes_, margins)


class Eigenfaces(TransformerMixin, NearestFace):
    """Turk and Pentland's method, on images or on rows of pixels.

    Attributes
    ----------
    mean_face_ : shaped as one input image
    eigenfaces_ : shape (n_components, ...), each shaped as one input image
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is needed only to recognise faces."""
        rows = self._keep_labels(X, np.zeros(len(X), int) if y is None else y)
        self.pca_ = PrincipalComponents(self.n_components).fit(rows)
        self.faces_ = self.pca_.transform(rows)
        self.mean_face_ = self.pca_.mean_.reshape(np.shape(X)[1:])
        self.eigenfaces_ = self.pca_.components_.reshape(-1, *self.mean_face_.shape)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each image's weights on the eigenfaces."""
        check_is_fitted(self)
        return self.pca_.transform(_rows(X))

    def reconstruct(self, X: Any, n_components: int | None = None) -> np.ndarray:
        """The images rebuilt from the leading eigenfaces, by default from all."""
        weights = self.transform(X)
        if n_components is not None:
            weights[:, n_components:] = 0
        return self.pca_.inverse_transform(weights).reshape(np.shape(X))

    def _squared_distances(self, probes: np.ndarray) -> np.ndarray:
        return super()._squared_distances(self.pca_.transform(probes))


class BlockPCA(NearestFace):
    """One set of eigenfaces for each block of training images of like pose, expression or light.

    A probe is compared with each training face as its block rebuilds it. That is the distance
    within the block's space plus the distance to that space, so blocks are comparable.

    Parameters
    ----------
    n_blocks : int
        How many blocks to find by k-means, unless `fit` is given them.
    n_components : int, optional
        Eigenfaces per block.
    random_state : int

    Attributes
    ----------
    blocks_ : shape (n_samples,)
    """

    def __init__(
        self, n_blocks: int = 2, n_components: int | None = None, random_state: int = 0
    ) -> None:
        self.n_blocks = n_blocks
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any, blocks: Any = None) -> Self:
        """`blocks` may give each training image's block, under any labels."""
        rows = self._keep_labels(X, y)
        if blocks is not None and np.shape(blocks) != (len(rows),):
            raise InputError(f"blocks has shape {np.shape(blocks)}, expected ({len(rows)},)")
        labels = self._cluster(rows) if blocks is None else blocks
        self.blocks_ = np.unique(labels, return_inverse=True)[1]
        parts = [rows[self.blocks_ == block] for block in range(self.blocks_.max() + 1)]
        self.pcas_ = [PrincipalComponents(self.n_components).fit(part) for part in parts]
        self.weights_ = [pca.transform(part) for pca, part in zip(self.pcas_, parts, strict=True)]
        return self

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        from sklearn.cluster import KMeans

        # What is left of a face without its person's mean is pose and light, not identity.
        means = np.array([rows[self.codes_ == c].mean(axis=0) for c in range(len(self.classes_))])
        looks = PrincipalComponents(_CLUSTERED_COMPONENTS).fit_transform(rows - means[self.codes_])
        n_blocks = min(self.n_blocks, len(np.unique(looks, axis=0)))
        return KMeans(n_blocks, n_init=3, random_state=self.random_state).fit_predict(looks)

    def _squared_distances(self, probes: np.ndarray) -> np.ndarray:
        d2 = np.empty((len(probes), len(self.blocks_)))
        for block, (pca, faces) in enumerate(zip(self.pcas_, self.weights_, strict=True)):
            weights = pca.transform(probes)
            outside = np.square(probes - pca.mean_).sum(axis=1) - np.square(weights).sum(axis=1)
            inside = euclidean_distances(weights, faces, squared=True)
            d2[:, self.blocks_ == block] = inside + outside.clip(min=0)[:, None]
        return d2
