"""Where the model errs on the held-out rows, and which columns it depends on."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tuner.errors import InputError
from tuner.report.figures.canvas import (
    CARD,
    COLOURS,
    RunLike,
    as_run,
    label,
    name_axes,
    needed,
    panels,
    show_scores,
)
from tuner.report.run import Run
from tuner.scoring.classes import by_threshold
from tuner.scoring.metrics import is_share
from tuner.text import natural_key
from tuner.thinning import thinned

_MOST_CLASSES = 50
_MOST_POINTS = 2000
_MOST_THRESHOLDS = 400
_ROWS_PER_BIN, _MOST_BINS = 15, 10
_MOST_COLUMNS = 20


def confusion_matrix(run: RunLike) -> Figure:
    """Held-out rows by true and predicted class."""
    run = as_run(run)
    rows = needed(run.predictions, "held-out predictions")
    if run.is_regression:
        return against_truth(run)
    names = pd.unique(pd.concat([rows["truth"], rows["prediction"]]))
    if len(names) > _MOST_CLASSES:  # keep those that are most often confused
        missed = rows[rows["truth"] != rows["prediction"]]
        counts = pd.concat([missed["truth"], missed["prediction"]]).value_counts()
        names = pd.unique(np.concatenate([counts.index, names]))[:_MOST_CLASSES]
    names = sorted(names, key=natural_key)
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


def _two_classes(run: Run) -> tuple[np.ndarray, np.ndarray]:
    if run.two_classes is None:
        raise InputError("this run has no held-out probabilities of two classes")
    return run.two_classes


def _square(x: str, y: str) -> tuple[Figure, Axes]:
    """For one share against another."""
    figure, (axes,) = panels(1, height=2.5, width=CARD)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    show_scores(axes.xaxis, "accuracy")
    show_scores(axes.yaxis, "accuracy")
    name_axes(axes, x, y)
    return figure, axes


def _curve(run: Run, axes: Axes, x: str, y: str) -> None:
    """Two columns of `by_threshold` against each other, with the model's own threshold marked."""
    is_positive, probabilities = _two_classes(run)
    levels = np.unique(probabilities)
    levels = np.append(thinned(levels, _MOST_THRESHOLDS), [levels[-1], np.inf])
    curve = by_threshold(is_positive, probabilities, levels)
    axes.plot(curve[x], curve[y], color=COLOURS[0])
    own = by_threshold(is_positive, probabilities, [run.result.get("threshold") or 0.5])
    axes.plot(own[x], own[y], "o", color=COLOURS[1])


def roc_curve(run: RunLike) -> Figure:
    """Recall against false alarms, at every threshold. The dot is the model's own."""
    figure, axes = _square("False positive rate", "Recall")
    axes.plot([0, 1], [0, 1], color="grey", linewidth=1, ls=":")
    _curve(as_run(run), axes, "false_positive_rate", "recall")
    return figure


def precision_recall(run: RunLike) -> Figure:
    """Precision against recall, at every threshold. The dotted line is chance."""
    run = as_run(run)
    figure, axes = _square("Recall", "Precision")
    axes.axhline(_two_classes(run)[0].mean(), color="grey", linewidth=1, ls=":")
    _curve(run, axes, "recall", "precision")
    return figure


def calibration(run: RunLike) -> Figure:
    """How often the positive class came true, against its predicted probability."""
    is_positive, probabilities = _two_classes(as_run(run))
    # Bins of equal counts would nearly all lie at 0 or 1. These widen until they have enough rows.
    order = np.argsort(probabilities, kind="stable")
    edges, cuts = probabilities[order].searchsorted(np.arange(1, _MOST_BINS) / _MOST_BINS), [0]
    for edge in edges:
        if min(edge - cuts[-1], len(order) - edge) >= _ROWS_PER_BIN:
            cuts.append(edge)
    bins = np.split(order, cuts[1:])
    figure, axes = _square("Predicted probability", "Share that came true")
    axes.plot([0, 1], [0, 1], color="grey", linewidth=1, ls=":")
    means = [[values[rows].mean() for rows in bins] for values in (probabilities, is_positive)]
    axes.plot(*means, "o-", color=COLOURS[0])
    return figure


def _numbers(run: Run) -> pd.DataFrame:
    rows = needed(run.predictions, "held-out predictions")
    if not run.is_regression:
        raise InputError("this run is no regression")
    rows = rows.filter(["truth", "prediction", "prediction_low", "prediction_high"]).astype(float)
    return thinned(rows, _MOST_POINTS).sort_values("prediction")


def against_truth(run: RunLike) -> Figure:
    """Each held-out row's prediction against its true value."""
    rows = _numbers(as_run(run))
    figure, (axes,) = panels(1, height=2.5, width=CARD)
    axes.plot(rows["truth"], rows["prediction"], ".", color=COLOURS[0], alpha=0.5, mew=0)
    axes.axline((rows["truth"].mean(),) * 2, slope=1, color="grey", linewidth=1)
    _name_quantities(axes, "True value", "Predicted value")
    return figure


def residuals(run: RunLike) -> Figure:
    """The true value less the predicted one. Any band is the 90% prediction interval."""
    rows = _numbers(as_run(run))
    errors = rows.sub(rows["prediction"], axis=0)
    figure, (axes,) = panels(1, height=2.5, width=CARD)
    if "prediction_low" in rows:
        band = errors["prediction_low"], errors["prediction_high"]
        axes.fill_between(rows["prediction"], *band, color=COLOURS[4], alpha=0.25, linewidth=0)
    axes.axhline(0, color="grey", linewidth=1)
    axes.plot(rows["prediction"], errors["truth"], ".", color=COLOURS[0], alpha=0.5, mew=0)
    _name_quantities(axes, "Predicted value", "Residual")
    return figure


def _name_quantities(axes: Axes, x: str, y: str) -> None:
    show_scores(axes.xaxis, "")
    show_scores(axes.yaxis, "")
    name_axes(axes, x, y)


def column_importance(run: RunLike) -> Figure:
    """What the held-out score loses. Columns that stand in for each other may all look small."""
    run = as_run(run)
    losses = needed(run.result.get("column_importance"), "importance of columns")
    losses = pd.Series(losses).iloc[:_MOST_COLUMNS][::-1]
    names = [label(name, 24) for name in losses.index]
    left = 0.3 + 0.08 * max(map(len, names))
    figure, (axes,) = panels(1, height=0.24 * len(names) + 0.1, left=left, width=left + 3)
    scale = 100 if is_share(run.scoring) else 1
    axes.barh(range(len(names)), scale * losses, color=COLOURS[0])
    axes.set(yticks=[], ylim=(-0.7, len(names) - 0.3))
    for position, name in enumerate(names):  # plain text costs a tenth of what a tick does
        axes.text(
            -0.02,
            position,
            name,
            ha="right",
            va="center",
            size=9,
            transform=axes.get_yaxis_transform(),
        )
    show_scores(axes.xaxis, "")
    name_axes(axes, f"Loss in {label(run.scoring, 18)}{', points' * (scale > 1)}")
    return figure
