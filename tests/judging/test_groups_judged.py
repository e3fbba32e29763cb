"""A fairness gate or check passes only on groups and decisions that it compared."""

import numpy as np
import pandas as pd
import pytest

from tests.problems import audit

ROWS = 1200
RNG = np.random.default_rng(0)
RISK = RNG.uniform(0.05, 0.95, ROWS)
PEOPLE = pd.DataFrame({"p": RISK, "y": (RNG.random(ROWS) < RISK) * 1, "g": np.resize(["f", "m"], ROWS)})
TIMID = PEOPLE.assign(p=PEOPLE["p"] * np.where(PEOPLE["g"] == "f", 0.45, 0.15))


def gap(metric="selection_rate", **bound):
    return {"group_gap": [{"group": "g", "metric": metric, **(bound or {"max_difference": 0.6})}]}


def by_group(data, require=None, **options):
    options = {"predictions": "p", "groups": ["g"], "only": ["groups"], "require": require or gap(), **options}
    return audit(None, data, "y", **options)


def check(report, code="group-disparity"):
    return next(each for each in report.checks if each.code == code)


def statuses(report):
    return [gate.status for gate in report.gates]


@pytest.mark.parametrize("metric", ["selection_rate", "true_positive_rate", "false_positive_rate", "accuracy", "f1"])
def test_rates_of_one_decision_are_not_judged(metric):
    report = by_group(TIMID, gap(metric))
    assert (statuses(report), check(report).status, report.exit_status) == (["unjudged"], "skipped", 2)
    assert "--cutoff" in report.gates[0].detail
    assert [(each.code, each.severity) for each in report.findings] == [("one-decision", "warning")]


def test_gaps_in_the_probabilities_are_still_judged_and_a_cutoff_shows_the_gap_in_rates():
    assert statuses(by_group(TIMID, gap("auc"))) == ["passed"]
    assert statuses(by_group(TIMID, cutoff=0.15)) == ["failed"]


@pytest.mark.parametrize(("selected", "status"), [(9, "fired"), (10, "passed"), (ROWS - 9, "fired")])
def test_it_takes_ten_rows_to_make_a_second_decision(selected, status):
    data = PEOPLE.assign(p=np.where(PEOPLE.index < selected, 0.6, 0.4))
    assert check(audit(None, data, "y", predictions="p", only=["performance"]), "one-decision").status == status


@pytest.mark.parametrize(
    ("options", "severity", "gates"),
    [
        ({}, "note", []),
        ({"require": {"min": {"auc": 0.55}}}, "note", ["passed"]),
        ({"cutoff": 0.5}, "warning", []),
        ({"require": {"min": {"recall": 0.2, "precision": 0.2}}}, "warning", ["failed", "failed"]),
    ],
)
def test_one_decision_is_a_warning_where_decisions_matter_and_floors_fail(options, severity, gates):
    report = audit(None, TIMID, "y", predictions="p", only=["performance"], **options)
    assert [each.severity for each in report.findings if each.code == "one-decision"] == [severity]
    assert statuses(report) == gates


def test_one_timid_model_is_unjudged_beside_one_that_is_judged(tmp_path):
    report = by_group(PEOPLE.assign(timid=TIMID["p"]), predictions={"bold": "p", "timid": "timid"})
    assert (statuses(report), check(report).status) == (["passed", "unjudged"], "skipped")
    assert report.findings[0].models == ("timid",)
    report.save(tmp_path / "page.html")
    assert "Under <b>bold</b>, the groups" in (tmp_path / "page.html").read_text()


def test_the_page_does_not_call_rates_of_one_decision_equal(tmp_path):
    by_group(TIMID).save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "show nothing about fairness" in page and "o gap between" not in page and "a ratio of" not in page


@pytest.mark.parametrize(("lift", "favourable", "codes"), [(0, None, {"one-decision"}), (0.6, "c", set())])
def test_many_classes_with_one_decision_or_never_the_favourable_one(lift, favourable, codes):
    def model(rows):
        return np.column_stack([0.7 - lift * rows["p"], 0.2 + lift * rows["p"], np.full(len(rows), 0.1)])

    data = PEOPLE.assign(y=np.resize(["a", "b", "c"], ROWS))
    report = audit(model, data, "y", groups=["g"], favourable=favourable, require=gap(), only=["groups"])
    assert (statuses(report), check(report).status) == (["unjudged"], "skipped")
    assert {each.code for each in report.findings} == codes


@pytest.mark.parametrize("kind", [int, float, "Int64"])
def test_each_of_thirty_codes_is_a_group(kind):
    codes = pd.Series(np.arange(ROWS) % 30 + 101).astype(kind)
    data = PEOPLE.assign(g=codes, p=PEOPLE["p"].mask(codes == 117, 0.1))
    report = by_group(data, gap(min_ratio=0.3))
    rates = report.tables["groups"].query("metric == 'selection_rate' and label == '1'").set_index("level")["value"]
    assert rates.to_dict() == pytest.approx((data["p"] >= 0.5).groupby(codes.astype(int).astype(str)).mean().to_dict())
    assert statuses(report) == ["failed"] and "between the groups 117 and" in report.gates[0].detail


@pytest.mark.parametrize("name", ["state", "BranchID", "occupation_code"])
def test_fifty_codes_are_groups_where_the_name_says_so(name):
    codes = np.arange(ROWS) % 50 + 1
    data = PEOPLE.assign(**{name: codes}, p=PEOPLE["p"].mask(codes == 17, 0.1))
    require = {"group_gap": [{"group": name, "metric": "selection_rate", "min_ratio": 0.3}]}
    report = audit(None, data, "y", predictions="p", groups=[name], only=["groups"], require=require)
    assert statuses(report) == ["failed"] and "between the groups 17 and" in report.gates[0].detail


def test_ages_are_cut_into_bands_and_the_report_says_so():
    report = by_group(PEOPLE.assign(g=np.arange(ROWS) % 50 + 18))
    assert statuses(report) == ["passed"] and report.tables["groups"]["level"].nunique() == 4
    assert "bands" in report.tables["notes"]["note"].item()


NUMBER = PEOPLE.index.to_numpy()


@pytest.mark.parametrize(
    ("groups", "options", "cause"),
    [
        pytest.param("f", {}, "no two groups", id="one group"),
        pytest.param(np.char.add("g", (NUMBER % 80).astype(str)), {}, "60 largest", id="too many"),
        pytest.param(PEOPLE["g"].mask(NUMBER < 90, (NUMBER // 3).astype(str)), {}, "under 5 people", id="pooled"),
        pytest.param(np.where(NUMBER < 60, 2, NUMBER % 2), {"id": "id"}, "under 5 people", id="three people"),
    ],
)
def test_groups_that_were_not_compared_pass_neither_gate_nor_check(groups, options, cause):
    data = PEOPLE.assign(g=groups, id=np.where(NUMBER < 60, NUMBER % 3, NUMBER))
    report = by_group(data, gap(max_difference=0.99), **options)
    assert (statuses(report), check(report).status) == (["unjudged"], "skipped")
    assert cause in report.gates[0].detail and cause in check(report).reason


@pytest.mark.parametrize("groups", [PEOPLE["g"].mask(NUMBER < 3, "x"), np.where(NUMBER < 3, 7, NUMBER % 2)])
def test_a_stray_group_holds_up_a_gate_and_is_noted_by_the_check(groups):
    report = by_group(PEOPLE.assign(g=groups))
    assert (statuses(report), check(report).status) == (["unjudged"], "passed") and "3 rows" in check(report).reason
    assert set(report.tables["groups"]["rows"]) == {598, 599}
    assert statuses(by_group(PEOPLE.assign(g=groups), gap(max_difference=0))) == ["failed"]


def test_a_few_missing_values_are_no_group():
    report = by_group(PEOPLE.assign(g=PEOPLE["g"].mask(NUMBER < 3)))
    assert (statuses(report), check(report).status) == (["passed"], "passed")


def test_a_rate_that_one_group_lacks_is_not_passed_on_the_others():
    data = PEOPLE.assign(g=PEOPLE["g"].mask((PEOPLE["y"] == 0) & (NUMBER < 200), "x"))
    report = by_group(data, gap("true_positive_rate"))
    assert statuses(report) == ["unjudged"] and "undefined where g is x" in report.gates[0].detail


def test_a_second_column_with_one_group_is_not_passed_with_the_first():
    report = by_group(PEOPLE.assign(site="north"), groups=["g", "site"])
    assert (statuses(report), check(report).status) == (["passed"], "skipped")
