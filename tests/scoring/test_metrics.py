"""scikit-learn's scorers are the oracle."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, get_scorer_names

from tuner.scoring.metrics import METRICS, REGRESSION
from tuner.scoring.predictions import EVERYTHING, predictions_of


def test_every_scorer_for_one_target_is_in_the_table():
    missing = set(get_scorer_names()) - set(METRICS)
    assert all(name.endswith("_samples") or name == "top_k_accuracy" for name in missing)


@pytest.mark.parametrize("name", METRICS)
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
