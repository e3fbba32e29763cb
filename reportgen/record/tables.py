"""Tidy tables, each with one declared row type that is checked when the table is written."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from types import ModuleType
from typing import Annotated, Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

ByOutput = Annotated[str | None, "by output"]
"""The type of a `label` column that a table has only where the task has an output for each class."""

_TEXT = (str, str | None, ByOutput)
_KINDS = {float: "fiub", int: "iu", bool: "b"}


@dataclass_transform(kw_only_default=True)
class Row:
    """Declare a table as `class Metric(Row, table="metrics")`, with a field for each column, in order.

    A class without `table` holds columns that several tables share. Missing text is None, and a missing number NaN.
    """

    __table__: ClassVar[str]
    __rounded__: ClassVar[bool]

    def __init_subclass__(cls, *, table: str = "", rounded: bool = False) -> None:
        """`rounded` marks a table that is only drawn, and whose numbers are cut short to keep the file small."""
        cls.__table__, cls.__rounded__ = table, rounded
        dataclass(cls, kw_only=True, eq=False, repr=False, match_args=False)


R = TypeVar("R", bound=Row)
Key = str | type[Row]
Frames = Mapping[type[Row], pd.DataFrame]
"""What a topic computes."""


class Sampled(Row, table="samples"):
    """The number of rows that served each purpose."""

    analysis: str
    purpose: str
    rows: int


class Note(Row, table="notes"):
    """What an analysis left out, and why."""

    analysis: str
    note: str


SHARED_TABLES = (Sampled, Note)
"""Any analysis may add rows to these."""


def declared_in(module: ModuleType) -> tuple[type[Row], ...]:
    rows = (each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Row))
    return tuple(row for row in rows if row.__module__ == module.__name__ and row.__table__)


def columns_of(row: Any) -> dict[str, Any]:
    """Each column's type."""
    return {column.name: column.type for column in fields(row)}


def frame_of(row: type[R], rows: Iterable[R]) -> pd.DataFrame:
    return pd.DataFrame([vars(each) for each in rows], columns=list(columns_of(row)))


def conformed(row: type[Row], frame: pd.DataFrame, *, by_output: bool) -> pd.DataFrame:
    """The table with its declared columns in their order. Raises TypeError if it has others, or other types."""
    optional = {name for name, kind in columns_of(row).items() if kind == ByOutput and not by_output}
    wanted = {name: kind for name, kind in columns_of(row).items() if name not in optional}
    if odd := (set(frame.columns) - optional) ^ set(wanted):
        raise TypeError(f"The table {row.__table__} differs from its declaration in the columns {sorted(odd)}")
    held = {name: dtype.kind for name, dtype in frame.dtypes.items()}
    for name, kind in wanted.items():
        if infer_dtype(frame[name]) == "string" if kind in _TEXT else held[name] in _KINDS.get(kind, held[name]):
            continue
        cells = frame[name].dropna().infer_objects()
        if len(cells) and cells.dtype.kind not in _KINDS.get(kind, "OU"):
            raise TypeError(f"The column {name} of the table {row.__table__} holds {cells.dtype}, and not {kind}")
    return (frame if list(held) == list(wanted) else frame[list(wanted)]).reset_index(drop=True)


class TableBuilder:
    """Gathers a table block by block. Within a block, a single value repeats beside arrays."""

    def __init__(self, row: type[Row], outputs: Iterable[str] = ()) -> None:
        self._row, self._outputs = row, list(outputs)
        self._blocks: dict[str, list[np.ndarray]] = {column: [] for column in columns_of(row)}

    def add(self, **block: Any) -> None:
        given = {name: block[name] if name in block else getattr(self._row, name) for name in self._blocks}
        cells = {name: np.asarray(value, dtype=_text_as_objects(value)) for name, value in given.items()}
        length = next((len(value) for value in cells.values() if value.ndim), 1)
        for name, blocks in self._blocks.items():
            blocks.append(cells[name] if cells[name].ndim else cells[name].repeat(length))

    def add_outputs(self, by_output: Mapping[str, Any], **shared: Any) -> None:
        """The last axis of each array in `by_output` runs over the task's outputs."""
        arrays = {name: np.asarray(values) for name, values in by_output.items()}
        for output, label in enumerate(self._outputs or [None]):
            self.add(label=label, **shared, **{name: values[..., output] for name, values in arrays.items()})

    def frame(self) -> pd.DataFrame:
        empty = {
            name: [np.empty(0, object if kind in _TEXT else float)] for name, kind in columns_of(self._row).items()
        }
        return pd.DataFrame({name: np.concatenate(blocks or empty[name]) for name, blocks in self._blocks.items()})


def _text_as_objects(value: Any) -> type | None:
    is_text = isinstance(value, str) or (isinstance(value, list | tuple) and any(isinstance(v, str) for v in value))
    return object if is_text else None


class Rows(list[R]):
    """Some rows of a table. Templates get these, since a DataFrame can write files and evaluate text."""

    def where(self, **wanted: Any) -> "Rows[R]":
        """The rows with those values. None matches any, so that `label=None` serves tasks with one output."""
        found = self
        for name, value in wanted.items():
            if value is not None:
                found = Rows([row for row in found if getattr(row, name) == value])
        return found

    def one(self, **wanted: Any) -> R | None:
        return next(iter(self.where(**wanted)), None)

    def first(self, **wanted: Any) -> R:
        """For a row that must be there."""
        return self.where(**wanted)[0]

    def values(self, column: str) -> list[Any]:
        return [getattr(row, column) for row in self]

    def distinct(self, column: str) -> list[Any]:
        return list(dict.fromkeys(self.values(column)))

    def largest(self, column: str, *, absolute: bool = False) -> "Rows[R]":
        """The rows that have a number in that column, from the largest down."""
        numbered = (row for row in self if not math.isnan(getattr(row, column)))
        return Rows(sorted(numbered, key=lambda row: -abs(getattr(row, column)) if absolute else -getattr(row, column)))


def rows_of(frame: pd.DataFrame, row: type[R]) -> Rows[R]:
    """A column that the frame lacks has the row type's default."""
    heads, rows = list(frame.columns), Rows[R]()
    for cells in zip(*(_cells(column) for _, column in frame.items()), strict=True):
        rows.append(each := object.__new__(row))
        each.__dict__ = dict(zip(heads, cells, strict=True))
    return rows


def _cells(column: pd.Series) -> list[Any]:
    cells = column.tolist()
    return cells if column.dtype.kind in "fiub" else [None if cell != cell else cell for cell in cells]


def select(frame: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """As `Rows.where`."""
    keep = np.ones(len(frame), dtype=bool)
    for column, value in wanted.items():
        if value is not None:
            keep &= frame[column].to_numpy() == value
    return frame.take(np.flatnonzero(keep))


class Tables(dict[str, pd.DataFrame]):
    """Tables by name. A row type serves as its table's name."""

    def __getitem__(self, key: Key) -> pd.DataFrame:
        return super().__getitem__(_name(key))

    def __contains__(self, key: object) -> bool:
        return super().__contains__(_name(key))

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, pd.DataFrame]]]:
        return type(self), (dict(self),)

    def has(self, row: Key) -> bool:
        return row in self and len(self[row]) > 0

    def select(self, row: Key, **wanted: Any) -> pd.DataFrame:
        return select(self[row], **wanted)

    def rows(self, row: type[R], **wanted: Any) -> Rows[R]:
        """No rows for a table that is not here. The rows are shared, so leave them as they are."""
        if row not in (converted := vars(self).setdefault("_rows", {})):
            converted[row] = rows_of(self[row], row) if row in self else Rows()
        if not (given := {name: value for name, value in wanted.items() if value is not None}):
            return converted[row]
        # A search for each of thousands of features would cost the square of their number.
        if (row, *given) not in (indexes := vars(self).setdefault("_indexes", {})):
            index = indexes[row, *given] = defaultdict(list)
            for each in converted[row]:
                index[tuple(getattr(each, name) for name in given)].append(each)
        return Rows(indexes[row, *given].get(tuple(given.values()), ()))


def _name(key: Any) -> Any:
    return getattr(key, "__table__", key)
