"""`--scoring`: scikit-learn's metrics, made to work with any labels."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from tuner.data import Dataset
from tuner.data.dataset import listing
from tuner.data.labels import as_known_classes
from tuner.errors import InputError
from tuner.model import class_scores

# For the positive class of two, or averaged over more.
_OF_PREDICTIONS = {
    "f1": metrics.f1_score,
    "jaccard": metrics.jaccard_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
}
_OF_RANKING = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
}
_FOR_REGRESSION = ("r2", "explained_variance", "d2_absolute", "_error", "_deviance")


@dataclass(frozen=True)
class Scoring:
    """A scorer, ``scoring(model, X, y)``. Greater is better."""

    name: str
    positive: Any = None

    @classmethod
    def of(cls, name: str | None, positive: Any, train: Dataset) -> "Scoring":
        classes = train.layout.classes
        name = name or ("r2" if classes is None else "accuracy")
        if name not in (known := metrics.get_scorer_names()):
            near = difflib.get_close_matches(name.lower(), known) or ["accuracy", "f1", "roc_auc"]
            raise InputError(f"unknown scoring {name!r}; did you mean {' or '.join(near)}?")
        if name.endswith("_samples") or name == "top_k_accuracy":
            raise InputError(f"the scoring {name} is not supported: try accuracy, f1 or roc_auc")
        if any(part in name for part in _FOR_REGRESSION) != (classes is None):
            task = "regression" if classes is None else "classification"
            raise InputError(f"the scoring {name} is not for {task}, which this space does")
        if positive is not None:
            if classes is None or len(classes) != 2:
                raise InputError("--positive is for a target with two classes")
            label = as_known_classes(pd.Series([str(positive)], dtype=object), classes)[0]
            if label not in classes:
                raise InputError(
                    f"--positive {positive!r} is no class: choose from {listing(classes)}"
                )
            return cls(name, label)
        if classes and len(classes) == 2 and name in _OF_PREDICTIONS | _OF_RANKING:
            return cls(name, min(reversed(classes), key=lambda label: (train.y == label).sum()))
        return cls(name)

    @property
    def needs_probabilities(self) -> bool:
        return any(part in self.name for part in ("log_loss", "brier", "roc_auc_ov"))

    def __call__(self, model: Any, X: Any, y: np.ndarray) -> float:
        if self.name in _OF_PREDICTIONS:
            labels = None if self.positive is None else [self.positive]
            metric = _OF_PREDICTIONS[self.name]
            return float(
                metric(y, model.predict(X), labels=labels, average="macro", zero_division=0)
            )
        if self.name in _OF_RANKING:
            scores = [
                _OF_RANKING[self.name](y == label, column)
                for label, column in zip(model.classes_, class_scores(model, X).T, strict=True)
                if self.positive in (None, label) and 0 < (y == label).sum() < len(y)
            ]
            return float(np.mean(scores)) if scores else np.nan
        return float(metrics.get_scorer(self.name)(model, X, y))


def comparable(y: np.ndarray, classes: Sequence[Any] | None) -> np.ndarray:
    """Further data's labels in the classes' own type. A new label stays unlike all of them."""
    if classes is None or y.dtype != object:
        return y
    if isinstance(classes[0], str):
        return y.astype(str)
    codes, distinct = pd.factorize(y)
    spare = max(classes) + 1
    return np.array([spare + n if isinstance(v, str) else v for n, v in enumerate(distinct)])[codes]
