"""Several objectives. A merit has a value for each, and greater is better."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

Item = TypeVar("Item")


class Front(Generic[Item]):
    """The items that no other beats in one objective and matches in the rest."""

    def __init__(self, n_objectives: int) -> None:
        self.items: list[Item] = []
        self.merits = np.empty((0, n_objectives))

    def add(self, item: Item, merit: Sequence[float]) -> bool:
        """Returns whether the front moved. Of equal items it keeps the first, and no failure."""
        if merit[0] == -np.inf or (self.merits >= merit).all(axis=1).any():
            return False
        kept = np.flatnonzero((self.merits > merit).any(axis=1))
        self.items = [*(self.items[n] for n in kept), item]
        self.merits = np.vstack([self.merits[kept], merit])
        return True


def on_front(merits: Sequence[Sequence[float]] | np.ndarray) -> list[int]:
    """The positions of the front, from the best in the first objective to the worst."""
    front: Front[int] = Front(len(merits[0]))
    for position, merit in enumerate(merits):
        front.add(position, merit)
    return sorted(front.items, key=lambda position: -merits[position][0])
