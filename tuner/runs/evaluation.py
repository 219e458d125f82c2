"""What a finished search is worth: its held-out scores, and what its report needs to show."""

import io
from typing import Any

import numpy as np
import pandas as pd

from tuner.data import Dataset
from tuner.faces import Eigenfaces
from tuner.kernels import DistanceKernel
from tuner.models.cells import an_svm_of
from tuner.preprocessing import UnitDistanceScaler
from tuner.runs.problem import Problem
from tuner.scoring.classes import by_class
from tuner.scoring.predictions import Predictions
from tuner.space import Choice, Params, Space

_EXAMPLES = 8
_EIGENFACE_IMAGES = 400


def class_summary(problem: Problem, predictions: Predictions) -> dict[str, Any]:
    """The held-out figures that expose a model which ignores the rare classes."""
    train, truth = problem.train, problem.truth
    if train.schema.classes is None:
        return {}
    recalls = by_class(problem.test.y.astype(str), predictions.labels.astype(str))[
        "recall"
    ].dropna()
    counts = pd.Series(train.y).value_counts()
    order = dict.fromkeys([*map(str, train.schema.classes), *recalls.index])
    return {
        "accuracy": float(np.mean(predictions.labels == truth)),
        "balanced_accuracy": float(recalls.mean()),
        "majority_accuracy": float(np.mean(truth == counts.index[0])),
        "recall": {label: float(recalls[label]) for label in order if label in recalls},
        "uneven_classes": bool(counts.max() > 1.5 * counts.min()),
    }


def edges(params: Params, searched: Space, asked: Space) -> dict[str, str]:
    """The parameters at the "low" or "high" end of a range that could be widened.

    A range that was cut from what the user `asked` for cannot be.
    """
    found = {}
    for name, value in params.items():
        kind = searched.get(name)
        if kind is None or name not in asked or isinstance(kind, Choice) or kind.size < 4:
            continue
        gene, is_least_count = kind.encode(value), isinstance(value, int) and value in (0, 1)
        if (gene < 0.01 or value == kind.decode(0)) and not is_least_count:
            found[name] = "low"
        elif (gene > 0.99 or value == kind.decode(1)) and kind.decode(1) == asked[name].decode(1):
            found[name] = "high"
    return found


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
    faces = Eigenfaces(_EXAMPLES - 1).fit(train.X[:: -(-len(train) // _EIGENFACE_IMAGES)])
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
