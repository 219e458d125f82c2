"""LIBSVM, through scikit-learn, is the oracle."""

import tracemalloc
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from tuner import InputError, KernelSVC, KernelSVR
from tuner.kernels import (
    DistanceKernel,
    Gaussian,
    ImprovedGaussian,
    Laplacian,
    Linear,
    Matern,
    Polynomial,
    RationalQuadratic,
)  # fmt: skip
from tuner.svm import solver
from tuner.svm.gram import Gram, Points, Rows
from tuner.svm.lanes import padded
from tuner.svm.tables import KernelTable


def dual_objective(model, gram):
    """Summed over the pairs of classes."""
    edges, total = np.concatenate([[0], np.cumsum(model.n_support_)]), 0.0
    for a, b in combinations(range(len(edges) - 1), 2):
        first, second = (np.arange(edges[c], edges[c + 1]) for c in (a, b))
        betas = np.concatenate([model.dual_coef_[b - 1, first], model.dual_coef_[a, second]])
        rows = model.support_[np.concatenate([first, second])]
        total += np.abs(betas).sum() - betas @ gram[np.ix_(rows, rows)] @ betas / 2
    return total


def assert_agrees(X, y, kernel, weights=None, cache_size=256, **options):
    gram, options = kernel(X, X), options | {"decision_function_shape": "ovo"}
    ours = KernelSVC(kernel, cache_size=cache_size, **options).fit(X, y, weights)
    # Less a constant, which changes nothing but spares LIBSVM's own single-precision cache.
    shifted = gram - gram.mean()
    theirs = SVC(kernel="precomputed", **options).fit(shifted, y, weights)
    assert dual_objective(ours, gram) == pytest.approx(dual_objective(theirs, gram), rel=1e-3)
    nearest_margin = np.abs(theirs.decision_function(shifted)).reshape(len(X), -1).min(axis=1)
    assert (nearest_margin[ours.predict(X) != theirs.predict(shifted)] < 0.02).all()


@pytest.mark.parametrize("seed", range(60))
def test_random_problems(seed):
    random = np.random.default_rng(seed)
    n_classes, width = random.choice([2, 2, 3, 7, 40]), random.integers(2, 20)
    y = np.arange(random.integers(2 * n_classes + 10, 900)) % n_classes
    X = random.normal(size=(n_classes, width))[y] + random.normal(size=(len(y), width))
    X = X / np.sqrt(4 * width) + random.choice([0, 1000]) * (seed % 5 < 3)
    X[-5:] = X[random.integers(len(X), size=5)]  # repeats, with labels that may disagree
    sigma = 10 ** random.uniform(-2, 2)
    kernels = [
        Gaussian(sigma),
        ImprovedGaussian(sigma, 10 ** random.uniform(-3, 2)),
        Laplacian(sigma),
    ]
    kernel = [*kernels, Polynomial(), Linear()][seed % 5]
    assert_agrees(
        X,
        y,
        kernel,
        random.uniform(0.1, 3, len(y)) if seed % 2 else None,
        C=10 ** random.uniform(-2, 4 if seed % 5 < 3 else 2),
        class_weight=[None, "balanced", {0: 4}][seed % 3],
    )


@pytest.mark.parametrize("kernel", [Gaussian(1.5), Laplacian(2), Laplacian(2).__call__])
@pytest.mark.parametrize(
    ("n_rows", "n_classes", "cache_size"), [(2500, 2, 1), (3300, 6, 256), (300, 3, 0.05)]
)
def test_large_problems_and_small_budgets(kernel, n_rows, n_classes, cache_size):
    X, y = make_classification(n_rows, 8, n_informative=5, n_classes=n_classes, random_state=0)
    assert_agrees(X, y, kernel, cache_size=cache_size, C=10)


@pytest.mark.parametrize("kernel", [Gaussian(2), Laplacian(2).__call__])
def test_memory_stays_within_the_budget(kernel):
    X, y = make_classification(8000, 5, random_state=0)  # its Gram matrix has 244 MB
    KernelSVC(kernel).fit(X[:50], y[:50]).predict(X[:50])
    tracemalloc.start()
    KernelSVC(kernel, cache_size=4).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 2**20


@pytest.mark.parametrize("shape", ["ovr", "ovo"])
@pytest.mark.parametrize("rows", [slice(None), slice(50, None)])
def test_decisions(shape, rows):
    X, y = (part[rows] for part in load_iris(return_X_y=True))
    options = {"C": 3, "tol": 1e-5, "decision_function_shape": shape}
    expected = SVC(gamma=0.5, **options).fit(X, y).decision_function(X)
    assert KernelSVC(Gaussian(1), **options).fit(X, y).decision_function(X) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("C", [1, 1000])
def test_regression(C):
    X, y = load_diabetes(return_X_y=True)
    weights = np.linspace(0.5, 2, len(y))
    expected = SVR(gamma=12.5, C=C, epsilon=5).fit(X, y, weights).predict(X)
    assert KernelSVR(Gaussian(0.2), C, epsilon=5).fit(X, y, weights).predict(X) == pytest.approx(
        expected, abs=0.02
    )
    small, large = (
        KernelSVR(scale_target=True).fit(X, unit * y).predict(X) / unit for unit in (1, 1e6)
    )
    assert small == pytest.approx(large, rel=1e-2)


@pytest.mark.parametrize("seed", range(24))
def test_random_regressions(monkeypatch, seed):
    monkeypatch.setattr(solver, "_SHRINK_FROM", 200)
    random = np.random.default_rng(seed)
    X = random.normal(size=(random.choice([3, 30, 300, 1500]), 4)) / 2
    y = np.sin(3 * X[:, 0]) + X[:, 1] + random.choice([0, 0.5]) * random.normal(size=len(X))
    kernel = [Gaussian(0.7), Laplacian(1).__call__, Linear()][seed % 3]
    options = {"C": 10 ** random.uniform(-2, 2), "epsilon": [0, 0.1, 0.5, 9][seed % 4], "tol": 1e-4}
    weights, gram = random.uniform(0.5, 2, len(y)), kernel(X, X)
    ours = KernelSVR(kernel, cache_size=[256, 0.3][seed % 5 == 0], **options).fit(X, y, weights)
    theirs = SVR(kernel="precomputed", **options).fit(gram, y, weights)
    assert ours.predict(X) == pytest.approx(theirs.predict(gram), abs=5e-3)


@dataclass
class OfDistance(DistanceKernel):
    formula: object = None

    def of_squared_distance(self, d2):
        return self.formula(d2)


def gram_of(kernel, X):
    """The values that the solver sees, and whether they came from a table."""
    points, rows = Points(Rows.of(X)), np.arange(len(X))
    gram = Gram.suited_to(kernel, points, KernelTable(kernel))
    values = np.empty((len(X), padded(len(X))), np.float32)
    gram.fill(values, rows, points, rows, points)
    return values[:, : len(X)].astype(float) * gram.unit + gram.shift, gram.is_compiled


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
@pytest.mark.parametrize(
    ("kernel", "has_table"),
    [
        (Laplacian(0.3), True),
        (Matern(2, 2.5), True),
        (RationalQuadratic(0.5, 8), True),
        (OfDistance(lambda d2: np.exp(-(d2**0.7))), True),
        (OfDistance(lambda d2: -np.log(1 + d2)), True),
        (OfDistance(lambda d2: -1e9 * d2**0.75), True),
        (OfDistance(lambda d2: np.maximum(0, 1 - d2**0.5 / 1.7)), False),  # a kink
        (OfDistance(lambda d2: np.where(d2 > 1e30, np.nan, 1 / (1 + d2))), False),
    ],
)
def test_a_kernel_of_distance_is_right_with_a_table_or_without(kernel, has_table, scale):
    X = scale * np.random.default_rng(0).lognormal(size=(90, 3))
    (values, is_compiled), expected = gram_of(kernel, X), kernel(X, X)
    assert is_compiled == has_table
    assert values == pytest.approx(expected, abs=1e-5 * np.ptp(expected))


@pytest.mark.parametrize("rest", [lambda d2: 0 * d2, lambda d2: d2 < 1e-30])
def test_kernels_see_exactly_zero_between_equal_rows(rest):
    X = np.random.default_rng(0).lognormal(0, 4, (40, 30))
    values, _ = gram_of(OfDistance(lambda d2: 5.0 * (d2 == 0) + rest(d2)), np.vstack([X, X]))
    assert (values >= 5).sum() == 160


def test_the_iteration_cap_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        assert KernelSVC(max_iter=3).fit(*load_iris(return_X_y=True)).n_iter_.max() == 3


def test_a_damaged_model_is_refused():
    X, y = load_iris(return_X_y=True)
    model = KernelSVC().fit(X, y)
    model.n_support_ = model.n_support_ + 1000
    with pytest.raises(InputError, match="damaged"):
        model.predict(X)


def waived(estimator):
    reason = "equal only to the solver's tolerance, as in SVC"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks([KernelSVC(), KernelSVR()], expected_failed_checks=waived)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kernel", "rows", "value"), [(Polynomial(), [0], 9999), (Gaussian(), [0, 149], 1e8)]
)
def test_outliers_do_not_blur_the_other_rows(kernel, rows, value):
    X, y = load_iris(return_X_y=True)
    X[rows, 0] = value
    assert KernelSVC(kernel).fit(X, y).score(X, y) > 0.97


@pytest.mark.parametrize(
    ("kernel", "n_rows", "n_classes"),
    [(Gaussian(6), 4000, 2), (Laplacian(9).__call__, 900, 2), (Laplacian(9).__call__, 3100, 3)],
)
def test_shrinking_reaches_the_same_optimum(monkeypatch, kernel, n_rows, n_classes):
    rounds, solve = [], solver._solve_active
    monkeypatch.setattr(solver, "_SHRINK_FROM", 100)
    monkeypatch.setattr(solver, "_solve_active", lambda *args: rounds.append(solve(*args)))
    X, y = make_classification(
        n_rows, 12, n_informative=8, n_classes=n_classes, flip_y=0.1, random_state=0
    )
    assert_agrees(X, y, kernel, C=1000)
    assert rounds


@pytest.mark.parametrize("n_classes", [2, 4, None])
def test_the_linear_kernel_has_libsvms_weights(n_classes):
    X = np.random.default_rng(0).normal(size=(120, 4))
    y = X @ [1, 2, 0, -1]
    y = y if n_classes is None else y.argsort().argsort() * n_classes // len(y)
    ours, theirs = (KernelSVC, SVC) if n_classes else (KernelSVR, SVR)
    expected = theirs(kernel="linear", tol=1e-6).fit(X, y).coef_
    assert ours("linear", tol=1e-5).fit(X, y).coef_ == pytest.approx(expected, abs=2e-3)
    assert not hasattr(ours().fit(X, y), "coef_")
