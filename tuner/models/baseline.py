"""The models to beat, which nobody has tuned."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from tuner.errors import InputError
from tuner.features import ColumnEncoder
from tuner.kernels import Gaussian
from tuner.model import TunedModel
from tuner.models.model_space import ModelSpace
from tuner.preprocessing import SCALINGS, PrincipalComponents, TableEncoder, UnitDistanceScaler
from tuner.scoring.metrics import REGRESSION
from tuner.svm import KernelSVC, KernelSVR
from tuner.trees import BoostingClassifier, BoostingRegressor

_MOST_FEATURES, _COMPONENTS = 1000, 30
_MOST_BOOSTED_CLASSES = 100


class _GammaScale(UnitDistanceScaler):
    """Turns gamma = 1 into scikit-learn's gamma = "scale"."""

    @staticmethod
    def factor_for(X: np.ndarray) -> float:
        return float(X.shape[1] * X.var() or 1) ** -0.5


def _baseline(name: str, *steps: tuple[str, Any]) -> ModelSpace:
    """A space needs a range, so it gets one of one value."""
    parameter, value = next(iter(steps[-1][1].get_params(deep=False).items()))
    model = ModelSpace.of_estimator(TunedModel(list(steps)), {f"model__{parameter}": [value]}, name)
    return model.replace(is_untuned=True)


def untuned_svm(task: str, rival: ModelSpace) -> ModelSpace:
    """What scikit-learn's `SVC()` or `SVR()` would be after a rival's scaling, on our solver."""
    kernel = Gaussian(sigma=0.5**0.5)
    svm = KernelSVR(kernel, scale_target=True) if task == REGRESSION else KernelSVC(kernel)
    scaling = rival.description["fixed"].get("scaling")
    encoder = TableEncoder(scaling) if scaling in SCALINGS else TableEncoder()
    name = "untuned SVR" if task == REGRESSION else "untuned SVC"
    return _baseline(name, ("columns", encoder), ("gamma", _GammaScale()), ("model", svm))


def untuned_boosting(task: str, n_features: int) -> ModelSpace:
    """Very many features, such as pixels, would take minutes, so it gets their components."""
    model = BoostingRegressor() if task == REGRESSION else BoostingClassifier()
    steps: list[tuple[str, Any]] = [("encoder", ColumnEncoder("codes"))]
    if n_features > _MOST_FEATURES:
        steps = [("columns", TableEncoder()), ("pca", PrincipalComponents(_COMPONENTS))]
    return _baseline("untuned boosting", *steps, ("model", model))


def check_affordable(model: ModelSpace, n_classes: int) -> None:
    if isinstance(model.estimator[-1], BoostingClassifier) and n_classes > _MOST_BOOSTED_CLASSES:
        raise InputError(f"a hundred trees for each of {n_classes} classes would take too long")


def constant(task: str) -> ModelSpace:
    if task == REGRESSION:
        return _baseline("mean", ("model", DummyRegressor()))
    return _baseline("majority", ("model", DummyClassifier()))
