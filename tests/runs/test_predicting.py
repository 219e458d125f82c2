"""A table means the same in a file and in memory, to `predict` and to the loaded model."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tuner import InputError, load_model, predict
from tuner.data import load_data


def generated(seed):
    random, n = np.random.default_rng(seed), 90
    table = pd.DataFrame({
        "order id": random.choice(10**6, n, replace=False),
        "size": random.lognormal(size=n),
        "count": random.integers(0, 9, n),
        "gappy": np.where(random.random(n) < 0.2, np.nan, random.integers(0, 50, n)),
        "cover": random.choice(["None", "Tile", "Slate", "NA", "", " thatch, old"], n),
        "code": random.choice(["01", "02", "XX"], n),
        "insured": random.random(n) < 0.5,
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 9000, n), "h"),
    })  # fmt: skip
    value = table["size"] + (table["code"] == "01") + (table["cover"] == "Tile")
    return table.assign(target=[value, value > 2, np.where(value > 2, "dear", "cheap")][seed % 3])


def forms(table, folder):
    """The table's files, and each as pandas and Polars read it."""
    table.to_csv(csv := folder / "t.csv", index=False)
    table.to_excel(xlsx := folder / "t.xlsx", index=False)
    table.to_parquet(parquet := folder / "t.parquet", index=False)
    return [
        table, table.to_dict("records"), pa.Table.from_pandas(table, preserve_index=False),
        csv, pd.read_csv(csv), pl.read_csv(csv), pl.read_csv(csv, try_parse_dates=True),
        xlsx, pd.read_excel(xlsx), pl.read_excel(xlsx),
        parquet, pd.read_parquet(parquet), pl.read_parquet(parquet), pl.scan_parquet(parquet),
    ]  # fmt: skip


@pytest.mark.parametrize("seed", range(6))
def test_every_form_of_a_table_has_the_same_roles_and_predictions(run, tmp_path, seed):
    def roles(data):
        columns = load_data(data).schema.columns
        return {c.name: (c.role, c.type, list(c.categories), list(c.parts)) for c in columns}

    table = generated(seed)
    run(forms(table, tmp_path)[3 + seed], trials=3)
    model, expected = load_model(tmp_path / "run"), predict(tmp_path / "run", table)
    assert expected["order id"].equals(table["order id"]) and expected["prediction"].nunique() > 1
    mixed = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    expected = expected.loc[mixed.index].drop(columns="id").reset_index(drop=True)
    for data in forms(mixed, tmp_path):
        assert roles(data) == roles(table)
        found = predict(tmp_path / "run", data).drop(columns="id").reset_index(drop=True)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-5)
        if not hasattr(data, "exists"):
            assert model.predict(data).tolist() == found["prediction"].tolist()


def test_a_row_out_for_each_record_in(patient_run, tmp_path):
    text = "age,dose,ward\n88,9,east\nNA,NA,NA\n\n21,1,west\n,,\n88,9,east\nNA,NA,NA\n,,\n,,\n\n"
    (tmp_path / "t.csv").write_text(text)
    table = predict(patient_run, tmp_path / "t.csv")
    assert table["id"].tolist() == list(range(6))
    assert table["prediction"][[0, 2, 4]].tolist() == ["ill", "well", "ill"]
    assert len(predict(patient_run, pd.read_csv(tmp_path / "t.csv"))) == 8


def test_identifiers_go_through(patient_run, patients, tmp_path):
    (tmp_path / "t.csv").write_text("id,age,dose,ward,case_no\n7,88,9,east,007\n9,21,1,west,\n")
    table = predict(patient_run, tmp_path / "t.csv")
    assert list(table)[:3] == ["id", "case_no", "prediction"]
    assert table["id"].tolist() == [7, 9] and table["case_no"][0] == "007"
    rows = patients[:3].set_index(pd.Index(["x", "y", "z"], name="bed"))
    table = predict(patient_run, rows)
    assert table["bed"].tolist() == table.index.tolist() == ["x", "y", "z"]
    assert predict(patient_run, patients[50:53]).index.tolist() == [50, 51, 52]


def test_held_out_predictions_have_the_users_identifiers(run, patients, tmp_path):
    table = patients.assign(id=[f"p{n}" for n in range(160)])
    run(table, trials=1)
    stored = pd.read_csv(tmp_path / "run/predictions.csv")
    assert table.set_index("id")["label"][stored["id"]].tolist() == stored["truth"].tolist()


def test_codes_and_blanks_survive_pandas(run, tmp_path):
    codes = np.random.default_rng(0).choice(["01", "02", "03", "XX"], 120)
    table = pd.DataFrame({"code": codes, "x": np.linspace(0, 1, 120), "label": codes == "02"})
    run(table, trials=5)
    (tmp_path / "t.csv").write_text("code,x\n02, \n01,?\n02,0.5\n03,0.5\n")
    expected = [True, False, True, False]
    assert (
        load_model(tmp_path / "run").predict(pd.read_csv(tmp_path / "t.csv")).tolist() == expected
    )
    assert predict(tmp_path / "run", tmp_path / "t.csv")["prediction"].tolist() == expected


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("ward", lambda cells: cells.str[0]),
        ("ward", lambda cells: cells.factorize()[0]),
        ("age", lambda cells: cells * 365),
        ("age", lambda cells: cells / 1000),
    ],
)
def test_a_column_unlike_its_training_cells_is_refused(run, patient_run, patients, column, change):
    changed = patients.assign(**{column: change(patients[column])})
    message = f"column '{column}' is unlike the training data"
    for attempt in (
        lambda: predict(patient_run, changed),
        lambda: load_model(patient_run).predict(changed),
        lambda: run(patients, test=changed),
    ):
        with pytest.raises(InputError, match=message):
            attempt()
    few = pd.concat([patients, changed[:2]])
    assert predict(patient_run, few).attrs["notes"][0].startswith(f"2 cell(s) of '{column}'")
    with pytest.warns(UserWarning, match="1 cell"):
        assert len(load_model(patient_run).predict(changed[:1])) == 1


def test_a_drifting_year_is_not_refused(run, patients, tmp_path):
    run(patients.assign(year=2019 + np.arange(160) % 2), trials=1)
    assert predict(tmp_path / "run", patients.assign(year=2040)).attrs["notes"] == []


def test_labels_in_another_spelling_do_not_block_predictions(run, patients, tmp_path):
    patients.to_csv(tmp_path / "t.data", index=False, header=False)
    patients.assign(label=patients["label"] + ".").to_csv(
        tmp_path / "t.test", index=False, header=False
    )
    run(tmp_path / "t.data", trials=1)
    table = predict(tmp_path / "run", tmp_path / "t.test")
    assert len(table) == 160 and "labels 'ill.', 'well.' are taken" in table.attrs["notes"][0]
    patients.assign(label="other").to_csv(tmp_path / "t.test", index=False, header=False)
    assert "'other', unknown" in predict(tmp_path / "run", tmp_path / "t.test").attrs["notes"][0]


def test_columns_go_by_position_only_where_that_is_safe(run, tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 3))
    run((X, X[:, 0] > 0), "arrays", trials=3)
    with pytest.raises(InputError, match="4 columns and no matching header"):
        predict(tmp_path / "arrays", pd.DataFrame(X).add_prefix("c").assign(more=0))
    frame = pd.DataFrame(X)
    run((frame, X[:, 0] > 0), "frame", trials=3)
    assert predict(tmp_path / "frame", frame[[2, 1, 0]]).equals(predict(tmp_path / "frame", frame))


def test_a_refit_on_all_rows_knows_the_test_files_categories(run, patients, tmp_path):
    test = patients[:40].assign(ward=["south"] * 10 + ["east"] * 30)
    run(patients, test=test, refit_all=True, trials=1)
    assert predict(tmp_path / "run", test[:10]).attrs["notes"] == []
