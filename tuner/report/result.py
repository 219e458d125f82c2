"""What a search found: `result.json`, and its lines for the terminal and the page."""

from typing import Any, TypedDict

from tuner.errors import listing
from tuner.scoring.metrics import format_score
from tuner.text import format_value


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


def result_lines(result: SearchResult) -> list[tuple[str, str]]:
    scoring = result["scoring"]
    cv, test = (
        format_score(score, scoring) for score in (result["cv_score"], result["test_score"])
    )
    baselines = result.get("baselines") or {result["baseline"]: result["baseline_score"]}
    spread = format_score(result["cv_std"], scoring, unit=False)
    lines = [
        ("Best parameters", describe_params(result["best_params"])),
        (f"CV {scoring}", f"{cv} ± {spread} across folds (optimistic: it picked the winner)"),
        (f"Held-out {scoring}", f"{test} on {result['n_test']} rows that the search never saw"),
        *(
            (name[0].upper() + name[1:], f"{format_score(score, scoring)} on the same rows")
            for name, score in baselines.items()
        ),
    ]
    if members := result.get("ensemble"):
        shares = ", ".join(f"{member['weight']:.0%} trial {member['trial']}" for member in members)
        lines.insert(2, ("Blend", f"{shares}; that is the model scored below"))
    if result.get("leaks"):
        lines.insert(0, ("Warning", leak_warning(result["leaks"])))
    if result["positive"] is not None:
        lines.append(("Positive class", str(result["positive"])))
    if rule := result.get("rule"):
        lines.append(("Prediction", rule))
    if result.get("uneven_classes"):
        recalls = [f"{name}: {value:.1%}" for name, value in result["recall"].items()]
        lines += [
            (
                "Accuracy",
                f"{result['accuracy']:.2%}, "
                f"against {result['majority_accuracy']:.2%} for the majority baseline",
            ),
            ("Balanced accuracy", f"{result['balanced_accuracy']:.2%}"),
            ("Recall by class", ", ".join(recalls)),
        ]
    if result["on_edge"]:
        edges = ", ".join(f"{name} ({end} end)" for name, end in result["on_edge"].items())
        lines.append(("On a range's edge", f"{edges}; a wider range may do better"))
    if (searched := result.get("n_searched", result["n_train"])) < result["n_train"]:
        rows = f"{searched:,} of {result['n_train']:,} training rows scored each trial"
        if result["n_scored"] > searched:
            rows += f"; the best were scored again on {result['n_scored']:,}"
        lines.append(("Sample", rows))
    if result.get("n_cells", 1) > 1:
        lines.append(
            ("Cells", f"the model is {result['n_cells']} SVMs, each for a part of the rows")
        )
    if result["refit_all"]:
        lines.append(
            ("Saved model", "refitted on all rows; the held-out score is from before that")
        )
    others = [
        f"{n} {status}" for status, n in result.get("trial_counts", {}).items() if status != "ok"
    ]
    counts = f" ({', '.join(others)})" if others else ""
    trials = f"{result['n_trials']}{counts} in {result['seconds']:.1f} s; {result['stop_reason']}"
    return [*lines, ("Trials", trials)]
