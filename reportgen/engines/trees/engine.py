"""The engine for tree ensembles: it lays each question out for a kernel, and shares the trees among threads."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.engines.base import Change, Engine, Players, Shapley, even_parts, in_groups, pieces
from reportgen.engines.layout import Part, Passage
from reportgen.engines.shapley import Walks, owners_of, shapley_by_walks
from reportgen.engines.structural import StructuralEngine
from reportgen.engines.structure import Chain, Ensemble
from reportgen.engines.tiles import in_tiles
from reportgen.engines.trees import kernels
from reportgen.engines.trees.kernels import LANES, STRIDE
from reportgen.engines.trees.packing import Packed, PackedTrees
from reportgen.runtime.workers import Workers

P = TypeVar("P", bound=Packed)

SCORES_AT_ONCE = 2**20
CODES_AT_ONCE = 2**23
STEPS_AT_ONCE = 2**13
"""Every tree reads the codes of all these steps, which should stay in the cache."""
LEAVES_AT_ONCE = 2**14
"""Trees with so many stay in the cache while one block of variants after another passes them."""
SHAPLEY_ROWS = 256
MOST_PARTS = 32
MOST_ENTRIES = 4
"""Where more lanes than this differ by row in one column, it is quicker to test all 64 at once."""
EACH_ROW = np.empty(0)
"""In place of weights, asks for each row's scores and not their mean."""


class Variants:
    """What each variant of a row writes into it, laid out for `kernels.add_leaves`."""

    def __init__(self, codes: Ints, count: int) -> None:
        """`codes` are the rows' own, shaped (columns, rows). So far, each of `count` variants leaves them alone."""
        self.count, self.rows, self.blocks = count, codes.shape[1], -(-count // LANES)
        self._codes = [codes]
        self._entries = [np.empty((2, 0), dtype=np.int64)]
        self._shared = np.zeros((len(codes), self.blocks * LANES), dtype=np.int32)
        self._touched = np.zeros(self._shared.shape, dtype=bool)

    def give_all(self, columns: Ints, first: int, codes: Ints, where: Flags | bool = True) -> None:
        """From the variant `first` on, write the same codes into every row. They are shaped (columns, variants)."""
        variants = slice(first, first + codes.shape[1])
        self._shared[columns, variants], self._touched[columns, variants] = codes * where, where

    def give_each(self, columns: Ints, first: int, codes: Ints) -> None:
        """The same for codes that differ by row, shaped (columns, rows, variants)."""
        variants = np.arange(first, first + codes.shape[2])
        self._touched[columns[:, None], variants] = True
        self._entries.append(np.stack([columns.repeat(len(variants)), np.tile(variants, len(columns))]))
        self._codes.append(codes.swapaxes(1, 2).reshape(-1, self.rows))

    def arrays(self) -> tuple[Ints, ...]:
        """The kernel's `codes`, `lanes`, `entries`, `touched`, `shared` and `spreads`."""
        width, (columns, variants) = len(self._shared), np.concatenate(self._entries, axis=1)
        given, keys, lanes = np.concatenate(self._codes), variants // LANES * width + columns, variants % LANES
        touched = np.packbits(self._touched, axis=1, bitorder="little").view(np.uint64).T
        shared = self._shared.reshape(-1, self.blocks, LANES).swapaxes(0, 1).reshape(-1, LANES)

        is_crowded = np.bincount(keys, minlength=len(shared)) > MOST_ENTRIES
        crowded, many, few = (np.flatnonzero(each) for each in (is_crowded, is_crowded[keys], ~is_crowded[keys]))
        spreads = np.zeros(len(shared), dtype=np.int64)
        spreads[crowded] = len(shared) + np.arange(len(crowded)) * self.rows
        spread = shared[crowded, None].repeat(self.rows, axis=1)
        spread[np.searchsorted(crowded, keys[many]), :, lanes[many]] = given[width + many]
        shared = np.ascontiguousarray(np.concatenate([shared, spread.reshape(-1, LANES)]))
        by_row = self._by_row(given, width + few, keys[few], lanes[few])
        return *by_row, np.ascontiguousarray(touched), shared, spreads.reshape(self.blocks, width)

    def listed(self) -> tuple[Ints, Ints, Flags]:
        """All codes that differ by row; for each column and variant a place among them, or a code; and which."""
        width, (columns, variants) = len(self._shared), np.concatenate(self._entries, axis=1)
        sources, is_shared = np.where(self._touched, self._shared, np.arange(width)[:, None]), self._touched.copy()
        sources[columns, variants], is_shared[columns, variants] = width + np.arange(len(columns)), False
        return np.concatenate(self._codes), sources[:, : self.count], is_shared[:, : self.count]

    def _by_row(self, given: Ints, chosen: Ints, keys: Ints, in_lanes: Ints) -> tuple[Ints, Ints, Ints]:
        """The rows' own codes and an empty entry, then the entries of each block and column, each run ended by one."""
        width, order = len(self._shared), np.argsort(keys, kind="stable")
        distinct, firsts, runs = np.unique(keys[order], return_index=True, return_inverse=True)
        places = width + 1 + np.arange(len(keys)) + runs

        lanes = np.zeros(width + 1 + len(keys) + len(distinct), dtype=np.uint64)
        lanes[places] = np.uint64(1) << in_lanes[order].astype(np.uint64)
        codes = np.zeros((len(lanes), self.rows), dtype=np.int32)
        codes[:width], codes[places] = given[:width], given[chosen[order]]
        entries = np.full(self.blocks * width, width, dtype=np.uint64)
        entries[distinct] = places[firsts]
        return codes, lanes, entries.reshape(self.blocks, width)


class EnsembleEngine(StructuralEngine, Generic[P]):
    """Lays out the questions, whichever kernels answer them."""

    name = "trees"

    def __init__(self, chain: Chain, plain: Engine, ensemble: Ensemble, packed: P, workers: Workers) -> None:
        super().__init__(chain, plain, ensemble.link, ensemble.levels, ensemble.absent)
        self.coarse = ensemble.coarse
        self._packed, self._base, self._divisor, self._workers = packed, ensemble.base, ensemble.divisor, workers
        # Leaves are summed as 64-bit integers. That is finer than float64 at the size of their sum, and the order
        # of adding cannot matter: rows that reach the same leaves get the same bits, with any number of threads.
        self._unit = math.ldexp(1, math.frexp(max(packed.reach, 1e-200))[1] - 62)
        self._leaves_in_units = packed.leaves / self._unit

    def _vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        return map(self._finish, self._raw_scores(rows, changes, EACH_ROW))

    def _average(self, rows: Floats, weights: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        if not self._predicts_raw:
            return super()._average(rows, weights, changes)
        return (raw[0] for raw in self._raw_scores(rows, changes, weights / weights.sum(dtype=np.float64)))

    def _shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        codes = self._own_codes(self._lay_out(np.concatenate([rows, background])).parts)[0]
        sources, owners = self._sources(), owners_of(players, rows.shape[1])
        read = sorted({feature for each in sources for feature in each})
        slots = min(self._packed.depth, max(len(np.unique(owners[read])), 1))
        is_shared = any(len({owners[feature] for feature in each}) > 1 for each in sources)
        if not self._predicts_raw or slots > LANES or is_shared or self._packed.combines:
            return shapley_by_walks(self._follow, read, rows, background, weights, players, seed)
        owners, weights = (
            owners[[(each or read or [0])[0] for each in sources]],
            weights / weights.sum(dtype=np.float64),
        )
        values = [
            self._exact_shapley(some, codes[:, len(rows) :], weights, owners, len(players), slots)
            for some in np.array_split(codes[:, : len(rows)], -(-len(rows) // SHAPLEY_ROWS), axis=1)
        ]
        return Shapley(np.concatenate(values), None)

    def _sources(self) -> list[tuple[int, ...]]:
        """The features behind each column of codes."""
        return [self._inputs.sources[each] for each in self._packed.inputs.tolist()]

    def _own_codes(self, parts: list[Part]) -> tuple[Ints, list[tuple[Ints, Ints]]]:
        """The rows' codes, shaped (columns, rows); and for each part its columns, and the codes of its values."""
        coded = [self._packed.encode(part.values, part.inputs) for part in parts]
        own = np.empty((len(self._packed.inputs), len(parts[0].own)), dtype=np.int32)
        for part, (columns, codes) in zip(parts, coded, strict=True):
            own[columns] = codes.take(part.own, axis=1)
        return own, coded

    def _most_variants(self, rows: int, by_row: int) -> int:
        """A variant gives each row codes of its own in up to `by_row` columns."""
        codes = len(self._packed.inputs) + rows * by_row
        blocks = min(SCORES_AT_ONCE // (rows * len(self._base)), CODES_AT_ONCE // codes) // LANES
        return max(blocks, 1) * LANES

    def _raw_scores(self, rows: Floats, changes: Sequence[Change], weights: Floats) -> Iterator[Floats]:
        tidied, orders = zip(*map(_tidy, changes), strict=True)
        layout = self._lay_out(rows, tidied)
        (own, coded), moves, ways_back = self._own_codes(layout.parts), iter(layout.moves), iter(orders)
        by_row = max(sum(len(coded[at][0]) for at in move if move[at].ndim > 1) for move in layout.moves)
        for group in in_groups(tidied, self._most_variants(len(rows), by_row)):
            bounds = np.cumsum([0] + [change.alternatives for change in group]).tolist()
            variants = Variants(own, bounds[-1])
            for first, move in zip(bounds[:-1], moves, strict=False):
                for at, places in move.items():
                    if len(columns := coded[at][0]):
                        give = variants.give_all if places.ndim == 1 else variants.give_each
                        give(columns, first, coded[at][1].take(places, axis=1))
            for answer in np.split(self._sum_leaves(variants, weights), bounds[1:-1], axis=1):
                yield answer[:, next(ways_back)]

    def _follow(self, rows: Floats, walks: Walks) -> Floats:
        """Each step of each walk is a variant of the explained rows, with the background in the players yet to join."""
        # A walk only moves cells between rows, so it can move their codes instead.
        codes = self._own_codes(self._lay_out(np.concatenate([rows, walks.background])).parts)[0]
        sources, steps = self._sources(), walks.turns.shape[1] + 1
        lone = np.flatnonzero([len(each) == 1 for each in sources])
        owners, background = walks.owners[[sources[column][0] for column in lone]], codes[lone, len(rows) :]
        passages = self._along(rows, walks, [each for each in set(sources) if len(each) > 1])
        coded = [self._packed.encode(each.part.values, each.part.inputs) for each in passages]
        most = self._most_variants(len(rows), sum(len(columns) for columns, _ in coded))
        size, found = max(1, min(most, STEPS_AT_ONCE) // steps), []
        for some in (slice(first, first + size) for first in range(0, len(walks.starts), size)):
            turns = walks.turns[some]
            waiting = (turns.T[owners, :, None] >= np.arange(steps)).reshape(len(lone), len(turns) * steps)
            variants = Variants(codes[:, : len(rows)], waiting.shape[1])
            variants.give_all(lone, 0, background[:, walks.starts[some]].repeat(steps, axis=1), waiting)
            for (part, places, stages), (columns, values) in zip(passages, coded, strict=True):
                at_steps = Passage(part, places[:, some], stages[some]).at_each_step(values.T)
                variants.give_each(columns, 0, at_steps.reshape(len(rows), -1, len(columns)).transpose(2, 0, 1))
            found.append(self._finish(self._sum_leaves(variants, EACH_ROW)))
        return np.concatenate(found, axis=1).reshape(len(rows), len(walks.starts), steps, -1)

    def _parts(self, most: int) -> list[slice]:
        return even_parts(len(self._packed.roots), min(most, len(self._packed.roots)))

    @abstractmethod
    def _sum_leaves(self, variants: Variants, weights: Floats) -> Floats:
        """Raw scores, shaped (rows, variants, scores). With weights, the one row is their weighted mean."""

    @abstractmethod
    def _exact_shapley(
        self, codes: Ints, background: Ints, weights: Floats, owners: Ints, players: int, slots: int
    ) -> Floats: ...


class TreeEngine(EnsembleEngine[PackedTrees]):
    def _sum_leaves(self, variants: Variants, weights: Floats) -> Floats:
        packed, arrays, kept = self._packed, variants.arrays(), 1 if len(weights) else variants.rows
        shape = len(self._base), variants.blocks, kept, min(LANES, -(-variants.count // STRIDE) * STRIDE)
        at_once = LEAVES_AT_ONCE * len(packed.roots) // len(packed.leaves)

        def add(part: slice) -> Ints:
            roots, outputs = packed.roots[part], packed.outputs[part]
            scratch, sums = self._scratch(variants.rows), _aligned_zeros(shape, np.int64)
            for some in pieces(len(roots), at_once):
                trees = packed.splits, self._leaves_in_units, roots[some], outputs[some]
                kernels.add_leaves(*trees, *arrays, weights, *scratch, sums)
            return sums

        sums, *others = self._workers.map(add, self._parts(min(self._workers.jobs, MOST_PARTS)))
        for other in others:
            sums += other
        sums = sums.transpose(2, 1, 3, 0).reshape(kept, -1, len(sums))
        return self._base + sums[:, : variants.count] / (self._divisor / self._unit)

    def _exact_shapley(
        self, codes: Ints, background: Ints, weights: Floats, owners: Ints, players: int, slots: int
    ) -> Floats:
        packed, rows, codes = self._packed, codes.shape[1], np.ascontiguousarray(codes)
        order = in_tiles(background.T, LANES)  # Lanes that are alike visit fewer nodes between them.
        padded, weights = np.pad(background[:, order], ((0, 0), (0, -len(weights) % LANES))), weights[order]
        coefficients, room = coalition_weights(slots), -(-slots // STRIDE) * STRIDE

        def add(part: slice) -> Floats:
            trees = packed.splits, packed.leaves, packed.roots[part], packed.outputs[part]
            pending, listed, masks = self._scratch(rows)
            strays = np.empty_like(masks), np.empty((len(pending), LANES), dtype=np.uint64)
            slotted = np.zeros(room, dtype=np.uint64), _aligned_zeros((packed.leaves.shape[1], rows, room), np.float64)
            values = np.zeros((players, len(self._base), rows))
            for start in range(0, len(weights), LANES):
                others = np.ascontiguousarray(padded[:, start : start + LANES]), weights[start : start + LANES]
                game = codes, *others, owners.astype(np.uint64), coefficients
                kernels.add_shapley(*trees, *game, pending, listed, masks, *strays, *slotted, values)
            return values

        # These sums are floats, so the trees are cut into the same parts whatever the number of threads.
        return np.sum(self._workers.map(add, self._parts(MOST_PARTS)), axis=0).transpose(2, 0, 1) / self._divisor

    def _scratch(self, rows: int) -> tuple[Ints, Ints, Ints]:
        """Room for the nodes that wait their turn, and for the rows and masks of one list at each depth."""
        lists = self._packed.depth + 2
        items = lists * (rows + 1) + LANES  # `not_empty` reads past the end of a list.
        return np.empty((lists, 4), dtype=np.int64), np.empty(items, dtype=np.uint32), np.empty(items, dtype=np.uint64)


def _aligned_zeros(shape: tuple[int, ...], dtype: type[np.int64 | np.float64]) -> Any:
    """From the start of a cache line, since a vector that straddles two takes twice as long."""
    room = np.zeros(math.prod(shape) + STRIDE, dtype)
    return room[-room.ctypes.data // room.itemsize % STRIDE :][: math.prod(shape)].reshape(shape)


def _tidy(change: Change) -> tuple[Change, Ints | slice]:
    """A change's distinct alternatives in sorted order, in which neighbours share leaves; and the way back."""
    if change.values.ndim == 3 or change.alternatives < 3 or not change.columns:
        return change, slice(None)
    order = np.lexsort(change.values.T[::-1])
    ranked = change.values[order]
    is_new = np.append(True, (ranked[1:] != ranked[:-1]).any(axis=1))
    return Change(change.columns, ranked[is_new]), (np.cumsum(is_new) - 1)[np.argsort(order)]


def coalition_weights(slots: int) -> Floats:
    """At [barred, needed]: the probability that one player joins last of the needed ones, and before all the barred."""
    counts = range(slots + 1)
    coefficients = [
        [needed and 1 / (needed * math.comb(needed + barred, needed)) for needed in counts] for barred in counts
    ]
    return np.array(coefficients, dtype=np.float64)
