"""The settings that searches and comparisons share. Importing this loads no heavy library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from tuner.errors import InputError
from tuner.optimizers import OptimizerLike, check_name
from tuner.space.ranges import is_whole
from tuner.study.loop import Stops
from tuner.study.workers import Placement


@dataclass(frozen=True)
class Options:
    """Each is described under its command-line name in docs/command-line.md."""

    target: str | int | None = None
    drop: Sequence[str | int] = ()
    groups: str | int | None = None
    id: Sequence[str | int] = ()
    numeric: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    task: str | None = None
    time: str | int | None = None
    shuffle: bool = False
    sheet: str | None = None
    encoding: str | None = None
    find_faces: bool | None = None
    positive: Any = None
    test: Any = None
    test_size: float | None = None
    train_per_class: int | None = None
    cv: Any = 5
    scoring: Any = None
    seed: int = 0
    optimizer: OptimizerLike = "aga"
    #: Without these two, the space's own numbers hold.
    trials: int | None = None
    ensemble: int | None = None
    #: The training rows that score each trial, or "all". Without it, the data's size decides.
    sample: int | str | None = None
    time_limit: float | None = None
    trial_time_limit: float | None = None
    generation_size: int | None = None
    prune: bool = False
    jobs: int = -1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if sum(x is not None for x in (self.test, self.test_size, self.train_per_class)) > 1:
            raise InputError("give only one of --test, --test-size and --train-per-class")
        if self.task not in (None, "classification", "regression"):
            raise InputError(f"--task is classification or regression, not {self.task!r}")
        if self.time is not None and self.splits_otherwise:
            raise InputError("--time goes with none of --shuffle, --groups and --train-per-class")
        if self.test_size is not None and not 0 < self.test_size < 1:
            raise InputError(f"--test-size must lie between 0 and 1, not {self.test_size}")
        counts = {"seed": 0, "train_per_class": 1, "generation_size": 1, "ensemble": 1}
        if isinstance(self.cv, str) or not hasattr(self.cv, "split"):
            counts["cv"] = 2
        if self.sample != "all":
            counts["sample"] = 20
        for name, least in counts.items():
            value = getattr(self, name)
            if (value is not None or name in ("cv", "seed")) and not (
                is_whole(value) and least <= value < 2**31
            ):
                raise InputError(
                    f"--{name.replace('_', '-')} must be a whole number of at least {least} "
                    f"and below 2**31{', or all' * (name == 'sample')}, not {value!r:.40}"
                )
        if not callable(self.optimizer):
            check_name(self.optimizer)
        Stops(time_limit=self.time_limit), self.stops(), self.placement("threads")  # they check

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Options":
        known = [field.name for field in fields(cls)]
        for name in keywords.keys() - known:
            raise InputError(f"there is no option {name!r}; the options are {', '.join(known)}")
        return cls(**keywords)

    @property
    def splits_otherwise(self) -> bool:
        """Whether the user has asked for a split that is not by time."""
        return self.shuffle or self.groups is not None or self.train_per_class is not None

    def replace(self, **changes: Any) -> "Options":
        return replace(self, **changes)

    def stops(self) -> Stops:
        """Without the time limit, which a search shares out among its phases."""
        return Stops() if self.trials is None else Stops(self.trials)

    def placement(self, prefer: str) -> Placement:
        return Placement(self.jobs, prefer, self.trial_time_limit, self.scheduler)
