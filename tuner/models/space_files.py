"""Reading a TOML space file."""

import tomllib
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.importing import importing_from
from tuner.models.assembly import assemble
from tuner.models.bundled import bundled_spaces, space_path
from tuner.models.model_space import ModelSpace
from tuner.scoring.metrics import CLASSIFICATION, REGRESSION
from tuner.space import Choice, Integer, Range, Real

_TASK_KEYS = ("model", "parameters")
_KEYS = (
    "description", "steps", *_TASK_KEYS, CLASSIFICATION, REGRESSION, "include", "start",
    "large_start", "trials", "ensemble", "smooth_choice", "component_share", "fixed_for_faces",
)  # fmt: skip
_RANGE_KEYS = {
    "real": ("low", "high", "log", "step"),
    "integer": ("low", "high", "log", "step"),
    "choice": ("values",),
}


def load_space(name: str | Path) -> ModelSpace:
    """A bundled space by name, or a TOML file. The result maps short names to ranges."""
    path = space_path(name)
    folder = None if path in bundled_spaces().values() else str(path.absolute().parent)
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
        _check_keys(content, _KEYS)
        with importing_from(folder):
            if content.keys() >= {CLASSIFICATION, REGRESSION} or "include" in content:
                model, other = (
                    _model(path, content, task) for task in (CLASSIFICATION, REGRESSION)
                )
                second = other.replace(import_folder=folder) if other.task != model.task else None
                return model.replace(import_folder=folder, for_regression=second)
            task = REGRESSION if REGRESSION in content else CLASSIFICATION
            return _model(path, content, task).replace(import_folder=folder)
    except (InputError, tomllib.TOMLDecodeError, UnicodeError, OSError) as error:
        raise InputError(f"{name}: {error}") from error


def _model(path: Path, content: dict[str, Any], task: str) -> ModelSpace:
    """A task's own table adds to the file's parameters, and may name another model."""
    own = _of_type(content, task, {})
    _check_keys(own, _TASK_KEYS)
    if included := _of_type(content, "include", {}):
        model = _combined(path, content, included, task)
    else:
        parameters = _of_type(content, "parameters", {}) | _of_type(own, "parameters", {})
        parsed = {key: _parameter(key, value) for key, value in parameters.items()}
        kind = own.get("model", content.get("model", "svm"))
        model = assemble(path.stem, kind, _of_type(content, "steps", []), parsed)
    if own and model.task != task:
        raise InputError(f"{task}: its model is not one for {task}")
    share = content.get("component_share", 1.0)
    if not isinstance(share, int | float) or not 0 < share <= 1:
        raise InputError(f"component_share must be above 0 and at most 1, not {share!r}")
    fixed_for_faces = _of_type(content, "fixed_for_faces", [])
    for name in fixed_for_faces:
        if not isinstance(name, str) or name not in model:
            raise InputError(f"fixed_for_faces: {name!r} is no searched parameter")
    return model.replace(
        fixed_for_faces=fixed_for_faces,
        component_share=share,
        starts=_starts(content, "start", model),
        large_starts=_starts(content, "large_start", model),
        trials=_of_type(content, "trials", model.trials),
        ensemble=_of_type(content, "ensemble", 1),
        chooses_smoothly=_of_type(content, "smooth_choice", False),
    )


def _combined(path: Path, content: dict[str, Any], shares: dict[str, Any], task: str) -> ModelSpace:
    if content.keys() & {"steps", "start", "large_start", CLASSIFICATION, REGRESSION, *_TASK_KEYS}:
        raise InputError("a file with include has no model, steps, parameters or start of its own")
    parts = []
    for name, share in shares.items():
        if not isinstance(share, int | float) or not share > 0:
            raise InputError(f"include: the share of {name} must be a positive number")
        source = space_path(name if name in bundled_spaces() else path.parent / name)
        if "include" in tomllib.loads(source.read_text("utf-8-sig")):
            raise InputError(f"include: {name} includes others itself")
        parts.append((load_space(source).for_task(task), float(share)))
    if len({part.name for part, _ in parts}) < len(parts):
        raise InputError("include: the files must have different names")
    return parts[0][0].replace(name=path.stem, parts=parts)


def _starts(content: dict[str, Any], key: str, model: ModelSpace) -> list[dict[str, Any]]:
    """A start may also name the other task's parameters."""
    tables = [content, *(content.get(task, {}) for task in (CLASSIFICATION, REGRESSION))]
    names = {name for table in tables for name in table.get("parameters", {})}
    starts = []
    for start in _of_type(content, key, []):
        if not isinstance(start, dict):
            raise InputError(f"{key} must be a list of tables, each under [[{key}]]")
        for name, value in start.items():
            if name not in names or (name in model and model[name].code_of(_value(value)) is None):
                raise InputError(f"{key}: {name} = {value!r} is in no range of the space")
        starts.append({name: _value(value) for name, value in start.items()})
    return starts


def _of_type(table: dict[str, Any], key: str, default: Any) -> Any:
    value, kind = table.get(key, default), type(default)
    if type(value) is not kind or (kind is int and value < 1):
        words = {
            dict: "a table",
            list: "a list",
            int: "a whole number above 0",
            bool: "true or false",
        }
        raise InputError(f"{key} must be {words[kind]}, not {value!r:.40}")
    return value


def is_estimator_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and hasattr(given[0], "fit")


def as_model_space(given: Any) -> ModelSpace:
    """What a `space` argument stands for."""
    if is_estimator_pair(given):
        return ModelSpace.of_estimator(*given)
    if isinstance(given, str | Path):
        return load_space(given)
    if not isinstance(given, ModelSpace):
        raise InputError(
            f"a space is a name, a file or a pair (estimator, ranges), not {given!r:.60}"
        )
    return given


def _check_keys(table: dict[str, Any], allowed: tuple[str, ...]) -> None:
    for key in table:
        if key not in allowed:
            raise InputError(f"unknown key {key!r}; the keys here are {', '.join(allowed)}")


def _parameter(key: str, given: Any) -> Any:
    """A range for a table or a list, otherwise a fixed value."""
    try:
        if isinstance(given, list):
            return Choice(map(_value, given))
        return _range(given) if isinstance(given, dict) else _value(given)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def _value(given: Any) -> Any:
    if isinstance(given, list):
        return tuple(given)  # such as hidden_layer_sizes
    return None if given == "None" else given  # TOML has no null


def _range(table: dict[str, Any]) -> Range:
    kind = table.get("type", "choice" if "values" in table else "real")
    if "type" not in table and type(table.get("low")) is type(table.get("high")) is int:
        kind = "integer" if type(table.get("step", 1)) is int else "real"
    if not isinstance(kind, str) or kind not in _RANGE_KEYS:
        raise InputError(f"type must be one of {', '.join(_RANGE_KEYS)}, not {kind!r}")
    _check_keys(table, ("type", *_RANGE_KEYS[kind], "when"))
    if not isinstance(table.get("when", {}), dict):
        raise InputError('when must be a table, such as { kernel = "polynomial" }')
    when = {
        parent: [_value(value) for value in (values if isinstance(values, list) else [values])]
        for parent, values in table.get("when", {}).items()
    }
    if kind == "choice":
        if not isinstance(table.get("values"), list):
            raise InputError("values must be a list")
        return Choice(map(_value, table["values"]), when=when or None)
    if "low" not in table or "high" not in table:
        raise InputError("a range needs both low and high")
    if not isinstance(table.get("log", False), bool):
        raise InputError(f"log must be true or false, not {table['log']!r}")
    arguments = {key: table[key] for key in _RANGE_KEYS[kind] if key in table}
    return (Real if kind == "real" else Integer)(**arguments, when=when or None)
