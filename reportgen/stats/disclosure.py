"""What may be said of a set of rows without pointing to one person.

A person is a distinct id. Where `ids` is None, each row is a person.
"""

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats, Ints

FEWEST_PEOPLE = 5
"""A level, bin or cell with fewer people is pooled or withheld."""

LARGEST_WEIGHT_SHARE = 0.5
"""Where one person holds more of a bin's weight than this, its mean is mostly theirs."""


def count_people(cells: Ints, size: int, ids: Ints | None) -> Ints:
    """How many people have a row in each of `size` cells. `cells` holds each row's cell, from 0."""
    return np.bincount(_by_person(cells, size, ids, np.ones(len(cells)))[0], minlength=size)


def publishable_cells(cells: Ints, size: int, ids: Ints | None, weights: Floats) -> Flags:
    """Which cells may have their means shown: those with enough people, of whom none holds most of the weight."""
    cell_of_person, person_weights = _by_person(cells, size, ids, weights)
    heaviest = np.zeros(size)
    np.maximum.at(heaviest, cell_of_person, person_weights)
    is_shared = heaviest <= LARGEST_WEIGHT_SHARE * np.bincount(cell_of_person, person_weights, size)
    return is_shared & (np.bincount(cell_of_person, minlength=size) >= FEWEST_PEOPLE)


def is_publishable(rows: Ints, ids: Ints | None, weights: Floats) -> bool:
    """The same for one set of rows, given as indices into `ids` and `weights`."""
    one_cell = np.zeros(len(rows), dtype=int)
    return bool(publishable_cells(one_cell, 1, None if ids is None else ids[rows], weights[rows])[0])


def _by_person(cells: Ints, size: int, ids: Ints | None, weights: Floats) -> tuple[Ints, Floats]:
    """The cell and the total weight of each person in each cell."""
    if ids is None:
        return cells, weights
    pair_of_row, pairs = pd.factorize(ids.astype(np.int64) * size + cells)
    return pairs % size, np.bincount(pair_of_row, weights, len(pairs)).astype(float)
