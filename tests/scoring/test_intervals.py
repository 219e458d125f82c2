"""Intervals against SciPy's, and their coverage in simulation."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from tuner.scoring import residuals
from tuner.scoring.intervals import HeldOut
from tuner.scoring.metrics import METRICS
from tuner.scoring.predictions import Predictions


@pytest.mark.parametrize(("right", "total"), [(15, 15), (70, 100), (0, 8)])
def test_accuracy_has_wilsons_interval(right, total):
    guesses = Predictions(np.arange(total) < right, np.array([False, True]))
    held_out = HeldOut(METRICS["accuracy"], np.ones(total, bool), np.arange(total))
    expected = stats.binomtest(right, total).proportion_ci(method="wilson")
    assert held_out.intervals([guesses], [right / total])[0] == pytest.approx(expected)


def test_one_group_gives_no_interval():
    held_out = HeldOut(METRICS["r2"], np.arange(9.0), np.zeros(9, int))
    assert held_out.intervals([Predictions(np.arange(9.0))], [1]) == [None]


def draw(metric, random, n_groups, size):
    """The truth, two models' predictions and the groups, whose rows err alike."""
    units = np.arange(n_groups).repeat(size)
    shared = random.normal(size=n_groups)[units]
    errors = [0.8 * shared + spread * random.normal(size=len(units)) for spread in (0.5, 0.8)]
    if metric.task == "regression":
        truth = 2 * random.normal(size=len(units))
        return truth, [Predictions(truth + error) for error in errors], units
    truth, classes = (random.random(len(units)) < 0.25).astype(int), np.arange(2)
    margins = [2.4 * (truth - 0.5) + error for error in errors]
    tables = [np.column_stack([-margin, margin]) for margin in margins]
    return truth, [Predictions(table.argmax(axis=1), classes, table) for table in tables], units


@pytest.mark.parametrize(
    ("name", "n_groups", "size"),
    [
        ("accuracy", 40, 1), ("accuracy", 30, 10), ("balanced_accuracy", 60, 1), ("f1", 100, 1),
        ("roc_auc", 80, 1), ("rmse", 50, 1), ("r2", 15, 8), ("neg_mean_absolute_error", 50, 1),
    ],
)  # fmt: skip
def test_the_score_and_the_gain_are_covered(name, n_groups, size):
    metric, random = METRICS[name].replace(positive=1), np.random.default_rng(0)
    truth, models, _ = draw(metric, random, 400_000, 1)
    first, second = (metric(truth, model) for model in models)
    targets, covered = np.array([first, metric.sign * (first - second)]), []
    for _ in range(200):
        truth, models, units = draw(metric, random, n_groups, size)
        scores = [metric(truth, model) for model in models]
        low, high = np.transpose(HeldOut(metric, truth, units).intervals(models, scores))
        covered.append((low <= targets) & (targets <= high))
    # 200 draws give a standard error of 0.017, and few groups cost a further 0.02.
    assert np.mean(covered, axis=0).min() > 0.885 and np.mean(covered) < 0.99


@pytest.mark.parametrize("shares", [(0.5, 0.495, 0.005), (0.9, 0.09, 0.01)])
def test_a_rare_class_does_not_widen_the_interval_of_a_weighted_ranking(shares):
    metric, random = METRICS["roc_auc_ovr_weighted"], np.random.default_rng(0)

    def scored(n_rows):
        truth = random.choice(3, n_rows, p=shares)
        table = softmax(random.normal(size=(n_rows, 3)) + np.eye(3)[truth], axis=1)
        model = Predictions(table.argmax(axis=1), np.arange(3), table, table)
        return truth, model, metric(truth, model)

    spread, widths = np.std([scored(400)[2] for _ in range(300)]), []
    for truth, model, score in (scored(400) for _ in range(10)):
        widths.append(np.ptp(HeldOut(metric, truth, np.arange(400)).intervals([model], [score])))
    assert 0.9 < np.mean(widths) / (2 * 1.96 * spread) < 1.25


def test_many_rows_are_resampled_in_part_to_the_same_effect():
    errors = np.random.default_rng(0).exponential(size=50_000)
    held_out = HeldOut(METRICS["mae"], np.zeros(len(errors)), np.arange(len(errors)))
    low, high = held_out.intervals([Predictions(errors)], [errors.mean()])[0]
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(errors), rel=0.12)


@pytest.mark.parametrize("n_rows", [39, 100, 2000])
def test_predictions_are_covered_also_where_errors_grow(n_rows):
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        predicted = random.uniform(1, 10, n_rows + 500)
        truth = predicted * random.lognormal(0, 0.3, len(predicted))
        bands = residuals.fit_bands(predicted[500:], truth[500:])
        low, high = residuals.interval(bands, predicted[:500])
        is_inside = (low <= truth[:500]) & (truth[:500] <= high)
        covered.append([is_inside.mean(), is_inside[predicted[:500] > 8].mean()])
    overall, at_the_top = np.mean(covered, axis=0)
    assert overall == pytest.approx(0.9, abs=0.015) and (at_the_top > 0.87 or n_rows < 300)
