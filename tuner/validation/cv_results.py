"""Trials in the form of scikit-learn's `cv_results_`."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from tuner.study.trials import Trial


def cv_results(trials: Sequence[Trial], n_splits: int) -> dict[str, Any]:
    """A column for each time, parameter and fold score. A failed trial has NaN and ranks last."""
    details = [trial.outcome.fold_details or {} for trial in trials]
    names = dict.fromkeys(name for row in details for name in row)
    missing = [np.nan] * n_splits
    tables = {name: np.array([row.get(name, missing) for row in details]) for name in names}
    results: dict[str, Any] = {}

    def summarise(name: str, table: np.ndarray) -> None:
        results[f"mean_{name}"], results[f"std_{name}"] = table.mean(axis=1), table.std(axis=1)

    for name in ("fit_time", "score_time"):
        summarise(name, tables.pop(name))
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        results[f"param_{name}"] = _parameter_column(trials, name)
    results["params"] = [trial.params for trial in trials]
    for name, table in tables.items():
        results |= {f"split{fold}_{name}": table[:, fold] for fold in range(n_splits)}
        summarise(name, table)
        if name.startswith("test_"):
            # Rounded, so that the same fold scores in another order share a rank.
            means = [float(f"{mean:.14g}") for mean in results[f"mean_{name}"]]
            losses = -np.nan_to_num(means, nan=-np.inf)
            results[f"rank_{name}"] = rankdata(losses, method="min").astype(np.int32)
    return results


def _parameter_column(trials: Sequence[Trial], name: str) -> np.ma.MaskedArray:
    """Masked where the parameter is inactive."""
    values = {row: trial.params[name] for row, trial in enumerate(trials) if name in trial.params}
    are_numbers = all(
        isinstance(v, numbers.Real) and not isinstance(v, bool) for v in values.values()
    )
    dtype = np.array(list(values.values())).dtype if are_numbers else object
    column = np.ma.masked_all(len(trials), dtype=dtype)
    for row, value in values.items():
        column.data[row], column.mask[row] = value, False
    return column
