"""What `optimize` takes and gives, beside the contract of its optimizers."""

import io
import sys

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from tuner import AdaptiveGASearchCV, InputError, Integer, Real, optimize
from tuner.report import figures, write_report

LINE = {"x": Real(-5, 5)}


def peak(params):
    return -((params["x"] - 3) ** 2)


@pytest.mark.parametrize(
    ("value", "direction", "row"),
    [
        ({"score": 1, "size": np.int64(3)}, "maximize", {"score": 1, "size": 3}),
        ((1, 2, {"ok": np.True_}), ["maximize"] * 2, {"score_1": 2, "ok": True}),
        (
            (np.array([1, 2]), {"shape": (2, 3)}),
            ["maximize"] * 2,
            {"score_0": 1, "shape": "(2, 3)"},
        ),
        ([4], ["minimize"], {"score": 4}),
    ],
)
def test_what_an_objective_may_return(value, direction, row):
    trials = optimize(lambda _: value, LINE, direction=direction, n_trials=8).trials
    assert trials.iloc[-1][list(row)].to_dict() == row


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        ((1, 2), {}, r"2 score.s. for 1 direction"),
        (1, {"direction": ["minimize"] * 2}, r"1 score.s. for 2 direction"),
        ({"loss": 1}, {}, 'not a dict with a "score"'),
        (1, {"direction": ["minimize", "up"]}, "direction must be"),
        (1, {"direction": ["minimize"] * 2, "target_score": 1}, "for one objective"),
        (1, {"initial": pd.DataFrame({"param_y": [1], "score": [1]})}, "none of the parameters"),
        (1, {"initial": pd.DataFrame({"param_x": [1]})}, "need the column score"),
        (1, {"initial": "nowhere"}, "not a run folder"),
        (1, {"optimizer": "json:JSONDecoder"}, "must be a subclass"),
    ],
)
def test_mistakes_are_named(value, options, message):
    with pytest.raises(InputError, match=message):
        optimize(lambda _: value, LINE, n_trials=8, **options)


def test_earlier_scores_guide_the_first_new_trials():
    space = {name: Real(-5, 5) for name in "abcdef"}

    def cost(params):
        return sum((value - 2) ** 2 for value in params.values())

    earlier = optimize(cost, space, direction="minimize", n_trials=100, optimizer="random")
    later, afresh = (
        optimize(cost, space, direction="minimize", n_trials=12, initial=initial).best_score
        for initial in (earlier.trials, [earlier.best_params])
    )
    assert later < afresh / 2


def test_earlier_trials_are_moved_into_a_changed_space(tmp_path):
    space = LINE | {"layers": [(8,), (8, 8), None], "gone": Integer(1, 3)}
    optimize(lambda p: peak(p) + 50 * (p["layers"] == (8, 8)), space, n_trials=60, out=tmp_path)
    changed = {"x": Real(-1, 1), "layers": [None, (4,), (8, 8)], "new": Real(0, 10)}
    for initial in (tmp_path, pd.read_csv(tmp_path / "trials.csv")):
        later = optimize(peak, changed, n_trials=1, initial=initial)
        assert later.best_params == {"x": 1, "layers": (8, 8), "new": 5}


def test_going_on_within_a_list_of_dicts():
    space = [{"kind": ["a"], "x": Real(0, 1)}, {"kind": ["b"], "x": Real(2, 4), "n": Integer(1, 3)}]
    earlier = optimize(peak, space, n_trials=20)
    assert optimize(peak, space, n_trials=1, initial=earlier).best_params == earlier.best_params


def test_going_on_from_optuna():
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: peak({"x": trial.suggest_float("x", -5, 5)}), n_trials=10)
    later = optimize(peak, LINE, n_trials=1, initial=study.trials_dataframe())
    assert later.best_params == study.best_params
    halfway = study.trials_dataframe().assign(state=["PRUNED"] + ["COMPLETE"] * 9)
    halfway.loc[0, "value"] = 99
    assert optimize(peak, LINE, n_trials=1, initial=halfway).best_params == study.best_params


def test_patience_counts_from_the_last_move_of_the_front():
    scores = iter([(1, 1), (0, 2), (0, 2), (-1, 3), *[(0, 0)] * 99])
    result = optimize(lambda _: next(scores), LINE, direction=["maximize"] * 2, patience=3)
    assert len(result.history) == 7 and result.pareto_front.index.tolist() == [0, 1, 3]


def test_a_bar_in_a_log_and_none_by_default(capsys):
    optimize(peak, LINE, n_trials=9)
    assert capsys.readouterr() == ("", "")
    result = optimize(lambda p: -peak(p), LINE, direction="minimize", n_trials=9, verbose=1)
    assert capsys.readouterr().err.endswith(f"9/9 trials, best {result.best_score:.6g}\n")
    optimize(peak, LINE, verbose=1, callback=lambda trial: trial.number == 4)
    assert capsys.readouterr().err.splitlines()[-1].startswith("5/200 trials")


def test_a_bar_in_a_notebook_stays_on_one_line(monkeypatch):
    stream = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stderr", stream)
    optimize(peak, LINE, n_trials=12, verbose=True, callback=lambda trial: trial.number == 5)
    text = stream.getvalue()
    assert text.count("\n") == 1 and "\x1b" not in text
    assert text.split("\r")[-1].startswith("██████░░░░░░ 6/12 trials")


def test_the_search_estimator_has_a_bar_a_callback_and_figures(capsys):
    X, y = load_iris(return_X_y=True)
    search = AdaptiveGASearchCV(
        SVC(), {"C": Real(0.01, 100, log=True)}, cv=[(np.arange(0, 150, 2), np.arange(1, 150, 2))],
        verbose=1, callback=lambda trial: trial.number == 11, random_state=0,
    ).fit(X, y)  # fmt: skip
    assert len(search.trials_) == 12 and "1/100 trials" in capsys.readouterr().err
    sizes = [len(SVC(C=C).fit(X[::2], y[::2]).support_) for C in search.trials_["param_C"]]
    assert search.trials_["support_vectors"].tolist() == sizes
    assert figures.score_against_size(search).axes[0].lines[0].get_xdata().tolist() == sizes


def test_figures_of_a_result_in_memory_and_the_report_of_a_front(tmp_path):
    result = optimize(peak, LINE, n_trials=20)
    assert figures.progress(result).axes[0].lines[0].get_ydata()[-1] == result.best_score
    both = optimize(
        lambda p: (peak(p), p["x"]),
        LINE,
        direction=["maximize", "minimize"],
        n_trials=30,
        out=tmp_path,
    )
    drawn = figures.pareto_front(both).axes[0].lines[1]
    assert drawn.get_ydata().tolist() == both.pareto_front["score_1"].tolist()
    assert "Pareto front" in write_report(tmp_path).read_text()
    for figure in (figures.progress, figures.parameters, figures.importance):
        with pytest.raises(InputError, match="pareto_front"):
            figure(both)
