"""Sums of terms from interpret, pygam, statsmodels and glum: read as they predict, and served as brute force does."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.miscmodels.ordinal_model import OrderedModel

from reportgen import audit
from reportgen.errors import InputError
from reportgen.models.libraries import describe_model
from tests.engines.models import assert_answers_like_the_model
from tests.samples import predicted, read, save

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.uniform(-2, 2, 300), "b": RNG.uniform(0, 3, 300), "code": RNG.integers(1, 4, 300)})
TABLE = TABLE.assign(town=RNG.choice(["x", "y", "z"], 300).astype(object), flag=RNG.random(300) < 0.3)
SIGNAL = np.sin(TABLE["a"]) * TABLE["b"] / 2 + (TABLE["town"] == "y") - TABLE["code"] / 4 + RNG.normal(0, 0.7, 300)
TARGETS = {
    "number": SIGNAL,
    "count": pd.Series(RNG.poisson(np.exp(SIGNAL))),
    "event": (SIGNAL > 0).astype(int),
    "word": pd.Series(np.where(SIGNAL > 0, "yes", "no"), dtype=object),
    "grade": pd.Series(np.digitize(SIGNAL, [-0.5, 0.5])),
}
NUMBERS, SMOOTHED = TABLE[["a", "b", "code"]], TABLE[["a", "b"]]
TERMS = "y ~ bs(a, df=4) * town + b * C(code) + flag"
QUICK = {"outer_bags": 1, "max_rounds": 20, "smoothing_rounds": 5, "interaction_smoothing_rounds": 5, "n_jobs": 1}


def served(model, table, target, engine, expected, **settings):
    """Returns the model as it was read."""
    subject = read(model, table, TARGETS[target].rename("y"), **settings)
    np.testing.assert_allclose(predicted(subject), expected, rtol=1e-12, atol=1e-14)
    (own,) = subject.models
    assert own.engine.name == engine, own.info.notes
    assert_answers_like_the_model(own.engine, own.engine.predict, subject.test.rows, has_unread=False)
    return own


def smoother():
    return BSplines(SMOOTHED, df=[5, 4], degree=[3, 3])


@pytest.mark.parametrize(
    ("target", "fit"),
    [
        ("number", lambda table: smf.ols(TERMS, table).fit()),
        ("number", lambda table: smf.mixedlm("y ~ a * b", table, groups="town").fit()),
        ("count", lambda table: smf.negativebinomial(TERMS, table).fit(disp=0)),
        ("event", lambda table: smf.logit(TERMS, table).fit(disp=0)),
        ("event", lambda table: sm.Probit(table["y"], sm.add_constant(NUMBERS)).fit(disp=0)),
        ("grade", lambda table: smf.mnlogit("y ~ a * b + town", table).fit(disp=0)),
        ("grade", lambda table: OrderedModel(table["y"], NUMBERS).fit(method="bfgs", disp=0)),
    ],
)
def test_statsmodels(target, fit):
    results = fit(TABLE.assign(y=TARGETS[target]))
    served(results, TABLE, target, "additive", results.predict())


@pytest.mark.parametrize("link", [sm.families.links.Logit(), sm.families.links.CLogLog()])
def test_a_binomial_model_of_words_predicts_the_first(link):
    results = smf.glm("y ~ a + b + town", TABLE.assign(y=TARGETS["word"]), family=sm.families.Binomial(link)).fit()
    served(results, TABLE, "word", "additive", 1 - results.predict())


@pytest.mark.parametrize(
    "make",
    [
        lambda y: GLMGam(y, smoother=smoother(), alpha=[1, 1]),
        lambda y: GLMGam(y, sm.add_constant(TABLE[["code"]]), smoother=smoother(), alpha=[1, 1]),
        lambda y: GLMGam.from_formula("y ~ town + code", TABLE.assign(y=y), smoother=smoother(), alpha=[1, 1]),
    ],
)
def test_penalised_splines_of_statsmodels_are_read_and_refitted(make):
    results = make(SIGNAL).fit()
    served(results, TABLE, "number", "additive", results.fittedvalues)

    folds = np.arange(len(TABLE)) % 2
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in (0, 1)]
    design, penalty, held_out = results.model.exog, results.model.penal.penalty_matrix(), np.empty(len(TABLE))
    for train, test in splits:
        normal = design[train].T @ design[train] + 2 * penalty
        held_out[test] = design[test] @ np.linalg.solve(normal, design[train].T @ SIGNAL.to_numpy()[train])
    report = audit(results, TABLE, SIGNAL.rename("y"), cv=PredefinedSplit(folds), only=["performance"], effort="quick")
    metrics = report.tables["metrics"].query("metric == 'rmse'")
    assert np.isclose(metrics["value"], np.sqrt(np.mean((held_out - SIGNAL) ** 2))).any()


def test_splines_of_unnamed_columns_are_refused():
    results = GLMGam(SIGNAL, smoother=BSplines(SMOOTHED.to_numpy(), df=[5, 4], degree=[3, 3])).fit()
    with pytest.raises(InputError, match="does not name its columns"):
        read(results, TABLE, SIGNAL.rename("y"))


def test_glum_with_an_interaction():
    model = GeneralizedLinearRegressor(family="binomial", formula="y ~ a * b + C(town)", drop_first=True)
    model.fit(TABLE.assign(y=TARGETS["event"]))
    own = served(model, TABLE, "event", "additive", model.predict(TABLE))
    assert (own.engine.has_link, own.engine.is_additive) == (True, False)


@pytest.mark.parametrize(
    ("kind", "target", "objective"),
    [("LinearGAM", "number", "squared"), ("PoissonGAM", "count", "poisson"), ("LogisticGAM", "event", None)],
)
def test_pygam_with_a_tensor_term(kind, target, objective):
    pygam = pytest.importorskip("pygam")
    model = getattr(pygam, kind)(pygam.s(0, 6) + pygam.f(2) + pygam.te(0, 1, n_splines=4))
    model.fit(NUMBERS, TARGETS[target].to_numpy())
    served(model, NUMBERS, target, "additive", model.predict_mu(NUMBERS))
    assert describe_model(model, "gam").objective == objective


@pytest.mark.parametrize("target", ["number", "count", "word", "grade"])
def test_an_ebm_with_pairs_codes_and_missing_values(tmp_path, target):
    glassbox = pytest.importorskip("interpret.glassbox")
    table = TABLE.assign(a=TABLE["a"].mask(TABLE.index % 9 == 0), town=TABLE["town"].mask(TABLE.index % 7 == 0))
    options = QUICK | {"feature_types": [None, None, "nominal", None, None], "interactions": [(0, 1), (3, 0), (2, 4)]}
    if target in ("word", "grade"):
        model = glassbox.ExplainableBoostingClassifier(**options).fit(table, TARGETS[target])
        expected = model.predict_proba(table)[:, 1 if target == "word" else slice(None)]
    else:
        objective = "rmse" if target == "number" else "poisson_deviance"
        model = glassbox.ExplainableBoostingRegressor(**options, objective=objective).fit(table, TARGETS[target])
        expected = model.predict(table)
    own = served(model, save(table, tmp_path / "test.csv"), target, "trees", expected)
    assert own.engine.has_link is (target != "number")
    assert describe_model(model, "ebm").objective == {"number": "squared", "count": "poisson"}.get(target)


def test_an_ebm_that_was_fitted_on_an_array_takes_columns_by_position():
    glassbox = pytest.importorskip("interpret.glassbox")
    model = glassbox.ExplainableBoostingClassifier(**QUICK, interactions=0).fit(NUMBERS.to_numpy(), TARGETS["event"])
    served(model, NUMBERS, "event", "trees", model.predict_proba(NUMBERS.to_numpy())[:, 1])
    served(model.decision_function, NUMBERS, "event", "trees", model.decision_function(NUMBERS.to_numpy()))


def test_the_log_odds_of_a_scorecard():
    optbinning = pytest.importorskip("optbinning")
    card = optbinning.Scorecard(optbinning.BinningProcess(list(SMOOTHED)), LogisticRegression())
    card.fit(SMOOTHED, TARGETS["event"])
    served(card.decision_function, SMOOTHED, "event", "additive", card.decision_function(SMOOTHED))


@pytest.mark.parametrize(("terms", "interacts"), [("a + b", False), ("a * b", True)])
def test_only_a_product_term_interacts_in_the_log_odds(terms, interacts):
    table = TABLE.assign(y=TARGETS["event"])
    report = audit(smf.logit(f"y ~ {terms}", table).fit(disp=0), table, "y", only=["interactions"], effort="quick")
    assert (report.tables["interactions"]["link_size"].item() > 0.01) == interacts
