"""From the subject's rows back to the table that one model takes. Every batch passes through here."""

import datetime
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.inputs.columns import GAP_CODE, Column, category_dtype, to_codes
from reportgen.inputs.dates import from_days
from reportgen.inputs.levels import LevelIndex, is_flag, is_number, level_text
from reportgen.inputs.models.fitted import Form, Need

Writer = Callable[[Floats], Any]
"""Turns one column of rows into the values that a model expects there."""


@dataclass(frozen=True, eq=False)
class Feed:
    columns: tuple[int, ...]
    names: pd.Index
    writers: dict[int, Writer]
    """By place among `columns`. The other columns go as they are."""
    form: Form

    def __call__(self, rows: Floats) -> Any:
        # Always a copy, since a model may write into what it is given.
        whole = self.columns == tuple(range(rows.shape[1]))
        block = rows.copy(order="K") if whole else rows[:, self.columns]
        written = {place: write(block[:, place]) for place, write in self.writers.items()}
        if self.form == "array":
            return _fill(
                block if all(_is_numeric(each) for each in written.values()) else block.astype(object), written
            )
        if all(each.dtype == np.float64 for each in written.values()):
            frame = pd.DataFrame(_fill(block, written), columns=self.names, copy=False)
        else:
            parts = {place: _series(written.get(place, block[:, place])) for place in range(len(self.columns))}
            frame = pd.DataFrame(parts, copy=False)
            frame.columns = self.names
        return _to_polars(frame) if self.form == "polars frame" else frame


def _is_numeric(values: Any) -> bool:
    return values.dtype.kind in "iufb"


def _fill(block: np.ndarray, written: Mapping[int, Any]) -> np.ndarray:
    for place, values in written.items():
        block[:, place] = np.asarray(values, dtype=block.dtype)
    return block


def _series(values: Any) -> Any:
    """Unless told that text is of dtype object, pandas 3 converts every string."""
    return pd.Series(values, dtype=object, copy=False) if values.dtype == object else values


def _to_polars(frame: pd.DataFrame) -> Any:
    import polars

    return polars.from_pandas(frame)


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
    zone: datetime.tzinfo | None
    text: str | None

    def __call__(self, values: Floats) -> Any:
        moments = from_days(values, self.zone)
        return moments.array if self.text is None else moments.strftime(self.text).to_numpy(object, na_value=np.nan)


def _integers(values: Floats) -> np.ndarray:
    """As pandas holds whole numbers: as integers, until a gap or a fraction is among them."""
    return values.astype(np.int64) if (np.floor(values) == values).all() else values


def _single(values: Floats) -> np.ndarray:
    return values.astype(np.float32)


def fitted_places(column: Column, need: Need) -> list[int | None]:
    """For each level of the column, its place among those that the model was fitted on."""
    return list(map(LevelIndex(need.levels).find, column.originals))


def handed(column: Column, need: Need) -> list[Any]:
    """What the model is given for each level of the column, and last for a gap."""
    as_text = need.holder == "text" or (bool(need.levels) and all(isinstance(level, str) for level in need.levels))
    values = [
        need.levels[place] if place is not None else level_text(level) if as_text else level
        for level, place in zip(column.originals, fitted_places(column, need), strict=True)
    ]
    return [*values, need.gap]


def choose_writer(column: Column, need: Need, form: Form, respelt: Mapping[int, Hashable]) -> Writer | None:
    """`respelt` holds, by code, the spellings that the model turned out to know in place of the usual ones."""
    if column.feature.kind == "date":
        text = "%Y-%m-%d" if column.feature.whole else "%Y-%m-%d %H:%M:%S%z"
        return _Dates(column.dtype, text if form == "frame with dates as text" else None)
    if column.feature.kind == "numeric":
        if need.kind == "number":
            return None
        return _integers if column.dtype == np.int64 else _single if column.dtype == np.float32 else None
    if need.holder == "category" and need.levels:
        codes = [GAP_CODE if place is None else place for place in fitted_places(column, need)]
        return _Categories(
            np.array([*codes, GAP_CODE]), pd.CategoricalDtype(pd.Index(need.levels, need.dtype, tupleize_cols=False))
        )
    if column.dtype is not None and (need.kind == "any" or need.holder == "category"):
        dtype = category_dtype(column)
        return _Categories(np.array([*map(dtype.categories.get_loc, column.originals), GAP_CODE]), dtype)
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
