"""Drawing rows so that a small sample stands for a weighted table."""

import numpy as np

from reportgen.arrays import Floats, Ints

RARE = 0.2
"""A stratum is rare with less than this part of an even share."""


def rarity(weights: Floats, strata: Ints | None) -> float:
    """How many times the smallest stratum falls short of `RARE`; 1 where none is rare."""
    return 1.0 if strata is None else float(_boosts(np.bincount(strata, weights), RARE).max())


def _boosts(totals: Floats, least: float) -> Floats:
    return np.maximum(1, least * totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf))


def draw_rows(
    weights: Floats,
    size: int,
    rng: np.random.Generator,
    strata: Ints | None = None,
    least: float = RARE,
    amounts: Floats | None = None,
) -> tuple[Ints, Floats]:
    """At most `size` distinct rows, in table order, and the weight that each then carries.

    This is priority sampling (Duffield, Lund and Thorup): heavy rows are likelier to be drawn, and equal weights
    give a simple random sample. A small stratum is drawn as if it had `least` of an even share, and is weighted back
    to its true total. Within a stratum, a row with a large amount is likelier to be drawn too.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    if strata is None:
        strata = np.zeros(len(weights), dtype=np.int8)
    totals = np.bincount(strata, weights)
    boost = _boosts(totals, least)[strata]
    if amounts is not None:
        usual = (np.bincount(strata, weights * amounts) / np.where(totals > 0, totals, 1))[strata]
        boost *= (1 + np.divide(amounts, usual, out=np.ones(len(usual)), where=usual > 0)) / 2
    priority = weights * boost / (1 - rng.random(len(weights)))
    top = np.argpartition(priority, -size - 1)[-size - 1 :]
    threshold, rows = priority[top[0]], np.sort(top[1:])
    drawn = strata[rows]
    carried = np.maximum(weights[rows], threshold / boost[rows])
    return rows, carried * totals[drawn] / np.bincount(drawn, carried)[drawn]


def shuffle(weights: Floats, rng: np.random.Generator) -> Ints:
    """For each row, the donor of its new value: a permutation, in which heavy rows give more often."""
    if (weights == weights[0]).all():
        return rng.permutation(len(weights))
    running = np.cumsum(weights)
    marks = (rng.random() + rng.permutation(len(weights))) * (running[-1] / len(weights))
    return np.minimum(np.searchsorted(running, marks, side="right"), len(weights) - 1)
