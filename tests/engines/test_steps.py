"""Any steps may stand before the last model: what depends on what is learnt by trying them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures, StandardScaler

import reportgen
from reportgen.engines.base import Change
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.choice import choose_engine
from reportgen.engines.learning import inputs_of
from reportgen.models.predictor import LibraryPredictor
from tests.engines.models import (
    NUMBERS,
    TEXTS,
    assert_answers_like_the_model,
    brute_vary,
    frame_of,
    make_rows,
    predictor_of,
)

ROWS, TARGET = make_rows()
READ = NUMBERS + TEXTS
FOREST = RandomForestRegressor(5, min_samples_leaf=3, random_state=0)


class Mutating(TransformerMixin, BaseEstimator):
    def fit(self, table, _=None):
        self.fitted_ = True
        return self

    def transform(self, table):
        table["age"] = table["age"] / (table["rooms"] + 1)
        table["town"] = (table["town"] + table.pop("kind")).map(lambda text: sum(text.encode()) % 7)
        return table


def on_numbers(step, columns=NUMBERS, **options):
    one_hot = OneHotEncoder(handle_unknown="ignore")
    return make_column_transformer((step, columns), (one_hot, TEXTS), remainder="passthrough", **options)


def library_steps(name):
    if name == "skrub":
        return [pytest.importorskip(name).TableVectorizer()]
    if name == "category_encoders":
        library = pytest.importorskip(name)
        return [library.BinaryEncoder(cols=["town"]), library.CatBoostEncoder(cols=["kind"])]
    creation, encoding = (pytest.importorskip(f"feature_engine.{each}") for each in ("creation", "encoding"))
    return [encoding.MeanEncoder(), creation.RelativeFeatures(["size", "age"], ["rooms"], ["sub", "mul"])]


STEPS = {
    "ratio": [FunctionTransformer(lambda table: table.eval("ratio = size / (age + 1)")), on_numbers("passthrough")],
    "mutating": [Mutating()],
    "pca": [on_numbers(PCA(2))],
    "polynomial": [on_numbers(PolynomialFeatures(2), sparse_threshold=1)],
}


def hold(workers, steps, last, name):
    classes = (1,) if hasattr(last, "predict_proba") else ()
    model = make_pipeline(*map(clone, steps), clone(last))
    model.fit(frame_of(ROWS, READ, "text"), TARGET > 2 if classes else TARGET)
    predictor = predictor_of(model, READ, "text", classes)
    engine = choose_engine(predictor, ROWS, workers)
    assert engine.name == name, engine.note
    assert_answers_like_the_model(engine, predictor, ROWS)
    assert not engine.note


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize(
    ("last", "name"),
    [
        (FOREST, "trees"),
        (HistGradientBoostingClassifier(max_iter=5), "trees"),
        (Ridge(), "additive"),
        (LogisticRegression(max_iter=2000), "additive"),
    ],
    ids=["forest", "booster", "ridge", "logistic"],
)
def test_steps_that_mix_features(workers, steps, last, name):
    if steps == "polynomial" and isinstance(last, HistGradientBoostingClassifier):
        return hold(workers, [on_numbers(PolynomialFeatures(2), sparse_threshold=0)], last, name)
    return hold(workers, STEPS[steps], last, name)


@pytest.mark.parametrize("library", ["skrub", "category_encoders", "feature_engine"])
def test_other_libraries_steps(workers, library):
    hold(workers, library_steps(library), FOREST, "trees")


def test_a_subclass_of_pipeline_is_opened_unless_it_predicts_in_its_own_way(workers):
    class Named(Pipeline):
        def describe(self):
            return "ours"

    class Capped(Pipeline):
        def predict(self, table):
            return np.minimum(super().predict(table), 1e6)

    for kind, name in (Named, "additive"), (Capped, "batched"):
        model = kind([("scale", StandardScaler()), ("ridge", Ridge())]).fit(frame_of(ROWS, NUMBERS), TARGET)
        assert choose_engine(predictor_of(model, NUMBERS), ROWS, workers).name == name


def behind(function, rows, last=Ridge(), levels=None):  # noqa: B008
    """A predictor with a function of the bare matrix for its step, and the sizes of that function's calls."""
    calls, width = [], rows.shape[1]
    step = FunctionTransformer(lambda rows: calls.append(len(rows)) or function(rows))
    model = make_pipeline(step, clone(last)).fit(rows, np.nan_to_num(rows).sum(axis=1))
    calls.clear()
    levels = levels or (0,) * width
    return LibraryPredictor(
        "m", model, tuple(range(width)), levels, np.copy, lambda x: model.predict(x)[:, None]
    ), calls


def normal(count, width):
    return np.random.default_rng(0).normal(size=(count, width))


def sources_of(predictor, rows):
    return inputs_of(predictor.take_apart(rows), {}).sources


def test_a_thousand_columns_are_traced_in_a_few_calls():
    rows = normal(300, 1200)
    predictor, calls = behind(lambda x: np.c_[np.exp(x[:, ::-1]), x[:, 7] * x[:, 1100], np.ones(len(x))], rows)
    assert sources_of(predictor, rows) == [*((each,) for each in range(1199, -1, -1)), (7, 1100), ()]
    assert len(calls) <= 8


def test_all_features_behind_a_mixed_input_are_found_though_no_combination_comes_twice():
    rows = normal(500, 5)
    predictor, _ = behind(lambda x: np.c_[x[:, 0] / x[:, 1] + (x[:, 2] > 2.5), x[:, 1] * x[:, 2], x[:, 4]], rows)
    assert sources_of(predictor, rows) == [(0, 1, 2), (1, 2), (4,)]


def test_a_dependence_that_no_real_row_shows_is_found():
    rows = normal(5000, 4)
    rows[:, 1] = np.random.default_rng(1).integers(19, size=len(rows))
    rows[np.argsort(rows[:, 0])[:3], 1] = 19
    top = np.quantile(rows[:, 0], 0.999)
    predictor, _ = behind(lambda x: np.where((x[:, :1] > top) & (x[:, 1:2] == 19), 0, x), rows, levels=(0, 20, 0, 0))
    assert sources_of(predictor, rows) == [(0, 1), (0, 1), (0, 1, 2), (0, 1, 3)]


@pytest.mark.parametrize("last", [Ridge(), FOREST], ids=["ridge", "forest"])
@pytest.mark.parametrize("effect", ["on another feature", "of the batch"])
def test_what_shows_only_in_a_later_question_is_answered_rightly(workers, last, effect):
    def step(x):
        shifted = x[:, 2] + 1 if effect == "on another feature" else x[:, 2] - x[:, 1].max()
        return np.c_[x[:, :2], np.where(x[:, 0] > 50, shifted, x[:, 2])]

    rows = normal(300, 3)
    predictor, _ = behind(step, rows, last)
    engine = choose_engine(predictor, rows, workers)
    assert engine.name != "batched"
    changes = [Change((0,), np.array([[99.0]]))]
    np.testing.assert_allclose(next(engine.vary(rows, changes)), brute_vary(predictor, rows, changes)[0], atol=1e-9)
    assert bool(engine.note) == (effect == "of the batch")


def test_the_analyses_start_again_once_a_dependence_turns_up():
    def step(x):
        return np.c_[x[:, :2], np.where(x[:, 0] > 50, x[:, 2] + 1, x[:, 2])]

    rows, started = normal(300, 3), []
    model = make_pipeline(FunctionTransformer(step), Ridge()).fit(rows, rows.sum(axis=1))
    table = pd.DataFrame(rows, columns=["a", "b", "c"]).assign(y=rows.sum(axis=1))
    for grid, runs in ([0, 1], 1), ([0, 99], 2):
        started.clear()
        options = {"only": ["profiles"], "grids": {"a": grid}, "progress": lambda name, _: started.append(name)}
        report = reportgen.audit(model, table, "y", jobs=1, **options)
        assert (report.record.models[0].engine, started.count("importance")) == ("additive", runs)


def test_a_row_that_the_steps_refuse_is_refused_only_where_the_question_holds_it(workers):
    def step(x):
        assert not ((x[:, 0] > 50) & (x[:, 1] > 50)).any(), "both are too large"
        return x

    rows, large = normal(300, 2), np.arange(100.0, 200)[:, None]
    predictor, _ = behind(step, rows)
    engine, changes = choose_engine(predictor, rows, workers), [Change((0,), large), Change((1,), large)]
    np.testing.assert_allclose(list(engine.vary(rows, changes)), brute_vary(predictor, rows, changes), atol=1e-9)
    with pytest.raises(AssertionError, match="too large"):
        list(engine.vary(rows, [Change((0, 1), np.c_[large, large])]))


@pytest.mark.parametrize(
    "step",
    [
        lambda x: x - x.mean(axis=0),
        lambda x: x / np.abs(x).max(axis=0),
        lambda x: np.c_[x, pd.Series(x[:, 0]).rank()],
        lambda x: np.c_[x, pd.Series(x[:, 0]).groupby(x[:, 1] > 0).transform("mean")],
        lambda x: np.c_[x, np.roll(x[:, 0], 1)],
        lambda x: x + np.random.default_rng().normal(0, 1e-6, x.shape),
        lambda x: x + np.random.default_rng().normal(size=x.shape) * (x[:, :1] < -2.5),
    ],
    ids=["centred", "scaled", "rank", "group mean", "lag", "noise", "noise in a tail"],
)
def test_steps_that_read_other_rows_or_draw_lots_give_way(workers, step):
    rows = normal(500, 3)
    engine = choose_engine(behind(step, rows)[0], rows, workers)
    assert engine.name == "batched"
    assert "is random, or depends on the other rows" in engine.note


@pytest.mark.parametrize("step", [PCA(3), PolynomialFeatures(2)])
def test_a_linear_model_behind_steps_that_mix_everything_gives_way(workers, step):
    rows = normal(200, 8)
    engine = choose_engine(behind(clone(step).fit(rows).transform, rows)[0], rows, workers)
    assert "batches are quicker" in engine.note


def test_an_imputer_that_reads_all_features_costs_nothing_while_no_value_is_missing(workers):
    rows = normal(200, 8)
    predictor, _ = behind(KNNImputer().fit(rows).transform, rows)
    engine, changes = choose_engine(predictor, rows, workers), [Change((3,), np.array([[0.5], [np.nan]]))]
    np.testing.assert_allclose(next(engine.vary(rows, changes)), brute_vary(predictor, rows, changes)[0], atol=1e-9)
    assert engine.is_additive


def test_known_values_do_not_go_through_the_steps_again(workers):
    rows = normal(300, 4)
    predictor, calls = behind(lambda x: np.c_[x, x[:, 0] * x[:, 1]], rows)
    engine, grid = choose_engine(predictor, rows, workers), np.linspace(-1, 1, 50)[:, None]
    calls.clear()
    list(engine.vary(rows, [Change((2,), rows[::-1, None, 2:3]), Change((3,), rows[:, 3:])]))
    assert not calls
    list(engine.vary(rows, [Change((2,), grid), Change((3,), grid)]))
    assert sum(calls) < 500  # Of 30,000 altered rows
    list(engine.vary(rows, [Change((0,), grid)]))
    calls.clear()
    list(engine.vary(rows, [Change((0, 2), np.c_[grid, grid])]))
    assert not calls


@pytest.mark.parametrize("last", [Ridge(), FOREST], ids=["ridge", "forest"])
def test_sampled_shapley_values_are_those_of_the_batched_engine(workers, last):
    rows, players = normal(100, 12), [(each,) for each in range(12)]
    predictor, _ = behind(lambda x: np.c_[x, x[:, :7].prod(axis=1), x[:, 6] * x[:, 9]], rows, last)
    game = rows[:5], rows[50:], np.arange(1.0, 51), players, 3
    found = choose_engine(predictor, rows, workers).shapley(*game)
    np.testing.assert_allclose(found, BatchedEngine(predictor, workers.scorer_for(predictor)).shapley(*game), atol=1e-8)


@pytest.mark.parametrize("last", [Ridge(solver="lsqr"), FOREST], ids=["ridge", "forest"])
def test_words_that_were_not_tried_are_learnt_later(workers, last):
    rng = np.random.default_rng(0)
    texts = np.array([" ".join(f"w{word}" for word in rng.integers(600, size=5)) for _ in range(400)], dtype=object)
    rows = np.c_[rng.normal(size=400), np.arange(400.0)]

    def to_input(rows):
        return pd.DataFrame({"x": rows[:, 0], "text": texts[np.nan_to_num(rows[:, 1]).astype(int)]})

    steps = make_column_transformer((TfidfVectorizer(), "text"), remainder="passthrough")
    model = make_pipeline(steps, clone(last)).fit(to_input(rows), rows.sum(axis=1))
    predictor = LibraryPredictor("m", model, (0, 1), (0, 0), to_input, lambda x: model.predict(x)[:, None])
    engine, changes = choose_engine(predictor, rows[:20], workers), [Change((1,), rows[:, 1:])]
    np.testing.assert_allclose(next(engine.vary(rows[:9], changes)), brute_vary(predictor, rows[:9], changes)[0])
    assert engine.name != "batched"
    assert not engine.note


def test_an_audit_sees_the_interaction_in_a_step_and_hides_the_column_that_it_drops():
    table = pd.DataFrame(normal(300, 4), columns=["a", "b", "c", "dropped"])
    target = table.eval("a * b + c")
    step = FunctionTransformer(lambda table: table.eval("product = a * b").drop(columns="dropped"))
    report = reportgen.audit(
        make_pipeline(step, Ridge()).fit(table, target), table, target, only=["interactions"], jobs=1
    )
    (model,) = report.record.models
    assert (model.engine, model.features) == ("additive", ("a", "b", "c"))
    strongest = report.tables["interactions"].iloc[0]
    assert {strongest["feature"], strongest["other"]} == {"a", "b"}
    assert strongest["link_h"] > 0.9
