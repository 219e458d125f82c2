"""The model to beat: an SVM that nobody has tuned."""

import numpy as np

from tuner.kernels import Gaussian
from tuner.model import TunedModel
from tuner.models.model_space import ModelSpace
from tuner.preprocessing import SCALINGS, TableEncoder, UnitDistanceScaler
from tuner.scoring.metrics import REGRESSION
from tuner.svm import KernelSVC, KernelSVR


class _GammaScale(UnitDistanceScaler):
    """Turns gamma = 1 into scikit-learn's gamma = "scale"."""

    @staticmethod
    def factor_for(X: np.ndarray) -> float:
        return float(X.shape[1] * X.var() or 1) ** -0.5


def untuned(rival: ModelSpace) -> ModelSpace:
    """What scikit-learn's `SVC()` or `SVR()` would be after a rival's scaling, on our solver."""
    kernel = Gaussian(sigma=0.5**0.5)
    svm = KernelSVR(kernel, scale_target=True) if rival.task == REGRESSION else KernelSVC(kernel)
    scaling = rival.description["fixed"].get("scaling")
    encoder = TableEncoder(scaling) if scaling in SCALINGS else TableEncoder()
    pipeline = TunedModel([("columns", encoder), ("gamma", _GammaScale()), ("model", svm)])
    name = "untuned SVR" if rival.task == REGRESSION else "untuned SVC"
    return ModelSpace.of_estimator(pipeline, {"model__C": [1.0]}, name).replace(is_untuned=True)
