"""The options that `search` and `compare` share. Each is a field of `Options`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option


def option(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text)


Sheet = Annotated[str | None, option("NAME", "The sheet of a workbook; by default the first.")]
Encoding = Annotated[str | None, option("NAME", "That of a text file.  [default: utf-8]")]


def _shared(
    target: Annotated[
        str | None, option("COL", "The column to predict: a name, or a position from 1.")
    ] = None,
    drop: Annotated[list[str] | None, option("COL", "Leave a column out. May be repeated.")] = None,
    groups: Annotated[
        str | None, option("COL", "Keep rows that share this value on one side of any split.")
    ] = None,
    id: Annotated[
        list[str] | None,
        option("COL", "An identifier, copied to the predictions. May be repeated."),
    ] = None,
    numeric: Annotated[
        list[str] | None, option("COL", "Read a column as numbers. May be repeated.")
    ] = None,
    categorical: Annotated[
        list[str] | None, option("COL", "Read a column as categories. May be repeated.")
    ] = None,
    task: Annotated[
        str | None, option("NAME", "classification or regression; by default, as the target looks.")
    ] = None,
    time: Annotated[
        str | None, option("COL", "Validate and score on later rows, in this column's order.")
    ] = None,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Split at random, though the table is sorted by a date.")
    ] = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    find_faces: Annotated[
        bool | None,
        Option(
            "--find-faces/--no-find-faces",
            help="Crop photos to the face; by default, as they look.",
        ),
    ] = None,
    positive: Annotated[
        str | None,
        option("LABEL", "The class that f1, recall and roc_auc are about; by default the rarer."),
    ] = None,
    test: Annotated[str | None, option("FILE", "Held-out data of your own.")] = None,
    test_size: Annotated[
        float | None, option("SHARE", "The share of rows to hold out.  [default: 0.25]")
    ] = None,
    train_per_class: Annotated[
        int | None, option("N", "Train on the first N of each class; hold out the rest.")
    ] = None,
    ensemble: Annotated[int | None, option("N", "Blend up to N trials into the model.")] = None,
    sample: Annotated[
        str | None, option("N|all", "The rows that score each trial; by default, 2,500 of many.")
    ] = None,
    time_limit: Annotated[
        float | None, option("S", "Finish a search, with its model, within this many seconds.")
    ] = None,
    trial_time_limit: Annotated[
        float | None, option("S", "Kill a trial after this many seconds.")
    ] = None,
    generation_size: Annotated[
        int | None, option("N", "Candidates at a time; raise it for many workers.")
    ] = None,
    prune: Annotated[
        bool, Option("--prune", help="Give up on candidates whose first folds are hopeless.")
    ] = False,
    cv: Annotated[int, option("K", "Folds of cross-validation.")] = 5,
    scoring: Annotated[
        str | None,
        option("NAME", "A scikit-learn metric, rmse or mae.  [default: accuracy, or r2]"),
    ] = None,
    seed: Annotated[int, option("N", "Decides the splits and the search.")] = 0,
    jobs: Annotated[int, option("N", "Workers; -1 is one per core.")] = -1,
    scheduler: Annotated[str | None, option("ADDRESS", "Run the trials on a Dask cluster.")] = None,
) -> None: ...


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads a command's options from its signature. These take the place of ``**options``.

    The command's own replace those of the same name.
    """
    data, *own, _ = inspect.signature(command).parameters.values()
    shared = inspect.signature(_shared).parameters.values()
    parameters = [data, *{parameter.name: parameter for parameter in (*shared, *own)}.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
