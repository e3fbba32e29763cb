"""A check that had nothing to go on does not pass."""

import numpy as np
import pytest

from tests.problems import audit, problem

MODEL, TEST = problem("regression", 300)
TRAIN = problem("regression", 300, seed=5)[1]
ANALYSES = ["data", "performance", "calibration", "segments", "drift"]


def statuses(report):
    return {check.code: check.status for check in report.record.checks}


@pytest.mark.parametrize(
    ("test", "train", "options", "unjudged"),
    [
        pytest.param(TEST, TRAIN, {}, set(), id="enough"),
        pytest.param(TEST[:6], TRAIN, {}, {"drift", "overfit", "miscalibrated"}, id="few test rows"),
        pytest.param(TEST, TRAIN[:4], {}, {"drift", "overfit"}, id="few training rows"),
        pytest.param(
            TEST.assign(who=np.arange(300) % 6),
            TRAIN.assign(who=np.arange(300) + 6),
            {"id": "who"},
            {"drift", "overfit", "miscalibrated"},
            id="few people",
        ),
    ],
)
def test_a_handful_is_no_evidence(test, train, options, unjudged):
    found = statuses(audit(MODEL, test, "y", train=train, only=ANALYSES, **options))
    assert {code for code in ("drift", "overfit", "miscalibrated") if found[code] == "skipped"} == unjudged


@pytest.mark.parametrize(("ones", "status"), [(0, "skipped"), (3, "skipped"), (100, "passed")])
def test_segments_need_a_feature_that_splits_the_rows(ones, status):
    table = TEST[["y"]].assign(score=MODEL(TEST), kind="a", flag=(np.arange(300) < ones).astype(int))
    assert statuses(audit(None, table, "y", predictions="score", only=["segments"]))["weak-segment"] == status


def test_few_rows_counts_people_in_all_and_in_a_class():
    def headlines(model, table):
        report = audit(model, table, "y", id="who", only=["data"])
        return [each.headline for each in report.record.findings if each.code == "few-rows"]

    assert headlines(MODEL, TEST.assign(who=np.arange(300))) == []
    assert headlines(MODEL, TEST.assign(who=np.arange(300) % 30)) == ["The test has only 30 ids"]
    model, table = problem("binary", 600)
    table["who"] = np.where(table["y"] == "yes", np.arange(600) % 7, 7 + np.arange(600))
    assert headlines(model, table) == ["The test has only 7 ids of the class y = yes"]
