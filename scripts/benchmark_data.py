"""The data sets of the benchmarks. docs/performance.md says where to get them."""

from pathlib import Path

import numpy as np
import pandas as pd

from tuner.data import Dataset, load_data

BUNDLED = ("digits", "iris", "wine", "breast_cancer")
#: Name -> path under the data folder, and the target where it must be named.
FILES = {
    "orl": ("orl", None),
    "orl32": ("ORL_32x32.mat", None),
    "sonar": ("tables/sonar.csv", None),
    "glass": ("tables/glass.csv", None),
    "heart": ("tables/Heart.csv", "AHD"),
    "statlog": ("tables/heart_scale", None),
    "ionosphere": ("tables/ionosphere.csv", None),
    "svmguide2": ("tables/svmguide2.ds", None),
    "vowel": ("tables/vowel.scale", None),
    "vehicle": ("tables/vehicle.scale", None),
    "credit": ("tables/credit.csv", "default"),
    "concrete": ("tables/concrete.csv", "strength"),
    "winequality": ("tables/winequality-red.csv", "quality"),
    "segment": ("tables/segment.scale", None),
    "svmguide1": ("tables/svmguide1.ds", None),
    "spambase": ("tables/spambase.data", None),
    "letter": ("tables/letterdata.csv", "letter"),
}


def source_of(name: str, folder: Path) -> tuple[str, str | None]:
    """What to give the command line: the data, and its target."""
    return (name, None) if name in BUNDLED else (str(folder / FILES[name][0]), FILES[name][1])


def load(name: str, folder: Path) -> Dataset:
    source, target = source_of(name, folder)
    return load_data(
        source, target=target, task="regression" if name == "concrete" else "classification"
    )


def load_matrix(name: str, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Plain numbers that any library takes. Of ORL, the first five images of each person."""
    data = load(name, folder)
    if name == "orl":
        is_early = np.arange(len(data)) % 10 < 5
        return data.X[is_early].reshape(is_early.sum(), -1).astype(float), data.y[is_early]
    return pd.get_dummies(data.X).fillna(0).to_numpy(dtype=float), data.y
