"""The names by which a space file asks for a step, a model or a kernel."""

from collections.abc import Mapping
from typing import Any

from tuner import faces, trees
from tuner.errors import InputError
from tuner.features import ColumnEncoder, ColumnWeights
from tuner.importing import imported, names_a_class
from tuner.preprocessing import PrincipalComponents, RangeScaler, UnitDistanceScaler
from tuner.svm import KernelSVC, KernelSVR

#: These take images, so they come before the others.
IMAGE_STEPS = {
    "equalizer": faces.HistogramEqualizer,
    "symmetry": faces.MirrorSymmetry,
    "region": faces.CommonRegion,
    "copies": faces.ImageCopies,
    "texture": faces.Texture,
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


def create(name: Any, known: Mapping[str, type], role: str) -> Any:
    """An object of the class with a short name, or with the name ``module:Class``."""
    if isinstance(name, str) and name in known:
        return known[name]()
    if not names_a_class(name):
        raise InputError(
            f"unknown {role} {name!r}; write module:Class or one of {', '.join(known)}"
        )
    kind = imported(name, role)
    if not isinstance(kind, type) or not hasattr(kind, "get_params"):
        base = "tuner.kernels.Kernel" if role == "kernel" else "scikit-learn's BaseEstimator"
        raise InputError(f"the {role} {name!r} must be a subclass of {base}")
    try:
        return kind()
    except TypeError as error:
        raise InputError(f"the {role} {name!r} needs a default for each parameter") from error
