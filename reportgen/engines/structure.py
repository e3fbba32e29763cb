"""The forms in which a predictor hands its model's structure to the fast engines, whichever library made it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.engines.base import Composition, Predictor
from reportgen.engines.links import Link

SAMPLE_ROWS = 200

InputLevels = Mapping[int, Sequence[Any] | Callable[[Any], Floats]]
"""For each input that the model itself turns into codes, the values that get the codes from 0, or its own coding."""
EMPTY_SLOT = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Tree:
    """A tree as a reader hands it over. Each array has an entry for each node, and the root is first."""

    inputs: Ints
    left: Ints
    """Negative at a leaf."""
    right: Ints
    thresholds: Floats
    """A number above the threshold goes right."""
    missing_go_right: Flags
    values: Floats
    """Shaped (nodes, scores): what a leaf adds to the raw scores from `output` on."""
    output: int = 0
    sets: Mapping[int, Ints] = field(default_factory=dict)
    """For each node that splits on levels, the codes that go right."""

    def mirrored_at_sets(self) -> "Tree":
        """The same tree, for a library whose sets hold the levels that go left."""
        if not self.sets:
            return self
        turn = np.isin(np.arange(len(self.left)), list(self.sets))
        left, right = np.where(turn, self.right, self.left), np.where(turn, self.left, self.right)
        return replace(self, left=left, right=right, missing_go_right=self.missing_go_right ^ turn)


class Lookup(NamedTuple):
    """Numbers that symmetric trees read from a hash table, under a key that combines several inputs."""

    parts: Ints
    """For each part of the key: a reading that is a whole number, a low bound and a high one.

    The part is whether the reading is above the one and at most the other. With equal bounds it is the reading itself.
    """
    factors: Ints
    """The key is the sum of each part times its factor, in 64 bits."""
    keys: Ints
    """A key lies at the slot that its low bits give, or later but before the next EMPTY_SLOT."""
    values: Floats
    """Shaped (slots, numbers). An empty slot has those of a key that is not there."""


class Symmetric(NamedTuple):
    """Trees with one test for each depth. The tests, and the leaves, are listed tree after tree."""

    depths: Ints
    inputs: Ints
    """A reading, none of which is ever missing; and beyond those, the numbers of each lookup in turn."""
    thresholds: Floats
    """A number above the threshold sets a bit of the leaf's place. A tree's first test has the lowest."""
    leaves: Floats
    lookups: Sequence[Lookup] = ()


@dataclass(frozen=True)
class Ensemble:
    """A library's model: raw scores are `base` plus a leaf from each tree."""

    trees: Sequence[Tree]
    base: Floats
    link: Link | None = None
    levels: InputLevels = field(default_factory=dict)
    see: Callable[[Floats, int], Floats] = lambda values, _: values
    """From an input's values and its position to the numbers that the library compares."""
    absent: float = 0.0
    """What a cell that a sparse matrix leaves out counts as."""
    coarse: bool = False
    """The library sums its leaves in float32."""
    sources: Sequence[int] = ()
    """Where the trees test readings, which `see` makes of single inputs: the input behind each."""
    symmetric: Symmetric | None = None
    """In place of `trees`."""
    divisor: int = 1
    """Of the sum of `trees`. Votes are counted before they are divided, so a share has the library's very bits."""


class Linear(NamedTuple):
    coefficients: Floats
    """Shaped (raw scores, inputs)."""
    intercept: Floats
    link: Link | None


class Dense(NamedTuple):
    """A model that begins with sums over all its inputs. Any thread may call its functions."""

    scores: Callable[[Floats], Floats]
    """From inputs to raw scores, shaped (rows, scores)."""
    crossed: Callable[[Floats, Ints, Floats], Floats] | None
    """The same with each of some values in some columns, shaped (rows, values, scores), where that is quicker."""
    link: Link | None
    coarse: bool
    is_quick: bool = False
    """The library's own arithmetic is about as quick, so all that is gained is in sparing its steps."""


@dataclass(frozen=True, eq=False)
class Chain:
    """A predictor taken apart into its last model and the steps before that, which are called and never imitated."""

    predictor: Predictor
    rows: Floats
    """The real ones."""
    model: Any
    table: Callable[[Floats], Any]
    """From rows to what `model` receives."""
    sources: Sequence[tuple[int, ...]] | None
    """For each column of that table, the features from which it is made. None where that is learnt by trying."""
    inverses: Sequence[Callable[[Floats], Floats]]
    """What undoes each transform of the target, innermost first."""
    read_trees: Callable[["Chain"], Ensemble] | None
    read_linear: Callable[[Any], Linear] | None
    read_members: Callable[["Chain"], Composition] | None = None
    read_dense: Callable[["Chain"], Dense] | None = None
    shared: dict[Any, Any] = field(default_factory=dict)
    """What was learnt of the steps, for the chains that have the same."""

    def on_target_scale(self, predictions: Floats) -> Floats:
        for inverse in self.inverses:
            predictions = np.asarray(inverse(predictions.reshape(-1, 1)), dtype=float).reshape(predictions.shape)
        return predictions

    @cached_property
    def sample(self) -> Floats:
        return evenly_spaced(self.rows, SAMPLE_ROWS)

    def behind(self, parent: "Chain") -> "Chain":
        """For the chain of a member that is given the table of `parent`, or something made of it."""
        return replace(self, sources=parent.sources if self.table is parent.table else None, shared=parent.shared)


def evenly_spaced(rows: Floats, most: int) -> Floats:
    """So many rows from the first to the last, or all."""
    return np.ascontiguousarray(rows[np.linspace(0, len(rows) - 1, min(len(rows), most), dtype=int)], dtype=np.float64)


def in_float32(values: Floats, _: int = 0) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def declared_levels(table: Any) -> InputLevels:
    """The levels of a frame's categorical columns, by position."""
    dtypes = table.dtypes if hasattr(table, "iloc") else ()
    return {position: kind.categories for position, kind in enumerate(dtypes) if kind.name == "category"}


def codes_in(words: Ints) -> Ints:
    """The codes in a set that is stored as 32-bit words."""
    return np.flatnonzero(np.unpackbits(np.ascontiguousarray(words, dtype="<u4").view(np.uint8), bitorder="little"))
