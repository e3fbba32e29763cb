"""Searching the slices of a table, by one or two columns, for rows whose scores lean one way.

A slice's z is its summed score over the root of ⅓ of its squared scores plus ⅔ of their expected squares. By Delyon's
inequality it passes t with a probability of at most exp(−t²/2), however skewed the scores and however few the rows. A
normal tail falls off at that rate too, so the p-values are a normal's, corrected for the number of slices.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.stats.estimates import mean
from reportgen.stats.significance import p_value, z_score

FEWEST_IN_SLICE = 15
LARGEST_SLICE = 0.7
PAIRED_COLUMNS = 20
PER_SEARCH = 3
MOST_CANDIDATES = 400
RECENT_SLICES = 128
"""The rows of so many are kept, since each single condition is held against many pairs."""
STILL_APART = 3.5
"""The z that a slice must keep once the slices before it are allowed for."""

DesignEffect = Callable[[Floats], tuple[float, float]]
"""`Resampler.design_effect`, for the rows that are searched."""


class Axis(NamedTuple):
    """A column cut into cells, and the conditions on it, each a set of cells."""

    cells: Ints
    conditions: Flags
    """Shaped (conditions, cells)."""
    simple: Ints
    """The conditions that are also tried in pairs."""


@dataclass(frozen=True, eq=False)
class Signal:
    """One way in which a slice may stand out."""

    scores: Floats
    """For each row; their mean is 0 in any slice where nothing is amiss."""
    variances: Floats
    """What each score's variance would be, as far as it is known."""
    effects: Floats
    """A slice matters where their mean is 1 or more, or with `is_two_sided` −1 or less."""
    weights: Floats
    is_two_sided: bool
    is_adjusted: bool = False
    """The scores and variances already allow for how far all rows lean and spread. Their mean may be under 0."""

    @cached_property
    def terms(self) -> Floats:
        """What each row adds to a slice's score, to its variance and to its effect."""
        centred, unexplained = self.scores, 0.0
        if not self.is_adjusted:
            centred = self.scores - np.average(self.scores, weights=self.weights)
            unexplained = max(float(np.average(centred**2 - self.variances, weights=self.weights)), 0)
        spread = (centred**2 + 2 * (self.variances + unexplained)) / 3
        return np.stack([centred, self.weights * spread, self.effects]) * self.weights


class Slice(NamedTuple):
    p_value: float
    signal: int
    conditions: tuple[tuple[int, int], ...]
    """Each an axis and one of its conditions."""
    tests: float

    def holds(self, axes: Sequence[Axis]) -> Flags:
        return np.logical_and.reduce([axes[axis].conditions[at].take(axes[axis].cells) for axis, at in self.conditions])


def has_slices(axis: Axis) -> bool:
    """Whether any of its conditions holds enough rows to be judged, and few enough to differ from the whole."""
    rows = axis.conditions @ np.bincount(axis.cells, minlength=axis.conditions.shape[1]).astype(float)
    return bool(_is_sized(rows, len(axis.cells)).any())


def search(axes: Sequence[Axis], signals: Sequence[Signal], significance: float) -> list[Slice]:
    """The slices that matter and that chance does not explain, clearest first."""
    weights = signals[0].weights
    terms = np.concatenate([[np.ones(len(weights)), weights], *(signal.terms for signal in signals)])
    two_sided = np.array([signal.is_two_sided for signal in signals])[:, None]
    # Single conditions and pairs each get half of the allowance for error, although pairs are far more.
    simple = np.array([len(axis.simple) for axis in axes], dtype=float)
    singles, pairs = (
        len(signals) * 2 * n
        for n in (sum(len(axis.conditions) for axis in axes), (simple.sum() ** 2 - simple @ simple) / 2)
    )

    found, promise = [], []
    for number, axis in enumerate(axes):
        sums = _sums(terms, axis.cells, axis.conditions.shape[1]) @ axis.conditions.T
        z, matters = _scores(sums, two_sided, len(weights))
        promise.append(z.max(initial=0))
        found += [
            Slice(p, signal, ((number, at),), singles) for p, signal, at in _best(z * matters, singles, significance)
        ]
    for a, b in combinations(sorted(np.argsort(promise, kind="stable")[::-1][:PAIRED_COLUMNS].tolist()), 2):
        first, second = (axes[each].conditions[axes[each].simple] for each in (a, b))
        cells = _sums(
            terms, axes[a].cells.astype(np.intp) * second.shape[1] + axes[b].cells, first.shape[1] * second.shape[1]
        )
        sums = (first @ cells.reshape(len(terms), first.shape[1], -1) @ second.T).reshape(len(terms), -1)
        z, matters = _scores(sums, two_sided, len(weights))
        for p, signal, at in _best(z * matters, pairs, significance):
            conditions = (a, int(axes[a].simple[at // len(second)])), (b, int(axes[b].simple[at % len(second)]))
            found.append(Slice(p, signal, conditions, pairs))
    return sorted(found)


def distinct(
    candidates: Sequence[Slice],
    axes: Sequence[Axis],
    signals: Sequence[Signal],
    units: Ints,
    significance: float,
    design_effect: DesignEffect,
) -> Iterator[Slice]:
    """The candidates that still stand out beside those before them, and with ids and time allowed for."""
    weights = signals[0].weights
    remaining = np.array([signal.terms[0] for signal in signals])
    singles = [candidate for candidate in candidates if len(candidate.conditions) == 1]
    holds = lru_cache(RECENT_SLICES)(lambda each: each.holds(axes))
    for found in candidates[:MOST_CANDIDATES]:
        candidate = _simplest(found, singles, holds, signals[found.signal])
        rows = np.flatnonzero(holds(candidate))
        scores, spreads = signals[candidate.signal].terms[:2].take(rows, axis=1)
        left = remaining[candidate.signal, rows].sum() * np.sign(scores.sum())
        if left < STILL_APART * np.sqrt(spreads.sum()):
            continue
        effect, dof = _design_effect(signals[candidate.signal], rows, design_effect)
        # A few units cannot show their likeness, so each then counts as a single row.
        if (people := len(np.unique(units[rows]))) < FEWEST_IN_SLICE:
            effect = max(effect, len(rows) / people)
        # Stated variances may follow the wrong power of the mean, so the slice's own spread counts in full.
        variance = max(spreads.sum(), scores @ scores * signals[candidate.signal].is_adjusted)
        z = z_score(scores.sum(), np.sqrt(variance * effect))
        if (p := float(p_value(z, candidate.tests, dof))) < significance:
            remaining[:, rows] -= np.outer(remaining[:, rows].sum(axis=1), weights[rows] / weights[rows].sum())
            yield candidate._replace(p_value=p)


def _design_effect(signal: Signal, rows: Ints, design_effect: DesignEffect) -> tuple[float, float]:
    """A slice may be one swing of errors that persist in time, which only the other rows can show."""
    is_inside = np.bincount(rows, minlength=len(signal.scores)) > 0
    inside, outside = (signal.weights * part for part in (is_inside, ~is_inside))
    within, without = (mean(signal.scores, each).influence * each.sum() for each in (inside, outside))
    own, overall = design_effect(within), design_effect(within + without)
    if np.isinf(overall[1]):
        return own
    # Rows that lie far apart in time suffer little from it, even if all of the slice's score is taken for chance.
    return max(own, min(overall, design_effect(signal.terms[0] * is_inside)))


def _simplest(found: Slice, singles: Sequence[Slice], holds: Callable[[Slice], Flags], signal: Signal) -> Slice:
    """A pair of conditions gives way to one on either column that stands out alone, unless it is clearly worse."""
    if len(found.conditions) == 1:
        return found
    inside, columns = holds(found), [axis for axis, _ in found.conditions]
    for single in singles:
        if single.signal != found.signal or single.conditions[0][0] not in columns:
            continue
        wider = holds(single)
        if np.count_nonzero(inside & wider) < 0.9 * np.count_nonzero(inside):
            continue
        parts = [mean(signal.scores[part], signal.weights[part]) for part in (inside, wider & ~inside)]
        error = np.sqrt(sum(part.influence @ part.influence for part in parts))
        if (wider & ~inside).sum() < FEWEST_IN_SLICE or abs(parts[0].value - parts[1].value) < STILL_APART * error:
            return single
    return found


def _sums(terms: Floats, cells: Ints, size: int) -> Floats:
    cells = cells.astype(np.intp, copy=False)
    return np.array([np.bincount(cells, term, size) for term in terms])


def _scores(sums: Floats, two_sided: Flags, total_rows: int) -> tuple[Floats, Flags]:
    """Each signal's z in each slice, 0 where the slice is too small or too large, and whether its effect matters."""
    rows, weight, scores, spreads, effects = sums[0], sums[1], sums[2::3], sums[3::3], sums[4::3]
    z = np.nan_to_num(z_score(scores, np.sqrt(spreads)), posinf=0, neginf=0)
    sign = np.where(two_sided, np.sign(z), 1)
    return (sign * z * _is_sized(rows, total_rows)).clip(0).round(9), sign * effects >= weight


def _is_sized(rows: Floats, total_rows: int) -> Flags:
    return (rows >= FEWEST_IN_SLICE) & (rows <= LARGEST_SLICE * total_rows)


def _best(z: Floats, tests: float, significance: float) -> Iterator[tuple[float, int, int]]:
    for signal in np.flatnonzero(p_value(z.max(axis=1, initial=0), tests) < significance):
        for at in np.argsort(-z[signal], kind="stable")[:PER_SEARCH]:
            if (p := float(p_value(z[signal, at], tests))) < significance:
                yield p, int(signal), int(at)
