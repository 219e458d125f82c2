"""Several optimizers, each with a space of its own, that share one budget."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tuner.optimizers.base import Candidate, Optimizer, Proposal
from tuner.optimizers.outcome import Outcome
from tuner.space import Choice, Key, Params, Range, Space

PART = "model"  # the parameter that says which part a candidate belongs to


def in_terms_of(label: str, params: Params) -> Params:
    """A candidate of a joint space as one part names it."""
    return {name.removeprefix(f"{label}_"): value for name, value in params.items()}


class Part(NamedTuple):
    optimizer: Optimizer
    #: What a candidate counts against this part's share of the budget. It must not be a timing.
    cost: Callable[[Params], float]


class Portfolio(Optimizer):
    """The part that has spent least proposes next, so a dear model gets few trials."""

    def __init__(
        self, parts: Mapping[str, Part], direction: str, starts: Sequence[Params] = ()
    ) -> None:
        """`starts` are scored first, in their order, whichever part they belong to.

        The parts maximise, since they are told merits.
        """
        self.parts = parts
        ranges: dict[str, Range] = {PART: Choice(list(parts))}
        #: Each part's names in the joint space. One that is taken gets its part's as a prefix.
        self.names: dict[str, dict[str, str]] = {}
        for label, part in parts.items():
            space = part.optimizer.space
            names = self.names[label] = {n: f"{label}_{n}" if n in ranges else n for n in space}
            for name, kind in space.items():
                when = {names[parent]: values for parent, values in (kind.when or {}).items()}
                ranges[names[name]] = kind.only_when({PART: label, **when})
        first = next(iter(parts.values())).optimizer
        joint = Space(ranges)
        initial = [
            joint.nearest(
                {PART: label}
                | {self.names[label].get(k, ""): v for k, v in in_terms_of(label, params).items()}
            )
            for params in starts
            for label in parts
            if params[PART] == label
        ]
        super().__init__(
            joint, direction=direction, seed=first.seed, generation_size=first.generation_size,
            initial=initial,
        )  # fmt: skip
        self.version = max(part.optimizer.version for part in parts.values())  # type: ignore[misc]
        self._spent = dict.fromkeys(parts, 0.0)
        self._asked: dict[Key, tuple[str, Candidate]] = {}

    def _key_of(self, label: str, params: Params) -> Key:
        renamed = {self.names[label][name]: value for name, value in params.items()}
        return self.space.key_of({PART: label} | renamed)

    def first_starts(self) -> list[Key]:
        """Each part's first starting point, in the joint space."""
        return [
            self._key_of(label, part.optimizer.space.params(key))
            for label, part in self.parts.items()
            for key in part.optimizer.initial[:1]
        ]

    def propose(self) -> list[Proposal]:
        """A generation ends when the part whose turn it is must hear scores to go on."""
        waiting = {label: part.optimizer.ask() for label, part in self.parts.items()}
        open_parts, proposals = [label for label in waiting if waiting[label]], []
        while open_parts and waiting[label := min(open_parts, key=self._spent.__getitem__)]:
            candidate = waiting[label].pop(0)
            self._spent[label] += self.parts[label].cost(candidate)
            proposal = self.proposal_for(self._key_of(label, candidate))
            proposal.pc, proposal.pm = candidate.proposal.pc, candidate.proposal.pm
            self._asked[proposal.key] = label, candidate
            proposals.append(proposal)
        return proposals

    def learn(self, proposals: list[Proposal]) -> None:
        for proposal in (proposal for proposal in proposals if proposal.key in self._asked):
            (label, candidate), (score, tie_break) = self._asked.pop(proposal.key), proposal.merit
            outcome = Outcome(score, tie_break=tie_break)
            if score == -math.inf and tie_break > -math.inf:
                outcome = Outcome(tie_break=tie_break, status="pruned")
            self.parts[label].optimizer.tell([candidate], [outcome])
