"""Weighted quantiles and totals.

Whole-number weights give exactly the results of repeated rows. Others are scaled to a mean of 1, and a rank then goes
to the value that holds its middle.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from reportgen.arrays import Floats


class Distribution:
    """The values of a column without its missing values, sorted once for any number of questions."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        present = ~np.isnan(values)
        if not present.all():
            values, weights = values[present], weights[present]
        self.weights: Floats | None = None
        if (weights == 1).all():
            self.values = np.sort(values)
            return
        order = np.argsort(values)
        self.values, self.weights = values[order], weights[order]
        if (self.weights != np.round(self.weights)).any():
            self.weights = self.weights * (len(values) / self.weights.sum())

    def __len__(self) -> int:
        return len(self.values)

    def quantiles(self, q: ArrayLike) -> Floats:
        """NumPy's default, which interpolates between neighbours (type 7)."""
        q = np.asarray(q, dtype=float)
        if not len(self):
            return np.full(q.shape, np.nan)
        rank = q * (self._total - 1)
        below = np.floor(rank)
        lower, upper = self._ranked(below), self._ranked(below + 1)
        between = lower + (rank - below) * (upper - lower)
        return np.where(q <= 0, self.values[0], np.where(q >= 1, self.values[-1], between))

    def observed_quantiles(self, q: ArrayLike) -> Floats:
        """The inverse of the distribution function (type 1), which gives only values that occur."""
        q = np.asarray(q, dtype=float)
        if not len(self):
            return np.full(q.shape, np.nan)
        rank = np.ceil(q * self._total) - 1
        return np.where(q <= 0, self.values[0], np.where(q >= 1, self.values[-1], self._ranked(rank)))

    def percentile_rank(self, values: ArrayLike) -> Floats:
        """Where each value stands between 0 and 1. Ties count half."""
        if not len(self):
            return np.full(np.shape(values), np.nan)
        below, up_to = (np.searchsorted(self.values, values, side=side) for side in ("left", "right"))
        if self.weights is not None:
            below, up_to = np.concatenate([[0], self._running])[np.stack([below, up_to])]
        return (below + up_to) / (2 * self._total)

    @cached_property
    def distinct(self) -> Floats:
        is_new = self.values[1:] != self.values[:-1]
        return self.values if is_new.all() else self.values[np.append(True, is_new)]

    @cached_property
    def _running(self) -> Floats:
        return np.arange(1.0, len(self) + 1) if self.weights is None else np.cumsum(self.weights)

    @property
    def _total(self) -> float:
        return len(self) if self.weights is None else float(np.round(self._running[-1]))

    def _ranked(self, rank: Floats) -> Floats:
        """The value at each rank, from 0, were the rows repeated by their weights."""
        index = rank.astype(int) if self.weights is None else np.searchsorted(self._running, rank + 0.5)
        return self.values[np.clip(index, 0, len(self) - 1)]


def level_weights(codes: Floats, weights: Floats, levels: int) -> Floats:
    """The total weight of each level of a categorical column, and last that of its missing values."""
    return np.bincount(np.nan_to_num(codes, nan=levels).astype(int), weights, levels + 1).astype(float)
