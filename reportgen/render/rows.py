"""Tables as templates see them. A DataFrame can write files and evaluate text, so none enters the sandbox."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

from reportgen.record import Tables
from reportgen.render.vocabulary import places, supported_places


class Rows(list[SimpleNamespace]):
    """A table's rows, each with its columns as attributes. Missing text is None, and a missing number NaN."""

    def where(self, **wanted: Any) -> Rows:
        """The rows with those values. None matches any."""
        found = self
        for name, value in wanted.items():
            if value is not None:
                found = Rows([row for row in found if getattr(row, name) == value])
        return found

    def one(self, **wanted: Any) -> SimpleNamespace | None:
        return next(iter(self.where(**wanted)), None)

    def values(self, column: str) -> list[Any]:
        return [getattr(row, column) for row in self]

    def columns(self) -> list[str]:
        return list(vars(self[0])) if self else []

    def distinct(self, column: str) -> list[Any]:
        return list(dict.fromkeys(self.values(column)))

    def largest(self, column: str, *, absolute: bool = False) -> Rows:
        """The rows that have a number in that column, from the largest down."""
        numbered = (row for row in self if not math.isnan(getattr(row, column)))
        return Rows(sorted(numbered, key=lambda row: -abs(getattr(row, column)) if absolute else -getattr(row, column)))

    def places(self, column: str = "value") -> int:
        """One number of decimals for a column of estimates, so that they line up: what the tightest one supports."""
        rows = self.largest(column, absolute=True)
        finest = max((supported_places(getattr(row, column), row.low, row.high) for row in rows), default=3)
        return min(finest, max(places(rows.values(column), 7), 3))


class TemplateTables:
    """`tables.metrics` gives Rows, which are empty for a table that the record lacks."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._converted: dict[str, Rows] = {}

    def __getitem__(self, name: str) -> Rows:
        if name not in self._converted:
            columns = {}
            for head, column in self._tables[name].items() if name in self._tables else ():
                is_text = column.dtype.kind not in "fiub"
                columns[head] = [None if is_text and cell != cell else cell for cell in column.tolist()]
            cells = zip(*columns.values(), strict=True)
            self._converted[name] = Rows(SimpleNamespace(**dict(zip(columns, row, strict=True))) for row in cells)
        return self._converted[name]
