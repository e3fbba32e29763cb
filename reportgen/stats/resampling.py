"""Intervals by the studentised bootstrap of influences, at a cost that does not grow with the rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import scipy

from reportgen.arrays import Flags, Floats, Ints
from reportgen.stats import serial, significance
from reportgen.stats.estimates import FEW_EVENTS, Estimate, count_events, effective_rows, few_cases_variance

RESAMPLES = 2000
CONFIDENCE = 0.95
MOST_BLOCKS = 1000
FEWEST_RESAMPLED = 12
"""Fewer blocks of time give too few distinct resamples, so Student's t serves alone."""
FEWEST_EVENTS = 2
FEWEST_IN_RUNS = 10
SPANS = 8
"""The rows of one id within one of this many spans of time are a cell, which both the id and the time count."""
MOST_BATCHES, FEWEST_BATCHES, FEWEST_IN_BATCH = 50, 10, 10
NO_SPREAD = 1e-12
"""A proportion's standard error is only rounding up to here."""

Selection = Ints | Flags | None
"""The rows that something came from, if not all."""


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def named(self, name: str, prefix: str = "") -> dict[str, Any]:
        return {name: self.value, f"{prefix}low": self.low, f"{prefix}high": self.high}


UNDEFINED = Interval(math.nan, math.nan, math.nan)


class Spread(NamedTuple):
    variance: float
    dof: float = math.inf
    """Of the variance, where it rests on blocks of time."""
    in_time: Floats | None = None
    """The totals of those blocks."""
    of_time: float = 0
    """The part of the variance that time adds."""

    @property
    def by_unit(self) -> float:
        return self.variance - self.of_time


class Resampler:
    """One set of resamples of a table's rows, shared by every statistic so that differences are paired.

    Rows of one unit (an id) stay together. Units are dealt at random into blocks, and the blocks are resampled.
    With `time`, influences are also summed by stretch of time. Where a statistic's stretches vary more than its rows
    explain, they are joined into blocks long enough to be independent, and those are resampled. They are at least as
    long as any of `errors`, the models' mean residuals, needs: a part of the rows shows less of how far dependence
    reaches. With both ids and time, the two variances add up, less what they share (Cameron, Gelbach and Miller).
    With `outcomes`, a statistic is held to rest on the events among its rows.
    """

    def __init__(
        self,
        units: Ints,
        rng: np.random.Generator,
        *,
        time: Floats | None = None,
        outcomes: Floats | None = None,
        errors: Iterable[Estimate] = (),
    ) -> None:
        self.partitions = [_deal(units, rng)]
        """Each row's block: of units, then of time, then of cells. A pooled influence runs over all in turn."""
        self.key = int(rng.integers(2**63))
        """Seeds the resamples, and marks the estimates that were pooled for them."""
        self._units, self._outcomes = units, outcomes
        self._units_repeat = np.count_nonzero(np.bincount(units)) < len(units)
        if time is not None:
            self.partitions.append(stretches := serial.stretches(time, MOST_BLOCKS))
            if self._units_repeat:
                spans = stretches * SPANS // (stretches.max() + 1)
                self.partitions.append(_deal(self.partitions[0] * SPANS + spans, rng))
        self.sizes = [int(blocks.max()) + 1 for blocks in self.partitions]
        self._most_blocks, self._effect = math.inf, 1.0
        for error in errors if time is not None else ():
            if (found := self.spread(self.totals(error.influence))).in_time is not None:
                self._most_blocks = min(self._most_blocks, len(found.in_time))
                self._effect = max(self._effect, found.variance / found.by_unit)
        self.block_rows = max(round(len(units) / self._most_blocks), 1)
        """The rows in a block of time that is long enough for the errors; 1 where those are independent."""

    def totals(self, values: Floats, rows: Selection = None, bins: Ints | None = None, count: int = 1) -> Floats:
        """Each row's value summed by block, as a pooled influence is. With `bins`, `count` such sums side by side."""
        sums = []
        for blocks, size in zip(self.partitions, self.sizes, strict=True):
            cells = _of(blocks, rows) if bins is None else bins.astype(np.intp) * size + _of(blocks, rows)
            sums.append(np.bincount(cells, values, count * size).astype(float).reshape(count, size))
        return np.hstack(sums)[0 if bins is None else slice(None)]

    def pool(self, estimate: Estimate, rows: Selection = None) -> Estimate:
        """The estimate with its influence summed by block."""
        if estimate.pooled_by is not None:
            raise TypeError("The estimate is pooled already.")
        influence = self.pooled_influence(estimate, rows)
        pooled = replace(estimate, influence=influence, base=None, pooled_by=self.key)
        if estimate.trials is None:
            return replace(pooled, events=min(estimate.events, self.events(rows)))
        if self._units_repeat and estimate.base is not None and math.sqrt(influence @ influence) <= NO_SPREAD:
            # At 0% or 100% nothing shows how alike the rows of one unit are, so together they count as one case.
            by_unit = np.bincount(_of(self._units, rows), estimate.base).astype(float)
            return replace(pooled, trials=effective_rows(by_unit))
        return pooled

    def pooled_influence(self, estimate: Estimate, rows: Selection = None) -> Floats:
        blocks, influence = _of(self.partitions[0], rows), self.totals(estimate.influence, rows)
        if len(blocks) and blocks.min() == blocks.max():
            influence[blocks[0]] = math.nan  # The rows of one unit say nothing of how others would differ.
        return influence

    def jackknife(
        self, statistic: Callable[[Ints], float], parts: int, rows: Ints, donors: Ints | None = None
    ) -> Estimate:
        """The pooled estimate of a statistic that tells nothing of its influence, by leaving out `parts` in turn.

        `statistic` is given positions in `rows`, and may answer NaN. A row also goes when its donor's part does.
        """
        value, influences = statistic(np.arange(len(rows))), []
        for blocks, size in zip(self.partitions, self.sizes, strict=True):
            count = min(parts, size)
            taken, given = (blocks[each] * count // size for each in (rows, rows if donors is None else donors))
            rests = (np.flatnonzero((taken != part) & (given != part)) for part in range(count))
            without = np.array([statistic(rest) if len(rest) else value for rest in rests])
            if np.isnan(without).mean() < 0.25:  # Past that, too few parts show how it varies, and it has no interval.
                without = np.nan_to_num(without, nan=value)
            influences.append(
                np.bincount(np.arange(count) * size // count, (without.mean() - without) * (1 - 1 / count), size)
            )
        return Estimate(value, np.concatenate(influences), events=self.events(rows), pooled_by=self.key)

    def events(self, rows: Selection = None) -> float:
        """How many events the rows hold; see `count_events`."""
        if self._outcomes is None:
            return math.inf
        return count_events(_of(self._outcomes, rows), _of(self.partitions[0], rows))

    def summarise(self, estimate: Estimate, rows: Selection = None) -> Interval:
        """The 95% interval of an estimate that is not yet pooled."""
        return self.interval(self.pool(estimate, rows))

    def interval(self, pooled: Estimate, confidence: float = CONFIDENCE) -> Interval:
        value, (variance, dof, in_time, _) = pooled.value, self._spread_of(pooled)
        if math.isnan(value) or math.isnan(variance) or pooled.events < FEWEST_EVENTS:
            return Interval(value, math.nan, math.nan)
        if pooled.is_root:
            square = replace(pooled, value=value**2, influence=2 * value * pooled.influence, is_root=False)
            _, low, high = self.interval(square, confidence)
            return Interval(value, math.sqrt(low), math.sqrt(high))
        by_unit = pooled.influence[: self.sizes[0]]
        events, unseen = _allowance(pooled, by_unit)
        error, dof = math.sqrt(variance + unseen), min(dof, events)
        reach = float(scipy.special.stdtrit(dof, (1 + confidence) / 2))
        if pooled.trials is not None:
            ends = _wilson(pooled, error, reach * math.sqrt(self._hidden_effect(pooled) if in_time is None else 1))
        elif error <= 1e-13 * abs(value):
            ends = []
        else:
            is_resampled = variance and (in_time is None or len(in_time) >= FEWEST_RESAMPLED)
            ends = _student(pooled, reach * error) if dof < FEW_EVENTS or not is_resampled else []
            if is_resampled:
                errors = error * self._studentised(by_unit if in_time is None else in_time)
                ends += list(
                    value - np.quantile(errors, [(1 - confidence) / 2, (1 + confidence) / 2], method="weibull")
                )
        low, high = np.clip(
            [min([value, *ends]), max([value, *ends])], min(pooled.floor, value), max(pooled.ceiling, value)
        )
        return Interval(value, float(low), float(high))

    def p_value(self, pooled: Estimate, null: float = 0, tests: float = 1, dof: float = math.inf) -> float:
        """That the truth is `null`, by Student's t with at most `dof` degrees of freedom, as one of `tests`."""
        spread = self._spread_of(pooled)
        z = significance.z_score(pooled.value - null, math.sqrt(spread.variance + pooled.unseen))
        return float(significance.p_value(z, tests, min(dof, spread.dof, pooled.events)))

    def batches(self, pooled: Estimate) -> Floats:
        """The influence in a few independent sums, which hide single rows and still pair two statistics on them.

        There are none for rows in time, or for too few units or events.
        """
        count = min(self.sizes[0] // FEWEST_IN_BATCH, MOST_BATCHES)
        if self.sizes[1:] or count < FEWEST_BATCHES or self.events() < FEW_EVENTS or np.isnan(pooled.influence).any():
            return np.zeros(0)
        return np.bincount(np.arange(self.sizes[0]) % count, pooled.influence).astype(float)

    def spread(self, totals: Floats) -> Spread:
        """Of the sum of terms about 0, from their `totals`."""
        by_unit, *others = (totals[end - size : end] for size, end in zip(self.sizes, self._ends, strict=True))
        variance = float(by_unit @ by_unit)
        if not others or not variance > 0 or len(by_time := others[0][others[0] != 0]) < 2:
            return Spread(variance)
        by_cell = others[1] if others[1:] else by_unit
        if (count := serial.block_count(by_time, by_cell)) is None:
            return Spread(variance)
        allowed = self._most_blocks * (np.ptp(np.flatnonzero(others[0])) + 1) / self.sizes[1]
        count = min(count, round(max(min(allowed, count), serial.FEWEST_BLOCKS)))
        blocks = serial.joined(by_time, count)
        in_time = float(blocks @ blocks) * count / (count - 1)
        total = variance + max(in_time - float(by_cell @ by_cell), 0)
        # Satterthwaite's degrees of freedom, from those of each part.
        doubt = in_time**2 / (count - 1) + bool(others[1:]) * variance**2 / max(int(np.count_nonzero(by_unit)) - 1, 1)
        return Spread(total, total**2 / doubt if doubt else math.inf, blocks, total - variance)

    def design_effect(self, terms: Floats, rows: Selection = None) -> tuple[float, float]:
        """How many times ids and time raise the variance of a sum of terms about 0, and the degrees of freedom."""
        variance, dof, *_ = self.spread(self.totals(terms, rows))
        if not self._units_repeat and math.isinf(dof):
            return 1.0, dof
        return max(variance / (float(terms @ terms) or 1.0), 1.0), dof

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(self.sizes))

    def _hidden_effect(self, proportion: Estimate) -> float:
        """Next to no misses, or hits, cannot show that they come in runs. The errors' design effect then stands in."""
        trials, share = proportion.trials or 0, _share(proportion, proportion.value)
        is_hidden = min(share, 1 - share) * trials < FEWEST_IN_RUNS
        return 1 + is_hidden * (self._effect - 1) * trials / len(self._units)

    def _spread_of(self, pooled: Estimate) -> Spread:
        if pooled.pooled_by != self.key:
            raise TypeError("The estimate must first be pooled by this Resampler.")
        return self.spread(pooled.influence)

    def _studentised(self, totals: Floats) -> Floats:
        """Each resample's error in units of its own standard error."""
        influence, counts = totals / math.sqrt(totals @ totals), self._counts[: len(totals)]

        def drawn(by_block: Floats | Flags) -> Floats:
            return (by_block.astype(np.float32) @ counts).astype(float)

        shift, squares = drawn(influence), drawn(influence**2)
        size = len(counts) if np.count_nonzero(influence) == len(self._counts) else drawn(influence != 0)
        variance = squares - shift**2 / np.maximum(size, 1)
        # A resample that misses the few rows which carry all the spread would otherwise give an endless interval.
        return shift / np.sqrt(np.maximum(variance, 1 / 9))

    @cached_property
    def _counts(self) -> Floats:
        """How often each block (down) is drawn in each resample (across)."""
        size = max(self.sizes[:2])
        draws = np.random.default_rng(self.key).integers(size, size=(size, RESAMPLES), dtype=np.int32)
        counts, width = np.empty(draws.shape, dtype=np.float32), RESAMPLES // 20  # Counts that fit the cache.
        for drawn, counted in zip(np.hsplit(draws, 20), np.hsplit(counts, 20), strict=True):
            counted[:] = np.bincount((drawn * width + np.arange(width)).ravel(), minlength=drawn.size).reshape(size, -1)
        return counts


def _of(values: Any, rows: Selection) -> Any:
    return values if rows is None else values[rows]


def _deal(units: Ints, rng: np.random.Generator) -> Ints:
    """Each row's block, with whole units dealt out at random."""
    present = np.bincount(units) > 0
    dealt = np.zeros(len(present), dtype=np.int32)
    dealt[present] = rng.permutation(int(present.sum())) % MOST_BLOCKS
    return dealt[units]


def _share(estimate: Estimate, value: float) -> float:
    """How far a value lies from the floor to the ceiling."""
    return min(max((value - estimate.floor) / (estimate.ceiling - estimate.floor), 0), 1)


def _allowance(estimate: Estimate, by_unit: Floats) -> tuple[float, float]:
    """What its events are worth, which is less where they are uneven, and the variance that they may not show."""
    if estimate.events >= FEW_EVENTS or not by_unit.any():
        return estimate.events, estimate.unseen
    events = min(effective_rows(by_unit**2), estimate.events)
    if math.isinf(width := estimate.ceiling - estimate.floor):
        return events, estimate.unseen
    return events, estimate.unseen + few_cases_variance(
        _share(estimate, estimate.value), by_unit / width, events
    ) * width**2


def _student(estimate: Estimate, reach: float) -> list[float]:
    """The ends of Student's interval. A distance from a bound is skewed, and its cube root is not (Wilson–Hilferty)."""
    value, bounds = estimate.value, [each for each in (estimate.floor, estimate.ceiling) if math.isfinite(each)]
    if len(bounds) != 1 or not (distance := value - bounds[0]):
        return [value - reach, value + reach]
    return [bounds[0] + distance * (1 + each / (3 * distance)) ** 3 for each in (-reach, reach)]


def _wilson(estimate: Estimate, error: float, reach: float) -> list[float]:
    """The ends of Wilson's interval to `reach` standard errors, on as many independent trials as give this error.

    A bootstrap cannot leave 0% or 100%, so it is too sure of proportions near either end.
    """
    width, ends = estimate.ceiling - estimate.floor, []
    for share in {_share(estimate, estimate.value - each) for each in (0, estimate.optimism)}:
        has_spread = error > NO_SPREAD and 0 < share < 1
        pull = reach**2 / (share * (1 - share) * (width / error) ** 2 if has_spread else estimate.trials or 1)
        half = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        ends += [estimate.floor + width * (share + pull / 2 + each) / (1 + pull) for each in (-half, half)]
    return ends
