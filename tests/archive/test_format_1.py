"""Files that the release of format 1 wrote. They are frozen: never write them again."""

import json
from pathlib import Path

import msgspec
import pandas as pd
import pytest

import reportgen
from reportgen.archive.migration import migrated
from reportgen.archive.reading import find_envelope
from reportgen.record.codec import encode
from reportgen.record.tables import conformed
from reportgen.topics import TABLES
from tests.command import reportgen_in

FROZEN = Path(__file__).parent / "format_1"
FIGURES = {
    "audit.json": 15,
    "ids_and_groups.json": 2,
    "multiclass.json": 15,
    "regression.json": 15,
    "regression.pdf": 3,
    "time_and_cases.html": 15,
}
"""The fewest that each audit draws."""
AUDITS = [*FIGURES, "page.html"]


def stored_record(name):
    return json.loads(bytes(find_envelope((FROZEN / name).read_bytes(), FROZEN / name).record))


@pytest.mark.parametrize("name", [*AUDITS, "diff.html", "diff.json"])
def test_each_file_verifies(name, tmp_path):
    assert "is as reportgen wrote it" in reportgen_in(tmp_path, "verify", FROZEN / name)


@pytest.mark.parametrize("name", AUDITS)
def test_each_audit_opens_whole(name):
    stored, report = stored_record(name), reportgen.load(FROZEN / name)
    assert set(report.record.tables) == set(stored["tables"])
    for key, columns in stored["tables"].items():
        for column in columns:
            cells = [column["values"][code] for code in column["codes"]] if "codes" in column else column["values"]
            assert [None if pd.isna(cell) else cell for cell in report.record.tables[key][column["name"]]] == cells
    assert [finding.message for finding in report.findings] == [finding["message"] for finding in stored["findings"]]
    assert [gate.status for gate in report.gates] == [gate["status"] for gate in stored["gates"]]
    assert report.record.settings.about.title == stored["settings"]["about"]["title"]


@pytest.mark.parametrize("name", FIGURES)
def test_each_audit_is_drawn_again(name, tmp_path):
    reportgen_in(tmp_path, "render", FROZEN / name, "-o", "old.html", "-o", "old.md", "--jobs", 1)
    assert (tmp_path / "old.html").read_text().count("<figure ") >= FIGURES[name]


@pytest.mark.parametrize("name", AUDITS)
def test_the_migrations_end_at_the_stored_schema(name):
    """A field or a column that is added, dropped or renamed fails here until a migration says what old records hold."""
    record = reportgen.load(FROZEN / name).record
    stored_today = json.loads(encode(record, "audit"))["record"]
    assert migrated(stored_record(name), 1) | {"tables": None} == stored_today | {"tables": None}
    for key, table in record.tables.items():
        assert list(table) == list(conformed(TABLES[key], table, by_output=bool(record.task.outputs)))


@pytest.mark.parametrize(("name", "rows_each"), [("audit.json", 1), ("ids_and_groups.json", 2)])
def test_people_are_rows_only_where_the_record_did_not_count_them(name, rows_each):
    classes = reportgen.load(FROZEN / name).tables["target_distribution"]
    assert (classes["people"] * rows_each).tolist() == classes["rows"].tolist()


def test_a_finding_gets_a_measure_only_where_it_is_plain_what_its_value_is_of():
    findings = {finding.code: finding for finding in reportgen.load(FROZEN / "time_and_cases.html").findings}
    single = findings["hidden-heterogeneity"]
    assert msgspec.to_builtins(single.measures) == (
        {"quantity": "heterogeneity", "value": single.value, "model": "truth", "features": ("z",)},
    )
    assert findings["group-disparity"].measures == ()
    stored = stored_record("time_and_cases.html")
    for finding in stored["findings"]:
        finding["features"].append("x")
    assert not any(finding["measures"] for finding in migrated(stored, 1)["findings"])


def test_two_audits_compare_as_they_did():
    then = {column["name"]: column for column in stored_record("diff.json")["tables"]["metrics"]}["change"]
    now = reportgen.diff(FROZEN / "regression.json", FROZEN / "regression.pdf").tables["metrics"]
    assert now["change"].tolist() == pytest.approx(then["values"])
