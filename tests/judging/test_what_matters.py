"""A warning means a fault that matters, and says what it costs."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import log_loss, mean_pinball_loss, mean_poisson_deviance

from tests.document.reading import prose
from tests.problems import audit, blurred, problem, rows_of
from tests.topics.drawn import row_labels


def found(report, code):
    assert not report.failures
    return [finding for finding in report.findings if finding.code == code]


def severities(report, code):
    return [finding.severity for finding in found(report, code)]


def scored(outcome, scores, analysis, **options):
    data = pd.DataFrame({"y": outcome, "score": scores})
    return audit(None, data, "y", predictions="score", only=[analysis], **options)


def test_a_noisy_segment_is_a_note_and_a_biased_one_costs_what_a_refit_there_saves():
    model, data = problem("regression", 3000)
    predicted, inside = model(data), data["count"] == 2
    noisy = data.assign(y=data["y"] + 2 * inside * (data["y"] - predicted))
    assert severities(audit(model, noisy, "y", only=["segments"]), "weak-segment") == ["note"]

    data["y"] += 1.5 * inside
    (finding,) = found(audit(model, data, "y", only=["segments"]), "weak-segment")
    refitted = predicted.mask(inside, np.polyval(np.polyfit(predicted[inside], data["y"][inside], 1), predicted))
    saved = 1 - np.linalg.norm(data["y"] - refitted) / np.linalg.norm(data["y"] - predicted)
    assert (finding.severity, finding.cost) == ("warning", pytest.approx(saved))


@pytest.mark.parametrize(
    ("levels", "bias", "limits", "severity"),
    [(25, 0.7, {}, "note"), (25, 0.7, {"segment_cost": 0.005}, "warning"), (100, 2, {}, "warning")],
)
def test_a_small_segment_warns_only_if_it_is_costly_or_far_off(levels, bias, limits, severity):
    data = problem("regression", 10_000)[1]
    data["shade"] = data["shade"].mask(data.index % levels == 0, "rare")
    predicted = 3 * data["x"]
    data["y"] = predicted + data.pop("idle") + bias * (data["shade"] == "rare")
    report = audit(lambda rows: 3 * rows["x"], data, "y", features=["x", "shade"], only=["segments"], limits=limits)
    assert report.tables["segments"]["cost"].max() < 0.03
    assert severities(report, "weak-segment") == [severity]


def test_the_figure_leads_with_the_segment_of_the_first_finding(tmp_path):
    model, data = problem("regression", 4000)
    data["y"] += 3 * (data["count"] == 2) * (data["y"] - model(data))
    report = audit({"true": model, "blurred": blurred(model)}, data, "y", only=["segments"])
    first = found(report, "weak-segment")[0]
    segment = rows_of(report.tables["segments"], model="blurred").iloc[0]["segment"]
    assert first.models == ("blurred",) and segment in first.headline
    assert row_labels(report.figure("segments").axes[0])[0].replace("\n", " ").startswith(segment)
    report.save(tmp_path / "audit.html")
    assert f"Where {segment}," in prose(tmp_path / "audit.html")


def test_miscalibration_costs_what_a_logistic_refit_saves():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 1.5, 2000)
    outcome, scores = (rng.random(2000) < expit(odds)).astype(int), expit(2 * odds + 0.3)
    (finding,) = found(scored(outcome, scores, "calibration"), "miscalibrated")
    refitted = sm.Logit(outcome, sm.add_constant(logit(scores))).fit(disp=0).predict()
    assert finding.cost == pytest.approx(1 - log_loss(outcome, refitted) / log_loss(outcome, scores))


def test_a_wrong_level_costs_what_a_refit_saves_under_a_deviance_and_for_a_quantile():
    rng = np.random.default_rng(0)
    means = rng.gamma(3, 1, 2000)
    counts, low = rng.poisson(means), means / 2
    (finding,) = found(scored(counts, low, "calibration", objective="poisson"), "miscalibrated")
    refitted = sm.GLM(counts, sm.add_constant(np.log(low)), sm.families.Poisson()).fit().predict()
    assert finding.cost == pytest.approx(
        1 - mean_poisson_deviance(counts, refitted) / mean_poisson_deviance(counts, low)
    )

    values = means + rng.normal(size=2000)
    (finding,) = found(scored(values, means, "calibration", objective="quantile:0.9"), "miscalibrated")
    before, after = (mean_pinball_loss(values, means + by, alpha=0.9) for by in (0, np.quantile(values - means, 0.9)))
    assert finding.cost == pytest.approx(1 - after / before, rel=1e-4)


def test_a_slope_that_one_confident_mistake_sets_is_no_miscalibration():
    outcome = np.arange(400) % 2
    scores = expit((2 * outcome - 1) * np.random.default_rng(0).uniform(9, 13, 400))
    outcome[:2] = 1 - outcome[:2]
    report = scored(outcome, scores, "calibration")
    slope = rows_of(report.tables["calibration"], term="slope").iloc[0]
    assert slope["value"] < 0.6 and slope["p_value"] < 0.001
    (check,) = (each for each in report.record.checks if each.code == "miscalibrated")
    assert check.status == "passed" and "little" in check.reason


@pytest.mark.parametrize(("signal", "expected"), [(0.2, []), (1.5, ["warning"])])
def test_a_slope_matters_by_how_far_it_moves_the_predictions(signal, expected):
    truth, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    report = scored(signal * truth + noise, 1.5 * signal * truth, "calibration")
    assert report.tables["calibration"]["p_value"].min() < 0.001
    assert severities(report, "miscalibrated") == expected


def test_halved_probabilities_of_a_rare_event_matter():
    rng = np.random.default_rng(0)
    truth = expit(rng.normal(-5, 1, 20_000))
    report = scored((rng.random(20_000) < truth).astype(int), truth / 2, "calibration")
    assert severities(report, "miscalibrated") == ["warning"]


@pytest.mark.parametrize(("test_error", "severity"), [(0.25, "note"), (0.7, "warning")])
def test_overfitting_warns_where_much_of_the_gain_is_lost(test_error, severity):
    rng = np.random.default_rng(0)
    train, test = (pd.DataFrame({"y": rng.normal(size=500)}) for _ in range(2))
    for rows, error in ((train, 0.1), (test, test_error)):
        rows["score"] = rows["y"] + rng.normal(0, error, 500)
    report = audit(None, test, "y", train=train, predictions="score", only=["performance"])
    assert severities(report, "overfit") == [severity]


@pytest.mark.parametrize(
    ("sizes", "severity"), [((150, 20), "warning"), ((150, 60, 20), "note"), ((150, 60, 8), "warning")]
)
def test_one_small_class_among_several_is_a_note(sizes, severity):
    data = pd.DataFrame({"y": np.repeat(list("abc")[: len(sizes)], sizes), "x": np.arange(sum(sizes)) % 7})

    def model(rows):
        return np.full((len(rows), len(sizes)), 1 / len(sizes))

    assert severities(audit(model, data, "y", only=["data"]), "few-rows") == [severity]


def test_noise_in_a_skewed_positive_feature_is_relative():
    data = pd.DataFrame({"x": np.random.default_rng(0).lognormal(0, 2, 1000)}).eval("y = log(x)")
    noise = audit(lambda rows: np.log(rows["x"]), data, "y", only=["robustness"]).tables["noise"]
    assert noise["moved"].tolist() == pytest.approx((noise["noise"] * (2 / np.pi) ** 0.5).tolist(), rel=0.1)


@pytest.mark.parametrize("table", ["identities", "orderings"])
def test_a_rule_that_a_training_row_breaks_is_no_rule(table):
    data = pd.DataFrame(np.random.default_rng(0).uniform(size=(600, 3)), columns=["a", "b", "y"]).eval("c = a + b")
    train, test = data[:300].copy(), data[300:]

    def rules():
        return audit(
            lambda rows: rows[["a", "b", "c"]].sum(axis=1), test, "y", train=train, only=["dependence"]
        ).tables.get(table, [])

    assert set(rules()["rows"]) == {300}
    train.loc[0, "c"] = -1
    assert not len(rules())


def test_a_large_gain_that_a_bad_stretch_of_time_leaves_unclear_is_a_note():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"score": rng.normal(size=300), "day": np.arange(300)})
    data["y"] = np.where(data["day"] < 230, data["score"] + rng.normal(0, 0.2, 300), rng.normal(size=300))
    report = audit(None, data, "y", predictions="score", time="day", only=["performance"])
    assert report.record.method["block_rows"] == 1
    assert severities(report, "no-skill") == ["note"]
