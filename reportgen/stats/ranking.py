"""How well scores put one class ahead of the other, at every cut-off at once."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reportgen.arrays import Floats, Ints
from reportgen.stats.estimates import Estimate, effective_rows, few_cases_variance, undefined, unseen_variance

KS_BIAS = 0.6
"""A maximum over cut-offs is too high by a term that falls as the cases to the power ⅔. This is about its factor."""


def dense_ranks(scores: Floats) -> Ints:
    """0 for the highest score, 1 for the next and so on. Ties share a rank."""
    return np.unique(-scores, return_inverse=True)[1].astype(np.int32)


class Ranking:
    """A cut-off that falls through the scores. `hits` and `alarms` are the weight of each class down to each rank."""

    def __init__(self, is_positive: Floats, scores: Floats, weights: Floats, ranks: Ints | None = None) -> None:
        """Given the scores' dense `ranks`, nothing is sorted."""
        self._ranks, self._scores = dense_ranks(scores) if ranks is None else ranks, scores
        self._positive = weights * is_positive
        self._negative = weights - self._positive
        self.hits, self.alarms = (np.bincount(self._ranks, each).cumsum() for each in (self._positive, self._negative))
        self.positives, self.negatives = float(self.hits[-1]), float(self.alarms[-1])

    @cached_property
    def scores(self) -> Floats:
        """At each rank."""
        scores = np.empty(len(self.hits))
        scores[self._ranks] = self._scores
        return scores

    @property
    def has_both_classes(self) -> bool:
        return self.positives > 0 and self.negatives > 0

    def flagged(self, cutoffs: Floats) -> tuple[Floats, Floats]:
        """The hits and the alarms among the rows that reach each cut-off."""
        last = np.searchsorted(-self.scores, -cutoffs, side="right") - 1
        return self.hits[last] * (last >= 0), self.alarms[last] * (last >= 0)

    def ranks_at(self, shares: ArrayLike) -> Ints:
        """The rank after which a cut comes nearest to flagging each share of the weight. None flags all."""
        selected = (self.hits + self.alarms)[:-1] / (self.positives + self.negatives)
        return np.searchsorted((selected[1:] + selected[:-1]) / 2, shares) if len(selected) else np.zeros(0, int)

    def auc(self) -> Estimate:
        """The probability that a positive row outscores a negative one; ties count half. The influence is DeLong's."""
        if not self.has_both_classes:
            return undefined(len(self._ranks))
        recall, false_rate = self.hits / self.positives, self.alarms / self.negatives
        found, passed = np.diff(recall, prepend=0), np.diff(false_rate, prepend=0)
        beats, beaten = 1 - false_rate + passed / 2, recall - found / 2
        value = float(found @ beats)
        return self._estimate(value, (beats - value) / self.positives, (beaten - value) / self.negatives)

    def average_precision(self) -> Estimate:
        """The mean, over the positive rows, of the precision down to each."""
        if not self.has_both_classes:
            return undefined(len(self._ranks))
        selected, found = self.hits + self.alarms, np.diff(self.hits, prepend=0) / self.positives
        precision = self.hits / selected
        value = float(found @ precision)
        # A row is among those flagged at its own rank and at every later one.
        as_hit, as_alarm = ((found * each / selected)[::-1].cumsum()[::-1] for each in (1 - precision, -precision))
        estimate = self._estimate(value, as_hit + (precision - value) / self.positives, as_alarm)
        # Each positive row counts itself among the hits, and one that happens to come first counts in full.
        itself = float(found**2 @ (self.alarms / selected**2)) * self.positives
        return replace(estimate, optimism=itself + value / (estimate.trials or 1))

    def ks(self) -> Estimate:
        """The Kolmogorov–Smirnov distance between the classes' scores. Its interval makes room for its upward bias."""
        if not self.has_both_classes:
            return undefined(len(self._ranks))
        recall, false_rate = self.hits / self.positives, self.alarms / self.negatives
        at = int(np.abs(recall - false_rate).argmax())
        difference, flagged = float(recall[at] - false_rate[at]), np.arange(len(recall)) <= at
        as_hit, as_alarm = (flagged - recall[at]) / self.positives, (false_rate[at] - flagged) / self.negatives
        found = self._estimate(abs(difference), *(np.sign(difference) * each for each in (as_hit, as_alarm)))
        bias = KS_BIAS * (1 / effective_rows(self._positive) + 1 / effective_rows(self._negative)) ** (2 / 3)
        return replace(found, optimism=bias)

    def _estimate(self, value: float, as_hit: Floats, as_alarm: Floats) -> Estimate:
        """From the influence that a unit of weight in each class has at each rank."""
        value, classes = min(max(value, 0.0), 1.0), (self._positive, self._negative)
        influence = self._positive * as_hit[self._ranks] + self._negative * as_alarm[self._ranks]
        rarer = min(classes, key=effective_rows)
        cases = effective_rows(rarer)
        unseen = sum(unseen_variance(influence, each) for each in classes) + few_cases_variance(value, influence, cases)
        return Estimate(value, influence, 0, 1, trials=cases, base=rarer, unseen=unseen)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`. As a cut-off it parts the two."""
    first = -math.floor(math.log10(max(abs(low), abs(high))))
    rounded = (round(float(low + high) / 2, digits) for digits in range(first, first + 17))
    return next((each + 0.0 for each in rounded if low < each <= high), float(high))


class Stretch(NamedTuple):
    """A scale for shares that is logarithmic towards the end where a rare class crowds them, and yet reaches it."""

    prevalence: float | None = None
    """Of the positive class. Without one the scale is plain."""

    def forward(self, shares: Floats) -> Floats:
        if self.prevalence is None:
            return shares
        return np.arcsinh((shares - round(self.prevalence)) / self._plain_up_to)

    def inverse(self, places: Floats) -> Floats:
        return places if self.prevalence is None else np.sinh(places) * self._plain_up_to + round(self.prevalence)

    @property
    def _plain_up_to(self) -> float:
        return min(self.prevalence or 0, 1 - (self.prevalence or 0)) / 4
