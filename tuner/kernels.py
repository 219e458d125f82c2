"""Kernels: NumPy in, NumPy out.

A kernel is a dataclass whose fields are its parameters. Subclass `DistanceKernel` for a function
of squared distance, or `Kernel` for a function of two matrices. Either is a callable
``kernel(X, Y)``, which scikit-learn's SVC and SVR accept too.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import chi2_kernel

from tuner.errors import InputError, describe
from tuner.space import Choice, Integer, Range, Real

KernelFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]

# The declared ranges assume rows whose mean squared distance is 1 (see `UnitDistanceScaler`).
WIDTH = Real(0.1, 3, log=True)


@lru_cache(maxsize=64)
def _parameter_names(constructor: Callable[..., None]) -> list[str]:
    return (
        []
        if constructor is object.__init__
        else list(inspect.signature(constructor).parameters)[1:]
    )


class Kernel(BaseEstimator):
    """A function of two matrices of rows."""

    #: Where to search each parameter when the kernel is named without a space file.
    ranges: ClassVar[Mapping[str, Range]] = {}
    #: True if features must not be negative, which rules out PCA.
    non_negative: ClassVar[bool] = False

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        """The kernel of every row of X (n, d) with every row of Y (m, d), shape (n, m)."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__(X, Y)")

    def with_params(self, params: Mapping[str, Any]) -> Self:
        """A new kernel, whose constructor sees the changed parameters."""
        names = _parameter_names(self.__class__.__init__)
        return type(self)(**{name: getattr(self, name) for name in names} | dict(params))

    def _require_positive(self, *names: str) -> None:
        for name in names:
            if not getattr(self, name) > 0:
                raise InputError(f"{self!r}: {name} must be positive")


class DistanceKernel(Kernel):
    """A function of the squared Euclidean distance between two rows."""

    def of_squared_distance(self, d2: np.ndarray) -> np.ndarray:
        """The kernel, element by element. `d2` is never negative, and 0 between equal rows."""
        raise NotImplementedError(f"{type(self).__name__} must define of_squared_distance(d2)")

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return self.of_squared_distance(cdist(X, Y, "sqeuclidean"))


@dataclass
class Gaussian(DistanceKernel):
    """exp(-d² / 2σ²)."""

    sigma: float = 1.0
    ranges: ClassVar = {"sigma": WIDTH}

    def rate(self) -> float:
        """1 / 2σ², which LIBSVM calls gamma."""
        self._require_positive("sigma")
        return 0.5 / self.sigma**2

    def of_squared_distance(self, d2: np.ndarray) -> np.ndarray:
        return np.exp(-self.rate() * d2)


@dataclass
class ImprovedGaussian(DistanceKernel):
    """(exp(2σ² / (d² + p)) - 1) / (exp(2σ² / p) - 1): a sharper peak and a longer tail.

    This is the KMOD family of Ayat, Cheriet and Suen, scaled so that K(x, x) = 1.
    """

    sigma: float = 1.0
    p: float = 1.0
    ranges: ClassVar = {"sigma": WIDTH, "p": Real(0.1, 50, log=True)}

    def peak(self) -> float:
        """2σ² / p, the exponent at distance zero."""
        self._require_positive("sigma", "p")
        return 2 * self.sigma**2 / self.p

    def of_squared_distance(self, d2: np.ndarray) -> np.ndarray:
        # Rearranged so that no exponent is positive: the textbook form overflows for small p.
        peak, spread = self.peak(), d2 + self.p
        return np.exp(-peak * d2 / spread) * np.expm1(-peak * self.p / spread) / np.expm1(-peak)


@dataclass
class Laplacian(DistanceKernel):
    """exp(-d / σ), of the Euclidean distance d."""

    sigma: float = 1.0
    ranges: ClassVar = {"sigma": WIDTH}

    def of_squared_distance(self, d2: np.ndarray) -> np.ndarray:
        self._require_positive("sigma")
        return np.exp(np.sqrt(d2) / -self.sigma)


@dataclass
class RationalQuadratic(DistanceKernel):
    """(1 + d² / 2ασ²)^-α."""

    sigma: float = 1.0
    alpha: float = 1.0
    ranges: ClassVar = {"sigma": WIDTH, "alpha": Real(0.1, 10, log=True)}

    def of_squared_distance(self, d2: np.ndarray) -> np.ndarray:
        self._require_positive("sigma", "alpha")
        return np.exp(-self.alpha * np.log1p(d2 / (2 * self.alpha * self.sigma**2)))


@dataclass
class Matern(DistanceKernel):
    """The Matérn kernel of length scale σ, at a smoothness ν that has a closed form."""

    sigma: float = 1.0
    nu: float = 1.5
    ranges: ClassVar = {"sigma": WIDTH, "nu": Choice([0.5, 1.5, 2.5])}

    def of_squared_distance(self, d2: np.ndarray) -> np.ndarray:
        self._require_positive("sigma")
        if self.nu not in (0.5, 1.5, 2.5):
            raise InputError(f"{self!r}: nu must be 0.5, 1.5 or 2.5")
        r = np.sqrt(d2 * (2 * self.nu / self.sigma**2))
        factor = 1 if self.nu == 0.5 else 1 + r if self.nu == 1.5 else 1 + r + r * r / 3
        return factor * np.exp(-r)


@dataclass
class Linear(Kernel):
    """x · y."""

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return X @ Y.T


@dataclass
class Polynomial(Kernel):
    """(γ x · y + coef0)^degree."""

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0
    ranges: ClassVar = {"degree": Integer(2, 5), "gamma": Real(0.03, 3, log=True)}

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        if self.degree < 1 or self.degree != int(self.degree):
            raise InputError(f"{self!r}: degree must be a positive whole number")
        base = (self.gamma * X) @ Y.T + self.coef0
        power = base.copy()
        for _ in range(int(self.degree) - 1):  # many times faster than `**` on negative numbers
            power *= base
        return power


@dataclass
class Sigmoid(Kernel):
    """tanh(γ x · y + coef0). It is not positive definite for all parameters."""

    gamma: float = 1.0
    coef0: float = 0.0
    ranges: ClassVar = {"gamma": Real(0.03, 3, log=True), "coef0": Real(-2, 0)}

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return np.tanh((self.gamma * X) @ Y.T + self.coef0)


@dataclass
class ChiSquared(Kernel):
    """exp(-γ Σ (x - y)² / (x + y)), for features that are never negative, such as histograms."""

    gamma: float = 1.0
    ranges: ClassVar = {"gamma": Real(0.003, 10, log=True)}
    non_negative: ClassVar = True

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return chi2_kernel(X, Y, gamma=self.gamma)


KERNELS: dict[str, type[Kernel]] = {
    "improved_gaussian": ImprovedGaussian,
    "gaussian": Gaussian,
    "laplacian": Laplacian,
    "rational_quadratic": RationalQuadratic,
    "matern": Matern,
    "linear": Linear,
    "polynomial": Polynomial,
    "sigmoid": Sigmoid,
    "chi_squared": ChiSquared,
}


def checked_values(
    kernel: Any, function: Callable[..., Any], shape: tuple[int, ...], *arrays: np.ndarray
) -> np.ndarray:
    """Call one of a kernel's functions, and say what is wrong if the result is unusable."""
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(function(*arrays), dtype=np.float64)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"kernel {kernel!r} raised {describe(error)}") from error
    if values.shape != shape:
        found = f"shape {values.shape}" if values.ndim else "a scalar"
        raise InputError(f"kernel {kernel!r} returned {found} instead of shape {shape}")
    if not np.isfinite(values).all():
        raise InputError(f"kernel {kernel!r} returned NaN or infinite values")
    return values


def is_positive_definite(kernel: KernelFunction, X: np.ndarray) -> bool:
    """Try a kernel on a few rows. Raises `InputError` if it is no kernel at all."""
    # Unequal sizes expose a transposed result, which a square matrix would hide.
    checked_values(kernel, kernel, (len(X) - 1, len(X)), X[1:].copy(), X.copy())
    gram = checked_values(kernel, kernel, (len(X), len(X)), X.copy(), X.copy())
    rounding = 1e-6 * np.abs(gram).max()
    if np.abs(gram - gram.T).max() > rounding:
        raise InputError(f"kernel {kernel!r} is not symmetric: K(x, y) differs from K(y, x)")
    # An SVM's coefficients sum to zero, so only the centred matrix matters.
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean()
    return bool(np.linalg.eigvalsh(centred)[0] >= -rounding * len(X))
