"""A table as it was given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Flags, Ints
from reportgen.data.column_labels import column_names
from reportgen.data.limits import refuse_past_limit
from reportgen.data.names import NameIndex, quoted, slug
from reportgen.errors import InputError, suggest

UNNAMED = "Unnamed: "
"""How pandas begins the name of a column that has none, and so how a model fitted on one knows it."""


@dataclass(frozen=True)
class Expected:
    """What the models and settings say of a table before it is read."""

    names: frozenset[str] = frozenset()
    verbatim: frozenset[str] = frozenset()
    """The columns whose text must be kept as it is, even where it looks like numbers."""
    numeric: frozenset[str] = frozenset()
    """The columns that a model takes as numbers."""
    may_read_codes: bool = False
    """Some model lists no categories, and may know as text what looks like numbers."""
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def is_verbatim(self, column: str) -> bool:
        return slug(column) in self._slugs[0]

    def takes_numbers(self, column: str) -> bool:
        return slug(column) in self._slugs[1]

    @cached_property
    def _slugs(self) -> list[set[str]]:
        return [set(map(slug, names)) for names in (self.verbatim, self.numeric)]


@dataclass(frozen=True)
class Part:
    """One of several files that hold a table."""

    name: str
    path: Path
    folder: Path | None = None
    """The folder that the user named, if the file was found in one."""


@dataclass(frozen=True)
class UnusableCell:
    """Stands for a cell whose value a workbook does not hold. It is refused only if an audit comes to read it."""

    text: str
    problem: str

    def __str__(self) -> str:
        return self.text


class NoRows(InputError):
    """A table is empty, which is no fault in one of several parts."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """As messages call it."""
    columns: dict[str, pd.Series]
    positions: Ints
    """The rows that are in use, from 0."""
    typed: bool = True
    """False for CSV and spreadsheets, where text may stand for a number, a date or a missing value."""
    lines: Ints | None = None
    """The number that an editor or a spreadsheet shows beside each row."""
    decimal: str | None = None
    """The decimal mark, where the user or the file's other numbers settle it."""
    own_names: dict[str, Hashable] = field(default_factory=dict)
    """For the columns of a frame whose labels are not their names here: those labels."""
    has_multi_index: bool = False
    """Those labels are the tuples of a MultiIndex, be it of the user's frame or of the one that a file keeps."""
    guessed_encoding: str | None = None
    """The 8-bit encoding that was assumed because the user named none. Any other would have decoded as well."""
    notes: tuple[str, ...] = ()
    given: Any = None
    """The user's own frame, array or sparse matrix, for a table that was in memory. Its columns come first here."""
    parts: tuple[tuple[Part, int], ...] = ()
    """For a table in several files: each of them, with its number of rows."""
    written: dict[str, pd.Series] = field(default_factory=dict)
    """The text of the columns that became numbers, and may be codes to a model."""

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def size(self) -> int:
        """The number of rows, in use or not."""
        return len(next(iter(self.columns.values())))

    @property
    def encoding_advice(self) -> str:
        """Ends a message about text that fails to match. It is empty if no encoding was assumed."""
        if self.guessed_encoding is None:
            return ""
        return f" The text was read as {self.guessed_encoding}; name any other encoding with --encoding."

    def find(self, name: str) -> str | None:
        return name if name in self.columns else self._names.find(name) or self._joined_labels.get(name)

    def require(self, name: str, which: str) -> None:
        """Refuse a table without a column of exactly this name. `which` is a clause that says who needs it."""
        if name not in self.columns:
            hint = suggest(self.find(name) or name, self.columns)
            raise InputError(f"There is no column {name!r} in {self.name}, {which}. {hint}{self.encoding_advice}")

    def resolve(self, name: str, which: str) -> str:
        """The table's spelling of a column that must be there."""
        self.require(found := self.find(name) or name, which)
        return found

    def cells(self, name: str) -> pd.Series:
        """The rows in use of one column. Only text stays in Arrow's memory."""
        cells = self.columns[name]
        if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind != "U":
            cells = pa.array(cells).to_pandas(date_as_object=False, integer_object_nulls=False)
        elif isinstance(cells.dtype, pd.SparseDtype):
            cells = cells.sparse.to_dense()
        cells = cells if len(cells) == len(self) else cells.iloc[self.positions]
        if not self.typed and cells.dtype == object:
            problems = np.array([cell.problem if isinstance(cell, UnusableCell) else None for cell in cells])
            if problem := next(filter(None, problems), None):
                raise self.fault(name, problems == problem, problem)
        return cells

    def place(self, row: int) -> str:
        """Where the user finds one of the rows in use."""
        position = self.positions[row]
        place = f"position {position}" if self.lines is None else f"row {self.lines[position]}"
        if not self.parts:
            return place
        part, _ = self.parts[np.searchsorted(np.cumsum([rows for _, rows in self.parts]), position, "right")]
        return f"{place} (in {part.name})"

    def refuse_other_order(self, values: Any, what: str) -> None:
        """Values meet rows by position, which is wrong for a series that was shuffled apart from its frame."""
        index, other = next(iter(self.columns.values())).index, getattr(values, "index", None)
        if not isinstance(other, pd.Index) or index.equals(other):
            return
        if index.isin(other).all() and other.isin(index).all():
            raise InputError(
                f"{what} have the index of {self.name} in another order. Align them with .loc[data.index], "
                "or pass .to_numpy() if they are right by position."
            )

    def fault(self, name: str, wrong: Flags, problem: str) -> InputError:
        """An error that names the column, row and text of the first cell among the `wrong` ones."""
        row, cell = self.place(int(wrong.argmax())), self.columns[name].iloc[self.positions[wrong.argmax()]]
        text = "an empty cell" if pd.isna(cell) is True or not str(cell).strip() else repr(str(cell)[:80])
        others = f" (the first of {wrong.sum():,} such cells)" if wrong.sum() > 1 else ""
        return InputError(f"Column {name!r}, {row} of {self.name}: {text}{others} {problem}")

    def keep(self, rows: Flags) -> Table:
        return self if rows.all() else replace(self, positions=self.positions[rows])

    def rename(self, names: Mapping[str, str]) -> Table:
        columns = {names.get(name, name): cells for name, cells in self.columns.items()}
        own_names = {names.get(name, name): label for name, label in self.own_names.items()}
        written = {names.get(name, name): cells for name, cells in self.written.items()}
        return replace(self, columns=columns, own_names=own_names, written=written)

    def add(self, name: str, values: Any) -> Table:
        return replace(self, columns=self.columns | {name: pd.Series(values)})

    @cached_property
    def _names(self) -> NameIndex:
        return NameIndex(self.columns, self.name)

    @cached_property
    def _joined_labels(self) -> dict[str, str]:
        """XGBoost knows the column ("loan", "rate") as "loan rate"."""
        return {" ".join(map(str, label)): name for name, label in self.own_names.items() if isinstance(label, tuple)}


def new_table(name: str, names: Sequence[str], columns: Sequence[pd.Series], **facts: Any) -> Table:
    """A table with rows, within the limits, in which every column has a name of its own."""
    rows = len(columns[0]) if columns else 0
    refuse_size(name, rows, len(columns))
    if not rows:
        raise no_rows(name)
    names = [own or f"{UNNAMED}{place}" for place, own in enumerate(names)]
    _refuse_repeated(names, name)
    return Table(name, dict(zip(names, columns, strict=True)), np.arange(rows), **facts)


def table_of_frame(frame: pd.DataFrame, name: str, expected: Expected) -> Table:
    """A level of the index that is asked for becomes a column, after the frame's own."""
    refuse_size(name, *frame.shape)
    labels, columns = list(frame.columns), [cells for _, cells in frame.items()]
    _refuse_repeated([str(label) for label in frame.columns[frame.columns.duplicated(keep=False)]], name, expected)
    for level in frame.index.names:
        if level is not None and str(level) in expected.names and level not in labels:
            labels.append(level)
            columns.append(pd.Series(frame.index.get_level_values(level)))
    table = new_table(
        name, column_names(labels), columns, decimal=expected.decimal, has_multi_index=frame.columns.nlevels > 1
    )
    pairs = zip(table.columns, labels, strict=True)
    return replace(table, own_names={new: own for new, own in pairs if not isinstance(own, str) or own != new})


def _refuse_repeated(names: Sequence[str], table: str, only: Expected | None = None) -> None:
    repeated = [name for name, times in Counter(names).items() if times > 1 and (only is None or name in only.names)]
    if repeated:
        raise InputError(f"More than one column of {table} is called {quoted(repeated)}. Rename or remove one.")


def no_rows(name: str) -> NoRows:
    return NoRows(f"There are no rows in {name}. Give the held-out rows, under a header that names the columns.")


def refuse_size(name: str, rows: int, columns: int) -> None:
    owner = name.replace("the ", "The ", 1) if name.startswith("the ") else name
    refuse_past_limit(rows, "rows", owner, "Audit a sample of them.")
    refuse_past_limit(columns, "columns", owner, "Remove those that no model reads.")
