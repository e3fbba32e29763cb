"""Columns as features: their levels and dtypes, their roles, and the settings that name them."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from reportgen.errors import InputError
from tests.samples import FEATURES, Spy, feature, fitted_on_loans, loans, pipeline, predicted, read, save, values

TABLE = loans()
MODEL = fitted_on_loans(TABLE)


@pytest.mark.parametrize(
    "levels",
    [
        ["NA", "None", "01234", "true"],
        ["1", "2", "NA"],
        ["1.10", "1.1"],
        [" a", "a", "A"],
        ["x", np.nan],
        ["x", None],
        [1, 20],
        [True, False],
    ],
)
def test_text_is_mapped_onto_the_fitted_levels(tmp_path, levels):
    table = TABLE.assign(region=pd.Series(np.resize(np.array(levels, dtype=object), 120), dtype=object))
    table["y"] += 5 * (np.arange(120) % len(levels))
    model = fitted_on_loans(table)
    subject = read(model, save(table, tmp_path / "a.csv"))
    np.testing.assert_allclose(predicted(subject), model.predict(table[FEATURES]))
    assert subject.models[0].info.notes == ()


def test_the_share_of_unseen_levels_is_reported():
    subject = read(MODEL, TABLE.assign(region=["West"] * 30 + ["North"] * 90))
    assert "In 25% of the test rows, region has a level" in subject.models[0].info.notes[0]
    assert subject.models[0].fitted_levels == {2: {0}}


def test_a_column_coded_otherwise_than_in_training_is_refused():
    with pytest.raises(InputError, match=r"'region' holds 'N', 'S' and 'Î'.*fitted on 'North'"):
        read(MODEL, TABLE.assign(region=TABLE["region"].str[0]))


def test_a_function_gets_the_spelling_that_it_knows(tmp_path):
    table = pd.DataFrame({"job": [" clerk", " cook", "NA"] * 5, "y": range(15)})
    known = read(
        lambda rows: rows["job"].map({" clerk": 1, " cook": 2, "NA": 3}).fillna(0), save(table, tmp_path / "a.csv")
    )
    tidy = read(lambda rows: rows["job"].map({"clerk": 1, "cook": 2}).fillna(3), tmp_path / "a.csv")
    assert predicted(known).tolist() == predicted(tidy).tolist() == [1, 2, 3] * 5


def test_spellings_of_one_level_are_merged_and_counted(tmp_path):
    (path := tmp_path / "a.csv").write_text("job,grade,y\nCook,a,1\nCook,A,2\ncook ,a,3\nNone,A,4\n")
    subject = read(Spy(), path, features=["job", "grade"])
    assert [each.levels for each in subject.features] == [("Cook", "None"), ("A", "a")]
    assert subject.notes == ("In job, 1 cell was matched to another spelling of a level.",)


def test_a_function_gets_the_dtypes_that_pandas_would_give_it(tmp_path):
    table = TABLE.assign(code="007", size=pd.Categorical(["S"] * 120, ["S", "M"], ordered=True), small=np.float32(0.1))
    read(spy := Spy(), table)
    expected = table.drop(columns="y").astype({"code": object})
    pd.testing.assert_frame_equal(spy.given[-1], expected)
    read(spy := Spy(), save(TABLE.assign(code="007"), tmp_path / "a.csv"))
    pd.testing.assert_frame_equal(spy.given[-1], expected[[*FEATURES, "code"]])


def test_functions_of_arrays_and_of_polars_frames():
    import polars as pl

    table = TABLE[["rate", "loan amount", "y"]]
    np.testing.assert_array_equal(predicted(read(lambda rows: rows[:, 0], table)), table["rate"])
    np.testing.assert_array_equal(predicted(read(lambda rows: rows.select(pl.col("rate")), table)), table["rate"])


def test_a_model_cannot_write_into_the_rows():
    def vandal(rows):
        scores = rows["rate"].to_numpy().copy()
        rows.iloc[:, 0] = 0.0
        return scores

    table = TABLE[["rate", "y"]].copy()
    subject = read(vandal, table)
    np.testing.assert_array_equal(values(subject, "rate"), TABLE["rate"])
    pd.testing.assert_frame_equal(table, TABLE[["rate", "y"]])


def test_models_may_read_different_columns_in_different_ways():
    table = TABLE.assign(floors=np.resize([1, 2, 10], 120))
    as_levels = pipeline(levels=["floors"], numbers=["rate"]).fit(table, table["y"])
    as_number = LinearRegression().fit(table[["floors", "owner"]], table["y"])
    subject = read({"levels": as_levels, "number": as_number}, table)
    assert [each.columns for each in subject.models] == [(0, 1), (1, 2)]
    assert feature(subject, "floors").levels == ("1", "2", "10")
    np.testing.assert_allclose(predicted(subject, "levels"), as_levels.predict(table))
    np.testing.assert_allclose(predicted(subject, "number"), as_number.predict(table[["floors", "owner"]]))


def test_a_model_without_names_is_noted_and_needs_the_right_count():
    model = LinearRegression().fit(TABLE[["rate", "owner"]].to_numpy(float), TABLE["y"])
    with pytest.raises(InputError, match=r"takes 2 columns, but .* offers 4.*--features"):
        read(model, TABLE)
    subject = read(model, TABLE, features=["rate", "owner"])
    np.testing.assert_allclose(predicted(subject), model.predict(TABLE[["rate", "owner"]].to_numpy(float)))
    assert "by position: rate and owner" in subject.models[0].info.notes[0]


def test_a_column_with_a_role_stays_a_feature_where_a_model_reads_it():
    table = TABLE.assign(key=range(120))
    subject = read(LinearRegression().fit(table[["key", "y"]], table["y"]), table, id="key", groups=["rate"])
    assert [each.name for each in subject.features] == ["key", "y"]
    assert [subject.roles[name] for name in ("key", "y", "rate", "owner")] == ["id", "target", "group", "unused"]
    assert subject.groups[0].kind == "numeric"


def test_a_function_gets_the_columns_with_a_role_that_it_turns_out_to_read():
    table = TABLE.assign(key=range(120), month=1)
    functions = {"direct": lambda rows: rows["rate"] + rows.owner, "wrapped": lambda rows: MODEL.predict(rows)}
    subject = read(functions, table, groups=["region", "owner"], id="key", time="month", monotone={"owner": 1})
    assert [each.info.features for each in subject.models] == [("loan amount", "rate", "owner"), tuple(FEATURES)]
    np.testing.assert_array_equal(predicted(subject, "direct"), TABLE["rate"] + TABLE["owner"])


def test_only_levels_with_enough_rows_are_named():
    subject = read(Spy(), pd.DataFrame({"town": ["b"] * 5 + ["a"] * 4, "y": range(9)}), features=["town"])
    assert (feature(subject, "town").levels, feature(subject, "town").named) == (("a", "b"), {1})


def test_an_ordered_dtype_orders_the_levels():
    sizes = pd.Categorical(["L", "S", "M"], ["S", "M", "L", "XL"], ordered=True)
    assert read(Spy(), pd.DataFrame({"size": sizes, "y": [1, 2, 3]})).unused[0].levels == ("S", "M", "L")


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([decimal.Decimal("1.5"), decimal.Decimal(2), None], "numeric"),
        (list(pd.date_range("2024-01-01", periods=3).date), "date"),
        (pd.to_timedelta([1, 2, 3], "D"), "numeric"),
        (pd.period_range("2024-01", periods=3, freq="M"), "date"),
        (pd.cut([1, 2, 3], 2), "categorical"),
        ([2**60, 2**60 + 1, 5], "categorical"),
        ([1, "a", None], "categorical"),
        ([b"a", b"b", b"\xff"], "categorical"),
        ([None, None, None], "numeric"),
    ],
)
def test_odd_types_reach_a_function_with_their_values(cells, kind):
    table = pd.DataFrame({"x": cells, "y": [1, 2, 3]})
    subject = read(spy := Spy(), table)
    assert subject.unused[0].kind == kind
    for given, own in zip(spy.given[0]["x"], table["x"], strict=True):
        assert (
            pd.isna(given) if pd.isna(own) else given == (pd.Timestamp(own) if isinstance(own, datetime.date) else own)
        )


def test_durations_keep_their_dtype():
    table = pd.DataFrame({"x": pd.to_timedelta([1, None, 3], "D"), "y": [1, 2, 3]})
    assert predicted(read(lambda rows: rows["x"].dt.days.fillna(0), table)).tolist() == [1, 0, 3]


def test_lists_as_cells_matter_only_where_a_model_reads_them():
    table = TABLE.assign(tags=[["a"]] * 120)
    assert read(MODEL, table).roles["tags"] == "unused"
    with pytest.raises(InputError, match=r"'tags' .* holds lists"):
        read(Spy(), table)


def test_ids_are_shared_between_a_file_and_a_frame(tmp_path):
    (path := tmp_path / "a.csv").write_text("key,x,y\n007,1,1\n12.0,2,2\n,3,3\n,4,4\n")
    subject = read(Spy(), path, train=pd.DataFrame({"key": [12, 7, 8], "x": 1, "y": 2}), id="key")
    assert subject.train.ids[:2].tolist() == subject.test.ids[1::-1].tolist()
    assert len({*subject.test.ids, *subject.train.ids}) == 5


def test_flags_and_their_numbers_agree_between_the_tables():
    subject = read(Spy(), TABLE.astype({"owner": int}), train=TABLE)
    np.testing.assert_array_equal(subject.test.rows, subject.train.rows)


def test_private_text_reaches_no_note():
    table = TABLE.assign(
        key=[f"MARKER{row}" for row in range(120)], remark="MARKER", region=["MARKER"] + ["North"] * 119
    )
    subject = read(MODEL, table, id="key")
    assert "MARKER" not in repr((subject.notes, subject.models[0].info, subject.sources, subject.roles))


def test_grids():
    table = TABLE.assign(day=pd.Timestamp("2024-01-01"))
    grids = {"loan amount": [2.5, None, 1], "region": ["West", "south"], "owner": [True], "day": ["1970-01-03"]}
    subject = read(spy := Spy(), table, grids=grids, features=[*FEATURES, "day"])
    np.testing.assert_array_equal(subject.grids[0], [1, 2.5, np.nan])
    assert [feature(subject, "region").level(code) for code in subject.grids[2]] == ["West", "South"]
    assert (subject.grids[3].tolist(), subject.grids[4].tolist()) == ([1], [2])
    subject.models[0].engine.predict(np.array([[2.5, 1, subject.grids[2][0], 1, 2]]))
    assert spy.given[-1].iloc[0].tolist() == [2.5, 1, "West", True, pd.Timestamp("1970-01-03")]


def test_cases():
    table = pd.DataFrame({"key": list("abcdb"), "x": [1, 2, 3, 4, 5], "y": [np.nan, 2, 30, 4, 9]})
    subject = read(lambda rows: rows["x"], table, id="key", cases=[3, "worst:1", "id:b", "4"])
    assert subject.test.positions[list(subject.cases)].tolist() == [3, 2, 1, 4]
    with pytest.raises(InputError, match="was left out"):
        read(Spy(), table, cases=[0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grids": {"rat": [1]}}, "grids names 'rat'.*Did you mean 'rate'"),
        ({"grids": {"rate": ["high"]}}, "holds 'high'"),
        ({"grids": {"region": ["Nort"]}}, "Did you mean 'North'"),
        ({"monotone": {"rat": 1}}, "monotone names 'rat'"),
        ({"monotone": {"region": 1}}, "no order"),
        ({"feature_groups": {"g": ["rate", "owners"]}}, "Did you mean 'owner'"),
        ({"profile_features": ["y"]}, "which no model reads"),
        ({"pairs": [["rate", "rate"]]}, "each once"),
        ({"alluvial": {"features": ["regio"]}}, "Did you mean 'region'"),
        ({"names": {"rat": "Rate"}}, "names names 'rat'"),
        ({"units": {"rat": "%"}}, "units names 'rat'"),
        ({"groups": ["regio"]}, "--group names. Did you mean 'region'"),
        ({"features": ["rat"]}, "--features names"),
        ({"weight": "y"}, "is the target"),
        ({"id": "region", "groups": ["region"]}, "is the id"),
        ({"time": "region"}, "is not a date"),
        ({"cases": [120]}, "from 0 to 119"),
        ({"cases": [-1]}, "cannot be read"),
        ({"cases": ["id:3"]}, "--id"),
        ({"cases": ["id:3"], "id": "region"}, "No audited row"),
        ({"cases": ["worst:21"]}, "more than 20 cases"),
    ],
)
def test_settings_are_checked_at_the_door(settings, message):
    with pytest.raises(InputError, match=message):
        read(MODEL, TABLE, **settings)


def test_a_training_column_does_not_stand_in_for_another_of_a_like_name():
    table = pd.DataFrame({"t": [1.0, 2, 3], "T": [3.0, 4, 5], "y": [1, 2, 4]})
    with pytest.raises(InputError, match="no column 't' in the training data"):
        read(Spy(), table, train=table[["T", "y"]])
    assert read(None, table, train=table[["T", "y"]], predictions="t").train.predictions == {}


def test_ids_that_differ_in_leading_zeros_are_different_people(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,x,y\n012,1,1\n12,2,2\n0012,3,4\n12,4,5\n")
    subject = read(Spy(), path, id="id", cases=["id:012"])
    assert (subject.test.ids.tolist(), subject.cases) == ([0, 1, 2, 1], (0,))


def test_unsigned_hashes_reach_a_function_unchanged():
    hashes = [2**63 + 5, 1, 2]
    read(spy := Spy(), pd.DataFrame({"hash": np.array(hashes, dtype=np.uint64), "y": [1, 2, 4]}))
    assert spy.given[0]["hash"].tolist() == hashes
