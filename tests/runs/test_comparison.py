import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.svm import SVC

from tuner import InputError, compare, search
from tuner.kernels import Laplacian
from tuner.report import read_comparison
from tuner.study.folder import FORMAT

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
    assert comparison.ranks.set_index("contender")["mean_rank"]["guess"] == 3
    assert "broken" not in set(comparison.ranks["contender"])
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
    assert json.loads((tmp_path / "comparison.json").read_text())["format"] == FORMAT


def test_kernels_with_equal_ranges_are_both_scored(tmp_path):
    table = compare("iris", kernels=["gaussian", "laplacian"], out=tmp_path, **QUICK).table
    assert not table["failed"].any() and (table["test_mean"] > 0.85).all()


def test_a_contender_without_a_result_gives_status_1_after_the_tables(cli, tmp_path):
    (tmp_path / "broken.toml").write_text("[parameters]\nC = [-1.0]")
    spaces = ["--space", "gaussian", "--space", "broken.toml", "--out", "c", "--no-report"]
    status, out, notices = cli(
        "compare", "iris", "wine", *spaces, "--trials", 3, "--repeats", 2, "--jobs", 1
    )
    assert status == 1 and "C must be a positive number" in notices
    assert "Left out, for want of results: broken" in out and (tmp_path / "c/table.md").exists()


def test_the_positive_class_is_the_same_in_every_repeat(tmp_path):
    X, y = make_classification(102, flip_y=0, random_state=0)
    compare(
        (X, y),
        spaces="gaussian",
        scoring="recall",
        out=tmp_path,
        **QUICK | {"repeats": 8, "trials": 1},
    )
    manifests = [json.loads(path.read_text()) for path in tmp_path.glob("runs/*/0/run.json")]
    assert [manifest["settings"]["positive"] for manifest in manifests] == [1] * 8


@pytest.fixture
def two_files(cli, patients):
    patients.rename(columns={"label": "state"}).to_csv("wards.csv.gz", index=False)
    doses = patients.drop(columns="label").assign(cost=patients["age"] * 1.5 + 0.25, note="x")
    doses.to_csv("doses.csv", index=False)
    return ["wards.csv.gz", "doses.csv", "--trials", 4, "--repeats", 2, "--jobs", 1, "--no-report"]


def test_each_data_set_has_its_own_target_task_and_metric(cli, two_files):
    options = ["--target", "cost", "--target", "state", "--scoring", "mae", "--scoring", "f1"]
    status, printed, _ = cli(
        "compare", *two_files, *options, "--drop", "note", "--kernel", "laplacian", "--out", "c"
    )
    summary = pd.read_csv("c/summary.csv", index_col="data")
    assert status == 0 and summary["scoring"].dropna().to_dict() == {"wards": "f1", "doses": "mae"}
    scores = summary.loc[["wards", "doses"], ["laplacian", "untuned SVM"]]
    assert summary["best"]["doses"] == scores.loc["doses"].idxmin() and scores.min().min() > 0
    assert summary.loc["wins":"losses", "untuned SVM"].sum() == 2
    assert "doses (mae)" in printed and ".csv" not in Path("c/summary.tex").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target state --target cost --target prise", "'prise' is the target of none"),
        ("--target state --target cost --target age", "it has the targets 'age', 'state'"),
        ("--target state --target cost --drop leek", "'leek' is a column of none"),
        ("--target state", "doses.csv: say which column"),
        ("--target state --target cost --scoring f1 --scoring recall", "one --scoring"),
    ],
)
def test_a_name_that_fits_no_data_set_or_too_many(cli, two_files, options, message):
    status, _, notices = cli("compare", *two_files, *options.split())
    assert status == 2 and message in notices


def test_optimizers_alone_get_one_space_and_a_table_by_trial():
    comparison = compare("wine", optimizers=["aga", "random"], **QUICK | {"trials": 20})
    assert comparison.table["contender"].tolist() == ["aga", "random", "untuned SVC"]
    finals = comparison.runs.pivot(index="repeat", columns="optimizer", values="cv_score")
    row = comparison.by_trial.set_index("contender").loc["random"]
    assert row[20] == pytest.approx(finals["random"].mean()) and row[2] <= row[5] <= row[20]
    assert row["difference"] == pytest.approx((finals["random"] - finals["aga"]).mean())


def test_the_page_opens_with_the_conclusion_and_gives_a_reason_once(tmp_path):
    spaces = {"svm": "gaussian", "guess": (DummyClassifier(), {"strategy": ["prior"]})}
    spaces["broken"] = (SVC(), {"C": [-1]})
    comparison = compare(
        ["iris", "wine"], spaces=spaces, out=tmp_path, **QUICK | {"report": True, "trials": 3}
    )
    page = (tmp_path / "report.html").read_text()
    assert page.index("guess is worse on iris and wine") < page.index("<table>")
    assert page.count("parameter of SVC must be") == 1
    assert comparison.summary_table().rows[-1][1:3] == ["", "0/0/2"]
