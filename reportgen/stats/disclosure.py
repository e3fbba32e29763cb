"""What may be said of a set of rows without pointing to one person.

A person is a distinct id. Where `ids` is None, each row is a person.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats, Ints

FEWEST_PEOPLE = 5
"""A level, bin or cell with fewer people is pooled or withheld."""

DOMINANT_WEIGHT = 0.5
"""Where one person holds more of a bin's weight than this, its mean is mostly theirs."""

STEPS = 5
"""An outcome is rounded to a power of ten that fits this often into its spread or its distance from the median."""

HEAVY_WEIGHT = 0.1
"""A person with more of all the weight than this would be the median of many columns at once."""


def count_people(cells: Ints, size: int, ids: Ints | None) -> Ints:
    """How many people have a row in each of `size` cells. `cells` holds each row's cell, from 0."""
    return np.bincount(_by_person(cells, size, ids, np.ones(len(cells)))[0], minlength=size)


def publishable_cells(cells: Ints, size: int, ids: Ints | None, weights: Floats) -> Flags:
    """Which cells may have their means shown: those with enough people, of whom none holds most of the weight."""
    cell_of_person, person_weights = _by_person(cells, size, ids, weights)
    heaviest = np.zeros(size)
    np.maximum.at(heaviest, cell_of_person, person_weights)
    is_shared = heaviest <= DOMINANT_WEIGHT * np.bincount(cell_of_person, person_weights, size)
    return is_shared & (np.bincount(cell_of_person, minlength=size) >= FEWEST_PEOPLE)


def is_publishable(rows: Ints, ids: Ints | None, weights: Floats) -> bool:
    """The same for one set of rows, given as indices into `ids` and `weights`."""
    one_cell = np.zeros(len(rows), dtype=int)
    return bool(publishable_cells(one_cell, 1, None if ids is None else ids[rows], weights[rows])[0])


def evened_weights(ids: Ints | None, weights: Floats) -> Floats:
    """The weights for a row of medians: as they are, unless one person is so heavy that all must count alike."""
    totals = weights if ids is None else np.bincount(ids, weights)[ids]
    return weights / totals if totals.max() > HEAVY_WEIGHT * weights.sum() else weights


def _by_person(cells: Ints, size: int, ids: Ints | None, weights: Floats) -> tuple[Ints, Floats]:
    """The cell and the total weight of each person in each cell."""
    if ids is None:
        return cells, weights
    pair_of_row, pairs = pd.factorize(ids.astype(np.int64) * size + cells)
    return pairs % size, np.bincount(pair_of_row, weights, len(pairs)).astype(float)


class Coarsening:
    """Rounds the order statistics of one outcome, each of which is some person's own value.

    The step follows the spread of the outcome and grows with the distance from the median, so an outlier loses most.
    A value that enough people share, such as a cap or a common count, stays as it is.
    """

    def __init__(self, values: Floats, ids: Ints | None) -> None:
        self._values, self._ids = values, ids
        lower, self._median, upper = np.quantile(values, [0.25, 0.5, 0.75])
        self._spread, self._is_whole = upper - lower or np.inf, (values % 1 == 0).all()

    def nearest(self, values: Floats) -> Floats:
        return self._to_step(values, np.round)

    def down(self, values: Floats) -> Floats:
        return self._to_step(values, np.floor)

    def up(self, values: Floats) -> Floats:
        return self._to_step(values, np.ceil)

    def five_numbers(self, quartiles: Floats) -> Floats:
        """The minimum, the three quartiles and the maximum. The ends move outwards, so they still bound all values."""
        (low,), (high,) = self.down(quartiles[:1]), self.up(quartiles[-1:])
        return np.array([low, *self.nearest(quartiles[1:-1]).clip(low, high), high])

    def ranges(self, start: Floats, end: Floats) -> dict[str, Floats]:
        """The `start` and `end` of bins that lie in order."""
        return {
            "start": np.append(self.down(start[:1]), self.nearest(start[1:])),
            "end": np.append(self.nearest(end[:-1]), self.up(end[-1:])),
        }

    def in_tails(self, values: Floats) -> Floats:
        """Rounds outwards those that few people reach, and leaves the others exact."""
        is_low = [not self._are_many(self._values <= value) for value in values]
        is_high = [not self._are_many(self._values >= value) for value in values]
        return np.select([is_high, is_low], [self.up(values), self.down(values)], values)

    def _are_many(self, rows: Flags) -> bool:
        people = np.flatnonzero(rows) if self._ids is None else pd.unique(self._ids[rows])
        return len(people) >= FEWEST_PEOPLE

    def _to_step(self, values: Floats, to_whole: Callable[[Floats], Floats]) -> Floats:
        step = np.fmin(np.fmax(np.abs(values - self._median), self._spread), np.abs(values)) / STEPS
        if self._is_whole:  # Rounding to units would leave a count as it is.
            step = np.where(np.abs(values) > 10, np.fmax(step, 10), step)
        exponent = np.floor(np.log10(np.where(step > 0, step, 1)))
        # A power of ten under 1 is inexact, so it is its inverse that multiplies.
        large, small = 10 ** exponent.clip(min=0), 10 ** (-exponent).clip(min=0)
        coarse = to_whole((values * small / large).round(9)) * large / small + 0.0
        return np.where([self._are_many(self._values == value) for value in values], values, coarse)
