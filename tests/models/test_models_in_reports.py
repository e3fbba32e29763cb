"""What is known of a model reaches the report's tables and findings."""

import catboost
import joblib
import numpy as np
import pytest
import sklearn
import xgboost
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeRegressor

from tests.problems import audit, rows_of
from tests.samples import loans, read

TABLE = loans(200)
ROWS, VALUE = TABLE[["loan amount", "rate"]], TABLE["y"]


def test_the_profiles_of_a_file_that_stopped_early_end_at_its_best_round(tmp_path):
    later = loans(200, seed=1)
    watched = {"evals": [(xgboost.DMatrix(later[ROWS.columns], later["y"]), "later")], "early_stopping_rounds": 10}
    booster = xgboost.train({"eta": 0.6}, xgboost.DMatrix(ROWS, VALUE), 99, verbose_eval=False, **watched)
    booster.save_model(tmp_path / "model.json")
    tables = audit(tmp_path / "model.json", TABLE, "y", only=["profiles"]).tables
    curve = rows_of(tables["profiles"], feature="rate", kind="partial")

    def by_hand(model):
        return [model.predict(xgboost.DMatrix(ROWS.assign(rate=rate))).mean() for rate in curve["value"]]

    assert curve["prediction"].tolist() == pytest.approx(by_hand(booster[: booster.best_iteration + 1]), rel=1e-5)
    assert curve["prediction"].tolist() != pytest.approx(by_hand(booster), rel=1e-3)


def test_the_grid_of_a_coded_category_holds_the_observed_codes():
    rows = ROWS.assign(branch=np.resize([3, 10, 250], 200))
    target = VALUE + 4 * (rows["branch"] == 10)
    model = catboost.CatBoostRegressor(10, cat_features=["branch"], verbose=False, allow_writing_files=False)
    tables = audit(model.fit(rows, target), rows.assign(y=target), "y", only=["profiles"]).tables
    curve = rows_of(tables["profiles"], feature="branch", kind="partial").set_index("level")["prediction"]
    by_hand = {str(code): model.predict(rows.assign(branch=code)).mean() for code in (3, 10, 250)}
    assert curve.to_dict() == pytest.approx(by_hand)


def test_the_finding_on_an_old_file_names_both_versions(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.1.3")
        joblib.dump(Ridge().fit(ROWS, VALUE), tmp_path / "old.joblib")
    report = audit(tmp_path / "old.joblib", TABLE, "y", only=["performance"], trust=True)
    [finding] = [each for each in report.findings if each.code == "version-mismatch"]
    assert "1.1.3" in finding.message
    assert sklearn.__version__ in finding.message


def test_a_missing_indicators_importance_counts_for_its_column():
    rows = ROWS.assign(rate=ROWS["rate"].mask(VALUE.gt(VALUE.median())))
    tree = DecisionTreeRegressor(max_depth=3, random_state=0)
    model = make_pipeline(make_union(SimpleImputer(), MissingIndicator()), tree).fit(rows, VALUE)
    amount, rate, rate_is_missing = tree.feature_importances_
    assert rate_is_missing > 0
    own = read(model, rows.assign(y=VALUE)).models[0].own_importance
    assert own.values == pytest.approx({0: amount, 1: rate + rate_is_missing})
