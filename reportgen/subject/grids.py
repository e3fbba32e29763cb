"""The values at which a feature is tried, the bins in which its rows are counted, and its typical value."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.formatting import number, unmarked
from reportgen.record.schema import MISSING
from reportgen.stats.disclosure import FEWEST_PEOPLE, is_publishable, publishable_cells
from reportgen.stats.quantiles import Distribution, level_weights
from reportgen.subject.subject import Feature, Subject

ROWS_PER_BIN = 30
MOST_LEVELS = 50


def grid(subject: Subject, column: int, size: int, *, missing: bool = True, extremes: bool = True) -> Floats:
    """The user's grid, or else up to `size` values that occur in the column, in order, then NaN if any is missing.

    Without `extremes`, the values are the medians of equal-count parts, so that each has rows near it.
    """
    if column in subject.grids:
        return subject.grids[column]
    feature, distribution = subject.features[column], subject.distribution(column)
    if feature.kind == "text":
        return np.empty(0)
    if feature.is_categorical:
        values = np.sort(commonest_levels(subject, column)[:size]).astype(float)
    elif len(distribution.distinct) <= size:
        values = distribution.distinct
    else:
        q = np.linspace(0, 1, size) if extremes else (np.arange(size) + 0.5) / size
        values = np.unique(distribution.observed_quantiles(q))
        if len(values) < size / 2:  # One value fills most rows, and its quantiles would hide the rest.
            spaced = np.linspace(0, len(distribution.distinct) - 1, size - len(values)).round().astype(int)
            values = np.union1d(values, distribution.distinct[spaced])
    return np.append(values, np.nan) if missing and len(distribution) < len(subject.overview) else values


def rising_grid(subject: Subject, name: str) -> tuple[int, Floats]:
    """The column of a feature or a dummy, and values along which that rises. A dummy rises from no flag to its own."""
    for column, feature in enumerate(subject.features):
        if (code := dict(feature.dummies).get(name)) is not None:
            return column, np.array([0.0, code])
    column = subject.column(name)
    points = np.sort(grid(subject, column, subject.settings.sizes.grid_values, missing=False))
    return column, points[~np.isnan(points)]


def commonest_levels(subject: Subject, column: int) -> Ints:
    """The codes of the levels that occur and may be named, commonest first."""
    feature, overview = subject.features[column], subject.overview
    totals = level_weights(overview.rows[:, column], overview.weights, len(feature.levels))[:-1]
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    return order[np.isin(order, list(feature.named))]


def nearest(feature: Feature, values: Floats, points: Floats) -> Ints:
    """For each value, the position of the closest point of a grid; −1 for a level or NaN that is not on it."""
    order = np.argsort(points)[: np.count_nonzero(~np.isnan(points))]
    found = np.full(len(values), -1)
    if len(order):
        ordered = points[order]
        found = order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)]
        if feature.is_categorical:
            found[points[found] != values] = -1
    found[np.isnan(values)] = np.isnan(points).argmax() if np.isnan(points).any() else -1
    return found


def typical_row(subject: Subject, rows: Floats, weights: Floats) -> Floats:
    columns = zip((*subject.features, *subject.unused), rows.T, strict=True)
    return np.array([typical(feature, values, weights) for feature, values in columns])


def typical(feature: Feature, values: Floats, weights: Floats) -> float:
    """The median or the commonest level; NaN where most rows are missing."""
    if weights @ np.isnan(values) > weights.sum() / 2:
        return np.nan
    if not feature.is_categorical:
        return float(Distribution(values, weights).observed_quantiles(0.5))
    totals = level_weights(values, weights, len(feature.levels))[:-1]
    nameable = totals * np.isin(np.arange(len(totals)), list(feature.named))
    return float((nameable if nameable.any() else totals).argmax())


@dataclass(frozen=True)
class Bins:
    """A partition of some rows by one feature. No bin is so small or so unevenly weighted as to point to a person."""

    index: Ints
    """Each row's bin. Rows that would make too small a bin have `len(self)`."""
    weights: Floats
    cells: dict[str, Any]
    """Columns for a table: `value` (the mean), `level`, `start`, `end`, `rows` and `share`."""

    def __len__(self) -> int:
        return len(self.cells["rows"])

    def means(self, values: Floats) -> Floats:
        """The weighted mean of each column of `values` in each bin."""
        sums = [np.bincount(self.index, self.weights * column, len(self) + 1)[:-1] for column in values.T]
        return np.stack(sums, axis=1) / (self.cells["share"] * self.weights.sum())[:, None]


def cut(feature: Feature, values: Floats, weights: Floats, most: int, ids: Ints | None = None) -> Bins:
    """Up to `most` bins of about equal count, or the commonest levels; missing values have a bin of their own."""
    present = ~np.isnan(values)
    index = np.zeros(len(values), dtype=int)
    people = None if ids is None else ids[present], weights[present]
    levels: list[str | None]
    if feature.is_categorical:
        index[present], levels = _by_level(feature, values[present].astype(int), *people, most)
    else:
        edges = merged_edges(_edges(np.sort(values[present]), most), values[present], *people)
        index[present], levels = np.searchsorted(edges, values[present]), [None] * (len(edges) + 1)
    index[~present] = len(levels)
    levels.append(MISSING)

    rows = np.bincount(index, minlength=len(levels))
    kept = np.flatnonzero(publishable_cells(index, len(levels), ids, weights))
    renumbered = np.full(len(levels), len(kept))
    renumbered[kept] = np.arange(len(kept))
    totals = np.bincount(index, weights, len(levels))[kept]
    start, end, centre = np.full((3, len(levels)), np.nan)
    if not feature.is_categorical:
        np.fmin.at(start, index, values)
        np.fmax.at(end, index, values)
        centre[kept] = np.bincount(index, weights * values, len(levels))[kept] / totals
    cells = {
        "value": np.clip(centre, start, end)[kept],
        "level": np.array(levels, dtype=object)[kept],
        "start": start[kept],
        "end": end[kept],
        "rows": rows[kept],
        "share": totals / weights.sum(),
    }
    return Bins(renumbered[index], weights, cells)


def prediction_bins(subject: Subject, predicted: Floats) -> Bins:
    """Of the overview. Tables share them, since the means of two like partitions could be subtracted."""
    overview = subject.overview
    most = int(np.clip(len(overview) // ROWS_PER_BIN, 3, 10))
    return cut(Feature("prediction", "numeric"), predicted, overview.weights, most, overview.ids)


def _by_level(
    feature: Feature, codes: Ints, ids: Ints | None, weights: Floats, most: int
) -> tuple[Ints, list[str | None]]:
    rows = np.bincount(codes, minlength=len(feature.levels))
    publishable = publishable_cells(codes, len(feature.levels), ids, weights)
    common = np.argsort(-rows * publishable, kind="stable")[: min(most, publishable.sum())]
    shown = sorted(code for code in common if code in feature.named)
    position = np.full(len(feature.levels), len(shown))
    position[shown] = np.arange(len(shown))
    return position[codes], [*(feature.levels[code] for code in shown), feature.unnamed]


def _edges(ordered: Floats, most: int) -> Floats:
    """The upper ends of all bins but the last. Each takes an equal part of the rows left, so ties waste none."""
    edges: list[float] = []
    start = 0
    few_values = np.count_nonzero(np.diff(ordered)) < most
    while len(edges) < most - 1:
        size = FEWEST_PEOPLE if few_values else max((len(ordered) - start) // (most - len(edges)), FEWEST_PEOPLE)
        if start + size > len(ordered):
            break
        first, last = (int(np.searchsorted(ordered, ordered[start + size - 1], side)) for side in ("left", "right"))
        start = last if len(ordered) - last >= FEWEST_PEOPLE else first if first - start >= FEWEST_PEOPLE else 0
        if not start:
            break
        edges.append(ordered[start - 1])
    return np.array(edges)


def merged_edges(edges: Floats, values: Floats, ids: Ints | None, weights: Floats) -> Floats:
    """The edges that are left once each bin that points to a person has joined its lighter neighbour."""
    index = np.searchsorted(edges, values)
    publishable = publishable_cells(index, len(edges) + 1, ids, weights)
    while len(edges) and not publishable.all():
        at = int(publishable.argmin())
        totals = np.pad(np.bincount(index, weights, len(publishable)), 1, constant_values=np.inf)
        lower = at - 1 if totals[at] <= totals[at + 2] else at
        edges, publishable = np.delete(edges, lower), np.delete(publishable, lower)
        index -= index > lower
        publishable[lower] = is_publishable(np.flatnonzero(index == lower), ids, weights)
    return edges


def value_name(feature: Feature, value: float, digits: int = 10) -> str:
    return feature.level(value) or unmarked(number(value, digits), value)


def bin_names(feature: Feature, bins: Bins) -> list[str]:
    """Each bin's level, or its range to as few digits as tell the bins apart."""
    ends = [
        (start, end)
        for level, start, end in zip(*map(bins.cells.get, ("level", "start", "end")), strict=True)
        if not level
    ]
    starts = {start for start, _ in ends}
    digits = next(
        (n for n in range(4, 17) if len({value_name(feature, start, n) for start in starts}) == len(ends)), 17
    )
    ranges = (" to ".join(dict.fromkeys(value_name(feature, each, digits) for each in pair)) for pair in ends)
    return [level or next(ranges) for level in bins.cells["level"]]
