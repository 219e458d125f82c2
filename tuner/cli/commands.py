"""The commands. Each imports what it needs once its arguments are known to be sound."""

import dataclasses
import json
import math
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from tuner.cli import arguments as shared
from tuner.cli import terminal
from tuner.cli.arguments import option
from tuner.errors import InputError
from tuner.text import format_score


def _options(arguments: dict[str, Any], optimizers: list[str], spaces: list[str]) -> Any:
    from tuner.optimizers import check_name
    from tuner.runs.options import Options, space_path

    for name in optimizers:
        check_name(name)
    for name in spaces:
        space_path(name)
    given = {field.name: arguments[field.name] for field in dataclasses.fields(Options)}
    return Options(**{name: value for name, value in given.items() if value is not None})


def search(
    data: Annotated[
        str,
        Argument(
            help="A table, a folder of images, or digits, iris, wine, breast_cancer, olivetti."
        ),
    ] = "digits",
    target: shared.Target = None,
    drop: shared.Drop = None,
    groups: shared.Groups = None,
    positive: shared.Positive = None,
    test: shared.Test = None,
    test_size: shared.TestSize = None,
    train_per_class: shared.TrainPerClass = None,
    space: Annotated[
        str | None,
        option("NAME|FILE", "What to search.  [default: improved_gaussian, or faces for images]"),
    ] = None,
    optimizer: Annotated[
        str, option("NAME", "aga, aga-paper, random, grid, tpe or cmaes.")
    ] = "aga",
    trials: shared.Trials = 600,
    time_limit: shared.TimeLimit = None,
    trial_time_limit: shared.TrialTimeLimit = None,
    generation_size: shared.GenerationSize = None,
    prune: shared.Prune = False,
    cv: shared.Folds = 5,
    scoring: shared.Scoring = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
    out: shared.Out = None,
    resume: shared.Resume = False,
    refit_all: Annotated[
        bool, Option("--refit-all", help="Save the winner trained on every row.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    no_report: shared.NoReport = False,
) -> None:
    """Tune a model, score it on held-out rows, and save it."""
    options = _options(locals(), [optimizer], [space] if space else [])
    from tuner.report import write_report
    from tuner.report.run import describe_params, result_lines
    from tuner.runs.searching import Search

    job = Search(data, space, optimizer, options, out, resume=resume)
    terminal.show_data(job.data)
    for notice in job.notices:
        terminal.notice(f"  {notice}")
    scoring, best = job.problem.scoring.name, -math.inf
    try:
        with terminal.progress(trials, "trials") as step:

            def show(trial: Any) -> None:
                nonlocal best
                best = max(best, trial.score)
                step(f", best {scoring} {format_score(best, scoring)}")

            result = job.run(refit_all=refit_all, callback=show)
    except KeyboardInterrupt as interruption:
        if so_far := getattr(interruption, "result", None):
            terminal.show_lines([
                ("Best so far", describe_params(so_far.best_params)),
                (f"CV {scoring}", format_score(so_far.best_score, scoring)),
            ])  # fmt: skip
        terminal.show_how_to_resume(job.out)
        raise typer.Exit(terminal.INTERRUPTED) from None
    if as_json:
        print(json.dumps(result, indent=2), flush=True)
    else:
        terminal.show_lines([*result_lines(result), ("Saved in", str(job.out))])
    if not no_report:
        terminal.notice(f"Report: {write_report(job.out)}")


def predict(
    run: Annotated[Path, Argument(help="The folder of a finished search.")],
    data: Annotated[str, Argument(help="A table, an image, or a folder of images.")],
    out: Annotated[
        Path | None, option("FILE.csv", "A new file; by default, standard output.")
    ] = None,
    min_confidence: Annotated[
        float | None, option("P", "Leave less probable predictions empty.")
    ] = None,
    trust: Annotated[bool, Option("--trust", help="Load a model that holds custom code.")] = False,
) -> None:
    """Apply a search's model to new data."""
    if out is not None and out.exists():
        raise InputError(f"{out} exists: choose another name, or delete it first")
    from tuner.files import as_csv, write_atomically
    from tuner.runs import prediction

    table = prediction.predict(run, data, min_confidence=min_confidence, trust=trust)
    if out is not None:
        write_atomically(out, as_csv(table))
        terminal.notice(f"Wrote {len(table)} rows to {out}")
    else:
        terminal.show_csv(as_csv(table))
    for note in table.attrs["notes"]:
        terminal.notice(note)
    if min_confidence is not None:
        terminal.notice(
            f"{table['prediction'].isna().sum()} of {len(table)} predictions left empty"
        )
    if "score" in table.attrs:
        score, scoring, n_scored = (table.attrs[key] for key in ("score", "scoring", "n_scored"))
        line = f"{scoring}: {format_score(score, scoring)} on {n_scored} labelled rows"
        print(line, file=sys.stderr if out is None else sys.stdout)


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
        list[str] | None, option("NAME", "May be repeated.  [default: aga]")
    ] = None,
    repeats: Annotated[int, option("N", "Random splits of each data set.")] = 10,
    baseline: Annotated[
        str | None, option("NAME", "What the others are set against; by default the first.")
    ] = None,
    target: shared.Target = None,
    drop: shared.Drop = None,
    groups: shared.Groups = None,
    positive: shared.Positive = None,
    test: shared.Test = None,
    test_size: shared.TestSize = None,
    train_per_class: shared.TrainPerClass = None,
    trials: shared.Trials = 200,
    time_limit: shared.TimeLimit = None,
    trial_time_limit: shared.TrialTimeLimit = None,
    generation_size: shared.GenerationSize = None,
    prune: shared.Prune = False,
    cv: shared.Folds = 5,
    scoring: shared.Scoring = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
    out: shared.Out = None,
    resume: shared.Resume = False,
    no_report: shared.NoReport = False,
) -> None:
    """Compare spaces, kernels or optimizers on equal terms."""
    options = _options(locals(), optimizer or [], space or [])
    from tuner.data.loading import BUNDLED
    from tuner.report import write_report
    from tuner.runs.comparison import Comparing
    from tuner.runs.searching import new_folder

    out = out if out or resume else new_folder("comparison")
    job = Comparing(
        data or BUNDLED, space or (), kernel or (), optimizer or ["aga"], repeats, baseline,
        options, out, resume,
    )  # fmt: skip
    assert out is not None
    for rows in job.datasets:
        terminal.show_data(rows)
    for notice in job.notices:
        terminal.notice(f"  {notice}")
    try:
        with terminal.progress(len(job.runs), "runs") as step:
            comparison = job.run(lambda: step(""))
    except KeyboardInterrupt:
        terminal.show_how_to_resume(out)
        raise typer.Exit(terminal.INTERRUPTED) from None
    for table in comparison.text_tables():
        terminal.show_table(table)
    terminal.notice(f"Saved in {out}")
    if not no_report:
        terminal.notice(f"Report: {write_report(out)}")


def report(run: Annotated[Path, Argument(help="The folder of a search or a comparison.")]) -> None:
    """Write report.html, also for a running or interrupted search."""
    from tuner.report import write_report

    terminal.show_lines([("Report", str(write_report(run)))])


def spaces(name: Annotated[str | None, Argument(help="A space to print.")] = None) -> None:
    """List the bundled search spaces, or print one to edit."""
    from tuner.runs.options import bundled_spaces

    texts = {label: path.read_text("utf-8") for label, path in bundled_spaces().items()}
    if name is None:
        terminal.show_lines(
            [(label, tomllib.loads(text)["description"]) for label, text in texts.items()]
        )
    elif name in texts:
        print(texts[name], end="")
    else:
        raise InputError(f"no bundled space is called {name!r}; choose from {', '.join(texts)}")
