"""Saving a model, and opening one without running a stranger's code."""

import zipfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tuner import faces
from tuner.errors import InputError, describe
from tuner.kernels import KERNELS
from tuner.model import TunedModel
from tuner.models.catalogue import MODELS, STEPS, importing_from
from tuner.preprocessing import TableEncoder
from tuner.study.folder import read_manifest

MODEL_FILE = "model.skops"

# Stored models name these by module and class, so neither name may change.
_OWN_TYPES = (
    TunedModel, TableEncoder, faces.Images, faces.Flatten, faces.Eigenfaces,
    *STEPS.values(), *MODELS.values(), *KERNELS.values(),
)  # fmt: skip
_TRUSTED = {"numpy.dtype", *(f"{kind.__module__}.{kind.__name__}" for kind in _OWN_TYPES)}


def dumps(model: Any) -> bytes:
    import skops.io

    try:
        return bytes(skops.io.dumps(model))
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
            return skops.io.loads(content, trusted=types)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"{path} needs the module {error.name}: put it in this folder") from error
    except (OSError, zipfile.BadZipFile, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({describe(error)})") from error
