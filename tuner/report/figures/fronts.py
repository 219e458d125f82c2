"""What one objective costs in another."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tuner.errors import InputError
from tuner.optimizers.pareto import on_front
from tuner.report.figures.canvas import (
    CARD,
    COLOURS,
    RunLike,
    as_run,
    label,
    name_axes,
    panels,
    show_scores,
)
from tuner.thinning import thinned

_MOST_POINTS = 1500


def pareto_front(run: RunLike) -> Figure:
    """Each trial's scores, with those that no other trial beats in colour."""
    run = as_run(run)
    if len(run.signs) < 2:
        raise InputError("this run has only one objective, and so no front")
    scores = np.array([trial.scores for trial in run.history if trial.scores])
    front = scores[on_front(scores * run.signs)]
    pairs = list(combinations(range(len(run.signs)), 2))
    figure, plots = panels(
        len(pairs),
        height=3.2 if len(pairs) == 1 else 2.2,
        width=5.5 if len(pairs) == 1 else 9,
        legend=0.3,
    )
    for axes, pair in zip(plots, pairs, strict=True):
        _draw(axes, scores[:, pair], front[:, pair], is_joined=len(pairs) == 1)
        goals = ["higher" if run.signs[n] > 0 else "lower" for n in pair]
        name_axes(
            axes, *(f"score_{n} ({goal} is better)" for n, goal in zip(pair, goals, strict=True))
        )
    figure.legend(*plots[0].get_legend_handles_labels(), loc="upper center", ncols=2, frameon=False)
    return figure


def score_against_size(run: RunLike) -> Figure:
    """Each SVM's CV score against its support vectors, which decide its size and speed."""
    run = as_run(run)
    trials = [trial for trial in run.history if "support_vectors" in trial.extras]
    if not trials:
        raise InputError("this run has no SVM trials")
    points = np.array([(trial.extras["support_vectors"], trial.score) for trial in trials])
    figure, (axes,) = panels(1, height=2.3, width=CARD, legend=0.3)
    _draw(axes, points, points[on_front(points * (-1, run.sign))], is_joined=True)
    if run.best in trials:
        winner = points[trials.index(run.best)]
        axes.plot(*winner, "*", color=COLOURS[1], markersize=12, label="winner")
    figure.legend(loc="upper center", ncols=3, frameon=False, fontsize=8, columnspacing=1)
    show_scores(axes.yaxis, run.scoring)
    axes.locator_params("x", integer=True)
    name_axes(axes, "Support vectors", label(run.scoring))
    return figure


def _draw(axes: Axes, points: np.ndarray, front: np.ndarray, *, is_joined: bool) -> None:
    shown = thinned(points, _MOST_POINTS)
    axes.plot(*shown.T, ".", color="grey", alpha=0.4, markeredgewidth=0, label="trials")
    axes.plot(
        *front.T, marker="o", markersize=4, color=COLOURS[0], linewidth=int(is_joined),
        drawstyle="steps-post", label="unbeaten",
    )  # fmt: skip
    # A few hopeless trials would flatten the rest.
    for name, column, own in zip(("xlim", "ylim"), points.T, front.T, strict=True):
        kept = [*np.quantile(column, [0.1, 0.9], method="nearest"), *own]
        margin = 0.06 * np.ptp(kept) or 0.01 * abs(kept[0]) or 0.01
        axes.set(**{name: (min(kept) - margin, max(kept) + margin)})
