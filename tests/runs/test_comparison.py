import json

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.svm import SVC

from tuner import InputError, compare, search
from tuner.kernels import Laplacian
from tuner.report import read_comparison

QUICK = {"trials": 25, "repeats": 3, "jobs": 1, "report": False}


def test_a_run_equals_the_search_with_its_seed_on_any_workers(tmp_path):
    one, two = (compare("wine", seed=4, **QUICK | {"jobs": jobs}).runs for jobs in (1, 2))
    assert one.drop(columns="seconds").equals(two.drop(columns="seconds"))
    alone = search("wine", space="gaussian", seed=5, trials=25, out=tmp_path, report=False)
    runs = one[one["repeat"] == 1].set_index("space")
    assert runs.loc["gaussian", ["cv_score", "test_score"]].tolist() == [
        alone["cv_score"],
        alone["test_score"],
    ]
    assert runs.loc["untuned SVC", "test_score"] == alone["baseline_score"]


def test_own_models_failures_and_verdicts():
    spaces = {
        "svm": "gaussian",
        "guess": (DummyClassifier(), {"strategy": ["prior"]}),
        "broken": (SVC(), {"C": [-1]}),
    }
    comparison = compare(["iris", "wine"], spaces=spaces, **QUICK | {"repeats": 4})
    table = comparison.table.query("data == 'wine'").set_index("contender")
    assert table["verdict"][:3].tolist() == ["baseline", "worse", "4 of 4 runs failed"]
    assert table["verdict"]["untuned SVC"].startswith("inconclusive")
    assert comparison.ranks["mean_rank"][1:3].tolist() == [3, 4]
    assert "| failed |" in comparison.text_tables()[0].markdown()


def test_kernels_optimizers_and_the_baseline():
    table = compare(
        "iris",
        kernels=[Laplacian(), "chi_squared"],
        optimizers=["aga", "random"],
        baseline="random",
        **QUICK,
    ).table
    assert table.query("verdict == 'baseline'")["contender"].tolist() == ["Laplacian / random"]
    assert len(table) == 5 and not table["failed"].any()


def test_one_fixed_split_supports_no_test():
    table = compare("iris", train_per_class=20, **QUICK).table
    assert set(table["verdict"]) == {"baseline", "untested: one split"}


def test_resume_repeats_no_trial(tmp_path):
    compare("iris", out=tmp_path, **QUICK)
    log = tmp_path / "runs/repeat-1/0/trials.jsonl"
    log.write_bytes(kept := log.read_bytes()[:2000])
    with pytest.raises(InputError, match="scoring changed"):
        compare("iris", out=tmp_path, resume=True, scoring="f1", **QUICK)
    more = QUICK | {"trials": 35, "repeats": 4}
    resumed = compare("iris", out=tmp_path, resume=True, **more)
    assert resumed.runs.drop(columns="seconds").equals(
        compare("iris", **more).runs.drop(columns="seconds")
    )
    assert log.read_bytes().startswith(kept[: kept.rindex(b"\n")])
    assert read_comparison(tmp_path).text_tables() == resumed.text_tables()
    assert json.loads((tmp_path / "comparison.json").read_text())["format"] == 1
