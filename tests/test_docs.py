"""Runs each page's examples, in order and in one folder."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from tuner.cli import app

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
    namespace, count = {}, 0
    for name, language, code in BLOCK.findall(page.read_text()):
        if name:
            Path(name).write_text(code)
        elif language == "python":
            exec(code, namespace)
            count += 1
        for line in re.findall("^python -m tuner (.*)", code, re.M) if language == "sh" else []:
            arguments = shlex.split(line, comments=True)
            quicker = {"search": [], "compare": ["--repeats", 2]}.get(arguments[0])
            if quicker is not None:
                arguments += [*quicker, "--trials", 6, "--jobs", 1, "--no-report"]
            status, _, notices = cli(*arguments)
            assert status == 0, (line, notices)
            count += 1
    assert count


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
