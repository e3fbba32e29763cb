import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import reportgen
from reportgen.record.codec import as_stored
from reportgen.settings import changed_settings
from tests.command import reportgen_in

FORMAT_1 = Path(__file__).parent / "format_1" / "audit.json"
AUDIT = [
    "audit",
    "-m",
    "linear.joblib",
    "-m",
    "forest.joblib",
    "--trust",
    "--data",
    "test.csv",
    "--train",
    "train.csv",
    "--target",
    "y",
    "--effort",
    "quick",
]
OUTPUTS = ("audit.html", "audit.pdf", "audit.json", "audit.md")
WRITE = [part for name in OUTPUTS for part in ("-o", name)]
DATE = "1700000000"


@pytest.fixture(scope="module")
def archived(saved, tmp_path_factory):
    folder = Path(shutil.copytree(saved, tmp_path_factory.mktemp("archive") / "work"))
    reportgen_in(folder, *AUDIT, *WRITE, "--jobs", 1, date=DATE)
    return folder


def test_provenance_names_files_rows_versions_and_the_date(archived):
    record = reportgen.load(archived / "audit.html").record
    expected = {
        name: hashlib.sha256((archived / name).read_bytes()).hexdigest()
        for name in ("linear.joblib", "forest.joblib", "test.csv", "train.csv")
    }
    assert {source.name: source.sha256 for source in record.provenance.sources} == expected
    assert [source.rows for source in record.provenance.sources if source.role != "model"] == [400, 400]
    assert record.provenance.date == "2023-11-14T22:13:20Z"
    assert record.provenance.versions["numpy"] == np.__version__
    assert (record.settings.seed, record.settings.effort) == (0, "quick")
    assert all(digest in (archived / "audit.html").read_text().partition("<script")[0] for digest in expected.values())


def test_another_process_folder_and_number_of_jobs_give_the_same_bytes(archived, folder):
    environment = {**os.environ, "SOURCE_DATE_EPOCH": DATE, "PYTHONHASHSEED": "123"}
    subprocess.run(
        [sys.executable, "-m", "reportgen", *AUDIT, *WRITE, "--jobs", "2"], cwd=folder, env=environment, check=True
    )
    assert [name for name in OUTPUTS if (folder / name).read_bytes() != (archived / name).read_bytes()] == []


@pytest.mark.parametrize("name", OUTPUTS[:3])
def test_rendering_any_form_alone_gives_the_original_page(archived, tmp_path, name):
    shutil.copy(archived / name, tmp_path)
    reportgen_in(tmp_path, "render", name, "-o", "again.html")
    assert (tmp_path / "again.html").read_bytes() == (archived / "audit.html").read_bytes()


def resealed(content, change):
    """The file after `change` to its envelope, with a digest that fits."""
    envelope = json.loads(content)
    change(envelope)
    envelope["sha256"] = hashlib.sha256(json.dumps(envelope["record"]).encode()).hexdigest()
    return json.dumps(envelope).encode()


def with_settings(content, **settings):
    return resealed(content, lambda whole: whole["record"]["settings"].update(settings))


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("audit.html", lambda content: content[:-5000], "no readable record"),
        ("audit.pdf", lambda content: content[:5000], "no readable record"),
        ("audit.md", lambda content: content, "a .md summary has no record"),
        ("audit.json", lambda content: b'{"hello": 1}', "reportgen did not write it"),
        ("audit.json", lambda content: b'{"record":' + b"[" * 100_000, "no readable record"),
        ("audit.json", lambda content: content.replace(b'"rows":400', b'"rows":900'), "does not match its digest"),
        ("audit.json", lambda content: content.replace(b'"format":2', b'"format":3', 1), "Upgrade reportgen"),
        ("audit.json", lambda content: content.replace(b'"format":2', b'"format":1', 1), "not of format 1"),
        ("audit.json", lambda content: resealed(content, lambda whole: whole["record"].pop("task")), "is damaged"),
        ("audit.json", lambda content: with_settings(content, limits={}), "missing required field"),
        ("audit.json", lambda content: with_settings(content, about={"accent": "red; }"}), "about.accent"),
        (
            "audit.json",
            lambda content: resealed(content, lambda whole: whole["record"]["tables"]["metrics"][0].update(codes=[9])),
            "is damaged",
        ),
    ],
)
def test_a_damaged_foreign_or_newer_file_is_refused(archived, tmp_path, name, spoil, message):
    (tmp_path / name).write_bytes(spoil((archived / name).read_bytes()))
    assert message in reportgen_in(tmp_path, "render", name, "-o", "again.md", status=2)


def test_stored_settings_are_held_to_no_bound_choice_or_default_of_today(archived, tmp_path):
    def of_another_release(whole):
        settings = whole["record"]["settings"]
        settings["effort"], settings["limits"]["significance"], settings["alluvial"]["values"] = "endless", 0.9, 99

    (tmp_path / "a.json").write_bytes(resealed((archived / "audit.json").read_bytes(), of_another_release))
    report = reportgen.load(tmp_path / "a.json", jobs=1)
    settings = report.record.settings
    assert (settings.effort, settings.limits.significance, settings.alluvial.values) == ("endless", 0.9, 99)
    assert "limits.significance" in changed_settings(settings)
    assert "limits.significance" not in report.record.changed_settings


def test_an_oversized_or_absent_file_is_refused(tmp_path):
    with (tmp_path / "huge.html").open("wb") as file:
        file.truncate(300_000_000)
    assert "over 200 MB" in reportgen_in(tmp_path, "render", "huge.html", status=2)
    assert "Cannot read absent.pdf" in reportgen_in(tmp_path, "render", "absent.pdf", status=2)


@given(
    st.lists(
        st.tuples(st.floats(), st.integers(-(2**63), 2**63 - 1), st.booleans(), st.text()), min_size=1, max_size=8
    ),
    st.integers(1, 4),
)
def test_any_table_survives_the_record_exactly(rows, copies):
    table = pd.DataFrame(rows * copies, columns=["number", "whole", "flag", "text"])
    record = replace(reportgen.load(FORMAT_1).record, tables={"any": table})
    pd.testing.assert_frame_equal(as_stored(record).tables["any"], table, check_exact=True)


class TestVerify:
    @pytest.mark.parametrize("name", OUTPUTS[:3])
    def test_an_untouched_report_and_its_own_files_pass(self, archived, name):
        printed = reportgen_in(archived, "verify", name, "test.csv", "forest.joblib")
        assert "test.csv is the test data" in printed
        assert "forest.joblib is the model forest" in printed

    def test_a_changed_or_foreign_file_fails(self, archived, folder):
        (folder / "test.csv").write_text((folder / "test.csv").read_text() + "\n")
        (folder / "other.csv").write_text("x\n")
        printed = reportgen_in(folder, "verify", archived / "audit.pdf", "test.csv", "other.csv", "train.csv", status=1)
        assert [line.split()[0] for line in printed.splitlines()] == ["ok", "FAILED", "FAILED", "ok"]
        assert "has the name of the test data, but other contents" in printed

    @pytest.mark.parametrize(
        ("name", "edit"),
        [
            ("audit.html", lambda content: content.replace(b"more accurate", b"less accurate", 1)),
            ("audit.html", lambda content: content.replace(b'"rows":400', b'"rows":900')),
            ("audit.html", lambda content: content + b"<p>Approved</p>"),
            ("audit.html", lambda content: content[: content.rindex(b"<!--")]),
            ("audit.json", lambda content: content.replace(b'"rows":400', b'"rows":900')),
            ("audit.pdf", lambda content: content + b"\n"),
        ],
    )
    def test_an_edit_is_found(self, archived, tmp_path, name, edit):
        (tmp_path / name).write_bytes(edit((archived / name).read_bytes()))
        assert "was edited or damaged" in reportgen_in(tmp_path, "verify", name, status=1)

    def test_a_pdf_with_a_page_taken_out_fails(self, archived, tmp_path):
        writer = pypdf.PdfWriter(clone_from=archived / "audit.pdf")
        writer.remove_page(2)
        writer.write(tmp_path / "audit.pdf")
        assert "`reportgen render` restores it" in reportgen_in(tmp_path, "verify", "audit.pdf", status=1)

    def test_what_cannot_be_read_is_an_error_and_no_verdict(self, archived):
        assert "no readable record" in reportgen_in(archived, "verify", "test.csv", status=2)
        assert "absent.csv" in reportgen_in(archived, "verify", "audit.json", "absent.csv", status=2)
