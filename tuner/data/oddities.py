"""Rows and cells of a training table that would spoil a result in silence."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from tuner.cell_text import is_number
from tuner.data.dataset import Dataset
from tuner.data.raw import RawTable
from tuner.data.texts import Texts

_SUMMARY = (
    r"(?i)^((grand|sub)[ -]?)?(totale?s?|sum|summe|gesamt|合计|总计|合計|average|avg|mean):?$"
)
_COLUMNS_TO_ADD = 30
_EXTREME_WIDTHS = 50  # of the range that holds nine in ten of a column's values
_SAMPLE_ROWS = 1000
_LEAST_UNUSUAL_ROWS = 5


def summary_rows(table: RawTable, also: str) -> list[int]:
    """Rows that hold the sum or the mean of the others and say so, or their sum in two columns.

    The first few columns are added up, and the one called `also`.
    """
    if table.is_matrix:
        return []
    labelled, numbers = set(), []
    for name in {*list(table.columns)[:_COLUMNS_TO_ADD], also}:
        cells = table.columns[name]
        if isinstance(cells, Texts):
            last = [
                row for row in range(max(0, len(cells) - 5), len(cells)) if cells.codes[row] >= 0
            ]
            once = [row for row in last if cells.counts[cells.codes[row]] == 1]
            labelled |= {
                r for r in once if re.match(_SUMMARY, cells.values[cells.codes[r]].as_py())
            }
            if not any(map(is_number, cells.values[:3].to_pylist())):
                continue
            cells = cells.per_row(cells.numbers(table.decimal), np.nan)
        if cells.dtype.kind in "iuf":
            numbers.append(cells)
    found: Counter[int] = Counter()
    for cells in numbers:
        others = np.delete(cells, list(labelled)) if labelled else cells
        if len(others) <= 8 or not 0 < (top := np.fmax.reduce(others)) < np.inf:
            continue
        total = total if (total := others.sum()) == total else np.nansum(others)
        for row in labelled:
            mean = total / np.count_nonzero(others == others)
            if np.isclose(cells[row], [total, mean], rtol=0.01, atol=0).any():
                found[row] = 2
        if abs(total - 2.0 * top) < 1e-3 * top and np.count_nonzero(others > 0) > 8:
            found[int(np.argmax(cells == top))] += 1
    return sorted(row for row, count in found.items() if count > 1)


def extreme_cells(data: Dataset) -> list[str]:
    """Notices of numbers such as -9999, which are more often codes or slips than measurements."""
    numbers = data.X.select_dtypes("number")
    sample = np.sort(numbers.iloc[:: max(1, len(data) // _SAMPLE_ROWS)].to_numpy(), axis=0)
    n_filled, columns = np.count_nonzero(sample == sample, axis=0), np.arange(sample.shape[1])
    low, high = sample[n_filled // 20, columns], sample[n_filled - 1 - n_filled // 20, columns]
    reach = np.where(high > low, _EXTREME_WIDTHS * (high - low), np.inf)
    low, high, notices = low - reach, high + reach, []
    if data.schema.classes is None:
        target = np.quantile(data.y, [0.05, 0.95])
        far = _EXTREME_WIDTHS * np.ptp(target) or np.inf
        notices += _named(data, data.schema.target, data.y, target[0] - far, target[1] + far)
    for n in np.flatnonzero((numbers.min().to_numpy() < low) | (numbers.max().to_numpy() > high))[
        :3
    ]:
        notices += _named(data, numbers.columns[n], numbers.iloc[:, n].to_numpy(), low[n], high[n])
    return notices


def _named(data: Dataset, name: str, values: np.ndarray, low: float, high: float) -> list[str]:
    rows = np.flatnonzero((values < low) | (values > high))
    cells = ", ".join(f"{values[row]:g} in row {data.ids[row] + 1}" for row in rows[:4])
    more = f" and {len(rows) - 4} more" if len(rows) > 4 else ""
    advice = "empty any that are no measurements"
    return [f"{name!r} has extreme cells, {cells}{more}: {advice}"] if len(rows) else []


def leaks(data: Dataset) -> list[str]:
    """The columns that give the target by themselves: rows that are close in one agree on it."""
    if not isinstance(data.X, pd.DataFrame) or len(data) < 30 or data.X.shape[1] < 2:
        return []
    turns, is_quantity = np.random.default_rng(0).random(len(data)), data.schema.classes is None
    if not is_quantity:  # classes come up equally often: a row or two may lie apart by chance
        codes = pd.factorize(data.y)[0]
        counts = np.bincount(codes)
        turns *= counts[codes]
        if len(data) - counts.max() < _LEAST_UNUSUAL_ROWS:
            return []
    rows = np.argsort(turns)[:_SAMPLE_ROWS]
    X = data.X.iloc[rows]
    X = X.assign(**{name: X[name].cat.codes for name in data.schema.text_features}).to_numpy(float)
    y = pd.Series(data.y[rows]).rank().to_numpy() if is_quantity else pd.factorize(data.y[rows])[0]
    order = np.argsort(X, axis=0, kind="stable")
    steps = np.diff(y[order], axis=0)
    differs = np.square(steps) if is_quantity else steps != 0
    chance = 2 * y.var() if is_quantity else 1 - np.square(np.bincount(y) / len(y)).sum()
    # With few values, only rows of equal value need agree. With many, classes have borders.
    is_tied = np.diff(np.take_along_axis(X, order, axis=0), axis=0) == 0
    tied = (differs * is_tied).sum(axis=0) / is_tied.sum(axis=0).clip(min=1)
    untied = (differs.sum(axis=0) - (0 if is_quantity else y.max())) / len(y)
    share = np.where(is_tied.mean(axis=0) > 0.5, tied, untied)
    return data.X.columns[share < (0.002 if is_quantity else 0.02) * chance].tolist()
