"""Neural networks and kernel machines. A kernel machine is a network whose one hidden layer is its stored rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Unsuited, pieces

SUMS, UNITS = 2**16, 256
"""A block of so many sums, for at most so many units, stays in a core's own cache."""
LEAST_EXPONENT = -300.0
"""As good as 0, but the product of two such factors is no subnormal number, on which processors crawl."""
FARTHEST = 1e5
"""A squared distance is found as a difference of squares. Larger ones would leave it under eleven digits."""
MOST_CELLS = 2**26
"""Of the stored rows, which are copied as a dense table."""

Activation = Callable[[Floats], Floats]
"""It may overwrite the sums that it is given."""


def written_out(table: Any) -> Floats:
    if table.shape[0] * table.shape[1] > MOST_CELLS:
        raise Unsuited("its stored rows are too many to copy")
    return np.ascontiguousarray(table.toarray() if sparse.issparse(table) else table, dtype=np.float64)


def at_least(floor: float) -> Activation:
    floors = np.full(SUMS, floor)  # NumPy compares with an array four times as fast as with a number.

    def raised(sums: Floats) -> Floats:
        return np.maximum(
            sums, floors[: sums.size].reshape(sums.shape) if sums.size <= floors.size else floor, out=sums
        )

    return raised


@dataclass(frozen=True, eq=False)
class Network:
    weights: Sequence[Floats]
    """Of two layers or more, each shaped (the units before, units)."""
    biases: Sequence[Floats]
    activate: Activation

    def scores(self, inputs: Floats) -> Floats:
        """Shaped (rows, raw scores)."""
        blocks = self._blocks(slice(None), self.biases[0])
        parts = (self._terms(inputs[rows], slice(None)) for rows in pieces(len(inputs), self._rows_at_once))
        return np.concatenate([self._onward(terms @ each for each in blocks) for terms in parts])

    def crossed(self, inputs: Floats, columns: Ints, values: Floats) -> Floats:
        """The scores of each row with each of the values in `columns`, shaped (rows, values, raw scores)."""
        halves = list(self._halves(inputs, columns, values))
        found = [
            self._onward((kept[rows, None] + given).reshape(-1, given.shape[1]) for kept, given in halves)
            for rows in pieces(len(inputs), self._rows_at_once // len(values))
        ]
        return np.concatenate(found).reshape(len(inputs), len(values), -1)

    @property
    def _rows_at_once(self) -> int:
        """As many as fit, since threads wait for each other between NumPy's calls."""
        return SUMS // min(max(map(len, self.biases)), UNITS)

    def _halves(self, inputs: Floats, columns: Ints, values: Floats) -> Iterable[tuple[Floats, Floats]]:
        """For each block of units, the rows' sums over the inputs that they keep, and the values' over the others."""
        others, biases = np.delete(np.arange(inputs.shape[1]), columns), self.biases[0]
        kept, given = self._terms(inputs[:, others], others), self._terms(values, columns)
        blocks = zip(self._blocks(others, biases), self._blocks(columns, 0 * biases), strict=True)
        return ((kept @ first, given @ second) for first, second in blocks)

    def _terms(self, values: Floats, columns: Ints | slice) -> Floats:
        """Times `_first`, they give the first layer's sums over some inputs."""
        return np.column_stack([values, np.ones(len(values))])

    def _first(self, columns: Ints | slice, biases: Floats) -> Floats:
        return np.vstack([self.weights[0][columns], biases])

    def _blocks(self, columns: Ints | slice, biases: Floats) -> list[Floats]:
        first = self._first(columns, biases)
        return [first[:, units] for units in pieces(len(biases), UNITS)]

    def _onward(self, blocks: Iterable[Floats]) -> Floats:
        """From the first layer's sums, a block of units at a time, to the raw scores."""
        sums = self.biases[1]
        for units, block in zip(pieces(len(self.biases[0]), UNITS), blocks, strict=True):
            found = self.activate(block) @ self.weights[1][units]
            sums = np.add(found, sums, out=found)
        for weights, biases in zip(self.weights[2:], self.biases[2:], strict=True):
            sums = self.activate(sums) @ weights + biases
        return sums


@dataclass(frozen=True, eq=False)
class RadialBasis(Network):
    """A unit is exp(-|x - s|²) for a stored row s, which is a product of one factor for each input."""

    centre: Floats
    scales: Floats

    @classmethod
    def of(cls, stored: Floats, gamma: Floats | float, coefficients: Floats, intercept: Floats) -> "RadialBasis":
        centre, scales = stored.mean(axis=0), np.sqrt(gamma) * np.ones(stored.shape[1])
        placed = np.ascontiguousarray(((stored - centre) * scales).T)
        if (placed**2).sum(axis=0).max() > FARTHEST:
            raise Unsuited("the kernel is too narrow for the spread of its rows")
        layers, bounded = ([placed, coefficients], [np.zeros(len(stored)), intercept]), at_least(LEAST_EXPONENT)
        return cls(*layers, lambda sums: np.exp(bounded(sums), out=sums), centre, scales)

    def crossed(self, inputs: Floats, columns: Ints, values: Floats) -> Floats:
        """One matrix product. Neither factor is above 1, so none can overflow, and nothing is divided."""
        found = np.tile(self.biases[1][:, None, None], (1, len(inputs), len(values)))
        for units, half in zip(pieces(len(self.biases[0]), UNITS), self._halves(inputs, columns, values), strict=True):
            kept, given = map(self.activate, half)
            for sums, coefficients in zip(found, self.weights[1][units].T, strict=True):
                sums += kept @ (given * coefficients).T
        return found.transpose(1, 2, 0)

    def _terms(self, values: Floats, columns: Ints | slice) -> Floats:
        placed = (values - self.centre[columns]) * self.scales[columns]
        return np.column_stack([2 * placed, -np.einsum("ij,ij->i", placed, placed), np.ones(len(values))])

    def _first(self, columns: Ints | slice, biases: Floats) -> Floats:
        placed = self.weights[0][columns]
        return np.vstack([placed, np.ones(len(biases)), -np.einsum("ij,ij->j", placed, placed)])
