"""A data set in memory."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tuner.data.schema import Schema
from tuner.errors import listing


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
    schema: Schema
    groups: np.ndarray | None = None
    #: If the rows have an order in time: a number for each, which grows with it.
    times: np.ndarray | None = None
    #: The user's own names for the rows, by column, and the index of a DataFrame.
    identifiers: Mapping[str, Any] = field(default_factory=dict)
    index: pd.Index | None = None
    #: Of images to predict: what to say of each, and which of them show anything to predict from.
    remarks: np.ndarray | None = None
    is_usable: np.ndarray | None = None
    #: What the user should know about how the data was read.
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def n_features(self) -> int:
        return int(np.prod(self.X.shape[1:]))

    def describe(self) -> str:
        schema = self.schema
        if schema.image_shape:
            height, width = schema.image_shape
            size = f"{len(self)} images at {width} x {height} ({self.n_features} features)"
        else:
            size = f"{len(self)} rows, {self.n_features} features, target {schema.target!r}"
        if schema.classes is None:
            return f"{size}, numeric"
        return f"{size}, {len(schema.classes)} classes ({listing(schema.classes, 6)})"

    def take(self, rows: np.ndarray) -> "Dataset":
        X = self.X.take(rows) if isinstance(self.X, pd.DataFrame) else self.X[rows]
        names = ("y", "ids", "groups", "times", "index", "remarks", "is_usable")
        per_row = {name: getattr(self, name) for name in names}
        taken: dict[str, Any] = {name: v[rows] for name, v in per_row.items() if v is not None}
        identifiers = {name: values[rows] for name, values in self.identifiers.items()}
        return dataclasses.replace(self, X=X, identifiers=identifiers, **taken)

    def with_identifiers(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """A table of results for these rows. The user's own `id` replaces ours."""
        own = {f"{name}_" if name in columns else name: v for name, v in self.identifiers.items()}
        return pd.DataFrame({"id": self.ids, **own, **columns})
