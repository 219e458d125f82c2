"""A file of any supported format, as a table of named columns."""

import csv
import io
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuner.data.dataset import MAX_FILE_BYTES, MAX_VALUES, check_size, listing
from tuner.data.delimited import Hints, Table, read_delimited
from tuner.data.header import checked_names, find_top, numbered_names
from tuner.errors import InputError, describe

_LIBSVM_LINE = re.compile(rb"[+-]?[\d.]+([eE][+-]?\d+)?([ \t]+\d+:[+-]?[\d.]+\S*)+\s*(#.*)?")
_ARRAY_NAMES = (("x", "y"), ("fea", "gnd"), ("data", "target"), ("data", "labels"))


def read_table(path: Path, hints: Hints) -> Table:
    """The format is told by the extension, and for text by the content."""
    readers = {
        ".xlsx": _excel, ".xlsm": _excel, ".parquet": _parquet, ".pq": _parquet, ".npz": _npz,
        ".mat": _matlab,
    }  # fmt: skip
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is over {MAX_FILE_BYTES // 2**30} GB: use a part of the rows")
        if suffix in (".xls", ".ods", ".zip", ".gz", ".bz2", ".json", ".arff"):
            raise InputError(f"{suffix} files are not read: save it as CSV, xlsx or Parquet")
        return readers.get(suffix, _text)(path, hints)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror or error}") from error
    except UnicodeError as error:
        raise InputError("it is not UTF-8 text: save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"it is no table, or a quote is never closed ({error})") from error
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(
            f"it is not a sound {suffix or 'text'} file ({describe(error)})"
        ) from error


def _text(path: Path, hints: Hints) -> Table:
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    lines = [line.strip() for line in content[:1_000_000].splitlines()[:20]]
    if any(_LIBSVM_LINE.fullmatch(line) for line in lines):
        return _libsvm(content)
    return read_delimited(path, content, hints)


def _libsvm(content: bytes) -> Table:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(io.BytesIO(content), zero_based=True)
    first = 0 if X.nnz and X.indices.min() == 0 else 1
    check_size(*X.shape)
    names = [f"column_{index}" for index in range(first, X.shape[1])]
    frame = pd.DataFrame(X[:, first:].toarray(), columns=names)
    return Table(pd.concat([frame, pd.Series(y, name="label")], axis=1), True, "sparse")


def _excel(path: Path, hints: Hints) -> Table:
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", module="openpyxl"
        )  # about styles, which do not matter here
        with pd.ExcelFile(path, engine="openpyxl") as book:
            sheets = [name for name in book.sheet_names if book.book[name].sheet_state == "visible"]
            check_size(book.book[sheets[0]].max_row or 0, 1)
            cells = pd.read_excel(book, sheets[0], header=None, dtype=object, na_filter=False)
    cells = cells.map(lambda cell: "#N/A" if pd.isna(cell) else str(cell).strip())
    cells = cells.loc[:, (cells != "").any()]
    top = find_top(cells.head(400).to_numpy().tolist(), hints.names)
    frame = cells.iloc[top.body :].set_axis(top.names, axis=1).reset_index(drop=True)
    notes = (f"read the first sheet, {sheets[0]!r}",) if len(sheets) > 1 else ()
    return Table(frame.where(frame != ""), top.has_header, notes=notes)


def _parquet(path: Path, hints: Hints) -> Table:
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    check_size(metadata.num_rows, metadata.num_columns)
    return from_frame(pd.read_parquet(path))


def from_frame(frame: pd.DataFrame) -> Table:
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    names = checked_names([str(name) for name in frame.columns])
    return Table(frame.set_axis(names, axis=1).reset_index(drop=True), True)


def _npz(path: Path, hints: Hints) -> Table:
    with np.load(path, allow_pickle=False) as arrays:
        if sum(member.file_size for member in arrays.zip.infolist()) > 8 * MAX_VALUES:
            raise InputError(f"its arrays exceed the limit of {MAX_VALUES:,} values")
        return _from_named_arrays(arrays)


def _matlab(path: Path, hints: Hints) -> Table:
    from scipy.io import loadmat, whosmat

    try:
        for _, shape, _ in whosmat(path):
            check_size(int(np.prod(shape)), 1)
    except NotImplementedError:
        raise InputError("it is a MATLAB 7.3 file: save it with -v7") from None
    return _from_named_arrays(loadmat(path))


def _from_named_arrays(arrays: Mapping[str, Any]) -> Table:
    names = {name.lower(): name for name in arrays if not name.startswith("__")}
    pairs = sorted(_ARRAY_NAMES, key=lambda pair: pair[1] not in names)
    for features, target in pairs:
        if features in names:
            y = arrays[names[target]] if target in names else None
            return from_arrays(arrays[names[features]], y)
    raise InputError(f"it needs arrays X and y, or fea and gnd, but has {listing(names.values())}")


def from_arrays(X: Any, y: Any) -> Table:
    """Rows of numbers, with a last column for the target if there is one."""
    check_size(np.shape(X)[0], int(np.prod(np.shape(X)[1:])))
    X = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
    if X.ndim < 2 or X.dtype.kind not in "biuf":
        raise InputError(f"the features must be a matrix of numbers, not {X.dtype} {X.shape}")
    X = X.reshape(len(X), -1)
    frame = pd.DataFrame(X.astype(float), columns=numbered_names(X.shape[1]))
    if y is None:
        return Table(frame, True, "numbers")
    if np.size(y) != len(X):
        raise InputError(f"it has {len(X)} rows of features, but targets of shape {np.shape(y)}")
    labels = [
        np.asarray(label).item() for label in np.asarray(y, dtype=object).ravel()
    ]  # MATLAB wraps each text
    return Table(pd.concat([frame, pd.Series(labels, name="label")], axis=1), True, "numbers")
