"""From the subject's rows back to the table that one model takes, column by column. Every batch passes through here."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.data.columns import MISSING_CODE, Column, OwnCells, category_dtype, to_codes
from reportgen.data.values.dates import Zone, from_days
from reportgen.data.values.levels import LevelIndex, is_flag, is_missing, is_number, level_text
from reportgen.models.fitted import Form, InputSpec
from reportgen.models.probing.bindings import Binding, Exactness

Writer = Callable[[Floats], Any]


@dataclass(frozen=True, eq=False)
class InputEncoder:
    columns: tuple[int, ...]
    names: pd.Index
    writers: dict[int, Writer]
    """By place among `columns`. The other columns go as they are."""
    form: Form
    keeps_dtypes: bool = False
    """An array gets the dtype that pandas finds for its columns, which is slower than filling one of floats."""

    def __call__(self, rows: Floats) -> Any:
        # Always a copy, since a model may write into what it is given.
        whole = self.columns == tuple(range(rows.shape[1]))
        block = rows.copy(order="K") if whole else rows[:, self.columns]
        written = {place: write(block[:, place]) for place, write in self.writers.items()}
        if self.form not in ("array", "sparse matrix"):
            frame = self._frame(block, written)
            return _to_polars(frame) if self.form == "polars frame" else frame
        if self.keeps_dtypes:
            array = self._frame(block, written).to_numpy(copy=True)
        else:
            array = _fill(block if all(map(_is_numeric, written.values())) else block.astype(object), written)
        return sparse.csr_matrix(array) if self.form == "sparse matrix" else array

    def _frame(self, block: Floats, written: Mapping[int, Any]) -> pd.DataFrame:
        if all(each.dtype == np.float64 for each in written.values()):
            return pd.DataFrame(_fill(block, written), columns=self.names, copy=False)
        parts = {place: _series(written.get(place, block[:, place])) for place in range(len(self.columns))}
        frame = pd.DataFrame(parts, copy=False)
        frame.columns = self.names
        return frame


def make_encoder(
    binding: Binding, places: tuple[int, ...], columns: Sequence[Column], form: Form, *, empty_text: bool = False
) -> InputEncoder:
    """`places` are the model's among the subject's `columns`. With `empty_text`, that stands for missing text."""
    exactness, writers = binding.exactness, {}
    for at, spec in enumerate(binding.specs.values()):
        column = columns[places[at]]
        if empty_text and not spec.levels and any(isinstance(level, str) for level in column.originals):
            spec = replace(spec, missing="")
        if write := choose_writer(column, spec, form, exactness):
            writers[at] = write
    names = pd.Index(binding.own_names, tupleize_cols=binding.table.has_multi_index)
    return InputEncoder(places, names, writers, form, keeps_dtypes=bool(exactness.dtypes or exactness.verbatim))


def form_of(table: Any) -> Form:
    """Of a table in memory. Whatever else was given has become a pandas frame."""
    if sparse.issparse(table):
        return "sparse matrix"
    if isinstance(table, np.ndarray) and not table.dtype.names:
        return "array"
    return "polars frame" if type(table).__module__.startswith("polars.") else "frame"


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
    with_missing: Any
    """The value of each level, and last that of a missing value."""
    plain: Any
    """The levels alone, in the narrower dtype that a column without missing values would have."""

    def __call__(self, values: Floats) -> Any:
        codes = to_codes(values)
        return (self.plain if codes.min(initial=0) > MISSING_CODE else self.with_missing)[codes]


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
    """As pandas holds whole numbers: as integers, until a missing value or a fraction is among them."""
    return values.astype(np.int64) if (np.floor(values) == values).all() and np.isfinite(values).all() else values


def _single(values: Floats) -> np.ndarray:
    return values.astype(np.float32)


def fitted_places(column: Column, spec: InputSpec, *, exactly: bool = False) -> list[int | None]:
    """For each level of the column, its place among those that the model was fitted on."""
    if exactly:
        places = {level: place for place, level in enumerate(spec.levels)}
        return list(map(places.get, column.originals))
    return list(map(LevelIndex(spec.levels).find, column.originals))


def encoded_levels(column: Column, spec: InputSpec) -> list[Any]:
    """What the model is given for each level of the column, and last for a missing value."""
    as_text = spec.holder == "text" or (bool(spec.levels) and all(isinstance(level, str) for level in spec.levels))

    def value(level: Any, place: int | None) -> Any:
        if is_missing(level):
            return spec.missing
        return spec.levels[place] if place is not None else level_text(level) if as_text else level

    return [*map(value, column.originals, fitted_places(column, spec)), spec.missing]


def choose_writer(
    column: Column, spec: InputSpec, form: Form, exactness: Exactness, respelt: Mapping[int, Hashable] | None = None
) -> Writer | None:
    """`respelt` holds, by code, the spellings that the model turned out to know in place of the usual ones."""
    name, respelt = column.feature.name, respelt or {}
    if name in exactness.verbatim and column.own_cells:
        return _own_cells(column, column.own_cells, spec, respelt)
    write = _plain_writer(column, spec, form, respelt)
    keeps_dtype = name in exactness.dtypes and not column.feature.is_categorical
    return _Cast(write, exactness.dtypes[name]) if keeps_dtype else write


def _own_cells(column: Column, own: OwnCells, spec: InputSpec, respelt: Mapping[int, Hashable]) -> _Lookup:
    """The user's very cells, and after them the levels that only a grid holds."""
    cells = [*column.originals, own.with_missing[-1]]
    if isinstance(own.plain.dtype, pd.CategoricalDtype):
        return _Lookup(categories := pd.Categorical(cells, dtype=category_dtype(column)), categories)
    if own.from_file and (spec.missing is None or (own.plain.dtype == object and is_missing(spec.missing))):
        respelt = {MISSING_CODE: spec.missing, **respelt}
    if len(own.plain) == len(column.originals) and MISSING_CODE not in respelt:
        return _Lookup(own.with_missing, own.plain)
    cells[-1] = respelt.get(MISSING_CODE, cells[-1])
    return _Lookup(objects := np.fromiter(cells, dtype=object, count=len(cells)), objects)


def _plain_writer(column: Column, spec: InputSpec, form: Form, respelt: Mapping[int, Hashable]) -> Writer | None:
    if column.feature.kind == "date":
        text = "%Y-%m-%d" if column.feature.whole else "%Y-%m-%d %H:%M:%S%z"
        return _Dates(column.dtype, text if form == "frame with dates as text" else None)
    if column.feature.kind == "numeric":
        narrow = _integers if column.dtype == np.int64 else _single if column.dtype == np.float32 else None
        write = None if spec.kind == "number" else narrow
        return partial(_with_infinity, column.infinite, write) if column.infinite else write
    if spec.holder == "category" and spec.levels:
        codes = [MISSING_CODE if place is None else place for place in fitted_places(column, spec)]
        return _Categories(
            np.array([*codes, MISSING_CODE]),
            pd.CategoricalDtype(pd.Index(spec.levels, spec.dtype, tupleize_cols=False)),
        )
    if column.dtype is not None and (spec.kind == "any" or spec.holder == "category"):
        dtype = category_dtype(column)
        return _Categories(
            np.array([*dtype.categories.get_indexer(pd.Index(column.originals, tupleize_cols=False)), MISSING_CODE]),
            dtype,
        )
    values = encoded_levels(column, spec)
    for code, spelling in respelt.items():
        values[code] = spelling
    return _lookup(values, spec)


def _lookup(values: list[Any], spec: InputSpec) -> _Lookup:
    levels, missing = values[:-1], values[-1]
    objects = np.fromiter(values, dtype=object, count=len(values))
    if levels and all(isinstance(level, pd.Timedelta | pd.Period) for level in levels):
        return _Lookup(spans := pd.array([*levels, pd.NaT]), spans)
    if spec.holder == "object" or not all(is_number(level) or is_flag(level) for level in levels):
        return _Lookup(objects, objects)
    if spec.kind == "number":
        return _Lookup(floats := objects.astype(float), floats)
    plain = np.array(levels)
    if any(isinstance(level, int) and abs(level) > 2**53 for level in levels):  # A float would round them.
        return _Lookup(objects, pd.Series(levels).to_numpy())
    keeps_objects = not is_number(missing) or plain.dtype == bool
    return _Lookup(
        objects if keeps_objects else objects.astype(plain.dtype if plain.dtype.kind == "f" else float), plain
    )
