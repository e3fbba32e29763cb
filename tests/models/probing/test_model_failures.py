"""A model's error is quoted, a cell is blamed only once it has been tried, and no undefined answer is averaged."""

import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import reportgen
from reportgen.errors import AuditIncomplete, InputError
from tests.problems import audit, by_feature, rows_of
from tests.samples import predicted, read, save

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=300), "b": RNG.integers(0, 4, 300), "kind": RNG.choice(["u", "v"], 300)})
TABLE["y"] = TABLE["a"] + TABLE["b"] + RNG.normal(size=300)
GAPPY = TABLE.assign(a=TABLE["a"].mask(TABLE.index % 10 == 0))


def test_a_missing_value_that_the_model_takes_is_not_blamed():
    def expired(rows):
        raise ValueError(f"Could not score {rows.head()}: the key has expired")

    with pytest.raises(InputError, match="the key has expired") as raised:
        read(expired, GAPPY)
    assert "missing value" not in str(raised.value)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("b", np.nan, r"'b', position 211 .*is a missing value"),
        ("b", np.inf, r"'b', position 211 .*is infinite"),
        ("b", -1, r"'b', position 211 .*'-1.0' makes it fail"),
        ("kind", "w", r"'kind', position 211 .*'w' is a category"),
    ],
)
def test_the_cell_that_is_the_cause_is_named_beside_others_that_are_not(column, cell, message):
    def picky(rows):
        if not (rows["b"].between(0, 9).all() and rows["kind"].isin(["u", "v"]).all()):
            raise ValueError("NaN or other bad input")
        return rows["a"].fillna(0) + rows["b"]

    table = GAPPY.astype({"b": float})
    table.loc[211, column] = cell
    with pytest.raises(InputError, match=message):
        read(picky, table)


def test_a_model_that_ends_the_process_has_failed():
    with pytest.raises(InputError, match=r"called sys\.exit\(\)"):
        read(lambda rows: sys.exit() if len(rows) > 100 else rows["a"], TABLE)
    with pytest.warns(AuditIncomplete, match=r"sys\.exit\(0\)"):
        report = reportgen.audit(
            lambda rows: sys.exit(0) if len(rows) > 400 else rows["a"], TABLE, "y", only=["importance"], jobs=1
        )
    assert report.exit_status == 2


@pytest.mark.parametrize("container", ["frame", "csv"])
def test_infinity_reaches_a_model_that_takes_it(tmp_path, container):
    table = TABLE[["a", "b", "y"]].assign(a=TABLE["a"] / TABLE["b"])
    model = lightgbm.LGBMRegressor(n_estimators=10, verbose=-1).fit(table[["a", "b"]], table["y"])
    data = table if container == "frame" else save(table, tmp_path / "a.csv")
    np.testing.assert_allclose(predicted(read(model, data)), model.predict(table[["a", "b"]]))
    report = audit(model, data, "y", train=data, effort="quick")
    summary = rows_of(report.tables["features"], feature="a")
    assert summary["missing"].item() == 0 and np.isfinite(summary["maximum"].item())
    assert any("infinite values" in note for note in report.record.notes)


def test_infinity_is_refused_in_the_target_and_for_a_model_that_does_not_take_it():
    model = Ridge().fit(TABLE[["a"]], TABLE["y"])
    for column, message in ("a", "is infinite, which it does not take"), ("y", "is not a finite number"):
        with pytest.raises(InputError, match=f"'{column}', position 5 .*{message}"):
            read(model, TABLE.assign(**{column: TABLE[column].mask(TABLE.index == 5, np.inf)}))


@pytest.mark.filterwarnings("ignore:invalid value")
def test_answers_that_are_not_finite_are_counted_and_never_averaged():
    rooms = pd.DataFrame({"part": RNG.uniform(0, 100, 400), "minor": RNG.normal(size=400)})
    rooms["whole"] = rooms["part"] + RNG.uniform(5, 60, 400)

    def model(rows):
        return np.log(rows["whole"] - rows["part"]) + rows["minor"] / 10

    with pytest.warns(AuditIncomplete, match=r"no finite answer for [\d,]+ of [\d,]+ altered rows"):
        report = reportgen.audit(
            model, rooms, model(rooms).to_numpy(), only=["importance", "profiles"], effort="quick", jobs=1
        )
    rise = by_feature(report.tables["importance"], "difference")
    assert min(rise["part"], rise["whole"]) > 3 * rise["minor"] > 0
    assert "Of 1,200 shuffled rows" in rows_of(report.tables["notes"], analysis="importance")["note"].item()
    assert report.exit_status == 2 and "profiles" not in report.tables
