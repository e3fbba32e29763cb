"""Each kind of file gives the values that were written to it."""

import bz2
import gzip
import io
import json
import lzma
import uuid
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from reportgen.data.values.numbers import read_numbers
from reportgen.errors import InputError
from tests.samples import FEATURES, Spy, feature, fitted_on_loans, loans, predicted, read, save, values

TABLE = loans()
MODEL = fitted_on_loans(TABLE)
TRUTH = MODEL.predict(TABLE[FEATURES])


def zipped(content, *names):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ("loans", "__MACOSX/._loans"):
            archive.writestr(name, content)
    return packed.getvalue()


PACKERS = {
    "zip": zipped,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}
WRITERS = {
    "csv": lambda file: TABLE.to_csv(file, index=False),
    "parquet": TABLE.to_parquet,
    "feather": TABLE.to_feather,
    "xlsx": lambda file: TABLE.to_excel(file, index=False, engine="openpyxl"),
    "stata": lambda file: TABLE.rename(columns={"loan amount": "loan_amount"}).to_stata(file, version=118),
    "json": lambda file: TABLE.to_json(file, orient="records"),
}


def written(form):
    WRITERS[form](file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("form", "packer"), [*(("csv", each) for each in PACKERS), *((each, "zip") for each in WRITERS)]
)
def test_compressed_files_are_known_by_their_contents(tmp_path, form, packer):
    (path := tmp_path / "export").write_bytes(PACKERS[packer](written(form)))
    np.testing.assert_allclose(predicted(read(MODEL, path)), TRUTH)


@pytest.mark.parametrize("form", [*PACKERS, "stata", "json"])
def test_half_a_file_is_refused(tmp_path, form):
    content = PACKERS[form](written("csv")) if form in PACKERS else written(form)
    (path := tmp_path / "export").write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="export cannot be read"):
        read(MODEL, path)


def test_an_archive_of_two_tables_is_refused(tmp_path):
    (path := tmp_path / "a.zip").write_bytes(zipped(written("csv"), "test.csv", "train.csv"))
    with pytest.raises(InputError, match=r"'test\.csv' and 'train\.csv'"):
        read(MODEL, path)


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_json_documents(tmp_path, orient):
    TABLE.to_json(path := tmp_path / "a.json", orient=orient, indent=1)
    np.testing.assert_allclose(predicted(read(MODEL, path)), TRUTH)


def test_json_keeps_text_digits_and_keys_that_only_later_rows_have(tmp_path):
    rows = [{"zip": "02134", "y": 1}, {"zip": "10001", "x": 0.1 + 0.2, "y": 2}, {"zip": "7", "x": None, "y": 3}]
    (path := tmp_path / "a.json").write_text(json.dumps(rows))
    subject = read(Spy(), path)
    assert feature(subject, "zip").levels == ("02134", "10001", "7")
    np.testing.assert_array_equal(values(subject, "x"), [np.nan, 0.1 + 0.2, np.nan])


def test_stata_gives_labels_or_the_codes_that_a_model_takes(tmp_path):
    table = pd.DataFrame({"grade": np.resize([1, 2, 5], 30), "y": np.arange(30.0)})
    labels = {"grade": {1: "low", 2: "fair", 5: "high"}}
    table.to_stata(path := tmp_path / "a.dta", write_index=False, value_labels=labels)
    assert feature(read(Spy(), path), "grade").levels == ("low", "fair", "high")
    model = LinearRegression().fit(table[["grade"]], table["y"])
    np.testing.assert_allclose(predicted(read(model, path)), model.predict(table[["grade"]]))


@pytest.mark.parametrize("form", ["sas7bdat", "xpt"])
def test_sas_keeps_zeros_text_and_a_last_row_that_ends_blank(form):
    """ReadStat wrote these files from the values below."""
    subject = read(spy := Spy(), Path(__file__).parent / f"towns.{form}.gz")
    np.testing.assert_array_equal(values(subject, "x"), [0, 1.5, np.nan, -2])
    assert subject.test.target.tolist() == [0, 1, 2, 3]
    assert spy.given[0]["town"].fillna("missing").tolist() == ["Łódź", "Paris", "NA", "missing"]


@pytest.mark.parametrize("separator", ["\t", ",", " "])
@pytest.mark.parametrize("names", [range(1, 121), [f"loan {row}" for row in range(120)]], ids=["numbers", "words"])
def test_row_names_without_a_header_cell(tmp_path, separator, names):
    TABLE.set_axis(names).to_csv(path := tmp_path / "a.txt", sep=separator, index_label=False, quoting=2)
    subject = read(MODEL, path)
    np.testing.assert_allclose(predicted(subject), TRUTH)
    assert "row names" in subject.notes[0]


@pytest.mark.parametrize("rows", ["1,2,9\n1,3,9\n4,5,9", "a,1,250\nb,2,050\nc,3,100"], ids=["repeats", "thousands"])
def test_a_cell_too_many_that_is_no_row_name_shifts_nothing(tmp_path, rows):
    (path := tmp_path / "a.csv").write_text(f"x,y\n{rows}\n")
    with pytest.raises(InputError, match="3 cells where the header has 2"):
        read(Spy(), path)


@pytest.mark.parametrize(
    "late", ["02134", "007.5", "0x1F", "12345678901234567891", "-12345678901234567891", "1234567890123456"]
)
@pytest.mark.parametrize("usual", ["10001", "2.50"])
def test_a_code_far_down_keeps_the_column_text(tmp_path, late, usual):
    table = pd.DataFrame({"code": [usual] * 700 + [late] * 300, "y": np.arange(1000) % 7})
    subject = read(lambda rows: (rows["code"] == late) + 2.0 * (rows["code"] == usual), save(table, tmp_path / "a.csv"))
    assert predicted(subject).tolist() == [2] * 700 + [1] * 300


def test_a_code_in_the_training_file_keeps_the_test_column_text(tmp_path):
    test = save(pd.DataFrame({"zip": ["10001", "94110", "10001"], "y": [1, 2, 3]}), tmp_path / "test.csv")
    train = save(pd.DataFrame({"zip": ["10001", "02134", "94110"], "y": [1, 2, 3]}), tmp_path / "train.csv")
    assert predicted(read(lambda rows: rows["zip"].isin(["10001"]) * 1.0, test, train=train)).tolist() == [1, 0, 1]


def test_a_row_of_missing_values_keeps_its_position(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,5\nNA,NA\n3,6\n4,7\n")
    subject = read(Spy(), path, cases=[2])
    assert values(subject, "x")[list(subject.cases)].tolist() == [3]


def test_spellings_of_infinity():

    reading = read_numbers(pa.array(["inf", "-Inf", " Infinity", "+INF", "1,5", "info"]), None)
    np.testing.assert_array_equal(reading.values, [np.inf, -np.inf, np.inf, np.inf, 1.5, np.nan])
    assert reading.unreadable.tolist() == [False] * 5 + [True]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1250", "Łódź"), ("koi8-r", "Омск"), ("shift_jis", "東京"), ("utf-16-le", "Łódź"), ("utf-8-sig", "Łódź")],
)
def test_a_named_encoding(tmp_path, encoding, word):
    path = save(pd.DataFrame({word: [word] * 3, "y": [1, 2, 3]}), tmp_path / "a.csv", encoding=encoding)
    assert feature(read(Spy(), path, encoding=encoding), word).levels == (word,)


def test_messages_name_the_encoding_option(tmp_path):
    path = save(pd.DataFrame({"x": [1, 2, 3], "wartość": [1, 2, 3]}), tmp_path / "a.csv", encoding="cp1250")
    with pytest.raises(InputError, match=r"no column 'wartość'.*Windows-1252.*--encoding"):
        read(Spy(), path, "wartość")
    with pytest.raises(InputError, match=r"a\.csv cannot be read.*--encoding"):
        read(Spy(), path, "wartość", encoding="utf-8")
    with pytest.raises(InputError, match="utf-16-le, with --encoding"):
        read(Spy(), save(TABLE, tmp_path / "b.csv", encoding="utf-16-le"))
    for unknown in "polish", "hex", "":
        with pytest.raises(InputError, match=f"no encoding '{unknown}'"):
            read(Spy(), path, encoding=unknown)


@pytest.mark.parametrize(("percent", "factor"), [("fraction", 0.01), ("points", 1)])
def test_per_cents_follow_the_option_the_training_table_or_the_model(tmp_path, percent, factor):
    learnt = TABLE.assign(rate=TABLE["rate"] * factor)
    rows = learnt[["loan amount", "rate"]]
    path = save(TABLE.assign(rate=TABLE["rate"].map("{} %".format)), tmp_path / "a.csv")
    remembering = [
        make_pipeline(step, LinearRegression()) for step in (StandardScaler(), MinMaxScaler(), SimpleImputer())
    ]
    for model, settled in [
        (LinearRegression(), {"percent": percent}),
        (LinearRegression(), {"train": learnt}),
        *((model, {}) for model in (*remembering, DecisionTreeRegressor(max_depth=4, random_state=0))),
    ]:
        model.fit(rows, learnt["y"])
        np.testing.assert_allclose(predicted(read(model, path, **settled)), model.predict(rows))


def test_per_cents_that_nothing_settles_are_refused(tmp_path):
    path = save(TABLE.assign(rate=TABLE["rate"].map("{}%".format)), tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"'rate', row 2 .*--percent"):
        read(LinearRegression().fit(TABLE[["rate"]], TABLE["y"]), path)
    subject = read(lambda rows: rows["rate"].str.rstrip("%").astype(float), path)
    assert predicted(subject).tolist() == TABLE["rate"].tolist()


def test_probabilities_in_per_cent(tmp_path):
    (path := tmp_path / "a.csv").write_text("p;y\n7,3%;0\n100%;1\n0,5%;0\n")
    assert predicted(read(None, path, predictions="p")).tolist() == [0.073, 1, 0.005]


@pytest.mark.parametrize("spell", [lambda key: key, lambda key: key.bytes], ids=["UUID", "bytes"])
def test_binary_ids_match_their_text(tmp_path, spell):
    keys = [uuid.uuid5(uuid.NAMESPACE_OID, str(number)) for number in range(5)]
    test = pd.DataFrame({"id": [spell(keys[place]) for place in (0, 1, 0, 2)], "x": 1, "y": [1, 2, 3, 4]})
    train = save(pd.DataFrame({"id": keys[2:], "x": 1, "y": [1, 2, 3]}), tmp_path / "train.csv")
    test.to_parquet(path := tmp_path / "test.parquet")
    for data in test, path:
        subject = read(Spy(), data, train=train, id="id", cases=[f"id:{keys[1]}"])
        assert (subject.test.ids.tolist(), subject.train.ids.tolist()) == ([0, 1, 0, 2], [2, 3, 4])
        assert subject.cases == (1,)


def test_long_ids_beside_a_missing_one_stay_apart(tmp_path):
    ids = pa.array([2**60, 2**60 + 1, None, 2**60])
    pa.feather.write_feather(pa.table({"id": ids, "x": [1] * 4, "y": [1, 2, 3, 4]}), path := tmp_path / "a.feather")
    assert read(Spy(), path, id="id").test.ids.tolist() == [0, 1, 2, 0]
