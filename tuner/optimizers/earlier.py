"""The trials of an earlier search, as candidates of a space whose ranges may have changed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from tuner.errors import InputError, listing
from tuner.optimizers.outcome import Outcome
from tuner.space import Key, Space


class EarlierTrial(NamedTuple):
    #: The nearest candidate, and whether it is the very one that was scored.
    key: Key
    is_exact: bool
    outcome: Outcome


def earlier_trials(table: Any, space: Space, n_objectives: int) -> list[EarlierTrial]:
    """The scored rows of a trials table: ours, or one from Optuna's `trials_dataframe`."""
    parts = {column: str(column).partition("_") for column in table.columns}
    names = {
        column: name for column, (kind, _, name) in parts.items() if kind in ("param", "params")
    }
    if not set(names.values()) & set(space.names):
        raise InputError(
            f"the earlier trials have none of the parameters {listing(space.names)}, "
            "in columns named param_<name>"
        )
    if "promoted_from" in table:  # their scores are on more rows, and do not compare
        table = table[table["promoted_from"].isna()]
    if "state" in table and "status" not in table:  # Optuna keeps a pruned trial's halfway value
        table = table[table["state"] == "COMPLETE"]
    scores = table[_score_columns(table.columns, n_objectives)].astype(float).to_numpy().tolist()
    rows, trials = table[list(names)].rename(columns=names).to_dict("records"), []
    for row, own in zip(rows, scores, strict=True):
        if all(map(math.isfinite, own)):
            params = {name: value for name, value in row.items() if not _is_gap(value)}
            trials.append(EarlierTrial(*space.nearest_key(params), Outcome.of(own, n_objectives)))
    if not trials:
        raise InputError("none of the earlier trials has a score")
    return trials


def _is_gap(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _score_columns(columns: Sequence[Any], count: int) -> list[str]:
    for one, several in (("score", "score"), ("value", "values")):
        wanted = [one] if count == 1 else [f"{several}_{n}" for n in range(count)]
        if set(wanted) <= set(columns) and f"{several}_{count}" not in columns:
            return wanted
    expected = "the column score" if count == 1 else f"the columns score_0 to score_{count - 1}"
    raise InputError(f"for {count} direction(s), the earlier trials need {expected}")
