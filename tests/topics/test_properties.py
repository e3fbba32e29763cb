"""What must hold for any table and model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.problems import TASKS, additive, audit, by_feature, problem, rows_of

EXPLANATIONS = ["importance", "profiles", "interactions", "shapley", "cases", "response"]
few = settings(max_examples=4)
seeds, tasks = st.integers(0, 10_000), st.sampled_from(TASKS)


def explain(model, data, **options):
    return audit(model, data, "y", **{"only": EXPLANATIONS, "effort": "quick", **options}).tables


@few
@given(tasks, seeds, st.booleans())
def test_contributions_sum_to_the_prediction(task, seed, is_weighted):
    model, data = problem(task, 120, seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, 120) if is_weighted else np.ones(120)
    tables = explain(model, data.assign(w=weights), weight="w", cases=[0, 7], only=["cases"])
    predictions = np.asarray(model(data)).reshape(120, -1)
    expected = predictions[[0, 7]] - np.average(predictions, axis=0, weights=weights)
    for name in ("break_down", "break_down_interactions", "case_shapley"):
        sums = tables[name].groupby(["case", "label"] if task == "multiclass" else "case")["contribution"].sum()
        assert sums.to_numpy() == pytest.approx(expected.ravel(), abs=1e-10)


@pytest.mark.parametrize("task", TASKS)
def test_an_unused_feature_gets_zero_everywhere(task):
    tables = explain(*problem(task, 150), pairs=[("x", "idle")])
    zeros = {
        "importance": ["difference", "low", "high"],
        "profile_shapes": ["size", "divergence"],
        "shapley": ["mean_absolute"],
        "oscillations": ["oscillation"],
        "break_down": ["contribution"],
        "case_shapley": ["contribution"],
    }
    for name, columns in zeros.items():
        found = rows_of(tables[name], feature="idle")[columns]
        assert len(found)
        assert found.abs().max(axis=None) < 1e-13, name
    assert (rows_of(tables["interactions"], other="idle")[["h", "size"]] == 0).all(axis=None)
    curves = rows_of(tables["profiles"], feature="idle").groupby(["kind", "label"] if task == "multiclass" else "kind")
    assert (curves["prediction"].std() < 1e-13).all()


@few
@given(seeds)
def test_an_additive_model_has_parallel_curves_and_no_interaction(seed):
    tables = explain(additive, problem("regression", 100, seed)[1])
    assert tables["profile_shapes"]["divergence"].max() < 1e-12
    assert (tables["interactions"]["h"] == 0).all()
    assert tables["break_down_interactions"]["other"].isna().all()
    for feature in ("x", "z", "count", "shade"):
        curves = rows_of(tables["profiles"], feature=feature).fillna({"value": 0, "level": ""})
        both = curves.pivot(index=["value", "level"], columns="kind", values="prediction").dropna()
        assert len(both) > 1
        assert (both["partial"] - both["accumulated"]).std() < 1e-10


def conclusions(report):
    tables = report.tables
    strongest = tables["interactions"].iloc[0]
    serious = sorted((found.code, sorted(found.features)) for found in report.findings if found.severity != "note")
    return (
        tables["leading"]["feature"][0],
        {strongest["feature"], strongest["other"]},
        tables["ranking"]["model"].tolist(),
        serious,
    )


@pytest.mark.parametrize("change", ["row order", "column order", "units"])
def test_no_conclusion_depends_on(change):
    model, data = problem("regression", 140)
    changed, scale = {
        "row order": (data.sample(frac=1, random_state=0), 1),
        "column order": (data[data.columns[::-1]], 1),
        "units": (data.assign(x=data["x"] * 1024), 1024),
    }[change]
    options = {"skip": ["shapley", "response"], "effort": "quick"}
    before = audit({"full": model, "plain": additive}, data, "y", **options)
    rescaled = {
        label: lambda rows, f=f: f(rows.assign(x=rows["x"] / scale))
        for label, f in {"full": model, "plain": additive}.items()
    }
    after = audit(rescaled, changed, "y", **options)
    assert conclusions(after) == conclusions(before)
    assert after.tables["metrics"]["value"].to_numpy() == pytest.approx(before.tables["metrics"]["value"].to_numpy())
    for name, column, wanted in [("profile_shapes", "size", {}), ("case_shapley", "contribution", {"case": "typical"})]:
        found, expected = (by_feature(each.tables[name], column, model="full", **wanted) for each in (after, before))
        assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("task", TASKS)
def test_whole_weights_give_the_point_estimates_of_repeated_rows(task):
    model, data = problem(task, 60)
    weights = np.where(data["shade"] == "red", 4, 1 + (data["count"] > 3))
    options = {"only": ["performance", "profiles", "cases"], "features": ["x", "z", "count", "shade"]}
    weighted = audit(model, data.assign(w=weights), "y", weight="w", cases=[0], **options).tables
    repeated = audit(model, data.loc[data.index.repeat(weights)], "y", cases=[0], **options).tables
    for name, column in {
        "metrics": "value",
        "residual_quantiles": "residual",
        "profiles": "prediction",
        "break_down": "contribution",
        "case_shapley": "contribution",
    }.items():
        assert np.sort(weighted[name][column]) == pytest.approx(np.sort(repeated[name][column]), abs=1e-10), name


def test_weights_of_one_change_nothing():
    model, data = problem("binary", 700)
    plain, weighted = explain(model, data), explain(model, data.assign(w=1), weight="w")
    for name, table in plain.items():
        pd.testing.assert_frame_equal(weighted[name], table)


def test_a_heavy_segment_counts_in_a_sampled_analysis():
    model, data = problem("regression", 6000)
    weights = np.where(data["z"] > 1.8, 50, 1)
    found = explain(
        model, data.assign(w=weights), weight="w", only=["profiles"], grids={"x": [0, 1]}, effort="standard"
    )
    slope = rows_of(found["profiles"], feature="x", kind="partial")["prediction"].diff().iloc[-1]
    assert slope == pytest.approx(3 + 2 * np.average(data["z"], weights=weights), abs=0.4)


def test_skipping_an_analysis_leaves_the_others_numbers_alone():
    model, data = problem("regression", 700)
    pd.testing.assert_frame_equal(explain(model, data, only=["shapley"])["shapley"], explain(model, data)["shapley"])
