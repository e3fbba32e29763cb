"""What every kind of task must say.

A target is a vector: values on the models' scale, or class codes. Predictions have one column for each output.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from msgspec.structs import replace

from reportgen.arrays import Flags, Floats, Ints
from reportgen.errors import Irrelevant
from reportgen.record.schema import MetricInfo, TaskInfo
from reportgen.stats.estimates import Estimate, undefined
from reportgen.stats.ranking import Ranking, dense_ranks
from reportgen.stats.resampling import Resampler
from reportgen.stats.significance import independent_rows

if TYPE_CHECKING:
    from reportgen.tasks.own import OwnMetric

MOST_MAIN_METRICS = 5
"""What the first page has room for."""


@dataclass(frozen=True)
class Scored:
    """Rows with one model's predictions for them."""

    target: Floats
    predictions: Floats
    weights: Floats
    cutoff: float | None = None
    decisions: Ints | None = None
    """The class that the model gave each row, where that does not follow from the probabilities."""
    only_ranks: bool = False
    """The predictions are no probabilities. They and the cut-off are turned, so that higher is positive."""

    @property
    def decides(self) -> bool:
        return not self.only_ranks or self.cutoff is not None

    def part(self, rows: Flags | Ints) -> Scored:
        decisions = None if self.decisions is None else self.decisions[rows]
        parts = self.target[rows], self.predictions[rows], self.weights[rows]
        return Scored(*parts, self.cutoff, decisions, self.only_ranks)

    @property
    def ranking(self) -> Ranking:
        """Of two classes. The rows are sorted once, however often this is asked for."""
        return Ranking(self.target, self.predictions[:, 0], self.weights, self._ranks)

    @cached_property
    def _ranks(self) -> Ints:
        return dense_ranks(self.predictions[:, 0])


Metric = Callable[[Scored], Estimate]


class Recalibration(NamedTuple):
    """A kind leaves out the terms that it does not have."""

    slope: Estimate | None = None
    intercept: Estimate | None = None
    unit: float = 1.0
    """What an intercept's size is measured in."""
    scale: float = 1.0
    """What a change in the predictions is held against, in their own units."""


class RowEffects(NamedTuple):
    """Something about each row whose mean shows a weak segment, with its variance where the model states one."""

    reason: str
    values: Floats
    variances: Floats


class Excess(NamedTuple):
    """One side to which some rows' level may err, by the ratio of their weighted totals of `found` and `due`."""

    scores: Floats
    """Their mean is at most 0 in rows that err no more than the whole does."""
    variances: Floats
    found: Floats
    due: Floats


@dataclass(frozen=True)
class Task(ABC):
    """A method that a kind leaves as it is here makes the analyses that rest on it not applicable."""

    target: str
    classes: tuple[str, ...] = ()
    transform: str | None = None
    own: dict[str, OwnMetric] = field(default_factory=dict, kw_only=True, compare=False)
    """The user's metrics."""

    option: ClassVar[str]
    """The value of `--task` that asks for it."""
    objectives: ClassVar[tuple[str, ...]] = ()
    """The values of `--objective` that ask for it. After a colon stands the name of a number."""
    reads_classes: ClassVar[bool] = False
    """Its target is read as classes, and its models must be classifiers."""
    loss_power: ClassVar[int] = 1
    """The mean of `row_losses` is the loss to this power."""

    @classmethod
    def takes(cls, classes: int) -> bool:
        return True

    @classmethod
    def parameters(cls, objective: str, number: float) -> dict[str, Any]:
        """Its own fields under one of its `objectives`. A ValueError says what the number must be."""
        return {}

    @abstractmethod
    def describe(self) -> TaskInfo: ...

    @property
    @abstractmethod
    def metrics(self) -> dict[str, Metric]: ...

    @abstractmethod
    def row_losses(self, target: Floats, predictions: Floats) -> Floats: ...

    @abstractmethod
    def constant(self, target: Floats, weights: Floats) -> Floats:
        """The predictions of the best model that knows no feature."""

    @cached_property
    def info(self) -> TaskInfo:
        info, own = self.describe(), {name: metric.info for name, metric in self.own.items()}
        more = (*own, *info.more_metrics)[: max(MOST_MAIN_METRICS - len(info.main_metrics), bool(own))]
        return replace(info, metrics=info.metrics | own, more_metrics=more)

    def measure(self, name: str, rows: Scored) -> Estimate:
        """Undefined where the metric needs more than the model gives."""
        is_closed = self.info.metrics[name].is_closed(rows.only_ranks, rows.decides)
        return undefined(len(rows.target)) if is_closed else self.metrics[name](rows)

    def estimates(
        self, rows: Scored, resampler: Resampler, indices: Ints | None = None, among: Container[str | None] = ()
    ) -> dict[str, Estimate]:
        """Every metric or those `among` these, and then the user's, pooled. `indices` say which rows, if not all."""
        wanted = (name for name in self.metrics if not among or name in among)
        found = {name: resampler.pool(self.measure(name, rows), indices) for name in wanted}
        own = {name: metric for name, metric in self.own.items() if not among or name in among}
        return found | {name: metric.pooled(rows, resampler, indices) for name, metric in own.items()}

    @property
    def labels(self) -> tuple[str, ...]:
        """The class of each output where there are several, which tables show in a `label` column."""
        return self.info.outputs

    @property
    def outputs(self) -> int:
        return len(self.labels) or 1

    def observed(self, target: Floats) -> Floats:
        """What a perfect model would predict."""
        return target[:, None]

    def residuals(self, target: Floats, predictions: Floats) -> Floats:
        return target - predictions[:, 0]

    def undefined_rows(self, target: Floats, predictions: Floats) -> Flags:
        """The rows that have no finite loss."""
        return np.zeros(len(target), dtype=bool)

    def strata(self, target: Floats) -> Ints | None:
        """The parts that every sample must hold. Where a number is mostly 0, the other rows are its events."""
        return (target != 0).astype(np.int8) if 2 * np.count_nonzero(target) < len(target) else None

    def mean_outcome(self, observed: Floats, predicted: Floats, weights: Floats) -> Estimate:
        """Of rows with like predictions, to be held against those."""
        raise self._undefined("Calibration")

    def recalibration(self, observed: Floats, predicted: Floats, weights: Floats) -> Recalibration:
        raise self._undefined("Calibration")

    def corrected(self, observed: Floats, predicted: Floats, weights: Floats, slope: float) -> Floats:
        """One output, stretched by a calibration slope and then moved to the outcomes' level."""
        raise self._undefined("Calibration")

    def recalibrated(self, rows: Scored) -> Floats:
        """The predictions once their slope and level are fitted to these rows."""
        outputs = []
        for observed, predicted in zip(self.observed(rows.target).T, rows.predictions.T, strict=True):
            slope = self.recalibration(observed, predicted, rows.weights).slope
            stretch = 1.0 if slope is None or np.isnan(slope.value) else slope.value
            outputs.append(self.corrected(observed, predicted, rows.weights, stretch))
        found = np.column_stack(outputs)
        return found / found.sum(axis=1, keepdims=True) if self.labels else found

    def row_effects(self, target: Floats, predictions: Floats) -> Iterator[RowEffects]:
        """High loss first, and then the bias in each output."""
        raise self._undefined("The search for weak segments")

    def excesses(self, rows: Scored) -> Iterator[Excess]:
        """In place of `row_effects`, where the level is judged as a multiple of its ideal."""
        raise self._undefined("The search for weak segments")

    def level_precision(self, rows: Scored, units: Ints) -> float:
        """One over the variance of these rows' level, up to a factor that all rows share."""
        return independent_rows(rows.weights, units)

    def event_size(self, rows: Scored) -> float:
        """What one event adds to the total, where the predictions alone tell that."""
        return np.nan

    def decisions(self, predictions: Floats, cutoff: float | None) -> Ints:
        """The code of the class that each row's predictions give it."""
        raise self._undefined("A decision")

    def decided(self, rows: Scored) -> Ints:
        """The code of the class that the model gave each row."""
        return self.decisions(rows.predictions, rows.cutoff) if rows.decisions is None else rows.decisions

    def probability(self, predictions: Floats, code: int) -> Floats:
        """Each row's probability of one class."""
        raise self._undefined("A probability")

    def class_metric(self, name: str, rows: Scored, code: int) -> Estimate:
        """A metric of one class against the rest."""
        raise self._undefined("A metric by class")

    def _undefined(self, what: str) -> Irrelevant:
        return Irrelevant(f"{what} is not defined for this kind of task.")

    def _mean_prediction(self, target: Floats, weights: Floats) -> Floats:
        return np.broadcast_to(np.average(self.observed(target), axis=0, weights=weights), (len(target), self.outputs))


def loss(title: str, most: float | None = None, undefined_when: str = "") -> MetricInfo:
    return MetricInfo(title=title, better="lower", least=0, most=most, undefined_when=undefined_when)
