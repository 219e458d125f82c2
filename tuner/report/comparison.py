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
from tuner.report.statistics import LEVEL, corrected_t_test, friedman, holm
from tuner.scoring.metrics import format_score, is_share
from tuner.study.folder import read_manifest
from tuner.text import TextTable


def contender_names(runs: pd.DataFrame) -> pd.Series:
    """The space, the optimizer or both: whichever tells the contenders apart."""
    is_tuned = runs["optimizer"] != "none"
    n_spaces, n_optimizers = runs.loc[is_tuned, ["space", "optimizer"]].nunique()
    names = runs["space"] + " / " + runs["optimizer"] if n_spaces > 1 else runs["optimizer"]
    return names.where(is_tuned & (n_optimizers > 1), runs["space"])


@dataclass
class Comparison:
    """`runs` has a row per run, `table` one per data set and contender, `ranks` one per contender.

    `curves` holds each run's best CV score after each trial.
    """

    runs: pd.DataFrame
    curves: list[list[float]] = field(repr=False)
    baseline: str
    scoring: str
    has_fixed_split: bool = False
    notices: list[str] = field(default_factory=list)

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
        if self.has_fixed_split:  # repeats then tell nothing of how scores vary with the test rows
            tests[["half_width", "p_value"]] = math.nan
        table["difference"] = tests["mean"]
        table["ci_low"] = tests["mean"] - tests["half_width"]
        table["ci_high"] = tests["mean"] + tests["half_width"]
        table["p_value"], table["p_holm"] = tests["p_value"], holm(tests["p_value"])
        table["verdict"] = [self._verdict(row) for row in table.itertuples()]
        whole = table["test_mean"].where(table["failed"] == 0).round(12)
        return table.assign(best=whole == whole.max())

    def _verdict(self, row: Any) -> str:
        failures = f"{row.failed} of {row.runs} runs failed" if row.failed else ""
        if row.contender == self.baseline:
            verdict = "baseline"
        elif math.isnan(row.p_holm):
            verdict = "" if math.isnan(row.difference) else "untested: one split"
        elif row.p_holm < LEVEL:
            verdict = "better" if row.difference > 0 else "worse"
        else:
            bound = max(-row.ci_low, row.ci_high)
            points = " points" * is_share(self.scoring)
            verdict = (
                f"inconclusive within ±{format_score(bound, self.scoring, unit=False)}{points}"
            )
        return "; ".join(filter(None, [verdict, failures]))

    @cached_property
    def without_result(self) -> list[str]:
        """The contenders that failed every run on some data set."""
        table = self.table
        return table["contender"][table["failed"] == table["runs"]].unique().tolist()

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Mean ranks over the data sets, of the contenders that have a result on all of them.

        One with a failed run comes last on that data set.
        """
        table = self.table[~self.table["contender"].isin(self.without_result)]
        table = table.assign(score=table["test_mean"].where(table["failed"] == 0, -np.inf))
        names = table["contender"].unique()
        scores = table.pivot(index="data", columns="contender", values="score")[names]
        ranks, p_value = friedman(scores.to_numpy()) if len(names) > 1 else (1.0, math.nan)
        return pd.DataFrame({"contender": names, "mean_rank": ranks, "friedman_p": p_value})

    def text_tables(self) -> list[TextTable]:
        """The table, and with several data sets the ranks, ready to print in any format."""
        header = ["Data", "Contender", "Held-out", "CV", "Trials", "To best", "Seconds"]
        main = TextTable(
            [*header, "Difference [95% CI]", "Verdict"],
            [self._cells(row) for row in self.table.itertuples()],
            numeric=range(2, 8),
            bold=[(int(row), 2) for row in np.flatnonzero(self.table["best"])],
            caption=self._caption(),
        )
        if (n_sets := self.table["data"].nunique()) < 2 or len(self.ranks) < 2:
            return [main]
        p_value = self.ranks["friedman_p"][0]
        finding = "the ranks differ" if p_value < LEVEL else "inconclusive"
        rows = [[row.contender, f"{row.mean_rank:.2f}"] for row in self.ranks.itertuples()]
        caption = f"Mean rank over {n_sets} data sets; 1 is best. "
        caption += f"Friedman test: p = {p_value:.2g}, {finding}."
        if self.without_result:
            caption += f" Left out, for want of results: {', '.join(self.without_result)}."
        return [main, TextTable(["Contender", "Mean rank"], rows, numeric=[1], caption=caption)]

    def _cells(self, row: Any) -> list[str]:
        def score(value: float, sign: str = "") -> str:
            return format_score(value, self.scoring, unit=False, sign=sign)

        if row.failed == row.runs:
            return [row.data, row.contender, "failed", *[""] * 5, row.verdict]
        spread = "" if math.isnan(row.test_std) else f" ± {score(row.test_std)}"
        difference = "" if math.isnan(row.difference) else score(row.difference, "+")
        if not math.isnan(row.ci_low):
            difference += f" [{score(row.ci_low, '+')}, {score(row.ci_high, '+')}]"
        return [
            row.data, row.contender, score(row.test_mean) + spread, score(row.cv_score),
            f"{row.trials:.0f}", f"{row.trials_to_best:.0f}", f"{row.seconds:.2f}", difference,
            row.verdict,
        ]  # fmt: skip

    def _caption(self) -> str:
        n_repeats, unit = self.runs["repeat"].nunique(), " in %" * is_share(self.scoring)
        repeats = "searches on one fixed split" if self.has_fixed_split else "random splits"
        test = "" if self.has_fixed_split else (
            ", by Nadeau and Bengio's corrected t-test; "
            "verdicts use Holm's adjustment, intervals do not"
        )  # fmt: skip
        return (
            f"Held-out {self.scoring}{unit}: mean ± standard deviation over {n_repeats} {repeats}, "
            f"with the best in bold. Differences are from {self.baseline}{test}."
        )

    def files(self) -> dict[str, str]:
        """The content of a comparison's folder. `results.json` marks it as finished."""
        tables = self.text_tables()
        return {
            "runs.csv": as_csv(self.runs),
            "table.md": "\n".join(table.markdown() for table in tables),
            "table.tex": "\n".join(table.latex() for table in tables),
            "table.csv": as_csv(self.table),
            "results.json": as_json_text(self._as_json()),
        }

    def _as_json(self) -> dict[str, Any]:
        runs = self.runs.astype(object).where(self.runs.notna(), None)
        curves = [
            [None if math.isnan(score) else score for score in curve] for curve in self.curves
        ]
        return {"runs": runs.to_dict("list"), "curves": curves, "notices": self.notices}


def read_comparison(folder: str | Path) -> Comparison:
    """A finished comparison's folder."""
    manifest, path = read_manifest(Path(folder), "comparison.json"), Path(folder) / "results.json"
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
