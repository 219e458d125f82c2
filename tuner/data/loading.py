"""Whatever the user points at, as a `Dataset`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tuner.data import formats, image_files, image_names, images, tables
from tuner.data.dataset import Dataset
from tuner.data.describing import Overrides
from tuner.data.formats.frames import from_object
from tuner.data.labels import as_classes, as_known_classes
from tuner.data.limits import MAX_ROWS
from tuner.data.raw import FileOptions, RawTable
from tuner.data.schema import ImageRules, Schema
from tuner.data.texts import Texts
from tuner.errors import InputError, listing

BUNDLED = ("digits", "iris", "wine", "breast_cancer")

#: A path, a bundled set's name, a table in memory that includes the target, or a pair (X, y).
Source: TypeAlias = Any


def load_data(source: Source, **overrides: Any) -> Dataset:
    """Read labelled data. The options are those of `search` that concern the data."""
    if isinstance(source, pd.DataFrame) and overrides.get("target") in list(source.columns):
        overrides["target"] = str(overrides["target"])  # a DataFrame's names may be numbers
    stated = Overrides(**overrides)
    with _naming(source) as name:
        if holds_images(source):
            if stated.task == "regression" or stated.all_given():
                raise InputError("images have classes, and no columns to name or to regress on")
            data = _training_images(name, Path(str(source)), stated.find_faces)
        elif stated.find_faces:
            raise InputError("--find-faces is for a folder of images")
        else:
            with _table(source, stated.file_options()) as table:
                data = tables.training_data(name, table, stated)
        if len(data) > MAX_ROWS:
            raise InputError(f"{len(data):,} rows exceed the limit of {MAX_ROWS:,}: use a sample")
        return data


def load_like(
    source: Source, schema: Schema, encoding: str | None = None, sheet: str | None = None
) -> Dataset:
    """Read further data for a model, with or without targets."""
    with _naming(source) as name:
        if schema.image_shape is not None:
            return _further_images(name, source, schema)
        if holds_images(source):
            raise InputError("it is a folder, but the model was trained on a table")
        with _table(source, tables.file_options_for(schema, encoding, sheet)) as table:
            return tables.further_data(name, table, schema)


def holds_images(source: Source) -> bool:
    if not _is_path(source) or _is_bundled(source, BUNDLED):
        return False
    is_folder = os.path.isdir(source) and not formats.is_parquet_folder(Path(source))
    return is_folder or _is_bundled(source, ("olivetti",))


@contextmanager
def _naming(source: Source) -> Iterator[str]:
    """Give the data's short name, and put its path before any error."""
    try:
        yield Path(source).absolute().name if _is_path(source) else "data"
    except InputError as error:
        raise InputError(f"{source if _is_path(source) else 'the data'}: {error}") from error


def _is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_bundled(source: Source, names: Sequence[str]) -> bool:
    return isinstance(source, str) and source in names  # a file of such a name is ./iris


@contextmanager
def _table(source: Source, options: FileOptions) -> Iterator[RawTable]:
    """Give the table, and add its advice to any error."""
    if not _is_path(source):
        table = from_object(source)
    elif _is_bundled(source, BUNDLED):
        from sklearn import datasets

        table = from_object(getattr(datasets, f"load_{source}")(as_frame=True).frame)
        table = table.replace(is_matrix=True, frame=None, target="target", task="classification")
    elif os.path.exists(source):
        table = formats.read_file(Path(source), options)
    else:
        raise InputError(f"no such file or folder, nor one of {', '.join(BUNDLED)}, olivetti")
    try:
        yield table
    except InputError as error:
        raise InputError(f"{error}{table.advice}") from error


def _olivetti() -> tuple[np.ndarray, pd.Series]:
    from sklearn.datasets import fetch_olivetti_faces

    try:
        faces = fetch_olivetti_faces(n_retries=1)
    except OSError as error:
        raise InputError("it needs a download, which failed: is this machine online?") from error
    return faces.images, pd.Series(faces.target.astype(str), name="")


def _training_images(name: str, folder: Path, find_faces: bool | None) -> Dataset:
    notes = []
    if folder.is_dir():
        paths, others = image_files.list_images(folder)
        while len({path.parts[0] for path in paths}) == 1 and len(paths[0].parts) > 1:
            folder, paths = folder / paths[0].parts[0], [Path(*p.parts[1:]) for p in paths]
        labels = pd.Series(image_names.labels_of(paths), name="", dtype=object)
        if labels.isna().all():
            raise InputError(
                "it shows fewer than two classes: use a subfolder per class, "
                "or names such as ann_1.jpg"
            )
        if image_names.is_split(paths):
            raise InputError("it is split already: search its training folder, and give --test")
        if len(paths[0].parts) == 1 and pd.notna(labels[0]):
            notes.append(f"took classes from the names: {paths[0].name!r} is {labels[0]!r}")
        others += [path for path, label in zip(paths, labels, strict=True) if pd.isna(label)]
        if others:
            notes.append(f"passed over {listing(others, 4)}")
        paths, labels = [paths[n] for n in np.flatnonzero(labels.notna())], labels.dropna()
        pictures, rules = images.read_for_training([folder / path for path in paths], find_faces)
        is_kept = pictures.is_usable
        if labels[is_kept].nunique() < 2:
            raise InputError(
                "; ".join(["fewer than two classes have a usable image", *pictures.notes])
            )
        notes += [
            "cropped each photo to its face (--no-find-faces keeps it whole)"
        ] * rules.finds_faces
        notes += pictures.notes
        notes += ["images that are blank or show no face are left out, also of the score"] * (
            not is_kept.all()
        )
        if lost := sorted(set(labels) - set(labels[is_kept])):
            notes.append(f"no image is left of {listing(lost)}")
        X, labels, ids = pictures.X[is_kept], labels[is_kept], _ids(paths)[is_kept]
    else:
        (X, labels), rules = _olivetti(), ImageRules(are_faces=True)
        ids = np.arange(len(X))
    y, classes = as_classes(Texts.of(labels))
    schema = Schema(image_shape=list(X.shape[1:]), image_rules=rules, classes=classes)
    return Dataset(name, X, y, ids, schema, notes=tuple(notes))


def _further_images(name: str, source: Source, schema: Schema) -> Dataset:
    assert schema.image_shape and schema.classes
    if _is_bundled(source, ("olivetti",)):
        X, labels = _olivetti()
        return Dataset(
            name, X, as_known_classes(Texts.of(labels), schema.classes), np.arange(len(X)), schema
        )
    if not isinstance(source, str | os.PathLike):
        raise InputError("give an image file or a folder; for arrays, use load_model(run).predict")
    path, notes = Path(source), []
    if path.is_dir():
        folder, (paths, others) = path, image_files.list_images(path)
        notes = [f"passed over {listing(others, 4)}"] * bool(others)
    elif path.is_file() and image_files.is_image(path):
        folder, paths = path.parent, [Path(path.name)]
    else:
        raise InputError("no such image or folder; the model was trained on images")
    pictures = images.read(
        [folder / path for path in paths], schema.image_shape, schema.image_rules
    )
    names = pd.Series(image_names.known_labels_of(paths, schema.classes), dtype=object)
    y = as_known_classes(Texts.of(names), schema.classes)
    # Names such as IMG_001 or holiday/ are no labels.
    is_labelled = bool(set(y) & set(schema.classes))
    return Dataset(
        name, pictures.X, y if is_labelled else None, _ids(paths), schema,
        remarks=pictures.remarks, is_usable=pictures.is_usable, notes=(*notes, *pictures.notes),
    )  # fmt: skip


def _ids(paths: Sequence[Path]) -> np.ndarray:
    return np.array([path.as_posix() for path in paths], dtype=object)
