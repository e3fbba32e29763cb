"""One feature in the two tables, and a guess at what happened to it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from reportgen.arrays import Flags, Floats, Ints
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.significance import chi_square_p_value
from reportgen.subject.subject import Feature
from reportgen.topics.inputs.tables import Fault

LEAST_SHARE = 0.01
PERCENTILES = np.arange(1, 100) / 100
STAND_INS = (np.arange(7) + 0.5) / 7
"""The quantiles of the training values that stand in for a lost one."""
SPANS, ABRUPT = 8, 3
"""The training rows are cut into spans of time. A step is abrupt at this many times the largest between those."""


class Belief(IntEnum):
    """How far the values alone show a fault, and so what the outcomes must add."""

    DOUBTFUL = -1
    """Much else has changed too, so the repair must gain a lot, and for every model."""
    POSSIBLE = 0
    """A change of population could look the same, so the repair must clearly help."""
    LIKELY = 1
    """It stands unless the repair clearly hurts."""
    CERTAIN = 2


@dataclass(frozen=True)
class Suspect:
    fault: Fault
    columns: tuple[int, ...]
    belief: Belief
    p_value: float
    affects: Callable[[Floats], Flags]
    """From the values of the first column."""
    restore: Callable[[Floats], Floats]
    """From the affected rows' cells to what they may have been, shaped as `Change.values`."""
    damage: Callable[[Floats], Floats] | None = None
    """Where the true values are lost: what the fault does to intact ones."""
    rate: float = 1
    """The share of intact rows that it would strike."""
    purity: float = 1
    """The share of the affected rows that are damaged. The others have that value by right."""
    others: tuple[Fault, ...] = ()
    """Those of its further columns."""


@dataclass(frozen=True)
class Side:
    """Some rows of one table, in order of time."""

    values: Floats
    target: Floats
    ids: Ints | None
    worth: float
    """What a row counts for, which is under 1 where ids repeat."""

    @cached_property
    def present(self) -> Floats:
        """Sorted."""
        return np.sort(self.values[~np.isnan(self.values)])

    @cached_property
    def relation(self) -> float:
        """The correlation with the target, on Fisher's scale."""
        has_value = ~np.isnan(self.values)
        x, y = (each - each.mean() for each in (self.values[has_value], self.target[has_value]))
        return float(np.arctanh(0.99 * (x @ y) / (np.sqrt((x @ x) * (y @ y)) or 1)))

    def share(self, values: Any) -> Any:
        """Of the rows that hold each value."""
        return (self.present.searchsorted(values, "right") - self.present.searchsorted(values)) / len(self.values)

    def quantiles(self, probabilities: Floats) -> Floats:
        return self.present[(probabilities * len(self.present)).astype(int)]

    def is_common(self, value: float) -> bool:
        """Enough people share it that it points to none."""
        holders = np.flatnonzero(self.values == value)
        return len(holders if self.ids is None else np.unique(self.ids[holders])) >= FEWEST_PEOPLE


@dataclass(frozen=True)
class Compared:
    column: int
    feature: Feature
    train: Side
    test: Side
    clear: float
    """A p-value under this is beyond chance among all the features."""
    faint: float
    """One under this is worth a trial."""

    @cached_property
    def usual(self) -> Floats:
        return self.train.quantiles(PERCENTILES)

    @cached_property
    def found(self) -> Floats:
        return self.test.quantiles(PERCENTILES)

    @cached_property
    def noise(self) -> float:
        """The standard error of a difference in means, in standard deviations."""
        return float(np.sqrt(sum(1 / (len(side.present) * side.worth) for side in (self.train, self.test))))

    def p_value(self, before: Any, after: Any) -> Any:
        """That two shares of the rows are the same, by the G-test."""
        n, m = (len(side.values) * side.worth for side in (self.train, self.test))
        both, divergence = (n * before + m * after) / (n + m), scipy.special.rel_entr
        halves = (size * (divergence(s, both) + divergence(1 - s, 1 - both)) for size, s in ((n, before), (m, after)))
        return chi_square_p_value(2 * np.fmax(sum(halves), 0), 1)

    def is_gradual(self, measure: Callable[[Floats], Floats | Flags] = np.asarray) -> bool:
        """Whether something wanders during training already, and no single step stands out afterwards."""
        before, after = (np.asarray(measure(side.values), float) for side in (self.train, self.test))
        before, after = before[~np.isnan(before)], after[~np.isnan(after)]
        if len(before) < 2 * SPANS or not len(after) or not before.var():
            return False
        ranks = np.searchsorted(known := np.sort(before), before) + np.searchsorted(known, before, "right")
        scores = np.array([span.mean() for span in np.array_split((ranks - ranks.mean()) / ranks.std(), SPANS)])
        scores *= np.sqrt(len(before) * self.train.worth / SPANS)
        slope = np.arange(SPANS) - (SPANS - 1) / 2
        wandering = chi_square_p_value([scores @ scores, (scores @ slope) ** 2 / (slope @ slope)], [SPANS - 1, 1], 2)
        spans = np.array_split(before, SPANS) + np.array_split(after, -(-len(after) * SPANS // len(before)))
        means = np.array([span.mean() for span in spans if len(span)])
        steps = np.abs(np.diff(means))
        allowed = max(ABRUPT * steps[: SPANS - 1].max(), np.ptp(means[SPANS - 1 :]) / 2)
        return bool(wandering.min() < self.faint and steps[SPANS - 1 :].max() <= allowed)

    def fault(self, kind: str, **facts: Any) -> Fault:
        return Fault(feature=self.feature.name, fault=kind, **facts)

    def lost(self, fault: Fault, belief: Belief, p_value: float, affects: Callable[[Floats], Flags]) -> Suspect:
        """For rows whose values were overwritten, so that others from training must stand in."""
        intact = self.train.present[~affects(self.train.present)]
        stand_ins = intact[(STAND_INS * len(intact)).astype(int)][:, None]
        written, rate = self.test.values[affects(self.test.values)], (fault.share - fault.usual) / (1 - fault.usual)
        return Suspect(
            fault,
            (self.column,),
            belief,
            p_value,
            affects,
            restore=lambda cells: stand_ins,
            damage=lambda values: np.resize(written, len(values)),
            rate=rate,
            purity=1 - fault.usual * (1 - rate) / fault.share,
        )


def odds_ratio(before: float, after: float) -> float:
    return np.inf if before == 0 or after == 1 else after * (1 - before) / (before * (1 - after))
