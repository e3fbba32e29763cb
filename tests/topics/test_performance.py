import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import special, stats
from sklearn import metrics

import reportgen
from reportgen.judging import judge
from reportgen.record.tables import Tables
from reportgen.stats.ranking import Ranking
from tests.command import reportgen_in
from tests.document.reading import words
from tests.problems import audit, blurred, problem, rows_of


def measured(model, data, **options):
    tables = audit(model, data, "y", only=["performance"], **options).tables
    return tables, rows_of(tables["metrics"], split="test").set_index("metric")


@pytest.fixture(params=[False, True], ids=["plain", "weighted"])
def weights(request):
    return np.random.default_rng(5).uniform(0.1, 4, 300) if request.param else np.ones(300)


def test_regression_metrics_are_scikit_learns(weights):
    model, data = problem("regression")
    found = measured(model, data.assign(w=weights), weight="w")[1]
    peers = {
        "rmse": metrics.root_mean_squared_error,
        "mse": metrics.mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
        "mape": metrics.mean_absolute_percentage_error,
    }
    for name, peer in peers.items():
        assert found["value"][name] == pytest.approx(peer(data["y"], model(data), sample_weight=weights), rel=1e-12)
    constant = np.full(300, np.average(data["y"], weights=weights))
    assert found["baseline"]["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(data["y"], constant, sample_weight=weights)
    )
    assert (found["low"] <= found["value"]).all() and (found["value"] <= found["high"]).all()


def test_metrics_of_two_classes_are_scikit_learns_with_tied_scores(weights):
    model, data = problem("binary")
    scores, truth = model(data).round(1).clip(0.05, 0.95), data["y"] == "yes"
    tables, found = measured(None, data.assign(w=weights, p=scores), weight="w", predictions="p")
    on_scores = {"auc": metrics.roc_auc_score, "log_loss": metrics.log_loss, "brier": metrics.brier_score_loss}
    on_calls = {name: getattr(metrics, f"{name}_score") for name in ("accuracy", "precision", "recall", "f1")}
    for peers, given in ((on_scores, scores), (on_calls, scores >= 0.5)):
        for name, peer in peers.items():
            assert found["value"][name] == pytest.approx(peer(truth, given, sample_weight=weights), rel=1e-12)
    assert tables["confusion"]["weight"].to_numpy() == pytest.approx(
        metrics.confusion_matrix(truth, scores >= 0.5, sample_weight=weights).ravel()
    )
    alarms, recall, _ = metrics.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
    curve = tables["ranking_curves"]
    assert curve[["false_positive_rate", "recall"]].to_numpy() == pytest.approx(
        np.stack([alarms, recall], axis=1)[1:], abs=1e-4
    )


def test_metrics_of_many_classes_are_scikit_learns(weights):
    model, data = problem("multiclass")
    found, scores = measured(model, data.assign(w=weights), weight="w")[1]["value"], model(data)
    called = np.array(["a", "b", "c"])[scores.argmax(axis=1)]
    assert found["log_loss"] == pytest.approx(metrics.log_loss(data["y"], scores, sample_weight=weights))
    assert found["auc"] == pytest.approx(
        metrics.roc_auc_score(data["y"], scores, multi_class="ovr", sample_weight=weights)
    )
    macro = metrics.precision_recall_fscore_support(data["y"], called, average="macro", sample_weight=weights)
    assert found[["precision", "recall", "f1"]].tolist() == pytest.approx(macro[:3])


def test_errors_under_a_transform_come_in_the_targets_own_units_too():
    model, data = problem("regression")
    found = measured(lambda rows: model(rows) / 10, data.assign(y=10 ** (data["y"] / 10)), target_transform="log10")[1]
    errors = 10 ** (data["y"] / 10) - 10 ** (model(data) / 10)
    assert found["value"]["rmse"] == pytest.approx(metrics.root_mean_squared_error(data["y"], model(data)) / 10)
    assert found["value"][["mae_original", "bias_original"]].tolist() == pytest.approx(
        [errors.abs().mean(), errors.mean()]
    )


def test_an_undefined_metric_is_withheld_with_its_reason(tmp_path):
    model, data = problem("regression")
    data.loc[0, "y"] = 0
    report = audit(model, data, "y", only=["performance"])
    assert rows_of(report.tables["metrics"], metric="mape")[["value", "low", "high"]].isna().all(axis=None)
    report.save(tmp_path / "audit.html")
    assert "undefined because the target is 0 in some rows" in (tmp_path / "audit.html").read_text()


def test_precision_is_undefined_where_no_row_is_flagged():
    model, data = problem("binary")
    found = measured(lambda rows: model(rows) * 0.4, data)[1]["value"]
    assert np.isnan(found["precision"])
    assert found["recall"] == 0


def test_both_splits_are_scored():
    (model, test), (_, train) = problem("regression"), problem("regression", 500, seed=9)
    tables = measured(blurred(model), test, train=train)[0]
    residuals = train["y"] - blurred(model)(train)
    assert rows_of(tables["metrics"], split="train", metric="mad")["value"].item() == pytest.approx(
        residuals.abs().median()
    )
    assert rows_of(tables["residual_quantiles"], split="train")["residual"].to_numpy() == pytest.approx(
        np.quantile(residuals, np.arange(11) / 10)
    )


@pytest.mark.parametrize("cutoff", [0.05, 0.95])
def test_a_constant_answers_with_the_commonest_class_at_any_cutoff(cutoff):
    model, data = problem("binary")
    found = measured(model, data, cutoff=cutoff)[1]["baseline"]
    assert found["accuracy"] == pytest.approx(data["y"].value_counts(normalize=True).max())


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_the_curves_drawn_are_those_of_the_table(task):
    model, data = problem(task)
    report = audit({"true": model, "blind": blurred(model)}, data, "y", only=["performance"])
    table, panels = report.tables["ranking_curves"], iter(report.figure("performance").axes)
    for label in data["y"].value_counts().index if task == "multiclass" else ["yes"]:
        for x, y in [("false_positive_rate", "recall"), ("recall", "precision"), ("selected", "recall")]:
            for line, name in zip(next(panels).lines[-2:], report.record.ranking, strict=True):
                points = rows_of(table, model=name, label=label)[[x, y]].to_numpy().tolist()
                assert line.get_xydata().tolist() == [[0, 0]] * (y == "recall") + points


@pytest.mark.parametrize(("shrunk", "severity"), [(1, None), (0.03, "warning"), (-1, "critical")])
def test_skill_is_judged_by_a_metric_with_no_limit_of_its_own(shrunk, severity):
    model, data = problem("regression", 1000)
    scores = data["y"].mean() + shrunk * (model(data) - data["y"].mean())
    record = audit(None, data, "y", predictions={"m": scores}, only=["performance"]).record
    only_mae = dict.fromkeys(["headline", "runner_up", "loss", "skill"], "mae")
    task = replace(record.task, metrics={"mae": record.task.metrics["mae"]}, main_metrics=("mae",), **only_mae)
    tables = Tables(record.tables | {"metrics": rows_of(record.tables["metrics"], metric="mae")})
    report = reportgen.Report(judge(replace(record, task=task, tables=tables)), jobs=1)

    outcome = next(check for check in report.checks if check.code == "no-skill")
    assert outcome.value == pytest.approx((data["y"] - scores).abs().mean())
    assert outcome.limit == pytest.approx(0.95 * (data["y"] - data["y"].mean()).abs().mean())
    assert outcome.condition == f"No clear gain over a constant, or MAE worse than {outcome.limit:.3g}"
    assert [found.severity for found in report.findings] == [severity] * bool(severity)
    assert "where a constant has" in words(report.document.as_bytes(".html").decode()) and not report.failures


def test_findings_keep_their_numbers():
    model, data = problem("binary")
    report = audit({"backwards": lambda rows: 0.4 * (1 - model(rows))}, data, "y", only=["performance"])
    measures = {found.code: found.measures for found in report.findings}
    (auc,), (others,) = measures["no-skill"], measures["one-decision"]
    assert (auc.quantity, auc.model, others.value) == ("auc", "backwards", 0)
    assert auc.low < auc.value == pytest.approx(metrics.roc_auc_score(data["y"], -model(data)))


def test_ranking_metrics_and_cost_are_those_of_scikit_learn_and_scipy():
    model, data = problem("binary")
    data = data.assign(p=model(data).round(1), w=np.random.default_rng(0).integers(1, 4, 300), y=data["y"] == "yes")
    costs = {"false_positive": 1, "false_negative": 7}
    found = measured(None, data, predictions="p", weight="w", cutoff=0.3, costs=costs)[1]
    y, p = (data[name].repeat(data["w"]) for name in "yp")
    _, alarms, misses, _ = metrics.confusion_matrix(y, p >= 0.3).ravel()
    truth = {
        "average_precision": metrics.average_precision_score(y, p),
        "ks": stats.ks_2samp(p[y], p[~y]).statistic,
        "gini": 2 * metrics.roc_auc_score(y, p) - 1,
        "specificity": metrics.recall_score(y, p >= 0.3, pos_label=False),
        "cost": (alarms + 7 * misses) / len(y),
    }
    assert found["value"][list(truth)].to_dict() == pytest.approx(truth)
    assert found.loc["gini", ["low", "high"]].tolist() == pytest.approx(
        (2 * found.loc["auc", ["low", "high"]] - 1).tolist()
    )
    assert found["baseline"][["average_precision", "cost"]].tolist() == pytest.approx([y.mean(), 1 - y.mean()])


@pytest.mark.parametrize("name", ["auc", "average_precision", "ks"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_rows_influence_is_the_derivative_by_its_weight(name, sign):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(2, size=40) * 1.0, rng.uniform(0.5, 2, 40)
    scores = sign * rng.normal(y).round(1)
    first, *nudged = (getattr(Ranking(y, scores, weights * (1 + step)), name)() for step in (0, *1e-7 * np.eye(40)))
    assert first.influence == pytest.approx([(each.value - first.value) / 1e-7 for each in nudged], abs=1e-6)


def rare(intercept, rows=20_000):
    rng = np.random.default_rng(1)
    p = special.expit(intercept + rng.normal(size=rows))
    return pd.DataFrame({"p": p, "y": rng.random(rows) < p})


@pytest.mark.parametrize(
    ("intercept", "shown"), [(0, ("accuracy",)), (-6, ("average_precision", "recall")), (4, ("specificity",))]
)
def test_accuracy_leaves_the_first_page_where_a_class_is_rare(intercept, shown):
    report = audit(None, rare(intercept), "y", predictions="p", only=["performance"])
    assert report.record.task.main_metrics == ("auc", "log_loss", *shown)


def test_the_curves_of_a_rare_class_fill_their_panels():
    roc, precision, _ = audit(None, rare(-6), "y", predictions="p", only=["performance"]).figure("performance").axes
    assert precision.get_ylim()[1] < 0.2
    assert roc.transLimits.transform(roc.transScale.transform([[0.01, 0]]))[0, 0] > 0.3


@pytest.mark.parametrize("intercept", [-6, 0, 6])
def test_cutoffs_stand_at_quantiles_and_their_rates_are_exact(intercept):
    data = rare(intercept)
    table = measured(None, data, predictions="p", cutoff=0.123)[0]["cutoffs"]
    for share in [0.1, 0.5, 0.9, {-6: 0.001, 0: 0.3, 6: 0.999}[intercept]]:
        assert (table["selected"] - share).abs().min() <= 0.03 * min(share, 1 - share) + 1 / 20_000
    assert 0.123 in set(table["cutoff"]) and not set(table["cutoff"]) & set(data["p"])
    for row in table.itertuples():
        flagged, y = data["p"] >= row.cutoff, data["y"]
        assert (row.selected, row.recall, row.accuracy) == pytest.approx(
            (flagged.mean(), flagged[y].mean(), (flagged == y).mean())
        )


def test_each_model_may_have_its_own_cutoff():
    data = rare(0, 500)
    report = audit(None, data, "y", predictions={"a": "p", "b": "p"}, cutoff={"a": 0.2}, only=["performance"])
    found = rows_of(report.tables["metrics"], metric="recall")["value"].tolist()
    assert found == pytest.approx([metrics.recall_score(data["y"], data["p"] >= at) for at in (0.2, 0.5)])
    with pytest.raises(reportgen.InputError, match="cutoff names 'c'"):
        audit(None, data, "y", predictions={"a": "p"}, cutoff={"c": 0.2})


@pytest.mark.parametrize(("auc", "rows", "fires"), [(0.7, 2000, True), (0.88, 2000, False), (0.8, 50, False)])
def test_a_fall_in_auc_is_overfitting_even_where_the_loss_hardly_rises(auc, rows, fires):
    def table(auc, rows):
        y = np.arange(rows) % 2
        noise = stats.norm.ppf((np.arange(rows) // 2 + 0.5) / (rows / 2))
        return pd.DataFrame({"y": y, "p": special.expit(0.3 * (noise + (y - 0.5) * 2**0.5 * stats.norm.ppf(auc)))})

    report = audit(None, table(auc, rows), "y", train=table(0.9, 2000), predictions="p", only=["performance"])
    found = [each for each in report.findings if each.code == "overfit"]
    assert [(each.severity, each.measures[0].quantity) for each in found] == [("warning", "gini_ratio")] * fires
    assert not fires or "AUC 0.9 in training, 0.7 in test" in found[0].headline


def test_the_command_takes_a_cutoff_for_each_model(tmp_path):
    rare(0, 300).to_csv(tmp_path / "rows.csv", index=False)
    audited = ["audit", "--data=rows.csv", "--target=y", "--predictions=a=p", "--predictions=b=p", "--only=performance"]
    for given, expected in ((["0.3"], [0.3, 0.3]), (["b=0.2"], [0.5, 0.2]), (["a=0.1", "b=0.2"], [0.1, 0.2])):
        reportgen_in(tmp_path, *audited, "-o", "audit.json", "--jobs=1", *(f"--cutoff={each}" for each in given))
        assert [model.cutoff for model in reportgen.load(tmp_path / "audit.json").record.models] == expected
    for given in (["a=high"], ["0.3", "a=0.2"], ["a=0.1", "a=0.2"]):
        assert "LABEL=P" in reportgen_in(tmp_path, *audited, *(f"--cutoff={each}" for each in given), status=2)


@pytest.mark.parametrize("metric", ["gini", "ks", "average_precision", "specificity", "cost"])
def test_each_metric_of_two_classes_is_open_to_gates_groups_and_importance(metric):
    model, data = problem("binary", 400)
    data["y"] = data["y"].where(data["shade"] != "red", np.where(model(data) < 0.6, "yes", "no"))
    require = {"group_gap": [{"group": "shade", "metric": metric, "max_difference": 0.01}]}
    options = {"costs": {"false_positive": 1, "false_negative": 3}, "groups": ["shade"], "effort": "quick"}
    report = audit(
        model, data, "y", loss=metric, require=require, only=["performance", "groups", "importance"], **options
    )
    assert [gate.status for gate in report.gates] == ["failed"]
    value, shuffled = rows_of(report.tables["metrics"], metric=metric)["value"].item(), report.tables["importance"]
    assert (shuffled["loss"] - shuffled["difference"]).to_numpy() == pytest.approx(
        value if metric == "cost" else 1 - value
    )
