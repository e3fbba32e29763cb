"""Measures of accuracy, each as an estimate. Definitions follow scikit-learn's; an undefined one is NaN."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from reportgen.arrays import Floats
from reportgen.stats.estimates import (
    Estimate,
    effective_rows,
    mean,
    proportion,
    undefined,
    unseen_variance,
)
from reportgen.stats.quantiles import Distribution

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
FEWEST_DECISIONS = 10


def r2(observed: Floats, predicted: Floats, weights: Floats) -> Estimate:
    if observed.min() == observed.max():
        return undefined(len(observed))
    spread = mean((observed - np.average(observed, weights=weights)) ** 2, weights)
    return replace(mean((observed - predicted) ** 2, weights) / spread, floor=0).complement()


def percentage_error(observed: Floats, predicted: Floats, weights: Floats) -> Estimate:
    if (observed == 0).any():
        return undefined(len(observed))
    return mean(np.abs(1 - predicted / observed), weights, floor=0)


def quantile(values: Floats, weights: Floats, level: float) -> Estimate:
    """The influence needs the density there, which comes from quantiles at Hall and Sheather's distance."""
    normal = NormalDist()
    z = normal.inv_cdf(level)
    reach = min((5.76 * normal.pdf(z) ** 2 / (2 * z**2 + 1) / effective_rows(weights)) ** (1 / 3), level, 1 - level)
    least, low, found, high, most = Distribution(values, weights).quantiles([0, level - reach, level, level + reach, 1])
    side = mean(np.sign(values - found) / 2, weights)
    return Estimate(float(found), side.influence * (high - low) / (2 * reach), least, most)


def log_loss_per_row(probability: Floats) -> Floats:
    """Each row's log loss, from the probability given to its true class."""
    return -np.log(np.clip(probability, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))


def precision(is_positive: Floats, called: Floats, weights: Floats) -> Estimate:
    return proportion(is_positive, weights * called)


def recall(is_positive: Floats, called: Floats, weights: Floats) -> Estimate:
    return proportion(called, weights * is_positive)


def f1(is_positive: Floats, called: Floats, weights: Floats) -> Estimate:
    """A hit counts twice in the base, a miss and a false alarm once each."""
    found = proportion(is_positive * called, weights * (is_positive + called))
    return replace(found, unseen=unseen_variance(found.influence, weights * np.maximum(is_positive, called)))


def is_one_decision(rows_by_class: ArrayLike) -> bool:
    """Whether next to no rows are given any class but one, so that rates say nothing."""
    rows = np.asarray(rows_by_class)
    return bool(rows.sum() - rows.max() < FEWEST_DECISIONS)
