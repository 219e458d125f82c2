"""The commands. Each imports what it needs once its arguments are known to be sound."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import tuner
from tuner.cli import terminal
from tuner.cli.arguments import Encoding, Sheet, option, with_shared_options
from tuner.errors import InputError
from tuner.models.bundled import bundled_spaces, space_path
from tuner.text import printable

Out = Annotated[
    Path | None, option("DIR", "A new folder for the results; by default, one under runs/.")
]
Resume = Annotated[bool, Option("--resume", help="Continue, or extend, what is in --out.")]
NoReport = Annotated[bool, Option("--no-report", help="Do not write report.html.")]


def _checked(options: dict[str, Any], spaces: list[str]) -> dict[str, Any]:
    """The options that were given. Mistakes in them are found before the slow imports."""
    from tuner.runs.options import Options

    given = {name: value for name, value in options.items() if value is not None}
    if given.get("sample", "").isdecimal():
        given["sample"] = int(given["sample"])
    Options(**given)
    for name in spaces:
        space_path(name)
    return given


def _write_report(folder: str | Path) -> None:
    from tuner.report import write_report

    terminal.notice(f"Report: {write_report(folder)}")


@with_shared_options
def search(
    data: Annotated[
        str,
        Argument(
            help="A table, a folder of images, or digits, iris, wine, breast_cancer, olivetti."
        ),
    ] = "digits",
    space: Annotated[
        str | None,
        option("NAME|FILE", "What to search.  [default: tables, or faces for images]"),
    ] = None,
    optimizer: Annotated[
        str, option("NAME|module:Class", "aga, aga-paper, random, grid, tpe, cmaes or your own.")
    ] = "aga",
    trials: Annotated[
        int | None, option("N", "Distinct candidates to score.  [default: the space's own]")
    ] = None,
    out: Out = None,
    resume: Resume = False,
    from_: Annotated[
        Path | None, option("RUN", "Start from this run's best trials, and its options.", "--from")
    ] = None,
    refit_all: Annotated[
        bool, Option("--refit-all", help="Save the winner trained on every row.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    no_report: NoReport = False,
    **options: Any,
) -> None:
    """Tune a model, score it on held-out rows, and save it."""
    options = _checked(
        options | {"optimizer": optimizer, "trials": trials}, [space] if space else []
    )
    from tuner.report.result import result_lines

    with terminal.Progress() as progress, terminal.keeping_output_clean():
        result = tuner.search(
            data, space=space, out=out, resume=resume, from_=from_, refit_all=refit_all,
            report=False, observer=progress, **options,
        )  # fmt: skip
    if as_json:
        terminal.show(json.dumps(result, indent=2) + "\n")
    else:
        terminal.show_lines([*result_lines(result), ("Saved in", result["run"])])
    if not no_report:
        _write_report(result["run"])


def predict(
    run: Annotated[Path, Argument(help="The folder of a finished search.")],
    data: Annotated[str, Argument(help="A table, an image, or a folder of images.")],
    out: Annotated[
        Path | None, option("FILE.csv", "A new file; by default, standard output.")
    ] = None,
    min_confidence: Annotated[
        float | None, option("P", "Leave predictions of lower confidence empty.")
    ] = None,
    threshold: Annotated[
        float | None,
        option("P", "Of two classes, predict the positive one from this probability on."),
    ] = None,
    trust: Annotated[bool, Option("--trust", help="Load a model that holds custom code.")] = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Apply a search's model to new data."""
    if out is not None and out.exists():
        raise InputError(f"{out} exists: choose another name, or delete it first")
    from tuner.files import as_csv, write_atomically
    from tuner.scoring.metrics import format_score

    with terminal.keeping_output_clean():
        table = tuner.predict(
            run,
            data,
            min_confidence=min_confidence,
            threshold=threshold,
            trust=trust,
            sheet=sheet,
            encoding=encoding,
        )
    if out is not None:
        write_atomically(out, as_csv(table))
        terminal.notice(f"Wrote {len(table)} rows to {out}")
    else:
        terminal.show_csv(as_csv(table))
    if table.attrs["rule"]:
        terminal.notice(f"Prediction: {table.attrs['rule']}")
    for note in table.attrs["notes"]:
        terminal.notice(note)
    if min_confidence is not None:
        terminal.notice(
            f"{table['prediction'].isna().sum()} of {len(table)} predictions left empty"
        )
    if "score" in table.attrs:
        score, scoring, n_scored = (table.attrs[key] for key in ("score", "scoring", "n_scored"))
        line = f"{scoring}: {format_score(score, scoring)} on {n_scored} labelled rows"
        if out is None:
            terminal.notice(line)
        else:
            terminal.show(line + "\n")


@with_shared_options
def compare(
    data: Annotated[
        list[str] | None, Argument(help="Data sets; by default, the four bundled ones.")
    ] = None,
    space: Annotated[
        list[str] | None,
        option(
            "NAME|FILE", "A contender. May be repeated.  [default: improved_gaussian and gaussian]"
        ),
    ] = None,
    kernel: Annotated[
        list[str] | None, option("NAME|module:Class", "A kernel as a contender. May be repeated.")
    ] = None,
    optimizer: Annotated[
        list[str] | None, option("NAME|module:Class", "May be repeated.  [default: aga]")
    ] = None,
    target: Annotated[
        list[str] | None, option("COL", "May be repeated: each data set uses the one that it has.")
    ] = None,
    task: Annotated[
        list[str] | None,
        option("NAME", "classification or regression: once, or for each data set."),
    ] = None,
    scoring: Annotated[
        list[str] | None, option("NAME", "A metric. May be repeated: one for each task.")
    ] = None,
    repeats: Annotated[int, option("N", "Random splits of each data set.")] = 10,
    baseline: Annotated[
        str | None, option("NAME", "What the others are set against; by default the first.")
    ] = None,
    trials: Annotated[int, option("N", "Distinct candidates to score.")] = 200,
    out: Out = None,
    resume: Resume = False,
    no_report: NoReport = False,
    **options: Any,
) -> None:
    """Compare spaces, kernels or optimizers on equal terms."""
    options = _checked(options | {"trials": trials}, space or [])
    options |= {"target": target or None, "task": task or None, "scoring": scoring or None}
    from tuner.data.loading import BUNDLED
    from tuner.study.folder import new_folder

    out = out if out or resume else new_folder("comparison")
    with terminal.Progress() as progress, terminal.keeping_output_clean():
        comparison = tuner.compare(
            data or BUNDLED, spaces=space or (), kernels=kernel or (),
            optimizers=optimizer or "aga", repeats=repeats, baseline=baseline, out=out,
            resume=resume, report=False, observer=progress, **options,
        )  # fmt: skip
    for table in comparison.text_tables():
        terminal.show_table(table)
    if comparison.has_ranks:
        terminal.show_table(comparison.summary_table())
    terminal.show(printable(comparison.conclusion) + "\n")
    terminal.notice(f"Saved in {out}")
    if not no_report:
        _write_report(str(out))
    if failed := comparison.without_result:
        terminal.notice(f"error: every run of {', '.join(failed)} failed on some data set")
        raise Exit(1)


def report(run: Annotated[Path, Argument(help="The folder of a search or a comparison.")]) -> None:
    """Write report.html, also for a running or interrupted search."""
    from tuner.report import write_report

    terminal.show_lines([("Report", str(write_report(run)))])


def spaces(name: Annotated[str | None, Argument(help="A space to print.")] = None) -> None:
    """List the bundled search spaces, or print one to edit."""
    texts = {label: path.read_text("utf-8") for label, path in bundled_spaces().items()}
    if name is None:
        terminal.show_lines(
            [(label, tomllib.loads(text)["description"]) for label, text in texts.items()]
        )
    elif name in texts:
        terminal.show(texts[name])
    else:
        raise InputError(f"no bundled space is called {name!r}; choose from {', '.join(texts)}")
