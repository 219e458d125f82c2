"""scikit-learn's scorers are the oracle."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import _sigmoid_calibration
from sklearn.datasets import load_diabetes, make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, get_scorer_names

from tuner.scoring.calibration import fit_curve
from tuner.scoring.metrics import METRICS, REGRESSION
from tuner.scoring.predictions import EVERYTHING, Predictions, predictions_of


def test_every_scorer_for_one_target_is_in_the_table():
    missing = set(get_scorer_names()) - set(METRICS)
    assert all(name.endswith("_samples") or name == "top_k_accuracy" for name in missing)


@pytest.mark.parametrize("name", sorted(METRICS.keys() - {"rmse", "mae"}))
def test_a_metric_equals_scikit_learns_scorer(name):
    metric = METRICS[name]
    if metric.task == REGRESSION:
        X, y = load_diabetes(return_X_y=True)
        model = Ridge().fit(X, y)
    else:
        n_classes = 2 if metric.is_one_sided or name == "neg_brier_score" else 3
        X, y = make_classification(
            200,
            n_informative=3,
            n_classes=n_classes,
            weights=[0.5, 0.2][: n_classes - 1],
            random_state=0,
        )
        model = LogisticRegression().fit(X, y)
        metric = metric.replace(positive=1 if n_classes == 2 else None)
    ours = metric(y, predictions_of(model, X, EVERYTHING))
    assert ours == pytest.approx(get_scorer(name)(model, X, y), abs=1e-12)


def test_a_class_that_the_model_lacks_counts_as_missed():
    X, y = make_classification(random_state=0)
    predictions = predictions_of(LogisticRegression().fit(X, y), X, EVERYTHING)
    loss = METRICS["neg_log_loss"]
    assert loss(np.where(np.arange(100) < 5, 7, y), predictions) < loss(y, predictions) - 1


@pytest.mark.parametrize("seed", range(12))
def test_the_written_out_metrics_with_ties_weights_and_missing_classes(seed):
    random = np.random.default_rng(seed)
    weights = random.uniform(0, 3, 25) if seed % 2 else None
    classes = np.array(["a", "b", "c", "d"])
    truth, labels = classes[random.integers(3, size=25)], classes[random.integers(1, 4, size=25)]
    for name in ("f1", "precision", "recall", "jaccard"):
        for average in ("macro", "micro", "weighted"):
            expected = getattr(metrics, f"{name}_score")(
                truth, labels, average=average, sample_weight=weights, zero_division=0
            )
            ours = METRICS[f"{name}_{average}"](truth, Predictions(labels), sample_weight=weights)
            assert ours == pytest.approx(expected)
    expected = metrics.matthews_corrcoef(truth, labels, sample_weight=weights)
    ours = METRICS["matthews_corrcoef"](truth, Predictions(labels), sample_weight=weights)
    assert ours == pytest.approx(expected)
    scores, is_member = random.integers(5, size=25) / 4, truth == "a"
    ranked = Predictions(None, np.array([False, True]), np.column_stack([-scores, scores]))
    for name in ("roc_auc", "average_precision"):
        expected = getattr(metrics, f"{name}_score")(is_member, scores, sample_weight=weights)
        ours = METRICS[name].replace(positive=True)(is_member, ranked, sample_weight=weights)
        assert ours == pytest.approx(expected)
    guesses = random.normal(size=25)
    expected = metrics.r2_score(scores, guesses, sample_weight=weights)
    assert METRICS["r2"](scores, Predictions(guesses), sample_weight=weights) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("gap", "share"), [(0.5, 0.5), (2, 0.02), (30, 0.3), (30, 0.003)])
def test_platts_curve_is_scikit_learns(gap, share):
    random = np.random.default_rng(0)
    truth = random.random(2000) < share
    margins = random.standard_t(3, 2000) + gap * truth
    predictions = Predictions(None, np.array([False, True]), np.column_stack([-margins, margins]))
    expected = -np.array(_sigmoid_calibration(margins, truth))
    assert fit_curve(predictions, truth) == pytest.approx(expected, rel=2e-3, abs=1e-3)
