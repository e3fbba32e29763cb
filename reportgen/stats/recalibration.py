"""The slope and the shift that would bring predictions in line with outcomes."""

import numpy as np
import scipy

from reportgen.arrays import Floats
from reportgen.stats.estimates import Estimate, mean, undefined

NEAREST_TO_CERTAIN = 1e-6


def linear(observed: Floats, predicted: Floats, weights: Floats) -> tuple[Estimate, Estimate]:
    """The least-squares slope of observed on predicted, and the mean residual."""
    shift = mean(observed - predicted, weights)
    if np.ptp(predicted) == 0:
        return undefined(len(observed)), shift
    x, y = (values - np.average(values, weights=weights) for values in (predicted, observed))
    return mean(x * y, weights) / mean(x * x, weights), shift


def logistic(observed: Floats, predicted: Floats, weights: Floats) -> tuple[Estimate, Estimate]:
    """Cox's calibration slope, and the intercept with the slope held at 1 (calibration in the large)."""
    odds = _log_odds(predicted)
    slope = shift = undefined(len(odds))
    hits, misses = odds[observed == 1], odds[observed == 0]
    if len(hits) and len(misses):
        shift = _last_coefficient(np.ones((len(odds), 1)), odds, observed, weights)
        if hits.min() < misses.max() and misses.min() < hits.max():  # Else the likelihood has no maximum.
            design = np.column_stack([np.ones(len(odds)), odds - odds.mean()])
            slope = _last_coefficient(design, np.zeros(len(odds)), observed, weights)
    return slope, shift


def _log_odds(probabilities: Floats) -> Floats:
    """A forest's 0 or 1 has none, so it is placed halfway between the end and the nearest other probability."""
    doubt = np.minimum(probabilities, 1 - probabilities)
    nearest = max(doubt[doubt > 0].min(initial=0.02) / 2, NEAREST_TO_CERTAIN)
    return scipy.special.logit(np.clip(probabilities, nearest, 1 - nearest))


def _last_coefficient(design: Floats, offset: Floats, observed: Floats, weights: Floats) -> Estimate:
    """Logistic regression by Newton's method, with the sandwich influence."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(100):
        fitted = scipy.special.expit(offset + np.einsum("ij,j->i", design, coefficients))
        gradients = design * (weights * (observed - fitted))[:, None]
        inverse = np.linalg.pinv(np.einsum("ij,i,ik->jk", design, weights * fitted * (1 - fitted), design))
        step = inverse @ gradients.sum(axis=0)
        if np.abs(step).max() < 1e-10 * max(np.abs(coefficients).max(), 1):
            return Estimate(float(coefficients[-1]), np.einsum("ij,j->i", gradients, inverse[-1]))
        # Far from the maximum a full step overshoots, where probabilities are near 0 or 1.
        coefficients += step / max(np.abs(step).max() / max(np.abs(coefficients).max() / 2, 1), 1)
    return undefined(len(observed))
