"""How the contenders of a comparison fared."""

import math
import os

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tuner.report.comparison import Comparison, contender_names, read_comparison
from tuner.report.figures.canvas import COLOURS, label, name_axes, panels, show_scores
from tuner.scoring.metrics import is_share

ComparisonLike = Comparison | str | os.PathLike[str]


def _as_comparison(given: ComparisonLike) -> Comparison:
    return given if isinstance(given, Comparison) else read_comparison(os.fspath(given))


def convergence(comparison: ComparisonLike) -> Figure:
    """The best CV score by trial: the mean over repeats, in a band of one standard error."""
    comparison = _as_comparison(comparison)
    runs = comparison.runs.assign(contender=contender_names(comparison.runs))
    names, length = list(runs["contender"].unique()), max(map(len, comparison.curves))
    figure, plots = panels(
        runs["data"].nunique(), columns=2, above=0.35, legend=0.1 + 0.25 * math.ceil(len(names) / 3)
    )
    lines = {}
    for axes, (data, part) in zip(plots, runs.groupby("data", sort=False), strict=True):
        for name, own in part[part["status"] == "ok"].groupby("contender", sort=False):
            curves = pd.DataFrame([comparison.curves[row] for row in own.index], dtype=float)
            # From a twentieth of the way: the first few trials would flatten the rest.
            curves = curves.reindex(columns=range(length)).ffill(axis=1).iloc[:, length // 20 :]
            position, mean, error = names.index(name), curves.mean(), curves.sem().fillna(0)
            colour, style = (
                COLOURS[position % len(COLOURS)],
                ("-", "--", ":")[position // len(COLOURS) % 3],
            )
            (lines[name],) = axes.plot(mean.index + 1, mean, color=colour, linestyle=style)
            axes.fill_between(
                mean.index + 1, mean - error, mean + error, color=colour, alpha=0.15, lw=0
            )
        axes.set_title(label(data, 40), size=10, weight="bold", y=1)
        show_scores(axes.yaxis, comparison.scoring)
        name_axes(axes, "Trials", f"Best CV {label(comparison.scoring)}")
    labels = [" " + label(name, 34) for name in lines]  # a legend hides names that start with _
    figure.legend(lines.values(), labels, loc="upper center", ncols=3, frameon=False)
    return figure


def differences(comparison: ComparisonLike) -> Figure:
    """Each contender's held-out difference from the baseline, with its 95% interval."""
    comparison = _as_comparison(comparison)
    table = comparison.table[comparison.table["contender"] != comparison.baseline]
    figure, (axes,) = panels(1, height=0.3 * len(table) + 0.2, left=3.8)
    rows, scale = np.arange(len(table)), 100 if is_share(comparison.scoring) else 1
    axes.axvline(0, color="grey", linewidth=1)
    axes.hlines(rows, scale * table["ci_low"], scale * table["ci_high"], color=COLOURS[0])
    axes.plot(scale * table["difference"], rows, "o", color=COLOURS[0])
    axes.set_yticks(
        rows, [f"{label(r.data, 20)}: {label(r.contender, 30)}" for r in table.itertuples()]
    )
    axes.set_ylim(len(table) - 0.5, -0.5)
    name_axes(axes, f"Difference from {label(comparison.baseline)}{' (points)' * (scale > 1)}")
    return figure
