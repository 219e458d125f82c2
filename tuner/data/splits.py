"""Held-out rows and folds. What belongs together, a group or copies of a row, stays together."""

import hashlib
import warnings
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from tuner.data.dataset import Dataset
from tuner.errors import InputError, describe, listing

Split = tuple[np.ndarray, np.ndarray]

_FEW_VALUES = 20  # per column of a discrete table
_MOST_GROUPS_TO_BALANCE = 2_000  # scikit-learn's balancing takes a millisecond per group
#: The fold of a row that is in every fold's training part.
NEVER_VALIDATED = -1


def row_hashes(X: pd.DataFrame | np.ndarray) -> np.ndarray:
    if isinstance(X, pd.DataFrame):
        return pd.util.hash_pandas_object(X, index=False).to_numpy()
    digests = b"".join(hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in X)
    return np.frombuffer(digests, np.uint64)


def copies_of(data: Dataset) -> np.ndarray:
    """A number per row, equal for exact copies, unless the table is so coarse that rows recur."""
    copies = pd.factorize(row_hashes(data.X))[0]
    if isinstance(data.X, pd.DataFrame) and copies.max() + 1 < 0.75 * len(data):
        counts = data.X.nunique(dropna=False).to_numpy()
        is_discrete = counts.max() <= max(_FEW_VALUES, len(data) / 20)
        if is_discrete and np.log(counts).sum() <= np.log(10 * len(data)):
            return np.arange(len(data))
    return copies


def units_of(data: Dataset) -> np.ndarray:
    """A number per row, equal for rows that must stay on one side of a split."""
    copies = copies_of(data)
    if data.groups is None:
        return copies
    groups = pd.factorize(data.groups)[0]
    size = len(data) + groups.max() + 1
    links = sparse.coo_array((np.ones(len(data)), (copies, len(data) + groups)), (size, size))
    return pd.factorize(connected_components(links, directed=False)[1][copies])[0]


def _strata(data: Dataset, units: np.ndarray) -> np.ndarray:
    """The commonest class of each unit, as a position. Regression has one stratum."""
    if data.schema.classes is None:
        return np.zeros(units.max() + 1, int)
    codes = np.unique(data.y, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(data)), (units, codes))).argmax(axis=1).ravel()


def held_out(data: Dataset, units: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each class. Every class keeps a unit for training."""
    random, strata = np.random.default_rng(seed), _strata(data, units)
    turn = np.empty(len(strata))  # how far through its class each unit comes up
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        turn[members] = (np.arange(len(members)) + random.uniform(0.25, 0.75)) / len(members)
        turn[members[-1]] = np.inf
    order = np.argsort(turn)[: np.isfinite(turn).sum()]
    if not len(order):
        raise InputError("there are too few distinct rows or groups in each class to hold any out")
    count = np.abs(np.bincount(units)[order].cumsum() - share * len(data)).argmin() + 1
    return np.isin(units, order[:count])


def latest(data: Dataset, share: float) -> np.ndarray:
    """A mask of about the last `share` of the rows. Rows of one time stay together."""
    assert data.times is not None
    times, counts = np.unique(data.times, return_counts=True)
    if len(times) < 4:
        raise InputError(
            f"{data.schema.time!r} has {len(times)} different times: at least 4 are needed"
        )
    n_later = len(data) - counts.cumsum()[:-1]
    return data.times > times[np.abs(n_later - share * len(data)).argmin()]


def forward_folds(data: Dataset, n_folds: int) -> tuple[list[Split], list[str]]:
    """For rows in time order: each fold trains on all that precedes a part of the later half."""
    assert data.times is not None
    cuts = np.linspace(len(data) / 2, len(data), n_folds + 1)[:-1].astype(int)
    starts = np.unique([*data.times.searchsorted(data.times[cuts]), len(data)])
    splits = [(np.arange(start), np.arange(start, end)) for start, end in pairwise(starts)]
    splits = [
        split for split in splits if all(len(set(data.y[rows].tolist())) > 1 for rows in split)
    ]
    if len(splits) < 2:
        raise InputError(
            f"in the order of {data.schema.time!r}, too few folds would hold different targets: "
            "if that order does not matter, use --shuffle"
        )
    fewer = f"using {len(splits)} folds: the others would hold one time or one target only"
    return splits, [fewer] if len(splits) < n_folds else []


def after_first(data: Dataset, count: int) -> np.ndarray:
    """A mask of the rows that follow the first `count` of their class."""
    if data.schema.classes is None or data.groups is not None or count < 1:
        raise InputError("--train-per-class needs a count of at least 1, classes, and no --groups")
    is_later = pd.Series(data.y).groupby(data.y).cumcount().to_numpy() >= count
    if not is_later.any():
        raise InputError(f"no class has more than {count} rows, so none would be left to test")
    return is_later


def assign_folds(
    data: Dataset, units: np.ndarray, n_folds: int, seed: int
) -> tuple[np.ndarray, list[str]]:
    """The fold that validates each row, and notices if there are fewer folds than asked."""
    units, notices = pd.factorize(units)[0], []
    is_used = np.ones(len(data), bool)
    smallest, limit = "the data", min(units.max() + 1, len(data) // 2)  # r2 needs two rows
    if data.schema.classes is not None:
        sizes = pd.Series(units).groupby(data.y).nunique()
        if len(lone := sizes.index[sizes < 2]):
            if (sizes >= 2).sum() < 2:
                raise InputError(
                    f"class {listing(lone)} has one distinct row or group to train on, "
                    "and cross-validation needs two"
                )
            notices.append(f"class {listing(lone)} has one row or group: trained on, not validated")
            is_used = ~np.isin(units, units[np.isin(data.y, lone)])
            sizes = pd.Series(units[is_used]).groupby(data.y[is_used]).nunique()
        smallest, limit = f"class {listing([sizes.idxmin()]) if len(sizes) else ''}", sizes.min()
    if not limit >= 2:
        raise InputError(f"{smallest} has too few distinct rows or groups for cross-validation")
    if limit < n_folds:
        notices.append(f"using {limit} folds: {smallest} has {limit} rows or groups to train on")
    folds = np.full(len(data), NEVER_VALIDATED)
    used = data if is_used.all() else data.take(np.flatnonzero(is_used))
    folds[is_used] = _deal(used, pd.factorize(units[is_used])[0], int(min(n_folds, limit)), seed)
    return folds, notices


def _deal(data: Dataset, units: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    strata, options = _strata(data, units), {"shuffle": True, "random_state": seed}
    is_regression = data.schema.classes is None
    by_row = data.groups is not None and len(strata) <= _MOST_GROUPS_TO_BALANCE
    if by_row:
        splitter = (GroupKFold if is_regression else StratifiedGroupKFold)(n_folds, **options)
        splits = splitter.split(units, data.y, units)
    else:
        splitter = (KFold if is_regression else StratifiedKFold)(n_folds, **options)
        splits = splitter.split(strata, strata)
    folds = np.empty(len(units if by_row else strata), int)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # that was dealt with
        for fold, (_, validation) in enumerate(splits):
            folds[validation] = fold
    return folds if by_row else folds[units]


def by_splitter(data: Dataset, splitter: Any) -> list[Split]:
    """The folds that one of scikit-learn's splitters makes of the training rows."""
    try:
        found = list(
            splitter.split(data.X, data.y, *([] if data.groups is None else [data.groups]))
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"cv cannot split the training rows ({describe(error)})") from error
    if len(found) < 2:
        raise InputError(f"cross-validation needs at least 2 folds, but cv gave {len(found)}")
    rows = np.arange(len(data))
    splits = [(rows[train], rows[validation]) for train, validation in found]
    if data.groups is not None and any(
        set(data.groups[a]) & set(data.groups[b]) for a, b in splits
    ):
        raise InputError("cv puts a group on both sides of a fold: use GroupKFold or its like")
    return splits


def as_splits(folds: np.ndarray) -> list[Split]:
    """Training and validation rows for each fold, as scikit-learn's `cv` takes them."""
    numbers = np.unique(folds[folds != NEVER_VALIDATED])
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in numbers]
