"""The slope and the shift that would bring predictions in line with outcomes."""

from collections.abc import Callable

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

    def derivatives(linear: Floats) -> tuple[Floats, Floats]:
        fitted = scipy.special.expit(linear)
        return weights * (observed - fitted), weights * fitted * (1 - fitted)

    hits, misses = odds[observed == 1], odds[observed == 0]
    if len(hits) and len(misses):
        shift = _last_coefficient(np.ones((len(odds), 1)), odds, derivatives)
        if hits.min() < misses.max() and misses.min() < hits.max():  # Else the likelihood has no maximum.
            design = np.column_stack([np.ones(len(odds)), odds - odds.mean()])
            slope = _last_coefficient(design, np.zeros(len(odds)), derivatives)
    return slope, shift


def logistic_fit(observed: Floats, predicted: Floats, weights: Floats, slope: float) -> Floats:
    """The probabilities with their log-odds multiplied by `slope`, and then shifted to the outcomes' mean."""
    odds = slope * _log_odds(predicted)
    share = np.clip(np.average(observed, weights=weights), NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)

    def excess(shift: float) -> float:
        return float(np.average(scipy.special.expit(odds + shift), weights=weights) - share)

    centre = scipy.special.logit(share)
    return scipy.special.expit(odds + scipy.optimize.brentq(excess, centre - odds.max() - 1, centre - odds.min() + 1))


def powered(means: Floats, slope: float) -> Floats:
    """In proportion to that power of them, and within the range of a float however steep the slope."""
    logs = slope * np.log(means)
    return np.exp(np.maximum(logs - logs.max(), -100))


def log_linear(observed: Floats, predicted: Floats, weights: Floats, power: float) -> Estimate:
    """The slope of a Tweedie regression, with a log link, on the logarithm of the prediction."""
    logs = np.log(predicted)
    events = logs[observed > 0]
    if not len(events) or events.min() == logs.max() or events.max() == logs.min():  # The likelihood has no maximum.
        return undefined(len(logs))

    def derivatives(linear: Floats) -> tuple[Floats, Floats]:
        fitted = np.exp(linear)
        scaled = weights * fitted ** (1 - power)
        # Past a power of 2, the true curvature can be negative.
        return scaled * (observed - fitted), scaled * (fitted + min(power - 1, 1) * (observed - fitted))

    design = np.column_stack([np.ones(len(logs)), logs - np.average(logs, weights=weights)])
    return _last_coefficient(design, np.full(len(logs), np.log(np.average(observed, weights=weights))), derivatives)


def _log_odds(probabilities: Floats) -> Floats:
    """A forest's 0 or 1 has none, so it is placed halfway between the end and the nearest other probability."""
    doubt = np.minimum(probabilities, 1 - probabilities)
    nearest = max(doubt[doubt > 0].min(initial=0.02) / 2, NEAREST_TO_CERTAIN)
    return scipy.special.logit(np.clip(probabilities, nearest, 1 - nearest))


def _last_coefficient(
    design: Floats, offset: Floats, derivatives: Callable[[Floats], tuple[Floats, Floats]]
) -> Estimate:
    """By Newton's method, with the sandwich influence. `derivatives` gives each row's score and curvature."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(100):
        scores, curvatures = derivatives(offset + np.einsum("ij,j->i", design, coefficients))
        gradients = design * scores[:, None]
        inverse = np.linalg.pinv(np.einsum("ij,i,ik->jk", design, curvatures, design))
        step = inverse @ gradients.sum(axis=0)
        if np.abs(step).max() < 1e-10 * max(np.abs(coefficients).max(), 1):
            return Estimate(float(coefficients[-1]), np.einsum("ij,j->i", gradients, inverse[-1]))
        # Far from the maximum a full step overshoots, where probabilities are near 0 or 1.
        coefficients += step / max(np.abs(step).max() / max(np.abs(coefficients).max() / 2, 1), 1)
    return undefined(len(offset))
