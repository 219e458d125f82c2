"""A folder of images as a data set: first for training, then again for further images."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuner.data import image_files, image_names, images
from tuner.data.dataset import Dataset
from tuner.data.labels import as_classes, as_known_classes
from tuner.data.schema import ImageRules, Schema
from tuner.data.texts import Texts
from tuner.errors import InputError, listing

OLIVETTI = "olivetti"  # a folder of that name is ./olivetti


def _olivetti() -> tuple[np.ndarray, pd.Series]:
    from sklearn.datasets import fetch_olivetti_faces

    try:
        faces = fetch_olivetti_faces(n_retries=1)
    except OSError as error:
        raise InputError("it needs a download, which failed: is this machine online?") from error
    return faces.images, pd.Series(faces.target.astype(str), name="")


def _is_olivetti(source: Any) -> bool:
    return isinstance(source, str) and source == OLIVETTI


def training_data(name: str, source: Any, find_faces: bool | None) -> Dataset:
    notes: list[str] = []
    if _is_olivetti(source):
        (X, labels), rules = _olivetti(), ImageRules(are_faces=True)
        ids = np.arange(len(X))
    else:
        folder, paths, labels = _labelled_files(Path(source), notes)
        pictures, rules = images.read_for_training([folder / path for path in paths], find_faces)
        is_kept = pictures.is_usable
        if labels[is_kept].nunique() < 2:
            problem = "fewer than two classes have a usable image"
            raise InputError("; ".join([problem, *pictures.notes]))
        if rules.finds_faces:
            notes.append("cropped each photo to its face (--no-find-faces keeps it whole)")
        notes += pictures.notes
        if not is_kept.all():
            notes.append("images that are blank or show no face are left out, also of the score")
        if lost := sorted(set(labels) - set(labels[is_kept])):
            notes.append(f"no image is left of {listing(lost)}")
        X, labels, ids = pictures.X[is_kept], labels[is_kept], _ids(paths)[is_kept]
    y, classes = as_classes(Texts.of(labels))
    schema = Schema(image_shape=list(X.shape[1:]), image_rules=rules, classes=classes)
    return Dataset(name, X, y, ids, schema, notes=tuple(notes))


def _labelled_files(folder: Path, notes: list[str]) -> tuple[Path, list[Path], pd.Series]:
    """The folder in which the classes lie, the images' paths from there, and their labels."""
    paths, others = image_files.list_images(folder)
    while len({path.parts[0] for path in paths}) == 1 and len(paths[0].parts) > 1:
        folder, paths = folder / paths[0].parts[0], [Path(*path.parts[1:]) for path in paths]
    labels = pd.Series(image_names.labels_of(paths), name="", dtype=object)
    if labels.nunique() < 2:
        remedy = "use a subfolder per class, or names such as ann_1.jpg"
        if labels.nunique():
            remedy = f"beside the subfolder {labels.dropna().iloc[0]!r}, names do not count"
        raise InputError(f"it shows fewer than two classes: {remedy}")
    if image_names.is_split(paths):
        raise InputError("it is split already: search its training folder, and give --test")
    others += [path for path, label in zip(paths, labels, strict=True) if pd.isna(label)]
    paths, labels = [paths[n] for n in np.flatnonzero(labels.notna())], labels.dropna()
    if len(paths[0].parts) == 1:
        notes.append(f"took classes from the names: {paths[0].name!r} is {labels.iloc[0]!r}")
    notes += _passed_over(others)
    return folder, paths, labels


def _passed_over(paths: Sequence[Path]) -> list[str]:
    return [f"passed over {listing(paths, 4)}"] if paths else []


def further_data(name: str, source: Any, schema: Schema) -> Dataset:
    assert schema.image_shape and schema.classes
    if _is_olivetti(source):
        X, labels = _olivetti()
        return Dataset(
            name, X, as_known_classes(Texts.of(labels), schema.classes), np.arange(len(X)), schema
        )
    if not isinstance(source, str | os.PathLike):
        raise InputError("give an image file or a folder; for arrays, use load_model(run).predict")
    path, notes = Path(source), []
    if path.is_dir():
        folder, (paths, others) = path, image_files.list_images(path)
        notes = _passed_over(others)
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
    if is_labelled and (unknown := set(y) - set(schema.classes) - {None}):
        notes.append(
            f"{listing(sorted(unknown))}, unknown to the model, count as misses in the score"
        )
    return Dataset(
        name, pictures.X, y if is_labelled else None, _ids(paths), schema,
        remarks=pictures.remarks, is_usable=pictures.is_usable, notes=(*notes, *pictures.notes),
    )  # fmt: skip


def _ids(paths: Sequence[Path]) -> np.ndarray:
    return np.array([path.as_posix() for path in paths], dtype=object)
