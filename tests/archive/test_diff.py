import numpy as np
import pytest
from msgspec.structs import replace

import reportgen
from tests.command import reportgen_in
from tests.document.reading import prose
from tests.problems import TASKS, audit, blurred, by_feature, problem, rows_of

ANALYSES = ["performance", "segments", "importance", "profiles"]


def release(models, data, **options):
    return audit(models, data, "y", **{"only": ANALYSES, "effort": "quick", **options})


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """Version 2 has lost sight of `z`."""
    folder, (model, data) = tmp_path_factory.mktemp("releases"), problem("regression", 1000)
    features = list(data)[:5]
    release({"v1": model}, data, features=features).save(folder / "old.html")
    release({"v2": blurred(model)}, data, features=features, seed=1).save(folder / "new.json")
    return folder


def test_it_finds_what_changed_between_the_only_model_of_each(releases):
    changes, (model, data) = reportgen.diff(releases / "old.html", releases / "new.json"), problem("regression", 1000)
    errors = [np.sqrt(np.mean((data["y"] - each(data)) ** 2)) for each in (model, blurred(model))]
    rmse = rows_of(changes.tables["metrics"], model="v2", metric="rmse").iloc[0]
    assert [rmse["old"], rmse["new"], rmse["change"]] == pytest.approx([*errors, errors[1] - errors[0]])
    assert (
        by_feature(changes.tables["importance"], "new")["z"] == 0 < by_feature(changes.tables["importance"], "old")["z"]
    )
    assert {"z", "x"} == set(changes.tables["profile_shifts"]["feature"][:2])
    assert rows_of(changes.tables["changed_inputs"], item="setting seed")[["old", "new"]].to_numpy().tolist() == [
        ["0", "1"]
    ]
    assert "weak-segment" in [finding.code for finding in changes.findings]
    assert "RMSE of v2 worsens" in changes.verdict
    assert "like for like" not in changes.verdict


def test_the_importance_figure_has_each_features_two_shares(releases):
    changes = reportgen.diff(releases / "old.html", releases / "new.json")
    table, ax = changes.tables["importance"], changes.figure("importance:v2").axes[0]
    names = dict(zip(ax.get_yticks(), (label.get_text() for label in ax.get_yticklabels()), strict=True))
    for release, marker in ("old", "s"), ("new", "o"):
        (dots,) = (line for line in ax.lines if line.get_marker() == marker)
        assert {names[y]: x for x, y in dots.get_xydata()} == dict(zip(table["feature"], table[release], strict=True))


def test_the_profile_figure_has_each_releases_curve(releases):
    changes = reportgen.diff(releases / "old.html", releases / "new.json")
    panels = {ax.get_title("left") or ax.get_title(): ax for ax in changes.figure("profiles:v2").axes}
    for feature in "x", "z":
        curves = {
            line.get_linestyle(): line.get_xydata() for line in panels[feature].lines if len(line.get_xdata()) > 8
        }
        for release, style in ("old", "--"), ("new", "-"):
            rows = rows_of(changes.tables["profiles"], feature=feature, release=release).dropna(subset="value")
            drawn = curves[style][~np.isnan(curves[style]).any(axis=1)]
            np.testing.assert_array_equal(drawn, rows[["value", "prediction"]])


def test_a_task_that_another_release_describes_in_other_words_is_the_same_task(releases):
    old = reportgen.load(releases / "old.html").record
    reworded = replace(old, task=replace(old.task, words=replace(old.task.words, best="finest")))
    assert reportgen.diff(reportgen.Report(old), reportgen.Report(reworded)).changes.same_task


def test_the_command_writes_every_format_and_fails_on_new_findings_alone(releases):
    outputs = [part for suffix in ("html", "pdf", "md", "json") for part in ("-o", f"diff.{suffix}")]
    reportgen_in(releases, "diff", "old.html", "new.json", *outputs, "--fail-on", "warning", status=1)
    assert (releases / "diff.html").read_text().count("<figure ") == 2
    assert "### New findings" in (releases / "diff.md").read_text()
    reportgen_in(releases, "verify", "diff.pdf")
    assert "comparison of two reports" in reportgen_in(releases, "render", "diff.json", status=2)
    same = reportgen_in(releases, "diff", "new.json", "new.json", "--fail-on", "warning", status=2)
    assert "No finding is new, worse or gone" in same and "miscalibrated" in same.partition("no verdict from")[2]


@pytest.mark.parametrize("task", TASKS)
def test_models_pair_by_label_and_other_test_data_is_pointed_out(task, tmp_path):
    (model, data), (_, later) = problem(task), problem(task, seed=7)
    changes = reportgen.diff(
        release({"kept": model, "dropped": model}, data),
        release({"added": blurred(model), "kept": blurred(model)}, later),
    )
    assert set(changes.tables["metrics"]["model"]) == {"kept"}
    assert changes.verdict.startswith("The test data differs, so the metrics are not like for like.")
    changes.save(tmp_path / "diff.html")
    assert "no longer has the old <b>dropped</b>" in (tmp_path / "diff.html").read_text()


def test_a_finding_whose_check_did_not_run_is_not_called_gone(releases):
    model, data = problem("regression", 1000)
    mended, unchecked = release(model, data), release(blurred(model), data, only=["performance"])
    for new, kind in ((mended, "gone"), (unchecked, "unchecked")):
        moved = reportgen.diff(releases / "new.json", new).changes.findings
        assert {name for name, found in moved.items() if any(each.code == "weak-segment" for each in found)} == {kind}


def test_reports_of_different_tasks_are_not_compared_by_metric(releases, tmp_path):
    changes = reportgen.diff(releases / "old.html", release(*problem("multiclass")))
    changes.save(tmp_path / "diff.html", tmp_path / "diff.md")
    assert changes.tables["metrics"].empty
    assert "predict different things" in changes.verdict


def test_one_table_with_other_outcomes_is_other_test_data():
    model, data = problem("regression")
    outcome = data.pop("y").to_numpy()
    old, new = (audit(model, data, outcome + shift, only=["performance"]) for shift in (0, 1))
    assert "not like for like" in reportgen.diff(old, new).verdict


def test_a_gate_that_now_fails_is_in_the_verdict():
    model, data = problem("regression")
    old, new = (release(each, data, require={"max": {"rmse": 1.3}}) for each in (model, blurred(model)))
    changes = reportgen.diff(old, new)
    assert changes.verdict.startswith("The new release was blocked; the old one passed.")
    assert "fails the gate “model: RMSE at most 1.3”, which the old one passed" in changes.verdict
    assert changes.tables["gates"][["old", "new"]].to_numpy().tolist() == [["passed", "failed"]]
    assert "1 gate of the old release no longer applies" in reportgen.diff(old, release(model, data)).verdict


def test_a_profile_moves_by_its_shape_for_the_average_row():
    data = problem("regression", 1000)[1].assign(
        rare=lambda rows: (rows.index < 20) * 1, half=lambda rows: rows.index % 2
    )
    old, new = (
        audit(model, data, "y", features=["x", "rare", "half"], only=["profiles"])
        for model in (lambda rows: rows["x"], lambda rows: rows["x"] + 7 + 3 * rows["rare"] + rows["half"])
    )
    shifts = reportgen.diff(old, new).tables["profile_shifts"].set_index("feature")["shift"]
    assert shifts[["half", "rare", "x"]].tolist() == pytest.approx([0.5, 3 * 2 * 0.02 * 0.98, 0], abs=1e-9)


def test_it_says_so_where_no_profile_can_be_compared(tmp_path):
    model, data = problem("regression", 200)
    old, new = (release(model, data, profile_features=[name]) for name in ("x", "z"))
    reportgen.diff(old, new).save(tmp_path / "diff.html")
    assert "share no profile" in prose(tmp_path / "diff.html")
    reportgen.diff(old, old).save(tmp_path / "diff.html")
    assert "share no profile" not in prose(tmp_path / "diff.html")


def test_a_warning_that_both_reports_have_is_not_passed_over():
    report = audit(*problem("regression", 50), "y", only=["performance"])
    assert "No finding is new, worse or gone. 1 warning stands as before." in reportgen.diff(report, report).verdict
