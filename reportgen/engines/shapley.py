"""Shapley values for any model, from its predictions along walks.

A walk starts at a background row and takes the explained row's values one player at a time.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Players, Shapley, pieces

PREDICTIONS_AT_ONCE = 2**20
FEWEST_STARTS = 8
FEWEST_ORDERS = 16
"""A small background is walked from several times, since a standard error needs a spread."""

RowLike = NDArray[Any]
"""Rows, or what an engine has made of each of their cells."""


class Walks(NamedTuple):
    background: RowLike
    starts: Ints
    """The background row at which each walk starts."""
    turns: Ints
    """Shaped (walks, players): how many players have joined before each one does."""
    owners: Ints
    """For each column, its player. It is arbitrary for a column that the model does not read."""

    def running_sums(self, cells: RowLike, background_cells: RowLike) -> RowLike:
        """The sum over columns of some number for each cell, at every step. Shaped (rows, walks, players + 1, ...)."""
        count, players = self.turns.shape
        orders = self.turns.argsort(axis=1)
        leaving = by_player(background_cells, self.owners, players)
        sums = np.empty((len(cells), count, players + 1, *cells.shape[2:]), dtype=cells.dtype)
        sums[:, :, 0] = leaving.sum(axis=1)[self.starts]
        sums[:, :, 1:] = by_player(cells, self.owners, players)[:, orders] - leaving[self.starts[:, None], orders]
        return np.cumsum(sums, axis=2, out=sums)


Follow = Callable[[RowLike, Walks], Floats]
"""From rows and walks to the predictions at every step, shaped (rows, walks, players + 1, outputs)."""


def owners_of(players: Players, columns: int) -> Ints:
    """For each column, the position of its player."""
    owners = np.zeros(columns, dtype=np.int64)
    for position, player in enumerate(players):
        owners[list(player)] = position
    return owners


def by_player(cells: RowLike, owners: Ints, players: int) -> RowLike:
    """Sums over each player's columns, which are on the second axis."""
    sums = np.zeros((len(cells), players, *cells.shape[2:]), dtype=cells.dtype)
    np.add.at(sums.swapaxes(0, 1), owners, cells.swapaxes(0, 1))
    return sums


def shapley_by_walks(
    follow: Follow,
    read: Sequence[int],
    rows: RowLike,
    background: RowLike,
    weights: Floats,
    players: Players,
    seed: int,
) -> Shapley:
    """Exact values where they are cheap, and sampled ones otherwise. Players with no `read` column get zero."""
    active = np.unique(owners_of(players, rows.shape[1])[list(read) or [0]])
    owners = owners_of([players[position] for position in active], rows.shape[1])
    weights = weights / weights.sum()

    def among_all(found: Floats) -> Floats:
        values = np.zeros((len(rows), len(players), found.shape[2]))
        values[:, active] = found
        return values

    if _is_cheap(len(active), len(rows) * len(background)):
        return Shapley(among_all(_exact(follow, rows, background, weights, owners, len(active))), None)
    repeats = -(-FEWEST_ORDERS // len(background))
    # Lots are drawn for every player, so that models which read different columns still share their orders.
    lots = np.random.default_rng(seed).random((len(background) * repeats, len(players)))
    turns = lots[:, active].argsort(axis=1).argsort(axis=1)
    walks = Walks(background, np.arange(len(background)).repeat(repeats), turns, owners)
    values, errors = _sampled(follow, rows, walks, weights[walks.starts] / repeats)
    return Shapley(among_all(values), among_all(errors))


def _is_cheap(players: int, pairs: int) -> bool:
    return players <= 5 or (players <= 8 and pairs <= 5000) or pairs * 2**players <= 2**18


def _most_steps(follow: Follow, rows: RowLike, background: RowLike, owners: Ints, players: int) -> int:
    """To be followed at once. One walk tells how many outputs each step has, which may be a hundred."""
    walk = Walks(background[:1], np.zeros(1, dtype=np.int64), np.arange(players)[None], owners)
    return PREDICTIONS_AT_ONCE // follow(rows[:1], walk).shape[-1]


def _summed(term: Callable[[RowLike, slice], Floats], rows: RowLike, starts: int, most: int) -> Floats:
    """A sum over the starts for each row, `most` pairs at a time. Engines share work among rows that come together."""
    groups = [rows[some] for some in pieces(len(rows), most // min(starts, FEWEST_STARTS))]
    return np.concatenate([sum(term(some, part) for part in pieces(starts, most // len(some))) for some in groups])


def _exact(follow: Follow, rows: RowLike, background: RowLike, weights: Floats, owners: Ints, players: int) -> Floats:
    orders = _covering_orders(players)
    passed = np.pad(np.cumsum(1 << orders, axis=1), ((0, 0), (1, 0)))
    coalitions, visits = np.unique(passed, return_index=True)
    turns = orders.argsort(axis=1)

    def worth(some: RowLike, part: slice) -> Floats:
        starts = np.arange(len(background))[part]
        walks = Walks(background, starts.repeat(len(turns)), np.tile(turns, (len(starts), 1)), owners)
        steps = follow(some, walks).reshape(len(some), len(starts), passed.size, -1)
        return (steps[:, :, visits] * weights[part, None, None]).sum(axis=1)

    most = _most_steps(follow, rows, background, owners, players) // passed.size
    worths, values = _summed(worth, rows, len(background), most), []
    for player in range(players):
        without = coalitions[coalitions & (1 << player) == 0]
        coefficients = np.array([1 / (players * comb(players - 1, others.bit_count())) for others in without.tolist()])
        values.append(((worths[:, without | (1 << player)] - worths[:, without]) * coefficients[:, None]).sum(axis=1))
    return np.stack(values, axis=1)


def _covering_orders(players: int) -> Ints:
    """The fewest orders that between them pass through every coalition.

    These are Greene and Kleitman's symmetric chains: each coalition of half the players is read as brackets, with
    a member closing the last open outsider, and the players left unpaired may join from left to right.
    """
    orders = []
    for members in combinations(range(players), players // 2):
        outsiders: list[int] = []
        first, last, unpaired_members = [], [], []
        for player in range(players):
            if player not in members:
                outsiders.append(player)
            elif outsiders:
                first.append(player)
                last.append(outsiders.pop())
            else:
                unpaired_members.append(player)
        orders.append(first + unpaired_members + outsiders + last)
    return np.array(orders)


def _sampled(follow: Follow, rows: RowLike, walks: Walks, weights: Floats) -> tuple[Floats, Floats]:
    """Each walk and its reverse make one draw. The error is that of a weighted mean of independent draws.

    The draws also differ by their background rows, so it overstates what the choice of orders alone can do.
    """
    draws, players = walks.turns.shape

    def moments(some: RowLike, part: slice) -> Floats:
        turns = np.concatenate([walks.turns[part], players - 1 - walks.turns[part]])
        steps = np.diff(follow(some, walks._replace(starts=np.tile(walks.starts[part], 2), turns=turns)), axis=2)
        forth, back = np.split(steps[:, np.arange(len(turns))[:, None], turns], 2, axis=1)
        weight = weights[part, None, None]
        gains = (forth + back) * (weight / 2)
        return np.stack([gains.sum(axis=1), (gains * weight).sum(axis=1), (gains**2).sum(axis=1)], axis=1)

    most = _most_steps(follow, rows, walks.background, walks.owners, players) // (2 * players)
    means, crossed, squares = _summed(moments, rows, draws, most).swapaxes(0, 1)
    spread = squares - 2 * means * crossed + means**2 * (weights**2).sum()
    return means, np.sqrt(np.maximum(spread, 0) * draws / (draws - 1))
