"""When a fast engine gives way, and when it must refuse."""

import copy
import os
import subprocess
import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from reportgen.engines.base import Change
from reportgen.engines.choice import choose_engine
from reportgen.errors import InputError
from tests.engines.models import NAMES, NUMBERS, assert_answers_like_the_model, frame_of, make_rows, predictor_of

ROWS, TARGET = make_rows()
TABLE = frame_of(ROWS, NUMBERS)


def engine_for(model, workers, names=NUMBERS, **options):
    return choose_engine(predictor_of(model, names, **options), ROWS, workers)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (make_pipeline(FunctionTransformer(np.cumsum, kw_args={"axis": 0}), Ridge()), "depends on the other rows"),
        (GradientBoostingRegressor(n_estimators=3, init=Ridge()), "another model"),
        (lightgbm.LGBMRegressor(n_estimators=3, linear_tree=True, verbose=-1), "linear models"),
        (DecisionTreeRegressor(min_samples_leaf=400), "no splits"),
    ],
)
def test_a_model_out_of_reach_is_served_in_batches_with_the_reason(workers, model, reason):
    engine = engine_for(model.fit(TABLE, TARGET), workers)
    assert engine.name == "batched"
    assert reason in engine.note


def test_a_subclass_is_not_taken_for_its_parent(workers):
    class Capped(Ridge):
        def predict(self, table):
            return np.minimum(super().predict(table), 1e6)

    assert engine_for(Capped().fit(TABLE, TARGET), workers).name == "batched"


@pytest.mark.parametrize("model", [Ridge(), RandomForestRegressor(5, random_state=0)])
def test_a_difference_that_only_perturbed_rows_show_is_found(workers, model):
    model.fit(TABLE, TARGET)
    engine = engine_for(model, workers, call=lambda table: model.predict(table) + 1e-6 * (table.rooms % 1))
    assert engine.name == "batched"
    assert "disagreed with the model on values between real ones" in engine.note


def test_a_refusal_that_the_structure_does_not_show_is_found(workers):
    model = RandomForestRegressor(5, random_state=0).fit(TABLE, TARGET)
    engine = engine_for(
        model, workers, call=lambda table: model.predict(table) + 0 * (table.rooms % 1).map({0: 0}).astype(int)
    )
    assert "did not both accept" in engine.note


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("model", [Lasso(alpha=2), GradientBoostingRegressor(n_estimators=1, max_depth=1)])
def test_a_value_that_the_model_refuses_is_refused_even_where_it_has_no_effect(workers, model, bad):
    engine = engine_for(model.fit(frame_of(ROWS, NAMES), TARGET), workers, NAMES)
    assert engine.name != "batched"
    spoilt = ROWS[:3].copy()
    spoilt[1, 3] = bad
    for question in (
        lambda: engine.predict(spoilt),
        lambda: list(engine.vary(ROWS[:3], [Change((3,), np.array([[0.5], [bad]]))])),
        lambda: list(engine.average(spoilt, np.ones(3), [Change((0,), np.array([[0.5]]))])),
        lambda: engine.shapley(ROWS[:3], spoilt, np.ones(3), [tuple(range(6))], 0),
    ):
        with pytest.raises(ValueError, match=r"NaN|infinity"):
            question()


def test_missing_values_and_levels_are_accepted_column_by_column(workers):
    steps = make_column_transformer((SimpleImputer(), ["size"]), (OneHotEncoder(), ["town"]), ("passthrough", ["age"]))
    names = ["size", "town", "age"]
    engine = engine_for(
        make_pipeline(steps, Ridge()).fit(frame_of(ROWS, names, "text"), TARGET), workers, names, text="text"
    )
    assert engine.name == "additive"
    assert np.isfinite(next(engine.vary(ROWS, [Change((0,), np.array([[np.nan]]))]))).all()
    for column, value, message in [(4, np.nan, "NaN"), (2, 6.0, "unknown categories")]:
        with pytest.raises(ValueError, match=message):
            next(engine.vary(ROWS, [Change((column,), np.array([[value]]))]))


def test_columns_that_the_first_step_drops_need_not_be_given(workers):
    steps = make_column_transformer((StandardScaler(), ["age", "size"]), ("passthrough", ["kind"]))
    model = make_pipeline(steps, DecisionTreeRegressor()).fit(frame_of(ROWS, NAMES), TARGET)
    predictor = predictor_of(model, ["size", "age", "kind"])
    engine = choose_engine(predictor, ROWS, workers)
    assert engine.name == "trees"
    assert_answers_like_the_model(engine, predictor, ROWS)


@pytest.mark.parametrize(
    ("field", "value", "fault"),
    [
        ("left_child", 10**6, "points to a node"),
        ("right_child", -7, "points to a node"),
        ("right_child", 0, "reaches a node twice"),
        ("feature", 3, "splits on an input"),
        ("feature", -1, "splits on an input"),
    ],
)
def test_a_damaged_tree_is_refused_before_anything_walks_it(workers, field, value, fault):
    model = copy.deepcopy(RandomForestRegressor(3, random_state=0).fit(TABLE, TARGET))
    state = model.estimators_[1].tree_.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"][field][1] = value
    model.estimators_[1].tree_.__setstate__(state)
    predictor = replace(predictor_of(model, NUMBERS), call=lambda _: pytest.fail("The model was called."))
    with pytest.raises(InputError, match=fault):
        choose_engine(predictor, ROWS, workers)


SCRIPT = """
import sys, numpy as np
from sklearn import linear_model, tree
from reportgen.engines.choice import choose_engine
from reportgen.runtime.workers import open_workers
from reportgen.models.predictor import LibraryPredictor

rows = np.random.default_rng(0).random((50, 2))
with open_workers() as workers:
    for model in linear_model.Ridge(), tree.DecisionTreeRegressor():
        model.fit(rows, rows[:, 0])
        predictor = LibraryPredictor("m", model, (0, 1), (0, 0), np.asarray, lambda rows: model.predict(rows)[:, None])
        print(choose_engine(predictor, rows, workers).name, "numba" in sys.modules)
"""


def test_numba_is_imported_for_trees_only_and_needs_no_place_for_its_cache():
    # This leaves numba one way to place a cache, which fits no ordinary file.
    nowhere = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    run = subprocess.run([sys.executable, "-c", SCRIPT], env=nowhere, capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["additive", "False", "trees", "True"]
