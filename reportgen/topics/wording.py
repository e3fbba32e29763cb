"""Phrases that several checks share."""

import math
from collections.abc import Iterable

import pandas as pd

from reportgen.formatting import fixed, listing, number, supported_places


def names(values: Iterable[str]) -> tuple[str, ...]:
    """Each once, in the order met."""
    return tuple(dict.fromkeys(values))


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
    rest = (
        [f"There {'is' if len(each) == most + 1 else 'are'} {len(each) - most} more like this."]
        if len(each) > most
        else []
    )
    return " ".join(each[:most] + rest)


def with_interval(value: float, low: float, high: float) -> str:
    """All three to the decimal place that the interval supports."""
    if math.isnan(low) or math.isnan(high):
        return number(value)
    middle, lower, upper = (fixed(each, supported_places(value, low, high)) for each in (value, low, high))
    return f"{middle} (95% interval {lower} to {upper})"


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
