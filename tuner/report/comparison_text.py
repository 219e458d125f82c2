"""A comparison in words, and as tables of text."""

import math
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from tuner.report.statistics import LEVEL
from tuner.scoring.metrics import format_score, is_share, sign_of
from tuner.text import TextTable

if TYPE_CHECKING:
    from tuner.report.comparison import Comparison


def conclusion(comparison: "Comparison") -> str:
    table, baseline = comparison.table, comparison.baseline
    sentences = [_of_ranks(comparison)] if comparison.has_ranks else []
    if len(comparison.scorings) == 1 and table["best"].any():
        best = table[table["best"]]
        scoring = best["scoring"].iloc[0]
        score = format_score(best["test_mean"].iloc[0], scoring)
        verb = "has" if len(best) == 1 else "share"
        sentences.append(f"{_and(best['contender'])} {verb} the best held-out {scoring}, {score}.")
    findings = [
        f"{name} is {word}" + f" on {_and(own['data'])}" * (len(comparison.scorings) > 1)
        for word in ("better", "worse")
        for name, own in table[table["verdict"].str.startswith(word)].groupby(
            "contender", sort=False
        )
    ]
    if findings:
        sentences.append(f"Against {baseline}, at the 5% level: {'; '.join(findings)}.")
    elif table["p_holm"].notna().any():
        where = " on any data set where that could be tested" * (len(comparison.scorings) > 1)
        sentences.append(f"No contender differs clearly from {baseline}{where}.")
    else:
        sentences.append(
            "No difference could be tested: that needs results on several random splits."
        )
    if comparison.without_result:
        sentences.append(
            f"On some data set, every run of {_and(comparison.without_result)} failed."
        )
    return " ".join(sentences)


def _and(names: Any) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else str(last)


def _of_ranks(comparison: "Comparison") -> str:
    ranks = comparison.ranks.set_index("contender")["mean_rank"]
    leaders, p_value = ranks.index[ranks == ranks.min()], comparison.ranks["friedman_p"][0]
    text = (
        f"{_and(leaders)} rank{'s' * (len(leaders) == 1)} first over the "
        f"{len(comparison.scorings)} data sets, with a mean rank of {ranks.min():.2f}"
    )
    test = f"(Friedman test: p = {p_value:.2g})"
    if not p_value < LEVEL:
        return f"{text}, but the ranks could differ by chance {test}."
    behind = ranks.index[ranks - ranks.min() >= comparison.critical_difference]
    if len(behind):
        return f"{text}, clearly ahead of {_and(behind)} {test}."
    return f"{text}; the ranks differ {test}, but no single pair clearly does."


def _held_out(row: Any) -> str:
    if row.failed == row.runs:
        return "failed"
    mean, spread = (format_score(v, row.scoring, unit=False) for v in (row.test_mean, row.test_std))
    return mean if math.isnan(row.test_std) else f"{mean} ± {spread}"


def _difference(row: Any, scoring: str) -> str:
    mean, low, high = (
        format_score(value, scoring, unit=False, sign="+")
        for value in (row.difference, row.ci_low, row.ci_high)
    )
    return (
        ""
        if math.isnan(row.difference)
        else mean + f" [{low}, {high}]" * (not math.isnan(row.ci_low))
    )


def _metrics(comparison: "Comparison") -> str:
    return " or ".join(
        name + " in %" * is_share(name) + " (lower is better)" * (sign_of(name) < 0)
        for name in dict.fromkeys(comparison.scorings.values())
    )


def _name(comparison: "Comparison", data: str) -> str:
    """With its metric, if they differ."""
    is_mixed = len(set(comparison.scorings.values())) > 1
    return f"{data} ({comparison.scorings[data]})" if is_mixed else data


def _scores_caption(comparison: "Comparison") -> str:
    is_fixed = comparison.runs["fixed_split"]
    repeats = "searches on one fixed split" if is_fixed.all() else "random splits"
    if is_fixed.nunique() > 1:
        repeats += ", or searches on one split by time"
    return (
        f"Held-out {_metrics(comparison)}: mean ± standard deviation over "
        f"{comparison.runs['repeat'].nunique()} {repeats}, with the best in bold."
    )


def summary_table(comparison: "Comparison") -> TextTable:
    table, names = comparison.table, comparison.summary.columns.tolist()
    rows, bold, caption = [], [], _scores_caption(comparison)
    for position, (data, own) in enumerate(table.groupby("data", sort=False)):
        rows.append([_name(comparison, str(data)), *map(_held_out, own.itertuples())])
        bold += [(position, int(column) + 1) for column in np.flatnonzero(own["best"])]
    footers = []
    if comparison.has_ranks:
        ranks = {row.contender: row for row in comparison.ranks.itertuples()}
        records = {
            name: f"{row.wins}/{row.ties}/{row.losses}"
            for name, row in ranks.items()
            if comparison.baseline in ranks and name != comparison.baseline
        }
        footers = [
            ["Mean rank", *(f"{ranks[n].mean_rank:.2f}" if n in ranks else "" for n in names)],
            ["Wins/ties/losses", *(records.get(name, "") for name in names)],
        ]
        caption += f" Wins, ties and losses are of the means, against {comparison.baseline}."
    numeric = range(1, len(names) + 1)
    return TextTable(
        ["Data", *names], rows + footers, numeric, bold, caption, n_footers=len(footers)
    )


def detailed_tables(comparison: "Comparison") -> list[TextTable]:
    tables = [_main_table(comparison)]
    if comparison.has_ranks:
        tables.append(_rank_table(comparison))
    if len(comparison.by_trial):
        tables.append(_optimizer_table(comparison))
    return tables


def _main_table(comparison: "Comparison") -> TextTable:
    def cells(row: Any) -> list[str]:
        costs = [
            format_score(row.cv_score, row.scoring, unit=False),
            f"{row.trials:.0f}", f"{row.trials_to_best:.0f}", f"{row.seconds:.2f}",
        ]  # fmt: skip
        return [
            _name(comparison, row.data), row.contender, _held_out(row),
            *([""] * 4 if row.failed == row.runs else costs),
            _difference(row, row.scoring), row.verdict,
        ]  # fmt: skip

    test = ", by Nadeau and Bengio's corrected t-test; "
    test += "verdicts use Holm's adjustment, intervals do not"
    test = "" if comparison.runs["fixed_split"].all() else test
    header = ["Data", "Contender", "Held-out", "CV", "Trials", "To best", "Seconds"]
    return TextTable(
        [*header, "Difference [95% CI]", "Verdict"],
        [cells(row) for row in comparison.table.itertuples()],
        numeric=range(2, 8),
        bold=[(int(row), 2) for row in np.flatnonzero(comparison.table["best"])],
        caption=f"{_scores_caption(comparison)} Differences are from {comparison.baseline}{test}.",
        is_grouped=True,
    )


def _rank_table(comparison: "Comparison") -> TextTable:
    ranks = comparison.ranks.set_index("contender")["mean_rank"].sort_values(kind="stable")
    p_value, p_values = comparison.ranks["friedman_p"][0], comparison.post_hoc
    beaten: dict[str, list[str]] = {name: [] for name in ranks.index}
    for first, second in combinations(ranks.index, 2):
        if max(p_value, p_values[first][second]) < LEVEL:
            beaten[first].append(f"{second} (p = {p_values[first][second]:.2g})")
    caption = (
        f"Mean rank over {len(comparison.scorings)} data sets; 1 is best. Friedman test: "
        f"p = {p_value:.2g}, {'the ranks differ' if p_value < LEVEL else 'inconclusive'}. "
        "Only if they differ are pairs judged, by Nemenyi's test, whose critical difference is "
        f"{comparison.critical_difference:.2f}."
    )
    if comparison.without_result:
        caption += f" Left out, for want of results: {', '.join(comparison.without_result)}."
    rows = [
        [name, f"{rank:.2f}", ", ".join(beaten[name]) or "none"] for name, rank in ranks.items()
    ]
    return TextTable(["Contender", "Mean rank", "Clearly ahead of"], rows, [1], caption=caption)


def _optimizer_table(comparison: "Comparison") -> TextTable:
    table = comparison.by_trial
    counts = [column for column in table if isinstance(column, int)]
    scorings = table["data"].map(comparison.scorings)
    merits = table[counts].mul(scorings.map(sign_of), axis=0).round(12)
    is_best = merits == merits.groupby([table["data"], table["space"]]).transform("max")
    rows = [
        [
            _name(comparison, row.data), row.contender,
            *(format_score(table[n][row.Index], scoring, unit=False) for n in counts),
            _difference(row, scoring),
        ]
        for row, scoring in zip(table.itertuples(), scorings, strict=True)
    ]  # fmt: skip
    caption = (
        f"The optimizers: the best CV {_metrics(comparison)} after so many trials, as the mean "
        "over the repeats, with the best in bold. Differences are at the end, from the optimizer "
        "that has none, by a paired t-test."
    )
    header = ["Data", "Contender", *map(str, counts), "Difference [95% CI]"]
    bold = [(int(row), int(column) + 2) for row, column in np.argwhere(is_best.to_numpy())]
    return TextTable(header, rows, range(2, len(header)), bold, caption, is_grouped=True)
