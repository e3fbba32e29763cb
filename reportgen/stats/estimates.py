"""A statistic together with each row's influence on it, from which any interval follows in one pass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats, Ints

FEW_EVENTS = 30
"""With fewer, the spread that they show is no sure guide to that of others."""
PRIOR_CASES = 3


@dataclass(frozen=True)
class Estimate:
    """To first order, `value` misses the truth by the sum of `influence`. An undefined statistic is NaN.

    Estimates from the same rows combine by arithmetic, and the result stays paired. So do those that one Resampler
    has pooled, from whatever rows. Any other mixture raises TypeError.
    """

    value: float
    influence: Floats
    floor: float = -math.inf
    ceiling: float = math.inf
    trials: float | None = None
    """For a proportion of the way from `floor` to `ceiling`, the number of cases that it rests on."""
    base: Floats | None = None
    """Each row's weight among those cases, until the estimate is pooled."""
    unseen: float = 0.0
    """What an interval adds to the variance of the influence, for cases that the rows happen to lack."""
    optimism: float = 0.0
    """About how far a proportion overshoots the truth, as a maximum does. Its interval reaches that much further."""
    events: float = math.inf
    """For any other statistic, the events that it rests on, where they are few."""
    is_root: bool = False
    """The statistic is the square root of a mean, and takes the root of that mean's interval."""
    pooled_by: int | None = None
    """The `key` of the Resampler over whose blocks `influence` runs; None while it runs over rows."""

    def __add__(self, other: Estimate) -> Estimate:
        return _combined(self.value + other.value, self.influence + other.influence, self, other)

    def __sub__(self, other: Estimate) -> Estimate:
        return _combined(self.value - other.value, self.influence - other.influence, self, other)

    def __truediv__(self, other: Estimate) -> Estimate:
        pooled_by, events = _pooling(self, other), min(self.events, other.events)
        if other.value == 0:
            return replace(undefined(len(self.influence)), pooled_by=pooled_by)
        ratio = self.value / other.value
        influence = (self.influence - ratio * other.influence) / other.value
        return Estimate(ratio, influence, events=events, pooled_by=pooled_by)

    def scaled(self, factor: float, shift: float = 0) -> Estimate:
        """The statistic times `factor`, plus `shift`. Its interval is this one's, scaled alike."""
        floor, ceiling = sorted(each * factor + shift for each in (self.floor, self.ceiling))
        moved = replace(self, value=self.value * factor + shift, floor=floor, ceiling=ceiling, is_root=False)
        influence, unseen, optimism = self.influence * factor, self.unseen * factor**2, self.optimism * factor
        return replace(moved, influence=influence, unseen=unseen, optimism=optimism)

    def complement(self) -> Estimate:
        """One minus the statistic."""
        return self.scaled(-1, 1)

    def root(self) -> Estimate:
        root = math.sqrt(self.value)
        influence = self.influence / (2 * root) if root else self.influence
        return Estimate(root, influence, floor=0, events=self.events, is_root=True, pooled_by=self.pooled_by)


def _combined(value: float, influence: Floats, *parts: Estimate) -> Estimate:
    """Two proportions may agree by luck, so one more case, on which they differ, is allowed for."""
    cases = min(each.trials or math.inf for each in parts)
    events = min(*(each.events for each in parts), cases if cases < FEW_EVENTS else math.inf)
    largest = float(np.abs(influence).max(initial=0)) if math.isfinite(cases) else 0
    unseen = max(max(1 - cases / FEW_EVENTS, 0) / (cases + 1) ** 2, min(largest, 1 / (cases + 1)) ** 2)
    return Estimate(value, influence, unseen=unseen, events=events, pooled_by=_pooling(*parts))


def _pooling(first: Estimate, *others: Estimate) -> int | None:
    """The lengths alone cannot tell, since a table may have just as many rows as blocks."""
    if any(other.pooled_by != first.pooled_by for other in others):
        raise TypeError("Estimates combine only if none is pooled, or if one Resampler has pooled them all.")
    return first.pooled_by


def undefined(rows: int) -> Estimate:
    return Estimate(math.nan, np.zeros(rows))


def mean(values: Floats, weights: Floats, *, floor: float = -math.inf) -> Estimate:
    total = weights.sum()
    if total == 0:
        return undefined(len(values))
    value = float(weights @ values / total)
    influence = values - value
    influence *= weights
    influence /= total
    return Estimate(value, influence, floor)


def proportion(hits: Floats, weights: Floats) -> Estimate:
    """The weighted proportion of rows that are hits. Rows of weight 0 are outside the base."""
    found = mean(hits, weights)
    # With fractional weights, rounding would leave a proportion of all rows just above or below 1.
    value = 1.0 if found.value > 0 and weights @ (1 - hits) == 0 else found.value
    unseen = unseen_variance(found.influence, weights)
    return Estimate(value, found.influence, 0, 1, trials=effective_rows(weights), base=weights, unseen=unseen)


def average(estimates: Sequence[Estimate], counts: Sequence[int] | None = None) -> Estimate:
    """The mean of estimates of one kind. A mean of proportions rests on as few cases as any of them.

    With `counts`, each is itself the mean of so many.
    """
    weakest = min(estimates, key=lambda each: each.trials or 0)
    pairs = list(zip(counts or [1] * len(estimates), estimates, strict=True))
    total, events = sum(count for count, _ in pairs), min(each.events for each in estimates)
    value = sum(count * each.value for count, each in pairs) / total
    influence = np.asarray(sum(count * each.influence for count, each in pairs)) / total
    unseen = sum(count**2 * each.unseen for count, each in pairs) / total**2
    return replace(
        weakest, value=value, influence=influence, unseen=unseen, events=events, pooled_by=_pooling(*estimates)
    )


def count_events(outcomes: Floats, units: Ints) -> float:
    """The units with an outcome other than the usual one, such as a claim among zeros. Infinite unless they are few."""
    for step in dict.fromkeys([len(outcomes) // 1000 + 1, 1]):  # A glance at some rows mostly settles it.
        some = outcomes[::step]
        usual = np.sort(some)[len(some) // 2] if len(some) else 0
        if (events := np.count_nonzero(np.bincount(units[::step][some != usual]))) >= FEW_EVENTS:
            return math.inf
    return int(events)


def few_cases_variance(value: float, influence: Floats, cases: float) -> float:
    """What to add to the variance of a statistic between 0 and 1, such as AUC, whose few cases may agree by luck.

    It is as if `PRIOR_CASES` more had been seen that vary as much as any can.
    """
    return max(value * (1 - value) / cases - float(influence @ influence), 0) * PRIOR_CASES / (cases + PRIOR_CASES)


def unseen_variance(influence: Floats, weights: Floats) -> float:
    """How much larger the variance would be if the influential rows had typical weights; 0 under equal weights.

    A proportion near either end rests on a few rows. Where those happen to be light, it looks both more extreme and
    surer than it is. With this added, a proportion rests on no more than its effective rows.
    """
    if not weights.any():
        return 0.0
    per_weight = influence**2 / np.where(weights > 0, weights, np.inf)
    return max(float(per_weight @ (weights @ weights / weights.sum() - weights)), 0.0)


def effective_rows(weights: Floats) -> float:
    """Kish's count: how many equally weighted rows would be as informative."""
    squares = weights @ weights
    return float(weights.sum() ** 2 / squares) if squares else 0.0


def deviation(values: Floats, weights: Floats) -> Floats:
    """The standard deviation of each column, under weights that sum to 1."""
    return np.sqrt(weights @ (values - weights @ values) ** 2)
