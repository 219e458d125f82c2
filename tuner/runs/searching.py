"""One search, from data to a run folder."""

import dataclasses
import math
import os
import time
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuner.data.loading import Source, holds_images
from tuner.errors import InputError
from tuner.files import as_csv, write_atomically, write_json
from tuner.model import Answers
from tuner.optimizers import OptimizerLike
from tuner.runs import evaluation
from tuner.runs.baseline import untuned
from tuner.runs.model_space import ModelSpace
from tuner.runs.options import Options
from tuner.runs.problem import make_problem, read_data
from tuner.runs.space_files import load_space
from tuner.runs.storage import save_model
from tuner.runs.tuning import Tuning
from tuner.study.folder import Folder, TrialLog, check_usable
from tuner.study.job import single_threaded
from tuner.study.loop import Callback, Result


def search(
    data: Source = "digits",
    *,
    space: str | Path | ModelSpace | None = None,
    optimizer: OptimizerLike = "aga",
    out: str | Path | None = None,
    resume: bool = False,
    refit_all: bool = False,
    report: bool = True,
    callback: Callback | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What ``python -m tuner search`` does, with the same options. Returns `result.json`."""
    job = Search(data, space, optimizer, Options(**options), out, resume=resume)
    summary = job.run(refit_all=refit_all, callback=callback)
    if report:
        from tuner.report import write_report

        write_report(job.out)
    return summary


def new_folder(stem: str) -> Path:
    """A name under ./runs that no other run has, nor one started in the same second."""
    stamp = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid() % 1000:03}"
    names = (Path("runs", f"{stamp}-{n}" if n else stamp) for n in count())
    return next(path for path in names if not os.path.lexists(path))


class Search:
    """Reads and checks everything when made. Nothing is written before `run`."""

    def __init__(
        self,
        source: Source,
        space: str | Path | ModelSpace | None,
        optimizer: OptimizerLike,
        options: Options,
        out: str | Path | None,
        *,
        resume: bool,
    ) -> None:
        self._start, self._options, self._resume = time.perf_counter(), options, resume
        if out is not None:
            check_usable(Path(out), resume=resume)
        elif resume:
            raise InputError("--resume needs the folder of the run, as --out")
        space = space or ("faces" if holds_images(source) else "improved_gaussian")
        self.space = space if isinstance(space, ModelSpace) else load_space(space)
        self.data, test = read_data(source, options, regression=self.space.is_regression)
        self.problem = make_problem(self.data, test, options, options.seed)
        self.tuning = Tuning(self.problem, self.space, optimizer, options, options.seed)
        self.notices = [*self.data.notes, *self.problem.notices, *self.tuning.notices]
        self.out = Path(out) if out is not None else new_folder(Path(self.data.name).stem)

    def run(self, *, refit_all: bool = False, callback: Callback | None = None) -> dict[str, Any]:
        problem, options = self.problem, self._options
        notes = {
            "data": self.data.name,
            "space_name": self.space.name,
            "trials": options.trials,
            "n_folds": int(problem.folds.max()) + 1,
            "layout": dataclasses.asdict(self.data.layout),
            "import_folder": self.space.folder,
        }
        with Folder(self.out, self.tuning.identity(), notes, resume=self._resume) as folder:
            folds = pd.DataFrame({"id": problem.train.ids, "fold": problem.folds})
            write_atomically(folder.path / "folds.csv", as_csv(folds))
            with closing(TrialLog(folder)) as log:
                result = self.tuning.run(log, callback)
            with single_threaded():
                return self._finish(result, refit_all)

    def _finish(self, result: Result, refit_all: bool) -> dict[str, Any]:
        """Score the winner on the held-out rows, which nothing has looked at until now."""
        train, test, params = self.problem.train, self.problem.test, result.best_params
        model = self.tuning.fit(params, train)
        answers = Answers(model, test.X)
        summary = self._summary(result, answers) | {"refit_all": refit_all}
        curve = evaluation.kernel_curve(model)
        if refit_all:
            model = self.tuning.fit(params, self.problem.all_rows())
        if calibration := self.tuning.calibration(params):
            model.calibration_ = calibration

        # result.json marks a finished run, so it goes first and comes back last.
        (self.out / "result.json").unlink(missing_ok=True)
        write_atomically(self.out / "trials.csv", as_csv(result.trials))
        predictions = {"id": test.ids, "truth": test.y, "prediction": answers.predictions}
        write_atomically(self.out / "predictions.csv", as_csv(pd.DataFrame(predictions)))
        write_json(self.out / "kernel.json", curve or {})
        if train.layout.image_shape:
            is_right = answers.predictions.astype(str) == test.y.astype(str)
            write_atomically(
                self.out / "faces.npz", evaluation.face_pictures(train, test, is_right)
            )
        save_model(self.out, model)
        summary["seconds"] = round(time.perf_counter() - self._start, 3)
        write_json(self.out / "result.json", summary)
        return summary

    def _summary(self, result: Result, answers: Answers) -> dict[str, Any]:
        problem, best = self.problem, result.best
        baseline = untuned(self.data.layout, self.space)
        summary = {
            "best_params": best.to_record()["params"],
            "best_trial": best.number,
            "scoring": problem.scoring.name,
            "positive": problem.scoring.positive,
            "cv_score": best.score,
            "cv_std": float(np.std(best.outcome.fold_scores, ddof=1)),
            **evaluation.held_out_summary(problem, answers),
            "baseline": baseline.name,
            "baseline_score": self._baseline_score(baseline.estimator),
            "on_edge": self.tuning.edges(best.params),
            "n_trials": len(result.history),
            "stop_reason": result.stop_reason,
            "n_train": len(problem.train),
            "n_test": len(problem.test),
            "n_features": self.data.n_features,
            "run": str(self.out),
        }
        return {
            k: None if isinstance(v, float) and not math.isfinite(v) else v
            for k, v in summary.items()
        }

    def _baseline_score(self, model: Any) -> float:
        try:
            return self.problem.test_score(model.fit(self.problem.train.X, self.problem.train.y))
        except (AttributeError, ValueError):  # such as a metric that needs probabilities
            return math.nan
