"""A small Gaussian process that learns a length scale for each gene.

With r the distance after scaling, two places covary by

    (1 + r + r²/3) exp(-r)  +  noise * (ROUGH * exp(-SHORT * r) + (1 - ROUGH) * [same trial])

The first term is Matérn's 5/2. Most of the noise is shared by close neighbours, as a model's score
is: a trial that nearly repeats another tells little. The mean and the amplitude have closed forms.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

_ROUGH, _SHORT = 0.8, 5.0
_JITTER = 1e-6
# Normal priors on the logarithms. The genes' scales are drawn to their mean, and that to a scale
# at which two typical trials are this far apart.
_TYPICAL_DISTANCE, _COMMON_SD, _GENE_SD = 2.0, 0.7, 0.6
_LOG_NOISE, _NOISE_SD = -3.0, 2.0
_STEPS = 10  # of L-BFGS; each tuning goes on from the last


class GaussianProcess:
    """`groups` numbers the coordinates that share a scale."""

    def __init__(self, groups: np.ndarray) -> None:
        self._groups = groups
        #: The logarithms of each group's scale, over the common one, and lastly of the noise.
        self._settings = np.append(np.zeros(groups.max() + 1), _LOG_NOISE)
        self._common_scale = 1.0

    def tune(self, places: np.ndarray, values: np.ndarray) -> None:
        """Move the scales and the noise towards the most probable ones."""
        self._common_scale = _TYPICAL_DISTANCE / np.sqrt(2 * places.var(axis=0).sum() + 1e-12)
        self._settings = minimize(
            self.loss, self._settings, (places - places.mean(axis=0), values), "L-BFGS-B", jac=True,
            bounds=[(-6, 5)] * (len(self._settings) - 1) + [(-13, 2)],
            options={"maxfun": _STEPS, "maxiter": _STEPS, "ftol": 1e-4},
        ).x  # fmt: skip

    def _scales(self, settings: np.ndarray) -> np.ndarray:
        return self._common_scale * np.exp(settings[:-1])[self._groups]

    def loss(
        self, settings: np.ndarray, places: np.ndarray, values: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The negative log posterior, up to a constant, and its gradient."""
        points, noise = places * self._scales(settings), np.exp(settings[-1])
        r = _distances(points, points)
        fit = _solve(r, noise, values)
        loss = len(values) / 2 * np.log(fit.amplitude) - np.log(fit.whitener.diagonal()).sum()
        # Rasmussen and Williams (2006), equation 5.9: the gradient is the sum of W * dK / 2.
        weights = fit.whitener.T @ fit.residuals
        W = fit.whitener.T @ fit.whitener - np.outer(weights, weights / fit.amplitude)
        rough = noise * _ROUGH * np.exp(-_SHORT * r)
        # dK/dr, over -r.
        slopes = W * ((1 + r) * np.exp(-r) / 3 + _SHORT * rough / np.maximum(r, 1e-4))
        np.fill_diagonal(slopes, 0)
        by_coordinate = ((slopes @ points) * points).sum(axis=0) - slopes.sum(axis=1) @ points**2
        by_noise = ((W * rough).sum() + noise * (1 - _ROUGH) * W.trace()) / 2
        gradient = np.append(np.bincount(self._groups, by_coordinate), by_noise)

        common = settings[:-1].mean()
        own, excess_noise = settings[:-1] - common, settings[-1] - _LOG_NOISE
        loss += (own @ own / _GENE_SD**2 + (common / _COMMON_SD) ** 2) / 2
        loss += (excess_noise / _NOISE_SD) ** 2 / 2
        gradient[:-1] += own / _GENE_SD**2 + common / _COMMON_SD**2 / len(own)
        gradient[-1] += excess_noise / _NOISE_SD**2
        return loss, gradient

    def forecast(self, places: np.ndarray, values: np.ndarray, new: np.ndarray) -> "Forecast":
        """What the values at some places say of those at `new` ones."""
        scales, centre = self._scales(self._settings), places.mean(axis=0)
        noise = np.exp(self._settings[-1])
        return Forecast((places - centre) * scales, values, (new - centre) * scales, noise)


class Forecast:
    """The `mean` and `sd` at new points, and the `best` known value without its noise."""

    def __init__(self, known: np.ndarray, values: np.ndarray, new: np.ndarray, noise: float):
        fit = _solve(_distances(known, known), noise, values)
        self._new, self._noise, self._amplitude = new, noise, fit.amplitude
        # The products of its rows are the covariances that the trials have explained.
        self._explained = _covariance(_distances(new, known), noise) @ fit.whitener.T
        self._variance = 1 + noise * _ROUGH - np.square(self._explained).sum(axis=1)
        self.mean = fit.mean + self._explained @ fit.residuals
        self.best = (values - noise * (1 - _ROUGH) * (fit.whitener.T @ fit.residuals)).max()

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self._amplitude * np.maximum(self._variance, 1e-12))

    def assume(self, position: int) -> None:
        """Go on as if a new point had scored its mean, which makes its neighbours less new."""
        prior = _covariance(_distances(self._new, self._new[[position]]), self._noise)[:, 0]
        left = prior - self._explained @ self._explained[position]
        left /= np.sqrt(max(left[position], 0) + self._noise * (1 - _ROUGH) + _JITTER)
        self._explained = np.column_stack([self._explained, left])
        self._variance -= left**2
        self.best = max(self.best, self.mean[position])


class _Fit(NamedTuple):
    #: The inverse of the covariance's Cholesky factor.
    whitener: np.ndarray
    mean: float
    #: Of the values from that mean, whitened.
    residuals: np.ndarray
    amplitude: float


def _solve(r: np.ndarray, noise: float, values: np.ndarray) -> _Fit:
    covariance = _covariance(r, noise)
    np.fill_diagonal(covariance, 1 + noise + _JITTER)
    whitener = lapack.dtrtri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]
    whitened, ones = whitener @ values, whitener.sum(axis=1)
    mean = ones @ whitened / (ones @ ones)
    residuals = whitened - mean * ones
    return _Fit(whitener, mean, residuals, residuals @ residuals / len(values) + 1e-10)


def _covariance(r: np.ndarray, noise: float) -> np.ndarray:
    return (1 + r + r * r / 3) * np.exp(-r) + noise * _ROUGH * np.exp(-_SHORT * r)


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
    return np.sqrt(np.maximum(squares, 0))
