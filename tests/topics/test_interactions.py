from itertools import pairwise

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from sklearn.ensemble import GradientBoostingClassifier

from tests.problems import SHADE, audit, problem, rows_of
from tests.simulation.interactions import errors
from tests.topics.drawn import boxes, texts


def test_the_size_of_a_product_term_has_its_closed_form():
    model, data = problem("regression", 200)
    top = audit(model, data, "y", only=["interactions"]).tables["interactions"].iloc[0]
    centred = data[["x", "z"]] - data[["x", "z"]].mean()
    assert {top["feature"], top["other"]} == {"x", "z"}
    assert top["size"] == pytest.approx((2 * centred["x"] * centred["z"]).std(ddof=0))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_table_is_asked_for_a_quarter_of_the_rows_and_keeps_its_zeros(weighted):
    model, data = problem("regression", 3000)
    data, asked = data.assign(w=np.exp(data["x"] / 2) if weighted else 1.0), []
    counted = lambda rows: asked.append(len(rows)) or model(rows)  # noqa: E731
    options = {"only": ["interactions"], "features": ["x", "z", "idle"], "weight": "w", "jobs": 1}
    counted_model = lambda rows: counted(rows.assign(count=1, shade=next(iter(SHADE))))  # noqa: E731
    found = audit(counted_model, data, "y", pairs=[("x", "z")], **options).tables["interactions"]
    x, z = (data[name] - np.average(data[name], weights=data["w"]) for name in "xz")
    assert found["size"].tolist() == [pytest.approx(np.sqrt(np.cov(2 * x * z, aweights=data["w"])), rel=0.2), 0, 0]
    assert sum(asked) < 20 * 20 * 200 + 6 * 200 * 200 / 2


def test_a_large_table_gives_the_same_h_through_any_engine():
    data = problem("binary", 1200)[1].drop(columns="shade")
    model = GradientBoostingClassifier(n_estimators=10).fit(data.drop(columns="y"), data["y"])
    models = {"trees": model, "function": lambda rows: model.predict_proba(rows)[:, 1]}
    found = audit(models, data, "y", only=["interactions"]).tables["interactions"].sort_values(["feature", "other"])
    fast, plain = (rows_of(found, model=name)[["h", "size", "link_h", "link_size"]].to_numpy() for name in models)
    assert fast.max() > 0
    np.testing.assert_allclose(fast, plain, atol=1e-9)


@pytest.mark.parametrize(("name", "uneven"), [("maximum", 1), ("steps", 0)])
def test_fewer_partners_for_more_rows_err_less(name, uneven):
    found = errors(name, 100, uneven)
    assert found["size, incomplete"] < found["size, complete"]
    assert found["H, incomplete"] < found["H, complete"]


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


def key_of(figure):
    """The bounds of each colour in a surface's key, whose every boundary has a label."""
    key = figure.axes[0]
    edges = [-np.inf, *(float(text.replace("−", "-")) for text in texts(key.get_xticklabels())), np.inf]
    assert len(edges) == len(key.patches) + 1
    return {patch.get_facecolor(): ends for patch, ends in zip(key.patches, pairwise(edges), strict=True)}


@pytest.mark.parametrize(("figure", "table"), [("interactions", "surfaces"), ("response_surface", "response_surface")])
def test_each_cell_of_a_heat_map_has_the_colour_of_its_prediction(figure, table):
    data = problem("regression", 400)[1]
    model = lambda rows: rows["count"] * (0.5 + 0.3 * rows["shade"].map(SHADE).astype(float))  # noqa: E731
    report = audit(model, data, "y", only=["interactions", "response"], features=["count", "shade"], effort="quick")
    drawn = report.figure(figure)
    key, panel = key_of(drawn), drawn.axes[1]
    counts, levels = texts(panel.get_xticklabels()), texts(panel.get_yticklabels())
    cells = report.tables[table].set_index(["other_value", "level"])["prediction"].to_dict()
    for patch in panel.patches:
        low, high = key[patch.get_facecolor()]
        for x, y in (boxes(patch)[:, :2] + 0.5).round().astype(int):
            assert low <= cells.pop((float(counts[x]), levels[y])) <= high
    assert not cells


def test_each_contour_passes_through_the_value_that_the_key_gives_it():
    data = problem("regression", 2000)[1]
    model = lambda rows: rows["z"] * (1 + 0.3 * rows["x"])  # noqa: E731
    report = audit(model, data, "y", only=["interactions"], pairs=[("x", "z")], effort="quick")
    drawn = report.figure("interactions")
    grid = report.tables["surfaces"].pivot(index="value", columns="other_value", values="prediction").to_numpy()
    height = RegularGridInterpolator(tuple(map(np.arange, grid.shape)), grid, bounds_error=False, fill_value=None)
    (contours,), key = drawn.axes[1].collections, key_of(drawn)
    for colour, path in zip(contours.get_facecolor(), contours.get_paths(), strict=True):
        (low, high), outline = key[tuple(colour)], height(path.vertices)
        assert outline.min() == pytest.approx(max(low, grid.min()))
        assert outline.max() == pytest.approx(min(high, grid.max()))
