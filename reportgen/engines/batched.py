"""The engine for any model: it writes out the rows that a question needs and has the model predict them.

Before a row is written it is known by a fingerprint, the sum of a hash of each cell that the model reads. Changing
cells changes the sum by their hashes alone, so repeats are found without building a row.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change, Engine, Players, Predictor, Shapley, even_parts, in_groups
from reportgen.engines.layout import Passage
from reportgen.engines.shapley import Walks, shapley_by_walks
from reportgen.runtime.scoring import Scorer

BATCH_ROWS = 16_384
BATCH_CELLS = 2**21
ROWS_AT_ONCE = 2**20
"""Changes are planned together until they make this many rows."""

Known = tuple[Ints, Floats]
"""Fingerprints of rows that were predicted already, and their predictions."""


class BatchedEngine(Engine):
    name = "batched"

    def __init__(self, predictor: Predictor, score: Scorer) -> None:
        self._columns, self._score = tuple(dict.fromkeys(predictor.columns)), score
        self._width = len(predictor.level_counts)
        self._read = np.isin(np.arange(self._width), predictor.columns)

    def predict(self, rows: Floats) -> Floats:
        return self._score([partial(rows.__getitem__, part) for part in self._batches(len(rows))])

    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        rows = np.ascontiguousarray(rows, dtype=np.float64)
        hashes = self._hash(rows)
        groups = list(in_groups(changes, ROWS_AT_ONCE // len(rows)))
        known = None
        if len(groups) > 1:
            # Any group may leave a row as it is, and all must then give the same bits for it.
            own = hashes.sum(axis=1)
            known = own, self._predict_distinct(own, rows.__getitem__)
        for group in groups:
            yield from self._vary_together(rows, hashes, group, known)

    def shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        ends = np.concatenate([rows, background])
        prints = self._hash(ends).sum(axis=1)
        follow = partial(self.follow, known=(prints, self._predict_distinct(prints, ends.__getitem__)))
        return shapley_by_walks(follow, self._columns, rows, background, weights, players, seed)

    def _vary_together(
        self, rows: Floats, hashes: Ints, changes: list[Change], known: Known | None
    ) -> Iterator[Floats]:
        own = hashes.sum(axis=1)
        prints = [
            (own - hashes[:, list(columns)].sum(axis=1))[:, None] + self._hash(values, columns).sum(axis=-1)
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
                rows.take(row, axis=0, out=batch[part], mode="clip")  # The default mode writes through a buffer.
                batch[part, list(columns)] = values[alternative] if values.ndim == 2 else values[row, alternative]
            return batch

        predictions = self._predict_distinct(np.concatenate([each.ravel() for each in prints]), write, known)
        for each, (start, stop) in zip(prints, pairwise(bounds), strict=True):
            yield predictions[start:stop].reshape(*each.shape, predictions.shape[1])

    def follow(
        self, rows: Floats, walks: Walks, known: Known | None = None, passages: Sequence[Passage] = ()
    ) -> Floats:
        """The columns of `passages` take their values from those, and must be alike in all the rows."""
        prints = walks.running_sums(self._hash(rows), self._hash(walks.background))
        turns, mixed = walks.turns[:, walks.owners].astype(np.int16), [each.part.dense() for each in passages]
        for passage, values in zip(passages, mixed, strict=True):
            prints += passage.at_each_step(self._hash(values, passage.part.inputs.tolist()).sum(axis=1))

        def write(wanted: Ints) -> Floats:
            row, walk, step = np.unravel_index(wanted, prints.shape)
            joined = turns.take(walk, axis=0) < step[:, None].astype(np.int16)
            batch = np.where(joined, rows.take(row, axis=0), walks.background.take(walks.starts[walk], axis=0))
            for (part, places, stages), values in zip(passages, mixed, strict=True):
                batch[:, part.inputs] = values[places[row, walk, stages[walk, step]]]
            return batch

        return self._predict_distinct(prints.ravel(), write, known).reshape(*prints.shape, -1)

    def _predict_distinct(self, prints: Ints, write: Callable[[Ints], Floats], known: Known | None = None) -> Floats:
        """A prediction for each fingerprint. `write` builds the rows at some rising positions among them."""
        given = len(known[0]) if known else 0
        codes = pd.factorize(np.concatenate([known[0], prints]) if known else prints)[0]
        # Codes count up in order of first appearance.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        new = firsts[firsts >= given] - given
        found = [known[1][firsts[firsts < given]]] if known else []
        if len(new):
            found.append(self._score([partial(write, new[part]) for part in self._batches(len(new))]))
        return np.concatenate(found).take(codes[given:], axis=0)

    def _batches(self, rows: int) -> list[slice]:
        """Even cuts that depend on the question alone, since a row's place in its batch can move its last bit."""
        most = max(1, min(BATCH_ROWS, BATCH_CELLS // self._width))
        return even_parts(rows, max(1, -(-rows // most), min(4, rows // 2048)))

    def _hash(self, cells: Floats, columns: Sequence[int] | None = None) -> Ints:
        """64 bits for each cell, by its value and column; 0 in a column that the model does not read."""
        places = np.array(range(self._width) if columns is None else columns, dtype=np.uint64)
        bits = np.where(np.isnan(cells), np.nan, cells).astype(np.float64, copy=False).view(np.uint64)
        return _scramble(_scramble(bits) + _scramble(places + np.uint64(1))) * self._read[places]


def _scramble(bits: Ints) -> Ints:
    """One to one, and each bit in moves half the bits out."""
    return pd.util.hash_array(bits.ravel()).reshape(bits.shape)
