"""Whole searches of large tables: time, memory and error. For docs/large-tables.md.

    python scripts/benchmark_large.py DATA_FOLDER [searches] [limit] [low-rank] [--only NAME ...]

CatBoost gets the rows that the search trained on and held out. Run nothing else meanwhile.
"""

import argparse
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from benchmark_accuracy import Split, catboost
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.metrics import euclidean_distances
from sklearn.pipeline import make_pipeline
from speed.commands import tuner
from speed.timing import header, row, timed
from threadpoolctl import threadpool_limits

from tuner import load_space
from tuner.data import load_data
from tuner.files import read_json
from tuner.models.cells import CellSVC, CellSVR

SETS = (
    "htru2", "dry_bean", "bike_sharing", "letter", "bank_marketing", "adult", "fars", "skin",
    "nyc_flights",
)  # fmt: skip
REGRESSIONS = ("bike_sharing", "nyc_flights")
FEW_ROWS = 3000
MOST_FOR_ALL, MOST_FOR_EXACT = 20_000, 50_000  # rows


def shuffled(folder: Path, name: str) -> pd.DataFrame:
    path = folder / ("tables/letterdata.csv" if name == "letter" else f"suite/{name}.csv.gz")
    return pd.read_csv(path).rename(columns={"letter": "target"}).sample(frac=1, random_state=0)


def task_of(name: str) -> str:
    return "regression" if name in REGRESSIONS else "classification"


def search(file: Path, name: str, *options: Any) -> tuple[Any, Path]:
    out = Path(tempfile.mkdtemp(dir=file.parent))
    arguments = ["search", file, "--target", "target", "--task", task_of(name), *options]
    return tuner(*arguments, out=out), out


def split_of(file: Path, name: str, run: Path) -> Split:
    data = load_data(file, target="target", task=task_of(name))
    X, y = data.X.set_axis([f"c{n}" for n in range(data.n_features)], axis=1), data.y
    train, test = (pd.read_csv(run / part)["id"] for part in ("folds.csv", "predictions.csv"))
    return Split(X.iloc[train], y[train], X.iloc[test], y[test], task_of(name), 0)


def searches(folder: Path, names: list[str], scratch: Path) -> None:
    header(
        "Data", "Rows", "Seconds", "Over 3,000 rows'", "Peak MB", "CatBoost, %", "Its seconds",
        "Default", "`auto`", "Its seconds", "`--sample all`", "Its seconds",
    )  # fmt: skip
    for name in names:
        table, file, few = shuffled(folder, name), scratch / "all.csv", scratch / "few.csv"
        table.to_csv(file, index=False)
        table[:FEW_ROWS].to_csv(few, index=False)
        small = search(few, name)[0]
        runs = [search(file, name), search(file, name, "--space", "auto")]
        if len(table) <= MOST_FOR_ALL:
            runs.append(search(file, name, "--sample", "all"))
        whole, split = runs[0][0], split_of(file, name, runs[0][1])
        seconds, predicted = timed(catboost, split)
        error, cells = split.error(predicted), []
        for finished, run in runs:
            own = split.error(pd.read_csv(run / "predictions.csv")["prediction"].to_numpy())
            cells += [f"{own / error:.3f}", finished.seconds]
        row(
            name, f"{len(table):,}", whole.seconds, f"{whole.seconds / small.seconds:.1f}x",
            whole.megabytes, f"{100 * error:.2f}", seconds, cells[0], *[*cells, "", ""][2:6],
        )  # fmt: skip


def limit(folder: Path, names: list[str], scratch: Path) -> None:
    """With more trials than any limit allows."""
    header("Rows of nyc_flights", "Limit", "Seconds", "Trials", "Rows fitted", "Held-out R²")
    table, file = shuffled(folder, "nyc_flights"), scratch / "part.csv"
    for n_rows, seconds in ((FEW_ROWS, 60), (300_000, 60), (200_000, 10)):
        table[:n_rows].to_csv(file, index=False)
        finished, run = search(file, "nyc_flights", "--trials", 10**5, "--time-limit", seconds)
        result = read_json(run / "result.json")
        fitted = f"{result['n_fitted']:,} of {result['n_train']:,}"
        row(
            f"{n_rows:,}",
            seconds,
            finished.seconds,
            result["n_trials"],
            fitted,
            result["test_score"],
        )


def low_rank(folder: Path, names: list[str], scratch: Path) -> None:
    """The first start of `tables`, fitted in three ways on one core: error in %, and seconds."""
    header("Data", "One exact SVM", "Cells", "Ridge on 2,000 Nyström features")
    for name in names:
        table, is_regression = shuffled(folder, name), name in REGRESSIONS
        if len(table) > MOST_FOR_EXACT:
            continue
        X, y, cut = table.drop(columns="target"), table["target"].to_numpy(), len(table) * 3 // 4
        split = Split(X[:cut], y[:cut], X[cut:], y[cut:], task_of(name), 0)
        space = load_space("tables").for_task(split.task).blueprint()
        pipeline = space.build({k: v for k, v in space.starts[0].items() if k in space})
        Z = pipeline[:-1].fit_transform(
            split.X, split.y.astype(float) if is_regression else split.y
        )
        Z_test, svm = pipeline[:-1].transform(split.X_test), pipeline[-1]
        ridge = (RidgeCV if is_regression else RidgeClassifierCV)(alphas=(0.003, 0.03, 0.3, 3))
        models = [
            svm,
            (CellSVR if is_regression else CellSVC)(svm),
            make_pipeline(_Landmarks(svm.kernel), ridge),
        ]
        with threadpool_limits(1):
            found = [timed(_fit_predict, model, Z, split.y, Z_test) for model in models]
        row(name, *(f"{100 * split.error(labels):.2f} in {s:.1f}" for s, labels in found))


def _fit_predict(model: Any, Z: np.ndarray, y: np.ndarray, Z_test: np.ndarray) -> np.ndarray:
    return model.fit(Z, y).predict(Z_test)


class _Landmarks(TransformerMixin, BaseEstimator):
    """scikit-learn's `Nystroem` would call a kernel of ours once for each pair of rows."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel

    def fit(self, X: np.ndarray, y: Any = None) -> "_Landmarks":
        self.rows_ = X[:2000]
        values, vectors = np.linalg.eigh(self._gram(self.rows_))
        is_kept = values > 1e-9 * values[-1]
        self.whitening_ = vectors[:, is_kept] / np.sqrt(values[is_kept])
        return self

    def _gram(self, X: np.ndarray) -> np.ndarray:
        return self.kernel.of_squared_distance(euclidean_distances(X, self.rows_, squared=True))

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self._gram(X) @ self.whitening_


def main() -> None:
    sections = {"searches": searches, "limit": limit, "low-rank": low_rank}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds suite/ and tables/")
    parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(sections)}")
    parser.add_argument("--only", nargs="+", default=SETS, choices=SETS, metavar="NAME")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no section is called {unknown.pop()}")
    warnings.simplefilter("ignore")
    tuner("search", "iris", "--trials", 3)  # to compile, which no timing includes
    for name in arguments.sections or sections:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            sections[name](arguments.data, arguments.only, Path(scratch))


if __name__ == "__main__":
    main()
