"""Each check where it fires, where it is silent and where it does not apply."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from reportgen.record.schema import SEVERITIES
from reportgen.topics import CHECKS
from tests.problems import audit, problem
from tests.simulation.defects import DEFECTS, false_alarms, is_found, planted
from tests.simulation.problems import TASKS, Problem

CODES = [check.code for check in CHECKS]


def outcomes(report):
    return {check.code: check for check in report.checks}


def of_code(report, code):
    return [finding for finding in report.findings if finding.code == code]


def test_every_check_has_a_planted_defect():
    assert {defect.code for defect in DEFECTS} == set(CODES)


@pytest.mark.parametrize(
    ("defect", "task"),
    [pytest.param(each, task, id=f"{each.plant.__name__}-{task}") for each in DEFECTS for task in each.tasks],
)
def test_a_planted_defect_is_found_and_told_in_clean_words(defect, task):
    report = planted(defect, 7, task, 1000)
    assert is_found(defect, report)
    assert outcomes(report)[defect.code].status == "fired"
    worst = CHECKS[CODES.index(defect.code)].worst
    for finding in of_code(report, defect.code):
        assert SEVERITIES.index(finding.severity) <= SEVERITIES.index(
            worst(report.record) if callable(worst) else worst
        )
        assert finding.advice and finding.message.endswith(".") and len(finding.headline) < 160
        assert not re.search(r"\b(nan|inf|None)\b|\de[+-]\d|  ", finding.headline + finding.message)


@pytest.mark.parametrize("seed", range(12))
def test_a_clean_problem_gets_no_warning(seed):
    assert not false_alarms(seed)


@pytest.mark.parametrize("code", sorted({*CODES} - {"models-disagree", "version-mismatch", "other-training-rows"}))
def test_a_check_passes_where_all_is_well(code):
    assert outcomes(silent_report())[code].status == "passed"


@cache
def silent_report():
    """An audit with nothing wrong, in which there is something for each check to judge."""
    p = Problem(3, "binary", 2000)
    p.slopes[:] = [0.5, 0.5, -0.5, 0.3, 0.5, -0.5]
    p.redraw_outcomes(p.signal)
    p.models = {"true": p.model_of(p.signal), "blurred": p.model_of(lambda rows: 0.9 * p.signal(rows.assign(d=4)))}
    return p.audit(monotone={"a": "increasing"})


def test_like_models_that_agree_pass_and_opposite_slopes_do_not():
    p = Problem(0, "regression", 1000)
    p.models = {"true": p.model_of(p.signal), "fitted": p.fit()}
    assert outcomes(p.audit())["models-disagree"].status == "passed"
    p.add_feature("u", lambda rows: p.rng.normal(size=len(rows)))
    p.models = {
        name: p.model_of(lambda rows, by=by: p.signal(rows) + by * rows["u"])
        for name, by in [("up", 0.3), ("down", -0.3)]
    }
    (finding,) = of_code(p.audit(), "models-disagree")
    assert finding.features == ("u",) and "opposite directions" in finding.headline


def test_checks_that_lack_their_input_say_what_they_need():
    data = pd.DataFrame({"x": np.arange(12.0), "score": np.arange(12.0), "y": 1.0})
    found = outcomes(audit(None, data, "y", predictions="score", task="regression"))
    skipped = {code: outcome.reason for code, outcome in found.items() if outcome.status == "skipped"}
    assert set(CODES) - set(skipped) == {"few-rows"}
    assert all(reason.endswith(".") for reason in skipped.values())
    assert "--train" in skipped["drift"] and "--group" in skipped["group-disparity"] and "--model" in skipped["fragile"]


def test_a_check_whose_analysis_was_left_out_is_skipped_and_not_passed():
    found = outcomes(audit(*problem("binary"), "y", only=["drift"]))
    assert "--only" in found["few-rows"].reason and "--only" in found["miscalibrated"].reason
    assert {code for code in CODES if found[code].status != "skipped"} == {"unstable-predictions"}


@pytest.mark.parametrize("task", TASKS)
def test_a_model_clearly_worse_than_a_constant_is_critical_and_comes_first(task):
    p = Problem(0, task, 500)
    p.models = {"backwards": p.model_of(lambda rows: -p.signal(rows))}
    first = p.audit().findings[0]
    assert (first.code, first.severity, first.models) == ("no-skill", "critical", ("backwards",))


def test_a_forests_close_fit_is_a_note_unless_it_learnt_nothing():
    def severities(outcome):
        train, test = (problem("regression", 400, seed)[1] for seed in (0, 2))
        forest = RandomForestRegressor(20, random_state=0).fit(train[["x", "z"]], train[outcome])
        return [
            each.severity
            for each in of_code(audit(forest, test, outcome, train=train, only=["performance"]), "overfit")
        ]

    assert (severities("y"), severities("idle")) == (["note"], ["warning"])


def test_a_value_past_its_limit_without_evidence_passes_and_says_so():
    data = pd.DataFrame({"g": ["a"] * 12 + ["b"] * 12, "score": [0.9] * 4 + [0.1] * 12 + [0.9] * 8, "y": [0, 1] * 12})
    outcome = outcomes(audit(None, data, "y", predictions="score", groups=["g"]))["group-disparity"]
    assert outcome.status == "passed" and "chance" in outcome.reason


def test_limits_move_the_checks_and_are_printed():
    p = Problem(0, "regression", 500)
    outcome = outcomes(p.audit(limits={"min_r2": 0.99}))["no-skill"]
    assert (outcome.status, outcome.limit) == ("fired", 0.99) and "0.99" in outcome.condition


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e7, -1e3)])
def test_the_targets_units_change_no_finding(unit, offset):
    assert faults(unit, offset) == faults(1, 0) != []


@cache
def faults(unit, offset):
    model, data = problem("regression", 600)
    data["y"] = (data["y"] + 4 * (data["shade"] == "red") + offset) * unit
    report = audit(
        lambda rows: (model(rows) + offset) * unit, data.assign(g=data["shade"]), "y", groups=["g"], effort="quick"
    )
    return [(finding.code, finding.severity, finding.features, f"{finding.value:.4g}") for finding in report.findings]
