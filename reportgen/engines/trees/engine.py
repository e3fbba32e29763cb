"""The engine for tree ensembles: it lays each question out for a kernel, and shares the trees among threads."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.engines.base import Change, Engine, Shapley, in_groups
from reportgen.engines.shapley import Walks, owners_of, shapley_by_walks
from reportgen.engines.steps import Chain
from reportgen.engines.structural import StructuralEngine, stack
from reportgen.engines.trees import kernels
from reportgen.engines.trees.form import Ensemble, Forest
from reportgen.engines.trees.lanes import LANES
from reportgen.engines.workers import Workers

SCORES_AT_ONCE = 2**20
CODES_AT_ONCE = 2**23
SHAPLEY_ROWS = 256
SHAPLEY_PARTS = 16
"""Shapley values are summed in floats, so the trees are cut into the same parts whatever the number of threads."""


class Variants:
    """What each variant writes into a row, in the layout of `kernels.add_leaves`."""

    def __init__(self, codes: Ints, count: int) -> None:
        self.count = count
        self._codes = [codes]
        self._entries = [np.empty((2, 0), dtype=np.int64)]
        self._shared = np.zeros((len(codes), -(-count // LANES) * LANES), dtype=np.int32)
        self._touched = np.zeros(self._shared.shape, dtype=bool)

    def share(self, columns: Ints | slice, first: int, codes: Ints, where: Flags | bool = True) -> None:
        """From the variant `first` on, write the same codes into every row. They are shaped (columns, variants)."""
        variants = slice(first, first + codes.shape[1])
        self._shared[columns, variants], self._touched[columns, variants] = codes * where, where

    def give_each(self, columns: Ints, first: int, codes: Ints) -> None:
        """The same for codes that differ by row, shaped (columns, rows, variants)."""
        variants = np.arange(first, first + codes.shape[2])
        self._touched[columns[:, None], variants] = True
        self._entries.append(np.stack([columns.repeat(len(variants)), np.tile(variants, len(columns))]))
        self._codes.append(codes.swapaxes(1, 2).reshape(-1, codes.shape[1]))

    def arrays(self) -> tuple[Ints, ...]:
        width, blocks = len(self._shared), self._shared.shape[1] // LANES
        columns, variants = np.concatenate(self._entries, axis=1)
        keys = variants // LANES * width + columns
        order = np.concatenate([np.arange(width), width + np.argsort(keys, kind="stable")])
        bounds = width + np.searchsorted(np.sort(keys), np.arange(blocks * width + 1))
        arrays = (
            np.concatenate(self._codes)[order],
            np.packbits(self._touched, axis=1, bitorder="little").view(np.uint64).T,
            self._shared.reshape(width, blocks, LANES).swapaxes(0, 1),
            np.column_stack([bounds[:-1], bounds[1:]]).reshape(blocks, width, 2).astype(np.uint64),
            np.uint64(1) << np.pad(variants % LANES, (width, 0))[order].astype(np.uint64),
        )
        return tuple(map(np.ascontiguousarray, arrays))


class TreeEngine(StructuralEngine):
    name = "trees"

    def __init__(self, chain: Chain, plain: Engine, ensemble: Ensemble, forest: Forest, workers: Workers) -> None:
        super().__init__(chain, plain, ensemble.link, ensemble.levels)
        self.coarse = ensemble.coarse
        self._forest, self._base, self._workers = forest, ensemble.base, workers
        self._features = chain.features[forest.inputs]
        # Leaves are summed as 64-bit integers. That is finer than float64 at the size of their sum, and the order
        # of adding cannot matter: rows that reach the same leaves get the same bits, with any number of threads.
        self._unit = math.ldexp(1, math.frexp(max(forest.reach, 1e-200))[1] - 62)
        self._leaves_in_units = forest.leaves / self._unit

    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        return map(self._finish, self._raw_scores(rows, changes, np.empty(0)))

    def average(self, rows: Floats, weights: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        if not self._is_linear:
            return super().average(rows, weights, changes)
        return (raw[0] for raw in self._raw_scores(rows, changes, weights / weights.sum(dtype=np.float64)))

    def shapley(
        self, rows: Floats, background: Floats, weights: Floats, players: Sequence[tuple[int, ...]], seed: int
    ) -> Shapley:
        codes, background_codes = np.split(self._encode(np.concatenate([rows, background])), [len(rows)], axis=1)
        owners = owners_of(players, rows.shape[1])
        slots = min(self._forest.depth, len(np.unique(owners[self._features])))
        if self._is_linear and slots <= LANES:
            shares = weights / weights.sum(dtype=np.float64)
            values = [
                self._exact_shapley(some, background_codes, shares, owners[self._features], len(players), slots)
                for some in np.array_split(codes, -(-len(rows) // SHAPLEY_ROWS), axis=1)
            ]
            return Shapley(np.concatenate(values), None)
        # A walk only moves cells between rows, so it can move their codes instead.
        teams = [tuple(np.flatnonzero(owners[self._features] == player)) for player in range(len(players))]
        read = range(len(codes))
        return shapley_by_walks(self._follow, read, codes.T, background_codes.T, weights, teams, seed)

    def _encode(self, rows: Floats) -> Ints:
        return self._forest.encode(self._inputs(rows))

    def _most_variants(self, rows: int) -> int:
        blocks = min(SCORES_AT_ONCE // (rows * len(self._base)), CODES_AT_ONCE // len(self._features)) // LANES
        return max(blocks, 1) * LANES

    def _raw_scores(self, rows: Floats, changes: Sequence[Change], shares: Floats) -> Iterator[Floats]:
        for group in in_groups(changes, self._most_variants(len(rows))):
            stacked, places = stack(rows, group)
            codes = self._encode(stacked)
            bounds = np.cumsum([0] + [change.alternatives for change in group])
            variants = Variants(codes[:, : len(rows)], bounds[-1])
            for change, place, first in zip(group, places, bounds, strict=False):
                for feature, span in place.items():
                    columns = np.flatnonzero(self._features == feature)
                    written = codes[columns, span].reshape(len(columns), *change.values.shape[:-1])
                    (variants.share if written.ndim == 2 else variants.give_each)(columns, first, written)
            raw = self._sum_leaves(variants, shares)
            yield from (raw[:, start:stop] for start, stop in pairwise(bounds))

    def _follow(self, codes: Ints, walks: Walks) -> Floats:
        """Each step of each walk is a variant of the explained rows, with the background in the players yet to join."""
        steps = walks.turns.shape[1] + 1
        size = max(1, self._most_variants(len(codes)) // steps)
        found = []
        for start in range(0, len(walks.origins), size):
            origins, turns = walks.origins[start : start + size], walks.turns[start : start + size]
            waiting = (turns.T[walks.owners, :, None] >= np.arange(steps)).reshape(codes.shape[1], -1)
            variants = Variants(codes.T, waiting.shape[1])
            variants.share(slice(None), 0, walks.background[origins].T.repeat(steps, axis=1), waiting)
            found.append(self._finish(self._sum_leaves(variants, np.empty(0))))
        return np.concatenate(found, axis=1).reshape(len(codes), len(walks.origins), steps, -1)

    def _sum_leaves(self, variants: Variants, shares: Floats) -> Floats:
        """Raw scores, shaped (rows, variants, scores). With shares, the one row is their weighted mean."""
        forest, arrays = self._forest, variants.arrays()
        rows, blocks = arrays[0].shape[1], len(arrays[1])
        kept = 1 if len(shares) else rows

        def add(part: slice) -> Ints:
            steps = np.zeros((len(self._base), blocks, kept, LANES + 1), dtype=np.int64)
            trees = forest.splits, self._leaves_in_units, forest.roots[part], forest.outputs[part]
            kernels.add_leaves(*trees, *arrays, shares, *self._scratch(rows, 2), steps)
            return steps

        steps, *others = self._workers.map(add, self._parts(min(self._workers.jobs, SHAPLEY_PARTS)))
        for other in others:
            steps += other
        sums = np.cumsum(steps[..., :LANES], axis=3).transpose(2, 1, 3, 0).reshape(kept, blocks * LANES, len(steps))
        return self._base + sums[:, : variants.count] * self._unit

    def _exact_shapley(
        self, codes: Ints, background: Ints, shares: Floats, owners: Ints, players: int, slots: int
    ) -> Floats:
        forest, rows, codes = self._forest, codes.shape[1], np.ascontiguousarray(codes)
        padded = np.pad(background, ((0, 0), (0, -len(shares) % LANES)))
        chances = np.array(
            [
                [held and 1 / (held * math.comb(held + barred, held)) for held in range(slots + 1)]
                for barred in range(slots + 1)
            ],
            dtype=np.float64,
        )
        slots = -(-slots // 8) * 8

        def add(part: slice) -> Floats:
            trees = forest.splits, forest.leaves, forest.roots[part], forest.outputs[part]
            strays, holders = np.empty((forest.depth + 2, LANES), dtype=np.uint64), np.zeros(slots, dtype=np.int64)
            sums, values = np.zeros((forest.leaves.shape[1], rows, slots)), np.zeros((players, len(self._base), rows))
            scratch = *self._scratch(rows, 3), strays, holders, sums
            for start in range(0, len(shares), LANES):
                others = np.ascontiguousarray(padded[:, start : start + LANES]), shares[start : start + LANES]
                kernels.add_shapley(*trees, codes, *others, owners, chances, *scratch, values)
            return values

        return np.sum(self._workers.map(add, self._parts(SHAPLEY_PARTS)), axis=0).transpose(2, 0, 1)

    def _parts(self, most: int) -> list[slice]:
        count = min(most, len(self._forest.roots))
        return [
            slice(len(self._forest.roots) * part // count, len(self._forest.roots) * (part + 1) // count)
            for part in range(count)
        ]

    def _scratch(self, rows: int, item_size: int) -> tuple[Ints, Ints]:
        """Room for the nodes that wait their turn, and for their items: at most one list for each level."""
        levels = self._forest.depth + 2
        return np.empty((levels, 4), dtype=np.int64), np.empty((levels * rows, item_size), dtype=np.uint64)
