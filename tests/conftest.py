import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from PIL import Image

from tuner import search

ROOT = Path(__file__).parents[1]
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("TUNER_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "orl").is_dir():
        pytest.skip("set TUNER_DATA to a folder with orl/ and tables/")
    return folder


@pytest.fixture
def start(tmp_path):
    """Starts Python in the test's folder, in a process group of its own."""
    processes = []

    def start(*arguments):
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            text=True,
            start_new_session=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process. Gives the exit status, the output and the notices."""
    from tuner.cli import run

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def cli(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return cli


@pytest.fixture(scope="session")
def patients():
    """A table with numbers, text, gaps and uneven classes."""
    random = np.random.default_rng(0)
    age, ward = random.integers(20, 90, 160), random.choice(["east", "west", "north wing"], 160)
    dose = random.normal(5, 2, 160).round(2)
    is_ill = age / 20 + dose / 2 + (ward == "east") + random.normal(0, 0.5, 160) > 6.5
    table = pd.DataFrame(
        {"age": age, "dose": dose, "ward": ward, "label": np.where(is_ill, "ill", "well")}
    )
    table.loc[[3, 40], "dose"] = np.nan
    return table


@pytest.fixture(scope="session")
def patient_run(patients, tmp_path_factory):
    out = tmp_path_factory.mktemp("patients") / "run"
    search(patients, trials=40, out=out, report=False)
    return out


@pytest.fixture(scope="session")
def draw_people():
    """Writes a folder of made-up portraits: a texture for each person, on an oval."""

    def draw(folder, people=5, each=6, size=(31, 40), background=20, suffix=".png"):
        rows, columns = np.mgrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
        is_face = (columns / 0.7) ** 2 + (rows / 0.95) ** 2 < 1
        for person in range(people):
            random = np.random.default_rng(person)
            look = Image.fromarray(random.uniform(60, 200, (7, 6)).astype(np.float32))
            look = np.asarray(look.resize(size, Image.Resampling.BICUBIC))
            (folder / f"p{person}").mkdir(parents=True)
            for number in range(1, each + 1):
                grey = np.where(is_face, look + random.normal(0, 2, look.shape), background)
                colour = (grey[..., None] * [1, 0.95, 0.9]).clip(0, 255).astype(np.uint8)
                Image.fromarray(colour).save(folder / f"p{person}" / f"{number}{suffix}")
        return folder

    return draw


@pytest.fixture
def run(tmp_path):
    """A short search into a folder of the test's, which returns the result."""

    def run(data, name="run", **options):
        return search(data, out=tmp_path / name, **{"trials": 20, "report": False} | options)

    return run


@pytest.fixture
def space_file(tmp_path):
    def write(text, name="space"):
        (tmp_path / f"{name}.toml").write_text(text)
        return tmp_path / f"{name}.toml"

    return write
