"""Roulette selection, crossover and mutation at adaptive rates, for many offspring at once."""

import random
from typing import NamedTuple

import numpy as np

from tuner.optimizers.geometry import Geometry
from tuner.optimizers.operators import Operators
from tuner.optimizers.rates import AdaptiveRate


class Offspring(NamedTuple):
    """A row of genes for each, and the rates that bred it."""

    genes: np.ndarray
    pc: np.ndarray
    pm: np.ndarray


class Breeder:
    #: A member's share of the wheel is its rank, from 0 to 1, to this power.
    pressure = 2
    crossover_rate = AdaptiveRate(at_best=0.5, at_mean=0.8, below_mean=0.9)
    mutation_rate = AdaptiveRate(at_best=0.1, at_mean=0.2, below_mean=0.4)
    blend_overshoot = 0.3
    #: Each child moves by this share of the gap between two members, and towards a leader.
    differential, attraction = (0.2, 0.8), 0.2
    #: A mutation's standard deviation is drawn log-uniformly from this range.
    mutation_steps = (0.03, 0.5)

    def __init__(self, geometry: Geometry, stream: random.Random, rng: np.random.Generator):
        self._geometry, self._operators, self._rng = geometry, Operators(stream), rng

    def breed(self, population: np.ndarray, n_couples: int) -> Offspring:
        """Two children from each couple. `population` has a row of genes per member, best first."""
        size = len(population)
        fitness = [(rank / size) ** self.pressure for rank in range(size, 0, -1)]
        pc, pm = (
            np.array([rate(own, fitness[0], sum(fitness) / size) for own in fitness])
            for rate in (self.crossover_rate, self.mutation_rate)
        )
        parents = np.array(self._operators.spin(fitness, 2 * n_couples))
        pc, pm = pc[np.minimum(*np.split(parents, 2))], pm[parents]
        children = self._mutated(self._crossed(population[parents], pc), pm, population)
        return Offspring(children, np.tile(pc, 2), pm)

    def _crossed(self, genes: np.ndarray, pc: np.ndarray) -> np.ndarray:
        """Blend the ordered genes that both parents use. Choices can only change sides."""
        first, second = np.split(genes, 2)
        in_first, in_second = np.split(self._geometry.active(genes), 2)
        crosses = (self._rng.random(len(pc)) < pc)[:, None]
        ordered, choices = crosses & ~self._geometry.is_choice, crosses & self._geometry.is_choice
        for operator, where, setting in (
            (self._operators.blend, ordered & in_first & in_second, self.blend_overshoot),
            (self._operators.swap, choices, 0.5),
        ):
            first[where], second[where] = operator(
                first[where].tolist(), second[where].tolist(), setting
            )
        # A gene that one parent alone has tried goes to both children.
        np.copyto(second, first, where=ordered & in_first & ~in_second)
        np.copyto(first, second, where=ordered & in_second & ~in_first)
        return np.vstack([first, second]).clip(0, 1)

    def _mutated(self, genes: np.ndarray, pm: np.ndarray, population: np.ndarray) -> np.ndarray:
        rng, count, is_choice = self._rng, len(genes), self._geometry.is_choice
        redrawn = self._geometry.active(genes) & is_choice & (rng.random(genes.shape) < pm[:, None])
        genes[redrawn] = rng.random(redrawn.sum())

        one, other = population[rng.integers(len(population), size=(2, count))]
        leaders = population[rng.integers(min(3, len(population)), size=count)]
        moves = rng.uniform(*self.differential, (count, 1)) * (one - other)
        moves += self.attraction * (leaders - genes)
        least, most = self.mutation_steps
        steps = np.broadcast_to(least * (most / least) ** rng.random((count, 1)), genes.shape)
        may_move = self._geometry.active(genes) & ~is_choice
        for rate in np.unique(pm):
            where = may_move & (pm == rate)[:, None]
            (moves[where],) = self._operators.nudge(
                moves[where].tolist(), 0, steps[where].tolist(), float(rate)
            )
        return (genes + moves * may_move).clip(0, 1)
