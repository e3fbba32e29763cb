"""Numbers and lists as a reader should see them, in findings and in the document alike."""

import math
import re
from collections.abc import Iterable
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal

UNDEFINED = "undefined"
LONG = 1e9
"""From here up, nobody reads all the digits of a number."""
_SCALES = {12: "trillion", 9: "billion", 6: "million"}
_HALF_UP = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def decimals_for(magnitude: float, digits: int) -> int:
    """The decimal places that show `digits` significant digits of `magnitude`; negative to round to tens and up."""
    if not math.isfinite(magnitude) or magnitude == 0:
        return 0
    return min(12, digits - 1 - math.floor(math.log10(abs(magnitude))))


def places(values: Iterable[float], digits: int = 3) -> int:
    """The decimal places that give the largest of `values` that many significant digits."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return _keeping_whole_digits(largest, digits) if largest else digits


def _keeping_whole_digits(value: float, digits: int) -> int:
    return decimals_for(value, digits) if abs(value) >= LONG else max(decimals_for(value, digits), 0)


def supported_places(value: float, low: float, high: float) -> int:
    """The decimal places that an interval supports: enough to tell its ends from its middle."""
    width = high - low
    if not width > 1e-9 * abs(value) or not math.isfinite(width):
        return places([value])
    decimals = min(decimals_for(width / 2, 1) + (f"{width / 2:e}"[0] in "12"), max(decimals_for(value, 6), 3))
    return max(decimals, 0) if abs(value) < 1000 else decimals  # 180 would pass for an exact number, and is no shorter.


def rounded(value: float, decimals: int) -> Decimal:
    """Halves go away from 0, as on paper. The last bits of a float are ignored, or 0.665 would be 0.67 and yet 66%."""
    digits = f"{value:.14g}" if abs(value) < 10.0 ** (12 - decimals) else repr(float(value))
    return _HALF_UP.quantize(Decimal(digits), Decimal(1).scaleb(-decimals))


def fixed(value: float, decimals: int, *, signed: bool = False) -> str:
    """`value` to that many places, with thousands marks, a true minus sign and no negative zero.

    A number that would end in five zeros or more is written as "16.2 billion".
    """
    if not math.isfinite(value):
        return UNDEFINED
    near = rounded(value, int(decimals))
    sign = "−" if near < 0 else "+" if signed and near > 0 else ""
    power = next((power for power in _SCALES if near.adjusted() >= power and near and decimals <= -5), 0)
    digits = f"{_HALF_UP.scaleb(near.copy_abs(), -power):,.{max(decimals + power, 0)}f}"
    return sign + digits + (f"\u00a0{_SCALES[power]}" if power else "")


def number(value: float, digits: int = 3) -> str:
    """`value` to `digits` significant digits, with no zeros added. From 3 digits up, whole digits are kept too."""
    if not math.isfinite(value):
        return UNDEFINED
    decimals = decimals_for(value, digits) if digits < 3 else _keeping_whole_digits(value, digits)
    return fixed(value, min(decimals, -int(rounded(value, decimals).normalize(_HALF_UP).as_tuple().exponent)))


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
