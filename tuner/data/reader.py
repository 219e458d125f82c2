"""The first step of a saved model. Stored models name this class."""

import warnings
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from tuner.data import conforming
from tuner.data.formats.frames import from_object
from tuner.data.schema import Schema
from tuner.errors import TunerWarning

_parsed = lru_cache(maxsize=8)(Schema.from_json)


class TableReader(TransformerMixin, BaseEstimator):
    """Turn any DataFrame, records or an array into the model's features, as `predict` does a file.

    Parameters
    ----------
    description : str
        A `Schema` as JSON.
    """

    def __init__(self, description: str) -> None:
        self.description = description

    @property
    def schema(self) -> Schema:
        return _parsed(self.description)

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.features)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        table, _ = conforming.matched(
            self.schema, from_object(list(X) if isinstance(X, tuple) else X)
        )
        features, notes = conforming.features(self.schema, table, check=True)
        for note in notes:
            warnings.warn(note, TunerWarning, stacklevel=2)
        return features

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(list(chain(*self.schema.features_by_column().values())), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
