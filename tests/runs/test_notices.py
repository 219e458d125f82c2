"""What went wrong reaches every reader, and nothing finished is lost."""

import json
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tuner import InputError, load_model, search


@pytest.mark.parametrize(
    ("parameters", "counts", "words"),
    [
        ("C = [-2.0, -1.0, 1.0]", {"failed": 2, "ok": 1}, "2 of 3 trials failed. The first: "),
        ("max_iter = 5\nC = [1.0, 2.0]", {"capped": 2}, "were capped, the winner among them"),
    ],
)
def test_failed_and_capped_trials_reach_every_reader(
    cli, space_file, tmp_path, parameters, counts, words
):
    space = space_file(f"[parameters]\n{parameters}")
    _, _, printed = cli("search", "wine", "--space", space, "--out", "run")
    stored = json.loads((tmp_path / "run/result.json").read_text())
    assert stored["trial_counts"] == counts and any(words in line for line in stored["notices"])
    assert all(notice in printed for notice in stored["notices"])
    assert words in (tmp_path / "run/report.html").read_text()
    assert search("wine", space=space, report=False)["notices"] == stored["notices"]


def test_resuming_a_mistyped_folder_says_so(run):
    assert any("no run to resume" in notice for notice in run("iris", resume=True)["notices"])


def test_a_resumed_run_keeps_its_refit_on_all_rows(run, patients, tmp_path):
    run(patients, space="gaussian", refit_all=True)
    assert run(patients, resume=True, trials=25)["refit_all"]
    assert load_model(tmp_path / "run")["columns"].offset_[0] == pytest.approx(
        patients["age"].mean()
    )


def test_a_result_stays_whole_if_its_successor_cannot_be_written(run, tmp_path, monkeypatch):
    def content():
        paths = (tmp_path / "run").iterdir()
        return {path.name: path.read_bytes() for path in paths if path.name != "trials.jsonl"}

    def full_for_models(path, *args, opening=Path.open, **options):
        if "model.skops" in path.name:
            raise OSError(28, "No space left on device")
        return opening(path, *args, **options)

    run("wine", trials=3)
    before = content()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space"):
        patch.setattr(Path, "open", full_for_models)
        run("wine", resume=True, trials=40)
    assert content() == before


def test_searches_in_threads_leave_the_warning_filters_alone(run):
    run("iris", "first", trials=1)  # imports may add filters of their own
    before, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: run("iris", str(n), trials=2), range(12)))
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == before


def test_a_model_from_another_scikit_learn_names_the_versions(run, tmp_path, monkeypatch):
    def loads(*args, **options):
        raise ModuleNotFoundError(name="_loss")

    run("iris", trials=1)
    manifest = json.loads((tmp_path / "run/run.json").read_text())
    manifest["versions"]["scikit-learn"] = "1.2.3"
    (tmp_path / "run/run.json").write_text(json.dumps(manifest))
    monkeypatch.setattr("skops.io.loads", loads)
    with pytest.raises(InputError, match=r"saved with scikit-learn 1\.2\.3, and this is 1\."):
        load_model(tmp_path / "run")
