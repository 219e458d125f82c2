"""The model to beat: an SVM that nobody has tuned."""

from typing import Any

import numpy as np

from tuner.data import Layout
from tuner.kernels import Gaussian
from tuner.model import TunedModel
from tuner.preprocessing import SCALINGS, UnitDistanceScaler
from tuner.runs.model_space import input_steps
from tuner.runs.tuning import OwnModel
from tuner.svm import KernelSVC, KernelSVR


class _GammaScale(UnitDistanceScaler):
    """Turns gamma = 1 into scikit-learn's gamma = "scale"."""

    @staticmethod
    def factor_for(X: np.ndarray) -> float:
        return float(X.shape[1] * X.var() or 1) ** -0.5


def untuned(layout: Layout, space: Any) -> OwnModel:
    """What scikit-learn's `SVC()` or `SVR()` would be after a space's scaling, on our solver."""
    kernel, is_regression = Gaussian(sigma=0.5**0.5), layout.classes is None
    model = KernelSVR(kernel, scale_target=True) if is_regression else KernelSVC(kernel)
    pipeline = TunedModel(
        [*input_steps(layout.image_shape), ("gamma", _GammaScale()), ("model", model)]
    )
    scaling = getattr(space, "fixed", {}).get("scaling")
    if scaling in SCALINGS and layout.image_shape is None:
        pipeline.set_params(columns__scaling=scaling)
    return OwnModel(f"untuned {'SVR' if is_regression else 'SVC'}", pipeline, {"model__C": [1.0]})
