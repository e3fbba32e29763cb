import numpy as np
import pytest

from tests.problems import audit, blurred, by_feature, problem, rows_of
from tests.topics.drawn import lines, texts


def test_a_linear_models_values_are_its_terms_and_two_models_are_compared():
    data = problem("regression", 200)[1]
    models = {"one": lambda rows: 3 * rows["x"] + rows["count"], "two": lambda rows: rows["x"] - rows["count"]}
    tables = audit(models, data, "y", only=["shapley"], background=200).tables
    typical = (data["x"] - data["x"].mean()).abs().mean()
    assert by_feature(tables["shapley"], "mean_absolute", model="one")["x"] == pytest.approx(3 * typical)
    assert by_feature(tables["shapley_agreement"], "gap")["x"] == pytest.approx(2 * typical, rel=1e-3)
    correlation = by_feature(tables["shapley_agreement"], "correlation")
    assert (correlation["x"], correlation["count"]) == (1, -1)
    bins = rows_of(tables["shapley_bins"], model="one", feature="x")
    assert bins["mean"].to_numpy() == pytest.approx(3 * (bins["value"].to_numpy() - data["x"].mean()), abs=0.01)


def test_the_minor_features_of_a_wide_table_count_as_one():
    values = np.random.default_rng(0).normal(size=(150, 60))
    slopes = np.geomspace(1, 0.001, 60)
    report = audit(
        lambda rows: rows.to_numpy() @ slopes,
        values,
        values @ slopes,
        only=["shapley", "cases"],
        effort="quick",
        cases=[0],
    )
    shares = report.tables["case_shapley"]
    assert shares["feature"].tolist()[40:] == ["(other features)"]
    assert shares["contribution"].sum() == pytest.approx((values[0] - values.mean(axis=0)) @ slopes)


def test_the_figure_draws_each_bins_mean_and_middle_range_on_its_features_line():
    model, data = problem("regression", 200)
    report = audit({"true": model, "blind": blurred(model)}, data, "y", only=["shapley"], effort="quick")
    panels = report.figure("shapley").axes
    names, places = np.array(texts(panels[0].get_yticklabels())), panels[0].get_yticks()
    for panel, name in zip(panels, ["true", "blind"], strict=True):
        bins = rows_of(report.tables["shapley_bins"], model=name)
        bins["line"] = bins["feature"].where(bins["level"].isna(), bins["feature"] + " = " + bins["level"])
        ranges, dots = (np.concatenate(lines(panel)[at::2]) for at in (0, 1))
        half = np.where([" = " in each for each in names], 0.5, 1)
        on_line = names[(np.abs(dots[:, [1]] - places) < half).argmax(axis=1)]
        drawn = zip(on_line, ranges[::3, 0], dots[:, 0], ranges[1::3, 0], strict=True)
        assert panel.get_title("left") == name
        assert sorted(drawn) == sorted(bins[["line", "p10", "mean", "p90"]].itertuples(index=False, name=None))
