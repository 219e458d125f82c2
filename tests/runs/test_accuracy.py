"""The spaces for tables, blends and baselines."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tuner import InputError, KernelSVR, load_model, load_space, predict, read_trials

WINE = load_wine(return_X_y=True)
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("space", ["tables", "auto", "boosting", "forest", "linear"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_space_for_either_task_saves_a_model_that_needs_no_trust(run, tmp_path, space, task):
    X, y = WINE if task == "classification" else load_diabetes(return_X_y=True)
    result = run((X, y), space=space, trials=3, jobs=1)
    assert result["task"] == task and result["test_score"] > (
        0.85 if task == "classification" else 0.25
    )
    rows = pd.read_csv(tmp_path / "run/predictions.csv")["id"]
    assert load_model(tmp_path / "run").score(X[rows], y[rows]) == pytest.approx(
        result["test_score"]
    )


def test_a_rule_among_noise_is_learnt_as_the_plain_kernel_cannot(run):
    X = RANDOM.normal(size=(1200, 30))
    y = ((X[:, 0] > 0.3) & (X[:, 1] < 0.5)) | (X[:, 2] > 1.2)
    result = run((X, y), trials=1, test_size=0.5)
    assert result["test_score"] > 0.97 > 0.9 > result["baselines"]["untuned SVC"]


def test_three_sentinels_cost_under_three_points(run):
    X = RANDOM.normal(size=(400, 3))
    y, dirty = X[:, 0] + X[:, 1] > 0, X.copy()
    dirty[[5, 50, 150], 0] = -9999
    assert run((dirty, y), "a")["test_score"] > run((X, y), "b")["test_score"] - 0.03


def test_the_first_trial_is_the_spaces_start(run, tmp_path):
    start = load_space("tables").starts[0]
    found = run(WINE, trials=1, optimizer="random")["best_params"]
    assert all(found[name] == start[name] for name in ("encoding", "strength", "sigma", "p", "C"))


def test_only_a_skewed_target_has_its_scale_searched(run):
    X = RANDOM.normal(size=(300, 2))
    assert "target_transform" not in run((X, X[:, 0] + 9), "a", trials=1)["best_params"]
    assert "target_transform" in run((X, np.exp(X[:, 0])), "b", trials=1)["best_params"]


@pytest.mark.parametrize("name", ["sqrt", "log"])
def test_a_transformed_target_is_predicted_in_its_own_unit(name):
    X = RANDOM.uniform(0, 3, (200, 1))
    y = np.exp(2 * X[:, 0])
    model = KernelSVR(C=100, epsilon=0.001, scale_target=True, target_transform=name).fit(X, y)
    assert model.predict(X) == pytest.approx(y, rel=0.05)


@pytest.mark.parametrize("space", ["tables", "gaussian"])
def test_a_blend_is_the_weighted_mean_of_its_members(run, patients, tmp_path, space):
    result = run(patients, space=space, ensemble=6, trials=40, seed=1, scoring="balanced_accuracy")
    model, weights = load_model(tmp_path / "run"), [m["weight"] for m in result["ensemble"]]
    rows = model[0].transform(patients)
    parts = [member.predict_proba(rows) for member in model[-1].members_]
    assert 1 < len(weights) <= 6 and sum(weights) == pytest.approx(1)
    table = predict(tmp_path / "run", patients)
    assert table.filter(like="probability").to_numpy() == pytest.approx(
        np.tensordot(weights, parts, 1)
    )
    assert (
        (table["prediction"] == "ill") == (table["probability_ill"] >= result["threshold"])
    ).all()
    assert clone(model).fit(patients, patients["label"]).score(patients, patients["label"]) > 0.8


def test_auto_tries_both_models_and_depends_on_neither_workers_nor_breaks(run, patients, tmp_path):
    whole = run(patients, "a", space="auto", trials=30, jobs=2)
    run(patients, "b", space="auto", trials=9, jobs=1)
    resumed = run(patients, "b", trials=30, jobs=1, resume=True)
    first, second = (read_trials(tmp_path / name).drop(columns="seconds") for name in "ab")
    assert first.equals(second) and whole["ensemble"] == resumed["ensemble"]
    counts = first["param_model"].value_counts()
    assert 0 < counts["boosting"] < counts["tables"]


def test_a_resumed_run_keeps_its_own_space_and_blend(run, space_file):
    for name, space in (
        ("a", "improved_gaussian"),
        ("b", space_file("[parameters]\nC = [1, 5, 9]")),
    ):
        run(WINE, name, space=space, trials=2, ensemble=2)
        result = run(WINE, name, trials=3, resume=True)
        assert "encoding" not in result["best_params"] and result["ensemble"]


def test_the_baselines_are_scikit_learns_untuned_models(run, tmp_path):
    X, y = WINE
    baselines = run(WINE, trials=1)["baselines"]
    train, test = (
        pd.read_csv(tmp_path / "run" / f)["id"] for f in ("folds.csv", "predictions.csv")
    )
    boosting = HistGradientBoostingClassifier().fit(X[train], y[train]).score(X[test], y[test])
    assert list(baselines) == ["majority", "untuned SVC", "untuned boosting"]
    assert baselines["majority"] == np.mean(y[test] == 1)
    assert baselines["untuned boosting"] == pytest.approx(boosting)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[parameters]\nC = [1, 2]\n[[start]]\nC = 3", "start: C = 3 is in no range"),
        ("trials = 0\n[parameters]\nC = [1]", "trials must be a whole number"),
        ('[regression]\nmodel = "svm"\nparameters = { C = [1] }', "not one for regression"),
        ("include = { auto = 1 }", "includes others itself"),
        ('steps = ["pca", "encoder"]\n[parameters]\nC = [1]', "encoder must come before"),
    ],
)
def test_mistakes_in_the_new_keys_are_named(space_file, text, message):
    with pytest.raises(InputError, match=message):
        load_space(space_file(text))


def test_the_refit_has_the_callers_settings_and_any_number_of_jobs(run):
    model = make_pipeline(
        StandardScaler(), make_column_transformer(("passthrough", ["column_1"])), SVC()
    )
    with sklearn.config_context(transform_output="pandas"):
        assert run(WINE, space=(model, {"svc__C": [1]}), jobs=None)["test_score"] > 0.5


@pytest.mark.parametrize("options", [{"space": "tables"}, {"ensemble": 3}])
def test_images_take_the_new_spaces_and_blends(run, draw_people, tmp_path, options):
    run(folder := draw_people(tmp_path / "people"), trials=5, report=True, **options)
    assert predict(tmp_path / "run", folder).attrs["score"] > 0.9


@pytest.mark.parametrize("columns", [["ward"], ["age"]])
def test_a_table_of_one_column_through_auto_and_its_report(run, patients, columns):
    result = run(patients[[*columns, "label"]], space="auto", trials=8, report=True)
    assert result["trial_counts"] == {"ok": 8}
