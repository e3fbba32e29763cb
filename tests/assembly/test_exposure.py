"""Rates under an exposure. Each library's own prediction with the real offset is the truth."""

from functools import cache

import catboost
import glum
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reportgen
from reportgen import InputError
from tests.samples import predicted, read

rng = np.random.default_rng(0)
X = pd.DataFrame({"age": rng.normal(size=4000), "power": rng.normal(size=4000)})
YEARS, RATE = rng.uniform(0.05, 1, 4000), 0.2 * np.exp(0.5 * X["age"].to_numpy())
LOG, CLAIMS = np.log(YEARS), rng.poisson(RATE * YEARS)
TABLE = X.assign(zone=pd.Categorical(rng.choice(list("abc"), 4000)), years=YEARS, claims=CLAIMS)
ZONED, POISSON = TABLE[["zone", "age"]], sm.families.Poisson()
TREES = {"n_estimators": 25, "max_depth": 2, "learning_rate": 0.4}


@cache
def fit(name):
    """A model that was fitted with the offset, and the totals that its library predicts."""
    match name:
        case "statsmodels formula":
            model = smf.glm("claims ~ bs(age, 4) + zone", TABLE, family=POISSON, exposure=YEARS).fit()
            return model, model.predict(TABLE, exposure=YEARS)
        case "statsmodels matrix":
            model = sm.NegativeBinomial(CLAIMS, sm.add_constant(X), offset=LOG).fit(disp=0)
            return model, model.predict(sm.add_constant(X), offset=LOG)
        case "glum":
            model = glum.GeneralizedLinearRegressor(family="poisson", alpha=1e-4).fit(ZONED, CLAIMS, offset=LOG)
            return model, model.predict(ZONED, offset=LOG)
        case "glum formula":
            model = glum.GeneralizedLinearRegressor(family="poisson", alpha=1e-4, formula="claims ~ age + C(zone)")
            return model.fit(TABLE, offset=LOG), model.predict(TABLE, offset=LOG)
        case "lightgbm":
            model = lightgbm.LGBMRegressor(objective="poisson", verbose=-1, n_jobs=1, **TREES)
            return model.fit(X, CLAIMS, init_score=LOG), np.exp(model.predict(X, raw_score=True) + LOG)
        case "xgboost":
            model = xgboost.XGBRegressor(objective="count:poisson", monotone_constraints={"age": 1}, n_jobs=1, **TREES)
            return model.fit(X, CLAIMS, base_margin=LOG), model.predict(X, base_margin=LOG)
        case "xgboost booster":
            rows = xgboost.DMatrix(X, CLAIMS, base_margin=LOG)
            model = xgboost.train({"objective": "reg:tweedie", "max_depth": 2, "nthread": 1}, rows, 25)
            return model, model.predict(rows)
        case "xgboost pipeline":
            model = make_pipeline(StandardScaler(), xgboost.XGBRegressor(objective="count:poisson", n_jobs=1, **TREES))
            return model.fit(X, CLAIMS, xgbregressor__base_margin=LOG), model.predict(X, base_margin=LOG)
        case "catboost":
            rows = catboost.Pool(X, CLAIMS, baseline=LOG)
            model = catboost.CatBoostRegressor(
                loss_function="Poisson", verbose=0, thread_count=1, allow_writing_files=False, **TREES
            )
            return model.fit(rows), model.predict(rows)
    model = PoissonRegressor(alpha=0, tol=1e-8).fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    return model, sm.GLM(CLAIMS, sm.add_constant(X), POISSON, offset=LOG).fit().predict()


def audit(models, table=TABLE, target="claims", **settings):
    return reportgen.audit(models, table, target, only=["performance"], jobs=1, **{"exposure": "years"} | settings)


LINEAR = ["statsmodels formula", "statsmodels matrix", "glum", "glum formula", "scikit-learn"]
BOOSTERS = ["lightgbm", "xgboost", "xgboost booster", "xgboost pipeline", "catboost"]


@pytest.mark.parametrize("name", LINEAR + BOOSTERS)
def test_the_rate_is_the_librarys_total_over_the_exposure(name):
    model, totals = fit(name)
    subject = read({"m": model}, TABLE, "claims", exposure="years", offset=["m"])
    np.testing.assert_allclose(predicted(subject, "m") * YEARS, totals, rtol=2e-5)
    assert subject.models[0].info.engine == ("additive" if name in LINEAR else "trees")


def test_the_users_booster_is_left_alone_and_its_file_gives_the_same(tmp_path):
    model, totals = fit("xgboost")
    before = model.predict(X)
    model.save_model(tmp_path / "m.json")
    subject = read({"m": model, "file": tmp_path / "m.json"}, TABLE, "claims", exposure="years", offset=["m", "file"])
    np.testing.assert_allclose(predicted(subject, "file") * YEARS, totals, rtol=2e-5)
    assert (model.predict(X) == before).all()


@pytest.mark.parametrize("formula", [None, "claims ~ zone + `engine power` + C(doors)"])
def test_glum_reads_its_columns_from_a_text_file(formula, tmp_path):
    table = TABLE.rename(columns={"power": "engine power"}).assign(doors=X.index % 3 + 3)
    rows, outcome = (
        (table, None) if formula else (table[["doors", "engine power", "zone"]].astype({"doors": "category"}), CLAIMS)
    )
    model = glum.GeneralizedLinearRegressor(family="poisson", alpha=1e-4, formula=formula).fit(
        rows, outcome, offset=LOG
    )
    table.to_csv(tmp_path / "test.csv", index=False)
    subject = read(model, tmp_path / "test.csv", "claims", exposure="years")
    np.testing.assert_allclose(predicted(subject) * YEARS, model.predict(rows, offset=LOG))
    assert subject.models[0].info.engine == "additive"


def test_statsmodels_tells_of_its_offset():
    model, totals = fit("statsmodels formula")
    np.testing.assert_allclose(predicted(read(model, TABLE, "claims", exposure="years")) * YEARS, totals)
    monthly = smf.glm("claims ~ age", TABLE, family=POISSON, exposure=12 * YEARS).fit()
    with pytest.raises(InputError, match="other than the logarithm of 'years'"):
        audit(monthly)
    with pytest.raises(InputError, match="no logarithmic link"):
        audit(smf.glm("claims ~ age", TABLE, offset=YEARS).fit())


def test_a_formula_with_an_interaction_is_a_sum_of_terms():
    model = smf.glm("claims ~ age * zone", TABLE, family=POISSON, exposure=YEARS).fit()
    (info,) = audit(model).record.models
    assert info.engine == "additive"


@pytest.mark.parametrize("name", [*BOOSTERS, "glum"])
def test_a_lost_offset_is_asked_about(name):
    with pytest.raises(InputError, match="Was it fitted with an offset"):
        audit(fit(name)[0], exposure=None)
    assert audit(fit(name)[0], exposure=None, task="regression").record.task.headline == "deviance"


def test_a_booster_that_shows_no_offset_is_judged_as_it_is():
    model = lightgbm.LGBMRegressor(objective="poisson", verbose=-1, n_jobs=1, **TREES).fit(X, 3 * CLAIMS)
    found = audit(model, exposure=None).tables["metrics"].set_index("metric")["value"]
    assert found["actual_to_expected"] == pytest.approx(1 / 3, rel=0.05)


def test_xgboost_is_held_to_what_the_data_show():
    with pytest.raises(InputError, match="name it in the setting offset"):
        audit(fit("xgboost")[0])
    of_rates = xgboost.XGBRegressor(objective="count:poisson", n_jobs=1, **TREES)
    of_rates.fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    assert "does not record a base_margin" in audit(of_rates).record.models[0].notes[0]
    with pytest.raises(InputError, match="drop it from the setting offset"):
        audit({"m": of_rates}, offset=["m"])


def test_an_offset_with_a_base_rate_in_it():
    model = lightgbm.LGBMRegressor(objective="poisson", verbose=-1, n_jobs=1, **TREES)
    with pytest.raises(InputError, match="such as a base rate"):
        audit({"m": model.fit(X, CLAIMS, init_score=LOG + np.log(0.2))}, offset=["m"])


def test_totals_are_told_from_a_rate_that_is_as_far_off():
    with pytest.raises(InputError, match="seem to be totals"):
        audit(None, predictions={"m": RATE * YEARS})
    logged = TABLE.assign(log_years=LOG)
    with pytest.raises(InputError, match="seem to be totals"):
        audit(PoissonRegressor(alpha=0).fit(logged[["age", "log_years"]], CLAIMS), logged)
    assert audit(None, predictions={"m": RATE * YEARS.mean()}).record.task.objective == "poisson"


def test_a_high_rate_of_rare_claims_is_not_taken_for_a_logarithm():
    rate = 0.02 * np.exp(X["age"].to_numpy())
    table = TABLE.assign(claims=np.random.default_rng(23).poisson(rate * YEARS), high=2 * rate)
    for given in {}, {"table": table.eval("claims = claims / years"), "exposure": None, "weight": "years"}:
        found = audit(None, predictions="high", objective="poisson", **{"table": table} | given).tables["metrics"]
        assert found.set_index("metric")["value"]["actual_to_expected"] == pytest.approx(0.5, abs=0.15)


def test_a_rate_may_depend_on_the_exposure():
    model = PoissonRegressor(alpha=0).fit(TABLE[["age", "years"]], CLAIMS / YEARS, sample_weight=YEARS)
    subject = read(model, TABLE, "claims", exposure="years")
    np.testing.assert_allclose(predicted(subject), model.predict(TABLE[["age", "years"]]))


def test_weights_multiply_and_rows_without_exposure_are_counted():
    table = TABLE.assign(years=np.where(X.index < 50, 0, YEARS), share=rng.uniform(1, 2, 4000), rate=RATE)
    report, kept = audit(None, table, predictions="rate", weight="share", train=table[:900]), table[50:]
    found = report.tables["metrics"].query("metric == 'deviance'").set_index("split")["value"]
    for split, rows in ("test", kept), ("train", kept[:850]):
        weights = rows["years"] * rows["share"]
        truth = mean_poisson_deviance(rows["claims"] / rows["years"], rows["rate"], sample_weight=weights)
        assert found[split] == pytest.approx(truth)
    said = f"50 rows with an exposure of 0; claims is not 0 in {np.count_nonzero(CLAIMS[:50])} of them"
    assert any(said in note for note in report.record.notes)


def test_the_hash_of_the_outcomes_covers_the_exposure():
    longer = TABLE.assign(years=np.where(CLAIMS == 0, 1.01, 1) * YEARS)
    assert len({audit(fit("glum")[0], each).record.provenance.outcomes for each in (TABLE, longer)}) == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"table": TABLE.assign(years=YEARS - 0.1)}, "is negative"),
        ({"table": TABLE.assign(years=TABLE["years"].shift())}, "is no exposure"),
        ({"table": TABLE.assign(claims=CLAIMS / YEARS)}, "already a rate"),
        ({"train": TABLE.drop(columns="years")}, "which --exposure names"),
        ({"weight": "years"}, "twice"),
        ({"target_transform": "log1p"}, "own units"),
        ({"offset": ["gml"]}, "no model here"),
        ({"offset": ["line"]}, "logarithmic link"),
        ({"offset": ["glm"], "exposure": None}, "needs --exposure"),
        ({"require": {"no_worse_than": [{"model": "line", "margin": 0.01}]}}, "names no metric"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        audit({"glm": fit("scikit-learn")[0], "line": LinearRegression().fit(X, 0 * RATE + 0.2)}, **given)
