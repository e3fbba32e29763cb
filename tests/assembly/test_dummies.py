"""Ready-made dummies are one feature, and each model still gets its own flags."""

import lightgbm
import numpy as np
import pandas as pd
import patsy
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import reportgen
from reportgen.errors import InputError
from tests.samples import feature, handed, predicted, read

EFFECTS = {"east": 0.0, "north": 2.0, "south_east": -1.0, "west": 3.0}
REFERENCE = "(reference level)"


def homes(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=rows), "sales_region": rng.choice(list(EFFECTS), rows)})
    return table, table["x"] + table["sales_region"].map(EFFECTS)


def encoded(**options):
    table, y = homes()
    return pd.get_dummies(table, **options), y


def names(subject):
    return [each.name for each in subject.features]


def total(rows):
    return rows.astype(float).to_numpy() @ np.arange(1.0, rows.shape[1] + 1)


def audit(models, rows, y, **options):
    return reportgen.audit(models, rows, y, jobs=1, effort="quick", **options)


def curve(report, name="sales_region"):
    rows = report.tables["profiles"].query("kind == 'partial' and feature == @name")
    return dict(zip(rows["level"], rows["prediction"] - rows["prediction"].iloc[0], strict=True))


@pytest.mark.parametrize(
    ("model", "engine", "options"),
    [
        (LinearRegression(), "additive", {"drop_first": True}),
        (make_pipeline(StandardScaler(), LinearRegression()), "additive", {"dtype": float, "dummy_na": True}),
        (RandomForestRegressor(5, random_state=0), "tree", {"dtype": "uint8"}),
        (lightgbm.LGBMRegressor(n_estimators=10, verbose=-1), "tree", {"dtype": int, "drop_first": True}),
        (xgboost.XGBRegressor(n_estimators=10, n_jobs=1), "tree", {}),
    ],
)
def test_the_answers_and_the_engine_stay_the_models_own(model, engine, options):
    rows, y = encoded(**options)
    subject = read(model.fit(rows, y), rows, y)
    assert names(subject) == ["x", "sales_region"] == list(subject.models[0].info.features)
    assert subject.models[0].info.engine.startswith(engine)
    np.testing.assert_allclose(predicted(subject), model.predict(rows), rtol=0, atol=1e-12)


def test_every_analysis_sees_one_feature_and_no_row_has_two_regions():
    rows, y = encoded(drop_first=True)
    model, most = LinearRegression().fit(rows, y), []

    def watched(table):
        most.append(table.iloc[:, 1:].sum(axis=1).max())
        return model.predict(table)

    report = audit({"f": watched}, rows, y + np.random.default_rng(1).normal(0, 0.3, len(y)))
    assert not report.record.failures and max(most) == 1
    assert curve(report) == pytest.approx({REFERENCE: 0, "north": 2, "south_east": -1, "west": 3})
    assert set(report.tables["importance"]["feature"]) == {"x", "sales_region"}


@pytest.mark.parametrize("from_file", [False, True])
def test_cross_validation_refits_on_the_flags(from_file, tmp_path):
    rows, y = encoded(drop_first=True)
    table = rows.assign(y=y + np.random.default_rng(1).normal(size=len(y)))
    table.to_csv(tmp_path / "all.csv", index=False)
    model, data = LinearRegression().fit(rows, table["y"]), tmp_path / "all.csv" if from_file else table
    scores = audit(model, data, "y", cv=KFold(3), only=["performance", "importance"]).tables["metrics"]
    errors = table["y"] - cross_val_predict(model, rows, table["y"], cv=KFold(3))
    assert scores.query("split == 'test' and metric == 'mae'")["value"].item() == pytest.approx(errors.abs().mean())


def test_a_full_set_is_no_identity():
    rows, y = encoded()
    report = audit(LinearRegression().fit(rows, y), rows, y, only=["dependence"])
    assert not {"linear-identity", "correlated-features"} & {each.code for each in report.record.findings}


def test_native_importance_is_that_of_the_members_together():
    rows, y = encoded(drop_first=True)
    forest = RandomForestRegressor(5, random_state=0).fit(rows, y)
    trees, linear = read({"trees": forest, "linear": LinearRegression().fit(rows, y)}, rows, y).models
    assert trees.own_importance.values[1] == pytest.approx(forest.feature_importances_[1:].sum())
    assert linear.own_importance.values[1] == pytest.approx((y - rows["x"]).std(ddof=0))


def test_the_spellings_of_other_encoders():
    table, y = homes()
    steps = make_column_transformer((OneHotEncoder(sparse_output=False), ["sales_region"]), remainder="passthrough")
    vectoriser = DictVectorizer(sparse=False).set_output(transform="pandas")
    spelt = {
        "onehotencoder__sales_region": steps.set_output(transform="pandas").fit_transform(table),
        "C(sales_region)": patsy.dmatrix("x + C(sales_region)", table, return_type="dataframe"),
        "sales_region": vectoriser.fit_transform(table.to_dict("records")),
        "zone": pd.get_dummies(table["sales_region"].str.replace("_", ""), "zone", "."),
        "area": pd.get_dummies(table["sales_region"].str.replace("_", "").str.title(), "area", ""),
    }
    for name, rows in spelt.items():
        levels = feature(read(total, rows, y), name).levels
        assert {"north", "west"} < set(map(str.lower, levels))


def test_families_whose_names_begin_alike():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Heating": rng.choice(["Gas_A", "Gas_W", "Wall"], 300),
            "Heating_QC": rng.choice(["Good", "Very_Good", "Poor"], 300),
            "Garage_Type": rng.choice(["Built_In", "Detached"], 300),
            "Garage_Finish": rng.choice(["No_Garage", "Rough"], 300),
            "age": pd.cut(rng.uniform(0, 3, 300), [0, 1.5, 2.5, 3], right=False),
        }
    )
    assert names(read(total, pd.get_dummies(table), rng.normal(size=300))) == list(table)


def test_flags_that_meet_or_are_too_rare_to_tell_stay_apart():
    rng, at = np.random.default_rng(0), np.arange(300)
    y = rng.normal(size=300)
    for rows in (
        pd.DataFrame({"has_pool": at % 2 == 0, "has_garage": at % 3 == 0, "has_lift": at % 2 == 1}),
        pd.DataFrame({"has_moat": at < 9, "has_tower": at > 290}),
        pd.DataFrame(rng.random((300, 60)) < 0.02, columns=[f"ill_{n}_ever" for n in range(60)]),
    ):
        assert {each.name for each in handed(read(total, rows, y))} == set(rows)
    rows, y = encoded()
    train = rows.assign(sales_region_west=True)
    assert names(read(total, rows, y, train=(train, y))) == list(rows)


def test_rare_flags_amid_other_dummies_are_dummies():
    table, y = homes()
    table = table.assign(slope=["gentle"] * 390 + ["moderate"] * 8 + ["severe"] * 2, style=list("abcd") * 100)
    assert names(read(total, pd.get_dummies(table, drop_first=True), y)) == list(table)


@given(st.integers(0, 1000), st.booleans(), st.booleans(), st.booleans(), st.sampled_from([bool, int, "float32"]))
def test_nothing_is_lost(seed, drop_first, dummy_na, has_empty_rows, dtype):
    table, y = homes(150, seed)
    table.loc[:9, "sales_region"] = None
    rows = pd.get_dummies(table, drop_first=drop_first, dummy_na=dummy_na, dtype=dtype)
    if has_empty_rows:
        rows = rows.astype(float).mask(np.outer(np.arange(150) > 140, np.arange(rows.shape[1]) > 0))
    subject = read(lambda given: total(given.fillna(7)), rows, y)
    assert names(subject) == ["x", "sales_region"]
    np.testing.assert_allclose(predicted(subject), total(rows.fillna(7)))
    assert np.isnan(subject.test.rows[:, 1]).sum() == (9 if has_empty_rows else 10 * dummy_na)


def test_models_that_read_some_members_or_the_column_itself():
    table, y = homes()
    rows = pd.get_dummies(table).assign(sales_region=table["sales_region"])
    some = ["x", "sales_region_west"]
    encoder = make_column_transformer((OneHotEncoder(), ["sales_region"]), remainder="passthrough")
    models = {
        "all": LinearRegression().fit(rows.iloc[:, [0, 2, 3, 4]], y),
        "some": LinearRegression().fit(rows[some], y),
        "own": make_pipeline(encoder, LinearRegression()).fit(table, y),
    }
    for labels in (["all", "some"], list(models)):
        subject = read({label: models[label] for label in labels}, rows, y)
        assert names(subject) == ["x", "sales_region"] and set(subject.features[1].levels) == set(EFFECTS)
        for label in labels:
            own = models[label].predict(rows[models[label].feature_names_in_])
            np.testing.assert_allclose(predicted(subject, label), own)


def test_a_prefix_that_is_another_features_name():
    rows, y = encoded()
    rows["sales_region"] = np.arange(len(rows)) % 7
    subject = read(total, rows, y)
    assert names(subject) == ["x", "sales_region (dummies)", "sales_region"]
    np.testing.assert_allclose(predicted(subject), total(rows))


def test_scores_alone_from_a_file(tmp_path):
    rows, y = encoded()
    rows.assign(y=y, score=y + 1).to_csv(tmp_path / "test.csv", index=False)
    assert names(read(None, tmp_path / "test.csv", predictions="score")) == ["x", "sales_region"]


def test_settings_may_name_a_member():
    rows, y = encoded(drop_first=True)
    north, south, west = rows.columns[1:]
    report = audit(
        LinearRegression().fit(rows, y),
        rows,
        y + np.random.default_rng(1).normal(0, 0.3, len(y)),
        features=list(rows),
        groups=[north],
        monotone={north: "increasing", south: "increasing"},
        grids={north: [1], west: [1]},
        pairs=[("x", north), ("x", west), (north, west)],
        profile_features=[north, west],
        feature_groups={"place": [north, south, "x"]},
        names={west: "The West", "sales_region": "Region"},
        accept=[{"code": "not-monotone", "reason": "Known.", "features": [south]}],
        cases=[int(rows[north].argmax())],
    )
    tables = report.tables
    assert not report.record.failures
    assert curve(report) == pytest.approx({"north": 0, "The West": 1})
    assert dict(tables["monotone"][["feature", "share"]].to_numpy()) == {north: 0, south: 1}
    assert [each.accepted for each in report.record.findings if each.code == "not-monotone"] == ["Known."]
    assert set(tables["groups"]["level"]) == {"False", "True"}
    assert tables["case_values"].query("feature == 'sales_region'")["level"].tolist() == ["north"]
    with pytest.raises(InputError, match="it is a dummy"):
        read(total, rows * 1, y, grids={north: [0.5]})


def test_a_group_may_be_named_by_the_prefix_of_dummies_that_no_model_reads():
    rows, y = encoded()
    model = LinearRegression().fit(rows[["x"]], y)
    groups = audit(model, rows, y, groups=["sales_region"], only=["groups"]).tables["groups"]
    assert dict(groups[["level", "rows"]].to_numpy()) == homes()[0]["sales_region"].value_counts().to_dict()
    with pytest.raises(InputError, match="no column 'sales'"):
        read(model, rows.assign(sales_region_west=True), y, groups=["sales"])
