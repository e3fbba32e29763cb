"""A linear model's terms in the features' own units, on the scale of the link that gives its predictions."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import scipy

from reportgen.arrays import Floats
from reportgen.formatting import decimals_for
from reportgen.record.tables import Row, TableBuilder
from reportgen.stats.estimates import deviation
from reportgen.subject.equation import Equation
from reportgen.subject.subject import Model, Subject
from reportgen.topics.coefficients.meanings import EXACT, Meaning, meanings_of
from reportgen.topics.coefficients.tables import Coefficient, LinearModel

ROWS, MOST_TERMS = 2000, 2000
INTERCEPT = "(intercept)"
_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": np.asarray,
    "log": np.log,
    "logit": lambda p: np.log(p / (1 - p)),
    "inverse": np.reciprocal,
}


class Unprintable(Exception):
    """The message completes "It is not printed, since"."""


def add_equation(
    out: Mapping[type[Row], TableBuilder], subject: Subject, model: Model, equation: Equation, rng: np.random.Generator
) -> None:
    if len(equation.coefficients) > MOST_TERMS:
        raise Unprintable(f"it has over {MOST_TERMS:,} terms")
    sample = subject.sample(ROWS, rng)
    real = equation.matrix(sample.rows)
    link, slope = _link(real @ equation.coefficients, subject.test.own_predictions[model.label][sample.indices])
    if not (meanings := meanings_of(subject, model, equation, sample, rng)):
        raise Unprintable("all its terms are of rare categories, identifiers or free text")
    shown, scales = list(meanings), slope * np.array([each.scale for each in meanings.values()])[:, None]

    blank = np.full(equation.coefficients.shape, np.nan)
    errors = blank if equation.errors is None else equation.errors
    low, high = (blank, blank) if equation.bounds is None else equation.bounds
    # A term that is withheld goes into the intercept at its usual value, which for a rare level or a word is 0.
    shifts = np.median(real, axis=0)
    shifts[shown] = [each.shift for each in meanings.values()]
    ones = np.flatnonzero((real == 1).all(axis=0))[:1]
    is_own = np.count_nonzero(shifts) == len(ones) == 1
    stated = np.stack([equation.coefficients, errors, low, high])
    intercept = np.vstack([shifts @ equation.coefficients, stated[1:, ones[0]] if is_own else blank[[0] * 3]])
    numbers = np.concatenate([intercept[:, None] * slope, stated[:, shown] * scales], axis=1)
    spreads = deviation(real[:, shown], sample.weights / sample.weights.sum()) / np.abs(scales[:, 0] / slope)

    lines = [Meaning(INTERCEPT), *meanings.values()]
    kept = _merge_repeats(lines, numbers)
    lines, (value, error, *ends), spreads = [lines[at] for at in kept], numbers[:, kept], np.append(0, spreads)[kept]
    terms, features, levels, _, _, are_alone = zip(*lines, strict=True)
    found = {"coefficient": value + 0.0, "error": np.abs(error), "low": np.minimum(*ends), "high": np.maximum(*ends)}
    named = {"term": terms, "feature": features, "level": levels, "is_alone": are_alone}
    steps = list(map(partial(_step, subject), lines, spreads))
    out[Coefficient].add_outputs(found, model=model.label, spread=spreads, step=steps, **named)
    count = len(shifts) - len(ones)
    converged = None if equation.converged is None else "yes" if equation.converged else "no"
    out[LinearModel].add(model=model.label, link=link, converged=converged, terms=count, withheld=count - len(shown))


def _merge_repeats(lines: list[Meaning], numbers: Floats) -> list[int]:
    """Terms that mean the same, as a flag and its square do, are added into the first. Returns the places that stay."""
    firsts: dict[object, int] = {}
    for at, line in enumerate(lines):
        if (first := firsts.setdefault((line.feature, line.level) if line.feature else at, at)) != at:
            numbers[0, first] += numbers[0, at]
            numbers[1:, first] = np.nan  # The error of a sum would need the covariances.
    return list(firsts.values())


def _step(subject: Subject, meaning: Meaning, spread: float) -> float:
    """A ratio for one dollar would be printed as 1.000, and one for a degree of latitude would span the county."""
    if meaning.feature is None or meaning.level is not None or not spread:
        return 1.0
    step = 10.0 ** -decimals_for(spread, 1)
    return max(step, 1.0) if spread > 0.3 or subject.features[subject.column(meaning.feature)].whole else step


def _link(raw: Floats, predictions: Floats) -> tuple[str, float]:
    """With the factor that puts the coefficients on its scale: −1 where the positive class is the model's first."""
    if raw.shape == predictions.shape and raw.shape[1] > 1:
        if np.allclose(scipy.special.softmax(raw, axis=1), predictions, atol=EXACT):
            return "softmax", 1.0
        if (raw.argmax(axis=1) == predictions.argmax(axis=1)).mean() > 0.99:  # One against the rest, but for ties.
            return "other", 1.0
    elif raw.shape == predictions.shape:
        raw, predictions = raw[:, 0], predictions[:, 0]
        for name, link in _LINKS.items():
            with np.errstate(all="ignore"):
                linked = link(predictions)
            kept = np.abs(linked) < (10 if name == "logit" else np.inf)  # Beyond that, a probability has lost digits.
            if kept.mean() > 0.1 and np.abs(raw[kept]).any():
                slope = linked[kept] @ raw[kept] / (raw[kept] @ raw[kept])
                if np.allclose(slope * raw[kept], linked[kept], 0, EXACT * (np.ptp(linked[kept]) or 1)):
                    return name, float(np.sign(slope) if np.isclose(abs(slope), 1, EXACT) else slope)
        steps = np.diff(predictions[np.argsort(raw)])
        if (direction := np.sign(steps.sum())) and (direction * steps >= -EXACT * np.ptp(predictions)).all():
            return "other", float(direction)
    raise Unprintable("its coefficients alone do not give its predictions")
