"""What a column of the training table becomes, and how the user overrules that."""

import numpy as np
import pandas as pd
import pytest

from tuner import InputError, predict
from tuner.data import load_data

N = 200
RANDOM = np.random.default_rng(0)
BASE = pd.DataFrame({"x": RANDOM.normal(size=N).round(2), "label": RANDOM.choice(["a", "b"], N)})
DISTINCT = RANDOM.choice(np.arange(1000, 90000), N, replace=False)


@pytest.fixture
def saved(tmp_path):
    def saved(table, name="t.csv"):
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return saved


def kind_of(data, name):
    column = next(column for column in data.schema.columns if column.name == name)
    return column.type if column.role == "feature" else column.role


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("price", np.sort(DISTINCT), "number"),
        ("dose", 5 * np.arange(N), "number"),
        ("store_id", RANDOM.integers(1, 5, N), "number"),
        ("NO", RANDOM.integers(0, 100, N), "number"),
        ("Index", RANDOM.integers(0, 5, N), "number"),
        ("fertilizer", RANDOM.choice(["10-10-10", "5-10-5", "12-12-12"], N), "category"),
        ("zip", RANDOM.choice(["60600", "75608", "00316"], N), "category"),
        ("percent", [f"{n % 150:03}" for n in DISTINCT], "number"),
        ("remark", ["checked"] * N, "unused"),
        ("doors", RANDOM.choice(["2", "3", "5more"], N), "category"),
        ("PatientNo", DISTINCT, "identifier"),
        ("n", np.arange(N), "identifier"),
        ("seen", pd.date_range("2020-01-01", periods=N).strftime("%d %B %Y"), "date"),
    ],
)
def test_a_role_does_not_depend_on_the_order_of_rows(saved, name, cells, kind):
    table = pd.concat([pd.DataFrame({name: cells}), BASE], axis=1)
    for rows in (table, table.sample(frac=1, random_state=0), table.sort_values(name)):
        assert kind_of(load_data(saved(rows)), name) == kind


def test_overrides(saved):
    table = BASE.assign(n=np.arange(N), shop=DISTINCT % 9, badge=DISTINCT, zip="01", cost=DISTINCT)
    table = table.astype({"cost": object})
    table.loc[:2, "cost"] = "unknown"
    with pytest.raises(InputError, match=r"row 1 has 'unknown'.*--numeric"):
        load_data(saved(table))
    data = load_data(saved(table), numeric=["n", "zip", "cost"], categorical="shop", id="badge")
    kinds = [kind_of(data, name) for name in ("n", "shop", "badge", "zip", "cost")]
    assert kinds == ["number", "category", "identifier", "number", "number"]
    assert data.X["cost"].isna().sum() == 3 and "3 cell(s) of 'cost'" in str(data.notes)
    with pytest.raises(InputError, match="both --id and --numeric"):
        load_data(saved(table), id="n", numeric="n")


def test_a_category_dtype_makes_categories(tmp_path):
    table = BASE.assign(shop=pd.Categorical(DISTINCT % 30))
    table.to_parquet(tmp_path / "t.parquet")
    assert {kind_of(load_data(data), "shop") for data in (table, tmp_path / "t.parquet")} == {
        "category"
    }


def test_an_index_is_no_feature():
    table = BASE.sort_values("label").set_index(pd.Index(np.sort(DISTINCT) / 2, name="visit"))
    assert load_data(table).schema.features == ["x"]


@pytest.mark.parametrize("kind", ["code", "measure", "quantity"])
def test_a_column_that_gives_the_target_is_named_first(cli, saved, kind):
    is_a = BASE["label"] == "a"
    table = {
        "code": BASE.assign(leak=is_a * 1),
        "measure": BASE.assign(leak=is_a * 10 + RANDOM.normal(size=N)),
        "quantity": BASE.assign(label=DISTINCT, leak=np.log(DISTINCT)),
    }[kind]
    _, out, _ = cli("search", saved(table), "--trials", 2, "--no-report")
    assert out.startswith("Warning") and "'leak' alone gives the target" in out.splitlines()[0]


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer"])
def test_a_good_column_is_no_leak(run, name):
    assert run(name, trials=1)["leaks"] == []


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (RANDOM.normal(50, 15, N).round().astype(int), "regression"),
        (RANDOM.normal(size=N).round(1), "regression"),
        (RANDOM.integers(3, 9, N), "classification"),
        (np.arange(N) % 40, "classification"),
    ],
)
def test_the_task_follows_from_the_target(run, saved, target, task):
    result = run(saved(BASE.assign(label=target)), trials=1)
    assert result["task"] == task and any("--task overrides" in n for n in result["notices"])


def test_the_task_can_be_stated(run):
    table = BASE.assign(label=DISTINCT % 6)
    assert run(table, "a", task="regression", trials=1)["scoring"] == "r2"
    assert run(table, "b", scoring="neg_mean_absolute_error", trials=1)["task"] == "regression"
    with pytest.raises(InputError, match="the space is for regression"):
        run(table, space="svr", task="classification")


@pytest.mark.parametrize("labels", [[False, True], ["1", "2"], [3, 7]])
def test_labels_keep_their_type(run, tmp_path, labels):
    table = BASE.assign(label=[labels[x > 0] for x in BASE["x"].tolist()])
    run(table, trials=3, refit_all=True)
    predicted = predict(tmp_path / "run", table)["prediction"]
    assert predicted.dtype == table["label"].dtype and (predicted == table["label"]).mean() > 0.9


def test_two_spellings_of_a_letter_are_one_class(saved):
    labels = np.array(["caf\u00e9", "cafe\u0301", "tea"])[DISTINCT % 3]
    assert load_data(saved(BASE.assign(label=labels))).schema.classes == ["caf\u00e9", "tea"]


def test_extreme_cells_are_named(run):
    table = BASE.copy()
    table.loc[[6, 51], "x"] = -9999
    assert "-9999 in row 7, -9999 in row 52" in str(run(table, trials=1)["notices"])


@pytest.mark.parametrize("word", ["Total", None])
def test_a_total_row_is_left_out(saved, word):
    table = pd.DataFrame(RANDOM.uniform(5, 15, (N, 2)).round(2), columns=["a", "target"])
    table = pd.concat([table, table.sum().to_frame().T]).assign(id=[*range(N), word])
    data = load_data(saved(table))
    assert len(data) == N and "row 201: it sums up" in data.notes[0]


def test_words_for_no_value_are_one_category_unless_the_user_says_otherwise(saved):
    path = saved(BASE.assign(pain=RANDOM.choice(["Mild", "None", "NA"], N)))
    assert load_data(path).X["pain"].nunique() == 1 and "'NA', 'None'" in str(load_data(path).notes)
    assert load_data(path, categorical="pain").X["pain"].nunique() == 3


def test_spellings_of_a_word_are_one_category():
    towns = np.array(["New York", "New York", "new\u00a0york", "Aa", "AA"])[np.arange(N) % 5]
    assert set(load_data(BASE.assign(town=towns)).X["town"]) == {"New York", "Aa", "AA"}


def test_rows_of_totals_and_averages_are_neither_learnt_nor_scored(run):
    table = pd.DataFrame(RANDOM.uniform(5, 15, (N, 1)), columns=["a"]).eval("target = 2 * a")
    table = pd.concat([table, table.agg(["sum", "mean"])], ignore_index=True)
    table["name"] = [*(f"n{n}" for n in range(N)), "Total", "Average"]
    result = run(table, test=table, trials=5)
    assert result["n_train"] == result["n_test"] == N and result["test_score"] > 0.95
