"""Numbers, names and hovers as the reader sees them."""

import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reportgen
from reportgen.drawing import marks, typeset
from reportgen.formatting import fixed, number, percent
from reportgen.stats.ranking import Stretch
from tests.document import hard_cases
from tests.document.reading import prose
from tests.problems import audit, problem


def value_of(text):
    digits, _, scale = text.removesuffix("%").replace("−", "-").replace(",", "").partition("\u00a0")
    factor = {"": 1, "million": 1e6, "billion": 1e9, "trillion": 1e12}[scale]
    return float(digits) * factor / (100 if text.endswith("%") else 1)


def test_a_share_is_rounded_one_way_as_a_decimal_and_in_per_cent():
    for whole in 40, 200, 1000:
        for part in range(whole // 9, whole - whole // 9):
            nearest = int(Fraction(100 * part, whole) + Fraction(1, 2))
            for share in part / whole, 1 - (whole - part) / whole:
                assert (percent(share), fixed(share, 2)) == (f"{nearest}%", f"0.{nearest}")
                assert float(number(share, 2)) == nearest / 100


@given(st.floats(-1e16, 1e16), st.integers(-14, 8))
def test_a_number_is_written_to_the_places_asked_for(value, decimals):
    assert value_of(fixed(value, decimals)) == pytest.approx(value, abs=0.501 * 10.0**-decimals, rel=1e-12)


def test_long_numbers_are_named(written):
    assert [fixed(16.04e9, -8), number(-16_234_567_890), number(1_234_567), fixed(4e4, -5), fixed(16e9, 0)] == [
        "16.0\u00a0billion",
        "−16.2\u00a0billion",
        "1,234,567",
        "0",
        "16,000,000,000",
    ]
    text = prose(written(hard_cases.large_amounts)[1](".html"))
    assert re.search(r" MSE [\d,]+ trillion", text)
    assert ",000,000,000" not in text


@pytest.mark.parametrize(
    ("name", "room", "short"),
    [
        ("boosting_release_candidate", 1.2, "boosting…candidate"),
        ("boosting_release_candidate", 0.6, "boosting…"),
        ("temperatureSensorReading17", 1.0, "temperature…17"),
    ],
)
def test_a_long_name_loses_whole_words(name, room, short):
    assert typeset.fit(name, room) == short


def test_names_that_differ_only_in_a_last_letter_stay_apart():
    assert len(set(typeset.fit_apart([f"{'x' * 40}{end}" for end in "abc"], 0.9))) == 3


@given(st.floats(-1e7, 1e7), st.floats(1e-4, 1e7), st.floats(0, 1), st.booleans())
def test_a_hover_is_as_fine_as_its_axis(low, span, at, in_per_cent):
    value = low + at * span
    assert value_of(marks.reading((low, low + span), percent=in_per_cent)(value)) == pytest.approx(
        value, abs=span / 190
    )


def test_a_hover_follows_a_stretched_axis():
    read = marks.reading((0, 1), Stretch(0.999), percent=True)
    assert [read(0.99987), read(0.41234)] == ["99.9870%", "41%"]


def test_hovers_keep_the_values_plotted_where_they_lie_far_from_0():
    model, data = problem("regression", 400)
    only = ["calibration", "profiles", "interactions"]
    report = audit(lambda rows: 5000 + model(rows) / 100, data.assign(y=5000 + data["y"] / 100), "y", only=only)
    drawings, bins = report.document.figure_pool.drawings, report.tables["reliability"]
    said = np.array(
        [[value_of(line.split()[-1]) for line in tip.text.split("\n")] for tip in drawings["calibration"]().tips]
    )
    errors = bins["observed"] - bins["predicted"]
    assert said[:, 0] == pytest.approx(bins["predicted"], abs=np.ptp(bins["predicted"]) / 100)
    assert said[:, 1] == pytest.approx(errors, abs=np.ptp(errors) / 30)
    assert len({tip.text.split()[-1] for tip in drawings["interactions"]().tips}) > 10


def test_a_diff_names_the_features_that_were_dropped_and_added(tmp_path):
    data = problem("regression", 60)[1]
    old, new = (
        audit({"sum": lambda rows: rows.sum(axis=1)}, data, "y", features=features, only=["performance"])
        for features in (["x", "z"], ["x", "count", "idle"])
    )
    reportgen.diff(old, new).save(tmp_path / "diff.md")
    assert "sum no longer reads z; sum now also reads count and idle" in (tmp_path / "diff.md").read_text()
