"""``aga``: the real-coded, elitist, adaptive GA. docs/algorithm.md gives the reasons."""

import math
from collections import Counter, deque
from operator import attrgetter

import numpy as np

from tuner.optimizers.base import Optimizer, Proposal
from tuner.optimizers.breeding import Breeder
from tuner.optimizers.geometry import Geometry
from tuner.optimizers.operators import nsga_order
from tuner.optimizers.screening import Screen
from tuner.space import Key
from tuner.threads import single_threaded

_RANKED_AT_ONCE = 100  # sorting into fronts takes the square of this


class AdaptiveGA(Optimizer):
    """A genetic algorithm with roulette selection and rates that adapt to fitness.

    Use it through `ask` and `tell`; see `Optimizer` for those and for the arguments.
    """

    version = 2
    takes_several_objectives = True
    breeder = Breeder
    start_size = 6
    #: The start keeps this far from the ends of each ordered range.
    start_margin = 0.1
    #: A generation is this share of the trials so far, from 2 up to the default size.
    growth, default_generation_size = 1 / 8, 10
    population_size = 20
    #: With several objectives the population holds the whole front, up to this many.
    most_of_front = 60
    #: At most this many members with one score keep their rank, so that no plateau takes over.
    most_ties = 2
    #: Offspring bred in a generation, or for a large one, for each that is scored.
    brood, surplus = 200, 4
    #: The screen sees the population and this many latest trials, so that it never gets dearer.
    memory = 230
    #: The weight of the screen's uncertainty when all scores are new, and when all are repeats.
    curiosity = (1.5, 4.5)

    def start(self) -> None:
        self._rng, self._geometry = np.random.default_rng(self.seed), Geometry(self.space)
        self._breeder = self.breeder(self._geometry, self.random, self._rng)
        self._screen = Screen(self._geometry, len(self.signs), self._rng)
        self._ranked: list[Proposal] = []  # the best first
        self._latest: deque[Proposal] = deque(maxlen=self.memory)
        self._learnt: set[Key] = set()
        self._scores: set[tuple[float, ...]] = set()
        self._repeat_share = 0.0

    def learn(self, proposals: list[Proposal]) -> None:
        new = list({p.key: p for p in proposals if p.key not in self._learnt}.values())
        for proposal in new:
            self._learnt.add(proposal.key)
            if proposal.has_score:
                scores = self._scores_of(proposal)
                self._repeat_share += 0.05 * ((scores in self._scores) - self._repeat_share)
                self._scores.add(scores)
        self._latest += new
        for first in range(0, len(new), _RANKED_AT_ONCE):
            self._rank(self._ranked + new[first : first + _RANKED_AT_ONCE])

    def _scores_of(self, member: Proposal) -> tuple[float, ...]:
        return member.merit[: len(self.signs)]

    def _rank(self, members: list[Proposal]) -> None:
        counts: Counter[tuple[float, ...]] = Counter()
        distinct: list[Proposal] = []
        crowding: list[Proposal] = []
        for member in sorted(members, key=attrgetter("merit"), reverse=True):
            counts[scores := self._scores_of(member)] += 1
            is_distinct = member.has_score and counts[scores] <= self.most_ties
            (distinct if is_distinct else crowding).append(member)
        size = self.population_size
        if len(self.signs) > 1 and distinct:
            order, n_on_front = nsga_order([member.merit for member in distinct])
            distinct = [distinct[position] for position in order]
            size = max(size, min(n_on_front, self.most_of_front))
        self._ranked = (distinct + crowding)[:size]

    def propose(self) -> list[Proposal]:
        n_trials, size = len(self._learnt), self.generation_size
        if not self.has_fixed_generation_size:
            size = min(size, max(2, 2 * int(self.growth * n_trials / 2)))  # even, for two workers
        if n_trials < self.start_size or not self._ranked[0].has_score:
            return self._latin_hypercube(max(size, self.start_size - n_trials))
        with single_threaded():  # so that sums round alike, however many workers there are
            return self._best_offspring(size)

    def _best_offspring(self, count: int) -> list[Proposal]:
        n_couples = math.ceil(max(self.brood, self.surplus * count) / 2)
        genes, pc, pm = self._breeder.breed(np.array([p.genes for p in self._ranked]), n_couples)
        seen = {member.key: member for member in (*self._ranked, *self._latest)}.values()
        least, most = self.curiosity
        curiosity = least + (most - least) * self._repeat_share
        prospects = self._screen.prospects(
            genes, np.array([p.genes for p in seen]), np.array([p.merit for p in seen]),
            self.front.merits, len(self._learnt),
        )  # fmt: skip
        chosen: dict[Key, Proposal] = {}
        waiting = np.ones(len(genes), bool)
        while len(chosen) < count and waiting.any():
            promise = prospects.promise(curiosity)
            for n in np.flatnonzero(waiting)[np.argsort(-promise[waiting], kind="stable")]:
                waiting[n] = False
                child = self.proposal(genes[n].tolist(), float(pc[n]), float(pm[n]))
                if child.key not in self.merits and child.key not in chosen:
                    chosen[child.key] = child
                    prospects.take(n)
                    break
        return list(chosen.values())

    def _latin_hypercube(self, count: int) -> list[Proposal]:
        """Each gene takes one value from each of `count` equal slices of its range."""
        shape, is_choice = (count, len(self.space)), self._geometry.is_choice
        genes = (self._rng.random(shape).argsort(axis=0) + self._rng.random(shape)) / count
        if len(self._learnt) < self.start_size:  # later, all have failed: look everywhere
            genes[:, ~is_choice] += self.start_margin * (1 - 2 * genes[:, ~is_choice])
        if not self._learnt:
            genes[0, ~is_choice] = 0.5
        return [self.proposal(row) for row in genes.tolist()]
