"""What a fault costs: the share of a model's loss that goes with it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.record.schema import Record
from reportgen.stats.estimates import Estimate
from reportgen.stats.resampling import UNDEFINED, Interval, Resampler
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.tasks.base import Scored, Task

FEWEST_LEFT = 20
"""Fewer rows are no yardstick for the others."""


class Saving(NamedTuple):
    """The loss with a fault and without it, and the share that goes."""

    before: float = np.nan
    after: float = np.nan
    cost: Interval = UNDEFINED

    @property
    def cells(self) -> dict[str, Any]:
        return {"before": self.before, "after": self.after, **self.cost.named("cost")}


def loss_of(task: Task, rows: Scored) -> Estimate:
    """The task's loss, or 1 − AUC for scores that only rank."""
    return task.measure("auc", rows).complement() if rows.only_ranks else task.measure(task.info.loss, rows)


def hidden_share(task: Task, flattered: Scored, honest: Scored) -> float:
    """How much of the honest loss a fault of the test hides."""
    shown, whole = (loss_of(task, rows).value for rows in (flattered, honest))
    return 1 - shown / whole if whole > 0 else np.nan


def loss_title(record: Record, label: str) -> str:
    only_ranks = next(model.only_ranks for model in record.models if model.label == label)
    return record.task.title("1-auc" if only_ranks else record.task.loss)


def saving(task: Task, resampler: Resampler, before: tuple[Scored, Ints], after: tuple[Scored, Ints]) -> Saving:
    """Each side is some rows, with their places among the resampler's."""
    old, new = (resampler.pool(loss_of(task, rows), places) for rows, places in (before, after))
    ratio, low, high = resampler.interval(new / old)
    return Saving(old.value, new.value, Interval(1 - ratio, 1 - high, min(1 - low, 1)))


def reweighted(subject: Subject, model: Model, places: Ints, weights: Floats, factors: Floats | Flags) -> Saving:
    """What goes from the loss on some test rows when their weights are multiplied. A factor of 0 leaves a row out."""
    if len(kept := np.flatnonzero(factors)) < FEWEST_LEFT:
        return Saving()
    rows = subject.test.scored(model, places)
    before, after = (replace(rows, weights=each) for each in (weights, weights * factors))
    return saving(subject.task, subject.resampler, (before, places), (after.part(kept), places[kept]))


def repredicted(subject: Subject, model: Model, sample: Sample, predictions: Floats) -> Interval:
    """The share of the loss on a sample of test rows that goes with these predictions in place of the model's."""
    own = subject.test.predictions[model.label][sample.indices]
    sides = ((model.scored(sample.target, each, sample.weights), sample.indices) for each in (own, predictions))
    return saving(subject.task, subject.resampler, *sides).cost


def recalibrating(subject: Subject, model: Model, is_inside: Flags) -> Interval:
    """The share of the loss that goes when the model's slope and level are refitted in some rows of the overview."""
    places = subject.overview.indices
    before = replace(subject.test.scored(model, places), weights=subject.overview.weights)
    predictions = before.predictions.copy()
    predictions[is_inside] = subject.task.recalibrated(before.part(is_inside))
    return repredicted(subject, model, subject.overview, predictions)
