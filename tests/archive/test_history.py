"""Many releases in one document."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import reportgen
from reportgen import InputError
from reportgen.record import codec
from tests.command import reportgen_in
from tests.document.reading import prose
from tests.problems import audit, blurred, by_feature, problem, rows_of
from tests.topics.drawn import draws, lines, row_labels

pytestmark = pytest.mark.filterwarnings("error::reportgen.errors.AuditIncomplete")
FROZEN = Path(__file__).parent / "format_1"
MODEL, DATA = problem("regression", 600)
ANALYSES = ["performance", "importance", "calibration"]


def shifted(rows):
    return MODEL(rows) + 2


def release(day, models, only=ANALYSES, data=DATA, **options):
    settings = {"about": {"model_version": f"1.{day}"}, "require": {"max": {"mae": 1.5}}, "effort": "quick"} | options
    record = audit(models, data, "y", features=list(DATA)[:5], only=only, **settings).record
    return reportgen.Report(replace(record, provenance=replace(record.provenance, date=f"2026-01-{day:02}T00:00:00Z")))


@pytest.fixture(scope="module")
def reports():
    """`miscalibrated` comes, goes, is not looked for, comes back and is accepted. The labels change throughout."""
    accept = [{"code": "miscalibrated", "reason": "Known"}]
    return [
        release(1, {"first": MODEL}),
        release(2, {"champion": MODEL, "second": shifted}, candidate="second"),
        release(3, {"champion": shifted, "third": MODEL}, candidate="third"),
        release(4, {"blind": blurred(MODEL)}, only=["performance"]),
        release(5, {"fifth": shifted}),
        release(6, {"fifth": shifted}, accept=accept, require={}),
    ]


@pytest.fixture(scope="module")
def history(reports):
    return reportgen.history(reports[::-1], jobs=1)


def test_it_follows_the_candidate_in_the_order_of_the_dates(history, reports):
    releases, models = history.tables["releases"], [MODEL, shifted, MODEL, blurred(MODEL), shifted, shifted]
    assert releases["release"].tolist() == [f"1.{day}" for day in range(1, 7)]
    assert releases["decision"].fillna("").tolist() == ["pass", "blocked", "pass", "blocked", "blocked", ""]
    assert history.verdict.startswith("6 releases were audited: 2 passed, 3 were blocked and 1 had no policy.")
    assert "second: MAE at most 1.5" in releases["reason"][1]
    scores = rows_of(history.tables["metrics"], metric="mae", is_followed=True)
    assert scores["value"].tolist() == pytest.approx([(DATA["y"] - each(DATA)).abs().mean() for each in models])
    assert scores["is_worse"].tolist()[:4] == [False, True, False, True]
    shares = by_feature(reports[2].tables["importance"], "share", model="third")
    assert by_feature(history.tables["importance"], "share", release="1.3") == shares


def test_it_tells_the_life_of_a_finding(history, tmp_path):
    states = rows_of(history.tables["findings"], code="miscalibrated")["state"].tolist()
    assert states == ["absent", "first seen", "gone", "not looked for", "back", "accepted"]
    history.save(tmp_path / "h.html", tmp_path / "h.md")
    story = "First seen in 1.2; gone in 1.3; not looked for in 1.4; back in 1.5; accepted in 1.6"
    assert story in prose(tmp_path / "h.html") and story in (tmp_path / "h.md").read_text()


def test_the_figures_hold_the_tables_values(history):
    scores = rows_of(history.tables["metrics"], metric="rmse", is_followed=True).reset_index()
    panel, blocked = history.figure("metrics").axes[0], scores.loc[[1, 3, 4]]
    assert draws(panel, range(6), scores["value"]) and draws(panel, blocked.index, blocked["value"])
    assert draws(
        panel,
        np.c_[blocked.index, blocked.index, [np.nan] * 3].ravel(),
        blocked[["low", "high"]].assign(gap=np.nan).to_numpy().ravel(),
    )
    shares = rows_of(history.tables["importance"], feature="x")["share"].tolist()
    assert draws(history.figure("importance").axes[0], range(6), [*shares[:3], np.nan, *shares[3:]])
    (grid,) = history.figure("findings").axes
    row = row_labels(grid).index("miscalibrated")
    assert sorted(x for dots in lines(grid) for x, y in dots if y == row) == [1, 3, 4, 5]


def test_the_command_reads_and_writes_every_format_and_counts_an_audit_once(reports, tmp_path):
    reportgen.Report(reports[3].record, jobs=1).save(tmp_path / "d.html", tmp_path / "d.json")
    reports[0].save(tmp_path / "a.json")
    outputs = [part for suffix in ("html", "pdf", "md", "json") for part in ("-o", f"h.{suffix}")]
    said = reportgen_in(tmp_path, "history", "d.html", "a.json", "d.json", "a.json", *outputs, "--jobs", 1)
    assert (
        "2 releases were audited: 1 passed and 1 was blocked. The latest, 1.4, was blocked. First reason: blind: MAE"
        in said
    )
    for suffix in "html", "pdf", "json":
        reportgen_in(tmp_path, "verify", f"h.{suffix}")
    assert "h.json is a history of releases" in reportgen_in(tmp_path, "history", "a.json", "h.json", status=2)
    reportgen_in(tmp_path, "history", "a.json", "-o", "a.json", status=2)


@pytest.mark.parametrize("names", [["regression.json", "regression.pdf"], ["multiclass.json"], ["time_and_cases.html"]])
def test_reports_of_format_1_have_a_history(names, tmp_path):
    history = reportgen.history(*(FROZEN / name for name in names), jobs=1)
    history.save(tmp_path / "h.html", tmp_path / "h.md")
    stored = [rows_of(reportgen.load(FROZEN / name).tables["metrics"], split="test")["value"] for name in names]
    assert sorted(history.tables["metrics"]["value"].dropna()) == sorted(
        np.concatenate([each.dropna() for each in stored])
    )


def test_metrics_that_are_not_the_same_are_not_joined(tmp_path):
    counts = DATA.assign(y=np.random.default_rng(0).poisson(np.exp(DATA["x"] / 2)))
    reports = [
        release(day, lambda rows: np.exp(rows["x"] / 2), ["performance"], counts, objective=objective)
        for day, objective in enumerate(["squared", "tweedie:1.2", "tweedie:1.5"], 1)
    ]
    history = reportgen.history(*reports, jobs=1)
    assert history.tables["metrics"].groupby("metric")["series"].nunique()[["deviance", "rmse"]].tolist() == [2, 1]
    history.save(tmp_path / "h.html")
    assert "no other release measured it alike" in history.verdict


def test_other_targets_are_refused_by_name(reports, tmp_path):
    audit(MODEL, DATA.rename(columns={"y": "price"}), "price", only=["data"]).save(tmp_path / "price.json")
    with pytest.raises(InputError, match=r"'y' in report 1; 'price' in .*price.json"):
        reportgen.history(reports[0], tmp_path / "price.json")
    with pytest.raises(InputError, match="at least one report"):
        reportgen.history([])


def test_a_report_without_metrics_and_a_version_given_twice(reports, tmp_path):
    scored = DATA.assign(score=MODEL(DATA))
    bare = release(7, None, ["data"], scored, predictions="score", require={}, about={"model_version": "1.1"})
    for given in [bare], [reports[0], bare]:
        history = reportgen.history(given, jobs=1)
        history.save(tmp_path / "h.html", tmp_path / "h.md")
    assert history.tables["releases"]["release"].tolist() == ["1.1", "1.1 (2)"]


def test_only_the_tables_that_it_needs_are_decoded(monkeypatch):
    decoded, decode = [], codec._decode_table
    monkeypatch.setattr(codec, "_decode_table", lambda columns: decoded.append(columns) or decode(columns))
    reportgen.history(FROZEN / "regression.json")
    assert len(decoded) == 3 + 4  # The report's, and the history's own.
