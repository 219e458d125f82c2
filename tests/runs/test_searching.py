import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine, make_classification
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from tuner import InputError, load_model, load_space, predict, read_trials
from tuner.preprocessing import TableEncoder


def result_of(run):
    return json.loads((run / "result.json").read_text())


def held_out(table, run):
    return table.iloc[pd.read_csv(run / "predictions.csv")["id"]]


def test_each_logged_score_is_what_cross_val_score_gives(patients, patient_run):
    folds, blueprint = (
        pd.read_csv(patient_run / "folds.csv"),
        load_space("tables").blueprint(),
    )
    rows, model = patients.iloc[folds["id"]], load_model(patient_run)
    for trial in read_trials(patient_run).to_dict("records"):
        params = {name[6:]: value for name, value in trial.items() if name.startswith("param_")}
        params = {name: value for name, value in params.items() if pd.notna(value)}
        candidate = clone(model).set_params(**blueprint.translate(params))
        scores = cross_val_score(
            candidate, rows.drop(columns="label"), rows["label"], cv=PredefinedSplit(folds["fold"])
        )
        assert scores.mean() == pytest.approx(trial["score"], abs=1e-12)


def test_the_saved_model_is_the_one_that_was_scored(patients, patient_run):
    rows, result = held_out(patients, patient_run), result_of(patient_run)
    shuffled = rows[["ward", "label", "dose", "age"]]
    assert load_model(patient_run).score(shuffled, rows["label"]) == result["test_score"]
    assert predict(patient_run, shuffled).attrs["score"] == result["test_score"]
    assert (result["n_train"], result["n_test"], result["n_features"]) == (120, 40, 3)


def test_the_baseline_is_scikit_learns_untuned_svc(patients, patient_run):
    test = held_out(patients, patient_run)
    train = patients.drop(test.index)
    model = make_pipeline(TableEncoder(), SVC()).fit(train.drop(columns="label"), train["label"])
    assert result_of(patient_run)["baseline_score"] == model.score(test, test["label"])


def test_test_data_does_not_guide_the_search(patients, run, tmp_path):
    train, test = patients[:120], patients[120:]
    run(train, "a", test=test)
    run(train, "b", test=test.assign(age=test["age"] * 2, label=test["label"].to_numpy()[::-1]))
    first, second = (read_trials(tmp_path / name).drop(columns="seconds") for name in "ab")
    assert first.equals(second)


def test_shuffled_labels_score_at_chance(run):
    X, y = make_classification(600, random_state=0)
    assert (
        run((X, np.random.default_rng(0).permutation(y)), test_size=0.7, trials=60)["test_score"]
        < 0.57
    )


@pytest.mark.parametrize("positive", [None, "well"])
def test_metrics_of_the_positive_class(patients, run, tmp_path, positive):
    for scoring in ("roc_auc", "f1"):
        result = run(patients, scoring, scoring=scoring, positive=positive)
        rows, label = held_out(patients, tmp_path / scoring), positive or "ill"
        answers = predict(tmp_path / scoring, rows)
        expected = {
            "roc_auc": roc_auc_score(rows["label"] == label, answers[f"probability_{label}"]),
            "f1": f1_score(rows["label"], answers["prediction"], pos_label=label),
        }
        assert result["test_score"] == pytest.approx(expected[scoring]) == answers.attrs["score"]
        assert result["positive"] == label and "class_weight" in result["best_params"]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_calibrated(run, tmp_path, n_classes):
    X, y = make_classification(
        5000, 6, n_informative=4, n_classes=n_classes, flip_y=0.1, random_state=0
    )
    run((X[:2000], y[:2000]))
    answers = predict(tmp_path / "run", X[2000:], min_confidence=0.7)
    shares = answers.filter(like="probability_").to_numpy()
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares.max(axis=1).mean() == pytest.approx(
        np.mean(shares.argmax(axis=1) == y[2000:]), abs=0.05
    )
    assert (answers["prediction"].isna() == (shares.max(axis=1) < 0.7)).all()


def test_refit_all_keeps_the_earlier_score(patients, patient_run, run, tmp_path):
    result = run(patients, trials=40, refit_all=True)
    assert result["refit_all"] and result["test_score"] == result_of(patient_run)["test_score"]
    run(patients, "plain", space="gaussian", trials=1, refit_all=True)
    assert load_model(tmp_path / "plain")["columns"].offset_[0] == pytest.approx(
        patients["age"].mean()
    )


def test_regression(run, tmp_path):
    X, y = load_diabetes(return_X_y=True)
    with pytest.raises(InputError, match="looks continuous"):
        run((X, y), space="gaussian")
    assert run((X, y), space="svr")["test_score"] > 0.3
    assert list(predict(tmp_path / "run", X)) == [
        "id",
        "prediction",
        "prediction_low",
        "prediction_high",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cv": 4}, "folds changed"),
        ({"seed": 1}, "seed changed"),
        ({"space": "gaussian"}, "space encoding changed"),
    ],
)
def test_resume_names_what_changed(patients, run, change, message):
    run(patients, trials=2)
    with pytest.raises(InputError, match=message):
        run(patients, resume=True, **change)
    with pytest.raises(InputError, match="the data changed"):
        run(patients.replace({"east": "south"}), resume=True)


def test_pruned_trials_cannot_win_and_do_not_depend_on_the_workers(run, tmp_path):
    results = [
        run("digits", str(jobs), trials=60, test_size=0.7, prune=True, jobs=jobs) for jobs in (1, 2)
    ]
    first, second = (read_trials(tmp_path / name).drop(columns="seconds") for name in "12")
    pruned = first[first["status"] == "pruned"]
    assert first.equals(second) and len(pruned) and pruned["score"].isna().all()
    assert first["status"][results[0]["best_trial"]] == "ok"


def test_a_winner_on_an_edge_is_reported(run, tmp_path):
    (tmp_path / "s.toml").write_text("[parameters]\nC = { low = 0.001, high = 0.1, log = true }")
    assert run("breast_cancer", space=tmp_path / "s.toml", trials=60)["on_edge"] == {"C": "high"}


KERNEL = """
from dataclasses import dataclass
from tuner.kernels import DistanceKernel

@dataclass
class Cauchy(DistanceKernel):
    scale: float = 1.0
    def of_squared_distance(self, d2):
        return 1 / (1 + d2 / self.scale)
"""


def test_a_custom_kernel_loads_only_on_trust(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "their_kernels.py").write_text(KERNEL)
    (tmp_path / "s.toml").write_text(
        '[parameters]\nkernel = "their_kernels:Cauchy"\nscale = [1.0, 5.0]'
    )
    run("wine", space=tmp_path / "s.toml", report=True)
    del sys.modules["their_kernels"]
    with pytest.raises(InputError, match=r"their_kernels\.Cauchy.*--trust"):
        load_model(tmp_path / "run")
    assert "their_kernels" not in sys.modules
    X, y = load_wine(return_X_y=True)
    assert load_model(tmp_path / "run", trust=True).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("name", "target", "shape"),
    [
        ("orl", None, (400, 10304)),
        ("ORL_32x32.mat", None, (400, 1024)),
        ("tables/sonar.csv", None, (208, 60)),
        ("tables/ionosphere.csv", None, (351, 34)),
        ("tables/glass.csv", None, (214, 9)),
        ("tables/Heart.csv", "AHD", (303, 13)),
        ("tables/credit.csv", "default", (1000, 20)),
        ("tables/winequality-red.csv", "quality", (1599, 11)),
        ("tables/spambase.data", None, (4601, 57)),
        ("tables/letterdata.csv", "letter", (20000, 16)),
        ("tables/concrete.csv", "strength", (1030, 8)),
        ("tables/heart_scale", None, (270, 13)),
        ("tables/vehicle.scale", None, (846, 18)),
        ("tables/vowel.scale", None, (528, 10)),
        ("tables/segment.scale", None, (2310, 19)),
        ("tables/svmguide1.ds", None, (3089, 4)),
        ("tables/svmguide1.t.ds", None, (4000, 4)),
        ("tables/svmguide2.ds", None, (391, 20)),
    ],
)
def test_real_files_from_search_to_prediction(real_data, run, tmp_path, name, target, shape):
    result = run(
        real_data / name, target=target, space="svr" if target == "strength" else None, trials=2
    )
    assert (result["n_train"] + result["n_test"], result["n_features"]) == shape
    stored = pd.read_csv(tmp_path / "run/predictions.csv")
    again = predict(tmp_path / "run", real_data / name).set_index("id")["prediction"][stored["id"]]
    expected = stored["prediction"].tolist()
    assert again.tolist() == (pytest.approx(expected, 1e-4) if target == "strength" else expected)


def test_a_test_file_may_not_share_groups(patients, run):
    table = patients.assign(site=np.arange(160) // 7)
    with pytest.raises(InputError, match="group '17' is in the test data too"):
        run(table[:120], test=table[120:], groups="site")
