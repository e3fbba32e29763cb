"""A shift of the prior, decay in time, and a proxy of a group: each against a cause that was planted."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import reportgen


def judged(code, models, rows, only, **options):
    report = reportgen.audit(models, rows, "y", only=only, jobs=1, **options)
    assert not report.failures
    return next(each for each in report.checks if each.code == code), [f for f in report.findings if f.code == code]


def events(size, seed, intercept=-2.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=size)
    return pd.DataFrame({"x": x, "y": (rng.random(size) < expit(intercept + x)) * 1})


def priors(model, train, test):
    return judged("prior-shift", {"m": model}, test, ["training", "calibration"], train=train)


def logistic(rows, weights=None, **parameters):
    return LogisticRegression(**parameters).fit(rows[["x"]], rows["y"], sample_weight=weights)


def test_balanced_training_rows_cost_what_bayes_rule_saves_and_explain_the_miscalibration():
    train, test = events(6000, 0), events(3000, 1)
    train = train.groupby("y").head(train["y"].sum())
    report = reportgen.audit(model := logistic(train), test, "y", train=train, only=["training", "calibration"], jobs=1)
    cause, symptom = report.findings
    given, odds = model.predict_proba(test[["x"]])[:, 1], test["y"].mean() / (1 - test["y"].mean())
    corrected = given * odds / (given * odds + 1 - given)
    assert (cause.code, symptom.code, symptom.cause) == ("prior-shift", "miscalibrated", "prior-shift")
    assert cause.cost == pytest.approx(1 - log_loss(test["y"], corrected) / log_loss(test["y"], given))
    assert cause.value == pytest.approx(1 / odds)


def test_a_rare_class_counts_and_equal_shares_pass():
    train, test = events(20_000, 0, -4), events(20_000, 1, -5)
    assert [each.severity for each in priors(logistic(train), train, test)[1]] == ["warning"]
    assert priors(logistic(train), train, events(20_000, 1, -4))[0].status == "passed"


def test_a_model_that_has_allowed_for_the_shift_gets_a_note():
    whole, test = events(6000, 0), events(3000, 1)
    assert [each.severity for each in priors(logistic(whole), whole.groupby("y").head(800), test)[1]] == ["note"]


def test_class_weights_are_found_whether_or_not_the_model_declares_them():
    train, test = events(6000, 0), events(3000, 1)
    (declared,) = priors(logistic(train, class_weight="balanced"), None, test)[1]
    (hidden,) = priors(logistic(train, 1 + 4 * train["y"]), train, test)[1]
    assert "class_weight" in declared.message and declared.value == pytest.approx(1 / train["y"].mean() - 1, rel=0.15)
    assert hidden.severity == "warning" and hidden.value == pytest.approx(5, rel=0.15)


def test_a_model_that_is_merely_cautious_has_no_prior_shift_and_a_regression_none_at_all():
    train, test = events(6000, 0), events(3000, 1)
    assert priors(lambda rows: expit(0.4 * (rows["x"] - 2)), train, test)[1] == []
    assert not judged("prior-shift", None, test, ["training"], predictions="x", task="regression")[0].relevant


def series(seed, size=600):
    rng = np.random.default_rng(seed)
    p = rng.normal(size=size)
    return rng, pd.DataFrame({"t": np.arange(size), "p": p, "y": p + 0.7 * rng.normal(size=size)})


def decays(rows, **options):
    return judged("decay", None, rows, ["decay"], **{"predictions": "p", "time": "t"} | options)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda rows: rows, {}),
        (lambda rows: rows.assign(p=rows["p"] + 0.9), {"objective": "quantile:0.9"}),
        (lambda rows: rows.assign(p=np.exp(rows["p"]), y=np.exp(rows["y"])), {"objective": "gamma"}),
        (lambda rows: rows.assign(p=expit(2.4 * rows["p"]), y=rows["y"] > 0), {}),
        (lambda rows: rows.assign(p=-50 * rows["p"], y=rows["y"] > 0), {"lower_is_positive": ["p"]}),
    ],
)
def test_late_outcomes_that_no_longer_follow_the_model_are_found_under_each_yardstick(change, options):
    rng, rows = series(0)
    assert decays(change(rows), **options)[0].status == "passed"
    rows.loc[450::2, "y"] = rng.permutation(rows.loc[450::2, "y"])
    assert [each.severity for each in decays(change(rows), **options)[1]] == ["warning"]


def test_decay_costs_the_loss_that_goes_with_the_late_rows_and_needs_times():
    _, rows = series(1)
    rows.loc[450:, "y"] += 2
    squares = (rows["y"] - rows["p"]) ** 2
    assert decays(rows)[1][0].cost == pytest.approx(1 - np.sqrt(squares[:450].mean() / squares.mean()), abs=0.002)
    assert "--time" in decays(rows, time=None)[0].reason


def test_a_step_between_the_periods_that_are_compared_is_not_taken_for_a_swing():
    rng, rows = series(0, 2000)
    rows.loc[1260:, "y"] = rng.permutation(rows.loc[1260:, "y"])
    assert decays(rows)[1]


def test_neither_slow_swings_nor_a_more_variable_season_are_decay():
    fired = 0
    for seed in range(20):
        rng, rows = series(seed)
        swings = lfilter([0.4], [1, -0.92], rng.normal(size=len(rows)))
        wider = rows[["p", "y"]].mul(1 + (rows["t"] >= 450), axis=0)
        fired += len(decays(rows.assign(y=rows["p"] + swings))[1] + decays(rows.assign(**wider))[1])
    assert fired <= 1


def test_a_season_that_was_as_hard_last_year_is_no_decay():
    rng, rows = series(2, 2920)
    rows["t"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rows["t"] // 4, "D")
    rows["y"] += (rows["t"].dt.month > 9) * rng.normal(size=len(rows))
    assert decays(rows[1460:])[1] and not decays(rows[1460:], train=rows[:1460])[1]


def people(size=3000):
    rng = np.random.default_rng(0)
    member = rng.random(size) < 0.4
    rows = pd.DataFrame({"g": np.where(member, "a", "b"), "income": rng.normal(size=size) + 0.5 * member})
    rows["area"] = member + 0.25 * rng.normal(size=size)
    rows["ward"] = np.where(member ^ (rng.random(size) < 0.1), "old", "new")
    return rows.assign(y=rows["income"] + member + rng.normal(size=size))


def proxies(model, rows, **options):
    return judged("proxy", {"m": model}, rows, ["groups"], groups=["g"], **options)


def test_a_proxy_comes_first_and_its_disparity_keeps_code_and_severity():
    rows = people().assign(y=lambda rows: rows["y"] > 1)
    model = {"m": lambda rows: expit(rows["income"] + 1.5 * (rows["ward"] == "old") - 1)}
    cause, symptom = reportgen.audit(model, rows, "y", groups=["g"], only=["groups"], jobs=1).findings
    assert (cause.code, cause.features) == ("proxy", ("ward", "g"))
    assert (symptom.code, symptom.severity, symptom.cause) == ("group-disparity", "warning", "proxy")


def test_in_a_linear_model_a_proxy_carries_its_term_of_the_gap():
    rows = people()
    gaps = rows.groupby("g")[["income", "area"]].mean().diff().iloc[1]
    (finding,) = proxies(lambda rows: rows["income"] + rows["area"], rows)[1]
    assert finding.features == ("area", "g") and finding.value == pytest.approx(gaps["area"] / gaps.sum(), abs=0.01)


def test_a_feature_is_no_proxy_unless_it_both_tells_the_group_and_carries_the_gap():
    outcome, findings = proxies(lambda rows: 3 * rows["income"] + 0.1 * rows["area"], people())
    assert (outcome.status, findings) == ("passed", [])
    assert judged("proxy", None, people(), ["groups"], predictions="income", groups=["g"])[0].status == "skipped"


def test_a_model_that_reads_the_group_is_told_so():
    rows = people().assign(y=lambda rows: rows["y"] > 1)
    (finding,) = proxies(
        lambda rows: expit(rows["income"] + 2 * (rows["g"] == "a") - 1), rows, features=["income", "g"]
    )[1]
    assert finding.features == ("g",) and "itself" in finding.headline
