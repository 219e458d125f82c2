"""A run folder as a report sees it. Its model is never loaded, so none of its code can run."""

import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tuner.errors import InputError, describe
from tuner.files import read_json, without_guard
from tuner.optimizers.base import check_one_objective, signs_of
from tuner.space import Choice, Integer, Real
from tuner.study.folder import logged_trials, read_manifest
from tuner.study.trials import Trial, trials_frame


@dataclass
class Run:
    """`result` and what follows it are empty until a search has finished."""

    manifest: dict[str, Any]
    history: list[Trial]
    result: dict[str, Any]
    #: Scored on more rows than `history`, and so not to be ranked with it.
    promoted: list[Trial] = field(default_factory=list)
    predictions: pd.DataFrame | None = None
    kernel: dict[str, Any] | None = None
    faces: dict[str, np.ndarray] | None = None

    @cached_property
    def trials(self) -> pd.DataFrame:
        return trials_frame(self.history)

    @property
    def scoring(self) -> str:
        return str(self.manifest["settings"].get("scoring", "score"))

    @property
    def sign(self) -> int:
        check_one_objective(self.signs)
        return self.signs[0]

    @property
    def signs(self) -> tuple[int, ...]:
        return signs_of(self.manifest["settings"]["direction"])

    @cached_property
    def best(self) -> Trial | None:
        """The one that the search chose, or until then the one of the best score."""
        if len(self.signs) > 1:
            return None
        origins = {trial.number: trial.origin for trial in self.promoted}
        number = self.result.get("best_trial", -1)
        if chosen := [t for t in self.history if t.number == origins.get(number, number)]:
            return chosen[0]
        scored = [trial for trial in self.history if not np.isnan(trial.score)]
        return max(scored, key=lambda t: (self.sign * t.score, t.outcome.tie_break), default=None)

    @property
    def is_regression(self) -> bool:
        return self.manifest["layout"]["classes"] is None

    @cached_property
    def two_classes(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Which held-out rows are of the positive class, and their probabilities of being so."""
        positive = self.result.get("positive")
        if self.predictions is None or f"probability_{positive}" not in self.predictions:
            return None
        is_positive = (self.predictions["truth"] == str(positive)).to_numpy(bool)
        return is_positive, self.predictions[f"probability_{positive}"].to_numpy(float)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """Each trial's parameters as positions from 0 to 1 in their ranges; NaN where inactive."""
        codes = np.array([trial.key for trial in self.history], dtype=float)
        columns = {}
        for position, (label, kind) in enumerate(self.manifest["space"].items()):
            column = pd.Series(codes[:, position])
            if kind["type"] == "distribution":
                columns[label] = column.rank(pct=True)
                continue
            if kind["type"] == "choice":
                encode = Choice(range(len(kind["values"]))).encode
            else:
                interval = Integer if kind["type"] == "integer" else Real
                encode = interval(kind["low"], kind["high"], kind["log"]).encode
            columns[label] = column.map(encode, na_action="ignore")
        return pd.DataFrame(columns)


def _read_predictions(path: Path, positive: Any) -> pd.DataFrame:
    """As text. Of the probabilities, which may be a thousand columns, only the positive class's."""

    def is_wanted(name: str) -> bool:
        return not name.startswith("probability_") or name == f"probability_{positive}"

    return pd.read_csv(path, dtype=str, keep_default_na=False, usecols=is_wanted).map(without_guard)


def read_run(folder: str | Path) -> Run:
    """A run folder, which may be running, interrupted or finished."""
    folder = Path(folder)
    trials = logged_trials(folder)
    promoted = [trial for trial in trials if trial.promoted_from is not None]
    run = Run(read_manifest(folder), trials[: len(trials) - len(promoted)], {}, promoted)
    if not {"settings", "space"} <= run.manifest.keys():
        raise InputError(f"{folder / 'run.json'} is damaged: it describes no search")
    result = read_json(folder / "result.json") if (folder / "result.json").exists() else {}
    if "n_trials" not in result:
        return run
    run.result = result
    try:
        if (path := folder / "predictions.csv").exists():
            run.predictions = _read_predictions(path, result.get("positive"))
        if (path := folder / "kernel.json").exists():
            run.kernel = read_json(path)
        if (path := folder / "faces.npz").exists():
            with np.load(path, allow_pickle=False) as arrays:
                run.faces = dict(arrays)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({describe(error)})") from error
    return run
