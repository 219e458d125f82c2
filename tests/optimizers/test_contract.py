"""What every optimizer must do."""

import math
import random

import pytest

from tuner import Choice, InputError, Integer, Real, optimize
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
