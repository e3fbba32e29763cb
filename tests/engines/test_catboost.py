"""CatBoost's categories, and the kernels for its symmetric trees."""

import numpy as np
import pytest
from catboost import CatBoost, CatBoostClassifier, CatBoostError, CatBoostRegressor, sum_models
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from reportgen.engines.base import Change
from reportgen.engines.choice import choose_engine
from reportgen.models.predictor import LibraryPredictor
from reportgen.runtime.workers import open_workers
from tests.engines.models import (
    LEVELS,
    NUMBERS,
    TEXTS,
    assert_answers_like_the_model,
    brute_shapley,
    frame_of,
    make_rows,
    predictor_of,
    some_changes,
)

READ = ["kind", "size", "town", "age", "rooms"]
QUIET = {"iterations": 40, "depth": 6, "learning_rate": 0.2, "verbose": 0, "allow_writing_files": False}
QUIET |= {"thread_count": 1, "cat_features": TEXTS, "model_size_reg": 0}
EVERY_STATISTIC = ["Borders:TargetBorderCount=3:Prior=0.3", "Buckets", "BinarizedTargetMeanValue", "Counter"]


def rows_of(seed):
    """Numbers may be missing, and categories not. Rows after the first seed's hold a town that training never saw."""
    rows, target = make_rows(seed=seed, missing=True)
    rows[:, 2] = make_rows(seed=seed)[0][:, 2]
    if seed:
        rows[::9, 2] = LEVELS["town"].index("never fitted")
    return rows, target


POOL = rows_of(1)[0]


def fitted(classes=0, **options):
    rows, target = rows_of(0)
    target += 4 * ((rows[:, 2] % 3 == 0) ^ (rows[:, 1] > 1) ^ (rows[:, 5] > 0))  # It repays combinations.
    if classes:
        target = np.searchsorted(np.quantile(target, np.arange(1, classes) / classes), target)
    model = (CatBoostClassifier if classes else CatBoostRegressor)(**QUIET | options)
    return predictor_of(model.fit(frame_of(rows, READ, "text"), target), READ, "text", tuple(range(classes))[::-1])


def lookups_of(predictor):
    chain = predictor.take_apart(POOL)
    symmetric = chain.read_trees(chain).symmetric
    return symmetric.lookups if symmetric else ()


def hold(workers, predictor):
    engine = choose_engine(predictor, POOL, workers)
    assert engine.name == "trees", engine.note
    assert_answers_like_the_model(engine, predictor, POOL, tolerance=1e-11)
    assert not engine.note


@pytest.mark.parametrize(
    ("options", "combines"),
    [
        ({"max_ctr_complexity": 4}, True),
        ({"max_ctr_complexity": 4, "classes": 2, "one_hot_max_size": 1}, True),
        ({"max_ctr_complexity": 4, "classes": 3, "nan_mode": "Max"}, True),
        ({"max_ctr_complexity": 3, "simple_ctr": EVERY_STATISTIC, "combinations_ctr": EVERY_STATISTIC}, True),
        ({"max_ctr_complexity": 1}, False),
        ({"max_ctr_complexity": 1, "ctr_leaf_count_limit": 3, "border_count": 600}, False),
        ({"max_ctr_complexity": 1, "grow_policy": "Lossguide", "classes": 2}, False),
        ({"one_hot_max_size": 9, "classes": 3}, False),
        ({"one_hot_max_size": 9, "classes": 3, "grow_policy": "Depthwise"}, False),
    ],
    ids=str,
)
def test_statistics_of_levels_and_of_their_combinations(workers, options, combines):
    predictor = fitted(**options)
    assert bool(lookups_of(predictor)) == combines
    hold(workers, predictor)


def test_a_sum_of_models_with_trees_of_several_depths_from_a_file(workers, tmp_path):
    models = [fitted(depth=depth, max_ctr_complexity=1, iterations=5).estimator for depth in (2, 6, 1)]
    sum_models(models, [1, -0.5, 2]).save_model(path := str(tmp_path / "model.json"), format="json")
    hold(workers, predictor_of(CatBoost().load_model(path, format="json"), READ, "text"))


def test_levels_that_a_step_makes_and_levels_that_are_integers_or_flags(workers):
    def joined(table):
        return table.assign(town=table.town + table.kind, kind=table.rooms.astype(int), old=table.age > 2)

    rows, target = rows_of(0)
    model = make_pipeline(FunctionTransformer(joined), CatBoostRegressor(**QUIET | {"cat_features": [*TEXTS, "old"]}))
    hold(workers, predictor_of(model.fit(frame_of(rows, READ, "text"), target), READ, "text"))


def test_exact_shapley_values_of_several_outputs_and_many_players(workers):
    rows, target = make_rows()
    model = CatBoostRegressor(**QUIET | {"cat_features": None, "depth": 7, "loss_function": "MultiRMSE"})
    names = [*NUMBERS, *TEXTS, "unread"]
    predictor = predictor_of(model.fit(frame_of(rows, names), np.column_stack([target, -(target**2)])), names)
    game = rows[:5], rows[3:90], np.arange(87.0), [(column,) for column in range(6)]
    values, errors = choose_engine(predictor, rows, workers).shapley(*game, 0)
    assert errors is None
    np.testing.assert_allclose(values, brute_shapley(predictor, *game), rtol=0, atol=1e-11)


def test_behind_a_calibrator(workers):
    rows, target = rows_of(0)
    model = CalibratedClassifierCV(CatBoostClassifier(**QUIET | {"cat_features": tuple(TEXTS), "iterations": 5}), cv=2)
    predictor = predictor_of(model.fit(frame_of(rows, READ, "text"), target > 2), READ, "text", (1,))
    engine = choose_engine(predictor, POOL, workers)
    assert (engine.name, engine.note) == ("composite", "")
    assert_answers_like_the_model(engine, predictor, POOL)


def test_a_missing_category_gets_the_models_own_refusal(workers):
    engine = choose_engine(fitted(iterations=3), POOL, workers)
    with pytest.raises(CatBoostError, match="must be integer or string"):
        next(engine.vary(POOL, [Change((2,), np.full((1, 1), np.nan))]))
    assert engine.name == "trees"


def test_threads_change_no_bit():
    predictor, answers = fitted(max_ctr_complexity=4), []
    changes = some_changes(POOL[:50], POOL, np.random.default_rng(0))
    for jobs in 1, 3:
        with open_workers(jobs) as workers:
            answers.append(np.hstack(list(choose_engine(predictor, POOL, workers).vary(POOL[:50], changes))))
    np.testing.assert_array_equal(*answers)


def test_text_features_give_way(workers):
    words = {
        "dictionaries": [{"dictionary_id": "Word", "occurrence_lower_bound": "1"}],
        "cat_features": ["kind"],
        "text_features": ["town"],
    }
    engine = choose_engine(fitted(2, feature_calcers=["BoW"], **words), POOL, workers)
    assert engine.name == "batched"
    assert "from text" in engine.note


@pytest.mark.parametrize("rare", [["C038741", "C065469"], ["C038741", b"C038741"]], ids=["same hash", "bytes"])
def test_rare_levels_that_the_model_takes_for_one(workers, rare):
    levels, rows = np.array(["a", "b", *rare], dtype=object), np.arange(90.0)[:, None] % 3
    model = CatBoostRegressor(**QUIET | {"cat_features": [0], "one_hot_max_size": 9})
    model.fit(levels[rows.astype(int)], 5.0 * (rows[:, 0] == 2))
    predictor = LibraryPredictor(
        "model", model, (0,), (0,), lambda rows: levels[rows.astype(int)], lambda table: model.predict(table)[:, None]
    )
    engine, codes = choose_engine(predictor, rows[:2], workers), np.array([[2.0], [3.0]])
    assert engine.name == "trees", engine.note
    (found,) = engine.vary(rows[:1], [Change((0,), codes)])
    np.testing.assert_allclose(found[0], predictor(codes), atol=1e-12)
    np.testing.assert_allclose(found, 5, atol=0.1)
