"""The HTML pages: one file each, with no scripts and nothing to fetch."""

import base64
import io
import threading
import warnings
from collections import Counter
from collections.abc import Callable
from importlib import resources
from typing import Any, cast

import jinja2
import matplotlib
from matplotlib.figure import Figure

from tuner.report import figures
from tuner.report.comparison import Comparison
from tuner.report.result import SearchResult, describe_params, result_lines
from tuner.report.run import Run
from tuner.scoring.metrics import format_score
from tuner.study.result import front_of
from tuner.text import TextTable, format_value, printable

# Text stays text, which is quicker, smaller, and lets the browser supply any script's glyphs.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "tuner", "text.usetex": False}
_MOST_REASONS = 10
_drawing = threading.Lock()  # Matplotlib's settings belong to the whole process


def search_page(run: Run) -> str:
    name = run.manifest.get("data", "a function")
    sections: list[tuple[str, Callable[[Any], Figure]]] = []
    if run.best:
        sections += [
            ("Progress", figures.progress),
            ("Adaptation", figures.adaptation),
            ("Parameters", figures.parameters),
            ("Importance", figures.importance),
        ]
    if any(trial.scores for trial in run.history):
        sections += [("Pareto front", figures.pareto_front), ("Adaptation", figures.adaptation)]
    if any("support_vectors" in trial.extras for trial in run.history):
        sections.append(("Score against size", figures.score_against_size))
    if run.kernel:
        sections.append(("Kernel", figures.kernel_curve))
    if run.predictions is not None:
        sections.append(("Held-out predictions", figures.confusion_matrix))
    if run.faces:
        sections += [("Eigenfaces", figures.eigenfaces), ("Examples", figures.examples)]
    troubles = [
        (t.outcome.status, t.outcome.reason) for t in run.history if t.outcome.status != "ok"
    ]
    troubles = [(status, "" if status == "pruned" else reason) for status, reason in troubles]
    notices = run.result.get("notices", run.manifest.get("notices", []))
    tables = _front_tables(run) + _promotion_tables(run) + _trouble_tables(troubles, "Trials")
    return _render(f"Search on {name}", _facts(run), notices, tables, run, sections)


def _facts(run: Run) -> list[tuple[str, str]]:
    if "cv_score" in run.result:
        facts = result_lines(cast(SearchResult, run.result))
    else:
        state = run.result.get("stop_reason", "the search is running, or was interrupted")
        facts = [("Trials", f"{len(run.history)}; {state}")]
        if run.best:
            score = format_score(run.best.score, run.scoring)
            facts[:0] = [("Best so far", describe_params(run.best.params)), ("Its score", score)]
    optimizer = run.manifest.get("optimizer", {}).get("name")
    if optimizer == "Portfolio":  # one for each of several spaces
        optimizer = next(iter(run.manifest["pipeline"].values())).get("name")
    setup = f"{optimizer}, seed {run.manifest['settings'].get('seed')}"
    if "space_name" in run.manifest:
        setup += f", space {run.manifest['space_name']}"
    return [*facts, ("Optimizer", setup)]


def _front_tables(run: Run) -> list[TextTable]:
    if not any(trial.scores for trial in run.history):
        return []
    rows = [
        [str(trial.number), *map(format_value, trial.scores), describe_params(trial.params)]
        for trial in front_of(run.history, run.signs)
    ]
    header = ["Trial", *(f"score_{n}" for n in range(len(run.signs))), "Parameters"]
    caption = "The trials that no other beats."
    return [TextTable(header, rows, numeric=range(len(header) - 1), caption=caption)]


def _promotion_tables(run: Run) -> list[TextTable]:
    """A row for each promoted candidate, with its score on each number of rows."""
    if not run.promoted:
        return []
    origins = dict.fromkeys(trial.origin for trial in run.promoted)
    firsts = [trial for trial in run.history if trial.number in origins]
    sizes = sorted({trial.rows or 0 for trial in (*firsts, *run.promoted)})
    scores = {
        (trial.origin, trial.rows): f"{format_score(trial.score, run.scoring)} (#{trial.number})"
        for trial in (*firsts, *run.promoted)
    }
    rows = [
        [*(scores.get((t.number, n), "") for n in sizes), describe_params(t.params)] for t in firsts
    ]
    caption = f"CV {run.scoring} of the promoted candidates, with their trials' numbers. "
    caption += "The figures show the first sample only."
    header = [*(f"{size:,} rows" for size in sizes), "Parameters"]
    bold = [(n, len(sizes) - 1) for n, trial in enumerate(firsts) if trial is run.best]
    return [TextTable(header, rows, caption=caption, numeric=range(len(sizes)), bold=bold)]


def comparison_page(comparison: Comparison) -> str:
    failed = comparison.runs[comparison.runs["status"] != "ok"]
    troubles = [(r.status, f"{r.data}, {r.space}: {r.reason}") for r in failed.itertuples()]
    tables = comparison.text_tables() + _trouble_tables(troubles, "Runs")
    sections = [("Paired differences", figures.differences), ("Convergence", figures.convergence)]
    return _render("Comparison", [], comparison.notices, tables, comparison, sections)


def _trouble_tables(troubles: list[tuple[str, str]], what: str) -> list[TextTable]:
    rows = [
        [str(count), *trouble] for trouble, count in Counter(troubles).most_common(_MOST_REASONS)
    ]
    return [TextTable([what, "Status", "Reason"], rows, numeric=[0])] if rows else []


def _render(
    title: str,
    facts: list[tuple[str, str]],
    notices: list[str],
    tables: list[TextTable],
    subject: Any,
    sections: Any,
) -> str:
    with _drawing, matplotlib.rc_context(_SVG_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        pictures = [(heading, draw.__doc__, _data_url(draw(subject))) for heading, draw in sections]
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, finalize=printable, trim_blocks=True)
    return environment.from_string(template).render(
        title=title, facts=facts, notices=notices, tables=tables, pictures=pictures
    )


def _data_url(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
    )
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
