"""Held-out error against CatBoost, LightGBM and FLAML, and print the tables of docs/accuracy.md.

    python scripts/benchmark_accuracy.py DATA_FOLDER [SECTION ...] [--splits 3]

Every contender gets the same training rows, test rows and cores. Run nothing else meanwhile.
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from benchmark_data import load
from speed.timing import JOBS, header, row, timed

from tuner import load_model, search
from tuner.data import load_data

MOST_TRAINING_ROWS, MOST_TEST_ROWS = 1500, 4000
LARGEST_SET = 60_000  # rows; the three sets above it are for timing
FLOOR = 0.005  # added to both errors of a ratio, so that a few rows cannot decide it
PATIENT_SECONDS = 60
SMALL_SETS = (
    "digits", "sonar", "ionosphere", "glass", "heart", "statlog", "svmguide2", "vowel", "vehicle",
    "credit", "concrete",
)  # fmt: skip

Figures = dict[tuple[str, str], float]


class Split(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    task: str
    seed: int

    def error(self, predicted: Any) -> float:
        """The share of wrong labels, or the RMSE over the target's standard deviation."""
        if self.task == "regression":
            return float(np.sqrt(np.mean((self.y_test - predicted) ** 2)) / self.y_test.std())
        return float(np.mean(self.y_test != np.ravel(predicted)))


def split_of(X: pd.DataFrame, y: np.ndarray, is_regression: bool, seed: int) -> Split:
    X = X.set_axis([f"c{n}" for n in range(X.shape[1])], axis=1)  # LightGBM refuses some names
    y = y if is_regression else np.unique(y, return_inverse=True)[1]
    rows, size = np.random.default_rng(seed).permutation(len(y)), int(0.6 * len(y))
    train, test = np.split(rows, [min(size, MOST_TRAINING_ROWS)])
    test, task = test[:MOST_TEST_ROWS], "regression" if is_regression else "classification"
    return Split(X.iloc[train], y[train], X.iloc[test], y[test], task, seed)


def suite_splits(folder: Path, n_splits: int) -> dict[tuple[str, str], list[Split]]:
    """By half and name. Every other set of the index was used to develop the spaces."""
    index, found = pd.read_csv(folder / "suite/index.csv").query(f"rows < {LARGEST_SET}"), {}
    for position, (name, kind) in enumerate(zip(index["name"], index["task"], strict=True)):
        task = "regression" if kind == "regression" else "classification"
        data = load_data(folder / f"suite/{name}.csv.gz", task=task)
        splits = [split_of(data.X, data.y, task == "regression", n) for n in range(n_splits)]
        found["unseen" if position % 2 else "development", name] = splits
    return dict(sorted(found.items(), key=lambda item: item[0][0]))


def run_search(split: Split, space: str) -> tuple[dict[str, Any], np.ndarray]:
    if space == "improved_gaussian" and split.task == "regression":
        space = "svr"
    with tempfile.TemporaryDirectory() as out:
        result = search(
            (split.X, split.y), test=(split.X_test, split.y_test), space=space, task=split.task,
            seed=split.seed, jobs=JOBS, out=out, report=False,
        )  # fmt: skip
        return dict(result), load_model(out).predict(split.X_test)


def ours(space: str, split: Split) -> np.ndarray:
    return run_search(split, space)[1]


def catboost(split: Split) -> np.ndarray:
    import catboost

    text = [name for name, dtype in split.X.dtypes.items() if dtype.kind == "O"]
    X, X_test = (
        X.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, ""))
        for X in (split.X, split.X_test)
    )
    kind = catboost.CatBoostRegressor if split.task == "regression" else catboost.CatBoostClassifier
    model = kind(one_hot_max_size=64, thread_count=JOBS, verbose=0, allow_writing_files=False)
    return model.fit(X, split.y, cat_features=text).predict(X_test)


def lightgbm(split: Split) -> np.ndarray:
    import lightgbm

    kind = lightgbm.LGBMRegressor if split.task == "regression" else lightgbm.LGBMClassifier
    return kind(n_jobs=JOBS, verbose=-1).fit(split.X, split.y).predict(split.X_test)


def flaml(seconds: float, split: Split) -> np.ndarray:
    from flaml import AutoML

    metric, model = "rmse" if split.task == "regression" else "accuracy", AutoML()
    model.fit(
        split.X.reset_index(drop=True), split.y, task=split.task, metric=metric,
        time_budget=seconds, n_jobs=JOBS, seed=split.seed, verbose=0,
    )  # fmt: skip
    return model.predict(split.X_test)


def contest(split: Split, contenders: dict[str, Callable[[Split], np.ndarray]]) -> Figures:
    """Each contender's error and seconds."""
    found: Figures = {}
    for name, contender in contenders.items():
        found["seconds", name], predicted = timed(contender, split)
        found["error", name] = split.error(predicted)
    return found


def full_contest(split: Split) -> Figures:
    """FLAML gets as long as `auto` took."""
    spaces = {space: partial(ours, space) for space in ("improved_gaussian", "tables", "auto")}
    found = contest(split, {"CatBoost": catboost, "LightGBM": lightgbm, **spaces})
    return found | contest(split, {"FLAML": partial(flaml, found["seconds", "auto"])})


def geometric_mean(values: Any) -> Any:
    return np.exp(np.log(values).mean())


def suite(folder: Path, n_splits: int) -> None:
    """Error in % by data set, then the ratios by half."""
    runs = {}
    for number, (key, splits) in enumerate(suite_splits(folder, n_splits).items()):
        runs |= {(*key, split.seed): full_contest(split) for split in splits}
        means = pd.DataFrame([runs[*key, split.seed] for split in splits]).mean()
        errors = {
            name: f"{100 * value:.2f}" for (kind, name), value in means.items() if kind == "error"
        }
        if not number:
            header("Data", "Half", *errors, "Seconds: improved_gaussian, tables, auto")
        seconds = [
            f"{means['seconds', name]:.1f}" for name in ("improved_gaussian", "tables", "auto")
        ]
        row(key[1], key[0], *errors.values(), ", ".join(seconds))
    table = pd.DataFrame(runs).T
    print()
    print_ratios(table)
    seconds = table["seconds"].groupby(level=[0, 1]).mean()
    for name in ("tables", "auto"):
        times = seconds[name] / seconds["improved_gaussian"]
        ratio = f"{geometric_mean(times):.2f}, at most {times.max():.1f}"
        print(f"{name}'s time over improved_gaussian's: {ratio}")


def print_ratios(table: pd.DataFrame) -> None:
    """`table` has a contest for each half, data set and seed."""
    errors, seconds = (table[kind].groupby(level=[0, 1]).mean() for kind in ("error", "seconds"))
    header("Error over CatBoost's", "Development", "Unseen", "All", "Wins over CatBoost", "Seconds")
    ratios = (errors + FLOOR).div(errors["CatBoost"] + FLOOR, axis=0)
    for name, column in ratios.items():
        halves = [column["development"], column["unseen"], column]
        cells = [f"{geometric_mean(part):.3f}" for part in halves]
        row(name, *cells, f"{(column < 1).sum()} of {len(column)}", f"{seconds[name].mean():.1f}")
    ratio = ratios["auto"] / ratios["FLAML"]
    means = f"{geometric_mean(ratio):.3f}, unseen {geometric_mean(ratio['unseen']):.3f}"
    print(f"\nauto's error over FLAML's: {means}; lower on {(ratio < 1).sum()} of {len(ratio)}")


def patient(folder: Path, n_splits: int) -> None:
    """The same ratios, with far more time for FLAML than `auto` takes."""
    contenders = {
        "CatBoost": catboost,
        "auto": partial(ours, "auto"),
        "FLAML": partial(flaml, PATIENT_SECONDS),
    }
    runs = {
        (*key, split.seed): contest(split, contenders)
        for key, splits in suite_splits(folder, n_splits).items()
        for split in splits
    }
    print_ratios(pd.DataFrame(runs).T)


def small(folder: Path, n_splits: int) -> None:
    """Error in % on small sets, where learning a distance could overfit."""
    header("Data", "improved_gaussian", "tables", "Difference ± its standard error")
    for name in SMALL_SETS:
        data = load(name, folder)
        splits = [split_of(data.X, data.y, name == "concrete", n) for n in range(n_splits)]
        errors = pd.DataFrame(
            [100 * split.error(ours(space, split)) for space in ("improved_gaussian", "tables")]
            for split in splits
        )
        gaps = errors[1] - errors[0]
        row(name, *errors.mean(), f"{gaps.mean():+.1f} ± {gaps.sem():.1f}")


def shuffled(folder: Path, n_splits: int) -> None:
    """Accuracy in % when there is nothing to learn."""
    header("Data", "Majority class", "CV", "Held-out")
    for name in ("digits", "sonar", "vehicle", "credit"):
        data, scores = load(name, folder), []
        for seed in range(n_splits):
            y = np.random.default_rng([1, seed]).permutation(data.y)
            result = run_search(split_of(data.X, y, False, seed), "tables")[0]
            scores.append(
                [result["baselines"]["majority"], result["cv_score"], result["test_score"]]
            )
        row(name, *100 * np.mean(scores, axis=0))


def noise(folder: Path, n_splits: int) -> None:
    """What 50 more columns of noise add to the error, in points, on the first split."""
    costs = {}
    for (_, name), (split,) in suite_splits(folder, 1).items():
        random = np.random.default_rng(0)
        X, X_test = (
            X.join(pd.DataFrame(random.normal(size=(len(X), 50)), X.index).add_prefix("noise"))
            for X in (split.X, split.X_test)
        )
        plain, noisy = (ours("tables", s) for s in (split, split._replace(X=X, X_test=X_test)))
        costs[name] = 100 * (split.error(noisy) - split.error(plain))
    print(", ".join(f"{name} {cost:+.1f}" for name, cost in costs.items()))
    print(f"Mean: {np.mean(list(costs.values())):.2f}")


def main() -> None:
    sections = {section.__name__: section for section in (suite, patient, small, shuffled, noise)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds suite/ and tables/")
    parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(sections)}")
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no section is called {unknown.pop()}")
    warnings.simplefilter("ignore")
    iris = load("iris", arguments.data)
    ours("auto", split_of(iris.X, iris.y, False, 0))  # to load the code, which no timing includes
    for name in arguments.sections or sections:
        print(f"\n## {name}\n", flush=True)
        sections[name](arguments.data, arguments.splits)


if __name__ == "__main__":
    main()
