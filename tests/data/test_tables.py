import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file, load_iris

from tuner import InputError
from tuner.data import load_data, load_like


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content, layout=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_like(path, layout) if layout else load_data(path, **options)

    return read


def assert_same(data, table):
    expected = table.drop(columns="label")
    assert data.y.tolist() == table["label"].tolist()
    assert (
        data.X.astype(object).fillna(-1).to_numpy().tolist()
        == expected.fillna(-1).to_numpy().tolist()
    )


@given(
    separator=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    header=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    title=st.sampled_from([[], [["Ward report"]], [["Ward report", "", "", ""], []]]),
    padding=st.sampled_from(["", " "]),
    gap=st.sampled_from([None, [], [""] * 4]),
    missing=st.sampled_from(["", "NA", "?", "n/a"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_everyday_saving_gives_the_same_data(
    read, patients, separator, comma, header, ending, mark, title, padding, gap, missing, quoting
):
    def cell(value):
        text = missing if pd.isna(value) else str(value)
        return padding + (text.replace(".", ",") if comma else text) + padding

    rows = [[cell(value) for value in row] for row in patients.to_numpy()]
    rows[70:70] = [] if gap is None else [gap]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([*title, *[map(cell, patients.columns)] * header, *rows])
    assert_same(read(mark + file.getvalue()), patients)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.xlsx", lambda table, path: table.to_excel(path, index=False)),
        ("t.xlsx", lambda table, path: table.to_excel(path, startrow=2, startcol=1)),
        ("t.parquet", lambda table, path: table.astype({"ward": "category"}).to_parquet(path)),
        ("t.csv", lambda table, path: table.to_csv(path)),
        ("t.csv", lambda table, path: table.to_csv(path, index_label=False)),
        ("t.txt", lambda table, path: table.to_csv(path, sep=" ", na_rep="NA", index=False)),
        ("t.CSV", lambda table, path: table.rename(columns=str.upper).to_csv(path, index=False)),
    ],
)
def test_other_formats(patients, tmp_path, name, save):
    save(patients, tmp_path / name)
    assert_same(load_data(tmp_path / name), patients)
    assert_same(load_like(tmp_path / name, load_data(patients).schema), patients)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npz", lambda X, y, path: np.savez(path, X=X, y=y)),
        ("a.mat", lambda X, y, path: savemat(path, {"fea": X, "gnd": y[:, None]})),
        ("a.svm", lambda X, y, path: dump_svmlight_file(X, y, str(path), zero_based=False)),
        ("a.svm", lambda X, y, path: dump_svmlight_file(X, y, str(path))),
        ("a.dat", lambda X, y, path: np.savetxt(path, np.column_stack([X, y]), "%8.1f")),
        ("a.txt", lambda X, y, path: np.savetxt(path, np.column_stack([X, y]))),
    ],
)
def test_arrays(tmp_path, name, save):
    X, y = load_iris(return_X_y=True)
    save(X, y, tmp_path / name)
    data = load_data(tmp_path / name)
    assert data.X.to_numpy() == pytest.approx(X) and data.y.astype(float).tolist() == y.tolist()


def test_a_libsvm_test_file_may_have_fewer_columns(read):
    layout = read("+1 1:1 3:2\n-1 2:5\n").schema
    assert read("-1 1:7\n", layout).X.to_numpy().tolist() == [[7, 0, 0]]


def test_labels_come_back_as_typed(read):
    data = read("x,label\n1.5,007\n2.5,NA\n3.5,是\n4.5,\n")
    assert data.y.tolist() == ["007", "NA", "是"] and "1 row(s) without a target" in data.notes[0]
    assert read("x,label\n1.5,0\n2.5,NA\n3.5,1\n").y.tolist() == [0, 1]


def test_identifiers_are_no_features(patients):
    count = np.random.default_rng(0).permutation(len(patients))
    more = {"PatientId": 7 * count, "case": count + 1, "name": [f"n{n}" for n in count]}
    data = load_data(patients.assign(**more))
    assert data.schema.features == ["age", "dose", "ward"] and list(data.identifiers) == [*more]


def test_columns_by_position_and_dropping(patients):
    data = load_data(patients, target="3", drop=["AGE"], groups=-1)
    assert (data.schema.target, data.schema.features, set(data.groups)) == (
        "ward",
        ["dose"],
        {"ill", "well"},
    )


def test_further_data_by_name_or_by_position(read, patients):
    layout = load_data(patients).schema
    for content in ("ward,more,DOSE,age\neast,x,2.5,30\n", "30,2.5,east\n", "30;2,5;east;ill\n"):
        assert read(content, layout).X.to_numpy().tolist() == [[30, 2.5, "east"]]
    with pytest.raises(InputError, match="lacks the column 'dose'"):
        read("age,ward\n30,east\n", layout)


ROWS = "".join(f"{n}.5,{n % 7},{'ab'[n % 2]}\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y,label\n", "no rows"),
        ("x,y,kind\n" + ROWS, "--target: 'x', 'y', 'kind'"),
        ("x,x,label\n" + ROWS, "2 columns are called 'x'"),
        ("x,y,label\n" + ROWS.replace("b", "a"), "one class only"),
        ("x,y,label\n" + ROWS + "oops,1,a\n", "'x' should hold numbers, but row 31 has 'oops'"),
        ("x,y,label\n" + ROWS + "1,two,a\n", "'y' should hold numbers"),
        ("x,y,label\n" + ROWS.replace(".5", ".5 kg"), "'x' should hold numbers"),
        ("x,y,label\n" + ROWS + "inf,1,a\n", "'x' has an infinite value in row 31"),
        ("x,y,label\n" + ROWS + '1,2,"a\n' + ROWS, "quote in row 31 is never closed"),
        ("x,y,label\n" + ROWS + "1,a\n", "line 32 has 2 cells"),
        ("x,y,label\n" + ROWS + "1,2,3,a\n", "line 32 has 4 cells"),
        ("x,label\n1.5,Yes\n2.5,yes\n3.5,no\n", "'Yes' and 'yes'"),
        (("x,y,label\n" + ROWS).encode("utf-16"), "not UTF-8.*--encoding"),
        (("x,é,label\n" + ROWS).encode("latin-1"), "not UTF-8"),
        ("1 1:1 900000000:1\n2 1:2\n", "exceed the limit"),
    ],
)
def test_the_cause_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.text('ab1.,;"\n\t :', max_size=40))
def test_junk_is_read_or_refused_cleanly(read, content):
    try:
        data = read(content)
    except InputError as error:
        assert "\n" not in str(error) and "Error:" not in str(error)
    else:
        assert len(data.X) == len(data.y) >= 2


@pytest.mark.parametrize("header", [True, False])
def test_a_separator_at_the_end_of_each_row(read, patients, header):
    first, rest = patients.to_csv(index=False).split("\n", 1)
    assert_same(read(f"{first}\n" * header + rest.replace("\n", ",\n")), patients)


def test_row_numbers_are_found_though_rows_are_left_out(patients):
    table = patients.assign(n=np.arange(160), label=patients["label"].mask(patients.index == 5))
    assert "n" not in load_data(table).schema.features


def test_thousands_are_not_taken_for_decimals(read):
    with pytest.raises(InputError, match=r"'1\.218' in column 'pay' may be"):
        read("pay;label\n850;a\n1.218;b\n2.400;a\n")


def test_further_labels_and_single_columns(read):
    layout = read("bmi,label\n20.5,0\n31.5,1\n").schema
    assert read("bmi,label\n21,1\n22,NA\n23,1.0\n", layout).y.tolist() == [1, None, 1]
    assert read("bmi,label\n21,yes\n22,no\n", layout).y is None
    assert read("bmi\n22,5\n23,1\n", layout).X["bmi"].tolist() == [22.5, 23.1]
