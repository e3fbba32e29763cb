"""Which columns a report describes, and which it holds to be identifiers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.problems import audit, by_feature
from tests.samples import Spy, feature, predicted, read

ROWS = 600
RNG = np.random.default_rng(0)
AGE = RNG.integers(20, 70, ROWS)
PHONES = RNG.integers(2 * 10**9, 10**10, ROWS)
BASE = pd.DataFrame({"age": AGE, "y": AGE + RNG.normal(size=ROWS)})


def repeated(values, times=10):
    return np.repeat(values[: ROWS // times], times)


def names(features):
    return [each.name for each in features]


def rare(*rows):
    return np.isin(np.arange(5000), rows).astype(int)


@pytest.mark.parametrize(
    "effect",
    [
        pytest.param(lambda rows: rows["a"] * rows["b"], id="two rare flags that never meet"),
        pytest.param(lambda rows: rows["a"] | rows["twin"], id="either of two equal columns"),
        pytest.param(lambda rows: rows["a"] - rows["twin"], id="columns that cancel"),
        pytest.param(lambda rows: rows["a"] * (rows["town"] == "f"), id="one level in one row"),
        pytest.param(lambda rows: rows["b"] * rows["size"].between(0.2, 0.4), id="one band in one row"),
        pytest.param(lambda rows: 1e-7 * rows["size"], id="a faint effect"),
        pytest.param(lambda rows: rows["year"] > 2030, id="a constant"),
        pytest.param(lambda rows: rows["gappy"].isna(), id="one missing value"),
    ],
)
def test_a_column_that_matters_seldom_is_still_read(effect):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"a": rare(77), "b": rare(4001), "twin": rare(77), "size": rng.random(5000), "year": 2024})
    table = table.assign(town=rng.choice(list("abcdefghij"), 5000), gappy=np.where(rare(9), np.nan, 1.0))
    table = table.assign(x=rng.normal(size=5000), y=rng.normal(size=5000))

    class Recorder(dict):
        def __missing__(self, name):
            return self.setdefault(name, table[name])

    effect(asked := Recorder())
    subject = read(lambda rows: rows["x"] + effect(rows), table)
    assert set(names(subject.features)) == {"x", *asked}
    np.testing.assert_array_equal(predicted(subject), table["x"] + effect(table))


def test_an_unused_column_still_reaches_the_function_in_its_place():
    table = BASE.assign(remark=[f"note {at}" for at in range(ROWS)], pay=PHONES / 7)[["remark", "age", "pay", "y"]]
    subject = read(spy := Spy(lambda rows: rows.iloc[:, 1]), table)
    assert (names(subject.features), subject.models[0].info.features) == (["age"], ("age",))
    assert [subject.roles[name] for name in ("remark", "pay")] == ["unused", "unused"]
    subject.models[0].engine.predict(subject.test.rows)
    assert spy.given[-1].to_dict("list") == table.drop(columns="y").to_dict("list")


def test_a_column_is_kept_for_another_model_or_a_setting():
    table = BASE.assign(a=PHONES / 7, b=PHONES / 9, c=PHONES / 11)
    models = {"one": lambda rows: rows["age"], "two": lambda rows: rows["a"]}
    assert names(read(models, table, profile_features=["c"]).features) == ["age", "a", "c"]
    assert names(read(models["one"], table, features=["b", "age"]).features) == ["b", "age"]


def test_a_column_that_a_pipelines_own_step_drops_is_unused():
    table = BASE.assign(pay=PHONES / 7)
    model = make_pipeline(FunctionTransformer(lambda rows: rows[["age"]]), LinearRegression())
    assert names(read(model.fit(table[["pay", "age"]], table["y"]), table).features) == ["age"]


def test_noisy_answers_hide_no_weak_feature_and_show_no_name():
    rng = np.random.default_rng(2)
    table = BASE.assign(weak=rng.normal(size=ROWS), who=repeated([f"Ann Lee{at}" for at in range(ROWS)]))
    subject = read(lambda rows: rows["age"] + 0.1 * rows["weak"] + rng.normal(size=len(rows)), table)
    assert names(subject.features) == ["age", "weak"]


IDENTIFIERS = {
    "integers": PHONES,
    "floats with missing values": np.where(AGE < 30, np.nan, PHONES),
    "several rows a person": repeated(PHONES),
    "stand-ins for none": np.where(AGE < 50, 0, PHONES),
    "a few area codes": RNG.choice([206, 415, 917], ROWS) * 10**7 + PHONES % 10**7,
    "serial numbers": 4_000_000_000 + np.arange(ROWS),
    "eight digits": RNG.integers(10**7, 10**8, ROWS),
    "cards": repeated(4 * 10**15 + PHONES * 10**5 + AGE),
    "written with signs": repeated([f"+1 ({each // 10**7}) {each % 10**7:07}" for each in PHONES]),
    "leading zeros": repeated([f"00{each % 10**8:08}" for each in PHONES]),
    "email addresses": repeated([f"a{at}@example.org" for at in range(ROWS)]),
}
MEASUREMENTS = {
    "prices": RNG.integers(10_000, 99_999, ROWS) * 1000,
    "populations": np.exp(RNG.normal(16, 2, ROWS)).round(),
    "turnovers": np.exp(RNG.normal(20, 0.4, ROWS)).round(),
    "epoch seconds": RNG.integers(1_500_000_000, 1_700_000_000, ROWS),
    "epoch milliseconds": RNG.integers(1_600_000_000_000, 1_700_000_000_000, ROWS),
    "days as digits": pd.date_range("2020-01-01", periods=ROWS).strftime("%Y%m%d").astype(int),
    "northings": RNG.integers(5_200_000, 5_300_000, ROWS),
    "fractions": PHONES / 7,
    "income bands": [f"{each}0000-{each}9999" for each in AGE],
}


@pytest.mark.parametrize("kind", [*IDENTIFIERS, *MEASUREMENTS])
def test_identifiers_are_told_from_measurements_by_their_values(kind):
    table = BASE.assign(x=(IDENTIFIERS | MEASUREMENTS)[kind])
    subject = read(spy := Spy(), table, features=["x"])
    assert feature(subject, "x").identifier == (kind in IDENTIFIERS)
    subject.models[0].engine.predict(subject.test.rows)
    assert spy.given[-1]["x"].fillna(-1).tolist() == table["x"].fillna(-1).tolist()


@pytest.mark.parametrize(
    ("name", "values", "settings", "expected"),
    [
        ("AccountNo", PHONES % 900_000 + 100_000, {}, True),
        ("account", 1_600_000_000 + 5003 * np.arange(ROWS), {}, True),
        ("net_revenue", PHONES, {}, False),
        ("x", PHONES, {"units": {"x": "JPY"}}, False),
        ("store_id", AGE, {}, False),
    ],
)
def test_a_name_or_a_unit_settles_what_digits_cannot(name, values, settings, expected):
    subject = read(Spy(), BASE.assign(**{name: values}), features=[name], **settings)
    assert feature(subject, name).identifier == expected


def test_an_identifier_that_a_model_reads_has_its_importance_and_a_finding_but_no_drift():
    table = BASE.assign(x=PHONES, y=BASE["y"] + PHONES / 1e8)
    model = LinearRegression().fit(table[["age", "x"]], table["y"])
    report = audit(model, table[:300], "y", train=table[300:], effort="quick", cases=[0])
    losses = by_feature(report.tables["importance"], "loss")
    assert losses["x"] == pytest.approx(2**0.5 * (model.coef_[1] * table["x"]).std(), rel=0.15)
    assert [(each.code, each.features) for each in report.findings if "x" in each.features] == [("target-leak", ("x",))]
    assert by_feature(report.tables["case_values"], "level")["x"] == "(other levels)"


def test_scores_alone_keep_ordinary_columns_and_say_which_are_left_out():
    rng = np.random.default_rng(3)
    ordinary = {
        "sex": rng.choice(["f", "m"], ROWS),
        "region_name": rng.choice([f"Region {letter}" for letter in "ABCDEFGHIJKL"], ROWS),
        "income": rng.lognormal(10, 1, ROWS).round(),
        "phone_service": rng.choice(["yes", "no"], ROWS),
        "birth_weight": rng.normal(3300, 400, ROWS).round(),
    }
    personal = {
        "a": repeated([f"Lee{at}" for at in range(ROWS)]),
        "b": repeated([f"Ann {letter}ee" for letter in "BCDFGHJKLMNPQRSTVWYZ"], 30),
        "c": pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.integers(0, 15_000, ROWS), "D"),
        "d": PHONES,
        "e": rng.choice(["She rang twice about the loan that her late husband took", "-"], ROWS),
        "f": np.arange(ROWS),
        "surname": rng.choice(["Abara", "Berg", "Chen", "Diaz", "Egan", "Fox"], ROWS),
    }
    table = BASE.assign(**ordinary, **personal, score=AGE)
    subject = read(None, table, predictions="score")
    assert names(subject.features) == ["age", *ordinary]
    assert subject.notes == (
        "Columns that could name people are left out: a, b, c, d, e, f and surname. "
        "To show one, name it in --features.",
    )
    named = read(None, table, predictions="score", features=["surname", "c"])
    assert (names(named.features), len(feature(named, "surname").named)) == (["surname", "c"], 6)


def test_a_few_people_show_in_the_facts_that_their_rows_repeat():
    table = BASE.assign(who=repeated(list("ABCDEF"), 100), age=repeated(AGE, 100), height=repeated(PHONES / 5e7, 100))
    assert names(read(None, table.assign(score=AGE), predictions="score").features) == ["age", "height"]


def test_scores_alone_leave_out_long_numbers_that_may_be_anyones():
    rng = np.random.default_rng(0)
    doubtful = {
        "a": rng.integers(1_500_000_000, 1_790_000_000, ROWS),  # Mobile numbers, in the range of epoch seconds.
        "b": rng.integers(-(2**31), 2**31, ROWS),
        "c": rng.choice(rng.integers(10**7, 10**8, 40), ROWS),
        "d": rng.integers(10**6, 10**7, ROWS),
    }
    amounts = {"revenue": doubtful["d"], "e": doubtful["d"].round(-3), "f": rng.lognormal(16, 0.5, ROWS).round()}
    table = pd.DataFrame({"y": rng.normal(size=ROWS), "score": 0.0, **doubtful, **amounts})
    report = audit(None, table, "y", predictions="score", only=["data"])
    assert {each.name for each in report.record.features} == set(amounts)


def test_the_few_columns_that_a_function_reads_of_hundreds_are_found_without_a_call_for_each():
    table, calls = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 600))).add_prefix("x"), []

    def model(rows):
        calls.append(len(rows))
        return rows.iloc[:, :300].sum(axis=1) + (rows["x400"] > 2) * (rows["x599"] > 0)

    subject = read(model, table.assign(y=table["x0"]))
    assert names(subject.features) == [*table.columns[:300], "x400", "x599"]
    assert len(calls) < 600
