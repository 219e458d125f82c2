from tuner import Real, optimize
from tuner.optimizers import Outcome


def test_tpe_turns_away_from_pruned_trials():
    def objective(params):
        is_hopeless = params["x"] > 0.5
        return Outcome(tie_break=-0.1, status="pruned") if is_hopeless else params["y"]

    space = {"x": Real(0, 1), "y": Real(0, 1)}
    statuses = optimize(objective, space, optimizer="tpe", n_trials=80).trials["status"]
    assert (statuses[20:] == "pruned").mean() < 0.3
