"""The command in a pipeline: --set, the ticket, quiet runs, and what a deploy step asks."""

import hashlib
import os
import re
import shutil
import subprocess
import sys

import pytest
from junitparser import JUnitXml

import reportgen
from reportgen.cli.request import gather
from reportgen.settings import parse_settings
from tests.command import reportgen_in
from tests.test_docs import ROOT, blocks

POLICY = """
data = "test.csv"
target = "y"
only = ["performance"]
jobs = 1
models = { new = "forest.joblib", old = "linear.joblib" }
about = { title = "Kept", extra = { team = "risk" } }
"""
GATED = ["--candidate", "new", "--set", "require.max.rmse=2.5"]


@pytest.fixture
def audit(folder):
    (folder / "audit.toml").write_text(POLICY)
    return lambda *arguments, status=0: reportgen_in(folder, "audit", "--trust", *arguments, status=status)


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("about.model_version=1.10", "1.10"),
        ("about.title=[draft] a=b", "[draft] a=b"),
        ('about.owner="Risk"', "Risk"),
        ('about.conclusion="Go" #2 stays open', '"Go" #2 stays open'),
        ("about.extra.commit=1234e5", {"team": "risk", "commit": "1234e5"}),
        ("about.conditions=Retrain, then retest", "Retrain, then retest"),
        ('about.conditions=["a", "b"]', ("a", "b")),
        ('names."sq.ft"=2024', {"sq.ft": "2024"}),
        ("seed=3", 3),
        ("cv=5", 5),
        ("id=7", "7"),
        ("groups=a,2020", ("a", "2020")),
        ("grades=0.1,0.5", (0.1, 0.5)),
        ("fail_on=critical,drift", ("critical", "drift")),
        ("require.confident=true", True),
        ("require.min={ r2 = 0.5 }", {"r2": 0.5}),
        ("cutoff.new=0.3", {"new": 0.3}),
        ("effort=quick", "quick"),
    ],
)
def test_set_reads_a_value_as_its_setting_takes_it(tmp_path, assignment, expected):
    (tmp_path / "audit.toml").write_text(POLICY)
    keywords, _ = gather(tmp_path / "audit.toml", {"assignments": (assignment,)})
    first, *rest = re.findall(r"\w+", assignment.partition("=")[0])
    found = getattr(parse_settings({first: keywords[first]}), first)
    for name in rest:
        found = getattr(found, name, found)
    assert found == expected and keywords["about"]["extra"]["team"] == "risk"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "trust=true"], "cannot grant"),
        (["--set", "about.model_verison=1"], "Did you mean 'model_version'"),
        (["--set", "sead=1"], "Did you mean 'seed'"),
        (["--set", "seed"], "needs KEY=VALUE"),
        (["--set", "seed=one"], "seed cannot be used"),
        (["--set", "require.no_worse_than="], "gives require.no_worse_than no value"),
        (["--set", "about.conclusion=caf\udce9"], "not UTF-8"),
        (["--fail-on", ""], "fail_on cannot be ''"),
        (["--candidate", "nwe"], "The candidate 'nwe' is no model here"),
        (["--test", "test.csv"], "as --data test.csv"),
        (["forest.joblib"], "as -m forest.joblib"),
        (["--jobs", "0"], "-1 for all"),
        (["-o", "test.csv/a.md"], "test.csv is no folder"),
    ],
)
def test_a_slip_is_told_the_way_out_and_makes_no_folder(audit, folder, arguments, message):
    assert message in audit(*arguments, "-o", "new/a.json", status=2) and not (folder / "new").exists()


def test_a_log_gets_progress_lines_and_a_quiet_run_only_why_it_did_not_pass(audit):
    assert re.search(r"(?m)^\[ *\d+%\] performance$", audit("-o", "a.json", "--jobs", "-1"))
    assert audit(*GATED, "-o", "a.json", "--quiet") == ""
    assert audit(*GATED, "-o", "a.json", "-q", "--candidate", "old", status=1).startswith("Decision: blocked.")


def test_the_ticket_names_the_model_and_keeps_the_reviewers_words_as_text(audit, folder):
    words = "<b>@all</b> *go* ]]> \x1b&"
    keys = ["about.conclusion", "about.conditions", "about.extra.commit"]
    outputs = [f"--output=deep/er/a.{suffix}" for suffix in ("md", "xml", "html")]
    audit(*GATED, "--set", "about.model_version=1.10", *(f"--set={key}={words}" for key in keys), *outputs)
    ticket, page = ((folder / "deep" / "er" / name).read_text() for name in ("a.md", "a.html"))
    digest = hashlib.sha256((folder / "forest.joblib").read_bytes()).hexdigest()
    assert f"- Candidate **new**: version 1.10; file forest.joblib; SHA-256 {digest}\n" in ticket
    assert ticket.count(r"\*go\*") == 3 and "<b>" not in ticket and "@all" not in ticket
    assert page.count("&lt;b&gt;@all&lt;/b&gt;") == 4 and "<b>@all" not in page
    (suite,) = JUnitXml.fromfile(str(folder / "deep" / "er" / "a.xml"))
    facts = {each.name: each.value for each in suite.properties()}
    assert (facts["conclusion"], facts["SHA-256"]) == (words.replace("\x1b", " "), digest)
    report = reportgen.load(folder / "deep" / "er" / "a.html")
    assert [case.name for case in suite] == [report.gates[0].requirement, *(check.code for check in report.checks)]


def test_the_ticket_says_what_it_leaves_out_of_the_reviewers_words(audit, folder):
    facts = [f"--set=about.extra.fact{at}={'x' * 100}" for at in range(40)]
    conditions = f"--set=about.conditions={['Retest. ' * 20] * 40}"
    audit(*GATED, *facts, conditions, f"--set=about.conclusion={'Fine. ' * 400}Do not release.", "-o", "a.md")
    ticket = (folder / "a.md").read_text()
    assert len(ticket) <= 4000 and ticket.count("cut short") == 1
    assert f"and {40 - ticket.count('**Condition')} more conditions" in ticket
    assert f"and {40 - ticket.count('**fact')} more facts" in ticket


def test_python_takes_the_same_file_and_writes_the_outputs(audit, folder):
    audit("-o", "command.json", "--seed", 4)
    report = reportgen.audit(config=folder / "audit.toml", trust=True, seed=4, output=folder / "out" / "a.json")
    assert report.record.settings == reportgen.load(folder / "command.json").record.settings
    assert reportgen.load(folder / "out" / "a.json").verdict == report.verdict
    with pytest.raises(reportgen.InputError, match="one of the inputs"):
        reportgen.audit(config=folder / "audit.toml", data=folder / "command.json", output=folder / "command.json")


@pytest.mark.parametrize(
    ("policy", "status", "files", "message"),
    [
        (GATED, 0, ["forest.joblib", "test.csv"], None),
        (GATED, 0, ["linear.joblib"], "The candidate is new, and not linear.joblib"),
        (GATED, 0, ["forest.joblib", "linear.joblib"], "It is only a reference"),
        (GATED, 0, ["test.csv"], "is not among the files"),
        ([*GATED, "--candidate", "old"], 1, ["linear.joblib"], "Decision: blocked"),
        ([*GATED, "--only", "data"], 2, ["forest.joblib"], "Decision: unjudged"),
        (GATED[:2], 0, ["forest.joblib"], "made no decision"),
        (["--set", "require.max.rmse=9"], 0, ["forest.joblib"], "no candidate"),
    ],
)
def test_verify_passed_takes_only_the_model_that_passed(audit, folder, policy, status, files, message):
    audit(*policy, "-o", "a.json", status=status)
    reportgen_in(folder, "verify", "a.json", *files)
    assert (message or "") in reportgen_in(folder, "verify", "a.json", *files, "--passed", status=int(bool(message)))
    assert bool(reportgen.verify(folder / "a.json", *(folder / each for each in files), passed=True)) == (not message)
    assert "Name that file" in reportgen_in(folder, "verify", "a.json", "--passed", status=2)


CHAMPION = ["--candidate", "new", "--set", 'require.no_worse_than=[{ model = "old", margin = 0.1 }]']
CHAMPION += ["--only", "performance,comparison"]


def test_a_candidate_that_is_its_own_champion_has_met_no_gate(audit):
    twice = *CHAMPION, "-m", "new=linear.joblib", "-m", "old=linear.joblib", "-o", "a.json"
    assert "Decision: unjudged" in audit(*twice, status=2)
    assert "Met: It passes its gate.\n  Note: old is the same model as new" in audit(*twice, "--set=require.max.rmse=9")


def test_two_models_of_one_python_file_are_told_apart(audit, folder):
    (folder / "both.py").write_text("import joblib\nf, g = map(joblib.load, ['forest.joblib', 'linear.joblib'])\n")
    audit(*CHAMPION, "-m", "new=both.py:f", "-m", "old=both.py:g", "-o", "a.json")
    audit(*CHAMPION, "-m", "new=both.py:g", "-m", "old=both.py:f", "-o", "b.json", status=1)
    for file, status in ("both.py:f", 0), ("both.py:g", 1), ("both.py:h", 1), ("both.py", 1):
        reportgen_in(folder, "verify", "a.json", file, "--passed", status=status)
    reportgen_in(folder, "verify", "a.json", "both.py")
    assert "old now names the model that was new" in reportgen.diff(folder / "a.json", folder / "b.json").verdict


def test_the_manuals_way_to_sign_tells_the_signed_report_from_another(audit, folder, lacking):
    if not shutil.which("ssh-keygen"):
        lacking("OpenSSH's ssh-keygen is not installed.")
    sign, deploy = (text for _, text in blocks(ROOT / "docs" / "release.md") if "ssh-keygen" in text)

    def shell(script):
        command = f'reportgen() {{ "{sys.executable}" -m reportgen "$@"; }}\n{script}'
        environment = {name: value for name, value in os.environ.items() if name != "SSH_AUTH_SOCK"}
        return subprocess.run(["sh", "-ec", command], cwd=folder, env=environment, capture_output=True).returncode

    audit(*GATED)
    assert shell(f"ssh-keygen -q -t ed25519 -N '' -f reviewer_key\n{sign}") == shell(deploy) == 0
    audit(*GATED, "--seed", 1)
    assert reportgen.verify(folder / "audit.html", folder / "forest.joblib", passed=True) and shell(deploy) != 0
