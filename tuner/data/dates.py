"""Dates in their usual spellings, and the calendar features that they give."""

import warnings
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from tuner.data.texts import Texts

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_SPELLINGS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})",
    r"\d{4}-(0\d|1[012])",
    rf"(\d\d?\w?\w?[-/. ]+)?{_MONTH}[-/, ]+\d{{2,4}}",
    rf"{_MONTH} \d\d?\w?\w?,? \d{{2,4}}",
    r"\d{4}年\d+月\d+日",
)
LOOKS_LIKE_DATE = rf"(?i)^([a-z]+,? )?({'|'.join(_SPELLINGS)})([T, ]+\d.*)?$"
_DAY_OR_MONTH = r"^(?:[A-Za-z]+,? )?(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.]"
_ZONE = r"(:\d\d(\.\d+)?) ?(Z|UTC|[+-]\d\d(:?\d\d)?)$"
PARTS = ("month", "weekday", "hour")


class Order(NamedTuple):
    """Whether the day comes before the month, if the dates show it, and if they need to."""

    day_first: bool | None
    is_ambiguous: bool = False


@lru_cache(maxsize=2)
def order_of(texts: Texts) -> Order:
    found = pc.extract_regex(texts.values, _DAY_OR_MONTH).drop_null()
    if not len(found):
        return Order(None)
    first, second = (found.field(name).cast("int64").to_numpy() for name in ("first", "second"))
    if second.max() > 12:
        return Order(False)
    if first.max() > 12 or found.field("mark")[0].as_py() == ".":
        return Order(True)
    return Order(None, bool((first != second).any()))


def of_values(texts: Texts, day_first: bool | None) -> np.ndarray:
    """Each value's time on its own clock, whatever the zone, or NaT.

    `day_first` holds only if the values do not show their order themselves.
    """
    shown = order_of(texts).day_first
    return _parse(texts, bool(day_first if shown is None else shown))


@lru_cache(maxsize=2)  # a column is guessed, described and read in turn
def _parse(texts: Texts, day_first: bool) -> np.ndarray:
    values = pc.replace_substring_regex(texts.values, _ZONE, r"\1")
    if pc.string_is_ascii(values).false_count:
        values = pc.replace_substring(pc.replace_substring_regex(values, "[年月]", "-"), "日", "")
    cells = values.to_pandas()
    times = _to_times(cells, "ISO8601", False)
    times[~texts.matches(r"^\d{4}\D")] = np.datetime64("NaT")  # not 2020, nor 20200101
    if len(rest := np.flatnonzero(np.isnat(times))):
        rest = rest[texts.matches(LOOKS_LIKE_DATE)[rest]]
    if len(rest):
        # One format for all is quick. What does not follow it is read a cell at a time.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Parsing dates in")
            usual = guess_datetime_format(cells[rest[0]], dayfirst=day_first)
        for form in filter(None, [usual, "mixed"]):
            times[rest] = _to_times(cells[rest], form, day_first)
            rest = rest[np.isnat(times[rest])]
    return times


def _to_times(cells: pd.Series, form: str, day_first: bool) -> np.ndarray:
    times = pd.to_datetime(
        cells, format=form, dayfirst=day_first, errors="coerce", utc=True, cache=False
    )
    return times.dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)


def calendar_part(times: np.ndarray, part: str) -> np.ndarray:
    name = "day_of_week" if part == "weekday" else part  # stored models keep our name for it
    return getattr(pd.DatetimeIndex(times), name).to_numpy(dtype=float)
