"""Folders that earlier releases wrote. Add one for each new format, and never change the old."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from tuner import predict, read_trials
from tuner.report import read_run, write_report

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.mark.parametrize(
    ("name", "data"),
    [("table", "patients.csv"), ("images", "portraits"), ("regression", "patients.csv")],
)
def test_a_stored_run_opens_reports_and_predicts(tmp_path, name, data):
    run = shutil.copytree(FIXTURES / name, tmp_path / name)
    assert read_trials(run)["score"].max() == read_run(run).result["cv_score"]
    assert "Held-out" in write_report(run).read_text()
    expected = pd.read_csv(FIXTURES / f"{name}-predicted.csv")
    pd.testing.assert_frame_equal(
        predict(run, FIXTURES / data), expected, check_dtype=False, atol=1e-4
    )


def test_a_stored_comparison_reports(tmp_path):
    assert (
        "untuned SVC"
        in write_report(shutil.copytree(FIXTURES / "comparison", tmp_path / "c")).read_text()
    )
