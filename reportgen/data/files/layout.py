"""Where the table lies in a file that people laid out: under a title, among empty rows, above a row of totals."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Ints
from reportgen.data.names import slug
from reportgen.data.table import Expected, Table, new_table
from reportgen.data.values.levels import level_text
from reportgen.formatting import count

HEADER_WITHIN = 50
"""The header is sought among this many rows."""

_TOTAL = r"(?i)\s*(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtsumme)\s*:?\s*"
_AVERAGE = r"(?i)\s*(average|mean)\s*:?\s*"


class Header(NamedTuple):
    """A row that may be the header. The likelier of two is the greater."""

    known: int
    """How many of the expected names it holds."""
    words: int
    earliness: int

    @property
    def row(self) -> int:
        return -self.earliness


def find_header(rows: Sequence[Sequence[Any]], expected: Expected) -> Header:
    wanted = {slug(name) for name in expected.names}

    def judge(place: int) -> Header:
        cells = [cell for cell in rows[place] if isinstance(cell, str) and cell.strip()]
        words = sum(any(map(str.isalpha, cell)) for cell in cells)
        numbers = [level_text(cell) for cell in rows[place] if not isinstance(cell, str)]
        known = wanted.intersection(map(slug, cells + numbers))
        # Any row may hold a name such as 2, and then its words do not speak for it.
        return Header(len(known), words if not known or any(map(str.isalpha, "".join(known))) else 0, -place)

    return max(map(judge, range(min(len(rows), HEADER_WITHIN))), default=Header(0, 0, 0))


def blank(cells: pd.Series) -> Flags:
    if cells.dtype == object:
        return np.array([cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells], dtype=bool)
    if cells.dtype.kind == "U":
        return (cells.str.strip() == "").to_numpy(bool, na_value=True)
    return cells.isna().to_numpy(bool)


def laid_out(
    name: str, header: Sequence[str], columns: Sequence[pd.Series], lines: Ints, above: list[Any], decimal: str | None
) -> Table:
    """The table without its empty rows and its empty, nameless columns. `above` holds the rows before the header."""
    labelled = zip(map(str.strip, header), columns, strict=True)
    filled = [(label, cells) for label, cells in labelled if label or not blank(cells).all()]
    empty = np.ones(len(lines), dtype=bool)
    for _, cells in filled:
        if empty.any():
            empty &= blank(cells)
    kept = [cells[~empty] if empty.any() else cells for _, cells in filled]
    table = new_table(name, [label for label, _ in filled], kept, typed=False, lines=lines[~empty], decimal=decimal)
    _refuse_totals(table)
    unread = sum(any(str(cell).strip() for cell in row) for row in above)
    return replace(table, notes=(f"{count(unread, 'row')} above the header of {name} went unread.",) if unread else ())


def _refuse_totals(table: Table) -> None:
    """A row of totals passes for data when its label stands in a column that nothing reads."""
    for name, cells in table.columns.items():
        if cells.dtype.kind not in "OU" or len(table) <= 3:
            continue
        for label in (str(cells.array[row]) for row in (0, -3, -2, -1)):
            # "Average" is a common level too, but then of a column that has few others.
            is_average = re.fullmatch(_AVERAGE, label) and cells.iloc[:100].nunique() > 10
            is_total = is_average or re.fullmatch(_TOTAL, label)
            if is_total and (found := (cells == label).to_numpy(bool, na_value=False)).sum() == 1:
                raise table.fault(name, found, "marks a row of totals, which is not data. Remove that row.")
