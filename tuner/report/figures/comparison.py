"""How the contenders of a comparison fared."""

import math
import os

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tuner.errors import InputError
from tuner.report.comparison import Comparison, contender_names, read_comparison
from tuner.report.figures.canvas import COLOURS, label, name_axes, panels, show_scores
from tuner.report.statistics import LEVEL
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
        scoring = comparison.scorings[str(data)]
        show_scores(axes.yaxis, scoring)
        name_axes(axes, "Trials", f"Best CV {label(scoring)}")
    labels = [" " + label(name, 34) for name in lines]  # a legend hides names that start with _
    figure.legend(lines.values(), labels, loc="upper center", ncols=3, frameon=False)
    return figure


def differences(comparison: ComparisonLike) -> Figure:
    """Each contender's held-out difference from the baseline, with its 95% interval."""
    comparison = _as_comparison(comparison)
    table = comparison.table[comparison.table["contender"] != comparison.baseline]
    names = table["contender"].unique().tolist()
    labels = [label(name, 24) for name in names]
    # Points share one scale. Other metrics have each data set's own units.
    is_one_scale = table["scoring"].map(is_share).all()
    figure, plots = panels(
        table["data"].nunique(), columns=2, height=0.28 * len(names) + 0.1, above=0.35,
        left=0.3 + 0.08 * max(map(len, labels)), width=4.5 * min(2, table["data"].nunique()),
    )  # fmt: skip
    for axes, (data, own) in zip(plots, table.groupby("data", sort=False), strict=True):
        scoring, rows = own["scoring"].iloc[0], np.arange(len(own))
        scale = 100 if is_share(scoring) else 1
        if is_one_scale and axes is not plots[0]:
            axes.sharex(plots[0])
        axes.axvline(0, color="grey", linewidth=1)
        axes.hlines(rows, scale * own["ci_low"], scale * own["ci_high"], color=COLOURS[0])
        axes.plot(scale * own["difference"], rows, "o", color=COLOURS[0])
        axes.set_yticks(rows, labels)
        axes.set_ylim(len(own) - 0.5, -0.5)
        axes.set_title(label(data, 30), size=10, weight="bold", y=1)
        show_scores(axes.xaxis, "")
        name_axes(axes, f"Difference in {label(scoring, 17)}{', points' * (scale > 1)}")
    return figure


def critical_difference(comparison: ComparisonLike) -> Figure:
    """Mean ranks. A bar joins contenders that Nemenyi's test cannot tell apart."""
    comparison = _as_comparison(comparison)
    if not comparison.has_ranks:
        raise InputError("ranks need several data sets, and several contenders with results")
    ranks = comparison.ranks.set_index("contender")["mean_rank"].sort_values(kind="stable")
    count, gap = len(ranks), comparison.critical_difference
    bars = _cliques(ranks.to_numpy(), gap if comparison.ranks["friedman_p"][0] < LEVEL else np.inf)
    names = [f"{label(name, 26)} ({rank:.2f})" for name, rank in ranks.items()]
    depth, left = count + 0.5 * len(bars) + 0.5, 0.3 + 0.075 * max(map(len, names))
    figure, (axes,) = panels(
        1, height=0.24 * depth, left=left, below=0.1, above=0.6, width=left + 3
    )
    axes.set(
        xlim=(0.9, count + 0.1),
        ylim=(depth, 0),
        yticks=[],
        xticks=range(1, count + 1, 1 + count // 12),
    )
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.set_title(f"Mean rank (critical difference {gap:.2f})", size=10, y=1, pad=24)
    for position, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        height = depth - count + position + 0.5
        axes.plot([rank, rank, 0.9], [0, height, height], color="#555555", linewidth=1)
        axes.text(
            -0.02,
            height,
            name,
            ha="right",
            va="center",
            size=9,
            transform=axes.get_yaxis_transform(),
        )
    for position, (low, high) in enumerate(bars, 1):
        axes.plot([low - 0.03, high + 0.03], [position / 2] * 2, color=COLOURS[0], linewidth=4)
    return figure


def _cliques(ranks: np.ndarray, gap: float) -> list[tuple[float, float]]:
    """The longest stretches of sorted ranks that span less than `gap`."""
    ends = ranks.searchsorted(ranks + gap) - 1
    return [
        (ranks[start], ranks[end])
        for start, end in enumerate(ends)
        if end > start and (start == 0 or end > ends[start - 1])
    ]
