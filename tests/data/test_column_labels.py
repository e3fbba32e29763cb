"""Columns may have any labels that pandas allows, in every role."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.linear_model import LinearRegression

import reportgen
from tests.samples import Spy, read

LABELS = {
    "integers": pd.RangeIndex(7),
    "floats": pd.Index(np.arange(7) / 2),
    "days": pd.date_range("2024-01-01", periods=7),
    "levels": pd.MultiIndex.from_tuples([("loan", 1), ("loan", 2), *(("role", number) for number in range(5))]),
    "a mix": pd.Index([1, "1", ("a", 2), 2.5, pd.Timestamp(0), b"id", False], dtype=object),
}


def frame(labels):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 80))
    columns = [a, b, 2 * a - b + noise, rng.uniform(1, 2, 80), np.arange(80) % 2, np.arange(80), 2 * a]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(labels, axis=1)


def rmse(*given, **settings):
    metrics = reportgen.audit(*given, only=["performance"], effort="quick", jobs=1, **settings).tables["metrics"]
    return metrics.query("metric == 'rmse' and split == 'test'").set_index("model")["value"].to_dict()


@pytest.mark.parametrize("kind", LABELS)
def test_every_role(kind):
    a, b, y, weight, group, person, score = LABELS[kind]
    table = frame(LABELS[kind])
    roles = {"weight": weight, "groups": group, "id": person, "predictions": {"vendor": score}}
    keyed = {"monotone": {a: "increasing"}, "names": {b: "B"}, "pairs": [(a, b)], "feature_groups": {"both": [a, b]}}
    found = rmse({"own": lambda rows: rows[a] - rows[b]}, table, y, train=table, features=[b, a], **roles, **keyed)
    for name, scores in {"own": table[a] - table[b], "vendor": table[score]}.items():
        assert found[name] == pytest.approx(np.average((table[y] - scores) ** 2, weights=table[weight]) ** 0.5)


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("integers", LinearRegression()),
        ("integers", xgboost.XGBRegressor(n_estimators=3)),
        ("levels", LinearRegression()),
        ("levels", xgboost.XGBRegressor(n_estimators=3)),
    ],
)
def test_fitted_models_from_a_frame_and_its_parquet_file(tmp_path, kind, model):
    table = frame(LABELS[kind]).iloc[:, :3]
    rows, y = table.iloc[:, :2], table.iloc[:, 2]
    expected = pytest.approx(np.mean((y - model.fit(rows, y).predict(rows)) ** 2) ** 0.5)
    table.to_parquet(path := tmp_path / "a.parquet")
    for data, target in (table, y.name), (table, y), (path, y.name):
        assert rmse({"m": model}, data, target) == {"m": expected}


def test_a_header_of_numbers_is_not_passed_over(tmp_path):
    (path := tmp_path / "a.csv").write_text("0,1,2\nred,2,1\nblue,5,2\nred,6,4\n")
    assert read(Spy(), path, "2").test.target.tolist() == [1, 2, 4]


def test_a_repeated_label_is_refused_only_where_it_is_named():
    table = frame(["a", "b", "y", "c", "c", "d", "e"])
    assert len(read(Spy(), table, features=["a"]).test) == 80
    with pytest.raises(reportgen.InputError, match=r"More than one column .* 'c'"):
        read(Spy(), table, features=["c"])
