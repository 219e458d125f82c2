"""One record of a model's answers, whichever methods the model has."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

EVERYTHING = ("labels", "margins", "probabilities")
#: The margin of a class that a fold's model never saw.
ABSENT = -1e30


class Predictions(NamedTuple):
    """Answers for n rows. What the model cannot give, or nobody asked for, is None."""

    #: Predicted classes or numbers, shape (n,).
    labels: Any
    classes: Any = None
    #: Evidence for each class on any scale, and each class's probability: shape (n, classes).
    margins: Any = None
    probabilities: Any = None
    #: The fitted model and its input, for a user's scorer.
    source: Any = None
    #: If each class was learnt against the rest: its probability by itself, shape (n, classes).
    #: These need not add up to 1, so all are low for a row that is like no class.
    memberships: Any = None

    def take(self, rows: np.ndarray) -> "Predictions":
        margins, probabilities = (
            None if table is None else table[rows] for table in (self.margins, self.probabilities)
        )
        return Predictions(self.labels[rows], self.classes, margins, probabilities)

    def for_classes(self, classes: np.ndarray) -> "Predictions":
        """With a column for each of `classes`, which are sorted and include the model's own."""
        if len(classes) == len(self.classes):
            return self

        def widened(table: np.ndarray | None, filler: float) -> np.ndarray | None:
            if table is None:
                return None
            wide = np.full((len(table), len(classes)), filler)
            wide[:, np.searchsorted(classes, self.classes)] = table
            return wide

        margins = widened(self.margins, ABSENT)
        return Predictions(self.labels, classes, margins, widened(self.probabilities, 0.0))


def positions_in(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each label's position among sorted classes, or -1 if it is not there."""
    positions = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    return np.where(classes[positions] == labels, positions, -1)


def best_rival(table: np.ndarray) -> np.ndarray:
    """For each entry, the greatest other one in its row."""
    ordered = np.sort(table, axis=1)
    first, second = ordered[:, -1:], ordered[:, -2:-1]
    return np.where(table == first, second, first)


def joined(parts: Sequence[Predictions]) -> Predictions:
    """The rows of several records with the same classes, one after another."""

    def column(name: str) -> np.ndarray | None:
        arrays = [getattr(part, name) for part in parts]
        return None if arrays[0] is None else np.concatenate(arrays)

    return Predictions(
        column("labels"),
        parts[0].classes,
        column("margins"),
        column("probabilities"),
        memberships=column("memberships"),
    )


def blended(parts: Sequence[Predictions], weights: Sequence[float]) -> Predictions:
    """The weighted mean of several models' probabilities or numbers, for the same rows."""
    classes = parts[0].classes

    def mean(name: str) -> Any:
        tables = [getattr(part, name) for part in parts]
        if any(table is None for table in tables):
            return None
        return sum(weight * table for weight, table in zip(weights, tables, strict=True))

    if classes is None:
        return Predictions(mean("labels"))
    table = mean("probabilities")
    return Predictions(
        classes[table.argmax(axis=1)], classes, table, table, memberships=mean("memberships")
    )


def has_evidence(model: Any) -> bool:
    """Whether probabilities can be had from a classifier, by calibration if need be."""
    return has_margins(model) or hasattr(model, "predict_proba")


def has_margins(model: Any) -> bool:
    if hasattr(model, "margins"):
        return True
    is_by_pair = getattr(model, "decision_function_shape", None) == "ovo"
    return hasattr(model, "decision_function") and not is_by_pair


def predictions_of(model: Any, X: Any, needs: Collection[str]) -> Predictions:
    """Ask a fitted model for the fields in `needs`.

    A model without margins gives its probabilities for them, and the other way round the caller
    gets margins to calibrate.
    """
    source = (model, X)
    if set(EVERYTHING).isdisjoint(needs):
        return Predictions(None, source=source)
    if hasattr(model, "predict_all"):  # it has a quicker way to give them all
        return model.predict_all(X)._replace(source=source)
    margins = probabilities = None
    is_ranked, has_probabilities = "margins" in needs, hasattr(model, "predict_proba")
    if has_margins(model) and (is_ranked or ("probabilities" in needs and not has_probabilities)):
        margins = model.margins(X) if hasattr(model, "margins") else model.decision_function(X)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    if has_probabilities and ("probabilities" in needs or (is_ranked and margins is None)):
        probabilities = np.asarray(model.predict_proba(X), dtype=float)
    labels = np.ravel(model.predict(X)) if "labels" in needs else None
    margins = probabilities if margins is None else margins
    return Predictions(labels, getattr(model, "classes_", None), margins, probabilities, source)
