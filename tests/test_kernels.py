import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import kernels as reference
from sklearn.metrics import pairwise
from sklearn.svm import SVC, SVR

from tuner import kernels
from tuner.kernels import Gaussian, ImprovedGaussian

X = np.random.default_rng(0).uniform(size=(30, 4))


@pytest.mark.parametrize(
    ("sigma", "p", "d2", "expected"),
    [  # from 60-digit arithmetic
        (0.3, 0.2, 0.01, 0.9293063519),
        (0.3, 0.2, 1, 0.1108755123),
        (0.3, 0.2, 4, 0.03000046464),
        (0.73082, 30.2649, 16, 0.6501658892),
        (1, 0.001, 1e-6, 0.1356059537),
        (1e-4, 50, 10, 0.8333333333),
    ],
)
def test_improved_kernel_values(sigma, p, d2, expected):
    assert ImprovedGaussian(sigma, p).of_squared_distance(np.array(d2)) == pytest.approx(
        expected, 1e-9
    )


@given(st.floats(-4, 2), st.floats(-4, 3))
def test_improved_kernel_is_one_at_zero_and_positive_definite(log_sigma, log_p):
    gram = ImprovedGaussian(10**log_sigma, 10**log_p)(X, X)
    assert np.diag(gram) == pytest.approx(1)
    assert np.linalg.eigvalsh(gram)[0] > -1e-9


@pytest.mark.parametrize(
    ("kernel", "oracle"),
    [
        (Gaussian(0.3), reference.RBF(0.3)),
        (kernels.Laplacian(0.7), reference.Matern(0.7, nu=0.5)),
        (kernels.Matern(0.7, 1.5), reference.Matern(0.7, nu=1.5)),
        (kernels.Matern(0.7, 2.5), reference.Matern(0.7, nu=2.5)),
        (kernels.RationalQuadratic(0.7, 2), reference.RationalQuadratic(0.7, 2)),
        (kernels.Linear(), pairwise.linear_kernel),
        (kernels.Polynomial(4, 0.5, 2), lambda a, b: pairwise.polynomial_kernel(a, b, 4, 0.5, 2)),
        (kernels.Sigmoid(0.5, -1), lambda a, b: pairwise.sigmoid_kernel(a, b, 0.5, -1)),
        (kernels.ChiSquared(2), lambda a, b: np.exp(2 * pairwise.additive_chi2_kernel(a, b))),
    ],
)
def test_kernels_equal_scikit_learns(kernel, oracle):
    assert kernel(X, X[:7]) == pytest.approx(oracle(X, X[:7]))


@pytest.mark.parametrize("model", [SVC, SVR])
def test_scikit_learn_accepts_a_kernel(model):
    y = (X[:, 0] > 0.5).astype(int)
    expected = model(gamma=2).fit(X, y).predict(X)
    assert model(kernel=Gaussian(0.5)).fit(X, y).predict(X) == pytest.approx(expected, abs=1e-3)
