"""The parts on their own: the loop, the solver, the readers, and the way to a cluster."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from benchmark_data import load_matrix
from joblib import parallel_config
from sklearn.datasets import make_classification
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from speed.timing import JOBS, header, quickest, row, timed
from tuner import KernelSVC, Real, load_model, optimize, predict, search
from tuner.data import load_data
from tuner.kernels import Gaussian, Laplacian

_FOUR = {name: Real(-5, 5) for name in "abcd"}


def _bowl(params: dict[str, float]) -> float:
    return -sum((value - 1) ** 2 for value in params.values())


def generated(n_rows: int, n_features: int = 50) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(n_rows, n_features, n_informative=n_features // 2, random_state=0)
    return StandardScaler().fit_transform(X), y


def loop(folder: Path, only: list[str] | None) -> None:
    """Microseconds per trial of a trivial function."""
    import optuna

    def random_sampler(n_trials: int) -> None:
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        study.optimize(lambda t: _bowl({n: t.suggest_float(n, -5, 5) for n in _FOUR}), n_trials)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    header(
        "Trials", "aga, µs each", "Optuna's random sampler", "aga with a log", "Resuming, s in all"
    )
    for count in (1_000, 10_000, 30_000):
        in_memory, _ = quickest(optimize, _bowl, _FOUR, n_trials=count)
        peer = 1e6 * quickest(random_sampler, count)[0] / count
        with tempfile.TemporaryDirectory() as out:
            logged, _ = timed(optimize, _bowl, _FOUR, n_trials=count, out=out)
            resumed, _ = timed(optimize, _bowl, _FOUR, n_trials=count, out=out, resume=True)
        row(count, 1e6 * in_memory / count, peer, 1e6 * logged / count, resumed)


def fit(folder: Path, only: list[str] | None) -> None:
    """One fit and the prediction of a quarter as many rows, on one core, at C = 10."""
    header("Data", "Rows", "KernelSVC, s", "SVC", "Same predictions")
    cases = [("generated", generated(size * 5 // 4)) for size in (2_000, 10_000, 50_000)]
    cases += [(name, load_matrix(name, folder)) for name in ("svmguide1", "spambase", "letter")]
    for name, (X, y) in cases:
        X, is_test = StandardScaler().fit_transform(X), np.arange(len(y)) % 5 == 0

        def run(
            model: SVC, X: np.ndarray = X, y: np.ndarray = y, test: np.ndarray = is_test
        ) -> np.ndarray:
            return model.fit(X[~test], y[~test]).predict(X[test])

        seconds, predicted = quickest(run, KernelSVC(Gaussian((X.shape[1] / 2) ** 0.5), C=10))
        peer, expected = quickest(run, SVC(C=10, gamma="auto"))
        agreement = f"{np.mean(predicted == expected):.2%}"
        row(name, int((~is_test).sum()), f"{seconds:.3f}", f"{peer / seconds:.1f}x", agreement)


def floor(folder: Path, only: list[str] | None) -> None:
    """Our time for a number of kernel values, against NumPy's single-precision GEMM and exp."""
    header("Features", "GEMM + exp, ns per value", "Compiled Gaussian", "From a table (Laplacian)")
    for n_features in (4, 16, 50, 150):
        X = np.random.default_rng(0).normal(size=(2000, n_features))
        rows, block = X.astype(np.float32) / n_features, np.empty((100, 2000), np.float32)

        def least(rows: np.ndarray = rows, block: np.ndarray = block) -> None:
            for start in range(0, 2000, 100):
                np.exp(np.matmul(rows[start : start + 100], rows.T, out=block), out=block)

        with threadpool_limits(1):
            bound, costs = quickest(least)[0] / 2000**2, []
        for kernel in (Gaussian(n_features**0.5), Laplacian(n_features**0.5)):
            model = KernelSVC(kernel).fit(X, np.arange(2000) % 2)
            costs.append(quickest(model.predict, X)[0] / 2000 / len(model.support_))
        row(n_features, 1e9 * bound, *(f"{cost / bound:.2f}x" for cost in costs))


def _tables_to_read(folder: Path, scale: int) -> dict[str, pd.DataFrame]:
    X, y = generated(50_000 * scale, 20)
    labels = np.array(["no", "yes"])[y]
    credit = pd.read_csv(folder / "tables/credit.csv").rename(columns={"default": "label"})
    text = pd.concat([credit] * 50 * scale, ignore_index=True)
    wide = np.random.default_rng(0).normal(size=(200, 2000 * scale)).round(4)
    return {
        "tall": pd.DataFrame(X.round(5)).add_prefix("x").assign(label=labels),
        "wide": pd.DataFrame(wide).add_prefix("x").assign(label=labels[:200]),
        "text": text,
        "text with identifiers": text.assign(id=[f"c{n * 7919}" for n in range(len(text))]),
    }


_READ_ONCE = """
import sys, threading, time, pandas, psutil, tuner.data
read = {"pandas": pandas.read_csv, "ours": tuner.data.load_data}[sys.argv[1]]
read(sys.argv[3])  # a few rows, to load the code
process = psutil.Process()
before = peak = process.memory_info().rss
reader = threading.Thread(target=read, args=[sys.argv[2]])
reader.start()
while reader.is_alive():
    peak = max(peak, process.memory_info().rss)
    time.sleep(0.001)
print((peak - before) / 2**20)
"""


def reading(folder: Path, only: list[str] | None) -> None:
    """Time and memory to read a CSV file and describe its columns, at two sizes."""
    header("File", "Rows x columns", "Ours, s", "Over pandas'", "Ours, MB", "Over pandas'")
    with tempfile.TemporaryDirectory() as scratch:
        path, small = Path(scratch, "big.csv"), Path(scratch, "small.csv")
        for scale in (1, 10):
            for name, table in _tables_to_read(folder, scale).items():
                table.to_csv(path, index=False)
                table.iloc[:50, -20:].to_csv(small, index=False)
                seconds, peer = (quickest(read, path)[0] for read in (load_data, pd.read_csv))
                megabytes, peer_megabytes = (
                    float(
                        subprocess.check_output(
                            [sys.executable, "-c", _READ_ONCE, who, path, small]
                        )
                    )
                    for who in ("ours", "pandas")
                )
                row(
                    name, "{:,} x {:,}".format(*table.shape), f"{seconds:.3f}",
                    f"{seconds / peer:.1f}x", megabytes, f"{megabytes / peer_megabytes:.1f}x",
                )  # fmt: skip


def files(folder: Path, only: list[str] | None) -> None:
    """Predicting 100,000 rows."""
    X, y = generated(100_000, 20)
    numbers = pd.DataFrame(X.round(5)).add_prefix("x").assign(label=np.array(["no", "yes"])[y])
    header("100,000 rows", "Ours, s", "Peer", "Its time, s")
    with tempfile.TemporaryDirectory() as scratch:
        path, run = Path(scratch, "big.csv"), Path(scratch, "run")
        numbers.to_csv(path, index=False)
        best = search(numbers[:4000], space="gaussian", trials=20, out=run, report=False)[
            "best_params"
        ]
        steps = load_model(run)[:-1]
        peer = SVC(C=best["C"], gamma=0.5 / best["sigma"] ** 2)
        peer.fit(steps.transform(numbers[:3000]), y[:3000])
        peer_seconds, _ = timed(peer.predict, steps.transform(numbers))
        row("predict, from the file", quickest(predict, run, path)[0], "SVC.predict", peer_seconds)


def dask(folder: Path, only: list[str] | None) -> None:
    """Milliseconds per trial of a trivial function, by where it runs."""
    from distributed import Client

    def cost(**options: float) -> float:
        return quickest(optimize, lambda params: params["a"], _FOUR, n_trials=500, **options)[0] * 2

    header("Where", "ms per trial")
    row("in the caller's process", cost())
    row("two worker processes", cost(n_jobs=JOBS))
    row("one process, with a time limit", cost(trial_time_limit=5))
    options = {"n_workers": JOBS, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **options), parallel_config(backend="dask"):
        cost()
        row("Dask, two workers on loopback", cost())
