"""Odd tables and models, through `reportgen.audit`: a right report or an InputError, and nothing else."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mean_squared_error

import reportgen
from tests.samples import FEATURES, Spy, fitted_on_loans, loans, pipeline, save

NUMBERS = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "counts": lambda rng, rows: rng.poisson(2, rows),
    "constant": lambda rng, rows: np.full(rows, 3.5),
    "mostly 0": lambda rng, rows: rng.lognormal(size=rows) * (rng.random(rows) < 0.05),
    "gappy": lambda rng, rows: np.where(np.arange(rows) % 3 == 1, np.nan, rng.normal(size=rows)),
    "huge": lambda rng, rows: rng.normal(1e12, 1e9, rows),
    "tiny": lambda rng, rows: rng.normal(0, 1e-9, rows),
    "flag": lambda rng, rows: rng.random(rows) < 0.3,
}
LEVELS = {
    "年齢": ["a", "b", "c"],
    "odd <text>": ["NA", "None", "01234", "true", "$10-$20", "<5", 'a "b", c'],
    "one level": ["only"],
    "with gaps": ["x", "y", np.nan],
    "many": [f"level {number}" for number in range(60)],
}
FINALS = {
    "linear": (Ridge, lambda: LogisticRegression(max_iter=20)),
    "forest": (lambda: RandomForestRegressor(3, random_state=0), lambda: RandomForestClassifier(3, random_state=0)),
    "boosted": (
        lambda: lightgbm.LGBMRegressor(n_estimators=3, min_child_samples=2, verbose=-1, n_jobs=1),
        lambda: lightgbm.LGBMClassifier(n_estimators=3, min_child_samples=2, verbose=-1, n_jobs=1),
    ),
}
HOLDERS = {
    "frame": lambda table, folder: table,
    "nullable": lambda table, folder: table.convert_dtypes(convert_integer=False),
    "csv": lambda table, folder: save(table.iloc[:, ::-1], folder / "a.csv"),
    "european csv": lambda table, folder: save(table, folder / "a.csv", sep=";", decimal=","),
    "parquet": lambda table, folder: table.to_parquet(folder / "a.parquet") or folder / "a.parquet",
}


def metric(report, name):
    return report.tables["metrics"].query("metric == @name and split == 'test'")["value"].item()


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=20)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([1, 2, 5, 30, 120]),
    numbers=st.lists(st.sampled_from(list(NUMBERS)), min_size=1, max_size=3, unique=True),
    levels=st.lists(st.sampled_from(list(LEVELS)), max_size=2, unique=True),
    classes=st.sampled_from([(), (), (0, 1), ("no", "yes"), (False, True), (1, 2, 3), ("a", "b", "c", "d")]),
    final=st.sampled_from(list(FINALS)),
    holder=st.sampled_from(list(HOLDERS)),
    weighted=st.booleans(),
    with_train=st.booleans(),
)
def test_any_table_and_model(
    tmp_path_factory, seed, rows, numbers, levels, classes, final, holder, weighted, with_train
):
    rng, size = np.random.default_rng(seed), 60 + rows
    table = pd.DataFrame({name: NUMBERS[name](rng, size) for name in numbers})
    for name in levels:
        table[name] = pd.Series(rng.choice(np.array(LEVELS[name], dtype=object), size), dtype=object)
    table["y"] = (
        np.resize(classes, size) if classes else rng.normal(size=size) + table[numbers[0]].rank(na_option="top") / 50
    )
    table["w"] = rng.integers(1, 4, size) if weighted else 1
    train, test = table[:60], table[60:]
    model = pipeline(FINALS[final][bool(classes)](), levels, numbers)
    model.fit(train[numbers + levels].astype(dict.fromkeys(numbers, float)), train["y"])
    own_rows = test[numbers + levels].astype(dict.fromkeys(numbers, float))
    data = HOLDERS[holder](test, tmp_path_factory.mktemp("drawn"))
    try:
        report = reportgen.audit(
            model, data, "y", train=train if with_train else None, weight="w", effort="quick", jobs=1
        )
    except reportgen.InputError:
        assert rows < 30, "Only a tiny table may be refused."
        return
    assert not report.failures
    if classes:
        errors = (model.predict_proba(own_rows) - (test["y"].to_numpy()[:, None] == model.classes_)) ** 2
        brier = np.average(errors[:, 1] if len(classes) == 2 else errors.sum(axis=1), weights=test["w"])
        assert metric(report, "brier") == pytest.approx(brier, abs=1e-9)
    else:
        mse = mean_squared_error(test["y"], model.predict(own_rows), sample_weight=test["w"])
        assert metric(report, "mse") == pytest.approx(mse, rel=1e-6)


def test_whole_weights_give_the_estimates_of_repeated_rows():
    table = loans().assign(w=lambda rows: np.where(rows["region"] == "South", 50, 1), ones=1)
    model = fitted_on_loans(table)

    def estimates(data, **settings):
        report = reportgen.audit(model, data, "y", only=["performance"], jobs=1, **settings)
        assert [feature.name for feature in report.record.features] == FEATURES
        return [metric(report, name) for name in ("rmse", "mae", "mad", "r2")]

    assert estimates(table, weight="w") == pytest.approx(estimates(table.loc[table.index.repeat(table["w"])]))
    assert estimates(table, weight="ones") == estimates(table)


def test_a_percentage_error_is_withheld_at_a_target_of_zero():
    table = loans()
    model, table.loc[0, "y"] = fitted_on_loans(table), 0
    assert np.isnan(metric(reportgen.audit(model, table, "y", only=["performance"], jobs=1), "mape"))


def test_gaps_and_degenerate_columns_in_profiles():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "lead": np.where(np.arange(300) % 10 < 3, np.nan, rng.normal(size=300)),
            "text": np.resize(np.array(["a", "b", None], dtype=object), 300),
            "constant": 1,
            "sparse": np.where(np.arange(300) % 33 == 0, np.resize([5, 9], 300), 0),
            "y": rng.normal(size=300),
        }
    )
    model = Spy(lambda rows: rows["lead"].fillna(7) + rows["text"].isna() + rows["sparse"])
    profiles = (
        reportgen.audit(model, table, "y", only=["profiles"], jobs=1).tables["profiles"].query("kind == 'partial'")
    )
    curves = dict(list(profiles.groupby("feature")))
    lead = curves["lead"].dropna(subset="value")
    at_gap = curves["lead"].query("level == '(missing)'")["prediction"].item()
    assert at_gap - 7 == pytest.approx((lead["prediction"] - lead["value"]).mean())
    assert curves["text"]["level"].tolist() == ["a", "b", "(missing)"]
    assert curves["sparse"]["value"].tolist() == [0, 5, 9]
    assert "constant" not in curves


def test_each_of_many_classes_follows_its_own_feature():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["one", "two", "three"])
    target = rows.to_numpy().argmax(axis=1) + 1
    report = reportgen.audit(LogisticRegression().fit(rows, target), rows, target, only=["profiles"], jobs=1)
    curves = report.tables["profiles"].query("kind == 'partial'").groupby(["feature", "label"])["prediction"]
    rises = curves.last() - curves.first()
    assert set(rises[rises > 0].index) == {("one", "1"), ("two", "2"), ("three", "3")}
