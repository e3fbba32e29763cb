"""The engine for a model that is a function of its members' answers, each of which has an engine of its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change, Engine, Players, Shapley, even_parts, in_groups
from reportgen.engines.shapley import Walks, shapley_by_walks
from reportgen.runtime.pickling import single_threaded

ANSWERS_AT_ONCE = 2**22
COMBINED_ROWS = 2**14
"""Enough to repay the library's checks, and few enough for its many passes to stay in the processor's cache."""


@dataclass(eq=False)
class CompositeEngine(Engine):
    plain: Engine
    """Plain predictions come from the model itself."""
    read: Sequence[int]
    members: Sequence[Engine]
    places: Sequence[Ints]
    """For each member, where its outputs lie among the answers that are combined."""
    share: Callable[[Callable[[Any], Floats], Sequence[Any]], Iterable[Floats]]
    """A `map`, over threads if the model allows that."""
    combine: Callable[[Floats], Floats]
    is_linear: bool
    coarse: bool = False

    name = "composite"

    @property
    def corrections(self) -> int:
        return sum(member.corrections for member in self.members)

    @property
    def cells_per_row(self) -> int:
        return max(member.cells_per_row for member in self.members)

    @property
    def has_link(self) -> bool | None:
        return False if self._adds_raw_scores else None

    def predict(self, rows: Floats) -> Floats:
        return self.plain.predict(rows)

    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        for group in in_groups(changes, ANSWERS_AT_ONCE // (len(rows) * self._width)):
            bounds = np.cumsum([0] + [change.alternatives for change in group])
            found = np.concatenate([self._vary(rows, part, group) for part in self._parts(len(rows), bounds[-1])])
            yield from (found[:, start:stop] for start, stop in pairwise(bounds))

    def average(self, rows: Floats, weights: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        if not self.is_linear or not changes:
            return super().average(rows, weights, changes)
        means = self._combined([np.concatenate(list(each.average(rows, weights, changes))) for each in self.members])
        return iter(np.split(means, np.cumsum([change.alternatives for change in changes])[:-1]))

    def follow(self, rows: Floats, walks: Walks) -> Floats:
        parts = self._parts(len(walks.starts), len(rows) * (walks.turns.shape[1] + 1))
        shorter = (walks._replace(starts=walks.starts[part], turns=walks.turns[part]) for part in parts)
        found = [self._combined([member.follow(rows, some) for member in self.members]) for some in shorter]
        return np.concatenate(found, axis=1)

    def shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        if self._adds_raw_scores:
            found = [member.shapley(rows, background, weights, players, seed) for member in self.members]
            if all(errors is None for _, errors in found):
                constant = self._combined([np.zeros_like(values[:1, :1]) for values, _ in found])
                return Shapley(self._combined([values for values, _ in found]) - constant, None)
        return shapley_by_walks(self.follow, self.read, rows, background, weights, players, seed)

    @property
    def _adds_raw_scores(self) -> bool:
        return self.is_linear and all(member.has_link is False for member in self.members)

    @property
    def _width(self) -> int:
        return sum(map(len, self.places))

    def _parts(self, count: int, cost: int) -> list[slice]:
        return even_parts(count, min(count, -(-count * cost * self._width // ANSWERS_AT_ONCE)))

    def _vary(self, rows: Floats, part: slice, changes: list[Change]) -> Floats:
        narrowed = [change.of_rows(part) for change in changes]
        return self._combined([np.concatenate(list(each.vary(rows[part], narrowed)), axis=1) for each in self.members])

    def _combined(self, answers: list[Floats]) -> Floats:
        shape = answers[0].shape[:-1]
        together = np.empty((self._width, *shape))
        for places, answer in zip(self.places, answers, strict=True):
            together[places] = np.moveaxis(answer, -1, 0)
        table = together.reshape(self._width, -1).T

        def combine(part: slice) -> Floats:
            with single_threaded():
                return self.combine(table[part])

        found = self.share(combine, even_parts(len(table), -(-len(table) // COMBINED_ROWS)))
        return np.concatenate(list(found)).reshape(*shape, -1)
