"""What the winning model is like, and where it errs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tuner.errors import InputError
from tuner.report.figures.canvas import (
    COLOURS,
    RunLike,
    as_run,
    label,
    name_axes,
    panels,
    picture_rows,
)

_MOST_CLASSES = 50
_MOST_POINTS = 2000


def _needed(part: Any, what: str) -> Any:
    if part is None or not len(part):
        raise InputError(f"this run has no {what}")
    return part


def kernel_curve(run: RunLike) -> Figure:
    """The winning kernel against distance."""
    curve = _needed(as_run(run).kernel, "winning kernel of distance")
    figure, (axes,) = panels(1)
    axes.plot(curve["distances"], curve["values"], color=COLOURS[0], label=label(curve["kernel"]))
    axes.axvline(
        curve["typical_distance"], color="grey", ls=":", label="typical distance between rows"
    )
    axes.legend(loc="upper right", frameon=False)
    name_axes(axes, "Distance", "Kernel value")
    return figure


def confusion_matrix(run: RunLike) -> Figure:
    """Held-out rows by true and predicted class; for a numeric target, a scatter plot."""
    run = as_run(run)
    rows = _needed(run.predictions, "held-out predictions")
    if run.manifest["layout"]["classes"] is None:
        return _against_truth(rows[["truth", "prediction"]].astype(float))
    names = pd.unique(pd.concat([rows["truth"], rows["prediction"]]))
    if len(names) > _MOST_CLASSES:  # keep those that are most often confused
        missed = rows[rows["truth"] != rows["prediction"]]
        counts = pd.concat([missed["truth"], missed["prediction"]]).value_counts()
        names = pd.unique(np.concatenate([counts.index, names]))[:_MOST_CLASSES]
    names = sorted(names, key=lambda name: (name.rstrip("0123456789"), len(name), name))
    truth, predicted = (pd.Index(names).get_indexer(rows[c]) for c in ("truth", "prediction"))
    counts = np.zeros((len(names) + 1,) * 2, int)
    np.add.at(counts, (truth, predicted), 1)
    return _heat_map(counts[:-1, :-1], [label(name, 20) for name in names])


def _heat_map(counts: np.ndarray, names: list[str]) -> Figure:
    side, longest = float(np.clip(0.42 * len(names), 2, 7)), max(map(len, names))
    margin, size = 0.55 + 0.085 * longest, 9 if len(names) <= 16 else 7
    is_upright = 0.09 * longest < side / len(names)
    figure, (axes,) = panels(
        1,
        height=side,
        left=margin,
        below=0.65 if is_upright else margin,
        width=side + margin + 0.15,
    )
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
    # Plain text costs a tenth of what a tick does.
    axes.set(xticks=[], yticks=[])
    for position, name in enumerate(names):
        axes.text(-0.6, position, name, ha="right", va="center", size=size)
        axes.text(
            position,
            len(names) - 0.4,
            name,
            ha="center",
            va="top",
            size=size,
            rotation=90 * (not is_upright),
        )
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black" if row == column else "#b00000"
        axes.text(
            column, row, str(counts[row, column]), ha="center", va="center", size=size, color=colour
        )
    box = axes.get_position()
    figure.text((box.x0 + box.x1) / 2, 0.01, "Predicted class", ha="center", va="bottom")
    figure.text(0.01, (box.y0 + box.y1) / 2, "True class", rotation=90, va="center")
    return figure


def _against_truth(rows: pd.DataFrame) -> Figure:
    rows = rows[:: -(-len(rows) // _MOST_POINTS)]
    figure, (axes,) = panels(1, height=3.5, width=4.4)
    axes.plot(rows["truth"], rows["prediction"], ".", color=COLOURS[0], alpha=0.5)
    axes.axline((rows["truth"].mean(),) * 2, slope=1, color="grey", linewidth=1)
    name_axes(axes, "True value", "Predicted value")
    return figure


def eigenfaces(run: RunLike) -> Figure:
    """The training images' mean and leading eigenfaces, each stretched from black to white."""
    faces = _needed(as_run(run).faces, "images")
    pictures = np.array([faces["mean_face"], *faces["eigenfaces"]], dtype=float)
    captions = ["mean", *(f"eigenface {n}" for n in range(1, len(pictures)))]
    return picture_rows([("Training images", list(pictures), captions)])


def examples(run: RunLike) -> Figure:
    """Some held-out images that were recognised, and some that were missed."""
    run = as_run(run)
    faces = _needed(run.faces, "images")
    shown = _needed(run.predictions, "held-out predictions").iloc[faces["rows"]]
    is_right = (shown["truth"] == shown["prediction"]).to_numpy()
    rows = []
    for heading, mask in (("Recognised", is_right), ("Missed", ~is_right)):
        captions = [
            label(row.truth, 15) + (heading == "Missed") * f"\nas {label(row.prediction, 12)}"
            for row in shown[mask].itertuples()
        ]
        if captions:
            rows.append((heading, faces["examples"][mask], captions))
    return picture_rows(rows)
