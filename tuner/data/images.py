"""Folders of images, as grey arrays of one size."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tuner.data.limits import MAX_PHOTO_PIXELS, check_size
from tuner.errors import InputError

LONGEST_SIDE = 128  # larger images are scaled down to this
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
_NOT_PICTURES = {".pdf", ".eps", ".ps", ".h5", ".hdf", ".mpg", ".mpeg"}  # Pillow knows them too
_UNREADABLE_PICTURES = {".heic", ".heif"}
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations


def natural_key(path: Path) -> list[list[str | int]]:
    """Sorts 10.pgm after 9.pgm."""
    return [
        [int(run) if n % 2 else run for n, run in enumerate(re.split(r"(\d+)", part.casefold()))]
        for part in path.parts
    ]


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
    files.sort(key=lambda path: (natural_key(path), path))
    found = {path: (folder / path).is_file() and is_image(folder / path) for path in files}
    if not any(found.values()):
        raise InputError("it holds no images")
    return [path for path in files if found[path]], [path for path in files if not found[path]]


@contextmanager
def _quiet_pillow() -> Iterator[None]:
    """It warns of large photos, for which we have our own limit, and of odd metadata."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        limit = MAX_PHOTO_PIXELS // 10**6
        raise InputError(f"{path} has over {limit} megapixels: scale it down") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is broken, or in a format that Pillow cannot read") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{path} is a broken image ({error})") from error


def common_shape(paths: Sequence[Path]) -> tuple[int, int]:
    """The usual upright height and width, scaled down to at most `LONGEST_SIDE`."""
    shapes = []
    for path in paths[:: max(1, len(paths) // 100)]:
        with _quiet_pillow(), _opened(path) as image:
            is_sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
            shapes.append(image.size if is_sideways else image.size[::-1])
    shape, count = Counter(shapes).most_common(1)[0]
    usual = np.array(shape) if 2 * count > len(shapes) else np.median(shapes, axis=0)
    height, width = np.maximum(1, np.round(usual * min(1, LONGEST_SIDE / usual.max())))
    return int(height), int(width)


def read_images(paths: Sequence[str | Path], shape: Sequence[int]) -> np.ndarray:
    """Upright grey images in [0, 1], stretched to `shape`: an array (n, height, width)."""
    height, width = shape
    check_size(len(paths), height * width)
    images = np.empty((len(paths), height, width), np.float32)

    def read(position: int) -> None:
        with _opened(Path(paths[position])) as image:
            image.draft("L", (4 * max(shape),) * 2)  # a JPEG can be decoded small, much sooner
            ImageOps.exif_transpose(image, in_place=True)
            grey, white = _grey(image)
            if grey.size != (width, height):
                grey = grey.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3)
            images[position] = np.nan_to_num(np.asarray(grey) / white).clip(0, 1)

    # Decoding releases the GIL, which pays only for files that take long to decode.
    n_threads = 4 if os.path.getsize(paths[0]) > 100_000 else 1
    with _quiet_pillow(), ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(read, range(len(paths))))
    return images


def _grey(image: Image.Image) -> tuple[Image.Image, float]:
    """One channel, and the value that stands for white."""
    if image.mode.startswith(("I", "F")):  # converting these to 8 bits would clip them
        values = np.asarray(image, dtype=np.float32)
        is_unit = image.mode == "F" and np.nanmax(values) <= 1
        is_byte = image.mode == "F" and np.nanmax(values) <= 255
        return Image.fromarray(values), 1 if is_unit else 255 if is_byte else 65535
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L"), 255
