"""A cheap guess at which offspring are worth scoring, from the trials near them."""

from collections.abc import Sequence

import numpy as np

from tuner.optimizers.base import Proposal
from tuner.space import Choice, Space

_RECENT, _BEST = 256, 20  # the trials remembered, so that a guess never gets dearer


class Screen:
    """Remembers where recent trials lay and how they ranked."""

    def __init__(self, space: Space) -> None:
        self._sizes = [int(kind.size) if isinstance(kind, Choice) else 0 for kind in space.ranges]
        self._is_plain = not any(self._sizes) and not any(space.conditions)
        self._places = np.empty((0, sum(size or 1 for size in self._sizes)))
        self._merits, self._ranks = np.empty((0, 2)), np.empty(0)

    def _places_of(self, proposals: Sequence[Proposal]) -> np.ndarray:
        """Coordinates in which inactive genes do not count, and choices are equally far apart."""
        genes = np.array([proposal.genes for proposal in proposals])
        if self._is_plain:
            return genes
        codes = np.array([proposal.key for proposal in proposals], dtype=float)
        genes[np.isnan(codes)] = 0.5
        return np.hstack([
            0.25 * (codes[:, [n]] == np.arange(size)) if size else genes[:, [n]]
            for n, size in enumerate(self._sizes)
        ])  # fmt: skip

    def remember(self, proposals: Sequence[Proposal]) -> None:
        places = np.concatenate([self._places, self._places_of(proposals)])
        merits = np.concatenate([self._merits, [proposal.merit for proposal in proposals]])
        ranks = np.lexsort((merits[:, 1], merits[:, 0])).argsort()
        is_kept = ranks >= len(ranks) - _BEST
        is_kept[-_RECENT:] = True
        self._places, self._merits = places[is_kept], merits[is_kept]
        self._ranks = ranks[is_kept] / len(ranks)

    def best_of(
        self,
        offspring: list[Proposal],
        count: int,
        population: Sequence[Proposal],
        curiosity: float,
    ) -> list[Proposal]:
        """Those with the best neighbours' ranks, plus `curiosity` times the way to the nearest."""
        members = self._places_of(population)
        centre = members.mean(axis=0)
        spread = np.sqrt(np.square(members - centre).sum() / len(members)) + 0.02
        known, new = (
            (self._places - centre) / spread,
            (self._places_of(offspring) - centre) / spread,
        )
        d2 = (
            (-2 * new) @ known.T
            + np.square(known).sum(axis=1)
            + np.square(new).sum(axis=1)[:, None]
        )
        weights = 1 / np.square(d2 + 1e-4)  # Shepard's inverse-distance weighting
        promise = weights @ self._ranks / weights.sum(axis=1)
        promise += curiosity * np.sqrt(np.abs(d2.min(axis=1)))
        return [offspring[n] for n in np.argsort(-promise, kind="stable")[:count].tolist()]
