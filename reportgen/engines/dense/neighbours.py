"""Nearest neighbours, found in float32. Where its rounding could have chosen them, the model itself is asked.

The stored rows are cut into tiles of 64, as by a k-d tree. A tile whose box lies too far off is passed over, and any
other is measured all at once. Altered rows come in runs that are much alike, so the neighbours of one tell how far off
the next one's can be.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from reportgen.arrays import Floats, Ints
from reportgen.engines.tiles import in_tiles
from reportgen.engines.trees.kernels import LANES, Array, compiled, intrinsic, lowest_lane, repeated, vector_at

SINGLE = float(np.finfo(np.float32).eps)
LARGEST = 1e15
"""Inputs are clipped to this, so that float32 holds a sum of their squares."""
TIE = 1e-13
"""scikit-learn finds a squared distance as a difference of squares, and is unsure of it by this share of them."""
CLOSE = 1e-5
"""Below this share of those squares, its rounding would show in a weight."""


class Neighbours:
    def __init__(
        self, stored: Floats, targets: Floats, classes: int, count: int, power: int, by_distance: bool,
        ask: Callable[[Floats], Floats],
    ) -> None:  # fmt: skip
        """With `classes`, the targets are their codes. `ask` has the model itself score some inputs."""
        self._stored, self._targets, self._classes, self._ask = stored, targets, classes, ask
        self._count, self._power, self._by_distance = count, power, by_distance
        self._centre, self._order = stored.mean(axis=0), in_tiles(stored, LANES)
        filled = np.pad(self._rough(stored)[self._order], ((0, -len(stored) % LANES), (0, 0)), "edge")
        self._tiles = np.ascontiguousarray(filled.reshape(-1, LANES, stored.shape[1]).swapaxes(1, 2))
        self._boxes = [np.ascontiguousarray(end(self._tiles, axis=2).T) for end in (np.min, np.max)]

    def scores(self, inputs: Floats) -> Floats:
        count, power, rough, tiles = self._count, self._power, self._rough(inputs), len(self._tiles)
        shape = len(inputs), count + 1
        places, sums = np.zeros(shape, np.int64), np.full(shape, np.inf, np.float32)
        scratch = np.empty(tiles, np.float32), np.empty(tiles + 1, np.int64), np.empty(LANES, np.float32)
        _find_nearest(rough, self._tiles, *self._boxes, len(self._stored), power == 2, *scratch, places, sums)

        # The last neighbour must be nearer than the next row by more than either side's rounding.
        last, following = sums[:, -2:].T.astype(np.float64) ** (1 / power)
        reach = np.linalg.norm(inputs - self._centre, power, axis=1)
        blur = SINGLE * ((inputs.shape[1] + 8) * last + 4 * reach) + 1e-18
        squares = last**2 + np.einsum("ij,ij->i", inputs, inputs) if power == 2 else 0
        is_sure = (following**power - (last + blur) ** power > TIE * squares) & (reach + last < LARGEST / 2)
        # In the order of the stored rows, the same neighbours give the same bits.
        found, weights = np.sort(self._order[places[:, :count]]), np.ones((len(inputs), count))
        if self._by_distance:
            _fill_distances(np.ascontiguousarray(inputs), self._stored, found, power == 2, weights)
            is_sure &= weights.min(axis=1) ** 2 > CLOSE * squares
            weights = 1 / np.where(is_sure[:, None], weights, 1)
        scores = self._mean(found, weights)
        if not is_sure.all():
            scores[~is_sure] = self._ask(inputs[~is_sure])
        return scores

    def _rough(self, rows: Floats) -> Floats:
        return np.ascontiguousarray((rows - self._centre).clip(-LARGEST, LARGEST), dtype=np.float32)

    def _mean(self, found: Ints, weights: Floats) -> Floats:
        targets = self._targets[found]
        if self._classes:
            cells = self._classes * np.arange(len(found))[:, None] + targets.astype(np.int64)
            sums = np.bincount(cells.ravel(), weights.ravel(), self._classes * len(found))
        else:
            sums = (targets * weights).sum(axis=1)
        return sums.reshape(len(found), -1) / weights.sum(axis=1, keepdims=True)


@intrinsic
def _measure(_: Any, tiles: Any, tile: Any, rows: Any, row: Any, squared: Any, limit: Any, measured: Any) -> Any:
    """Write a tile's distances from one row, and mask those within the limit. A loop would keep none in registers."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        stored, tile, queries, row, is_squared, limit, written = given
        queries = context.make_array(rows)(context, builder, queries)
        width, zeros = builder.extract_value(queries.shape, 1), ir.Constant(ir.VectorType(ir.FloatType(), LANES), None)
        sums = cgutils.alloca_once_value(builder, zeros)
        with builder.if_else(is_squared) as branches:
            for branch, power in zip(branches, (2, 1), strict=True):
                with branch, cgutils.for_range(builder, width) as loop:
                    in_tiles, in_rows = (builder.add(builder.mul(each, width), loop.index) for each in (tile, row))
                    cells = vector_at(context, builder, tiles, stored, builder.mul(in_tiles, width.type(LANES)), LANES)
                    value = repeated(builder, builder.load(builder.gep(queries.data, [in_rows])), LANES)
                    apart = builder.fsub(builder.load(cells, align=4), value)
                    if power == 2:
                        cost = builder.fmul(apart, apart, flags=["contract"])
                    else:
                        cost = builder.select(builder.fcmp_ordered("<", apart, zeros), builder.fneg(apart), apart)
                    builder.store(builder.fadd(builder.load(sums), cost, flags=["contract"]), sums)
        builder.store(builder.load(sums), vector_at(context, builder, measured, written, width.type(0), LANES), align=4)
        flags = builder.fcmp_ordered("<=", builder.load(sums), repeated(builder, limit, LANES))
        return builder.bitcast(flags, ir.IntType(LANES))

    return types.uint64(tiles, types.intp, rows, types.intp, types.boolean, types.float32, measured), emit


@compiled
def _find_nearest(
    queries: Array, tiles: Array, lows: Array, highs: Array, stored: int, squared: bool,
    bounds: Array, waiting: Array, measured: Array, places: Array, sums: Array,
) -> None:  # fmt: skip
    """Fill in each query's nearest places among the tiles, nearest first. Euclidean distances are left squared."""
    count, width, last = len(tiles), queries.shape[1], places.shape[1] - 1
    slack = 1 + 4 * (width + 8) * SINGLE  # For sums that are rounded in different ways.

    def cost(difference: float) -> float:
        return difference * difference if squared else abs(difference)

    for query in range(len(queries)):
        limit = 0.0 if query and stored > last else np.inf
        for place in places[max(query - 1, 0)]:
            total = 0.0
            for column in range(width):
                total += cost(queries[query, column] - tiles[place // LANES, column, place % LANES])
            limit = max(limit, total * slack + 1e-36)
        for tile in range(count):
            bounds[tile] = 0
        for column in range(width):
            value = queries[query, column]
            for tile in range(count):
                bounds[tile] += cost(value - min(max(value, lows[column, tile]), highs[column, tile]))

        # The nearer tiles go first, since they soon lower the limit.
        beyond = -1.0
        for share in (1 / 32, 1 / 3, 1.0):
            listed, reach = 0, limit * share
            for tile in range(count):
                waiting[listed] = tile
                listed += (bounds[tile] > beyond) & (bounds[tile] <= reach)
            beyond = max(beyond, reach)
            for tile in waiting[:listed]:
                within = _measure(tiles, tile, queries, query, squared, limit, measured)
                while within:
                    lane, at = np.int64(lowest_lane(within)), last
                    within &= within - np.uint64(1)
                    if measured[lane] < sums[query, last] and tile * LANES + lane < stored:
                        while at and sums[query, at - 1] > measured[lane]:
                            places[query, at], sums[query, at] = places[query, at - 1], sums[query, at - 1]
                            at -= 1
                        places[query, at], sums[query, at] = tile * LANES + lane, measured[lane]
                        limit = min(limit, sums[query, last] * slack)


@compiled
def _fill_distances(queries: Array, stored: Array, found: Array, squared: bool, distances: Array) -> None:
    """In float64, for weights."""
    for query in range(len(found)):
        for place in range(found.shape[1]):
            total = 0.0
            for column in range(queries.shape[1]):
                apart = queries[query, column] - stored[found[query, place], column]
                total += apart * apart if squared else abs(apart)
            distances[query, place] = np.sqrt(total) if squared else total
