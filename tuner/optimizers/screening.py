"""Which offspring are worth scoring, by a model of each objective."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from tuner.optimizers.gaussian_process import Forecast, GaussianProcess
from tuner.optimizers.geometry import Geometry
from tuner.thinning import thinned

_RETUNE_GROWTH, _RETUNE_TRIALS = 1.2, 50  # the scales are tuned again after whichever is sooner
_MOST_TO_TUNE_ON = 130
_CENTRE_PULL = 30.0  # fades as 1 / trials
_DIRECTIONS, _MOST_OF_FRONT = 200, 300
_BEYOND_FRONT = 1.0  # of its width: how far the hypervolume reaches past its worst values


class Warp(NamedTuple):
    """Merits on a log scale of their gap to the best, so that awful ones hide nothing."""

    best: float
    scale: float

    @classmethod
    def of(cls, merits: np.ndarray) -> "Warp":
        best = merits.max()
        gaps = np.sort(best - merits[(merits < best) & (merits > -np.inf)])
        if not len(gaps):
            return cls(best, abs(best) or 1.0)
        # The upper quartile, unless that many fits have diverged.
        return cls(best, min(gaps[(len(gaps) - 1) * 3 // 4], 30 * gaps[(len(gaps) - 1) // 4]))

    def values(self, merits: np.ndarray) -> np.ndarray:
        """A failure counts as the worst trial."""
        gaps, has_failed = (self.best - merits) / self.scale, merits == -np.inf
        gaps[has_failed] = max(gaps[~has_failed].max(), 1)
        return -np.log1p(np.minimum(gaps, 100))

    def merits(self, values: np.ndarray) -> np.ndarray:
        return self.best - self.scale * np.expm1(-values)


class Screen:
    def __init__(self, geometry: Geometry, n_objectives: int, rng: np.random.Generator) -> None:
        self._geometry, self._rng = geometry, rng
        self._models = [GaussianProcess(geometry.groups) for _ in range(n_objectives)]
        self._next_tuning = 0.0

    def prospects(
        self,
        offspring: np.ndarray,
        genes: np.ndarray,
        merits: np.ndarray,
        front: np.ndarray,
        n_trials: int,
    ) -> "Prospects":
        """What the remembered trials' `genes` and `merits` say of the offspring.

        With several objectives, `front` holds the merits to improve on.
        """
        known, new = self._geometry.places(genes), self._geometry.places(offspring)
        warps, forecasts, stride = [], [], math.ceil(len(known) / _MOST_TO_TUNE_ON)
        for model, column in zip(self._models, merits.T, strict=False):  # but not the tie-break
            warps.append(Warp.of(column))
            values = warps[-1].values(column)
            if n_trials >= self._next_tuning:
                model.tune(known[::stride], values[::stride])
            forecasts.append(model.forecast(known, values, new))
        if n_trials >= self._next_tuning:
            self._next_tuning = min(n_trials * _RETUNE_GROWTH, n_trials + _RETUNE_TRIALS)

        # People put their ranges around values that they think good, and the corners, about which
        # a model knows least, are seldom that.
        counts = self._geometry.active(offspring) & ~self._geometry.is_choice
        prior = np.exp(-_CENTRE_PULL / n_trials * np.square((offspring - 0.5) * counts).sum(axis=1))
        volume = _Hypervolume(front, warps, self._rng) if len(forecasts) > 1 else None
        return Prospects(forecasts, prior, volume)


class Prospects(NamedTuple):
    """The offspring of one generation, from which some are taken one after another."""

    forecasts: list[Forecast]
    prior: np.ndarray
    volume: "_Hypervolume | None"

    def promise(self, curiosity: float) -> np.ndarray:
        """How much each may add to the best so far. `curiosity` multiplies the uncertainty."""
        if self.volume is None:
            return self.prior * expected_improvement(self.forecasts[0], curiosity)
        hopes = [f.mean + curiosity * f.sd for f in self.forecasts]
        return self.prior * self.volume.gains(hopes)

    def take(self, position: int) -> None:
        for forecast in self.forecasts:
            forecast.assume(position)
        if self.volume is not None:
            self.volume.add([forecast.mean[[position]] for forecast in self.forecasts])


def expected_improvement(forecast: Forecast, curiosity: float) -> np.ndarray:
    sd = curiosity * forecast.sd
    z = np.maximum((forecast.mean - forecast.best) / sd, -30)
    return sd * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


class _Hypervolume:
    """The volume under a front, from how far it reaches along random directions.

    That works for any number of objectives (Zhang and Golovin, 2020).
    """

    def __init__(self, front: np.ndarray, warps: list[Warp], rng: np.random.Generator) -> None:
        self._warps = warps
        widths = np.ptp(front, axis=0)
        self._widths = np.where(widths > 0, widths, [warp.scale for warp in warps])
        self._origin = front.min(axis=0) - _BEYOND_FRONT * self._widths
        directions = np.abs(rng.standard_normal((len(warps), _DIRECTIONS)))
        self._directions = directions / np.linalg.norm(directions, axis=0)
        self._reach = self._reach_of(thinned(front, _MOST_OF_FRONT).T).max(axis=0)

    def _reach_of(self, merits: np.ndarray) -> np.ndarray:
        """Takes the shape (n_objectives, n_points), and gives (n_points, n_directions)."""
        heights = (merits.T - self._origin) / self._widths
        return (heights.T[..., None] / self._directions[:, None]).min(axis=0)

    def _unwarped(self, values: list[np.ndarray]) -> np.ndarray:
        return np.array([warp.merits(v) for warp, v in zip(self._warps, values, strict=True)])

    def gains(self, values: list[np.ndarray]) -> np.ndarray:
        """What each point would add. Of those that add nothing, the nearest gets most."""
        beyond = self._reach_of(self._unwarped(values)) - self._reach
        gains = np.maximum(beyond, 0) @ self._reach ** (len(values) - 1)
        return gains + 1e-9 / (1 - np.minimum(beyond.max(axis=1), 0))

    def add(self, values: list[np.ndarray]) -> None:
        self._reach = np.maximum(self._reach, self._reach_of(self._unwarped(values))[0])
