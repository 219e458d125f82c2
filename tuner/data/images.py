"""Image files as grey arrays of one size, cropped to the face where that is called for."""

import math
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tuner.data import face_finder
from tuner.data.limits import MAX_PHOTO_PIXELS, check_size
from tuner.data.schema import ImageRules
from tuner.errors import InputError, listing
from tuner.thinning import thinned

LONGEST_SIDE = 128  # larger images are scaled down to this
NO_FACE, BLANK = "no face was found", "the image is blank"
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations
_SAMPLE = 15  # images at most, to judge whether they show faces
_FACE_IN_A_CROP = 0.6  # of the image's side, at the least
_FLAT = 1.5 / 255  # a blank image's pixels differ by no more
_MOST_THREADS = 4


class Pictures(NamedTuple):
    """`X` has the shape (n, height, width). `remarks` has a text for each image, mostly empty."""

    X: np.ndarray
    remarks: np.ndarray
    notes: list[str]

    @property
    def is_usable(self) -> np.ndarray:
        return (self.remarks != NO_FACE) & (self.remarks != BLANK)


@contextmanager
def _quiet_pillow() -> Iterator[None]:
    """It warns of large photos, for which we have our own limit, and of odd metadata."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps a sideways TIFF into memory with its sides the wrong way round.
        with path.open("rb") as file, Image.open(file) as image:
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


def _each(function: Callable[[Path], Any], paths: Sequence[Path], is_slow: bool) -> list[Any]:
    """Decoding and finding faces release the GIL, which pays only if they take long."""
    is_slow = is_slow or os.path.getsize(paths[0]) > 100_000
    n_threads = min(_MOST_THREADS, os.cpu_count() or 1) if is_slow else 1
    with _quiet_pillow():
        pool = ThreadPoolExecutor(n_threads)
        try:
            return list(pool.map(function, paths))
        finally:
            pool.shutdown(cancel_futures=True)


def read_for_training(
    paths: Sequence[Path], finds_faces: bool | None
) -> tuple[Pictures, ImageRules]:
    """Decide how to read a data set, and read it. By default, faces are cropped unless they are."""
    rules = ImageRules(float_white=_float_white(paths))

    def face_share(path: Path) -> float:
        with _opened(path) as image:
            photo = _in_bytes(*_upright_grey(image, rules))
        faces = face_finder.find_faces(photo)
        return faces[0].size / math.sqrt(photo.width * photo.height) if faces else 0

    shares = np.array(_each(face_share, thinned(paths, _SAMPLE), is_slow=True))
    are_faces = bool(finds_faces or np.mean(shares > 0) >= 0.5)
    if finds_faces is None:
        finds_faces = are_faces and bool(np.median(shares[shares > 0]) < _FACE_IN_A_CROP)
    rules = replace(rules, are_faces=are_faces, finds_faces=finds_faces, may_be_blank=not are_faces)
    pictures = read(paths, face_finder.CROP_SHAPE if finds_faces else _common_shape(paths), rules)
    # A blank is never a face. It may be another class, but only if training has shown one.
    has_blanks = rules.may_be_blank and bool((np.ptp(pictures.X, axis=(1, 2)) <= _FLAT).any())
    return pictures, replace(rules, may_be_blank=has_blanks)


def _common_shape(paths: Sequence[Path]) -> tuple[int, int]:
    """The usual upright height and width, scaled down to at most `LONGEST_SIDE`."""

    def shape_of(path: Path) -> tuple[int, int]:
        with _opened(path) as image:
            orientation = image.getexif().get(ExifTags.Base.Orientation)
            # Pillow gives a TIFF's size upright already.
            is_sideways = orientation in _SIDEWAYS and image.format != "TIFF"
            return image.size if is_sideways else image.size[::-1]

    shapes = _each(shape_of, paths[:: max(1, len(paths) // 100)], is_slow=False)
    shape, count = Counter(shapes).most_common(1)[0]
    usual = np.array(shape) if 2 * count > len(shapes) else np.median(shapes, axis=0)
    height, width = np.maximum(1, np.round(usual * min(1, LONGEST_SIDE / usual.max())))
    return int(height), int(width)


def _float_white(paths: Sequence[Path]) -> float | None:
    """The value that stands for white in all images of floats, which state none themselves."""

    def peak_of(path: Path) -> float:
        with _opened(path) as image:
            return _peak(np.asarray(image)) if image.mode == "F" else math.nan

    peak = float(np.fmax.reduce(_each(peak_of, paths, is_slow=False)))
    return None if math.isnan(peak) else _white_for(peak)


def _white_for(peak: float) -> float:
    """One of the usual scales, if the brightest pixel is in its upper half."""
    return max([1, peak, *(white for white in (255, 65535) if white <= 2 * peak)])


def _peak(values: np.ndarray) -> float:
    return float(values[np.isfinite(values)].max(initial=0))


def read(paths: Sequence[Path], shape: Sequence[int], rules: ImageRules) -> Pictures:
    """Upright grey images in [0, 1]: each one's largest face, or all of it, at `shape`."""
    height, width = shape
    check_size(len(paths), height * width)

    def read_one(path: Path) -> tuple[Any, str, bool]:
        with _opened(path) as image:
            has_pages = image.format != "MPO" and getattr(image, "is_animated", False)
            if not rules.finds_faces:
                image.draft("L", (4 * max(shape),) * 2)  # a JPEG can be decoded small, much sooner
            grey, white = _upright_grey(image, rules)
        remark = ""
        if rules.finds_faces:
            photo = _in_bytes(grey, white)
            if not (faces := face_finder.find_faces(photo)):
                return np.zeros(shape, np.float32), NO_FACE, has_pages
            grey, white = face_finder.cropped(photo, faces[0]), 255
            remark = f"the largest of {len(faces)} faces" * (len(faces) > 1)
        if grey.size != (width, height):
            grey = grey.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3)
        pixels = np.nan_to_num(np.asarray(grey) / white).clip(0, 1).astype(np.float32)
        is_blank = not rules.may_be_blank and np.ptp(pixels) <= _FLAT
        return pixels, BLANK if is_blank else remark, has_pages

    X, remarks, have_pages = zip(*_each(read_one, paths, rules.finds_faces), strict=True)
    names = np.array(["/".join(path.parts[-2:]) for path in paths], dtype=object)
    pictures = Pictures(np.array(X), np.array(remarks, dtype=object), [])
    for is_meant, note in (
        (pictures.remarks == NO_FACE, "no face was found in {} image(s): {}"),
        (pictures.remarks == BLANK, "{} image(s) are blank: {}"),
        (
            (pictures.remarks != "") & pictures.is_usable,
            "took the largest of several faces in {} image(s): {}",
        ),
        (np.array(have_pages), "read only the first page or frame of {} image(s): {}"),
    ):
        if is_meant.any():
            pictures.notes.append(note.format(is_meant.sum(), listing(names[is_meant], 4)))
    return pictures


def _upright_grey(image: Image.Image, rules: ImageRules) -> tuple[Image.Image, float]:
    """One channel, and the value that stands for white."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # converting these to 8 bits would clip them
        values, white = np.asarray(image, dtype=np.float32), 65535.0
        if image.mode == "F":
            white = rules.float_white or _white_for(_peak(values))
        return Image.fromarray(values), white
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L"), 255


def _in_bytes(grey: Image.Image, white: float) -> Image.Image:
    if grey.mode == "L":
        return grey
    values = np.nan_to_num(np.asarray(grey) / white).clip(0, 1)
    return Image.fromarray(np.rint(255 * values).astype(np.uint8))
