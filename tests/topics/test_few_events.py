"""Statistics that rest on a handful of events, through whole audits."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.problems import audit, rows_of


def scores(events, rows=300):
    """Both models give the events, and only those, a high score."""
    outcome = (np.arange(rows) < events).astype(int)
    one, two = np.random.default_rng(0).uniform(0.01, 0.03, (2, rows)) + 0.9 * outcome
    return pd.DataFrame({"y": outcome, "one": one, "two": two, "x": np.arange(rows) % 7})


@pytest.mark.parametrize("events", [0, 1, 2])
def test_a_groups_loss_needs_two_events_for_an_interval(events):
    data = pd.concat([scores(events).assign(g="few"), scores(50).assign(g="many")])
    table = audit(None, data, "y", predictions="one", groups=["g"], only=["groups"]).tables["groups"]
    found = rows_of(table, level="few").set_index("metric")
    wilson = stats.binomtest(0, 300 - events).proportion_ci(method="wilson")
    assert found.loc["log_loss", ["low", "high"]].isna().all() == (events < 2)
    assert found.loc["false_positive_rate", "high"] == pytest.approx(wilson.high)


@pytest.mark.parametrize(
    "gate",
    [
        {"min": {"auc": 0.8}},
        {"max": {"brier": 0.2}},
        {"min": {"recall": 0.8}},
        {"no_worse_than": [{"model": "two", "metric": "recall", "margin": 0.05}]},
    ],
)
@pytest.mark.parametrize(("events", "passes"), [(1, False), (4, False), (100, True)])
def test_a_confident_gate_does_not_pass_on_a_perfect_handful(gate, events, passes):
    options = {"require": gate | {"confident": True}, "only": ["performance", "comparison"]}
    report = audit(None, scores(events), "y", predictions=["one", "two"], **options)
    assert all(each.status == "passed" for each in report.record.gates) == passes


@pytest.mark.parametrize(("events", "severity"), [(8, ["warning"]), (60, ["note"]), (150, [])])
def test_few_rows_counts_the_events_of_a_count(events, severity):
    report = audit(None, scores(events, 2000), "y", predictions="one", objective="poisson", only=["data"])
    found = [each for each in report.findings if each.code == "few-rows"]
    assert [each.severity for each in found] == severity
    assert all(each.value == events for each in found)


@pytest.mark.parametrize("events", [2, 5, 10])
def test_actual_to_expected_is_about_as_unsure_as_a_poisson_count(events):
    data = scores(events, 1000).assign(one=0.005)
    table = audit(None, data, "y", predictions="one", objective="poisson", only=["performance"]).tables["metrics"]
    found = rows_of(table, metric="actual_to_expected").iloc[0]
    low, high = stats.gamma.ppf([0.025, 0.975], [events, events + 1]) / 5
    assert found["low"] <= 1.1 * low
    assert 0.95 * high <= found["high"] <= 2.5 * high


@pytest.mark.parametrize(("events", "status"), [(10, "skipped"), (11, "passed")])
def test_calibration_does_not_pass_on_a_handful_of_events(events, status):
    data = scores(events, 1000).assign(one=events / 1000)
    report = audit(None, data, "y", predictions="one", objective="poisson", only=["calibration"])
    assert next(each.status for each in report.record.checks if each.code == "miscalibrated") == status
