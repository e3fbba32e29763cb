"""Test rows by which to choose between two ways of asking a model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Floats

CLEAR = 4.0
"""Standard errors by which one way must beat another."""


class Gain(NamedTuple):
    """How much closer to the target other answers come."""

    fraction: float
    """Of the squared error."""
    standard_errors: float


class Evidence(NamedTuple):
    """Some test rows, from all over the table."""

    model_name: str
    columns: Sequence[str]
    """The table's names for the model's inputs, in the model's order."""
    inputs: Any
    """The rows, as the model is given them."""
    target: Floats
    """On the model's scale, or as codes of the report's classes."""
    classifies: bool
    is_ordered_by_user: bool
    """`--features` stated the order of the columns."""

    def gain(self, usual: Any, other: Any) -> Gain:
        target = self.target
        first, second = (np.asarray(each, dtype=float).reshape(len(target), -1) for each in (usual, other))
        if not (np.isfinite(first).all() and np.isfinite(second).all()):
            return Gain(0.0, 0.0)
        if self.classifies and first.shape[1] == 1:
            first, second = (np.hstack([1 - each, each]) for each in (first, second))
        observed = _paired(first + second, target) if first.shape[1] > 1 else target[:, None]
        before, after = (((each - observed) ** 2).sum(axis=1) for each in (first, second))
        # Roots keep a few large errors from drowning a difference that most rows show.
        difference = np.sqrt(before) - np.sqrt(after)
        if not difference.std() or not before.any():
            return Gain(0.0, 0.0)
        return Gain(float(1 - after.sum() / before.sum()), difference.mean() / difference.std() * np.sqrt(len(target)))


def _paired(probabilities: Floats, target: Floats) -> Floats:
    """The classes as indicators, each under the column that goes with it best, since no pairing is settled yet."""
    from scipy.optimize import linear_sum_assignment

    indicators = target[:, None] == np.unique(target)
    agreement = indicators.T @ (probabilities - probabilities.mean(axis=0))
    classes, columns = linear_sum_assignment(agreement, maximize=True)
    observed = np.zeros_like(probabilities)
    observed[:, columns] = indicators[:, classes]
    return observed
