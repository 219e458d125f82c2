"""Describing the training table's columns: as the user says, or else by an announced guess."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuner.cell_text import MISSING, is_word, meaning
from tuner.data import dates
from tuner.data.formats.header import TARGET_NAMES
from tuner.data.guessing import Guess, guess, is_identifier_name
from tuner.data.raw import Cells, FileOptions, RawTable, find_column
from tuner.data.schema import (
    CATEGORY,
    DATE,
    FEATURE,
    GROUP,
    IDENTIFIER,
    NUMBER,
    TARGET,
    UNUSED,
    Column,
)
from tuner.data.texts import Texts, as_texts
from tuner.errors import InputError, listing

Name = str | int

_GUESS_NOTES = {
    Guess(IDENTIFIER, NUMBER): "identifiers, not features: {} (--numeric makes one a feature)",
    Guess(
        IDENTIFIER, CATEGORY
    ): "identifiers, not features: {} (--categorical makes one a feature)",
    Guess(UNUSED, NUMBER): "left out {}: empty, or one text throughout",
    Guess(UNUSED, CATEGORY): "left out {}: mostly distinct text (--categorical keeps it)",
    Guess(FEATURE, CATEGORY): "read as categories: {} (--numeric reads one as numbers)",
}


#: The options that name one column, and those that name any number.
ONE_COLUMN, MANY_COLUMNS = ("target", "groups", "time"), ("drop", "id", "numeric", "categorical")
COLUMN_OPTIONS = (*ONE_COLUMN, *MANY_COLUMNS)


class IfPresent(str):
    """The name of a column that the table need not have."""


@dataclass(frozen=True)
class Overrides:
    """What the user says of the data. Columns are given by name, or by position from 1."""

    target: Name | None = None
    #: In a comparison: the targets of the other data sets, one of which this one may have instead.
    other_targets: Sequence[Name] = ()
    groups: Name | None = None
    time: Name | None = None
    drop: Name | Sequence[Name] = ()
    id: Name | Sequence[Name] = ()
    numeric: Name | Sequence[Name] = ()
    categorical: Name | Sequence[Name] = ()
    task: str | None = None
    shuffle: bool = False
    sheet: str | None = None
    encoding: str | None = None
    find_faces: bool | None = None

    def given(self, option: str) -> list[Name]:
        value = getattr(self, option)
        return [] if value is None else [value] if isinstance(value, str | int) else list(value)

    def all_given(self) -> list[Name]:
        return [name for option in COLUMN_OPTIONS for name in self.given(option)]

    def columns(self, option: str, names: Collection[str]) -> list[str]:
        found = []
        for wanted in self.given(option):
            if (name := find_column(names, wanted)) is None:
                if isinstance(wanted, IfPresent):
                    continue
                raise InputError(
                    f"--{option} {wanted!r} is no column's name or position (1 to {len(names)}). "
                    f"The columns are {listing(names, 60)}"
                )
            found.append(name)
        return found

    def target_among(self, names: Collection[str], usual: str | None) -> str:
        """`usual` is the column that the table's format makes the target, if any."""
        if found := self.columns("target", names) or set(self.columns("other_targets", names)):
            if len(found) > 1:
                remedy = "give one --target for each data set, in their order"
                raise InputError(f"it has the targets {listing(sorted(found))}: {remedy}")
            return next(iter(found))
        obvious = [usual] if usual else [name for name in names if name.casefold() in TARGET_NAMES]
        if len(obvious) != 1:  # a guess could learn the wrong column, with a plausible score
            raise InputError(f"say which column to predict, with --target: {listing(names, 60)}")
        return obvious[0]

    def file_options(self) -> FileOptions:
        def text_columns(names: list[str], has_header: bool) -> list[str]:
            target = self.target_among(names, None if has_header else names[-1])
            return [target, *self.columns("groups", names), *self.columns("categorical", names)]

        named = [*self.all_given(), *self.other_targets]
        known = {name.casefold() for name in named if isinstance(name, str)}
        return FileOptions(self.encoding, self.sheet, known, text_columns)


def describe_columns(
    table: RawTable, target: str, overrides: Overrides
) -> tuple[list[Column], list[str]]:
    """Each column's description, and notices about all that was guessed."""
    stated, columns = _stated(table, target, overrides), []
    notes: list[str] = []
    guessed: dict[Guess, list[str]] = defaultdict(list)
    times = overrides.columns("time", table.columns)
    for name, cells in table.columns.items():
        if (kind := stated.get(name)) is None:
            if name in table.index_names:
                kind = Guess(IDENTIFIER, CATEGORY if isinstance(cells, Texts) else NUMBER)
            else:
                kind = (
                    Guess(FEATURE, NUMBER) if table.is_matrix else guess(name, cells, table.decimal)
                )
            if name in times and kind.type != DATE:  # later rows would all lie beyond its range
                kind = Guess(IDENTIFIER, kind.type)
            guessed[kind].append(name)
        if kind.role != FEATURE:
            columns.append(Column(name, *kind))
        elif kind.type == NUMBER:
            columns.append(_numbers(name, cells, table.decimal, name in stated, notes))
        else:
            columns.append(
                _categories(name, cells, name in stated, notes)
                if kind.type == CATEGORY
                else _dates(name, cells, notes)
            )
    notes[:0] = [
        note.format(listing(guessed[kind], 20))
        for kind, note in _GUESS_NOTES.items()
        if guessed[kind]
    ]
    features = guessed[Guess(FEATURE, NUMBER)] + guessed[Guess(FEATURE, CATEGORY)]
    if ids := [name for name in features if name[-2:].lower() == "id" and is_identifier_name(name)]:
        notes.append(
            f"{listing(ids)} repeats, so it is a feature: if new rows will have other values, "
            "give it as --groups"
        )
    return columns, notes


def _stated(table: RawTable, target: str, overrides: Overrides) -> dict[str, Guess]:
    """The roles that the user has given. A column may have only one."""
    kinds = {
        "groups": Guess(GROUP, CATEGORY),
        "drop": Guess(UNUSED, NUMBER),
        "id": Guess(IDENTIFIER, CATEGORY),
        "numeric": Guess(FEATURE, NUMBER),
        "categorical": Guess(FEATURE, CATEGORY),
    }
    options = {target: "target"}
    for option in kinds:
        for name in overrides.columns(option, table.columns):
            earlier = options.setdefault(name, option)
            if earlier != option and (earlier, option) != ("groups", "drop"):
                advice = (
                    ": use --task for the target" if name == target and option != "drop" else ""
                )
                raise InputError(f"{name!r} cannot be both --{earlier} and --{option}{advice}")
    return {name: kinds.get(option, Guess(TARGET, NUMBER)) for name, option in options.items()}


def _numbers(name: str, cells: Cells, decimal: str, is_stated: bool, notes: list[str]) -> Column:
    """If the user says that it holds numbers, its words mean "no value"."""
    words: Sequence[str] = ()
    if isinstance(cells, Texts):
        texts = cells.without(MISSING)
        values = texts.numbers(decimal)
        is_word = np.isnan(values)
        if is_stated and is_word.any() and is_word.mean() <= 0.5:
            count = texts.counts[is_word].sum()
            words = sorted(texts.values.filter(is_word).to_pylist())
            notes.append(f"{count} cell(s) of {name!r} count as missing: {listing(words)}")
    elif cells.dtype.kind == "M":
        raise InputError(f"{name!r} holds dates, not numbers")
    else:
        values = cells
    bounds = (
        [float(np.fmin.reduce(values)), float(np.fmax.reduce(values))]
        if len(values)
        else [np.nan] * 2
    )
    return Column(
        name, bounds=bounds if np.inf > bounds[1] - bounds[0] > 0 else None, missing=words
    )


def _categories(name: str, cells: Cells, is_stated: bool, notes: list[str]) -> Column:
    """If the user says that it holds categories, different words for "no value" stay apart."""
    written = as_texts(cells)
    texts = written.without(MISSING)
    if len(written.values) - len(texts.values) + (written.counts.sum() < len(written)) > 1:
        if is_stated:
            texts = written
        else:
            words = listing(sorted(MISSING.intersection(written.values.to_pylist())))
            notes.append(f"{words} and empty are one value of {name!r} (--categorical parts them)")
    # Good and Turing: new values are as likely as rows whose value occurs only once.
    is_open = bool((texts.counts == 1).sum() > 0.1 * texts.counts.sum())
    spellings: dict[Any, str] = {}
    for _, value in sorted(zip(texts.counts.tolist(), texts.values.to_pylist(), strict=True)):
        value = re.sub(r"^(-?\d+)\.0$", r"\1", value)
        spellings[meaning(value) if is_word(value) else (value,)] = value  # the commonest stays
    return Column(name, FEATURE, CATEGORY, categories=sorted(spellings.values()), is_open=is_open)


def _dates(name: str, cells: Cells, notes: list[str]) -> Column:
    times: Any = cells
    order, parts = dates.Order(None), list(dates.PARTS)
    if isinstance(cells, Texts):
        texts = cells.without(MISSING)
        order, times = dates.order_of(texts), dates.of_values(texts, None)
    if order.is_ambiguous:
        parts = ["hour"]
        notes.append(
            f"{name!r} does not show which is the day and which the month: write 2024-01-31"
        )
    times = times[~np.isnat(times)]
    parts = [part for part in parts if len(times) and np.ptp(dates.calendar_part(times, part))]
    if parts:
        notes.append(
            f"the dates in {name!r} give the features {', '.join(parts)} (--drop leaves them out)"
        )
    else:
        notes.append(f"left out {name!r}: dates that give no month, weekday or hour that varies")
    return Column(
        name, FEATURE if parts else UNUSED, DATE, parts=parts or (), day_first=order.day_first
    )
