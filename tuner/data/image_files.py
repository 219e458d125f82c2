"""Which of a folder's files are images."""

import os
from pathlib import Path

from PIL import Image

from tuner.errors import InputError
from tuner.text import natural_key

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
_NOT_PICTURES = {".pdf", ".eps", ".ps", ".h5", ".hdf", ".mpg", ".mpeg"}  # Pillow knows them too
_UNREADABLE_PICTURES = {".heic", ".heif"}


def is_image(path: Path) -> bool:
    """By its extension, so that a broken one is noticed; failing that, by its content."""
    suffix = path.suffix.lower()
    if suffix in Image.registered_extensions() or suffix in _UNREADABLE_PICTURES:
        return suffix not in _NOT_PICTURES
    try:
        with Image.open(path, formats=("GIF", "JPEG", "PNG", "PPM", "BMP", "TIFF", "WEBP")):
            return True
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def list_images(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images under a folder in natural order, and the other files, relative to the folder."""

    def is_ordinary(name: str) -> bool:
        return not name.startswith(".") and name.lower() not in _SYSTEM_FILES

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}")

    files, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(filter(is_ordinary, folders))
        if real not in seen:
            files += [Path(parent, name).relative_to(folder) for name in names if is_ordinary(name)]
        seen.add(real)
    files.sort(key=lambda path: ([natural_key(part) for part in path.parts], path))
    found = {path: (folder / path).is_file() and is_image(folder / path) for path in files}
    if not any(found.values()):
        raise InputError("it holds no images")
    return [path for path in files if found[path]], [path for path in files if not found[path]]
