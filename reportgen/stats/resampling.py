"""Intervals by the studentised bootstrap of influences, at a cost that does not grow with the rows."""

import math
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.stats.estimates import Estimate, effective_rows

RESAMPLES = 2000
CONFIDENCE = 0.95
MOST_BLOCKS = 1000
NO_SPREAD = 1e-12
"""A proportion's standard error is only rounding up to here."""


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def named(self, name: str, prefix: str = "") -> dict[str, Any]:
        return {name: self.value, f"{prefix}low": self.low, f"{prefix}high": self.high}


UNDEFINED = Interval(math.nan, math.nan, math.nan)


class Resampler:
    """One set of resamples of a table's rows, shared by every statistic so that differences are paired.

    Rows of one unit (an id) stay together. Units are dealt at random into blocks, and the blocks are resampled.
    """

    def __init__(self, units: Ints, rng: np.random.Generator, most_blocks: int = MOST_BLOCKS) -> None:
        present = np.bincount(units) > 0
        found = int(present.sum())
        self.size = min(found, most_blocks)
        dealt = np.zeros(len(present), dtype=np.int32)
        dealt[present] = rng.permutation(found) % self.size
        self.blocks: Ints = dealt[units]
        self._units, self._units_repeat = units, found < len(units)
        self.key = int(rng.integers(2**63))
        """Seeds the resamples, and marks the estimates that were pooled for them."""

    def pool(self, estimate: Estimate, rows: Ints | Flags | None = None) -> Estimate:
        """The estimate with its influence summed by block. `rows` says which rows it came from, if not all."""
        if estimate.pooled_by is not None:
            raise TypeError("The estimate is pooled already.")
        blocks = self.blocks if rows is None else self.blocks[rows]
        influence = np.bincount(blocks, estimate.influence, self.size).astype(float)
        if len(blocks) and blocks.min() == blocks.max():
            influence[blocks[0]] = math.nan  # The rows of one unit say nothing of how others would differ.
        pooled = replace(estimate, influence=influence, base=None, pooled_by=self.key)
        if self._units_repeat and estimate.base is not None and self.standard_error(pooled) <= NO_SPREAD:
            # At 0% or 100% nothing shows how alike the rows of one unit are, so together they count as one case.
            units = self._units if rows is None else self._units[rows]
            return replace(pooled, trials=effective_rows(np.bincount(units, estimate.base).astype(float)))
        return pooled

    def summarise(self, estimate: Estimate, rows: Ints | Flags | None = None) -> Interval:
        """The 95% interval of an estimate that is not yet pooled."""
        return self.interval(self.pool(estimate, rows))

    def interval(self, pooled: Estimate, confidence: float = CONFIDENCE) -> Interval:
        value, error = pooled.value, self.standard_error(pooled)
        if math.isnan(value) or math.isnan(error):
            return Interval(value, math.nan, math.nan)
        if pooled.is_root:
            square = Estimate(value**2, 2 * value * pooled.influence, floor=0, pooled_by=self.key)
            _, low, high = self.interval(square, confidence)
            return Interval(value, math.sqrt(low), math.sqrt(high))
        if pooled.trials is not None:
            return _wilson(value, math.hypot(error, math.sqrt(pooled.unseen)), pooled.trials, confidence)
        if error <= 1e-13 * abs(value):
            return Interval(value, value, value)
        ends = (1 - confidence) / 2, (1 + confidence) / 2
        below, above = np.quantile(self._studentised(pooled.influence / error), ends)
        low, high = value - max(above, 0) * error, value - min(below, 0) * error
        return Interval(value, float(max(low, pooled.floor)), float(min(high, pooled.ceiling)))

    def standard_error(self, pooled: Estimate) -> float:
        if pooled.pooled_by != self.key:
            raise TypeError("The estimate must first be pooled by this Resampler.")
        return math.sqrt(pooled.influence @ pooled.influence)

    def _studentised(self, influence: Floats) -> Floats:
        """Each resample's error in units of its own standard error. `influence` has length 1."""

        def totals(by_block: Floats | Flags) -> Floats:
            return (by_block.astype(np.float32) @ self._counts).astype(float)

        shift, squares = totals(influence), totals(influence**2)
        drawn = self.size if influence.all() else totals(influence != 0)
        variance = squares - shift**2 / np.maximum(drawn, 1)
        # A resample that misses the few rows which carry all the spread would otherwise give an endless interval.
        return shift / np.sqrt(np.maximum(variance, 1 / 9))

    @cached_property
    def _counts(self) -> Floats:
        """How often each block (down) is drawn in each resample (across)."""
        draws = np.random.default_rng(self.key).integers(self.size, size=(self.size, RESAMPLES), dtype=np.int32)
        cells = (draws * RESAMPLES + np.arange(RESAMPLES)).ravel()
        return np.bincount(cells, minlength=self.size * RESAMPLES).astype(np.float32).reshape(self.size, RESAMPLES)


def _wilson(value: float, error: float, trials: float, confidence: float) -> Interval:
    """Wilson's interval, on the number of independent trials that would give this standard error.

    A bootstrap cannot leave 0% or 100%, so it is too sure of proportions near either end.
    """
    if error > NO_SPREAD and 0 < value < 1:
        trials = value * (1 - value) / error**2
    pull = NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / trials
    centre = (value + pull / 2) / (1 + pull)
    half = math.sqrt(max(pull * value * (1 - value) + pull**2 / 4, 0)) / (1 + pull)
    return Interval(value, max(min(centre - half, value), 0), min(max(centre + half, value), 1))
