"""Phrases that checks, gates and templates share."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

import pandas as pd

from reportgen.formatting import fixed, listing, number, places, supported_places
from reportgen.record.schema import Record
from reportgen.views.view import tabulated

K = TypeVar("K")
V = TypeVar("V")
Precision = int | Callable[[float], str]
"""Decimal places, or a function that words a number."""


def names(values: Iterable[str]) -> tuple[str, ...]:
    """Each once, in the order met."""
    return tuple(dict.fromkeys(values))


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    """The values under each key, in the order met, so that one sentence can tell of all that are alike."""
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def subject_verb(subjects: Iterable[str], singular: str, plural: str, most: int = 4) -> str:
    """Such as "a is" or "a and b are"."""
    each = names(subjects)
    return f"{listing(each, most)} {singular if len(each) == 1 else plural}"


def likewise(models: Iterable[str], named: Iterable[str]) -> str:
    """Ends a headline that tells of some models, so that the others at fault do not seem to be cleared."""
    others = [model for model in names(models) if model not in set(named)]
    return f"; also flagged: {listing(others, 3)}" if others else ""


def whose(models: Iterable[str]) -> str:
    """Follows a number that is the first model's alone."""
    first, *others = names(models)
    return f" for {first}" if others else ""


def sentences(parts: Iterable[str], most: int = 4) -> str:
    """The first few statements, and how many were left out."""
    each = list(parts)
    rest = len(each) - most
    return " ".join(each[:most]) + (f" There {'is' if rest == 1 else 'are'} {rest} more like this." if rest > 0 else "")


def interval(low: float, high: float, precision: Precision) -> str:
    """Empty where it is undefined."""
    return f"{_worded(low, precision)} to {_worded(high, precision)}" if math.isfinite(high - low) else ""


def with_interval(value: float, low: float, high: float, precision: Precision | None = None) -> str:
    """By default, all three to the decimal place that the interval supports."""
    if precision is None:
        precision = supported_places(value, low, high) if math.isfinite(high - low) else number
    ends = interval(low, high, precision)
    return _worded(value, precision) + (f" (95% interval {ends})" if ends else "")


def _worded(value: float, precision: Precision) -> str:
    return precision(value) if callable(precision) else fixed(value, precision)


def side_by_side(record: Record, *values: float) -> list[str]:
    """Scores on the headline metric, to the same decimal place."""
    decimals = places(0.999 * value for value in values)  # A perfect 1 gets as many as the scores just below it.
    return [tabulated(record, record.task.headline, value, lambda each: fixed(each, decimals)) for value in values]


def equation(terms: pd.DataFrame) -> str:
    """The rows of one identity, such as "total = a + 2 × b − 1"."""
    parts = [
        (coefficient, other if abs(coefficient) == 1 else f"{number(abs(coefficient), 4)} × {other}")
        for other, coefficient in zip(terms["other"], terms["coefficient"], strict=True)
    ]
    if constant := terms["constant"].iloc[0]:
        parts.append((constant, number(abs(constant), 6)))
    parts.sort(key=lambda part: part[0] < 0)
    shown = " ".join(f"{'−' if sign < 0 else '+'} {text}" for sign, text in parts[:6]).removeprefix("+ ")
    return f"{terms['feature'].iloc[0]} = {shown}{f' and {len(parts) - 6} more terms' if len(parts) > 6 else ''}"
