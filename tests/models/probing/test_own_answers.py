"""Whatever the pipeline, the dtypes, the missing markers and the container, the answers are the model's own."""

import decimal
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder

from reportgen.errors import InputError
from tests.problems import audit, rows_of
from tests.samples import feature, predicted, read, save

ROWS = 160
LEVELS = [["u", "v", "w"], ["AA", "Aa", "aa"], ["1", "01", "1.0"], [1, 2, 30], [True, False], ["a", " a", ""], [1, "1"]]
MARKERS = [[], [np.nan], [None], [pd.NA], [None, np.nan]]
LEVEL_DTYPES = [object, object, "category", "string", "infer", "nullable"]
NUMBER_DTYPES = ["float64", "float32", "int8", "uint16", "Int64", "Float32", "double[pyarrow]", object]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def drawn_table(rng):
    cells = [*pick(rng, LEVELS), *pick(rng, MARKERS)]
    codes, amount = rng.integers(len(cells), size=ROWS), rng.integers(0, 100, ROWS)
    kind = pd.Series([cells[code] for code in codes], dtype=object)
    dtype = pick(rng, LEVEL_DTYPES)
    kind = (
        kind.infer_objects()
        if dtype == "infer"
        else kind.convert_dtypes()
        if dtype == "nullable"
        else kind.astype(dtype)
    )
    number = pd.Series(amount).astype(dtype := pick(rng, NUMBER_DTYPES))
    if dtype not in ("int8", "uint16") and rng.random() < 0.5:
        number[::7] = None
    table = pd.DataFrame({"kind": kind, "amount": number, "x": rng.normal(size=ROWS)})
    return table.set_axis(rng.permutation(ROWS) + 5), 2.0 * codes + amount / 30 + table["x"].to_numpy()


def drawn_model(rng):
    encoder = pick(
        rng,
        [
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=30, sparse_output=False),
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2),
            TargetEncoder(target_type="continuous"),
        ],
    )
    before = pick(
        rng,
        [
            [],
            [SimpleImputer(strategy="most_frequent")],
            [SimpleImputer(strategy="constant", fill_value="none")],
            [SimpleImputer(missing_values=None, strategy="most_frequent")],
            [FunctionTransformer(lambda rows: rows.map(str))],
        ],
    )
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    prepare = make_column_transformer((make_pipeline(*before, encoder), ["kind"]), (numbers, ["amount", "x"]))
    final = pick(rng, [Ridge(), RandomForestRegressor(3, random_state=0), HistGradientBoostingRegressor(max_iter=5)])
    return make_pipeline(prepare, final)


def drawn_job(seed):
    """Drawing goes on until scikit-learn itself takes the table."""
    rng = np.random.default_rng(seed)
    while True:
        (table, y), model = drawn_table(rng), drawn_model(rng)
        try:
            with warnings.catch_warnings(action="ignore"):
                truth = model.fit(table, y).predict(table)
        except (TypeError, ValueError):
            continue
        return (lambda rows, model=model: model.predict(rows)) if rng.random() < 0.3 else model, table, y, truth


@pytest.mark.parametrize("seed", range(60))
def test_any_pipeline_on_any_frame_gives_its_own_metrics(seed):
    model, table, y, truth = drawn_job(seed)
    report = audit(model, table, y, only=["performance"])
    found = rows_of(report.tables["metrics"], metric="rmse")["value"].item()
    assert found == pytest.approx(np.sqrt(np.mean((y - truth) ** 2)), rel=1e-5)


@pytest.mark.parametrize("seed", range(60, 100))
def test_any_pipeline_on_a_parquet_file_gives_its_own_answers_or_is_refused(seed, tmp_path):
    """The file has one type for a column and one kind of missing value. Where that loses something, it is the truth."""
    model, table, y, truth = drawn_job(seed)
    kinds = {type(cell) for cell in table["kind"].dropna()}
    table = table.astype({"kind": "string"}) if len(kinds) > 1 else table
    table.assign(y=y).to_parquet(path := tmp_path / "a.parquet")
    try:
        found = predicted(read(model, path))
    except InputError as error:
        # In pandas 2, a step that maps nullable integers to text writes "1.0" beside a missing value and else "1".
        is_unsteady = table["kind"].map(str)[table["kind"].notna()].tolist() != table["kind"].dropna().map(str).tolist()
        assert "'kind'" in str(error) or (is_unsteady and "when other rows come with it" in str(error))
        return
    markers = {str(cell) for cell in table["kind"] if pd.isna(cell)}
    if np.allclose(found, truth, rtol=1e-5, atol=1e-5):
        return
    assert kinds != {str} or len(markers) > 1 or callable(model)
    stored, predict = pd.read_parquet(path).drop(columns="y"), getattr(model, "predict", model)
    readings = [stored, stored.assign(kind=stored["kind"].astype(object).where(stored["kind"].notna(), None))]
    assert any(np.allclose(found, predict(reading), rtol=1e-5, atol=1e-5) for reading in readings)


def jobs(markers, rows=300):
    cells = ["clerk", "clerk", "cook", *markers]
    codes = np.arange(rows) % len(cells)
    table = pd.DataFrame(
        {"job": pd.Series([cells[code] for code in codes], dtype=object), "y": 3.0 * (codes > 2) + codes}
    )
    return table, table[["job"]]


@pytest.mark.parametrize("marker", [None, ""])
@pytest.mark.parametrize("container", ["frame", "parquet", "csv"])
def test_a_marker_that_an_imputer_passes_on_is_a_level_of_its_own(tmp_path, marker, container):
    table, rows = jobs([marker])
    model = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"), Ridge())
    model.fit(rows, table["y"])
    table.to_parquet(tmp_path / "a.parquet")
    data = {"frame": table, "parquet": tmp_path / "a.parquet", "csv": save(table, tmp_path / "a.csv")}[container]
    np.testing.assert_allclose(predicted(read(model, data)), model.predict(rows))


def test_two_markers_stay_apart_in_a_frame_and_cannot_in_a_file(tmp_path):
    table, rows = jobs([None, np.nan])
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge()).fit(rows, table["y"])
    subject = read(model, table)
    np.testing.assert_allclose(predicted(subject), model.predict(rows))
    assert feature(subject, "job").levels == ("nan", "clerk", "cook")
    with pytest.raises(InputError, match=r"'job', row 5 .*could be None or nan"):
        read(model, save(table, tmp_path / "a.csv"))


def test_a_frame_is_not_respelt_where_the_model_would_not_know_the_level():
    table, rows = jobs([])
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge()).fit(rows, table["y"])
    live = table.replace("cook", "Cook")
    subject = read(model, live, train=table)
    np.testing.assert_allclose(predicted(subject), model.predict(live[["job"]]))
    np.testing.assert_allclose(subject.train.predictions["model"][:, 0], model.predict(rows))
    assert "In 33% of the test rows, job has a level" in subject.models[0].info.notes[0]


def test_a_rare_marker_is_found_in_a_long_table():
    table = pd.DataFrame({"job": pd.Series(["a", "b"] * 10_000, dtype=object), "y": np.arange(20_000) % 7})
    table.loc[[4321, 8765], "job"] = [None, np.nan]
    subject = read(lambda rows: [9.0 if cell is None else 1.0 for cell in rows["job"]], table)
    assert np.flatnonzero(predicted(subject) == 9).tolist() == [4321]


@pytest.mark.parametrize(
    ("cells", "function"),
    [
        (np.arange(100, dtype=np.int8), lambda x: x * np.int8(3)),
        (pd.array([*range(99), None], "Int64"), lambda x: x.astype(object).map(str).str.len()),
        ([decimal.Decimal(each) / 10 for each in range(100)], lambda x: (x * decimal.Decimal("1.5")).astype(float)),
        (pd.date_range("2024-01-01", periods=100, unit="s"), lambda x: x.astype("int64")),
        (pd.date_range("2024-01-01", periods=100, freq="7ns"), lambda x: x.dt.nanosecond),
        (list(pd.date_range("2024-01-01", periods=100).date), lambda x: [len(str(each)) + each.day for each in x]),
        (pd.array(["a", None, "b", "c"] * 25, "string"), lambda x: [5 if each is pd.NA else 1 for each in x]),
    ],
    ids=["overflow", "nullable", "decimals", "seconds", "nanoseconds", "dates", "NA"],
)
def test_a_function_that_depends_on_the_dtype_gets_it(cells, function):
    table = pd.DataFrame({"x": cells, "y": np.arange(100.0)})
    subject = read(lambda rows: function(rows["x"]), table, task="regression")
    np.testing.assert_array_equal(predicted(subject), np.asarray(function(table["x"]), dtype=float))


def test_a_function_of_the_index_is_refused():
    table = pd.DataFrame({"x": np.arange(50.0), "y": np.arange(50.0)}, index=pd.date_range("2024-01-01", periods=50))
    with pytest.raises(InputError, match="such as the index"):
        read(lambda rows: rows["x"] + rows.index.day, table)


def test_a_booster_that_finds_its_own_cells_is_still_refused_for_reading_the_index():
    class Seasonal(lightgbm.LGBMRegressor):
        def predict(self, rows):
            return super().predict(rows) + rows.index.to_numpy()

    table = pd.DataFrame({"x": np.arange(5000), "y": np.arange(5000.0)})
    model = Seasonal(n_estimators=2, verbose=-1).fit(table[["x"]], table["y"])
    with pytest.raises(InputError, match="such as the index"):
        read(model, table)


def test_a_polars_frame_reaches_a_function_that_takes_both_kinds_as_polars():
    table = pl.DataFrame({"x": [1.0, None, 3.0] * 10, "y": range(30)})
    subject = read(lambda rows: [-1 if each is None else 1 for each in rows["x"].to_list()], table)
    assert predicted(subject).tolist() == [1, -1, 1] * 10


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    dense = rng.poisson(0.8, (400, 4)).astype(float)
    return sparse.csr_matrix(dense), 3.0 * (dense[:, 0] == 0) + dense[:, 1] + rng.normal(size=400)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("make", [xgboost.XGBRegressor, lambda **size: lightgbm.LGBMRegressor(verbose=-1, **size)])
def test_a_sparse_matrix_stays_sparse(counts, layout, make):
    rows, y = counts
    model = make(n_estimators=8).fit(rows, y)
    subject = read(model, layout(rows), y)
    np.testing.assert_allclose(predicted(subject), model.predict(rows), rtol=1e-6)
    assert subject.models[0].info.engine == "trees"


def test_stored_zeros_that_a_model_tells_from_absent_ones_are_refused_by_column(counts):
    rows, y = counts
    model, stored = xgboost.XGBRegressor(n_estimators=8).fit(rows, y), rows.copy()
    stored.data[stored.indices == 0] = 0
    with pytest.raises(InputError, match=r"cells of 'x0' .*a stored and an absent 0"):
        read(model, stored, y)
