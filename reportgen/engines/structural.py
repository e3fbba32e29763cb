"""What the engines that read a model's parameters share: its inputs, its refusals and its link."""

import itertools
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Engine, Players, Shapley, Unsuited, in_groups
from reportgen.engines.inputs import Refused
from reportgen.engines.layout import Layout, Part, Passage
from reportgen.engines.learning import Relearnt, fingerprints, inputs_of
from reportgen.engines.links import Link, logistic, of_classes, one_against_rest, sigmoid, softmax
from reportgen.engines.shapley import Walks
from reportgen.engines.structure import Chain, InputLevels

T = TypeVar("T")

MOST_MIXES = 10
"""With more sets of mixed features than this for each feature, batches are quicker."""
MIXED_ROWS_AT_ONCE = 2**21
"""Where steps mix features, changes are laid out together until they make this many rows."""


class StructuralEngine(Engine):
    """Explains from the model's parameters. Plain predictions still come from the model, so metrics are its own.

    A question is answered again if it shows a new dependence in the steps, and by the model if it cannot be laid out.
    """

    def __init__(
        self, chain: Chain, plain: Engine, link: Link | None, levels: InputLevels, absent: float = 0.0
    ) -> None:
        self._chain, self._plain, self._inputs = chain, plain, inputs_of(chain, levels, absent)
        self._link, self._classes = link, chain.predictor.classes if link else ()
        self._predicts_raw = link is None and not chain.inverses
        self._accepted: set[tuple[tuple[int, ...], int]] = set()

    @property
    def corrections(self) -> int:
        return sum(map(len, self._inputs.sources)) + bool(self._inputs.fault)

    @property
    def cells_per_row(self) -> int:
        return sum(len(each) or 1 for each in self._inputs.sources)

    @property
    def has_link(self) -> bool | None:
        if self._predicts_raw:
            return False
        return self._link in (sigmoid, logistic, softmax, one_against_rest, np.exp) or None

    def predict(self, rows: Floats) -> Floats:
        return self._plain.predict(rows)

    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        return self._each(partial(self._vary, rows), partial(self._plain.vary, rows), len(rows), changes)

    def average(self, rows: Floats, weights: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        own, plain = partial(self._average, rows, weights), partial(self._plain.average, rows, weights)
        return self._each(own, plain, len(rows), changes)

    def follow(self, rows: Floats, walks: Walks) -> Floats:
        return self._surely(partial(self._follow, rows, walks), partial(self._plain.follow, rows, walks))

    def shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        game = rows, background, weights, players, seed
        return self._surely(partial(self._shapley, *game), partial(self._plain.shapley, *game))

    @abstractmethod
    def _vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]: ...

    def _average(self, rows: Floats, weights: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        return super().average(rows, weights, changes)

    def _follow(self, rows: Floats, walks: Walks) -> Floats:
        return super().follow(rows, walks)

    @abstractmethod
    def _shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley: ...

    def _surely(self, own: Callable[[], T], plain: Callable[[], T]) -> T:
        while not (reason := self.note or self._inputs.fault):
            try:
                return own()
            except Relearnt:
                continue
            except Refused:
                break
            except Unsuited as error:
                self.note = str(error)
        self.note = reason
        return plain()

    def _each(
        self,
        own: Callable[[Sequence[Change]], Iterator[Floats]],
        plain: Callable[[Sequence[Change]], Iterator[Floats]],
        rows: int,
        changes: Sequence[Change],
    ) -> Iterator[Floats]:
        """The same for changes, whose answers are made one at a time."""

        def begun(answer: Callable[[Sequence[Change]], Iterator[Floats]], some: Sequence[Change]) -> Iterator[Floats]:
            answers = answer(some)
            return itertools.chain([next(answers)], answers)

        most = MIXED_ROWS_AT_ONCE // (rows * len(self._inputs.mixes)) if self._inputs.mixes else sys.maxsize
        for group in in_groups(changes, most):
            yield from self._surely(partial(begun, own, group), partial(plain, group))

    def _finish(self, raw: Floats) -> Floats:
        """From raw scores to the report's scale."""
        predictions = raw if self._link is None else self._link(raw)
        return self._chain.on_target_scale(of_classes(predictions, self._classes) if self._classes else predictions)

    @property
    def _prefers_batches(self) -> bool:
        return self._inputs.mixes_per_feature > MOST_MIXES

    def _lay_out(self, rows: Floats, changes: Sequence[Change] = ()) -> Layout:
        """To be called before the first answer is given."""
        if self._prefers_batches:
            raise Unsuited("its steps mix so many features that batches are quicker")
        layout = self._inputs.lay_out(np.asarray(rows, dtype=np.float64), changes)
        self._ask_about(rows[0], layout.parts)
        return layout

    def _along(self, rows: Floats, walks: Walks, mixes: Sequence[tuple[int, ...]] | None = None) -> list[Passage]:
        """For the parts of several features, or for some of those."""
        passages = self._inputs.along(rows, walks, self._inputs.mixes if mixes is None else mixes)
        self._ask_about(rows[0], [each.part for each in passages])
        return passages

    def _ask_about(self, row: Floats, parts: Sequence[Part]) -> None:
        """Show the model each new value that reaches it as a missing value or an overflow, so that it may refuse."""
        asked, keys = [], set()
        for features, _, cells, values, _ in parts:
            is_sparse = sparse.issparse(values)
            if not (odd := ~(np.abs(values.data if is_sparse else values) <= np.finfo(np.float32).max)).any():
                continue
            places = np.unique(values.indices[odd]) if is_sparse else np.flatnonzero(odd.any(axis=1))
            # An unknown level and a missing one look the same here, and not to the model.
            marks = cells[places] if is_sparse or len(features) == 1 else np.where(odd, values, 0)[places]
            for mark, first in zip(*np.unique(fingerprints(marks), return_index=True), strict=True):
                if (features, mark) not in self._accepted:
                    keys.add((features, mark))
                    asked.append(row.astype(np.float64))
                    asked[-1][list(features)] = cells[places[first]]
        if asked:
            try:
                self._plain.predict(np.array(asked))
            except Exception as error:  # A model may refuse a value with any error.
                raise Refused from error
            self._accepted |= keys
