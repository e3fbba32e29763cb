"""How closely columns of any kind go together, on the rows where both have a value, and which belong together."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from reportgen.arrays import Flags, Floats, Ints


class Associations(NamedTuple):
    """Symmetric matrices over the columns."""

    value: Floats
    """Spearman's correlation, Cramér's V or the correlation ratio; NaN where a column does not vary."""
    dof: Floats
    scale: Floats
    """Between independent columns, `rows * scale * value**2` is chi-square with `dof` degrees of freedom."""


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
    ranked = np.column_stack([ranks(values[both], weights[both]) for values in (first, second)])
    return float(_correlations(ranked - 0.5, weights[both])[0, 1])


def associations(columns: Floats, is_categorical: Flags, weights: Floats) -> Associations:
    """Levels are codes from 0. A numeric column is ranked once, so with missing values `spearman` is more exact."""
    width = len(is_categorical)
    value, dof, scale = np.full((width, width), np.nan), np.ones((width, width)), np.ones((width, width))
    numeric, categorical = np.flatnonzero(~is_categorical), np.flatnonzero(is_categorical)
    ranked = np.array([ranks(columns[:, column], weights) - 0.5 for column in numeric]).reshape(-1, len(weights)).T
    value[np.ix_(numeric, numeric)] = _correlations(ranked, weights)

    # A missing value gets the code 0, whose counts are then dropped.
    codes = {column: np.nan_to_num(columns[:, column] + 1).astype(np.intp) for column in categorical}
    moments = _moments(columns[:, numeric], weights) if codes else np.empty(0)
    for column, own in codes.items():
        value[column, numeric] = value[numeric, column] = _correlation_ratios(own, moments)
        dof[column, numeric] = dof[numeric, column] = max(int(own.max()) - 1, 1)
    for a, b in combinations(categorical, 2):
        value[a, b], dof[a, b], scale[a, b] = found = _cramers_v(codes[a], codes[b], weights)
        value[b, a], dof[b, a], scale[b, a] = found
    return Associations(value, dof, scale)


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


def _correlations(centred: Floats, weights: Floats) -> Floats:
    present = (~np.isnan(centred)).astype(float)
    values = np.nan_to_num(centred)
    weighted = values.T * weights
    total, sums, squares = (present.T * weights) @ present, weighted @ present, (weighted * values.T) @ present
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = squares - sums**2 / total
        spread[spread <= 1e-12 * total] = np.nan
        return np.clip((weighted @ values - sums * sums.T / total) / np.sqrt(spread * spread.T), -1, 1)


def _moments(numbers: Floats, weights: Floats) -> Floats:
    """Each row's weight, weighted value and weighted square, shaped (3, rows, columns)."""
    present = ~np.isnan(numbers) * weights[:, None]
    first = numbers[(present > 0).argmax(axis=0), np.arange(numbers.shape[1])]
    shifted = np.nan_to_num(numbers - first)
    return np.stack([present, present * shifted, present * shifted**2])


def _correlation_ratios(codes: Ints, moments: Floats) -> Floats:
    """Of each numeric column with one categorical column: the root of the proportion of its variance between levels."""
    total, sums, squares = (codes == np.arange(1, codes.max() + 1)[:, None]).astype(float) @ moments
    with np.errstate(divide="ignore", invalid="ignore"):
        of_mean = sums.sum(axis=0) ** 2 / total.sum(axis=0)
        between, spread = np.nansum(sums**2 / total, axis=0) - of_mean, squares.sum(axis=0) - of_mean
        is_defined = (spread > 1e-12 * of_mean) & (np.count_nonzero(total, axis=0) > 1)
        return np.where(is_defined, np.sqrt(np.clip(between / spread, 0, 1)), np.nan)


def _cramers_v(first: Ints, second: Ints, weights: Floats) -> tuple[float, int, int]:
    height, width = first.max() + 1, second.max() + 1
    table = np.bincount(first * width + second, weights, height * width).reshape(height, width)[1:, 1:]
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    scale = min(table.shape) - 1
    if scale < 1:
        return np.nan, 1, 1
    contingency = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return float(np.sqrt(np.clip(contingency / scale, 0, 1))), scale * (max(table.shape) - 1), scale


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
