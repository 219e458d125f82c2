"""Matrices of numbers: arrays, NumPy's and MATLAB's files, and LIBSVM's text."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuner.data.limits import MAX_SPARSE_VALUES, MAX_VALUES, check_size
from tuner.data.raw import Cells, RawTable, numbered_names
from tuner.data.texts import Texts
from tuner.errors import InputError, listing

_NUMBER = rb"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_LIBSVM_LINE = re.compile(rb"%b(\s+qid:\d+)?(\s+\d+:%b)*" % (_NUMBER, _NUMBER))
_ARRAY_NAMES = (("x", "y"), ("fea", "gnd"), ("data", "target"), ("data", "labels"))


def from_matrix(X: Any, names: list[str] | None = None) -> RawTable:
    """An array or a sparse matrix. Further dimensions, as of images, are flattened."""
    if np.ndim(X) < 2 or X.dtype.kind not in "biuf":
        raise InputError(f"the features must be a matrix of numbers, not {X.dtype} {X.shape}")
    n_rows, width = X.shape[0], int(np.prod(X.shape[1:]))
    check_size(n_rows, width)
    if hasattr(X, "toarray") and n_rows * width > MAX_SPARSE_VALUES:
        raise InputError(
            f"its {n_rows:,} rows of {width:,} sparse features exceed the limit of "
            f"{MAX_SPARSE_VALUES:,} values, zeros included: keep fewer, as with TruncatedSVD"
        )
    X = X.toarray(order="F") if hasattr(X, "toarray") else np.asarray(X).reshape(n_rows, width)
    columns = zip(names or numbered_names(width), np.asfortranarray(X, dtype=float).T, strict=True)
    return RawTable(dict(columns), has_header=names is not None, is_matrix=True)


def _with_labels(table: RawTable, y: Any) -> RawTable:
    if np.size(y) != len(table):
        raise InputError(f"it has {len(table)} rows, but targets of shape {np.shape(y)}")
    labels: Cells = np.ravel(y)
    if y.dtype.kind not in "biuf":  # MATLAB wraps each text in an array
        labels = Texts.of(pd.Series([np.asarray(label).item() for label in np.ravel(y)]))
    return table.replace(columns=table.columns | {"label": labels}, target="label")


def is_libsvm(content: bytes) -> bool:
    lines = [line.partition(b"#")[0].strip() for line in content[:1_000_000].split(b"\n", 20)[:20]]
    lines = [
        line[:2000].rpartition(b" ")[0] if len(line) > 2000 else line for line in lines if line
    ]
    return any(b":" in line for line in lines) and all(
        map(_LIBSVM_LINE.fullmatch, lines[:-1] or lines)
    )


def read_libsvm(content: bytes) -> RawTable:
    from sklearn.datasets import load_svmlight_file

    X, y, queries = load_svmlight_file(io.BytesIO(content), zero_based=True, query_id=True)
    first = 0 if X.nnz and X.indices.min() == 0 else 1
    check_size(*X.shape)
    table = from_matrix(X[:, first:], [f"column_{index}" for index in range(first, X.shape[1])])
    table = _with_labels(table, y).replace(is_sparse=True)
    if len(queries) == len(y):
        table = table.replace(columns=table.columns | {"qid": queries}, index_names=["qid"])
    return table


def read_npz(path: Path) -> RawTable:
    with np.load(path, allow_pickle=False) as arrays:
        if sum(member.file_size for member in arrays.zip.infolist()) > 8 * MAX_VALUES:
            raise InputError(f"its arrays exceed the limit of {MAX_VALUES:,} values")
        return _from_named_arrays(arrays)


def read_matlab(path: Path) -> RawTable:
    """Only the arrays that are wanted are read: others may be objects that SciPy cannot read."""
    from scipy.io import loadmat

    names = {name for pair in _ARRAY_NAMES for name in pair}
    try:
        arrays = loadmat(
            path, variable_names=[*names, *map(str.upper, names), *map(str.title, names)]
        )
    except NotImplementedError:
        raise InputError("it is a MATLAB 7.3 file: save it with -v7") from None
    return _from_named_arrays(arrays)


def _from_named_arrays(arrays: Mapping[str, Any]) -> RawTable:
    names = {name.lower(): name for name in arrays if not name.startswith("__")}
    for features, target in sorted(_ARRAY_NAMES, key=lambda pair: pair[1] not in names):
        if features in names:
            table = from_matrix(arrays[names[features]])
            return _with_labels(table, arrays[names[target]]) if target in names else table
    found = f", but has {listing(names.values())}" if names else ""
    raise InputError(f"it needs arrays X and y, or fea and gnd{found}")
