"""A table as it was given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Flags, Ints
from reportgen.errors import InputError, suggest
from reportgen.inputs.limits import refuse_past_limit
from reportgen.inputs.names import NameIndex, quoted

UNNAMED = "Unnamed: "
"""How pandas begins the name of a column that has none, and so how a model fitted on one knows it."""


@dataclass(frozen=True)
class Expected:
    """What the models and settings say of a table before it is read."""

    names: frozenset[str] = frozenset()
    verbatim: frozenset[str] = frozenset()
    """The columns whose text must be kept as it is, even where it looks like numbers."""
    decimal: str | None = None
    sheet: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """As messages call it."""
    columns: dict[str, pd.Series]
    positions: Ints
    """The rows that are in use, from 0."""
    typed: bool = True
    """False for CSV and spreadsheets, where text may stand for a number, a date or a gap."""
    lines: Ints | None = None
    """The number that an editor or a spreadsheet shows beside each row."""
    decimal: str | None = None
    """The decimal mark, where the user or the file's other numbers settle it."""
    own_names: dict[str, Hashable] = field(default_factory=dict)
    """For the columns of a frame whose names are not text: those names."""
    guessed_encoding: str | None = None
    """The 8-bit encoding that was assumed because the user named none. Any other would have decoded as well."""
    notes: tuple[str, ...] = ()
    given: Any = None
    """The user's own frame, array or sparse matrix, for a table that was in memory. Its columns come first here."""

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
        return name if name in self.columns else self._names.find(name)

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
        return cells if len(cells) == len(self) else cells.iloc[self.positions]

    def place(self, row: int) -> str:
        """Where the user finds one of the rows in use."""
        position = self.positions[row]
        return f"position {position}" if self.lines is None else f"row {self.lines[position]}"

    def refuse_other_order(self, values: Any, what: str) -> None:
        """Values meet rows by position, which is wrong for a series that was shuffled apart from its frame."""
        index, other = next(iter(self.columns.values())).index, getattr(values, "index", None)
        if (
            isinstance(other, pd.Index)
            and not index.equals(other)
            and index.isin(other).all()
            and other.isin(index).all()
        ):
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
        return replace(self, columns={names.get(name, name): cells for name, cells in self.columns.items()})

    def add(self, name: str, values: Any) -> Table:
        return replace(self, columns=self.columns | {name: pd.Series(values)})

    @cached_property
    def _names(self) -> NameIndex:
        return NameIndex(self.columns, self.name)


def new_table(name: str, header: Sequence[Hashable], columns: Sequence[pd.Series], **facts: Any) -> Table:
    """A table with rows, within the limits, in which every column has a name of its own."""
    rows = len(columns[0]) if columns else 0
    refuse_size(name, rows, len(columns))
    if not rows:
        raise no_rows(name)
    names = [str(own) or f"{UNNAMED}{place}" for place, own in enumerate(header)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"More than one column of {name} is called {quoted(repeated)}. Rename or remove one.")
    own_names = {name: own for name, own in zip(names, header, strict=True) if not isinstance(own, str)}
    return Table(name, dict(zip(names, columns, strict=True)), np.arange(rows), own_names=own_names, **facts)


def no_rows(name: str) -> InputError:
    return InputError(f"There are no rows in {name}. Give the held-out rows, under a header that names the columns.")


def refuse_size(name: str, rows: int, columns: int) -> None:
    owner = name.replace("the ", "The ", 1) if name.startswith("the ") else name
    refuse_past_limit(rows, "rows", owner, "Audit a sample of them.")
    refuse_past_limit(columns, "columns", owner, "Remove those that no model reads.")
