"""Against the values of R's DALEX, ingredients, iBreakDown and iml, and of brute force, for models in closed form."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from tests.problems import audit, by_feature, rows_of

EXACT = {"rel": 1e-9, "abs": 1e-9}


def apartments(rows, about):
    age = (rows["construction.year"] - 1965).abs()
    surface, floor = rows["surface"], rows["floor"]
    district = rows["district"].map(about["formula"]["district_effect"]).astype(float)
    size = -10 * surface - 100 * floor - 50 * rows["no.rooms"] + 5 * (surface - 85) * (floor - 5.5)
    return 4800 + 600 * (age > 30) + 3 * age + size + district


def titanic(rows, about):
    male, first, third = rows["gender"] == "male", rows["class"] == "1st", rows["class"] == "3rd"
    who = -3.2 * male - 0.03 * rows["age"] + 0.9 * first - 1.9 * third + 1.9 * (male & third)
    return expit(2.6 + who + 0.4 * (rows["embarked"] == "Cherbourg") + 0.002 * rows["fare"] - 0.3 * rows["sibsp"])


def hr_multiclass(rows, about):
    hours, sign = rows["hours"] - 45, np.where(rows["gender"] == "male", 1, -1)
    fired = -0.12 * hours + 0.05 * (rows["age"] - 40) * sign
    promoted = -1.8 + 0.08 * hours + 1.5 * (rows["evaluation"] > 3)
    return softmax(np.stack([fired, 0.5 - 0.3 * (rows["salary"] - 2.5).abs(), promoted], axis=1), axis=1)


@pytest.fixture(scope="module")
def references(shared):
    found = {}
    for formula in (apartments, titanic, hr_multiclass):
        truth = json.loads((shared / "reference" / f"{formula.__name__}.json").read_text())
        about = truth["about"]
        rows = pd.read_csv(shared / "data" / about["data"], nrows=500)

        def run(formula=formula, about=about, rows=rows, **options):
            return audit(
                lambda batch: formula(batch, about), rows, about["target"], features=about["features"], **options
            ).tables

        options = {"grids": truth.get("variable_splits"), "cases": [0], "ale_intervals": 10, "effort": "thorough"}
        tables = run(only=["performance", "importance", "profiles", "interactions", "cases"], **options)
        found[formula.__name__] = SimpleNamespace(
            truth=truth, tables=tables, run=run, predictions=np.asarray(formula(rows, about))
        )
    return found


@pytest.fixture(params=["apartments", "titanic", "hr_multiclass"])
def each(references, request):
    return references[request.param]


@pytest.fixture(params=["apartments", "titanic"])
def single(references, request):
    """The references that have one output."""
    return references[request.param]


def scores(tables):
    return tables["metrics"].set_index("metric")["value"]


def curve(table, feature):
    rows = rows_of(table, feature=feature)
    return dict(
        zip(rows["level"].where(rows["value"].isna(), rows["value"].astype(object)), rows["prediction"], strict=True)
    )


def by_class(each, section):
    """For each class, the reference's part and the filter that picks ours."""
    classes = each.truth["about"].get("classes")
    return [(section[label], {"label": label}) for label in classes] if classes else [(section, {})]


def test_the_formulas_are_copied_rightly(each):
    truth = each.truth["predictions"]
    first = np.array(truth.get("first10") or truth["first3"])
    assert each.predictions[: len(first)] == pytest.approx(first, **EXACT)
    assert each.predictions.mean(axis=0) == pytest.approx(truth["mean"], **EXACT)


def test_residual_deciles(each):
    expected = each.truth["model_performance"]["residual_deciles"]
    assert each.tables["residual_quantiles"]["residual"].tolist() == pytest.approx(expected, **EXACT)


def test_measures(single):
    expected = single.truth["model_performance"]["measures"]
    assert scores(single.tables)[list(expected)].to_dict() == pytest.approx(expected, **EXACT)


def test_measures_at_another_cutoff(references):
    each = references["titanic"]
    expected = each.truth["model_performance"]["measures_cutoff_0.3"]
    tables = each.run(only=["performance"], cutoff=0.3)
    assert scores(tables)[list(expected)].to_dict() == pytest.approx(expected, **EXACT)
    row = rows_of(tables["cutoffs"], cutoff=0.3).iloc[0]
    assert [row[name] for name in expected if name != "auc"] == pytest.approx(
        [value for name, value in expected.items() if name != "auc"], **EXACT
    )


def test_measures_of_many_classes(references):
    each = references["hr_multiclass"]
    overall, per_class = (
        scores(each.tables),
        each.tables["class_metrics"].pivot(index="label", columns="metric", values="value"),
    )
    shares = each.tables["confusion"].groupby("observed")["rows"].sum() / 500
    found = {
        "accuracy": overall["accuracy"],
        "micro_F1": overall["accuracy"],
        "w_macro_auc": per_class["auc"] @ shares,
        "cross_entropy": 500 * overall["log_loss"],
    }
    # DALEX's macro F1s are its own: it builds them from shares of the predicted rows, and not from counts.
    assert found == pytest.approx({name: each.truth["model_performance"]["measures"][name] for name in found}, **EXACT)


def test_what_if_curves_and_oscillations(single):
    for feature, expected in single.truth["predict_profile"].items():
        assert curve(single.tables["what_if"], feature) == pytest.approx(
            dict(zip(*expected.values(), strict=True)), **EXACT
        )
    expected = single.truth["oscillations"]["explicit_splits"]
    assert by_feature(single.tables["oscillations"], "oscillation") == pytest.approx(expected, **EXACT)


def test_partial_dependence(single):
    partial = rows_of(single.tables["profiles"], kind="partial")
    for feature, expected in single.truth["model_profile"]["partial"].items():
        assert curve(partial, feature) == pytest.approx(dict(zip(expected["x"], expected["y"], strict=True)), **EXACT)


def test_accumulated_local_effects(single):
    accumulated = rows_of(single.tables["profiles"], kind="accumulated")
    for feature, expected in single.truth["iml_ale"].items():
        if feature != "note":
            found = rows_of(accumulated, feature=feature)
            assert found["value"].tolist() == pytest.approx(expected["x"], **EXACT)
            assert (found["prediction"] - single.predictions.mean()).tolist() == pytest.approx(expected["y"], **EXACT)


def test_break_down(each):
    for expected, wanted in by_class(each, each.truth["break_down"]["default_order"]):
        found = rows_of(each.tables["break_down"], **wanted)
        assert found["feature"].tolist() == expected["order"]
        assert found["contribution"].tolist() == pytest.approx(expected["contribution"], **EXACT)
        summary = rows_of(each.tables["cases"], **wanted).iloc[0]
        assert [summary["break_down_start"], summary["prediction"]] == pytest.approx(
            [expected["intercept"], expected["prediction"]], **EXACT
        )


def test_break_down_with_interactions(single):
    expected, found = single.truth["break_down_interactions"]["preference_1"], single.tables["break_down_interactions"]
    steps = [
        {name for name in pair if isinstance(name, str)} for pair in zip(found["feature"], found["other"], strict=True)
    ]
    assert steps == [set(step.split(":")) for step in expected["order"]]
    assert found["contribution"].tolist() == pytest.approx(expected["contribution"], **EXACT)


def test_shapley_values_are_those_of_brute_force(each):
    for expected, wanted in by_class(each, each.truth["exact"]["shapley"]):
        assert by_feature(each.tables["case_shapley"], "contribution", **wanted) == pytest.approx(expected, **EXACT)


def test_shapley_values_are_within_the_error_of_the_sampled_ones(single):
    found = by_feature(single.tables["case_shapley"], "contribution")
    for feature, expected in single.truth["shap"]["values"].items():
        assert found[feature] == pytest.approx(expected["mean"], abs=4 * expected["se"] + 1e-9)


def test_h_statistics(single):
    expected = {frozenset(pair.split(":")): h for pair, h in single.truth["exact"]["h_pairwise"].items()}
    found = {frozenset((row.feature, row.other)): row.h for row in single.tables["interactions"].itertuples()}
    assert len(found) == 10
    assert found == pytest.approx({pair: expected[pair] for pair in found}, **EXACT)


@pytest.mark.parametrize(("measure", "column"), [("raw", "loss"), ("difference", "difference"), ("ratio", "ratio")])
def test_permutation_importance(each, measure, column):
    expected = each.truth["model_parts"][measure]
    summed = 500 if "classes" in each.truth["about"] and measure != "ratio" else 1
    for feature, found in by_feature(each.tables["importance"], column).items():
        error = np.hypot(expected[feature]["se"], expected[feature]["sd"] / 30**0.5)
        assert found * summed == pytest.approx(expected[feature]["mean"], abs=4 * error + 1e-9)


def test_the_losses_that_frame_importance(each):
    expected, found = each.truth["model_parts"]["raw"], each.tables["importance_losses"].iloc[0]
    summed, chance = 500 if "classes" in each.truth["about"] else 1, expected["_baseline_"]
    assert found["intact"] * summed == pytest.approx(expected["_full_model_"]["mean"], **EXACT)
    assert found["chance"] * summed == pytest.approx(
        chance["mean"], abs=4 * np.hypot(chance["se"], chance["sd"] / 30**0.5)
    )


def test_importance_under_squared_error_has_its_exact_expectation(single):
    expected = single.truth["exact"]["expected_mse_after_permutation"]
    loss = "mse" if single.truth["about"]["task"] == "regression" else "brier"
    for row in single.run(only=["importance"], effort="thorough", loss=loss)["importance"].itertuples():
        assert row.loss == pytest.approx(expected[row.feature], abs=4 * row.sd / 30**0.5 + 1e-9)
