"""The options that `search` and `compare` share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option


def option(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text)


Target = Annotated[
    str | None, option("COL", "The column to predict: a name, or a position from 1.")
]
Drop = Annotated[list[str] | None, option("COL", "Leave a column out. May be repeated.")]
Groups = Annotated[
    str | None, option("COL", "Keep rows that share this value on one side of any split.")
]
Positive = Annotated[
    str | None,
    option("LABEL", "The class that f1, recall and roc_auc are about; by default the rarer."),
]
Test = Annotated[str | None, option("FILE", "Held-out data of your own.")]
TestSize = Annotated[
    float | None, option("SHARE", "The share of rows to hold out.  [default: 0.25]")
]
TrainPerClass = Annotated[
    int | None, option("N", "Train on the first N of each class; hold out the rest.")
]
Folds = Annotated[int, option("K", "Folds of cross-validation.", "--cv")]
Scoring = Annotated[
    str | None, option("NAME", "A scikit-learn metric.  [default: accuracy, or r2]")
]
Seed = Annotated[int, option("N", "Decides the splits and the search.")]
Trials = Annotated[int, option("N", "Distinct candidates to score.")]
TimeLimit = Annotated[float | None, option("S", "Start no trial after this many seconds.")]
TrialTimeLimit = Annotated[float | None, option("S", "Kill a trial after this many seconds.")]
GenerationSize = Annotated[
    int | None, option("N", "Candidates at a time; raise it for many workers.")
]
Prune = Annotated[
    bool, Option("--prune", help="Give up on candidates whose first folds are hopeless.")
]
Jobs = Annotated[int, option("N", "Workers; -1 is one per core.")]
Scheduler = Annotated[str | None, option("ADDRESS", "Run the trials on a Dask cluster.")]
Out = Annotated[
    Path | None, option("DIR", "A new folder for the results; by default, one under runs/.")
]
Resume = Annotated[bool, Option("--resume", help="Continue, or extend, what is in --out.")]
NoReport = Annotated[bool, Option("--no-report", help="Do not write report.html.")]
