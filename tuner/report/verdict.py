"""One sentence that says whether tuning helped, and what to try if it did not."""

from collections.abc import Mapping
from typing import Any

from tuner.scoring.metrics import format_score, is_share

_CONSTANT_BASELINES = {
    "majority": "always naming the commonest class",
    "mean": "always giving the mean",
}
_FEW_ROWS = 200


def in_a_sentence(result: Mapping[str, Any], space: str, is_table: bool) -> str | None:
    if result["gain"] is None:
        return None
    scoring, gain, name = result["scoring"], result["gain"], result["best_baseline"]

    def amount(value: float) -> str:
        return format_score(value, scoring, unit=False, sign="+")

    rival = _CONSTANT_BASELINES.get(name, f"the best baseline, {name},")
    fact = f"the gain over {rival} is {amount(gain)}{' points' * is_share(scoring)}"
    if result["gain_interval"] is None:
        return f"Too few rows or groups are held out to tell whether tuning helped: {fact}."
    low, high = result["gain_interval"]
    fact += f" (95% interval {amount(low)} to {amount(high)})"
    if low > 0 and None in result["baselines"].values() and name in _CONSTANT_BASELINES:
        return f"Whether tuning helped is unknown, as an untuned model has no score: {fact}."
    if low > 0:
        return f"Tuning helped: {fact}."
    finding = "did not help" if high < 0 else "made no clear difference"
    return f"Tuning {finding}: {fact}; {_advice(result, space, is_table)}."


def _advice(result: Mapping[str, Any], space: str, is_table: bool) -> str:
    name = result["best_baseline"]
    if name in _CONSTANT_BASELINES or result["baselines"][name] == result["baselines"].get(
        "majority"
    ):
        if result.get("uneven_classes") and result["scoring"] == "accuracy":
            return "if the rare classes matter, try --scoring balanced_accuracy"
        return "the data may say little about the target, so look for more telling columns"
    if result["n_test"] < _FEW_ROWS and result["gain_interval"][1] >= 0:
        return f"{result['n_test']} held-out rows cannot tell, so let compare repeat the split"
    if is_table and space != "auto":
        return "try --space auto, which blends in boosting"
    return "more or better data will do more than further trials"
