"""From the subject's rows back to the table that one model takes, column by column. Every batch passes through here."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.data.columns import MISSING_CODE, Column, OwnCells, category_dtype, to_codes
from reportgen.data.values.dates import Zone, from_days
from reportgen.data.values.levels import LARGEST_EXACT, LevelIndex, has_text, is_flag, is_missing, is_number, level_text
from reportgen.models.fitted import Form, InputSpec
from reportgen.models.probing.bindings import Binding, Exactness

Writer = Callable[[Floats], Any]


@dataclass(frozen=True, eq=False)
class InputEncoder:
    columns: tuple[int, ...]
    """For each input, the subject's column from which it is made. Dummies share one."""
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
        if self.form == "series":
            return self._frame(block, written).iloc[:, 0]
        if self.form not in ("array", "sparse matrix"):
            frame = self._frame(block, written)
            return import_module("polars").from_pandas(frame) if self.form == "polars frame" else frame
        if self.keeps_dtypes:
            array = self._frame(block, written).to_numpy(copy=True)
        else:
            are_numbers = all(values.dtype.kind in "iufb" for values in written.values())
            array = _fill(block if are_numbers else block.astype(object), written)
        return sparse.csr_matrix(array) if self.form == "sparse matrix" else array

    @property
    def features(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.columns))

    def moved(self, columns: Sequence[int], flags: Mapping[int, Floats]) -> "InputEncoder":
        """For rows in another layout. The inputs in `flags` are dummies, with that value at each level and at none."""
        writers = dict(self.writers)
        for at, values in flags.items():
            write = writers.get(at, np.asarray)
            writers[at] = partial(_look_up, write(values), write(values[:-1]))
        return replace(self, columns=tuple(columns), writers=writers)

    def _frame(self, block: Floats, written: Mapping[int, Any]) -> pd.DataFrame:
        if all(each.dtype == np.float64 for each in written.values()):
            return pd.DataFrame(_fill(block, written), columns=self.names, copy=False)
        index = pd.RangeIndex(len(block))  # Columns that share the very object need no aligning.
        parts = {place: _series(written.get(place, block[:, place]), index) for place in range(len(self.columns))}
        frame = pd.DataFrame(parts, index, copy=False)
        frame.columns = self.names
        return frame


def make_encoder(
    binding: Binding, places: tuple[int, ...], columns: Sequence[Column], form: Form, *, empty_text: bool = False
) -> InputEncoder:
    """`places` are the model's among the subject's `columns`. With `empty_text`, that stands for missing text."""
    exactness, writers = binding.exactness, {}
    for at, spec in enumerate(binding.specs.values()):
        column = columns[places[at]]
        if empty_text and not spec.levels and has_text(column.originals):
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


def _fill(block: np.ndarray, written: Mapping[int, Any]) -> np.ndarray:
    for place, values in written.items():
        block[:, place] = np.asarray(values, dtype=block.dtype)
    return block


def _series(values: Any, index: pd.Index) -> Any:
    """Unless told that text is of dtype object, pandas 3 converts every string."""
    return pd.Series(values, index, dtype=object, copy=False) if values.dtype == object else values


def _look_up(with_missing: Any, plain: Any, values: Floats) -> Any:
    """Each level's value, and last a missing one's. `plain` has the narrower dtype of a column that misses none."""
    codes = to_codes(values)
    return (with_missing if plain is None or codes.min(initial=0) == MISSING_CODE else plain)[codes]


def _categories(codes: Ints, dtype: pd.CategoricalDtype, values: Floats) -> pd.Categorical:
    return pd.Categorical.from_codes(codes[to_codes(values)], dtype=dtype, validate=False)


def _dates(zone: Zone, text: str | None, values: Floats) -> Any:
    moments = from_days(values, zone)
    return moments.array if text is None else moments.strftime(text).to_numpy(object, na_value=np.nan)


def _cast(write: Writer | None, dtype: Any, values: Floats) -> Any:
    """Into the user's dtype, unless a batch holds what that cannot, such as a fraction among integers."""
    cells = pd.Series(values if write is None else write(values))
    with suppress(TypeError, ValueError, OverflowError):
        cast = cells.astype(dtype)
        cells = cast if cast.dtype.kind not in "iu" or cast.astype(cells.dtype).equals(cells) else cells
    return cells.to_numpy() if isinstance(cells.dtype, np.dtype) else cells.array


def _with_infinity(infinite: Mapping[float, float], write: Writer | None, values: Floats) -> Any:
    for stand_in, end in infinite.items():
        values = np.where(values == stand_in, end, values)
    return values if write is None else write(values)


def write_text(texts: Mapping[float, str], values: Floats) -> np.ndarray:
    """Codes and whole numbers as text."""
    codes, distinct = pd.factorize(values)
    return np.array([*(texts.get(each) or level_text(each) for each in distinct.tolist()), np.nan], dtype=object)[codes]


def _integers(values: Floats) -> np.ndarray:
    """As pandas holds whole numbers: as integers, until a missing value or a fraction is among them."""
    return values.astype(np.int64) if (np.floor(values) == values).all() and np.isfinite(values).all() else values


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
        return partial(_look_up, *_own_cells(column, column.own_cells, spec, respelt))
    write = _plain_writer(column, spec, form, respelt)
    keeps_dtype = name in exactness.dtypes and not column.feature.is_categorical
    return partial(_cast, write, exactness.dtypes[name]) if keeps_dtype else write


def _own_cells(column: Column, own: OwnCells, spec: InputSpec, respelt: Mapping[int, Hashable]) -> tuple[Any, Any]:
    """The user's very cells, and after them the levels that only a grid holds."""
    cells = [*column.originals, own.with_missing[-1]]
    if isinstance(own.plain.dtype, pd.CategoricalDtype):
        return pd.Categorical(cells, dtype=category_dtype(column)), None
    if own.from_file and (spec.missing is None or (own.plain.dtype == object and is_missing(spec.missing))):
        respelt = {MISSING_CODE: spec.missing, **respelt}
    if len(own.plain) == len(column.originals) and MISSING_CODE not in respelt:
        return own.with_missing, own.plain
    cells[-1] = respelt.get(MISSING_CODE, cells[-1])
    return np.fromiter(cells, dtype=object, count=len(cells)), None


def _plain_writer(column: Column, spec: InputSpec, form: Form, respelt: Mapping[int, Hashable]) -> Writer | None:
    if column.write and not (column.is_decimal and spec.kind == "number"):
        return column.write
    if column.feature.kind == "date":
        text = "%Y-%m-%d" if column.feature.whole else "%Y-%m-%d %H:%M:%S%z"
        return partial(_dates, column.dtype, text if form == "frame with dates as text" else None)
    if column.feature.kind == "numeric":
        single = partial(np.asarray, dtype=np.float32)
        narrow = _integers if column.dtype == np.int64 else single if column.dtype == np.float32 else None
        write = None if spec.kind == "number" else narrow
        return partial(_with_infinity, column.infinite, write) if column.infinite else write
    if spec.holder == "category" and spec.levels:
        codes = [MISSING_CODE if place is None else place for place in fitted_places(column, spec)]
        dtype = pd.CategoricalDtype(pd.Index(spec.levels, spec.dtype, tupleize_cols=False))
        return partial(_categories, np.array([*codes, MISSING_CODE]), dtype)
    if column.dtype is not None and (spec.kind == "any" or spec.holder == "category"):
        dtype = category_dtype(column)
        codes = dtype.categories.get_indexer(pd.Index(column.originals, tupleize_cols=False))
        return partial(_categories, np.array([*codes, MISSING_CODE]), dtype)
    values = encoded_levels(column, spec)
    for code, spelling in respelt.items():
        values[code] = spelling
    return partial(_look_up, *_in_dtypes(values, spec))


def _in_dtypes(values: list[Any], spec: InputSpec) -> tuple[Any, Any]:
    """The two tables of `_look_up`."""
    levels, missing = values[:-1], values[-1]
    objects = np.fromiter(values, dtype=object, count=len(values))
    if levels and all(isinstance(level, pd.Timedelta | pd.Period) for level in levels):
        return pd.array([*levels, pd.NaT]), None
    if spec.holder == "object" or not all(is_number(level) or is_flag(level) for level in levels):
        return objects, None
    if spec.kind == "number":
        return objects.astype(float), None
    plain = np.array(levels)
    if any(isinstance(level, int) and abs(level) > LARGEST_EXACT for level in levels):
        return objects, pd.Series(levels).to_numpy()
    keeps_objects = not is_number(missing) or plain.dtype == bool
    return objects if keeps_objects else objects.astype(plain.dtype if plain.dtype.kind == "f" else float), plain
