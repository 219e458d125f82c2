"""Runs each page's examples, in order and in one folder, and checks what they produce."""

import json
import os
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
import typer

from tuner import AdaptiveGASearchCV
from tuner.cli import app
from tuner.report import Comparison
from tuner.study.result import Result

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block under a line such as `mine.toml`: is the content of that file.
BLOCK = re.compile(r"(?:^`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(python|sh)", p.read_text())], ids=lambda p: p.name
)
def test_examples(page, cli, tmp_path, monkeypatch, patients, draw_people):
    monkeypatch.syspath_prepend(tmp_path)
    patients.to_csv("patients.csv", index=False)
    patients.drop(columns="label").head().to_csv("new.csv", index=False)
    draw_people(tmp_path / "photos")
    houses = pd.DataFrame({"area": patients["age"] * 2, "street": patients["ward"]})
    prices = houses["area"] * 900 + patients["dose"].fillna(5) * 4000
    houses.assign(price=prices).to_csv("houses.csv", index=False)
    namespace, count = {}, 0
    for name, language, code in BLOCK.findall(page.read_text()):
        if name:
            Path(name).write_text(code)
        elif language == "python":
            exec(code, namespace)
            assert all(map(os.path.exists, re.findall(r'(?:out=|savefig\()"(.*?)"', code)))
            count += 1
        for line in re.findall("^python -m tuner (.*)", code, re.M) if language == "sh" else []:
            arguments = shlex.split(line, comments=True)
            quicker = {"search": [], "compare": ["--repeats", 2]}.get(arguments[0])
            if quicker is not None:
                arguments += [*quicker, "--trials", 6, "--jobs", 1, "--no-report"]
            status, printed, notices = cli(*arguments)
            assert status == 0 and "failed" not in printed + notices, (line, notices)
            if "--out" in arguments:
                assert Path(arguments[arguments.index("--out") + 1]).exists()
            else:
                assert printed
            count += 1
    assert count
    check_folders(tmp_path)
    for value in namespace.values():
        check_object(value)


def check_folders(folder):
    for path in folder.glob("runs/*/result.json"):
        result = json.loads(path.read_text())
        assert set(result["trial_counts"]) <= {"ok", "pruned"}, path
        if result["task"] == "classification":
            assert result["balanced_accuracy"] > 1 / len(result["recall"]) + 0.2, path
        else:
            assert result["test_metrics"]["r2"] > 0.5, path
        assert {"model.skops", "predictions.csv", "trials.csv"} <= set(os.listdir(path.parent))
    for path in folder.glob("runs/*/runs.csv"):
        check_runs(pd.read_csv(path))
        assert {"table.md", "table.csv", "table.tex"} <= set(os.listdir(path.parent))
    if (path := folder / "predictions.csv").exists():
        assert pd.read_csv(path)["prediction"].isin(["ill", "well"]).tolist() == [True] * 5


def check_runs(runs):
    assert (runs["status"] == "ok").all() and (runs["test_score"] > 0.7).all()


def check_object(value):
    if isinstance(value, AdaptiveGASearchCV):
        assert value.best_score_ > 0.9 and (value.trials_["status"] == "ok").all()
    elif isinstance(value, Comparison):
        check_runs(value.runs)
    elif isinstance(value, Result):
        assert (value.trials["status"] == "ok").all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall("^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_option_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for command in typer.main.get_command(app).commands.values():
        assert [
            p.opts[0]
            for p in command.params
            if p.opts[0][0] == "-" and f"`{p.opts[0]}" not in manual
        ] == []
