"""Whether given rows are among those that a tree counted in its leaves."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from reportgen.arrays import Floats, Ints
from reportgen.stats.significance import z_score

STRAY = 0.005
"""The share of counted rows that may be lacking from their leaves, as rounding moves some across a threshold."""
LEAST_BAGGED = 0.3
"""A smaller sample of a table varies much as other rows would."""
COMPARED_ROWS = 600


class Tally:
    """The leaves of some trees, end to end: the rows that each counted, and the given rows that reach it."""

    def __init__(self, reached: Sequence[Ints], counts: Sequence[Floats]) -> None:
        self._reached, self._counts = reached, counts
        starts = np.cumsum([0, *map(len, counts)])
        self.leaves = np.array([each + start for each, start in zip(reached, starts, strict=False)])
        """Shaped (trees, rows)."""
        self.counted, self.rows = np.concatenate(counts), self.leaves.shape[1]
        self.totals = np.repeat([each.sum() for each in counts], np.diff(starts))
        """For each leaf, all that its tree counted."""
        self.found = np.bincount(self.leaves.ravel(), minlength=len(self.counted)).astype(float)
        self.fraction = float(self.counted.sum() / self.found.sum())
        """Counted rows to each given row."""

    def part(self, rows: slice) -> Self:
        return type(self)([each[rows] for each in self._reached], self._counts)

    @property
    def lacking(self) -> float:
        """The share of the counted rows for which their leaf has no given row."""
        return float(np.maximum(self.counted - self.found, 0).sum() / self.counted.sum())

    @cached_property
    def expected(self) -> Floats:
        """The counts of trees that saw a fair sample of the given rows."""
        return self.found * self.totals / self.rows

    @property
    def is_sample(self) -> bool:
        """Whether the counts are those of a random part of the given rows, with a hypergeometric spread."""
        met = self.found > 0
        misfit = np.sum((self.counted - self.expected)[met] ** 2 / self.expected[met])
        allowed = 1.5 * max(1 - self.fraction, 0) + 0.05
        return self.fraction > LEAST_BAGGED and self.lacking < STRAY and misfit < allowed * met.sum()

    @cached_property
    def dispersion(self) -> float:
        """Pearson's statistic of the given rows against the counts. Other rows give 1 or more, shared rows less."""
        counted, found, ratio = (each[self.counted > 0] for each in (self.counted, self.found, self.rows / self.totals))
        # A leaf's true share is as unsure as its count, less what a threshold halfway between two rows evens out.
        variances = ratio * (counted + ratio * np.maximum(counted - 0.5, 0))
        return float(np.sum((found - ratio * counted) ** 2 / variances) / (len(counted) - len(self.leaves)))

    def dispersion_p_value(self) -> float:
        """Trees that part the rows alike are one witness, so the degrees of freedom are Satterthwaite's."""
        leaves = self.leaves[:, :: -(-self.rows // COMPARED_ROWS)]
        rows, shares = leaves.shape[1], (self.counted + self.found) / (self.totals + self.rows)
        cells = (np.tile(np.arange(rows), len(leaves)), leaves.ravel())
        scores = scipy.sparse.csr_matrix((shares[leaves.ravel()] ** -0.5, cells))
        kernel = ((scores @ scores.T).toarray() - len(leaves))[np.triu_indices(rows, 1)]
        each = np.count_nonzero(self.counted) - len(leaves)
        dof = min(each**2 / max(np.mean(kernel**2), 1e-9), each, self.rows) if len(kernel) else 1
        return float(scipy.special.chdtr(dof, dof * self.dispersion))

    def share_of_rest(self, first: int) -> tuple[float, float]:
        """How fully the rows after the `first` are counted, from 0 to 1 where as fully as those, and its z-score."""
        known, met = self.part(slice(first)), np.maximum(self.found, 1)
        surplus, unexplained = self.found - known.found * self.rows / first, (self.counted - known.expected) / met
        share = z_score(unexplained @ surplus, self.fraction * surplus @ (surplus / met))
        scores = unexplained[self.leaves].sum(axis=0)
        error = scores.std() * np.sqrt(1 / first + 1 / (self.rows - first))
        return float(share), float(z_score(scores[first:].mean() - scores[:first].mean(), error))

    def tilts(self, strata: Ints) -> tuple[Floats, Floats]:
        """Weights that make the given rows fill the leaves as counted: by their strata, and then for each tree."""
        shape = (len(self.counted), int(strata.max()) + 1)
        cells = np.bincount((self.leaves * shape[1] + strata).ravel(), minlength=np.prod(shape)).reshape(shape)
        scale = np.maximum(self.found, 1) ** -0.5
        factors = scipy.optimize.nnls(cells * scale[:, None], self.counted * scale)[0] + 1e-3 * self.fraction
        return factors[strata], (self.counted / np.maximum(cells @ factors, 1e-9))[self.leaves]


def value_dispersion(reached: Ints, counts: Floats, values: Floats, outcomes: Floats) -> Floats:
    """How far the rows' mean outcomes lie from one tree's values, and the rows from those means.

    Each is a sum of squares and its degrees of freedom, and for other rows than the tree's own their mean squares
    agree. The values may be on any linear scale, and follow any column of `outcomes`.
    """
    rows = np.bincount(reached, minlength=len(counts))
    met = (rows > 0) & (counts > 0)
    means = np.array([np.bincount(reached, each, len(counts)) for each in outcomes.T]) / np.maximum(rows, 1)
    weights = 1 / (1 / rows[met] + 1 / counts[met])
    if met.sum() < 3:
        return np.zeros((2, 2))
    spreads = np.cov(np.vstack([values, means])[:, met], aweights=weights, bias=True)
    likeness = np.nan_to_num(z_score(np.abs(spreads[0, 1:]), np.sqrt(spreads[0, 0] * spreads.diagonal()[1:])))
    at = int(likeness.argmax())
    between = 2 * (1 - likeness[at]) * spreads[at + 1, at + 1] * weights.sum()
    within = np.sum((outcomes[:, at] - means[at, reached]) ** 2)
    return np.array([[between, met.sum() - 2], [within, len(reached) - np.count_nonzero(rows)]])
