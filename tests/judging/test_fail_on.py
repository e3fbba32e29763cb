"""`fail_on` passes only where every check that could have tripped it gave a verdict."""

import numpy as np
import pytest

import reportgen
from reportgen.topics.check import Result
from tests.command import reportgen_in
from tests.problems import audit, problem

MODEL, TEST = problem("regression", 400)
TRAIN = problem("regression", 400, seed=5)[1]
TEST, TRAIN = (each.assign(g=np.resize(["f", "m"], 400), score=MODEL(each)) for each in (TEST, TRAIN))
FEATURES = ["x", "z", "count", "shade"]
ENOUGH = ["performance", "dependence", "training"]
"""For every check that can be critical, without training rows."""


def run(data=TEST, **options):
    return audit(MODEL, data, "y", **{"features": FEATURES, "effort": "quick", "only": ENOUGH, **options})


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"only": ["performance"]}, "target-leak"),
        ({"skip": ["performance"]}, "no-skill"),
        ({"train": TRAIN}, "train-test-overlap"),
        ({"fail_on": "warning"}, "miscalibrated"),
    ],
)
def test_a_check_that_was_left_out_is_no_pass(options, code):
    report = run(**{"fail_on": "critical", **options})
    (gate,) = report.gates
    assert (gate.status, report.exit_status) == ("unjudged", 2) and code in gate.detail and "--only" in gate.detail


def test_checks_that_are_milder_lack_their_input_or_are_waived_hold_nothing_up():
    assert run(fail_on="critical").exit_status == 0
    waiver = {"code": "target-leak", "reason": "Reviewed by hand."}
    assert run(fail_on="critical", only=["performance"], accept=[waiver]).exit_status == 0
    assert run(fail_on="critical", only=["performance"], accept=[waiver | {"features": ["x"]}]).exit_status == 2
    enough = ["data", "performance", "calibration", "segments"]
    assert audit(None, TEST, "y", predictions="score", fail_on="warning", only=enough).exit_status == 0


def test_a_finding_settles_it_whatever_was_left_out():
    report = run(TEST.assign(y=-TEST["y"]), fail_on="critical", only=["performance"])
    assert (report.gates, report.exit_status) == ([], 1)


def test_rows_on_which_skill_is_undefined_are_no_pass():
    report = run(TEST.assign(y=1.0), task="regression", fail_on="critical")
    assert report.exit_status == 2 and "no-skill" in report.gates[0].detail


@pytest.mark.parametrize(("worst", "status"), [("critical", 2), ("warning", 0)])
def test_a_users_check_that_was_left_out_counts_by_its_severity(worst, status):
    own = reportgen.Check("own", "Never", lambda record: record.tables_of("calibration") and [], worst=worst)
    assert run(fail_on="critical", checks=[own]).exit_status == status


def test_the_terminal_the_page_and_the_ticket_agree(folder):
    given = ["-m", "linear.joblib", "--trust", "--data", "test.csv", "--target", "y", "--only", "performance"]
    outputs = ["-o", "a.html", "-o", "a.md", "--jobs", 1]
    said = reportgen_in(folder, "audit", *given, "--fail-on", "critical", *outputs, status=2)
    compared = reportgen_in(folder, "diff", "a.html", "a.html", "--fail-on", "critical", "-o", "d.md", status=2)
    for text in (said, compared, *((folder / name).read_text() for name in ("a.html", "a.md", "d.md"))):
        assert "o verdict from other-training-rows and target-leak" in text.replace("\\", "")


def test_a_diff_is_no_pass_where_the_new_audit_checks_less():
    whole, narrow = run(), run(only=["performance"])
    with_training = run(train=TRAIN, only=[*ENOUGH, "drift", "inputs"])
    pairs = [(whole, whole), (narrow, whole), (whole, narrow), (narrow, narrow), (with_training, whole)]
    assert [reportgen.diff(*pair, fail_on="critical").exit_status for pair in pairs] == [0, 0, 2, 2, 2]
    assert reportgen.diff(whole, narrow).exit_status == 0


def test_a_finding_is_not_gone_because_its_column_is_no_longer_named():
    data = TEST.assign(y=TEST["y"] + 3 * (TEST["g"] == "f"), site=np.repeat(["north", "south"], 200))
    old, new = (run(data, groups=[column], only=["groups"]) for column in ("g", "site"))
    changes = reportgen.diff(old, new, fail_on="warning")
    assert [each.code for each in changes.changes.findings["unchecked"]] == ["group-disparity"]
    assert "The old audit covered g, and the new one does not." in changes.verdict


def test_a_direction_that_is_no_longer_declared_is_no_pass():
    old, new = (run(only=["robustness"], monotone=declared) for declared in ({"count": "increasing"}, {}))
    reasons = reportgen.diff(old, new, fail_on="warning").tables["unjudged"].set_index("code")["reason"]
    assert "covered count" in reasons["not-monotone"]


def test_a_result_that_is_undefined_is_no_pass():
    own = reportgen.Check("own", "Never", lambda record: Result([], np.nan, 1))
    assert run(checks=[own]).checks[-1].status == "skipped"


def test_a_finding_that_the_old_audit_could_not_have_had_fails_and_is_explained():
    backwards = TEST.assign(y=-TEST["y"])
    changes = reportgen.diff(run(backwards, only=["data"]), run(backwards, only=["performance"]), fail_on="critical")
    assert changes.exit_status == 1 and "The old audit has no verdict from no-skill" in changes.verdict
