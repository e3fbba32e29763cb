"""A linear model's terms in the features' own units.

Both the link and the meaning of each term are learnt by trying, so they hold behind any steps and wrappers.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from reportgen.arrays import Floats
from reportgen.formatting import decimals_for
from reportgen.record.tables import Row, TableBuilder
from reportgen.stats.estimates import deviation
from reportgen.subject.equation import Equation
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.topics.coefficients.tables import Coefficient, LinearModel

ROWS, MOST_TERMS = 2000, 2000
INTERCEPT = "(intercept)"
EXACT = 1e-5
"""What float32 leaves of a straight line, as a fraction of its range."""
_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": np.asarray,
    "log": np.log,
    "logit": lambda p: np.log(p / (1 - p)),
}


class Unprintable(Exception):
    """The message completes "It is not printed, since"."""


class Meaning(NamedTuple):
    """A term is `shift + scale * x`, where x is a feature, the flag of a level, or else the term itself."""

    term: str
    feature: str | None = None
    level: str | None = None
    scale: float = 1.0
    shift: float = 0.0


def add_equation(
    out: Mapping[type[Row], TableBuilder], subject: Subject, model: Model, equation: Equation, rng: np.random.Generator
) -> None:
    if len(equation.coefficients) > MOST_TERMS:
        raise Unprintable(f"it has over {MOST_TERMS:,} terms")
    sample = subject.sample(ROWS, rng)
    real = _matrix(equation, sample.rows)
    link, slope = _link(real @ equation.coefficients, subject.test.own_predictions[model.label][sample.indices])
    meanings = dict(_meanings(subject, model, equation, sample, rng))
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
    value, error, *ends = np.concatenate([intercept[:, None] * slope, stated[:, shown] * scales], axis=1)

    spreads = deviation(real[:, shown], sample.weights / sample.weights.sum()) / np.abs(scales[:, 0] / slope)
    steps = map(partial(_step, subject), meanings.values(), spreads)
    terms, features, levels, *_ = zip(Meaning(INTERCEPT), *meanings.values(), strict=True)
    found = {"coefficient": value + 0.0, "error": np.abs(error), "low": np.minimum(*ends), "high": np.maximum(*ends)}
    named = {"term": terms, "feature": features, "level": levels}
    out[Coefficient].add_outputs(found, model=model.label, spread=np.append(0, spreads), step=[1.0, *steps], **named)
    count = len(shifts) - len(ones)
    converged = None if equation.converged is None else "yes" if equation.converged else "no"
    out[LinearModel].add(model=model.label, link=link, converged=converged, terms=count, withheld=count - len(shown))


def _step(subject: Subject, meaning: Meaning, spread: float) -> float:
    """A ratio for one dollar would be printed as 1.000, and one for a degree of latitude would span the county."""
    if meaning.feature is None or meaning.level is not None or not spread:
        return 1.0
    step = 10.0 ** -decimals_for(spread, 1)
    return max(step, 1.0) if spread > 0.3 or subject.features[subject.column(meaning.feature)].whole else step


def _matrix(equation: Equation, rows: Floats) -> Floats:
    return np.asarray(equation.design(rows), dtype=float)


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


def _meanings(
    subject: Subject, model: Model, equation: Equation, sample: Sample, rng: np.random.Generator
) -> Iterator[tuple[int, Meaning]]:
    """Of the terms that may be shown. In the rows tried, rare levels never occur and secret columns never vary."""
    choices = {column: values for column in model.columns if len(values := _choices(subject, column))}
    levels = {column: values for column, values in choices.items() if subject.features[column].is_categorical}
    rows = np.tile(sample.rows[0], (max([ROWS // 4, *(3 * len(each) for each in levels.values())]), 1))
    for column, values in choices.items():
        rows[:, column] = rng.permutation(np.resize(rng.permutation(values), len(rows)))
    relevelled = rows.copy()
    relevelled[:, list(levels)] = np.roll(rows[:, list(levels)], 1, axis=0)
    design, other_design = np.split(_matrix(equation, np.concatenate([rows, relevelled])), 2)

    keys: list[tuple[int, float | None]] = [(column, None) for column in choices if column not in levels]
    for column, values in choices.items():
        keys += [(column, value) for value in np.unique(values if column in levels else values[np.isnan(values)])]
    inputs = np.column_stack(
        [rows[:, at] if level is None else np.isclose(rows[:, at], level, 0, equal_nan=True) for at, level in keys]
    ).astype(float)
    correlations = _standardised(design).T @ _standardised(inputs) / len(rows)
    # Of two levels, each flag is the other's opposite. The term belongs to the one at which it rises.
    nearest = (np.abs(correlations) + EXACT * correlations).argmax(axis=1)
    names = {subject.features[column].name for column in choices}
    for at in np.flatnonzero(np.ptp(design, axis=0) > 0).tolist():
        (column, level), term = keys[nearest[at]], design[:, at]
        feature, name = subject.features[column], equation.names[at] if equation.names else f"term {at}"
        if line := _line(inputs[:, nearest[at]], term):
            yield at, Meaning(feature.name, feature.name, None if level is None else feature.level(level), *line)
        elif name in names:
            yield at, Meaning(f"{name}, transformed")
        elif (term == other_design[:, at]).all() or ((term == 0).any() and term.max() > 0):
            yield at, Meaning(name)  # It reads no level, or is a product with the flag of one that was tried.


def _line(given: Floats, term: Floats) -> tuple[float, float] | None:
    """The scale and the shift that give the term wherever the feature has a value."""
    given, term = given[~np.isnan(given)], term[~np.isnan(given)]
    scale = (term[given.argmax()] - term[given.argmin()]) / (np.ptp(given) or 1)
    shift = term[given.argmin()] - scale * given.min()
    is_straight = scale and np.allclose(shift + scale * given, term, 0, EXACT * np.ptp(term))
    return (scale, shift * (abs(shift) > 1e-9 * np.abs(term).max())) if is_straight else None


def _choices(subject: Subject, column: int) -> Floats:
    feature, values = subject.features[column], subject.distribution(column).distinct
    if feature.is_secret:
        return values[:0]
    values = values[np.isin(values, list(feature.named))] if feature.is_categorical else values
    is_missing = np.isnan(subject.overview.rows[:, column]).any()
    return np.append(values, np.full((1 + len(values) // 10) * is_missing, np.nan))


def _standardised(columns: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.nan_to_num((columns - np.nanmean(columns, axis=0)) / np.nanstd(columns, axis=0), posinf=0, neginf=0)
