"""What scoring a candidate gave, from whatever an objective returned."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tuner.space.ranges import as_json


class Outcome(NamedTuple):
    """Without a score (NaN), `status` and `reason` say why."""

    score: float = math.nan
    fold_scores: tuple[float, ...] = ()
    #: Orders equal scores. Greater is better, whichever the direction.
    tie_break: float = 0.0
    #: "ok", "capped" (scored, but a fit hit its cap), "failed", "timeout", "crashed" or "pruned".
    status: str = "ok"
    reason: str = ""
    #: Further numbers for each fold, by name.
    fold_details: Mapping[str, Sequence[float]] | None = None
    #: With several objectives, the score of each. `score` is then the first.
    scores: tuple[float, ...] = ()
    #: Further facts by name, which become columns of the log.
    extras: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, value: Any, n_objectives: int = 1) -> "Outcome":
        """`value` is an outcome, a score, several scores, or either of those with extras."""
        outcome = value if isinstance(value, Outcome) else _parsed(value)
        if outcome.extras:
            facts = {str(name): _loggable(fact) for name, fact in outcome.extras.items()}
            outcome = outcome._replace(extras=facts)
        if outcome.status not in ("ok", "capped"):
            return outcome
        scores = outcome.scores or (outcome.score,)
        if not all(map(math.isfinite, scores)):
            reason = outcome.reason or f"the score is {', '.join(map(str, scores))}"
        elif len(scores) != n_objectives:
            reason = f"got {len(scores)} score(s) for {n_objectives} direction(s)"
        else:
            return outcome._replace(score=scores[0]) if outcome.scores else outcome
        return outcome._replace(score=math.nan, scores=(), status="failed", reason=reason)


def _parsed(value: Any) -> Outcome:
    scores = value
    extras: Any = None
    if isinstance(value, Mapping) and "score" in value:
        extras = dict(value)
        scores = extras.pop("score")
    elif isinstance(value, tuple) and len(value) > 1 and isinstance(value[-1], Mapping):
        scores, extras = value[0] if len(value) == 2 else value[:-1], value[-1]
    is_several = isinstance(scores, tuple | list) or len(getattr(scores, "shape", ())) == 1
    parts = list(scores) if is_several else [scores]
    if not parts or not all(map(_is_number, parts)):
        wanted = 'a dict with a "score"' if isinstance(value, Mapping) else "a number"
        reason = f"the objective returned {value!r:.60}, not {wanted}"
        return Outcome(status="failed", reason=reason)
    several = tuple(map(float, parts)) if len(parts) > 1 else ()
    return Outcome(float(parts[0]), scores=several, extras=extras)


def _is_number(value: Any) -> bool:
    return isinstance(value, float | numbers.Real) or getattr(value, "shape", None) == ()


def _loggable(fact: Any) -> Any:
    """As the log will give it back, so that a resumed run equals an unbroken one."""
    fact = fact.item() if getattr(fact, "shape", None) == () else fact
    return None if isinstance(fact, float) and math.isnan(fact) else as_json(fact)
