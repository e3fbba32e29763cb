"""How often chance alone would give a result, allowing for the number of results that were looked at."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from reportgen.arrays import Floats, Ints
from reportgen.stats.estimates import effective_rows


def z_score(difference: ArrayLike, error: ArrayLike) -> Floats:
    """A difference in standard errors. Without any error it is infinite, or undefined if the difference is 0 too."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(difference, error)


def p_value(z: ArrayLike, tests: float = 1, dof: ArrayLike | None = None) -> Floats:
    """Two-sided, for a score that is one of `tests` (Bonferroni). An undefined score gives 1.

    The score is standard normal, or Student's t where its standard error rests on `dof` degrees of freedom.
    """
    tail = scipy.special.ndtr(-np.abs(z)) if dof is None else scipy.special.stdtr(dof, -np.abs(z))
    return np.fmin(2 * tail * tests, 1)


def chi_square_p_value(statistic: ArrayLike, dof: ArrayLike, tests: float = 1) -> Floats:
    return np.fmin(scipy.special.chdtrc(dof, statistic) * tests, 1)


def chi_square_limits(dof: Floats, probability: float) -> Floats:
    """What chance exceeds with that probability. It is slow to find, and many share their degrees of freedom."""
    distinct, position = np.unique(dof, return_inverse=True)
    return scipy.special.chdtri(distinct, probability)[position]


def proportions_z_score(
    first: ArrayLike, first_trials: ArrayLike, second: ArrayLike, second_trials: ArrayLike
) -> Floats:
    """The difference between two proportions in standard errors.

    The pooled error is too small where a small group has the rare outcome, and the unpooled one where it lacks it,
    so the larger counts.
    """
    a, m, b, n = (np.asarray(each, dtype=float) for each in (first, first_trials, second, second_trials))
    with np.errstate(divide="ignore", invalid="ignore"):
        both = (a * m + b * n) / (m + n)
        return (a - b) / np.sqrt(np.maximum(both * (1 - both) * (1 / m + 1 / n), a * (1 - a) / m + b * (1 - b) / n))


def independent_rows(weights: Floats, units: Ints) -> float:
    """How many independent rows of equal weight these are worth, at the least."""
    return effective_rows(np.bincount(units, weights).astype(float))
