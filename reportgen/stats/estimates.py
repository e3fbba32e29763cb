"""A statistic together with each row's influence on it, from which any interval follows in one pass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats


@dataclass(frozen=True)
class Estimate:
    """To first order, `value` misses the truth by the sum of `influence`. An undefined statistic is NaN.

    Estimates from the same rows combine by arithmetic, and the result stays paired.
    """

    value: float
    influence: Floats
    floor: float = -math.inf
    ceiling: float = math.inf
    trials: float | None = None
    """For a share between 0 and 1, the number of cases that it rests on."""
    base: Floats | None = None
    """Each row's weight among those cases, until the estimate is pooled."""
    unseen: float = 0.0
    """What a share's interval adds to the variance of its influence; see `unseen_variance`."""
    is_root: bool = False
    """The statistic is the square root of a mean, and takes the root of that mean's interval."""

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(self.value + other.value, self.influence + other.influence)

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.influence - other.influence)

    def __truediv__(self, other: Estimate) -> Estimate:
        if other.value == 0:
            return undefined(len(self.influence))
        ratio = self.value / other.value
        return Estimate(ratio, (self.influence - ratio * other.influence) / other.value)

    def complement(self) -> Estimate:
        """One minus the statistic."""
        bounds = 1 - self.ceiling, 1 - self.floor
        return Estimate(1 - self.value, -self.influence, *bounds, self.trials, self.base, self.unseen)

    def root(self) -> Estimate:
        root = math.sqrt(self.value)
        return Estimate(root, self.influence / (2 * root) if root else self.influence, floor=0, is_root=True)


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


def share(hits: Floats, weights: Floats) -> Estimate:
    """The weighted share of rows that are hits. Rows of weight 0 are outside the base."""
    found = mean(hits, weights)
    # With fractional weights, rounding would leave a share of all rows just above or below 1.
    value = 1.0 if found.value > 0 and weights @ (1 - hits) == 0 else found.value
    unseen = unseen_variance(found.influence, weights)
    return Estimate(value, found.influence, 0, 1, trials=effective_rows(weights), base=weights, unseen=unseen)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The plain mean of estimates of one kind. A mean of shares rests on as few cases as any of them."""
    weakest = min(estimates, key=lambda each: each.trials or 0)
    value = sum(each.value for each in estimates) / len(estimates)
    influence = sum((each.influence for each in estimates[1:]), estimates[0].influence) / len(estimates)
    unseen = sum(each.unseen for each in estimates) / len(estimates) ** 2
    return replace(weakest, value=value, influence=influence, unseen=unseen)


def unseen_variance(influence: Floats, weights: Floats) -> float:
    """How much larger the variance would be if the influential rows had typical weights; 0 under equal weights.

    A share near either end rests on a few rows. Where those happen to be light, it looks both more extreme and surer
    than it is. With this added, a share rests on no more than its effective rows.
    """
    if not weights.any():
        return 0.0
    per_weight = influence**2 / np.where(weights > 0, weights, np.inf)
    return max(float(per_weight @ (weights @ weights / weights.sum() - weights)), 0.0)


def effective_rows(weights: Floats) -> float:
    """Kish's count: how many equally weighted rows would be as informative."""
    squares = weights @ weights
    return float(weights.sum() ** 2 / squares) if squares else 0.0


def deviation(values: Floats, shares: Floats) -> Floats:
    """The standard deviation of each column, under weights that sum to 1."""
    return np.sqrt(shares @ (values - shares @ values) ** 2)
