"""`search`: from data to a run folder."""

import dataclasses
import time
from pathlib import Path
from typing import Any

from tuner.data.loading import Source
from tuner.errors import InputError
from tuner.files import as_csv, as_json_text
from tuner.models.baseline import untuned
from tuner.models.model_space import ModelSpace
from tuner.models.space_files import as_model_space
from tuner.report import write_report
from tuner.report.result import SearchResult
from tuner.runs import evaluation, storage
from tuner.runs.observer import Observer
from tuner.runs.options import Options
from tuner.runs.problem import Problem, default_space, make_problem, read_data
from tuner.runs.tuning import Tuned, fit_candidate, held_out_score, plan_search, run_search
from tuner.study.folder import Folder, check_usable, new_folder
from tuner.study.loop import Callback
from tuner.study.threads import filters_restored, single_threaded
from tuner.study.trials import Trial


@filters_restored()
def search(
    data: Source = "digits",
    *,
    space: Any = None,
    out: str | Path | None = None,
    resume: bool = False,
    refit_all: bool = False,
    report: bool = True,
    callback: Callback | None = None,
    observer: Observer | None = None,
    **options: Any,
) -> SearchResult:
    """What ``python -m tuner search`` does, with the same options. Returns `result.json`."""
    start, settings, watcher = time.perf_counter(), Options.of(options), observer or Observer()
    check_usable(out, resume=resume)
    model = None if space is None else as_model_space(space)
    rows, test = read_data(data, settings, model.task if model else None)
    model = model or as_model_space(default_space(rows))
    problem = make_problem(rows, test, settings)
    plan = plan_search(problem, model, settings)
    out = new_folder(Path(rows.name).stem) if out is None else Path(out)
    notes = {
        "data": rows.name,
        "space_name": model.name,
        "trials": settings.trials,
        "positive": problem.metric.positive,
        "notices": plan.notices,
        "n_folds": len(problem.splits),
        "layout": rows.schema.layout(),
        "import_folder": model.import_folder,
    }

    def on_trial(trial: Trial) -> bool | None:
        watcher.step(trial.score)
        return callback(trial) if callback else None

    with Folder(out, plan.identity, notes, resume=resume) as folder:
        watcher.has_read(rows)
        plan.notices.extend(folder.notices)
        if folder.earlier_result().get("refit_all") and not refit_all:
            refit_all = True
            plan.notices.append("the model is refitted on all rows, as it was before")
        for notice in plan.notices:
            watcher.notice(notice)
        watcher.begin(out, settings.trials, "trials", problem.metric.name)
        tuned = run_search(plan, folder, on_trial)
        result, pipeline, schema = tuned.result, tuned.pipeline, rows.schema
        result["baseline"], result["baseline_score"] = _baseline(problem, model, settings)
        with single_threaded():
            files = _files(problem, tuned)
        if refit_all:
            pipeline = fit_candidate(plan, tuned.study.best_params, problem.all_rows())
            schema = schema.knowing(problem.test.X)
        files[storage.MODEL_FILE] = storage.dumps(pipeline, schema)
        result["run"], result["refit_all"] = str(out), refit_all
        result["seconds"] = round(time.perf_counter() - start, 3)
        folder.finish(files | {"result.json": as_json_text(result)})
    for notice in result["notices"][len(plan.notices) :]:
        watcher.notice(notice)
    if report:
        write_report(out)
    return result


def _baseline(problem: Problem, rival: ModelSpace, options: Options) -> tuple[str, float | None]:
    model = untuned(rival)
    try:
        plan = plan_search(problem, model, dataclasses.replace(options, optimizer="grid"))
        return model.name, held_out_score(problem, fit_candidate(plan, {}, problem.train))[1]
    except InputError:  # the search's own result must not be lost to its baseline
        return model.name, None


def _files(problem: Problem, tuned: Tuned) -> dict[str, str | bytes]:
    """What a run folder holds beside its model and its result."""
    train, test, labels = problem.train, problem.test, tuned.held_out.labels
    files: dict[str, str | bytes] = {
        "folds.csv": as_csv(train.with_identifiers({"fold": problem.folds})),
        "trials.csv": as_csv(tuned.study.trials),
        "predictions.csv": as_csv(test.with_identifiers({"truth": test.y, "prediction": labels})),
        "kernel.json": as_json_text(evaluation.kernel_curve(tuned.pipeline) or {}),
    }
    if train.schema.image_shape:
        files["faces.npz"] = evaluation.face_pictures(train, test, labels == problem.truth)
    return files
