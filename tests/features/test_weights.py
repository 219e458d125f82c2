import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tuner import AdaptiveGASearchCV, ColumnEncoder, ColumnWeights, KernelSVC, UnitDistanceScaler
from tuner.features import descent

X = np.random.default_rng(0).normal(size=(500, 12))
SIGNAL = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]


@pytest.mark.parametrize("y", [SIGNAL, SIGNAL > 0, np.digitize(SIGNAL, [-0.7, 0.7])])
def test_the_columns_that_matter_weigh_most(y):
    weights = ColumnWeights().fit(X, y).weights_
    assert weights[:3].min() > 2 * np.median(weights[3:])


def test_the_gradient_is_that_of_refitting_without_each_row():
    class Squared:
        def slopes(self, y, errors):
            return errors

    def loss(Z, ridge):
        kernel, total = np.exp(-np.sqrt(np.square(Z[:, None] - Z).sum(axis=2) + 1e-3)), 0
        for row in range(len(Z)):
            rest = np.arange(len(Z)) != row
            alphas = np.linalg.solve(kernel[rest][:, rest] + ridge * np.eye(len(Z) - 1), y[rest])
            total += np.square(y[row] - kernel[row, rest] @ alphas).sum() / 2
        return total

    Z, y, nudge = X[:15, :3], X[:15, 3:5], 1e-5 * X[20:35, :3]
    gains, ridge_gain = descent._gains(Z.astype("f4"), y.astype("f4"), 0.3, Squared())
    assert (gains * nudge).sum() == pytest.approx(loss(Z, 0.3) - loss(Z + nudge, 0.3), rel=0.01)
    assert ridge_gain * 1e-5 == pytest.approx(loss(Z, 0.3) - loss(Z, 0.3 * (1 + 1e-5)), rel=0.01)


def test_no_strength_changes_nothing():
    assert ColumnWeights(0).fit_transform(X, SIGNAL) == pytest.approx(X, abs=1e-6)


def test_strengths_share_one_fit_per_fold_and_score_as_in_grid_search(monkeypatch):
    model = make_pipeline(
        ColumnEncoder("steps"), ColumnWeights(), UnitDistanceScaler(), KernelSVC()
    )
    space, y, sizes = {"columnweights__strength": [0.0, 0.5, 1.0]}, SIGNAL > 0, []
    expected = GridSearchCV(model, space).fit(X, y).cv_results_["mean_test_score"]
    fit = ColumnWeights.fit
    monkeypatch.setattr(ColumnWeights, "fit", lambda s, X, y: sizes.append(len(X)) or fit(s, X, y))
    trials = AdaptiveGASearchCV(model, space, refit=False).fit(X, y).trials_
    scores = trials.sort_values("param_columnweights__strength")["score"].to_numpy()
    assert scores == pytest.approx(expected) and sizes == [400] * 5


@parametrize_with_checks([ColumnWeights(), ColumnWeights(n_mixtures=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_many_rows_show_a_column_whose_effect_is_too_fine_for_a_few():
    random = np.random.default_rng(0)
    X = random.uniform(size=(30_000, 4))
    y = np.sin(40 * X[:, 0]) * np.sin(40 * X[:, 1]) + X[:, 2] + 0.1 * random.normal(size=len(X))
    weights = ColumnWeights().fit(X, y).weights_
    assert weights[:2].min() > 3 * weights[2:].max()
