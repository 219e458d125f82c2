"""``--from RUN``: what a search takes over from an earlier one."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from tuner.data.describing import COLUMN_OPTIONS, ONE_COLUMN, IfPresent, Overrides
from tuner.data.raw import find_column
from tuner.data.schema import Schema
from tuner.errors import InputError, listing
from tuner.models.bundled import bundled_spaces
from tuner.optimizers.portfolio import PART
from tuner.report.run import Run, read_run
from tuner.runs.options import Options
from tuner.scoring.metrics import CLASSIFICATION, METRICS, REGRESSION
from tuner.space import Params

_BEST_TRIALS = 5


def stated_columns(options: Options, schema: Schema) -> dict[str, list[str]]:
    """The columns that each option names, for `run.json`. Positions become names."""
    names = [column.name for column in schema.columns]
    stated = _overrides(options)
    found = {option: stated.columns(option, names) for option in COLUMN_OPTIONS}
    return {option: columns for option, columns in found.items() if columns}


def _overrides(options: Options) -> Overrides:
    given = {option: getattr(options, option) for option in COLUMN_OPTIONS}
    return Overrides(**given)


class Earlier(NamedTuple):
    path: Path
    run: Run

    @classmethod
    def read(cls, path: str | Path) -> "Earlier":
        run = read_run(path)
        if "layout" not in run.manifest:
            raise InputError(f"--from needs a run of search, which {path} is not")
        if run.best is None:
            raise InputError(f"{path} has no trial with a score to start from")
        return cls(Path(path), run)

    @property
    def space(self) -> str:
        """Only a bundled one: a folder from elsewhere must not choose the code that is imported."""
        name = self.run.manifest["space_name"]
        if self.run.manifest.get("import_folder") or name not in bundled_spaces():
            raise InputError(f"{self.path} searched your own space {name!r}: give it with --space")
        return str(name)

    @property
    def starts(self) -> list[Params]:
        """The winner, the blend's members, and then the best scores."""
        assert self.run.best
        scored = [trial for trial in self.run.history if not math.isnan(trial.score)]
        best = sorted(scored, key=lambda trial: -self.run.sign * trial.score)[:_BEST_TRIALS]
        members = [member["params"] for member in self.run.result.get("ensemble", [])]
        starts = [self.run.best.params, *members, *(trial.params for trial in best)]
        return [{PART: self.run.manifest["space_name"], **params} for params in starts]

    def columns(self, options: Options) -> dict[str, list[str]]:
        """The roles that were given to columns then, except where `options` say otherwise."""
        stated = self.run.manifest.get("stated_columns")
        if stated is None:  # format 1 knows the roles, but not which of them were asked for
            layout = self.run.manifest["layout"]
            roles = {option: [layout[option]] for option in ("target", "groups") if layout[option]}
            used = {*layout["features"], layout["target"], layout["groups"]}
            stated = roles | {"drop": [name for name in layout["columns"] if name not in used]}
        own = _overrides(options)
        named = {str(name).casefold() for name in own.all_given()}
        replaced = {option for option in ONE_COLUMN if own.given(option)}
        replaced |= {"time"} if options.splits_otherwise else set()
        replaced |= {"groups"} if options.time is not None else set()
        kept = {
            option: [name for name in names if name.casefold() not in named]
            for option, names in stated.items()
            if option not in replaced
        }
        return {option: names for option, names in kept.items() if names}

    def complete(self, options: Options) -> Options:
        """With the earlier run's columns and metric, where the user has not chosen."""
        changes: dict[str, Any] = {}
        for option, names in self.columns(options).items():
            own = _overrides(options).given(option)
            changes[option] = names[0] if option in ONE_COLUMN else [*own, *map(IfPresent, names)]
        layout, scoring = self.run.manifest["layout"], self.run.scoring
        if options.find_faces is None and "image_rules" in layout:
            changes["find_faces"] = layout["image_rules"]["finds_faces"]
        named = options.target is not None and find_column(layout["columns"], options.target)
        if options.target is not None and named != layout["target"]:
            return options.replace(**changes)
        task = REGRESSION if layout["classes"] is None else CLASSIFICATION
        metric = METRICS.get(options.scoring) if isinstance(options.scoring, str) else None
        if (options.task or (metric and metric.task) or task) == task:
            if options.scoring is None and scoring not in METRICS:
                raise InputError(f"{self.path} was scored by your own {scoring}: give a scoring")
            positive = self.run.manifest["settings"].get("positive")
            changes |= {"task": task, "scoring": options.scoring or scoring}
            changes["positive"] = positive if options.positive is None else options.positive
        return options.replace(**changes)

    def notice(self, options: Options, fingerprint: dict[str, str]) -> str:
        taken = [f"--{option} {listing(names)}" for option, names in self.columns(options).items()]
        text = f"starts from the best trials of {self.path}"
        text += f", and with its {', '.join(taken)}" * bool(taken)
        if fingerprint["held-out data"] != self.run.manifest["fingerprint"].get("held-out data"):
            text += "; any of its training rows that are held out now helped to choose them"
        return text
