"""Printed models, against their libraries' own numbers and against the predictions that a reader would work out."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from statsmodels.genmod.families import Gamma

from tests.document.reading import prose
from tests.problems import audit, problem, rows_of, two_classes

NUMBERS = ["x", "z", "count"]


def printed(model, table, target="y", **settings):
    return audit({"model": model}, table, target, **{"only": ["coefficients"]} | settings)


def encoded(final, scaler=StandardScaler, **options):
    steps = make_column_transformer((OneHotEncoder(**options), ["shade"]), (scaler(), NUMBERS))
    return make_pipeline(steps, final)


def fitted(model, table):
    return model.fit(table.drop(columns="y"), table["y"])


def by_hand(terms, table):
    def values(term):
        if term.term == "(intercept)":
            return 1
        return table[term.feature] if pd.isna(term.level) else table[term.feature] == term.level

    return sum(term.coefficient * values(term) for term in terms.itertuples())


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize("drop", [None, "first"])
def test_the_printed_terms_give_the_predictions_in_the_features_own_units(scaler, drop):
    _, table = problem("regression")
    model = fitted(encoded(Ridge(), scaler, drop=drop), table)
    terms = printed(model, table).tables["coefficients"]
    assert len(terms) == 7 - bool(drop)
    np.testing.assert_allclose(by_hand(terms, table), model.predict(table), atol=1e-9)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_log_odds_are_those_of_the_positive_class(positive):
    _, table = problem("binary")
    model = fitted(encoded(LogisticRegression()), table)
    report = printed(model, table, positive=positive)
    log_odds = model.decision_function(table) * (1 if positive == "yes" else -1)
    np.testing.assert_allclose(by_hand(report.tables["coefficients"], table), log_odds, atol=1e-9)
    assert report.tables["linear_models"][["link", "converged"]].to_numpy().tolist() == [["logit", "yes"]]


def test_each_class_has_its_own_terms():
    _, table = problem("multiclass")
    model = fitted(encoded(LogisticRegression()), table)
    terms = printed(model, table).tables["coefficients"]
    for label, raw in zip(model.classes_, model.decision_function(table).T, strict=True):
        np.testing.assert_allclose(by_hand(rows_of(terms, label=label), table), raw, atol=1e-9)


def test_a_base_class_of_zeros_takes_no_digits_from_the_others(tmp_path):
    _, table = problem("multiclass", 600)
    table["y"] = table["y"].map({"a": 0, "b": 1, "c": 2})
    results = smf.mnlogit("y ~ x + z", table).fit(disp=0)
    printed(results, table, profile_classes=[0, 1, 2]).save(tmp_path / "a.html")
    line = re.search(r" z 1 (\S+) (\S+) (\S+)", prose(tmp_path / "a.html").replace("−", "-"))
    assert list(map(float, line.groups())) == pytest.approx([0, *results.params.loc["z"]], abs=0.006)


def test_a_number_keeps_its_slope_where_another_model_takes_it_for_categories():
    _, table = problem("regression")
    table["count"] = table["count"] ** 2
    slope = make_pipeline(StandardScaler(), LinearRegression()).fit(table[["x", "count"]], table["y"])
    models = {"levels": smf.ols("y ~ x + C(count)", table).fit(), "slope": slope}
    terms = audit(models, table, "y", only=["coefficients"]).tables["coefficients"]
    for label, model in models.items():
        own = rows_of(terms, model=label).astype({"level": float})
        np.testing.assert_allclose(by_hand(own, table), model.predict(table[["x", "count"]]))


def test_lines_that_cannot_be_read_alone_are_named(tmp_path):
    _, table = problem("regression")
    table = table.assign(total=table["x"] + table["z"], idle=table["idle"].where(table.index % 7 > 0))
    filled = make_pipeline(SimpleImputer(add_indicator=True), Ridge())
    cases = {
        "Other terms may read x too": smf.ols("y ~ x + I(x**2) + z", table).fit(),
        "A missing number adds its own line": filled.fit(table[["x", "idle"]], table["y"]),
        "so read their lines together": Ridge().fit(table[["x", "z", "total"]], table["y"]),
    }
    for note, model in cases.items():
        printed(model, table, only=["coefficients", "dependence"]).save(tmp_path / "a.html")
        assert [each for each in cases if each in prose(tmp_path / "a.html")] == [note]


def test_a_transform_inside_the_model_becomes_its_link():
    _, table = problem("regression")
    table["y"] = 10 ** (table["y"] / 20)
    model = fitted(TransformedTargetRegressor(encoded(Ridge()), func=np.log10, inverse_func=lambda y: 10**y), table)
    terms = printed(model, table).tables["coefficients"]
    np.testing.assert_allclose(np.exp(by_hand(terms, table)), model.predict(table))


def test_the_page_gives_statsmodels_odds_ratios_errors_and_intervals(tmp_path):
    _, table = problem("binary", 2000)
    table["y"] = (table["y"] == "yes").astype(int)
    results = smf.logit("y ~ x + z * idle + shade", table).fit(disp=0)
    report = printed(results, table)
    terms = report.tables["coefficients"]
    assert terms["term"].tolist() == ["(intercept)", "shade", "shade", "x", "z", "idle", "z:idle"]
    expected = np.column_stack([results.params, results.bse, results.conf_int()])
    np.testing.assert_allclose(terms[["coefficient", "error", "low", "high"]], expected)
    report.save(tmp_path / "a.html")
    ratio, low, high = np.exp(expected[3, [0, 2, 3]])
    stated = f"is x: a rise of 1 multiplies the odds of y = 1 by {ratio:.2f} (95% interval {low:.2f} to {high:.2f})"
    assert stated in prose(tmp_path / "a.html")


def test_no_ratio_is_claimed_for_a_feature_that_also_has_a_curve(tmp_path):
    _, table = problem("binary", 2000)
    table["y"] = (table["y"] == "yes").astype(int)
    printed(smf.logit("y ~ x + I(x**2)", table).fit(disp=0), table).save(tmp_path / "a.html")
    assert "The term that varies most is x." in prose(tmp_path / "a.html")


@pytest.mark.filterwarnings("ignore:The InversePower")
def test_an_inverse_link_keeps_the_librarys_signs():
    _, table = problem("regression")
    table["y"] = np.exp(table["y"] / 20)
    results = smf.glm("y ~ x + z", table, family=Gamma()).fit()
    np.testing.assert_allclose(printed(results, table).tables["coefficients"]["coefficient"], results.params)


@pytest.mark.parametrize("shades", [2, 3])
def test_a_level_that_also_stands_for_missing_values_has_its_line(shades):
    _, table = problem("regression")
    table["shade"] = table["shade"].replace({"red": "blue"} if shades == 2 else {}).where(table.index % 9 > 0)
    flags = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(sparse_output=False))
    steps = make_column_transformer((flags, ["shade"]), ("passthrough", NUMBERS))
    model = fitted(make_pipeline(steps, StandardScaler(), Ridge()), table)
    terms, known = printed(model, table).tables["coefficients"], table.dropna(subset="shade")
    assert sorted(terms["level"].dropna()) == sorted(set(known["shade"]))
    np.testing.assert_allclose(by_hand(terms, known), model.predict(known), atol=1e-9)


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler, RobustScaler, MaxAbsScaler])
def test_a_product_is_in_its_own_units_or_says_that_it_is_not(scaler):
    table = problem("regression")[1][["x", "z", "y"]]
    product = PolynomialFeatures(interaction_only=True, include_bias=False)
    steps = make_column_transformer((make_pipeline(product, scaler()), ["x", "z"]))
    terms = printed(fitted(make_pipeline(steps, LinearRegression()), table), table).tables["coefficients"]
    np.testing.assert_allclose(terms["coefficient"], smf.ols("y ~ x * z", table).fit().params)
    terms = printed(fitted(make_pipeline(scaler(), product, LinearRegression()), table), table).tables["coefficients"]
    assert terms["term"].iloc[-1] == ("x z" if scaler is MaxAbsScaler else "x z, of scaled values")


def test_a_scaler_is_undone_after_a_transform_that_keeps_the_features_name():
    table = problem("regression")[1][["x", "y"]]
    steps = FunctionTransformer(np.exp, feature_names_out="one-to-one"), StandardScaler(), LinearRegression()
    terms = printed(fitted(make_pipeline(*steps), table), table).tables["coefficients"]
    assert terms["term"][1] == "x, transformed"
    np.testing.assert_allclose(terms["coefficient"], smf.ols("y ~ np.exp(x)", table).fit().params)


@pytest.mark.parametrize("most", [None, 2])
def test_levels_that_share_a_term_are_not_said_to_count_as_zero(most, tmp_path):
    _, table = problem("regression")
    printed(fitted(encoded(Ridge(), max_categories=most), table), table).save(tmp_path / "a.html")
    assert ("one without a line counts as 0" in prose(tmp_path / "a.html")) == (most is None)


def test_a_flag_and_its_square_make_one_line(tmp_path):
    _, table = problem("regression")
    steps = make_column_transformer((OneHotEncoder(drop="first"), ["shade"]))
    model = fitted(make_pipeline(steps, PolynomialFeatures(include_bias=False), Ridge()), table)
    report = printed(model, table)
    terms = report.tables["coefficients"]
    assert len(terms) == 3
    np.testing.assert_allclose(by_hand(terms, table), model.predict(table), atol=1e-9)
    report.save(tmp_path / "a.html")
    assert not any(words in prose(tmp_path / "a.html") for words in ("further term", "weaker term"))


def test_terms_that_read_common_levels_are_not_withheld():
    _, table = problem("regression")
    model = fitted(encoded(make_pipeline(PCA(2), Ridge())), table)
    terms = printed(model, table).tables["coefficients"][1:]
    assert terms["term"].tolist() == ["x, z and 2 more, transformed", "x, z and 2 more, transformed (2)"]
    np.testing.assert_allclose(terms["coefficient"], model[-1][-1].coef_)


def test_sum_contrasts_name_no_rare_level_and_pass_for_no_flag():
    _, table = problem("regression")
    table.loc[:2, "shade"] = "Quixote"
    terms = printed(smf.ols("y ~ C(shade, Sum) * x", table).fit(), table).tables["coefficients"]
    assert "C(shade, Sum)[S.blue]:x" in terms["term"].tolist()
    assert terms["level"].isna().all()
    assert not terms["term"].str.contains("Quixote").any()


def test_a_rare_number_that_a_step_makes_a_flag_of_is_not_named():
    _, table = problem("regression")
    table["code"] = np.where(table.index < 2, 98765, table.index % 3)
    as_text = FunctionTransformer(lambda rows: rows.astype(str), feature_names_out="one-to-one")
    model = make_pipeline(as_text, OneHotEncoder(handle_unknown="ignore"), Ridge()).fit(table[["code"]], table["y"])
    assert printed(model, table).tables["coefficients"]["term"].tolist()[1:] == ["code_0", "code_1", "code_2"]


@pytest.mark.parametrize("fit", [smf.poisson, smf.negativebinomial, smf.ols, smf.probit, smf.mnlogit])
def test_other_models_of_statsmodels(fit):
    _, table = problem("binary", 600)
    table["y"] = (table["y"] == "yes") * (1 if fit is smf.probit else 1 + 5 * (table["idle"] > 0))
    with warnings.catch_warnings(action="ignore"):
        results = fit("y ~ x + z", table).fit(**({} if fit is smf.ols else {"disp": 0}))
    report = printed(results, table, task=None if fit in (smf.probit, smf.mnlogit) else "regression")
    terms = report.tables["coefficients"].dropna(subset="error")
    for column, own in ("coefficient", results.params), ("error", results.bse):
        np.testing.assert_allclose(terms[column], np.asarray(own)[:3].T.ravel())
    np.testing.assert_allclose(terms[["low", "high"]], np.asarray(results.conf_int())[: len(terms)])
    links = {smf.ols: "identity", smf.probit: "other", smf.mnlogit: "softmax"}
    assert report.tables["linear_models"]["link"].item() == links.get(fit, "log")


def test_a_tariff_has_rate_ratios_and_glums_errors(tmp_path):
    glum = pytest.importorskip("glum")
    _, table = problem("regression", 1000)
    table = table.assign(y=np.random.default_rng(0).poisson(np.exp(table["x"] / 2)), years=1.0)
    table["shade"] = table["shade"].astype("category")
    model = glum.GeneralizedLinearRegressor(family="poisson", drop_first=True)
    model.fit(table[["x", "shade"]], table["y"], store_covariance_matrix=True)
    report = printed(model, table, exposure="years")
    expected = model.coef_table()[["coef", "se", "ci_lower", "ci_upper"]]
    np.testing.assert_allclose(report.tables["coefficients"][["coefficient", "error", "low", "high"]], expected)
    report.save(tmp_path / "a.html")
    assert "Rate ratio" in prose(tmp_path / "a.html")


def test_a_fit_that_was_stopped_and_terms_of_zero_are_told(tmp_path):
    _, table = problem("regression")
    with warnings.catch_warnings(action="ignore"):
        model = make_pipeline(PolynomialFeatures(include_bias=False), Lasso(1.0, max_iter=1)).fit(
            table[NUMBERS], table["y"]
        )
    report = printed(model, table)
    report.save(tmp_path / "a.html")
    assert "x z" in report.tables["coefficients"]["term"].tolist()
    assert "did not converge" in prose(tmp_path / "a.html")
    assert f"{(model[-1].coef_ == 0).sum()} further terms are 0" in prose(tmp_path / "a.html")


def test_margins_are_printed_without_odds():
    _, table = problem("binary")
    model = fitted(encoded(LinearSVC()), table)
    report = printed(model, table)
    assert report.tables["linear_models"]["link"].item() == "identity"
    np.testing.assert_allclose(by_hand(report.tables["coefficients"], table), model.decision_function(table))


@pytest.mark.parametrize("degree", [1, 2])
def test_no_rare_level_and_no_word_is_named(degree, tmp_path):
    _, table = problem("regression")
    table.loc[:2, "shade"] = "Quixote"
    words = np.random.default_rng(0).choice(["zebra", "came", "late", "and", "left", "soon", "after"], (300, 9))
    table["remark"] = list(map(" ".join, words))
    steps = make_column_transformer(
        (OneHotEncoder(), ["shade"]), (TfidfVectorizer(), "remark"), ("passthrough", ["x"]), sparse_threshold=0
    )
    model = fitted(make_pipeline(steps, StandardScaler(), PolynomialFeatures(degree), LinearRegression()), table)
    report = printed(model, table)
    report.save(tmp_path / "a.json")
    assert {"red", "blue"} <= set(report.tables["coefficients"]["level"])
    assert not report.tables["coefficients"].duplicated(["term", "level"]).any()
    assert not any(secret in (tmp_path / "a.json").read_text() for secret in ("Quixote", "zebra"))


def test_a_model_that_is_not_linear_has_no_such_section():
    _, table = problem("regression")
    model = RandomForestRegressor(3).fit(table[NUMBERS], table["y"])
    report = printed(model, table, only=["performance", "coefficients"])
    (outcome,) = (each for each in report.record.analyses if each.name == "coefficients")
    assert (outcome.status, outcome.relevant) == ("skipped", False)


def test_coefficients_that_do_not_give_the_predictions_are_not_printed():
    class Bent(Ridge):
        def predict(self, rows):
            return super().predict(rows) + rows["z"] ** 2

    _, table = problem("regression")
    report = printed(Bent().fit(table[NUMBERS], table["y"]), table, only=["performance", "coefficients"])
    assert "coefficients" not in report.tables


@pytest.mark.parametrize(("favourable", "sign"), [(None, 1), ("no", 1), ("yes", -1)])
def test_the_reasons_against_a_row_are_its_largest_shapley_values_that_way(favourable, sign):
    _, table = problem("binary")
    report = audit(two_classes, table, "y", only=["cases"], cases=[0, 1, 2], favourable=favourable)
    for case in range(3):
        values = rows_of(report.tables["case_shapley"], case=case).set_index("feature")["contribution"] * sign
        expected = values[values > 0].sort_values(ascending=False)
        assert rows_of(report.tables["reasons"], case=case)["feature"].tolist() == expected.index.tolist()


def test_a_scorecard_is_printed_with_the_points_that_a_row_loses(tmp_path):
    optbinning = pytest.importorskip("optbinning")
    truth, table = problem("binary", 1500)
    table = table.assign(y=(table["y"] == "yes").astype(int))
    table.loc[5:7, "shade"] = "Quixote"
    binning = optbinning.BinningProcess(["x", "shade"], categorical_variables=["shade"])
    scaling = {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}, "rounding": True}
    card = optbinning.Scorecard(binning, LogisticRegression(), **scaling).fit(table[["x", "shade"]], table["y"])
    report = printed(card, table, only=["coefficients", "cases"], cases=[0, 1])
    own = card.table()[lambda lines: [not isinstance(each, str) or each != "Special" for each in lines["Bin"]]]
    assert report.tables["points"]["points"].tolist() == own["Points"].tolist()
    lost = report.tables["lost_points"].groupby("case")["lost"].sum()
    assert lost.tolist() == (card.score(table).max() - card.score(table[:2])).tolist()
    report.save(tmp_path / "a.html")
    worst = rows_of(report.tables["lost_points"], case=0).nlargest(1, "lost").squeeze()
    assert f"{worst['feature']}: {worst['bin']} ({worst['lost']:.0f})" in prose(tmp_path / "a.html")
    assert "Quixote" not in (tmp_path / "a.html").read_text()
    assert "more points make y = 1 less likely" in prose(tmp_path / "a.html")

    both, known = {"card": card, "truth": truth}, table[table["shade"] != "Quixote"]
    outdone = audit(both, known, "y", only=["coefficients", "cases"], cases=[0, 1])
    outdone.save(tmp_path / "b.html")
    assert outdone.record.ranking[0] == "truth"
    assert f"{worst['feature']}: {worst['bin']} ({worst['lost']:.0f})" in prose(tmp_path / "b.html")

    table.loc[:29, "shade"] = "new"
    lost = printed(card, table, only=["coefficients", "cases"], cases=[0]).tables["lost_points"]
    assert lost["lost"].sum() == card.score(table).max() - card.score(table[:1])[0]
    assert "(missing or unseen)" in lost["bin"].tolist()
