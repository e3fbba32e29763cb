import numpy as np
import pytest

from reportgen.engines import batched, shapley
from reportgen.engines.base import Change
from reportgen.engines.choice import choose_engine
from tests.engines.models import assert_answers_like_the_model, brute_shapley, brute_vary, function_of, make_rows


def tangled(rows):
    return np.sin(rows[:, 0] * rows[:, 1]) + rows[:, 2] * np.maximum(rows[:, 4], rows[:, 0]) * rows[:, 5]


class Spy:
    def __init__(self, function):
        self.function, self.batches = function, []

    def __call__(self, rows):
        self.batches.append(rows.copy())
        return self.function(rows)

    def assert_saw_no_row_twice(self, columns):
        seen = np.nan_to_num(np.concatenate(self.batches)[:, columns], nan=-99)
        assert len(np.unique(seen, axis=0)) == len(seen)


def each_alone(width):
    return [(column,) for column in range(width)]


@pytest.mark.parametrize("room", [None, 200])
@pytest.mark.parametrize("function", [tangled, lambda rows: np.column_stack([tangled(rows), rows[:, 0] ** 2])])
def test_answers_equal_brute_force_however_the_work_is_cut(workers, monkeypatch, function, room):
    if room:
        monkeypatch.setattr(batched, "ROWS_AT_ONCE", room)
        monkeypatch.setattr(batched, "BATCH_ROWS", room)
        monkeypatch.setattr(shapley, "PREDICTIONS_AT_ONCE", room * 10)
    rows, predictor = make_rows()[0], function_of(function, 6, (0, 1, 2, 4, 5))
    engine = choose_engine(predictor, rows, workers)
    assert (engine.name, engine.note) == ("batched", "")
    assert_answers_like_the_model(engine, predictor, rows)


def test_small_changes_share_one_call_in_which_no_row_is_repeated(workers):
    rows, read, spy = make_rows(40, missing=True)[0], (0, 1, 2, 4, 5), Spy(lambda rows: tangled(np.nan_to_num(rows)))
    changes = [
        Change((1,), np.array([[0.0], [1], [1], [2], [np.nan], [-np.nan]])),
        Change((3,), np.array([[7.0], [8]])),
        Change((1, 5), rows[:, None, [1, 5]]),
        Change((5, 1), np.array([[0.0, 0], [1, 2]])),
    ]
    answers = list(choose_engine(function_of(spy, 6, read), rows, workers).vary(rows, changes))
    assert len(spy.batches) == 1
    spy.assert_saw_no_row_twice(read)
    for found, expected in zip(answers, brute_vary(function_of(spy.function, 6), rows, changes), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_an_unchanged_row_is_predicted_once_even_across_groups(workers, monkeypatch):
    monkeypatch.setattr(batched, "ROWS_AT_ONCE", 50)
    rows, spy = make_rows(50)[0], Spy(tangled)
    list(choose_engine(function_of(spy, 6), rows, workers).vary(rows, [Change((0,), rows[:, None, :1])] * 4))
    assert sum(map(len, spy.batches)) == 50


@pytest.mark.parametrize("width", [6, 20])
def test_coalitions_that_make_the_same_row_are_predicted_once(workers, width):
    rows, spy = np.random.default_rng(0).integers(0, 2, (40, width)).astype(float), Spy(tangled)
    choose_engine(function_of(spy, width), rows, workers).shapley(rows[:5], rows, np.ones(40), each_alone(width), 0)
    spy.assert_saw_no_row_twice(slice(None))


def test_batches_of_a_wide_table_are_large_and_bounded(workers):
    rows, spy = np.random.default_rng(0).random((100, 400)), Spy(tangled)
    changes = [Change((column,), np.array([[2.0]])) for column in range(150)]
    list(choose_engine(function_of(spy, 400), rows, workers).vary(rows, changes))
    assert all(batched.BATCH_CELLS / 2 < batch.size <= batched.BATCH_CELLS for batch in spy.batches)


def test_eight_players_against_500_rows_are_exact(workers):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(500, 8)), rng.random(500)
    predictor = function_of(lambda rows: tangled(rows) * rows[:, 6] + rows[:, 7] * rows[:, 3], 8)
    values, errors = choose_engine(predictor, rows, workers).shapley(rows[:3], rows, weights, each_alone(8), 0)
    assert errors is None
    np.testing.assert_allclose(values, brute_shapley(predictor, rows[:3], rows, weights, each_alone(8)), atol=1e-12)


@pytest.mark.parametrize("background", [1, 5, 64])
def test_sampled_values_sum_up_and_lie_within_their_errors(workers, background):
    rng = np.random.default_rng(1)
    rows, weights, predictor = rng.normal(size=(70, 25)), 0.5 + rng.random(background), function_of(tangled, 25)
    explained, others = rows[-4:], rows[:background]
    values, errors = choose_engine(predictor, rows, workers).shapley(explained, others, weights, each_alone(25), 0)

    gap = tangled(explained) - np.average(tangled(others), weights=weights)
    np.testing.assert_allclose(values.sum(axis=(1, 2)), gap, atol=1e-12)
    assert not values[:, 6:].any() and not values[:, 3].any() and not errors[:, 6:].any()
    truth = brute_shapley(predictor, explained, others, weights, each_alone(6))
    assert (np.abs(values[:, :6] - truth) <= 4 * errors[:, :6] + 1e-7).all()


def test_models_that_read_different_columns_share_their_orders(workers):
    rows = np.random.default_rng(0).normal(size=(30, 25))

    def values(columns, seed):
        engine = choose_engine(function_of(tangled, 25, columns), rows, workers)
        return engine.shapley(rows[:2], rows, np.ones(30), each_alone(25), seed).values

    np.testing.assert_allclose(values(tuple(range(20)), 3), values(None, 3), atol=1e-13)
    assert not np.allclose(values(None, 4), values(None, 3))


@pytest.mark.parametrize("players", [4, 12])
def test_the_explained_rows_walk_together_and_the_background_is_cut(monkeypatch, players):
    monkeypatch.setattr(shapley, "PREDICTIONS_AT_ONCE", 2000)
    rng, together = np.random.default_rng(0), []
    rows, background = rng.normal(size=(3, players)), rng.normal(size=(300, players))

    def follow(some, walks):
        together.append(len(some))
        return walks.running_sums(some, walks.background)[..., None]

    found = shapley.shapley_by_walks(follow, range(players), rows, background, np.ones(300), each_alone(players), 0)
    assert found.values[..., 0] == pytest.approx(rows - background.mean(axis=0))
    assert len(together) > 3
    assert set(together[1:]) == {3}
