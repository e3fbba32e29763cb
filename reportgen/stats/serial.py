"""Rows in time: which of them are neighbours, and how long blocks must be for their totals to be independent."""

import math

import numpy as np
import scipy

from reportgen.arrays import Floats, Ints

CLEAR, LINGERING = 2.5, 1.0
"""The autocorrelation, in standard errors, that shows dependence, and that shows it to go on once it is known."""
SHOCK_RISK = 0.05
"""How often independent rows may be taken to share a shock with the others of their time."""
LENGTHENING = 8
"""Blocks are this many times as long as the longest whose neighbours are seen to be alike."""
FEWEST_BLOCKS, FEWEST_TESTED = 3, 6
RECENT = 12
"""How many of the latest outcomes stand for the past."""
SETTLED = 0.05
"""A column of which the past leaves under this part of what it leaves of the outcome is a function of the past."""
FEWEST_APART = 30
"""Fewer random totals cannot show a shock. Where those of time are about as many, they are taken untested."""


def stretches(time: Floats, most: int) -> Ints:
    """Each row's stretch of time, from 0 in order. Stretches hold about equally many rows, and never part a tie.

    A row without a time is placed between its neighbours in the table.
    """
    if (missing := np.isnan(time)).any():
        known = np.flatnonzero(~missing)
        ends = np.nanmin(time, initial=0) - 1, np.nanmax(time, initial=0) + 1
        time = np.interp(np.arange(len(time)), np.r_[-1, known, len(time)], np.r_[ends[0], time[known], ends[1]])
    starts = np.unique(np.sort(time)[:: math.ceil(len(time) / most)])
    return np.searchsorted(starts[1:], time, side="right").astype(np.int32)


def block_count(totals: Floats, apart: Floats) -> int | None:
    """Into how many blocks to join the totals of successive stretches; None where time shows no dependence.

    `apart` has the same terms, summed at random. Stretches are joined in pairs again and again, as Flyvbjerg and
    Petersen do, so that a weak dependence shows as long as it reaches far.
    """
    dof = np.count_nonzero(apart) - 1
    is_tested = dof >= min(FEWEST_APART, 2 * len(totals))
    critical = scipy.special.fdtri(len(totals) - 1, dof, 1 - SHOCK_RISK) if is_tested else 0
    is_known = totals @ totals * len(totals) / (len(totals) - 1) > critical * (apart @ apart)
    count = len(totals) if is_known else None
    while len(totals) >= FEWEST_TESTED and (squares := totals @ totals):
        # Totals that sum to 0 have an autocorrelation of −1 ÷ their number by chance.
        z = (totals[1:] @ totals[:-1] / squares + 1 / len(totals)) * math.sqrt(len(totals))
        if is_known := z > (LINGERING if is_known else CLEAR):
            count = max(round(len(totals) / LENGTHENING), FEWEST_BLOCKS)
        totals = joined(totals, len(totals) // 2)
    return count


def joined(totals: Floats, count: int) -> Floats:
    """The totals of `count` blocks of successive stretches."""
    return np.add.reduceat(totals, np.arange(count) * len(totals) // count)


def beyond_past(values: Floats, outcome: Floats, time: Floats, units: Ints) -> float:
    """The share that a column explains of what the outcome's own earlier values leave.

    It is NaN where too few of those are known, or they explain under half.
    The rows are in order of unit and then time, and `values` are on the outcome's scale. The earlier values are
    the latest few, and the one that the column resembles most, such as that of a year before.
    """
    rows, position = len(outcome), np.arange(len(outcome))
    values, outcome = values - outcome.mean(), outcome - outcome.mean()
    is_first = np.r_[True, units[1:] != units[:-1]]
    ties = np.diff(np.flatnonzero(np.r_[is_first | np.r_[True, time[1:] != time[:-1]], True]))
    step, first = int(np.median(ties)), np.maximum.accumulate(position * is_first)
    if (longest := int((position - first).max()) * 3 // 4) < step:
        return math.nan
    products = scipy.signal.correlate(values, outcome)[rows - 1 :]
    squares = (values**2)[::-1].cumsum()[::-1] + (outcome**2).cumsum()[::-1]
    distances = (squares - 2 * products) / (rows - position)
    likest = step + int(distances[step : longest + 1].argmin())
    known, recent = position[position - first >= likest], np.arange(min(RECENT, (rows - likest) // 8))
    lags = np.unique(np.r_[likest, step + recent, step * (1 + recent)])
    if len(known) < 2 * len(lags) + RECENT:
        return math.nan
    past = np.column_stack([np.ones(len(known)), outcome[np.maximum(known[:, None] - lags, first[known, None])]])
    both = np.column_stack([values[known], outcome[known]])
    left = both - past @ np.linalg.lstsq(past, both)[0]
    (own, shared), (_, total) = left.T @ left
    if total > outcome[known].var() * len(known) / 2:
        return math.nan
    return float(shared**2 / (own * total)) if own > SETTLED * total > 1e-12 * (outcome @ outcome) else 0.0
