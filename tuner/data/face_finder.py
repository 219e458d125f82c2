"""Finding faces in a photo, with the frontal-face cascade that scikit-image ships.

The cascade answers for one square window at a time. A real face makes dozens of nearby windows
answer, and clutter only a few. So each candidate is looked at closely, which also steadies its box.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

#: The height and width of a cropped face, in pixels, and the cascade's window in those.
CROP_SHAPE, _WINDOW_IN_CROP = (84, 66), 80
_ABOVE_CENTRE = 0.025  # of the window: the forehead tells more than the neck
_WINDOW = 24  # pixels, in which the cascade was trained
_LEAST_PIXELS, _LEAST_SHARE = 30, 1 / 60  # of the photo's longer side
_CLOSE_UP, _FACE_IN_CLOSE_UP = 84, 48  # pixels
_ENOUGH_HITS, _SURE_HITS = 16, 25  # clutter seldom gets 15; a face gets 80 as a rule
_LEAST_OF_LARGEST = 0.5  # smaller faces than that are not looked for


class Face(NamedTuple):
    """The centre and side of a square, in the photo's pixels."""

    y: float
    x: float
    size: float
    #: How many windows of a close look agreed.
    hits: int = 0


def find_faces(photo: Image.Image) -> list[Face]:
    """The largest first. `photo` is in 8-bit grey."""
    least = max(_LEAST_PIXELS, _LEAST_SHARE * max(photo.size))
    faces: list[Face] = []
    size = 1.2 * min(photo.size)
    while size > least:  # from large to small, since a small window has many more places
        largest, size = size, max(size / 2, least)
        for candidate in _candidates(photo, size, largest):
            face = _close_look(photo, candidate)
            face = _close_look(photo, face) if face.hits > 2 else face  # now from its middle
            if face.hits >= _ENOUGH_HITS:
                faces.append(face)
            if face.hits >= _SURE_HITS:
                least = max(least, _LEAST_OF_LARGEST * face.size)
    distinct: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.hits):
        is_new = all(math.dist(face[:2], other[:2]) > other.size / 2 for other in distinct)
        if is_new and (not distinct or face.hits >= min(distinct[0].hits / 2, _SURE_HITS)):
            distinct.append(face)
    return sorted(distinct, key=lambda face: -face.size)


def cropped(photo: Image.Image, face: Face) -> Image.Image:
    """Of `CROP_SHAPE`, without hair and background, which change from photo to photo."""
    y, scale = face.y - _ABOVE_CENTRE * face.size, face.size / _WINDOW_IN_CROP
    return _view(photo, y, face.x, CROP_SHAPE, scale)


def _view(photo: Image.Image, y: float, x: float, shape: tuple[int, int], scale: float) -> Any:
    """The part around a point, at `scale` of the photo's pixels to one. Outside is black."""
    height, width = shape
    box = np.array([x, y, x, y]) + scale / 2 * np.array([-width, -height, width, height])
    # Only what lies in the photo is resized: a padded copy of a large one would be larger still.
    start = np.ceil(np.maximum(-box[:2], 0) / scale).astype(int)
    end = np.minimum((photo.size - box[:2]) / scale + 1e-6, [width, height]).astype(int)
    view = Image.new("L", (width, height))
    if (end > start).all():
        inner: Any = np.clip([*box[:2] + scale * start, *box[:2] + scale * end], 0, photo.size * 2)
        size: Any = tuple((end - start).tolist())
        part = photo.resize(size, Image.Resampling.BILINEAR, tuple(inner), reducing_gap=2)
        view.paste(part, tuple(start.tolist()))
    return view


@cache
def _cascade() -> Any:
    from skimage import data, feature

    return feature.Cascade(data.lbp_frontal_face_cascade_filename())


def _windows(picture: Any, least: int, most: int, growth: float) -> np.ndarray:
    """A row for each window that holds a face: its centre, from the picture's, and its side."""
    pixels = np.asarray(picture, np.float32) / 255
    # Without their mean, the cascade's running sums stay exact enough in single precision.
    found = _cascade().detect_multi_scale(
        pixels - pixels.mean(), growth, 1, (least, least), (most, most),
        min_neighbor_number=0, intersection_score_threshold=2,  # so that it merges none
    )  # fmt: skip
    windows = np.array([(w["r"], w["c"], w["width"]) for w in found], float).reshape(-1, 3)
    windows[:, :2] += (windows[:, 2:] - pixels.shape) / 2
    return windows


def _candidates(photo: Image.Image, least: float, most: float) -> list[Face]:
    """Places that may hold a face of a size between these."""
    scale, y, x = least / _WINDOW, photo.height / 2, photo.width / 2
    margin = _WINDOW // 3  # for a face at the very edge
    shape = round(photo.height / scale) + margin, round(photo.width / scale) + margin
    windows = _windows(_view(photo, y, x, shape, scale), _WINDOW, round(most / scale), 1.15)
    windows, candidates = windows * scale + [y, x, 0], []
    while len(windows):
        gaps = np.abs(windows[:, None, :2] - windows[:, :2]).max(axis=2)
        ratios = np.abs(np.log(windows[:, None, 2] / windows[:, 2]))
        are_alike = (gaps < 0.2 * windows[:, 2:]) & (ratios < 0.35)
        is_in = are_alike[are_alike.sum(axis=1).argmax()]
        candidates.append(Face(*windows[is_in].mean(axis=0)))
        windows = windows[~is_in]
    return candidates


def _close_look(photo: Image.Image, face: Face) -> Face:
    """The mean of all windows near a face, and near its mirror image."""
    scale = face.size / _FACE_IN_CLOSE_UP
    view = _view(photo, face.y, face.x, (_CLOSE_UP, _CLOSE_UP), scale)
    sizes = round(0.75 * _FACE_IN_CLOSE_UP), round(1.38 * _FACE_IN_CLOSE_UP)
    mirrored = _windows(view.transpose(Image.Transpose.FLIP_LEFT_RIGHT), *sizes, 1.06) * [1, -1, 1]
    windows = np.vstack([_windows(view, *sizes, 1.06), mirrored])
    windows = windows[np.abs(windows[:, :2]).max(axis=1) < 0.2 * _FACE_IN_CLOSE_UP]
    if not len(windows):
        return face._replace(hits=0)
    y, x, size = windows.mean(axis=0) * scale
    return Face(face.y + y, face.x + x, size, len(windows))
