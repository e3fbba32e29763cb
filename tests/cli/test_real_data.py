"""The standard job, and a text target and three classes, from files to documents."""

import joblib
import numpy as np
import pandas as pd
import pypdf
import pytest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import reportgen
from tests.command import reportgen_in
from tests.document.reading import fullness
from tests.problems import rows_of


def prepare(folder, table, outcome, features, models):
    train, test = train_test_split(table, random_state=0)
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    for label, model in models.items():
        joblib.dump(model.fit(train[features], outcome(train)), folder / f"{label}.joblib")
    sources = [part for label in models for part in ("-m", f"{label}={label}.joblib")]
    return test, ["audit", *sources, "--trust", "--data", "test.csv", "--train", "train.csv"]


def test_king_county(shared, program, tmp_path):
    sales = pd.read_csv(shared / "data" / "king_county.csv")
    features = sales.columns.drop(["id", "date", "price"])
    models = {
        "lasso": make_pipeline(StandardScaler(), Lasso(alpha=1e-3)),
        "forest": RandomForestRegressor(200, max_features=6, min_samples_split=10, random_state=0, n_jobs=-1),
    }
    test, command = prepare(tmp_path, sales, lambda rows: np.log10(rows["price"]), features, models)
    reportgen_in(
        tmp_path,
        *command,
        "--target",
        "price",
        "--target-transform",
        "log10",
        "--id",
        "id",
        "-o",
        "audit.html",
        "-o",
        "audit.pdf",
    )

    tables, truth = reportgen.load(tmp_path / "audit.pdf").tables, np.log10(test["price"])
    for label, model in models.items():
        predicted = model.predict(test[features])
        found = rows_of(tables["metrics"], model=label, split="test").set_index("metric")["value"]
        peers = (
            metrics.root_mean_squared_error,
            metrics.mean_absolute_error,
            metrics.median_absolute_error,
            metrics.r2_score,
        )
        assert found[["rmse", "mae", "mad", "r2"]].tolist() == pytest.approx(
            [peer(truth, predicted) for peer in peers], rel=1e-10
        )
        deciles = rows_of(tables["residual_quantiles"], model=label, split="test")["residual"]
        assert deciles.to_numpy() == pytest.approx(np.quantile(truth - predicted, np.arange(11) / 10), abs=1e-10)
    gain = rows_of(tables["comparison"], model="lasso", other="forest", metric="rmse").iloc[0]
    assert 0.028 < gain["low"] < gain["difference"] < gain["high"] < 0.037
    assert rows_of(tables["importance"], model="forest")["feature"].iloc[0] == "lat"

    reader = pypdf.PdfReader(tmp_path / "audit.pdf")
    assert len(reader.pages) <= 22
    assert min(fullness(tmp_path / "audit.pdf", program("pdftoppm"))[:-1]) > 0.5
    assert max((tmp_path / name).stat().st_size for name in ("audit.html", "audit.pdf")) <= 2_000_000


@pytest.mark.parametrize(("name", "target"), [("attrition", "Attrition"), ("hr", "status")])
def test_classes(shared, tmp_path, name, target):
    table = pd.read_csv(shared / "data" / f"{name}.csv")
    features = table.columns.drop(target)
    text = [column for column in features if table[column].dtype.kind not in "if"]
    models = {
        label: make_pipeline(
            make_column_transformer((OneHotEncoder(sparse_output=False), text), remainder=StandardScaler()), model
        )
        for label, model in {
            "logistic": LogisticRegression(),
            "boosted": HistGradientBoostingClassifier(max_iter=30, random_state=0),
        }.items()
    }
    test, command = prepare(tmp_path, table, lambda rows: rows[target], features, models)
    reportgen_in(tmp_path, *command, "--target", target, "--effort", "quick")
    report = reportgen.load(tmp_path / "audit.html")
    assert report.record.task.classes == tuple(models["logistic"].classes_)
    for label, model in models.items():
        found = rows_of(report.tables["metrics"], model=label, split="test").set_index("metric")["value"]
        assert found["log_loss"] == pytest.approx(
            metrics.log_loss(test[target], model.predict_proba(test[features])), rel=1e-10
        )
        assert found["accuracy"] == pytest.approx(model.score(test[features], test[target]))
