"""The names by which a space file asks for a step, a model or a kernel."""

import os
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from tuner import faces
from tuner.errors import InputError, describe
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
    "pca": PrincipalComponents,
    "unit_distance": UnitDistanceScaler,
    "unit_range": RangeScaler,
}
MODELS = {
    "svm": KernelSVC,
    "svr": KernelSVR,
    "nearest_face": faces.NearestFace,
    "block_pca": faces.BlockPCA,
}


def allow_imports_from(*folders: str | Path) -> None:
    """Let users name their own modules, in the current folder or in these."""
    for folder in (os.getcwd(), *map(str, folders)):
        if folder not in sys.path:
            sys.path.append(folder)


def create(name: Any, known: Mapping[str, type], role: str) -> Any:
    """An object of the class with a short name, or with the name ``module:Class``."""
    if isinstance(name, str) and name in known:
        return known[name]()
    if not isinstance(name, str) or name.count(":") != 1:
        raise InputError(
            f"unknown {role} {name!r}; write module:Class or one of {', '.join(known)}"
        )
    module, class_name = name.split(":")
    allow_imports_from()
    try:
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
