"""A data set in memory, and the limits on its size."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tuner.errors import InputError

MAX_ROWS = 500_000  # to search; prediction is limited by values only
MAX_FEATURES = 100_000
MAX_VALUES = 200_000_000  # rows x features, or images x pixels
MAX_CLASSES = 1_000
MAX_FILE_BYTES = 2 * 2**30
MAX_PHOTO_PIXELS = 150_000_000


@dataclass(frozen=True)
class Layout:
    """How a model's training data was read, so that further data can be read the same way."""

    #: Every column of the file in order, and those that the model takes.
    columns: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    text_features: list[str] = field(default_factory=list)
    target: str = ""
    has_header: bool = True
    groups: str | None = None
    #: Height and width, if the data is images.
    image_shape: list[int] | None = None
    #: None if the target is a quantity.
    classes: list[Any] | None = None


@dataclass(frozen=True)
class Dataset:
    """Rows with their targets. `X` is a DataFrame, or grey images (n, height, width) in [0, 1].

    `ids` are the rows' positions in their file, from 0, or the images' paths in their folder.
    `y` is None or has gaps only in data that is to be predicted.
    """

    name: str
    X: Any
    y: Any
    ids: np.ndarray
    layout: Layout
    groups: np.ndarray | None = None
    #: What the user should know about how the data was read.
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def n_features(self) -> int:
        return int(np.prod(self.X.shape[1:]))

    def describe(self) -> str:
        layout = self.layout
        if layout.image_shape:
            height, width = layout.image_shape
            size = f"{len(self)} images at {width} x {height} ({self.n_features} features)"
        else:
            size = f"{len(self)} rows, {self.n_features} features, target {layout.target!r}"
        if layout.classes is None:
            return f"{size}, numeric"
        return f"{size}, {len(layout.classes)} classes ({listing(layout.classes, 6)})"

    def take(self, rows: np.ndarray) -> "Dataset":
        X = self.X.take(rows) if isinstance(self.X, pd.DataFrame) else self.X[rows]
        groups = None if self.groups is None else self.groups[rows]
        return dataclasses.replace(self, X=X, y=self.y[rows], ids=self.ids[rows], groups=groups)


def check_size(n_rows: int, n_features: int) -> None:
    """Refuse data that is too large, given its shape or an estimate of it."""
    if n_features > MAX_FEATURES:
        raise InputError(
            f"{n_features:,} features exceed the limit of {MAX_FEATURES:,}: keep fewer"
        )
    if n_rows * n_features > MAX_VALUES:
        raise InputError(
            f"{n_rows:,} rows of {n_features:,} features exceed the limit of {MAX_VALUES:,} "
            "values: use a part of the rows"
        )


def listing(items: Any, most: int = 8) -> str:
    """Some names for a message."""
    items = list(items)
    shown = ", ".join(f"{str(item)!r:.40}" for item in items[:most])
    return shown + (f" and {len(items) - most} more" if len(items) > most else "")
