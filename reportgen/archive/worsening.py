"""Which numbers are clearly worse in one report than in another.

Reports keep no rows, so a change is judged by the two intervals. On other rows their errors add in quadrature. On the
same rows two models err together, and the larger error bounds that of the change if they correlate by a half or more.
The headline metric is also paired, by the batches of both reports or by the old model's place in the new one.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy
from msgspec.structs import replace

from reportgen.archive import matching
from reportgen.archive.tables import MetricChange, Worsening
from reportgen.record.schema import MetricInfo, Record
from reportgen.record.tables import Rows
from reportgen.topics.comparison.tables import Difference
from reportgen.topics.groups.tables import GroupScore
from reportgen.topics.performance.tables import Batch, ClassMetric, Score

ERRORS_TO_END = 1.96
"""From an estimate to an end of its 95% interval, in standard errors."""
LEAST_CHANGE = 0.01
"""A point of a share, or this part of any other metric. Among millions of rows, far less is beyond chance."""
LEAST_NEAR_BOUND = 0.1
"""Or this part of the distance to the metric's nearer bound: an AUC of 0.999 that falls to 0.992 has eight times the
errors."""


class Estimated(Protocol):
    @property
    def value(self) -> Any: ...
    @property
    def low(self) -> Any: ...
    @property
    def high(self) -> Any: ...


class Change(NamedTuple):
    old: Estimated
    new: Estimated
    info: MetricInfo

    def badness(self, value: float) -> float:
        return {"higher": -value, "nearer": abs(value - self.info.ideal)}.get(self.info.better or "", value)

    @property
    def rise(self) -> float:
        """Above 0 for the worse."""
        return self.badness(self.new.value) - self.badness(self.old.value)

    @property
    def size(self) -> float:
        """The rise on a scale that metrics share."""
        return self.rise / (1 if self.info.is_share else max(abs(self.old.value), abs(self.new.value)) or 1)

    def error(self, same_rows: bool) -> float:
        """The standard error, from the sides of the intervals that face each other. NaN if either has none."""
        ends = [end for each in (self.old, self.new) for end in (each.low, each.high)]
        if any(end is None or math.isnan(end) for end in ends):
            return math.nan
        worst_then, best_now = max(ends[:2], key=self.badness), min(ends[2:], key=self.badness)
        sides = abs(worst_then - self.old.value), abs(best_now - self.new.value)
        return (max(sides) if same_rows else math.hypot(*sides)) / ERRORS_TO_END

    def is_clear(self, same_rows: bool, significance: float) -> bool:
        return self.exceeds(self.error(same_rows), significance)

    def exceeds(self, error: float, significance: float, dof: float = math.inf) -> bool:
        """Whether it is large enough to matter, and beyond chance at that standard error."""
        room = [abs(self.old.value - bound) for bound in (self.info.least, self.info.most) if bound is not None]
        matters = self.size >= LEAST_CHANGE or self.rise >= LEAST_NEAR_BOUND * min(room, default=math.inf)
        return bool(matters and self.rise > -scipy.special.stdtrit(dof, significance) * error)


class Releases:
    """Two reports, with what they have in common."""

    def __init__(self, old: Record, new: Record, pairs: matching.Pairs | None = None) -> None:
        self.old, self.new = old, new
        self.pairs, self.metrics = pairs or matching.pair_models(old, new), matching.pair_metrics(old, new)
        self.same_rows = matching.same_test_rows(old, new)
        self.significance = new.settings.limits.significance

    def _matched(self, row: Any, *keys: str, **wanted: Any) -> Iterator[tuple[Any, Change]]:
        """Each row of a table of the new report that has a counterpart, and the change."""

        def rest(each: Any) -> list[Any]:
            return [getattr(each, key) for key in keys]

        earlier = filter(matching.measured_in(self.old), self.old.tables.rows(row, **wanted))
        before = {(each.model, each.metric, *rest(each)): each for each in earlier}
        for now in filter(matching.measured_in(self.new), self.new.tables.rows(row, **wanted)):
            if was := before.get((self.pairs.get(now.model), self.metrics.get(now.metric), *rest(now))):
                yield now, Change(was, now, self.new.task.metrics[now.metric])

    @cached_property
    def scores(self) -> dict[tuple[str, str], Change]:
        found = sorted(self._matched(Score, split="test"), key=lambda each: each[0].model in self.new.references)
        return {(row.model, row.metric): change for row, change in found}

    def metric_changes(self) -> Iterator[MetricChange]:
        for (model, metric), (was, now, _) in self.scores.items():
            yield MetricChange(model=model, metric=metric, **numbers(was, now), change=now.value - was.value)

    @cached_property
    def headlines(self) -> dict[str, str]:
        """By model, the metric that stands for it: the first with a better side and an interval in both reports."""
        found: dict[str, str] = {}
        for model in self.pairs:
            for metric in self.metrics:
                change = self.scores.get((model, metric))
                is_ranking = change and change.info.better in ("higher", "lower")
                if change and is_ranking and (change.rise <= 0 or not math.isnan(change.error(self.same_rows))):
                    found.setdefault(model, metric)
        return found

    def worsenings(self) -> Iterator[Worsening]:
        """A headline metric is one test for each judged model, and all else shares one more (Bonferroni)."""
        headline_significance = self.significance / len(matching.judged_models(self.new))
        for model, metric in self.headlines.items():
            change, (error, dof) = self.scores[model, metric], self.paired_error(model, metric)
            if change.is_clear(self.same_rows, headline_significance) or change.exceeds(
                error, headline_significance, dof
            ):
                yield worsening(change, kind="headline", model=model, metric=metric)
            elif model not in self.new.references:
                yield from self._against_predecessor(model, headline_significance)
        others = [(change, of) for change, of in self._others() if change.info.better]
        for change, of in others:
            if change.is_clear(self.same_rows, self.significance / len(others)):
                yield worsening(change, **of)

    def paired_error(self, model: str, metric: str) -> tuple[float, float]:
        """The standard error of the change by batch means, and its degrees of freedom; NaN without like batches.

        The same outcomes are enough, since a file that holds the scores changes with the model. Another seed deals
        other batches, which do not correlate, so that the error is too large.
        """
        then = self.old.tables.rows(Batch, model=self.pairs[model], metric=self.metrics[metric]).values("influence")
        now = self.new.tables.rows(Batch, model=model, metric=metric).values("influence")
        if self.old.provenance.outcomes != self.new.provenance.outcomes or not now or len(then) != len(now):
            return math.nan, math.inf
        return math.sqrt(len(now) * np.var(np.subtract(now, then), ddof=1)), len(now) - 1

    def _against_predecessor(self, model: str, significance: float) -> Iterator[Worsening]:
        """Where the new report holds the old model too, it has the paired interval, which is far narrower."""
        new, metric, same = self.new, self.new.task.headline, matching.same_models(self.old, self.new)
        for rival in (label for label, was in same.items() if was == self.pairs[model] and label != model):
            if paired := new.tables.rows(Difference).one(model=model, other=rival, metric=metric):
                scores = new.tables.rows(Score, split="test", metric=metric)
                change = Change(scores.first(model=rival), scores.first(model=model), new.task.metrics[metric])
                error = abs(min(paired.low, paired.high, key=change.badness) - paired.difference) / ERRORS_TO_END
                if change.exceeds(error, significance):
                    yield worsening(change, kind="headline", model=model, metric=metric, against=rival)
                return

    def _others(self) -> Iterator[tuple[Change, dict[str, Any]]]:
        for (model, metric), change in self.scores.items():
            if self.headlines.get(model) != metric:
                yield change, {"kind": "metric", "model": model, "metric": metric}
        for row, change in self._matched(ClassMetric, "label") if self.new.task.outputs else ():
            yield change, {"kind": "class", "model": row.model, "metric": row.metric, "label": row.label}
        for row, change in self._matched(GroupScore, "group", "level", "label"):
            of = {name: getattr(row, name) for name in ("model", "metric", "group", "level", "label")}
            yield self._directed(row, change) if row.metric == "selection_rate" else change, {"kind": "group", **of}

    def _directed(self, row: GroupScore, change: Change) -> Change:
        """Less of the favourable class is worse. Without one, it is worse to move away from the other groups."""
        better: Any = "higher"
        if self.new.settings.favourable is None:
            then, now = _lead(self.old, change.old), _lead(self.new, row)
            parts = abs(now) - abs(then) > abs(change.new.value - change.old.value) / 2
            is_told = self.new.task.positive in (None, row.label)  # The other class mirrors the positive one.
            better = ("higher" if now < 0 else "lower") if parts and is_told else None
        return change._replace(info=replace(change.info, better=better))


def _lead(record: Record, row: Any) -> float:
    """A group's rate less that of the other groups together."""
    peers = record.tables.rows(GroupScore, model=row.model, group=row.group, metric=row.metric, label=row.label)
    others = Rows(each for each in peers if each.level != row.level)
    return row.value - sum(each.share * each.value for each in others) / (sum(others.values("share")) or math.nan)


def numbers(old: Estimated, new: Estimated) -> dict[str, Any]:
    ends: Iterable[tuple[str, str]] = (("", "value"), ("_low", "low"), ("_high", "high"))
    found = {side + end: getattr(each, name) for side, each in (("old", old), ("new", new)) for end, name in ends}
    return {column: math.nan if value is None else value for column, value in found.items()}


def worsening(change: Change, **of: Any) -> Worsening:
    return Worsening(**of, **numbers(change.old, change.new), size=change.size)
