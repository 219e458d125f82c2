import itertools
import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import parallel_config
from threadpoolctl import threadpool_info

from tuner import InputError, Integer, Real, optimize

LINE = {"x": Real(0, 1)}


def log_of(**options):
    def uneven(params):
        time.sleep(0.004 * (params["x"] * 1000 % 1))
        return -abs(params["x"] - 0.3)

    return optimize(uneven, LINE, n_trials=50, **options).trials.drop(columns="seconds")


@pytest.mark.parametrize("scores", list(itertools.permutations([0.9, 0.5, math.nan])))
def test_nan_never_wins(scores):
    assert optimize(lambda p: scores[p["n"]], {"n": Integer(0, 2)}).best_score == 0.9


def test_no_score_at_all_shows_the_first_cause():
    with pytest.raises(InputError, match="ZeroDivisionError"):
        optimize(lambda params: 1 / 0, LINE, n_trials=5)
    with pytest.raises(InputError, match="the score is nan"):
        optimize(lambda params: math.nan, LINE, n_trials=5)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_two_jobs_give_the_log_of_one_on_one_thread_each(backend):
    def threads(params):
        import numpy  # noqa: F401

        return max(pool["num_threads"] for pool in threadpool_info())

    before = threadpool_info()
    with parallel_config(backend=backend):
        assert log_of(n_jobs=2).equals(log_of(n_jobs=1))
        assert optimize(threads, LINE, n_trials=6, n_jobs=2).best_score == 1
    assert threadpool_info() == before


def test_nested_and_concurrent_searches_keep_their_own_results():
    alone, inner = log_of(), []

    def outer(params):
        inner.append(log_of())
        return -abs(params["x"] - 0.3)

    nested = optimize(outer, LINE, n_trials=3).trials
    with ThreadPoolExecutor(2) as pool:
        inner += pool.map(lambda _: log_of(), range(2))
    assert all(log.equals(alone) for log in inner)
    assert nested["param_x"].equals(alone["param_x"][:3])


@pytest.mark.parametrize(
    ("options", "reason", "count"),
    [
        ({"target_score": 4}, "target", 5),
        ({"patience": 3}, "no improvement", 10),
        ({"callback": lambda trial: trial.number == 1}, "callback", 2),
    ],
)
def test_stops(options, reason, count):
    calls = itertools.count()
    result = optimize(lambda params: min(next(calls), 6), LINE, **options)
    assert reason in result.stop_reason and len(result.history) == count


def test_the_time_limit():
    result = optimize(lambda params: time.sleep(0.05) or 0, LINE, n_trials=500, time_limit=0.2)
    assert "time limit" in result.stop_reason and 1 <= len(result.history) <= 5
