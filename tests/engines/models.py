"""Small tables, predictors around them, and answers by brute force."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from reportgen.engines.base import Change
from reportgen.models.predictor import LibraryPredictor

NAMES = ["size", "rooms", "town", "unread", "age", "kind"]
LEVELS = {"town": ["m", "c", "x", "a", "q", "f", "never fitted"], "kind": ["old", "new"]}
NUMBERS, TEXTS = ["size", "rooms", "age"], ["town", "kind"]


def make_rows(count=400, seed=0, missing=False):
    """Rows with one-decimal numbers, which float32 cannot hold, and a target with interactions."""
    rng = np.random.default_rng(seed)
    size, age = rng.normal(size=count).round(1), rng.exponential(3, count)
    rooms, town, kind = rng.integers(0, 4, count), rng.integers(0, 6, count), rng.integers(0, 2, count)
    rows = np.column_stack([size, rooms, town, rng.random(count), age, kind])
    target = size * rooms + 2 * (town % 2) * kind + np.sqrt(age) + (town == 3) + rng.normal(0, 0.2, count)
    if missing:
        blank = rng.random((count, 2)) < 0.15
        rows[:, [0, 2]] = np.where(blank, np.nan, rows[:, [0, 2]])
        target += 2 * blank[:, 0] - blank[:, 1]
    return rows, target


def frame_of(rows, names, text="codes"):
    """The named columns, with levels as `codes`, as `text` or as a `category`."""
    frame = pd.DataFrame(rows, columns=NAMES)[names]
    for name in set(names) & set(LEVELS) if text != "codes" else ():
        levels = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), LEVELS[name])
        frame[name] = levels.set_categories(LEVELS[name][:6]) if text == "category" else pd.Series(levels, dtype=object)
    return frame


def predictor_of(model, names, text="codes", classes=(), call=None):
    def predict(table):
        if classes:
            return model.predict_proba(table)[:, list(classes)].astype(float)
        return np.asarray((call or model.predict)(table), dtype=float).reshape(len(table), -1)

    columns = tuple(NAMES.index(name) for name in names)
    levels = tuple(len(LEVELS.get(name, ())) for name in NAMES)
    return LibraryPredictor("model", model, columns, levels, lambda rows: frame_of(rows, names, text), predict, classes)


def function_of(function, width, columns=None):
    """A predictor for a function of the bare matrix."""
    columns = tuple(range(width)) if columns is None else columns
    return LibraryPredictor(
        "function",
        function,
        columns,
        (0,) * width,
        lambda rows: rows,
        lambda rows: function(rows).reshape(len(rows), -1),
    )


def some_changes(rows, pool, rng):
    """Shared and per-row changes of none, one and several columns, with more alternatives than a mask has lanes."""
    changes = [Change((), np.empty((1, 0)))]
    for count in (1, 70, 3, 2, 1, 9):
        columns = tuple(rng.permutation(rows.shape[1])[: rng.integers(1, 4)].tolist())
        for shape in ((count,), (len(rows), min(count, 5))):
            picks = rng.integers(0, len(pool), (*shape, len(columns)))
            changes.append(Change(columns, pool[picks, columns]))
    return changes


def brute_vary(predictor, rows, changes):
    written = []
    for columns, values in changes:
        varied = rows[:, None].repeat(values.shape[-2], axis=1)
        varied[:, :, list(columns)] = values
        written.append(varied)
    together = np.concatenate(written, axis=1)
    predictions = predictor(together.reshape(-1, rows.shape[1])).reshape(*together.shape[:2], -1)
    return np.split(predictions, np.cumsum([each.shape[1] for each in written])[:-1], axis=1)


def brute_shapley(predictor, rows, background, weights, players):
    """Shapley's formula, over every coalition."""
    count = len(players)
    coalitions = [each for size in range(count + 1) for each in combinations(range(count), size)]
    columns = [tuple(column for player in each for column in players[player]) for each in coalitions]
    answers = brute_vary(predictor, background, [Change(each, rows[:, list(each)]) for each in columns])
    worth = {each: np.average(found, axis=0, weights=weights) for each, found in zip(coalitions, answers, strict=True)}
    values = np.zeros((len(rows), count, answers[0].shape[2]))
    for each in coalitions:
        for player in set(range(count)) - set(each):
            gain = worth[tuple(sorted((*each, player)))] - worth[each]
            values[:, player] += gain / (count * comb(count - 1, len(each)))
    return values


def assert_answers_like_the_model(engine, predictor, pool, seed=0, tolerance=1e-10, has_unread=True):
    rng = np.random.default_rng(seed)
    rows, background, weights = pool[:23], pool[20:90], rng.exponential(size=70)
    np.testing.assert_allclose(engine.predict(pool), predictor(pool), rtol=0, atol=1e-12)
    close = {"rtol": 0, "atol": tolerance * np.abs(predictor(pool)).max()}

    changes = some_changes(rows, pool, rng)
    expected = brute_vary(predictor, rows, changes)
    for found, truth in zip(engine.vary(rows, changes), expected, strict=True):
        assert found.shape == truth.shape
        np.testing.assert_allclose(found, truth, **close)
    shared = [(change, truth) for change, truth in zip(changes, expected, strict=True) if change.values.ndim == 2]
    means = engine.average(rows, weights[:23], [change for change, _ in shared])
    for found, (_, truth) in zip(means, shared, strict=True):
        np.testing.assert_allclose(found, np.average(truth, axis=0, weights=weights[:23]), **close)

    players = [(4,), (0,), (3,), (2,), (1, 5)] if has_unread else [(column,) for column in range(pool.shape[1])]
    values, errors = engine.shapley(rows[:4], background, weights, players, seed)
    assert errors is None
    np.testing.assert_allclose(values, brute_shapley(predictor, rows[:4], background, weights, players), **close)
    assert not has_unread or (values[:, 2] == 0).all()
