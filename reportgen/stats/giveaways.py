"""Cheap signs that a column, or a pair of columns, gives an outcome away. The rows must come in random order."""

import numpy as np

from reportgen.arrays import Floats
from reportgen.stats.association import ranks

PURE, COVERED = 0.99, 0.5
"""A set of rows isolates a class if this much of it is of the class, and it holds this much of the class."""
TELLING = 0.25
"""The share of an outcome's variance that a flag must explain."""
FEWEST_FLAGGED = 10
CELLS = 6
TAILS = (0.1, 0.25, 0.4)
FEWEST_MEASURED = 30
"""Fewer distinct values are counts or codes, which may well act by a step."""
BESIDE_A_STEP = 0.1
"""The most that a trend on either side of a step may explain, beside the step itself."""

ARITHMETIC = {"−": np.subtract, "÷": np.divide, "+": np.add, "×": np.multiply}


def _cell(values: Floats) -> Floats:
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) > min(CELLS**2, len(values) // FEWEST_FLAGGED):
        return np.nan_to_num(np.floor(ranks(values, np.ones(len(values))) * CELLS), nan=-1)
    return codes.astype(float)


def combined(first: Floats, second: Floats, operation: str) -> Floats:
    """One column from two: by arithmetic, or else a code for each cell of their cross-table."""
    if operation not in ARITHMETIC:
        return _cell(first) * 1e6 + _cell(second)
    with np.errstate(all="ignore"):
        values = ARITHMETIC[operation](first, second)
    return np.where(np.isfinite(values), values, np.nan)


def _flag_share(flagged: Floats, hits: Floats, rate: Floats, variance: Floats) -> Floats:
    """The share of an outcome's variance that a flag explains, from the means of the flag and of their product."""
    spread = flagged * (1 - flagged) * variance
    return (hits - flagged * rate) ** 2 / np.where(spread > 1e-12, spread, np.inf)


def missing_shares(values: Floats, outcomes: Floats, weights: Floats) -> Floats:
    """What the mere absence of a value explains of each outcome."""
    missing = np.isnan(values)
    if min(missing.sum(), (~missing).sum()) < FEWEST_FLAGGED:
        return np.zeros(outcomes.shape[1])
    rate = np.average(outcomes, axis=0, weights=weights)
    variance = np.average((outcomes - rate) ** 2, axis=0, weights=weights)
    shares = weights[missing] / weights.sum()
    return _flag_share(shares.sum(keepdims=True), shares @ outcomes[missing], rate, variance)


def isolated_shares(values: Floats, is_categorical: bool, flags: Floats, weights: Floats) -> Floats:
    """For each class, the most of it that a threshold, a single value or some common levels isolate; or else 0."""
    codes = np.unique(values, return_inverse=True)[1]
    rows, weights, found = np.bincount(codes), weights / weights.sum(), np.zeros(flags.shape[1])
    sizes = np.bincount(codes, weights)
    for at, flag in enumerate(flags.T):
        cells, rate = np.stack([rows, sizes, np.bincount(codes, weights * flag)]), weights @ flag
        if is_categorical:
            cells = cells[:, rows >= FEWEST_FLAGGED]
            cells = cells[:, np.argsort(cells[2] / cells[1], kind="stable")]
        last = cells.shape[1] - (not is_categorical and np.isnan(values).any())
        count, size, hits = np.hstack([cells, cells[:, :last].cumsum(axis=1), cells[:, :last][:, ::-1].cumsum(axis=1)])
        pure = np.flatnonzero((hits >= PURE * size) & (hits >= COVERED * rate) & (count >= FEWEST_FLAGGED))
        telling = _flag_share(size[pure], hits[pure], rate, rate * (1 - rate)) >= TELLING
        found[at] = hits[pure][telling].max(initial=0) / (rate or 1)
    return found


def stepped_share(values: Floats, target: Floats, weights: Floats) -> float:
    """The most of a number's highest or lowest values that a threshold isolates, if the column tells nothing else.

    An honest measurement may isolate them too, but the outcome then follows it on either side of the threshold.
    """
    values, target, weights = (each[~np.isnan(values)] for each in (values, target, weights))
    if len(np.unique(values)) < FEWEST_MEASURED:
        return 0.0
    tails = [side * target > np.quantile(side * target, 1 - size) for side in (1, -1) for size in TAILS]
    share = float(isolated_shares(values, False, np.column_stack(tails).astype(float), weights).max())
    if not share:
        return 0.0
    order = np.argsort(values, kind="stable")
    ranked, before = ranks(target, np.ones(len(target)))[order], np.arange(1, len(order))
    explained = np.cumsum(ranked - ranked.mean())[:-1] ** 2 * len(order) / (before * before[::-1])
    sides = [side for side in np.split(ranked, [explained.argmax() + 1]) if len(side) > 1]
    trend = sum(np.cov(np.arange(len(side)), side)[0, 1] ** 2 * 12 / len(side) for side in sides)
    return share if trend <= BESIDE_A_STEP * explained.max() else 0.0
