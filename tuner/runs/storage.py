"""Saving a model, and opening one without running a stranger's code."""

import copy
import dataclasses
import zipfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tuner import faces
from tuner.data import Schema
from tuner.data.reader import TableReader
from tuner.errors import InputError, describe
from tuner.importing import importing_from
from tuner.kernels import KERNELS
from tuner.model import READER, TunedModel
from tuner.models.adapters import NumberedClasses, Resampler
from tuner.models.blend import BlendClassifier, BlendRegressor
from tuner.models.catalogue import MODELS, STEPS
from tuner.models.cells import CellSVC, CellSVR
from tuner.preprocessing import TableEncoder
from tuner.study.folder import read_manifest, versions

MODEL_FILE = "model.skops"

# Stored models name these by module and class, so neither name may change.
_OWN_TYPES = (
    TunedModel, TableReader, TableEncoder, NumberedClasses, Resampler, BlendClassifier,
    BlendRegressor, CellSVC, CellSVR, faces.Images, faces.Flatten, faces.Eigenfaces,
    *STEPS.values(), *MODELS.values(), *KERNELS.values(),
)  # fmt: skip
_TRUSTED = {"numpy.dtype", *(f"{kind.__module__}.{kind.__name__}" for kind in _OWN_TYPES)}


def _with_reader(model: TunedModel, schema: Schema) -> TunedModel:
    """A model of a table starts by reading it. Trials do not: their rows have been read."""
    model = copy.copy(model)
    if schema.image_shape is None:
        model.steps = [(READER, TableReader(schema.to_json())), *model.steps]
    return model


def dumps(model: TunedModel, schema: Schema) -> bytes:
    import skops.io

    try:
        return bytes(skops.io.dumps(_with_reader(model, schema)))
    except Exception as error:
        raise InputError(f"skops cannot store this model ({describe(error)})") from error


def load_model(run: str | Path, *, trust: bool = False) -> Any:
    """The fitted pipeline of a run folder.

    A model with a custom kernel, or any type that neither this package nor skops vouches for,
    can run code as it loads. It opens only with `trust`.
    """
    import skops.io

    manifest, path = read_manifest(Path(run)), Path(run) / MODEL_FILE
    if not path.is_file():
        raise InputError(f"{run} has no model: only a finished `search` saves one")
    try:
        content = path.read_bytes()  # once, so that what is checked is what is loaded
        types = skops.io.get_untrusted_types(data=content)
        if (foreign := sorted(set(types) - _TRUSTED)) and not trust:
            raise InputError(
                f"{path} needs {', '.join(foreign)}, which could run code: "
                "if you trust its source, add --trust (in Python, trust=True)"
            )
        with importing_from(manifest.get("import_folder")) if foreign else nullcontext():
            model = skops.io.loads(content, trusted=types)
        if READER not in model.named_steps:  # images, or format 1
            categories = getattr(model[0], "categories_", {}) if manifest["format"] == 1 else {}
            model = _with_reader(model, Schema.from_layout(manifest["layout"], categories))
        return model
    except InputError:
        raise
    except ImportError as error:
        remedy = _other_versions(manifest) or "put it in this folder, or install it"
        raise InputError(f"{path} needs the module {error.name}: {remedy}") from error
    except (OSError, zipfile.BadZipFile, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = _other_versions(manifest) or "it is damaged"
        raise InputError(f"{path} cannot be loaded ({describe(error)}): {cause}") from error


def schema_of(model: TunedModel, manifest: dict[str, Any]) -> Schema:
    """With the model's own classes: --refit-all may have added some from a test file."""
    schema = (
        model[0].schema
        if READER in model.named_steps
        else Schema.from_layout(manifest["layout"], {})
    )
    return dataclasses.replace(schema, classes=schema.classes and model.classes_.tolist())


def _other_versions(manifest: dict[str, Any]) -> str:
    """A library's models are stored with its private parts, which change between versions."""
    stored, installed = manifest.get("versions", {}), versions()
    changed = [
        f"{name} {stored[name]}, and this is {installed.get(name)}"
        for name in ("scikit-learn", "skops")
        if stored.get(name, installed.get(name)) != installed.get(name)
    ]
    return (
        f"it was saved with {'; '.join(changed)}. Install that version, or search again"
        if changed
        else ""
    )
