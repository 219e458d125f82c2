"""The contract that every optimizer keeps, and the bookkeeping that they share."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

from tuner.errors import InputError
from tuner.optimizers.earlier import earlier_trials
from tuner.optimizers.outcome import Outcome
from tuner.optimizers.pareto import Front, on_front
from tuner.space import Genes, Key, Params, Space, SpaceLike
from tuner.space.ranges import is_whole

if TYPE_CHECKING:
    import pandas as pd

#: What candidates are ranked by, and greater is better: the score and then the tie-break, or with
#: several objectives each score. Scores to minimise are negated, and a failure's is -inf.
Merit = tuple[float, ...]
Direction = str | Sequence[str]

_SIGNS = {"maximize": 1, "minimize": -1}
_PATIENCE = 20  # generations in a row with nothing new, before looking elsewhere
_RESCORED = 4  # of the earlier trials, if their scores do not hold


@dataclass(slots=True)
class Proposal:
    """A candidate as its optimizer sees it, with the rates that bred it, if any."""

    genes: Genes
    key: Key
    pc: float | None = None
    pm: float | None = None
    merit: Merit = (-math.inf, -math.inf)

    @property
    def has_score(self) -> bool:
        return self.merit[0] > -math.inf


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
    direction : "maximize" or "minimize", or a list with one for each objective
    seed : int
    initial : list of dicts, or a table of earlier trials
        Starting points, which are asked for first. Of a table the best is asked for again, and if
        it scores as it did then, the other scores are taken as they are.
    generation_size : int, optional
        Candidates per `ask`. Raise it to keep more workers busy.
    """

    #: Raised whenever the same seed and scores would give other candidates.
    version: ClassVar[int] = 1
    default_generation_size: ClassVar[int] = 64
    takes_several_objectives: ClassVar[bool] = False

    def __init__(
        self,
        space: SpaceLike,
        *,
        direction: Direction = "maximize",
        seed: int = 0,
        initial: "Iterable[Mapping[str, Any]] | pd.DataFrame" = (),
        generation_size: int | None = None,
    ) -> None:
        #: For each objective, 1 if it is to be maximised and -1 if not.
        self.signs = signs_of(direction)
        if len(self.signs) > 1 and not self.takes_several_objectives:
            raise InputError(f"{type(self).__name__} takes only one objective")
        if not is_whole(seed) or not 0 <= seed < 2**32:
            raise InputError(f"the seed must be a whole number from 0 to 2**32 - 1, not {seed!r}")
        if generation_size is not None and generation_size < 1:
            raise InputError(f"the generation size must be at least 1, not {generation_size}")
        self.space = Space(space)
        names = ["maximize" if sign > 0 else "minimize" for sign in self.signs]
        self.direction: Direction = names if len(names) > 1 else names[0]
        self.seed = int(seed)
        self.has_fixed_generation_size = generation_size is not None
        self.generation_size = generation_size or self.default_generation_size
        self.random = random.Random(self.seed)
        #: Generations asked for so far, less one.
        self.generation = -1
        #: The merit of every candidate told so far.
        self.merits: dict[Key, Merit] = {}
        #: With several objectives, the told candidates that no other beats.
        self.front: Front[Key] = Front(len(self.signs))
        self._earlier: dict[Key, Merit] = {}
        self._reserves: list[Key] = []
        self.initial = (
            self._best_of(initial) if hasattr(initial, "columns") else self._keys_of(initial)
        )
        self._proposals: list[Proposal] = []
        self._pending: dict[Key, Candidate] = {}
        self._best: tuple[Merit, Key | None] = ((-math.inf,), None)
        self._sweep: Iterator[Key] | None = None
        self.start()

    def _keys_of(self, points: Any) -> list[Key]:
        points = [points] if isinstance(points, Mapping) else points
        if isinstance(points, str) or not isinstance(points, Iterable):
            raise InputError(
                f"initial must be a list of dicts or a table of trials, not {points!r}"
            )
        try:
            return [self.space.key_of(point) for point in points]
        except InputError as error:
            raise InputError(f"starting point: {error}") from None

    def _best_of(self, table: Any) -> list[Key]:
        """The earlier trials to score again: the best, and the best that is still in the space."""
        trials = earlier_trials(table, self.space, len(self.signs))
        trials.sort(key=lambda trial: self.merit_of(trial.outcome), reverse=True)
        self._earlier = {t.key: self.merit_of(t.outcome) for t in reversed(trials) if t.is_exact}
        self._reserves = list(dict.fromkeys(trial.key for trial in trials))[:_RESCORED]
        best = [trials[0].key]
        if len(self.signs) > 1:
            best = [trials[n].key for n in on_front([self.merit_of(t.outcome) for t in trials])]
        return list(dict.fromkeys([*best, *list(self._earlier)[-1:]]))

    def _recall(self) -> list[Proposal]:
        """Take in the earlier scores if they hold. If not, returns some more to score again."""
        earlier, reserves, self._earlier, self._reserves = self._earlier, self._reserves, {}, []
        count = len(self.signs)
        pairs = [
            pair
            for key in earlier.keys() & self.merits.keys()
            for pair in zip(earlier[key][:count], self.merits[key], strict=False)
        ]
        if not pairs or not all(math.isclose(*pair, rel_tol=1e-9) for pair in pairs):
            return [self.proposal_for(key) for key in reserves]
        recalled = [key for key in earlier if key not in self.merits]
        self.merits = earlier | self.merits
        return [self.proposal_for(key) for key in recalled]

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
        if self._reserves:
            yield self._recall()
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
            merit = self.merits[key] = self.merit_of(Outcome.of(score, len(self.signs)))
            if len(self.signs) > 1:
                self.front.add(key, merit)
            elif merit > self._best[0] and merit[0] > -math.inf:
                self._best = (merit, key)
            if not self._pending:
                self._finish_generation()

    def _finish_generation(self) -> None:
        for proposal in self._proposals:
            proposal.merit = self.merits[proposal.key]
        if self._proposals:
            self.learn(self._proposals)

    def merit_of(self, outcome: Outcome) -> Merit:
        if len(self.signs) > 1:
            if not outcome.scores:
                return (-math.inf,) * len(self.signs)
            return tuple(sign * own for sign, own in zip(self.signs, outcome.scores, strict=True))
        if outcome.status == "pruned":
            return (-math.inf, outcome.tie_break)
        if math.isnan(outcome.score):
            return (-math.inf, -math.inf)
        return (self.signs[0] * outcome.score, outcome.tie_break)

    @property
    def best_params(self) -> Params | None:
        """The best candidate told so far."""
        check_one_objective(self.signs)
        return None if self._best[1] is None else self.space.params(self._best[1])

    @property
    def best_score(self) -> float:
        """Its score, or NaN if there is none."""
        return math.nan if self.best_params is None else self.signs[0] * self._best[0][0]

    @property
    def pareto_front(self) -> "pd.DataFrame":
        """With several objectives, the told candidates that no other beats, in order."""
        import pandas as pd

        rows = [
            {f"param_{name}": value for name, value in self.space.params(key).items()}
            | {f"score_{n}": sign * self.merits[key][n] for n, sign in enumerate(self.signs)}
            for key in sorted(self.front.items, key=self.merits.__getitem__, reverse=True)
        ]
        return pd.DataFrame(rows)


def signs_of(direction: Any) -> tuple[int, ...]:
    names = direction if isinstance(direction, list | tuple) else [direction]
    if not names or not all(isinstance(name, str) and name in _SIGNS for name in names):
        raise InputError(
            f"direction must be 'maximize', 'minimize' or a list of those, not {direction!r}"
        )
    return tuple(_SIGNS[name] for name in names)


def check_one_objective(signs: Sequence[int]) -> None:
    if len(signs) > 1:
        raise InputError("with several objectives no trial is the best: choose from pareto_front")
