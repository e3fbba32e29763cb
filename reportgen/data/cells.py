"""What the cells of one column of one table are: numbers, dates or levels."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Flags, Ints
from reportgen.data.limits import refuse_past_limit
from reportgen.data.names import fold
from reportgen.data.table import Table
from reportgen.data.values import dates, numbers
from reportgen.data.values.levels import FLAG_WORDS, TRUTH_WORDS, is_flag, is_number, level_text
from reportgen.errors import InputError

ParseAs = Literal["any", "number", "time", "levels", "text"]
"""What a column is read for. As "levels" it may be numbers or flags, while as "text" its text is left alone."""

MEND_CELL = "Correct it, empty the cell or remove the row."

_MANY = 20
"""More distinct numbers than this are measurements, and not the names of levels."""


class Numbers(NamedTuple):
    values: np.ndarray
    dtype: Any
    """int64, float32 or float64: what pandas would hold them in, but for missing values."""
    note: str = ""


class Dates(NamedTuple):
    moments: pd.DatetimeIndex


class Coded(NamedTuple):
    codes: Ints
    """Positions in `levels`, and -1 for a missing value."""
    levels: list[Any]
    dtype: pd.CategoricalDtype | None = None
    note: str = ""

    def as_numbers(self) -> Numbers:
        return Numbers(np.where(self.codes < 0, np.nan, self.codes), np.int64)


Cells = Numbers | Dates | Coded


def read_cells(table: Table, name: str, parse_as: ParseAs, date_order: str | None = None, advice: str = "") -> Cells:
    """`advice` ends the message about a cell that is not the number wanted."""
    cells = table.cells(name)
    if cells.dtype.kind in "iuf":
        return _typed_numbers(cells)
    if cells.dtype.kind == "M" and parse_as != "number":
        return Dates(pd.DatetimeIndex(cells))
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:
        raise InputError(f"Column {name!r} of {table.name} holds lists or tables. Give each value a column.") from None
    return _Distinct(table, name, codes, distinct, cells.dtype).read(parse_as, date_order, advice)


def as_coded(cells: Cells) -> Coded:
    if isinstance(cells, Coded):
        return cells
    if isinstance(cells, Dates):
        codes, moments = pd.factorize(cells.moments)
        return Coded(codes, list(moments))
    codes, distinct = pd.factorize(cells.values)
    if cells.dtype == np.float32:
        return Coded(codes, list(distinct))  # As scalars of their own type, they keep their short spelling.
    return Coded(codes, list(map(int if cells.dtype == np.int64 else float, distinct.tolist())))


def missing_cells(cells: Cells) -> Flags:
    if isinstance(cells, Dates):
        return cells.moments.isna()
    return cells.codes < 0 if isinstance(cells, Coded) else np.isnan(cells.values)


def _typed_numbers(cells: pd.Series) -> Numbers:
    if cells.dtype.kind in "iu" and not cells.hasnans:
        return Numbers(cells.to_numpy(np.uint64 if cells.dtype.kind == "u" else np.int64), np.int64)
    dtype = np.int64 if cells.dtype.kind in "iu" else np.float32 if cells.dtype.itemsize == 4 else np.float64
    return Numbers(cells.to_numpy(np.float32 if dtype == np.float32 else float, na_value=np.nan), dtype)


class _Distinct:
    """A column that is not plainly numbers or dates, judged by its distinct values."""

    def __init__(self, table: Table, name: str, codes: Ints, distinct: pd.Index, dtype: Any) -> None:
        self.dtype = dtype if isinstance(dtype, pd.CategoricalDtype) else None
        values = pd.Series(distinct if self.dtype is None else distinct.astype(dtype.categories.dtype))
        self.table, self.name, self.codes, self.values = table, name, codes, values
        self.is_text = np.full(len(values), pd.api.types.is_string_dtype(values.dtype))
        if values.dtype == object:
            self.is_text = np.array([isinstance(value, str) for value in values], dtype=bool)
        self.texts = pa.array(values[self.is_text].astype("string[pyarrow]")).cast(pa.string())
        if isinstance(self.texts, pa.ChunkedArray):
            self.texts = self.texts.combine_chunks()
        self.others = values[~self.is_text].tolist()

    def read(self, parse_as: ParseAs, date_order: str | None, advice: str) -> Cells:
        if parse_as == "number":
            return self._flags(FLAG_WORDS | {"y": True, "n": False, "t": True, "f": False}) or self._numbers(advice)
        if parse_as == "time":
            return self._numbers(advice) if not self._reading.unreadable.any() else self._dates(date_order, parse_as)
        if parse_as == "text" or self.dtype is not None or (self.table.typed and self.is_text.any()):
            return self._coded()
        if flags := self._flags(TRUTH_WORDS):
            return flags
        if self._are_numbers():
            return self._numbers(f"{MEND_CELL} If it is a category, give the table as Parquet.")
        return self._dates(date_order, parse_as) if parse_as == "any" and self._are_dates() else self._coded()

    def _coded(self) -> Coded:
        refuse_past_limit(len(self.values), "categories", f"Column {self.name!r}", "Give it a role, such as --id.")
        return Coded(self.codes, self.values.tolist(), self.dtype)

    def _flags(self, words: dict[str, bool]) -> Coded | None:
        if len(self.values) > _MANY:
            return None
        spelt = [fold(level_text(value)) for value in self.values]
        if not (words.keys() & spelt) or not all(word in words or numbers.is_missing_text(word) for word in spelt):
            return None
        recoded = np.array([*(words.get(word, -1) for word in spelt), -1], dtype=np.int8)
        guessed = any(word in words and word not in TRUTH_WORDS for word in spelt)
        return Coded(recoded[self.codes], [False, True], note="yes and no were read as 1 and 0" if guessed else "")

    @cached_property
    def _reading(self) -> numbers.NumberReading:
        """The texts as they are written, and the other values as they are."""
        read = numbers.read_numbers(self.texts, self.table.decimal)
        own = np.array([float(value) if is_number(value) or is_flag(value) else np.nan for value in self.others])
        values, unreadable = self._merged(read.values, own), self._merged(read.unreadable, np.isnan(own))
        return numbers.NumberReading(values, unreadable, self._merged(read.ambiguous, False), read.plain)

    def _are_numbers(self) -> bool:
        """Whether the column is one of numbers, be it with a few cells that are not."""
        reading = self._reading
        distinct = int(np.count_nonzero(~np.isnan(reading.values)))
        if numbers.is_coded(self.texts) or (numbers.has_currency(self.texts) and distinct <= _MANY):
            return False
        if not reading.unreadable.any():
            return distinct > 0 or "None" not in self.values.tolist()
        odd, good = int(self._rows(reading.unreadable).sum()), int(self._rows(~np.isnan(reading.values)).sum())
        stray = odd <= max(2, good / 100) and good > 4 * odd
        return not self.table.typed and (stray or distinct > max(_MANY, 10 * int(reading.unreadable.sum())))

    def _numbers(self, advice: str) -> Numbers:
        reading = self._reading
        if reading.unreadable.any():
            raise self.table.fault(self.name, self._rows(reading.unreadable), f"is not a number. {advice}")
        if reading.ambiguous.any():
            problem = "can be read in two ways. Say which mark is the decimal one, with --decimal . or --decimal ,"
            raise self.table.fault(self.name, self._rows(reading.ambiguous), problem)
        is_float = np.isinf(reading.values) | (np.floor(reading.values) < reading.values)
        whole = not is_float.any() and numbers.are_integers(self.texts)
        note = "" if reading.plain else "decimal commas, thousands marks or signs were read as such"
        values = np.append(reading.values, np.nan)[self.codes]
        return Numbers(values, np.int64 if whole else np.float64, note)

    def _are_dates(self) -> bool:
        first = [value for value in self.values[:200] if not numbers.is_missing_text(level_text(value))]
        dated = sum(dates.looks_like_date(level_text(value)) for value in first)
        return dated > 0 and dated >= 0.9 * len(first)

    def _dates(self, order: str | None, parse_as: ParseAs) -> Dates | Coded:
        texts = self.values.astype(object).map(level_text)
        reading = dates.read_dates(texts, order)
        unread = reading.moments.isna()
        unread[unread] = [not numbers.is_missing_text(text) for text in texts[unread]]
        if unread.any():
            problem = "is not a date, or has its day and month in another order than the rest. Write it as 2024-12-31."
            raise self.table.fault(self.name, self._rows(unread), problem)
        if reading.ambiguous.any():
            problem = "can be read in two ways. Pass --date-order day-first or month-first, or write it as 2024-12-31."
            raise self.table.fault(self.name, self._rows(reading.ambiguous), problem)
        if reading.has_many_zones and parse_as != "time":  # No dtype keeps both the instants and the clock times.
            return self._coded()
        return Dates(reading.moments.take(self.codes, allow_fill=True, fill_value=pd.NaT))

    def _merged(self, of_texts: np.ndarray, of_others: Any) -> np.ndarray:
        merged = np.empty(len(self.values), dtype=of_texts.dtype)
        merged[self.is_text], merged[~self.is_text] = of_texts, of_others
        return merged

    def _rows(self, of_values: Flags) -> Flags:
        return np.append(of_values, False)[self.codes]
