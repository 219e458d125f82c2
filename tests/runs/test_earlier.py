"""`search --from`."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from tuner import InputError, Integer, load_model, read_trials, search

QUICK = {"jobs": 1, "report": False}


def test_one_trial_is_a_refit_with_the_earlier_space_columns_and_metric(cli, patients):
    table = patients.rename(columns={"label": "outcome"})
    table.assign(leak=table["outcome"], gone=np.arange(len(table)) % 7).to_csv(
        "old.csv", index=False
    )
    table.assign(leak=table["outcome"])[20:].to_csv("new.csv", index=False)
    earlier = search(
        "old.csv", target="outcome", drop=["leak", "gone"], scoring="f1", positive="well",
        space="gaussian", trials=15, out="earlier", **QUICK,
    )  # fmt: skip
    status, printed, notices = cli(
        "search", "new.csv", "--from", "earlier", "--trials", 1, "--json"
    )
    later = json.loads(printed)
    assert status == 0 and "--drop 'leak'" in notices and "helped to choose" in notices
    for name in ("best_params", "scoring", "positive", "n_features"):
        assert later[name] == earlier[name]
    assert later["n_trials"] == 1 and later["n_train"] < earlier["n_train"]


def test_the_winner_of_several_spaces_comes_first(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    data = X, (X[:, 0] > 0.3).astype(int)
    (tmp_path / "both.toml").write_text("[include]\nlinear = 1\nforest = 50\n")
    options = {"space": tmp_path / "both.toml", **QUICK}
    earlier = search(data, trials=12, out=tmp_path / "earlier", **options)
    later = search(data, from_=earlier["run"], trials=1, out=tmp_path / "later", **options)
    assert later["best_params"] == earlier["best_params"]
    assert later["best_params"]["model"] == "forest" and later["cv_score"] == earlier["cv_score"]


def test_a_run_of_format_1_is_a_start(tmp_path):
    old = Path(__file__).parents[1] / "fixtures" / "format-1"
    earlier = json.loads((old / "table" / "result.json").read_text())
    later = search(old / "patients.csv", from_=old / "table", trials=9, out=tmp_path, **QUICK)
    assert read_trials(later["run"])["param_C"][0] == earlier["best_params"]["C"]


def test_what_cannot_be_a_start(tmp_path):
    own = DecisionTreeClassifier(), {"max_depth": Integer(1, 4)}
    run = search("iris", space=own, trials=3, out=tmp_path / "own", **QUICK)["run"]
    for options, message in (({}, "give it with --space"), ({"space": "gaussian"}, "no parameter")):
        with pytest.raises(InputError, match=message):
            search("iris", from_=run, out=tmp_path / "later", **options)
    assert not (tmp_path / "later").exists()


def test_support_vectors_are_counted_as_in_a_fitted_model(tmp_path):
    class Twice:
        def split(self, X, y=None, groups=None):
            return [(np.arange(len(X)), np.arange(len(X)))] * 2

    result = search("wine", space="gaussian", trials=5, cv=Twice(), out=tmp_path, **QUICK)
    logged = read_trials(tmp_path)["support_vectors"][result["best_trial"]]
    assert logged == len(load_model(tmp_path)[-1].support_)


def test_repeating_the_target_keeps_the_task_and_the_metric(run, patients):
    table = patients.assign(label=patients["age"] // 20)
    earlier = run(table, "earlier", target="label", scoring="rmse", trials=2)
    later = run(table, from_=earlier["run"], target="LABEL", trials=1)
    assert (later["task"], later["scoring"]) == ("regression", "rmse")


def test_the_winner_of_one_space_comes_first_among_several(run, patients):
    earlier = run(patients, "earlier", space="boosting", trials=8)
    later = run(patients, from_=earlier["run"], space="auto", trials=1)
    assert later["best_params"]["model"] == "boosting" and later["cv_score"] == earlier["cv_score"]
