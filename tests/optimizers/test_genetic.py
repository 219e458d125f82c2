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
    ga = AdaptiveGA(CUBE, direction="minimize", seed=3)
    for _ in range(9):
        candidates = ga.ask()
        ga.tell(candidates[::-1], [bowl(candidate) for candidate in candidates[::-1]])
        ga = pickle.loads(pickle.dumps(ga))
    assert (
        ga.best_params
        == optimize(bowl, CUBE, direction="minimize", n_trials=100, seed=3).best_params
    )
    with pytest.raises(InputError, match="told already"):
        ga.tell(candidates[:1], [0])


def test_inactive_genes_are_not_mutated():
    ga = AdaptiveGA({"on": [False, True], "x": Real(0, 1), "y": Real(0, 1, when={"on": True})})
    first = ga.ask()
    ga.tell(first, [-candidate["on"] for candidate in first])
    inherited = {candidate.proposal.genes[2] for candidate in first}
    off = [candidate for candidate in ga.ask() if not candidate["on"]]
    assert len(off) > 4 and all(candidate.proposal.genes[2] in inherited for candidate in off)
