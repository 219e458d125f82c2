import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from tuner import AdaptiveGASearchCV, InputError, KernelSVC, Real
from tuner.kernels import Gaussian


def blobs(n_rows, n_classes):
    return make_classification(n_rows, 8, n_informative=6, n_classes=n_classes, random_state=0)


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "kernel", "options"),
    [
        (150, 2, Gaussian(2), {}),
        (150, 5, Gaussian(2), {}),
        (1200, 3, Gaussian(2), {}),
        (900, 4, Gaussian(2), {"cache_size": 0.5}),
        (500, 3, lambda A, B: Gaussian(2)(A, B), {}),
    ],
)
def test_decisions_are_libsvms(n_rows, n_classes, kernel, options):
    X, y = blobs(n_rows + 100, n_classes)
    ours = KernelSVC(kernel, 3, multi_class="ovr", tol=1e-4, **options).fit(X[100:], y[100:])
    theirs = OneVsRestClassifier(SVC(C=3, gamma=1 / 8, tol=1e-4)).fit(X[100:], y[100:])
    assert ours.decision_function(X[:100]) == pytest.approx(
        theirs.decision_function(X[:100]), abs=2e-3
    )
    assert (ours.predict(X[:100]) == theirs.predict(X[:100])).all()


def test_weights_and_linear_coefficients():
    (X, y), weights = blobs(120, 3), np.random.default_rng(0).uniform(0, 2, 120)
    ours = KernelSVC("linear", multi_class="ovr", tol=1e-4).fit(X, y, weights)
    theirs = [SVC(kernel="linear", tol=1e-5).fit(X, y == c, weights).coef_[0] for c in range(3)]
    assert ours.coef_ == pytest.approx(np.array(theirs), abs=5e-3)


def test_a_search_scores_it_as_cross_validation_does():
    X, y = blobs(200, 4)
    model = KernelSVC(Gaussian(2), multi_class="ovr")
    search = AdaptiveGASearchCV(model, {"C": Real(1, 9)}, n_trials=3, random_state=0).fit(X, y)
    assert search.best_score_ == pytest.approx(cross_val_score(search.best_estimator_, X, y).mean())
    with pytest.raises(InputError, match="multi_class must be"):
        KernelSVC(multi_class="all").fit(X, y)
