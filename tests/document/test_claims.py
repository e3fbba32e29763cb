"""A section claims a fault only where its check found one."""

import pytest
from msgspec.structs import replace

import reportgen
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
