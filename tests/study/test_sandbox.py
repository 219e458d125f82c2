import hashlib
import importlib
import os

import psutil
import pytest

from tuner import Integer, optimize


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_crashes_and_hangs_cost_only_their_own_trial(n_jobs, tmp_path):
    def hostile(params):
        if params["n"] == 3:
            os._exit(1)
        if params["n"] == 5:
            (tmp_path / "pid").write_text(str(os.getpid()))
            hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # hours of native code
        return params["n"]

    options = {"n_jobs": n_jobs, "trial_time_limit": 1, "out": tmp_path / "run", "resume": True}
    trials = optimize(hostile, {"n": Integer(0, 9)}, **options).trials
    statuses = dict(zip(trials["param_n"], trials["status"], strict=True))
    assert statuses == dict.fromkeys(range(10), "ok") | {3: "crashed", 5: "timeout"}
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    replayed = optimize(lambda params: 0, {"n": Integer(0, 9)}, **options).trials
    assert replayed.drop(columns="seconds").equals(trials.drop(columns="seconds"))


def test_a_reused_worker_sees_edited_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 222):
        (tmp_path / "edited.py").write_text(f"def score(params):\n    return {value}")
        module = importlib.reload(importlib.import_module("edited"))
        assert optimize(module.score, {"n": [0]}, trial_time_limit=20).best_score == value


def test_workers_keep_apples_blas_to_one_thread():
    def threads(params):
        return int(os.environ["VECLIB_MAXIMUM_THREADS"])

    assert optimize(threads, {"n": [0]}, trial_time_limit=20).best_score == 1
