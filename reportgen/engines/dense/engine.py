"""Questions are restated in the last model's inputs, where lean arithmetic answers them in place of `predict`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress, islice

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change, Engine, Players, Predictor, Shapley, Unsuited, even_parts, pieces
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.dense.layers import written_out
from reportgen.engines.inputs import Refused
from reportgen.engines.links import of_classes
from reportgen.engines.shapley import Walks, shapley_by_walks
from reportgen.engines.structural import StructuralEngine
from reportgen.engines.structure import Chain, Dense
from reportgen.runtime.scoring import Batch
from reportgen.runtime.workers import Workers

MOST_INPUTS = 512
"""More come from text or from thousands of levels, and the library keeps those sparse."""
CELLS_AT_ONCE = 2**22
FEWEST_CROSSED = 4
"""Fewer values do not repay summing each row's other inputs apart."""
CROSSED_ROWS = 128


class DenseEngine(StructuralEngine):
    name = "dense"

    def __init__(self, chain: Chain, plain: Engine, model: Dense, workers: Workers) -> None:
        super().__init__(chain, plain, None, {})
        if (width := len(self._inputs.sources)) > MOST_INPUTS:
            raise Unsuited(f"the model has more than {MOST_INPUTS} inputs")
        self._model, self._workers, self.coarse = model, workers, model.coarse
        last = Predictor(chain.predictor.name, None, tuple(range(width)), (0,) * width, np.asarray, model.scores)
        self._last, self._whole = BatchedEngine(last, self._score), None
        # Where nearly every altered row must pass the steps, as with principal components, laying out saves nothing.
        if self._inputs.is_widely_mixed and not model.is_quick:
            self._whole = BatchedEngine(chain.predictor, self._score_behind_steps)

    @property
    def has_link(self) -> None:
        """What comes before such a model's link is no sum of effects."""

    @property
    def _prefers_batches(self) -> bool:
        return self._model.is_quick and self._inputs.is_widely_mixed

    def _vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        if self._whole:
            yield from self._whole.vary(rows, changes)
            return
        layout = self._lay_out(rows, changes)
        table, group, cells = layout.table(), [], 0
        own = self._last.predict(table)
        for change in layout.changes():
            group.append(change)
            if (cells := cells + change.values.size + len(rows) * change.alternatives * own.shape[1]) > CELLS_AT_ONCE:
                yield from self._vary_together(table, own, group)
                group, cells = [], 0
        yield from self._vary_together(table, own, group)

    def _vary_together(self, table: Floats, own: Floats, changes: list[Change]) -> Iterator[Floats]:
        """Values that all rows share are crossed with them. Other altered rows are written out."""
        shared = [
            len(values) if columns and values.ndim == 2 and self._model.crossed else 0 for columns, values in changes
        ]
        are_crossed = np.array(shared) >= FEWEST_CROSSED
        crossed = self._cross(table, list(compress(changes, are_crossed)))
        written = self._last.vary(table, list(compress(changes, ~are_crossed)), own)
        for (columns, values), is_crossed in zip(changes, are_crossed, strict=True):
            # Sums round by their order, and a row that a change leaves alone must keep its answer to the last bit.
            is_alone = (values == table[:, None, columns]).all(axis=2, keepdims=True)
            yield self._finish(np.where(is_alone, own[:, None], next(crossed if is_crossed else written)))

    def _cross(self, table: Floats, changes: list[Change]) -> Iterator[Floats]:
        def cross(task: tuple[slice, Ints, Floats]) -> Floats:
            assert self._model.crossed
            return self._linked(self._model.crossed(table[task[0]], *task[1:]))

        parts = even_parts(len(table), -(-len(table) // CROSSED_ROWS))
        distinct = [(np.array(columns), *np.unique(values, axis=0, return_inverse=True)) for columns, values in changes]
        found = iter(self._workers.map(cross, [(part, *each[:2]) for each in distinct for part in parts]))
        for _, _, places in distinct:
            yield np.concatenate(list(islice(found, len(parts))))[:, places.ravel()]

    def _shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        if self._whole:
            return self._whole.shapley(rows, background, weights, players, seed)
        read = sorted({feature for each in self._inputs.sources for feature in each})
        return shapley_by_walks(self._follow, read, rows, background, weights, players, seed)

    def _follow(self, rows: Floats, walks: Walks) -> Floats:
        """An input of one feature joins when that does. Those of several come from the steps."""
        if self._whole:
            return self._whole.follow(rows, walks)
        table, background = np.split(self._lay_out(np.concatenate([rows, walks.background])).table(), [len(rows)])
        passages = self._along(rows, walks)
        for each in passages:
            table[:, each.part.inputs] = background[:, each.part.inputs] = 0
        owners = walks.owners[[each[0] if each else 0 for each in self._inputs.sources]]
        return self._finish(
            self._last.follow(table, walks._replace(background=background, owners=owners), passages=passages)
        )

    def _score(self, batches: Sequence[Batch]) -> Floats:
        return np.concatenate(self._workers.map(lambda batch: self._linked(self._model.scores(batch())), batches))

    def _score_behind_steps(self, batches: Sequence[Batch]) -> Floats:
        """The steps may be a user's own, so they run on this thread."""

        def transformed(rows: Floats) -> Batch:
            with suppress(Exception):  # A step may refuse a value with any error.
                if np.isfinite(inputs := written_out(self._chain.table(rows))).all():
                    return inputs.view
            self._plain.predict(rows)  # The model words the refusal.
            raise Refused

        turns = pieces(len(batches), 2 * self._workers.jobs)
        found = [self._score([transformed(batch()) for batch in batches[turn]]) for turn in turns]
        return self._finish(np.concatenate(found))

    def _linked(self, raw: Floats) -> Floats:
        """On the workers, and once for each distinct row, since coupling many classes can cost more than the kernel."""
        link, classes = self._model.link, self._chain.predictor.classes
        predictions = link(raw) if link else raw
        return of_classes(predictions, classes) if link and classes else predictions
