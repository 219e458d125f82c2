"""Dates, and tables whose rows have an order in time."""

import numpy as np
import pandas as pd
import pytest

from tuner import InputError
from tuner.data import load_data, load_like
from tuner.runs.options import Options
from tuner.runs.problem import make_problem, read_data

TIMES = pd.date_range("2020-01-01", periods=600, freq="17h")
AMBIGUOUS = [
    f"{d:02}/{m:02}/{y}" for y in range(2020, 2025) for m in range(1, 13) for d in range(1, 11)
]
WALKS = pd.DataFrame(
    np.random.default_rng(0).normal(size=(600, 5)).cumsum(0), columns=[*"abcd", "target"]
)


def problem_of(table, **options):
    return make_problem(*read_data(table, Options(**options)), Options(**options))


def test_unrelated_walks_score_badly_unless_shuffled(run):
    table = WALKS.assign(date=TIMES)
    result = run(table, trials=6)
    assert result["test_score"] < 0.3 and "sorted by 'date'" in str(result["notices"])
    assert run(table, "mixed", trials=6, shuffle=True)["test_score"] > 0.8


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (WALKS.assign(date=TIMES.date), {}),
        (WALKS.assign(date=TIMES.date)[::-1], {}),
        (WALKS.set_index(TIMES), {}),
        (WALKS.set_index(TIMES.to_period("h")), {}),
        (WALKS.assign(date=TIMES.astype(str)), {"drop": "date"}),
        (WALKS.assign(date=AMBIGUOUS), {"time": "date"}),
        (WALKS.assign(week=np.arange(600) // 7).sample(frac=1, random_state=0), {"time": "week"}),
    ],
)
def test_each_split_predicts_later_rows_only(table, options):
    problem = problem_of(table, **options)
    times = problem.train.times
    assert times.max() < problem.test.times.min() and abs(len(problem.test) - 150) < 7
    assert len(problem.splits) == 5 and "week" not in problem.train.X
    assert all(times[train].max() < times[later].min() for train, later in problem.splits)
    assert set(problem.test.y) <= set(WALKS["target"][440:])


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d/%m/%y %H:%M", "%d %b %Y %H:%M",
     "%B %d, %Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S+02:00", "%Y/%m/%d %H:%M", "%Y年%m月%d日 %H:%M"],
)  # fmt: skip
def test_any_spelling_gives_the_calendar(form):
    data = load_data(WALKS.assign(when=[time.strftime(form) for time in TIMES]))
    for part in ("month", "weekday", "hour"):
        assert data.X[f"when ({part})"].tolist() == getattr(TIMES, part).tolist()
    assert data.schema.time == "when"


def test_only_parts_that_vary_are_features():
    table = WALKS.assign(when=pd.date_range("2020-01-06", periods=600, freq="7D"))
    assert list(load_data(table).X) == [*"abcd", "when (month)"]


def test_an_ambiguous_date_is_read_as_in_training_or_refused():
    new = WALKS[:1].assign(when="01/02/2024")
    schema = load_data(WALKS.assign(when=TIMES.strftime("%d/%m/%Y"))).schema
    assert load_like(new, schema).X["when (month)"].tolist() == [2]
    with pytest.raises(InputError, match="'when' does not show whether the day or the month"):
        load_like(new, load_data(WALKS.assign(when=TIMES.date)).schema)


def test_classes_that_never_meet_in_time_are_refused():
    with pytest.raises(InputError, match="--shuffle"):
        problem_of(WALKS.assign(date=TIMES, target=np.arange(600) > 100))


def test_a_class_that_comes_only_in_the_last_rows(run):
    labels = np.where(np.arange(600) > 590, "new", np.where(np.arange(600) % 3, "no", "yes"))
    result = run(WALKS.assign(date=TIMES, target=labels), scoring="f1", trials=2)
    assert result["recall"]["new"] == 0
