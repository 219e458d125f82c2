"""The names by which a space file asks for a step, a model or a kernel."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from tuner import faces, trees
from tuner.errors import InputError, describe
from tuner.features import ColumnEncoder, ColumnWeights
from tuner.preprocessing import PrincipalComponents, RangeScaler, UnitDistanceScaler
from tuner.svm import KernelSVC, KernelSVR

#: These take images, so they come before the others.
IMAGE_STEPS = {
    "equalizer": faces.HistogramEqualizer,
    "symmetry": faces.MirrorSymmetry,
    "region": faces.CommonRegion,
    "patterns": faces.LocalBinaryPatterns,
    "histograms": faces.GridHistograms,
}
STEPS = IMAGE_STEPS | {
    "encoder": ColumnEncoder,
    "weights": ColumnWeights,
    "pca": PrincipalComponents,
    "unit_distance": UnitDistanceScaler,
    "unit_range": RangeScaler,
}
MODELS = {
    "svm": KernelSVC,
    "svr": KernelSVR,
    "boosting": trees.BoostingClassifier,
    "boosting_regressor": trees.BoostingRegressor,
    "forest": trees.ForestClassifier,
    "forest_regressor": trees.ForestRegressor,
    "nearest_face": faces.NearestFace,
    "block_pca": faces.BlockPCA,
}


@contextmanager
def importing_from(folder: str | None = None) -> Iterator[None]:
    """For a while, let users name their own modules, in the current folder or in this one."""
    added = [place for place in (os.getcwd(), folder) if place]
    sys.path.extend(added)
    try:
        yield
    finally:
        for place in added:  # the last entry, since the caller may have the same folder earlier
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(place)]


def create(name: Any, known: Mapping[str, type], role: str) -> Any:
    """An object of the class with a short name, or with the name ``module:Class``."""
    if isinstance(name, str) and name in known:
        return known[name]()
    if not isinstance(name, str) or name.count(":") != 1:
        raise InputError(
            f"unknown {role} {name!r}; write module:Class or one of {', '.join(known)}"
        )
    module, class_name = name.split(":")
    try:
        with importing_from():
            kind = getattr(import_module(module), class_name)
    except Exception as error:
        raise InputError(f"cannot import the {role} {name!r} ({describe(error)})") from error
    if not isinstance(kind, type) or not hasattr(kind, "get_params"):
        base = "tuner.kernels.Kernel" if role == "kernel" else "scikit-learn's BaseEstimator"
        raise InputError(f"the {role} {name!r} must be a subclass of {base}")
    try:
        return kind()
    except TypeError as error:
        raise InputError(f"the {role} {name!r} needs a default for each parameter") from error
