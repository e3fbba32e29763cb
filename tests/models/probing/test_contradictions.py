"""Where a model shows that something was lost it is asked rightly or refused, and otherwise it is left alone."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from reportgen.errors import InputError
from reportgen.models.libraries import describe_model
from tests.samples import predicted, read


def households(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": rng.normal(3000, 500, rows),
            "children": rng.poisson(1.0, rows).astype(float),
            "debt": rng.exponential(20, rows) * (rng.random(rows) < 0.6),
            "urban": (rng.random(rows) < 0.4) * 1.0,
        }
    )
    spent = table @ [0.004, 1, -0.05, 2] + 2 * (table["debt"] == 0) + rng.normal(0, 0.5, rows)
    return table, spent.to_numpy()


(TRAIN, SPENT), (TEST, OBSERVED) = households(), households(seed=1)


def trees(**settings):
    return xgboost.XGBRegressor(n_estimators=15, max_depth=4, n_jobs=1, **settings)


NAMELESS = {
    "scaler": lambda: make_pipeline(StandardScaler(), Ridge()),
    "imputer and range": lambda: make_pipeline(SimpleImputer(), MinMaxScaler(), Ridge()),
    "by position": lambda: make_pipeline(make_column_transformer((StandardScaler(), [2, 0, 1, 3])), Ridge()),
    "forest": lambda: RandomForestRegressor(5, max_depth=6, random_state=0),
    "histogram": lambda: HistGradientBoostingRegressor(max_iter=15),
    "lightgbm": lambda: lightgbm.LGBMRegressor(n_estimators=15, verbose=-1, n_jobs=1),
    "xgboost": trees,
    "catboost": lambda: catboost.CatBoostRegressor(15, verbose=False, allow_writing_files=False, thread_count=1),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("name", NAMELESS)
def test_a_nameless_model_is_refused_on_another_order_but_not_on_drift_or_other_units(name):
    model = NAMELESS[name]().fit(TRAIN.to_numpy(), SPENT)
    with pytest.raises(InputError, match=r"another order.*given 'debt' and 'income'.*of 'income' and 'debt'"):
        read(model, TEST[["debt", "children", "income", "urban"]], OBSERVED)
    for rows in TEST, TEST.assign(income=TEST["income"] + 900, debt=TEST["debt"] * 2), TEST.eval("debt = debt * 150"):
        subject = read(model, rows, OBSERVED, task="regression")
        np.testing.assert_allclose(predicted(subject), model.predict(rows.to_numpy()), rtol=1e-6)


def test_the_order_of_a_classifier_and_of_a_design_matrix():
    classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(TRAIN.to_numpy(), SPENT > 14)
    linear = sm.OLS(SPENT, sm.add_constant(TRAIN.to_numpy())).fit()
    for model, target in (classifier, OBSERVED > 14), (linear, OBSERVED):
        with pytest.raises(InputError, match="another order"):
            read(model, TEST.iloc[:, ::-1], target)
        assert read(model, TEST.iloc[:, ::-1], target, features=list(TEST)).models[0].info.features == tuple(TEST)


@pytest.mark.parametrize("columns", [list(TRAIN), ["income", "urban"]])
@pytest.mark.parametrize("method", ["hist", "exact"])
def test_xgboost_fitted_on_sparse_rows_is_refused_a_table(columns, method):
    rows = sparse.csr_matrix(TRAIN[columns])
    model = trees(tree_method=method).fit(rows, SPENT)
    for each in model, model.get_booster(), make_pipeline(MaxAbsScaler(), trees()).fit(rows, SPENT):
        with pytest.raises(InputError, match="fitted on a sparse matrix"):
            read(each, TEST[columns], OBSERVED)
    own = model.predict(sparse.csr_matrix(TEST[columns]))
    np.testing.assert_allclose(predicted(read(model, TEST[columns].replace(0, np.nan), OBSERVED)), own)
    np.testing.assert_allclose(describe_model(model.get_booster(), "m").predict(sparse.coo_array(TEST[columns])), own)


def test_a_marker_that_the_booster_does_not_keep():
    train, test = (rows.assign(income=rows["income"].mask(rows["income"] > 3300, -999)) for rows in (TRAIN, TEST))
    model = trees(missing=-999).fit(train, SPENT)
    np.testing.assert_allclose(predicted(read(model, test, OBSERVED)), model.predict(test))
    with pytest.raises(InputError, match="missing=-999"):
        read(model.get_booster(), test, OBSERVED)


@pytest.mark.parametrize("columns", [["income"], ["debt"], list(TRAIN)])
def test_missing_values_in_training_alone_are_no_sign_of_sparse_rows(columns):
    lost = (np.random.default_rng(2).random(TRAIN.shape) < 0.2) & TRAIN.columns.isin(columns)
    model = trees().fit(TRAIN.mask(lost), SPENT)
    np.testing.assert_allclose(predicted(read(model.get_booster(), TEST, OBSERVED)), model.predict(TEST))


def stopped(rounds, rate):
    rows, target = households(seed=2)
    watched = {"evals": [(xgboost.DMatrix(rows, target), "later")], "early_stopping_rounds": 8}
    settings = {"eta": rate, "nthread": 1}
    return xgboost.train(settings, xgboost.DMatrix(TRAIN, SPENT), rounds, verbose_eval=False, **watched)


@pytest.mark.parametrize(("first", "rate", "rows"), [(8, 0.05, (TRAIN, SPENT)), (200, 0.5, households(900, 3))])
def test_a_best_round_is_out_of_date_once_training_has_gone_on(first, rate, rows):
    booster = xgboost.train({"eta": rate, "nthread": 1}, xgboost.DMatrix(*rows), 40, xgb_model=stopped(first, rate))
    assert booster.best_iteration + 40 < booster.num_boosted_rounds()
    subject = read(booster, TEST, OBSERVED)
    np.testing.assert_allclose(predicted(subject), booster.predict(xgboost.DMatrix(TEST)), rtol=1e-5)
    assert "training after its best round" in subject.models[0].info.notes[0]
    assert subject.models[0].info.parameters["rounds"] == str(booster.num_boosted_rounds())


def test_a_wrapper_that_was_trained_on_gives_its_own_predictions():
    model = trees().fit(TRAIN, SPENT, xgb_model=stopped(8, 0.05))
    np.testing.assert_allclose(predicted(read(model, TEST, OBSERVED)), model.predict(TEST), rtol=1e-5)


@pytest.mark.parametrize(("rows", "target"), [(TEST, OBSERVED), (TRAIN, SPENT)])
def test_a_file_that_stopped_early_is_explained_by_the_rounds_that_score_it(tmp_path, rows, target):
    (booster := stopped(200, 0.5)).save_model(tmp_path / "model.ubj")

    def own(values, rounds=booster.best_iteration + 1):
        return booster.predict(xgboost.DMatrix(values, feature_names=list(TRAIN)), iteration_range=(0, rounds))

    subject = read(tmp_path / "model.ubj", rows, target)
    engine, some = subject.models[0].engine, np.ascontiguousarray(subject.test.rows[:20])
    assert np.abs(own(some) - own(some, 0)).max() > 0.01
    np.testing.assert_allclose(predicted(subject)[:20], own(some), rtol=1e-5)
    parts = engine.shapley(some[:5], some[5:], np.ones(15), [(0,), (1,), (2,), (3,)], 0).values
    np.testing.assert_allclose(parts.sum(axis=(1, 2)), own(some[:5]) - own(some[5:]).mean(), atol=1e-4)
