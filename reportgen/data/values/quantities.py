"""Durations, times of day, decimals and periods as plain numbers, with the way back to their own types."""

import datetime
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.data.values.dates import from_days, to_days
from reportgen.errors import InputError

SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


class Quantity(NamedTuple):
    values: tuple[Floats, ...]
    """For each table."""
    write: Callable[[Floats], Any]
    unit: str | None = None
    is_date: bool = False


def read_quantity(name: str, parts: Sequence[pd.Series], unit: str | None) -> Quantity | None:
    """None for a column of any other type. `unit` is the user's, in which a duration is then counted."""
    filled = [part for part in parts if part.dtype.kind in "mO" and part.dtype != "category" and part.notna().any()]
    kinds = {pd.api.types.infer_dtype(part.dropna() if part.dtype == object else part) for part in filled}
    if not kinds or not kinds <= {"timedelta", "timedelta64", "time", "decimal", "period"}:
        return None
    if any(part.notna().any() for part in parts if not any(part is each for each in filled)):
        return None
    parts = [part if part.notna().any() else pd.Series([None] * len(part)) for part in parts]
    if kinds <= {"timedelta", "timedelta64"}:
        return _durations(name, [pd.TimedeltaIndex(part) for part in parts], unit)
    if kinds == {"period"}:
        frequency = filled[0].dropna().iloc[0].freq
        starts = (pd.PeriodIndex(part, freq=frequency).to_timestamp() for part in parts)
        return Quantity(tuple(map(to_days, starts)), partial(_periods, frequency), is_date=True)
    if kinds == {"decimal"}:
        places = max(-cell.as_tuple().exponent for part in filled for cell in part.dropna() if cell.is_finite())
        return Quantity(_each(float, parts), partial(_objects, partial(_decimal, max(places, 0))))
    if kinds == {"time"}:
        return Quantity(_each(_hours, parts), partial(_objects, _time), "hours since midnight")
    return None


def _durations(name: str, parts: Sequence[pd.TimedeltaIndex], unit: str | None) -> Quantity:
    every = parts[0].append(list(parts[1:])).dropna()
    tick = pd.Timedelta(1, every.unit)
    if unit is None:
        usual = np.median(np.abs(every[every.asi8 != 0].total_seconds())) if every.asi8.any() else 0
        unit = next((each for each, seconds in SECONDS_IN.items() if usual >= 2 * seconds), "seconds")
    try:
        length = pd.Timedelta(f"1 {unit}")
    except ValueError:
        raise InputError(
            f"Column {name!r} holds durations, which cannot be counted in {unit!r}. "
            f"In units, give it one of {', '.join(SECONDS_IN)}, or none."
        ) from None
    # Every duration is a whole number of steps, so rounding to those undoes the error of a float.
    step = int(np.gcd.reduce(every.asi8)) or 1
    values = tuple((part / length).to_numpy(float) for part in parts)
    step = int(np.gcd(step, max(length // tick, 1)))
    return Quantity(values, partial(_timedeltas, length / (step * tick), step, every.unit), unit)


def _timedeltas(steps_in_unit: float, step: int, resolution: str, values: Floats) -> np.ndarray:
    ticks: Ints = np.round(np.nan_to_num(values) * steps_in_unit).astype(np.int64) * step
    return np.where(np.isnan(values), np.timedelta64("NaT", resolution), ticks.view(f"m8[{resolution}]"))  # type: ignore[call-overload]


def _periods(frequency: Any, values: Floats) -> Any:
    return from_days(values, None).to_period(frequency).array


def _each(convert: Callable[[Any], float], parts: Sequence[pd.Series]) -> tuple[Floats, ...]:
    found = map(pd.factorize, parts)
    return tuple(np.array([*map(convert, distinct), np.nan])[codes] for codes, distinct in found)


def _objects(convert: Callable[[float], Any], values: Floats) -> np.ndarray:
    codes, distinct = pd.factorize(values)
    return np.array([*map(convert, distinct.tolist()), None], dtype=object)[codes]


def _decimal(places: int, value: float) -> Decimal:
    """From the float's shortest digits, which are the decimal's own, up to 15 of them."""
    return Decimal(f"{Decimal(repr(value)):.{places}f}")


def _hours(time: datetime.time) -> float:
    return (time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6) / 3600


def _time(hours: float) -> datetime.time:
    return (datetime.datetime.min + datetime.timedelta(hours=hours % 24)).time()
