"""Under a transform, the document speaks in the target's own units."""

import re

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.drawing.ticks import Logarithm, log_ticks
from reportgen.tasks.transforms import TRANSFORMS
from reportgen.views.units import Amounts, Changes
from tests.document.reading import prose
from tests.topics.drawn import texts

SUFFIXES = {"k": 1e3, "M": 1e6, "bn": 1e9, "T": 1e12}


def read(label):
    digits, suffix = re.fullmatch(r"\$?([+−]?[\d,.]+)(\w*)%?", label).groups()
    return float(digits.replace("−", "-").replace(",", "")) * SUFFIXES.get(suffix, 1)


def test_a_level_is_converted_back_and_a_difference_is_a_ratio():
    amount, change = Amounts(TRANSFORMS["log10"], "$"), Changes(TRANSFORMS["log10"])
    assert (amount(5.66, 3), amount(np.log10(221_900), 2), amount(400)) == ("$457,000", "$221,900", "undefined")
    assert [change(np.log10(ratio)) for ratio in (1.31, 0.5, 1, 1e-4)] == ["+31%", "−50%", "0%", "−99.99%"]
    assert (change.size(np.log10(2)), change.size(-np.log10(2))) == ("100%", "50%")
    assert (change.distance(np.log10(2.72)), Changes(unit="kg").distance(2.72)) == ("a factor of 2.72", "2.7 kg")
    assert Changes(TRANSFORMS["log1p"])(np.log1p(5) - np.log1p(3)) == "+50%"
    assert (Changes(unit="$")(-1234.4, 0), Amounts(unit="kg")(2.5, 1), Amounts(unit="kg").brief(2.5, 1)) == (
        "−$1,234",
        "2.5 kg",
        "2.5",
    )


@pytest.mark.parametrize("name", TRANSFORMS)
def test_ticks_say_what_lies_at_their_places(name):
    rng, transform, base = np.random.default_rng(0), TRANSFORMS[name], 10 if name == "log10" else np.e
    for width in 10 ** rng.uniform(-2, 0.7, 60):
        low = rng.uniform(0, 4)
        places, labels = log_ticks((low, low + width), 2.5, Amounts(transform), vertical=False)
        assert len(places) > 1 and list(map(read, labels)) == pytest.approx(transform.inverse(places))
        low = -rng.uniform() * width
        places, labels = log_ticks((low, low + width), 2.5, Changes(transform), vertical=False)
        assert "0" in labels and list(map(read, labels)) == pytest.approx(100 * base**places - 100, abs=1e-6)


def test_a_logarithmic_axis_has_round_ticks_and_room_for_zero():
    assert log_ticks((0.004, 0.4), 0.9, stretch=Logarithm())[1] == ["0.01", "0.03", "0.1", "0.3"]
    assert log_ticks((-0.001, 12), 0.8, stretch=Logarithm(offset=0.01))[1] == ["0", "0.1", "10"]


@pytest.fixture(scope="module")
def houses():
    """A garden doubles a price of 100,000, and each room adds a fifth."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"garden": rng.integers(2, size=600), "rooms": rng.integers(1, 6, 600)})

    def model(rows):
        return np.log10(1e5 * 2.0 ** rows["garden"] * 1.2 ** rows["rooms"])

    data["price"] = 10 ** (model(data) + rng.normal(0, 0.05, 600))
    only = ["performance", "importance", "calibration", "profiles", "cases", "response", "shapley"]
    settings = {"target_transform": "log10", "units": {"price": "$"}, "only": only, "cases": [0], "jobs": 1}
    return reportgen.audit({"m": model}, data, "price", **settings), data, 10 ** model(data)


def test_sentences_give_dollars_and_per_cent(houses, tmp_path):
    report, data, predicted = houses
    report.save(tmp_path / "a.html")
    text, ratios = prose(tmp_path / "a.html"), data["price"] / predicted
    low, high = re.search(r"lowest at garden = 0 \((\S+)\), and highest at 1 \((\S+)\)", text).groups()
    assert read(low) == pytest.approx(1e5 * 1.2 ** data["rooms"].mean(), rel=0.02)
    assert read(high) == pytest.approx(2 * read(low), rel=0.005)
    within = read(re.search(r"are within a factor of (\S+) of the outcome", text)[1])
    assert ratios.between(1 / within, within).mean() == pytest.approx(0.5, abs=0.01)
    moved = read(re.search(r"garden moves the prediction most: by a factor of (\S+) up or down", text)[1])
    assert moved == pytest.approx(2**0.5, abs=0.02)
    deciles = re.search(r"90% Max m((?: \S+%){11})", text)[1].split()
    assert list(map(read, deciles)) == pytest.approx(100 * np.quantile(ratios, np.arange(11) / 10) - 100, abs=0.51)
    assert re.search(r"RMSE in original units \$\d", text)
    assert "geometric mean" in text and not re.search(r"\b5\.\d\d", text)
    assert report.tables["profiles"]["prediction"].between(5, 6).all()


def test_figures_give_dollars_and_per_cent(houses):
    report, _, predicted = houses
    for name, side in {"profile:garden": "y", "calibration": "x", "cases": "x", "summary": "y"}.items():
        axis = getattr(report.figure(name).axes[0], f"{side}axis")
        assert list(map(read, texts(axis.get_ticklabels()))) == pytest.approx(10 ** axis.get_ticklocs())
    axis = report.figure("shapley").axes[0].xaxis
    assert list(map(read, texts(axis.get_ticklabels()))) == pytest.approx(100 * 10 ** axis.get_ticklocs() - 100)
    start, *steps, end = map(read, texts(report.figure("cases").axes[0].texts))
    assert end == pytest.approx(predicted[0], rel=0.005)
    assert start * np.prod(1 + np.array(steps) / 100) == pytest.approx(end, rel=0.015)
    cuts = 10 ** report.tables["flow_bins"]["end"].dropna()
    assert list(cuts) == pytest.approx(list(cuts.round(-2)), rel=1e-12)


@pytest.mark.parametrize(("effect", "scale"), [(3, "function"), (0.5, "linear")])
def test_a_tariff_of_a_wide_range_has_a_logarithmic_axis(effect, scale):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.uniform(size=500), "power": rng.uniform(size=500)})

    def model(rows):
        return np.exp(effect * rows["age"] + 0.2 * rows["power"] - 1)

    data["claims"] = rng.poisson(model(data))
    report = reportgen.audit({"m": model}, data, "claims", objective="poisson", only=["profiles"], jobs=1)
    panel = report.figure("profile:age").axes[0]
    assert panel.get_yscale() == scale
    assert list(map(read, texts(panel.get_yticklabels()))) == pytest.approx(panel.get_yticks())
