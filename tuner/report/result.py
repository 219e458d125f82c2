"""What a search found: `result.json`, and its lines for the terminal and the page."""

from typing import Any, TypedDict

from tuner.errors import listing
from tuner.scoring.metrics import format_score, is_share
from tuner.text import format_value, whole_percentages


class SearchResult(TypedDict, total=False):
    """docs/run-folders.md describes each entry. A score that could not be computed is None."""

    best_params: dict[str, Any]
    best_trial: int
    n_trials: int
    stop_reason: str
    trial_counts: dict[str, int]
    notices: list[str]
    leaks: list[str]
    task: str
    scoring: str
    positive: Any
    rule: str | None
    threshold: float | None
    class_factors: dict[str, float]
    cv_score: float
    cv_std: float
    test_score: float | None
    ensemble: list[dict[str, Any]]
    on_edge: dict[str, str]
    n_train: int
    n_searched: int
    n_scored: int
    n_fitted: int
    n_cells: int
    n_test: int
    n_features: int
    # For classes only:
    accuracy: float
    balanced_accuracy: float
    majority_accuracy: float
    recall: dict[str, float]
    uneven_classes: bool
    # Not in the runs of a comparison:
    test_interval: list[float] | None
    test_metrics: dict[str, float]
    by_class: dict[str, dict[str, Any]]
    column_importance: dict[str, float]
    best_baseline: str | None
    gain: float | None
    gain_interval: list[float] | None
    verdict: str | None
    baselines: dict[str, float | None]
    baseline: str
    baseline_score: float | None
    run: str
    refit_all: bool
    seconds: float


def describe_params(params: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {format_value(value)}" for name, value in params.items())


def leak_warning(columns: list[str]) -> str:
    return (
        f"{listing(columns)} alone gives the target: unless it is known when you predict, "
        "the scores mean nothing, and it needs --drop"
    )


Lines = list[tuple[str, str]]
_COLUMNS_NAMED = 5


def result_lines(result: SearchResult) -> Lines:
    """For the terminal."""
    verdict = [("Verdict", text)] if (text := result.get("verdict")) else []
    losses = result.get("column_importance", {})
    columns = [f"{name} ({_amount(loss, result)})" for name, loss in losses.items() if loss > 0]
    return [
        *warning_lines(result),
        *winner_lines(result),
        *score_lines(result),
        *verdict,
        *error_lines(result),
        *_recall_lines(result),
        *([("Columns that matter", ", ".join(columns[:_COLUMNS_NAMED]))] if columns else []),
        *search_lines(result),
    ]


def _amount(loss: float, result: SearchResult) -> str:
    scoring = result["scoring"]
    return format_score(loss, scoring, unit=False) + " points" * is_share(scoring)


def warning_lines(result: SearchResult) -> Lines:
    return [("Warning", leak_warning(result["leaks"]))] if result.get("leaks") else []


def winner_lines(result: SearchResult) -> Lines:
    scoring = result["scoring"]
    cv, spread = (
        format_score(result["cv_score"], scoring),
        format_score(result["cv_std"], scoring, unit=False),
    )
    lines = [
        ("Best parameters", describe_params(result["best_params"])),
        (f"CV {scoring}", f"{cv} ± {spread} across folds (optimistic: it picked the winner)"),
    ]
    if members := result.get("ensemble"):
        shares = zip(whole_percentages([m["weight"] for m in members]), members, strict=True)
        blend = ", ".join(f"{share}% trial {member['trial']}" for share, member in shares)
        lines.append(("Blend", f"{blend}; that is the model scored on the held-out rows"))
    return lines


def score_lines(result: SearchResult) -> Lines:
    scoring = result["scoring"]
    test = format_score(result["test_score"], scoring)
    test += f" on {result['n_test']} rows that the search never saw"
    if interval := result.get("test_interval"):
        test += " (95% interval {} to {})".format(*(format_score(v, scoring) for v in interval))
    baselines = result.get("baselines") or {result["baseline"]: result["baseline_score"]}
    return [
        (f"Held-out {scoring}", test),
        *(
            (name[0].upper() + name[1:], f"{format_score(score, scoring)} on the same rows")
            for name, score in baselines.items()
        ),
    ]


def error_lines(result: SearchResult) -> Lines:
    lines, usual = [], result.get("test_metrics", {})
    if "rmse" in usual:
        rmse, mae, r2 = (format_score(usual.get(name), name) for name in ("rmse", "mae", "r2"))
        lines.append(("Errors", f"RMSE {rmse} and MAE {mae}, in the target's units; R² {r2}"))
    if result["positive"] is not None:
        lines.append(("Positive class", str(result["positive"])))
    if rule := result.get("rule"):
        lines.append(("Prediction", rule))
    if result.get("uneven_classes"):
        majority = f"against {result['majority_accuracy']:.2%} for the majority baseline"
        lines.append(("Accuracy", f"{result['accuracy']:.2%}, {majority}"))
        lines.append(("Balanced accuracy", f"{result['balanced_accuracy']:.2%}"))
    return lines


def _recall_lines(result: SearchResult) -> Lines:
    if not result.get("uneven_classes"):
        return []
    classes = result.get("by_class", {})
    precisions = {name: own["precision"] for name, own in classes.items()}
    return [
        (f"{what} by class", ", ".join(f"{k}: {v:.1%}" for k, v in values.items() if v is not None))
        for what, values in (("Recall", result["recall"]), ("Precision", precisions))
        if values
    ]


def search_lines(result: SearchResult) -> Lines:
    lines = []
    if result["on_edge"]:
        edges = ", ".join(f"{name} ({end} end)" for name, end in result["on_edge"].items())
        lines.append(("On a range's edge", f"{edges}; a wider range may do better"))
    if (searched := result.get("n_searched", result["n_train"])) < result["n_train"]:
        rows = f"{searched:,} of {result['n_train']:,} training rows scored each trial"
        if result["n_scored"] > searched:
            rows += f"; the best were scored again on {result['n_scored']:,}"
        lines.append(("Sample", rows))
    if result.get("n_cells", 1) > 1:
        cells = f"the model is {result['n_cells']} SVMs, each for a part of the rows"
        lines.append(("Cells", cells))
    if result["refit_all"]:
        refit = "refitted on all rows; the held-out score is from before that"
        lines.append(("Saved model", refit))
    others = [
        f"{n} {status}" for status, n in result.get("trial_counts", {}).items() if status != "ok"
    ]
    counts = f" ({', '.join(others)})" if others else ""
    trials = f"{result['n_trials']}{counts} in {result['seconds']:.1f} s; {result['stop_reason']}"
    return [*lines, ("Trials", trials)]
