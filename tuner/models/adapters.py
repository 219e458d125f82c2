"""What other libraries' estimators need to work in a search. Stored models name these classes."""

import inspect
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier

#: The libraries of these parameters take every core by default, whatever OpenMP is told.
_THREAD_PARAMETERS = {"lightgbm": "n_jobs", "xgboost": "n_jobs", "catboost": "thread_count"}


class Adapter(BaseEstimator):
    """Holds an estimator, and passes parameters on to it under their own names."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def set_params(self, **params: Any) -> Self:
        self.estimator = params.pop("estimator", self.estimator)
        self.estimator.set_params(**{k.removeprefix("estimator__"): v for k, v in params.items()})
        return self


class NumberedClasses(ClassifierMixin, Adapter):
    """A classifier that takes only the classes 0, 1, 2 and so on, made to take any."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, codes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.estimator_.predict(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)


class Resampler(Adapter):
    """A sampler such as SMOTE, as a step: it changes the training rows, and passes others on."""

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        return clone(self.estimator).fit_resample(X, y)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return X

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.asarray(input_features, dtype=object)


def _library(estimator: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}


def adapted(estimator: Any) -> Any:
    if hasattr(estimator, "fit_resample") and not hasattr(estimator, "transform"):
        return Resampler(estimator)
    if "xgboost" in _library(estimator) and is_classifier(estimator):
        return NumberedClasses(estimator)
    return estimator


def _inner(estimator: Any) -> Any:
    return estimator.estimator if isinstance(estimator, Adapter) else estimator


def parameter_names(estimator: Any) -> list[str]:
    """CatBoost's `get_params` lists only those that are set, so the constructor is read too."""
    declared = inspect.signature(type(_inner(estimator))).parameters.values()
    named = [p.name for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return list(dict.fromkeys([*_inner(estimator).get_params(), *named]))


def takes_any_parameter(estimator: Any) -> bool:
    declared = inspect.signature(type(_inner(estimator))).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in declared)


def keep_to_one_thread(estimator: Any) -> None:
    """Change a boosting model, or a pipeline that ends in one, unless its threads were chosen."""
    model = _inner(getattr(estimator, "steps", [(None, estimator)])[-1][1])
    for library in _THREAD_PARAMETERS.keys() & _library(model):
        if model.get_params().get(name := _THREAD_PARAMETERS[library]) is None:
            model.set_params(**{name: 1})
