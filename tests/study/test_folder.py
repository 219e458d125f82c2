import errno
import json
import shutil

import pandas as pd
import pytest

from tuner import InputError, Real, optimize, read_trials
from tuner.study.folder import TrialLog

SPACE = {"x": Real(0, 1), "y": Real(0, 1)}


def run(out, calls=None, space=SPACE, **options):
    def objective(params):
        if calls is not None:
            calls.append(params)
        return params["x"] * params["y"]

    return optimize(objective, space, out=out, **{"n_trials": 35} | options)


def log(folder):
    return read_trials(folder).drop(columns="seconds")


def test_a_log_cut_at_every_byte_of_its_last_record_resumes(tmp_path):
    run(tmp_path / "whole")
    content, expected = (tmp_path / "whole/trials.jsonl").read_bytes(), log(tmp_path / "whole")
    shutil.copytree(tmp_path / "whole", tmp_path / "cut")
    for length in range(content.rindex(b"\n", 0, -1) + 1, len(content)):
        (tmp_path / "cut/trials.jsonl").write_bytes(content[:length])
        run(tmp_path / "cut", calls := [], resume=True)
        assert len(calls) == 1 and log(tmp_path / "cut").equals(expected)


def test_a_larger_budget_extends_a_run(tmp_path):
    run(tmp_path / "a")
    run(tmp_path / "a", calls := [], n_trials=60, resume=True)
    run(tmp_path / "b", n_trials=60)
    assert len(calls) == 25 and log(tmp_path / "a").equals(log(tmp_path / "b"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "already holds a run"),
        ({"resume": True, "seed": 1}, "seed changed from 0 to 1"),
        ({"resume": True, "space": SPACE | {"y": Real(0, 2)}}, "space y high changed"),
        ({"resume": True, "optimizer": "random"}, "optimizer name changed"),
        ({"resume": True, "n_trials": 3}, "already has 35 trials"),
    ],
)
def test_a_run_is_never_mixed_with_another(tmp_path, options, message):
    run(tmp_path)
    before = (tmp_path / "trials.jsonl").read_bytes()
    with pytest.raises(InputError, match=message):
        run(tmp_path, **options)
    assert (tmp_path / "trials.jsonl").read_bytes() == before


def test_a_folder_in_use_is_refused_but_can_be_read(tmp_path):
    def intrude(trial):
        assert len(read_trials(tmp_path)) == 1
        with pytest.raises(InputError, match="in use"):
            run(tmp_path, resume=True)
        return True

    assert "callback" in run(tmp_path, callback=intrude).stop_reason


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        read_trials(tmp_path)


def test_a_full_disk_leaves_a_run_that_resumes(tmp_path, monkeypatch):
    class Filling:
        def __init__(self, file):
            self.file, self.room, self.close = file, 2000, file.close

        def write(self, data):
            if not self.room:
                raise OSError(errno.ENOSPC, "No space left on device")
            self.room -= (written := self.file.write(data[: self.room]))
            return written

    def open_log(self, opening=TrialLog._open):
        return Filling(opening(self))

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"No space.*resumed"):
        patch.setattr(TrialLog, "_open", open_log)
        run(tmp_path / "a")
    run(tmp_path / "a", resume=True)
    run(tmp_path / "b")
    assert log(tmp_path / "a").equals(log(tmp_path / "b"))


def content_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_refused_resume_writes_nothing(tmp_path):
    run(tmp_path)
    before = content_of(tmp_path)
    with pytest.raises(InputError, match="already has"):
        run(tmp_path, resume=True, n_trials=3)
    assert content_of(tmp_path) == before


@pytest.mark.parametrize("tighter", [{"patience": 1}, {"target_score": 0}])
def test_a_tighter_stop_does_not_shorten_a_finished_run(tmp_path, tighter):
    best, before = run(tmp_path).best_score, content_of(tmp_path)
    assert run(tmp_path, calls := [], resume=True, n_trials=99, **tighter).best_score == best
    assert not calls and len(pd.read_csv(tmp_path / "trials.csv")) == 35
    assert content_of(tmp_path)["trials.jsonl"] == before["trials.jsonl"]


def test_resuming_nothing_says_so(tmp_path):
    with pytest.warns(UserWarning, match="no run to resume"):
        run(tmp_path / "mistyped", resume=True)
