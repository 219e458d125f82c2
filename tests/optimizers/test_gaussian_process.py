import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from tuner.optimizers.gaussian_process import Forecast, GaussianProcess

RNG = np.random.default_rng(0)
PLACES, NEW = RNG.random((30, 4)), RNG.random((7, 4))
VALUES = np.sin(5 * PLACES[:, 0]) + 0.05 * RNG.normal(size=30)


def test_the_gradient_is_that_of_the_loss():
    model, settings = GaussianProcess(np.array([0, 1, 1, 2])), np.array([0.9, -0.4, 0.3, -2.0])
    expected = approx_fprime(settings, lambda s: model.loss(s, PLACES, VALUES)[0], 1e-6)
    assert model.loss(settings, PLACES, VALUES)[1] == pytest.approx(expected, rel=1e-3)


def test_the_forecast_is_scikit_learns():
    # A huge constant kernel stands for the mean that is estimated.
    kernel = kernels.Matern(5**0.5, nu=2.5) + 0.08 * kernels.Matern(1 / 5, nu=0.5)
    oracle = GaussianProcessRegressor(kernel + 1e6, alpha=0.02, optimizer=None).fit(PLACES, VALUES)
    forecast = Forecast(PLACES, VALUES, NEW, noise=0.1)
    assert forecast.mean == pytest.approx(oracle.predict(NEW), abs=1e-3)

    forecast.assume(0)
    oracle = GaussianProcessRegressor(kernel, alpha=0.02, optimizer=None)
    sd = oracle.fit(np.vstack([PLACES, NEW[:1]]), np.zeros(31)).predict(NEW, return_std=True)[1]
    assert forecast.sd / forecast.sd.sum() == pytest.approx(sd / sd.sum(), rel=1e-3)
