"""`compare`: many searches on equal terms, for data sets x spaces x optimizers x repeats."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tuner.data.loading import BUNDLED
from tuner.errors import InputError, listing
from tuner.models.baseline import untuned_svm
from tuner.models.model_space import ModelSpace
from tuner.optimizers import OptimizerLike
from tuner.report import write_report
from tuner.report.comparison import MANIFEST, Comparison, contender_names
from tuner.runs.clock import Clock
from tuner.runs.contenders import contenders, default_contenders, named_optimizers
from tuner.runs.data_sets import PER_DATA_SET, DataSet, read_all
from tuner.runs.observer import Observer
from tuner.runs.options import Options
from tuner.runs.planning import Plan, plan_search
from tuner.runs.problem import make_problem
from tuner.runs.rounds import run_rounds
from tuner.runs.tuning import conclude
from tuner.study.folder import check_usable, logged_trials, open_folder
from tuner.study.job import Done, Failure, Job, Task
from tuner.study.workers import Placement, start_workers
from tuner.threads import filters_restored

_RUNS_IN_FLIGHT = 32  # on a cluster, whose workers they keep busy between them
_FROM_RESULT = ("cv_score", "test_score", "n_trials", "n_train", "n_test", "n_fitted")
_COLUMNS = (
    "cv_score", "test_score", "seconds", "n_trials", "trials_to_best", "n_train", "n_test",
    "failed_trials", "capped_trials", "status", "reason", "n_fitted",
)  # fmt: skip


class _Entry(NamedTuple):
    """One contender on one data set. It is searched once in each repeat."""

    data: DataSet
    model: ModelSpace
    optimizer_name: str
    optimizer: OptimizerLike

    def plan(self, options: Options, repeat: int) -> Plan:
        options = options.replace(optimizer=self.optimizer, seed=options.seed + repeat)
        options = options.replace(ensemble=1) if self.model.is_untuned else options
        options = options.replace(scoring=self.data.scoring)
        return plan_search(
            make_problem(self.data.rows, self.data.test, options), self.model, options
        )


@filters_restored()
def compare(
    data: Any = BUNDLED,
    *,
    spaces: Any = (),
    kernels: Any = (),
    optimizers: Any = None,
    repeats: int = 10,
    baseline: str | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    report: bool = True,
    observer: Observer | None = None,
    **options: Any,
) -> Comparison:
    """Search with every contender on the same splits, folds and budget, and compare the results.

    Parameters
    ----------
    data : path, name, DataFrame or (X, y); a list of them; or a dict from names to them
    spaces : list of names or files, or a dict from names to those or to (estimator, ranges)
    kernels : list of names, ``module:Class`` or kernel objects
    optimizers : list of names, or a dict from names to subclasses of `Optimizer`; by default aga
    repeats : int
        Repeat r splits the data and searches with the seed ``seed + r``.
    baseline : str, optional
        The contender that others are set against; by default the first.
    out : path, optional
        A new folder for the tables, the report and every run's trials.
    **options
        Those of the command line: `trials` (200), `target`, `cv`, `scoring`, `jobs` and so on.
        `target`, `task` and `scoring` may be lists.
    """
    options.setdefault("trials", 200)
    several = {name: options.pop(name, None) for name in PER_DATA_SET}
    settings, observer = Options.of(options), observer or Observer()
    check_usable(out, resume=resume, manifest=MANIFEST)
    if repeats < 1:
        raise InputError(f"--repeats must be at least 1, not {repeats}")
    models, kinds = (
        contenders(spaces, kernels),
        named_optimizers("aga" if optimizers is None else optimizers),
    )
    datasets = read_all(data, settings, several, next(filter(None, (m.task for m in models)), None))
    tasks = {one.task for one in datasets}
    models = models or default_contenders(tasks, has_optimizers=len(kinds) > 1)
    entries = []
    for one in datasets:
        entries += [_Entry(one, model, *pair) for model in models for pair in kinds.items()]
        untuned = untuned_svm(one.task, models[0])
        untuned = untuned.replace(name="untuned SVM") if len(tasks) > 1 else untuned
        entries.append(_Entry(one, untuned, "none", "grid"))
    runs = pd.DataFrame(
        [(e.data.name, e.model.name, e.optimizer_name, r) for r in range(repeats) for e in entries],
        columns=["data", "space", "optimizer", "repeat"],
    )
    baseline = _find_baseline(runs, baseline)

    # Planning each entry once finds mistakes early, and gives what a resume must match.
    identities, scorings, notices = {}, {}, []
    for entry in entries:
        plan = entry.plan(settings, 0)
        identities[f"{entry.data.name}, {entry.model.name}, {entry.optimizer_name}:"] = (
            plan.identity
        )
        scorings[entry.data.name] = plan.problem.metric.name
        notices += [
            f"{entry.data.name}: {notice}"
            for notice in (*plan.problem.notices, *entry.model.notices)
        ]
    identity = {"contenders": list(identities), "settings": identities}
    has_own_split = settings.test is not None or bool(settings.train_per_class)
    is_fixed = {one.name: has_own_split or one.rows.times is not None for one in datasets}
    notes: dict[str, Any] = {
        "baseline": baseline,
        "scoring": scorings[datasets[0].name],
        "has_fixed_split": all(is_fixed.values()),
    }

    with open_folder(out, identity, notes, resume=resume, manifest=MANIFEST) as folder:
        path = folder.path if folder else None
        if path:
            _check_budget(path, repeats, settings.stops().n_trials)
        for one in datasets:
            observer.has_read(one.rows)
        notices = [*dict.fromkeys(notices), *(folder.notices if folder else ())]
        for notice in notices:
            observer.notice(notice)
        observer.begin(path, notes["scoring"])
        observer.phase(len(runs), "runs")
        records = {}
        for number, value, _ in _run_all(entries, repeats, settings, path):
            records[number] = value._asdict() if isinstance(value, Failure) else value
            observer.step()
        ordered = [records[number] for number in range(len(runs))]
        results = pd.DataFrame(ordered, columns=_COLUMNS)
        if (results["status"] != "ok").all():
            raise InputError(f"every run failed. The first: {results['reason'][0]}")
        curves = [record.get("curve", []) for record in ordered]
        runs = pd.concat([runs, results], axis=1)
        runs = runs.assign(
            scoring=runs["data"].map(scorings), fixed_split=runs["data"].map(is_fixed)
        )
        comparison = Comparison(runs, curves, **notes)
        comparison.notices = notices + comparison.troubles
        if folder:
            folder.finish(comparison.files())
    for notice in comparison.troubles:
        observer.notice(notice)
    if out is not None and report:
        write_report(out)
    return comparison


def _run_all(
    entries: list[_Entry], repeats: int, options: Options, out: Path | None
) -> Iterator[Done]:
    """Each run's record as it ends. Runs go side by side, with one job each."""
    backend, n_jobs = options.placement("processes").resolve()
    scheduler = options.scheduler or getattr(backend, "client", None)
    with ExitStack() as stack:
        if scheduler is not None:
            from tuner.study.cluster import connected

            scheduler, n_jobs = stack.enter_context(connected(scheduler)), _RUNS_IN_FLIGHT
        # Where trials go to other processes anyway, threads are enough to drive the runs.
        is_driving = scheduler is not None or options.trial_time_limit is not None
        tasks = [Task(n, divmod(n, len(entries))) for n in range(repeats * len(entries))]
        placement = Placement(min(n_jobs, len(tasks)), "threads" if is_driving else "processes")
        options = options.replace(jobs=1, scheduler=scheduler)
        job = Job(partial(_run, entries, options, out))
        workers = stack.enter_context(start_workers(job, placement, is_local=True))
        yield from workers.run(tasks, math.inf)


def _run(
    entries: list[_Entry], options: Options, out: Path | None, repeat: int, position: int
) -> dict[str, Any]:
    """One search, as a row of `runs.csv` and a curve of its best score by trial."""
    clock, entry = Clock(options.time_limit), entries[position]
    plan = entry.plan(options, repeat)
    clock.expect(plan.rounds, plan.n_models, len(plan.whole.train))
    path = out and out / "runs" / f"repeat-{repeat}" / str(position)
    notes = {"data": entry.data.name, "space_name": entry.model.name}
    with open_folder(path, plan.identity, notes, resume=bool(path)) as folder:
        verdict = run_rounds(plan, folder, clock, Observer(), None)
    result: Mapping[str, Any] = conclude(verdict, clock).result
    if result["test_score"] is None:
        raise InputError(result["notices"][-1])
    counts = result["trial_counts"]
    sign = plan.problem.metric.sign
    curve = sign * np.fmax.accumulate([sign * trial.score for trial in verdict.study.history])
    return {name: result[name] for name in _FROM_RESULT} | {
        "seconds": clock.elapsed + verdict.study.replayed_seconds,
        "trials_to_best": int(np.argmax(curve == curve[-1])) + 1,
        "failed_trials": sum(counts.get(status, 0) for status in ("failed", "timeout", "crashed")),
        "capped_trials": counts.get("capped", 0),
        "curve": curve.tolist(),
        "status": "ok",
        "reason": "",
    }


def _check_budget(out: Path, repeats: int, trials: int) -> None:
    """A smaller budget would fail the runs that have gone past it, or drop their results."""
    if (out / "runs" / f"repeat-{repeats}").exists():
        raise InputError("the comparison already has more repeats: ask for no fewer")
    logs = out.glob("runs/*/*/trials.jsonl")
    counts = (sum(t.promoted_from is None for t in logged_trials(log.parent)) for log in logs)
    most = max(counts, default=0)
    if most > trials:
        raise InputError(f"some runs already have {most} trials: ask for no fewer")


def _find_baseline(runs: pd.DataFrame, wanted: str | None) -> str:
    names = contender_names(runs)
    if wanted is None:
        return str(names[0])
    short = Path(wanted).stem if wanted.endswith(".toml") else wanted.split(":")[-1]
    for column in (names, runs["space"], runs["optimizer"]):
        if len(matches := names[column.isin([wanted, short])]):
            return str(matches.iloc[0])
    raise InputError(f"the baseline {wanted!r} is none of {listing(names.unique(), 20)}")
