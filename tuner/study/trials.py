"""Trials, and their two outward forms: a JSON record each, and a DataFrame of them all."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tuner.optimizers import Outcome
from tuner.space import Key, Params
from tuner.space.ranges import as_json

if TYPE_CHECKING:
    import pandas as pd

# An extra of such a name would be taken for one of the table's own columns.
RESERVED = re.compile(
    r"number|generation|status|seconds|tie_break|pc|pm|reason|rows|promoted_from"
    r"|(score|fold)(_\d+)?|params?_.*"
)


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

    @property
    def scores(self) -> tuple[float, ...]:
        """With several objectives, the score of each."""
        return self.outcome.scores

    @property
    def extras(self) -> Mapping[str, Any]:
        return self.outcome.extras or {}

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
        if outcome.scores:
            record["scores"] = outcome.scores
        if outcome.extras:
            record["extras"] = outcome.extras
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
            tuple(record.get("scores", ())),
            record.get("extras"),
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
    }
    n_scores = max((len(trial.scores) for trial in trials), default=0)
    for n in range(n_scores):
        columns[f"score_{n}"] = [trial.scores[n] if trial.scores else math.nan for trial in trials]
    if not n_scores:
        columns["score"] = [trial.score for trial in trials]
    columns["seconds"] = [trial.seconds for trial in trials]
    for name, column in _columns([trial.params for trial in trials]):
        columns[f"param_{name}"] = column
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
    for name, column in _columns([trial.extras for trial in trials]):
        columns[f"extra_{name}" if RESERVED.fullmatch(name) else name] = column.infer_objects()
    return pd.DataFrame(columns)


def _columns(rows: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, "pd.Series"]]:
    import pandas as pd

    for name in dict.fromkeys(name for row in rows for name in row):
        # Left to itself, pandas would turn None into NaN, and 1 into 1.0 beside 0.5.
        kinds = {type(row[name]) for row in rows if name in row}
        is_plain = len(kinds) == 1 and issubclass(kinds.pop(), int | float | str)
        values = [row.get(name, math.nan) for row in rows]
        yield name, pd.Series(values, dtype=None if is_plain else object)
