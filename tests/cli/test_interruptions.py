import os
import runpy
import signal
import time
from pathlib import Path

import psutil
import pytest

from tuner import read_trials

ROOT = Path(__file__).parents[2]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("sign", "options"),
    [
        (signal.SIGINT, []),
        (signal.SIGTERM, ["--trial-time-limit", 60]),
        (signal.SIGKILL, ["--trial-time-limit", 60]),
    ],
)
def test_a_signal_stops_everything_and_keeps_the_log(start, tmp_path, sign, options):
    process = start(
        "-m", "tuner", "search", "--trials", 10**6, "--jobs", 2, "--out", "run", *options
    )
    log = tmp_path / "run/trials.jsonl"
    while not log.exists() or log.read_text().count("\n") < 25:
        assert process.poll() is None
        time.sleep(0.1)
    workers = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if sign == signal.SIGINT else os.kill)(process.pid, sign)
    out, notices = process.communicate(timeout=30)
    psutil.wait_procs(filter(is_alive, workers), timeout=3)
    assert not any(map(is_alive, workers)) and len(read_trials(tmp_path / "run")) >= 25
    if sign != signal.SIGKILL:
        assert process.returncode == 130 and "Best so far" in out
        assert "--resume" in notices and "Traceback" not in notices


def test_killed_searches_resume_to_the_unbroken_result(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    script = runpy.run_path(str(ROOT / "scripts/kill_and_resume.py"))
    assert 0 < min(script["kill_and_resume"](tmp_path, kills=2, trials=400)) < 400
