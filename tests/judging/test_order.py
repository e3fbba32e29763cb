"""Causes come before their symptoms, in the record and in every output."""

import re
from itertools import permutations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import reportgen
from reportgen import Check, Finding
from reportgen.cli.terminal import say_findings
from reportgen.judging.ordering import in_order
from tests.problems import audit, problem

MODEL, DATA = problem("regression", 300)


def check(code, severity="warning", *, explains=(), rank=1000, **fields):
    """One that always fires."""
    finding = Finding(code=code, severity=severity, headline=f"Fault {code}", message=f"Proof of {code}.", **fields)
    return Check(code, "Always", lambda record: [finding], explains=explains, rank=rank)


def order(*checks, accepted=(), candidate=None):
    """As text, with a symptom as symptom<cause."""
    findings = [each.run(None)[0] for each in checks]
    findings = [replace(each, accepted="Known." if each.code in accepted else None) for each in findings]
    ordered = in_order(findings, {each.code: each for each in checks}, candidate)
    return " ".join("<".join(filter(None, (each.code, each.cause))) for each in ordered)


def audited(*checks, **options):
    return audit({"m": MODEL}, DATA, "y", only=["performance"], checks=checks, **options)


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        ([check("a", cost=0.1), check("b", cost=0.5), check("c"), check("d", "note", cost=0.9)], "b a c d"),
        (
            [check("c", explains=["s"], features=("x",)), check("s", "note", features=("x", "z"), weakens=("cases",))],
            "c s",
        ),
        ([check("slight", cost=0.002, rank=20, explains=["s"]), check("s")], "s slight"),
        ([check("a", cost=0.9), check("void", rank=10), check("b", "critical")], "b void a"),
        ([check("s", "critical"), check("c", explains=["s"]), check("a", cost=0.9)], "c s<c a"),
        ([check("s"), check("c", "note", explains=["s", "t"]), check("t", "note")], "s c t<c"),
        ([check("a", explains=["b"], cost=0.2), check("b", explains=["a"], cost=0.6)], "b a<b"),
        ([check("a", explains=["s"], cost=0.2), check("b", explains=["s"], cost=0.6), check("s")], "b s<b a"),
        ([check("a", explains=["b"]), check("b", explains=["c"]), check("c", "critical")], "a b<a c<b"),
        ([check("c", explains=["s"], features=("x",)), check("s", features=("z",), cost=0.1)], "s c"),
        ([check("c", explains=["s"], features=("x",)), check("s", features=("z", "x"), cost=0.1)], "c s<c"),
        ([check("c", explains=["s"], models=("m",)), check("s", "critical", models=("n",))], "s c"),
        ([check("c", explains=["s"], models=("m",)), check("s", "critical", models=("m", "n"))], "c s"),
    ],
)
def test_the_order_follows_causes_severity_and_cost_and_not_the_order_of_checks(checks, expected):
    assert {order(*each) for each in permutations(checks)} == {expected}


def test_an_accepted_cause_hides_no_open_symptom():
    checks = check("c", explains=["s"], cost=0.5), check("s")
    assert (order(*checks, accepted=["c"]), order(*checks, accepted=["c", "s"])) == ("s c", "c s<c")
    assert audited(*checks, fail_on="s", accept=[{"code": "c", "reason": "Known."}]).decision == "blocked"


def test_a_references_symptom_stays_with_the_references():
    checks = check("c", explains=["s"]), check("s", "critical", models=("old",)), check("n", "note")
    assert order(*checks, candidate="new") == "c n s"


FOLDED = check("symptom", "critical", models=("m",)), check("root", explains=["symptom"], cost=0.42)


def test_every_output_tells_the_cause_with_its_cost_and_then_the_symptom(tmp_path, capsys):
    report = audited(*FOLDED, fail_on="critical")
    assert report.decision == "blocked"
    assert "1 warning, with a critical symptom. Above all: fault root (worth 42% of the loss)." in report.verdict
    report.save(*(tmp_path / f"r.{suffix}" for suffix in ("html", "md", "xml")))
    say_findings(report.findings, report.record)
    page = re.sub("<[^>]+>", "", (tmp_path / "r.html").read_text())
    page = page.replace("1 symptom, 1 critical", "")
    for text in page, (tmp_path / "r.md").read_text(), capsys.readouterr().out:
        assert re.search(r"Fault root \(worth 42% of the loss\)\W+symptom \(critical\): Fault symptom", text, re.I)
    assert "Proof of symptom." in page
    first, second, *_ = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
    assert first.get("name") == "root" and "symptom of root: Fault symptom" in first.find("system-out").text
    assert second.find("failure").get("message") == "Symptom of root: Fault symptom"


def test_a_diff_counts_a_new_symptom_of_an_old_cause():
    changes = reportgen.diff(audited(FOLDED[1]), audited(*FOLDED), fail_on="critical")
    assert [each.code for each in changes.findings] == ["symptom"] and changes.exit_status == 1
    assert [each.code for each in reportgen.diff(audited(FOLDED[0]), audited(*FOLDED)).findings] == ["root"]


def test_the_caveats_on_figures_are_one_line_and_block_only_by_name(tmp_path, capsys):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(size=(400, 2)), columns=["a", "b"]).eval("total = a + b")
    data = rows.assign(y=rows["total"] + rows["a"] + rng.normal(size=400) / 2)

    def run(**options):
        return audit(lambda rows: rows.sum(axis=1), data, "y", only=["profiles"], effort="quick", **options)

    report, codes = run(), {"linear-identity", "extrapolation"}
    assert {each.code for each in report.findings if each.severity == "note"} >= codes
    report.save(tmp_path / "r.md", tmp_path / "r.html")
    say_findings(report.findings, report.record)
    for text in (tmp_path / "r.md").read_text(), (tmp_path / "r.html").read_text(), capsys.readouterr().out:
        assert text.count("Read the figures with care") == 1
    assert 'class="caveat"' in (tmp_path / "r.html").read_text()
    accept = [{"code": "linear-identity", "reason": "By design."}]
    assert [run(fail_on="linear-identity", accept=each).decision for each in ([], accept)] == ["blocked", "pass"]
