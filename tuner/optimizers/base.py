"""The contract that every optimizer keeps, and the bookkeeping that they share."""

import math
import numbers
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, NamedTuple

from tuner.errors import InputError
from tuner.space import Genes, Key, Params, Space, SpaceLike
from tuner.space.ranges import is_whole

#: What candidates are ranked by, greatest first: the score, then the tie-break.
Merit = tuple[float, float]
WORST: Merit = (-math.inf, -math.inf)

_PATIENCE = 20  # generations in a row with nothing new, before looking elsewhere


class Outcome(NamedTuple):
    """What scoring a candidate gave. Without a score (NaN), `status` and `reason` say why."""

    score: float = math.nan
    fold_scores: tuple[float, ...] = ()
    #: Orders equal scores. Greater is better, whichever the direction.
    tie_break: float = 0.0
    #: "ok", "capped" (scored, but a fit hit its cap), "failed", "timeout", "crashed" or "pruned".
    status: str = "ok"
    reason: str = ""
    #: Further numbers for each fold, by name.
    fold_details: Mapping[str, Sequence[float]] | None = None

    @classmethod
    def of(cls, value: Any) -> "Outcome":
        """The outcome that an objective's return value stands for."""
        if isinstance(value, Outcome):
            if value.status in ("ok", "capped") and not math.isfinite(value.score):
                reason = value.reason or f"the score is {value.score}"
                return value._replace(score=math.nan, status="failed", reason=reason)
            return value
        if isinstance(value, float | numbers.Real) or getattr(value, "shape", None) == ():
            return cls.of(cls(float(value)))
        return cls(status="failed", reason=f"the objective returned {value!r:.60}, not a number")


@dataclass(slots=True)
class Proposal:
    """A candidate as its optimizer sees it, with the rates that bred it, if any."""

    genes: Genes
    key: Key
    pc: float | None = None
    pm: float | None = None
    merit: Merit = WORST


class Candidate(dict[str, Any]):
    """The parameters to score: a plain dict that also remembers where it came from."""

    __slots__ = ("proposal",)
    proposal: Proposal


class Optimizer:
    """Proposes generations of candidates (`ask`) and learns from their scores (`tell`).

    No candidate is asked for twice, and the same seed and scores give the same candidates.
    Subclasses define `propose`, and `learn` if scores matter to them.

    Parameters
    ----------
    space : dict
        A range for each parameter.
    direction : "maximize" or "minimize"
    seed : int
    initial : list of dicts
        Starting points, which are asked for first.
    generation_size : int, optional
        Candidates per `ask`. Raise it to keep more workers busy.
    """

    #: Raised whenever the same seed and scores would give other candidates.
    version: ClassVar[int] = 1
    default_generation_size: ClassVar[int] = 64

    def __init__(
        self,
        space: SpaceLike,
        *,
        direction: str = "maximize",
        seed: int = 0,
        initial: Iterable[Mapping[str, Any]] = (),
        generation_size: int | None = None,
    ) -> None:
        if direction not in ("maximize", "minimize"):
            raise InputError(f"direction must be 'maximize' or 'minimize', not {direction!r}")
        if not is_whole(seed) or not 0 <= seed < 2**32:
            raise InputError(f"the seed must be a whole number from 0 to 2**32 - 1, not {seed!r}")
        if generation_size is not None and generation_size < 1:
            raise InputError(f"the generation size must be at least 1, not {generation_size}")
        self.space = Space(space)
        self.direction, self.seed = direction, int(seed)
        self.generation_size = generation_size or self.default_generation_size
        self.random = random.Random(self.seed)
        #: Generations asked for so far, less one.
        self.generation = -1
        #: The merit of every candidate told so far.
        self.merits: dict[Key, Merit] = {}
        try:
            points = [initial] if isinstance(initial, Mapping) else initial
            self.initial = [self.space.key_of(point) for point in points]
        except InputError as error:
            raise InputError(f"starting point: {error}") from None
        self._proposals: list[Proposal] = []
        self._pending: dict[Key, Candidate] = {}
        self._best: tuple[Merit, Key | None] = (WORST, None)
        self._sweep: Iterator[Key] | None = None
        self.start()

    def start(self) -> None:
        """Set up a subclass's own state."""

    def propose(self) -> list[Proposal]:
        """The next generation. Repeats are allowed: they are answered from memory."""
        raise NotImplementedError

    def learn(self, proposals: list[Proposal]) -> None:
        """Take in a generation, in the order proposed and with merits set."""

    def proposal(self, genes: Genes, pc: float | None = None, pm: float | None = None) -> Proposal:
        return Proposal(genes, self.space.decode(genes), pc, pm)

    def proposal_for(self, key: Key) -> Proposal:
        return Proposal(self.space.encode(key), key)

    def random_proposals(self, count: int) -> list[Proposal]:
        draw = self.random.random
        return [self.proposal([draw() for _ in self.space.ranges]) for _ in range(count)]

    def ask(self) -> list[Candidate]:
        """The candidates that await a score. An empty list means that nothing new is left."""
        if not self._pending:
            for proposals in self._attempts():
                self._proposals = proposals
                for proposal in proposals:
                    if proposal.key not in self.merits and proposal.key not in self._pending:
                        candidate = Candidate(self.space.params(proposal.key))
                        candidate.proposal = proposal
                        self._pending[proposal.key] = candidate
                if self._pending:
                    self.generation += 1
                    break
                self._finish_generation()
        return list(self._pending.values())

    def _attempts(self) -> Iterator[list[Proposal]]:
        if self.initial and self.generation < 0:
            yield [self.proposal_for(key) for key in self.initial]
        if self._sweep is None:
            for _ in range(_PATIENCE):
                yield self.propose()
            for _ in range(3):
                yield self.random_proposals(self.generation_size)
        if self.space.is_finite:
            # Chance is slow to find a small space's last few candidates, so list them.
            self._sweep = self._sweep or self.space.grid()
            unseen = (key for key in self._sweep if key not in self.merits)
            yield [self.proposal_for(key) for key in islice(unseen, self.generation_size)]

    def tell(
        self, candidates: Sequence[Mapping[str, Any]], scores: Sequence[float | Outcome | None]
    ) -> None:
        """Give the scores of some or all of the asked candidates. NaN or None marks a failure."""
        if len(candidates) != len(scores):
            raise InputError(f"got {len(candidates)} candidates but {len(scores)} scores")
        for candidate, score in zip(candidates, scores, strict=True):
            proposal = getattr(candidate, "proposal", None)
            key = proposal.key if proposal else self.space.key_of(candidate)
            if self._pending.pop(key, None) is None:
                raise InputError(f"{dict(candidate)} was not asked for, or was told already")
            merit = self.merits[key] = self.merit_of(Outcome.of(score))
            if merit > self._best[0] and merit[0] > -math.inf:
                self._best = (merit, key)
            if not self._pending:
                self._finish_generation()

    def _finish_generation(self) -> None:
        for proposal in self._proposals:
            proposal.merit = self.merits[proposal.key]
        if self._proposals:
            self.learn(self._proposals)

    def merit_of(self, outcome: Outcome) -> Merit:
        if outcome.status == "pruned":
            return (-math.inf, outcome.tie_break)
        if math.isnan(outcome.score):
            return WORST
        return (
            outcome.score if self.direction == "maximize" else -outcome.score,
            outcome.tie_break,
        )

    @property
    def best_params(self) -> Params | None:
        """The best candidate told so far."""
        return None if self._best[1] is None else self.space.params(self._best[1])

    @property
    def best_score(self) -> float:
        """Its score, or NaN if there is none."""
        score = math.nan if self._best[1] is None else self._best[0][0]
        return score if self.direction == "maximize" else -score
