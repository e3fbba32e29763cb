"""Bounds that can only be slips are refused, and unusual ones that mean something are kept."""

import tomllib

import pytest

import reportgen
from tests.problems import audit, blurred, problem


def under(task, policy):
    model, data = problem(task)
    models, require = {"new": model, "old": blurred(model)}, {"models": ["new"], **tomllib.loads(policy)}
    return audit(models, data, "y", groups=["shade"], only=["performance"], require=require)


def gap(metric, bound):
    return f"group_gap = [{{ group = 'shade', metric = '{metric}', {bound} }}]"


@pytest.mark.parametrize(
    ("task", "policy", "message"),
    [
        ("regression", "min.rmse = 2", "lower is better.*under max"),
        ("regression", "max.r2 = 0.8", "higher is better.*under min"),
        ("regression", "min.bias = 0.5", "nearer to 0"),
        ("regression", "max.bias = -0.5", "nearer to 0"),
        ("regression", "min.bias = 0.5\nmax.bias = -0.5", "Swap them"),
        ("regression", "max.mae = -1", "no model meets"),
        ("regression", "max.mape = 15", "write 0.15"),
        ("regression", "min.r2 = 80", "write 0.8"),
        ("regression", gap("bias", "min_ratio = 0.8"), "Use max_difference"),
        ("binary", "max.auc = 0.75", "higher is better"),
        ("binary", "min.log_loss = 0.5", "lower is better"),
        ("binary", "min.auc = 80", "no model meets.*write 0.8"),
        ("binary", "min.auc = 0.7\nmax.auc = 99", "every model meets.*write 0.99"),
        ("binary", "min.recall = 0", "every model meets"),
        ("binary", gap("selection_rate", "max_difference = 10"), "write 0.1"),
        ("binary", gap("selection_rate", "min_ratio = 0"), "every model meets"),
        ("binary", "no_worse_than = [{ model = 'old', margin = 1 }]", "write 0.01"),
    ],
)
def test_a_slip_is_refused(task, policy, message):
    with pytest.raises(reportgen.InputError, match=message):
        under(task, policy)


@pytest.mark.parametrize(
    ("task", "policy"),
    [
        ("regression", "min.bias = -0.5\nmax.bias = 0.5"),
        ("regression", "max.bias = 0.5"),
        ("regression", "min.r2 = 0"),
        ("regression", "min.rmse = 0.1\nmax.rmse = 80"),
        ("binary", "min.auc = 0.6\nmax.auc = 0.99"),
        ("multiclass", "max.log_loss = 1.5"),
    ],
)
def test_a_bound_that_means_something_is_judged(task, policy):
    assert {gate.status for gate in under(task, policy).gates} == {"passed"}
