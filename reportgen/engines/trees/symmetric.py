"""The tree engine for symmetric trees, such as CatBoost's, which put one test to all nodes of the same depth."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Unsuited, even_parts
from reportgen.engines.structure import EMPTY_SLOT, Ensemble, Lookup, Symmetric
from reportgen.engines.trees import symmetric_kernels as kernels
from reportgen.engines.trees.engine import MOST_PARTS, EnsembleEngine, Variants, coalition_weights
from reportgen.engines.trees.packing import Coder, Packed
from reportgen.engines.trees.symmetric_kernels import BY_ROW


class _Marks(NamedTuple):
    input: int
    thresholds: Floats
    first: int

    def encode(self, values: Floats) -> Ints:
        return self.first + np.searchsorted(self.thresholds, values)[None]


class _Whole(NamedTuple):
    input: int

    def encode(self, values: Floats) -> Ints:
        return values.astype(np.int32)[None]


class SymmetricTrees(Packed):
    """Laid out for the kernels, which trust every index here.

    The columns are the parts of the lookups' keys, then the numbers that are tested, then those that the lookups give.
    """

    def __init__(self, ensemble: Ensemble, trees: Symmetric) -> None:
        super().__init__(ensemble)
        depths, inputs, thresholds, self.leaves, lookups = trees
        sizes, self.depth = 1 << depths.astype(np.int64), int(depths.max())
        fits = sizes.sum() == len(self.leaves) < 2**31 and depths.sum() == len(inputs)
        if not (fits and 0 <= depths.min() <= self.depth < 31):
            raise Unsuited("the trees' depths do not fit their splits and leaves")
        self.starts = np.append(0, np.cumsum(depths))
        self._measure(np.cumsum(sizes) - sizes)
        # Each tree's leaves start at a multiple of their number, so turning a bit of a leaf's place finds another.
        largest = np.argsort(-sizes, kind="stable")
        self.roots = (np.cumsum(sizes[largest]) - sizes[largest])[np.argsort(largest)]
        self.leaves = self.leaves[np.argsort(-sizes.repeat(sizes), kind="stable")]

        order = np.lexsort([thresholds, inputs])
        tested, ranked = np.arange(len(depths)).repeat(depths)[order], inputs[order]
        self.tests = tested.astype(np.uint32), (1 << (order - self.starts[tested])).astype(np.uint32)
        self.cuts = np.argsort(order)

        def marks(position: int) -> _Marks:
            first, last = np.searchsorted(ranked, [position, position + 1])
            return _Marks(position, thresholds[order[first:last]], int(first))

        given = np.cumsum([len(ensemble.sources)] + [each.values.shape[1] for each in lookups])
        parts = sorted({part for each in lookups for part in each.parts[:, 0].tolist()})
        direct = [marks(position) for position in np.unique(inputs[inputs < given[0]]).tolist()]
        looked_up = [[marks(position) for position in range(*span)] for span in pairwise(given)]
        coders: list[Coder] = [*map(_Whole, parts), *direct]
        for coder in coders:
            self._enlist(coder, 1)
        self.columns = len(parts) + np.searchsorted([each.input for each in direct], inputs)
        firsts = [each.first for coders in (direct, *looked_up) for each in coders]
        self.blank = np.concatenate([self.roots, [0] * len(parts), firsts]).astype(np.int32)
        self.lookups, self.combines = len(lookups), bool(lookups)
        self.tables = _tables(lookups, parts, looked_up, len(self.inputs))


def _tables(lookups: Sequence[Lookup], parts: list[int], coders: list[list[_Marks]], column: int) -> tuple[Ints, ...]:
    """The kernel's `uses`, `users`, `factors`, `tables`, `keys` and `found`. The lookups' columns start at `column`."""

    def joined(arrays: Iterable[Any], dtype: Any) -> Ints:
        return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype, casting="unsafe")

    readings, lows, highs = joined((each.parts.ravel() for each in lookups), np.int64).reshape(-1, 3).T
    used = np.searchsorted(parts, readings)
    order = np.argsort(used, kind="stable")
    users = np.arange(len(lookups)).repeat([len(each.parts) for each in lookups])
    slots, outputs = np.array([each.values.shape for each in lookups], dtype=np.int64).reshape(-1, 2).T
    if (slots & (slots - 1)).any() or not all((each.keys == EMPTY_SLOT).any() for each in lookups):
        raise Unsuited("a table of its statistics could not be searched")
    keys, cells, columns = (np.cumsum(each) - each for each in (slots, slots * outputs, outputs))
    blanks = ([each.factors @ ((each.parts[:, 1] < 0) & (each.parts[:, 2] >= 0))] for each in lookups)
    found = (
        np.concatenate([coder.encode(values) for coder, values in zip(own, each.values.T, strict=True)]).T.ravel()
        for each, own in zip(lookups, coders, strict=True)
    )
    return (
        np.searchsorted(used[order], np.arange(len(parts) + 1)),
        np.column_stack([users, lows, highs])[order],
        joined((each.factors for each in lookups), np.uint64)[order],
        np.column_stack([keys, slots - 1, cells, column + columns, outputs, joined(blanks, np.int64)]),
        joined((each.keys for each in lookups), np.uint64),
        joined(found, np.int32),
    )


def _steps(values: Ints) -> tuple[Any, ...]:
    """The kernel's `ends`, `columns`, `values` and `afresh`, from what each column holds in each variant.

    The row itself is put first. A walk ends there, so the variants follow from the last to the first.
    """
    own = BY_ROW + np.arange(len(values))[:, None]
    values = np.hstack([own, values[:, ::-1]])
    from_row, from_last = values != own, np.ones(values.shape, dtype=bool)
    np.not_equal(values[:, 1:], values[:, :-1], out=from_last[:, 1:])
    afresh = from_row.sum(axis=0, dtype=np.int32) < from_last.sum(axis=0, dtype=np.int32)
    afresh[0] = False
    variants, columns = np.divmod(np.flatnonzero((from_row & afresh | from_last & ~afresh).T), len(values))
    return np.searchsorted(variants, np.arange(len(afresh) + 1)), columns, values[columns, variants], afresh


class SymmetricEngine(EnsembleEngine[SymmetricTrees]):
    def _sum_leaves(self, variants: Variants, weights: Floats) -> Floats:
        packed, (codes, sources, is_shared) = self._packed, variants.listed()
        leaves, codes = self._leaves_in_units.astype(np.int64), np.ascontiguousarray(codes.T)
        steps = _steps(np.add(sources, BY_ROW, out=sources, where=~is_shared))
        scores = np.empty((variants.rows, variants.count + 1, leaves.shape[1]), dtype=np.int64)

        def add(part: slice) -> None:
            state = np.empty_like(packed.blank), np.empty_like(packed.blank), np.empty((2, leaves.shape[1]), np.int64)
            lookups = np.empty((2, packed.lookups), np.uint64), np.empty((2, packed.lookups + 1), np.int64)
            moves = np.empty((len(packed.blank), 2), np.int64)
            question = codes[part], *steps, packed.blank, len(packed.roots)
            kernels.sum_variants(
                *packed.tests, leaves, *packed.tables, *question, *state, *lookups, moves, scores[part]
            )

        self._workers.map(add, even_parts(variants.rows, min(self._workers.jobs, variants.rows)))
        sums = scores[:, :0:-1] * self._unit
        sums = (sums * weights[:, None, None]).sum(axis=0, keepdims=True) if len(weights) else sums
        return np.add(sums, self._base + packed.leaves[packed.roots].sum(axis=0), out=sums)

    def _exact_shapley(
        self, codes: Ints, background: Ints, weights: Floats, owners: Ints, players: int, slots: int
    ) -> Floats:
        packed, both, coefficients = self._packed, np.hstack([codes, background]), coalition_weights(slots)
        most, scores = 1 << packed.depth, len(self._base)

        def add(part: slice) -> Floats:
            trees = packed.leaves, packed.roots[part], packed.starts[part.start :], packed.columns, packed.cuts
            leaves = np.empty(both.shape[1], np.uint64), np.zeros(most), np.empty(most, np.uint64)
            teams = np.empty((2, slots + 1, 2), np.uint64)
            gains, values = np.empty((most, slots, scores)), np.zeros((codes.shape[1], players, scores))
            game = np.ascontiguousarray(both), weights, owners, coefficients
            kernels.add_shapley(*trees, *game, *leaves, *teams, np.full(most, -1), gains, values)
            return values

        return np.sum(self._workers.map(add, self._parts(MOST_PARTS)), axis=0)
