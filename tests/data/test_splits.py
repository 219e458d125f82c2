import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuner import InputError
from tuner.data import load_data
from tuner.runs.options import Options
from tuner.runs.problem import make_problem


def problem_of(table, seed=0, groups=None, **options):
    return make_problem(load_data(table, groups=groups), None, Options(seed=seed, **options))


def table_of(*sizes):
    labels = np.repeat([f"c{n}" for n in range(len(sizes))], sizes)
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "label": labels})


@given(st.integers(0, 1000), st.booleans())
def test_copies_and_groups_stay_on_one_side(seed, has_groups):
    random = np.random.default_rng(seed)
    table = table_of(90, 60).assign(site=random.integers(60, size=150))
    table = pd.concat(
        [table, table.sample(12, random_state=seed).assign(site=np.arange(12))], ignore_index=True
    )
    table = table if has_groups else table.drop(columns="site")
    problem = problem_of(table, seed, "site" if has_groups else None)
    side = pd.Series(problem.folds, problem.train.ids).reindex(table.index, fill_value=99)
    assert side.nunique() == 6 and len(problem.train) + len(problem.test) == len(table)
    assert all(side.groupby(table[name]).nunique().max() == 1 for name in table if name != "label")


def test_the_held_out_rows_are_stratified():
    assert pd.Series(problem_of(table_of(80, 40, 8)).test.y).value_counts().tolist() == [20, 10, 2]


def test_a_coarse_table_is_split_by_row():
    table = pd.DataFrame({"a": [0, 1] * 50, "b": [0, 0, 1, 1] * 25, "label": [0, 1, 1, 0] * 25})
    assert len(problem_of(table).train.X.drop_duplicates()) == 4


def test_the_first_of_each_class_train():
    assert problem_of(table_of(5, 5), train_per_class=3).train.ids.tolist() == [0, 1, 2, 5, 6, 7]


def test_small_classes():
    problem = problem_of(table_of(40, 4, 1))
    assert problem.folds.max() == 2 and problem.folds[-1] == -1
    assert "'c2' has one row" in problem.notices[0] and "3 folds: class 'c1'" in problem.notices[1]
    with pytest.raises(InputError, match="class 'c1' has one"):
        problem_of(table_of(40, 1))
