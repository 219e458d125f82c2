"""``aga-paper``: the genetic algorithm with the paper's own settings."""

import math
from itertools import accumulate, pairwise

from tuner.optimizers.base import Optimizer, Proposal
from tuner.optimizers.operators import Operators
from tuner.optimizers.rates import PAPER_PC, PAPER_PM
from tuner.space import Range, Real

_DEFAULT_BITS = 16


def gene_length(kind: Range) -> int:
    """The fewest bits that reach every step of a range of real numbers."""
    if isinstance(kind, Real) and kind.step is not None:
        return min(52, max(1, math.ceil(math.log2(kind.size))))
    return _DEFAULT_BITS


class PaperGA(Optimizer):
    """Binary genes, roulette on raw fitness, one-point crossover, bit flips, and no elitism."""

    default_generation_size = 30

    def start(self) -> None:
        self._operators = Operators(self.random)
        self._lengths = [gene_length(kind) for kind in self.space.ranges]
        self._population: list[Proposal] = []

    def propose(self) -> list[Proposal]:
        if len(self._population) < self.generation_size:
            missing, length = self.generation_size - len(self._population), sum(self._lengths)
            draws = [[self.random.getrandbits(1) for _ in range(length)] for _ in range(missing)]
            return self._population + [self._from_bits(bits) for bits in draws]
        fitness = self._fitness()
        best, mean = max(fitness), math.fsum(fitness) / len(fitness)
        parents = self._operators.spin(fitness, self.generation_size + self.generation_size % 2)
        children = []
        for couple in zip(parents[::2], parents[1::2], strict=True):
            pc = PAPER_PC(max(fitness[parent] for parent in couple), best, mean)
            strings = [self._to_bits(self._population[parent]) for parent in couple]
            if self.random.random() < pc and len(strings[0]) > 1:
                self._operators.cut(*strings)
            for parent, bits in zip(couple, strings, strict=True):
                pm = PAPER_PM(fitness[parent], best, mean)
                self._operators.flip(bits, pm)
                children.append(self._from_bits(bits, pc, pm))
        return children[: self.generation_size]

    def learn(self, proposals: list[Proposal]) -> None:
        self._population = proposals

    def _fitness(self) -> list[float]:
        """The scores themselves, lifted to zero if any is negative. A failure has none."""
        scores = [member.merit[0] for member in self._population]
        floor = min([0.0, *filter(math.isfinite, scores)])
        return [score - floor if math.isfinite(score) else 0.0 for score in scores]

    def _from_bits(
        self, bits: list[int], pc: float | None = None, pm: float | None = None
    ) -> Proposal:
        genes = [
            int("".join(map(str, bits[start:end])), 2) / (2 ** (end - start) - 1)
            for start, end in pairwise(accumulate(self._lengths, initial=0))
        ]
        return self.proposal(genes, pc, pm)

    def _to_bits(self, member: Proposal) -> list[int]:
        return [
            int(bit)
            for gene, length in zip(member.genes, self._lengths, strict=True)
            for bit in f"{round(gene * (2**length - 1)):0{length}b}"
        ]
