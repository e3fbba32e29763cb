"""How closely columns of any kind go together, on the rows where both have a value, and which belong together."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from reportgen.arrays import Flags, Floats, Ints

TILE = 512
"""The numeric columns, or the levels, on each side of a tile of pairs."""
DENSE_LEVELS, DENSE_CELLS = 8, 2**21
"""Flags for levels multiply faster as dense matrices, up to this many levels to a column and this size."""


class Associations(NamedTuple):
    """Each has an entry for each of some pairs of columns."""

    first: Ints
    second: Ints
    """The later of the two."""
    rows: Floats
    """Those in which both have a value."""
    value: Floats
    """Spearman's correlation, Cramér's V or the correlation ratio; NaN where a column does not vary."""
    dof: Floats
    scale: Floats
    """Between independent columns, `rows * scale * value**2` is chi-square with `dof` degrees of freedom."""

    def part(self, kept: Flags | Ints) -> "Associations":
        return Associations._make(np.asarray(each[kept]) for each in self)


def ranks(values: Floats, weights: Floats) -> Floats:
    """Each value's place between 0 and 1, as if rows were repeated by their weights. Ties share; NaN stays."""
    present = ~np.isnan(values)
    _, position = np.unique(values[present], return_inverse=True)
    totals = np.bincount(position, weights[present])
    found = np.full(len(values), np.nan)
    found[present] = ((totals.cumsum() - totals / 2) / totals.sum())[position]
    return found


def fitted(values: Floats, is_categorical: bool, outcome: Floats) -> Floats:
    """What a column says of the outcome: its mean in each level, or a line through its means in equal-count parts."""
    parts = np.clip(len(values) // 50, 10, 200)
    codes = (values if is_categorical else ranks(values, np.ones(len(values))) * parts).astype(np.intp)
    codes = np.unique(codes, return_inverse=True)[1]
    centres, means = (np.bincount(codes, each) / np.bincount(codes) for each in (values, outcome))
    if is_categorical or len(means) < 2:
        return means[codes]
    return scipy.interpolate.make_interp_spline(centres, means, k=1)(values)


def spearman(first: Floats, second: Floats, weights: Floats) -> float:
    both = ~np.isnan(first + second)
    ours, theirs = (ranks(values[both], weights[both])[:, None] - 0.5 for values in (first, second))
    return float(_correlations(ours, theirs, weights[both]).item())


def associations(columns: Floats, is_categorical: Flags, weights: Floats) -> Iterator[Associations]:
    """Every pair, a tile at a time, since thousands of columns have too many to hold.

    Levels are codes from 0. A numeric column is ranked once, so with missing values `spearman` is more exact.
    """
    numeric, categorical = np.flatnonzero(~is_categorical), np.flatnonzero(is_categorical)
    sizes = np.nan_to_num(np.fmax.reduce(columns, axis=0) * is_categorical).astype(np.intp) + 1
    ranked = np.empty(columns.shape, order="F")
    for column in numeric:
        ranked[:, column] = ranks(columns[:, column], weights) - 0.5
    number_tiles, level_tiles = (_tiles(each, sizes[each]) for each in (numeric, categorical))

    def tile(ours: Ints, theirs: Ints, *found: Any) -> Associations:
        first, second = (~np.isnan(columns[:, each]) for each in (ours, theirs))
        rows = len(columns) if first.all() and second.all() else first.T.astype(np.float32) @ second.astype(np.float32)
        ends = np.minimum.outer(ours, theirs), np.maximum.outer(ours, theirs)
        once = np.less.outer(ours, theirs) | (ours is not theirs)
        fields = np.broadcast_arrays(*ends, np.asarray(rows, float), *found)
        return Associations._make(each[once] for each in fields)

    for at, ours in enumerate(number_tiles):
        for theirs in number_tiles[at:]:
            yield tile(ours, theirs, _correlations(ranked[:, ours], ranked[:, theirs], weights), 1.0, 1.0)
    for at, ours in enumerate(level_tiles):
        levels = _Levels.of(columns[:, ours], sizes[ours])
        for theirs in number_tiles:
            ratios = _correlation_ratios(levels, _moments(columns[:, theirs], weights))
            yield tile(ours, theirs, ratios, np.maximum(sizes[ours, None] - 1.0, 1), 1.0)
        for theirs in level_tiles[at:]:
            yield tile(ours, theirs, *_cramers_v(levels, _Levels.of(columns[:, theirs], sizes[theirs]), weights))


def spanning(first: Ints, second: Ints, strength: Floats) -> Ints:
    """The positions of the strongest links that join whatever all the links do: a maximum spanning forest."""
    order, size = np.argsort(-strength, kind="stable"), second.max(initial=0) + 1
    graph = scipy.sparse.csr_matrix((np.arange(1.0, len(order) + 1), (first[order], second[order])), (size, size))
    return order[scipy.sparse.csgraph.minimum_spanning_tree(graph).data.astype(np.intp) - 1]


def determination(feature: Floats, outcomes: Floats, steps: float = 0) -> float:
    """The proportion of the outcomes' variance that a column explains, in whatever shape.

    Once sorted by the column, neighbouring rows differ only by what it leaves unexplained (as in Chatterjee's
    coefficient). The rows must come in random order. `steps` is the squared change that even a perfect sort leaves.
    """
    spread = 2 * len(feature) * outcomes.var(axis=0).sum()
    changes = sorted_changes(feature, outcomes).sum()
    return float(np.clip(1 - (changes - steps) / spread, 0, 1)) if spread > 0 else np.nan


def sorted_changes(feature: Floats, outcomes: Floats) -> Floats:
    """Each outcome's squared changes from row to row, in the order of a column."""
    changes = np.diff(outcomes[np.argsort(feature, kind="stable")], axis=0)
    return np.einsum("ij,ij->j", changes, changes)


def _tiles(columns: Ints, sizes: Ints) -> list[Ints]:
    return np.split(columns, np.flatnonzero(np.diff(sizes.cumsum() // TILE)) + 1) if len(columns) else []


class _Levels(NamedTuple):
    """Some categorical columns, as a flag for each level. A missing value sets none."""

    flags: Any
    """Shaped (levels, rows), and dense or sparse."""
    sizes: Ints

    @classmethod
    def of(cls, codes: Floats, sizes: Ints) -> "_Levels":
        rows, columns = np.nonzero(~np.isnan(codes))
        levels = (sizes.cumsum() - sizes)[columns] + codes[rows, columns].astype(np.intp)
        flags = scipy.sparse.coo_array((np.ones(len(rows)), (levels, rows)), (sizes.sum(), len(codes)))
        is_dense = sizes.mean() <= DENSE_LEVELS and sizes.sum() * len(codes) <= DENSE_CELLS
        return cls(flags.toarray() if is_dense else flags.tocsr(), sizes)

    def totals(self, by_level: Any, axis: int = 0) -> Floats:
        """Over the levels of each column."""
        owners = np.arange(len(self.sizes)).repeat(self.sizes)
        adding = scipy.sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        return by_level @ adding.T if axis else adding @ by_level


def _correlations(first: Floats, second: Floats, weights: Floats) -> Floats:
    """Of each column in one with each in the other. They come nearly centred."""
    (ours, x), (theirs, y) = (_with_presence(each, weights) for each in (first, second))
    total = (ours / weights[:, None]).T @ theirs
    sums, other_sums = x.T @ theirs, ours.T @ y
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = (x**2).T @ theirs - sums**2 / total, ours.T @ y**2 - other_sums**2 / total
        spread, other_spread = (np.where(each > 1e-12 * total, each, np.nan) for each in spreads)
        return np.clip(((x.T * weights) @ y - sums * other_sums / total) / np.sqrt(spread * other_spread), -1, 1)


def _with_presence(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weights of the cells that have a value, in one column where all do; and the values, with 0 for none."""
    missing = np.isnan(values)
    return (~missing * weights[:, None], np.where(missing, 0, values)) if missing.any() else (weights[:, None], values)


def _moments(numbers: Floats, weights: Floats) -> Floats:
    """Each row's weight, weighted value and weighted square, shaped (3, rows, columns)."""
    present = ~np.isnan(numbers) * weights[:, None]
    first = numbers[(present > 0).argmax(axis=0), np.arange(numbers.shape[1])]
    shifted = np.nan_to_num(numbers - first)
    return np.stack([present, present * shifted, present * shifted**2])


def _correlation_ratios(levels: _Levels, moments: Floats) -> Floats:
    """Of each categorical column with each numeric one: the root of the proportion of its variance between levels."""
    total, sums, squares = (levels.flags @ each for each in moments)
    with np.errstate(divide="ignore", invalid="ignore"):
        of_mean = levels.totals(sums) ** 2 / levels.totals(total)
        between = levels.totals(np.where(total > 0, sums**2 / total, 0)) - of_mean
        spread = levels.totals(squares) - of_mean
        is_defined = (spread > 1e-12 * of_mean) & (levels.totals(total > 0) > 1)
        return np.where(is_defined, np.sqrt(np.clip(between / spread, 0, 1)), np.nan)


def _cramers_v(first: _Levels, second: _Levels, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """With its degrees of freedom and scale. One product gives the contingency tables of all pairs, side by side."""
    tables = (first.flags * weights) @ second.flags.T
    tables = tables.toarray() if scipy.sparse.issparse(tables) else tables
    across, down = second.totals(tables, 1), first.totals(tables)
    height, width = first.totals(across > 0), second.totals(down > 0, 1)
    scale = np.minimum(height, width) - 1
    parts = second.totals(tables**2 / np.where(down > 0, down, 1).repeat(first.sizes, axis=0), 1)
    contingency = first.totals(parts / np.where(across > 0, across, 1)) - 1
    value = np.sqrt(np.clip(contingency / np.where(scale > 0, scale, np.nan), 0, 1))
    return value, scale * (np.maximum(height, width) - 1), scale


def fingerprints(rows: Floats, target: Floats) -> Ints:
    """A 64-bit number for each row with its target. Missing values are equal, as are the two zeros."""
    found = np.zeros(len(target), dtype=np.uint64)
    for values in (*rows.T, target):
        bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
        found = pd.util.hash_array(found ^ bits) + np.uint64(1)
    return found


def components(links: Iterable[tuple[str, str]]) -> list[list[str]]:
    """The sets of names that links join, directly or through others; largest first, names as first met."""
    home: dict[str, list[str]] = {}
    for first, second in links:
        ours, theirs = home.setdefault(first, [first]), home.setdefault(second, [second])
        if ours is not theirs:
            ours += theirs
            home.update(dict.fromkeys(theirs, ours))
    joined = [[name for name in home if home[name] is members] for head, members in home.items() if members[0] == head]
    return sorted(joined, key=len, reverse=True)


def chained_order(similarity: Floats) -> list[int]:
    """An order in which similar items stand side by side: the leaves of an average-linkage tree."""
    leaves, distances = [[item] for item in range(len(similarity))], 1 - similarity[np.triu_indices_from(similarity, 1)]
    if len(distances):
        for children in scipy.cluster.hierarchy.average(distances)[:, :2]:
            first, second = sorted(leaves[int(child)] for child in children)  # The earlier item leads.
            leaves.append(first + second)
    return leaves[-1] if leaves else []
