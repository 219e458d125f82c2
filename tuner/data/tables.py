"""A table as a data set: first for training, then again for further data."""

from typing import Any

import numpy as np

from tuner.cell_text import MISSING, is_word
from tuner.data import conforming, dates, labels, oddities
from tuner.data.dataset import Dataset
from tuner.data.describing import Overrides, describe_columns
from tuner.data.guessing import guess
from tuner.data.raw import Cells, FileOptions, RawTable
from tuner.data.schema import DATE, GROUP, Column, Schema
from tuner.data.texts import Texts
from tuner.errors import InputError, listing

_LEAST_TIMES = 8  # distinct dates, to hold some out and validate on others


def training_data(name: str, table: RawTable, overrides: Overrides) -> Dataset:
    if not len(table):
        raise InputError("it has no rows")
    own = [name for name in table.columns if name not in table.index_names]
    target = overrides.target_among(
        table.columns, table.target or (None if table.has_header else own[-1])
    )
    notes, ids = list(table.notes), np.arange(len(table))
    if summaries := oddities.summary_rows(table, target):
        notes += [f"left out row {row + 1}: it sums up the others" for row in summaries]
        ids = np.delete(ids, summaries)
        table = table.take(ids)
    y, classes, is_labelled = _targets(
        table, target, overrides.task or (table.task if target == table.target else None), notes
    )
    columns, column_notes = describe_columns(table, target, overrides)
    time, times = _time_order(table, columns, overrides, notes)
    schema = Schema(columns, table.has_header, time=time, classes=classes)
    if not schema.features:
        raise InputError("; ".join(["it has no columns to learn from", *column_notes]))
    X, cell_notes = conforming.features(schema, table, check=False)
    groups, identifiers = conforming.groups(schema, table), conforming.identifiers(schema, table)
    if not is_labelled.all():
        notes.append(f"left out {(~is_labelled).sum()} row(s) without a target")
    data = Dataset(
        name, X, y, ids, schema, groups, times, identifiers, notes=notes + column_notes + cell_notes
    )
    data = data if is_labelled.all() else data.take(np.flatnonzero(is_labelled))
    if data.groups is not None and None in data.groups:
        row = data.ids[data.groups.tolist().index(None)]
        raise InputError(f"row {row + 1} has no {schema.named(GROUP)[0]!r}")
    return data


def _targets(
    table: RawTable, target: str, task: str | None, notes: list[str]
) -> tuple[np.ndarray, list[Any] | None, np.ndarray]:
    """Each row's target, the classes unless it is a quantity, and which rows have a target."""
    cells = table.columns[target]
    is_quantity = task == "regression" or labels.is_quantity(cells, table.decimal)
    classes = None
    if is_quantity and task != "classification":
        y = conforming.as_numbers(target, cells, table.decimal, MISSING)
        is_labelled = ~np.isnan(y)
        if task is None:
            notes.append(f"{target!r} has many different numbers: a regression (--task overrides)")
    else:
        texts = labels.labels_of(cells)
        is_labelled = texts.codes >= 0
        if is_quantity and (
            len(texts.values) > is_labelled.sum() / 4 or texts.matches(r"[.,]\d*[1-9]").any()
        ):
            raise InputError(
                f"the target {target!r} looks continuous ({len(texts.values)} distinct numbers), "
                "but the task, the space or the metric is for classes"
            )
        if is_labelled.any():
            y, classes = labels.as_classes(texts, target)
            if task is None and len(classes) > 2 and y.dtype.kind == "i":
                notes.append(
                    f"the {len(classes)} numbers in {target!r} are classes (--task overrides)"
                )
    if not is_labelled.any():
        raise InputError(f"the target {target!r} is empty")
    return y, classes, is_labelled


def _time_order(
    table: RawTable, columns: list[Column], overrides: Overrides, notes: list[str]
) -> tuple[str | None, np.ndarray | None]:
    """The column that the user names, or else dates by which the table is sorted, and its times."""
    for name in overrides.columns("time", table.columns):
        readings = _times(name, table.columns[name], table.decimal)
        times = readings[0] if len(readings) == 1 else next(filter(_is_sorted, readings), None)
        if times is None:
            raise InputError(f"{name!r} does not show which is the day and which the month")
        if np.isnan(times).any():
            raise InputError(f"row {np.isnan(times).argmax() + 1} has no time in {name!r}")
        return name, times
    if overrides.shuffle:
        return None, None
    # A date orders the rows, even if it is no feature.
    unguessed = {*overrides.columns("drop", table.columns), *overrides.columns("id", table.columns)}
    for column in columns:
        name, cells = column.name, table.columns[column.name]
        is_unguessed = name in unguessed or name in table.index_names
        if (guess(name, cells, table.decimal) if is_unguessed else column).type != DATE:
            continue
        for times in filter(_is_sorted, _times(name, cells, table.decimal)):
            is_known = ~np.isnan(times)
            if len(np.unique(times[is_known])) >= _LEAST_TIMES:
                notes.append(
                    f"it is sorted by {name!r}, so it is validated and scored on later rows only "
                    "(--shuffle mixes them)"
                )
                # A row without a date belongs with the one above it.
                return name, times[is_known][(is_known.cumsum() - 1).clip(min=0)]
    return None, None


def _is_sorted(times: np.ndarray) -> bool:
    steps = np.diff(times[~np.isnan(times)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _times(name: str, cells: Cells, decimal: str) -> list[np.ndarray]:
    """Dates or numbers as floats: in both readings, if day and month cannot be told apart."""
    if (
        isinstance(cells, Texts)
        and (texts := cells.without(MISSING)).matches(dates.LOOKS_LIKE_DATE).any()
    ):
        orders = (False, True) if dates.order_of(texts).is_ambiguous else (None,)
        readings = [texts.per_row(dates.of_values(texts, order), "NaT") for order in orders]
    elif isinstance(cells, Texts) or cells.dtype.kind != "M":
        return [conforming.as_numbers(name, cells, decimal, MISSING)]
    else:
        readings = [cells]
    return [(times - np.datetime64(0, "s")) / np.timedelta64(1, "s") for times in readings]


def file_options_for(schema: Schema, encoding: str | None, sheet: str | None) -> FileOptions:
    def text_columns(names: list[str], has_header: bool) -> list[str]:
        matches = conforming.match_names(schema, names, has_header)
        wanted = (schema.target, *schema.named(GROUP), *schema.text_features)
        return [matches[name] for name in wanted if name in matches]

    known = {column.name.casefold() for column in schema.columns if schema.has_header}
    return FileOptions(encoding, sheet, known, text_columns)


def further_data(name: str, table: RawTable, schema: Schema) -> Dataset:
    """The model's columns from another table, a row for each record, with any targets."""
    table, notes = conforming.matched(schema, table)
    X, cell_notes = conforming.features(schema, table, check=True)
    notes, y = [*table.notes, *notes, *cell_notes], None
    if len(blank := np.flatnonzero(X.isna().all(axis=1))):
        notes.append(f"{len(blank)} record(s) have no values, the first in row {blank[0] + 1}")
    summaries = oddities.summary_rows(table, schema.features[0])
    notes += [f"row {row + 1} sums up the others, and is not scored" for row in summaries]
    if (cells := table.columns.get(schema.target)) is not None:
        try:
            y = _further_targets(cells, table.decimal, schema, notes)
        except InputError as error:  # predictions do not need them
            notes.append(str(error))
    if y is not None and summaries:
        y = np.where(np.isin(np.arange(len(y)), summaries), None if schema.classes else np.nan, y)  # type: ignore[arg-type]
    return Dataset(
        name, X, y, np.arange(len(X)), schema, conforming.groups(schema, table),
        identifiers=conforming.identifiers(schema, table),
        index=None if table.frame is None else table.frame.index, notes=notes,
    )  # fmt: skip


def _further_targets(
    cells: Cells, decimal: str, schema: Schema, notes: list[str]
) -> np.ndarray | None:
    if schema.classes is None:
        return conforming.as_numbers(schema.target, cells, decimal, schema.missing)
    texts = labels.labels_of(cells, schema.classes)
    y = labels.as_known_classes(texts, schema.classes)
    found = set(y.tolist()) - {None}
    if others := sorted(set(filter(is_word, texts.values.to_pylist())) - set(map(str, found))):
        notes.append(f"the labels {listing(others)} are taken for the model's, spelt otherwise")
    if unknown := sorted(found - set(schema.classes)):
        notes.append(f"{schema.target!r} holds {listing(unknown)}, unknown to the model")
    return None if unknown and len(unknown) == len(found) else y
