"""What models remember of their training rows, against the rows that they were in fact fitted on."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from xgboost import XGBClassifier

import reportgen

X = ["a", "b", "c", "d"]
BAGGED = {"n_estimators": 20, "subsample": 0.8, "n_jobs": 1}
MODELS = {
    "forest": ("class", lambda: RandomForestClassifier(10, random_state=0)),
    "deep forest": ("y", lambda: RandomForestRegressor(10, random_state=0)),
    "histograms": ("class", lambda: HistGradientBoostingClassifier(max_iter=15, early_stopping=True, random_state=0)),
    "lightgbm": ("y", lambda: LGBMRegressor(subsample_freq=1, verbose=-1, **BAGGED)),
    "xgboost": ("class", lambda: XGBClassifier(**BAGGED)),
    "xgboost of three": ("grade", lambda: XGBClassifier(**BAGGED | {"n_estimators": 6})),
    "catboost": ("y", lambda: CatBoostRegressor(15, verbose=0, thread_count=1, allow_writing_files=False)),
    "neighbours": ("grade", lambda: make_pipeline(StandardScaler(), KNeighborsClassifier())),
    "scaled": ("class", lambda: make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())),
    "linear": ("y", LinearRegression),
}


def draw(size, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(size, 3)), columns=X[:3]).assign(d=rng.poisson(3, size) * 1.0)
    y = 1.5 * rows["a"] + np.sin(2 * rows["b"]) + rng.normal(size=size)
    return rows.assign(y=y, grade=np.digitize(y, [-1, 1]), **{"class": (y > 1).astype(int)})


TRAIN, TEST = draw(1400, 0), draw(600, 1)
BOTH = pd.concat([TRAIN, TEST], ignore_index=True)


@cache
def fitted(name):
    """On all of `BOTH`."""
    target, make = MODELS[name]
    return make().fit(BOTH[X], BOTH[target])


def judged(model, test, target="y", code="other-training-rows", **options):
    report = reportgen.audit({"m": model}, test, target, only=["training"], jobs=1, **options)
    assert not report.failures
    outcome = next(check for check in report.checks if check.code == code)
    return outcome, [finding for finding in report.findings if finding.code == code]


def severities(*given, **options):
    return [finding.severity for finding in judged(*given, **options)[1]]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_saw_the_test_rows_is_told_from_one_that_did_not(name):
    model, target, new = fitted(name), MODELS[name][0], draw(600, 2)
    assert severities(model, TEST, target, train=TRAIN) == ["critical"]
    assert severities(model, BOTH.sample(frac=1, random_state=0), target) == ["critical"]
    assert judged(model, new, target, train=BOTH)[0].status == "passed"
    assert severities(model, new, target) == severities(model, new, target, train=TRAIN[:700]) == []


@pytest.mark.parametrize("name", ["deep forest", "lightgbm", "catboost", "neighbours"])
def test_test_rows_among_others_are_found_without_the_training_rows(name):
    (finding,) = judged(fitted(name), BOTH[:900], MODELS[name][0])[1]
    assert finding.severity == "critical" and "among others" in finding.message


def test_another_split_of_the_same_rows_is_found_although_the_count_is_right():
    mixed = BOTH.sample(len(TRAIN), random_state=0)
    assert severities(MODELS["lightgbm"][1]().fit(mixed[X], mixed["y"]), TEST, train=TRAIN) == ["critical"]


def test_a_forest_on_its_own_rows_is_told_so_first_and_cross_validation_mends_it():
    report = reportgen.audit({"m": fitted("forest")}, BOTH, "class", only=["performance", "training"], jobs=1)
    assert report.findings[0].code == "other-training-rows" and "--cv" in report.findings[0].advice
    outcome, findings = judged(fitted("forest"), BOTH, "class", cv=2)
    assert (outcome.status, outcome.relevant, findings) == ("skipped", False, [])


def test_statsmodels_stores_its_rows():
    model = smf.quantreg("y ~ a + C(d > 2) + np.sin(b)", BOTH).fit()
    assert severities(model, TEST, train=TRAIN) == severities(model, TEST) == ["critical"]
    assert severities(model, draw(600, 2), train=BOTH) == []


def test_a_scaler_that_saw_the_test_rows_is_graded_by_what_the_final_estimator_shows():
    def behind_scaler(final):
        scaler = StandardScaler().fit(BOTH[X])
        return make_pipeline(scaler, final.fit(scaler.transform(TRAIN[X]), TRAIN["y"]))

    assert severities(behind_scaler(Ridge()), TEST, train=TRAIN) == ["note"]
    assert severities(behind_scaler(SVR()), TEST, train=TRAIN) == ["warning"]


@pytest.mark.parametrize("make", [MODELS["deep forest"][1], MODELS["lightgbm"][1]])
def test_a_second_run_of_a_designed_experiment_is_no_training_set(make):
    grid = pd.DataFrame(np.indices((5, 5, 6, 6)).reshape(4, -1).T * 1.0, columns=X)
    first, second = (grid.assign(y=grid["a"] + np.random.default_rng(seed).normal(size=900)) for seed in (0, 1))
    model = make().fit(first[X], first["y"])
    assert (severities(model, second), severities(model, first)) == ([], ["critical"])


@pytest.mark.parametrize("how", ["undersampled", "oversampled", "weighted", "early part", "without outliers"])
def test_usual_ways_of_choosing_rows_are_no_warning(how):
    rare = TRAIN[TRAIN["class"] == 1]
    rows = {
        "undersampled": TRAIN.groupby("class").sample(len(rare), random_state=0),
        "oversampled": pd.concat([TRAIN, rare + np.isin(rare.columns, X) * 0.01]),
        "early part": TRAIN.nsmallest(1000, "c"),
        "without outliers": TRAIN[TRAIN["a"] < 1],
    }.get(how, TRAIN)
    weights = np.exp(rows["c"]) / np.exp(rows["c"]).mean() if how == "weighted" else None
    for model in XGBClassifier(**BAGGED), LGBMClassifier(verbose=-1, n_estimators=10):
        assert severities(model.fit(rows[X], rows["class"], sample_weight=weights), TEST, "class", train=TRAIN) == []
    assert severities(MODELS["scaled"][1]().fit(rows[X], rows["class"]), TEST, "class", train=TRAIN) == []


def test_a_stale_model_is_found_with_its_feature_and_what_the_repair_saves():
    columns = make_column_transformer((StandardScaler(), ["b", "a"]))  # It drops the first column.
    model = make_pipeline(columns, Ridge()).fit(TRAIN[["d", "a", "b"]], TRAIN["y"])
    train, test = (rows.assign(a=rows["a"] + 0.8) for rows in (TRAIN, TEST))
    (finding,) = judged(model, test, train=train)[1]
    before, after = (np.sqrt(np.mean((rows["y"] - model.predict(rows)) ** 2)) for rows in (test, TEST))
    assert (finding.severity, finding.features) == ("warning", ("a",)) and "lower" in finding.message
    assert finding.cost == pytest.approx(1 - after / before)
    for name in "lightgbm", "catboost":
        assert judged(fitted(name), test, train=BOTH.assign(a=BOTH["a"] + 0.8))[1][0].features == ("a",)


def test_a_function_keeps_no_trace_and_holds_up_no_release():
    report = reportgen.audit(lambda rows: rows["a"], TEST, "y", only=["training"], fail_on="critical", jobs=1)
    outcome = next(check for check in report.checks if check.code == "other-training-rows")
    assert outcome.status == "skipped" and all(outcome.code not in gate.detail for gate in report.gates)


def test_of_a_very_long_table_only_the_count_is_compared(monkeypatch):
    monkeypatch.setattr("reportgen.topics.training.traces.MOST_ROWS", 1000)
    assert severities(fitted("forest"), BOTH, "class") == ["warning"]
    assert severities(fitted("forest"), draw(1500, 2), "class") == []
