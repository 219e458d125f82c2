"""``aga``: the real-coded, elitist, adaptive GA. docs/algorithm.md gives the reasons."""

import math
from collections import Counter
from operator import attrgetter

from tuner.optimizers.base import Optimizer, Proposal
from tuner.optimizers.operators import Operators
from tuner.optimizers.rates import AdaptiveRate
from tuner.optimizers.screening import Screen
from tuner.space import Choice, Key


class AdaptiveGA(Optimizer):
    """A genetic algorithm with roulette selection and rates that adapt to fitness.

    Use it through `ask` and `tell`; see `Optimizer` for those and for the arguments.
    """

    default_generation_size = 10
    population_size = 20
    #: At most this many members with one score keep their rank, so that no plateau takes over.
    most_ties = 2
    #: A member's share of the wheel is its rank, from 0 to 1, to this power.
    pressure = 2
    crossover_rate = AdaptiveRate(at_best=0.5, at_mean=0.8, below_mean=0.9)
    mutation_rate = AdaptiveRate(at_best=0.1, at_mean=0.2, below_mean=0.4)
    blend_overshoot = 0.3
    #: Each child moves by this share of the gap between two members, and towards a leader.
    differential, attraction = (0.2, 0.8), 0.2
    #: A mutation's standard deviation is drawn log-uniformly from this range.
    mutation_steps = (0.01, 0.3)
    #: Offspring bred for each one that is scored.
    surplus = 4
    #: The worth of unexplored places when all scores are new, and when all are repeats.
    curiosity = (0.1, 1.8)

    def start(self) -> None:
        self._operators, self._screen = Operators(self.random), Screen(self.space)
        self._population: list[Proposal] = []  # the best first
        self._learnt: set[Key] = set()
        self._scores: set[float] = set()
        self._repeat_share = 0.0
        is_choice = [isinstance(kind, Choice) for kind in self.space.ranges]
        self._choices = [n for n, flag in enumerate(is_choice) if flag]
        self._ordered = [n for n, flag in enumerate(is_choice) if not flag]
        self._is_conditional = any(self.space.conditions)

    def learn(self, proposals: list[Proposal]) -> None:
        new = list({p.key: p for p in proposals if p.key not in self._learnt}.values())
        if not new:
            return
        for proposal in new:
            self._learnt.add(proposal.key)
            if math.isfinite(score := proposal.merit[0]):
                self._repeat_share += 0.05 * ((score in self._scores) - self._repeat_share)
                self._scores.add(score)
        self._screen.remember(new)
        counts: Counter[float] = Counter()
        distinct: list[Proposal] = []
        tied: list[Proposal] = []
        for member in sorted(self._population + new, key=attrgetter("merit"), reverse=True):
            counts[score := member.merit[0]] += 1
            is_crowding = counts[score] > self.most_ties or score == -math.inf
            (tied if is_crowding else distinct).append(member)
        self._population = (distinct + tied)[: self.population_size]

    def propose(self) -> list[Proposal]:
        population, size = self._population, self.generation_size
        if self.generation < 0 or len(population) < 4 or population[0].merit[0] == -math.inf:
            return self._latin_hypercube(max(self.population_size, size))
        fitness = [
            (rank / len(population)) ** self.pressure for rank in range(len(population), 0, -1)
        ]
        mean = sum(fitness) / len(fitness)
        parents = self._operators.spin(fitness, 2 * math.ceil(self.surplus * size / 2))
        offspring: dict[Key, Proposal] = {}
        for couple in zip(parents[::2], parents[1::2], strict=True):
            pc = self.crossover_rate(fitness[min(couple)], fitness[0], mean)
            children = [list(population[parent].genes) for parent in couple]
            if self.random.random() < pc:
                self._cross(children, [population[parent].key for parent in couple])
            for parent, genes in zip(couple, children, strict=True):
                pm = self.mutation_rate(fitness[parent], fitness[0], mean)
                self._mutate(genes, pm)
                child = self.proposal(genes, pc, pm)
                if child.key not in self.merits:
                    offspring[child.key] = child
        if len(offspring) <= size:
            return list(offspring.values())
        least, most = self.curiosity
        curiosity = least + (most - least) * self._repeat_share
        return self._screen.best_of(list(offspring.values()), size, population, curiosity)

    def _latin_hypercube(self, count: int) -> list[Proposal]:
        """Each gene takes one value from each of `count` equal slices of its range."""
        columns = [
            [(n + self.random.random()) / count for n in self.random.sample(range(count), count)]
            for _ in self.space.ranges
        ]
        return [self.proposal(genes) for genes in zip(*columns, strict=True)]

    def _cross(self, children: list[list[float]], keys: list[Key]) -> None:
        """Blend the ordered genes that both parents use. The others can only change sides."""
        first, second = children
        if not self._choices and not self._is_conditional:
            self._operators.blend(first, second, self.blend_overshoot)
            return
        shared = [n for n in self._ordered if keys[0][n] is not None and keys[1][n] is not None]
        for operator, positions, setting in (
            (self._operators.blend, shared, self.blend_overshoot),
            (self._operators.swap, self._choices, 0.5),
        ):
            parts = operator([first[n] for n in positions], [second[n] for n in positions], setting)
            for n, one, other in zip(positions, *parts, strict=True):
                first[n], second[n] = _inside(one), _inside(other)
        for n in self._ordered:  # a gene that one parent alone has tried goes to both children
            if (keys[0][n] is None) != (keys[1][n] is None):
                first[n] = second[n] = first[n] if keys[1][n] is None else second[n]

    def _active(self, genes: list[float], positions: list[int]) -> list[int]:
        if not self._is_conditional:
            return positions
        key = self.space.decode(genes)
        return [n for n in positions if key[n] is not None]

    def _mutate(self, genes: list[float], pm: float) -> None:
        draw, population = self.random.random, self._population
        for n in self._active(genes, self._choices):
            if draw() < pm:
                genes[n] = draw()
        positions = self._active(genes, self._ordered)
        one, other = (
            population[int(draw() * len(population))],
            population[int(draw() * len(population))],
        )
        a, b, leader, pull = (
            one.genes,
            other.genes,
            population[int(draw() * 3)].genes,
            self.attraction,
        )
        share, (least, most) = self.random.uniform(*self.differential), self.mutation_steps
        moved = [
            genes[n] + share * (a[n] - b[n]) + pull * (leader[n] - genes[n]) for n in positions
        ]
        self._operators.nudge(moved, 0, [least * (most / least) ** draw()] * len(moved), pm)
        for n, gene in zip(positions, moved, strict=True):
            genes[n] = _inside(gene)


def _inside(gene: float) -> float:
    return 0.0 if gene < 0 else 1.0 if gene > 1 else gene
