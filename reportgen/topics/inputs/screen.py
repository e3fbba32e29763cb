"""A cheap comparison of each feature with training, which says what is worth a trial on the models."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from reportgen.arrays import Floats
from reportgen.subject.subject import Split, Subject
from reportgen.topics.inputs import levels, overwritten, remembered, units
from reportgen.topics.inputs.suspects import Belief, Compared, Side, Suspect

MOST_ROWS, MOST_CELLS = 20_000, 5_000_000
FAINT, FAINT_TRIALS = 0.02, 0.5
"""A trial needs this p-value, or among many features a smaller one, so that chance starts no more trials than that."""
MOST_SWAPPED = 50
MOVED = 3
"""The `distance` from which a feature has clearly moved."""
FEWEST_VALUES = 5


def screen(subject: Subject, rng: np.random.Generator) -> tuple[list[Suspect], int]:
    """The suspects in the order of their trials, and how many test rows were looked at."""
    features, size = subject.features, min(MOST_ROWS, MOST_CELLS // len(subject.features))

    def drawn(split: Split) -> Split:
        return split.part(np.sort(rng.choice(len(split), min(size, len(split)), replace=False)))

    after = drawn(subject.test)
    if subject.train is None:
        return list(remembered.suspects_among(subject, after)), len(after)
    before = drawn(subject.train)
    clocks = [
        column
        for column, feature in enumerate(features)
        if not feature.is_categorical and _runs_on(before.rows[:, column], after.rows[:, column])
    ]
    is_later = bool(clocks)
    if before.time is not None and after.time is not None:
        is_later |= bool(np.mean(after.time >= np.fmax.reduce(before.time)) > 0.5)
    sides = [_sides(split, clocks) for split in (before, after)]
    clear = subject.settings.limits.significance / len(features)
    faint = max(min(FAINT, FAINT_TRIALS / len(features)), clear)

    suspects, changed, moves = list[Suspect](), list[Compared](), dict[int, float]()
    for column, feature in enumerate(features):
        pair = Compared(column, feature, sides[0](column), sides[1](column), clear, faint)
        if len(known := pair.train.present) < FEWEST_VALUES or known[0] == known[-1]:
            continue  # No model has learnt anything from it.
        suspects += filter(None, [overwritten.missing(pair)])
        is_clock = column in clocks or feature.name == subject.settings.time
        if feature.is_secret or is_clock or len(pair.test.present) < FEWEST_VALUES:
            continue
        suspects += _guesses(pair)
        moves[column] = float(units.distance(pair, pair.found))
        if feature.kind == "numeric" and units.changed(pair) < faint:
            changed.append(pair)
    most_changed = sorted(changed, key=units.changed)[:MOST_SWAPPED]
    suspects += units.swapped(sorted(most_changed, key=lambda pair: pair.column))
    explained = {each.columns[0] for each in suspects if each.belief == Belief.CERTAIN}
    moved = sorted((each for each in moves if moves[each] > MOVED and each not in explained), key=lambda at: -moves[at])
    return _surest_first(list(filter(None, (_weighed(each, moved, is_later) for each in suspects)))), len(after)


def _surest_first(suspects: list[Suspect]) -> list[Suspect]:
    """Those of one feature stay together and in their order. A swap goes before all that it would explain."""
    surest = sorted(suspects, key=lambda each: (-each.belief, each.p_value))
    places = {each.columns: place for place, each in reversed(list(enumerate(surest)))}
    return sorted(suspects, key=lambda each: (len(each.columns) == 1, places[each.columns]))


def _weighed(suspect: Suspect, moved: list[int], is_later: bool) -> Suspect | None:
    """Where the test rows are later, or other features have moved too, change is to be expected."""
    if suspect.belief == Belief.CERTAIN or not (is_later or len(set(moved) - set(suspect.columns)) >= 2):
        return suspect
    is_one_of_many = suspect.fault.fault in ("rescaled", "transformed") and suspect.columns[0] in moved[2:]
    if is_one_of_many and suspect.belief == Belief.POSSIBLE:
        return None
    return replace(suspect, belief=Belief(suspect.belief - 1))


def _guesses(pair: Compared) -> Iterator[Suspect]:
    """From the most telling to the least. The first that stands its trial is the feature's fault."""
    if pair.feature.is_categorical:
        yield from filter(None, [levels.recoded(pair), overwritten.spike(pair)])
        return
    spike = overwritten.marker(pair) or overwritten.spike(pair)
    line = units.rescaled(pair) if pair.feature.kind == "numeric" else None
    strays = None
    if pair.feature.kind == "numeric" and not any(each and each.belief == Belief.CERTAIN for each in (spike, line)):
        strays = max(
            filter(None, [units.outside(pair), units.part_rescaled(pair)]), key=attrgetter("belief"), default=None
        )
    is_spike_first = spike and spike.belief > Belief.POSSIBLE and not (line and line.belief >= spike.belief)
    if line and strays and strays.belief > line.belief and (strays.fault.is_exact or strays.fault.share < 0.15):
        line, strays = strays, line
    yield from filter(None, [spike, line, strays] if is_spike_first else [line, strays, spike])


def _runs_on(train: Floats, test: Floats) -> bool:
    """Whether the test values take up where the training values end, as a date, a year or a counter does."""
    if not (gap := np.fmin.reduce(test) - np.fmax.reduce(train)) >= 0:
        return False
    steps = np.diff(np.unique(train[~np.isnan(train)]))
    is_near = not len(steps) or gap <= max(2 * np.median(steps), steps.sum() / 50)
    # Values in another unit may also begin where the others end, but they spread further than a clock would run.
    reach = np.fmax.reduce(test) - np.fmax.reduce(train)
    is_in_step = not len(steps) or reach <= 1.5 * (steps.sum() + np.median(steps)) * max(len(test) / len(train), 1)
    return bool(is_near and is_in_step and reach > 0)


def _sides(split: Split, clocks: list[int]) -> Callable[[int], Side]:
    """In order of time, or of a feature that tells it. Failing both, tables often list their rows as they came."""
    time = split.rows[:, clocks[0]] if clocks and split.time is None else split.time
    order = slice(None) if time is None else np.argsort(time, kind="stable")
    target, ids = split.target[order].astype(float), None if split.ids is None else split.ids[order]
    worth = 1.0 if ids is None else len(np.unique(ids)) / len(ids)
    return lambda column: Side(split.rows[order, column], target, ids, worth)
