"""How well scores put one class ahead of the other, at every cut-off at once."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.stats.estimates import Estimate, effective_rows, undefined, unseen_variance


def dense_ranks(scores: Floats) -> Ints:
    """0 for the highest score, 1 for the next and so on. Ties share a rank. This is the only sort that is needed."""
    return np.unique(-scores, return_inverse=True)[1].astype(np.int32)


class Ranking:
    """A cut-off that falls through the scores. `hits` and `alarms` are the weight of each class down to each rank."""

    def __init__(self, is_positive: Floats, ranks: Ints, weights: Floats) -> None:
        self.ranks, self._positive = ranks, weights * is_positive
        self._negative = weights - self._positive
        self.hits, self.alarms = (np.bincount(ranks, each).cumsum() for each in (self._positive, self._negative))
        self.positives, self.negatives = float(self.hits[-1]), float(self.alarms[-1])

    @property
    def has_both_classes(self) -> bool:
        return self.positives > 0 and self.negatives > 0

    def average_precision(self) -> Estimate:
        """The mean, over the positive rows, of the precision down to each."""
        if not self.has_both_classes:
            return undefined(len(self.ranks))
        selected, found = self.hits + self.alarms, np.diff(self.hits, prepend=0) / self.positives
        precision = self.hits / selected
        value = float(found @ precision)
        # A row is among those flagged at its own rank and at every later one.
        as_hit, as_alarm = ((found * each / selected)[::-1].cumsum()[::-1] for each in (1 - precision, -precision))
        return self._estimate(value, as_hit + (precision - value) / self.positives, as_alarm)

    def ks(self) -> Estimate:
        """The Kolmogorov–Smirnov distance between the classes' scores. Being a maximum, it is biased upward."""
        if not self.has_both_classes:
            return undefined(len(self.ranks))
        recall, false_rate = self.hits / self.positives, self.alarms / self.negatives
        at = int(np.abs(recall - false_rate).argmax())
        difference, flagged = float(recall[at] - false_rate[at]), np.arange(len(recall)) <= at
        as_hit, as_alarm = (flagged - recall[at]) / self.positives, (false_rate[at] - flagged) / self.negatives
        return self._estimate(abs(difference), *(np.sign(difference) * each for each in (as_hit, as_alarm)))

    def _estimate(self, value: float, as_hit: Floats, as_alarm: Floats) -> Estimate:
        """From the influence that a unit of weight in each class has at each rank."""
        influence = self._positive * as_hit[self.ranks] + self._negative * as_alarm[self.ranks]
        rarer = min(self._positive, self._negative, key=effective_rows)
        unseen = unseen_variance(influence, self._positive) + unseen_variance(influence, self._negative)
        return Estimate(min(max(value, 0), 1), influence, 0, 1, trials=effective_rows(rarer), base=rarer, unseen=unseen)
