"""One column of the test and training tables together, as a feature and its values."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.data.cells import MEND_CELL, Cells, Coded, Dates, Numbers, ParseAs, as_coded, missing_cells, read_cells
from reportgen.data.limits import refuse_past_limit
from reportgen.data.names import fold
from reportgen.data.table import Table
from reportgen.data.values.dates import in_one_zone, to_days
from reportgen.data.values.levels import LARGEST_EXACT, LevelIndex, is_missing, level_text, sorted_levels
from reportgen.data.values.numbers import is_missing_text
from reportgen.errors import InputError
from reportgen.formatting import count
from reportgen.record.schema import MISSING, POOLED
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.subject.subject import Feature

MISSING_CODE = -1
"""The code of a missing value, which in a table of levels is the last place."""

_EMPTY = "(empty)"
_AS_MISSING, _RESPELT = "read as missing, from text such as NA", "matched to another spelling of a level"


@dataclass(frozen=True)
class ColumnSpec:
    """What the models or a role ask of a column."""

    parse_as: ParseAs = "any"
    as_levels: bool = False
    """Even numbers are levels."""
    known: tuple[Any, ...] = ()
    """The levels that the models were fitted on."""
    advice: str = MEND_CELL
    """Ends the message about a cell that is not the number wanted."""
    is_feature: bool = False
    """It may hold infinity, if the models take that."""
    verbatim: bool = False
    """A model tells apart cells that reading would take for the same."""
    is_text: bool = False
    """A model reads its words."""


class OwnCells(NamedTuple):
    """The levels in the user's dtype."""

    plain: Any
    with_missing: Any
    """With a last cell that is missing, and in another dtype if need be."""
    from_file: bool
    """The marker of a missing value is the reader's, and not the user's."""


@dataclass(frozen=True, eq=False)
class Column:
    feature: Feature
    values: tuple[Floats, ...]
    """For each table."""
    originals: tuple[Any, ...] = ()
    """The value for which each level stands."""
    dtype: Any = None
    """Of the numbers or of a category column. For dates, their time zone."""
    spellings: dict[int, list[str]] = field(default_factory=dict)
    """For each code, the other ways in which a file wrote it."""
    notes: tuple[str, ...] = ()
    """Clauses that say how the cells were read."""
    merged: bool = False
    """A text file spells some level in several ways."""
    infinite: dict[float, float] = field(default_factory=dict)
    """The values that stand for infinity, so that summaries stay finite. Each is the next float past an extreme."""
    own_cells: OwnCells | None = None
    """If it was read verbatim."""
    write: Callable[[Floats], Any] | None = None
    """From values back to the column's own type, where that is no plain number or date."""

    @property
    def is_decimal(self) -> bool:
        return self.write is not None and self.feature.kind == "numeric" and self.feature.unit is None

    def numbers(self) -> tuple[Floats, ...]:
        """The values of a column that was read for numbers, and may be one of flags."""
        if not self.feature.is_categorical:
            return self.values
        return tuple(np.array([*self.originals, np.nan], dtype=float)[to_codes(part)] for part in self.values)

    def values_of(self, numbers: Floats) -> Floats:
        """The reverse of `numbers`. A flag that the column never holds has no code, and is missing."""
        if not self.feature.is_categorical:
            return numbers
        codes = pd.Index(np.array(self.originals, dtype=float)).get_indexer(pd.Index(numbers))
        return np.where(codes < 0, np.nan, codes)

    def test_rows(self) -> Ints:
        """How many test rows hold each level."""
        return _level_rows(to_codes(self.values[0]), len(self.originals))


def to_codes(values: Floats) -> Ints:
    return np.fmax(values, MISSING_CODE).astype(np.intp)


def _level_rows(codes: Ints, levels: int) -> Ints:
    return np.bincount(codes + 1, minlength=levels + 1)[1:]


def read_number_column(name: str, table: Table, advice: str) -> Floats:
    """A column of weights or scores. `advice` ends the message about a cell that is no number."""
    return read_column(name, [table], ColumnSpec("number", advice=advice)).numbers()[0]


def read_column(name: str, tables: Sequence[Table], spec: ColumnSpec, date_order: str | None = None) -> Column:
    if spec.verbatim:
        as_levels = replace(spec, as_levels=True, verbatim=False)
        return _verbatim(read_column(name, tables, as_levels, date_order), tables)
    parts = [read_cells(table, name, spec.parse_as, date_order, spec.advice) for table in tables]
    notes = tuple(dict.fromkeys(part.note for part in parts if not isinstance(part, Dates) and part.note))
    notes += ("every test cell is empty",) if missing_cells(parts[0]).all() else ()
    telling = [part for part in parts if not missing_cells(part).all()] or parts[:1]
    kinds = {type(part) for part in telling}
    if kinds == {Dates, Numbers}:
        raise InputError(f"Column {name!r} holds dates in one table and numbers in the other. Write both alike.")
    is_zoned = any(isinstance(part, Dates) and part.moments.tz is not None for part in telling)
    if kinds == {Dates, Coded} and spec.parse_as == "any" and not is_zoned:
        return read_column(name, tables, ColumnSpec("time"), date_order)
    coded = [part for part in telling if isinstance(part, Coded)]
    mixes_flags = kinds == {Numbers, Coded} and all(part.levels == [False, True] for part in coded)
    if len(kinds) > 1 and not mixes_flags and not all(table.typed for table in tables) and spec.parse_as != "text":
        return read_column(name, tables, ColumnSpec("text", as_levels=True, known=spec.known))
    if mixes_flags:
        parts = telling = [part.as_numbers() if isinstance(part, Coded) else part for part in parts]
        kinds = {Numbers}
    if spec.as_levels or Coded in kinds or (spec.parse_as == "any" and any(map(_beyond_floats, telling))):
        return _as_levels(name, [as_coded(part) for part in parts], tables, spec.known, notes)
    if isinstance(telling[0], Dates):
        moments, zone = in_one_zone([part.moments if isinstance(part, Dates) else _no_dates(part) for part in parts])
        values = tuple(map(to_days, moments))
        return Column(Feature(name, "date", whole=are_whole(values)), values, dtype=zone, notes=notes)
    values = tuple(
        part.values.astype(float, copy=False) if isinstance(part, Numbers) else np.full(len(table), np.nan)
        for part, table in zip(parts, tables, strict=True)
    )
    for table, part in zip(tables, values, strict=True):
        if not spec.is_feature and np.isinf(part).any():
            raise table.fault(name, np.isinf(part), "is not a finite number. Correct it, or leave the cell empty.")
        _refuse_sum(table, name, part)
    dtype = np.result_type(*(part.dtype for part in telling if isinstance(part, Numbers)))
    return _with_stand_ins(Column(Feature(name, "numeric", whole=are_whole(values)), values, dtype=dtype, notes=notes))


def _verbatim(column: Column, tables: Sequence[Table]) -> Column:
    """A level for each way in which a cell is written or typed, since a model tells them apart.

    Of several markers of a missing value, such as None and NaN, the first stays one and the others become levels.
    """
    name, found, keys = column.feature.name, dict[Hashable, tuple[int, Any]](), []
    for table, codes in zip(tables, map(to_codes, column.values), strict=True):
        cells = as_written(name, column.originals, codes, table)
        keys.append([(isinstance(cell, str), str(cell)) for cell in cells])
        for key, code, cell in zip(keys[-1], codes.tolist(), cells, strict=True):
            found.setdefault(key, (code, cell))
    refuse_past_limit(len(found), "categories", f"Column {name!r}", "Convert it to numbers or to a category dtype.")
    marker = next((key for key, (_, cell) in found.items() if is_missing(cell)), None)
    ordered = sorted((key for key in found if key != marker), key=lambda key: (found[key][0], key))
    code_of = {key: float(code) for code, key in enumerate(ordered)}
    levels, own_cells = [found[key][1] for key in ordered], None
    values = tuple(np.array([code_of.get(key, np.nan) for key in part]) for part in keys)
    if dtypes := [table.columns[name].dtype for table in tables if table.typed]:
        missing = np.nan if marker is None else found[marker][1]
        from_file = all(table.given is None for table in tables)
        own_cells = OwnCells(_in_dtype(levels, dtypes[0]), _in_dtype([*levels, missing], dtypes[0]), from_file)
    parted = "levels that differ only in spelling or type were kept apart, since a model tells them apart"
    notes = (parted,) if len(levels) > len(column.originals) else ()
    spellings = {code: texts for code, texts in column.spellings.items() if code == MISSING_CODE}
    feature = level_feature(name, levels, values[0])
    return Column(feature, values, tuple(levels), column.dtype, spellings, notes, own_cells=own_cells)


def are_whole(values: Sequence[Floats]) -> bool:
    return not any((np.floor(part) < part).any() for part in values)


def _no_dates(cells: Cells) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.full(len(missing_cells(cells)), "NaT", "datetime64[us]"))


def _with_stand_ins(column: Column) -> Column:
    values, infinite = list(column.values), {}
    for place, part in enumerate(column.values):
        if not np.isinf(part).any():
            continue
        finite = part[np.isfinite(part)]
        for end, extreme in (-np.inf, np.min), (np.inf, np.max):
            stand_in = float(np.nextafter(extreme(finite) if len(finite) else 0.0, end))
            values[place], infinite[stand_in] = np.where(part == end, stand_in, values[place]), end
    if not infinite:
        return column
    note = "infinite values reach the models as they are, and are summarised and drawn at the nearest finite one"
    return replace(column, values=tuple(values), infinite=infinite, notes=(*column.notes, note))


def _beyond_floats(cells: Cells) -> bool:
    return (
        isinstance(cells, Numbers)
        and cells.values.dtype.kind in "iu"
        and int(np.abs(cells.values).max()) > LARGEST_EXACT
    )


def _refuse_sum(table: Table, name: str, values: Floats) -> None:
    """A row of totals without a label shows in its last number being the sum of those above."""
    above, last = values[:-1], values[-1]
    if table.typed or np.isinf(values).any() or not np.isclose(np.nansum(above), last, rtol=1e-9, atol=0):
        return
    if np.count_nonzero(np.nan_to_num(above)) >= 10 and abs(last) > 3 * np.nanmax(np.abs(above)):
        problem = "is the sum of the column. Remove the row of totals."
        raise table.fault(name, np.arange(len(values)) == len(above), problem)


def _as_levels(
    name: str, parts: Sequence[Coded], tables: Sequence[Table], known: Sequence[Any], notes: tuple[str, ...]
) -> Column:
    meanings = _meanings(parts, tables, known)
    present = {level_text(meant): meant for each in reversed(meanings) for meant in each if meant is not None}
    dtype = next((part.dtype for part in parts if part.dtype is not None), None)
    originals = sorted_levels(list(present.values()))
    if dtype is not None and dtype.ordered:
        order = LevelIndex(dtype.categories.tolist())
        originals.sort(key=lambda level: len(dtype.categories) if (place := order.find(level)) is None else place)
    code_of = {level_text(level): code for code, level in enumerate(originals)}

    values, spellings, changed = [], dict[int, list[str]](), Counter[str]()
    for part, meant in zip(parts, meanings, strict=True):
        codes = [MISSING_CODE if level is None else code_of[level_text(level)] for level in meant]
        values.append(np.array([*(np.nan if code == MISSING_CODE else code for code in codes), np.nan])[part.codes])
        for written, level, code, rows in zip(part.levels, meant, codes, _written_rows(part), strict=True):
            if isinstance(written, str) and written and (level is None or written != level_text(level)):
                spellings.setdefault(code, []).append(written)
                if not written.isspace():
                    changed[_AS_MISSING if level is None else _RESPELT] += rows
    notes += tuple(f"{count(rows, 'cell')} {'was' if rows == 1 else 'were'} {how}" for how, rows in changed.items())
    levels = ([level for level in meant if level is not None] for meant in meanings)
    merged = any(len(set(each)) < len(each) for each, table in zip(levels, tables, strict=True) if not table.typed)
    feature = level_feature(name, originals, values[0])
    return Column(feature, tuple(values), tuple(originals), dtype, spellings, notes, merged)


def level_feature(name: str, originals: Sequence[Any], test_values: Floats) -> Feature:
    """A level that would read as another, or as one of the report's own words, is shown as Python writes it."""
    texts = list(map(level_text, originals))
    taken = Counter([*map(str.strip, texts), MISSING, POOLED, _EMPTY])
    shown = (repr(level) if taken[text.strip()] > 1 else text for level, text in zip(originals, texts, strict=True))
    named = frozenset(np.flatnonzero(_level_rows(to_codes(test_values), len(originals)) >= FEWEST_PEOPLE).tolist())
    return Feature(name, "categorical", tuple(text or _EMPTY for text in shown), named)


def _written_rows(part: Coded) -> list[int]:
    return _level_rows(part.codes, len(part.levels)).tolist()


def _meanings(parts: Sequence[Coded], tables: Sequence[Table], known: Sequence[Any]) -> list[list[Any]]:
    """For each level as it is written in each table, the level that it means, or None for a missing value."""
    fitted = LevelIndex(known)
    as_text = [part for part, table in zip(parts, tables, strict=True) if not table.typed]
    usual = {} if fitted.minds_case else _usual_spellings(as_text)

    def meaning(written: Any, typed: bool, has_empty_cells: bool) -> Any:
        is_text = isinstance(written, str)
        if is_text and not typed and not written.strip():
            return written if written and written in known else None
        if (place := fitted.find(written)) is not None:
            return known[place] if is_text or isinstance(known[place], str) else written
        if typed or not is_text:
            return written
        # With no model to tell, "None" is taken at its word, and so is "NA" in a column that has empty cells.
        if is_missing_text(written) and (known or not (has_empty_cells or fold(written) == "none")):
            return None
        return usual.get(fold(written)) or _tidy(written)

    return [
        [meaning(level, table.typed, empty) for level in part.levels]
        for part, table in zip(parts, tables, strict=True)
        for empty in [bool((part.codes == MISSING_CODE).any()) or "" in part.levels]
    ]


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _usual_spellings(parts: Sequence[Coded]) -> dict[str, str]:
    """The commonest of the spellings that differ in case or spaces alone. In a code of one letter, case counts."""
    usual: dict[str, str] = {}
    for part in reversed(parts):  # The training table comes last, and spells as the models learnt it.
        for _, level in sorted(zip(_written_rows(part), part.levels, strict=True), key=lambda pair: -pair[0]):
            if isinstance(level, str) and len(level.strip()) > 1:
                usual.setdefault(fold(level), _tidy(level))
    return usual


def category_dtype(column: Column) -> pd.CategoricalDtype:
    """The user's own dtype, widened by any level that only the other table or a grid holds."""
    own = column.dtype.categories.tolist()
    more = [level for level in column.originals if not is_missing(level) and level not in column.dtype.categories]
    return pd.CategoricalDtype([*own, *more], column.dtype.ordered) if more else column.dtype


def as_written(name: str, levels: Sequence[Any], codes: Ints, table: Table, rows: Any = slice(None)) -> list[Any]:
    """The cells behind the codes of some rows. In a text file, only a level that is text has a spelling to keep."""
    cells = table.columns[name].iloc[table.positions[rows]].tolist()
    if table.typed:
        return cells
    meant = map([*levels, np.nan].__getitem__, codes.tolist())
    return [cell if isinstance(level, str) else level for cell, level in zip(cells, meant, strict=True)]


def _in_dtype(cells: list[Any], dtype: Any) -> Any:
    """As objects where the dtype cannot hold them, as int64 cannot hold a missing value."""
    objects = pd.Series(cells, dtype=object)
    with suppress(TypeError, ValueError, OverflowError):
        converted = objects.astype(dtype)
        if all(_text_if_any(new) == _text_if_any(old) for new, old in zip(converted, cells, strict=True)):
            return converted.to_numpy() if isinstance(converted.dtype, np.dtype) else converted.array
    return objects.to_numpy()


def _text_if_any(cell: Any) -> str | None:
    return None if is_missing(cell) else level_text(cell)
