"""A quick additive model by ridge regression, in which each row is predicted from the other rows."""

from collections.abc import Sequence

import numpy as np
import scipy

from reportgen.arrays import Floats
from reportgen.stats.association import fitted

RIDGE = 1.0
"""In light rows. It matters only for rare levels, and for terms that repeat each other."""
MOST_KNOTS, ROWS_PER_KNOT, MOST_LEVELS = 8, 60, 30
NEAR = 3


def basis(values: Floats, is_categorical: bool, levels: int = MOST_LEVELS) -> Floats:
    """One column's terms: flags for its common levels, or a broken line through its quantiles; and a flag for NaN."""
    missing = np.isnan(values)
    distinct, counts = np.unique(values[~missing], return_counts=True)
    if is_categorical or len(distinct) < 3:
        terms = values[:, None] == distinct[np.argsort(-counts, kind="stable")[:levels]]
    else:
        places = np.linspace(0, 1, np.clip(len(values) // ROWS_PER_KNOT, 3, MOST_KNOTS))
        knots = np.unique(np.quantile(values[~missing], places))
        terms = np.nan_to_num(np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))]))
    return np.column_stack([terms, missing][: 1 + missing.any()]).astype(float)


def neighbour_means(values: Floats, outcomes: Floats) -> Floats:
    """The mean outcomes of the rows on either side once sorted by a column, which follow it in any shape."""
    order, found = np.argsort(values, kind="stable"), np.empty_like(outcomes)
    near = np.pad(outcomes[order], ((NEAR, NEAR), (0, 0)))
    present = np.pad(np.ones(len(values)), NEAR)
    shifts = [slice(start, start + len(values)) for start in range(2 * NEAR + 1) if start != NEAR]
    totals, counts = (np.sum([padded[each] for each in shifts], axis=0) for padded in (near, present))
    found[order] = totals / counts[:, None]
    return found


class Additive:
    """Fits of several outcomes at once, on any choice among blocks of terms."""

    def __init__(self, blocks: Sequence[Floats], outcomes: Floats, weights: Floats) -> None:
        self.outcomes, self.weights = outcomes, weights / weights.mean()
        self._root = np.sqrt(self.weights)[:, None]
        self._means = np.average(outcomes, axis=0, weights=weights)
        self._centred = (outcomes - self._means) * self._root
        self._totals = np.maximum((self._centred**2).sum(axis=0), np.finfo(float).tiny)
        self._owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        terms = np.column_stack([np.empty((len(weights), 0)), *blocks])
        self._terms = (terms - self.weights @ terms / len(weights)) * self._root
        self._gram = self._terms.T @ self._terms + RIDGE * np.quantile(self.weights, 0.05) * np.eye(terms.shape[1])

    def predictions(self, blocks: Sequence[int] | None = None) -> Floats:
        """Leave-one-out, in closed form. By default from all blocks."""
        used = np.flatnonzero(np.isin(self._owners, self._owners if blocks is None else blocks))
        if not len(used):
            return np.tile(self._means, (len(self.weights), 1))
        factor = np.linalg.cholesky(self._gram[np.ix_(used, used)])
        whitened = scipy.linalg.solve_triangular(factor, self._terms[:, used].T, lower=True, check_finite=False)
        leverage = np.minimum(np.einsum("ij,ij->j", whitened, whitened), 0.99)[:, None]
        return self.outcomes - (self._centred - whitened.T @ (whitened @ self._centred)) / self._root / (1 - leverage)

    def unexplained(self, blocks: Sequence[int]) -> Floats:
        """Each outcome's share of variance that is left. The fit may be bent, as the link of a classifier bends it."""
        straight = self.predictions(blocks)
        bent = np.column_stack([fitted(a, False, b) for a, b in zip(straight.T, self.outcomes.T, strict=True)])
        errors = np.minimum(*(self.weights @ (self.outcomes - each) ** 2 for each in (straight, bent)))
        return np.minimum(errors / self._totals, 1)

    def own_shares(self, blocks: Sequence[int]) -> Floats:
        """For each block, the largest share of an outcome's variance that the fit on all of them loses without it."""
        used = np.flatnonzero(np.isin(self._owners, blocks))
        inverse = np.linalg.inv(self._gram[np.ix_(used, used)])
        slopes = inverse @ (self._terms[:, used].T @ self._centred)
        owns = (self._owners[used] == block for block in blocks)
        rises = [(slopes[own] * np.linalg.solve(inverse[np.ix_(own, own)], slopes[own])).sum(axis=0) for own in owns]
        return (np.reshape(rises, (-1, len(self._totals))) / self._totals).max(axis=1)
