"""The candidate, and the one decision that every output gives."""

import re
import warnings

import numpy as np
import pytest
from junitparser import Error, Failure, JUnitXml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_absolute_error, recall_score, roc_auc_score

import reportgen
from reportgen.archive.migration import migrated
from reportgen.errors import AuditIncomplete, NotWritten
from tests.archive.test_format_1 import stored_record
from tests.command import reportgen_in
from tests.problems import audit, blurred, problem

MODEL, DATA = problem("binary", 800)
TRUTH, IS_YES = MODEL(DATA), DATA["y"] == "yes"
DATA = DATA.assign(
    good=TRUTH,
    fair=blurred(MODEL)(DATA),
    shy=0.5 + (TRUTH - 0.5) / 3,
    bold=TRUTH**3 / (TRUTH**3 + (1 - TRUTH) ** 3),
    flat=TRUTH / 10,
    g=np.resize(["f", "m"], 800),
)
AUC = {name: roc_auc_score(IS_YES, DATA[name]) for name in ("good", "fair")}
CHAMPION = {"no_worse_than": [{"model": "champion", "margin": 0.01}]}


def run(data=DATA, only=("performance", "comparison", "calibration"), **options):
    scores = {label: options.pop(label) for label in ("champion", "new", "other") if label in options}
    return audit(None, data, "y", predictions=scores, only=only, effort="quick", **options)


def page_of(report):
    return report.document.as_bytes(".html").decode().partition('<script type="application/json"')[0]


class TestTheCandidate:
    @pytest.mark.parametrize(
        ("options", "candidate"),
        [
            ({}, None),
            ({"require": {"min": {"auc": 0.6}}}, None),
            ({"candidate": "champion"}, "champion"),
            ({"require": CHAMPION}, "new"),
            ({"require": {"models": ["new"]}}, "new"),
            ({"require": CHAMPION, "other": "shy"}, None),
        ],
    )
    def test_it_is_the_one_model_that_must_pass(self, options, candidate):
        assert run(champion="good", new="fair", only=["data"], **options).record.candidate == candidate

    def test_the_document_is_about_it_though_it_comes_last(self):
        report = run(champion="shy", other="good", new="fair", candidate="new", require=CHAMPION)
        assert report.record.ranking[-1] == "new"
        said = re.search(
            r"The candidate, new, has AUC (\S+) against (\S+) for champion, a shortfall of", report.verdict
        )
        assert [float(said[1]), float(said[2])] == pytest.approx([AUC["fair"], AUC["good"]], abs=0.005)
        text = " ".join(re.sub("<[^>]*>", "", page_of(report)).split())
        assert "The calibration slope of new" in text and "new is clearly ahead" not in text
        assert re.search(r"On AUC, (champion|other) is clearly ahead of new", text)
        assert [gate.model for gate in report.gates] == ["new"]

    def test_a_warning_about_a_reference_blocks_nothing_and_comes_last(self):
        report = run(champion="shy", new="good", candidate="new", fail_on="miscalibrated")
        assert (report.decision, report.exit_status) == ("pass", 0)
        assert [(each.severity, each.models) for each in report.findings][-1] == ("warning", ("champion",))
        assert "raise no warning about the candidate" in report.verdict
        assert run(champion="shy", new="good", fail_on="miscalibrated").decision == "blocked"

    def test_a_fault_of_both_is_told_in_the_candidates_own_numbers(self):
        both = run(champion="shy", new="bold", candidate="new", fail_on="miscalibrated")
        alone = run(new="bold", fail_on="miscalibrated")
        assert both.decision == "blocked" and both.record.decision.reasons == alone.record.decision.reasons
        assert "too extreme" in both.record.decision.reasons[0].text

    def test_a_finding_that_names_both_blocks_until_the_candidates_part_is_accepted(self):
        options = {"champion": "good", "new": "good", "candidate": "new", "fail_on": "no-clear-winner"}
        assert run(**options).decision == "blocked"
        for label, decision in ("new", "pass"), ("champion", "blocked"):
            accept = [{"code": "no-clear-winner", "reason": "It is cheaper.", "models": [label]}]
            assert run(**options, accept=accept).decision == decision

    def test_a_finding_about_the_data_is_told_once(self):
        rows, options = DATA[["x", "z", "count", "shade", "y", "good"]], {"candidate": "new", "effort": "quick"}
        options |= {"predictions": {"new": "good"}, "only": ["data", "dependence"]}
        few = audit({"champion": MODEL}, rows[:60], "y", **options, fail_on="few-rows")
        assert few.decision == "blocked" and [each.models for each in few.findings if each.code == "few-rows"] == [()]
        twins = audit({"champion": MODEL}, rows.assign(z=np.tanh(rows["x"])), "y", **options)
        found = [(each.severity, each.models) for each in twins.findings if each.code == "correlated-features"]
        assert found == [("note", ())]

    @pytest.mark.parametrize("code", ["drift", "linear-identity", "correlated-features"])
    def test_a_feature_that_it_has_dropped_holds_nothing_up(self, code):
        train = DATA[["x", "z", "count", "y"]].assign(z=DATA["x"] + DATA["count"] + 9 * (code == "drift"))
        test, read = train.assign(z=DATA["x"] + DATA["count"]), {"champion": ["x", "z", "count"], "new": ["x", "count"]}
        models = {label: LogisticRegression().fit(train[columns], train["y"]) for label, columns in read.items()}
        options = {"train": train, "only": ["dependence", "drift"], "effort": "quick", "fail_on": code}
        assert [audit(models, test, "y", candidate=each, **options).decision for each in models] == ["blocked", "pass"]

    def test_only_its_own_want_of_a_verdict_holds_a_release_up(self):
        options = {"champion": "flat", "new": "good", "groups": ["g"], "only": ["groups"], "fail_on": "group-disparity"}
        assert [run(**options, candidate=label).decision for label in ("new", "champion")] == ["pass", "unjudged"]


class TestFailOnCodes:
    def test_a_named_check_that_gave_no_verdict_is_unjudged(self):
        report = run(new="good", fail_on=["miscalibrated", "overfit"])
        assert report.decision == "unjudged" and "pass --train" in report.record.decision.reasons[0].text

    def test_a_check_without_bearing_passes_nothing_by_itself(self):
        assert run(new="good", fail_on="models-disagree").decision == "unjudged"
        assert run(new="good", fail_on=["models-disagree", "miscalibrated"]).decision == "pass"

    @pytest.mark.parametrize("code", ["miscalibratd", "note", ""])
    def test_an_unknown_one_is_refused(self, code):
        with pytest.raises(reportgen.InputError, match="neither warning, critical nor the code"):
            run(new="good", fail_on=["critical", code])


class TestOnePolicyForAllReleases:
    POLICY = {"candidate": "new", "require": CHAMPION | {"min": {"auc": 0.6}}}

    def test_the_first_release_passes_and_says_that_it_had_no_champion(self):
        report = run(new="fair", **self.POLICY)
        assert report.decision == "pass" and "No model champion was audited" in page_of(report)
        assert run(new="fair", champion="good", **self.POLICY).decision == "blocked"

    @pytest.mark.parametrize("scores", [{"new": "fair", "other": "good"}, {"champion": "good"}, {"other": "fair"}])
    def test_a_wrong_label_is_refused(self, scores):
        with pytest.raises(reportgen.InputError, match="no model here"):
            run(**scores, **self.POLICY)

    def test_a_policy_that_judged_nothing_is_no_pass(self):
        assert run(new="fair", require=CHAMPION).decision == "unjudged"


class TestAFloorForEveryGroup:
    def gate(self, data=DATA, metric="recall", **bound):
        require = {"each_group": [{"group": "g", "metric": metric, **bound}]}
        return run(data, new="good", groups=["g"], only=["groups"], require=require).gates[0]

    @pytest.mark.parametrize(("slack", "status"), [(1e-6, "passed"), (-1e-6, "failed")])
    def test_the_worst_group_decides(self, slack, status):
        recalls = [recall_score(rows["y"] == "yes", rows["good"] >= 0.5) for _, rows in DATA.groupby("g")]
        gate = self.gate(min=min(recalls) - slack)
        assert (gate.status, gate.value) == (status, pytest.approx(min(recalls)))
        selected = (DATA["good"] >= 0.5).groupby(DATA["g"]).mean().max()
        assert self.gate(metric="selection_rate", max=selected + slack).status == status

    @pytest.mark.parametrize(("found", "negatives"), [(3, 0), (12, 0), (2, 60), (0, 60)])
    def test_a_group_too_small_to_judge_never_passes(self, found, negatives):
        rows = [*DATA.index[IS_YES & (TRUTH > 0.5)][:found], *DATA.index[~IS_YES][:negatives]]
        assert self.gate(DATA.assign(g=DATA["g"].mask(DATA.index.isin(rows), "x")), min=0.1).status == "unjudged"

    def test_a_small_group_fails_where_chance_cannot_explain_it(self):
        is_missed = DATA.index.isin(DATA.index[IS_YES & (TRUTH < 0.5)][:12])
        gate = self.gate(DATA.assign(g=DATA["g"].mask(is_missed, "x")), min=0.5)
        assert gate.status == "failed" and "where g is x" in gate.detail

    @pytest.mark.parametrize(
        ("bound", "message"), [({}, "needs a bound"), ({"max": 0.5}, "worst"), ({"min": 80}, "0.8")]
    )
    def test_a_slip_is_refused(self, bound, message):
        with pytest.raises(reportgen.InputError, match=message):
            self.gate(**bound)


def test_gates_take_a_metric_with_an_ideal_and_a_metric_of_the_users():
    rng = np.random.default_rng(0)
    rates = np.exp(DATA["x"] / 2)
    counts = DATA.assign(y=rng.poisson(rates * np.where(DATA["g"] == "f", 1.5, 1)), rate=rates)
    sums = counts.groupby("g")[["y", "rate"]].sum()
    require = {
        "max": {"miss": 9},
        "each_group": [{"group": "g", "metric": "actual_to_expected", "min": 0.8, "max": 1.2}],
    }
    options = {"objective": "poisson", "metrics": {"miss": mean_absolute_error}, "groups": ["g"], "require": require}
    report = run(counts, new="rate", only=["performance", "groups"], **options)
    expected = [mean_absolute_error(counts["y"], rates), *(sums["y"] / sums["rate"])[["m", "f"]]]
    assert [gate.status for gate in report.gates] == ["passed", "passed", "failed"]
    assert [gate.value for gate in report.gates] == pytest.approx(expected)


def told(folder):
    """The decision as each written file gives it, and the kinds of JUnit's results."""
    (suite,) = JUnitXml.fromfile(str(folder / "a.xml"))
    texts = [(folder / name).read_text() for name in ("a.md", "a.html") if (folder / name).exists()]
    said = {next(iter(re.findall(r"Decision: (\w+)", text)), None) for text in texts}
    said |= {{each.name: each.value for each in suite.properties()}.get("decision")}
    results = [type(result) for case in suite for result in case.result]
    assert (suite.failures, suite.errors) == (results.count(Failure), results.count(Error))
    return said | {reportgen.load(folder / "a.json").decision}, set(results) & {Failure, Error}


@pytest.mark.parametrize("seed", range(30))
def test_the_decision_and_the_exit_status_never_disagree(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    new, floor, fail_on = pick("good", "good", "shy"), pick(None, 0.6, 0.6, 0.99), pick(None, "miscalibrated")
    left_out, broken = pick("", "", "", "calibration"), pick("", "", "", "analysis", "section")
    arguments = ["--predictions", f"new={new}", "--predictions", f"old={pick('good', 'bold')}", "--candidate", "new"]
    arguments += ["--only", ",".join({"data", "performance", "calibration"} - {left_out})]
    arguments += ["--set", f"require.min.auc={floor}"] * bool(floor) + ["--fail-on", fail_on] * bool(fail_on)
    if broken == "analysis":
        monkeypatch.setattr("reportgen.topics.data.compute.frame_of", None)
    elif broken:
        monkeypatch.setattr("reportgen.document.summary.SummaryView.not_run", property(lambda view: 1 / 0))

    is_blocked = floor == 0.99 or bool(fail_on and new == "shy" and not left_out)
    is_open = bool(broken or (fail_on and left_out))
    decision = None if not (floor or fail_on) else "blocked" if is_blocked else "unjudged" if is_open else "pass"
    status = 2 if broken else {None: 0, "pass": 0, "blocked": 1, "unjudged": 2}[decision]

    DATA[:400].to_csv(tmp_path / "test.csv", index=False)
    outputs = [f"--output=a.{suffix}" for suffix in ("xml", "json", "md", "html")[: 4 if broken == "section" else 3]]
    given = ["--data", "test.csv", "--target", "y", "--jobs", 1, *arguments, *outputs]
    printed = reportgen_in(tmp_path, "audit", *given, status=status)
    said, results = told(tmp_path)
    assert said == {decision} and re.findall(r"Decision: (\w+)", printed) == [decision] * bool(decision)
    assert (Failure in results, bool(results)) == (decision == "blocked", status > 0)
    assert decision is None or reportgen.load(tmp_path / "a.json").exit_status == status


class TestADocumentThatBreaks:
    def test_a_lost_format_leaves_no_file_that_says_pass(self, tmp_path, monkeypatch):
        monkeypatch.setattr("reportgen.document.document.Document._pdf", lambda document: 1 / 0)
        report = run(new="good", only=["performance"], require={"min": {"auc": 0.6}})
        with pytest.raises(NotWritten):
            report.save(*(tmp_path / f"a.{suffix}" for suffix in ("json", "md", "xml", "pdf")))
        assert told(tmp_path) == ({"unjudged"}, {Error}) and report.exit_status == 2

    def test_a_lost_figure_undoes_a_fresh_pass_and_not_an_archived_one(self, tmp_path, monkeypatch):
        report = run(new="good", only=["calibration"], fail_on="miscalibrated", output=tmp_path / "old.json")
        monkeypatch.setattr("reportgen.drawing.canvas.Canvas.laid_out", None)
        for each, decision in (report, "unjudged"), (reportgen.load(tmp_path / "old.json", jobs=1), "pass"):
            with warnings.catch_warnings(action="ignore", category=AuditIncomplete):
                each.save(*(tmp_path / f"a.{suffix}" for suffix in ("json", "md", "xml", "html")))
            assert each.failures and each.decision == decision and told(tmp_path)[0] == {decision}


def test_failed_gates_come_first_and_link_to_their_evidence():
    require = {"min": {"auc": 0.6}} | CHAMPION
    page = page_of(run(champion="good", new="fair", require=require, fail_on="warning"))
    banner, _, rest = page.partition('id="decision"')[2].partition("</div>")
    assert re.findall(r'href="#([\w-]+)"', banner)[0] == "comparison" and 'id="comparison"' in rest
    assert re.findall(r">(failed|passed)</span>", rest)[:2] == ["failed", "passed"]


def test_an_old_record_keeps_the_judgement_of_its_day():
    stored = stored_record("regression.json")
    candidate, reference = stored["ranking"][0], "retired"
    finding = stored["findings"][0] | {"severity": "warning", "models": [reference], "accepted": None}
    stored |= {"findings": [finding], "gates": [], "ranking": [candidate, reference]}
    stored["settings"] |= {"fail_on": "warning", "require": stored["settings"]["require"] | {"models": [candidate]}}
    record = migrated(stored, 1)
    assert (record["candidate"], record["decision"]["status"]) == (candidate, "blocked")
