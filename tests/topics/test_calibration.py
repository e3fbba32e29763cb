import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit

from tests.problems import TASKS, audit, problem, rows_of


def terms(model, data, **options):
    return audit(model, data, "y", only=["calibration"], **options).tables["calibration"].set_index("term")


def test_regression_slope_and_intercept_equal_least_squares():
    model, data = problem("regression")
    found, predicted = terms(lambda rows: 0.7 * model(rows), data), 0.7 * model(data)
    assert found.loc["slope", "value"] == pytest.approx(np.polyfit(predicted, data["y"], 1)[0])
    assert found.loc["intercept", "value"] == pytest.approx((data["y"] - predicted).mean())


def test_the_band_of_a_regression_is_as_wide_as_its_errors_make_it():
    model, data = problem("regression", 3000)
    data["y"] = model(data) + 0.1 * (data["y"] - model(data))
    bins = audit(model, data, "y", only=["calibration"]).tables["reliability"]
    assert list(bins["high"] - bins["low"]) == pytest.approx(list(2 * 1.96 * 0.1 / bins["rows"] ** 0.5), rel=0.2)


def test_logistic_terms_and_their_errors_equal_statsmodels():
    model, data = problem("binary", 1000)
    found, odds, hits = terms(model, data), logit(model(data).to_numpy()), (data["y"] == "yes").to_numpy(float)
    slope = sm.GLM(hits, sm.add_constant(odds), sm.families.Binomial()).fit(cov_type="HC0")
    shift = sm.GLM(hits, np.ones(len(odds)), sm.families.Binomial(), offset=odds).fit(cov_type="HC0")
    for term, fit in {"slope": slope, "intercept": shift}.items():
        assert found.loc[term, "value"] == pytest.approx(fit.params[-1])
        assert found.loc[term, "high"] - found.loc[term, "low"] == pytest.approx(3.92 * fit.bse[-1], rel=0.1)


@pytest.mark.parametrize("task", TASKS)
def test_whole_weights_give_the_terms_of_repeated_rows(task):
    model, data = problem(task)
    times = np.arange(len(data)) % 3 + 1
    repeated = terms(model, data.loc[data.index.repeat(times)])["value"]
    assert terms(model, data.assign(w=times), weight="w")["value"].tolist() == pytest.approx(repeated.tolist())


def test_each_class_has_a_curve_that_averages_to_its_share():
    model, data = problem("multiclass", 600)
    curves = audit(model, data, "y", only=["calibration"]).tables["reliability"]
    for output, label in enumerate("abc"):
        curve = rows_of(curves, label=label)
        assert curve["share"] @ curve["observed"] == pytest.approx((data["y"] == label).mean())
        assert curve["share"] @ curve["predicted"] == pytest.approx(model(data)[:, output].mean())


def test_classes_that_the_scores_separate_have_no_slope():
    model, data = problem("binary")
    assert np.isnan(terms(model, data.assign(y=model(data) > 0.5)).loc["slope", "value"])


@pytest.mark.parametrize("task", TASKS)
def test_the_curves_and_bands_drawn_are_those_of_the_table(task):
    model, data = problem(task)
    report = audit(model, data, "y", only=["data", "calibration"])
    wanted = [{"label": label} for label in data["y"].value_counts().index] if task == "multiclass" else [{}]
    for ax, of_class in zip(report.figure("calibration").axes, wanted, strict=True):
        bins = rows_of(report.tables["reliability"], **of_class)
        datum = bins["predicted"] if task == "regression" else 0
        assert ax.lines[-1].get_xydata() == pytest.approx(np.c_[bins["predicted"], bins["observed"] - datum])
        outline = ax.patches[0].get_path().vertices[:, 1]
        assert outline == pytest.approx([*(bins["low"] - datum), *(bins["high"] - datum)[::-1]])


def test_a_finding_keeps_the_slope_that_it_rests_on():
    model, data = problem("regression", 1000)
    report = audit(lambda rows: 2 * model(rows) - model(data).mean(), data, "y", only=["calibration"])
    (measure,) = next(found for found in report.findings if found.code == "miscalibrated").measures
    assert measure.quantity == "slope" and measure.low < 0.5 < measure.high
