"""How well predictions order outcomes that are never negative."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.stats.estimates import Estimate, undefined


def lorenz_curve(observed: Floats, predicted: Floats, weights: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's rank among the distinct predictions; and from 0, the shares of weight and of outcome up to each."""
    _, rank = np.unique(predicted, return_inverse=True)
    weight, outcome = (np.append(0, np.bincount(rank, each).cumsum()) for each in (weights, weights * observed))
    return rank, weight / weight[-1], outcome / outcome[-1]


def gini(observed: Floats, predicted: Floats, weights: Floats) -> Estimate:
    """One less twice the area under the Lorenz curve."""
    if not (total := weights @ observed) > 0:
        return undefined(len(observed))
    rank, weight, outcome = lorenz_curve(observed, predicted, weights)
    weight_below, outcome_below = (weight[1:] + weight[:-1]) / 2, (outcome[1:] + outcome[:-1]) / 2
    area = float(np.diff(weight) @ outcome_below)
    # A row moves the area by its weight, which widens the curve, and by its outcome, which lifts the part to its right.
    influence = (area - outcome_below)[rank] / weights.sum() + observed * (area - 1 + weight_below)[rank] / total
    return Estimate(1 - 2 * area, 2 * weights * influence, -1, 1)


def weight_bins(values: Floats, weights: Floats, bins: int) -> Floats:
    """Each row's number among bins of about equal weight, from the lowest values. Ties share a bin."""
    rank, weight, _ = lorenz_curve(np.ones(len(values)), values, weights)
    return np.floor(bins * (weight[1:] + weight[:-1]) / 2).clip(max=bins - 1)[rank]
