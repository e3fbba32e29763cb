"""Files that the release of format 1 wrote. They are frozen: never write them again."""

import json
from pathlib import Path

import pandas as pd
import pytest

import reportgen
from reportgen.archive.reading import find_envelope
from tests.command import reportgen_in

FROZEN = Path(__file__).parent / "format_1"
FIGURES = {
    "audit.json": 15,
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


def test_two_audits_compare_as_they_did():
    then = {column["name"]: column for column in stored_record("diff.json")["tables"]["metrics"]}["change"]
    now = reportgen.diff(FROZEN / "regression.json", FROZEN / "regression.pdf").tables["metrics"]
    assert now["change"].tolist() == pytest.approx(then["values"])
