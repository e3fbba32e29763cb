"""The task, its classes and the scale: settled rightly, or refused."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import reportgen
from reportgen.errors import InputError
from tests.samples import Spy, loans, predicted, read, save

TABLE = loans(300)[["rate", "y"]]
HIGH = (TABLE["y"] > 8).to_numpy()
RISK = LogisticRegression().fit(TABLE[["rate"]], HIGH).predict_proba(TABLE[["rate"]])[:, 1]
THREE = TABLE.assign(y=pd.qcut(TABLE["y"], 3, labels=["low", "mid", "high"]).astype(object))
OF_THREE = LogisticRegression().fit(THREE[["rate"]], THREE["y"])
SHARES = pd.DataFrame(OF_THREE.predict_proba(THREE[["rate"]]), columns=OF_THREE.classes_)


def labelled(low, high):
    return TABLE.assign(y=np.where(HIGH, high, low))


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("bad", "good"), (1, 2), (-1.0, 1.0), ("NA", "None")])
@pytest.mark.parametrize("holder", ["frame", "category", "csv"])
def test_any_labels_give_the_numbers_of_zero_and_one(tmp_path, labels, holder):
    table = labelled(*labels)
    model = LogisticRegression().fit(table[["rate"]], table["y"])
    data = {"frame": table, "category": table.astype({"y": "category"}), "csv": save(table, tmp_path / "a.csv")}
    subject = read(model, data[holder])
    assert subject.task.classes == tuple(str(label).removesuffix(".0") for label in labels)
    np.testing.assert_array_equal(subject.test.target, HIGH)
    np.testing.assert_allclose(predicted(subject), RISK)


def test_the_positive_class_is_found_through_the_models_classes():
    table = labelled("paid", "default")
    model = LogisticRegression().fit(table[["rate"]], table["y"])
    assert read(model, table).task.info.positive == "paid"
    subject = read(model.predict_proba, table, positive="Default", favourable="paid")
    assert (subject.task.classes, subject.favourable) == (("paid", "default"), 0)
    np.testing.assert_allclose(predicted(subject), RISK, atol=1e-6)
    np.testing.assert_array_equal(subject.test.target, HIGH)
    with pytest.raises(InputError, match="Did you mean 'default'"):
        read(model, table, positive="defualt")


def test_a_model_fitted_on_zero_and_one_has_two_as_the_positive_class_of_one_and_two():
    subject = read(LogisticRegression().fit(TABLE[["rate"]], HIGH.astype(int)), labelled(1, 2))
    assert subject.task.info.positive == "2"
    np.testing.assert_allclose(predicted(subject), RISK)


@pytest.mark.parametrize("fitted_on", [HIGH, ~HIGH])
def test_a_booster_without_labels_is_read_the_way_it_was_fitted(fitted_on):
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(TABLE[["rate"]], fitted_on), 5)
    subject = read(booster, labelled("paid", "default"), positive="default")
    own = booster.predict(TABLE[["rate"]])
    np.testing.assert_allclose(predicted(subject), own if fitted_on is HIGH else 1 - own)


def test_scores_of_the_other_class_are_refused_until_it_is_named():
    table = labelled("paid", "default").assign(score=RISK, p_default=RISK)
    with pytest.raises(InputError, match="pass --positive default"):
        read(None, table, predictions="score")
    np.testing.assert_array_equal(predicted(read(None, table, predictions="score", positive="default")), RISK)
    np.testing.assert_array_equal(predicted(read(None, table, predictions="p_default")), 1 - RISK)


def test_a_model_that_is_plainly_worse_than_chance_is_still_audited():
    np.testing.assert_array_equal(predicted(read(None, labelled(0, 1), predictions={"a": 1 - RISK})), 1 - RISK)


def test_many_classes_keep_their_labels_also_where_the_test_rows_lack_one():
    subject = read(OF_THREE, THREE[THREE["y"] != "low"])
    assert subject.task.classes == ("high", "low", "mid")
    assert set(subject.test.target) == {0, 2}
    np.testing.assert_allclose(predicted(subject), SHARES[THREE["y"] != "low"])


def test_an_ordered_target_keeps_its_order():
    subject = read(OF_THREE, THREE.astype({"y": pd.CategoricalDtype(["low", "mid", "high"], ordered=True)}))
    assert subject.task.classes == ("low", "mid", "high")
    np.testing.assert_allclose(predicted(subject), SHARES[["low", "mid", "high"]])


@pytest.mark.parametrize(
    "predictions",
    [
        ["v=p_mid,p_high,p_low"],
        ["v=p_low", "v=p_mid", "v=p_high"],
        ["p_low", "p_mid", "p_high"],
        {"v": ["p_mid", "p_low", "p_high"]},
        {"v": SHARES.iloc[:, ::-1]},
        {"v": SHARES.to_numpy()},
    ],
)
def test_scores_of_many_classes(predictions):
    subject = read(None, THREE.join(SHARES.add_prefix("p_")), predictions=predictions)
    np.testing.assert_array_equal(predicted(subject), SHARES)
    assert (subject.models[0].engine, subject.models[0].info.family) == (None, "scores")


def test_scores_are_matched_to_numbered_classes_by_name():
    numbers = {"high": 11, "low": 1, "mid": 2}
    table = THREE.assign(y=THREE["y"].map(numbers)).join(SHARES.rename(columns=numbers).add_prefix("P"))
    np.testing.assert_array_equal(predicted(read(None, table, predictions="P11,P2,P1")), SHARES[["low", "mid", "high"]])


def test_scores_beside_a_model_need_not_be_in_the_training_table():
    model = LinearRegression().fit(TABLE[["rate"]], TABLE["y"])
    subject = read({"own": model}, TABLE.assign(vendor=TABLE["y"] + 1), train=TABLE, predictions=["bought=vendor"])
    assert (list(subject.test.predictions), list(subject.train.predictions)) == (["own", "bought"], ["own"])
    assert subject.roles == {"rate": "feature", "y": "target", "vendor": "scores"}


@pytest.mark.parametrize(
    ("table", "predictions", "message"),
    [
        (THREE, {"v": SHARES[["low", "mid", "high"]].to_numpy()}, "do not fit them in the order"),
        (THREE, {"v": SHARES.set_axis(["p_high", "p_low", "other"], axis=1)}, "name some of the classes"),
        (THREE, {"v": SHARES["low"]}, "1 number for each row, but the target has 3 classes"),
        (THREE, {"v": SHARES * 0.8}, "summing to 1"),
        (labelled(0, 1), {"v": RISK * 100}, "probabilities are needed"),
        (labelled(0, 1), {"v": RISK.round()}, "only 0 and 1"),
        (labelled(0, 1), {"v": RISK[1:]}, "shape"),
        (labelled(0, 1), {"v": np.where(np.arange(300) == 7, np.nan, RISK)}, "position 7 .*is no score"),
        (TABLE, "y", "is the target"),
        (TABLE, "rat", "Did you mean 'rate'"),
    ],
)
def test_scores_that_cannot_be_audited(table, predictions, message):
    with pytest.raises(InputError, match=message):
        read(None, table, predictions=predictions)


@pytest.mark.parametrize(
    ("model", "table", "settings", "message"),
    [
        (OF_THREE, THREE.replace("mid", "medium"), {}, "'medium'.* not a class of the model"),
        (OF_THREE, TABLE, {}, "more than 100 classes"),
        (OF_THREE, THREE, {"task": "regression"}, "is a classifier"),
        (OF_THREE, THREE, {"positive": "low"}, "for two classes"),
        (OF_THREE, THREE, {"target_transform": "log"}, "for regression"),
        ({"a": OF_THREE, "b": LinearRegression().fit([[0], [1]], [0, 1])}, THREE, {}, "'b' a regressor"),
        (Spy(), TABLE, {"cutoff": 0.3}, "for classes"),
        (Spy(), TABLE.assign(y="yes"), {}, "only the class 'yes'"),
        (Spy(), TABLE.assign(y=np.nan), {}, "is empty"),
        (Spy(), TABLE.assign(y=np.arange(300)), {"target_transform": "log"}, "position 0 .*has no log"),
        (lambda rows: 1 / 0, TABLE, {}, "fails on the test data: ZeroDivisionError"),
        (lambda rows: rows["rates"], TABLE, {}, "KeyError.*--features"),
        (OF_THREE, THREE.assign(rate=THREE["rate"].shift(-1)), {}, "NaN.*'rate', position 299 .*is a missing value"),
        (lambda rows: None, TABLE, {}, "returned None"),
        (lambda rows: 3.0, TABLE, {}, "shape"),
        (lambda rows: rows[["rate", "rate"]], TABLE, {}, "2 numbers for each row"),
        (lambda rows: rows["rate"].where(rows["rate"] < 8), TABLE, {}, "no finite prediction"),
        (lambda rows: np.where(rows["rate"] > 5, "a", "b"), labelled("a", "b"), {}, "returned labels"),
        (lambda rows: rows["rate"] > 5, labelled(0, 1), {}, "only 0 and 1"),
        (lambda rows: rows["rate"] / 8, labelled(0, 1), {}, "probabilities are needed"),
        (lambda rows: rows["rate"] - rows["rate"].mean(), TABLE, {}, "when other rows come with it"),
        (lambda rows: rows["rate"].sort_values(), TABLE, {}, "when other rows come with it"),
    ],
)
def test_slips_are_refused(model, table, settings, message):
    with pytest.raises(InputError, match=message):
        read(model, table, **settings)


PRICES = TABLE.assign(y=np.exp(TABLE["y"] / 4 + 10))


@pytest.mark.parametrize(
    ("fitted_on", "stated", "advice"),
    [
        (np.log10, None, "pass --target-transform log10"),
        (np.log, None, "pass --target-transform log "),
        (np.log, "log10", "pass --target-transform log "),
        (np.asarray, "log", "drop --target-transform"),
    ],
)
def test_predictions_on_another_scale_are_refused(fitted_on, stated, advice):
    model = LinearRegression().fit(PRICES[["rate"]], fitted_on(PRICES["y"]))
    with pytest.raises(InputError, match=advice):
        read(model, PRICES, target_transform=stated)


@pytest.mark.parametrize("spoil", [lambda y: y * 0, lambda y: y * 3, lambda y: -y, lambda y: y - 6, lambda y: y[::-1]])
def test_a_merely_bad_model_is_audited(spoil):
    for table in TABLE, PRICES:
        scores = spoil(table["y"].to_numpy())
        np.testing.assert_array_equal(predicted(read(None, table, predictions={"bad": scores})), scores)


def test_a_model_that_is_just_far_too_low_can_be_insisted_on():
    low = {"low": np.log(TABLE["y"])}
    with pytest.raises(InputError, match="If it really is that far off"):
        read(None, TABLE, predictions=low)
    np.testing.assert_array_equal(predicted(read(None, TABLE, predictions=low, task="regression")), low["low"])


def test_a_transform_puts_the_target_on_the_models_scale():
    model = LinearRegression().fit(PRICES[["rate"]], np.log10(PRICES["y"]))
    np.testing.assert_array_equal(read(model, PRICES, target_transform="log10").test.target, np.log10(PRICES["y"]))


def test_rows_without_a_target_or_weight_are_left_out_and_counted(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,w,y\n1,2,1\nunread,,\n3,0,3\n4,1,NA\n5,0.5,5\n6,1,7\n")
    subject = read(spy := Spy(lambda rows: rows["x"]), path, weight="w")
    assert subject.test.positions.tolist() == [0, 4, 5]
    assert subject.test.weights.tolist() == [2, 0.5, 1]
    assert (subject.sources[1].rows, subject.sources[1].left_out) == (3, 3)
    assert subject.notes == (
        "Left out of a.csv: 2 rows with no target.",
        "Left out of a.csv: 1 row with a weight of 0.",
    )
    assert list(spy.given[0]) == ["x"]


@pytest.mark.parametrize(("weight", "message"), [(-1, "negative"), (None, "is no weight"), ("heavy", "not a number")])
def test_bad_weights(weight, message):
    with pytest.raises(InputError, match=f"'w', position 1 .*{message}"):
        read(Spy(), TABLE[:3].assign(w=[1, weight, 1]), weight="w")


def test_a_target_given_as_values():
    subject = read(spy := Spy(), TABLE, TABLE["y"], train=(TABLE[["rate"]][:9], TABLE["y"][:9]))
    assert (subject.task.target, list(spy.given[0]), len(subject.train)) == ("y", ["rate"], 9)
    with pytest.raises(InputError, match="in another order"):
        read(Spy(), TABLE[["rate"]], TABLE["y"][::-1])
    with pytest.raises(InputError, match="shape"):
        read(Spy(), TABLE[["rate"]], TABLE["y"][1:])


def test_instability_is_measured_and_rounding_is_not():
    rng = np.random.default_rng(0)
    noisy = read(lambda rows: rows["rate"] + rng.normal(0, 0.5, len(rows)), TABLE)
    rounded = read(lambda rows: rows["rate"] + rng.normal(0, 1e-13, len(rows)), TABLE)
    assert 0.2 < noisy.models[0].info.instability < 2
    assert rounded.models[0].info.instability == 0


def test_a_fresh_series_meets_a_frame_with_a_repeated_index_by_position():
    frame = pd.DataFrame({"x": np.arange(40.0)}, index=[*range(20)] * 2)
    report = reportgen.audit(lambda rows: rows["x"], frame, pd.Series(np.arange(40.0) + 2), only=["performance"])
    assert report.tables["metrics"].set_index("metric").loc["bias", "value"] == 2
