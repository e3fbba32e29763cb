"""Numbers and lists as a reader should see them, in findings and in the document alike."""

import math
import re
from collections.abc import Iterable

UNDEFINED = "undefined"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def decimals_for(magnitude: float, digits: int) -> int:
    """The decimal places that show `digits` significant digits of `magnitude`; negative to round to tens and up."""
    if not math.isfinite(magnitude) or magnitude == 0:
        return 0
    return min(12, digits - 1 - math.floor(math.log10(abs(magnitude))))


def places(values: Iterable[float], digits: int = 3) -> int:
    """The decimal places that give the largest of `values` that many significant digits."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return max(decimals_for(largest, digits), 0) if largest else digits


def supported_places(value: float, low: float, high: float) -> int:
    """The decimal places that an interval supports: enough to tell its ends from its middle."""
    width = high - low
    if not width > 1e-9 * abs(value) or not math.isfinite(width):
        return places([value])
    return min(decimals_for(width / 2, 1) + (f"{width / 2:e}"[0] in "12"), max(decimals_for(value, 6), 3))


def fixed(value: float, decimals: int, *, signed: bool = False) -> str:
    """`value` to that many places, with thousands marks, a true minus sign and no negative zero."""
    if not math.isfinite(value):
        return UNDEFINED
    rounded = round(float(value), decimals)
    sign = "−" if rounded < 0 else "+" if signed and rounded > 0 else ""
    return f"{sign}{abs(rounded):,.{max(decimals, 0)}f}"


def number(value: float, digits: int = 3) -> str:
    """`value` to `digits` significant digits, with no zeros added. From 3 digits up, whole digits are all kept."""
    decimals = decimals_for(value, digits)
    text = fixed(value, decimals if digits < 3 else max(decimals, 0))
    return text.rstrip("0").rstrip(".") if "." in text else text


def unmarked(text: str, magnitude: float) -> str:
    """A feature's value without thousands marks, where it is small enough to be a year or a postcode."""
    return text.replace(",", "") if abs(magnitude) < 100_000 else text


def percent(share: float) -> str:
    """A share in per cent that never rounds to none or to all unless it is."""
    if not math.isfinite(share):
        return UNDEFINED
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    near_an_end = 0 < abs(share) < 0.0095 or 0.9905 < share < 1
    return f"{fixed(100 * share, int(near_an_end))}%"


def count(amount: float, noun: str, plural: str | None = None) -> str:
    """Such as "1 row" or "5,404 rows"."""
    return f"{fixed(amount, 0)} {noun if amount == 1 else plural or noun + 's'}"


def listing(names: Iterable[str], most: int = 6) -> str:
    """Such as "a, b and c", ending in "and 4 more" past `most` names."""
    parts = list(names)
    if len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def printable(text: str) -> str:
    """Users' text without the control characters that would break XML, drive a terminal or reverse a line."""
    return _CONTROLS.sub(" ", text)
