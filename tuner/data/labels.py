"""The target column as class labels, which come back as they were typed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tuner.cells import MISSING, is_number, text_of
from tuner.data.columns import renamed
from tuner.data.dataset import MAX_CLASSES
from tuner.errors import InputError

_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)([.,]\d+)?")
_ANSWERS = {"yes", "no", "true", "false"}


def typed_labels(column: pd.Series, classes: Sequence[Any] | None = None) -> pd.Series:
    """Each row's label as text, or NaN if it has none.

    "NA" is a label like any other (Namibia, North America), except among numbers or yes and no,
    or where a model's `classes` are known and it is none of them.
    """
    text = renamed(column, text_of)
    others = [label for label in text.cat.categories if label not in MISSING]
    is_plain = all(_PLAIN_NUMBER.fullmatch(label) or label.lower() in _ANSWERS for label in others)
    missing = MISSING if is_plain and len(others) > 1 else {"?", "#N/A"}
    if classes is not None:
        missing = MISSING - set(classes)
    return text.cat.remove_categories(text.cat.categories.intersection(list(missing)))


def as_classes(labels: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """The labels, as integers if that changes no spelling, and the sorted classes."""
    codes, distinct = pd.factorize(labels)
    _check_classes(list(distinct), np.bincount(codes), str(labels.name))
    if all(_WHOLE.fullmatch(label) for label in distinct):
        values = np.array([int(label) for label in distinct])
    else:
        values = np.array(list(distinct), dtype=str)
    return values[codes], np.sort(values).tolist()


def _check_classes(classes: list[str], counts: np.ndarray, name: str) -> None:
    if len(classes) < 2:
        raise InputError(f"it has one class only, {classes[0]!r}: two are needed")
    if name and all(map(is_number, classes)):
        has_fractions = not all(float(c.replace(",", ".")).is_integer() for c in classes)
        is_even = counts.min() >= max(2, counts.max() / 2)  # as when each person has three photos
        if len(classes) > (10 if has_fractions else max(20, counts.sum() / 4)) and not is_even:
            raise InputError(
                f"the target {name!r} looks continuous ({len(classes)} distinct numbers): "
                "for regression use --space svr"
            )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"the target {name!r} has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}: "
            "merge or remove rare ones"
        )
    spellings: dict[Any, list[str]] = defaultdict(list)
    for label in classes:
        # Short labels such as a and A, or Aa and AA, and padded ones such as 007, are meant.
        if len(label) > 2 or label.lower() == "no" or _PLAIN_NUMBER.fullmatch(label):
            spellings[_meaning(label) if _PLAIN_NUMBER.fullmatch(label) else label.lower()] += [
                label
            ]
    for alike in spellings.values():
        if len(alike) > 1:
            raise InputError(
                f"the labels {alike[0]!r} and {alike[1]!r} may be one class: spell it one way"
            )


def _meaning(label: str) -> Any:
    return float(label.replace(",", ".")) if is_number(label) else label.casefold()


def as_known_classes(labels: pd.Series, classes: Sequence[Any]) -> np.ndarray:
    """Labels of further data as the model's classes, where only their spelling differs (1.0 for 1).

    The array holds objects: a new label stays text, and a missing one is None.
    """
    exact = {str(label): label for label in classes}
    alike = {_meaning(text): label for text, label in exact.items()}
    alike = alike if len(alike) == len(exact) else {}
    codes, distinct = pd.factorize(labels)
    known = [exact.get(label, alike.get(_meaning(label), label)) for label in distinct]
    return np.array([*known, None], dtype=object)[codes]


def comparable(y: np.ndarray, classes: Sequence[Any] | None) -> np.ndarray:
    """Further data's labels in the classes' own type. A new label stays unlike all of them."""
    if classes is None or y.dtype != object:
        return y
    if isinstance(classes[0], str):
        return y.astype(str)
    codes, distinct = pd.factorize(y)
    spare = max(classes) + 1
    return np.array([spare + n if isinstance(v, str) else v for n, v in enumerate(distinct)])[codes]
