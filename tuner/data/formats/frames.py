"""Tables in memory, and Parquet files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from tuner.data.formats.matrices import from_matrix
from tuner.data.limits import check_size
from tuner.data.raw import Cells, RawTable, checked_names
from tuner.data.texts import Texts
from tuner.errors import InputError


def from_object(source: Any) -> RawTable:
    """Any library's DataFrame, records, a dict of columns, an array, or a pair (X, y) of those."""
    if isinstance(source, tuple) and len(source) == 2 and not isinstance(source[0], Mapping):
        return with_target(from_object(source[0]), source[1])
    if isinstance(source, pd.DataFrame):
        return from_pandas(source)
    if isinstance(frame := nw.from_native(source, pass_through=True), nw.DataFrame | nw.LazyFrame):
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        return from_pandas(frame.to_arrow().to_pandas(date_as_object=False))
    if getattr(source, "dtype", np.dtype(object)).kind in "biuf":
        return from_matrix(source)
    is_record = isinstance(source, Mapping) and all(np.ndim(v) == 0 for v in source.values())
    try:
        frame = pd.DataFrame([source] if is_record else source).infer_objects()
    except (TypeError, ValueError) as error:
        raise InputError(f"a {type(source).__name__} like this is no table ({error})") from error
    return from_pandas(frame)


def with_target(table: RawTable, y: Any) -> RawTable:
    if y is None:
        return table
    if np.size(np.asarray(y)) != len(table):
        raise InputError(f"it has {len(table)} rows, but targets of shape {np.shape(y)}")
    name = "label_" if "label" in table.columns else "label"
    cells = _cells_of(y if isinstance(y, pd.Series) else pd.Series(np.ravel(y)).infer_objects())
    return table.replace(columns=table.columns | {name: cells}, target=name)


def from_pandas(frame: pd.DataFrame) -> RawTable:
    """A named index, or one of dates, becomes columns that follow the others."""
    labels = [
        " ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame.columns
    ]
    names = checked_names(labels)
    columns = {
        name: _cells_of(column) for name, (_, column) in zip(names, frame.items(), strict=True)
    }
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if label is not None or isinstance(values, pd.DatetimeIndex | pd.PeriodIndex):
            columns.setdefault(
                checked_names(["index" if label is None else label])[0],
                _cells_of(values.to_series()),
            )
    has_header = not frame.columns.equals(pd.RangeIndex(len(names)))
    return RawTable(columns, has_header, frame=frame, index_names=list(columns)[len(names) :])


def _cells_of(column: pd.Series) -> Cells:
    column = column.dt.to_timestamp() if isinstance(column.dtype, pd.PeriodDtype) else column
    dtype = column.dtype
    if dtype.kind == "M":
        return pd.DatetimeIndex(column).tz_localize(None).to_numpy("datetime64[us]")
    if dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(dtype=float)
    if dtype.kind in "iuf" and column.hasnans and not isinstance(dtype, np.dtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    if dtype.kind in "biuf" and (isinstance(dtype, np.dtype) or not column.hasnans):
        return column.to_numpy()
    try:
        texts = Texts.of(column)
    except TypeError:  # lists or records, which at most identify a row
        texts = Texts.of(column.map(str))
    texts.is_categorical = isinstance(dtype, pd.CategoricalDtype)
    values = dtype.categories if texts.is_categorical else column
    texts.is_text = pd.api.types.infer_dtype(values) == "string"
    return texts


def read_parquet(path: Path) -> RawTable:
    from pyarrow import dataset

    parts = dataset.dataset(path, format="parquet", partitioning="hive")
    check_size(parts.count_rows(), len(parts.schema))
    table: pa.Table = parts.to_table()
    frame = table.to_pandas(date_as_object=False)
    # Parquet itself keeps only text as categories.
    for column in (table.schema.pandas_metadata or {}).get("columns", []):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype("category")
    return from_pandas(frame)
