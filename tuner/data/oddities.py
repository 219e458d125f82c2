"""Rows and cells of a training table that would spoil a result in silence."""

from collections import Counter

import numpy as np
import pandas as pd

from tuner.cells import is_number
from tuner.data.dataset import Dataset
from tuner.data.raw import RawTable
from tuner.data.texts import Texts

_TOTAL = r"(?i)^((grand|sub)[ -]?)?(totale?s?|sum|summe|gesamt|合计|总计|合計):?$"
_COLUMNS_TO_ADD = 30
_EXTREME_WIDTHS = 50  # of the range that holds nine in ten of a column's values
_SAMPLE_ROWS = 1000


def total_row(table: RawTable, target: str) -> int | None:
    """A row that holds the sum of the others: in two columns, or in one and says so."""
    sums: Counter[int] = Counter()
    for name in {*list(table.columns)[:_COLUMNS_TO_ADD], target}:
        cells = table.columns[name]
        if isinstance(cells, Texts):
            if not any(map(is_number, cells.values[:3].to_pylist())):
                continue
            numbers = cells.numbers(table.decimal)
            cells = cells.per_row(numbers, np.nan)
        if cells.dtype.kind in "iuf" and (top := np.fmax.reduce(cells)) > 0:
            total = total if (total := cells.sum()) == total else np.nansum(cells)
            if abs(total - 2.0 * top) < 1e-3 * top < np.inf and np.count_nonzero(cells > 0) > 8:
                sums[int(np.argmax(cells == top))] += 1
    for row, count in sums.most_common(1):
        texts = (cells for cells in table.columns.values() if isinstance(cells, Texts))
        if count > 1 or any(t.codes[row] >= 0 and t.matches(_TOTAL)[t.codes[row]] for t in texts):
            return row
    return None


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
    rows = np.random.default_rng(0).permutation(len(data))[:_SAMPLE_ROWS]
    X, is_quantity = data.X.iloc[rows], data.schema.classes is None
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
