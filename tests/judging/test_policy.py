"""Accepted findings, release gates and a user's own checks."""

import re
import tomllib
from pathlib import Path

import msgspec
import pytest
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen.errors import AuditIncomplete
from reportgen.judging import validate_policy
from reportgen.policy import Limits
from reportgen.record.decision import blocking
from reportgen.settings import parse_settings
from reportgen.tasks.binary import Binary
from reportgen.topics import CHECKS
from tests.problems import audit, blurred, problem

MODEL, DATA = problem("binary", 600)
DATA["g"] = DATA["shade"]
MODELS = {"new": MODEL, "old": blurred(MODEL)}
AUC = {label: roc_auc_score(DATA["y"], model(DATA)) for label, model in MODELS.items()}
SELECTED = (MODEL(DATA) >= 0.5).groupby(DATA["g"]).mean()


def under(policy, **options):
    options = {"only": ["performance", "comparison", "groups"], "groups": ["g"], "effort": "quick", **options}
    return audit(MODELS, DATA, "y", **tomllib.loads(policy), **options)


def statuses(report):
    return [gate.status for gate in report.gates], report.exit_status


def test_a_bound_holds_for_every_model_or_for_those_named():
    between = f"[require]\nmin = {{ auc = {(AUC['new'] + AUC['old']) / 2} }}\n"
    assert statuses(under(between)) == (["passed", "failed"], 1)
    assert statuses(under(between + "models = ['new']")) == (["passed"], 0)
    assert statuses(under("require.max.log_loss = 0.01")) == (["failed", "failed"], 1)


def test_a_confident_gate_needs_the_whole_interval():
    policy = f"[require]\nmodels = ['new']\nmin.auc = {AUC['new'] - 0.001}\n"
    assert statuses(under(policy)) == (["passed"], 0)
    assert statuses(under(policy + "confident = true")) == (["failed"], 1)


def test_a_near_miss_is_not_printed_as_the_bound():
    bound = round(AUC["new"], 3)
    window = f"min.auc = {bound}" if bound > AUC["new"] else f"min.auc = 0.5\nmax.auc = {bound}"
    gate = under(f"[require]\nmodels = ['new']\n{window}").gates[-1]
    assert gate.status == "failed" and float(gate.detail.split()[2]) != bound


@pytest.mark.parametrize(("slack", "status"), [(1e-6, "passed"), (-1e-6, "failed")])
def test_no_worse_than_allows_exactly_its_margin(slack, status):
    (gate,) = under(f"[[require.no_worse_than]]\nmodel = 'new'\nmargin = {AUC['new'] - AUC['old'] + slack}").gates
    assert gate.status == status and gate.requirement.startswith("old: shortfall in AUC against new")


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_the_better_model_is_no_worse_whichever_way_the_metric_runs(metric):
    policy = "[[require.no_worse_than]]\nmodel = '{}'\nmargin = 0\nmetric = '{}'"
    assert [statuses(under(policy.format(label, metric)))[0] for label in MODELS] == [["failed"], ["passed"]]


@pytest.mark.parametrize(("slack", "status"), [(1e-6, "passed"), (-1e-6, "failed")])
def test_a_group_gap_is_bounded_as_a_difference_and_as_a_ratio(slack, status):
    policy = f"""
        require.models = ['new']
        [[require.group_gap]]
        group = 'g'
        metric = 'selection_rate'
        max_difference = {SELECTED.max() - SELECTED.min() + slack}
        min_ratio = {SELECTED.min() / SELECTED.max() - slack}
    """
    assert statuses(under(policy, favourable="yes"))[0] == [status, status]


def test_a_gate_that_cannot_be_judged_never_passes():
    assert statuses(under("require.min.auc = 0.1", only=["data"])) == (["unjudged", "unjudged"], 2)
    counts = DATA.assign(y=DATA["count"])  # A relative error is undefined where the target is 0.
    report = audit(MODEL, counts, "y", task="regression", only=["performance"], require={"max": {"mape": 1e9}})
    assert statuses(report) == (["unjudged"], 2)


def test_an_accepted_finding_stays_and_fails_no_run():
    options = {"fail_on": "warning", "only": ["groups"]}
    assert under("", **options).exit_status == 1
    accept = "[[accept]]\ncode = 'group-disparity'\nreason = 'Shade is a lawful ground.'\n"
    accept = "[[accept]]\ncode = 'proxy'\nreason = 'Shade is a lawful ground.'\n" + accept
    report = under(accept + "features = ['g']", **options)
    assert not blocking(report.findings, "warning")
    assert {(each.severity, each.accepted) for each in report.findings} == {("warning", "Shade is a lawful ground.")}
    assert under(accept + "features = ['x']", **options).exit_status == 1
    assert under(accept + "models = ['old']", **options).exit_status == 1


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("limits.corelation = 0.5", "Did you mean 'correlation'"),
        ("limits.selection_ratio = 80", "limits.selection_ratio"),
        ("require.min.acu = 0.5", "Did you mean 'auc'"),
        ("require.min.rmse = 0.5", "cannot use the metric 'rmse'"),
        ("require.min.auc = nan", "finite"),
        ("require.models = ['neww']", "Did you mean 'new'"),
        ("require.group_gap = [{ group = 'x', metric = 'auc', min_ratio = 0.8 }]", "not a group column"),
        ("require.group_gap = [{ group = 'g', metric = 'selection', min_ratio = 0.8 }]", "'selection_rate'"),
        ("require.group_gap = [{ group = 'g', metric = 'auc' }]", "needs a bound"),
        ("require = { models = ['old'], no_worse_than = [{ model = 'old', margin = 0 }] }", "no other model"),
        ("accept = [{ code = 'overfitt', reason = 'Known.' }]", "Did you mean 'overfit'"),
        ("accept = [{ code = 'overfit', reason = ' ' }]", "written reason"),
    ],
)
def test_a_policy_that_cannot_be_meant_is_refused(policy, message):
    with pytest.raises(reportgen.InputError, match=message):
        under(policy)


def test_the_manual_lists_every_check_and_limit_and_its_policy_can_be_read():
    docs = Path(__file__).parents[2] / "docs"
    manual, policy = ((docs / name).read_text(encoding="utf-8") for name in ("checks.md", "release.md"))
    assert all(f"| `{check.code}` |" in manual for check in CHECKS)
    for key, default in msgspec.structs.asdict(Limits()).items():
        assert re.search(rf"`{key}` \(?{default:g}\b", manual), key
    settings = parse_settings(tomllib.loads(policy.split("```toml")[1].split("```")[0]))
    validate_policy(
        settings,
        models=["new", "old"],
        metrics=["auc", "log_loss"],
        columns=["area", "rooms", "sex"],
        task=Binary("y", ("no", "yes")).info,
    )
    assert settings.require.group_gap[0].min_ratio == 0.8


def test_a_users_check_can_be_accepted_and_one_that_breaks_is_a_failure():
    def fires(record):
        yield reportgen.Finding(code="mine", severity="critical", headline="Seen", message="It was seen.")

    accept = "accept = [{ code = 'mine', reason = 'Known.' }]"
    first = under(accept, checks=[reportgen.Check("mine", "Always", fires)]).findings[0]
    assert (first.code, first.accepted) == ("mine", "Known.")

    broken = reportgen.Check("mine", "Always", lambda record: record.tables["absent"])
    with pytest.warns(AuditIncomplete, match="mine"):
        report = reportgen.audit(MODEL, DATA, "y", only=["data"], checks=[broken])
    assert (report.checks[-1].status, report.exit_status) == ("failed", 2)
    with pytest.raises(reportgen.InputError, match="already a check"):
        under("", checks=[reportgen.Check("drift", "Always", fires)])
