"""Whole searches of the `improved_gaussian` space, whose accuracy is a staircase."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from benchmark_data import load
from sklearn.pipeline import Pipeline

from tuner import KernelSVC, compare, read_trials
from tuner.kernels import Gaussian
from tuner.preprocessing import TableEncoder

MOST_ROWS = 600  # larger sets are sampled, to keep this affordable
TUNING = ["glass", "statlog", "svmguide2", "sonar", "heart", "winequality"]
REPORTED = [
    "iris",
    "breast_cancer",
    "ionosphere",
    "vowel",
    "vehicle",
    "credit",
    "digits",
    "segment",
]
_STANDS_FOR = {"recipe": "grid", "pruned": "aga", "shuffled": "aga"}


def _recipe() -> tuple[Pipeline, dict[str, Any]]:
    """Standardised features, a Gaussian SVM, and the 110-point grid of LIBSVM's guide."""
    grid = {
        "svm__C": [2.0**power for power in range(-5, 16, 2)],
        "svm__kernel__sigma": [(0.5 / 2.0**power) ** 0.5 for power in range(-15, 4, 2)],
    }
    return Pipeline([("scale", TableEncoder("standard")), ("svm", KernelSVC(Gaussian()))]), grid


def search(name: str, optimizer: str, seed: int, folder: Path) -> dict[str, Any]:
    """Beside the optimizers' names, `optimizer` may be "recipe", "pruned" or "shuffled"."""
    data = load(name, folder)
    if len(data) > MOST_ROWS:
        data = data.take(np.random.default_rng(seed).permutation(len(data))[:MOST_ROWS])
    y = np.random.default_rng(seed).permutation(data.y) if optimizer == "shuffled" else data.y
    with tempfile.TemporaryDirectory() as scratch:
        runs = compare(
            (data.X if data.schema.text_features else data.X.to_numpy(), y),
            spaces={"space": _recipe() if optimizer == "recipe" else "improved_gaussian"},
            optimizers=_STANDS_FOR.get(optimizer, optimizer),
            trials=50 if optimizer == "shuffled" else 300, prune=optimizer == "pruned",
            repeats=1, seed=seed, jobs=1, out=Path(scratch, "out"), report=False,
        ).runs  # fmt: skip
        trials = read_trials(Path(scratch, "out/runs/repeat-0/0"))
    return {
        "errors": (100 - 100 * trials["score"].fillna(0)).tolist(),
        "held_out": 100 * runs["test_score"][0],
        "majority": 100 * pd.Series(y).value_counts(normalize=True).max(),
        "seconds": trials["seconds"].sum(),
    }
