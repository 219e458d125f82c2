"""A comparison's runs, and the tables that follow from them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuner.errors import InputError
from tuner.files import as_csv, as_json_text, read_json
from tuner.report import comparison_text, statistics
from tuner.report.statistics import LEVEL, corrected_t_test, friedman, holm
from tuner.scoring.metrics import format_score, is_share, sign_of
from tuner.study.folder import read_manifest
from tuner.text import TextTable

MANIFEST = "comparison.json"
_MOST_REASONS = 10
_SHARES_OF_BUDGET = (0.1, 0.25, 0.5, 1)


def contender_names(runs: pd.DataFrame) -> pd.Series:
    """The space, the optimizer or both: whichever tells the contenders apart."""
    is_tuned = runs["optimizer"] != "none"
    n_spaces, n_optimizers = runs.loc[is_tuned, ["space", "optimizer"]].nunique()
    names = runs["space"] + " / " + runs["optimizer"] if n_spaces > 1 else runs["optimizer"]
    return names.where(is_tuned & (n_optimizers > 1), runs["space"])


@dataclass
class Comparison:
    """`runs` has a row per run, `table` one per data set and contender, `ranks` one per contender.

    `curves` holds each run's best CV score after each trial. `scoring` and `has_fixed_split` hold
    for runs that do not give their own.
    """

    runs: pd.DataFrame
    curves: list[list[float]] = field(repr=False)
    baseline: str
    scoring: str
    has_fixed_split: bool = False
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        defaults = {"scoring": self.scoring, "fixed_split": self.has_fixed_split}
        self.runs = self.runs.assign(**{k: v for k, v in defaults.items() if k not in self.runs})

    @cached_property
    def scorings(self) -> dict[str, str]:
        """Each data set's metric."""
        return dict(zip(self.runs["data"], self.runs["scoring"], strict=True))

    @cached_property
    def table(self) -> pd.DataFrame:
        runs = self.runs.assign(contender=contender_names(self.runs))
        parts = [self._summarise(part) for _, part in runs.groupby("data", sort=False)]
        return pd.concat(parts, ignore_index=True)

    def _summarise(self, runs: pd.DataFrame) -> pd.DataFrame:
        table = runs.groupby(["data", "contender"], sort=False).agg(
            test_mean=("test_score", "mean"),
            test_std=("test_score", "std"),
            cv_score=("cv_score", "mean"),
            trials=("n_trials", "mean"),
            trials_to_best=("trials_to_best", "median"),
            seconds=("seconds", "mean"),
            runs=("status", "size"),
            failed=("status", lambda status: int((status != "ok").sum())),
        )
        table = table.reset_index()
        scores = runs.pivot(index="repeat", columns="contender", values="test_score")
        ratio = (runs["n_test"] / runs["n_train"]).mean()
        resolution = 1 / runs["n_test"].mean()
        tests = pd.DataFrame([
            corrected_t_test((scores[name] - scores[self.baseline]).dropna(), ratio, resolution)
            for name in table["contender"]
        ])  # fmt: skip
        tests[table["contender"] == self.baseline] = math.nan
        # Repeats on one split tell nothing of how scores vary with the test rows.
        if runs["fixed_split"].any():
            tests[["half_width", "p_value"]] = math.nan
        table["difference"] = tests["mean"]
        table["ci_low"] = tests["mean"] - tests["half_width"]
        table["ci_high"] = tests["mean"] + tests["half_width"]
        table["p_value"], table["p_holm"] = tests["p_value"], holm(tests["p_value"])
        table["verdict"] = [self._verdict(row) for row in table.itertuples()]
        scoring = runs["scoring"].iloc[0]
        whole = (sign_of(scoring) * table["test_mean"]).where(table["failed"] == 0).round(12)
        return table.assign(best=whole == whole.max(), scoring=scoring)

    def _verdict(self, row: Any) -> str:
        scoring = self.scorings[row.data]
        failures = f"{row.failed} of {row.runs} runs failed" if row.failed else ""
        if row.contender == self.baseline:
            verdict = "baseline"
        elif math.isnan(row.p_holm):
            verdict = "" if math.isnan(row.difference) else "untested: one split"
        elif row.p_holm < LEVEL:
            verdict = "better" if sign_of(scoring) * row.difference > 0 else "worse"
        else:
            bound = max(-row.ci_low, row.ci_high)
            points = " points" * is_share(scoring)
            verdict = f"inconclusive within ±{format_score(bound, scoring, unit=False)}{points}"
        return "; ".join(filter(None, [verdict, failures]))

    @cached_property
    def without_result(self) -> list[str]:
        """The contenders that failed every run on some data set."""
        table = self.table
        return table["contender"][table["failed"] == table["runs"]].unique().tolist()

    @cached_property
    def _merits(self) -> pd.DataFrame:
        """Data sets by contenders. Greater is better, and one with a failed run comes last."""
        table = self.table[~self.table["contender"].isin(self.without_result)]
        merits = table["test_mean"] * table["scoring"].map(sign_of)
        table = table.assign(merit=merits.round(12).where(table["failed"] == 0, -np.inf))
        return table.pivot(index="data", columns="contender", values="merit")[
            table["contender"].unique()
        ]

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Of the contenders that have a result on every data set: the mean rank, and on how many
        sets the mean score is above the baseline's, equal to it, and below it."""
        merits = self._merits
        has_rivals = merits.shape[1] > 1
        ranks, p_value = friedman(merits.to_numpy()) if has_rivals else (1.0, math.nan)
        table = pd.DataFrame(
            {"contender": merits.columns, "mean_rank": ranks, "friedman_p": p_value}
        )
        for name, compare in (("wins", merits.gt), ("ties", merits.eq), ("losses", merits.lt)):
            is_known = self.baseline in merits
            counts = compare(merits[self.baseline], axis=0).sum() if is_known else pd.Series()
            table[name] = (
                table["contender"].map(counts.drop(self.baseline, errors="ignore")).astype("Int64")
            )
        return table

    @property
    def has_ranks(self) -> bool:
        return len(self.scorings) > 1 and len(self.ranks) > 1

    @cached_property
    def critical_difference(self) -> float:
        """By Nemenyi's test, mean ranks at least this far apart differ."""
        return statistics.critical_difference(len(self.ranks), len(self.scorings))

    @cached_property
    def post_hoc(self) -> pd.DataFrame:
        """The p-value of Nemenyi's test for each pair of contenders."""
        names = self.ranks["contender"].tolist()
        ranks = self.ranks["mean_rank"].to_numpy()
        return pd.DataFrame(statistics.nemenyi(ranks, len(self.scorings)), names, names)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The mean held-out scores: a row per data set, and a column per contender."""
        table = self.table
        wide = table.pivot(index="data", columns="contender", values="test_mean")
        return wide.loc[table["data"].unique(), table["contender"].unique()]

    @cached_property
    def by_trial(self) -> pd.DataFrame:
        """What optimizers control: a row per data set and contender, with the mean best CV score
        after some numbers of trials, and at the end its paired difference from the space's first
        optimizer, or the baseline's. Empty unless there are several optimizers."""
        runs = self.runs.assign(contender=contender_names(self.runs))
        runs = runs[(runs["optimizer"] != "none") & (runs["status"] == "ok")]
        if runs["optimizer"].nunique() < 2:
            return pd.DataFrame()
        budget = max(len(self.curves[row]) for row in runs.index)
        counts = list(dict.fromkeys(math.ceil(share * budget) for share in _SHARES_OF_BUDGET))
        for count in counts:
            runs[count] = [self.curves[row][:count][-1] for row in runs.index]
        preferred = set(runs["optimizer"][runs["contender"] == self.baseline])
        rows = []
        for (data, space), part in runs.groupby(["data", "space"], sort=False):
            finals = part.pivot(index="repeat", columns="optimizer", values=budget)
            rival = next(iter(preferred & set(finals)), part["optimizer"].iloc[0])
            for (name, optimizer), own in part.groupby(["contender", "optimizer"], sort=False):
                differences = (
                    [] if optimizer == rival else (finals[optimizer] - finals[rival]).dropna()
                )
                mean, reach, _ = corrected_t_test(differences, 0)
                test = {"difference": mean, "ci_low": mean - reach, "ci_high": mean + reach}
                rows.append(
                    {"data": data, "space": space, "contender": name, **own[counts].mean(), **test}
                )
        return pd.DataFrame(rows)

    @property
    def conclusion(self) -> str:
        return comparison_text.conclusion(self)

    @cached_property
    def troubles(self) -> list[str]:
        """A notice for each reason why runs failed, and for each contender with lesser troubles."""
        runs, notices = self.runs.assign(contender=contender_names(self.runs)), []
        for reason, own in runs[runs["status"] != "ok"].groupby("reason", sort=False):
            where = own.groupby("contender", sort=False)["data"].unique()
            places = "; ".join(f"{name} on {', '.join(data)}" for name, data in where.items())
            notices.append(f"{len(own)} run(s) failed ({places}): {reason}")
        if len(notices) > _MOST_REASONS:
            notices[_MOST_REASONS:] = ["runs.csv gives the reasons for further failed runs"]
        for (data, name), own in runs.groupby(["data", "contender"], sort=False):
            if n_short := (own.get("n_fitted", own["n_train"]) < own["n_train"]).sum():
                count = f"{n_short} of {len(own)} runs of {name}"
                notices.append(
                    f"{data}: the time limit left {count} only a part of the training rows"
                )
            for column, what in (("failed_trials", "failed"), ("capped_trials", "were capped")):
                if total := own[column].sum() if column in own else 0:
                    count = f"{total:.0f} of {own['n_trials'].sum():.0f} trials"
                    notices.append(f"{data}: {count} of {name} {what}")
        return notices

    def summary_table(self) -> TextTable:
        """`summary` with the ranks, ready to print in any format."""
        return comparison_text.summary_table(self)

    def text_tables(self) -> list[TextTable]:
        """`table`, and where they apply `by_trial` and `post_hoc`, ready to print in any format."""
        return comparison_text.detailed_tables(self)

    def files(self) -> dict[str, str]:
        """The content of a comparison's folder. `results.json` marks it as finished."""
        tables, summary = self.text_tables(), self.summary_table()
        return {
            "runs.csv": as_csv(self.runs),
            "summary.md": summary.markdown(),
            "summary.tex": summary.latex(),
            "summary.csv": as_csv(self._summary_with_ranks()),
            "table.md": "\n".join(table.markdown() for table in tables),
            "table.tex": "\n".join(table.latex() for table in tables),
            "table.csv": as_csv(self.table),
            "results.json": as_json_text(self._as_json()),
        }

    def _summary_with_ranks(self) -> pd.DataFrame:
        ranks = self.ranks.set_index("contender")[["mean_rank", "wins", "ties", "losses"]].astype(
            float
        )
        table = pd.concat([self.summary, ranks.T] if self.has_ranks else [self.summary])
        best = self.table[self.table["best"]].groupby("data")["contender"].agg("; ".join)
        for name, values in (("best", best), ("scoring", self.scorings)):
            table.insert(table.shape[1], name, table.index.map(values), allow_duplicates=True)
        return table.reset_index(names="data", allow_duplicates=True)

    def _as_json(self) -> dict[str, Any]:
        runs = self.runs.astype(object).where(self.runs.notna(), None)
        curves = [
            [None if math.isnan(score) else score for score in curve] for curve in self.curves
        ]
        return {"runs": runs.to_dict("list"), "curves": curves, "notices": self.notices}


def read_comparison(folder: str | Path) -> Comparison:
    """A finished comparison's folder."""
    manifest, path = read_manifest(Path(folder), MANIFEST), Path(folder) / "results.json"
    if not path.exists():
        raise InputError(f"the comparison in {folder} has not finished: resume it first")
    results = read_json(path)
    try:
        curves = [np.array(curve, dtype=float).tolist() for curve in results["curves"]]
        settings = [manifest[name] for name in ("baseline", "scoring", "has_fixed_split")]
        comparison = Comparison(pd.DataFrame(results["runs"]), curves, *settings)
        comparison.notices = results.get("notices", [])
        return comparison
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged") from error
