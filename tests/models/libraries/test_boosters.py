"""The boosters' tasks, categories and subclasses, and models for other jobs."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest, StackingRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reportgen.errors import InputError
from reportgen.models.libraries import describe_model
from tests.samples import loans, predicted, read, save

TABLE = loans(300)
ROWS, VALUE = TABLE[["loan amount", "rate"]], TABLE["y"].to_numpy()
HIGH = (VALUE > 8) * 1
CAT = {"iterations": 8, "verbose": False, "allow_writing_files": False, "thread_count": 1}
LIGHT = {"n_estimators": 8, "n_jobs": 1, "verbose": -1}
EXTREME = {"n_estimators": 4, "n_jobs": 1}


@pytest.mark.parametrize("loss", ["Focal:focal_alpha=0.3;focal_gamma=1", "CrossEntropy", "MultiClass"])
def test_a_plain_catboost_classifies_whatever_its_loss(loss):
    model = catboost.CatBoost(CAT | {"loss_function": loss}).fit(ROWS, HIGH)
    np.testing.assert_allclose(predicted(read(model, ROWS, HIGH)), model.predict(ROWS, "Probability")[:, 1])
    np.testing.assert_array_equal(describe_model(model, "m").decide(ROWS), model.predict(ROWS, "Class").ravel())


@pytest.mark.parametrize(
    ("loss", "target", "scale"),
    [("RMSE", VALUE, "RawFormulaVal"), ("Poisson", VALUE, "Exponent"), ("Logloss", HIGH, "Probability")],
)
def test_a_sum_of_catboost_models(loss, target, scale):
    settings = CAT | {"loss_function": loss, "learning_rate": 0.3}
    parts = [catboost.CatBoost(settings | {"random_seed": seed}).fit(ROWS, target) for seed in (1, 2)]
    model = catboost.sum_models(parts, [0.4, 0.6])
    subject = read(model, ROWS, target)
    np.testing.assert_allclose(predicted(subject), model.predict(ROWS, scale).reshape(300, -1)[:, -1])
    assert subject.models[0].info.engine == "trees"


def logistic(target, raw):
    probability = 1 / (1 + np.exp(-raw))
    return probability - target, probability * (1 - probability)


def test_the_raw_scores_of_a_custom_objective_are_not_audited_as_a_regression():
    extreme = xgboost.train({}, xgboost.DMatrix(ROWS, HIGH), 5, obj=lambda raw, _: logistic(HIGH, raw))
    light = lightgbm.LGBMClassifier(objective=logistic, **LIGHT).fit(ROWS, HIGH)
    with pytest.raises(InputError, match="probabilities"):
        read(light, ROWS, HIGH)
    for model in extreme, light.booster_:
        subject = read(model, ROWS, HIGH)
        assert subject.task.info.has_classes and subject.models[0].info.only_ranks


class Hazards(Ridge):
    def predict_survival_function(self, rows):
        return np.exp(-np.exp(self.predict(rows)))


OTHER_JOBS = [
    ("ranking", lambda: xgboost.XGBRanker(**EXTREME).fit(ROWS, HIGH, group=[150, 150]).get_booster()),
    ("ranking", lambda: lightgbm.LGBMRanker(**LIGHT).fit(ROWS, HIGH, group=[150, 150]).booster_),
    ("ranking", lambda: make_pipeline(lightgbm.LGBMRanker(**LIGHT).fit(ROWS, HIGH, group=[150, 150]))),
    (
        "ranking",
        lambda: catboost.CatBoost(CAT | {"loss_function": "YetiRank"}).fit(ROWS, HIGH, group_id=np.arange(300) // 9),
    ),
    (
        "survival",
        lambda: make_pipeline(StandardScaler(), xgboost.XGBRegressor(objective="survival:cox", **EXTREME)).fit(
            ROWS, VALUE
        ),
    ),
    ("survival", lambda: catboost.CatBoostRegressor(loss_function="Cox", **CAT).fit(ROWS, VALUE)),
    ("survival", lambda: smf.phreg("y ~ rate", TABLE).fit()),
    ("survival", lambda: make_pipeline(StandardScaler(), Hazards()).fit(ROWS, VALUE)),
    ("outlier detection", lambda: IsolationForest(n_estimators=2).fit(ROWS)),
    ("clustering", lambda: KMeans(2).fit(ROWS)),
]


@pytest.mark.parametrize(("job", "fit"), OTHER_JOBS)
def test_a_model_for_another_job_is_refused_by_name(job, fit):
    with pytest.raises(InputError, match=f"is a model for {job}"):
        read(fit(), ROWS, VALUE, task="regression")


@pytest.mark.parametrize(
    ("base", "settings"),
    [(lightgbm.LGBMClassifier, LIGHT), (xgboost.XGBClassifier, EXTREME), (catboost.CatBoostClassifier, CAT)],
)
def test_a_subclass_answers_with_its_own_methods(base, settings):
    class Shrunk(base):
        def predict_proba(self, rows):
            return 0.1 + 0.8 * base.predict_proba(self, rows)

        def predict(self, rows):
            return (rows["rate"].to_numpy() > 3) * 1

    model = Shrunk(**settings).fit(ROWS, HIGH)
    np.testing.assert_allclose(predicted(read(model.predict_proba, ROWS, HIGH)), model.predict_proba(ROWS)[:, 1])
    np.testing.assert_array_equal(describe_model(model.predict_proba, "m").decide(ROWS), ROWS["rate"] > 3)


@pytest.mark.skipif(not hasattr(xgboost.Booster, "get_categories"), reason="XGBoost keeps levels from 3.1 on")
@pytest.mark.parametrize("width", ["int8", "int16", "int32", "uint8", "uint32", "Int32"])
def test_xgboost_levels_of_any_width(tmp_path, width):
    rows = ROWS.assign(band=pd.Series(VALUE // 3 * 7).astype(width).astype("category"))
    model = xgboost.XGBRegressor(enable_categorical=True, **EXTREME).fit(rows, VALUE)
    for data in rows, save(rows, tmp_path / "test.csv"):
        np.testing.assert_allclose(predicted(read(model, data, VALUE)), model.predict(rows), rtol=1e-6)


@pytest.mark.parametrize("declared", ["auto", ["weekday"]])
@pytest.mark.parametrize("first", [0, 1, 10])
def test_lightgbm_with_an_ordered_category_among_whole_numbers_and_flags(tmp_path, first, declared):
    rng = np.random.default_rng(first)
    grade, weekday, flag = rng.integers(0, 5, 300), rng.integers(1, 6, 300), rng.integers(0, 2, 300)
    rows = pd.DataFrame({"flag": flag, "visits": rng.integers(0, 5, 300), "grade": grade + first, "weekday": weekday})
    rows["grade"] = pd.Categorical(rows["grade"], ordered=True)
    target = grade + 3 * (weekday % 2) + flag + rows["visits"].to_numpy()
    for columns in rows, rows.iloc[:, ::-1]:
        model = lightgbm.LGBMRegressor(min_data_per_group=5, **LIGHT).fit(columns, target, categorical_feature=declared)
        for data in rows, save(rows, tmp_path / "test.csv"):
            np.testing.assert_allclose(predicted(read(model, data, target)), model.predict(columns))


@pytest.mark.parametrize("ensemble", [VotingRegressor, StackingRegressor])
@pytest.mark.parametrize("step", [1, -1])
def test_an_ensemble_with_lightgbm_and_a_space_in_a_name(ensemble, step):
    model = ensemble([("linear", Ridge()), ("trees", lightgbm.LGBMRegressor(**LIGHT))][::step]).fit(ROWS, VALUE)
    for each in model, make_pipeline(model):
        np.testing.assert_allclose(predicted(read(each, ROWS, VALUE)), model.predict(ROWS))
