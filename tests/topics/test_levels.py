"""Counts, rates, amounts and quantiles, through the analyses and checks."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from model_diagnostics.calibration import compute_bias
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor

import reportgen
from tests.document.reading import prose
from tests.simulation.levels import FEATURES, KINDS, coverage, false_alarms, found_levels, true_metrics, warnings
from tests.topics import drawn

POISSON, _, GAMMA, TWEEDIE, QUANTILE, COUNTS = KINDS
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)


def audit(kind, rows, model=None, **options):
    options = {"features": FEATURES, "effort": "quick"} | kind.options | options
    return reportgen.audit({"m": model or kind.model}, rows, "y", **options)


def rows_of(kind, n=None):
    return kind.draw(n or kind.rows, np.random.default_rng(0))


def scores(report):
    return report.tables["metrics"].query("split == 'test'").set_index("metric")["value"]


def finding(report, code):
    return next(each for each in report.findings if each.code == code)


@each_kind
def test_metrics_equal_scikit_learn_with_weights(kind):
    rows = rows_of(kind, 3000).assign(w=np.resize([1, 2, 5], 3000))
    found = scores(audit(kind, rows, weight="w", only=["performance"]))
    rate, predicted, weights = rows["y"] / rows["years"], kind.model(rows), rows["w"] * rows["years"]
    expected = true_metrics(kind.objective, rate, predicted, weights)
    expected["mae"] = metrics.mean_absolute_error(rate, predicted, sample_weight=weights)
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_gates_on_least_squares_still_work_where_they_make_sense():
    require = {"min": {"r2": 0.01}, "max": {"rmse": 1e4, "mape": 1e3}}
    for kind in (GAMMA, QUANTILE._replace(objective="quantile:0.5", truth=lambda m: 3.67 * m)):
        report = audit(kind, rows_of(kind), require=require, only=["performance"])
        assert [gate.status for gate in report.record.gates] == ["passed"] * 3
    with pytest.raises(reportgen.InputError, match="r2"):
        audit(QUANTILE, rows_of(QUANTILE), require=require, only=["performance"])


def test_a_quantile_of_a_logarithm_is_the_logarithm_of_the_quantile():
    rows = rows_of(COUNTS)
    plain, logged = (
        scores(audit(COUNTS, rows, model, target_transform=transform, only=["performance"]))
        for model, transform in ((None, None), (lambda rows: np.log1p(COUNTS.model(rows)), "log1p"))
    )
    assert logged["pinball_original"] == pytest.approx(plain["pinball"])
    assert logged["tied_coverage"] == plain["tied_coverage"] == 0.8


@pytest.mark.parametrize(("kind", "power"), [(POISSON, 1), (TWEEDIE, 1.5), (GAMMA, 2)])
def test_the_slope_and_its_error_equal_statsmodels(kind, power):
    rows = rows_of(kind, 5000)
    slope = audit(kind, rows, only=["calibration"]).tables["calibration"].set_index("term").loc["slope"]
    family = sm.families.Poisson() if power == 1 else sm.families.Tweedie(var_power=power)
    design = sm.add_constant(np.log(kind.model(rows)))
    fit = sm.GLM(rows["y"] / rows["years"], design, family, var_weights=rows["years"]).fit(cov_type="HC0", tol=1e-12)
    assert slope["value"] == pytest.approx(fit.params.iloc[1], rel=1e-5)
    assert slope["high"] - slope["low"] == pytest.approx(2 * 1.96 * fit.bse.iloc[1], rel=0.15)


def test_coverage_by_group_equals_model_diagnostics():
    rows = rows_of(QUANTILE)
    groups = audit(QUANTILE, rows, groups=["team"], only=["groups"]).tables["groups"]
    bias = compute_bias(rows["y"], QUANTILE.model(rows), list(rows["team"]), functional="quantile", level=0.9)
    expected = dict(zip(bias["feature"], bias["bias_mean"] + 0.9, strict=True))
    for name in ("coverage", "tied_coverage"):
        assert groups[groups["metric"] == name].set_index("level")["value"].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("factor", [0.5, 0.9, 1, 1.1, 2])
def test_ties_count_as_far_as_brings_the_coverage_nearest_to_the_level(factor):
    rows = rows_of(COUNTS)
    predicted = (factor * COUNTS.model(rows)).round()
    report = reportgen.audit(None, rows, "y", predictions={"m": predicted}, only=["performance"], **COUNTS.options)
    under, covered = (rows["y"] < predicted).mean(), (rows["y"] <= predicted).mean()
    assert list(scores(report)[["coverage", "tied_coverage"]]) == pytest.approx([covered, np.clip(0.8, under, covered)])


@pytest.mark.parametrize("kind", [POISSON, GAMMA, COUNTS], ids=lambda kind: kind.name)
def test_the_true_model_gets_no_warning_and_a_level_that_is_off_does(kind):
    assert not false_alarms(kind, seed=0)
    assert all(found_levels(kind._replace(rows=2 * kind.rows), seed=0).values())


def test_intervals_hold_the_truth():
    shares = pd.concat(coverage(kind, runs=30, seed=0, rows=300, truth_rows=50_000) for kind in KINDS)
    assert 0.91 <= shares.mean() <= 0.98


def test_a_total_is_told_as_an_actuary_would():
    rows = rows_of(POISSON)
    found = finding(audit(POISSON, rows, lambda rows: POISSON.model(rows) / 2, only=["calibration"]), "miscalibrated")
    ratio = rows["y"].sum() / (rows["years"] @ POISSON.model(rows) / 2)
    assert found.headline == f"Overall, y came in {ratio - 1:.0%} above what m expects"
    assert (found.value, found.limit) == pytest.approx((ratio, 1.1))


def test_a_quantile_that_is_right_only_on_average_fails_in_a_bin():
    rows = rows_of(QUANTILE)
    timid = QUANTILE.model(rows) ** 0.3
    timid *= np.quantile(rows["y"] / timid, 0.9)
    report = reportgen.audit(None, rows, "y", predictions={"m": timid}, only=["calibration"], **QUANTILE.options)
    assert finding(report, "miscalibrated").headline.startswith("Where predictions are about")


@pytest.mark.parametrize("kind", [POISSON, QUANTILE, COUNTS], ids=lambda kind: kind.name)
@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_segment_is_judged_by_its_level(kind, factor):
    rows = rows_of(kind)

    def model(rows):
        return kind.model(rows) * np.where(rows["region"] == "south", factor, 1)

    report, south = audit(kind, rows, model, only=["segments"]), rows[rows["region"] == "south"]
    segment = report.tables["segments"].iloc[0]
    assert "region = south" in segment["segment"]
    assert (segment["bias"] > 0) == ((factor < 1) == kind.has_exposure)
    if kind is POISSON and segment["segment"] == "region = south":
        assert 1 + segment["bias"] == pytest.approx(south["y"].sum() / (south["years"] @ model(south)))
    assert warnings(report) == {"weak-segment"}


def test_a_group_without_events_is_a_fault_only_if_many_were_expected():
    def model(rows):
        return np.where(rows["team"] == "red", rate, POISSON.model(rows))

    rows = rows_of(POISSON)
    rows.loc[rows["team"] == "red", "y"] = 0
    for rate, expected in ((0.0004, set()), (0.02, {"group-disparity"})):  # noqa: B007
        assert (
            warnings(audit(POISSON, rows, model, features=[*FEATURES, "team"], groups=["team"], only=["groups"]))
            == expected
        )


def test_a_small_d2_is_skill_and_a_useless_rate_is_not():
    kind = POISSON._replace(outcome=lambda rng, m: rng.poisson(0.06 * m), truth=lambda m: 0.06 * m)
    rows = rows_of(kind, 60_000)
    report = audit(kind, rows, only=["performance"])
    assert scores(report)["d2"] < 0.04
    assert not warnings(report)
    useless = rows.assign(a=rows["a"].to_numpy()[::-1], b=50.0, region="south")
    assert "no-skill" in warnings(audit(kind, useless, only=["performance"]))


def test_a_booster_that_only_nears_the_quantiles_of_counts_is_calibrated():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"store": rng.integers(0, 4, 12_000)})
    y = rng.poisson(np.array([0.1, 0.8, 2, 5])[X["store"]])
    model = HistGradientBoostingRegressor(loss="quantile", quantile=0.75, max_iter=60).fit(X[:6000], y[:6000])
    assert not warnings(reportgen.audit(model, X[6000:], y[6000:], only=["calibration", "segments"], jobs=1))


@pytest.mark.parametrize("kind", [GAMMA, QUANTILE], ids=lambda kind: kind.name)
def test_a_missing_feature_costs_skill_in_the_objective(kind):
    rows = rows_of(kind, 200).assign(a=lambda rows: 3 * rows["a"])
    rows["y"] = kind.outcome(np.random.default_rng(1), kind.model(rows) / kind.truth(1))
    report = audit(kind, rows, lambda rows: kind.model(rows.fillna({"a": 0})), only=["robustness"], effort="standard")
    intact, blanked = (
        true_metrics(kind.objective, rows["y"], kind.model(each), np.ones(200))["d2"]
        for each in (rows, rows.assign(a=0))
    )
    assert report.tables["missing"].set_index("feature")["lost"]["a"] == pytest.approx(1 - blanked / intact)


def test_profiles_show_where_a_quantile_should_lie():
    rows = rows_of(QUANTILE, 4000)
    table = audit(QUANTILE, rows, only=["profiles"]).tables["observed"].query("feature == 'region'")
    residuals = (rows["y"] - QUANTILE.model(rows)).groupby(rows["region"]).quantile(0.9)
    assert list(table["observed"] - table["predicted"]) == pytest.approx(list(residuals[table["level"]]), abs=0.01)


def test_the_figures_draw_the_level():
    rows = rows_of(POISSON).assign(day=np.arange(POISSON.rows))

    def model(rows):
        return POISSON.model(rows) * np.where(rows["region"] == "south", 2, 1)

    report = audit(POISSON, rows, model, time="day", groups=["region"], only=["calibration", "segments", "groups"])
    rows["expected"] = rows["years"] * model(rows)

    def ratios(by):
        totals = rows.groupby(by)[["y", "expected"]].sum()
        return (totals["y"] / totals["expected"]).to_numpy()

    bins = report.tables["level_bins"]
    assert list(bins["value"]) == pytest.approx(ratios(pd.qcut(model(rows), 10)), abs=0.005)
    assert drawn.draws(report.figure("calibration").axes[0], bins["predicted"], bins["value"])
    ((_, *by_region),) = (each.T for each in drawn.whiskers(report.figure("groups").axes[0]))
    assert by_region[0] == pytest.approx(ratios("region"))
    periods = np.searchsorted(report.tables["periods"]["end"], rows["day"])
    assert drawn.whiskers(report.figure("periods").axes[1])[0][:, 1] == pytest.approx(ratios(periods))
    weak = drawn.whiskers(report.figure("segments").axes[1])[0][:, 1]
    assert weak == pytest.approx(1 + report.tables["segments"]["bias"].to_numpy())


def test_a_low_quantile_is_not_taken_for_a_logarithm():
    kind = QUANTILE._replace(
        objective="quantile:0.01",
        outcome=lambda rng, m: rng.gamma(4, 2.4 * m**0.3),
        truth=lambda m: stats.gamma.ppf(0.01, 4) * 2.4 * m**0.3,
    )
    rows = rows_of(kind)
    assert scores(audit(kind, rows, only=["performance"]))["coverage"] == (rows["y"] <= kind.model(rows)).mean()
    with pytest.raises(reportgen.InputError, match="logarithm"):
        audit(kind, rows, objective=None, only=["performance"])


def test_the_worst_case_has_the_most_deviance_and_not_the_least_exposure():
    rows = rows_of(POISSON, 500)
    rows.loc[[7, 8], ["y", "years"]] = [1, 0.002], [9, 1]
    cases = audit(POISSON, rows, cases=["worst:1"], only=["cases"]).tables["cases"]
    assert list(cases["observed"]) == [9]


@pytest.mark.parametrize("events", [0, 1])
def test_a_test_with_next_to_no_events_gives_a_whole_report_and_no_verdict_on_the_level(events, tmp_path):
    rows = rows_of(POISSON, 30).assign(y=np.arange(30) < events).astype({"y": float})
    report = audit(POISSON, rows, groups=["team"], only=["performance", "comparison", "calibration", "groups"])
    report.save(tmp_path / "audit.html")
    assert not warnings(report) & {"miscalibrated", "group-disparity"}
    status = next(check.status for check in report.record.checks if check.code == "miscalibrated")
    assert status == "skipped"


@pytest.mark.parametrize("events", [0, 1])
def test_next_to_no_claims_where_fifty_were_expected_is_a_fault(events, tmp_path):
    rows = rows_of(POISSON, 500).assign(y=(np.arange(500) < events) * 1.0)
    expected = rows["years"] @ POISSON.model(rows)
    report = audit(POISSON, rows, only=["performance", "calibration"])
    assert 45 < expected < 55 and "miscalibrated" in warnings(report)
    assert f"y came in {1 - events / expected:.0%} below what m expects" in page(report, tmp_path)
    if not events:
        p_value = report.tables["calibration"].query("term == 'actual_to_expected'")["p_value"].item()
        assert p_value == pytest.approx(2 * stats.nbinom(expected, 0.5).pmf(0), rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("n", "has_train", "status"), [(20, True, "skipped"), (900, False, "skipped"), (900, True, "fired")]
)
def test_without_a_claim_only_training_rows_tell_how_many_an_expected_amount_is(n, has_train, status):
    train = rows_of(TWEEDIE, 2000) if has_train else None
    report = audit(TWEEDIE, rows_of(TWEEDIE, n).assign(y=0.0), train=train, only=["performance", "calibration"])
    assert next(check.status for check in report.record.checks if check.code == "miscalibrated") == status


@pytest.mark.parametrize("predicted", [0, 2])
def test_a_quantile_of_counts_that_are_all_zero_is_zero(predicted):
    rows = rows_of(COUNTS, 300).assign(y=0)
    report = audit(COUNTS, rows, lambda rows: np.full(len(rows), predicted), only=["performance", "calibration"])
    assert ("miscalibrated" in warnings(report)) == bool(predicted)


@pytest.mark.parametrize("then", ["squared", QUANTILE.objective])
def test_a_diff_does_not_judge_a_high_quantile_by_its_misses(then):
    rows = rows_of(QUANTILE)
    old = audit(QUANTILE._replace(objective=then), rows, lambda rows: QUANTILE.model(rows) / 2, only=["performance"])
    changes = reportgen.diff(old, audit(QUANTILE, rows, only=["performance"]), fail_on="no-skill")
    assert changes.exit_status == (2 if then == "squared" else 0)
    assert "RMSE" not in changes.verdict and "MAE" not in changes.verdict


def page(report, tmp_path):
    report.save(tmp_path / "audit.html", tmp_path / "audit.md")
    assert not report.failures
    return prose(tmp_path / "audit.html")


@pytest.fixture(scope="module")
def with_a_claim_on_its_only_day():
    rows = rows_of(POISSON, 4000)
    rows.loc[0, ["years", "y"]] = 1e-4, 1
    return rows, audit(POISSON, rows, only=["data", "performance", "profiles", "response", "cases"], cases=[0])


def test_a_short_exposure_does_not_blunt_the_intervals_of_observed_rates(with_a_claim_on_its_only_day):
    rows, report = with_a_claim_on_its_only_day
    for found in report.tables["observed"].query("feature == 'region'").itertuples():
        claims, years = rows.loc[rows["region"] == found.level, ["y", "years"]].to_numpy().T
        rate = claims.sum() / years.sum()
        reach = 1.96 * np.linalg.norm(claims - rate * years) / years.sum()
        assert [found.low, found.high] == pytest.approx([rate - reach, rate + reach], abs=reach / 30)


def test_no_single_row_sets_the_scale_of_rates(with_a_claim_on_its_only_day, tmp_path):
    rows, report = with_a_claim_on_its_only_day
    mean, text = np.average(POISSON.model(rows), weights=rows["years"]), page(report, tmp_path)
    assert re.search(rf"Lowest prediction Mean Highest m \S+ {mean:.3f} \S+ All checks", text)
    assert re.search(r"m predicts 0\.\d+ y per unit of years; 10,000\S* was observed", text)
    ranges = next(ax for ax in report.figure("alluvial").axes if "real predictions" in drawn.row_labels(ax))
    assert ranges.get_xlim()[1] < 2


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_only_a_median_is_judged_by_the_size_of_its_misses(level, tmp_path):
    report = audit(
        QUANTILE._replace(objective=f"quantile:{level}"), rows_of(QUANTILE), only=["performance", "comparison"]
    )
    text = page(report, tmp_path)
    assert ("MAE" in text) == ("misses by" in text) == (level == 0.5)
    assert f"predicting the {level:.0%} quantile of y." in (tmp_path / "audit.md").read_text()


def test_a_level_that_is_right_is_not_called_wrong(tmp_path):
    rows = rows_of(GAMMA)
    for objective, constant, said in (
        ("quantile:0.9", rows["y"].quantile(0.9), "it covers 90.0% of outcomes, as it should."),
        ("gamma", rows["y"].mean(), "y came in as it expects."),
    ):
        model = partial(lambda value, rows: np.full(len(rows), value), constant)
        assert said in page(audit(GAMMA._replace(objective=objective), rows, model, only=["performance"]), tmp_path)


def test_a_small_rate_keeps_a_digit_and_a_ruinous_missing_value_is_told_in_words(tmp_path):
    def steep(rows):
        return 0.003 * 200 ** (rows["b"].fillna(150).to_numpy() / 100)

    rows = rows_of(POISSON, 600).assign(years=50.0)
    rows["y"] = np.random.default_rng(0).poisson(steep(rows) * rows["years"])
    text = page(audit(POISSON, rows, steep, only=["profiles", "robustness"]), tmp_path)
    assert re.search(r"lowest at b = \S+ \(0\.003\)", text)
    assert "If b went missing, m would do worse than a constant" in text
