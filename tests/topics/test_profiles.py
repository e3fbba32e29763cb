import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reportgen.subject.grids import cut
from reportgen.subject.subject import Feature
from tests.document.reading import captions
from tests.problems import SHADE, additive, audit, problem, rows_of, three_classes
from tests.topics.drawn import draws, lines, texts


def profiles(model, data, **options):
    return audit(model, data, "y", only=["profiles"], **options).tables


def test_a_grid_holds_only_values_of_the_column_and_the_model_gets_real_gaps():
    data = problem("regression")[1]
    data.loc[::3, "x"] = np.nan
    found = rows_of(profiles(lambda rows: rows["x"].fillna(-50) + rows["count"], data)["profiles"], kind="partial")
    curve = rows_of(found, feature="x")
    assert len(curve) == 51
    assert set(curve["value"].dropna()) <= set(data["x"])
    assert rows_of(curve, level="(missing)")["prediction"].item() == pytest.approx(data["count"].mean() - 50)
    assert rows_of(found, feature="count")["value"].tolist() == [0, 1, 2, 3, 4, 5]


def test_a_constant_is_skipped_with_a_note_and_a_sparse_column_keeps_its_values():
    data = problem("regression", 600)[1].assign(flat=7.0, sparse=np.where(np.arange(600) < 18, np.arange(600) + 1.0, 0))
    tables = profiles(lambda rows: rows["sparse"] + rows["flat"], data)
    assert "flat" not in set(tables["profiles"]["feature"])
    assert "There is no profile of flat: the rows examined hold a single value." in set(tables["notes"]["note"])
    assert rows_of(tables["profiles"], feature="sparse", kind="partial")["value"].tolist() == list(range(19))


def test_dates_are_profiled_on_days_that_occur():
    data = problem("regression")[1].assign(day=pd.date_range("2020-01-01", periods=300))
    tables = profiles(lambda rows: (rows["day"] - pd.Timestamp("2020-01-01")).dt.days, data, profile_features=["day"])
    curve = rows_of(tables["profiles"], kind="partial")
    assert (pd.to_datetime(curve["level"]) - pd.Timestamp("2020-01-01")).dt.days.tolist() == pytest.approx(
        curve["prediction"].tolist()
    )


def test_local_effects_stay_true_where_partial_dependence_leaves_the_data():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 1000)
    data = pd.DataFrame({"x": x, "twin": x + rng.normal(0, 0.01, 1000), "y": x})
    tables = profiles(lambda rows: rows["x"] + 5 * ((rows["x"] - rows["twin"]) > 0.3), data)
    rises = rows_of(tables["profiles"], feature="x").groupby("kind")["prediction"].agg(np.ptp)
    assert rises["accumulated"] == pytest.approx(1, abs=0.01)
    assert rises["partial"] > 4
    assert rows_of(tables["off_data"], feature="x")["share"].mean() > 0.5


def test_local_effects_of_levels_are_the_levels_effects():
    data = problem("regression")[1]
    curve = rows_of(profiles(additive, data)["profiles"], feature="shade", kind="accumulated").set_index("level")[
        "prediction"
    ]
    assert (curve - curve["blue"]).to_dict() == pytest.approx(SHADE)
    assert data["shade"].map(curve).mean() == pytest.approx(additive(data).mean())


def test_divergence_has_its_closed_form():
    data = problem("regression", 500)[1]
    shape = rows_of(profiles(lambda rows: rows["count"] * rows["z"], data)["profile_shapes"], feature="count").iloc[0]
    assert shape["divergence"] == pytest.approx(data["count"].std(ddof=0) * data["z"].std(ddof=0))
    assert shape["rising"] == pytest.approx((data["z"] > 0).mean())


def test_observed_and_predicted_means_by_bin():
    model, data = problem("binary")
    found = rows_of(profiles(model, data)["observed"], feature="count")
    assert found["observed"].tolist() == pytest.approx((data["y"] == "yes").groupby(data["count"]).mean().tolist())
    assert found["predicted"].tolist() == pytest.approx(model(data).groupby(data["count"]).mean().tolist())


def test_observed_means_have_students_or_wilsons_interval():
    model, data = problem("regression")
    for row in rows_of(profiles(model, data)["observed"], feature="shade").itertuples():
        truth = stats.ttest_1samp(data["y"][data["shade"] == row.level], 0).confidence_interval()
        assert (row.low, row.high) == pytest.approx(truth, abs=1e-3)
    model, data = problem("binary")
    for row in rows_of(profiles(model, data)["observed"], feature="shade").itertuples():
        hits = data["y"][data["shade"] == row.level] == "yes"
        truth = stats.binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
        assert (row.low, row.high) == pytest.approx(truth, abs=1e-3)


def test_each_class_has_its_own_curve_under_its_label():
    curves = rows_of(profiles(*problem("multiclass"))["profiles"], kind="partial")
    for label, feature in {"a": "x", "b": "z", "c": "count"}.items():
        assert rows_of(curves, label=label, feature=feature)["prediction"].is_monotonic_increasing


@given(st.lists(st.integers(0, 30) | st.none(), min_size=1, max_size=200), st.integers(2, 12))
def test_bins_do_not_overlap_and_none_is_tiny(cells, most):
    values = np.array(cells, dtype=float)
    bins = cut(Feature("x", "numeric"), values, np.ones(len(values)), most)
    start, end, rows = (bins.cells[name][~np.isnan(bins.cells["start"])] for name in ("start", "end", "rows"))
    assert len(rows) <= most
    assert (bins.cells["rows"] >= 5).all()
    assert rows.tolist() == [((values >= low) & (values <= high)).sum() for low, high in zip(start, end, strict=True)]
    present = np.count_nonzero(~np.isnan(values))
    assert rows.sum() == (present if present >= 5 else 0)


def test_a_features_figure_draws_its_two_curves_its_single_rows_and_the_observed_means():
    report = audit(*problem("regression"), "y", only=["profiles"], effort="quick")
    tables = {name: rows_of(report.tables[name], feature="x") for name in ("profiles", "curves", "observed")}
    partial, local, real = report.figure("profile:x").axes
    for panel, kind in ((partial, "partial"), (local, "accumulated")):
        curve = rows_of(tables["profiles"], kind=kind)
        assert draws(panel, curve["value"], curve["prediction"])
    single = lines(partial)[0]
    assert single[~np.isnan(single[:, 0])] == pytest.approx(tables["curves"][["value", "prediction"]].to_numpy())
    bins = tables["observed"]
    assert draws(real, bins["value"], bins["observed"])
    assert draws(real, bins["value"], bins["predicted"])
    ends = bins.assign(apart=np.nan)
    assert draws(
        real, ends[["value", "value", "apart"]].to_numpy().ravel(), ends[["low", "high", "apart"]].to_numpy().ravel()
    )
    assert partial.get_ylim() == local.get_ylim() == report.figure("profile:count").axes[0].get_ylim()


def test_each_class_has_a_row_of_panels_with_each_level_at_its_name():
    data = problem("multiclass")[1]
    model = lambda rows: three_classes(rows.assign(x=rows["shade"].map(SHADE).astype(float)))  # noqa: E731
    report = audit(model, data, "y", only=["profiles"], effort="quick")
    panels = report.figure("profile:shade").axes[::3]
    levels = texts(panels[-1].get_xticklabels())
    assert {panel.get_ylabel() for panel in panels} == {"a", "b", "c"}
    for panel in panels:
        curve = rows_of(report.tables["profiles"], feature="shade", kind="partial", label=panel.get_ylabel())
        assert draws(panel, [0, 1, 2], curve.set_index("level")["prediction"][levels])


def test_small_multiples_draw_partial_dependence_or_with_scores_alone_the_observed_means():
    model, data = problem("regression")
    report = audit(model, data, "y", only=["profiles"], effort="quick", profile_features=["x", "z"])
    for panel, feature in zip(report.figure("profiles").axes, ["x", "z"], strict=True):
        curve = rows_of(report.tables["profiles"], feature=feature, kind="partial")
        assert panel.get_title("left") == feature
        assert draws(panel, curve["value"], curve["prediction"])
    scored = data.assign(score=model(data))
    report = audit(None, scored, "y", predictions={"m": "score"}, only=["profiles"], profile_features=["z"])
    (panel,), bins = report.figure("profiles").axes, report.tables["observed"]
    assert draws(panel, bins["value"], bins["observed"])
    assert draws(panel, bins["value"], bins["predicted"])


def twins():
    data = problem("regression", 600)[1]
    return data.assign(twin=data["x"] + 0.05 * data["idle"], y=data["x"] * data["z"]).drop(columns="idle")


def test_findings_measure_the_points_off_the_data_and_the_heterogeneity():
    report = audit(
        lambda rows: rows["x"] + 4 * rows["twin"] * rows["z"], twins(), "y", only=["profiles"], effort="quick"
    )
    found = {(each.quantity, *each.features): each.value for finding in report.findings for each in finding.measures}
    shape = rows_of(report.tables["profile_shapes"], feature="z").iloc[0]
    assert found["heterogeneity", "z"] == pytest.approx(shape["divergence"] / shape["size"])
    share = rows_of(report.tables["off_data"], feature="twin")["share"].mean()
    assert found["unseen combinations", "twin"] == pytest.approx(share)


@pytest.mark.parametrize("limits", [{"impossible_rows": 0.2, "unseen_rows": 0.2}, {"impossible_rows": 0}])
def test_a_caveat_calls_no_row_impossible_that_its_check_found_only_unseen(limits, tmp_path):
    options = {"only": ["profiles", "response"], "effort": "quick", "limits": limits}
    audit(lambda rows: rows["x"] + rows["twin"], twins(), "y", **options).save(tmp_path / "audit.html")
    said = " ".join(captions(tmp_path / "audit.html"))
    assert "rows unlike real ones" in said
    assert "cannot exist" not in said
    assert "are impossible" not in said


def test_the_curves_of_a_tariff_keep_their_ratios_at_one_level():
    data = problem("regression")[1][["x", "z"]]
    data = data.assign(y=np.random.default_rng(0).poisson(np.exp(data["x"] + data["z"])))
    tables = profiles(lambda rows: np.exp(rows["x"] + rows["z"]), data, objective="poisson")
    curves = rows_of(tables["curves"], feature="x")
    mean = rows_of(tables["profiles"], feature="x", kind="partial").set_index("value")["prediction"]
    assert curves["prediction"].to_numpy() == pytest.approx(mean[curves["value"]].to_numpy(), abs=0.01 * mean.std())
