"""Folders that earlier releases wrote. Add one for each new format, and never change the old."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from tuner import predict, read_trials
from tuner.report import read_run, write_report
from tuner.study.folder import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"
DATA = dict.fromkeys(["images", "texture"], "format-1/portraits")
RUNS = sorted(path.parent.relative_to(FIXTURES) for path in FIXTURES.glob("*/*/result.json"))


def test_every_format_has_fixtures():
    assert {run.parent.name for run in RUNS} == {f"format-{n + 1}" for n in range(FORMAT)}


@pytest.mark.parametrize("name", RUNS, ids=str)
def test_a_stored_run_opens_reports_and_predicts(tmp_path, name):
    run = shutil.copytree(FIXTURES / name, tmp_path / name)
    result = read_run(run).result
    assert read_trials(run)["score"][result["best_trial"]] == result["cv_score"]
    assert "Held-out" in write_report(run).read_text()
    expected = pd.read_csv(FIXTURES / f"{name}-predicted.csv")
    data = FIXTURES / DATA.get(name.name, f"{name.parent}/patients.csv")
    pd.testing.assert_frame_equal(predict(run, data), expected, check_dtype=False, atol=1e-4)


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_stored_comparison_reports(tmp_path, name):
    assert (
        "untuned SVC"
        in write_report(shutil.copytree(FIXTURES / name / "comparison", tmp_path / "c")).read_text()
    )
