"""Dates as people write them, and as the subject holds them: days since 1970 on the local clock of their own zone."""

import datetime
import re
import zoneinfo
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats, Ints

Zone = datetime.tzinfo | None

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:(?:T|,? +)\d\d?:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}|\d{{8}}T\d{{4,6}}Z?"
_YEAR_LAST = rf"^(\d\d?(?=[-/])|\d\d|\d(?=\.\d\d?\.\d{{4}}))[-/.](\d\d?)[-/.](\d{{4}}|\d\d)({_TIME})$"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_IN_WORDS = rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[ -]?{_MONTH}[ ,-]*|{_MONTH} {_DAY},? )(?:\d{{4}}|\d\d){_TIME}"
_PERIOD = rf"\d{{4}}[-/]\d\d|\d{{4}}-?Q[1-4]|{_MONTH}[ -]\d{{4}}"
_SHORT_YEAR = rf"^([^:]*?\D)(\d\d)({_TIME})$"
_OFFSET = r":\d\d(?:\.\d+)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$"
_DATE = re.compile(f"{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}", re.IGNORECASE)
_MICROSECONDS_A_DAY = 86_400_000_000
_MISSING_TICK = np.iinfo(np.int64).min


class DateReading(NamedTuple):
    """What some texts are as dates."""

    moments: pd.DatetimeIndex
    """NaT for a text that is no date."""
    ambiguous: Flags
    """Such as 01/02/2024, where no other date tells which part is the day."""
    has_many_zones: bool

    @property
    def days(self) -> Floats:
        return to_days(self.moments)


def looks_like_date(text: str) -> bool:
    return _DATE.fullmatch(text.strip()) is not None


def read_dates(texts: pd.Series, order: str | None) -> DateReading:
    """A month or a quarter is read as its first day."""
    texts = texts.astype(object).str.strip().reset_index(drop=True)
    ambiguous = np.zeros(len(texts), dtype=bool)
    others = texts[~texts.str.fullmatch(_YEAR_FIRST)]
    parts = others.str.extract(_YEAR_LAST).dropna()
    texts[others.index[~others.str.fullmatch(f"{_IN_WORDS}|{_PERIOD}", case=False).astype(bool)]] = ""
    in_words = others[others.str.fullmatch(_IN_WORDS, case=False).astype(bool)]
    texts[in_words.index] = in_words.str.replace(_SHORT_YEAR, lambda m: m[1] + _full_year(m[2]) + m[3], regex=True)
    if len(parts):
        first, second = parts[0].astype(int), parts[1].astype(int)
        if order is None and not ((first > 12) | (second > 12)).any():
            ambiguous[parts.index] = first != second
        elif order is None and _may_start_with_year(first, second, parts[2]):
            ambiguous[parts.index] = True
        day_first = order == "day-first" if order else (first > 12).sum() >= (second > 12).sum()
        day, month = (parts[0], parts[1]) if day_first else (parts[1], parts[0])
        rewritten = parts[2].map(_full_year).astype(object) + "-" + month + "-" + day + parts[3]
        texts[parts.index] = rewritten.where(month.astype(int) <= 12, "")
    instants = pd.DatetimeIndex(pd.to_datetime(texts, format="mixed", errors="coerce", utc=True))
    moments, has_many_zones = _on_local_clock(texts, instants)
    return DateReading(moments, ambiguous, has_many_zones)


def _may_start_with_year(first: pd.Series, second: pd.Series, last: pd.Series) -> bool:
    """As 24-03-15 does. Years take fewer values than days do, so the last part varying more speaks for it."""
    return bool((second <= 12).all() and (last.astype(int) <= 31).all() and last.nunique() > first.nunique())


def _full_year(year: str) -> str:
    """As strptime has it. Left to pandas, the century would depend on the year in which the audit runs."""
    return year if len(year) == 4 else ("20" if year < "69" else "19") + year


def _on_local_clock(texts: pd.Series, instants: pd.DatetimeIndex) -> tuple[pd.DatetimeIndex, bool]:
    """The moments in the zone that their offsets show, and whether there is none. They then stay in UTC."""
    dated = texts[instants.notna()]
    if not len(dated) or (written := dated.str.extract(_OFFSET)[0]).isna().all():
        return instants.tz_localize(None), False
    codes, spelt = pd.factorize(written.fillna("Z"))
    offsets = pd.to_timedelta([pd.Timestamp(f"2000-01-01 00:00 {each}").utcoffset() for each in spelt])[codes]
    zone = zone_with(instants.dropna(), offsets)
    return instants.tz_convert(zone or "UTC"), zone is None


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
