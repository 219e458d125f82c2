"""Probabilities, the metrics that need them, and the rule that turns them into classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics import balanced_accuracy_score, class_likelihood_ratios, get_scorer

from tuner import InputError, load_model, predict

LOGISTIC = """
model = "sklearn.linear_model:LogisticRegression"
[parameters]
C = { low = 1.0, high = 100.0, log = true }
"""


def uneven(weights, n_rows=6000):
    options = {
        "n_informative": 4,
        "n_clusters_per_class": 1,
        "flip_y": 0,
        "class_sep": 0.3,
        "random_state": 1,
    }
    X, y = make_classification(n_rows, 6, n_classes=len(weights), weights=weights, **options)
    return X, np.array(["well", "ill", "dead"])[y]


@pytest.mark.parametrize("space", [LOGISTIC, None], ids=["logistic", "svm"])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr", "neg_brier_score"])
def test_metrics_of_probabilities(run, space_file, tmp_path, space, scoring):
    X, y = load_iris(return_X_y=True)
    result = run((X, y), space=space and space_file(space), scoring=scoring, trials=8, jobs=1)
    rows, model = pd.read_csv(tmp_path / "run/predictions.csv")["id"], load_model(tmp_path / "run")
    assert result["test_score"] == pytest.approx(get_scorer(scoring)(model, X[rows], y[rows]))
    good = 0.95 if scoring == "roc_auc_ovr" else -0.4
    assert min(result["cv_score"], result["test_score"], result["baseline_score"]) > good


def test_a_models_own_probabilities_are_used(run, space_file, tmp_path):
    X, y = load_iris(return_X_y=True)
    run((X, y), space=space_file(LOGISTIC), trials=4, jobs=1)
    model, table = load_model(tmp_path / "run"), predict(tmp_path / "run", X)
    own = model[-1].predict_proba(model[:-1].transform(X))
    assert table.filter(like="probability").to_numpy() == pytest.approx(own) and own[0, 0] > 0.9


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
def test_scoring_never_blocks_predictions(run, tmp_path, scoring):
    X, y = load_iris(return_X_y=True)
    run((X, y), scoring=scoring, trials=2)
    assert "score" in predict(tmp_path / "run", (X[:100], y[:100])).attrs
    one_class = predict(tmp_path / "run", (X[:50], y[:50]))
    assert (one_class["prediction"] == 0).all()
    assert ("score" in one_class.attrs) != ("not defined" in str(one_class.attrs["notes"]))


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "f1", "recall"])
def test_a_threshold_serves_the_rare_class(run, tmp_path, scoring):
    X, y = uneven([0.92, 0.08])
    result = run((X[:1200], y[:1200]), scoring=scoring, trials=3)
    table = predict(tmp_path / "run", X[1200:], min_confidence=0.5)
    is_ill = table["probability_ill"] >= result["threshold"]
    assert (table["prediction"] == np.where(is_ill, "ill", "well")).all()
    assert (load_model(tmp_path / "run").predict(X[1200:]) == table["prediction"]).all()
    assert 0.01 < result["threshold"] < 0.5 and str(result["threshold"]) in result["rule"]

    moved = predict(tmp_path / "run", X[1200:], threshold=0.5)
    assert ((moved["prediction"] == "ill") == (moved["probability_ill"] >= 0.5)).all()
    ours, plain = (
        balanced_accuracy_score(y[1200:], t["prediction"].astype(str)) for t in (table, moved)
    )
    assert ours > plain


def test_confidence_is_measured_from_the_threshold(run, tmp_path):
    X, y = uneven([0.92, 0.08], 1500)
    threshold = run((X, y), scoring="balanced_accuracy")["threshold"]
    table = predict(tmp_path / "run", X, min_confidence=0.8)
    odds = table["probability_ill"] / table["probability_well"] * (1 - threshold) / threshold
    assert (table["prediction"].isna() == odds.between(1 / 4, 4, inclusive="neither")).all()


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_several_classes_have_a_factor_each(run, tmp_path, scoring):
    X, y = uneven([0.85, 0.1, 0.05], 1500)
    factors = run((X, y), scoring=scoring)["class_factors"]
    table = predict(tmp_path / "run", X)
    shares = table.filter(like="probability_").rename(columns=lambda name: name[12:])
    assert (table["prediction"] == shares.mul(factors or 1).idxmax(axis=1)).all()
    assert not factors if scoring == "accuracy" else factors["dead"] > factors["well"]
    with pytest.raises(InputError, match="for two classes"):
        predict(tmp_path / "run", X, threshold=0.3)


@pytest.mark.parametrize("positive", [0, 1])
def test_a_likelihood_ratio_is_about_the_positive_class(run, tmp_path, positive):
    X, y = make_classification(400, flip_y=0.3, random_state=0)
    result = run((X, y), scoring="positive_likelihood_ratio", positive=positive, trials=4)
    rows = pd.read_csv(tmp_path / "run/predictions.csv")
    expected = class_likelihood_ratios(rows["truth"] == positive, rows["prediction"] == positive)
    assert result["test_score"] == pytest.approx(expected[0])


def test_a_scorer_or_stated_class_weights_keep_the_models_own_boundary(run, space_file):
    X, y = uneven([0.92, 0.08], 1200)
    weighted = space_file('[parameters]\nclass_weight = "balanced"\nC = [0.1]')
    for name, options in (
        ("a", {"scoring": get_scorer("balanced_accuracy")}),
        ("b", {"space": weighted}),
        ("c", {"scoring": get_scorer("balanced_accuracy"), "ensemble": 5}),
    ):
        result = run((X, y), name, **options)
        assert result["threshold"] < 0.3 and result["recall"]["ill"] > 0.5
