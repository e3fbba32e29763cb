"""Tables as templates see them. A DataFrame can write files and evaluate text, so none enters the sandbox."""

from __future__ import annotations

import math
import statistics
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.formatting import places, supported_places
from reportgen.record.schema import Tables
from reportgen.topics.view import without_outliers


class TemplateRows(list[SimpleNamespace]):
    """A table's rows, each with its columns as attributes. Missing text is None, and a missing number NaN."""

    def where(self, **wanted: Any) -> TemplateRows:
        """The rows with those values. None matches any."""
        found = self
        for name, value in wanted.items():
            if value is not None:
                found = TemplateRows([row for row in found if getattr(row, name) == value])
        return found

    def one(self, **wanted: Any) -> SimpleNamespace | None:
        return next(iter(self.where(**wanted)), None)

    def values(self, column: str) -> list[Any]:
        return [getattr(row, column) for row in self]

    def mean(self, column: str) -> float:
        return statistics.fmean(self.values(column))

    def columns(self) -> list[str]:
        return list(vars(self[0])) if self else []

    def distinct(self, column: str) -> list[Any]:
        return list(dict.fromkeys(self.values(column)))

    def largest(self, column: str, *, absolute: bool = False) -> TemplateRows:
        """The rows that have a number in that column, from the largest down."""
        numbered = (row for row in self if not math.isnan(getattr(row, column)))
        return TemplateRows(
            sorted(numbered, key=lambda row: -abs(getattr(row, column)) if absolute else -getattr(row, column))
        )

    def on_axis(self) -> TemplateRows:
        """Of one feature's curve, the points that a figure shows."""
        shown = set(without_outliers(np.array(self.values("value"), dtype=float)))
        return TemplateRows(row for row in self if row.value in shown or math.isnan(row.value))

    def places(self, column: str = "value") -> int:
        """One number of decimals for a column of estimates, so that they line up: what the tightest one supports."""
        rows = self.largest(column, absolute=True)
        finest = max((supported_places(getattr(row, column), row.low, row.high) for row in rows), default=3)
        return min(finest, max(places(rows.values(column), 7), 3))


class TemplateTables:
    """`tables.metrics` gives TemplateRows, which are empty for a table that the record lacks."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._converted: dict[str, TemplateRows] = {}

    def __getitem__(self, name: str) -> TemplateRows:
        if name not in self._converted:
            table = self._tables.get(name, pd.DataFrame())
            heads = list(table.columns)
            self._converted[name] = TemplateRows(
                SimpleNamespace(**dict(zip(heads, row, strict=True))) for row in _cells(table)
            )
        return self._converted[name]


class Excerpt(NamedTuple):
    """The corner of a table that a page has room for."""

    heads: list[str]
    cells: list[tuple[Any, ...]]
    rows: int
    columns: int


def excerpt(tables: Tables, name: str, rows: int, columns: int) -> Excerpt:
    corner = tables[name].iloc[:rows, :columns]
    return Excerpt(list(corner.columns), _cells(corner), *tables[name].shape)


def _cells(table: pd.DataFrame) -> list[tuple[Any, ...]]:
    columns = []
    for _, column in table.items():
        is_text = column.dtype.kind not in "fiub"
        columns.append([None if is_text and cell != cell else cell for cell in column.tolist()])
    return list(zip(*columns, strict=True))
