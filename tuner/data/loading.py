"""Whatever the user points at, as a `Dataset`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from tuner.data import formats, image_sets, tables
from tuner.data.dataset import Dataset
from tuner.data.describing import Overrides
from tuner.data.formats.frames import from_object
from tuner.data.limits import MAX_ROWS
from tuner.data.raw import FileOptions, RawTable
from tuner.data.schema import Schema
from tuner.errors import InputError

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
            data = image_sets.training_data(name, source, stated.find_faces)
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
            return image_sets.further_data(name, source, schema)
        if holds_images(source):
            raise InputError("it is a folder, but the model was trained on a table")
        with _table(source, tables.file_options_for(schema, encoding, sheet)) as table:
            return tables.further_data(name, table, schema)


def holds_images(source: Source) -> bool:
    if not _is_path(source) or _is_bundled(source, BUNDLED):
        return False
    is_folder = os.path.isdir(source) and not formats.is_parquet_folder(Path(source))
    return is_folder or _is_bundled(source, (image_sets.OLIVETTI,))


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
