"""A model that remembers clearly other values than the training rows hold, as last year's does.

Weights, resampled classes and rows that were left out also change what it remembers, and each is allowed for.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.stats.membership import Tally
from reportgen.subject.memory import Leaves, Memory
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.topics.costs import repredicted
from reportgen.topics.training.tables import Trace

SHIFT = 0.25
"""In standard deviations, beyond all allowances."""
TILT = 0.2
"""The same for leaves, which show only a part of a shift."""
CLEAR = 4
"""The allowance for chance, in standard errors."""
OUTSIDE = 0.05
ROWS, MOST_COLUMNS = 5000, 200


def moved_statistics(
    subject: Subject,
    model: Model,
    trace: Trace,
    memories: Sequence[Memory],
    rng: np.random.Generator,
    *,
    are_same_rows: bool,
) -> Trace:
    if not (train := subject.train):
        return trace
    sample = subject.sample(ROWS, rng, train)
    strata = _strata(subject, sample.target) * (not are_same_rows)
    excesses = [_excess(each, train.rows[:, each.place], sample, strata) for each in memories]
    if max(excesses, default=0) < SHIFT:
        return trace
    memory = memories[int(np.argmax(excesses))]
    return _moved(subject, model, trace, memory.place, [memory], rng)


def moved_in_leaves(
    subject: Subject,
    model: Model,
    trace: Trace,
    trees: Sequence[Leaves],
    memories: Sequence[Memory],
    rng: np.random.Generator,
) -> Trace:
    """Weighted to fill each tree's leaves as it counted them, the training rows show which feature lay elsewhere."""
    train, trees = subject.train, [each for each in trees if np.allclose(each.counts, each.counts.round(), 0, 0.02)]
    columns = [each for each in model.columns if not subject.features[each].is_categorical][:MOST_COLUMNS]
    if not train or not trees or not columns:  # Counts that are not whole hold weights, which could be any.
        return trace
    tally = Tally([each.reached[: len(train)] for each in trees], [each.counts for each in trees])
    (by_stratum, by_leaf), some = tally.tilts(_strata(subject, train.target)), slice(None, None, -(-len(train) // ROWS))
    scores = np.nan_to_num(pd.DataFrame(train.rows[some, columns]).rank(pct=True) - 0.5) * 12**0.5
    weights = np.vstack([by_stratum[some], (by_stratum * by_leaf)[:, some]])
    means = weights @ scores / weights.sum(axis=1)[:, None]
    shifts = np.abs(means[1:] - means[0]).max(axis=0) - CLEAR * math.sqrt(1 / min(len(scores), trace.rows))
    return _moved(subject, model, trace, columns[shifts.argmax()], memories, rng) if shifts.max() > TILT else trace


def _strata(subject: Subject, target: Floats) -> Ints:
    strata = subject.task.strata(target)
    return np.zeros(len(target), dtype=np.intp) if strata is None else strata.astype(np.intp)


def _class_means(values: Floats, strata: Ints) -> Floats:
    return np.array([values[strata == each].mean(axis=0) for each in np.unique(strata)])


def _excess(memory: Memory, every: Floats, sample: Sample, strata: Ints) -> float:
    """How far the memory lies beyond what the column could have left, in standard deviations."""
    is_known = ~np.isnan(values := sample.rows[:, memory.place])
    if is_known.mean() < (0.95 if memory.kind == "moments" else 0.1) or not (spread := values[is_known].std()):
        return 0.0  # A scaler may have seen the missing values filled.
    values, (low, *_, high) = values[is_known], np.repeat(memory.values, 2)
    if memory.kind == "range":
        # A part of the rows has a narrower range, and more rows a wider one. Neither moves both ends one way.
        moves = np.array([low - np.nanmin(every), high - np.nanmax(every)]) / spread
        is_moved = moves.prod() > 0 and np.mean((values < low) | (values > high)) > OUTSIDE
        return float(np.abs(moves).min() * is_moved)
    means = [*_class_means(values, strata[is_known]), np.average(values, weights=sample.weights[is_known])]
    distance = abs(low - np.clip(low, min(means), max(means)))
    if memory.kind == "centre":  # It may be a median, which can lie a standard deviation from the mean.
        return float(distance / spread - 1)
    rows = len(every) if math.isnan(memory.rows) else memory.rows
    # Leaving rows out of either can move a mean by at most this much.
    allowed = math.sqrt(max(rows, len(every)) / min(rows, len(every)) - 1)
    return float(distance / max(spread, high) - allowed - CLEAR / math.sqrt(min(rows, len(values))))


def _moved(
    subject: Subject, model: Model, trace: Trace, column: int, memories: Sequence[Memory], rng: np.random.Generator
) -> Trace:
    """With the size of the move where a memory tells it, and what moving the test rows alike takes off the loss."""
    assert subject.train
    found, values = (
        replace(trace, fitted_on="other", feature=subject.features[column].name),
        subject.train.rows[:, column],
    )
    centre, spread = float(np.nanmean(values)), float(np.nanstd(values))
    if not (memory := next((each for each in memories if each.place == column), None)):
        return found
    remembered, factor = float(memory.values[0]), float(memory.values[1] / spread) if memory.kind == "moments" else 1.0
    if memory.kind == "range":
        factor = float(np.ptp(memory.values) / (np.nanmax(values) - np.nanmin(values)))
        remembered += factor * float(centre - np.nanmin(values))
    if abs(shift := round((remembered - centre) / spread, 2)) < SHIFT:  # The values moved within their range.
        return found
    found.shift, sample = shift, subject.sample(ROWS, rng)
    rows = sample.rows.copy()
    rows[:, column] = remembered + factor * (rows[:, column] - centre)
    rows[:, column] = rows[:, column].round() if subject.features[column].whole else rows[:, column]
    if model.engine:
        with suppress(Exception):  # A model may refuse such values with any error.
            found.cost = repredicted(subject, model, sample, model.engine.predict(rows)).value
    return found
