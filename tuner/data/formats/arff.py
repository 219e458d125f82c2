"""Weka's ARFF files, and KEEL's, which differ only in a few lines of the header."""

import io
import re

import pandas as pd

from tuner.data.formats.frames import from_pandas
from tuner.data.raw import RawTable, find_column
from tuner.errors import InputError

_START = re.compile(rb"(\s*%[^\n]*\n)*+\s*@relation\b", re.I)


def is_arff(content: bytes) -> bool:
    return _START.match(content) is not None


def read(text: str) -> RawTable:
    """The target is the last attribute, unless the header names its output.

    SciPy reads the header. The rows are left to pandas, since SciPy takes only ASCII, no strings,
    and only the quotes that the first row happens to have.
    """
    from scipy.io import arff

    header, body = re.split(r"(?im)^\s*@data\b.*", text, maxsplit=1)
    output = re.search(r"(?im)^\s*@outputs?[ \t]+(.*\S)", header)
    header = "\n".join(line.strip() for line in header.splitlines())
    for keel, weka in (
        (r"^@(in|out)puts?\b.*", ""),
        (r"^(@attribute\s+[^\s'\"{]+)\{", r"\1 {"),
        (r"\s(string|date(\s+['\"].*)?)$", " numeric"),  # such a column shows what it is
    ):
        header = re.sub(keel, weka, header, flags=re.I | re.M)
    attributes = arff.loadarff(io.StringIO(f"{header}\n@data\n"))[1]
    if re.search(r"(?m)^\s*\{", body):
        raise InputError("sparse ARFF is not read: save it with every value, or as LIBSVM text")
    kinds = enumerate(attributes.types())
    frame = pd.read_csv(
        io.StringIO(re.sub(r"(?m)^\s*%.*", "", body)), header=None, skipinitialspace=True,
        quotechar='"' if re.search(r'(?m)(^|,)\s*"', body) else "'", escapechar="\\",
        keep_default_na=False, na_values=["?", "<null>"],
        dtype={position: "category" if kind == "nominal" else str for position, kind in kinds},
    )  # fmt: skip
    if frame.shape[1] != len(names := attributes.names()):
        raise InputError(f"it declares {len(names)} attributes, but its rows have {frame.shape[1]}")
    table = from_pandas(frame.set_axis([name.strip("'\"") for name in names], axis=1))
    for cells in table.columns.values():
        cells.is_text = False  # type: ignore[union-attr]  # 0 and 1 are numbers, as in any text file
    return table.replace(frame=None, target=find_column(table.columns, output[1] if output else -1))
