"""The command line, timed as whole processes."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
from benchmark_data import load_matrix, source_of
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from speed import peers
from speed.timing import JOBS, header, row, timed
from tuner import load_model


class Finished(NamedTuple):
    seconds: float
    megabytes: float  # the peak, over the process and its workers
    report_seconds: float  # from result.json to report.html
    reached: float | None  # when the log first held a score as good as the goal


def tuner(*arguments: Any, out: Path | None = None, goal: float | None = None) -> Finished:
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            sys.executable,
            "-m",
            "tuner",
            *map(str, arguments),
            *(["--out", out] if out else []),
        ]
        start, peak, reached = time.perf_counter(), 0, None
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = psutil.Popen(command, cwd=scratch, **quiet)
        while process.poll() is None:
            if goal is None:
                peak = max(peak, _memory(process))
            elif reached is None and out and _best_logged(out) >= goal - 1e-9:
                reached = time.perf_counter() - start
                process.terminate()
            time.sleep(0.05)
        if process.returncode and reached is None:
            raise RuntimeError(f"failed: {command}")
        return Finished(
            time.perf_counter() - start, peak / 2**20, _report_seconds(Path(scratch)), reached
        )


def _report_seconds(folder: Path) -> float:
    reports = [(page, page.with_name("result.json")) for page in folder.glob("runs/*/report.html")]
    return sum((a.stat().st_mtime - b.stat().st_mtime for a, b in reports if b.exists()), 0.0)


def _memory(process: psutil.Process) -> int:
    try:
        return sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0


def _best_logged(run: Path) -> float:
    log = run / "trials.jsonl"
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return max((json.loads(line)["score"] or 0 for line in lines), default=0)


def commands(folder: Path, only: list[str] | None) -> None:
    """The median of three runs of each."""
    orl = ["search", folder / "orl", "--train-per-class", 5]
    pair, plain = ["--trials", 200, "--no-report"], ["--space", "improved_gaussian"]
    cases = {
        "--help": ["--help"],
        "search": ["search"],
        "search orl --train-per-class 5": orl,
        "the same with --space improved_gaussian": [*orl, *plain],
        "search wine with that space and 200 trials": ["search", "wine", *plain, *pair],
        "compare of 4 such searches on wine": ["compare", "wine", "--repeats", 2, *pair],
        "search digits with that space and 200 trials": ["search", *plain, *pair],
        "compare of 4 such searches on digits": ["compare", "digits", "--repeats", 2, *pair],
    }
    header("Command", "Seconds", "Peak MB", "Of which the report, s")
    for label, arguments in cases.items():
        if only and label not in only:
            continue
        middle = sorted(tuner(*arguments) for _ in range(3))[1]
        row(label, *middle[:3])
    if not only:
        row("compare", *tuner("compare")[:2], "")


def start(folder: Path, only: list[str] | None) -> None:
    """Searches of one trial with no report, and `predict`, against the imports. The least of 5."""
    imports = [sys.executable, "-c", "import sklearn, pandas, numba"]
    floor = min(timed(subprocess.run, imports, check=True)[0] for _ in range(5))
    header("Command", "Seconds", "Over the imports")
    row("importing scikit-learn, pandas and Numba", floor, "")
    with tempfile.TemporaryDirectory() as scratch:
        table, run = folder / "tables/sonar.csv", Path(scratch, "run")
        tuner("search", table, "--trials", 1, out=run)
        cases = {
            f"search {Path(data).name}": ["search", data, "--trials", 1, "--no-report"]
            for data in ("iris", "breast_cancer", table, "digits")
        }
        for label, arguments in (cases | {"predict": ["predict", run, table]}).items():
            command = [sys.executable, "-m", "tuner", *map(str, arguments)]
            options = {"cwd": scratch, "capture_output": True, "check": True}
            seconds = min(timed(subprocess.run, command, **options)[0] for _ in range(5))
            row(label, seconds, f"{seconds / floor:.2f}x")


def race(folder: Path, only: list[str] | None) -> None:
    """From our command's start to the best score that TPE finds in 100 trials.

    Both have the same rows, folds, scaling and kernel. TPE's time leaves out its start-up.
    """
    header(
        "Data",
        "TPE's best",
        "Its 100 trials, s",
        "Until its best, s",
        "Ours, s",
        "Sooner than the 100",
        "Than its best",
    )
    for name in only or ["orl", "spambase", "letter"]:
        with tempfile.TemporaryDirectory() as scratch:
            arguments = _race_arguments(name, folder, Path(scratch))
            tuner(*arguments, "--trials", 1, out=Path(scratch, "folds"))
            task, pipeline = _same_task(name, folder, Path(scratch, "folds"))
            seconds, study = timed(peers.optuna_tpe, task, 100, pipeline)
            until = (
                study.best_trial.datetime_complete - study.trials[0].datetime_start
            ).total_seconds()
            ours = tuner(
                *arguments, "--trials", 1000, out=Path(scratch, "run"), goal=study.best_value
            )
        ratios = [f"{t / ours.reached:.1f}x" if ours.reached else "-" for t in (seconds, until)]
        row(
            name,
            f"{study.best_value:.4f}",
            seconds,
            until,
            ours.reached or "not in 1,000 trials",
            *ratios,
        )


def _race_arguments(name: str, folder: Path, scratch: Path) -> list[Any]:
    source, target = source_of(name, folder)
    if name == "letter":
        pd.read_csv(source, nrows=5000).to_csv(source := str(scratch / "letter.csv"), index=False)
    extra = ["--train-per-class", 5] if name == "orl" else ["--target", target] if target else []
    return ["search", source, *extra, "--space", "gaussian", "--jobs", JOBS, "--no-report"]


def _same_task(name: str, folder: Path, run: Path) -> tuple[peers.Task, Pipeline]:
    X, y = load_matrix(name, folder)
    ids, folds = pd.read_csv(run / "folds.csv").to_numpy().T
    task = peers.Task(X, y) if name == "orl" else peers.Task(X[ids], y[ids])
    task.folds = [(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in range(5)]
    pipeline = task.pipeline(SVC())
    if name != "orl":
        pipeline.set_params(scale=load_model(run)["columns"])
    return task, pipeline
