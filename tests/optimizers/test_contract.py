"""What every optimizer must do."""

import math
import random

import pandas as pd
import pytest

from tuner import Choice, InputError, Integer, Real, optimize, read_trials
from tuner.optimizers import OPTIMIZERS

pytestmark = pytest.mark.parametrize("optimizer", OPTIMIZERS)
PLANE = {"x": Real(-5, 5), "y": Real(-5, 5)}


def bowl(params):
    return (params["x"] - 1) ** 2 + (params["y"] + 2) ** 2


def asked(result):
    return [trial.params for trial in result.history]


def test_seeded_distinct_and_a_prefix_of_a_longer_run(optimizer):
    short, long, other = (
        asked(optimize(bowl, PLANE, n_trials=n, optimizer=optimizer, seed=seed))
        for n, seed in ((43, 1), (70, 1), (43, 2))
    )
    assert short == long[:43] != other
    assert len({tuple(params.values()) for params in long}) == 70


def test_an_objective_that_seeds_random_changes_nothing(optimizer):
    def meddling(params):
        random.seed(1)
        return bowl(params)

    state = random.getstate()
    pure = optimize(bowl, PLANE, n_trials=70, optimizer=optimizer)
    assert random.getstate() == state
    assert asked(optimize(meddling, PLANE, n_trials=70, optimizer=optimizer)) == asked(pure)


@pytest.mark.parametrize(
    "space", [{"x": Real(0, 1)}, {"x": Real(0, 1), "y": Real(2, 2), "z": ["only"]}]
)
def test_degenerate_spaces_and_a_constant_score(optimizer, space):
    assert len(optimize(lambda params: 0, space, n_trials=70, optimizer=optimizer).history) == 70


def test_a_small_space_is_exhausted(optimizer):
    space = {"a": Integer(1, 3), "b": ["u", "v"]}
    result = optimize(lambda params: params["a"], space, n_trials=100, optimizer=optimizer)
    assert len(result.history) == 6 and "every candidate" in result.stop_reason


def test_inactive_parameters_make_no_new_candidates(optimizer):
    space = {"kernel": ["linear", "poly"], "degree": Integer(2, 4, when={"kernel": "poly"})}
    result = optimize(lambda params: -len(params), space, n_trials=50, optimizer=optimizer)
    assert len(result.history) == 4 and result.best_params == {"kernel": "linear"}


def test_starting_points(optimizer):
    options = {"direction": "minimize", "n_trials": 45, "optimizer": optimizer}
    result = optimize(bowl, PLANE, initial=[{"x": 1, "y": -2}], **options)
    assert (result.best.number, result.best_score) == (0, 0)
    with pytest.raises(InputError, match="y=9 is outside"):
        optimize(bowl, PLANE, initial=[{"x": 1, "y": 9}], **options)


def test_whole_generations_may_fail(optimizer):
    calls = iter(range(1000))

    def flaky(params):
        if next(calls) < 35 or params["x"] < -4:
            raise RuntimeError("no luck")
        return math.nan if params["y"] > 4 else -bowl(params)

    trials = optimize(flaky, PLANE, n_trials=70, optimizer=optimizer).trials
    assert set(trials["reason"][:35]) == {"RuntimeError: no luck"}
    assert len(trials) == 70 and (trials["status"] == "ok").sum() > 5


def test_choices_keep_their_types_also_after_a_resume(optimizer, tmp_path):
    values = [(10,), (10, 10), None, True, 1, "scale", {0: 1, 1: 5}]
    options = {"optimizer": optimizer, "out": tmp_path / "run", "resume": True}
    optimize(lambda params: 0, {"v": Choice(values)}, n_trials=4, **options)
    result = optimize(lambda params: 0, {"v": Choice(values)}, n_trials=20, **options)
    assert sorted(repr(params["v"]) for params in asked(result)) == sorted(map(repr, values))


def without_times(trials):
    return trials.drop(columns="seconds")


def test_steps_restrict_the_values(optimizer):
    space = {"x": Real(-0.3, 0.35, step=0.1), "n": Integer(16, 70, log=True, step=16)}
    trials = optimize(lambda p: p["x"], space, n_trials=100, optimizer=optimizer).trials
    assert len(trials) == 28 and set(trials["param_n"]) == {16, 32, 48, 64}
    assert set(trials["param_x"]) == {-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3}


def test_extras_become_columns_also_after_a_resume(optimizer, tmp_path):
    def with_facts(params):
        return bowl(params), {"side": "left" if params["x"] < 0 else "right", "seconds": 7}

    options = {"optimizer": optimizer, "out": tmp_path / "run", "resume": True}
    optimize(with_facts, PLANE, n_trials=9, **options)
    trials = optimize(with_facts, PLANE, n_trials=20, **options).trials
    assert ((trials["side"] == "left") == (trials["param_x"] < 0)).all()
    assert set(trials["extra_seconds"]) == {7} and trials["seconds"].max() < 7
    pd.testing.assert_frame_equal(without_times(trials), without_times(read_trials(options["out"])))


def two_bowls(params):
    if params["y"] > 4:
        return 0, math.nan
    return bowl(params), -((params["x"] + 1) ** 2 + params["y"] ** 2)


def test_several_objectives_and_their_resume(optimizer, tmp_path):
    options = {"direction": ["minimize", "maximize"], "optimizer": optimizer}
    if optimizer in ("aga-paper", "cmaes"):
        with pytest.raises(InputError, match="only one objective"):
            optimize(two_bowls, PLANE, **options)
        return
    whole = optimize(two_bowls, PLANE, n_trials=50, **options)
    for n_trials in (17, 50):
        resumed = optimize(
            two_bowls, PLANE, n_trials=n_trials, out=tmp_path, resume=True, **options
        )
    pd.testing.assert_frame_equal(without_times(whole.trials), without_times(resumed.trials))
    scores = {tuple(row) for row in whole.trials[["score_0", "score_1"]].dropna().to_numpy()}
    unbeaten = {
        a for a in scores if not any(b != a and b[0] <= a[0] and b[1] >= a[1] for b in scores)
    }
    front = resumed.pareto_front
    assert list(front) == ["param_x", "param_y", "score_0", "score_1"]
    assert list(zip(front["score_0"], front["score_1"], strict=True)) == sorted(unbeaten)


def test_going_on_scores_only_the_best_again_and_resumes(optimizer, tmp_path):
    options = {"direction": "minimize", "optimizer": optimizer}
    earlier = optimize(bowl, PLANE, n_trials=30, out=tmp_path / "earlier", **options)
    wider = {"x": Real(-5, 5), "y": Real(-9, 9)}
    whole = optimize(bowl, wider, n_trials=40, initial=earlier.trials, **options)
    assert [params for params in asked(whole) if params in asked(earlier)] == [earlier.best_params]
    options |= {"initial": tmp_path / "earlier", "out": tmp_path / "later", "resume": True}
    optimize(bowl, wider, n_trials=11, **options)
    assert asked(optimize(bowl, wider, n_trials=40, **options)) == asked(whole)


def test_going_on_with_another_function_trusts_no_score(optimizer):
    options = {"direction": "minimize", "optimizer": optimizer, "n_trials": 30}
    earlier = optimize(bowl, PLANE, **options)
    later = optimize(lambda params: bowl(params) + 1, PLANE, initial=earlier, **options)
    best = sorted(earlier.history, key=lambda trial: trial.score)[:4]
    assert asked(later)[:4] == [trial.params for trial in best]
