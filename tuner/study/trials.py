"""Trials, and their two outward forms: a JSON record each, and a DataFrame of them all."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tuner.optimizers import Outcome
from tuner.space import Key, Params
from tuner.space.ranges import as_json

if TYPE_CHECKING:
    import pandas as pd


class Trial(NamedTuple):
    """A candidate and what scoring it gave. `pc` and `pm` are the rates that bred it."""

    number: int
    generation: int
    key: Key
    params: Params
    outcome: Outcome
    seconds: float
    pc: float | None = None
    pm: float | None = None
    #: In a search of data: the number of training rows that its folds were made of.
    rows: int | None = None
    #: If it scores an earlier trial's candidate on more rows, that trial's number.
    promoted_from: int | None = None

    @property
    def origin(self) -> int:
        """The number of the trial that first scored its candidate."""
        return self.number if self.promoted_from is None else self.promoted_from

    @property
    def score(self) -> float:
        return self.outcome.score

    def to_record(self) -> dict[str, Any]:
        """Strict JSON: NaN becomes null."""
        outcome = self.outcome
        record = {
            "number": self.number,
            "generation": self.generation,
            "status": outcome.status,
            "score": _or_null(outcome.score),
            "seconds": round(self.seconds, 6),
            "params": {name: as_json(value) for name, value in self.params.items()},
            "key": self.key,
            "fold_scores": [_or_null(score) for score in outcome.fold_scores],
            "tie_break": _or_null(outcome.tie_break),
            "pc": self.pc,
            "pm": self.pm,
            "reason": outcome.reason,
        }
        if self.rows is not None:
            record |= {"rows": self.rows, "promoted_from": self.promoted_from}
        if outcome.fold_details:
            details = outcome.fold_details.items()
            record["fold_details"] = {name: list(map(_or_null, row)) for name, row in details}
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Trial":
        details = record.get("fold_details")
        outcome = Outcome(
            math.nan if record["score"] is None else record["score"],
            _with_nan(record["fold_scores"]),
            record["tie_break"] or 0.0,
            record["status"],
            record["reason"],
            details and {name: _with_nan(row) for name, row in details.items()},
        )
        return cls(
            record["number"], record["generation"], tuple(record["key"]), record["params"],
            outcome, record["seconds"], record["pc"], record["pm"],
            record.get("rows"), record.get("promoted_from"),
        )  # fmt: skip


def as_log(trials: Iterable[Trial]) -> str:
    """The lines of `trials.jsonl`."""
    return "".join(json.dumps(trial.to_record()) + "\n" for trial in trials)


def _or_null(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def _with_nan(numbers: Iterable[float | None]) -> tuple[float, ...]:
    return tuple(math.nan if number is None else number for number in numbers)


def trials_frame(trials: Sequence[Trial]) -> "pd.DataFrame":
    """A row per trial. An inactive parameter is NaN."""
    import pandas as pd

    columns: dict[str, Any] = {
        "number": [trial.number for trial in trials],
        "generation": [trial.generation for trial in trials],
        "status": [trial.outcome.status for trial in trials],
        "score": [trial.outcome.score for trial in trials],
        "seconds": [trial.seconds for trial in trials],
    }
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        values = [trial.params.get(name, math.nan) for trial in trials]
        # Left to itself, pandas would turn None into NaN, and 1 into 1.0 beside 0.5.
        kinds = {type(trial.params[name]) for trial in trials if name in trial.params}
        is_plain = len(kinds) == 1 and issubclass(kinds.pop(), int | float | str)
        columns[f"param_{name}"] = pd.Series(values, dtype=None if is_plain else object)
    folds = [trial.outcome.fold_scores for trial in trials]
    for fold in range(max(map(len, folds), default=0)):
        columns[f"fold_{fold}"] = [row[fold] if fold < len(row) else math.nan for row in folds]
    columns["tie_break"] = [trial.outcome.tie_break for trial in trials]
    columns["pc"] = pd.Series([trial.pc for trial in trials], dtype=float)
    columns["pm"] = pd.Series([trial.pm for trial in trials], dtype=float)
    columns["reason"] = [trial.outcome.reason for trial in trials]
    if any(trial.rows for trial in trials):
        columns["rows"] = pd.Series([trial.rows for trial in trials], dtype="Int64")
    if any(trial.promoted_from is not None for trial in trials):
        columns["promoted_from"] = pd.Series([t.promoted_from for t in trials], dtype="Int64")
    return pd.DataFrame(columns)
