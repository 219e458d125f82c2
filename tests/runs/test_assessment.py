"""What a search says of its model, beside the score."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tuner import load_model, predict, read_trials
from tuner.report.verdict import in_a_sentence
from tuner.text import whole_percentages


def planted(n_rows, n_noise, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, n_noise))).add_prefix("noise ")
    table = table.assign(size=random.normal(size=n_rows), colour=random.choice(list("rgb"), n_rows))
    signal = 3 * table["size"] + 4 * (table["colour"] == "r")
    return table.assign(target=100 * (signal + random.normal(0, 0.5, n_rows)))


@pytest.mark.parametrize("scoring", ["accuracy", "rmse", metrics.get_scorer("r2")])
def test_planted_columns_come_first_and_noise_is_near_zero(run, scoring):
    table = planted(800, 8)
    table["day"] = pd.to_datetime("2020-01-01") + pd.to_timedelta(np.arange(800) * 37 % 700, "D")
    table["target"] = table["target"] > 100 if scoring == "accuracy" else table["target"]
    result = run(table, scoring=scoring, trials=8)
    losses = pd.Series(result["column_importance"])
    assert set(losses.index) == set(table) - {"target"}
    assert (
        losses.index[:2].tolist() == ["size", "colour"]
        and losses[2:].abs().max() < losses["colour"] / 5
    )
    assert result["test_interval"][0] < result["test_score"] < result["test_interval"][1]


def test_a_wide_table_still_shows_its_planted_columns(run):
    result = run(planted(500, 400), space="boosting", trials=2)
    assert list(result["column_importance"])[:2] == ["size", "colour"]
    assert "the importance of 100 of the 402 columns was measured" in result["notices"]


@pytest.mark.parametrize("options", [{"space": "svr", "prune": True}, {"space": "auto"}])
def test_errors_are_positive_and_made_least_and_the_interval_covers(run, tmp_path, options):
    table = planted(4000, 2)
    result = run(table[:600], scoring="rmse", trials=30, **options)
    assert result["cv_score"] == read_trials(tmp_path / "run")["score"].min()
    assert 40 < result["test_score"] < 90 < result["baselines"]["mean"]
    assert result["best_baseline"] == min(result["baselines"], key=result["baselines"].get)
    assert result["gain"] == result["baselines"][result["best_baseline"]] - result["test_score"]
    held = pd.read_csv(tmp_path / "run/predictions.csv")[["truth", "prediction"]].T.to_numpy()
    assert result["test_metrics"] == pytest.approx({
        "rmse": metrics.root_mean_squared_error(*held), "mae": metrics.mean_absolute_error(*held),
        "r2": metrics.r2_score(*held),
    })  # fmt: skip
    new = predict(tmp_path / "run", table[600:])
    ends = new[["prediction_low", "prediction_high"]]
    assert 0.86 < table["target"][600:].between(*ends.T.to_numpy()).mean() < 0.95
    assert load_model(tmp_path / "run").predict_interval(table[600:]) == pytest.approx(ends)


def test_classes_have_scikit_learns_figures(patient_run):
    result = json.loads((patient_run / "result.json").read_text())
    held = pd.read_csv(patient_run / "predictions.csv")
    report = metrics.classification_report(held["truth"], held["prediction"], output_dict=True)
    for label, own in result["by_class"].items():
        assert own == pytest.approx({name: report[label][name] for name in own})
    area = metrics.roc_auc_score(held["truth"] == "ill", held["probability_ill"])
    assert result["test_metrics"]["roc_auc"] == pytest.approx(area) and len(result["by_class"]) == 2


def test_groups_widen_the_interval(run):
    random = np.random.default_rng(0)
    person = np.arange(40).repeat(20)
    table = pd.DataFrame({"x": random.normal(size=800), "person": person})
    table["target"] = 3 * table["x"] + random.normal(size=40)[person]
    grouped = run(table, "a", groups="person", trials=2, scoring="mae")["test_interval"]
    plain = run(table, "b", drop=["person"], trials=2, scoring="mae")["test_interval"]
    assert grouped[1] / grouped[0] - 1 > 3 * (plain[1] / plain[0] - 1)


@pytest.mark.parametrize("space", ["tables", "gaussian", "boosting", "linear"])
def test_the_steps_name_their_features(run, patients, tmp_path, space):
    run(patients, space=space, trials=1)
    model = load_model(tmp_path / "run")
    for n_steps in range(1, len(model)):
        steps = model[:n_steps]
        assert len(steps.get_feature_names_out()) == steps.transform(patients).shape[1]
    assert any("ward" in name for name in model[:2].get_feature_names_out())


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"gain_interval": [0.01, 0.05]}, "Tuning helped: .* untuned SVC, is +3.00 points"),
        ({}, "no clear difference: .* try --space auto"),
        ({"n_test": 15}, "15 held-out rows cannot tell"),
        ({"gain": -0.03, "gain_interval": [-0.05, -0.01]}, "did not help"),
        ({"best_baseline": "majority", "uneven_classes": True}, "balanced_accuracy"),
        ({"gain_interval": None}, "Too few"),
        ({"gain_interval": [0.1, 0.2], "best_baseline": "mean",
          "baselines": {"SVR": None}}, "unknown"),
    ],
)  # fmt: skip
def test_the_verdict(changes, words):
    result = {
        "scoring": "accuracy", "gain": 0.03, "gain_interval": [-0.01, 0.07], "n_test": 500,
        "best_baseline": "untuned SVC", "baselines": {"majority": 0.5, "untuned SVC": 0.8},
    }  # fmt: skip
    sentence = in_a_sentence(result | changes, "tables", is_table=True)
    assert all(part in sentence for part in words.split(".* "))


def test_shares_add_up():
    assert whole_percentages([1 / 3] * 3) == [34, 33, 33]
    assert whole_percentages([0.125, 0.375, 0.5]) == [13, 37, 50]


def test_a_stray_held_out_label_is_named_and_hardly_moves_the_interval(run):
    table = planted(700, 0)
    table["target"] = table["target"] > 100
    clean = table[200:].astype({"target": str})
    stray = clean.assign(target=["maybe", *clean["target"][1:]])
    results = [
        run(table[:200], str(n), test=t, scoring="f1", trials=2)
        for n, t in enumerate([clean, stray])
    ]
    assert results[1]["test_interval"] == pytest.approx(results[0]["test_interval"], abs=0.01)
    assert list(results[1]["by_class"]) == ["False", "True", "maybe"]
    assert results[1]["by_class"]["True"]["precision"] > 0.8
