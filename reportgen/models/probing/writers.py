"""From one column of the subject's rows back to the values that a model expects there."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.data.clocks import Zone, from_days
from reportgen.data.columns import GAP_CODE, Column, category_dtype, to_codes
from reportgen.data.levels import LevelIndex, is_flag, is_missing, is_number, level_text
from reportgen.data.verbatim import OwnCells
from reportgen.models.fitted import Form, Need
from reportgen.models.probing.bindings import Exactness

Writer = Callable[[Floats], Any]


@dataclass(frozen=True, eq=False)
class _Lookup:
    with_gap: Any
    """The value of each level, and last that of a gap."""
    plain: Any
    """The levels alone, in the narrower dtype that a column without gaps would have."""

    def __call__(self, values: Floats) -> Any:
        codes = to_codes(values)
        return (self.plain if codes.min(initial=0) > GAP_CODE else self.with_gap)[codes]


@dataclass(frozen=True, eq=False)
class _Categories:
    codes: Ints
    dtype: pd.CategoricalDtype

    def __call__(self, values: Floats) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes[to_codes(values)], dtype=self.dtype, validate=False)


@dataclass(frozen=True)
class _Dates:
    zone: Zone
    text: str | None

    def __call__(self, values: Floats) -> Any:
        moments = from_days(values, self.zone)
        return moments.array if self.text is None else moments.strftime(self.text).to_numpy(object, na_value=np.nan)


@dataclass(frozen=True, eq=False)
class _Cast:
    """Into the user's dtype, unless a batch holds what that cannot, such as a fraction among integers."""

    write: Writer | None
    dtype: Any

    def __call__(self, values: Floats) -> Any:
        cells = pd.Series(values if self.write is None else self.write(values))
        with suppress(TypeError, ValueError, OverflowError):
            cast = cells.astype(self.dtype)
            cells = cast if cast.dtype.kind not in "iu" or cast.astype(cells.dtype).equals(cells) else cells
        return cells.to_numpy() if isinstance(cells.dtype, np.dtype) else cells.array


def _with_infinity(infinite: Mapping[float, float], write: Writer | None, values: Floats) -> Any:
    for stand_in, end in infinite.items():
        values = np.where(values == stand_in, end, values)
    return values if write is None else write(values)


def text_writer(texts: Mapping[float, str]) -> Writer:
    """Writes codes and whole numbers as text."""
    return partial(_as_text, texts)


def _as_text(texts: Mapping[float, str], values: Floats) -> np.ndarray:
    codes, distinct = pd.factorize(values)
    return np.array([*(texts.get(each) or level_text(each) for each in distinct.tolist()), np.nan], dtype=object)[codes]


def _integers(values: Floats) -> np.ndarray:
    """As pandas holds whole numbers: as integers, until a gap or a fraction is among them."""
    return values.astype(np.int64) if (np.floor(values) == values).all() and np.isfinite(values).all() else values


def _single(values: Floats) -> np.ndarray:
    return values.astype(np.float32)


def fitted_places(column: Column, need: Need, *, exactly: bool = False) -> list[int | None]:
    """For each level of the column, its place among those that the model was fitted on."""
    if exactly:
        places = {level: place for place, level in enumerate(need.levels)}
        return list(map(places.get, column.originals))
    return list(map(LevelIndex(need.levels).find, column.originals))


def handed(column: Column, need: Need) -> list[Any]:
    """What the model is given for each level of the column, and last for a missing value."""
    as_text = need.holder == "text" or (bool(need.levels) and all(isinstance(level, str) for level in need.levels))

    def value(level: Any, place: int | None) -> Any:
        if is_missing(level):
            return need.gap
        return need.levels[place] if place is not None else level_text(level) if as_text else level

    return [*map(value, column.originals, fitted_places(column, need)), need.gap]


def choose_writer(
    column: Column, need: Need, form: Form, exactness: Exactness, respelt: Mapping[int, Hashable] | None = None
) -> Writer | None:
    """`respelt` holds, by code, the spellings that the model turned out to know in place of the usual ones."""
    name, respelt = column.feature.name, respelt or {}
    if name in exactness.verbatim and column.own_cells:
        return _own_cells(column, column.own_cells, need, respelt)
    write = _plain_writer(column, need, form, respelt)
    keeps_dtype = name in exactness.dtypes and not column.feature.is_categorical
    return _Cast(write, exactness.dtypes[name]) if keeps_dtype else write


def _own_cells(column: Column, own: OwnCells, need: Need, respelt: Mapping[int, Hashable]) -> _Lookup:
    """The user's very cells, and after them the levels that only a grid holds."""
    cells = [*column.originals, own.with_missing[-1]]
    if isinstance(own.plain.dtype, pd.CategoricalDtype):
        return _Lookup(categories := pd.Categorical(cells, dtype=category_dtype(column)), categories)
    if own.from_file and (need.gap is None or (own.plain.dtype == object and is_missing(need.gap))):
        respelt = {GAP_CODE: need.gap, **respelt}
    if len(own.plain) == len(column.originals) and GAP_CODE not in respelt:
        return _Lookup(own.with_missing, own.plain)
    cells[-1] = respelt.get(GAP_CODE, cells[-1])
    return _Lookup(objects := np.fromiter(cells, dtype=object, count=len(cells)), objects)


def _plain_writer(column: Column, need: Need, form: Form, respelt: Mapping[int, Hashable]) -> Writer | None:
    if column.feature.kind == "date":
        text = "%Y-%m-%d" if column.feature.whole else "%Y-%m-%d %H:%M:%S%z"
        return _Dates(column.dtype, text if form == "frame with dates as text" else None)
    if column.feature.kind == "numeric":
        narrow = _integers if column.dtype == np.int64 else _single if column.dtype == np.float32 else None
        write = None if need.kind == "number" else narrow
        return partial(_with_infinity, column.infinite, write) if column.infinite else write
    if need.holder == "category" and need.levels:
        codes = [GAP_CODE if place is None else place for place in fitted_places(column, need)]
        return _Categories(
            np.array([*codes, GAP_CODE]), pd.CategoricalDtype(pd.Index(need.levels, need.dtype, tupleize_cols=False))
        )
    if column.dtype is not None and (need.kind == "any" or need.holder == "category"):
        dtype = category_dtype(column)
        return _Categories(
            np.array([*dtype.categories.get_indexer(pd.Index(column.originals, tupleize_cols=False)), GAP_CODE]), dtype
        )
    values = handed(column, need)
    for code, spelling in respelt.items():
        values[code] = spelling
    return _lookup(values, need)


def _lookup(values: list[Any], need: Need) -> _Lookup:
    levels, gap = values[:-1], values[-1]
    objects = np.fromiter(values, dtype=object, count=len(values))
    if levels and all(isinstance(level, pd.Timedelta | pd.Period) for level in levels):
        return _Lookup(spans := pd.array([*levels, pd.NaT]), spans)
    if need.holder == "object" or not all(is_number(level) or is_flag(level) for level in levels):
        return _Lookup(objects, objects)
    if need.kind == "number":
        return _Lookup(floats := objects.astype(float), floats)
    plain = np.array(levels)
    if any(isinstance(level, int) and abs(level) > 2**53 for level in levels):  # A float would round them.
        return _Lookup(objects, pd.Series(levels).to_numpy())
    keeps_objects = not is_number(gap) or plain.dtype == bool
    return _Lookup(
        objects if keeps_objects else objects.astype(plain.dtype if plain.dtype.kind == "f" else float), plain
    )
