from functools import partial

import numpy as np
import pytest
from sklearn import metrics

import reportgen
from reportgen.tasks import own
from tests.document.reading import words
from tests.problems import audit, blurred, problem, rows_of


def measured(task, function, rows=300, **options):
    model, data = problem(task, rows)
    data["w"] = np.random.default_rng(0).uniform(0.5, 2, rows)
    report = audit(
        None, data, "y", predictions={"m": model(data)}, metrics={"mine": function}, only=["performance"], **options
    )
    return report.record.task.metrics["mine"], report.tables["metrics"].set_index("metric")


@pytest.mark.parametrize(
    ("task", "function", "same", "better", "given"),
    [
        ("binary", metrics.roc_auc_score, "auc", "higher", "probabilities"),
        ("binary", metrics.brier_score_loss, "brier", "lower", "probabilities"),
        ("binary", metrics.f1_score, "f1", "higher", "decisions"),
        ("binary", metrics.recall_score, "recall", "higher", "decisions"),
        ("multiclass", metrics.log_loss, "log_loss", "lower", "probabilities"),
        ("multiclass", partial(metrics.f1_score, average="macro"), "f1", "higher", "decisions"),
        ("regression", metrics.r2_score, "r2", "higher", "predictions"),
        ("regression", metrics.mean_absolute_error, "mae", "lower", "predictions"),
    ],
)
def test_a_function_agrees_with_the_built_in_metric(task, function, same, better, given):
    info, found = measured(task, function, weight="w")
    assert (info.better, info.given, info.title) == (better, given, "mine")
    assert found.loc["mine", ["value", "baseline"]].tolist() == pytest.approx(
        found.loc[same, ["value", "baseline"]].tolist()
    )
    widths = found["high"] - found["low"]
    assert widths["mine"] == pytest.approx(widths[same], rel=0.5)


def test_a_function_that_compares_classes_gets_decisions_and_says_that_it_ignores_weights():
    info, found = measured("binary", lambda y, p: np.mean(y != p), weight="w")
    assert (info.better, info.given, info.title) == ("lower", "decisions", "mine (unweighted)")
    assert found["value"]["mine"] == pytest.approx(1 - measured("binary", metrics.f1_score)[1]["value"]["accuracy"])


@pytest.mark.parametrize(("function", "scale"), [(np.mean, 1), (np.sum, 5000)])
def test_many_rows_give_the_same_interval_in_one_pass(function, scale, monkeypatch):
    seen = []

    def error(y, p):
        seen.append(len(y))
        return function(abs(y - p)) / scale

    exact = measured("regression", error, 5000)[1].loc["mine", ["value", "low", "high"]].tolist()
    jackknifed = sum(seen)
    monkeypatch.setattr(own, "MOST_JACKKNIFED", 1000)
    assert measured("regression", error, 5000)[1].loc["mine", ["value", "low", "high"]].tolist() == pytest.approx(
        exact, rel=1e-3
    )
    assert sum(seen) - jackknifed < jackknifed / 3


def test_it_is_shown_compared_gated_and_serves_as_the_loss(tmp_path):
    model, data = problem("binary", 400)
    require = {
        "min": {"MCC": 0.99},
        "no_worse_than": [{"model": "blind", "metric": "MCC", "margin": 0.5}],
        "group_gap": [{"group": "shade", "metric": "MCC", "max_difference": 0.9}],
    }
    report = audit(
        {"true": model, "blind": blurred(model)},
        data,
        "y",
        metrics={"MCC": metrics.matthews_corrcoef},
        **{"loss": "MCC", "groups": ["shade"], "require": require, "effort": "quick"},
        only=["performance", "comparison", "importance", "groups"],
    )
    ours, theirs = (
        metrics.matthews_corrcoef(data["y"] == "yes", each(data) >= 0.5) for each in (model, blurred(model))
    )
    row = rows_of(report.tables["comparison"], model="true", metric="MCC").iloc[0]
    assert row["low"] < row["difference"] == pytest.approx(ours - theirs) and row["difference"] < row["high"]
    assert sorted(gate.status for gate in report.gates) == ["failed", "passed", "passed"]
    assert len(rows_of(report.tables["groups"], model="true", metric="MCC")) == 3
    assert rows_of(report.tables["importance"], model="true").iloc[0]["feature"] == "x"
    report.save(tmp_path / "audit.json")
    page = words(reportgen.load(tmp_path / "audit.json", jobs=1).document.as_bytes(".html").decode())
    assert "1 − MCC" in page and "MCC is computed from decisions" in " ".join(page.split())


def test_a_signed_error_takes_any_bound_but_has_no_better_side():
    def bias(y, p):
        return np.mean(y - p)

    assert measured("regression", bias, require={"max": {"mine": 1}})[0].better is None
    with pytest.raises(reportgen.InputError, match="no loss 'mine'"):
        measured("regression", bias, loss="mine")
    model, data = problem("regression")
    require = {"no_worse_than": [{"model": "b", "metric": "mine", "margin": 0}]}
    with pytest.raises(reportgen.InputError, match="cannot use the metric 'mine'"):
        audit({"a": model, "b": blurred(model)}, data, "y", metrics={"mine": bias}, require=require)


def test_a_function_without_an_answer_never_passes_a_gate_nor_changes_the_rows():
    def shy(y, p):
        p -= y
        return np.nan if 0.5 < p.std() < 1.5 else p.std()

    model, data = problem("regression")
    report = audit(model, data, "y", metrics={"shy": shy}, require={"max": {"shy": 9}}, only=["performance"])
    assert [gate.status for gate in report.gates] == ["unjudged"]
    assert rows_of(report.tables["metrics"], metric="mae")["value"].item() == pytest.approx(
        (data["y"] - model(data)).abs().mean()
    )


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ([metrics.f1_score], "must map names to functions"),
        ({"mine": "f1"}, "must map names to functions"),
        ({"AUC": metrics.roc_auc_score}, "reportgen's own"),
        ({"mine": lambda y, p: 1 / 0}, "raised ZeroDivisionError"),
        ({"mine": lambda y, p: y - p}, "raised TypeError"),
        ({"mine": lambda y, p: np.nan}, "no finite number"),
        ({"mine": lambda y, p: y.mean()}, "same for perfect predictions"),
        ({"mine": lambda y, p: abs(y - p).mean() if len(y) != 300 else [][0]}, "raised IndexError"),
    ],
)
def test_what_cannot_be_used_is_refused(given, complaint):
    with pytest.raises(reportgen.InputError, match=complaint):
        audit(*problem("binary"), "y", metrics=given)
