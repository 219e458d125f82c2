import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tuner import UnitDistanceScaler
from tuner.preprocessing import PrincipalComponents, RangeScaler, TableEncoder

X = np.random.default_rng(0).normal(100, 3, (40, 90))


def test_unit_distance():
    rows = UnitDistanceScaler().fit_transform(X)
    assert cdist(rows, rows, "sqeuclidean").mean() == pytest.approx(1)


@pytest.mark.parametrize("width", [12, 90])
def test_principal_components_equal_scikit_learns(width):
    train, test = X[:30, :width], X[30:, :width]
    ours, theirs = PrincipalComponents(8), PCA(8, svd_solver="full")
    assert ours.fit_transform(train) == pytest.approx(theirs.fit_transform(train))
    assert ours.transform(test) == pytest.approx(theirs.transform(test))


def test_components_beyond_the_rank_are_zero():
    assert not PrincipalComponents(30).fit(X[:30]).transform(X[30:])[:, -1].any()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (TableEncoder("standard"), StandardScaler()),
        (TableEncoder("minmax"), MinMaxScaler()),
        (RangeScaler(), MinMaxScaler((-1, 1))),
    ],
)
def test_scalers_equal_scikit_learns(ours, theirs):
    assert ours.fit_transform(X) == pytest.approx(theirs.fit_transform(X))


def test_table_encoder_imputes_and_encodes_by_name():
    train = pd.DataFrame({"size": [1, 2, 9, np.nan], "colour": ["red", "blue", "red", None]})
    later = pd.DataFrame(
        {"colour": ["red", "pink", None, "red"], "more": 0, "size": [np.nan, 4, 5, 6]}
    )
    rows = TableEncoder("none").fit(train).transform(later)
    assert rows.tolist() == [[2, 0, 0, 1], [4, 0, 0, 0], [5, 1, 0, 0], [6, 0, 0, 1]]


@pytest.mark.parametrize("shape", [(40, 6), (12, 30)])
def test_whitening_is_scikit_learns(shape):
    X = np.random.default_rng(0).normal(size=shape)
    ours, theirs = PrincipalComponents(5, whitening=1), PCA(5, whiten=True, svd_solver="full")
    assert ours.fit_transform(X) == pytest.approx(theirs.fit_transform(X))
    assert ours.transform(X + 1) == pytest.approx(theirs.transform(X + 1))
    assert ours.inverse_transform(X[:, :5]) == pytest.approx(theirs.inverse_transform(X[:, :5]))
