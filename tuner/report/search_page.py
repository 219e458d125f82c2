"""The page of a search: its verdict, errors, columns and data, and only then the search itself."""

from collections import Counter
from typing import Any

import numpy as np

from tuner.errors import listing
from tuner.report import figures
from tuner.report import result as lines
from tuner.report.figures.search import importances
from tuner.report.pages import Picture, Section, render
from tuner.report.result import describe_params
from tuner.report.run import Run
from tuner.scoring.classes import by_class, by_threshold
from tuner.scoring.metrics import format_score
from tuner.study.result import front_of
from tuner.text import TextTable, format_value, natural_key

_MOST_REASONS, _MOST_CLASSES, _MOST_NAMES = 10, 20, 12
_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
# What a figure needs, to show anything.
_LEAST_TRIALS, _LEAST_TRIALS_FOR_IMPORTANCE, _LEAST_GENERATIONS = 10, 30, 3
_LEAST_ROWS, _LEAST_OF_A_CLASS, _LEAST_ROWS_FOR_CALIBRATION = 8, 3, 60


def search_page(run: Run) -> str:
    notices = run.result.get("notices", run.manifest.get("notices", []))
    if "cv_score" in run.result:
        data = Section("What was done to the data", facts=_data_facts(run), notices=notices)
        sections = [_verdict(run), _errors(run), _columns(run), data, _search(run)]
    else:  # of a plain function, or not finished
        sections = [_search(run)._replace(notices=notices)]
    return render(f"Search on {run.manifest.get('data', 'a function')}", sections, run)


def _verdict(run: Run) -> Section:
    result: Any = run.result
    warnings = [f"{name}: {text}." for name, text in lines.warning_lines(result)]
    verdict = [result["verdict"]] if result.get("verdict") else []
    return Section("Verdict", warnings + verdict, lines.score_lines(result))


def _errors(run: Run) -> Section:
    result: Any = run.result
    facts, rows = lines.error_lines(result), run.predictions
    if rows is None:
        return Section("The model's errors", facts=facts)
    tables, pictures = [], list[Picture]()
    if run.is_regression and len(rows) >= _LEAST_ROWS:
        pictures += [("Predictions", figures.against_truth), ("Residuals", figures.residuals)]
    if "prediction_low" in rows:
        truth, low, high = (
            rows[c].astype(float) for c in ("truth", "prediction_low", "prediction_high")
        )
        held = f"held {truth.between(low, high).mean():.1%} of the held-out values"
        facts.append(
            (
                "90% prediction interval",
                f"{held}, at a mean width of {format_value((high - low).mean())}",
            )
        )
    if not run.is_regression:
        tables.append(_class_table(run))
        pictures.append(("Confusion matrix", figures.confusion_matrix))
    if run.two_classes and np.bincount(run.two_classes[0], minlength=2).min() >= _LEAST_OF_A_CLASS:
        tables.append(_threshold_table(run, *run.two_classes))
        facts.append(
            (
                "Area under the ROC curve",
                format_score(result["test_metrics"].get("roc_auc"), "roc_auc"),
            )
        )
        pictures += [
            ("ROC curve", figures.roc_curve),
            ("Precision and recall", figures.precision_recall),
        ]
        pictures += [("Calibration", figures.calibration)] * (
            len(rows) >= _LEAST_ROWS_FOR_CALIBRATION
        )
    pictures += [("Examples", figures.examples)] * bool(run.faces)
    return Section("The model's errors", facts=facts, tables=tables, pictures=pictures)


def _percent(share: float) -> str:
    return "n/a" if np.isnan(share) else f"{share:.1%}"


def _class_table(run: Run) -> TextTable:
    assert run.predictions is not None
    table = by_class(run.predictions["truth"], run.predictions["prediction"])
    table, caption = table.loc[sorted(table.index, key=natural_key)], "Held-out rows by class."
    if len(table) > _MOST_CLASSES:
        worst = table[["precision", "recall"]].min(axis=1).sort_values(kind="stable")
        shown = worst[worst < 1].index[:_MOST_CLASSES]
        others = (
            "the rest have no error" if len(shown) == (worst < 1).sum() else "result.json has all"
        )
        caption = f"The {len(shown)} of {len(table)} classes that fare worst; {others}."
        table = table.loc[shown]
    rows = [
        [row.Index, _percent(row.precision), _percent(row.recall), str(row.support)]
        for row in table.itertuples()
    ]
    return TextTable(
        ["Class", "Precision", "Recall", "Support"], rows, range(1, 4), caption=caption
    )


def _threshold_table(run: Run, is_positive: np.ndarray, probabilities: np.ndarray) -> TextTable:
    own = run.result.get("threshold") or 0.5
    thresholds = sorted({own, *_THRESHOLDS})
    rows = [
        [
            f"{r.Index:g}",
            _percent(r.precision),
            _percent(r.recall),
            str(r.missed),
            str(r.false_alarms),
        ]
        for r in by_threshold(is_positive, probabilities, thresholds).itertuples()
    ]
    caption = (
        f"Predicting {run.result['positive']} from each probability on; the model's own threshold "
        "is in bold. Give another to predict --threshold. One that you choose here will do a "
        "little worse on new rows."
    )
    header = ["Threshold", "Precision", "Recall", "Missed", "False alarms"]
    return TextTable(
        header, rows, range(5), [(thresholds.index(own), n) for n in range(5)], caption
    )


def _columns(run: Run) -> Section:
    losses = run.result.get("column_importance", {})
    if losses and max(losses.values()) <= 0:
        return Section("Columns that matter", ["Shuffling any one column did the score no harm."])
    pictures = [("Loss when shuffled", figures.column_importance)]
    return Section("Columns that matter", pictures=pictures * bool(losses))


def _data_facts(run: Run) -> list[tuple[str, str]]:
    layout, result = run.manifest["layout"], run.result
    split = f"{result['n_train']:,} trained the model, in {run.manifest['n_folds']} folds,"
    split += f" and {result['n_test']:,} were held out"
    if layout.get("time"):
        split += f": the latest by {layout['time']!r}"
    elif layout["groups"]:
        split += f", with each {layout['groups']!r} on one side"
    facts = [("Images" if layout["image_shape"] else "Rows", split)]
    if layout["image_shape"]:
        facts.append(("Size", "{1} x {0} pixels, in grey".format(*layout["image_shape"])))
    texts, dates = layout.get("text_features", []), layout.get("date_features", [])
    not_numbers, used = {*texts, *dates}, {*layout["features"], layout["target"], layout["groups"]}
    for name, columns in (
        ("Target", [layout["target"]] * bool(layout["target"])),
        ("Numbers", [column for column in layout["features"] if column not in not_numbers]),
        ("Categories", texts),
        ("Dates", dates),
        ("Left out", [column for column in layout["columns"] if column not in used]),
    ):
        facts += [(name, listing(columns, _MOST_NAMES))] * bool(columns)
    steps = run.manifest["pipeline"].get("steps")
    return facts + ([("Steps, fitted in each fold", ", ".join(steps))] if steps else [])


def _search(run: Run) -> Section:
    n_scored = sum(not np.isnan(trial.score) for trial in run.history)
    n_bred = len({trial.generation for trial in run.history if trial.pc is not None})
    n_svms = sum("support_vectors" in trial.extras for trial in run.history)
    has_trials = run.best is not None and n_scored >= _LEAST_TRIALS
    has_shares = has_trials and n_scored >= _LEAST_TRIALS_FOR_IMPORTANCE
    wanted: list[tuple[Picture, Any]] = [
        (("Pareto front", figures.pareto_front), len(run.signs) > 1 and n_scored > 1),
        (("Progress", figures.progress), has_trials),
        (("Score against size", figures.score_against_size), n_svms >= _LEAST_TRIALS),
        (("Importance", figures.importance), has_shares and (importances(run) > 0).sum() > 1),
        (("Kernel", figures.kernel_curve), run.kernel),
        (("Parameters", figures.parameters), has_trials),
        (("Adaptation", figures.adaptation), n_bred >= _LEAST_GENERATIONS),
        (("Eigenfaces", figures.eigenfaces), run.faces),
    ]
    tables = _front_tables(run) + _promotion_tables(run) + _trouble_tables(run)
    pictures = [picture for picture, has_data in wanted if has_data]
    return Section("The search", facts=_search_facts(run), tables=tables, pictures=pictures)


def _search_facts(run: Run) -> list[tuple[str, str]]:
    result: Any = run.result
    if "cv_score" in result:
        facts = lines.winner_lines(result) + lines.search_lines(result)
    else:
        state = run.result.get("stop_reason", "the search is running, or was interrupted")
        facts = [("Trials", f"{len(run.history)}; {state}")]
        if run.best:
            score = format_score(run.best.score, run.scoring)
            facts[:0] = [("Best so far", describe_params(run.best.params)), ("Its score", score)]
    optimizer = run.manifest.get("optimizer", {}).get("name")
    if optimizer == "Portfolio":  # one for each of several spaces
        optimizer = next(iter(run.manifest["pipeline"].values())).get("name")
    setup = f"{optimizer}, seed {run.manifest['settings'].get('seed')}"
    if "space_name" in run.manifest:
        setup += f", space {run.manifest['space_name']}"
    return [*facts, ("Optimizer", setup)]


def _front_tables(run: Run) -> list[TextTable]:
    if not any(trial.scores for trial in run.history):
        return []
    rows = [
        [str(trial.number), *map(format_value, trial.scores), describe_params(trial.params)]
        for trial in front_of(run.history, run.signs)
    ]
    header = ["Trial", *(f"score_{n}" for n in range(len(run.signs))), "Parameters"]
    caption = "The trials that no other beats."
    return [TextTable(header, rows, numeric=range(len(header) - 1), caption=caption)]


def _promotion_tables(run: Run) -> list[TextTable]:
    """A row for each promoted candidate, with its score on each number of rows."""
    if not run.promoted:
        return []
    origins = dict.fromkeys(trial.origin for trial in run.promoted)
    firsts = [trial for trial in run.history if trial.number in origins]
    sizes = sorted({trial.rows or 0 for trial in (*firsts, *run.promoted)})
    scores = {
        (trial.origin, trial.rows): f"{format_score(trial.score, run.scoring)} (#{trial.number})"
        for trial in (*firsts, *run.promoted)
    }
    rows = [
        [*(scores.get((t.number, n), "") for n in sizes), describe_params(t.params)] for t in firsts
    ]
    caption = f"CV {run.scoring} of the promoted candidates, with their trials' numbers. "
    caption += "The figures show the first sample only."
    header = [*(f"{size:,} rows" for size in sizes), "Parameters"]
    bold = [(n, len(sizes) - 1) for n, trial in enumerate(firsts) if trial is run.best]
    return [TextTable(header, rows, caption=caption, numeric=range(len(sizes)), bold=bold)]


def _trouble_tables(run: Run) -> list[TextTable]:
    troubles = Counter(
        (outcome.status, "" if outcome.status == "pruned" else outcome.reason)
        for outcome in (trial.outcome for trial in run.history)
        if outcome.status != "ok"
    )
    rows = [[str(count), *trouble] for trouble, count in troubles.most_common(_MOST_REASONS)]
    return [TextTable(["Trials", "Status", "Reason"], rows, numeric=[0])] if rows else []
