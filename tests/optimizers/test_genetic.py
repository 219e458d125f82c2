import pickle
import random

import numpy as np
import pytest
from scipy.stats import chisquare

from tuner import AdaptiveGA, InputError, Real, load_space, optimize
from tuner.optimizers.operators import Operators
from tuner.optimizers.paper import gene_length
from tuner.optimizers.rates import PAPER_PC, PAPER_PM

CUBE = {name: Real(-5, 5) for name in "abcd"}


def bowl(params):
    return sum((value - 1) ** 2 for value in params.values())


@pytest.mark.parametrize(
    ("fitness", "best", "mean", "pc", "pm"),
    [
        (0.9, 0.9, 0.5, 0, 0),
        (0.8, 0.9, 0.5, 0.5 * 0.1 / 0.4, 0.02 * 0.1 / 0.4),
        (0.5, 0.9, 0.5, 0.5, 0.02),
        (0.4, 0.9, 0.5, 0.9, 0.05),
        (0.7, 0.7, 0.7, 0.9, 0.05),
        (0, 0, 0, 0.9, 0.05),
    ],
)
def test_the_papers_rates(fitness, best, mean, pc, pm):
    assert (PAPER_PC(fitness, best, mean), PAPER_PM(fitness, best, mean)) == pytest.approx((pc, pm))


@pytest.mark.parametrize(
    ("shares", "expected"), [([1, 3, 6], [0.1, 0.3, 0.6]), ([0, 0], [0.5, 0.5])]
)
def test_the_wheel_draws_in_proportion(shares, expected):
    counts = np.bincount(Operators(random.Random(0)).spin(shares, 20_000))
    assert chisquare(counts, 20_000 * np.array(expected)).pvalue > 0.01


def test_the_papers_gene_lengths():
    assert [gene_length(load_space("paper")[name]) for name in ("sigma", "p", "C")] == [14, 13, 16]


@pytest.mark.parametrize("optimizer", ["aga", "aga-paper"])
@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_better_candidates_are_favoured(optimizer, direction, sign):
    result = optimize(
        lambda p: sign * bowl(p), CUBE, direction=direction, n_trials=300, optimizer=optimizer
    )
    costs = sign * result.trials["score"]
    assert costs[-60:].mean() < costs[:20].mean() / 2
    assert result.trials["pc"].nunique() > 3 and result.trials["pm"].nunique() > 3


def test_aga_is_far_ahead_of_random_search():
    aga, chance = (
        optimize(bowl, CUBE, direction="minimize", n_trials=300, optimizer=name).best_score
        for name in ("aga", "random")
    )
    assert aga < chance / 100


@pytest.mark.parametrize("optimizer", ["aga", "aga-paper"])
def test_a_narrow_range_holds_for_many_generations(optimizer):
    space = {"x": Real(0.45, 0.49), "y": Real(0.45, 0.49)}
    trials = optimize(lambda p: p["x"], space, n_trials=3000, optimizer=optimizer).trials
    assert trials["generation"].max() >= 200 and trials["param_x"].between(0.45, 0.49).all()


def test_ask_and_tell_equal_optimize_and_survive_pickling():
    ga = AdaptiveGA(CUBE, direction="minimize", seed=3, generation_size=10)
    for _ in range(10):
        candidates = ga.ask()
        ga.tell(candidates[::-1], [bowl(candidate) for candidate in candidates[::-1]])
        ga = pickle.loads(pickle.dumps(ga))
    assert (
        ga.best_params
        == optimize(
            bowl, CUBE, direction="minimize", n_trials=100, seed=3, generation_size=10
        ).best_params
    )
    with pytest.raises(InputError, match="told already"):
        ga.tell(candidates[:1], [0])


def test_inactive_genes_are_not_mutated():
    ga = AdaptiveGA(
        {"on": [False, True], "x": Real(0, 1), "y": Real(0, 1, when={"on": True})},
        generation_size=20,
    )
    first = ga.ask()
    ga.tell(first, [-candidate["on"] for candidate in first])
    inherited = {candidate.proposal.genes[2] for candidate in first}
    off = [candidate for candidate in ga.ask() if not candidate["on"]]
    assert len(off) > 4 and all(candidate.proposal.genes[2] in inherited for candidate in off)


@pytest.mark.parametrize(("size", "expected"), [(None, [6, 2, 2]), (16, [16, 16, 16])])
def test_generations_start_small_unless_a_size_is_given(size, expected):
    trials = optimize(bowl, CUBE, n_trials=150, generation_size=size).trials
    sizes = trials.groupby("generation").size().tolist()
    assert sizes[:3] == expected and max(sizes) == (size or 10)


def test_a_few_trials_find_the_two_genes_of_twelve_that_matter():
    space = {f"x{n}": Real(-5, 5) for n in range(12)}

    def cost(params):
        return (params["x3"] - 2) ** 2 + (params["x8"] + 3) ** 2

    costs = [
        optimize(cost, space, direction="minimize", n_trials=40, seed=s).best_score
        for s in range(5)
    ]
    assert np.median(costs) < 0.02  # that of 40 random draws is 0.55


@pytest.mark.parametrize("awful", [1e30, float("nan")])
def test_half_of_the_space_may_diverge_or_fail(awful):
    def cost(params):
        return awful if params["a"] + params["b"] < 0 else bowl(params)

    result = optimize(cost, CUBE, direction="minimize", n_trials=80)
    assert result.best_score < 0.5 and (result.trials["score"][20:] < 1e3).mean() > 0.7


def test_noise_choices_and_conditions_together():
    space = {
        "kind": ["a", "b", "c"],
        "size": [1, 2, 4, 8, 16, 32],
        "x": Real(-5, 5),
        "y": Real(-5, 5, when={"kind": "b"}),
    }
    rng = np.random.default_rng(0)

    def cost(params):
        return (
            (params["x"] - 2) ** 2
            + (params.get("y", 4) - 1) ** 2
            + abs(np.log2(params["size"]) - 3)
        )

    result = optimize(
        lambda p: cost(p) + 0.3 * rng.normal(), space, direction="minimize", n_trials=80
    )
    assert cost(result.best_params) < 0.5


def test_three_objectives_approach_their_known_front():
    def on_a_sphere(params):
        a, b, radius = params["a"], params["b"], 1 + (params["c"] - 1) ** 2 + (params["d"] + 2) ** 2
        return radius * np.array([np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)])

    space = CUBE | {"a": Real(0, np.pi / 2), "b": Real(0, np.pi / 2)}
    front = optimize(on_a_sphere, space, direction=["minimize"] * 3, n_trials=200).pareto_front
    radii = np.linalg.norm(front[["score_0", "score_1", "score_2"]], axis=1)
    assert (radii < 1.2).sum() > 30


def test_ask_and_tell_with_two_objectives():
    ga = AdaptiveGA({"x": Real(-5, 5)}, direction=["minimize", "minimize"])
    for _ in range(12):
        candidates = ga.ask()
        ga.tell(candidates, [(c["x"] ** 2, (c["x"] - 2) ** 2) for c in candidates])
    assert len(ga.pareto_front) > 15 and ga.pareto_front["param_x"].between(-0.2, 2.2).all()
    with pytest.raises(InputError, match="pareto_front"):
        _ = ga.best_params
