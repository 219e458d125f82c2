"""scikit-learn's own predictions are the oracle."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import load_wine

from tuner import InputError, trees

X, y = load_wine(return_X_y=True)
NEW = X + np.random.default_rng(0).normal(size=X.shape) * X.std(axis=0) / 3


@pytest.mark.parametrize(
    ("ours", "theirs", "target"),
    [
        (trees.BoostingClassifier(), ensemble.HistGradientBoostingClassifier(), y),
        (trees.BoostingClassifier(), ensemble.HistGradientBoostingClassifier(), y == 1),
        (trees.BoostingRegressor(), ensemble.HistGradientBoostingRegressor(), X[:, 0]),
        (trees.ForestClassifier(), ensemble.RandomForestClassifier(), y),
        (trees.ForestClassifier(extra=True), ensemble.ExtraTreesClassifier(), y),
        (trees.ForestRegressor(max_features=1.0), ensemble.RandomForestRegressor(), X[:, 0]),
    ],
)
def test_the_arrays_predict_as_the_trees_did(ours, theirs, target):
    method = "predict_proba" if hasattr(theirs, "predict_proba") else "predict"
    found, expected = (
        getattr(m.set_params(random_state=0).fit(X, target), method)(NEW) for m in (ours, theirs)
    )
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("column", "value"), [(0, 13), (1, 0), (2, 10**6), (1, -5)])
def test_a_damaged_tree_is_refused(column, value):
    model = trees.ForestClassifier(3).fit(X, y)
    model.nodes_[0, column] = value
    with pytest.raises(InputError, match="damaged"):
        model.predict(X)
