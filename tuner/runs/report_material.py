"""What a report shows of a model and its images, stored so that it need load neither."""

import io
from typing import Any

import numpy as np

from tuner.data import Dataset
from tuner.faces import Eigenfaces
from tuner.kernels import DistanceKernel
from tuner.models.cells import an_svm_of
from tuner.preprocessing import UnitDistanceScaler
from tuner.thinning import thinned

_EXAMPLES = 8
_EIGENFACE_IMAGES = 400


def kernel_curve(model: Any) -> dict[str, Any] | None:
    """The winning kernel against distance, as numbers, so that a report need not load the model."""
    last = an_svm_of(model.steps[-1][1])
    kernel = getattr(last, "kernel_", None)
    if not isinstance(kernel, DistanceKernel) or not len(last.support_):
        return None
    typical = 1 / UnitDistanceScaler.factor_for(last.support_vectors_)
    distances = np.linspace(0, 2.5 * typical, 120)
    values = np.nan_to_num(kernel.of_squared_distance(distances**2))
    return {
        "kernel": type(kernel).__name__,
        "typical_distance": typical,
        "distances": distances.round(6).tolist(),
        "values": values.round(6).tolist(),
    }


def face_pictures(train: Dataset, test: Dataset, is_right: np.ndarray) -> bytes:
    """An npz file of the mean face, some eigenfaces, and held-out images with their positions."""
    faces = Eigenfaces(_EXAMPLES - 1).fit(thinned(train.X, _EIGENFACE_IMAGES))
    right, wrong = np.flatnonzero(is_right), np.flatnonzero(~is_right)
    rows = np.concatenate(
        [part[:: max(1, len(part) // _EXAMPLES)][:_EXAMPLES] for part in (right, wrong)]
    )
    file = io.BytesIO()
    np.savez_compressed(
        file,
        mean_face=faces.mean_face_.astype(np.float16),
        eigenfaces=faces.eigenfaces_.astype(np.float16),
        examples=np.rint(test.X[rows] * 255).astype(np.uint8),
        rows=rows,
    )
    return file.getvalue()
