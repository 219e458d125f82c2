"""The searches that learn nothing from scores."""

from collections.abc import Iterator
from itertools import islice

from tuner.optimizers.base import Optimizer, Proposal
from tuner.space import Choice, Key

_SHUFFLED_AT_ONCE = 50_000


class RandomSearch(Optimizer):
    """Independent, uniform draws (log-uniform on log ranges)."""

    takes_several_objectives = True

    def propose(self) -> list[Proposal]:
        return self.random_proposals(self.generation_size)


class GridSearch(Optimizer):
    """Every combination of choices, with 3, then 5, 9, 17... values from each ordered range.

    Refining, rather than fitting one grid to the budget, lets a larger budget extend a run.
    """

    takes_several_objectives = True

    def start(self) -> None:
        self._keys = self._refinements()

    def propose(self) -> list[Proposal]:
        unseen = (key for key in self._keys if key not in self.merits)
        return [self.proposal_for(key) for key in islice(unseen, self.generation_size)]

    def _refinements(self) -> Iterator[Key]:
        sizes = [kind.size for kind in self.space.ranges if not isinstance(kind, Choice)]
        for level in range(1, 20):
            points, n_known = 2**level + 1, len(self.merits)
            grid = self.space.grid(points)
            while keys := list(islice(grid, _SHUFFLED_AT_ONCE)):
                if sizes:  # so that a budget that ends midway has not seen one corner only
                    self.random.shuffle(keys)
                yield from keys
            # In the long tail of a discrete distribution, finer quantiles find little that is new.
            if points >= max(sizes, default=0) or points > 1000 + 16 * n_known:
                return
