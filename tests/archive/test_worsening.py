"""What a diff says has got worse, and what trips its `fail_on`."""

import re

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import recall_score

import reportgen
from reportgen import InputError
from reportgen.archive.worsening import Releases
from tests.command import reportgen_in
from tests.problems import audit, rows_of
from tests.simulation.releases import SCENARIOS, detections, false_alarms

pytestmark = pytest.mark.filterwarnings("error::reportgen.errors.AuditIncomplete")
RNG = np.random.default_rng(0)
SIGNAL, NOISE, SEX = 2 * RNG.normal(size=2000), RNG.normal(size=2000), RNG.choice(["female", "male"], 2000)
LOANS = pd.DataFrame({"sex": SEX, "y": (RNG.random(2000) < expit(SIGNAL + 1)) * 1})
AMOUNTS = pd.DataFrame({"y": RNG.poisson(np.exp(1 + SIGNAL / 4)), "years": RNG.uniform(0.5, 1, 2000)})
MEANS = np.exp(1 + SIGNAL / 4)


def release(data=LOANS, only=("performance",), checks=(), **options):
    """Each option that is an array is a model's scores."""
    scores = {name: options.pop(name) for name in list(options) if isinstance(options[name], np.ndarray)}
    predictions = {name: name for name in scores}
    return audit(None, data.assign(**scores), "y", predictions=predictions, only=list(only), checks=checks, **options)


def risk(blur=0.0, against_women=0.0):
    return expit(SIGNAL + 1 + blur * NOISE - against_women * (SEX == "female"))


def of_functions(only=("performance",), candidate=None, rows=None, **blurs):
    """These have hashes, which scores have not."""
    models = {
        name: lambda rows, blur=blur: expit(rows["signal"] + 1 + blur * rows["noise"]) for name, blur in blurs.items()
    }
    data = LOANS.assign(signal=SIGNAL, noise=NOISE)[:rows]
    return audit(models, data, "y", features=["signal", "noise"], only=list(only), candidate=candidate)


def as_format_1(report):
    """Its findings have no measures."""
    findings = tuple(replace(each, measures=()) for each in report.findings)
    return reportgen.Report(replace(report.record, findings=findings))


@pytest.mark.parametrize("favourable", [1, None])
@pytest.mark.parametrize("stored", [lambda report: report, as_format_1])
def test_a_fall_in_womens_approval_leads_and_makes_its_finding_worse(favourable, stored, tmp_path):
    old, new = (
        stored(release(only=["groups"], groups=["sex"], favourable=favourable, m=risk(against_women=by)))
        for by in (1, 4)
    )
    rates = [np.mean(risk(against_women=by)[SEX == "female"] >= 0.5) for by in (1, 4)]
    changes = reportgen.diff(old, new, fail_on="group-disparity")
    row = rows_of(changes.tables["worse"], kind="group", metric="selection_rate")
    assert row[["level", "old", "new"]].to_numpy().tolist() == [["female", *map(pytest.approx, rates)]]
    assert f"where sex is female, {rates[0]:.0%} → {rates[1]:.0%}" in changes.verdict
    assert [each.code for each in changes.changes.blocking_findings] == ["group-disparity"]
    changes.save(tmp_path / "d.md")
    assert "As before" not in (tmp_path / "d.md").read_text()
    assert not reportgen.diff(new, old).findings


def test_a_fall_in_recall_is_told_although_the_auc_is_kept():
    old, new = (release(m=risk(), cutoff=cutoff) for cutoff in (0.4, 0.96))
    recalls = [recall_score(LOANS["y"], risk() >= cutoff) for cutoff in (0.4, 0.96)]
    verdict = reportgen.diff(old, new).verdict
    assert verdict.startswith("Clearly worse: recall") and "keeps its AUC" in verdict
    row = rows_of(reportgen.diff(old, new).tables["worse"], metric="recall")
    assert row[["old", "new"]].to_numpy().tolist() == [pytest.approx(recalls)]


def test_the_last_of_many_models_is_judged_too():
    old = release(**{f"m{at}": risk(at / 10) for at in range(5)})
    new = release(**{f"m{at}": risk(at / 10 + 3 * (at == 4)) for at in range(5)})
    changes = reportgen.diff(old, new, fail_on="no-skill")
    assert "The AUC of m4 worsens clearly" in changes.verdict and changes.exit_status == 1
    assert set(changes.tables["worse"]["model"]) == {"m4"}
    assert reportgen.diff(old, new).exit_status == reportgen.diff(new, old, fail_on="no-skill").exit_status == 0


def test_a_critical_finding_is_not_counted_as_a_warning():
    report = release(AMOUNTS, m=12 - MEANS, task="regression")
    assert "1 critical finding stands as before" in reportgen.diff(report, report).verdict


def test_candidates_are_compared_under_any_labels_and_a_label_that_moved_is_told():
    old = of_functions(champion=2, v2=1, candidate="v2")
    new = of_functions(champion=1, v3=0, candidate="v3")
    changes = reportgen.diff(old, new, fail_on="no-skill")
    assert changes.changes.pairs == {"v3": "v2", "champion": "v2"} and changes.exit_status == 0
    assert "The label champion now names the model that was v2" in changes.verdict
    other = of_functions(champion=3, v3=0, candidate="v3")
    assert "champion has moved to a model that the old report did not hold" in reportgen.diff(old, other).verdict


def test_a_reference_that_is_worse_is_listed_and_trips_nothing():
    old, new = (release(champion=each, new=risk(), candidate="new") for each in (risk(0.5), 1 - risk(9)))
    changes = reportgen.diff(old, new, fail_on="no-skill")
    assert "no-skill" in [each.code for each in changes.findings] and len(changes.tables["worse"])
    assert changes.exit_status == 0


def test_a_fall_that_only_the_paired_interval_shows_trips_it_where_the_old_model_is_the_champion():
    old, only = of_functions(rows=1900, v1=0), ["performance", "comparison"]
    alone, beside = of_functions(v2=0.55), of_functions(only, champion=0, v2=0.55, candidate="v2")
    assert reportgen.diff(old, alone, fail_on="no-skill").exit_status == 0
    changes = reportgen.diff(old, beside, fail_on="no-skill")
    assert changes.exit_status == 1 and "v2 is clearly worse than the old model, champion" in changes.verdict


@pytest.mark.parametrize(("factors", "is_worse"), [((1, 1.3), True), ((1, 0.7), True), ((0.7, 1), False)])
def test_a_metric_with_an_ideal_gets_worse_on_either_side(factors, is_worse):
    old, new = (release(AMOUNTS, m=MEANS * each, objective="poisson") for each in factors)
    assert ("actual_to_expected" in set(reportgen.diff(old, new).tables["worse"]["metric"])) == is_worse


@pytest.mark.parametrize(("then", "now"), [("squared", "poisson"), ("poisson", "tweedie:1.5")])
def test_under_another_objective_a_metric_that_both_have_stands_in(then, now):
    old = release(AMOUNTS, m=MEANS, objective=then)
    for scores, status in (MEANS, 0), (MEANS * np.exp(NOISE / 2), 1):
        changes = reportgen.diff(old, release(AMOUNTS, m=scores, objective=now), fail_on="no-skill")
        assert changes.exit_status == status and "stands in" in changes.verdict
        assert not {"deviance", "d2"} & set(changes.tables["metrics"]["metric"])


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ({"objective": "quantile:0.9"}, {"objective": "quantile:0.5"}),
        ({"objective": "poisson"}, {"objective": "poisson", "exposure": "years"}),
    ],
)
def test_what_cannot_be_compared_does_not_pass(then, now):
    changes = reportgen.diff(release(AMOUNTS, m=MEANS, **then), release(AMOUNTS, m=MEANS, **now), fail_on="no-skill")
    assert changes.exit_status == 2 and changes.tables["metrics"].empty
    assert "m has no metric that both reports measure alike" in changes.verdict


def test_a_model_of_logarithms_is_compared_in_the_targets_units():
    data = AMOUNTS.assign(y=AMOUNTS["y"] + 1.5)
    old, new = release(data, m=MEANS + 1.5), release(data, m=np.log(MEANS + 1.5), target_transform="log")
    metrics = reportgen.diff(old, new).tables["metrics"].set_index("metric")
    assert "rmse" not in metrics.index and metrics.loc["rmse_original", "change"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("values", "limit", "is_worse"), [((2, 5), 1, True), ((2, 2.1), 1, False), ((50, 5), 99, True)]
)
def test_a_users_finding_is_worse_further_past_its_limit(values, limit, is_worse):
    def with_value(value):
        finding = reportgen.Finding(code="own", severity="note", headline="h", message="m", value=value, limit=limit)
        return release(m=risk(), checks=[reportgen.Check("own", "Always", lambda record: [finding])])

    assert reportgen.diff(*map(with_value, values), fail_on="own").exit_status == is_worse


def test_the_command_takes_codes_and_refuses_others(tmp_path):
    release(m=risk()).save(tmp_path / "a.json")
    given = "diff", "a.json", "a.json", "-o", "d.json", "--fail-on"
    assert reportgen_in(tmp_path, *given, "no-skill,one-decision", "--quiet") == ""
    assert "Did you mean 'no-skill'" in reportgen_in(tmp_path, *given, "no-skil", status=2)
    with pytest.raises(InputError, match="fail_on cannot be"):
        reportgen.diff(tmp_path / "a.json", tmp_path / "a.json", fail_on="note")


def test_noise_between_samples_is_seldom_called_worse_and_a_worse_model_is():
    assert max(false_alarms(SCENARIOS[-1], 8).values()) <= 0.06
    assert detections(SCENARIOS[0], 3)["headline"] > 0.85


def test_a_weak_segment_is_worse_when_its_error_is_and_not_because_other_rows_draw_it_otherwise(shared):
    houses = pd.read_csv(shared / "data/king_county.csv").sample(frac=1, random_state=0)
    features = ["sqft_living", "lat", "long", "grade", "yr_built", "bedrooms", "view"]
    houses = houses[features].assign(y=np.log10(houses["price"]))
    fitted = LinearRegression().fit(houses[features], houses["y"]).predict(houses[features])
    broken = fitted + 0.8 * (houses["lat"] > 47.72).to_numpy()
    first, second, third = (
        release(houses[rows], ["segments"], m=scores[rows], features=features)
        for scores, rows in [(fitted, slice(2000)), (fitted, slice(2000, 4000)), (broken, slice(2000, 4000))]
    )
    assert len({frozenset(measure.level for measure in each.findings[0].measures) for each in (first, second)}) == 2
    assert not reportgen.diff(first, second).findings and not reportgen.diff(second, first).findings
    assert "weak-segment" in [each.code for each in reportgen.diff(first, third).changes.findings["worse"]]


def test_on_the_same_rows_a_small_fall_is_paired_as_if_both_were_audited_together():
    old, new, both = release(m=risk()), release(m=risk(0.5)), release(only=["comparison"], a=risk(0.5), b=risk())
    paired = rows_of(both.tables["comparison"], model="a", metric="auc").iloc[0]
    error, _ = Releases(old.record, new.record).paired_error("m", "auc")
    assert error == pytest.approx((paired["high"] - paired["low"]) / 3.92, rel=0.25)
    changes = reportgen.diff(old, new, fail_on="no-skill")
    fall = rows_of(changes.tables["worse"], kind="headline").iloc[0]
    assert changes.exit_status == 1 and fall["old"] < fall["new_high"]
    assert rows_of(reportgen.history(old, new).tables["metrics"], metric="auc")["is_worse"].tolist() == [False, True]
    for other in release(m=risk(0.5), seed=1), release(LOANS[::-1], m=risk(0.5)[::-1]):  # Their batches are others.
        assert reportgen.diff(old, other, fail_on="no-skill").exit_status == 0


def test_few_rows_and_rows_in_time_have_no_batches():
    assert release(LOANS[:99], m=risk()[:99]).tables["metric_batches"].empty
    assert release(LOANS.assign(day=np.arange(2000)), m=risk(), time="day").tables["metric_batches"].empty


def test_a_fall_near_a_metrics_bound_is_clear_and_shows_in_the_digits():
    rng = np.random.default_rng(1)
    data, noise = pd.DataFrame({"y": rng.integers(2, size=20_000)}), rng.normal(size=20_000)
    old, new = (release(data, m=expit(gap * (data["y"].to_numpy() - 0.5) + noise)) for gap in (4.6, 3.8))
    changes = reportgen.diff(old, new, fail_on="no-skill")
    then, now = map(float, re.search(r"AUC of m worsens clearly, from (\S+) to (\S+)\. ", changes.verdict).groups())
    assert 0 < then - now < 0.005 and changes.exit_status == 1


FLOOR, HIGH, FAULT = {"min": {"auc": 0.7}}, {"min": {"auc": 0.95}}, {"fail_on": "imbalance"}
FAULT |= {"only": ["data", "performance"], "limits": {"imbalance": 0.45}}


@pytest.mark.parametrize(
    ("then", "now", "status", "words"),
    [
        ({"require": FLOOR}, {"require": HIGH}, 1, "for 1 newly failed gate"),
        ({"require": HIGH}, {"require": {"min": {"auc": 0.95, "recall": 0.99}}}, 1, "for 1 newly failed gate"),
        ({"require": FLOOR}, FAULT, 1, "for the newly blocked release"),
        ({"require": FLOOR}, {"fail_on": "drift"}, 2, "cannot pass --fail-on"),
        ({"require": HIGH}, {"require": HIGH}, 0, "Nothing trips"),
        ({"require": HIGH}, {"require": FLOOR}, 0, "no longer applies: “m: AUC at least 0.95”"),
    ],
)
def test_fail_on_follows_a_gate_or_a_decision_that_got_worse(then, now, status, words):
    old, new = (release(m=risk(), **options) for options in (then, now))
    changes = reportgen.diff(old, new, fail_on="no-skill")
    assert changes.exit_status == status and words in changes.verdict
    assert reportgen.diff(old, new).exit_status == 0


def test_the_ticket_names_both_releases_the_gravest_finding_and_a_feature_that_was_lost(tmp_path):
    data = AMOUNTS.assign(signal=SIGNAL, noise=NOISE)
    old, new = (
        audit(LinearRegression().fit(data[read], data["y"]), data, "y", only=["performance"], about=about)
        for read, about in [(["signal", "noise"], {"model_version": "1.9"}), (["noise"], {"model_version": "1.10"})]
    )
    changes = reportgen.diff(old, new)
    assert "model no longer reads signal." in changes.verdict
    assert f"above all ({new.findings[0].severity}): {new.findings[0].headline}".lower() in changes.verdict.lower()
    changes.save(tmp_path / "d.md")
    assert re.search(r"- Old: .* version 1\.9; .*SHA-256 \w{64}\n- New: .* 1\.10;", (tmp_path / "d.md").read_text())


def test_a_metric_that_a_model_lacks_is_not_listed():
    old, new = release(m=risk()), release(m=100 * SIGNAL, higher_is_positive=["m"])
    assert {"auc", "log_loss"} & set(reportgen.diff(old, new).tables["metrics"]["metric"]) == {"auc"}
    assert len(rows_of(reportgen.history(old, new).tables["metrics"], metric="log_loss")) == 1
