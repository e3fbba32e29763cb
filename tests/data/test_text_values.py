"""Reading a text file never changes a value that the model tells apart."""

import catboost
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from reportgen.data.values.dates import from_days, to_days
from reportgen.errors import InputError
from tests.problems import audit, rows_of
from tests.samples import feature, predicted, read, save


def table_of(cells, rows=120):
    codes = np.arange(rows) % len(cells)
    return pd.DataFrame({"x": pd.Series([cells[code] for code in codes], dtype=object), "y": 2.0 * codes})


def one_hot():
    return make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge())


def hashing():
    return catboost.CatBoostRegressor(
        30, learning_rate=0.5, cat_features=["x"], one_hot_max_size=9, verbose=0, allow_writing_files=False
    )


@pytest.mark.parametrize(
    ("cells", "worth"),
    [
        (["AA", "Aa", "aa"], {"AA": 4, "Aa": 2}),
        (["AA", "Aa", "aa"], {"aa": 1}),
        (["mW", "MW", " mW"], {"mW": 1, "MW": 2, " mW": 3}),
        (["true", "false"], {"true": 3}),
        (["1", "2", "10"], {"2": 3, "10": 4}),
    ],
)
def test_a_function_that_looks_text_up(tmp_path, cells, worth):
    table = table_of(cells)
    subject = read(lambda rows: rows["x"].map(worth).fillna(0), save(table, tmp_path / "a.csv"), task="regression")
    assert predicted(subject).tolist() == [worth.get(cell, 0) for cell in table["x"]]


def looking_up(table):
    worth = table.groupby("x")["y"].mean()
    return lambda rows: rows["x"].astype(str).map(worth).fillna(-1)


def behind_an_own_step(table):
    model = make_pipeline(FunctionTransformer(lambda rows: rows.astype(str)), one_hot())
    return model.fit(table[["x"]], table["y"])


OPAQUE = [looking_up, behind_an_own_step, lambda table: hashing().fit(table[["x"]], table["y"])]


@pytest.mark.parametrize("make", OPAQUE)
@pytest.mark.parametrize("cells", [["1.10", "2.5", "3"], ["+44", "+1", "49"], ["1E5", "2E3", "7"], ["250.00", "401.9"]])
def test_codes_that_look_like_numbers_reach_a_model_as_written(tmp_path, make, cells):
    table = table_of(cells)
    model = make(table)
    subject = read(model, save(table, tmp_path / "a.csv"), task="regression")
    np.testing.assert_allclose(predicted(subject), getattr(model, "predict", model)(table[["x"]]))


@pytest.mark.parametrize("make", OPAQUE)
def test_two_codes_that_are_one_number_are_refused_by_name(tmp_path, make):
    table = table_of(["1.1", "1.10", "2"])
    with pytest.raises(InputError, match=r"'x' holds '1.1' and '1.10'"):
        read(make(table), save(table, tmp_path / "a.csv"), task="regression")


@pytest.mark.parametrize(
    "model",
    [
        lambda rows: 2.0 * (rows["x"] == 2.5),
        lambda rows: rows["x"].astype(float),
        lambda rows: rows["x"].astype(bool) * 1.5,
    ],
)
def test_a_function_of_numbers_gets_numbers_however_they_are_spelt(tmp_path, model):
    table = table_of(["2.50", "2.5", "0", "1E1"])
    subject = read(model, save(table, tmp_path / "a.csv"), task="regression")
    assert predicted(subject).tolist() == model(table.astype(float)).tolist()


@pytest.mark.parametrize("make", [one_hot, hashing])
def test_a_model_fitted_on_levels_that_differ_in_case(tmp_path, make):
    train, test = table_of(["AA", "Aa", "bb", "Bb"]), table_of(["AA", "Aa", "aa", "bb", "Bb"])
    model = make().fit(train[["x"]], train["y"])
    np.testing.assert_allclose(predicted(read(model, save(test, tmp_path / "a.csv"))), model.predict(test[["x"]]))


@pytest.mark.parametrize("make", [one_hot, hashing])
def test_levels_that_another_code_page_garbles_name_the_option(tmp_path, make):
    table = table_of(["Praha", "Plzeň", "Třebíč", "Brno"])
    model, path = make().fit(table[["x"]], table["y"]), save(table, tmp_path / "a.csv", encoding="cp1250")
    with pytest.raises(InputError, match="--encoding"):
        read(model, path)
    np.testing.assert_allclose(predicted(read(model, path, encoding="cp1250")), model.predict(table[["x"]]))


def test_empty_text_for_a_model_that_takes_no_missing_text(tmp_path):
    table = table_of(["night nurse", "driver", ""]).assign(years=[1, np.nan] * 60)
    model = make_pipeline(make_column_transformer((SimpleImputer(), ["years"]), (CountVectorizer(), "x")), Ridge())
    model.fit(table, table["y"])
    np.testing.assert_allclose(predicted(read(model, save(table, tmp_path / "a.csv"))), model.predict(table))


def test_levels_spelt_like_the_reports_own_words_stay_apart_from_them():
    table = table_of(["u", "(missing)", None, "(other levels)"])
    report = audit(
        lambda rows: rows["x"].map({"u": 1, "(missing)": 2}).fillna(0), table, "y", task="regression", only=["profiles"]
    )
    curve = rows_of(report.tables["profiles"], kind="partial").set_index("level")["prediction"].to_dict()
    assert curve == pytest.approx({"u": 1, "'(missing)'": 2, "'(other levels)'": 0, "(missing)": 0})


HOURS = pd.date_range("2024-11-02", periods=96, freq="30min", tz="America/Chicago")
"""The clocks go back among them."""


@pytest.mark.parametrize("container", ["frame", "csv"])
def test_a_model_sees_both_the_clock_time_and_the_instant(tmp_path, container):
    def model(rows):
        return rows["at"].dt.hour + 100 * (rows["at"] - HOURS[0]).dt.total_seconds()

    test, train = (pd.DataFrame({"at": part, "y": np.arange(len(part))}) for part in (HOURS[60:], HOURS))
    paths = [save(table, tmp_path / f"{name}.csv") for name, table in (("test", test), ("train", train))]
    data, train_data = (test, train) if container == "frame" else paths
    subject = read(model, data, train=train_data, task="regression")
    assert predicted(subject).tolist() == model(test).tolist()
    assert subject.train.predictions["model"][:, 0].tolist() == model(train).tolist()


def test_dates_are_shown_in_their_own_zone():
    table = pd.DataFrame({"day": pd.date_range("2024-03-01", periods=60, tz="Asia/Tokyo"), "y": np.arange(60)})
    subject = read(lambda rows: rows["day"].dt.day, table)
    assert feature(subject, "day").whole
    assert feature(subject, "day").level(subject.test.rows[0, 0]) == "2024-03-01"


def test_moments_from_many_zones_reach_a_model_as_written(tmp_path):
    table = table_of(["2024-01-01 09:00:00+09:00", "2024-01-01 17:00:00-05:00", "2024-01-01 03:00:00+01:00"])
    subject = read(
        lambda rows: rows["x"].str[11:13].astype(int), save(table, tmp_path / "a.csv"), time="x", features=["x"]
    )
    assert predicted(subject)[:3].tolist() == [9, 17, 3]
    assert (subject.test.time[:3] % 1 * 24).round().tolist() == [0, 22, 2]


@given(
    st.lists(st.integers(0, 10**5), min_size=1), st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "UTC", None])
)
def test_any_moment_survives(quarters, zone):
    moments = pd.to_datetime([*(1_700_000_100 + 900 * each for each in quarters), None], unit="s", utc=True).tz_convert(
        zone
    )
    assert from_days(to_days(moments), moments.tz).tolist() == moments.tolist()
