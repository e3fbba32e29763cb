"""Whatever we write reopens, and no edit of it passes."""

import numpy as np
import pandas as pd
import pypdf
import pytest

import reportgen
from reportgen.archive import reading
from tests.document.reading import prose
from tests.problems import audit, problem


def passes(path):
    try:
        return reportgen.verify(path)[0].passed
    except reportgen.InputError:
        return False


@pytest.fixture(scope="module")
def report():
    table = pd.DataFrame(np.random.default_rng(0).random((500, 30))).add_prefix("c")
    own = reportgen.Analysis("wide", lambda *_: {"wide": table})
    return audit(*problem("regression", 50), "y", only=["wide"], analyses=[own])


@pytest.mark.parametrize("is_diff", [False, True])
def test_no_edit_outside_the_record_of_a_json_file_passes(report, is_diff, tmp_path):
    path = tmp_path / "a.json"
    (reportgen.diff(report, report) if is_diff else report).save(path)
    content = path.read_bytes()
    assert passes(path)
    start = content.index(b'"record":') + 10
    edits = [content[:at] + bytes([content[at] ^ 3]) + content[at + 1 :] for at in (*range(start), -2)]
    edits += [content.replace(b"{", new, 1) for new in (b'{"approved":true,', b'{"kind":"audit",', b"{ ", b" {")]
    edits += [content[:-1], content + b"\n", content[:-1] + b"\r\n", content[:-2] + b',"signed":1}\n']
    edits += [content.replace(b'"diff"', b'"audit"', 1) if is_diff else content.replace(b'"audit"', b'"diff"', 1)]
    for edited in edits:
        path.write_bytes(edited)
        assert not passes(path), edited[:start]


@pytest.mark.parametrize("suffix", [".json", ".html", ".pdf"])
def test_a_report_past_the_limits_for_foreign_files_reopens(report, suffix, tmp_path, monkeypatch):
    report.save(path := tmp_path / f"a{suffix}")
    monkeypatch.setattr(reading, "LARGEST_FOREIGN_FILE", 50_000)
    limits = [name for name, value in vars(pypdf.Configuration()).items() if isinstance(value, int) and value > 5e7]
    with pypdf.apply_configuration(**dict.fromkeys(limits, 50_000)):
        assert reportgen.load(path).tables["wide"].equals(report.tables["wide"])
        assert passes(path)


def test_the_page_shows_a_corner_of_a_large_table(report, tmp_path):
    report.save(tmp_path / "a.html")
    assert "wide, the first 40 of 500 rows and 12 of 30 columns" in prose(tmp_path / "a.html")
