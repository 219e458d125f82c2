"""Data made ready for a search: training rows in folds, held-out rows, and a metric."""

import dataclasses
import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tuner.data import Dataset, load_data, load_like, splits
from tuner.data.dataset import listing
from tuner.data.labels import as_classes, as_known_classes, comparable
from tuner.data.loading import Source
from tuner.data.splits import Split
from tuner.errors import InputError
from tuner.runs.options import Options
from tuner.scoring.metrics import CLASSIFICATION, REGRESSION, Metric

_TEST_SIZE = 0.25


@dataclass(frozen=True)
class Problem:
    """`splits` divide the training rows. Nothing is fitted on `test`."""

    train: Dataset
    test: Dataset
    splits: list[Split]
    metric: Metric
    notices: list[str]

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
        return comparable(self.test.y, self.train.layout.classes)

    def all_rows(self) -> Dataset:
        """Training and held-out rows together."""
        train, test = self.train, self.test
        join = pd.concat if isinstance(train.X, pd.DataFrame) else np.concatenate
        y = np.concatenate([train.y, test.y])
        if train.layout.classes is not None:
            y = as_classes(pd.Series(y.astype(str), name=""))[0]
        return Dataset(train.name, join([train.X, test.X]), y, np.arange(len(y)), train.layout)

    def fingerprint(self) -> dict[str, str]:
        parts = {
            "data": [*_content(self.train), np.array(self.train.layout.features, dtype=object)],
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
    source: Source, options: Options, *, regression: bool
) -> tuple[Dataset, Dataset | None]:
    """The data, and the labelled rows of the test file if there is one."""
    data = load_data(
        source, target=options.target, drop=options.drop, groups=options.groups,
        regression=regression,
    )  # fmt: skip
    if options.test is None:
        return data, None
    test = load_like(options.test, data.layout)
    if test.y is None or pd.isna(test.y).all():
        raise InputError(f"the test data {test.name} has no targets, or none of the known classes")
    if n_missing := pd.isna(test.y).sum():
        note = f"left out {n_missing} test row(s) without a target"
        test = dataclasses.replace(
            test.take(np.flatnonzero(pd.notna(test.y))), notes=(*test.notes, note)
        )
    return data, test


def make_problem(data: Dataset, test: Dataset | None, options: Options) -> Problem:
    train, units, seed = data, splits.units_of(data), options.seed
    notices = [*data.notes, *(test.notes if test else ())]
    if data.groups is not None and units.max() + 1 < (n_groups := len(set(data.groups))):
        notices.append(f"copies of rows join the {n_groups} groups into {units.max() + 1}")
    if test is not None:
        if (
            test.groups is not None
            and data.groups is not None
            and (both := set(test.groups) & set(data.groups))
        ):
            raise InputError(f"the group {listing(sorted(both))} is in the test data too")
        if n_copies := np.isin(splits.row_hashes(test.X), splits.row_hashes(data.X)).sum():
            notices.append(f"{n_copies} of your test rows are copies of training rows")
    else:
        if options.train_per_class is None:
            is_held = splits.held_out(data, units, options.test_size or _TEST_SIZE, seed)
        else:
            is_held = splits.after_first(data, options.train_per_class)
        is_copy = is_held & np.isin(units, units[~is_held])
        if is_copy.any():
            notices.append(f"left out {is_copy.sum()} held-out copies of training rows")
        train, units = data.take(np.flatnonzero(~is_held)), units[~is_held]
        test = data.take(np.flatnonzero(is_held & ~is_copy))
        if not len(test):
            raise InputError("every held-out row is a copy of a training row")
    if data.layout.classes is not None:
        unseen = sorted(set(test.y.tolist()) - set(train.y.tolist()), key=str)
        if len(unseen) == len(set(test.y.tolist())):
            raise InputError(f"no held-out class ({listing(unseen)}) is among the training rows")
        if unseen:
            notices.append(f"class {listing(unseen)} is held out only, so it counts as missed")
    if hasattr(options.cv, "split"):
        folds = splits.by_splitter(train, options.cv)
    else:
        numbers, fold_notices = splits.assign_folds(train, units, options.cv, seed)
        folds, notices = splits.as_splits(numbers), notices + fold_notices
    return Problem(train, test, folds, _metric(data, options), notices)


def _metric(data: Dataset, options: Options) -> Metric:
    """The positive class follows from all of the data, so that it is the same for every split."""
    classes, positive = data.layout.classes, options.positive
    task, default = (REGRESSION, "r2") if classes is None else (CLASSIFICATION, "accuracy")
    metric = Metric.named(options.scoring or default, task)
    if classes is None or len(classes) != 2:
        if positive is not None:
            raise InputError("--positive is for a target with two classes")
        return metric
    if positive is None:
        rarer = min(reversed(classes), key=lambda label: (data.y == label).sum())
        return metric.replace(positive=rarer)
    label = as_known_classes(pd.Series([str(positive)], dtype=object), classes)[0]
    if label not in classes:
        raise InputError(f"--positive {positive!r} is no class: choose from {listing(classes)}")
    return metric.replace(positive=label)
