"""What each library's models say that they were fitted for, and the yardstick that follows."""

import catboost
import glum
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn import ensemble, linear_model, metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import reportgen
from reportgen.models.opening.files import open_model

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
y = 1.0 + rng.poisson(np.exp(X["a"]))
TABLE = X.assign(y=y)
POISSON, UPPER = linear_model.PoissonRegressor(), linear_model.QuantileRegressor(quantile=0.8, alpha=0)


def objective(model):
    return open_model("m", model, trust=False)[0].objective


def audit(models, table=TABLE, **settings):
    return reportgen.audit(models, table, "y", only=["performance"], jobs=1, **settings)


def light(**options):
    return lightgbm.LGBMRegressor(n_estimators=2, verbose=-1, n_jobs=1, **options)


def extreme(**options):
    return xgboost.XGBRegressor(n_estimators=2, n_jobs=1, **options)


def cat(loss):
    return catboost.CatBoostRegressor(2, loss_function=loss, verbose=0, thread_count=1, allow_writing_files=False)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (POISSON, "poisson"),
        (linear_model.GammaRegressor(), "gamma"),
        (linear_model.TweedieRegressor(power=1.5), "tweedie:1.5"),
        (linear_model.TweedieRegressor(power=1), "poisson"),
        (linear_model.TweedieRegressor(power=0), "squared"),
        (linear_model.HuberRegressor(), "squared"),
        (UPPER, "quantile:0.8"),
        (ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=2), "gamma"),
        (ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=0.1, max_iter=2), "quantile:0.1"),
        (ensemble.GradientBoostingRegressor(loss="quantile", alpha=0.7, n_estimators=2), "quantile:0.7"),
        (ensemble.GradientBoostingRegressor(loss="huber", n_estimators=2), "squared"),
        (ensemble.RandomForestRegressor(2, criterion="poisson"), "poisson"),
        (ensemble.BaggingRegressor(DecisionTreeRegressor(criterion="poisson"), 2), "poisson"),
        (ensemble.VotingRegressor([("a", POISSON), ("b", light(objective="poisson"))]), "poisson"),
        (ensemble.VotingRegressor([("a", POISSON), ("b", linear_model.Ridge())]), "squared"),
        (ensemble.StackingRegressor([("a", linear_model.Ridge()), ("b", UPPER)], POISSON, cv=2), "poisson"),
        (GridSearchCV(make_pipeline(StandardScaler(), POISSON), {}, cv=2), "poisson"),
        (TransformedTargetRegressor(POISSON, func=np.log1p, inverse_func=np.expm1), "squared"),
        (TransformedTargetRegressor(POISSON, transformer=MaxAbsScaler()), "poisson"),
        (TransformedTargetRegressor(UPPER, func=np.log, inverse_func=np.exp), "quantile:0.8"),
        (TransformedTargetRegressor(UPPER, func=np.negative, inverse_func=np.negative), "quantile:0.2"),
        (DummyRegressor(), None),
        (glum.GeneralizedLinearRegressor(family="tweedie(1.3)"), "tweedie:1.3"),
        (glum.GeneralizedLinearRegressor(family="negative.binomial"), "poisson"),
        (glum.GeneralizedLinearRegressor(), "squared"),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_estimators(model, expected):
    assert objective(model.fit(X, y)) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (light(objective="tweedie", tweedie_variance_power=1.3), "tweedie:1.3"),
        (light(objective="quantile", alpha=0.25), "quantile:0.25"),
        (light(objective="l1"), "squared"),
        (extreme(objective="count:poisson"), "poisson"),
        (extreme(objective="reg:tweedie", tweedie_variance_power=1.3), "tweedie:1.3"),
        (extreme(objective="reg:quantileerror", quantile_alpha=0.9), "quantile:0.9"),
        (extreme(objective="reg:pseudohubererror"), "squared"),
        (cat("Tweedie:variance_power=1.3"), "tweedie:1.3"),
        (cat("Quantile"), "quantile:0.5"),
        (cat("MAE"), "squared"),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_boosters_and_their_files(model, expected, tmp_path):
    model.fit(X, y)
    getattr(model, "booster_", model).save_model(str(tmp_path / "m.json"))
    assert objective(model) == objective(tmp_path / "m.json") == expected


def test_statsmodels():
    families = sm.families.Gamma(sm.families.links.Log()), sm.families.Tweedie(var_power=1.4), sm.families.Gaussian()
    found = [objective(smf.glm("y ~ a", TABLE, family=family).fit()) for family in families]
    assert found == ["gamma", "tweedie:1.4", "squared"]
    assert objective(smf.negativebinomial("y ~ a", TABLE).fit(disp=0)) == "poisson"
    assert objective(smf.quantreg("y ~ a", TABLE).fit(q=0.3)) == "quantile:0.3"


def test_a_model_that_does_not_tell_takes_the_others_objective():
    report = audit({"glm": POISSON.fit(X, y), "f": lambda rows: 1 + np.exp(rows["a"])})
    found = report.tables["metrics"].query("model == 'f' and metric == 'deviance'")["value"].item()
    assert found == pytest.approx(metrics.mean_poisson_deviance(y, 1 + np.exp(X["a"])))
    assert not report.record.notes


def test_objectives_that_differ():
    models = {"glm": POISSON.fit(X, y), "tree": DecisionTreeRegressor(max_depth=2).fit(X, y)}
    record = audit(models).record
    assert record.task.headline == "rmse"
    assert "--objective" in record.notes[0]
    assert audit(models, candidate="glm").record.task.objective == "poisson"
    assert audit(models, objective="gamma").record.task.objective == "gamma"


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"table": TABLE.assign(y=y - 1)}, "y is too low"),
        ({"predictions": {"line": 2 + 1.5 * X["a"]}}, "line predicts 0 or less"),
        ({"table": TABLE.assign(y=np.exp(y)), "target_transform": "log"}, "own units"),
    ],
)
def test_rows_without_a_deviance(more, cause):
    model = linear_model.GammaRegressor().fit(X, y)
    record = audit(model, **more).record
    assert record.task.headline == "rmse"
    assert cause in record.notes[0]
    for insisting in {"objective": "gamma"}, {"require": {"min": {"d2": 0.1}}}:
        with pytest.raises(reportgen.InputError, match=cause):
            audit(model, **insisting, **more)


def test_a_count_that_never_passes_one_is_still_a_count():
    table = TABLE.assign(y=(y > 2) * 1)
    model = light(objective="poisson").fit(X, table["y"])
    assert audit(model, table).record.task.objective == "poisson"
    assert audit(model, table, task="classification").record.task.headline == "auc"
    with pytest.raises(reportgen.InputError, match="--objective is for a regression"):
        audit(model, table, task="classification", objective="poisson")


@pytest.mark.parametrize(
    "model", [extreme(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), cat("MultiQuantile:alpha=0.1,0.9")]
)
def test_one_of_several_quantiles(model):
    with pytest.raises(reportgen.InputError, match=r"quantile:0\.1 and quantile:0\.9"):
        audit(model.fit(X, y))
    found = audit(model, objective="quantile:0.90").tables["metrics"].set_index("metric")["value"]
    assert found["pinball"] == pytest.approx(metrics.mean_pinball_loss(y, model.predict(X)[:, 1], alpha=0.9))
