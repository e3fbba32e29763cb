"""The engine for a model that is a function of its members' answers, each of which has an engine of its own."""

import threading
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Composition, Engine, Players, Predictor, Shapley, even_parts, in_groups
from reportgen.engines.shapley import Walks, shapley_by_walks
from reportgen.engines.structure import Chain
from reportgen.runtime.pickling import predict_single_threaded, single_threaded

ANSWERS_AT_ONCE = 2**22
KEPT_CELLS = 2**22
COMBINED_AT_ONCE = 2**17
"""The library's arithmetic makes many passes over the answers, so they should fit the processor's cache."""


@dataclass(eq=False)
class CompositeEngine(Engine):
    plain: Engine
    """Plain predictions come from the model itself."""
    read: Sequence[int]
    members: Sequence[Engine]
    places: Sequence[Sequence[int]]
    """For each member, where its outputs lie among the answers that are combined."""
    combine: Callable[[Floats], Floats]
    is_linear: bool
    coarse: bool

    name = "composite"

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
        with single_threaded():
            found = [self.combine(table[part]) for part in even_parts(len(table), -(-table.size // COMBINED_AT_ONCE))]
        return np.concatenate(found).reshape(*shape, -1)


class _SharedTable:
    """The steps before the members. They send the same rows one after another, so the latest tables are kept."""

    def __init__(self, make: Callable[[Floats], Any]) -> None:
        self._make, self._lock = make, threading.Lock()
        self._kept: dict[bytes, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _SharedTable, (self._make,)

    def __call__(self, rows: Floats) -> Any:
        if (table := self._kept.get(key := rows.tobytes())) is None:
            table = self._make(rows)
            with self._lock:
                while sum(len(each) // 8 + np.size(kept) for each, kept in self._kept.items()) > KEPT_CELLS:
                    del self._kept[next(iter(self._kept))]
                self._kept[key] = table
        return deepcopy(table)  # A member's own steps may write into it.


def flattened(chain: Chain) -> tuple[Composition, list[Chain | None], list[list[int]]]:
    """The model as a function of members that have none of their own; their chains; and where their outputs lie."""
    assert chain.read_members
    read, chain = chain.read_members, chain if chain.sources else replace(chain, table=_SharedTable(chain.table))
    outer = read(chain)
    members: list[Predictor] = []
    chains: list[Chain | None] = []
    spans: list[list[int]] = []
    nested: list[tuple[slice, Composition | None]] = []
    for member in outer.members:
        own, start = member.take_apart(chain.rows), spans[-1][-1] + 1 if spans else 0
        own = own and own.behind(chain)
        if own and own.read_members and not (own.read_trees or own.read_linear):
            inner, its_chains, its_spans = flattened(own)
        else:
            inner, its_chains = None, [own]
            its_spans = [list(range(predict_single_threaded(member, chain.sample[:2]).shape[1]))]
        members += inner.members if inner else [member]
        chains += its_chains
        spans += [[start + output for output in span] for span in its_spans]
        nested.append((slice(start, spans[-1][-1] + 1), inner))
    every = [outer, *(inner for _, inner in nested if inner)]

    def combine(answers: Floats) -> Floats:
        if len(every) > 1:
            answers = np.hstack([inner.combine(answers[:, at]) if inner else answers[:, at] for at, inner in nested])
        return chain.on_target_scale(outer.combine(answers))

    is_linear = all(each.is_linear for each in every) and not chain.inverses
    return Composition(members, combine, is_linear, any(each.coarse for each in every)), chains, spans


def side_by_side(members: Sequence[Predictor], rows: Floats) -> Floats:
    return np.hstack([member(rows) for member in members])
