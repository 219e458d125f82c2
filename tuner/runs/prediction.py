"""A run's model applied to new data."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuner.data import load_like
from tuner.data.labels import comparable
from tuner.data.loading import Source
from tuner.errors import InputError
from tuner.model import TunedModel
from tuner.runs.storage import load_model, schema_of
from tuner.scoring.metrics import METRICS
from tuner.scoring.rule import Rule
from tuner.study.folder import read_manifest
from tuner.threads import filters_restored


@filters_restored()
def predict(
    run: str | Path,
    data: Source,
    *,
    min_confidence: float | None = None,
    threshold: float | None = None,
    trust: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A row per record: `id`, any identifiers, `prediction` and each `probability_<class>`.

    A regression has `prediction_low` and `prediction_high`, a 90% interval. An image that is
    blank or shows no face gets no prediction and does not count in the score; its `note` says why.
    `threshold` replaces the stored one. The prediction is missing where its confidence is below
    `min_confidence`. ``attrs`` holds the `rule` and the `notes`, and if the data has targets, the
    `score` on all of them, its `scoring` and `n_scored`.
    """
    model, manifest = load_model(run, trust=trust), read_manifest(Path(run))
    try:
        schema, settings = schema_of(model, manifest), manifest["settings"]
        # A user's own scorer is not stored, so the usual metric stands in for it.
        metric = METRICS.get(settings["scoring"]) or METRICS["accuracy" if schema.classes else "r2"]
        metric = metric.replace(positive=manifest.get("positive", settings["positive"]))
    except (KeyError, TypeError) as error:
        raise InputError(f"{run}/run.json is damaged: it does not describe the data") from error
    for option, value in (("--min-confidence", min_confidence), ("--threshold", threshold)):
        if value is not None and not 0 <= value <= 1:
            raise InputError(f"{option} must lie between 0 and 1, not {value}")
        if value is not None and not hasattr(model, "predict_proba"):
            raise InputError(f"{option} needs a model that gives probabilities")
    if threshold is not None:
        _move_threshold(model, threshold, metric.positive)

    rows = load_like(data, schema, encoding, sheet)
    predictions = model.predict_read(rows.X)
    columns = model.columns_for(predictions)
    table = rows.with_identifiers(columns)
    if rows.index is not None:  # its names are those of columns now
        table.index = rows.index.set_names([None] * rows.index.nlevels)
    is_usable = np.ones(len(rows), bool) if rows.is_usable is None else rows.is_usable
    is_unsure, notes = np.zeros(len(rows), bool), list(rows.notes)
    if min_confidence is not None:
        is_unsure = is_usable & (model.confidence(predictions) < min_confidence)
        if schema.image_rules.are_faces and predictions.memberships is None:
            notes.append(
                "this model only weighs its people against each other: a stranger may pass"
            )
    if min_confidence is not None or not is_usable.all():
        table["prediction"] = table["prediction"].astype(object).where(is_usable & ~is_unsure, None)
        table.loc[~is_usable, list(columns)[1:]] = np.nan
    if rows.remarks is not None:
        doubts = np.where(is_unsure, "none of the known classes is likely enough", "")
        remarks = ["; ".join(filter(None, own)) for own in zip(doubts, rows.remarks, strict=True)]
        if schema.image_rules.finds_faces or any(remarks):
            table["note"] = remarks
    table.attrs = {"notes": notes, "rule": model.rule and model.rule.describe()}
    if rows.y is not None and len(labelled := np.flatnonzero(pd.notna(rows.y) & is_usable)):
        truth = comparable(rows.y[labelled], schema.classes)
        score, notices = metric.of_final(truth, predictions.take(labelled))
        table.attrs["notes"] += notices
        if score is not None:
            table.attrs |= {"score": score, "scoring": metric.name, "n_scored": len(labelled)}
    return table


def _move_threshold(model: TunedModel, threshold: float, positive: Any) -> None:
    """A model of format 1 may name no positive class. The second then is."""
    if len(model.classes_) != 2:
        raise InputError(
            f"--threshold is for two classes, but this model has {len(model.classes_)}"
        )
    positive = model.classes_.tolist()[1] if positive is None else positive
    model.rule_ = dataclasses.asdict(Rule(positive, threshold))
