import base64
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import auc, precision_score, recall_score, roc_auc_score

from tuner import Real, compare, optimize, search
from tuner.report import figures, read_run, write_report
from tuner.report.figures.search import importances

NAMES = ["a_b & 50%", "<script>", "a|b", "[red]", "$x$", "=1+1", "\\input{x} #~^"]


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    out = tmp_path_factory.mktemp("comparison")
    compare(
        {"<b>$d_1$": "iris", "a_very_long_name_of_a_data_set_that_goes_on_and_on": "wine"},
        spaces=dict.fromkeys(NAMES, "gaussian"),
        trials=5,
        repeats=2,
        jobs=1,
        out=out,
    )
    return out


@pytest.fixture(scope="module")
def open_page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, chromium_sandbox=os.getuid() != 0
        )

        def open_page(path):
            page, troubles = browser.new_page(viewport={"width": 375, "height": 800}), []
            page.on("console", lambda message: troubles.append(message.text))
            page.on("pageerror", troubles.append)
            page.on(
                "request",
                lambda r: r.url.startswith(("data:", path.as_uri())) or troubles.append(r.url),
            )
            page.goto(path.as_uri())
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            assert not troubles and not page.locator("script").count()
            return page

        yield open_page


def figure_texts(page):
    encoded = re.findall(r"svg\+xml;base64,([^\"]+)", page.read_text())
    roots = [ElementTree.fromstring(base64.b64decode(text)) for text in encoded]
    return [
        (e.text or "").strip()
        for root in roots
        for e in root.iter("{http://www.w3.org/2000/svg}text")
    ]


@pytest.mark.parametrize("classes", [NAMES[:2], NAMES + [f"person {n}" for n in range(33)]])
def test_a_search_page(open_page, tmp_path, classes):
    X, y = make_blobs(12 * len(classes), 4, centers=len(classes), random_state=0)
    search((X, np.array(classes)[y]), trials=30, out=tmp_path)
    page = open_page(tmp_path / "report.html")
    assert page.locator("h2").all_inner_texts() == [
        "Verdict", "The model's errors", "Columns that matter", "What was done to the data",
        "The search",
    ]  # fmt: skip
    assert "95% interval" in page.inner_text("dl")
    assert ("ROC curve" in page.locator("h3").all_inner_texts()) == (len(classes) == 2)
    assert set(classes) <= set(figure_texts(tmp_path / "report.html"))
    figure = figures.confusion_matrix(tmp_path)
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert all(
        box.count_overlaps(boxes) == 1 and figure.bbox.contains(box.x0, box.y0) for box in boxes
    )


def test_a_page_of_faces(open_page, tmp_path, draw_people):
    search(draw_people(tmp_path / "people"), trials=5, out=tmp_path / "run")
    shutil.rmtree(tmp_path / "people")
    figures_shown = open_page(write_report(tmp_path / "run")).locator("h3").all_inner_texts()
    assert figures_shown == ["Confusion matrix", "Examples", "Kernel", "Eigenfaces"]


def test_the_roc_curve_and_the_thresholds_are_scikit_learns(patient_run):
    held = pd.read_csv(patient_run / "predictions.csv")
    is_ill, probabilities = held["truth"] == "ill", held["probability_ill"]
    curve, dot = figures.roc_curve(patient_run).axes[0].lines[1:]
    assert auc(*curve.get_data()) == pytest.approx(roc_auc_score(is_ill, probabilities))
    assert dot.get_ydata()[0] == recall_score(is_ill, held["prediction"] == "ill")
    expected = f"{precision_score(is_ill, probabilities >= 0.2):.1%}"
    assert re.search(rf">0.2</td><td[^>]*>{expected}<", write_report(patient_run).read_text())


def test_names_stay_text_on_a_comparison_page(open_page, comparison):
    assert set(NAMES) <= set(open_page(comparison / "report.html").locator("td").all_inner_texts())
    assert {*NAMES, "<b>$d_1$"} <= set(figure_texts(comparison / "report.html"))


def test_names_stay_text_in_markdown_and_csv(comparison):
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().enable("table").parse((comparison / "table.md").read_text())
    assert set(NAMES) <= {
        t.children[0].content for t in tokens if t.children and len(t.children) == 1
    }
    assert "'=1+1" in set(pd.read_csv(comparison / "table.csv")["contender"])
    assert "'=1+1" in set(pd.read_csv(comparison / "runs.csv")["space"])


def test_the_latex_compiles_and_fits(comparison, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    table = (comparison / "table.tex").read_text() + (comparison / "summary.tex").read_text()
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        + f"\n{table}"
        + r"\end{document}"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    assert not re.search("Overfull|too large", (tmp_path / "paper.log").read_text("latin-1"))
    assert not re.search("scriptsize|footnotesize|resizebox", table)
    assert r"a\_b \& 50\%" in table and r"\$x\$" in table and r"\input" not in table


def test_a_running_search_and_importance(tmp_path):
    pages = []

    def look(trial):
        if trial.number in (0, 50):
            pages.append(write_report(tmp_path).read_text())

    space = {"matters": Real(0, 1), "idle": Real(0, 1)}
    optimize(
        lambda p: p["matters"],
        space,
        direction="minimize",
        optimizer="random",
        out=tmp_path,
        callback=look,
    )
    assert len(pages) == 2 and all("Best so far" in page for page in pages)
    shares = importances(read_run(tmp_path))
    assert shares.sum() == pytest.approx(1) and shares["matters"] > 0.9 > 0.1 > shares["idle"]
