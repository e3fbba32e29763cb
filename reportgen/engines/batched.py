"""The engine for any model: it writes out the rows that a question needs and has the model predict them.

Before a row is written it is known by a fingerprint, the sum of a hash of each cell that the model reads. Changing
cells changes the sum by their hashes alone, so repeats are found without building a row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change, Engine, Predictor, Shapley
from reportgen.engines.shapley import Walks, shapley_by_walks
from reportgen.engines.workers import Workers

BATCH_ROWS = 16_384
BATCH_CELLS = 2**22
ROWS_AT_ONCE = 2**20
"""Changes are planned together until they make this many rows."""


class BatchedEngine(Engine):
    name = "batched"

    def __init__(self, predictor: Predictor, workers: Workers) -> None:
        self._columns = predictor.columns
        self._score = workers.employ(predictor)
        self._width = len(predictor.levels)
        self._read = np.isin(np.arange(self._width), predictor.columns)

    def predict(self, rows: Floats) -> Floats:
        return np.concatenate(self._score([lambda part=part: rows[part] for part in self._batches(len(rows))]))

    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        rows = np.ascontiguousarray(rows, dtype=np.float64)
        hashes = self._hash(rows, np.arange(self._width))
        group: list[Change] = []
        size = 0
        for change in changes:
            group.append(change)
            size += len(rows) * change.values.shape[-2]
            if size >= ROWS_AT_ONCE:
                yield from self._vary_together(rows, hashes, group)
                group, size = [], 0
        if group:
            yield from self._vary_together(rows, hashes, group)

    def shapley(
        self, rows: Floats, background: Floats, weights: Floats, players: Sequence[tuple[int, ...]], seed: int
    ) -> Shapley:
        return shapley_by_walks(self._follow, self._columns, rows, background, weights, players, seed)

    def _vary_together(self, rows: Floats, hashes: Ints, changes: list[Change]) -> Iterator[Floats]:
        own = hashes.sum(axis=1)
        prints = [
            (own - hashes[:, list(columns)].sum(axis=1))[:, None] + self._hash(values, np.array(columns)).sum(axis=-1)
            for columns, values in changes
        ]
        bounds = np.cumsum([0] + [each.size for each in prints])

        def write(wanted: Ints) -> Floats:
            batch = np.empty((len(wanted), self._width))
            cuts = np.searchsorted(wanted, bounds)
            for position in np.flatnonzero(np.diff(cuts)):
                columns, values = changes[position]
                part = slice(cuts[position], cuts[position + 1])
                row, alternative = np.divmod(wanted[part] - bounds[position], values.shape[-2])
                rows.take(row, axis=0, out=batch[part], mode="clip")
                batch[part, list(columns)] = values[alternative] if values.ndim == 2 else values[row, alternative]
            return batch

        predictions = self._predict_distinct(np.concatenate([each.ravel() for each in prints]), write)
        for each, (start, stop) in zip(prints, pairwise(bounds), strict=True):
            yield predictions[start:stop].reshape(*each.shape, predictions.shape[1])

    def _follow(self, rows: Floats, walks: Walks) -> Floats:
        count, players = walks.turns.shape

        def by_player(some: Floats) -> Ints:
            sums = np.zeros((len(some), players), dtype=np.uint64)
            np.add.at(sums.T, walks.owners, self._hash(some, np.arange(self._width)).T)
            return sums

        orders = walks.turns.argsort(axis=1)
        left = by_player(walks.background)[walks.origins[:, None], orders]
        prints = np.empty((len(rows), count, players + 1), dtype=np.uint64)
        prints[:, :, 0] = left.sum(axis=1)
        prints[:, :, 1:] = by_player(rows)[:, orders] - left
        np.cumsum(prints, axis=2, out=prints)
        turns = walks.turns.astype(np.int16)

        def write(wanted: Ints) -> Floats:
            row, walk, step = np.unravel_index(wanted, prints.shape)
            joined = (turns.take(walk, axis=0) < step[:, None].astype(np.int16)).take(walks.owners, axis=1)
            return np.where(joined, rows.take(row, axis=0), walks.background.take(walks.origins[walk], axis=0))

        return self._predict_distinct(prints.ravel(), write).reshape(*prints.shape, -1)

    def _predict_distinct(self, prints: Ints, write: Callable[[Ints], Floats]) -> Floats:
        """A prediction for each fingerprint. `write` builds the rows at some rising positions among them."""
        codes = pd.factorize(prints)[0]
        # Codes count up in order of first appearance.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        batches = [lambda part=part: write(firsts[part]) for part in self._batches(len(firsts))]
        return np.concatenate(self._score(batches)).take(codes, axis=0)

    def _batches(self, rows: int) -> list[slice]:
        """Even cuts that depend on the question alone, since a row's place in its batch can move its last bit."""
        most = max(1, min(BATCH_ROWS, BATCH_CELLS // self._width))
        count = max(1, -(-rows // most), min(4, rows // 4096))
        return [slice(rows * position // count, rows * (position + 1) // count) for position in range(count)]

    def _hash(self, cells: Floats, columns: Ints) -> Ints:
        """64 bits for each cell, by its value and column; 0 in a column that the model does not read."""
        columns = columns.astype(np.int64)
        bits = np.where(np.isnan(cells), np.nan, cells).astype(np.float64, copy=False).view(np.uint64)
        return _scramble(_scramble(bits) + _scramble(columns.view(np.uint64) + np.uint64(1))) * self._read[columns]


def _scramble(bits: Ints) -> Ints:
    """The last step of SplitMix64: one to one, and each bit in moves half the bits out."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
