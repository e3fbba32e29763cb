"""A figure, a section or a format that fails costs only itself."""

import logging
import os
import re
import shutil
import signal
from unittest.mock import Mock

import pypdf
import pytest
import weasyprint.svg

import reportgen
from reportgen.document import TEMPLATES
from reportgen.drawing import svg
from reportgen.errors import AuditIncomplete, NotWritten
from reportgen.runtime.processes import WarmPool
from reportgen.topics.calibration.view import CalibrationView
from tests.command import reportgen_in
from tests.document.reading import prose, words
from tests.problems import audit, problem


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    path = tmp_path_factory.mktemp("record") / "audit.json"
    only = ["performance", "calibration"]
    audit(*problem("binary", 150), "y", only=only, about={"title": "R&D's <model>"}).save(path)
    return path


@pytest.fixture
def report(record):
    return reportgen.load(record, jobs=1)


def raising(error):
    def broken(*arguments):
        raise error

    return broken


def first_page(path):
    return words(path.read_text().partition("<nav")[0])


def assert_links_lead_somewhere(path):
    page = path.read_text()
    assert set(re.findall(r'<a [^>]*href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))


def test_a_failed_figure_is_named_in_its_place_on_the_first_page_and_the_terminal(record, tmp_path, monkeypatch):
    drawings = {"calibration": raising(ValueError("no ink"))}
    monkeypatch.setattr(CalibrationView, "figures", lambda view: drawings.items())
    printed = reportgen_in(tmp_path, "render", record, "-o", "a.html", "-o", "a.json", "--jobs", 1, status=2)
    assert "Error: Figure 3 could not be drawn. ValueError: no ink." in printed
    assert "Figure 3 could not be drawn. ValueError was raised in broken." in first_page(tmp_path / "a.html")
    assert "This figure could not be drawn. Figure 3." in prose(tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text().count('<svg role="img"') == 2
    assert (tmp_path / "a.json").read_bytes() == record.read_bytes()
    assert reportgen.verify(tmp_path / "a.html")[0].passed


def test_a_topic_that_cannot_list_its_figures_keeps_its_words(report, tmp_path, monkeypatch):
    monkeypatch.setattr(CalibrationView, "figures", raising(KeyError("reliability")))
    assert report.exit_status == 0
    with pytest.warns(AuditIncomplete, match="Figure 3 could not be drawn. KeyError"):
        report.save(tmp_path / "a.html")
    assert report.exit_status == 2
    assert "The calibration slope of" in prose(tmp_path / "a.html")


@pytest.mark.parametrize(
    ("template", "said", "kept"),
    [
        ("sections/performance.html.j2", "The performance section could not", "The calibration slope of"),
        ("sections/summary.html.j2", "The first page section could not", "The calibration slope of"),
        ("sections/checks.html.j2", "The checks section could not", "Provenance"),
        ("audit_verdict.html.j2", "The verdict could not", "Accuracy on the test rows"),
    ],
)
def test_a_section_that_fails_half_way_is_replaced_by_a_notice(record, tmp_path, template, said, kept):
    (tmp_path / "ours/sections").mkdir(parents=True)
    (tmp_path / "ours" / template).write_text((TEMPLATES / template).read_text() + "{{ 1 / 0 }}")
    assert said in reportgen_in(tmp_path, "render", record, "--templates", "ours", "--jobs", 1, status=2)
    assert said in first_page(tmp_path / "audit.html")
    assert kept in prose(tmp_path / "audit.html")
    assert_links_lead_somewhere(tmp_path / "audit.html")


def test_a_failed_pdf_leaves_the_other_formats(report, tmp_path, monkeypatch):
    monkeypatch.setattr(weasyprint.HTML, "render", lambda *_, **__: 1 / 0)
    with pytest.raises(NotWritten, match=r"a\.pdf could not be made. ZeroDivisionError.*Wrote .*a\.html"):
        report.save(tmp_path / "a.pdf", tmp_path / "a.html", tmp_path / "a.json")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "a.json"]


@pytest.fixture
def silenced_logging():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


@pytest.mark.usefixtures("silenced_logging")
class TestWhileThePdfIsDrawn:
    def test_ctrl_c_gets_through(self, report, tmp_path, monkeypatch):
        monkeypatch.setattr(weasyprint.svg.SVG, "draw", raising(KeyboardInterrupt()))
        with pytest.raises(KeyboardInterrupt):
            report.save(tmp_path / "a.html", tmp_path / "a.pdf")
        assert not list(tmp_path.iterdir())

    def test_a_figure_that_fails_there_is_no_silent_blank(self, report, tmp_path, monkeypatch):
        monkeypatch.setattr(weasyprint.svg.SVG, "draw", raising(ValueError("odd path")))
        with pytest.warns(AuditIncomplete, match="Figures 1, 2 and 3 could not be drawn"):
            report.save(tmp_path / "a.pdf", tmp_path / "a.html")
        assert "could not be drawn" in pypdf.PdfReader(tmp_path / "a.pdf").pages[0].extract_text()
        assert "could not be drawn" not in prose(tmp_path / "a.html")


@pytest.fixture
def workers(monkeypatch, caplog):
    """A drawing process, ready."""
    caplog.set_level(logging.INFO, "reportgen")
    monkeypatch.setattr(WarmPool, "running", {})
    WarmPool.start(2, int)
    WarmPool.running[2].ready[0].result()
    return WarmPool.running[2]


def test_a_worker_draws_its_figures_as_this_process_would(record, report, workers, monkeypatch, caplog):
    expected = report.document.as_bytes(".html")
    monkeypatch.setattr(svg, "to_picture", here := Mock(wraps=svg.to_picture))
    assert reportgen.load(record, jobs=2).document.as_bytes(".html") == expected
    assert here.call_count < expected.count(b'<svg role="img"')
    assert "Worker processes" not in caplog.text


def test_the_figures_of_a_drawing_process_that_died_are_drawn_all_the_same(record, report, workers, caplog):
    os.kill(workers.executor.submit(os.getpid).result(), signal.SIGKILL)
    assert reportgen.load(record, jobs=2).document.as_bytes(".html") == report.document.as_bytes(".html")
    assert "TerminatedWorkerError" in caplog.text
    assert not WarmPool.running


def test_unchanged_copies_of_the_templates_change_nothing(record, tmp_path):
    shutil.copytree(TEMPLATES, tmp_path / "ours")

    def documents(templates):
        both = (
            reportgen.load(record, templates=templates, jobs=1),
            reportgen.diff(record, record, templates=templates),
        )
        return [each.document.as_bytes(suffix) for each in both for suffix in (".md", ".html")]

    assert documents(tmp_path / "ours") == documents(None)
