"""Excel and OpenDocument workbooks."""

import datetime
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook

from reportgen.errors import InputError, suggest
from reportgen.inputs.levels import level_text
from reportgen.inputs.limits import refuse_past_limit
from reportgen.inputs.names import quoted
from reportgen.inputs.numbers import decimal_mark
from reportgen.inputs.tables.layout import HEADER_WITHIN, find_header, laid_out
from reportgen.inputs.tables.table import Expected, Table, no_rows, refuse_size


def read_workbook(path: Path, expected: Expected) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        refuse_past_limit(size, "bytes of workbook", f"Unpacked, {path.name}", "Save the sheet as CSV.")
    with path.open("rb") as file, warnings.catch_warnings():
        # Merged cells are not used, so either default serves, and older releases refuse the keyword that sets it.
        warnings.filterwarnings("ignore", "The default load_merged_cells", DeprecationWarning)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), path.name, expected)
    refuse_size(path.name, sheet.height, sheet.width)
    rows = sheet.to_python(skip_empty_area=False) or [[]]
    place = find_header(rows, expected).row
    body = rows[place + 1 :]
    columns = [_column([row[index] for row in body]) for index in range(len(rows[place]))]
    texts = [pa.array([cell for cell in cells[:500] if isinstance(cell, str)], pa.string()) for cells in columns]
    return laid_out(
        path.name,
        [level_text(cell) for cell in rows[place]],
        columns,
        np.arange(len(body)) + place + 2,
        rows[:place],
        expected.decimal or decimal_mark(texts, default=None),
    )


def _choose_sheet(workbook: CalamineWorkbook, name: str, expected: Expected) -> Any:
    """The sheet that was asked for, or the one that holds most of the expected columns."""
    if expected.sheet is not None:
        if expected.sheet not in workbook.sheet_names:
            raise InputError(f"{name} has no sheet {expected.sheet!r}. {suggest(expected.sheet, workbook.sheet_names)}")
        return workbook.get_sheet_by_name(expected.sheet)
    sheets = [sheet for sheet in map(workbook.get_sheet_by_name, workbook.sheet_names) if sheet.height > 1]
    if not sheets:
        raise no_rows(name)
    known = [find_header(sheet.to_python(nrows=HEADER_WITHIN), expected).known for sheet in sheets]
    best = [sheet for sheet, found in zip(sheets, known, strict=True) if found == max(known)]
    if len(best) > 1:
        raise InputError(f"The sheets {quoted(sheet.name for sheet in best)} of {name} all fit. Name one with --sheet.")
    return best[0]


def _column(cells: list[Any]) -> pd.Series:
    """A column in the one type that all its cells have, if there is one."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float}:
        numbers = pd.Series(values, dtype=float)
        # A workbook stores every number as a float.
        return numbers.astype("Int64") if (numbers.dropna() % 1 == 0).all() and numbers.abs().max() < 2**53 else numbers
    if kinds <= {datetime.date, datetime.datetime}:
        return pd.Series(values, dtype="datetime64[us]")
    return pd.Series(values, dtype=object)
