"""Rules that hold in every row of a table: exact linear identities, and orderings of two columns.

Candidates come from a sample, and each is then confirmed on all rows of some tables. Only the first one's are counted.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints

SPARE_ROWS = 10
"""Any n columns fit n rows exactly, so an identity must hold on this many rows more than it has terms."""
NEAR, EXACT = 1e-5, 1e-7
"""In standard deviations: the residual that makes a candidate, and what arithmetic alone may leave."""
SINGLE_PRECISION = 2e-7
"""What a stay in float32 may add to that, as a fraction of a column's largest value."""
LEAST_BROKEN = 0.01
"""An ordering says little unless independent columns would break it in this fraction of rows."""
FEWEST_ON_EDGE = 5
SCREENED = 100
"""The pairs that are weighed for each ordering that is wanted, and the most for one column."""


class Identity(NamedTuple):
    """`column` equals `constant` plus each term's column times its coefficient."""

    column: int
    terms: dict[int, float]
    constant: float
    rows: int


class Ordering(NamedTuple):
    """`larger` is at least `smaller` plus `margin`."""

    larger: int
    smaller: int
    margin: float
    broken: float
    """The fraction of rows that would break the rule if the two columns were independent."""
    rows: int


def searchable(sample: Floats, columns: Sequence[int]) -> list[int]:
    """As many of the columns as leave enough complete rows to seek identities in, the fullest first."""
    missing = np.isnan(sample)
    complete, kept = np.ones(len(sample), dtype=bool), list[int]()
    for column in sorted(columns, key=lambda column: missing[:, column].sum()):
        if (remaining := complete & ~missing[:, column]).sum() > 1.2 * len(kept) + SPARE_ROWS:
            complete = remaining
            kept.append(column)
    return sorted(kept)


def identities(tables: Sequence[Floats], sample: Floats, columns: Sequence[int]) -> Iterator[Identity]:
    """Among `columns`, which `searchable` chose."""
    numbers = sample[:, columns]
    numbers = numbers[~np.isnan(numbers).any(axis=1)]
    varying = np.flatnonzero(np.ptp(numbers, axis=0) > 0) if numbers.size else np.empty(0, dtype=int)
    if len(varying) < 2:
        return
    # Each row of `basis` is a sum of standardised columns, and these sums are orthonormal.
    correlations, basis = np.atleast_2d(np.corrcoef(numbers[:, varying].T)), np.zeros((len(varying), len(varying)))
    for at in range(len(varying)):
        loadings = basis[:at, :at] @ correlations[at, :at]
        terms, variance = np.append(-loadings @ basis[:at, :at], 1), 1 - loadings @ loadings
        if variance > NEAR**2:
            basis[at, : at + 1] = terms / math.sqrt(variance)
            continue
        members = [columns[each] for each in varying[: at + 1][np.abs(terms) > max(math.sqrt(abs(variance)), EXACT)]]
        if identity := _confirm_identity(tables, members):
            yield identity


def orderings(tables: Sequence[Floats], sample: Floats, columns: Sequence[int], most: int) -> list[Ordering]:
    """Those that independent columns would break most often, and too often for chance to explain."""
    numbers, tests = sample[:2000, columns], len(columns) ** 2
    marks = [np.sort(values[~np.isnan(values)]) for values in numbers.T]
    candidates = []
    for a, b in _hopeful_orderings(numbers, SCREENED * most):
        margin = _margin(numbers[:, a], numbers[:, b])
        broken = np.searchsorted(marks[a], marks[b] + margin).mean() / len(marks[a])
        candidates.append((-broken, columns[a], columns[b]))
    found = [_confirm_ordering(tables, *pair) for broken, *pair in sorted(candidates)[:most] if -broken >= LEAST_BROKEN]
    return [each for each in found if each and each.broken * each.rows > math.log(1000 * tests)]


def _hopeful_orderings(numbers: Floats, most: int) -> Ints:
    """Pairs whose ranges overlap and of which the first is never the smaller.

    Where they are too many, those are kept that rows out of step break most often.
    """
    by_column, found = np.ascontiguousarray(numbers.T), [np.empty((0, 3))]
    lowest, highest = (each.reduce(numbers, axis=0) for each in (np.fmin, np.fmax))
    for a, larger in enumerate(by_column):
        unbroken = np.flatnonzero((lowest[a] < highest) & ~(larger[:8, None] < numbers[:8]).any(axis=0))
        unbroken = unbroken[unbroken != a]
        for rows in slice(8, 64), slice(64, None):
            unbroken = unbroken[~(larger[rows] < by_column[unbroken, rows]).any(axis=1)]
        breaks = (np.roll(larger, 1) < by_column[unbroken]).sum(axis=1)
        found.append(np.column_stack([np.full(len(breaks), a), unbroken, breaks])[np.argsort(-breaks)[:SCREENED]])
    pairs = np.concatenate(found).astype(np.intp)
    return pairs[np.argsort(-pairs[:, 2], kind="stable")[:most], :2]


def _complete(tables: Sequence[Floats], columns: list[int]) -> tuple[Floats, int]:
    """The rows that have these values, and how many of them the first table holds."""
    values = np.concatenate([table[:, columns] for table in tables])
    is_complete = ~np.isnan(values).any(axis=1)
    return values[is_complete], int(is_complete[: len(tables[0])].sum())


def _confirm_identity(tables: Sequence[Floats], members: list[int]) -> Identity | None:
    values, rows = _complete(tables, members)
    # Columns that are nearly always zero can agree by luck in the few rows where they are not.
    if (values != np.median(values[:1000], axis=0)).any(axis=1).sum() < len(members) + SPARE_ROWS:
        return None
    centre, spread = values.mean(axis=0), values.std(axis=0)
    is_rounded = (values != np.round(values)).any(axis=0)
    slack = EXACT + is_rounded * SINGLE_PRECISION * np.abs(values).max(axis=0) / spread
    values -= centre
    values /= spread
    null = np.linalg.eigh(values.T @ values)[1][:, 0]
    if np.abs(values @ null).max() > slack @ np.abs(null):
        return None
    # Solved for the column whose sign stands alone, the rule reads as a sum.
    alone = [at for at, sign in enumerate(np.sign(null)) if (np.sign(null) == sign).sum() == 1]
    left = alone[-1] if alone else len(members) - 1
    coefficients = -(null / spread) / (null / spread)[left]
    constant = -coefficients @ centre
    terms = {
        member: float(f"{c:.6g}")
        for at, (member, c) in enumerate(zip(members, coefficients, strict=True))
        if at != left
    }
    is_zero = abs(constant) <= np.abs(coefficients) @ (slack * spread)
    return Identity(members[left], terms, 0.0 if is_zero else float(f"{constant:.6g}"), rows)


def _margin(larger: Floats, smaller: Floats) -> float:
    """The least difference, if rows pile up against it as they do against a hard limit, and else 0."""
    difference = larger - smaller
    least = np.fmin.reduce(difference)
    on_edge = difference == least
    is_wall = on_edge.mean() >= LEAST_BROKEN and len(np.unique(smaller[on_edge])) >= FEWEST_ON_EDGE
    return float(least) if is_wall else 0.0


def _confirm_ordering(tables: Sequence[Floats], larger: int, smaller: int) -> Ordering | None:
    values, rows = _complete(tables, [larger, smaller])
    above, below = values.T
    if not len(above) or (above < below).any() or np.ptp(above - below) == 0:
        return None
    margin, step = _margin(above, below), len(above) // 50_000 + 1
    marks = np.sort(above[::step])
    broken = np.searchsorted(marks, below[::step] + margin).mean() / len(marks)
    # Where only its least value would break the rule, as in "no garage, no cars", the two are not like quantities.
    if np.searchsorted(marks[marks > marks[0]], below[::step] + margin).mean() / len(marks) < LEAST_BROKEN / 2:
        return None
    return Ordering(larger, smaller, margin, float(broken), rows)
