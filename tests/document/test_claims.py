"""A section claims a fault only where its check found one."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import reportgen
from reportgen.formatting import percent
from reportgen.judging import judge
from reportgen.record.tables import Tables
from tests.document.reading import words
from tests.problems import audit, problem


def said_and_fired(report, code, table, **columns):
    """The page's words and the check's answer, once those columns of the table are set."""
    tables = Tables(report.record.tables | {table: report.record.tables[table].assign(**columns)})
    changed = reportgen.Report(judge(replace(report.record, tables=tables)), jobs=1)
    text = words(changed.document.as_bytes(".html").decode())
    assert not changed.failures
    return text, code in [finding.code for finding in changed.findings]


@pytest.mark.parametrize(("p_value", "is_real"), [(0.3, False), (1e-6, True)])
def test_a_large_shift_is_drift_only_beyond_chance(p_value, is_real):
    report = audit(*problem("regression", 60), "y", train=problem("regression", 60, 3)[1], only=["drift"])
    text, has_fired = said_and_fired(report, "drift", "drift", psi=0.4, p_value=p_value)
    assert has_fired == ("between the training and the test rows" in text) == is_real
    assert ("too few to tell whether that is real or chance" in text) != is_real


@pytest.mark.parametrize(("p_value", "is_real"), [(0.09, False), (1e-6, True)])
def test_a_steep_slope_is_a_fault_only_beyond_chance(p_value, is_real):
    report = audit(*problem("binary", 100), "y", only=["calibration"])
    slope = {"value": 2.0, "size": 2.0, "low": 1.05, "high": 3.0, "p_value": p_value}
    text, has_fired = said_and_fired(report, "miscalibrated", "calibration", **slope)
    assert has_fired == ("so its predictions are too cautious" in text) == is_real


@pytest.mark.parametrize(("share", "is_real"), [(0.02, False), (0.5, True)])
def test_a_rule_is_broken_only_past_its_limit(share, is_real):
    rule = {"monotone": {"x": "increasing"}, "limits": {"not_monotone": 0.1}}
    report = audit(*problem("regression", 60), "y", only=["robustness"], effort="quick", **rule)
    text, has_fired = said_and_fired(report, "not-monotone", "monotone", share=share)
    assert has_fired == ("breaks the increasing rule" in text) == is_real


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [(0.9, 1.1, "cannot be told from the ideal of 1"), (0.4, 1.6, "too few to tell whether it is calibrated")],
)
def test_a_slope_near_1_is_clean_only_if_its_interval_is_narrow(low, high, said):
    report = audit(*problem("binary", 100), "y", only=["calibration"])
    slope = {"value": 1.0, "size": 1.0, "low": low, "high": high, "p_value": 0.9}
    assert said in said_and_fired(report, "miscalibrated", "calibration", **slope)[0]


def test_few_rows_clear_no_band_segment_or_noise():
    report = audit(*problem("binary", 150), "y", only=["gains", "segments", "robustness"])
    text = words(report.document.as_bytes(".html").decode())
    assert "though 10 bands have too few events to show a fault" in text
    assert "a real weakness can escape the search" in text
    noise = report.tables["noise"].query("noise == 0.05").iloc[0]
    assert noise["low"] < 0 < noise["high"]
    assert f"between none and {percent(noise['high'])} of its skill" in text


def by_groups(sizes, errors):
    """Each group of `kind` has that many rows and exactly that RMSE. The groups of `coin` are alike."""
    rng = np.random.default_rng(0)
    draws = [rng.normal(size=size) for size in sizes]
    misses = np.concatenate(
        [error * (each - each.mean()) / each.std() for each, error in zip(draws, errors, strict=True)]
    )
    predicted = 20 * rng.normal(size=len(misses))
    groups = {"kind": np.repeat(["a", "b"], sizes), "coin": rng.choice(["heads", "tails"], len(misses))}
    data = pd.DataFrame({**groups, "y": predicted + misses})
    report = audit(None, data, "y", predictions={"model": predicted}, groups=list(groups), only=["groups"])
    return report, report.document.as_bytes(".html").decode()


@pytest.mark.parametrize(
    ("sizes", "errors", "said"),
    [
        ((2000, 2000), (1, 1), "differ by less than the limits, even at the ends of the intervals"),
        ((2000, 25), (1, 1), "as measured, but are too small to rule out a larger gap"),
        ((2000, 12), (1, 1.5), "are too small to judge: a gap is past its limit"),
    ],
)
def test_groups_are_called_alike_only_where_they_are_large_enough_to_tell(sizes, errors, said):
    report, page = by_groups(sizes, errors)
    assert not [finding for finding in report.findings if finding.code == "group-disparity"]
    assert said in words(page).partition("The groups of kind")[2].partition("By coin")[0]
    is_undecided = "past its limit" in said
    assert ("group-disparity undecided" in words(page)) == is_undecided
    assert ("too few to decide on group-disparity" in report.verdict) == is_undecided


def test_a_warning_stands_with_the_column_that_it_is_about():
    section = words(by_groups((500, 500), (1, 3))[1].partition('<section id="groups">')[2])
    places = [section.index(each) for each in ("By kind", "group-disparity", "The groups of kind fare", "By coin")]
    assert places == sorted(places)


def test_a_slope_in_doubt_does_not_excuse_a_level_that_is_off():
    truth, table = problem("binary")
    report = audit(lambda rows: 3 * truth(rows) / (1 + 2 * truth(rows)), table, "y", only=["calibration"])
    text = words(report.document.as_bytes(".html").decode())
    assert "too high on average" in text and "but it is miscalibrated by another measure" in text
    assert "too few to tell whether it is calibrated" not in text


@pytest.mark.parametrize("is_count", [True, False])
def test_a_coverage_that_is_adjusted_for_ties_says_so(is_count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.integers(5, size=500)})
    table["y"] = table["x"] + (rng.poisson(0.5, 500) if is_count else rng.normal(size=500))
    report = audit(lambda rows: rows["x"] + 1, table, "y", objective="quantile:0.8", only=["performance"])
    text, plain = words(report.document.as_bytes(".html").decode()), (table["y"] <= table["x"] + 1).mean()
    assert text.count(f"That is adjusted for ties; the plain coverage is {plain:.1%}.") == 2 * is_count
