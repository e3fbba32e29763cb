import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.errors import AuditIncomplete
from tests.problems import audit, problem


def statuses(report):
    return {outcome.name: outcome.status for outcome in report.record.analyses}


def test_only_hides_what_it_had_to_compute_and_runs_it_once():
    steps = []
    report = audit(
        *problem("regression"),
        "y",
        only=["profiles", "shapley"],
        effort="quick",
        progress=lambda step, _: steps.append(step),
    )
    assert steps == ["reading", "data", "dependence", "importance", "shapley", "profiles", "checks"]
    assert [statuses(report)[name] for name in ("profiles", "importance", "cases")] == ["shown", "hidden", "skipped"]
    assert "profiles" in report.tables
    assert "importance" not in report.tables
    assert "importance" not in report.figures


def test_effort_sets_the_samples_and_the_report_states_them():
    model, data = problem("regression", 3000)
    for effort, rows in {"quick": 500, "standard": 1000}.items():
        samples = audit(model, data, "y", only=["importance"], effort=effort).tables["samples"].set_index("analysis")
        assert samples.loc["importance", "rows"] == rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": ["importanse"]}, "Did you mean 'importance'"),
        ({"only": ["data"], "skip": ["data"]}, "no analysis to run"),
        ({"targt_transform": "log"}, "Did you mean 'target_transform'"),
        ({"effort": "thorugh"}, "Did you mean 'thorough'"),
        ({"about": {"titel": "x"}}, "'about.titel'. Did you mean 'title'"),
        ({"about": {"accent": "red; }"}}, "about.accent"),
        ({"about": {"logo": "nowhere.png"}}, "Cannot read the logo"),
        ({"accept": [{"code": "drift", "reason": "Known.", "features": ["shad"]}]}, "Did you mean 'shade'"),
        ({"cutoff": 3}, "cutoff"),
        ({"seed": object()}, "holds a object"),
    ],
)
def test_bad_settings_are_refused_by_name(options, message):
    with pytest.raises(reportgen.InputError, match=message):
        audit(*problem("regression"), "y", **options)


def test_a_failed_analysis_leaves_the_rest_and_shows_on_the_first_page(tmp_path):
    model, data = problem("regression")

    def brittle(rows):
        if (rows["z"] == 99).any():
            raise RuntimeError("out of range")
        return model(rows)

    with pytest.warns(AuditIncomplete):
        report = reportgen.audit(
            brittle, data, "y", grids={"z": [0, 99]}, only=["performance", "importance", "profiles"]
        )
    assert [statuses(report)[name] for name in ("importance", "profiles")] == ["shown", "failed"]
    assert report.exit_status == 2
    report.save(tmp_path / "audit.html")
    first_page = (tmp_path / "audit.html").read_text().partition("<nav")[0]
    assert "The profiles analysis failed" in first_page
    assert "RuntimeError was raised in the model" in first_page


def test_a_user_adds_an_analysis_and_a_check(tmp_path):
    def worst_miss(subject, rng, earlier):
        misses = {
            label: np.abs(subject.test.target - values[:, 0]).max()
            for label, values in subject.test.predictions.items()
        }
        return {"worst_miss": pd.DataFrame(misses.items(), columns=["model", "miss"])}

    def large_miss(record):
        for row in record.tables_of("worst_miss")["worst_miss"].itertuples():
            yield reportgen.Finding(
                code="large-miss", severity="warning", headline="One miss is large.", message=f"It is {row.miss:.1f}."
            )

    model, data = problem("regression")
    own = {
        "analyses": [reportgen.Analysis("worst_miss", worst_miss)],
        "checks": [reportgen.Check("large-miss", "always", large_miss)],
    }
    report = audit(model, data, "y", only=["worst_miss"], fail_on="warning", **own)
    assert report.tables["worst_miss"]["miss"].item() == pytest.approx((data["y"] - model(data)).abs().max())
    assert "large-miss" in [finding.code for finding in report.findings]
    assert report.exit_status == 1
    report.save(tmp_path / "audit.json")
    reportgen.load(tmp_path / "audit.json").save(tmp_path / "audit.html")
    assert "Worst miss" in (tmp_path / "audit.html").read_text()


def test_an_own_table_keeps_its_index_and_an_unfit_one_fails_alone():
    frame = pd.DataFrame({"key": ["a", "a", "b"], "value": [1, 2, 3]})
    means = reportgen.Analysis("means", lambda *_: {"means": frame.groupby("key").mean()})
    lists = reportgen.Analysis("lists", lambda *_: {"lists": frame.groupby("key").agg(list)})
    with pytest.warns(AuditIncomplete, match="only numbers and text"):
        report = reportgen.audit(*problem("regression"), "y", only=["means", "lists"], analyses=[means, lists])
    assert report.tables["means"].to_dict("list") == {"key": ["a", "b"], "value": [1.5, 3]}


def test_the_callers_data_and_matplotlib_settings_stay_untouched(tmp_path):
    model, data = problem("binary", 120)
    before = data.copy()
    report = audit(model, data, "y", only=["performance"])
    report.save(tmp_path / "plain.html")
    with mpl.rc_context({"font.size": 30, "lines.linewidth": 9}):
        reportgen.load(tmp_path / "plain.html").save(tmp_path / "styled.html")
        assert mpl.rcParams["font.size"] == 30
    assert (tmp_path / "styled.html").read_bytes() == (tmp_path / "plain.html").read_bytes()
    pd.testing.assert_frame_equal(data, before)


def test_an_empty_tables_names_are_still_text():
    clusters = audit(*problem("regression"), "y", only=["dependence"]).tables["clusters"]
    assert clusters["feature"].str.upper().tolist() == []
