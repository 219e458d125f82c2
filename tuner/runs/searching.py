"""`search`: from data to a run folder."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from tuner.data.loading import Source
from tuner.files import as_csv, as_json_text
from tuner.model import TunedModel
from tuner.models.bundled import bundled_spaces
from tuner.models.space_files import as_model_space
from tuner.report import write_report
from tuner.report.result import SearchResult
from tuner.report.verdict import in_a_sentence
from tuner.runs import assessment, report_material, storage
from tuner.runs.baselines import baseline_calls
from tuner.runs.clock import Clock
from tuner.runs.earlier import Earlier, stated_columns
from tuner.runs.observer import Observer
from tuner.runs.options import Options
from tuner.runs.planning import plan_search
from tuner.runs.problem import Problem, make_problem, read_data
from tuner.runs.refitting import fit_selection, may_be_cut_short
from tuner.runs.rounds import Verdict, run_rounds
from tuner.runs.tuning import Tuned, conclude
from tuner.study.folder import Folder, check_usable, new_folder, read_manifest
from tuner.study.loop import Callback
from tuner.study.trials import as_log
from tuner.study.workers import as_they_end, unless_late
from tuner.threads import filters_restored, single_threaded

_KEPT = "the time limit would leave this result fewer rows, so the earlier one is kept"


@filters_restored()
def search(
    data: Source = "digits",
    *,
    space: Any = None,
    out: str | Path | None = None,
    resume: bool = False,
    from_: str | Path | None = None,
    refit_all: bool = False,
    report: bool = True,
    callback: Callback | None = None,
    observer: Observer | None = None,
    **options: Any,
) -> SearchResult:
    """What ``python -m tuner search`` does, with the same options. Returns `result.json`.

    ``--from`` is `from_`.
    """
    settings, watcher = Options.of(options), observer or Observer()
    clock = Clock(settings.time_limit)
    check_usable(out, resume=resume)
    resumed = read_manifest(Path(out)) if resume and out and Path(out, "run.json").exists() else {}
    space = _own_space(resumed) if space is None else space
    earlier, asked = None if from_ is None else Earlier.read(from_), settings
    if earlier:
        space, settings = earlier.space if space is None else space, earlier.complete(asked)
    model = None if space is None else as_model_space(space)
    rows, test = read_data(data, settings, model.task if model else None)
    model = model or as_model_space("faces" if rows.schema.image_shape else "tables")
    kept = {name: getattr(settings, name) or resumed.get(name) for name in ("ensemble", "sample")}
    settings = settings.replace(**kept)
    problem = make_problem(rows, test, settings)
    plan = plan_search(problem, model, settings, earlier.starts if earlier else ())
    if earlier:
        plan.notices.append(earlier.notice(asked, problem.fingerprint))
    out = new_folder(Path(rows.name).stem) if out is None else Path(out)
    notes = {
        "data": rows.name,
        "space_name": model.name,
        "trials": plan.options.trials,
        "ensemble": plan.options.ensemble,
        "sample": plan.options.sample,
        "positive": problem.metric.positive,
        "notices": plan.notices,
        "n_folds": len(problem.splits),
        "layout": rows.schema.layout(),
        "stated_columns": stated_columns(settings, rows.schema),
        "import_folder": model.import_folder,
    }
    with Folder(out, plan.identity, notes, resume=resume) as folder:
        watcher.has_read(rows)
        plan.notices.extend(folder.notices)
        finished: Any = folder.earlier_result()
        if finished.get("refit_all") and not refit_all:
            refit_all = True
            plan.notices.append("the model is refitted on all rows, as it was before")
        for notice in plan.notices:
            watcher.notice(notice)
        watcher.begin(out, problem.metric.name, clock.limit and clock.limit - clock.elapsed)
        clock.expect(plan.rounds, plan.n_models * (1 + refit_all), len(problem.train))
        verdict = run_rounds(plan, folder, clock, watcher, callback)
        tuned = _with_baselines(verdict, clock, watcher)
        result, pipeline, schema = tuned.result, tuned.pipeline, rows.schema
        with single_threaded():
            files = _files(problem, verdict, tuned)
        if refit_all and (refitted := _on_all_rows(verdict, clock, watcher)) is not None:
            pipeline, schema = refitted, schema.knowing(problem.test.X)
        elif refit_all:
            refit_all = False
            result["notices"].append("the time limit left no time to refit on all rows")
        result["run"], result["refit_all"] = str(out), refit_all
        if clock.limit is not None and _has_more_rows(finished, result):
            result = finished | {"run": str(out), "notices": [*plan.notices, _KEPT]}
        else:
            files[storage.MODEL_FILE] = storage.dumps(pipeline, schema)
            result["seconds"] = round(clock.elapsed, 3)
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


def _has_more_rows(finished: Mapping[str, Any], result: Mapping[str, Any]) -> bool:
    """Whether an earlier result was chosen or fitted on more rows than a new one."""
    amounts = ("n_scored", "n_fitted", "refit_all")
    return any(finished.get(name, finished.get("n_train", 0)) > result[name] for name in amounts)


def _with_baselines(verdict: Verdict, clock: Clock, observer: Observer) -> Tuned:
    """The winner and the baselines are fitted side by side."""
    calls: list[Any] = [partial(_explained, verdict, clock), *baseline_calls(verdict.plan, clock)]
    observer.phase(len(calls), "final fits: the winner and the baselines")
    done = {}
    for position, value in as_they_end(calls, verdict.plan.options.jobs):
        done[position] = value
        observer.step()
    tuned, constant, svm, boosting = (done[position] for position in range(len(calls)))
    result: Any = tuned.result
    baselines, problem = (constant, svm, boosting), verdict.plan.whole
    result["baselines"] = {baseline.name: baseline.score for baseline in baselines}
    result["baseline"], result["baseline_score"] = svm.name, svm.score
    result["notices"] += [f"{b.name} {b.notice}" for b in baselines if b.notice]
    with single_threaded():
        result |= assessment.intervals(problem, tuned, baselines)
    is_table = problem.train.schema.image_shape is None
    result["verdict"] = in_a_sentence(result, verdict.plan.model.name, is_table)
    return tuned


def _explained(verdict: Verdict, clock: Clock) -> Tuned:
    """The fitted winner, with its usual metrics and the columns that matter to it."""
    tuned, problem = conclude(verdict, clock), verdict.plan.whole
    result: Any = tuned.result
    result |= assessment.usual_metrics(problem, tuned)
    measured = unless_late(partial(assessment.column_importance, problem, tuned), clock.ends_fits)
    late = "the time limit left no time to measure the columns' importance"
    result["column_importance"], notices = measured or ({}, [late])
    result["notices"] += notices
    return tuned


def _on_all_rows(verdict: Verdict, clock: Clock, observer: Observer) -> TunedModel | None:
    """None if the time runs out."""
    rows = verdict.plan.whole.all_rows()
    observer.phase(1, "refit on all rows")
    refit = partial(fit_selection, verdict.plan, verdict.selection, rows)
    model = unless_late(refit, lambda: may_be_cut_short(len(rows), clock) and clock.ends_fits())
    observer.step()
    return model


def _files(problem: Problem, verdict: Verdict, tuned: Tuned) -> dict[str, str | bytes]:
    """What a run folder holds beside its model and its result."""
    train, test, labels = problem.train, problem.test, tuned.held_out.labels
    # Full precision would make the file three times as large, and slow to write.
    columns = {
        name: values.round(6) if name.startswith("probability_") else values
        for name, values in tuned.pipeline.columns_for(tuned.held_out).items()
    }
    files: dict[str, str | bytes] = {
        "folds.csv": as_csv(train.with_identifiers({"fold": problem.folds})),
        "trials.csv": as_csv(verdict.study.trials),
        "predictions.csv": as_csv(test.with_identifiers({"truth": test.y} | columns)),
        "kernel.json": as_json_text(report_material.kernel_curve(tuned.pipeline) or {}),
    }
    if verdict.study.promoted:  # a resumed log may also hold those that a shorter search promoted
        files["trials.jsonl"] = as_log([*verdict.study.history, *verdict.study.promoted])
    if train.schema.image_shape:
        files["faces.npz"] = report_material.face_pictures(train, test, labels == problem.truth)
    return files
