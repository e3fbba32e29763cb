"""Rows in time: which of them are neighbours, and how long blocks must be for their totals to be independent."""

import math

import numpy as np
import scipy

from reportgen.arrays import Floats, Ints

CLEAR, LINGERING = 2.5, 1.0
"""The autocorrelation, in standard errors, that shows dependence, and that shows it to go on once it is known."""
SHOCK_RISK = 0.05
"""How often independent rows may be taken to share a shock with the others of their time."""
LENGTHENING = 6
"""Blocks are this many times as long as the longest whose neighbours are seen to be alike."""
FEWEST_BLOCKS, FEWEST_TESTED = 3, 6
FEWEST_APART = 30
"""Fewer random totals could not show a shock, and are no surer than those of time, which are then taken untested."""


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
    critical = scipy.special.fdtri(len(totals) - 1, dof, 1 - SHOCK_RISK) if dof >= FEWEST_APART else 0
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
