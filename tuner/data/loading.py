"""Whatever the user points at, as a `Dataset`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tuner.data import image_names, images, tables
from tuner.data.dataset import MAX_ROWS, Dataset, Layout, listing
from tuner.data.delimited import Hints, Table
from tuner.data.formats import from_arrays, from_frame, read_table
from tuner.data.labels import as_classes, as_known_classes
from tuner.data.tables import Column, Roles
from tuner.errors import InputError

BUNDLED = ("digits", "iris", "wine", "breast_cancer")

#: A path, a bundled set's name, a DataFrame that includes the target, or a pair (X, y).
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | tuple[Any, Any]


def load_data(
    source: Source,
    *,
    target: Column | None = None,
    drop: Sequence[Column] = (),
    groups: Column | None = None,
    regression: bool = False,
) -> Dataset:
    """Read labelled data. Columns are given by name, or by position from 1."""
    if isinstance(source, pd.DataFrame) and target in list(source.columns):
        target = str(target)  # a DataFrame's names may be numbers
    roles = Roles(target, [drop] if isinstance(drop, str | int) else drop, groups)
    with _naming(source) as name:
        if holds_images(source):
            if regression or roles.drop or (target, groups) != (None, None):
                raise InputError("images have classes, and no columns to name or to regress on")
            data = _training_images(name, Path(str(source)))
        else:
            if isinstance(source, tuple) and target is None:
                roles = roles._replace(target=-1)
            table = _table(source, roles.hints())
            data = tables.training_data(name, table, roles, regression=regression)
        if len(data) > MAX_ROWS:
            raise InputError(f"{len(data):,} rows exceed the limit of {MAX_ROWS:,}: use a sample")
        return data


def load_like(source: Source, layout: Layout) -> Dataset:
    """Read further data for a model, with or without targets."""
    with _naming(source) as name:
        if layout.image_shape is not None:
            return _further_images(name, source, layout)
        if _is_folder(source):
            raise InputError("it is a folder, but the model was trained on a table")
        return tables.further_data(name, _table(source, tables.hints_from(layout)), layout)


def holds_images(source: Source) -> bool:
    return _is_bundled(source, ("olivetti",)) or _is_folder(source)


@contextmanager
def _naming(source: Source) -> Iterator[str]:
    """Give the data's short name, and put its path before any error."""
    is_path = isinstance(source, str | os.PathLike)
    try:
        yield Path(str(source)).absolute().name if is_path else "data"
    except InputError as error:
        raise InputError(f"{source if is_path else 'the data'}: {error}") from error


def _is_bundled(source: Source, names: Sequence[str]) -> bool:
    return isinstance(source, str) and source in names  # a file of such a name is ./iris


def _is_folder(source: Source) -> bool:
    is_path = isinstance(source, str | os.PathLike) and not _is_bundled(source, BUNDLED)
    return is_path and os.path.isdir(str(source))


def _table(source: Source, hints: Hints) -> Table:
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    if isinstance(source, tuple):
        X, y = source
        if not isinstance(X, pd.DataFrame):
            return from_arrays(X, y)
        if np.size(y) != len(X):
            raise InputError(f"it has {len(X)} rows, but targets of shape {np.shape(y)}")
        return from_frame(X.assign(**{"label_" if "label" in X else "label": np.ravel(y)}))
    if isinstance(source, np.ndarray | list):
        return from_arrays(source, None)._replace(has_header=False)
    if _is_bundled(source, BUNDLED):
        from sklearn import datasets

        return Table(getattr(datasets, f"load_{source}")(as_frame=True).frame, True, "numbers")
    if not os.path.exists(source):
        raise InputError(f"no such file or folder, nor one of {', '.join(BUNDLED)}, olivetti")
    return read_table(Path(source), hints)


def _olivetti() -> tuple[np.ndarray, pd.Series]:
    from sklearn.datasets import fetch_olivetti_faces

    try:
        faces = fetch_olivetti_faces(n_retries=1)
    except OSError as error:
        raise InputError("it needs a download, which failed: is this machine online?") from error
    return faces.images, pd.Series(faces.target.astype(str), name="")


def _training_images(name: str, folder: Path) -> Dataset:
    notes = []
    if folder.is_dir():
        paths, others = images.list_images(folder)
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
        y, classes = as_classes(labels)
        files = [folder / path for path in paths]
        X, ids = images.read_images(files, images.common_shape(files)), _ids(paths)
    else:
        X, labels = _olivetti()
        (y, classes), ids = as_classes(labels), np.arange(len(X))
    layout = Layout(image_shape=list(X.shape[1:]), classes=classes)
    return Dataset(name, X, y, ids, layout, notes=tuple(notes))


def _further_images(name: str, source: Source, layout: Layout) -> Dataset:
    assert layout.image_shape and layout.classes
    if _is_bundled(source, ("olivetti",)):
        X, labels = _olivetti()
        return Dataset(name, X, as_known_classes(labels, layout.classes), np.arange(len(X)), layout)
    if not isinstance(source, str | os.PathLike):
        raise InputError("give an image file or a folder; for arrays, use load_model(run).predict")
    path, notes = Path(source), []
    if path.is_dir():
        folder, (paths, others) = path, images.list_images(path)
        notes = [f"passed over {listing(others, 4)}"] * bool(others)
    elif path.is_file() and images.is_image(path):
        folder, paths = path.parent, [Path(path.name)]
    else:
        raise InputError("no such image or folder; the model was trained on images")
    X = images.read_images([folder / path for path in paths], layout.image_shape)
    y = as_known_classes(
        pd.Series(image_names.known_labels_of(paths, layout.classes), dtype=object), layout.classes
    )
    # Names such as IMG_001 or holiday/ are no labels.
    is_labelled = bool(set(y) & set(layout.classes))
    return Dataset(name, X, y if is_labelled else None, _ids(paths), layout, notes=tuple(notes))


def _ids(paths: Sequence[Path]) -> np.ndarray:
    return np.array([path.as_posix() for path in paths], dtype=object)
