import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.base import clone

from tuner import ColumnEncoder, InputError
from tuner.features.encoding import ENCODINGS

RANDOM = np.random.default_rng(0)
X = RANDOM.lognormal(size=(400, 2))
Y = X[:, 0] > 1.3


def test_ranks_are_scipys():
    ranks = ColumnEncoder("ranks").fit_transform(X).to_numpy()
    assert ranks == pytest.approx(rankdata(X, axis=0) / len(X), abs=0.02)


def test_squared_distance_along_steps_counts_the_quantiles_between():
    values = np.quantile(X[:, :1], [0.25, 0.75], axis=0)
    low, high = ColumnEncoder("steps").fit(X[:, :1]).transform(values).to_numpy()[:, 1:]
    assert np.square(high - low).sum() == pytest.approx(0.5, abs=0.01)


def test_a_split_finds_a_sharp_rule():
    features = ColumnEncoder("splits").fit_transform(X, Y)
    assert any(((features[name] > 0) == Y).all() for name in features if name.startswith("0:"))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_extreme_cell_leaves_the_others_apart(encoding):
    dirty = X.copy()
    dirty[:3, 0] = -9999
    clean, spoilt = (
        ColumnEncoder(encoding).fit_transform(rows, Y).iloc[3:, 0] for rows in (X, dirty)
    )
    assert spoilt.std() > 0.5 * clean.std()


@given(st.integers(0, 10**6), st.sampled_from(ENCODINGS), st.integers(2, 60))
def test_any_table_gives_finite_features_whatever_its_units(seed, encoding, n_rows):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({
        "number": random.normal(size=n_rows).round(1),
        "gappy": np.where(random.random(n_rows) < 0.5, np.nan, random.integers(3, size=n_rows)),
        "constant": 7.0,
        "empty": np.nan,
        "word": random.choice(["a", "b", "c", None], n_rows),
    })  # fmt: skip
    y, encoder = random.normal(size=n_rows), ColumnEncoder(encoding)
    features = encoder.fit_transform(table, y)
    assert np.isfinite(features).all(axis=None) and features.equals(encoder.transform(table))
    rescaled = clone(encoder).fit_transform(table.assign(number=table["number"] * 1024), y)
    assert rescaled.to_numpy() == pytest.approx(features.to_numpy(), abs=1e-5)


def test_a_row_never_sees_its_own_target_in_a_categorys_mean():
    table, y = (
        pd.DataFrame({"town": RANDOM.integers(500, size=1000).astype(str)}),
        RANDOM.normal(size=1000),
    )
    encoder = ColumnEncoder("scaled")
    own, later = encoder.fit_transform(table, y).iloc[:, -1], encoder.transform(table).iloc[:, -1]
    assert abs(np.corrcoef(own, y)[0, 1]) < 0.1 < 0.5 < np.corrcoef(later, y)[0, 1]
    assert not encoder.transform(pd.DataFrame({"town": ["new"]})).to_numpy().any()


def test_mistakes_are_named():
    with pytest.raises(InputError, match="encoding must be one of"):
        ColumnEncoder("bins").fit(X)
    with pytest.raises(InputError, match="requires y"):
        ColumnEncoder("splits").fit(X)


def test_codes_put_categories_in_the_order_of_their_targets():
    levels = {"b": 0.0, "d": 1.0, "a": 2.0, "c": 3.0}
    table = pd.DataFrame({"kind": list(levels) * 30})
    encoder = ColumnEncoder("codes").fit(table, table["kind"].map(levels))
    codes = encoder.transform(pd.DataFrame({"kind": [*levels, "new"]})).to_numpy().ravel().tolist()
    assert codes in ([0, 1, 2, 3, 1.5], [3, 2, 1, 0, 1.5])
