"""Judging a level by the multiple of its ideal: actual ÷ expected, or the odds of a quantile's coverage.

The loss of such a model differs between rows even where it is right, so only its level can show a fault in some rows.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from reportgen.arrays import Floats
from reportgen.formatting import fixed, number, percent
from reportgen.policy import Limits
from reportgen.record.schema import MetricInfo, TaskInfo
from reportgen.stats.estimates import Estimate
from reportgen.stats.resampling import Resampler
from reportgen.stats.significance import p_value, z_score
from reportgen.topics.wording import with_interval

PART_ALLOWANCE = 1.5
"""A bin or a segment is the worst of many, so it may be this many times as far off as the whole."""
LARGEST_FACTOR = 1e6
"""Stands for an endless one, as where there is no event."""


@dataclass(frozen=True)
class Level:
    name: str
    metric: MetricInfo
    target: str

    @staticmethod
    def of(task: TaskInfo) -> Level | None:
        """None where the level is a mean residual, whose ideal of 0 has no multiples."""
        metric = task.metrics.get(task.level or "")
        return Level(str(task.level), metric, task.target) if metric and metric.ideal else None

    @property
    def short_title(self) -> str:
        return "coverage" if self.metric.is_share else self.metric.title

    def factor(self, value: float, other: float | None = None) -> float:
        """By which it is above or below another, by default the ideal. It is at least 1."""
        ends = np.array([value, self.metric.ideal if other is None else other])
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = scipy.special.logit(ends) if self.metric.is_share else np.log(ends)
            return 1.0 if ends[0] == ends[1] else float(np.minimum(np.exp(np.ptp(logs)), LARGEST_FACTOR))

    def limit(self, limits: Limits, *, of_part: bool = False) -> float:
        whole = limits.coverage_odds if self.metric.is_share else limits.actual_to_expected
        return round(1 + (whole - 1) * PART_ALLOWANCE, 12) if of_part else whole

    def p_values(
        self, resampler: Resampler, pooled: Sequence[Estimate], precisions: Sequence[float], tests: float
    ) -> Floats:
        """Of parts of the rows, against the ideal. A part that is short of events looks surer than it is."""
        values, ideal = np.array([each.value for each in pooled]), self.metric.ideal
        found, due = (each * (1 - each * self.metric.is_share) for each in (values, ideal))
        own, dof = np.array([resampler.spread(each.influence)[:2] for each in pooled]).T
        at_ideal = own * np.maximum(1, due / np.where(found > 0, found, due))
        binomial = [due / (each.trials or np.inf) for each in pooled]
        variances = np.max([at_ideal, least_variances(own, np.array(precisions)), binomial], axis=0)
        events = z_score(np.maximum(found, due), np.sqrt(variances)) ** 2
        return p_value(z_score(values - ideal, np.sqrt(variances)), tests, np.minimum(events, dof))

    def condition(self, limit: float, against: str = "the ideal") -> str:
        what = f"the odds of {self.metric.title} differ" if self.metric.is_share else f"{self.metric.title} differs"
        return f"{what} from {against} by a factor of {number(limit)}"

    def is_too_low(self, value: float) -> bool:
        """Whether the predictions are."""
        return (value < self.metric.ideal) == self.metric.is_share

    def shown(self, value: float) -> str:
        if not self.metric.is_share:
            return fixed(value, 2)
        return f"{fixed(100 * value, 1)}%" if math.isfinite(value) else percent(value)

    def stated(self, value: float, low: float, high: float) -> str:
        return with_interval(value, low, high, self.shown)

    def fact(self, value: float, model: str) -> str:
        is_ideal = abs(value - self.metric.ideal) < 0.0005 and self.factor(value) < 1.01
        if self.metric.is_share:
            aim = "as it should" if is_ideal else f"not {number(100 * self.metric.ideal, 6)}%"
            return f"{model} covers {self.shown(value)} of outcomes, {aim}"
        if is_ideal:
            return f"{self.target} came in as {model} expects"
        return (
            f"{self.target} came in {percent(abs(value - 1))} {'above' if value > 1 else 'below'} what {model} expects"
        )


def observes_quantiles(task: TaskInfo) -> bool:
    """Whether predictions are held against a quantile of the outcomes, and not their mean."""
    return bool(Level.of(task)) and not task.predicts_mean


def judges_totals(task: TaskInfo) -> bool:
    """One row's residual then says little: that of a policy with a claim on its only day is 365 claims a year."""
    return bool(Level.of(task)) and task.predicts_mean


def wants_small_residuals(task: TaskInfo) -> bool:
    """Of the quantiles, only a median is meant to lie near the outcome."""
    level = Level.of(task)
    return level is None or (observes_quantiles(task) and level.metric.ideal == 0.5)


def least_variances(variances: Floats, precisions: Floats) -> Floats:
    """A small part may miss the rare large errors and so look steadier than it is. The others show their size."""
    is_known = ~np.isnan(variances)
    return np.nansum(variances * precisions**2) / (precisions @ is_known or np.nan) / precisions
