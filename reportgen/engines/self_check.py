"""A fast engine is held to the model's own predictions before anything is asked of it."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Engine, Predictor, Unsuited
from reportgen.engines.structural import StructuralEngine

FINE, COARSE = 1e-10, 2e-5
"""The difference allowed in float64 and in float32, as a fraction of the largest prediction."""
SPREAD = 1e-3
"""Rounding must also be small beside the range of the predictions, which a large offset can hide."""


def self_check(engine: Engine, plain: Engine, predictor: Predictor, rows: Floats) -> None:
    """Raises Unsuited at the first disagreement."""
    own = plain.predict(rows)
    precision = COARSE if getattr(engine, "coarse", False) else FINE

    def hold(found: Floats, expected: Floats, what: str) -> None:
        seen = np.concatenate([own.ravel(), expected.ravel()])
        seen = seen[~np.isnan(seen)]  # A model may answer a missing value with another.
        size = np.abs(seen).max()
        allowed = min(precision * size, max(SPREAD * np.ptp(seen), FINE * size))
        if found.shape != expected.shape or not np.allclose(found, expected, 0, allowed, equal_nan=True):
            raise Unsuited(f"it disagreed with the model on {what}")

    for what, changes in _probes(predictor, rows):
        found, expected = _answer(engine, rows, changes), _answer(plain, rows, changes)
        if (found is None) != (expected is None):
            raise Unsuited(f"it and the model did not both accept {what}")
        if found is not None and expected is not None:
            hold(found, expected, what)

    weights = np.arange(1.0, len(rows) + 1)
    mean = np.average(own, axis=0, weights=weights)
    hold(next(engine.average(rows, weights, [Change((), np.empty((1, 0)))])), mean[None], "the mean prediction")
    players = [tuple(range(start, rows.shape[1], 3)) for start in range(3)]
    values = engine.shapley(rows[:2], rows, weights, players, 0).values
    hold(mean + values.sum(axis=1), own[:2], "the sum of Shapley values")
    if isinstance(engine, StructuralEngine) and engine.note:  # It has handed over to the model.
        raise Unsuited(engine.note)


def _answer(engine: Engine, rows: Floats, changes: list[Change]) -> Floats | None:
    try:
        return np.concatenate(list(engine.vary(rows, changes)), axis=1)
    except Unsuited:
        raise
    except Exception:  # A model may refuse a value with any error.
        return None


def _probes(predictor: Predictor, rows: Floats) -> Iterator[tuple[str, list[Change]]]:
    """Perturbed rows, by kind, so that a model's refusal of one kind leaves the others tested."""
    rng = np.random.default_rng(0)
    everything = tuple(range(rows.shape[1]))
    half, rest = everything[::2], everything[1::2]
    shuffled = rng.permuted(rows, axis=0)
    levels = np.array(predictor.level_counts)

    def becoming(others: Floats) -> list[Change]:
        return [Change(everything, others[:, None])]

    # Changing some columns alone shows whether each of the model's inputs was traced to the right feature.
    some = tuple(np.flatnonzero(rng.random(len(everything)) < 0.5).tolist())
    partly = [Change(half, shuffled[:, None, half]), Change(rest, shuffled[:1, rest]), Change(some, shuffled[:1, some])]
    yield "real and shuffled rows", becoming(rows) + becoming(shuffled) + partly
    # Trees put their thresholds halfway between values, which is where rounding decides the way.
    yield "values between real ones", becoming(np.where(levels > 0, rows, (rows + shuffled) / 2))
    if levels.any():
        yield "rare levels", becoming(np.where(levels > 0, np.floor(rng.random(rows.shape) * levels), rows))
    blank = rng.random(rows.shape) < 0.3
    yield "missing values in any column", becoming(np.where(blank, np.nan, rows))
    if np.isnan(rows).any():
        yield "more missing values", becoming(np.where(blank & np.isnan(rows).any(axis=0), np.nan, rows))
