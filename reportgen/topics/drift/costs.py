"""Whether the loss shows a shift."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.subject.subject import Model, Sample, Split, Subject
from reportgen.topics.costs import Saving, reweighted, saving
from reportgen.topics.drift.tables import Shift, ShiftCost

MOST_COSTED = 10
LEAST_MET = 0.5
"""The share of the training mix that the test rows must cover for a return to it to mean anything."""
MOST_FACTOR = 10


class Binned(NamedTuple):
    shift: Shift
    cells: dict[str, Floats]
    """As in the table `drift_bins`."""
    bins: Ints
    """Of each sampled test row."""


def shift_costs(subject: Subject, train: Split, test: Sample, shifts: Sequence[Binned]) -> Iterator[ShiftCost]:
    """`shifts` are the features', largest first, and then the target's."""
    limits = subject.settings.limits
    large = [each for each in shifts if each.shift.psi >= limits.drift and each.shift.p_value < limits.significance]
    large = [each for at, each in enumerate(large) if at < MOST_COSTED or each.shift.kind == "target"]
    novel = [
        each.shift for each in shifts if each.shift.kind == "feature" and each.shift.unseen >= limits.unseen_levels
    ]
    for model in subject.models if large or novel else ():
        level = _recentred(subject, model, train, test)
        for shift, cells, bins in large:
            if shift.kind == "feature" and model.engine and subject.column(shift.name) not in model.columns:
                continue
            basis, found, before, after = "level", level, cells["train"], cells["test"]
            if shift.kind == "feature" and before[after > 0].sum() >= LEAST_MET:
                factors = np.divide(before, after, out=np.zeros(len(after)), where=after > 0).clip(max=MOST_FACTOR)
                basis, found = (
                    "mix",
                    reweighted(subject, model, test.indices, test.weights, np.append(factors, 1)[bins]),
                )
            yield ShiftCost(model=model.label, kind=shift.kind, name=shift.name, basis=basis, **found.cells)
        for shift in novel[:MOST_COSTED]:
            column = subject.column(shift.name)
            is_known = np.isin(values := test.rows[:, column], np.unique(train.rows[:, column])) | np.isnan(values)
            found = reweighted(subject, model, test.indices, test.weights, is_known)
            basis, found = ("unseen level", level) if np.isnan(found.before) else ("unseen", found)
            yield ShiftCost(model=model.label, kind=shift.kind, name=shift.name, basis=basis, **found.cells)


def _recentred(subject: Subject, model: Model, train: Split, test: Sample) -> Saving:
    """What goes if the predictions are brought to the level of the outcomes, as far as they were at it in training."""
    task, label = subject.task, model.label
    if model.info.only_ranks:
        return Saving()
    is_share = task.info.predicts_probabilities
    is_ratio = is_share or (task.info.level is not None and task.info.metrics[task.info.level].ideal == 1)

    def completed(values: Floats) -> Floats:
        return np.hstack([values, 1 - values]) if is_share and task.outputs == 1 else values

    def miss(target: Floats, predictions: Floats, weights: Floats) -> Floats:
        if not is_ratio:
            return task.constant(task.residuals(target, predictions), weights)[0]
        observed, predicted = ((weights @ completed(each)).clip(1e-9) for each in (task.observed(target), predictions))
        return np.log(observed / predicted)

    given = replace(subject.test.scored(model, test.indices), weights=test.weights)
    step = miss(given.target, given.predictions, given.weights)
    if label in train.predictions:
        step = step - miss(train.target, train.predictions[label], train.weights)
    moved = completed(given.predictions) * np.exp(step) if is_ratio else given.predictions + step
    if is_share:
        moved = (moved / moved.sum(axis=1, keepdims=True))[:, : task.outputs]
    return saving(task, subject.resampler, (given, test.indices), (replace(given, predictions=moved), test.indices))
