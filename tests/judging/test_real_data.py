"""What is known to be wrong with models of public data is found with no hint."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.problems import audit, rows_of

UNJUDGED = ["shapley", "interactions", "response", "cases"]


def test_king_county(shared):
    train, test = train_test_split(pd.read_csv(shared / "data" / "king_county.csv"), random_state=0)
    features = train.columns.drop(["id", "date", "price"])
    models = {
        "lasso": make_pipeline(StandardScaler(), Lasso(alpha=1e-3)),
        "forest": RandomForestRegressor(200, max_features=6, min_samples_split=10, random_state=0, n_jobs=-1),
    }
    for model in models.values():
        model.fit(train[features], np.log10(train["price"]))
    report = audit(models, test, "price", train=train, target_transform="log10", id="id", skip=UNJUDGED)
    headlines = [finding.headline for finding in report.findings if finding.severity != "note"]
    assert len(headlines) <= 10

    notes = [finding.headline for finding in report.findings if finding.severity == "note"]
    assert "sqft_living = sqft_above + sqft_basement in every row" in notes
    assert test["id"].isin(train["id"]).sum() == 66
    assert any(headline.startswith("66 test rows share an id with a training row") for headline in headlines)

    assert any("sqft_living" in headline and "impossible" in headline for headline in notes)
    assert rows_of(report.tables["off_data"], feature="sqft_living")["impossible"].mean() >= 0.38

    errors = np.log10(test["price"]) - models["forest"].predict(test[features])
    shore = errors[test["waterfront"]]
    times, above = np.sqrt((shore**2).mean() / (errors**2).mean()), 10 ** shore.mean() - 1
    assert times > 2 and above == pytest.approx(1 / 3, abs=0.03)
    fact = f"forest has {times:.1f} times its overall error, and price is {above:.0%} above its prediction"
    assert f"In the 33 rows with waterfront = True, {fact}" in headlines


def test_attrition_profiles_describe_impossible_people(shared):
    train, test = train_test_split(pd.read_csv(shared / "data" / "attrition.csv"), random_state=0)
    rows = train.drop(columns="Attrition")
    numbers = list(rows.select_dtypes("number"))
    encoder = make_column_transformer((StandardScaler(), numbers), remainder=OneHotEncoder())
    model = make_pipeline(encoder, LogisticRegression()).fit(rows, train["Attrition"])
    report = audit(model, test, "Attrition", skip=UNJUDGED)

    assert test["Age"].corr(test["TotalWorkingYears"], "spearman") < 0.7
    (finding,) = (each for each in report.findings if each.code == "extrapolation" and "Age" in each.features)
    assert finding.severity == "note" and "profiles" in finding.weakens
    assert all(words in finding.headline for words in ("Age", "TotalWorkingYears", "impossible"))
    assert "Age ≥ TotalWorkingYears + 18" in finding.message
