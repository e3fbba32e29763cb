import numpy as np
import pytest

from tests.problems import audit, problem, rows_of


@pytest.mark.parametrize("weight", [1, 2])
def test_summaries_are_those_of_pandas(weight):
    model, data = problem("regression")
    data.loc[:29, "idle"] = np.nan
    tables = audit(
        model,
        data.assign(who=range(300), spare=1, w=weight),
        "y",
        id="who",
        weight="w",
        features=list(data)[:5],
        only=["data"],
    ).tables
    features = tables["features"].set_index("feature")
    described = data["idle"].repeat(weight).describe()[["min", "25%", "50%", "75%", "max", "mean"]]
    assert features.loc["idle", ["minimum", "lower", "median", "upper", "maximum", "mean"]].tolist() == pytest.approx(
        described.tolist()
    )
    assert features.loc["idle", "missing"] == pytest.approx(0.1)
    assert features.loc["shade", "commonest"] == data["shade"].mode()[0]
    shares = tables["distributions"].groupby("feature")["share"].sum()
    assert shares.to_dict() == pytest.approx({"x": 1, "z": 1, "count": 1, "shade": 1, "idle": 0.9}, abs=2e-3)
    assert tables["columns"].set_index("column")["role"][["y", "who", "spare", "x"]].tolist() == [
        "target",
        "id",
        "unused",
        "feature",
    ]
    found = rows_of(tables["prediction_ranges"], quantity="residual").iloc[0]
    least, mean, most = (data["y"] - model(data)).agg(["min", "mean", "max"])
    assert [found["minimum"], found["mean"], found["maximum"]] == pytest.approx(
        [np.floor(10 * least) / 10, mean, np.ceil(10 * most) / 10]
    )
