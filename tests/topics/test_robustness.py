import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.problems import audit, problem, rows_of


def robustness(model, data, **options):
    return audit(model, data, "y", only=["robustness"], **options).tables


def test_noise_costs_a_line_the_square_of_its_size():
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=1000)}).eval("y = 3 * x")
    found = robustness(lambda rows: 3 * rows["x"], data)["noise"]
    assert found["lost"].tolist() == pytest.approx((found["noise"] ** 2).tolist(), rel=0.2)
    assert found["moved"].tolist() == pytest.approx((3 * found["noise"] * (2 / np.pi) ** 0.5).tolist(), rel=0.1)


def test_noise_leaves_whole_numbers_whole_and_within_their_range():
    seen = []

    def model(rows):
        seen.extend(rows["n"].dropna())
        return rows["n"].astype(float)

    assert robustness(model, pd.DataFrame({"n": np.arange(300) % 50, "y": np.arange(300) % 50 + 0.5}))["noise"][
        "moved"
    ].all()
    assert set(seen) == set(range(50))


def test_only_the_features_in_which_a_model_takes_gaps_are_tried():
    data = problem("regression")[1][["x", "z", "y"]]
    steps = make_column_transformer((SimpleImputer(), ["x"]), remainder="passthrough")
    models = {"imputes": make_pipeline(steps, LinearRegression()), "refuses": GradientBoostingRegressor(n_estimators=5)}
    tables = robustness({label: model.fit(data[["x", "z"]], data["y"]) for label, model in models.items()}, data)

    (found,) = tables["missing"].itertuples()
    before, after = (models["imputes"].predict(rows[["x", "z"]]) for rows in (data, data.assign(x=np.nan)))
    errors = [np.mean((data["y"] - each) ** 2) for each in (before, after, data["y"].mean())]
    assert (found.model, found.feature) == ("imputes", "x")
    assert found.lost == pytest.approx((errors[1] - errors[0]) / (errors[2] - errors[0]))
    assert "refuses" in tables["notes"]["note"].iloc[0]


def test_the_curves_that_break_a_direction_are_counted():
    model, data = problem("regression")  # The slope in x is 3 + 2z.
    found = robustness(model, data, monotone={"x": "increasing", "count": 1})["monotone"].set_index("feature")
    assert found["share"].to_dict() == pytest.approx({"x": (data["z"] < -1.5).mean(), "count": 0})
    assert found.loc["x", "worst"] == pytest.approx(-(3 + 2 * data["z"].min()) * np.ptp(data["x"]))


def test_a_model_tells_which_levels_are_new_to_it():
    data = problem("regression")[1][["shade", "y"]]
    known = data[data["shade"] != "red"]
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression()).fit(known[["shade"]], known["y"])
    (found,) = rows_of(robustness(model, data)["unseen_levels"], feature="shade").itertuples()
    assert (found.levels, found.rows, found.examples) == (1, len(data) - len(known), "red")
