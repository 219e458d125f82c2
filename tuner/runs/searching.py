"""`search`: from data to a run folder."""

import os
import time
from functools import partial
from pathlib import Path
from typing import Any

from tuner.data.loading import Source
from tuner.files import as_csv, as_json_text
from tuner.models import baseline
from tuner.models.bundled import bundled_spaces
from tuner.models.model_space import ModelSpace
from tuner.models.space_files import as_model_space
from tuner.report import write_report
from tuner.report.result import SearchResult
from tuner.runs import evaluation, storage
from tuner.runs.observer import Observer
from tuner.runs.options import Options
from tuner.runs.planning import Plan, plan_search
from tuner.runs.problem import Problem, make_problem, read_data
from tuner.runs.selection import alone
from tuner.runs.tuning import Tuned, fit_selection, held_out_score, run_search
from tuner.study.folder import Folder, check_usable, new_folder, read_manifest
from tuner.study.loop import Callback
from tuner.study.threads import filters_restored, single_threaded
from tuner.study.trials import Trial
from tuner.study.workers import in_threads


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
    earlier = read_manifest(Path(out)) if resume and out and Path(out, "run.json").exists() else {}
    space = _own_space(earlier) if space is None else space
    model = None if space is None else as_model_space(space)
    rows, test = read_data(data, settings, model.task if model else None)
    model = model or as_model_space("faces" if rows.schema.image_shape else "tables")
    settings = settings.replace(ensemble=settings.ensemble or earlier.get("ensemble"))
    problem = make_problem(rows, test, settings)
    plan = plan_search(problem, model, settings)
    out = new_folder(Path(rows.name).stem) if out is None else Path(out)
    notes = {
        "data": rows.name,
        "space_name": model.name,
        "trials": plan.options.trials,
        "ensemble": plan.options.ensemble,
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
        watcher.begin(out, plan.options.stops().n_trials, "trials", problem.metric.name)
        tuned = run_search(plan, folder, on_trial)
        result, pipeline, schema = tuned.result, tuned.pipeline, rows.schema
        result["baselines"] = _baselines(plan)
        result["baseline"], result["baseline_score"] = list(result["baselines"].items())[1]
        with single_threaded():
            files = _files(problem, tuned)
        if refit_all:
            pipeline = fit_selection(plan, tuned.selection, problem.all_rows())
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


def _own_space(manifest: dict[str, Any]) -> str | None:
    """The space of a run that is resumed, if it came from a file."""
    name, folder = manifest.get("space_name"), manifest.get("import_folder")
    if folder is None:
        return name if name in bundled_spaces() else None
    return path if os.path.isfile(path := os.path.join(folder, f"{name}.toml")) else None


def _baselines(rival: Plan) -> dict[str, float | None]:
    """The held-out scores of the majority or mean, the SVM and boosting."""
    problem, task = rival.problem, rival.problem.metric.task
    options = rival.options.replace(optimizer="grid", ensemble=1, jobs=1)

    def score(model: ModelSpace) -> float | None:
        if model.name == "untuned boosting" and len(problem.train.schema.classes or ()) > 100:
            return None  # a hundred trees for each class would take longer than the search
        try:
            plan = plan_search(problem, model, options)
            return held_out_score(problem, fit_selection(plan, alone(plan, {}), problem.train))[1]
        except (ValueError, MemoryError):  # the search's own result must not be lost to a baseline
            return None

    models = [
        baseline.constant(task),
        baseline.untuned_svm(task, rival.model),
        baseline.untuned_boosting(task, problem.train.n_features),
    ]
    scores = in_threads([partial(score, model) for model in models], rival.options.jobs)
    return {model.name: score for model, score in zip(models, scores, strict=True)}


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
