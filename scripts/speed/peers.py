"""The same model and ranges, as each tool's users would write them."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.metrics import accuracy_score, r2_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from speed.timing import JOBS
from tuner import Integer, UnitDistanceScaler, load_space


class Task:
    """Data, five folds, and the bundled `gaussian` space."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self.is_regression, self.is_image = y.dtype.kind == "f", X.shape[1] > 1000
        self.X, self.y = X, (y - y.mean()) / y.std() if self.is_regression else y
        splitter = (KFold if self.is_regression else StratifiedKFold)(
            5, shuffle=True, random_state=0
        )
        self.folds = list(splitter.split(X, y))
        space = load_space("gaussian")
        most = min(space["n_components"].high, X.shape[1], *(len(train) for train, _ in self.folds))
        fewest = min(space["n_components"].low, int(np.ceil(space.component_share * most)))
        self.ranges = {
            "pca__n_components": Integer(fewest, most),
            "svm__C": load_space("svr")["C"] if self.is_regression else space["C"],
            "svm__kernel__sigma": space["sigma"],
        }
        self.libsvm = SVR if self.is_regression else SVC

    def pipeline(self, model: Any) -> Pipeline:
        scale = [] if self.is_image else [("scale", StandardScaler())]
        pca = PCA(random_state=0)
        return Pipeline([*scale, ("pca", pca), ("unit", UnitDistanceScaler()), ("svm", model)])


def for_libsvm(params: dict[str, Any]) -> dict[str, Any]:
    params = dict(params)
    params["svm__gamma"] = 0.5 / params.pop("svm__kernel__sigma") ** 2
    return params


def grid_search(estimator: Any, candidates: list[dict[str, Any]], task: Task) -> np.ndarray:
    grid = [{name: [value] for name, value in params.items()} for params in candidates]
    search = GridSearchCV(estimator, grid, cv=task.folds, n_jobs=JOBS, refit=False)
    return search.fit(task.X, task.y).cv_results_["mean_test_score"]


def expert_loop(candidates: list[dict[str, Any]], task: Task) -> np.ndarray:
    """One PCA per fold, a precomputed Gram matrix, LIBSVM, and joblib."""
    parallel = Parallel(JOBS)
    folds = parallel(delayed(_project)(task.X, task.y, *fold, task.is_image) for fold in task.folds)
    return np.array(parallel(delayed(_score)(params, folds, task.libsvm) for params in candidates))


def _project(X: np.ndarray, y: np.ndarray, train: Any, test: Any, is_image: bool) -> Any:
    steps = Pipeline([("scale", None if is_image else StandardScaler()), ("pca", PCA())])
    return steps.fit_transform(X[train]), y[train], steps.transform(X[test]), y[test]


def _score(params: dict[str, Any], folds: list[Any], libsvm: Any) -> float:
    scores, count = [], params["pca__n_components"]
    for train, y_train, test, y_test in folds:
        train, test = train[:, :count], test[:, :count]
        gamma = params["svm__gamma"] / (2 * train.var(axis=0).sum())
        model = libsvm(kernel="precomputed", C=params["svm__C"])
        model.fit(rbf_kernel(train, gamma=gamma), y_train)
        predicted = model.predict(rbf_kernel(test, train, gamma=gamma))
        scores.append((r2_score if libsvm is SVR else accuracy_score)(y_test, predicted))
    return float(np.mean(scores))


def optuna_tpe(task: Task, n_trials: int, pipeline: Pipeline | None = None) -> Any:
    """Trials one at a time, as TPE wants them, with each trial's folds on both cores."""
    import optuna

    def objective(trial: Any) -> float:
        params = {
            name: (trial.suggest_int if isinstance(kind, Integer) else trial.suggest_float)(
                name, kind.low, kind.high, log=kind.log
            )
            for name, kind in task.ranges.items()
        }
        model = (pipeline or task.pipeline(task.libsvm())).set_params(**for_libsvm(params))
        return cross_val_score(model, task.X, task.y, cv=task.folds, n_jobs=JOBS).mean()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials)
    return study


def genetic_opt(task: Task) -> int:
    """A short run of sklearn-genetic-opt. Returns the number of distinct candidates."""
    from sklearn_genetic import GASearchCV
    from sklearn_genetic.space import Continuous
    from sklearn_genetic.space import Integer as WholeNumber

    components, cost, sigma = task.ranges.values()
    ranges = {
        "pca__n_components": WholeNumber(components.low, components.high),
        "svm__C": Continuous(cost.low, cost.high, "log-uniform"),
        "svm__gamma": Continuous(0.5 / sigma.high**2, 0.5 / sigma.low**2, "log-uniform"),
    }
    search = GASearchCV(
        task.pipeline(task.libsvm()), cv=task.folds, param_grid=ranges, population_size=8,
        generations=1, n_jobs=JOBS, verbose=False, refit=False,
    ).fit(task.X, task.y)  # fmt: skip
    return len(set(zip(*(search.cv_results_[f"param_{name}"] for name in ranges), strict=True)))
