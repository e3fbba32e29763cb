"""Moments as the subject holds them: days since 1970 on the local clock, so that they are shown in their own zone."""

import datetime
import zoneinfo
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints

Zone = datetime.tzinfo | None

_MICROSECONDS_A_DAY = 86_400_000_000
_MISSING_TICK = np.iinfo(np.int64).min


def to_days(moments: pd.DatetimeIndex) -> Floats:
    """When the clocks go back an hour comes twice, and an odd microsecond marks its second pass."""
    local = moments.as_unit("us").tz_localize(None)
    ticks = local.asi8.copy()
    if moments.tz is not None:
        first, second = (_instants(ticks, moments.tz, first_pass=each) for each in (True, False))
        twice = first != second
        ticks[twice] = ticks[twice] // 2 * 2 + (moments.as_unit("us").asi8[twice] == second[twice])
    return np.where(local.isna(), np.nan, ticks / _MICROSECONDS_A_DAY)


def from_days(days: Floats, zone: Zone) -> pd.DatetimeIndex:
    known = np.nan_to_num(days)
    whole = np.floor(known)
    ticks = whole.astype(np.int64) * _MICROSECONDS_A_DAY
    ticks += np.rint((known - whole) * _MICROSECONDS_A_DAY).astype(np.int64)
    ticks[np.isnan(days)] = _MISSING_TICK
    if zone is None:
        return pd.DatetimeIndex(ticks.view("datetime64[us]"))
    first, second = (_instants(ticks, zone, first_pass=each) for each in (True, False))
    instants = np.where((first != second) & (ticks % 2 == 1), second - 1, first)
    return pd.DatetimeIndex(instants.view("datetime64[us]"), tz="UTC").tz_convert(zone)


def _instants(ticks: Ints, zone: datetime.tzinfo, *, first_pass: bool) -> Ints:
    local = pd.DatetimeIndex(ticks.view("datetime64[us]"))
    return local.tz_localize(zone, ambiguous=np.full(len(ticks), first_pass), nonexistent="shift_forward").asi8


def zone_with(instants: pd.DatetimeIndex, offsets: pd.TimedeltaIndex, likely: Sequence[datetime.tzinfo] = ()) -> Zone:
    """A zone that has these offsets from UTC at these instants. Text keeps the offsets, and loses the zone's name."""

    def fits(zone: datetime.tzinfo) -> bool:
        if any(moment.astimezone(zone).utcoffset() != offset for moment, offset in examples):
            return False
        return bool((offsets_of(instants.tz_convert(zone)) == offsets).all())

    firsts = ~offsets.duplicated()
    examples = list(zip(instants[firsts], offsets[firsts], strict=True))
    if zone := next(filter(fits, likely), None):
        return zone
    if len(examples) == 1:
        return datetime.timezone(offsets[0].to_pytimedelta())
    return next(filter(fits, map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones()))), None)


def offsets_of(moments: pd.DatetimeIndex) -> pd.TimedeltaIndex:
    return moments.tz_localize(None) - moments.tz_convert(None)


def in_one_zone(parts: Sequence[pd.DatetimeIndex]) -> tuple[list[pd.DatetimeIndex], Zone]:
    """A zone in which every part keeps its clock times, or else the first part's. Parts without one are left alone."""
    zoned = [part.dropna() for part in parts if part.tz is not None]
    if len({str(part.tz) for part in zoned}) < 2:
        return list(parts), parts[0].tz
    instants = zoned[0].tz_convert("UTC").append([part.tz_convert("UTC") for part in zoned[1:]])
    offsets = offsets_of(zoned[0]).append([offsets_of(part) for part in zoned[1:]])
    zone = zone_with(instants, offsets, [part.tz for part in zoned]) or zoned[0].tz
    return [part if part.tz is None else part.tz_convert(zone) for part in parts], zone
