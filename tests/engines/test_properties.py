"""Drawn tables and models, on which every engine must give the same answers."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

from reportgen.engines.base import Change
from reportgen.engines.choice import choose_engine
from reportgen.engines.trees import engine as tree_engine
from reportgen.models.predictor import LibraryPredictor
from reportgen.runtime.workers import open_workers
from tests.engines.models import brute_shapley, brute_vary, some_changes

MODELS = {
    "forest": lambda: RandomForestRegressor(5, max_features=1, random_state=0),
    "extra": lambda: ExtraTreesClassifier(4, random_state=0),
    "boosted": lambda: GradientBoostingClassifier(n_estimators=4, random_state=0),
    "light": lambda: lightgbm.LGBMRegressor(n_estimators=5, min_child_samples=2, verbose=-1, n_jobs=1),
    "ridge": Ridge,
    "logistic": LogisticRegression,
}


def fitted(model, rows, rng):
    target = np.sin(rows @ rng.normal(size=rows.shape[1])) + rows[:, 0] * rows[:, -1]
    classes = (0, 1, 2) if is_classifier(model) else ()
    model.fit(rows, target.argsort().argsort() * 3 // len(rows) if classes else target)
    call = model.predict_proba if classes else lambda rows: model.predict(rows).astype(float)[:, None]
    return LibraryPredictor(
        "model", model, tuple(range(rows.shape[1])), (0,) * rows.shape[1], np.asarray, call, classes
    )


def both_engines(predictor, rows, workers):
    fast = choose_engine(predictor, rows, workers)
    assert fast.name != "batched", fast.note
    return fast, choose_engine(replace(predictor, estimator=None), rows, workers)


@pytest.mark.parametrize("kind", MODELS)
@given(
    seed=st.integers(0, 10**6),
    width=st.integers(1, 7),
    explained=st.sampled_from([1, 2, 9]),
    background=st.sampled_from([1, 7, 64, 65]),
    decimals=st.sampled_from([0, 1, 9]),
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_engines_agree_with_brute_force(workers, kind, seed, width, explained, background, decimals):
    rng = np.random.default_rng(seed)
    pool = rng.normal(size=(80, width)).round(decimals)
    predictor, rows, others = fitted(MODELS[kind](), pool, rng), pool[:explained], pool[-background:]
    changes, weights = some_changes(rows, pool, rng), rng.exponential(size=background)
    teams = rng.integers(0, 5, width)
    players = [tuple(np.flatnonzero(teams == team).tolist()) for team in np.unique(teams)]
    varied, values = brute_vary(predictor, rows, changes), brute_shapley(predictor, rows, others, weights, players)
    for engine in both_engines(predictor, pool, workers):
        for found, expected in zip(engine.vary(rows, changes), varied, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-11)
        np.testing.assert_allclose(engine.shapley(rows, others, weights, players, seed).values, values, atol=1e-11)


@pytest.mark.parametrize("kind", ["forest", "extra", "boosted", "light"])
@pytest.mark.parametrize("count", [10, 63, 64, 65, 333])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_lists_of_rows_turn_from_dense_to_sparse_at_any_length(workers, monkeypatch, kind, count):
    monkeypatch.setattr(tree_engine, "LEAVES_AT_ONCE", 50)
    rng = np.random.default_rng(count)
    pool = rng.normal(size=(400, 5)).round(1)
    predictor, rows, weights = fitted(MODELS[kind](), pool, rng), pool[:count], rng.exponential(size=count)
    engine, changes = both_engines(predictor, pool, workers)[0], some_changes(rows, pool, rng)
    # Lanes are added in strides of 8, and in blocks of 64.
    for some in changes[:1], changes[:3], changes[4:8], changes:
        for found, expected in zip(engine.vary(rows, some), brute_vary(predictor, rows, some), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-11)
    shared = [change for change in changes if change.values.ndim == 2]
    for found, expected in zip(engine.average(rows, weights, shared), brute_vary(predictor, rows, shared), strict=True):
        np.testing.assert_allclose(found, np.average(expected, axis=0, weights=weights), atol=1e-11)


@pytest.mark.parametrize("kind", ["boosted", "logistic"])
def test_behind_a_link_all_engines_sample_the_same_values(workers, kind):
    rng = np.random.default_rng(0)
    rows, players = rng.normal(size=(300, 20)), [(column,) for column in range(20)]
    engines = both_engines(fitted(MODELS[kind](), rows, rng), rows, workers)
    fast, plain = (engine.shapley(rows[:40], rows[:30], np.arange(1.0, 31), players, 5) for engine in engines)
    np.testing.assert_allclose(fast.values, plain.values, atol=1e-12)
    np.testing.assert_allclose(fast.errors, plain.errors, atol=1e-8)


@pytest.mark.parametrize(
    "model", [*(make() for make in MODELS.values()), xgboost.XGBRegressor(n_estimators=5, n_jobs=1)]
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_feature_without_effect_gets_exactly_zero(workers, model):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150, 4))
    engine = choose_engine(fitted(model, rows * [1, 0, 1, 1], rng), rows, workers)
    filler = Change((0, 2), rng.normal(size=(100, 2)))
    changes = [Change((), np.empty((1, 0))), filler, Change((1,), rng.normal(size=(40, 1)))]
    unchanged, _, changed = engine.vary(rows, changes)
    assert (changed == unchanged).all()
    (unchanged,) = engine.average(rows, rows[:, 0] ** 2, changes[:1])
    assert (list(engine.average(rows, rows[:, 0] ** 2, [filler, Change((1,), np.ones((1, 1)))]))[1] == unchanged).all()
    assert not engine.shapley(rows[:9], rows, np.ones(150), [(0,), (1,), (2, 3)], 0).values[:, 1].any()


def test_paths_with_many_players_and_questions_cut_into_pieces(workers, monkeypatch):
    monkeypatch.setattr(tree_engine, "SCORES_AT_ONCE", 100)
    monkeypatch.setattr(tree_engine, "SHAPLEY_ROWS", 2)
    rng = np.random.default_rng(0)
    pool = rng.normal(size=(1500, 11))
    predictor = fitted(RandomForestRegressor(3, max_features=1, random_state=0), pool, rng)
    engine, rows, players = choose_engine(predictor, pool, workers), pool[:5], [(column,) for column in range(11)]
    values = engine.shapley(rows, pool[5:15], np.ones(10), players, 0).values
    np.testing.assert_allclose(values, brute_shapley(predictor, rows, pool[5:15], np.ones(10), players), atol=1e-12)
    changes = some_changes(rows, pool, rng)
    for found, expected in zip(engine.vary(rows, changes), brute_vary(predictor, rows, changes), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(("width", "exact"), [(64, True), (70, False)])
def test_a_path_through_as_many_players_as_a_mask_has_lanes(workers, width, exact):
    # The tree peels one column off at each level, and predicts 1 only where all are 0.
    rows, target = np.eye(width + 1, width), np.arange(width + 1) == width
    model = DecisionTreeRegressor().fit(rows, target)
    predictor = LibraryPredictor(
        "m", model, tuple(range(width)), (0,) * width, np.asarray, lambda x: model.predict(x)[:, None]
    )
    players = [(column,) for column in range(width)]
    values, errors = choose_engine(predictor, rows, workers).shapley(
        rows[-1:], np.ones((1, width)), np.ones(1), players, 0
    )
    assert (errors is None) == exact
    assert values.sum() == pytest.approx(1)
    assert not exact or np.allclose(values, 1 / width, rtol=1e-12)


def test_tree_answers_have_the_same_bits_for_any_number_of_threads():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 5))
    predictor, weights = fitted(RandomForestRegressor(40, n_jobs=2), rows, rng), rng.random(300)
    changes, players = some_changes(rows, rows, rng), [(column,) for column in range(5)]

    def answers(jobs):
        with open_workers(jobs) as workers:
            engine = choose_engine(predictor, rows, workers)
            found = [engine.predict(rows), *engine.vary(rows, changes), *engine.average(rows, weights, changes[1::2])]
            return [each.tobytes() for each in (*found, engine.shapley(rows[:9], rows, weights, players, 0).values)]

    assert answers(1) == answers(3) == answers(7)
