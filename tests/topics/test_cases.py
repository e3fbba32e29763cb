import numpy as np
import pytest

from tests.problems import additive, audit, by_feature, problem, rows_of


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
