"""Writing files so that a reader sees the old content or the new, never a part."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tuner.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run as a formula. A sign and a number, or signs alone, are harmless.
_FORMULA = re.compile(r"(?![+-]*$|[+-]\d*\.?\d+([eE][+-]?\d+)?$)[=+\-@\t\r]")


def cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror or error}")


def write_atomically(path: Path, content: str | bytes) -> None:
    write_together({path: content})


def write_together(files: Mapping[Path, str | bytes]) -> None:
    """Write a neighbour of each file, then rename them in order. If a write fails, none changes."""
    partials = {path: path.with_name(f".{path.name}.{os.getpid()}.partial") for path in files}
    try:
        for path, content in files.items():
            with partials[path].open("wb") as file:
                file.write(
                    content.encode(errors="backslashreplace")
                    if isinstance(content, str)
                    else content
                )
                file.flush()
                os.fsync(file.fileno())
        for path in files:
            partials[path].replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        for partial in filter(os.path.exists, partials.values()):
            partial.unlink()


def as_json_text(content: Any) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged: it holds no JSON object")
    return content


def as_csv(frame: "pd.DataFrame") -> str:
    """CSV in which text that a spreadsheet would take for a formula starts with an apostrophe."""

    def guard(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    frame = frame.rename(columns=guard)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            cells = frame.iloc[:, position].to_numpy(dtype=object, copy=True)
            for row, cell in enumerate(cells):
                cells[row] = guard(cell)
            frame.isetitem(position, cells)
    return frame.to_csv(index=False, lineterminator="\n")


def without_guard(cell: str) -> str:
    """A cell of `as_csv` as it was."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
