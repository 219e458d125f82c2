"""A run's model applied to new data."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd

from tuner.data import Layout, load_like
from tuner.data.labels import comparable
from tuner.data.loading import Source
from tuner.errors import InputError
from tuner.runs.storage import load_model
from tuner.scoring.metrics import METRICS
from tuner.study.folder import read_manifest


def predict(
    run: str | Path, data: Source, *, min_confidence: float | None = None, trust: bool = False
) -> pd.DataFrame:
    """A row per input row: `id`, `prediction` and, for a classifier, `probability_<class>`.

    The prediction is missing where its probability is below `min_confidence`. If the data has
    targets, ``attrs`` holds the `score` on all of them, its `scoring` and `n_scored`.
    """
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise InputError(f"--min-confidence must lie between 0 and 1, not {min_confidence}")
    model, manifest = load_model(run, trust=trust), read_manifest(Path(run))
    try:
        layout, settings = Layout(**manifest["layout"]), manifest["settings"]
        metric = METRICS[settings["scoring"]].replace(positive=settings["positive"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{run}/run.json is damaged: it does not describe the data") from error
    has_probabilities = layout.classes is not None and hasattr(model, "predict_proba")
    if min_confidence is not None and not has_probabilities:
        raise InputError("--min-confidence needs a model that gives probabilities")
    if layout.classes is not None:  # --refit-all may have added classes from a test file
        layout = dataclasses.replace(layout, classes=model.classes_.tolist())
    rows = load_like(data, layout)
    predictions = model.predict_all(rows.X)
    table = pd.DataFrame({"id": rows.ids, "prediction": predictions.labels})
    if has_probabilities:
        probabilities = predictions.probabilities
        names = [f"probability_{label}" for label in model.classes_]
        table = pd.concat([table, pd.DataFrame(probabilities, columns=names)], axis=1)
        if min_confidence is not None:
            chosen = np.searchsorted(model.classes_, predictions.labels)
            is_sure = probabilities[np.arange(len(rows)), chosen] >= min_confidence
            table["prediction"] = table["prediction"].astype(object).where(is_sure, None)
    table.attrs["notes"] = rows.notes
    if rows.y is not None and len(labelled := np.flatnonzero(pd.notna(rows.y))):
        score = metric(comparable(rows.y[labelled], layout.classes), predictions.take(labelled))
        table.attrs |= {"score": score, "scoring": metric.name, "n_scored": len(labelled)}
    return table
