"""A space's genes, many candidates at a time: which of them count, and where they lie."""

import numpy as np

from tuner.space import Choice, Range, Space
from tuner.space.ranges import is_number

_BINS = 512  # a discrete gene is decoded from a table of this many values
_FEW = 64  # a range of more values than this is as good as continuous
_CHOICE_WEIGHT = 0.35  # two choices then lie half a range apart


class Geometry:
    """`genes` always has the shape (n_candidates, n_genes).

    Attributes
    ----------
    is_choice : shape (n_genes,)
    groups : shape (n_coordinates,)
        Numbers the coordinates of `places`. Those of one number share a length scale.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self.is_choice = np.array([isinstance(kind, Choice) for kind in space.ranges])
        parents = {parent for condition in space.conditions for parent, _ in condition}
        self._codes: dict[int, np.ndarray] = {}
        self._tables: dict[int, list[np.ndarray]] = {}
        for n, kind in enumerate(space.ranges):
            if isinstance(kind, Choice) or kind.size <= _FEW or n in parents:
                n_bins = int(kind.size) if isinstance(kind, Choice) else _BINS
                self._codes[n] = np.array([kind.decode((b + 0.5) / n_bins) for b in range(n_bins)])
                self._tables[n] = _coordinates(kind, self._codes[n])
        widths = [block.shape[1] for block in self._blocks(np.zeros((1, len(space))))]
        self.groups = np.repeat(np.arange(len(widths)), widths)

    def _bins(self, genes: np.ndarray, position: int) -> np.ndarray:
        n_bins = len(self._codes[position])
        return np.minimum((genes[:, position] * n_bins).astype(int), n_bins - 1)

    def active(self, genes: np.ndarray) -> np.ndarray:
        """Which genes' conditions are met."""
        is_active = np.ones(genes.shape, bool)
        for n, condition in enumerate(self._space.conditions):
            for parent, allowed in condition:
                activates = np.isin(self._codes[parent], np.array(list(allowed)))
                is_active[:, n] &= is_active[:, parent] & activates[self._bins(genes, parent)]
        return is_active

    def places(self, genes: np.ndarray) -> np.ndarray:
        """Coordinates in which candidates that decode alike coincide, and inactive genes are 0."""
        return np.hstack(self._blocks(genes))

    def _blocks(self, genes: np.ndarray) -> list[np.ndarray]:
        blocks = []
        for n, is_active in enumerate(self.active(genes).T[..., None]):
            if n in self._tables:
                blocks += [table[self._bins(genes, n)] * is_active for table in self._tables[n]]
            else:
                blocks.append((genes[:, n : n + 1] - 0.5) * is_active)
        return blocks


def _coordinates(kind: Range, codes: np.ndarray) -> list[np.ndarray]:
    """Blocks with a row for each code. A list of numbers also tells by their order."""
    if not isinstance(kind, Choice):
        centres = {code: kind.encode(code) - 0.5 for code in set(codes.tolist())}
        return [np.array([[centres[code]] for code in codes.tolist()])]
    blocks = [_CHOICE_WEIGHT * (codes[:, None] % _FEW == np.arange(min(len(codes), _FEW)))]
    if len(codes) > 2 and all(map(is_number, kind.values)):
        ranks = np.argsort(kind.values).argsort()
        blocks.append(ranks[:, None] / (len(codes) - 1) - 0.5)
    return blocks
