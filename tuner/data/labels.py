"""The target column: a quantity, or class labels that come back as they were given."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from tuner.cell_text import MISSING, is_word, meaning
from tuner.data.limits import MAX_CLASSES
from tuner.data.raw import Cells
from tuner.data.texts import Texts, as_texts
from tuner.errors import InputError

_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_PLAIN_NUMBER = r"[+-]?(0|[1-9]\d*)([.,]\d+)?"
_MOST_WHOLE_CLASSES, _MOST_FRACTIONAL_CLASSES = 20, 10


def is_quantity(cells: Cells, decimal: str) -> bool:
    """Whether a target is numbers, and too many different ones to be classes."""
    if isinstance(cells, Texts):
        texts = cells.without(MISSING)
        values, counts = texts.numbers(decimal), texts.counts
        if texts.is_categorical or texts.matches(r"^0\d+$").any():
            return False
        # A stray word among many numbers is a mistake in a quantity, and will be named as one.
        if counts[np.isnan(values)].sum() > 0.1 * counts.sum():
            return False
        values, counts = values[~np.isnan(values)], counts[~np.isnan(values)]
    else:
        if cells.dtype.kind not in "iuf":
            return False
        values, counts = np.unique(cells[cells == cells], return_counts=True)
    if len(values) <= 2:
        return False
    if len(values) > max(_MOST_FRACTIONAL_CLASSES, counts.sum() / 2):
        return True
    if (values != values.round()).any():
        return len(values) > _MOST_FRACTIONAL_CLASSES
    is_even = counts.min() >= counts.max() / 2  # as when each person has ten photos
    return len(values) > _MOST_WHOLE_CLASSES and not is_even


def labels_of(cells: Cells, classes: Sequence[Any] | None = None) -> Texts:
    """Each row's label, if it has one.

    "NA" is a label like any other (Namibia, North America), except among numbers or yes and no,
    or where a model's `classes` are known and it is none of them.
    """
    texts = as_texts(cells)
    if classes is not None:
        return texts.without(MISSING - set(classes))
    others = texts.without(MISSING)
    is_plain = others.matches(rf"(?i)^({_PLAIN_NUMBER}|yes|no|true|false)$").all()
    return others if is_plain and len(others.values) > 1 else texts.without(["?", "#N/A"])


def as_classes(labels: Texts, name: str = "") -> tuple[np.ndarray, list[Any]]:
    """The labels and the sorted classes: integers or truth values, if that changes no spelling."""
    if len(labels.values) > MAX_CLASSES:
        raise InputError(
            f"the target {name!r} has {len(labels.values):,} classes, over the limit of "
            f"{MAX_CLASSES:,}: merge or remove rare ones"
        )
    distinct = labels.values.to_pylist()
    _check_spellings(distinct)
    if not labels.is_text and all(map(_WHOLE.fullmatch, distinct)):
        values = np.array([int(label) for label in distinct])
    elif not labels.is_text and set(distinct) == {"True", "False"}:
        values = np.array(distinct) == "True"
    else:
        values = np.array(distinct, dtype=str)
    return values[labels.codes], np.sort(values).tolist()


def _check_spellings(classes: list[str]) -> None:
    if len(classes) < 2:
        raise InputError(f"it has one class only, {classes[0]!r}: two are needed")
    spellings: dict[Any, list[str]] = defaultdict(list)
    for label in classes:
        if is_word(label) or re.fullmatch(_PLAIN_NUMBER, label):  # padded ones, as 007, are meant
            spellings[meaning(label)].append(label)
    for alike in spellings.values():
        if len(alike) > 1:
            raise InputError(
                f"the labels {alike[0]!r} and {alike[1]!r} may be one class: spell it one way"
            )


def positions_among(known: Sequence[Any], texts: Sequence[str]) -> np.ndarray:
    """Each text's position among known values, or -1. Its spelling may differ, if that is clear."""
    exact = {normalize("NFC", str(value)): position for position, value in enumerate(known)}
    positions = np.array([exact.get(text, -1) for text in texts], dtype=np.int32)
    if (positions < 0).any():
        alike: dict[Any, int] = {}
        for text, position in exact.items():
            alike[meaning(text)] = -1 if meaning(text) in alike else position
        for n in np.flatnonzero(positions < 0).tolist():
            positions[n] = alike.get(meaning(texts[n]), -1)
    return positions


def as_known_classes(labels: Texts, classes: Sequence[Any]) -> np.ndarray:
    """Labels of further data as the model's classes.

    The array holds objects: a new label stays text, and a missing one is None.
    """
    texts = labels.values.to_pylist()
    positions = positions_among(classes, texts)
    known = [text if n < 0 else classes[n] for text, n in zip(texts, positions, strict=True)]
    return labels.per_row(np.array(known, dtype=object), None)


def comparable(y: np.ndarray, classes: Sequence[Any] | None) -> np.ndarray:
    """Further data's labels in the classes' own type. A new label stays unlike all of them."""
    if classes is None or y.dtype != object:
        return y
    if isinstance(classes[0], str):
        return y.astype(str)
    codes, distinct = pd.factorize(y)
    spare = max(classes) + 1
    return np.array([spare + n if isinstance(v, str) else v for n, v in enumerate(distinct)])[codes]
