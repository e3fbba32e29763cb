"""A fast engine is held to the model's own predictions before anything is asked of it."""

from collections.abc import Iterator, Mapping

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import NO_CHANGE, Change, Engine, Predictor, Unsuited
from reportgen.engines.structural import StructuralEngine

FINE, COARSE = 1e-10, 2e-5
"""The difference allowed in float64 and in float32, as a fraction of the largest prediction."""
SPREAD = 1e-3
"""Rounding must also be small beside the range of the predictions, which a large offset can hide."""
PARTED_TIES = 1e-3
"""Of all pairs of rows, the share that the model may tie and the engine not. An AUC then moves by half that at most."""

Probes = Mapping[str, list[Change]]
"""By kind."""


def self_check(engine: Engine, plain: Engine, predictor: Predictor, rows: Floats) -> None:
    """Raises Unsuited at the first disagreement."""
    *usual, blanked = _probes(predictor, rows)
    # The first probe is the rows as they are, and each call of a large ensemble has a fixed cost.
    answers = _answers(plain, rows, dict(usual))
    own = answers[0][:, 0] if answers else plain.predict(rows)
    precision = COARSE if engine.coarse else FINE

    def hold(found: Floats, expected: Floats, what: str) -> None:
        seen = np.concatenate([own.ravel(), expected.ravel()])
        seen = seen[~np.isnan(seen)]  # A model may answer a missing value with another.
        size = np.abs(seen).max()
        allowed = min(precision * size, max(SPREAD * np.ptp(seen), FINE * size))
        if found.shape != expected.shape or not np.allclose(found, expected, 0, allowed, equal_nan=True):
            raise Unsuited(f"it disagreed with the model on {what}")

    def compare(probes: Probes, expected: list[Floats] | None) -> None:
        """In one question, and kind by kind if that is refused, so that one refusal leaves the others tested."""
        found = _answers(engine, rows, probes)
        if found and expected:
            kinds = (what for what, each in probes.items() for _ in each)
            for each in zip(found, expected, kinds, strict=True):
                hold(*each)
        elif len(probes) > 1:
            for kind in probes.items():
                compare(dict([kind]), _answers(plain, rows, dict([kind])))
        elif found or expected:
            raise Unsuited(f"it and the model did not both accept {next(iter(probes))}")

    compare(dict(usual), answers)
    compare(dict([blanked]), _answers(plain, rows, dict([blanked])))

    weights = np.arange(1.0, len(rows) + 1)
    mean = np.average(own, axis=0, weights=weights)
    hold(next(engine.average(rows, weights, [NO_CHANGE])), mean[None], "the mean prediction")
    players = [tuple(range(start, rows.shape[1], 3)) for start in range(3)]
    values = engine.shapley(rows[:2], rows, weights, players, 0).values
    hold(mean + values.sum(axis=1), own[:2], "the sum of Shapley values")
    if isinstance(engine, StructuralEngine) and engine.note:  # It has handed over to the model.
        raise Unsuited(engine.note)


def check_ties(engine: Engine, rows: Floats) -> None:
    """A member's last bit can lift a row off a plateau of an isotonic calibrator, and so above all the others on it."""
    own, found = engine.predict(rows)[:, 0], next(engine.vary(rows, [NO_CHANGE]))[:, 0, 0]
    # In float32 the calibrator's own interpolation ripples a plateau by a bit or two.
    ripple = 4 * np.finfo(np.float32).eps * engine.coarse
    if ((own[:, None] == own) & (np.abs(found[:, None] - found) > ripple * own)).mean() > PARTED_TIES:
        raise Unsuited("its rounding parts rows to which the model gives the same probability")


def _answers(engine: Engine, rows: Floats, probes: Probes) -> list[Floats] | None:
    try:
        return list(engine.vary(rows, [change for each in probes.values() for change in each]))
    except Unsuited:
        raise
    except Exception:  # A model may refuse a value with any error.
        return None


def _probes(predictor: Predictor, rows: Floats) -> Iterator[tuple[str, list[Change]]]:
    """Perturbed rows, by kind. Last come those that many models refuse."""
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
    if np.isnan(rows).any():
        yield "more missing values", becoming(np.where(blank & np.isnan(rows).any(axis=0), np.nan, rows))
    yield "missing values in any column", becoming(np.where(blank, np.nan, rows))
