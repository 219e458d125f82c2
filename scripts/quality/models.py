"""Real tuning problems: a model's error on fixed validation rows, which is to be made least."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from benchmark_data import BUNDLED, FILES, load
from sklearn import preprocessing
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVR

from tuner import Integer, Real

TRAINING_ROWS, MOST_VALIDATION_ROWS, MOST_FEATURES = 300, 600, 12
REGRESSIONS = {"concrete", "winequality", "airfoil", "abalone", "power_plant", "white_wine"}


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_new: np.ndarray
    y_new: np.ndarray
    is_regression: bool

    def error(self, predicted: np.ndarray) -> float:
        """The RMSE, in standard deviations, or the log loss."""
        if self.is_regression:
            # A diverged fit's 1e20 would blind any optimizer that does not go by ranks.
            return float(min(np.sqrt(np.mean((predicted - self.y_new) ** 2)), 2))
        return float(-np.log(np.abs(1 - self.y_new - predicted).clip(1e-6)).mean())


@cache
def rows_of(name: str, folder: Path) -> Rows:
    """A small standardised sample. Classes become the commonest one against the rest."""
    if name in FILES or name in BUNDLED:
        data = load(name, folder)
        X, y = data.X, pd.Series(data.y)
    else:
        table = pd.read_csv(folder / "suite" / f"{name}.csv.gz")
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
    is_regression = name in REGRESSIONS
    y = preprocessing.scale(y.astype(float)) if is_regression else (y == y.mode()[0]).to_numpy(int)
    X = pd.get_dummies(X).astype(float).iloc[:, :MOST_FEATURES]
    X = preprocessing.scale(X.fillna(X.median()))
    order = np.random.default_rng(0).permutation(len(y))
    train, new = order[:TRAINING_ROWS], order[TRAINING_ROWS:][:MOST_VALIDATION_ROWS]
    return Rows(X[train], y[train], X[new], y[new], is_regression)


def fit_lightgbm(rows: Rows, params: dict[str, Any]) -> lightgbm.Booster:
    fixed = {"objective": "l2" if rows.is_regression else "binary", "verbose": -1, "num_threads": 1}
    if "bagging_fraction" in params:
        fixed["bagging_freq"] = 1
    return lightgbm.train(fixed | {"max_bin": 63} | params, lightgbm.Dataset(rows.X, rows.y))


def _lightgbm(rows: Rows, params: dict[str, Any]) -> float:
    return rows.error(fit_lightgbm(rows, params).predict(rows.X_new, num_threads=1))


def _xgboost(rows: Rows, params: dict[str, Any]) -> float:
    goal = "reg:squarederror" if rows.is_regression else "binary:logistic"
    settings = {"objective": goal, "nthread": 1, "max_bin": 32} | params
    train = xgboost.DMatrix(rows.X, rows.y, nthread=1)
    return rows.error(xgboost.train(settings, train, 25).inplace_predict(rows.X_new))


def _mlp(rows: Rows, params: dict[str, Any]) -> float:
    settings = dict(params, max_iter=10, random_state=0)
    layers = [settings.pop("width")] * settings.pop("depth")
    if rows.is_regression:
        return rows.error(
            MLPRegressor(hidden_layer_sizes=layers, **settings).fit(*rows[:2]).predict(rows.X_new)
        )
    model = MLPClassifier(layers, **settings).fit(rows.X, rows.y)
    return rows.error(model.predict_proba(rows.X_new)[:, 1])


def fit_svr(rows: Rows, params: dict[str, Any]) -> tuple[SVR, np.ndarray]:
    """The model, and the validation rows as it takes them."""
    settings = dict(params, max_iter=5000)
    weights = np.array([settings.pop(f"weight_{n}", 1.0) for n in range(rows.X.shape[1])])
    squash = {"none": np.asarray, "tanh": np.tanh, "asinh": np.arcsinh}[
        settings.pop("squash", "none")
    ]
    return SVR(**settings).fit(squash(rows.X) * weights, rows.y), squash(rows.X_new) * weights


def _svr(rows: Rows, params: dict[str, Any]) -> float:
    model, X_new = fit_svr(rows, params)
    return rows.error(model.predict(X_new))


def _log(low: float, high: float, **when: Any) -> Real:
    return Real(low, high, log=True, when=when or None)


BOOSTING = {
    "num_iterations": Integer(5, 60, log=True),
    "learning_rate": _log(0.01, 1),
    "num_leaves": Integer(2, 32, log=True),
    "min_data_in_leaf": Integer(2, 60, log=True),
    "feature_fraction": Real(0.3, 1),
    "lambda_l2": _log(1e-3, 100),
}
SVM = {"C": _log(0.01, 1000), "gamma": _log(1e-4, 10), "epsilon": _log(0.01, 1)}
SQUASH = {"squash": ["none", "tanh", "asinh"]}

#: Name -> the error of some parameters, and their space.
MODELS: dict[str, tuple[Callable[[Rows, dict[str, Any]], float], dict[str, Any]]] = {
    "lightgbm": (_lightgbm, BOOSTING),
    "lightgbm with options": (
        _lightgbm,
        BOOSTING
        | {
            "extra_trees": [False, True],
            "data_sample_strategy": ["bagging", "goss"],
            "bagging_fraction": Real(0.3, 1, when={"data_sample_strategy": "bagging"}),
            "top_rate": Real(0.05, 0.5, when={"data_sample_strategy": "goss"}),
            "other_rate": Real(0.05, 0.5, when={"data_sample_strategy": "goss"}),
            "lambda_l1": _log(1e-3, 10),
        },
    ),
    "xgboost": (
        _xgboost,
        {
            "eta": _log(0.01, 1),
            "max_depth": Integer(1, 7),
            "min_child_weight": _log(0.1, 30),
            "subsample": Real(0.3, 1),
            "colsample_bytree": Real(0.3, 1),
            "lambda": _log(1e-3, 100),
            "alpha": _log(1e-3, 10),
            "gamma": _log(1e-4, 3),
        },
    ),
    "mlp": (
        _mlp,
        {
            "width": Integer(4, 64, log=True),
            "depth": Integer(1, 3),
            "activation": ["relu", "tanh", "logistic"],
            "solver": ["adam", "sgd"],
            "learning_rate_init": _log(1e-4, 1),
            "alpha": _log(1e-5, 10),
            "batch_size": Integer(32, 256, log=True),
            "momentum": Real(0, 0.99, when={"solver": "sgd"}),
            "beta_1": Real(0.5, 0.99, when={"solver": "adam"}),
        },
    ),
    "svr": (_svr, SVM | SQUASH),
    "svr with kernels": (
        _svr,
        SVM
        | SQUASH
        | {
            "kernel": ["rbf", "poly", "sigmoid"],
            "degree": Integer(2, 4, when={"kernel": "poly"}),
            "coef0": Real(-1, 2, when={"kernel": ["poly", "sigmoid"]}),
        },
    ),
    "svr with weights": (_svr, SVM | {f"weight_{n}": _log(0.1, 3) for n in range(4)}),
}

#: The GA's settings were chosen on these pairs of a model and a table, and are reported on others.
TUNING = [
    ("lightgbm", "concrete"),
    ("lightgbm with options", "vehicle"),
    ("xgboost", "winequality"),
    ("mlp", "concrete"),
    ("mlp", "breast_cancer"),
    ("svr", "winequality"),
    ("svr with kernels", "concrete"),
    ("svr with weights", "concrete"),
]
REPORTED = [
    ("lightgbm", "qsar_biodeg"),
    ("lightgbm with options", "airfoil"),
    ("xgboost", "wall_robot"),
    ("mlp", "abalone"),
    ("mlp", "wilt"),
    ("svr", "white_wine"),
    ("svr with kernels", "power_plant"),
    ("svr with weights", "airfoil"),
]


def problem(model: str, table: str, folder: Path) -> tuple[Callable[..., float], dict[str, Any]]:
    error, space = MODELS[model]
    return partial(error, rows_of(table, folder)), space
