"""Which of a model's inputs depend on which features, learnt by sending rows through the steps before it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Flags, Floats, Ints
from reportgen.engines.base import Unsuited

Table = Any
"""A model's inputs for some rows: a float64 array, or a CSC matrix."""
Sources = list[tuple[int, ...]]
"""For each input, the features on which it depends."""

UNSTEADY = "what its steps make of a row is random, or depends on the other rows"
EXTREME_ROWS = 1024
USUAL_ROWS = 64
WHOLE_COPIES = 4
SEGMENTS = 32
"""One call narrows a search among the features by this factor."""
DOUBLE, SINGLE = 1e-12, 1e-5
"""The rounding by which a matrix product may differ with a row's place in its batch, in float64 and in float32."""


def extreme_rows(rows: Floats, are_levels: Flags, count: int, rng: np.random.Generator) -> Floats:
    """Real rows with half their cells replaced: by any level, as often the rare as the common, or from the tails."""
    made = rows[rng.integers(len(rows), size=count)]
    for column, values in enumerate(rows.T):
        distinct = np.sort(pd.unique(values))
        known = np.count_nonzero(~np.isnan(distinct))
        places = np.resize(rng.permutation(len(distinct)), count // 2)
        if not are_levels[column] and known > 8:
            # Half go to the ends and to the missing value, which sorts last.
            places[::2] = np.resize([0, *range(known - 1, len(distinct))], len(places[::2]))
        made[rng.permutation(count)[: len(places)], column] = distinct[places]
    return made


def rolled_copies(rows: Floats) -> list[Floats]:
    """In each copy, a column is rolled down by one digit of its number from 1, written in base `len(rows)`."""
    count, width = rows.shape
    copies, numbers = [], np.arange(1, width + 1)
    while numbers.any():
        numbers, shifts = np.divmod(numbers, count)
        copies.append(np.column_stack([np.roll(*each) for each in zip(rows.T, shifts, strict=True)]))
    return copies


def copies_keeping(rows: Floats, mixes: Sources) -> Iterator[Floats]:
    """Copies with rolled columns. Each set of features has one in which those, and no others, stay together."""
    copies: list[tuple[set[int], Sources]] = []
    for features in mixes:
        if not (free := next((copy for copy in copies if copy[0].isdisjoint(features)), None)):
            copies.append(free := (set(), []))
        free[0].update(features)
        free[1].append(features)
    # Many copies share the rows that a few would have.
    count, waiting = max(len(rows) * WHOLE_COPIES // max(len(copies), WHOLE_COPIES), 1), []
    for number, (_, sets) in enumerate(copies):
        shifts = np.arange(rows.shape[1])
        for features in sets:
            shifts[list(features)] = features[0]
        places = (number * count + np.arange(count)[:, None] + shifts) % len(rows)
        waiting.append(np.take_along_axis(rows, places, axis=0))
        if len(waiting) * count >= len(rows) or number == len(copies) - 1:
            yield np.concatenate(waiting)
            waiting = []


def guess_sources(table: Table, count: int, width: int) -> Sources:
    """From the inputs for `count` rows and, below them, for their rolled copies. No feature where several are at work.

    An input that depends on one feature is rolled as that is, which turns its first Fourier coefficient by as much.
    """
    if not np.isfinite(table.data if sparse.issparse(table) else table).all():
        table = table.copy()
        np.nan_to_num(table.data if sparse.issparse(table) else table, copy=False, nan=0.3, posinf=0.7, neginf=-0.7)
    angles = 2 * np.pi * np.arange(count) / count
    waves = np.kron(np.eye(table.shape[0] // count), [np.cos(angles), np.sin(angles)])
    with np.errstate(all="ignore"):
        sums = waves @ table
        own, *rolled = sums[::2] + 1j * sums[1::2]
        turns = np.nan_to_num(np.array(rolled) / own, nan=1)
        shifts = np.rint(np.angle(turns) / angles[1]).astype(np.int64) % count
        is_rolled = (np.abs(turns - np.exp(1j * angles[shifts])) < 1e-3).all(axis=0)
    features = count ** np.arange(len(shifts)) @ shifts - 1
    found = pd.Series(np.where(is_rolled & (features < width), features, -2))
    # One that never varied, between two of the same feature, is most likely a level or a word that was not shown.
    varying = found.where(found != -1)
    found = varying.ffill().where(varying.ffill() == varying.bfill(), -1)
    return [(int(feature),) if feature >= 0 else () for feature in found]


def search_sources(
    transform: Callable[[Floats], Table], starts: Floats, ends: Floats, wanted: Ints
) -> set[tuple[int, int]]:
    """Pairs of an input and a feature that moves it, found by going from some rows to others a few features at a time.

    Wherever a `wanted` input moves over several features, the next call goes over those in smaller steps.
    """
    found: set[tuple[int, int]] = set()
    while len(starts):
        differs = starts.view(np.uint64) != ends.view(np.uint64)
        sizes = np.clip(differs.sum(axis=1), 1, SEGMENTS)
        turns = (differs.cumsum(axis=1) - 1) * sizes[:, None] // np.maximum(differs.sum(axis=1), 1)[:, None]
        pairs, steps = np.nonzero(np.arange(SEGMENTS + 1) <= sizes[:, None])
        way = np.where(turns[pairs] < steps[:, None], ends[pairs], starts[pairs])
        table, after = transform(np.concatenate([way, way[steps == 0]])), np.flatnonzero(steps)
        if len(differences(table[np.flatnonzero(steps == 0)], table[len(way) :])[0]):
            raise Unsuited(UNSTEADY)
        places, inputs = differences(table[after], table[after - 1])
        moved = way[after].view(np.uint64) != way[after - 1].view(np.uint64)
        is_single = (moved.sum(axis=1) == 1)[places]
        features = moved.argmax(axis=1)[places]
        found.update(zip(inputs[is_single].tolist(), features[is_single].tolist(), strict=True))
        unclear = np.unique(places[(moved.sum(axis=1) > 1)[places] & np.isin(inputs, wanted)])
        again = after[unclear[: max(len(starts), SEGMENTS)]]
        starts, ends = way[again - 1], way[again]
    return found


def differences(first: Table, second: Table) -> tuple[Ints, Ints]:
    """The rows and columns of the cells that differ by more than rounding."""
    rows, columns = (first != second).nonzero()
    if not len(rows):
        return rows, columns
    one, other = first[rows, columns], second[rows, columns]
    usual = 0
    if not sparse.issparse(first):  # A sum that cancels rounds as its terms do, which are of the input's usual size.
        usual = np.median(np.nan_to_num(np.abs(first[:USUAL_ROWS]), posinf=0), axis=0)[columns]
    with np.errstate(all="ignore"):
        are_single = (one.astype(np.float32) == one) & (other.astype(np.float32) == other)
        rounding = np.where(are_single, SINGLE, DOUBLE) * ((one % 1 != 0) | (other % 1 != 0))
        are_alike = np.abs(one - other) <= rounding * (np.minimum(np.abs(one), np.abs(other)) + usual)
    differs = ~(are_alike | (np.isnan(one) & np.isnan(other)))
    return rows[differs], columns[differs]
