import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest


def test_search_then_predict(cli, patients, tmp_path):
    patients.replace({"ill": "=1+1", "well": "[red]\x1b[0m"}).to_csv("in.csv", index=False)
    status, out, notices = cli("search", "in.csv", "--trials", 25, "--out", "run")
    assert status == 0 and "160 rows, 3 features, target 'label', 2 classes" in notices
    for words in (
        "Held-out accuracy",
        "Untuned SVC",
        "Untuned boosting",
        "majority baseline",
        "=1+1: ",
        "[red]\\x1b[0m: ",
    ):
        assert words in out
    names = "run.json trials.jsonl trials.csv result.json predictions.csv model.skops report.html"
    assert set(names.split()) <= set(os.listdir("run"))
    status, out, notices = cli("predict", "run", "in.csv")
    table = pd.read_csv(io.StringIO(out))
    assert len(table) == 160 and "probability_=1+1" in table and "'=1+1" in set(table["prediction"])
    assert "accuracy" in notices
    assert cli("predict", "run", "in.csv", "--out", "in.csv")[0] == 2


def test_each_run_gets_a_new_folder_and_json_is_all_that_is_printed(cli, tmp_path):
    results = [
        json.loads(cli("search", "iris", "--trials", 3, "--json", "--no-report")[1]) for _ in "ab"
    ]
    assert results[0]["run"] != results[1]["run"]
    assert results[0] == json.loads((tmp_path / results[0]["run"] / "result.json").read_text())
    assert not list(tmp_path.glob("runs/*/report.html"))
    assert cli("report", results[0]["run"])[0] == 0 and list(tmp_path.glob("runs/*/report.html"))


def test_compare_and_spaces(cli, tmp_path):
    (tmp_path / "[red].toml").write_text(cli("spaces", "gaussian")[1])
    quick = ["--trials", 5, "--repeats", 2, "--jobs", 1, "--no-report", "--out", "c"]
    status, out, _ = cli("compare", "iris", "--space", "[red].toml", "--kernel", "linear", *quick)
    assert status == 0 and "[red]" in out and "untuned SVC" in out
    assert len(pd.read_csv("c/runs.csv")) == 6 and "faces" in cli("spaces")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("search nothing.csv", "no such file"),
        ("search empty.csv", "empty"),
        ("search iris --target kind", "'sepal length (cm)'"),
        ("search iris --out empty.csv/run", "cannot write"),
        ("search iris --out .", "not empty"),
        ("search iris --trials 0", "at least 1"),
        ("search iris --trials many", "--trials"),
        ("search iris --scoring acuracy", "did you mean accuracy"),
        ("search iris --optimizer best", "choose from aga"),
        ("search iris --space faces", "folder of images"),
        ("search iris --resume", "--out"),
        ("search iris --test-size 0.5 --train-per-class 3", "only one of"),
        ("search breast_cancer --positive 7", "no class"),
        ("compare iris --baseline nobody", "none of"),
        ("predict . iris", "not a run folder"),
        ("report .", "not a run folder"),
        ("spaces nothing", "choose from"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(cli, tmp_path, arguments, cause):
    (tmp_path / "empty.csv").touch()
    status, out, notices = cli(*arguments.split())
    assert (status, out) == (2, "") and os.listdir(tmp_path) == ["empty.csv"]
    assert notices.startswith("error: ") and notices.count("\n") == 1 and cause in notices


@pytest.mark.parametrize(
    "arguments", ["--help", "search --trials 0", "search --space nothing", "spaces"]
)
def test_help_and_argument_errors_load_nothing_heavy(start, arguments):
    imports = start("-X", "importtime", "-m", "tuner", *arguments.split()).communicate()[1]
    assert "typer" in imports and not any(
        name in imports for name in ("sklearn", "numba", "pandas")
    )


def test_predictions_are_utf8_whatever_the_code_page(start, run, patients, tmp_path, monkeypatch):
    patients.replace({"ill": "病気", "well": "sehr schön"}).to_csv(tmp_path / "in.csv", index=False)
    run(tmp_path / "in.csv", trials=2)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    content = start("-m", "tuner", "predict", "run", "in.csv").stdout.buffer.read()
    assert set(pd.read_csv(io.BytesIO(content))["prediction"]) == {"病気", "sehr schön"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output(patient_run, patients, tmp_path):
    patients.to_csv(tmp_path / "in.csv", index=False)
    command = [sys.executable, "-m", "tuner", "predict", patient_run, tmp_path / "in.csv"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "error: cannot write the output: No space left on device\n"
