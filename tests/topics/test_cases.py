import numpy as np
import pandas as pd
import pytest

from tests.problems import additive, audit, by_feature, problem, rows_of
from tests.topics.drawn import boxes, draws, texts


def cases(model, data, **options):
    return audit(model, data, "y", only=["cases"], **options).tables


def test_composites_stand_at_their_percentiles_and_are_nobodys_row():
    data = problem("regression", 2000)[1]
    tables = cases(lambda rows: rows["x"], data, features=["x", "z", "idle"])
    assert tables["cases"]["case"].tolist() == ["low", "typical", "high"]
    assert tables["cases"]["prediction"].to_numpy() == pytest.approx(
        data["x"].quantile([0.1, 0.5, 0.9]).to_numpy(), abs=0.02
    )
    assert tables["cases"]["observed"].isna().all()
    for case in ("low", "typical", "high"):
        values = by_feature(tables["case_values"], "value", case=case)
        assert rows_of(data, x=values["x"], z=values["z"], idle=values["idle"]).empty


def test_real_rows_are_named_by_their_place_in_the_users_table():
    model, data = problem("regression")
    data = data.assign(who=[f"p{at}" for at in range(300)])
    data.loc[2, "y"], data.loc[40, "y"] = np.nan, 1000
    found = cases(model, data, id="who", cases=[5, "id:p17", "worst:1"])["cases"]
    assert found["case"].tolist() == [5, 17, 40]
    assert found["prediction"].tolist() == pytest.approx(model(data)[[5, 17, 40]].tolist())
    assert found["observed"].tolist() == pytest.approx(data["y"][[5, 17, 40]].tolist())


def test_the_three_attributions_agree_on_a_linear_model():
    data = problem("regression")[1]
    tables = cases(
        lambda rows: 3 * rows["x"] - rows["count"] + 2 * (rows["shade"] != data["shade"][4]), data, cases=[4]
    )
    distance = data.iloc[4][["x", "count"]] - data[["x", "count"]].mean()
    expected = {
        "x": 3 * distance["x"],
        "count": -distance["count"],
        "shade": -2 * (data["shade"] != data["shade"][4]).mean(),
    }
    for name in ("break_down", "case_shapley", "surrogate"):
        assert by_feature(tables[name], "contribution") == pytest.approx(expected, abs=1e-9)
    assert tables["cases"]["surrogate_r2"].item() == pytest.approx(1)


def test_the_surrogate_owns_up_to_a_poor_fit():
    data = problem("regression")[1]
    assert cases(lambda rows: np.sin(9 * rows["x"] * rows["z"]), data, cases=[4])["cases"]["surrogate_r2"].item() < 0.3


def test_what_if_curves_share_a_quantile_axis():
    data = problem("regression")[1]
    found = rows_of(cases(additive, data)["what_if_quantiles"], feature="x")
    assert found["quantile"].to_numpy() == pytest.approx(
        [(data["x"] <= value).mean() for value in found["value"]], abs=0.002
    )


@pytest.fixture(scope="module")
def explained():
    data = problem("regression")[1]
    data.loc[4, ["x", "z"]] = 1.5, -1.5
    return audit(lambda rows: 5 * rows["x"] * rows["z"] + additive(rows), data, "y", only=["cases"], cases=[4])


@pytest.mark.parametrize(
    ("figure", "table"), [("cases", "break_down"), ("break_down_interactions:4", "break_down_interactions")]
)
def test_a_waterfall_draws_each_step_from_the_mean_to_the_prediction(explained, figure, table):
    panel, steps, case = explained.figure(figure).axes[0], explained.tables[table], explained.tables["cases"].iloc[0]
    bars = np.concatenate([boxes(patch) for patch in panel.patches])
    moving = steps[steps["contribution"] != 0]
    ends = np.sort(np.c_[moving["cumulative"] - moving["contribution"], moving["cumulative"]])
    assert bars[np.argsort(bars[:, 1])][:, [0, 2]] == pytest.approx(ends)
    assert draws(panel, case[["break_down_start", "prediction"]], [0, len(steps) + 1])
    assert [text.split(" = ")[0] for text in texts(panel.get_yticklabels())[1:-1]] == steps["feature"].tolist()


def test_the_three_attributions_stand_on_the_rows_of_their_features(explained):
    panel, order = explained.figure("cases").axes[1], explained.tables["break_down"]["feature"]
    for table, shift in zip(["break_down", "case_shapley", "surrogate"], np.array([-1, 0, 1]) * 0.55 / 3, strict=True):
        values = explained.tables[table].set_index("feature")["contribution"][order]
        assert draws(panel, values.replace(0, np.nan) if table == "surrogate" else values, order.index + 1 + shift)


def test_what_if_curves_pass_through_the_case_by_value_and_by_quantile(explained):
    tables = explained.tables
    curve, own = (rows_of(tables[name], feature="x") for name in ("what_if", "case_values"))
    point = own.assign(prediction=tables["cases"]["prediction"].item())
    through = pd.concat([curve, point]).sort_values("value")
    panel = next(panel for panel in explained.figure("what_if").axes if panel.get_title("left") == "x")
    assert draws(panel, through["value"], through["prediction"])
    assert draws(panel, point["value"], point["prediction"])
    (panel,) = explained.figure("oscillations").axes
    assert draws(panel, rows_of(tables["what_if_quantiles"], feature="x")["quantile"], curve["prediction"])
    assert draws(panel, point["quantile"], point["prediction"])
