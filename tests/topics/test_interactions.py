import numpy as np
import pytest

from tests.problems import SHADE, audit, problem, rows_of


def test_the_size_of_a_product_term_has_its_closed_form():
    model, data = problem("regression", 200)
    top = audit(model, data, "y", only=["interactions"]).tables["interactions"].iloc[0]
    centred = data[["x", "z"]] - data[["x", "z"]].mean()
    assert {top["feature"], top["other"]} == {"x", "z"}
    assert top["size"] == pytest.approx((2 * centred["x"] * centred["z"]).std(ddof=0))


def test_a_surface_that_is_asked_for_holds_the_mean_prediction():
    model, data = problem("regression", 200)
    found = audit(model, data, "y", only=["interactions"], pairs=[("z", "shade")]).tables["surfaces"]
    rest = 3 * data["x"].mean() + 0.5 * data["count"].mean()
    expected = rest + found["value"] ** 2 + 2 * data["x"].mean() * found["value"] + found["other_level"].map(SHADE)
    assert len(found) == 20 * 3
    assert found["prediction"].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-3)


def test_a_region_without_rows_is_marked_empty():
    data = problem("regression", 4000)[1].assign(twin=lambda rows: rows["x"] + 0.2 * rows["idle"])
    found = audit(
        lambda rows: rows["x"] * rows["twin"], data, "y", only=["interactions"], pairs=[("x", "twin")]
    ).tables["surfaces"]
    apart = np.abs(found["value"] - found["other_value"])
    assert rows_of(found[found["value"] * found["other_value"] < -3], empty=False).empty
    assert rows_of(found[apart < 0.1], empty=True).empty
