"""Many searches on equal terms: data sets x spaces x optimizers x repeats."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuner.data import Dataset
from tuner.data.dataset import listing
from tuner.data.loading import BUNDLED
from tuner.errors import InputError
from tuner.files import as_csv, write_atomically, write_json
from tuner.optimizers import Outcome, make_optimizer
from tuner.report.comparison import Comparison, contender_names
from tuner.runs.baseline import untuned
from tuner.runs.contenders import as_list, contenders
from tuner.runs.options import Options
from tuner.runs.problem import read_data
from tuner.runs.runner import Entry, Runner
from tuner.study.folder import Folder, check_usable

MANIFEST = "comparison.json"
TRIALS = 200


def compare(
    data: Any = BUNDLED,
    *,
    spaces: Any = (),
    kernels: Any = (),
    optimizers: Any = ("aga",),
    repeats: int = 10,
    baseline: str | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    report: bool = True,
    **options: Any,
) -> Comparison:
    """Search with every contender on the same splits, folds and budget, and compare the results.

    Parameters
    ----------
    data : path, name, DataFrame or (X, y); a list of them; or a dict from names to them
    spaces : list of names or files, or a dict from names to those or to (estimator, ranges)
    kernels : list of names, ``module:Class`` or kernel objects
    optimizers : list of names, or a dict from names to subclasses of `Optimizer`
    repeats : int
        Repeat r splits the data and searches with the seed ``seed + r``.
    baseline : str, optional
        The contender that others are set against; by default the first.
    out : path, optional
        A new folder for the tables, the report and every run's trials.
    **options
        Those of the command line: `trials` (200), `target`, `cv`, `scoring`, `jobs` and so on.
    """
    options.setdefault("trials", TRIALS)
    settings = Options(**options)
    job = Comparing(data, spaces, kernels, optimizers, repeats, baseline, settings, out, resume)
    comparison = job.run()
    if out is not None and report:
        from tuner.report import write_report

        write_report(out)
    return comparison


class Comparing:
    """Reads and checks everything when made. Nothing is written before `run`."""

    def __init__(
        self,
        data: Any,
        spaces: Any,
        kernels: Any,
        optimizers: Any,
        repeats: int,
        baseline: str | None,
        options: Options,
        out: str | Path | None,
        resume: bool,
    ) -> None:
        self.out, self._resume, self._options = None if out is None else Path(out), resume, options
        if self.out is not None:
            check_usable(self.out, resume=resume, manifest=MANIFEST)
        elif resume:
            raise InputError("--resume needs the folder of the comparison, as --out")
        if repeats < 1:
            raise InputError(f"--repeats must be at least 1, not {repeats}")
        found = contenders(spaces, kernels)
        if not isinstance(optimizers, Mapping):
            optimizers = {getattr(o, "__name__", str(o)): o for o in as_list(optimizers)}
        if not optimizers:
            raise InputError("give at least one optimizer")
        for optimizer in optimizers.values():
            make_optimizer(optimizer, {"any": [0]})
        datasets = _read_all(data, options, regression=found[0].is_regression)
        self.datasets = [rows for rows, _ in datasets.values()]
        self.runs = [
            Entry(name, space, optimizer, repeat)
            for repeat in range(repeats)
            for name, (rows, _) in datasets.items()
            for space, optimizer in [
                *((space, optimizer) for space in found for optimizer in optimizers),
                (untuned(rows.layout, found[0]), "none"),
            ]
        ]
        _check_distinct([space.name for space in found], "spaces")
        self._runner = Runner(self.runs, datasets, dict(optimizers), options, self.out)
        self._frame = pd.DataFrame(
            [(run.data, run.space.name, run.optimizer, run.repeat) for run in self.runs],
            columns=["data", "space", "optimizer", "repeat"],
        )
        self._baseline = _find_baseline(self._frame, baseline)
        self.notices = [f"{name}: {note}" for name, (d, _) in datasets.items() for note in d.notes]
        self._identity = self._check_first_repeat()

    def _check_first_repeat(self) -> dict[str, Any]:
        """Set up each run once. That finds mistakes early, and gives what a resume must match."""
        identity = {}
        for run in (run for run in self.runs if not run.repeat):
            tuning = self._runner.tuning(run)
            identity[f"{run.data}, {run.space.name}, {run.optimizer}:"] = tuning.identity()
            self.notices += [f"{run.data}: {notice}" for notice in tuning.problem.notices]
        self.notices = list(dict.fromkeys(self.notices))
        self._scoring = tuning.problem.scoring.name
        return {"contenders": list(identity), "settings": identity}

    def run(self, on_run: Callable[[], Any] = lambda: None) -> Comparison:
        notes = {
            "baseline": self._baseline,
            "scoring": self._scoring,
            "has_fixed_split": self._options.test is not None
            or bool(self._options.train_per_class),
        }
        with ExitStack() as stack:
            if self.out is not None:
                folder = Folder(
                    self.out, self._identity, notes, resume=self._resume, manifest=MANIFEST
                )
                stack.enter_context(folder)
                self._check_budget(self.out)
            outcomes = {}
            for done in stack.enter_context(closing(self._runner.run_all())):
                outcomes[done.number] = done.outcome
                on_run()
            comparison = Comparison(*self._tabulate(outcomes), **notes)  # type: ignore[arg-type]
            if self.out is not None:
                write_atomically(self.out / "runs.csv", as_csv(comparison.runs))
                write_json(self.out / "results.json", comparison.to_json())
                comparison.write_tables(self.out)
        return comparison

    def _check_budget(self, out: Path) -> None:
        """A smaller budget would fail the runs that have gone past it, or drop their results."""
        if (out / "runs" / f"repeat-{self.runs[-1].repeat + 1}").exists():
            raise InputError("the comparison already has more repeats: ask for no fewer")
        logs = out.glob("runs/*/*/trials.jsonl")
        if (
            most := max((log.read_bytes().count(b"\n") for log in logs), default=0)
        ) > self._options.trials:
            raise InputError(f"some runs already have {most} trials: ask for no fewer")

    def _tabulate(self, outcomes: Mapping[int, Outcome]) -> tuple[pd.DataFrame, list[list[float]]]:
        rows, curves = [], []
        for _, outcome in sorted(outcomes.items()):
            numbers = dict(outcome.fold_details or {})
            curves.append(list(numbers.pop("curve", [])))
            row = {"test_score": outcome.score} | {
                name: value for name, (value,) in numbers.items()
            }
            rows.append(row | {"status": outcome.status, "reason": outcome.reason})
        columns = [
            "cv_score",
            "test_score",
            "seconds",
            "n_trials",
            "trials_to_best",
            "n_train",
            "n_test",
        ]
        results = pd.DataFrame(rows, columns=[*columns, "status", "reason"])
        if (results["status"] != "ok").all():
            raise InputError(f"every run failed. The first: {results['reason'][0]}")
        return pd.concat([self._frame, results], axis=1), curves


def _read_all(
    data: Any, options: Options, *, regression: bool
) -> dict[str, tuple[Dataset, Dataset | None]]:
    is_pair = isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) >= 2
    sources = (
        list(data.values()) if isinstance(data, Mapping) else [data] if is_pair else as_list(data)
    )
    if not sources or (options.test is not None and len(sources) > 1):
        raise InputError("give one data set with --test, or any number without it")
    read = [read_data(source, options, regression=regression) for source in sources]
    names = [str(name) for name in data] if isinstance(data, Mapping) else [d.name for d, _ in read]
    if len(set(names)) < len(names) and all(isinstance(source, str | Path) for source in sources):
        names = [str(source) for source in sources]
    _check_distinct(names, "data sets")
    return dict(zip(names, read, strict=True))


def _check_distinct(names: list[str], what: str) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} {what} are called {name!r}: give each its own name")


def _find_baseline(runs: pd.DataFrame, wanted: str | None) -> str:
    names = contender_names(runs)
    if wanted is None:
        return str(names[0])
    short = Path(wanted).stem if wanted.endswith(".toml") else wanted.split(":")[-1]
    for column in (names, runs["space"], runs["optimizer"]):
        if len(matches := names[column.isin([wanted, short])]):
            return str(matches.iloc[0])
    raise InputError(f"the baseline {wanted!r} is none of {listing(names.unique(), 20)}")
