"""An ensemble's trees as the flat arrays that the kernels walk.

Inputs become int32 codes, so that every split is the same test: a row goes right if `code & keep > cut`. A number's
code is its rank among the thresholds on its input, and a missing value's is one high bit that a split keeps if those
go right. A level's code has a bit for each of up to 31 sets.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from reportgen.arrays import Flags, Floats, Ints
from reportgen.engines.base import Unsuited
from reportgen.engines.structure import Ensemble
from reportgen.errors import InputError

COLUMN, KEEP, CUT, LEFT, RIGHT = range(5)
MISSING_BIT = 1 << 30
SETS_IN_A_CODE = 31


class Coder(Protocol):
    @property
    def input(self) -> int: ...

    def encode(self, values: Floats) -> Ints:
        """Shaped (columns, rows)."""


class _Ranks(NamedTuple):
    input: int
    thresholds: Floats

    def encode(self, values: Floats) -> Ints:
        return np.where(np.isnan(values), MISSING_BIT, np.searchsorted(self.thresholds, values))[None]


class _Memberships(NamedTuple):
    input: int
    levels: Ints
    codes: Ints
    """Shaped (codes, levels + 2). The last two entries are for any other level, and for a missing value."""

    def encode(self, values: Floats) -> Ints:
        whole = np.trunc(values)
        place = np.where(np.isin(whole, self.levels), np.searchsorted(self.levels, whole), -2)
        return self.codes[:, np.where(np.isnan(values), -1, place)]


class Packed:
    """What any layout of trees has: the leaves, and the way from the model's inputs to columns of codes."""

    leaves: Floats
    roots: Ints
    depth: int
    inputs: Ints
    """The input behind each column of codes."""
    reach: float
    """No sum of leaves is larger than this."""
    combines = False
    """Some tests read several columns at once."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self.inputs = ensemble, np.empty(0, dtype=np.int64)
        self._coders: dict[int, list[tuple[int, Coder]]] = {}

    def encode(self, table: Any, inputs: Ints) -> tuple[Ints, Ints]:
        """From the values of some of the model's inputs to their columns of codes, and the codes by column and row."""
        columns: list[int] = []
        codes = [np.empty((0, table.shape[0]), dtype=np.int32)]
        for place, position in enumerate(inputs.tolist()):
            for first, coder in self._coders.get(position, ()):
                if sparse.issparse(table):
                    stored = slice(table.indptr[place], table.indptr[place + 1])
                    values = np.full(table.shape[0], self._ensemble.absent)
                    values[table.indices[stored]] = table.data[stored]
                else:
                    values = table[:, place]
                codes.append(coder.encode(self._ensemble.see(values, coder.input)))
                columns += range(first, first + len(codes[-1]))
        return np.array(columns, dtype=np.int64), np.concatenate(codes, dtype=np.int32)

    def _enlist(self, coder: Coder, columns: int) -> int:
        """Give a coder the next columns of codes, and return the first."""
        source = self._ensemble.sources[coder.input] if self._ensemble.sources else coder.input
        self._coders.setdefault(source, []).append((len(self.inputs), coder))
        self.inputs = np.append(self.inputs, [source] * columns)
        return len(self.inputs) - columns

    def _measure(self, first_leaves: Ints) -> None:
        self.reach = np.maximum.reduceat(np.abs(self.leaves).max(axis=1), first_leaves).sum()
        if not np.isfinite(self.reach):
            raise Unsuited("a leaf holds no finite number")


class PackedTrees(Packed):
    """The trees of an ensemble, checked and laid out for the kernels, which trust every index here."""

    splits: Ints
    """Shaped (splits, 5). A child or a root is a position among the splits, or the complement of one among leaves."""
    outputs: Ints
    """The first raw score that each tree adds to."""

    def __init__(self, ensemble: Ensemble, width: int) -> None:
        super().__init__(ensemble)
        trees, width = ensemble.trees, len(ensemble.sources) or width

        def joined(name: str) -> Any:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = np.array([len(tree.left) for tree in trees])
        starts, left, right = np.cumsum(sizes) - sizes, joined("left"), joined("right")
        splits, leaves, self.depth = _explore(left, right, starts, sizes)
        inputs, missing_right = joined("inputs")[splits], joined("missing_go_right")[splits]
        self.leaves = np.ascontiguousarray(joined("values")[leaves], dtype=np.float64)
        self.outputs = np.array([tree.output for tree in trees], dtype=np.int32)
        _require(_within(inputs, width), "splits on an input that the model does not have")
        _require(_within(self.outputs, len(ensemble.base) - self.leaves.shape[1] + 1), "adds to an unknown output")
        self._measure(np.searchsorted(leaves, starts))

        places, firsts = np.full(len(left), -1, dtype=np.int32), starts.repeat(sizes)[splits]
        places[splits], places[leaves] = np.arange(len(splits)), ~np.arange(len(leaves))
        self.roots, self.splits = places[starts], np.empty((len(splits), 5), dtype=np.int32)
        self.splits[:, LEFT], self.splits[:, RIGHT] = places[firsts + left[splits]], places[firsts + right[splits]]

        sets = {
            int(places[start + node]): levels
            for start, tree in zip(starts, trees, strict=True)
            for node, levels in tree.sets.items()
            if places[start + node] >= 0
        }
        self.splits[:, KEEP] = (MISSING_BIT - 1) | missing_right * np.int32(MISSING_BIT)
        self._code_numbers(np.delete(np.arange(len(splits)), list(sets)), inputs, joined("thresholds")[splits])
        self._code_sets(sets, inputs, missing_right)

    def _code_numbers(self, splits: Ints, inputs: Ints, thresholds: Floats) -> None:
        positions = inputs[splits].astype(np.min_scalar_type(inputs.max(initial=0)))  # Short ones get a radix sort.
        by_input = np.split(splits[np.argsort(positions, kind="stable")], np.bincount(positions).cumsum())
        for position, alike in enumerate(by_input):
            if len(alike):
                distinct, self.splits[alike, CUT] = np.unique(thresholds[alike], return_inverse=True)
                self.splits[alike, COLUMN] = self._enlist(_Ranks(position, distinct), 1)

    def _code_sets(self, sets: Mapping[int, Ints], inputs: Ints, missing_right: Flags) -> None:
        alike: dict[int, dict[tuple[bool, tuple[int, ...]], list[int]]] = defaultdict(lambda: defaultdict(list))
        for split, levels in sets.items():
            alike[int(inputs[split])][bool(missing_right[split]), tuple(levels.tolist())].append(split)
        for position, distinct in alike.items():
            known = np.array(sorted({level for _, chosen in distinct for level in chosen}), dtype=np.int64)
            codes = np.zeros((-(-len(distinct) // SETS_IN_A_CODE), len(known) + 2), dtype=np.int32)
            first = self._enlist(_Memberships(position, known, codes), len(codes))
            for number, ((missing, chosen), splits) in enumerate(distinct.items()):
                column, bit = divmod(number, SETS_IN_A_CODE)
                codes[column, np.searchsorted(known, chosen)] |= 1 << bit
                codes[column, -1] |= missing << bit
                self.splits[splits, :LEFT] = first + column, 1 << bit, 0


def _explore(left: Ints, right: Ints, starts: Ints, sizes: Ints) -> tuple[Ints, Ints, int]:
    """The splits and the leaves that can be reached from the roots, and the most splits on a path."""
    _require(bool(sizes.all()), "has no nodes")
    is_split, firsts, bounds = left >= 0, *(each.astype(np.int32).repeat(sizes) for each in (starts, sizes))
    children = np.column_stack([left + firsts, right + firsts])
    reached = np.zeros(len(left), dtype=bool)
    front, depth, visits = starts, -1, 0
    is_sound = (left < bounds) & (right >= 0) & (right < bounds)
    while len(front) and visits <= len(left):
        reached[front] = True
        depth, visits = depth + 1, visits + len(front)
        front = front[is_split[front]]
        _require(bool(is_sound[front].all()), "points to a node that it does not have")
        front = children.take(front, axis=0).ravel().astype(np.intp)
    _require(visits == np.count_nonzero(reached), "reaches a node twice")
    return np.flatnonzero(reached & is_split), np.flatnonzero(reached & ~is_split), depth


def _within(indices: Ints, bound: int) -> bool:
    return bool(((indices >= 0) & (indices < bound)).all())


def _require(holds: bool, fault: str) -> None:
    # The library would read out of bounds on such a tree too, so there is no engine to give way to.
    if not holds:
        raise InputError(f"The model is damaged: one of its trees {fault}. Save it again from the fitted original.")
