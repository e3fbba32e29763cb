"""Which engine serves a model. A fast one is held to the model's own predictions before anything is asked of it."""

import warnings
from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.additive import AdditiveEngine
from reportgen.engines.base import Change, Engine, Predictor, Unsuited
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.structural import StructuralEngine
from reportgen.engines.structure import Chain
from reportgen.engines.trees.packing import PackedTrees
from reportgen.errors import InputError
from reportgen.runtime.workers import Workers

CHECKED_ROWS = 200
FINE, COARSE = 1e-10, 2e-5
"""The difference allowed in float64 and in float32, as a fraction of the largest prediction."""
SPREAD = 1e-3
"""Rounding must also be small beside the range of the predictions, which a large offset can hide."""


def choose_engine(predictor: Predictor, rows: Floats, workers: Workers) -> Engine:
    """The fastest engine that agrees with the model's own predictions on some of `rows`, and on perturbed ones."""
    sample = np.ascontiguousarray(rows[np.linspace(0, len(rows) - 1, min(len(rows), CHECKED_ROWS), dtype=int)])
    plain = BatchedEngine(predictor, workers.scorer_for(predictor))
    chain, note = predictor.take_apart(sample), ""
    if chain and (chain.read_trees or chain.read_linear):
        gave_way = f"The {'tree' if chain.read_trees else 'additive'} engine gave way because"
        try:
            # Whatever the model says of the perturbed rows is not about the user's data.
            with warnings.catch_warnings(action="ignore"):
                engine = _fast_engine(chain, plain, workers)
                _self_check(engine, plain, predictor, sample)
                return engine
        except InputError:
            raise
        except Unsuited as reason:
            note = f"{gave_way} {reason}."
        except Exception as error:  # Readers rest on the libraries' private attributes, which any release may move.
            note = f"{gave_way} it could not read the model ({type(error).__name__})."
    served = BatchedEngine(predictor, workers.cluster.scorer_for(predictor, sample)) if workers.cluster else plain
    served.note = note
    return served


def _fast_engine(chain: Chain, plain: Engine, workers: Workers) -> StructuralEngine:
    if chain.read_linear:
        return AdditiveEngine(chain, plain, chain.read_linear(chain.model))
    assert chain.read_trees
    ensemble = chain.read_trees(chain)
    packed = PackedTrees(ensemble, len(chain.features))
    if not len(packed.splits):
        raise Unsuited("the trees have no splits")
    from reportgen.engines.trees.engine import TreeEngine  # numba is slow to import.

    return TreeEngine(chain, plain, ensemble, packed, workers)


def _self_check(engine: StructuralEngine, plain: Engine, predictor: Predictor, rows: Floats) -> None:
    """Raises Unsuited at the first disagreement."""
    own = plain.predict(rows)
    precision = COARSE if engine.coarse else FINE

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
