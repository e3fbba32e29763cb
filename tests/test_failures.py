"""What becomes of errors, exits and clashing names in the user's own code."""

import re
import sys

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.errors import AuditIncomplete, CannotCompute, describe
from reportgen.topics import TABLES
from tests.document.reading import prose
from tests.problems import audit, problem

MODEL, DATA = problem("regression", 200)
SECRET = "Ada Quill, born 1961"


def leak(*_):
    raise ValueError(f"bad row: {SECRET}")


def leave(*_):
    sys.exit(0)


def on_samples(failing):
    """A loss that works on the rows as they are, and so is accepted."""
    intact = MODEL(DATA)
    return lambda observed, predicted: np.std(observed - predicted) if np.isin(predicted, intact).all() else failing()


def on_a_grid(failing):
    return lambda rows: failing() if (rows["z"] == 99).any() else MODEL(rows)


PLACES = {
    "model": lambda failing: {"models": on_a_grid(failing), "grids": {"z": [0, 99]}, "only": ["profiles"]},
    "loss": lambda failing: {"loss": on_samples(failing), "only": ["importance"]},
    "analysis": lambda failing: {"analyses": [reportgen.Analysis("mine", failing)], "only": ["mine"]},
    "check": lambda failing: {"checks": [reportgen.Check("mine", "never", failing)], "only": ["data"]},
}


def incomplete(**options):
    with pytest.warns(AuditIncomplete) as caught:
        report = reportgen.audit(
            **{"models": MODEL, "data": DATA, "target": "y", "effort": "quick", "jobs": 1} | options
        )
    assert report.exit_status == 2
    return report, " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize("place", PLACES)
def test_an_errors_text_is_in_the_warning_and_in_no_file(place, tmp_path):
    report, warned = incomplete(**PLACES[place](leak))
    assert SECRET in warned
    report.save(*(tmp_path / f"a.{suffix}" for suffix in ("html", "md", "json")))
    assert not [path for path in tmp_path.iterdir() if "Quill" in path.read_text()]
    assert re.search(r"ValueError was raised in (leak|<lambda>|the model '.+')\.", prose(tmp_path / "a.html"))


@pytest.mark.parametrize("place", ["loss", "analysis", "check"])
def test_sys_exit_fails_that_part(place):
    assert "SystemExit" in incomplete(**PLACES[place](leave))[0].failures[0]


@pytest.mark.parametrize("keyword", ["progress", "loss"])
def test_sys_exit_outside_any_part_is_an_error(keyword):
    with pytest.raises(reportgen.InputError, match=r"sys\.exit\(0\)|SystemExit"):
        reportgen.audit(MODEL, DATA, "y", only=["data"], jobs=1, **{keyword: leave})


def test_a_reason_of_our_own_is_printed_whole():
    def refuse(*_):
        raise CannotCompute("Half of the answers are not finite.")

    report, _ = incomplete(**PLACES["analysis"](refuse))
    assert report.failures == ["The mine analysis failed. Half of the answers are not finite."]


def test_a_failed_need_fails_what_rests_on_it_and_spares_the_comparison():
    report, _ = incomplete(loss=on_samples(leak), only=["profiles", "comparison"])
    outcomes = {each.name: (each.status, each.reason) for each in report.record.analyses}
    assert outcomes["profiles"] == ("failed", "It needs importance, which failed.")
    assert outcomes["comparison"] == ("shown", "")
    checks = {check.code: check.status for check in report.checks}
    assert checks["hidden-heterogeneity"] == "failed"
    assert not [check for check in report.checks if check.status == "skipped" and "failed" in check.reason]


def test_a_reason_is_quoted_from_either_end_of_a_long_message_and_from_its_cause():
    dump = DATA.to_string()
    assert describe(ValueError(f"Failed on\n{dump}\nThe licence ran out")).endswith("The licence ran out.")
    assert describe(ValueError(f"The licence\nran out:\n{dump}")).startswith("ValueError: The licence ran out")
    assert len(describe(ValueError(dump))) < 700
    wrapper = RuntimeError("Scoring failed")
    wrapper.__cause__ = KeyError("age")
    assert describe(wrapper) == "RuntimeError: Scoring failed, caused by KeyError: 'age'."


class TestNamesThatThePackageUses:
    ONLY = ("performance", "segments")

    def with_own(self, name, run, **options):
        return audit(MODEL, DATA, "y", only=[*self.ONLY, name], analyses=[reportgen.Analysis(name, run)], **options)

    @pytest.mark.parametrize("name", ["summary", "checks", "own_analysis", "appendix"])
    def test_they_are_shown_as_the_users_and_disturb_nothing(self, name, tmp_path):
        tables = {key: pd.DataFrame({"__class__": [f"<{key}>"]}) for key in TABLES}

        def check(record):
            if record.tables_of(name)["metrics"].equals(tables["metrics"]):
                yield reportgen.Finding(code="mine", severity="note", headline="Head", message="Body", evidence=name)

        report = self.with_own(name, lambda *_: tables, checks=[reportgen.Check("mine", "always", check)])
        plain = audit(MODEL, DATA, "y", only=self.ONLY)
        assert report.checks[:-1] == plain.checks
        assert report.verdict == plain.verdict
        assert report.tables["metrics"].equals(plain.tables["metrics"])
        assert report.tables[f"{name}.metrics"].equals(tables["metrics"])
        assert report.tables["periods"].equals(tables["periods"])
        report.save(tmp_path / "a.html")
        assert not report.failures
        text = prose(tmp_path / "a.html")
        assert [key for key in tables if text.count(f"<{key}>") != 1] == []
        assert text.count("Body") == 1
        anchors = re.findall(r' id="([^"]+)"', (tmp_path / "a.html").read_text())
        assert len(anchors) == len(set(anchors))

    @pytest.mark.parametrize("task", ["regression", "binary"])
    def test_every_table_of_the_package_is_reserved(self, task):
        model, data = problem(task, 150)
        report = audit(model, data, "y", train=problem(task, 150, 5)[1], groups=["shade"], time="idle", effort="quick")
        assert set(report.record.tables) <= set(TABLES)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
        pd.DataFrame({"a": [2**70]}),
        pd.DataFrame({"a": ["\ud800"]}, dtype=object),
    ],
)
def test_a_table_that_no_record_can_hold_fails_alone(table):
    report, _ = incomplete(analyses=[reportgen.Analysis("mine", lambda *_: {"mine": table})], only=["mine", "data"])
    assert [each.name for each in report.record.analyses if each.status == "failed"] == ["mine"]


def test_an_analysis_cannot_change_the_tables_that_it_needs():
    def vandal(subject, rng, earlier):
        earlier["metrics"]["value"] = 0.0
        return {}

    own = reportgen.Analysis("vandal", vandal, needs=("performance",))
    assert audit(MODEL, DATA, "y", only=["performance", "vandal"], analyses=[own]).tables["metrics"]["value"].all()
