"""A file of any supported format, or a table in memory, as a `RawTable`."""

import bz2
import csv
import gzip
import lzma
from pathlib import Path
from typing import Any

from tuner.data.formats import arff, delimited, frames, matrices, workbooks
from tuner.data.limits import MAX_FILE_BYTES
from tuner.data.raw import FileOptions, RawTable
from tuner.errors import InputError, describe

_COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TOO_LARGE = f"it is over {MAX_FILE_BYTES // 2**30} GB: use a part of the rows"


def is_parquet_folder(path: Path) -> bool:
    """As Spark and Arrow write them, also with a subfolder for each value of a column."""
    patterns = ("*.parquet", "*=*/**/*.parquet")
    return path.is_dir() and any(next(path.glob(pattern), None) for pattern in patterns)


def read_file(path: Path, options: FileOptions) -> RawTable:
    """The format is told by the extension, and for text by the content."""
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(_TOO_LARGE)
        if suffix in (".xls", ".ods", ".zip", ".json"):
            raise InputError(f"{suffix} files are not read: save it as CSV, xlsx or Parquet")
        if suffix in (".xlsx", ".xlsm"):
            return workbooks.read(path, options)
        if suffix in (".parquet", ".pq") or path.is_dir():
            return frames.read_parquet(path)
        if suffix in (".npz", ".mat"):
            return matrices.read_npz(path) if suffix == ".npz" else matrices.read_matlab(path)
        content = _as_utf8(path, options.encoding or "utf-8")
        if arff.is_arff(content):
            return arff.read(content.decode())
        if matrices.is_libsvm(content):
            return matrices.read_libsvm(content)
        return delimited.read(content, options)
    except (InputError, MemoryError):
        raise
    except csv.Error as error:
        raise InputError(f"it is no table, or a quote is never closed ({error})") from error
    except Exception as error:  # each library has its own errors for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"it cannot be read: {error.strerror}") from error
        raise InputError(
            f"it is not a sound {suffix or 'text'} file ({describe(error)})"
        ) from error


def _as_utf8(path: Path, encoding: str) -> bytes:
    with _COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(_TOO_LARGE)
    wrong = (
        f"it is not {encoding.upper()} text: name its encoding, as in --encoding cp1252 or utf-16"
    )
    if encoding != "utf-8" or not content.isascii():
        try:
            content = content.decode(encoding).removeprefix("\ufeff").encode()
        except UnicodeError:
            raise InputError(wrong) from None
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is not known") from None
    if b"\0" in content[:4096]:
        raise InputError(wrong)
    return content


def without_endings(name: str) -> str:
    """A file's name without its format's ending, and any for compression."""
    path = Path(name)
    path = path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path
    return path.name if path.suffix[1:].isdigit() else path.stem
