"""Whether the loss shows a shift."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.subject.subject import Model, Sample, Split, Subject
from reportgen.topics.costs import Saving, reweighted, saving
from reportgen.topics.drift.tables import Shift, ShiftCost

MOST_COSTED = 10
LEAST_MET = 0.5
"""The share of the training mix that the test rows must cover for a return to it to mean anything."""
MOST_FACTOR = 10


def shift_costs(
    subject: Subject, train: Split, test: Sample, shifts: Sequence[tuple[Shift, Ints, Floats, Floats]]
) -> Iterator[ShiftCost]:
    """Each shift comes with the bin of each sampled test row, and the bins' shares in training and in the test."""
    limits = subject.settings.limits
    large = [each for each in shifts if each[0].psi >= limits.drift and each[0].p_value < limits.significance]
    large = [*large[:MOST_COSTED], *(each for each in large[MOST_COSTED:] if each[0].kind == "target")]
    novel = [each for each in shifts if each[0].unseen >= limits.unseen_levels][:MOST_COSTED]
    for model in subject.models if large or novel else ():
        level = _recentred(subject, model, train, test)
        for shift, bins, before, after in large:
            if shift.kind == "feature" and model.engine and subject.column(shift.name) not in model.columns:
                continue
            basis, found = "level", level
            if shift.kind == "feature" and before[after > 0].sum() >= LEAST_MET:
                factors = np.divide(before, after, out=np.zeros(len(after)), where=after > 0).clip(max=MOST_FACTOR)
                basis, found = "mix", reweighted(subject, model, test.indices, test.weights, np.append(factors, 1)[bins])
            yield ShiftCost(model=model.label, kind=shift.kind, name=shift.name, basis=basis, **found.cells)
        for shift, *_ in novel:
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
    is_ratio = task.info.level is not None and task.info.metrics[task.info.level].ideal == 1

    def miss(target: Floats, predictions: Floats, weights: Floats) -> Floats:
        if not (is_ratio or task.info.predicts_probabilities):
            return task.constant(task.residuals(target, predictions), weights)[0]
        observed, predicted = (np.maximum(weights @ _whole(each), 1e-9) for each in (task.observed(target), predictions))
        return np.log(observed / predicted)

    def _whole(values: Floats) -> Floats:
        """A single probability gets its complement."""
        is_half = task.info.predicts_probabilities and values.shape[1] == 1
        return np.hstack([values, 1 - values]) if is_half else values

    given = replace(subject.test.scored(model, test.indices), weights=test.weights)
    step = miss(given.target, given.predictions, given.weights)
    if label in train.predictions:
        step = step - miss(train.target, train.predictions[label], train.weights)
    moved = _whole(given.predictions) * np.exp(step) if is_ratio or task.info.predicts_probabilities else given.predictions + step
    if task.info.predicts_probabilities:
        moved = (moved / moved.sum(axis=1, keepdims=True))[:, : task.outputs]
    return saving(task, subject.resampler, (given, test.indices), (replace(given, predictions=moved), test.indices))
