"""A comparison's data sets, each with the options that concern it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tuner.data import Dataset
from tuner.data.describing import MANY_COLUMNS, ONE_COLUMN, IfPresent, Overrides
from tuner.data.formats import without_endings
from tuner.data.loading import holds_images
from tuner.data.raw import find_column
from tuner.errors import InputError
from tuner.runs.contenders import as_list, check_distinct
from tuner.runs.options import Options
from tuner.runs.problem import read_data
from tuner.scoring.metrics import CLASSIFICATION, METRICS, REGRESSION

#: The options of which a comparison takes several.
PER_DATA_SET = ("target", "task", "scoring")


class DataSet(NamedTuple):
    name: str
    rows: Dataset
    test: Dataset | None
    scoring: Any

    @property
    def task(self) -> str:
        return REGRESSION if self.rows.schema.classes is None else CLASSIFICATION


def read_all(
    data: Any, options: Options, several: Mapping[str, Any], task: str | None
) -> list[DataSet]:
    """`several` has what was given for `PER_DATA_SET`. `task` is that of a contender, if any."""
    is_pair = isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) >= 2
    sources = (
        list(data.values()) if isinstance(data, Mapping) else [data] if is_pair else as_list(data)
    )
    if not sources or (options.test is not None and len(sources) > 1):
        raise InputError("give one data set with --test, or any number without it")
    targets, tasks, scorings = (
        [] if several[name] is None else as_list(several[name]) for name in PER_DATA_SET
    )
    if len(tasks) not in (0, 1, len(sources)):
        raise InputError(f"give --task once, or once for each of the {len(sources)} data sets")
    read = []
    for position, source in enumerate(sources):
        own = options.replace(
            task=tasks[position % len(tasks)] if tasks else None,
            target=targets[position] if len(targets) == len(sources) else None,
            scoring=scorings[0] if len(scorings) == 1 else None,
        )
        if len(sources) == 1 and len(targets) < 2:
            read.append(read_data(source, own, task))
        else:
            others = [] if holds_images(source) else _optional(targets)
            read.append(read_data(source, _lenient(own, source), task, others))
    tables = [rows for rows, _ in read]
    _check_found(options, targets, tables)
    names = list(map(str, data)) if isinstance(data, Mapping) else _names(sources, tables)
    check_distinct(names, "data sets")
    found = [DataSet(name, *pair, None) for name, pair in zip(names, read, strict=True)]
    return [one._replace(scoring=_scoring_for(one, scorings)) for one in found]


def _optional(names: Sequence[Any]) -> list[IfPresent]:
    return [IfPresent(name) for name in names]


def _lenient(options: Options, source: Any) -> Options:
    """Each data set takes those of the named columns that it has."""
    if holds_images(source):
        return options.replace(**dict.fromkeys(MANY_COLUMNS, ()), **dict.fromkeys(ONE_COLUMN))
    given = {
        name: Overrides(**{name: getattr(options, name)}).given(name)
        for name in (*MANY_COLUMNS, "target")
    }
    changes: dict[str, Any] = {name: _optional(columns) for name, columns in given.items()}
    return options.replace(
        find_faces=None, **changes | {"target": next(iter(changes["target"]), None)}
    )


def _check_found(options: Options, targets: Sequence[Any], tables: Sequence[Dataset]) -> None:
    """A name that fits no data set is a mistake, which must not leave a column in unnoticed."""
    columns = [[column.name for column in rows.schema.columns] for rows in tables]
    for option in MANY_COLUMNS:
        for name in Overrides(**{option: getattr(options, option)}).given(option):
            if all(find_column(own, name) is None for own in columns):
                raise InputError(f"--{option} {name!r} is a column of none of the data sets")
    for name in targets:
        pairs = zip(columns, tables, strict=True)
        if not any(find_column(own, str(name)) == rows.schema.target for own, rows in pairs):
            raise InputError(f"--target {name!r} is the target of none of the data sets")


def _names(sources: Sequence[Any], tables: Sequence[Dataset]) -> list[str]:
    """The shortest kind that tells them apart."""
    full = [rows.name for rows in tables]
    short = [
        rows.name if rows.schema.image_shape else without_endings(rows.name) for rows in tables
    ]
    paths = [
        str(Path(source).with_name(name)) if isinstance(source, str | Path) else name
        for source, name in zip(sources, short, strict=True)
    ]
    return next((names for names in (short, full, paths) if len(set(names)) == len(names)), full)


def _scoring_for(data: DataSet, scorings: Sequence[Any]) -> Any:
    if len(scorings) < 2:
        return next(iter(scorings), None)
    # An unknown name stays in, to be refused as such.
    fitting = [name for name in scorings if name not in METRICS or METRICS[name].task == data.task]
    if len(fitting) > 1 and all(name in METRICS for name in fitting):
        raise InputError(f"give one --scoring for {data.task}, not {' and '.join(fitting)}")
    return next(iter(sorted(fitting, key=lambda name: name in METRICS)), None)
