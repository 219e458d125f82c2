"""Srinivas and Patnaik's adaptive rates: disturb the fit less than the unfit."""

from typing import NamedTuple


class AdaptiveRate(NamedTuple):
    """A probability that falls in a line from `at_mean` to `at_best` as fitness rises."""

    at_best: float
    at_mean: float
    below_mean: float

    def __call__(self, fitness: float, best: float, mean: float) -> float:
        # Where all are equally fit the line is 0/0, and a rate of zero would freeze the population.
        if fitness < mean or best - mean <= 1e-12 * abs(best):
            return self.below_mean
        return self.at_best + (self.at_mean - self.at_best) * (best - fitness) / (best - mean)


#: Pc = k1 (fmax - f) / (fmax - favg) if f >= favg, else k2; and Pm likewise with k3 and k4.
PAPER_PC = AdaptiveRate(at_best=0.0, at_mean=0.5, below_mean=0.9)
PAPER_PM = AdaptiveRate(at_best=0.0, at_mean=0.02, below_mean=0.05)
