"""How much of a profile rests on rows that the data does not hold.

A profile writes each grid value into every sampled row. The row that results is impossible if it breaks an identity
or an ordering, and unseen if it pairs the value with that of an associated feature as real rows almost never do.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.record.tables import Frames, TableBuilder, Tables
from reportgen.subject.grids import MOST_LEVELS, commonest_levels
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.dependence.compute import MODERATE
from reportgen.topics.dependence.tables import Association, Identity, Ordering
from reportgen.topics.profiles.tables import OffData, OffDataCause

PARTNERS = 3
CELLS = MOST_LEVELS + 2
"""The commonest levels, all others, and missing values."""
LEAST_EXPECTED = 5
RARITY = 0.05
"""A cell is unseen if it holds at most this part of the rows that independent features would put there."""

Cause = tuple[str, str, Flags]
"""The kind, the other feature, and which points (rows, grid values) it puts off the data."""


def off_data_tables(subject: Subject, earlier: Tables, sample: Sample, grids: dict[int, Floats]) -> Frames:
    shares = sample.weights / sample.weights.sum()
    by_value, causes = TableBuilder(OffData), TableBuilder(OffDataCause)
    unseen = partial(_unseen, cache(lambda column: _cells(subject, column, subject.overview.rows[:, column])))
    for column, points in grids.items():
        feature = subject.features[column]
        off, impossible = np.zeros((2, len(sample), len(points)), dtype=bool)
        for find in (_broken_identities, _broken_orderings, unseen):
            for cause, other, flags in find(subject, earlier, sample.rows, column, points):
                off |= flags
                impossible |= flags & (cause != "unseen")
                if share := round((shares @ flags).mean(), 4):
                    causes.add(feature=feature.name, cause=cause, other=other, share=share)
        found = {"share": (shares @ off).round(4), "impossible": (shares @ impossible).round(4)}
        by_value.add(feature=feature.name, **feature.cells(points), **found)
    return {OffData: by_value.frame(), OffDataCause: causes.frame()}


def _broken_identities(subject: Subject, earlier: Tables, rows: Floats, column: int, points: Floats) -> Iterator[Cause]:
    """The other members settle the value, so any but the row's own breaks the identity."""
    name = subject.features[column].name
    for number in earlier.rows(Identity).distinct("identity"):
        terms = earlier.rows(Identity, identity=number)
        if name in (members := [terms[0].feature, *terms.values("other")]):
            is_complete = ~np.isnan(rows[:, list(map(subject.column, members))]).any(axis=1, keepdims=True)
            other = next(member for member in members if member != name)
            yield "identity", other, is_complete & (np.abs(rows[:, [column]] - points) > 0)


def _broken_orderings(subject: Subject, earlier: Tables, rows: Floats, column: int, points: Floats) -> Iterator[Cause]:
    name = subject.features[column].name
    for rule in earlier.rows(Ordering):
        if rule.feature == name:
            yield "ordering", rule.other, points - rows[:, [subject.column(rule.other)]] < rule.margin
        elif rule.other == name:
            yield "ordering", rule.feature, rows[:, [subject.column(rule.feature)]] - points < rule.margin


def _unseen(
    real_cells: Callable[[int], Ints], subject: Subject, earlier: Tables, rows: Floats, column: int, points: Floats
) -> Iterator[Cause]:
    name, overview = subject.features[column].name, subject.overview
    for pair in [pair for pair in earlier.rows(Association) if name in (pair.feature, pair.other)][:PARTNERS]:
        if abs(pair.association) < MODERATE or pair.p_value >= subject.settings.limits.significance:
            continue
        other = pair.other if pair.feature == name else pair.feature
        partner = subject.column(other)
        ours, theirs = real_cells(column), real_cells(partner)
        counts = np.bincount(theirs * CELLS + ours, minlength=CELLS**2).reshape(CELLS, CELLS)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(overview)
        is_empty = (expected >= LEAST_EXPECTED) & (counts <= RARITY * expected)
        by_point = is_empty[:, _cells(subject, column, points)]
        yield "unseen", other, by_point.take(_cells(subject, partner, rows[:, partner]), axis=0)


def _cells(subject: Subject, column: int, values: Floats) -> Ints:
    """Each value's bin or level. Unlike those that are drawn, these must also place values that no row has."""
    if subject.features[column].is_categorical:
        common = commonest_levels(subject, column)[:MOST_LEVELS]
        position = np.full(len(subject.features[column].levels) + 1, MOST_LEVELS)
        position[common] = np.arange(len(common))
        cells = position[np.nan_to_num(values).astype(int)]
    else:
        bins = int(np.clip(np.sqrt(len(subject.overview) / (2 * LEAST_EXPECTED)), 2, 12))
        edges = np.unique(subject.distribution(column).observed_quantiles(np.arange(1, bins) / bins))
        cells = np.searchsorted(edges, values)
    return np.where(np.isnan(values), MOST_LEVELS + 1, cells)
