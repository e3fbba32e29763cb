"""The engine for any model: it writes out the distinct rows that a question needs and has the model predict them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats, Ints
from reportgen.engines.altered import altered, first_places, hashes
from reportgen.engines.base import Change, Engine, Players, Predictor, Shapley, even_parts, in_groups
from reportgen.engines.layout import Passage
from reportgen.engines.shapley import Walks, shapley_by_walks
from reportgen.runtime.scoring import Batch, Scorer, Submit

BATCH_ROWS = 16_384
BATCH_CELLS = 2**21
FEWEST_ROWS, FEWEST_IN_BULK = 1024, 4096
"""In a batch that is cut only to be shared among cores."""
ROWS_AT_ONCE = 2**20
"""Changes are planned together until they make this many rows."""

Known = tuple[Ints, Floats]
"""Fingerprints of rows that were predicted already, and their predictions."""


class BatchedEngine(Engine):
    name = "batched"

    def __init__(self, predictor: Predictor, score: Scorer, in_bulk: Sequence[Floats] = ()) -> None:
        """The tables `in_bulk` are cut into fewer batches."""
        self._columns, self._score = tuple(dict.fromkeys(predictor.columns)), score
        self._width, self._in_bulk = len(predictor.level_counts), in_bulk
        self._read = np.isin(np.arange(self._width), predictor.columns)
        self._begun: dict[int, tuple[Floats, list[Future[Floats]]]] = {}  # Holding rows keeps their id from reuse.

    def predict(self, rows: Floats) -> Floats:
        if begun := self._begun.pop(id(rows), None):
            return np.concatenate([each.result() for each in begun[1]])
        return self._score(self._cut(rows))

    @contextmanager
    def predicting(self, tables: Sequence[Floats], submit: Submit) -> Iterator[None]:
        """Other threads predict these during the block. Each answer, or error, then waits for its call of `predict`."""
        begun = [(rows, [submit(partial(self._score, [batch])) for batch in self._cut(rows)]) for rows in tables]
        yield
        wait([future for _, futures in begun for future in futures])
        self._begun |= {id(each[0]): each for each in begun}

    def vary(self, rows: Floats, changes: Sequence[Change], unchanged: Floats | None = None) -> Iterator[Floats]:
        """`unchanged` are the rows' own predictions, where the caller has them."""
        rows = np.ascontiguousarray(rows, dtype=np.float64)
        cells, groups = self._hash(rows), list(in_groups(changes, ROWS_AT_ONCE // len(rows)))
        own = cells.sum(axis=1)
        if unchanged is None and len(groups) > 1:
            # Any group may leave a row as it is, and all must then give the same bits for it.
            unchanged = self._predict_distinct(own, rows.__getitem__)
        known = None if unchanged is None else (own, unchanged)
        for group in groups:
            prints = [
                (own - cells[:, list(columns)].sum(axis=1))[:, None] + self._hash(values, columns).sum(axis=-1)
                for columns, values in group
            ]
            bounds, every = np.cumsum([each.size for each in prints]), np.concatenate([each.ravel() for each in prints])
            predictions = self._predict_distinct(every, partial(altered, rows, group), known)
            for each, found in zip(prints, np.split(predictions, bounds[:-1]), strict=True):
                yield found.reshape(*each.shape, predictions.shape[1])

    def shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        ends = np.concatenate([rows, background])
        prints = self._hash(ends).sum(axis=1)
        follow = partial(self.follow, known=(prints, self._predict_distinct(prints, ends.__getitem__)))
        return shapley_by_walks(follow, self._columns, rows, background, weights, players, seed)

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
            batch = _blended(walks.background.take(walks.starts[walk], axis=0), rows.take(row, axis=0), joined)
            for (part, places, stages), values in zip(passages, mixed, strict=True):
                batch[:, part.inputs] = values[places[row, walk, stages[walk, step]]]
            return batch

        return self._predict_distinct(prints.ravel(), write, known).reshape(*prints.shape, -1)

    def _predict_distinct(self, prints: Ints, write: Callable[[Ints], Floats], known: Known | None = None) -> Floats:
        """A prediction for each fingerprint. `write` builds the rows at some rising positions among them."""
        given = len(known[0]) if known else 0
        codes = pd.factorize(np.concatenate([known[0], prints]) if known else prints)[0]
        firsts = first_places(codes)
        old, new = np.split(firsts, [firsts.searchsorted(given)])
        found, new = [known[1][old]] if known else [], new - given
        if len(new):
            found.append(self._score([partial(write, new[part]) for part in self._batches(len(new))]))
        return np.concatenate(found).take(codes[given:], axis=0)

    def _cut(self, rows: Floats) -> list[Batch]:
        fewest = FEWEST_IN_BULK if any(rows is each for each in self._in_bulk) else FEWEST_ROWS
        return [partial(rows.__getitem__, part) for part in self._batches(len(rows), fewest)]

    def _batches(self, rows: int, fewest: int = FEWEST_ROWS) -> list[slice]:
        """Even cuts that depend on the question alone, since a row's place in its batch can move its last bit."""
        most = max(1, min(BATCH_ROWS, BATCH_CELLS // self._width))
        return even_parts(rows, max(1, -(-rows // most), min(4, rows // fewest)))

    def _hash(self, cells: Floats, columns: Sequence[int] | None = None) -> Ints:
        """0 in a column that the model does not read."""
        places = np.array(range(self._width) if columns is None else columns, dtype=np.int64)
        return hashes(np.where(np.isnan(cells), np.nan, cells), places) * self._read[places]


def _blended(first: Floats, second: Floats, from_second: Flags) -> Floats:
    """It overwrites both. `np.where` would branch on each flag, which the processor cannot guess."""
    kept, other = (each.astype(np.float64, copy=False).view(np.uint64) for each in (first, second))
    other ^= kept
    other *= from_second
    kept ^= other
    return kept.view(np.float64)
