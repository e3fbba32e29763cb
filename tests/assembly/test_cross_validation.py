"""With --cv, outcomes meet only the predictions of models that were fitted without them."""

import catboost
import glum
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import accuracy_score, log_loss, mean_poisson_deviance, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from reportgen.errors import InputError
from tests.problems import audit, rows_of

FOLDS = KFold(4, shuffle=True, random_state=1)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(240, 3)), columns=["a", "b", "noise"])
    rows["kind"] = rng.choice(["p", "q", "r"], 240)
    rows["y"] = rows["a"] + 0.5 * rows["b"] + (rows["kind"] == "q") + rng.normal(size=240)
    return rows.assign(event=np.where(rows["y"] > 0.5, "ill", "well"), grade=pd.cut(rows["y"], 3, labels=False))


@pytest.fixture(scope="module")
def X(table):
    return table[["a", "b", "noise"]]


def score(report, metric, split="test"):
    return rows_of(report.tables["metrics"], metric=metric, split=split)["value"].item()


def scored(metric, model, data, target, **settings):
    return score(audit(model, data, target, only=["performance"], **{"cv": FOLDS} | settings), metric)


def rmse(observed, predicted):
    return pytest.approx(np.sqrt(np.mean((observed - predicted) ** 2)), rel=1e-5)


def by_fold(predict, rows, folds=FOLDS):
    predicted = np.zeros(len(rows))
    for train, test in folds.split(rows):
        predicted[test] = predict(rows.iloc[train], rows.iloc[test])
    return predicted


def test_a_forest_is_not_judged_on_the_rows_that_it_remembers(table, X):
    forest = RandomForestClassifier(25, random_state=0).fit(X, table["event"])
    report = audit(forest, table, "event", cv=5, positive="ill", seed=3, cases=[7], effort="quick")
    folds = StratifiedKFold(5, shuffle=True, random_state=3)
    held_out = cross_val_predict(forest, X, table["event"], cv=folds, method="predict_proba")[:, 0]
    assert score(report, "auc") == pytest.approx(roc_auc_score(table["event"] == "ill", held_out))
    assert score(report, "auc", "train") > 0.99 > 0.85 > score(report, "auc")
    assert not report.failures and "train-test-overlap" not in {each.code for each in report.findings}
    assert "cross-validated" in report.verdict and "apparent" in report.verdict
    # On its own rows the forest would seem to rely on the noise.
    noise = rows_of(report.tables["importance"], feature="noise").iloc[0]
    assert noise["low"] < 0 < rows_of(report.tables["importance"], feature="a")["low"].item()
    assert report.tables["cases"]["prediction"].item() == pytest.approx(forest.predict_proba(X)[7, 0])


def test_curves_and_attributions_describe_the_model_that_was_given(table, X):
    model = KNeighborsRegressor(1).fit(X, table["y"])
    only = {"only": ["profiles", "shapley"], "profile_features": ["a"]}
    plain, crossed = audit(model, table, "y", **only), audit(model, table, "y", cv=3, **only)
    first, second = (rows_of(each.tables["profiles"], feature="a")["prediction"] for each in (plain, crossed))
    np.testing.assert_allclose(first, second)


@pytest.mark.parametrize("container", ["frame", "csv"])
def test_a_search_over_a_pipeline_that_picks_columns_by_place(table, tmp_path, container):
    rows = table[["noise", "a", "b", "kind"]]
    steps = make_pipeline(make_column_transformer((StandardScaler(), [1, 2]), (OneHotEncoder(), [3])), Ridge())
    model = GridSearchCV(steps, {"ridge__alpha": [0.1, 30]}, cv=2).fit(rows, table["y"])
    table.to_csv(tmp_path / "a.csv", index=False)
    data = table if container == "frame" else tmp_path / "a.csv"
    assert scored("rmse", model, data, "y") == rmse(table["y"], cross_val_predict(model, rows, table["y"], cv=FOLDS))


def test_many_classes_a_transform_and_scores_that_only_rank(table, X):
    model = LogisticRegression().fit(X, table["grade"])
    held_out = cross_val_predict(model, X, table["grade"], cv=FOLDS, method="predict_proba")
    assert scored("log_loss", model, table, "grade") == pytest.approx(log_loss(table["grade"], held_out))
    model, raised = LinearRegression().fit(X, table["y"]), table.assign(y=np.exp(table["y"]))
    expected = rmse(table["y"], cross_val_predict(model, X, table["y"], cv=FOLDS))
    assert scored("rmse", model, raised, "y", target_transform="log") == expected
    model = LinearSVC().fit(X, table["event"])
    held_out = cross_val_predict(model, X, table["event"], cv=FOLDS, method="decision_function")
    assert scored("auc", model, table, "event") == pytest.approx(roc_auc_score(table["event"], held_out))


def test_each_fold_decides_by_the_threshold_that_it_tuned(table, X):
    model = TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=20).fit(X, table["event"])
    decided = cross_val_predict(model, X, table["event"], cv=FOLDS)
    assert scored("accuracy", model, table, "event") == pytest.approx(accuracy_score(table["event"], decided))


@pytest.mark.parametrize("was_weighted", [True, False])
def test_a_refit_takes_the_weights_only_if_the_model_did(table, X, was_weighted):
    rows = table.assign(w=np.exp(table["y"] / 2))
    fit = {"ridge__sample_weight": rows["w"]} if was_weighted else {}
    model = make_pipeline(StandardScaler(), Ridge()).fit(X, rows["y"], **fit)
    errors = rows["y"] - cross_val_predict(model, X, rows["y"], cv=FOLDS, params=fit)
    assert scored("mse", model, rows, "y", weight="w") == pytest.approx(np.average(errors**2, weights=rows["w"]))


def test_the_rows_of_one_id_stay_in_one_fold(table):
    rows = pd.concat([table.assign(person=range(240))] * 3, ignore_index=True)
    model = KNeighborsRegressor(1).fit(rows[["a", "b"]], rows["y"])
    assert scored("rmse", model, rows, "y", cv=4, id="person") > 1
    held_out = cross_val_predict(model, rows[["a", "b"]], rows["y"], cv=GroupKFold(3), groups=rows["person"])
    assert scored("rmse", model, rows, "y", cv=GroupKFold(3), id="person") == pytest.approx(
        np.sqrt(np.mean((rows["y"] - held_out) ** 2)), rel=0.1
    )
    assert "part the rows of some ids" in audit(model, rows, "y", cv=FOLDS, id="person", only=["data"]).record.notes[0]


def test_folds_go_forward_in_time_whatever_the_order_of_the_rows(table, X):
    dated = table.assign(day=pd.date_range("2024-01-01", periods=240))
    model = LinearRegression().fit(X, table["y"])
    held_out = by_fold(
        lambda train, test: clone(model).fit(train[X.columns], train["y"]).predict(test[X.columns]),
        table,
        TimeSeriesSplit(3),
    )
    report = audit(model, dated.sample(frac=1, random_state=0), "y", cv=3, time="day", cases=["worst:1"])
    assert score(report, "rmse") == rmse(table["y"][60:], held_out[60:])
    assert (report.record.source("data").rows, report.record.source("data").left_out) == (180, 60)
    assert not report.failures


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_booster_keeps_the_rounds_and_categories_that_fit_was_given(table, library, capfd):
    rows = table[["a", "b"]].assign(kind=table["kind"].map({"p": 0, "q": 1, "r": 2}))
    y, watched = table["y"], (rows, table["y"].sample(frac=1, random_state=0).to_numpy() / 2 + table["y"] / 2)
    if library == "lightgbm":
        make, fit = lambda rounds: lightgbm.LGBMRegressor(n_estimators=rounds, verbose=-1), {"categorical_feature": [2]}
        model = make(500).fit(rows, y, eval_set=[watched], callbacks=[lightgbm.early_stopping(3, verbose=False)], **fit)
        rounds = model.best_iteration_
    elif library == "xgboost":
        make, fit = lambda rounds: xgboost.XGBRegressor(n_estimators=rounds), {}
        model = make(500).set_params(early_stopping_rounds=3).fit(rows, y, eval_set=[watched], verbose=False)
        rounds = model.best_iteration + 1
    else:
        quiet, fit = {"learning_rate": 0.25, "silent": True, "allow_writing_files": False}, {}
        make = lambda rounds: catboost.CatBoostRegressor(rounds, cat_features=["kind"], **quiet)  # noqa: E731
        model = make(500).fit(rows, y, eval_set=watched, early_stopping_rounds=3)
        rounds = model.tree_count_
    held_out = by_fold(lambda train, test: make(rounds).fit(train, y[train.index], **fit).predict(test), rows)
    assert rounds < 50
    assert scored("rmse", model, rows, y) == rmse(y, held_out)
    assert capfd.readouterr() == ("", "")


def test_statsmodels_with_a_formula_a_design_and_an_exposure(table, X):
    def binomial(rows):
        return smf.glm("event ~ a + I(b**2) + C(kind)", rows, family=sm.families.Binomial()).fit()

    held_out = by_fold(lambda train, test: binomial(train).predict(test), table)
    expected = log_loss(table["event"] == "ill", held_out)
    assert scored("log_loss", binomial(table), table, "event") == pytest.approx(expected, rel=1e-5)
    held_out = cross_val_predict(LinearRegression(), X, table["y"], cv=FOLDS)
    assert scored("rmse", sm.OLS(table["y"], sm.add_constant(X)).fit(), table, "y") == rmse(table["y"], held_out)

    years = np.random.default_rng(1).uniform(0.2, 3, 240)
    rows = X.assign(years=years, claims=np.random.default_rng(2).poisson(years * np.exp(X["a"] / 2)))
    tariff = smf.poisson("claims ~ a", rows, exposure=rows["years"]).fit(disp=0)
    rate, truth = rows["claims"] / years, PoissonRegressor(alpha=0, tol=1e-9)
    held_out = cross_val_predict(truth, X[["a"]], rate, cv=FOLDS, params={"sample_weight": years})
    expected = mean_poisson_deviance(rate, held_out, sample_weight=years)
    assert scored("deviance", tariff, rows, "claims", exposure="years") == pytest.approx(expected, rel=1e-5)


@pytest.fixture(scope="module")
def policies(X):
    rng = np.random.default_rng(1)
    rows = X.assign(years=rng.uniform(0.2, 3, 240), w=rng.uniform(0.2, 5, 240))
    return rows.assign(claims=rng.poisson(rows["years"] * np.exp(1 + X["a"] / 2)))


TARIFFS = {
    "init_score": lambda: lightgbm.LGBMRegressor(objective="poisson", n_estimators=5, verbose=-1, n_jobs=1),
    "base_margin": lambda: xgboost.XGBRegressor(objective="count:poisson", n_estimators=5, max_depth=2, n_jobs=1),
    "baseline": lambda: catboost.CatBoostRegressor(
        5, 0.1, 2, loss_function="Poisson", verbose=0, thread_count=1, allow_writing_files=False
    ),
    "offset": lambda: glum.GeneralizedLinearRegressor(family="poisson", alpha=0.5),
    "sample_weight": lambda: PoissonRegressor(alpha=0.1, solver="newton-cholesky"),
}


@pytest.mark.parametrize("keyword", TARIFFS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_tariff_is_refitted_with_the_offset_and_the_weights_that_it_had(policies, keyword, is_weighted):
    has_offset = keyword != "sample_weight"

    def fit(rows):
        weights = rows["w"] if is_weighted else None
        if has_offset:
            offset = {keyword: np.log(rows["years"].to_numpy())}
            return TARIFFS[keyword]().fit(rows[["a", "b"]], rows["claims"], sample_weight=weights, **offset)
        weights = rows["years"] * (rows["w"] if is_weighted else 1)
        return TARIFFS[keyword]().fit(rows[["a", "b"]], rows["claims"] / rows["years"], sample_weight=weights)

    def rates(train, test):
        at_zero = {keyword: np.zeros(len(test))} if keyword == "base_margin" else {}
        return fit(train).predict(test[["a", "b"]], **at_zero)

    rate, weights = policies["claims"] / policies["years"], policies["years"] * policies["w"]
    expected = mean_poisson_deviance(rate, by_fold(rates, policies), sample_weight=weights)
    settings = {"exposure": "years", "weight": "w", "task": "regression", "offset": ["m"] * (keyword == "base_margin")}
    assert scored("deviance", {"m": fit(policies)}, policies, "claims", **settings) == pytest.approx(expected, rel=1e-5)


def test_a_fold_that_would_be_fitted_without_an_event_is_refused(policies):
    rows = policies.assign(claims=np.arange(240) // 230, day=np.arange(240))
    model = PoissonRegressor().fit(rows[["a"]], rows["claims"])
    with pytest.raises(InputError, match="fitted on rows in which 'claims' is always 0"):
        scored("deviance", model, rows, "claims", cv=3, time="day")


def test_a_model_without_a_seed_gives_the_same_report_on_any_cores_and_is_left_as_it_was(table, X):
    model = RandomForestRegressor(8, min_samples_leaf=5).fit(X, table["y"])
    before = model.predict(X)
    assert scored("rmse", model, table, "y", jobs=1) == scored("rmse", model, table, "y", jobs=2)
    assert model.random_state is None and (model.predict(X) == before).all()


def test_what_cannot_be_refitted_or_split_is_refused(table, X):
    linear, y = LinearRegression().fit(X, table["y"]), table["y"]
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 3)
    for model, settings, words in [
        (lambda rows: rows["a"], {}, "it is a function"),
        (booster, {}, "LightGBM Booster"),
        (linear, {"predictions": "b"}, "known only by its scores"),
        (clone(linear).fit(X, y - X["a"] + 2 * X["noise"]), {}, "quite another model"),
        (linear, {"train": table}, "Drop one"),
        (linear, {"cv": RepeatedKFold(n_repeats=2)}, "holds a row out twice"),
        (linear, {"cv": GroupKFold()}, "--id"),
        (linear, {"cv": 241}, "fewer folds"),
        (linear, {"cv": "five"}, "number of folds"),
    ]:
        with pytest.raises(InputError, match=words):
            scored("rmse", model, table, "y", **settings)


def test_a_frozen_model_has_seen_every_fold(table, X):
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator(LogisticRegression().fit(X, table["event"]))
    with pytest.raises(InputError, match="frozen"):
        scored("auc", CalibratedClassifierCV(frozen).fit(X, table["event"]), table, "event")
