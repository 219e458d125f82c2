"""Kill searches at random moments, resume them, and check that nothing is lost or changed.

python scripts/kill_and_resume.py [--kills 30]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tuner import read_trials


def start(out: Path, trials: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "tuner", "search", "breast_cancer", "--trials", str(trials)]
    options = ["--out", str(out), "--resume", "--no-report"]
    return subprocess.Popen(
        [*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def whole_lines(out: Path) -> bytes:
    log = out / "trials.jsonl"
    content = log.read_bytes() if log.exists() else b""
    return content[: content.rfind(b"\n") + 1]


def kill_and_resume(folder: Path, kills: int, trials: int = 1500) -> list[int]:
    """Returns the number of trials logged at each kill. Raises if a resumed run differs."""
    unbroken, chance, counts = folder / "unbroken", random.Random(0), []
    assert start(unbroken, trials).wait() == 0
    while len(counts) < kills:
        out, kept = folder / f"broken-{len(counts)}", b""
        # Up to three kills per run: from just after start-up until the model is being saved.
        for moment in sorted(chance.uniform(0, 1.05) for _ in range(min(3, kills - len(counts)))):
            process = start(out, trials)
            while process.poll() is None and not (out / "run.json").exists():
                time.sleep(0.005)
            while (
                process.poll() is None and whole_lines(out).count(b"\n") < min(moment, 1) * trials
            ):
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
            process.wait()
            assert whole_lines(out).startswith(kept), "a finished trial was lost or redone"
            kept = whole_lines(out)
            counts.append(kept.count(b"\n"))
        assert start(out, trials).wait() == 0
        assert whole_lines(out).startswith(kept), "a finished trial was lost or redone"
        logs = [read_trials(run).drop(columns="seconds") for run in (out, unbroken)]
        assert logs[0].equals(logs[1]), "the trials differ"
        predictions = [(run / "predictions.csv").read_bytes() for run in (out, unbroken)]
        assert predictions[0] == predictions[1], "the winner differs"
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=30)
    with tempfile.TemporaryDirectory() as scratch:
        counts = kill_and_resume(Path(scratch), parser.parse_args().kills)
    print(f"{len(counts)} kills, after {counts} trials: every resumed run equals the unbroken one")
