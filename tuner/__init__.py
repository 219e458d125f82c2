"""Hyperparameter search with an adaptive genetic algorithm and a fast kernel SVM."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tuner.errors import InputError as InputError
    from tuner.features import ColumnEncoder as ColumnEncoder
    from tuner.features import ColumnWeights as ColumnWeights
    from tuner.models.space_files import load_space as load_space
    from tuner.optimizers.adaptive import AdaptiveGA as AdaptiveGA
    from tuner.preprocessing import UnitDistanceScaler as UnitDistanceScaler
    from tuner.runs.comparison import compare as compare
    from tuner.runs.prediction import predict as predict
    from tuner.runs.searching import search as search
    from tuner.runs.storage import load_model as load_model
    from tuner.space import Choice as Choice
    from tuner.space import Integer as Integer
    from tuner.space import Real as Real
    from tuner.study.folder import read_trials as read_trials
    from tuner.study.optimize import optimize as optimize
    from tuner.svm import KernelSVC as KernelSVC
    from tuner.svm import KernelSVR as KernelSVR
    from tuner.validation.search_cv import AdaptiveGASearchCV as AdaptiveGASearchCV

# Each name is imported on first use: scikit-learn and Numba take seconds to load.
_HOMES = {
    "AdaptiveGA": "optimizers.adaptive",
    "AdaptiveGASearchCV": "validation.search_cv",
    "Choice": "space",
    "ColumnEncoder": "features",
    "ColumnWeights": "features",
    "InputError": "errors",
    "Integer": "space",
    "KernelSVC": "svm",
    "KernelSVR": "svm",
    "Real": "space",
    "UnitDistanceScaler": "preprocessing",
    "compare": "runs.comparison",
    "load_model": "runs.storage",
    "load_space": "models.space_files",
    "optimize": "study.optimize",
    "predict": "runs.prediction",
    "read_trials": "study.folder",
    "search": "runs.searching",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tuner' has no attribute {name!r}")
    return getattr(import_module(f"tuner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
