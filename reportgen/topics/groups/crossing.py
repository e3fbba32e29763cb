"""The groups that two columns form together, such as women over 60."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Ints
from reportgen.stats.disclosure import count_people, is_publishable, publishable_cells
from reportgen.subject.subject import Split
from reportgen.topics.groups.members import MOST_GROUPS, Members

CROSSED_COLUMNS = 4
"""Each two of the first so many are crossed."""
FEWEST_CROSSED = 30
"""People in a crossed group. Smaller ones could show no gap, and would use up the others' share of significance."""


def crossings(columns: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The pairs of `--group` columns, under the names that the tables give them."""
    pairs = {" × ".join(pair): pair for pair in combinations(columns[:CROSSED_COLUMNS], 2)}
    return {name: pair for name, pair in pairs.items() if name not in columns}


def crossed_rows(first: Members, second: Members, test: Split) -> Members:
    """The crossed groups that can be compared and shown; none where one column only divides the other's groups."""
    width = len(second) + 1
    index, cells = pd.factorize(_codes(first, len(test)) * width + _codes(second, len(test)), sort=True)
    down, across = np.divmod(cells, width)
    is_inner = (down < len(first)) & (across < len(second))
    people = count_people(index, len(cells), test.ids)
    is_safe = publishable_cells(index, len(cells), test.ids, test.weights)
    is_shown = is_inner & is_safe & (people >= FEWEST_CROSSED)
    is_shown[np.argsort(-people * is_shown, kind="stable")[MOST_GROUPS:]] = False
    ends = np.array([down, len(first) + 1 + across])
    while (cell := _complement(ends, is_shown, is_safe, people, index, test)) is not None:
        is_shown[cell] = False
    if is_shown.sum() < 2 or is_inner.sum() <= max(len(first), len(second)):
        return {}
    rows, columns = list(first), list(second)
    return {f"{rows[down[at]]} × {columns[across[at]]}": np.flatnonzero(index == at) for at in np.flatnonzero(is_shown)}


def _codes(members: Members, rows: int) -> Ints:
    """Rows that are in no group have the code after the last."""
    codes = np.full(rows, len(members))
    for code, indices in enumerate(members.values()):
        codes[indices] = code
    return codes


def _complement(ends: Ints, is_shown: Flags, is_safe: Flags, people: Ints, index: Ints, test: Split) -> int | None:
    """A cell to suppress too, while subtracting the shown cells from the columns' own groups leaves a few people.

    Each cell links two of those groups, its `ends`. What can be worked out is the sum of the suppressed cells that
    lead out of a set of groups, so the sets to examine are those that large suppressed cells hold together.
    """
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    links, size = ends[:, is_safe & ~is_shown], ends.max() + 1
    graph = coo_matrix((np.ones(links.shape[1]), tuple(links)), (size, size))
    sets = connected_components(graph, directed=False)[1][ends]
    is_between = sets[0] != sets[1]
    exposed = np.unique(sets[:, is_between & ~is_safe])
    few_rows = np.flatnonzero(~is_safe[index])
    ways_out = (is_between & (sets == each).any(axis=0) for each in exposed)
    for leads_out in sorted(ways_out, key=np.count_nonzero):
        choices = np.flatnonzero(leads_out & is_shown)
        if len(choices) and not is_publishable(few_rows[leads_out[index[few_rows]]], test.ids, test.weights):
            # One that joins two exposed sets may protect both.
            return int(min(choices, key=lambda cell: (not np.isin(sets[:, cell], exposed).all(), people[cell])))
    return None
