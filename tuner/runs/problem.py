"""Data made ready for a search: training rows in folds, held-out rows, and a metric."""

import dataclasses
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tuner.data import Dataset, load_data, load_like, oddities, samples, splits
from tuner.data.describing import Overrides
from tuner.data.labels import as_classes, as_known_classes, comparable
from tuner.data.loading import Source
from tuner.data.splits import Split
from tuner.data.texts import Texts
from tuner.errors import InputError, listing
from tuner.report.result import leak_warning
from tuner.runs.options import Options
from tuner.scoring.metrics import CLASSIFICATION, METRICS, REGRESSION, Metric

_TEST_SIZE = 0.25


@dataclass(frozen=True)
class Problem:
    """`splits` divide the training rows. Nothing is fitted on `test`."""

    train: Dataset
    test: Dataset
    splits: list[Split]
    metric: Metric
    notices: list[str]
    #: The columns that give the target by themselves.
    leaks: list[str]
    #: In a sample that favours rare classes, how many rows each training row stands for.
    repeats: np.ndarray | None = None

    @cached_property
    def folds(self) -> np.ndarray:
        """The fold that validates each training row; of several, the last."""
        folds = np.full(len(self.train), splits.NEVER_VALIDATED)
        for fold, (_, validation) in enumerate(self.splits):
            folds[validation] = fold
        return folds

    @cached_property
    def truth(self) -> np.ndarray:
        """The held-out targets."""
        return comparable(self.test.y, self.train.schema.classes)

    @cached_property
    def judged(self) -> np.ndarray:
        """Positions among all folds' validation rows, repeated to give the true class shares."""
        positions = np.arange(len(self._validated))
        return (
            positions if self.repeats is None else positions.repeat(self.repeats[self._validated])
        )

    @cached_property
    def validated_truth(self) -> np.ndarray:
        """The targets of the `judged` rows."""
        return self.train.y[self._validated[self.judged]]

    @cached_property
    def _validated(self) -> np.ndarray:
        return np.concatenate([rows for _, rows in self.splits])

    @cached_property
    def _class_codes(self) -> np.ndarray:
        train = self.train
        return pd.factorize(train.y)[0] if train.schema.classes else np.zeros(len(train), int)

    def sample(self, size: int, seed: int) -> Dataset:
        """Some of the training rows, to fit a model on."""
        if size >= len(self.train):
            return self.train
        return self.train.take(samples.sample_of(self._class_codes, self.folds, size, seed, False))

    def reduced(self, size: int, n_folds: int, seed: int, favours_rare: bool = True) -> "Problem":
        """With a sample to score candidates on, and the last few folds: in time, the latest."""
        if size == len(self.train):
            is_whole = n_folds == len(self.splits)
            return self if is_whole else dataclasses.replace(self, splits=self.splits[-n_folds:])
        classes = self._class_codes
        rows = samples.sample_of(classes, self.folds, size, seed, favours_rare)
        folds = samples.within(self.splits, rows)[-n_folds:]
        if len(folds) < 2 or size < 2 * (classes.max() + 1):
            raise InputError(f"{size} rows are too few for these classes and folds: raise --sample")
        return dataclasses.replace(
            self, train=self.train.take(rows), splits=folds, repeats=samples.repeats(classes, rows)
        )

    def all_rows(self) -> Dataset:
        """Training and held-out rows together."""
        train, test = self.train, self.test
        join = pd.concat if isinstance(train.X, pd.DataFrame) else np.concatenate
        y = np.concatenate([train.y, test.y], dtype=object if train.schema.classes else float)
        if train.schema.classes is not None:
            labels = Texts.of(y.astype(str).astype(object))
            labels.is_text = isinstance(train.schema.classes[0], str)
            y = as_classes(labels)[0]
        return Dataset(train.name, join([train.X, test.X]), y, np.arange(len(y)), train.schema)

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        parts = {
            "data": [*_content(self.train), np.array(self.train.schema.features, dtype=object)],
            "held-out data": _content(self.test),
            "folds": [self.folds],
        }
        if any(
            len(a) + len(b) != len(self.train) or (self.folds[b] != n).any()
            for n, (a, b) in enumerate(self.splits)
        ):
            parts["folds"] = [rows for split in self.splits for rows in split]  # no partition
        return {name: _digest(arrays) for name, arrays in parts.items()}


def _content(data: Dataset) -> list[np.ndarray]:
    return [splits.row_hashes(data.X), data.y.astype(str).astype(object)]


def _digest(arrays: list[np.ndarray]) -> str:
    hashes = b"".join(pd.util.hash_array(array).tobytes() for array in arrays)
    return hashlib.sha256(hashes).hexdigest()[:32]


def read_data(
    source: Source, options: Options, task: str | None = None, other_targets: Sequence[Any] = ()
) -> tuple[Dataset, Dataset | None]:
    """The data, and the labelled rows of any test file. `task` is the one that a space is for."""
    if options.task and task and options.task != task:
        raise InputError(f"the space is for {task}, but --task is {options.task}")
    overrides = {
        field.name: getattr(options, field.name, ()) for field in dataclasses.fields(Overrides)
    } | {"other_targets": other_targets}
    overrides["task"] = options.task or task or _implied_task(options)
    data = load_data(source, **overrides | {"shuffle": options.splits_otherwise})
    if options.test is None:
        return data, None
    test = load_like(options.test, data.schema, options.encoding, options.sheet)
    test = dataclasses.replace(test, notes=[f"{test.name}: {note}" for note in test.notes])
    if test.is_usable is not None and not test.is_usable.all():
        note = "test images that are blank or show no face are left out of the score"
        test = dataclasses.replace(
            test.take(np.flatnonzero(test.is_usable)), notes=(*test.notes, note)
        )
    if test.y is None or pd.isna(test.y).all():
        raise InputError(
            f"the test data {test.name} has no targets, or none of the known classes"
            + "".join(f"; {note}" for note in test.notes)
        )
    if n_missing := pd.isna(test.y).sum():
        note = f"left out {n_missing} test row(s) without a target"
        test = dataclasses.replace(
            test.take(np.flatnonzero(pd.notna(test.y))), notes=(*test.notes, note)
        )
    return data, test


def _implied_task(options: Options) -> str | None:
    if isinstance(options.scoring, str) and options.scoring in METRICS:
        return METRICS[options.scoring].task
    return CLASSIFICATION if options.train_per_class else None


def make_problem(data: Dataset, test: Dataset | None, options: Options) -> Problem:
    notices = [*data.notes, *(test.notes if test else ())]
    if data.times is None:
        units = splits.units_of(data)
    else:  # a row that recurs later is no copy, but what the model is there to predict
        data, units = data.take(np.argsort(data.times, kind="stable")), np.arange(len(data))
    if data.groups is not None and units.max() + 1 < (n_groups := len(set(data.groups))):
        notices.append(f"copies of rows join the {n_groups} groups into {units.max() + 1}")
    train = data
    if test is None:
        train, test, units = _hold_out(data, units, options, notices)
    else:
        _check_test_data(data, test, notices)
    if data.schema.classes is not None:
        unseen = sorted(set(test.y.tolist()) - set(train.y.tolist()), key=str)
        if len(unseen) == len(set(test.y.tolist())):
            raise InputError(f"no held-out class ({listing(unseen)}) is among the training rows")
        if unseen:
            notices.append(f"class {listing(unseen)} is held out only, so it counts as missed")
    fold_notices: list[str] = []
    if hasattr(options.cv, "split"):
        folds = splits.by_splitter(train, options.cv)
    elif train.times is not None:
        folds, fold_notices = splits.forward_folds(train, options.cv)
    else:
        numbers, fold_notices = splits.assign_folds(train, units, options.cv, options.seed)
        folds = splits.as_splits(numbers)
    if leaks := oddities.leaks(train):
        notices.insert(0, leak_warning(leaks))
    if train.schema.image_shape is None:
        notices += oddities.extreme_cells(data)
    return Problem(train, test, folds, _metric(data, options), notices + fold_notices, leaks)


def _hold_out(
    data: Dataset, units: np.ndarray, options: Options, notices: list[str]
) -> tuple[Dataset, Dataset, np.ndarray]:
    """The training rows, the held-out rows, and the training rows' units."""
    if options.train_per_class is not None:
        is_held = splits.after_first(data, options.train_per_class)
    elif data.times is not None:
        is_held = splits.latest(data, options.test_size or _TEST_SIZE)
    else:
        is_held = splits.held_out(data, units, options.test_size or _TEST_SIZE, options.seed)
    is_copy = is_held & np.isin(units, units[~is_held])
    if is_copy.any():
        notices.append(f"left out {is_copy.sum()} held-out copies of training rows")
    if (is_copy == is_held).all():
        raise InputError("every held-out row is a copy of a training row")
    train, test = (data.take(np.flatnonzero(mask)) for mask in (~is_held, is_held & ~is_copy))
    return train, test, units[~is_held]


def _check_test_data(data: Dataset, test: Dataset, notices: list[str]) -> None:
    if (
        test.groups is not None
        and data.groups is not None
        and (both := set(test.groups) & set(data.groups))
    ):
        raise InputError(f"the group {listing(sorted(both))} is in the test data too")
    if n_copies := np.isin(splits.row_hashes(test.X), splits.row_hashes(data.X)).sum():
        notices.append(f"{n_copies} of your test rows are copies of training rows")


def _metric(data: Dataset, options: Options) -> Metric:
    """The positive class follows from all of the data, so that it is the same for every split."""
    classes, positive = data.schema.classes, options.positive
    task, default = (REGRESSION, "r2") if classes is None else (CLASSIFICATION, "accuracy")
    metric = Metric.named(options.scoring or default, task)
    if classes is None or len(classes) != 2:
        if positive is not None:
            raise InputError("--positive is for a target with two classes")
        return metric
    if positive is None:
        rarer = min(reversed(classes), key=lambda label: (data.y == label).sum())
        return metric.replace(positive=rarer)
    label = as_known_classes(Texts.of(pd.Series([positive])), classes)[0]
    if label not in classes:
        raise InputError(f"--positive {positive!r} is no class: choose from {listing(classes)}")
    return metric.replace(positive=label)
