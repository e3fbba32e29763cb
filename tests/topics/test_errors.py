"""Predicted against observed, the spread of the errors, and the first page's figure."""

import subprocess

import numpy as np
import pandas as pd
import pytest

import reportgen
from tests.document.reading import fullness, prose
from tests.topics.drawn import bars, boxes, draws, texts

EDGES = ["predicted_start", "observed_start", "predicted_end", "observed_end"]


def line(rows):
    return 3 * rows["x"] + rows["z"]


def rows_of(size, growth=0.0):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(size=size), "z": rng.uniform(size=size)})
    return data.assign(y=line(data) + rng.normal(size=size) * (0.2 + growth * line(data)))


def audit(data, model=line, only=("performance",), **settings):
    return reportgen.audit({"m": model}, data, "y", only=list(only), features=["x", "z"], jobs=1, **settings)


def members(cell, predicted, observed):
    across = (predicted >= cell.predicted_start) & (predicted < cell.predicted_end)
    return across & (observed >= cell.observed_start) & (observed < cell.observed_end)


@pytest.mark.parametrize(("size", "people"), [(32, 32), (600, 40), (3000, 3000)])
def test_a_cell_has_its_share_of_the_weight_and_five_people(size, people):
    data = rows_of(size).assign(person=np.arange(size) % people, w=1.0 + np.arange(size) % 3)
    data.loc[0, "y"] = 1234.5
    cells = audit(data, id="person", weight="w").tables["prediction_density"]
    for cell in cells.itertuples():
        rows = data[members(cell, line(data), data["y"])]
        assert rows["person"].nunique() >= 5
        assert cell.share == pytest.approx(rows["w"].sum() / data["w"].sum(), abs=1e-5)
    assert cells["share"].sum() > (0.9 if size > 32 else 0.5)
    assert size == 32 or cells["observed_end"].max() < 1000


def test_the_grid_stops_growing_with_the_rows():
    cells = audit(rows_of(60_000)).tables["prediction_density"]
    assert cells["predicted_start"].nunique() < 50 and cells["observed_start"].nunique() < 50


def test_the_rows_with_a_claim_show_however_rare():
    data = rows_of(8000).assign(years=lambda rows: 0.2 + rows["z"])
    data["y"] = np.random.default_rng(1).poisson(line(data) / 40 * data["years"])
    cells = audit(data, lambda rows: line(rows) / 40, exposure="years").tables["prediction_density"]
    claimed = data["years"][data["y"] > 0].sum() / data["years"].sum()
    assert 0.89 * claimed < cells["share"][cells["observed_start"] > 0].sum() <= claimed + 1e-4


@pytest.mark.parametrize("growth", [0, 0.3])
def test_the_spread_is_the_mean_distance_and_is_told_only_if_it_changes(growth, tmp_path):
    data = rows_of(2000, growth)
    report = audit(data)
    spread, expected = report.tables["error_spread"], (data["y"] - line(data)).abs()
    assert list(spread["value"]) == pytest.approx(list(expected.groupby(pd.qcut(line(data), 10)).mean()), rel=0.02)
    density, sizes = report.figure("predictions").axes
    assert draws(sizes, spread["predicted"], spread["value"])
    cells = report.tables["prediction_density"].set_index(EDGES)["share"]
    dark, middle, pale = (cells.loc[list(map(tuple, boxes(patch)))] for patch in density.patches)
    assert len(dark) + len(middle) + len(pale) == len(cells) and dark.min() > middle.max() > pale.max()
    assert (dark.sum(), dark.sum() + middle.sum()) == pytest.approx((0.5, 0.8), abs=0.08)
    report.save(tmp_path / "a.html")
    assert ("do not clearly change in size" in prose(tmp_path / "a.html")) == (not growth)


def test_the_first_page_draws_the_candidate():
    models = {"good": line, "new": lambda rows: rows["x"] + 3 * rows["z"]}
    only = ["performance", "calibration", "importance"]
    report = reportgen.audit(models, rows_of(600), "y", candidate="new", only=only, jobs=1)
    close, drives = report.figure("summary").axes
    bins, shares = (report.tables[name].query("model == 'new'") for name in ("reliability", "importance"))
    assert draws(close, bins["predicted"], bins["observed"])
    shares = shares[shares["share"] > 0]
    lengths = np.concatenate([bars(patch)[:, 1] for patch in drives.patches])
    assert texts(drives.texts)[::2] == list(shares["feature"])
    assert lengths / lengths.sum() == pytest.approx(list(shares["share"] / shares["share"].sum()))


def three_classes(rows):
    odds = np.exp(np.outer(line(rows) - 2, [-3, 0, 3]) + np.array([0, 1, 0]))
    return odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("outcome", "model", "only", "labels"),
    [
        (lambda y: y, line, ["performance"], ["predicted"]),
        (lambda y: y, line, ["importance"], ["share of importance"]),
        (lambda y: y > 2, lambda rows: line(rows) / 4, ["calibration"], ["predicted"]),
        (lambda y: y > 2, lambda rows: line(rows) / 4, ["performance"], ["others flagged"]),
        (lambda y: np.digitize(y, [1.5, 2.5]), three_classes, ["performance"], ["share of each class that it finds"]),
    ],
)
def test_the_first_page_draws_the_half_that_it_can(outcome, model, only, labels, tmp_path):
    data = rows_of(400)
    report = audit(data.assign(y=outcome(data["y"])), model, only)
    assert [panel.get_xlabel() for panel in report.figure("summary").axes][:1] == labels
    report.save(tmp_path / "a.html")
    assert not report.failures


@pytest.mark.parametrize(
    ("outcome", "model", "settings"),
    [
        (line, line, {}),
        (lambda rows: rows["y"], lambda rows: 0 * rows["x"] + 2, {}),
        (lambda rows: 1e9 + rows["y"], lambda rows: 1e9 + line(rows), {}),
        (lambda rows: 1e-15 * rows["y"], lambda rows: 1e-15 * line(rows), {}),
        (lambda rows: np.exp(8 * rows["y"]), lambda rows: 8 * line(rows), {"target_transform": "log"}),
        (lambda rows: np.expm1(rows["y"].clip(0)).round(), line, {"target_transform": "log1p"}),
        (lambda rows: 1.0 * (line(rows) == line(rows).min()), line, {"objective": "poisson", "task": "regression"}),
        (lambda rows: np.exp(rows["y"]), line, {"objective": "quantile:0.5", "target_transform": "log"}),
    ],
)
def test_odd_outcomes_are_drawn(outcome, model, settings, tmp_path):
    data = rows_of(500)
    report = audit(data.assign(y=outcome(data)), model, ["performance", "calibration"], **settings)
    report.save(tmp_path / "a.html")
    assert not report.failures and report.tables["prediction_density"]["share"].sum() < 1.001


@pytest.mark.parametrize(("others", "paper"), [(1, "A4"), (4, "Letter"), (19, "A4")])
def test_the_first_page_of_a_gated_release_fills_one_sheet(others, paper, tmp_path, program):
    models = {f"rival {at}": lambda rows, at=at: line(rows) + at / 100 * rows["z"] for at in range(others)}
    settings = {"only": ["performance", "comparison", "importance"], "require": {"max": {"rmse": 0.1}}, "jobs": 1}
    report = reportgen.audit(
        {"m": line, **models}, rows_of(300), "y", candidate="m", about={"paper": paper}, **settings
    )
    report.save(pdf := tmp_path / "a.pdf")
    first = subprocess.run([program("pdftotext"), "-l", "1", pdf, "-"], capture_output=True, text=True).stdout
    assert all(part in " ".join(first.split()) for part in ("Decision: blocked", "Figure 1.", "with nothing."))
    assert fullness(pdf, program("pdftoppm"))[0] > 0.85
