"""Reading a TOML space file."""

import tomllib
from pathlib import Path
from typing import Any

from tuner.errors import InputError
from tuner.models.assembly import assemble
from tuner.models.bundled import bundled_spaces, space_path
from tuner.models.catalogue import importing_from
from tuner.models.model_space import ModelSpace
from tuner.space import Choice, Integer, Range, Real

_KEYS = ("description", "model", "steps", "component_share", "parameters")
_RANGE_KEYS = {
    "real": ("low", "high", "log", "step"),
    "integer": ("low", "high", "log"),
    "choice": ("values",),
}


def load_space(name: str | Path) -> ModelSpace:
    """A bundled space by name, or a TOML file. The result maps short names to ranges."""
    path = space_path(name)
    folder = None if path in bundled_spaces().values() else str(path.absolute().parent)
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
        _check_keys(content, _KEYS)
        steps, parameters = content.get("steps", []), content.get("parameters", {})
        if not isinstance(steps, list) or not isinstance(parameters, dict):
            raise InputError("steps must be a list, and parameters a table")
        share = content.get("component_share", 1.0)
        if not isinstance(share, int | float) or not 0 < share <= 1:
            raise InputError(f"component_share must be above 0 and at most 1, not {share!r}")
        parsed = {key: _parameter(key, value) for key, value in parameters.items()}
        with importing_from(folder):
            model = assemble(path.stem, content.get("model", "svm"), steps, parsed)
        return model.replace(component_share=share, import_folder=folder)
    except (InputError, tomllib.TOMLDecodeError, UnicodeError, OSError) as error:
        raise InputError(f"{name}: {error}") from error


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
        kind = "integer"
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
