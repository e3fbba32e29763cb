"""A question about features, restated in the inputs of the model at the end of the steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change
from reportgen.engines.dependence import Table
from reportgen.engines.shapley import RowLike


class Part(NamedTuple):
    """The inputs that depend on the same features, with the values that one question gives them."""

    features: tuple[int, ...]
    inputs: Ints
    cells: Floats
    """Shaped (values, features): what each row of `values` was made from."""
    values: Table
    """Shaped (values, inputs)."""
    own: Ints
    """For each row as it is, its place among the values."""

    def dense(self) -> Floats:
        return self.values.toarray() if sparse.issparse(self.values) else self.values


class Layout(NamedTuple):
    parts: list[Part]
    moves: list[dict[int, Ints]]
    """For each change, by the position of each part that it touches, places among that part's values.

    They are shaped (alternatives,) where all rows get the same ones, else (rows, alternatives).
    """
    alternatives: list[int]

    @staticmethod
    def of(changes: Sequence[Change]) -> "Layout":
        """With no parts yet."""
        return Layout([], [{} for _ in changes], [change.alternatives for change in changes])

    def table(self) -> Floats:
        """The inputs for the rows as they are."""
        table = np.empty((len(self.parts[0].own), sum(len(part.inputs) for part in self.parts)))
        for part in self.parts:
            table[:, part.inputs] = part.dense()[part.own]
        return table

    def changes(self) -> Iterator[Change]:
        """The changes, with inputs for columns."""
        values = [part.dense() for part in self.parts]
        for move, count in zip(self.moves, self.alternatives, strict=True):
            shape = np.broadcast_shapes((count,), *(places.shape for places in move.values()))
            written = [values[at][np.broadcast_to(places, shape)] for at, places in move.items()]
            inputs = tuple(each for at in move for each in self.parts[at].inputs.tolist())
            yield Change(inputs, np.concatenate([np.empty((*shape, 0)), *written], axis=-1))


class Passage(NamedTuple):
    """A part of several features along some walks, where it changes each time one of them joins."""

    part: Part
    places: Ints
    """Shaped (rows, walks, features + 1): among the part's values, at each stage."""
    stages: Ints
    """Shaped (walks, players + 1): the stage at each step."""

    def at_each_step(self, values: RowLike) -> RowLike:
        """From something for each of the part's values to that at every step, shaped (rows, walks, steps, ...)."""
        return values[self.places][:, np.arange(len(self.stages))[:, None], self.stages]


def by_sources(sources: Sequence[tuple[int, ...]], features: Sequence[int]) -> dict[tuple[int, ...], Ints]:
    """The inputs of each part. Each of `features` has one to itself, even if that is empty."""
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list, {(feature,): [] for feature in features})
    for position, each in enumerate(sources):
        groups[each].append(position)
    return {each: np.array(inputs, dtype=np.int64) for each, inputs in groups.items()}
