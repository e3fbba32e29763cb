"""Levels that a file or a library spells in its own way still reach the model as it learnt them."""

import datetime

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import reportgen

CODES = np.arange(120) % 3
DAYS = [datetime.date(2020, month, 1) for month in (1, 2, 3)]


def table(levels, dtype=object):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=len(CODES))})
    frame["kind"] = pd.Series([levels[code] for code in CODES], dtype=dtype)
    return frame.assign(y=frame["size"] + 3 * CODES + rng.normal(size=len(CODES)))


def encoded(frame, estimator):
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder="passthrough")
    return make_pipeline(encoder, estimator).fit(frame[["size", "kind"]], frame["y"])


def audited_rmse(model, frame, path):
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path)
    metrics = reportgen.audit(model, path, "y", only=["performance"], jobs=1).tables["metrics"]
    return metrics.query("metric == 'rmse'")["value"].item()


def rmse(predictions, frame):
    return pytest.approx(np.sqrt(np.mean((predictions - frame["y"]) ** 2)))


@pytest.mark.parametrize(
    ("levels", "dtype", "suffix"),
    [
        ([0.1, 0.2, 0.3], "float32", "csv"),
        ([0.1, 0.2, np.nan], "float32", "parquet"),
        ([2**63 + 1, 2**63 + 2, 1], "uint64", "csv"),
        (["", " ", "a"], object, "csv"),
        ([np.nan, " ", "a"], object, "csv"),
        (DAYS, object, "parquet"),
    ],
)
def test_an_encoder_gets_the_levels_that_it_was_fitted_on(tmp_path, levels, dtype, suffix):
    frame = table(levels, dtype)
    model = encoded(frame, Ridge())
    assert audited_rmse(model, frame, tmp_path / f"rows.{suffix}") == rmse(model.predict(frame), frame)


@pytest.mark.parametrize("levels", [DAYS, [True, False, None]])
def test_a_function_gets_the_cells_that_pandas_reads_from_parquet(tmp_path, levels):
    def predict(rows):
        return rows["size"] + [sum(str(cell).encode()) / 100 for cell in rows["kind"]]

    frame = table(levels)
    assert audited_rmse(predict, frame, tmp_path / "rows.parquet") == rmse(predict(frame), frame)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_two_listed_markers_are_refused_even_if_few_rows_tell_them_apart(tmp_path, suffix):
    frame = table(["a", None, np.nan])
    frame["y"] = 0.0
    frame.loc[frame["size"][CODES == 1].idxmax(), "y"] = 50.0
    with pytest.raises(reportgen.InputError, match=r"'kind'.*different categories"):
        audited_rmse(encoded(frame, DecisionTreeRegressor(random_state=0)), frame, tmp_path / f"rows.{suffix}")


@pytest.mark.parametrize(
    "levels",
    [[" ", "a", "b"], list(map(str, DAYS)), [f"2020-01-01T0{hour}:00:00+02:00" for hour in range(3)]],
)
def test_a_function_that_hides_its_encoder_gets_the_text_that_it_knows(tmp_path, levels):
    frame = table(levels)
    model = encoded(frame, Ridge())
    found = audited_rmse(lambda rows: model.predict(rows), frame, tmp_path / "rows.csv")
    assert found == rmse(model.predict(frame), frame)


def test_empty_cells_are_refused_where_a_booster_has_empty_text_as_a_category(tmp_path):
    frame = table(["", "a", None], "category")
    model = LGBMRegressor(n_estimators=5, verbose=-1).fit(frame[["size", "kind"]], frame["y"])
    assert audited_rmse(model, frame, tmp_path / "rows.parquet") == rmse(model.predict(frame[["size", "kind"]]), frame)
    with pytest.raises(reportgen.InputError, match=r"'kind'.*different categories"):
        audited_rmse(model, frame, tmp_path / "rows.csv")
