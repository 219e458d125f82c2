"""Samples, promotion and the time limit."""

import json
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

from tuner import (
    InputError,
    KernelSVC,
    Real,
    compare,
    load_model,
    load_space,
    predict,
    read_trials,
    stopping,
)
from tuner.runs import refitting
from tuner.runs.observer import Observer
from tuner.runs.options import Options
from tuner.runs.problem import make_problem, read_data
from tuner.runs.schedule import schedule


def table(n_rows, rare=0.3):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    signal = X["a"] * X["b"] + 0.2 * random.normal(size=n_rows)
    return X.assign(label=np.where(signal > signal.quantile(1 - rare), "yes", "no"))


def numbers(n_rows):
    return table(n_rows).drop(columns="label").rename(columns={"c": "target"})


def problem_of(data, **options):
    options = Options(**options)
    return make_problem(*read_data(data, options), options)


def test_a_sample_keeps_a_rare_class_in_every_fold():
    whole = problem_of(table(40_000, rare=0.001))
    part = whole.reduced(1000, 5, 0)
    assert len(part.train) == 1000 and (part.train.y == "yes").sum() == 30
    assert [(part.train.y[rows] == "yes").sum() for _, rows in part.splits] == [6] * 5
    assert np.isin(part.train.ids, whole.reduced(5000, 5, 0).train.ids).all()
    assert not np.array_equal(part.train.ids, whole.reduced(1000, 5, 1).train.ids)


def test_a_sample_keeps_the_shares_of_common_classes():
    assert (problem_of(table(9000)).sample(1000, 0).y == "yes").sum() == pytest.approx(300, abs=5)


def test_a_sample_keeps_groups_apart_and_time_in_order():
    data = table(6000).assign(key=np.arange(6000) // 20)
    part = problem_of(data, groups="key", target="label").reduced(500, 5, 0)
    assert all(not set(part.train.groups[a]) & set(part.train.groups[b]) for a, b in part.splits)
    part = problem_of(data, time="key", target="label").reduced(500, 2, 0)
    assert all(part.train.times[a].max() < part.train.times[b].min() for a, b in part.splits)
    assert part.splits[-1][1][-1] == 499


@pytest.mark.parametrize(
    ("n_rows", "sample", "sizes"),
    [
        (5000, None, [3750]),
        (8000, None, [2500, 6000]),
        (80_000, None, [2500, 20_000, 60_000]),
        (200_000, None, [2500, 20_000, 80_000]),
        (8000, "all", [6000]),
        (8000, 10**6, [6000]),
        (1000, 200, [200, 750]),
    ],
)
def test_the_sizes_follow_from_the_data(n_rows, sample, sizes):
    rounds = schedule(problem_of(table(n_rows)), Options(sample=sample, ensemble=1))
    assert [one.n_rows for one in rounds] == sizes


def test_the_winner_is_chosen_among_the_promoted_and_scored_on_all_rows(run, tmp_path):
    data = table(800)
    result = run(data, space="gaussian", sample=150, trials=24)
    trials = read_trials(tmp_path / "run")
    assert trials["rows"].tolist() == [150] * 24 + [600] * 6 and result["n_trials"] == 24
    first, promoted = trials[:24], trials[24:]
    assert set(promoted["promoted_from"]) == set(
        first.sort_values(["score", "tie_break"])["number"][-6:]
    )
    assert result["cv_score"] == promoted["score"].max() == trials["score"][result["best_trial"]]
    folds = pd.read_csv(tmp_path / "run/folds.csv")
    rows, numbers = data.iloc[folds["id"]], folds["fold"]
    splits = [(np.flatnonzero(numbers != n), np.flatnonzero(numbers == n)) for n in range(5)]
    model = load_space("gaussian").build(result["best_params"])
    expected = cross_val_score(model, rows[["a", "b", "c"]], rows["label"], cv=splits).mean()
    assert result["cv_score"] == pytest.approx(expected, abs=0.004)


def test_workers_and_resuming_do_not_change_a_sampled_search(run, tmp_path):
    data, options = table(800), {"trials": 30, "sample": 150}
    whole = run(data, "whole", jobs=1, **options)
    run(data, "parts", jobs=2, **options | {"trials": 9})
    parts = run(data, "parts", jobs=2, trials=30, resume=True)  # it remembers its sample
    logs = [read_trials(tmp_path / name).drop(columns="seconds") for name in ("whole", "parts")]
    pd.testing.assert_frame_equal(*logs)
    assert parts["test_score"] == whole["test_score"]
    before = read_trials(tmp_path / "parts")
    run(data, "parts", trials=30, resume=True)
    pd.testing.assert_frame_equal(read_trials(tmp_path / "parts"), before)  # timings too
    with pytest.raises(InputError, match="sample changed"):
        run(data, "parts", trials=30, resume=True, sample=200)


@pytest.mark.parametrize(
    "options", [{}, {"scoring": "neg_log_loss"}, {"scoring": "f1", "ensemble": 3}], ids=str
)
def test_a_large_table_gets_cells_that_are_saved_and_reported(run, tmp_path, options):
    data = table(7000)
    result = run(data, trials=6, report=True, **options)
    assert result["n_searched"] == 2500 and result["accuracy"] > 0.9
    assert result["n_cells"] == 2 or len(result["ensemble"]) > 1
    held_out = pd.read_csv(tmp_path / "run/predictions.csv")
    again = predict(tmp_path / "run", data.iloc[held_out["id"]])
    assert again["prediction"].tolist() == held_out["prediction"].tolist()
    assert "5,250 rows" in (tmp_path / "run/report.html").read_text()


def test_a_comparison_samples_and_resumes(tmp_path):
    options = {"spaces": ["gaussian"], "repeats": 2, "trials": 8, "sample": 100, "jobs": 1}
    first = compare(table(400), out=tmp_path, report=False, **options).runs
    again = compare(table(400), out=tmp_path, report=False, resume=True, **options).runs
    assert (first["status"] == "ok").all() and first["cv_score"].equals(again["cv_score"])


@pytest.mark.parametrize("sample", ["some", "5", "-3"])
def test_a_bad_sample_is_refused(cli, sample):
    status, _, notices = cli("search", "iris", "--sample", sample)
    assert status == 2 and "--sample must be a whole number" in notices


class Slow(RegressorMixin, BaseEstimator):
    """It takes so many seconds for each row, and can be asked to stop."""

    def __init__(self, level=0.0, pace=1e-4, fails_on=0):
        self.level, self.pace, self.fails_on = level, pace, fails_on

    def fit(self, X, y):
        if len(y) == self.fails_on:
            raise ValueError("not these rows")
        end, self.n_rows_ = time.monotonic() + self.pace * len(y), len(y)
        while time.monotonic() < end:
            time.sleep(0.01)
            stopping.check()
        return self

    def predict(self, X):
        return np.full(len(X), self.level)


def test_the_time_limit_cuts_short_the_trials_the_promotions_and_the_final_fit(run, tmp_path):
    """Without it, one fit on all rows would take 15 seconds."""
    data = numbers(100_000)
    space = (Slow(pace=2e-4), {"level": Real(-1, 1)})
    result = run(data, space=space, sample=200, trials=10**5, time_limit=6, jobs=1)
    assert result["stop_reason"] == "the time limit was reached"
    assert result["n_fitted"] == load_model(tmp_path / "run", trust=True)[-1].n_rows_ < 75_000
    assert any("fitted on only" in notice for notice in result["notices"])
    assert json.loads((tmp_path / "run/result.json").read_text())["n_scored"] < 75_000


@pytest.mark.parametrize("limit", [10, 20, 25, 40, 10_000])
def test_a_fit_that_is_slower_than_its_sample_promised_loses_few_rows(monkeypatch, limit):
    """On a simulated clock, where all 225,000 rows take 52 seconds and 2,500 take 0.15."""
    clock, sizes = SimpleNamespace(limit=limit, left_for_fits=limit, ends_fits=None), []

    def fit(plan, selection, size):
        clock.left_for_fits -= 0.15 * (size / 2500) ** 1.3
        sizes.append(size)

    def unless_late(call, _):
        done = call()
        return done if clock.left_for_fits >= 0 else None

    monkeypatch.setattr(refitting, "fit_selection", fit)
    monkeypatch.setattr(refitting, "unless_late", unless_late)
    monkeypatch.setattr(refitting, "time", SimpleNamespace(monotonic=lambda: -clock.left_for_fits))
    whole = SimpleNamespace(train=range(225_000), sample=lambda size, seed: size)
    plan = SimpleNamespace(whole=whole, options=SimpleNamespace(seed=0))
    most = min(225_000, 2500 * (limit / 0.15) ** (1 / 1.3))
    assert refitting.fit_in_time(plan, None, clock)[1] >= most / 2
    assert limit < 10_000 or sizes == [2500, 225_000]


def test_a_limit_that_is_too_short_still_gives_a_model(run):
    result = run(table(300), time_limit=1e-3)
    assert result["test_score"] > 0.7 and result["baselines"]["untuned boosting"] is None
    assert "untuned boosting has no score: the time limit was reached" in result["notices"]


def test_promotions_that_fail_leave_the_samples_winner(run):
    data = numbers(800)
    result = run(
        data,
        space=(Slow(pace=0, fails_on=480), {"level": Real(-1, 1)}),
        sample=200,
        trials=4,
        jobs=1,
    )
    assert result["n_scored"] == 200 and "the winner was chosen on 200 rows" in result["notices"]


class SlowIfGood(Slow):
    def fit(self, X, y):
        self.pace = 0.02 * (self.level == 0 and len(y) == 480)
        return super().fit(X, y)


def test_a_quick_candidate_does_not_win_a_round_that_the_best_did_not_finish(run):
    space = (SlowIfGood(), {"level": [0, 3, 4, 5, 6, 7, 8, 9]})
    result = run(numbers(800), space=space, sample=200, trials=8, time_limit=4, jobs=2)
    assert result["best_params"] == {"level": 0} and result["n_scored"] == 200


def test_a_time_limit_does_not_spoil_a_finished_run(run, tmp_path):
    first = run(data := table(800), sample=150, trials=8)
    model = (tmp_path / "run/model.skops").read_bytes()
    again = run(data, trials=8, resume=True, time_limit=1e-3)
    assert "earlier one is kept" in again["notices"][-1] and again["n_scored"] == 600
    assert again["baselines"] == first["baselines"]
    assert (tmp_path / "run/model.skops").read_bytes() == model


def test_a_sample_that_favours_a_rare_class_is_judged_in_the_true_shares():
    whole = problem_of(table(40_000, rare=0.005))
    part = whole.reduced(2500, 5, 0)
    assert (part.train.y == "yes").mean() > 0.04
    assert (part.validated_truth == "yes").mean() == pytest.approx(0.005, rel=0.1)
    assert (whole.sample(2500, 0).y == "yes").mean() == pytest.approx(0.005, abs=0.001)


def test_an_interrupted_promotion_gives_the_best_so_far(run):
    class Impatient(Observer):
        def phase(self, total, unit):
            if "candidates" in unit:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        run(table(800), sample=150, trials=4, observer=Impatient())
    assert len(caught.value.result.history) == 4


def test_cells_take_sparse_rows_and_say_when_they_are_capped(run):
    model = make_pipeline(KBinsDiscretizer(), KernelSVC(max_iter=50))
    data = table(6000)
    result = run(
        (data[["a", "b"]], data["label"]), space=(model, {"kernelsvc__C": [1]}), sample="all"
    )
    assert result["trial_counts"] == {"capped": 1} and result["test_score"] is not None


def test_a_leak_is_told_from_chance_for_a_very_rare_class():
    data = numbers(30_000).rename(columns={"target": "c"})
    data["label"] = data.sum(axis=1) > 5.3
    assert problem_of(data).leaks == []
    assert problem_of(data.assign(hint=data["label"] * 2.0), target="label").leaks == ["hint"]
