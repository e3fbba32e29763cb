"""Drawing rows so that a small sample stands for a weighted table."""

import numpy as np

from reportgen.arrays import Floats, Ints


def draw_rows(weights: Floats, size: int, rng: np.random.Generator, strata: Ints | None = None) -> tuple[Ints, Floats]:
    """At most `size` distinct rows, in table order, and the weight that each then carries.

    This is priority sampling (Duffield, Lund and Thorup): heavy rows are likelier to be drawn, and equal weights
    give a simple random sample. A rare stratum is drawn more often, and is weighted back to its true total.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    if strata is None:
        strata = np.zeros(len(weights), dtype=np.int8)
    totals = np.bincount(strata, weights)
    least = totals.sum() / (5 * np.count_nonzero(totals))
    boost = np.maximum(1, least / np.where(totals > 0, totals, np.inf))
    priority = weights * boost[strata] / (1 - rng.random(len(weights)))
    top = np.argpartition(priority, -size - 1)[-size - 1 :]
    threshold, rows = priority[top[0]], np.sort(top[1:])
    drawn = strata[rows]
    carried = np.maximum(weights[rows], threshold / boost[drawn])
    return rows, carried * totals[drawn] / np.bincount(drawn, carried)[drawn]


def shuffle(weights: Floats, rng: np.random.Generator) -> Ints:
    """For each row, the donor of its new value: a permutation, in which heavy rows give more often."""
    if (weights == weights[0]).all():
        return rng.permutation(len(weights))
    running = np.cumsum(weights)
    marks = (rng.random() + rng.permutation(len(weights))) * (running[-1] / len(weights))
    return np.minimum(np.searchsorted(running, marks, side="right"), len(weights) - 1)
