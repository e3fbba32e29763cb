"""Files that each format's release wrote. They are frozen: never write them again."""

import json
from pathlib import Path

import pandas as pd
import pytest

import reportgen
from reportgen.archive.migration import migrated
from reportgen.archive.reading import find_envelope
from reportgen.record.codec import FORMAT, encode
from reportgen.record.tables import conformed
from reportgen.tasks import TASKS
from reportgen.topics import TABLES
from tests.command import reportgen_in

HERE = Path(__file__).parent
FIGURES = {
    "format_1/audit.json": 15,
    "format_1/ids_and_groups.json": 2,
    "format_1/multiclass.json": 15,
    "format_1/regression.json": 15,
    "format_1/regression.pdf": 3,
    "format_1/time_and_cases.html": 15,
    "format_2/faults.json": 6,
    "format_2/many_classes.json": 6,
    "format_2/quantile.html": 2,
    "format_2/rates.json": 3,
    "format_2/regression.json": 15,
    "format_2/two_classes.json": 9,
    "format_2/uneven.json": 4,
}
"""The fewest that each audit draws."""
FILES = sorted(path.relative_to(HERE).as_posix() for path in HERE.glob("format_*/*"))
AUDITS = [name for name in FILES if Path(name).stem not in ("diff", "history")]


def stored_record(name):
    return json.loads(bytes(find_envelope((HERE / name).read_bytes(), HERE / name).record))


def stored_column(name, table, column):
    found = next(each for each in stored_record(name)["tables"][table] if each["name"] == column)
    return cells(found)


def cells(column):
    values = [float(value) if column["type"] == "float" and value else value for value in column["values"]]
    return [values[code] for code in column["codes"]] if "codes" in column else values


@pytest.mark.parametrize("name", FILES)
def test_each_file_verifies(name, tmp_path):
    assert "is as reportgen wrote it" in reportgen_in(tmp_path, "verify", HERE / name)


@pytest.mark.parametrize("name", AUDITS)
def test_each_audit_opens_whole(name):
    stored, report = stored_record(name), reportgen.load(HERE / name)
    assert set(report.record.tables) == set(stored["tables"])
    for key, columns in stored["tables"].items():
        for column in columns:
            opened = report.record.tables[key][column["name"]]
            assert [None if pd.isna(cell) else cell for cell in opened] == cells(column)
    assert [finding.message for finding in report.findings] == [finding["message"] for finding in stored["findings"]]
    assert [gate.status for gate in report.gates] == [gate["status"] for gate in stored["gates"]]
    assert report.record.settings.about.title == stored["settings"]["about"]["title"]


@pytest.mark.parametrize("name", FIGURES)
def test_each_audit_is_drawn_again(name, tmp_path):
    reportgen_in(tmp_path, "render", HERE / name, "-o", "old.html", "-o", "old.md", "--jobs", 1)
    assert (tmp_path / "old.html").read_text().count("<figure ") >= FIGURES[name]


@pytest.mark.parametrize("name", AUDITS)
def test_the_migrations_end_at_the_stored_schema(name):
    """A field or a column that is added, dropped or renamed fails here until a migration says what old records hold."""
    stored, record = stored_record(name), reportgen.load(HERE / name).record
    stored_today = json.loads(encode(record, "audit"))["record"]
    assert migrated(stored, stored.get("format", 1)) | {"tables": None} == stored_today | {"tables": None}
    for key, table in record.tables.items():
        assert list(table) == list(conformed(TABLES[key], table, by_output=bool(record.task.outputs)))


def test_the_newest_format_is_frozen_with_rows_in_every_table_and_each_kind_of_task():
    """So a table or a task that comes after a release needs a new format."""
    records = [stored_record(name) for name in AUDITS if name.startswith(f"format_{FORMAT}/")]
    assert {key for each in records for key, columns in each["tables"].items() if cells(columns[0])} == set(TABLES)
    assert len({each["task"]["kind"] for each in records}) == len(TASKS)


@pytest.mark.parametrize(
    ("folder", "old", "new"),
    [("format_1", "regression.json", "regression.pdf"), ("format_2", "quantile.html", "quantile.pdf")],
)
def test_two_audits_compare_as_they_did(folder, old, new):
    now = reportgen.diff(HERE / folder / old, HERE / folder / new).tables["metrics"]
    assert now["change"].tolist() == pytest.approx(stored_column(f"{folder}/diff.json", "metrics", "change"))


def test_a_history_tells_what_it_did():
    now = reportgen.history(HERE / "format_2/quantile.html", HERE / "format_2/quantile.pdf").tables
    then = "format_2/history.json"
    assert now["releases"]["decision"].tolist() == stored_column(then, "releases", "decision") == ["pass", "blocked"]
    assert now["metrics"]["value"].tolist() == pytest.approx(stored_column(then, "metrics", "value"))
