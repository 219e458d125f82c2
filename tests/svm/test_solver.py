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
from tuner.kernels import DistanceKernel, Gaussian, ImprovedGaussian, Laplacian, Linear, Polynomial
from tuner.svm import solver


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


@pytest.mark.parametrize("kernel", [Gaussian(1.5), Laplacian(2)])
@pytest.mark.parametrize(
    ("n_rows", "n_classes", "cache_size"), [(2500, 2, 1), (3300, 6, 256), (300, 3, 0.05)]
)
def test_large_problems_and_small_budgets(kernel, n_rows, n_classes, cache_size):
    X, y = make_classification(n_rows, 8, n_informative=5, n_classes=n_classes, random_state=0)
    assert_agrees(X, y, kernel, cache_size=cache_size, C=10)


@pytest.mark.parametrize("kernel", [Gaussian(2), Laplacian(2)])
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


def test_kernels_see_exactly_zero_between_equal_rows():
    seen = []

    @dataclass
    class Spy(DistanceKernel):
        def of_squared_distance(self, d2):
            seen.append(d2)
            return np.exp(-d2)

    X = np.random.default_rng(0).lognormal(0, 4, (40, 30))
    KernelSVC(Spy()).fit(np.vstack([X, X]), np.arange(80) // 40)
    assert (seen[-1] == 0).sum() == 160 and seen[-1].min() == 0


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
    [(Gaussian(6), 4000, 2), (Laplacian(9), 900, 2), (Laplacian(9), 3100, 3)],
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
