"""`AdaptiveGASearchCV` against other searches, on the same folds and cores."""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from benchmark_data import FILES, load_matrix
from joblib import parallel_config
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from speed import peers
from speed.peers import Task
from speed.timing import JOBS, header, quickest, row, timed
from tuner import AdaptiveGASearchCV, Integer, KernelSVC, KernelSVR, Real
from tuner.kernels import DistanceKernel, Gaussian, ImprovedGaussian

# Fewer candidates where scikit-learn would need many minutes.
_CANDIDATES = {"orl": 100, "winequality": 20, "svmguide1": 30, "spambase": 20, "letter": 4}


def ours(
    task: Task, count: int, estimator: Any = None, ranges: Any = None, **options: Any
) -> dict[str, Any]:
    model = (KernelSVR if task.is_regression else KernelSVC)(Gaussian())
    search = AdaptiveGASearchCV(
        task.pipeline(model) if estimator is None else estimator, ranges or task.ranges,
        n_trials=count, cv=task.folds, refit=False, random_state=0,
        **{"optimizer": "random", "n_jobs": JOBS} | options,
    )  # fmt: skip
    return search.fit(task.X, task.y).cv_results_


def warm_up() -> None:
    """Load the compiled solver and start everyone's worker processes, which no timing includes."""
    task = Task(*load_iris(return_X_y=True))
    candidates = [peers.for_libsvm(params) for params in ours(task, 8)["params"]]
    ours(task, 8, SVC(), {"C": Real(1, 2)})
    peers.grid_search(task.pipeline(SVC()), candidates, task)
    peers.expert_loop(candidates, task)


def candidates(folder: Path, only: list[str] | None) -> None:
    """The same random candidates through our search, GridSearchCV and an expert's loop."""
    header(
        "Data", "Candidates", "Ours, ms each", "GridSearchCV", "Expert's loop", "Largest score gap"
    )
    ratios = {}
    for name in only or ["digits", *(name for name in FILES if name != "orl32")]:
        task, count = Task(*load_matrix(name, folder)), _CANDIDATES.get(name, 60)
        seconds, results = quickest(ours, task, count)
        same = [peers.for_libsvm(params) for params in results["params"]]
        grid_seconds, scores = quickest(peers.grid_search, task.pipeline(task.libsvm()), same, task)
        expert = "not run"
        if len(task.y) < 10_000:  # its scores are the ones to match: its PCA is always exact
            expert_seconds, scores = quickest(peers.expert_loop, same, task)
            expert = f"{expert_seconds / seconds:.1f}x"
        gap = np.abs(scores - results["mean_test_score"]).max()
        ratios[name] = grid_seconds / seconds
        row(name, count, 1000 * seconds / count, f"{ratios[name]:.1f}x", expert, f"{gap:.4f}")
    if tables := [ratio for name, ratio in ratios.items() if name != "orl"]:
        print(f"\nTables: geometric mean {geometric_mean(tables):.1f}x, least {min(tables):.1f}x")


def tuners(folder: Path, only: list[str] | None) -> None:
    """Milliseconds per candidate when each tool picks its own."""
    header("Data", "aga", "GridSearchCV", "Optuna", "sklearn-genetic-opt")
    for name in only or ["orl", "sonar", "digits"]:
        task = Task(*load_matrix(name, folder))
        seconds, results = quickest(ours, task, 100, optimizer="aga")
        same = [peers.for_libsvm(params) for params in results["params"][::10]]
        grid = timed(peers.grid_search, task.pipeline(SVC()), same, task)[0] / len(same)
        tpe = timed(peers.optuna_tpe, task, 12)[0] / 12
        genetic_seconds, count = timed(peers.genetic_opt, task)
        row(name, 10 * seconds, 1000 * grid, 1000 * tpe, 1000 * genetic_seconds / count)


def drop_in(folder: Path, only: list[str] | None) -> None:
    """Users' own estimators, unchanged."""
    svm = {"C": Real(1, 1000, log=True), "gamma": Real(1e-4, 1e-2, log=True)}
    piped = {f"svm__{name}": kind for name, kind in svm.items()} | {
        "pca__n_components": Integer(10, 150)
    }
    forest = {"max_depth": Integer(2, 12), "min_samples_leaf": Integer(1, 10)}
    cases = [
        ("Pipeline(PCA, SVC)", "orl", Pipeline([("pca", PCA()), ("svm", SVC())]), piped, 60),
        ("SVC", "digits", SVC(), svm, 20),
        ("SVC", "sonar", SVC(), svm, 100),
        ("RandomForestClassifier", "vehicle", RandomForestClassifier(random_state=0), forest, 12),
    ]
    warm_up()
    header("Estimator", "Data", "Ours, ms each", "GridSearchCV")
    for label, name, estimator, ranges, count in cases:
        task = Task(*load_matrix(name, folder))
        seconds, results = quickest(ours, task, count, estimator, ranges)
        grid_seconds, _ = quickest(peers.grid_search, estimator, results["params"], task)
        row(label, name, 1000 * seconds / count, f"{grid_seconds / seconds:.2f}x")


def scaling(folder: Path, only: list[str] | None) -> None:
    """Two cores against one, and the improved kernel against the Gaussian of the same width."""
    header("Data", "One core, ms each", "Two threads", "Two processes", "Improved kernel's cost")
    warm_up()
    for name in only or ["sonar", "orl", "vehicle", "digits", "segment", "spambase"]:
        task, count = (
            Task(*load_matrix(name, folder)),
            {"spambase": 16, "sonar": 600}.get(name, 100),
        )
        one, _ = quickest(ours, task, count, n_jobs=1)
        speeds = []
        for backend in ("threading", "loky"):
            with parallel_config(backend=backend):
                speeds.append(f"{one / quickest(ours, task, count)[0]:.2f}x")
        # With p = 1 the improved kernel starts to fall at the rate 2σ², and the Gaussian at 1/2σ².
        sigma = task.ranges["svm__kernel__sigma"]
        ranges = task.ranges | {"svm__kernel__sigma": Real(0.5 / sigma.high, 0.5 / sigma.low, True)}
        estimator = task.pipeline(KernelSVC(ImprovedGaussian()))
        improved, _ = quickest(ours, task, count, estimator, ranges, n_jobs=1)
        row(name, 1000 * one / count, *speeds, f"{improved / one:.2f}x")


@dataclass
class OwnGaussian(DistanceKernel):
    """The compiled Gaussian's formula, as a user would write it."""

    sigma: float = 1.0

    def of_squared_distance(self, d2: np.ndarray) -> np.ndarray:
        return np.exp(-d2 / (2 * self.sigma**2))


def parity(folder: Path, only: list[str] | None) -> None:
    """The same candidates' time with a user's kernel or another metric, over the usual."""
    metrics = ("balanced_accuracy", "f1_macro", "matthews_corrcoef", "f1", "roc_auc")
    header("Data", "Usual, ms each", "A user's kernel", *metrics, "Mean absolute error")
    for name in only or ["sonar", "credit", "svmguide1", "spambase", "digits", "orl", "concrete"]:
        X, y = load_matrix(name, folder)
        task = Task(X, y if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1])
        count = {"sonar": 300, "spambase": 10}.get(name, 60)
        own = task.pipeline((KernelSVR if task.is_regression else KernelSVC)(OwnGaussian()))
        usable = () if task.is_regression else metrics[: 5 if task.y.max() == 1 else 3]
        cases: dict[str, dict[str, Any]] = {"usual": {}, "own": {"estimator": own}}
        cases |= {metric: {"scoring": metric} for metric in usable}
        if task.is_regression:
            cases["mae"] = {"scoring": "neg_mean_absolute_error"}
        # In turns, so that a slow spell of the machine does not fall on one case.
        turns = [
            {label: timed(ours, task, count, **case)[0] for label, case in cases.items()}
            for _ in range(5)
        ]
        least = {label: min(turn[label] for turn in turns) for label in cases}
        ratios = {label: f"{seconds / least['usual']:.2f}x" for label, seconds in least.items()}
        cells = [ratios.get(label, "") for label in ("own", *metrics, "mae")]
        row(name, 1000 * least["usual"] / count, *cells)
