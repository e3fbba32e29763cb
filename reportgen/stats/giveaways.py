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
