"""Free text, quantities that are no plain numbers, and numbers that are codes."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

import reportgen
from reportgen.data.values.quantities import read_quantity
from reportgen.errors import InputError
from tests.samples import feature, predicted, read, values

WORDS = ["belated", "shattered", "refund", "splendid", "speedy", "lovely", "carton", "parcel", "courier", "porch"]
ROWS = 240


def reviews(words=7):
    rng = np.random.default_rng(0)
    notes = [" ".join(rng.choice(WORDS, words)) for _ in range(800)]
    notes[::10] = ["splendid lovely parcel"] * 80
    table = pd.DataFrame({"note": notes, "x": rng.normal(size=800)})
    signal = table["note"].str.count("belated|shattered|refund") + table["x"] / 2 + rng.normal(0, 0.6, 800)
    return table.assign(y=(signal > signal.median()) * 1)


def vectorised(table):
    steps = make_column_transformer((TfidfVectorizer(), "note"), ("passthrough", ["x"]))
    return make_pipeline(steps, LogisticRegression()).fit(table[["note", "x"]], table["y"])


def test_free_text_is_explained_raises_no_alarm_and_is_never_quoted(tmp_path):
    table = reviews()
    model = vectorised(table[:400])
    report = reportgen.audit(model, table[400:], "y", train=table[:400], cases=[0], jobs=1, effort="quick")
    assert not report.record.failures and report.record.models[0].engine == "additive"
    assert not {each.code for each in report.record.findings} & {"target-leak", "unseen-levels", "drift"}
    assert report.tables["importance"]["feature"][0] == "note"
    report.save(tmp_path / "report.html")
    written = (tmp_path / "report.html").read_text() + "".join(each.to_csv() for each in report.tables.values())
    assert not [word for word in WORDS if word in written]


def test_a_pipeline_that_begins_with_a_vectoriser_gets_the_text_as_written(tmp_path):
    table = reviews()[["note", "y"]]
    table.loc[:40:20, "note"] = "Splendid Lovely Parcel"
    steps = CountVectorizer(lowercase=False), TfidfTransformer(), LogisticRegression()
    model = make_pipeline(*steps).fit(table["note"], table["y"])
    table.to_csv(tmp_path / "test.csv", index=False)
    for data in table, tmp_path / "test.csv":
        subject = read(model, data)
        assert (subject.features[0].kind, subject.models[0].info.engine) == ("text", "additive")
        np.testing.assert_allclose(predicted(subject), model.predict_proba(table["note"])[:, 1])
    with pytest.raises(InputError, match="profile_features names 'note', which is free text"):
        read(model, table, profile_features=["note"])


def test_what_is_taken_for_free_text():
    def kind(model, table, **settings):
        return feature(read(model, table, **settings), "note").kind

    def length(rows):
        return rows["note"].str.len() + rows["x"]

    short, long = reviews(2), reviews()
    answers = long.assign(note=long["note"][np.arange(800) % 6].to_numpy())
    assert kind(vectorised(short), short) == kind(length, long, task="regression") == "text"
    assert kind(length, short, task="regression") == kind(length, answers, task="regression") == "categorical"
    assert kind(vectorised(short), short, categorical=["note"]) == "categorical"


def quantities():
    steps = np.random.default_rng(0).integers(1, 1400, ROWS).tolist()
    table = {
        "wait": pd.to_timedelta(steps, unit="min"),
        "clock": [datetime.time(step // 60, step % 60) for step in steps],
        "fee": [Decimal(step).scaleb(-2) for step in steps],
    }
    return pd.DataFrame(table).assign(y=np.arange(ROWS) / 7), np.array(steps)


def of_quantities(rows):
    """It fails on any other type."""
    minutes = [each.hour * 60 + each.minute for each in rows["clock"]]
    return rows["wait"].dt.total_seconds() + minutes + [float(each * Decimal("1.2")) for each in rows["fee"]]


@pytest.mark.parametrize("source", ["pandas", "polars", "parquet"])
def test_quantities_are_numbers_with_a_unit(source, tmp_path):
    table, steps = quantities()
    table.to_parquet(tmp_path / "test.parquet")
    data = {"pandas": table, "polars": pl.from_pandas(table), "parquet": tmp_path / "test.parquet"}[source]
    subject = read(of_quantities, data)
    assert [each.kind for each in subject.features] == ["numeric"] * 3
    assert subject.settings.units == {"wait": "hours", "clock": "hours since midnight"}
    np.testing.assert_allclose(subject.test.rows, np.column_stack([steps / 60, steps / 60, steps / 100]))
    np.testing.assert_array_equal(predicted(subject), of_quantities(table))


def test_a_duration_is_profiled_in_the_users_unit():
    table, _ = quantities()
    report = reportgen.audit(of_quantities, table, "y", units={"wait": "minutes"}, jobs=1, effort="quick")
    curve = report.tables["profiles"].query("kind == 'partial' and feature == 'wait'")
    assert not report.record.failures
    assert np.polyfit(curve["value"], curve["prediction"], 1)[0] == pytest.approx(60)
    with pytest.raises(InputError, match="cannot be counted in 'moons'"):
        read(of_quantities, table, units={"wait": "moons"})


def test_a_function_that_cannot_take_decimals_gets_floats():
    table, steps = quantities()
    np.testing.assert_allclose(predicted(read(lambda rows: rows["fee"] * 1.5, table)), steps * 0.015)


def test_periods_are_dates():
    months = pd.Series(pd.period_range("2001-01", periods=ROWS, freq="M")).mask(np.arange(ROWS) == 3)
    table = pd.DataFrame({"month": months, "y": np.arange(ROWS) / 7})
    subject = read(lambda rows: rows["month"].dt.end_time.dt.day.fillna(0), table)
    assert feature(subject, "month").level(values(subject, "month")[1]) == "2001-02-01"
    assert predicted(subject)[:4].tolist() == [31, 28, 31, 0]


@given(st.lists(st.integers(-(10**14), 10**14), min_size=1), st.sampled_from(["s", "ms", "us", "ns"]))
def test_a_duration_comes_back_as_it_was(ticks, resolution):
    ticks = np.array(ticks) // (10**6 if resolution in ("s", "ms") else 1)
    cells = pd.Series([*ticks, None], dtype=object).astype(f"m8[{resolution}]")
    quantity = read_quantity("wait", [cells], None)
    pd.testing.assert_series_equal(pd.Series(quantity.write(quantity.values[0])), cells)


def test_codes_are_levels_and_the_model_gets_its_numbers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"trade": rng.choice([10, 20, 70], 400), "desk": rng.integers(0, 40, 400)})
    table["y"] = 2 * table["trade"] + rng.normal(size=400)
    model = LinearRegression().fit(table[["trade"]], 2 * table["trade"])
    options = {"categorical": ["trade", "desk"], "groups": ["desk"], "only": ["profiles", "groups"]}
    report = reportgen.audit(model, table, "y", jobs=1, **options)
    curve = report.tables["profiles"].query("kind == 'partial'")
    assert dict(curve[["level", "prediction"]].to_numpy()) == pytest.approx({"10": 20, "20": 40, "70": 140})
    assert report.record.models[0].engine == "additive" and report.tables["groups"]["level"].nunique() > 35
    with pytest.raises(InputError, match=r"'trad', which is no feature.*'trade'"):
        read(model, table, categorical=["trad"])
