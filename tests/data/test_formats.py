"""Files beyond the everyday CSV."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file, load_iris

from tuner import InputError
from tuner.data import load_data, load_like

X, y = load_iris(return_X_y=True)


def test_a_column_has_one_reading_however_late_its_words_come(tmp_path):
    codes = ["01", "02"] * 200_000 + ["A", "B"] * 40_000
    pd.DataFrame({"code": codes, "label": [0, 1] * 240_000}).to_csv(tmp_path / "t.csv", index=False)
    assert load_data(tmp_path / "t.csv").X["code"].tolist() == codes


def test_numbers_are_read_exactly(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 20, 2000)
    pd.DataFrame({"x": values, "label": [0, 1] * 1000}).to_csv(tmp_path / "t.csv", index=False)
    assert load_data(tmp_path / "t.csv").X["x"].tolist() == values.tolist()


def test_libsvm_with_query_ids(tmp_path):
    dump_svmlight_file(
        X, y, str(tmp_path / "t.svm"), query_id=np.arange(150) // 10, zero_based=False
    )
    data = load_data(tmp_path / "t.svm", groups="qid")
    assert (
        data.X.to_numpy() == pytest.approx(X)
        and (data.y == y).all()
        and len(set(data.groups)) == 15
    )


def test_times_of_day_are_not_libsvm(tmp_path):
    rows = [f"01.02.2024 {hour}:00;0.{hour};{'xy'[hour % 2]}" for hour in range(24)]
    (tmp_path / "t.csv").write_text("\n".join(["time;a;label", *rows]))
    assert list(load_data(tmp_path / "t.csv").X) == ["time (hour)", "a"]


def test_very_wide_lines(tmp_path):
    values = np.random.default_rng(0).normal(size=(12, 8300))
    table = pd.DataFrame(values).add_prefix("ENSG00000000000").assign(label=[0, 1] * 6)
    table.to_csv(tmp_path / "genes.csv", index=False)
    np.savetxt(tmp_path / "genes.txt", table)
    for name in ("genes.csv", "genes.txt"):
        assert (load_data(tmp_path / name).X.to_numpy() == values).all()


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "Orléans"), ("gbk", "健康"), ("utf-16", "é")]
)
def test_another_encoding(cli, patients, encoding, word):
    patients.replace({"ill": word}).to_csv("t.csv", index=False, encoding=encoding)
    assert "--encoding" in cli("search", "t.csv")[2]
    cli("search", "t.csv", "--encoding", encoding, "--trials", 2, "--out", "run", "--no-report")
    assert f",{word}," in cli("predict", "run", "t.csv", "--encoding", encoding)[1]


def test_a_later_sheet(patients, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["A study"]}).to_excel(book, sheet_name="Cover", index=False)
        patients.to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(InputError, match="--sheet chooses from 'Cover', 'Data'"):
        load_data(tmp_path / "t.xlsx")
    assert len(load_data(tmp_path / "t.xlsx", sheet="data")) == 160


def test_merged_and_uncalculated_cells_are_named(patients, tmp_path):
    patients.to_excel(path := tmp_path / "t.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("C2:C5")
    book.save(path)
    data = load_data(path)
    assert set(data.X["ward"][:4]) == {patients["ward"][0]} and "'C2:C5'" in data.notes[0]
    book.active["B9"] = "=A9/10"
    book.save(path)
    with pytest.raises(InputError, match="formula in 'B9' was never calculated"):
        load_data(path)


ARFF = """% A comment
@RELATION weather
@attribute 'wind speed' numeric
@attribute sky {sunny, 'très nuageux'}
@attribute floor {1,2}
@attribute id string
@attribute play {yes, no}
@data
1.5,sunny,1,a,yes
% Another
?,'très nuageux',2,b,no
3,?,2,c,no
"""
KEEL = """@relation weather
@attribute play{yes,no}
@attribute wind real [1.5, 3.0]
@attribute sky {sunny, cloudy}
@attribute floor {1,2}
@inputs wind, sky, floor
@outputs play
@data
yes, 1.5, sunny, 1
no, <null>, cloudy, 2
no, 3, <null>, 2
"""


@pytest.mark.parametrize(
    ("name", "text", "wind", "sky"),
    [("t.arff", ARFF, "wind speed", "très nuageux"), ("t.dat", KEEL, "wind", "cloudy")],
)
def test_declared_attributes(tmp_path, name, text, wind, sky):
    (tmp_path / name).write_text(text, "utf-8")
    data = load_data(tmp_path / name)
    assert list(data.X) == [wind, "sky", "floor"] and data.y.tolist() == ["yes", "no", "no"]
    cells = data.X.astype(object).fillna(0).to_numpy().tolist()
    assert cells == [[1.5, "sunny", "1"], [0, sky, "2"], [3, 0, "2"]]


def test_compressed_text_and_parquet_of_several_parts_or_levels(patients, tmp_path):
    patients.to_csv(tmp_path / "t.csv.gz", index=False)
    patients.to_parquet(tmp_path / "parts", partition_cols=["ward"])
    named = patients.rename(index="row {}".format)  # pyarrow 17 cannot write a range as a level
    named.rename_axis("n").set_index("ward", append=True).to_parquet(tmp_path / "levels.parquet")
    for name, options in (
        ("t.csv.gz", {}),
        ("parts", {}),
        ("levels.parquet", {"categorical": "ward"}),
    ):
        data = load_data(tmp_path / name, **options)
        assert (
            data.X.groupby("ward", observed=True)["age"].sum().to_dict()
            == patients.groupby("ward")["age"].sum().to_dict()
        )


def test_columns_of_two_levels():
    table = pd.DataFrame(X, columns=pd.MultiIndex.from_product([["sepal", "petal"], ["l", "w"]]))
    table["label"] = y
    assert load_data(table).schema.features == ["sepal l", "sepal w", "petal l", "petal w"]


def test_a_matlab_file_with_an_unrelated_object(tmp_path):
    savemat(tmp_path / "t.mat", {"X": X, "y": y})
    # What MATLAB writes for a table or a string: a matrix of the opaque class 17, without a name.
    opaque = np.array([14, 16, 6, 8, 17, 0], "<u4").tobytes()
    with (tmp_path / "t.mat").open("ab") as file:
        file.write(opaque)
    assert (load_data(tmp_path / "t.mat").X.to_numpy() == X).all()


def test_libsvm_files_that_count_differently_are_refused(tmp_path):
    for name, is_zero_based in (("zero", True), ("one", False)):
        dump_svmlight_file(X, y, str(tmp_path / name), zero_based=is_zero_based)
    for model, new in (("zero", "one"), ("one", "zero")):
        with pytest.raises(InputError, match="its indices start at"):
            load_like(tmp_path / new, load_data(tmp_path / model).schema)


def test_limits_count_the_values_that_a_search_would_hold(run):
    wide = sparse.random_array((2000, 47_000), density=1e-4, random_state=0, format="csr")
    with pytest.raises(InputError, match="sparse features exceed the limit"):
        load_data((wide, np.arange(2000) % 2))
    cells = np.random.default_rng(0).integers(5000, size=(100_000, 8))
    table = pd.DataFrame(cells).add_prefix("c").astype("category").assign(label=cells[:, 0] % 2)
    with pytest.raises(InputError, match="4,000 encoded features exceed the limit"):
        run(table, space="gaussian")
