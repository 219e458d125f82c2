"""What an image's place and name say about its class."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

_SPLIT_NAME = re.compile(
    r"(train|test|val|valid|validation|dev|eval)(ing)?([ _-]?(set|data))?", re.I
)
_CAMERA_NAME = re.compile(r"(IMG|DSC[NF]?|PXL)([_\d-].*)?")
# Ann_Lee_003 or Ann (2); subject01.happy; ann_smiling; ann3.
_PATTERNS = (r"(.+?)([ _-]+\(?\d+\)?)?", r"([^.]{2,})\..+", r"(.+)[_-][^_-]+", r"(.*\D)\d+")


def labels_of(paths: Sequence[Path]) -> list[str | None]:
    """The subfolder of each image; in a flat folder, the start of its name."""
    if any(len(path.parts) > 1 for path in paths):
        return [path.parts[0] if len(path.parts) > 1 else None for path in paths]
    known = Image.registered_extensions()
    stems = [path.stem if path.suffix.lower() in known else path.name for path in paths]
    for pattern in _PATTERNS:
        matches: list[Any] = [re.fullmatch(pattern, stem) for stem in stems]
        if all(matches):
            labels = [None if _CAMERA_NAME.fullmatch(match[1]) else match[1] for match in matches]
            named = [label for label in labels if label]
            if 2 * len(named) > len(paths) and 1 < len(set(named)) <= 0.75 * len(named):
                return labels
    return [None] * len(paths)


def known_labels_of(paths: Sequence[Path], classes: Sequence[Any]) -> list[str | None]:
    """The same for further images, where a folder or a name's start may match a known class."""
    names = {str(label) for label in classes}

    def known(path: Path) -> str | None:
        starts = [path.name[: gap.start()] for gap in re.finditer(r"[ ._-]", path.name)]
        if len(path.parts) > 1:
            return next((part for part in path.parts[:-1] if part in names), None)
        # 7.pgm is more likely someone's seventh photo than a photo of person 7.
        return next(
            (s for s in starts[::-1] if s in names and not (s == path.stem and s.isdigit())), None
        )

    return [known(path) or label for path, label in zip(paths, labels_of(paths), strict=True)]


def is_split(paths: Sequence[Path]) -> bool:
    """Whether the top folders are parts of a split, and not classes."""
    tops = {path.parts[0] for path in paths if len(path.parts) > 1}
    return sum(bool(_SPLIT_NAME.fullmatch(name)) for name in tops) >= 2
