"""One exact SVM is the oracle."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1

from tuner import InputError, KernelSVC, KernelSVR
from tuner.kernels import Gaussian
from tuner.models import cells
from tuner.models.cells import CellSVC, CellSVR, in_cells


@pytest.fixture(autouse=True)
def small_cells(monkeypatch):
    monkeypatch.setattr(cells, "CELL_ROWS", 400)


def test_only_our_svms_on_many_rows_are_put_in_cells():
    svm, two, many = KernelSVC(), np.arange(1000) % 2, np.arange(1000) % 10
    assert in_cells(svm, two[:400]) is svm and in_cells(svm, many) is svm
    assert type(in_cells(svm, two)) is CellSVC and type(in_cells(KernelSVR(), many)) is CellSVR
    assert in_cells(other := Gaussian(), two) is other


@pytest.mark.parametrize("n_classes", [2, 3])
def test_cells_classify_about_as_one_svm_does(n_classes):
    X, y = make_classification(5000, 6, n_informative=4, n_classes=n_classes, random_state=0)
    y, svm = np.array(["a", "b", "c"])[y], KernelSVC(Gaussian(2), C=3)
    model = CellSVC(svm).fit(X[:3000], y[:3000])
    assert len(model.cells_) >= 8
    exact = svm.fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > exact.score(X[3000:], y[3000:]) - 0.015


def test_a_regression_is_about_as_good_and_has_no_seams():
    X, y = make_friedman1(5000, 5, noise=1, random_state=0)
    svm = KernelSVR(Gaussian(1), C=5, scale_target=True)
    model = CellSVR(svm).fit(X[:3000], y[:3000])
    exact = svm.fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > exact.score(X[3000:], y[3000:]) - 0.015
    path = np.linspace(np.zeros(5), np.ones(5), 20_000)
    assert np.abs(np.diff(model.predict(path))).max() < 0.02


def test_the_work_grows_about_as_the_rows():
    X, y = make_friedman1(12_800, 5, random_state=0)
    sizes = [len(CellSVR(KernelSVR()).fit(X[:n], y[:n]).cells_) for n in (1600, 12_800)]
    assert sizes[1] <= 2 * 8 * sizes[0]


def test_rows_of_many_dimensions_are_cut_less():
    X = np.random.default_rng(0).normal(size=(1500, 60))
    sizes = [len(CellSVR(KernelSVR()).fit(rows, X[:, 0]).cells_) for rows in (X, X[:, :2])]
    assert sizes == [1, 8]


def test_copies_of_rows_and_cells_of_one_class():
    X = np.repeat([[0.0, 0.0], [1.0, 0.0], [5.0, 5.0]], 2000, axis=0)
    y = np.concatenate([np.zeros(2000), np.arange(2000) % 10 > 0, np.full(2000, 2)])
    assert CellSVC(KernelSVC()).fit(X, y).predict(X[::2000]).tolist() == [0, 1, 2]
    assert CellSVR(KernelSVR()).fit(X, y).predict(X[::2000]) == pytest.approx([0, 1, 2], abs=0.15)


def test_balanced_weights_are_those_of_all_rows():
    """A cell on the right must not make as much of its few rare rows as one on the left."""
    random = np.random.default_rng(0)
    X = random.uniform(size=(4000, 1))
    y = random.random(4000) < np.where(X[:, 0] < 0.2, 0.3, 0.01)
    model = CellSVC(KernelSVC(Gaussian(1), C=0.1, class_weight="balanced")).fit(X, y)
    assert (
        model.predict(X[X[:, 0] < 0.12]).mean() > 0.9 > 0.1 > model.predict(X[X[:, 0] > 0.5]).mean()
    )


def test_a_damaged_model_is_refused():
    X, y = make_friedman1(1000, 5, random_state=0)
    model = CellSVR(KernelSVR()).fit(X, y)
    model.cells_.pop()
    with pytest.raises(InputError, match="damaged"):
        model.predict(X)
