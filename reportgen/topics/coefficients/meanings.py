"""What each term of a linear model stands for. That is learnt by trying, so it holds behind any steps and wrappers."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.formatting import listing
from reportgen.stats.disclosure import is_publishable
from reportgen.subject.equation import Equation
from reportgen.subject.subject import Feature, Model, Sample, Subject

TRIED_ROWS = 500
MOST_TRACED = 100
"""Finding the terms that read a feature takes a call of the steps for each."""
EXACT = 1e-5
"""What float32 leaves of a straight line, as a fraction of its range."""


class Meaning(NamedTuple):
    """A term is `shift + scale * x`, where x is a feature, the flag of a level, or else the unscaled term."""

    term: str
    feature: str | None = None
    level: str | None = None
    scale: float = 1.0
    shift: float = 0.0
    is_alone: bool = False
    """No product, curve or transform reads its feature."""


def meanings_of(
    subject: Subject, model: Model, equation: Equation, sample: Sample, rng: np.random.Generator
) -> dict[int, Meaning]:
    """Of the terms that may be shown. Those of rare levels and of secret columns do not vary in the rows tried."""
    features = subject.features
    choices = {column: values for column in model.columns if len(values := _choices(subject, column))}
    levels = [column for column in choices if features[column].is_categorical]
    count = max([TRIED_ROWS, *(3 * len(choices[column]) for column in levels)])
    rows = np.concatenate([np.tile(sample.rows[0], (count, 1)), sample.rows])
    for column, values in choices.items():
        rows[:count, column] = rng.permutation(np.resize(rng.permutation(values), count))
    design = equation.matrix(rows)
    rounding = EXACT * np.ptp(design, axis=0)

    def read(columns: list[int], most: int | None = None) -> Flags:
        """For each term, whether it reads any of them."""
        rolled = rows[:most].copy()
        rolled[:, columns] = np.roll(rolled[:, columns], 1, axis=0)
        return (np.abs(equation.matrix(rolled) - design[:most]) > rounding).any(axis=0)

    varying = np.flatnonzero(np.ptp(design[:count], axis=0) > rounding).tolist()
    lines = _lines(subject, choices, rows, design, count, varying) if varying else {}
    others = [at for at in varying if at not in lines]
    if not others:
        return {at: line._replace(is_alone=True) for at, line in lines.items()}
    reads_secret, reads_level = read([each for each in model.columns if each not in choices]), read(levels)
    readers = {features[column].name: read([column], count) for column in choices if len(choices) <= MOST_TRACED}
    alone = {name for name, reads in readers.items() if not reads[others].any()}
    found = {at: line._replace(is_alone=line.feature in alone) for at, line in lines.items()}

    seen, unscaled = Counter[str](), np.zeros_like(design)
    with suppress(Exception):  # A step may refuse values that are not scaled.
        unscaled = np.nan_to_num(equation._replace(design=equation.unscaled or equation.design).matrix(rows))
    for at in others:
        tried, real = design[:count, at], design[count:, at]
        # A step may make flags of a column of numbers, such as postcodes.
        if reads_secret[at] or not is_publishable(np.flatnonzero(real != np.median(real)), sample.ids, sample.weights):
            continue
        name = equation.names[at] if equation.names else ""
        # Behind a scaler, a product with the flag of a rare level or word varies too, but it is never 0.
        is_safe = not reads_level[at] or ((tried == 0).any() and tried.max() > 0)
        line = _line(unscaled[:, at], design[:, at])
        if name and is_safe and _may_stand(name, (features[column] for column in model.columns)):
            found[at] = Meaning(name, None, None, *line) if line else Meaning(f"{name}, of scaled values")
        else:
            behind = listing((each for each, reads in readers.items() if reads[at]), 3)
            seen[name := f"{behind}, transformed" if behind else f"term {at}"] += 1
            found[at] = Meaning(f"{name} ({seen[name]})" if seen[name] > 1 else name, None, None, *(line or ()))
    return dict(sorted(found.items()))


def _lines(
    subject: Subject, choices: Mapping[int, Floats], rows: Floats, design: Floats, tried: int, terms: list[int]
) -> dict[int, Meaning]:
    """The terms that are straight in one feature or flag. The first rows suggest which, and all must bear it out."""
    features = subject.features
    keys: list[tuple[int, float | None]] = []
    grades = {column: numbers for column in choices if (numbers := _grades(features[column])) is not None}
    for column, values in choices.items():
        is_level = features[column].is_categorical | np.isnan(values)
        keys += [(column, None)] * (column in grades or not features[column].is_categorical)
        keys += [(column, level) for level in np.unique(values[is_level])]

    def given(some: Floats, column: int, level: float | None) -> Floats:
        """Missing with the feature, since the steps may fill that in with any value."""
        values = some[:, column]
        if level is None:
            return np.interp(values, np.arange(len(grades[column])), grades[column]) if column in grades else values
        return 1.0 * np.isnan(values) if np.isnan(level) else np.where(np.isnan(values), np.nan, values == level)

    inputs = np.column_stack([given(rows[:tried], *key) for key in keys])
    correlations = _standardised(design[:tried, terms]).T @ _standardised(inputs) / tried
    # Of two levels, each flag is the other's opposite. The term belongs to the one at which it rises.
    ranked = np.argsort(-np.abs(correlations) - EXACT * correlations, axis=1)
    found = {}
    # What is filled in for missing values can outweigh the rest, so the runner-up is tried too.
    for at, nearest in zip(terms, ranked[:, :2], strict=True):
        for column, level in (keys[each] for each in nearest):
            line, feature = _line(given(rows, column, level), design[:, at]), features[column]
            if line and (line[0] > 0 or level is None or np.isnan(level)):
                found[at] = Meaning(feature.name, feature.name, None if level is None else feature.level(level), *line)
                break
    return found


def _grades(feature: Feature) -> Floats | None:
    """Its levels as numbers, if they are: what one model takes for categories, another may give a slope."""
    with suppress(ValueError):
        return np.array(feature.levels, dtype=float) if feature.is_categorical and feature.levels[2:] else None
    return None


def _line(given: Floats, term: Floats) -> tuple[float, float] | None:
    """The scale and the shift that give the term wherever the feature has a value."""
    given, term = given[~np.isnan(given)], term[~np.isnan(given)]
    scale = (term[given.argmax()] - term[given.argmin()]) / (np.ptp(given) or 1)
    shift = term[given.argmin()] - scale * given.min()
    is_straight = scale and np.allclose(shift + scale * given, term, 0, EXACT * np.ptp(term))
    return (scale, shift * (abs(shift) > 1e-9 * np.abs(term).max())) if is_straight else None


def _may_stand(name: str, features: Iterable[Feature]) -> bool:
    """A library's name may not pass for a feature, and must follow each mention of a category with a named level."""

    def word(text: str) -> str:
        return rf"(?<![^\W_]){re.escape(text)}(?![^\W_])"

    for feature in features:
        mentions = re.split(word(feature.name), name)[1:] if feature.is_categorical else []
        shown = [word(feature.levels[code]) for code in feature.named if mentions]
        if name == feature.name or not all(any(re.search(each, rest) for each in shown) for rest in mentions):
            return False
    return True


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
