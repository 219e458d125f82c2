"""Where the bundled space files lie. Importing this loads no heavy library."""

from importlib import resources
from pathlib import Path

from tuner.errors import InputError


def bundled_spaces() -> dict[str, Path]:
    """The space files that ship in the wheel, or lie beside the package in a checkout."""
    package = Path(str(resources.files("tuner")))
    folder = next(f for f in (package, package.parent) if (f / "search_spaces").is_dir())
    return {path.stem: path for path in sorted((folder / "search_spaces").glob("*.toml"))}


def space_path(name: str | Path) -> Path:
    bundled = bundled_spaces()
    if name in bundled:
        return bundled[str(name)]
    if not Path(name).is_file():
        raise InputError(f"the space {str(name)!r} is no file, nor one of {', '.join(bundled)}")
    return Path(name)
