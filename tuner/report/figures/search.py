"""How a search went."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from tuner.report.figures.canvas import (
    CARD,
    COLOURS,
    RunLike,
    as_run,
    label,
    name_axes,
    panels,
    short_number,
    show_scores,
)
from tuner.report.run import Run
from tuner.thinning import thinned

_MOST_POINTS = 1500
_BINS = 8
_HOPELESS = 0.1  # the share of the trials that lies off the plots


def _zoom(axes: Axes, run: Run) -> None:
    """Show the best nine tenths of the scores: a few hopeless trials would flatten the rest."""
    scores = run.sign * run.trials["score"].dropna()
    best, poor = scores.max(), scores.quantile(_HOPELESS)
    margin = 0.08 * (best - poor) or 0.01
    axes.set_ylim(*sorted(run.sign * np.array([poor - margin, best + margin])))
    show_scores(axes.yaxis, run.scoring)


def progress(run: RunLike) -> Figure:
    """Each trial's score, and the best so far."""
    run = as_run(run)
    best, scores = run.sign * (run.sign * run.trials["score"]).cummax().ffill(), run.trials["score"]
    figure, (axes,) = panels(1, height=2.3, width=CARD, legend=0.3)
    axes.plot(best, color=COLOURS[0], drawstyle="steps-post", label="best so far", zorder=3)
    shown = thinned(scores, _MOST_POINTS)
    axes.plot(shown, ".", color="grey", alpha=0.4, markeredgewidth=0, label="trials")
    figure.legend(loc="upper center", ncols=2, frameon=False, fontsize=8)
    _zoom(axes, run)
    axes.locator_params("x", integer=True)
    name_axes(axes, "Trial", label(run.scoring))
    return figure


def adaptation(run: RunLike) -> Figure:
    """The mean Pc and Pm that bred each generation, and the spread of its genes."""
    run = as_run(run)
    generation = run.trials["generation"]
    lines = {
        "Crossover rate Pc": run.trials["pc"].groupby(generation).mean(),
        "Mutation rate Pm": run.trials["pm"].groupby(generation).mean(),
        "Diversity (SD of genes)": run.genes.groupby(generation).std(ddof=0).mean(axis=1),
    }
    lines = {name: line for name, line in lines.items() if line.notna().any()}
    figure, plots = panels(len(lines), height=1.7)
    for axes, (name, line) in zip(plots, lines.items(), strict=True):
        axes.plot(line, color=COLOURS[0], linewidth=1, marker="o" if len(line) < 12 else "")
        axes.set_ylim(0, 1.1 * line.max() or 1)
        axes.locator_params("x", integer=True)
        name_axes(axes, "Generation", name)
    return figure


def _searched(run: Run) -> list[str]:
    """Without any that only a few hopeless trials have used."""
    scores = run.sign * run.trials["score"]
    counts = run.genes[scores >= scores.quantile(_HOPELESS)].count()
    return counts.index[counts >= min(3, counts.max())].tolist()


def parameters(run: RunLike) -> Figure:
    """Each trial's score against each parameter, with the winner marked."""
    run = as_run(run)
    names, space = _searched(run), run.manifest["space"]
    choices = [space[name]["values"] for name in names if space[name]["type"] == "choice"]
    is_crowded = any(len("".join(map(str, values))) > 22 for values in choices)
    figure, plots = panels(
        len(names), columns=2 if len(names) in (2, 4) else 3, height=1.7,
        below=1.1 if is_crowded else 0.55,
    )  # fmt: skip
    shown = thinned(run.history, _MOST_POINTS)
    for axes, name in zip(plots, names, strict=True):
        position, kind = list(space).index(name), space[name]
        codes = np.array([trial.key[position] for trial in shown], dtype=float)
        axes.plot(
            codes, [t.score for t in shown], ".", color=COLOURS[0], alpha=0.4, markeredgewidth=0
        )
        if run.best and (winner := run.best.key[position]) is not None:
            axes.plot(winner, run.best.score, "*", color=COLOURS[1], markersize=11)
        if kind["type"] == "choice":
            slant: Any = (
                {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
            )
            axes.set_xticks(
                range(len(kind["values"])), [label(v, 18) for v in kind["values"]], **slant
            )
            axes.set_xlim(-0.5, len(kind["values"]) - 0.5)
        elif kind.get("log"):
            axes.set_xscale("log")
            is_narrow = kind["high"] < 50 * kind["low"]
            axes.xaxis.set_major_locator(
                LogLocator(subs=(1, 2, 5) if is_narrow else (1,), numticks=6)
            )
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: short_number(x)))
        elif kind["type"] == "integer":
            axes.locator_params("x", integer=True)
        _zoom(axes, run)
        name_axes(
            axes, "" if kind["type"] == "choice" and is_crowded else label(name), label(run.scoring)
        )
    return figure


def importances(run: Run) -> pd.Series:
    """Each parameter's share of all the variance in the trials' ranks that single ones explain."""
    ranks, shares = (run.sign * run.trials["score"]).rank().dropna(), {}
    for name in _searched(run):
        genes = run.genes[name][ranks.index]
        if genes.nunique() > _BINS and run.manifest["space"][name]["type"] != "choice":
            genes = np.ceil(genes.rank(pct=True) * _BINS)
        bins = ranks.groupby(genes)
        # Less what that many bins would explain by chance.
        explained = (bins.size() * (bins.mean() - ranks[genes.notna()].mean()) ** 2).sum()
        shares[name] = (explained / (ranks.var() or 1) - (bins.ngroups - 1)) / len(ranks)
    explained = pd.Series(shares).fillna(0).clip(lower=0).sort_values()
    return explained / (explained.sum() or 1)


def importance(run: RunLike) -> Figure:
    """Each parameter's share of what single parameters explain of the trials' order."""
    shares = importances(as_run(run))
    figure, (axes,) = panels(1, height=max(2.6, 0.2 * len(shares)), left=1.45, width=CARD)
    axes.barh(range(len(shares)), shares, color=COLOURS[0])
    axes.set_yticks(range(len(shares)), [label(name, 17) for name in shares.index])
    axes.set_xlim(0, 1.05 * shares.max() or 1)
    show_scores(axes.xaxis, "accuracy")
    name_axes(axes, "Share")
    return figure
