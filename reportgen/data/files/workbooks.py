"""Excel and OpenDocument workbooks."""

import datetime
import io
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from reportgen.data.files.contents import ZIP
from reportgen.data.files.layout import HEADER_WITHIN, find_header, laid_out
from reportgen.data.files.sheet_survey import Position, Survey, survey_sheets
from reportgen.data.limits import refuse_past_limit
from reportgen.data.names import quoted
from reportgen.data.table import Expected, Table, UnusableCell, no_rows, refuse_size
from reportgen.data.values.levels import LARGEST_EXACT, level_text
from reportgen.data.values.numbers import decimal_mark
from reportgen.errors import InputError, suggest
from reportgen.formatting import count

_UNCALCULATED = "is a formula that was never calculated. Open the workbook in a spreadsheet program, and save it."
_ERROR = "is the error of a formula. Mend the formula, or empty the cell if the value is missing."
_MERGED = "is merged across columns, so it is unclear which of them it belongs to. Unmerge the cells."


def read_workbook(data: bytes, name: str, expected: Expected) -> Table:
    try:
        sheet, survey = _open_sheet(data, name, expected)
    except (CalamineError, ParseError) as error:
        raise ValueError(error) from None
    refuse_size(name, sheet.height, sheet.width)
    rows = _rows(sheet, survey)
    place = find_header(rows, expected).row
    filled = _fill_merged(rows, place, survey.merged)
    lines = [line for line in range(place + 1, len(rows)) if rows[line].count("") < len(rows[line])]
    columns = [_column([rows[line][index] for line in lines]) for index in range(len(rows[place]))]
    texts = [pa.array([cell for cell in cells[:500] if isinstance(cell, str)], pa.string()) for cells in columns]
    decimal = expected.decimal or decimal_mark(texts, default=None)
    table = laid_out(name, list(map(level_text, rows[place])), columns, np.array(lines) + 1, rows[:place], decimal)
    notes = [f"{count(filled, 'merged cell')} of {name} took the value that stands above."] if filled else []
    return replace(table, notes=(*table.notes, *notes))


def _open_sheet(data: bytes, name: str, expected: Expected) -> tuple[Any, Survey]:
    surveys, is_open_document = {}, False
    if data.startswith(ZIP):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            refuse_past_limit(size, "bytes of workbook", f"Unpacked, {name}", "Save the sheet as CSV.")
            surveys = survey_sheets(archive, name, expected.sheet)
            is_open_document = "content.xml" in archive.namelist()
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    titles = [each.name for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if expected.sheet is not None and expected.sheet not in titles:
        raise InputError(f"{name} has no sheet {expected.sheet!r}. {suggest(expected.sheet, titles)}")
    wanted = (title for title in titles if expected.sheet in (None, title))
    sheets = (workbook.get_sheet_by_name(title, load_merged_cells=not is_open_document) for title in wanted)
    sheet = _choose_sheet(sheets, name, expected)
    survey = surveys.get(sheet.name) or Survey(name)
    return sheet, survey if is_open_document else replace(survey, merged=sheet.merged_cell_ranges)


def _choose_sheet(sheets: Iterable[Any], name: str, expected: Expected) -> Any:
    """The sheet that holds most of the expected columns."""
    filled = [sheet for sheet in sheets if sheet.height > 1]
    if not filled:
        raise no_rows(name)
    known = [find_header(sheet.to_python(nrows=HEADER_WITHIN), expected).known for sheet in filled]
    best = [sheet for sheet, found in zip(filled, known, strict=True) if found == max(known)]
    if len(best) > 1:
        raise InputError(f"The sheets {quoted(sheet.name for sheet in best)} of {name} all fit. Name one with --sheet.")
    return best[0]


def _rows(sheet: Any, survey: Survey) -> list[list[Any]]:
    """From A1, with a stand-in for each cell whose value the file does not hold."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows += [[] for _ in range(survey.height - len(rows))]
    width = max(survey.width, len(rows[0]))
    for row in rows:
        row += [""] * (width - len(row))
        if CellError in map(type, row):
            row[:] = [_error(cell.value) if isinstance(cell, CellError) else cell for cell in row]
    for (line, column), text in survey.errors.items():
        rows[line][column] = _error(text)
    for (line, column), formula in survey.uncalculated.items():
        rows[line][column] = UnusableCell(formula, _UNCALCULATED)
    return rows


def _error(text: str) -> Any:
    """#N/A is how a spreadsheet says that a value is missing. Any other error says that a formula is broken."""
    return None if text == "#N/A" else UnusableCell(text, _ERROR)


def _fill_merged(rows: list[list[Any]], header: int, merged: Iterable[tuple[Position, Position]]) -> int:
    """Give each row the value of a cell that is merged down over it, and count the cells that are so filled."""
    filled = 0
    for (top, left), (bottom, right) in sorted(merged):
        if top >= len(rows) or left >= len(rows[top]) or (value := rows[top][left]) == "":
            continue
        if top < header <= bottom:
            rows[header][left] = value
        for line in range(top, min(bottom + 1, len(rows))) if top > header else ():
            if line > top and rows[line][left] != "":  # In OpenDocument, pandas states spans that reach too far.
                break
            width = len(rows[line][left : right + 1])
            rows[line][left : right + 1] = [value if width == 1 else UnusableCell(level_text(value), _MERGED)] * width
            filled += width == 1 and line > top
    return filled


def _column(cells: list[Any]) -> pd.Series:
    """A column in the one type that all its cells have, if there is one."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float}:
        numbers = pd.Series(values, dtype=float)
        # A workbook stores every number as a float.
        are_whole = (numbers.dropna() % 1 == 0).all() and numbers.abs().max() < LARGEST_EXACT
        return numbers.astype("Int64") if are_whole else numbers
    if kinds <= {datetime.date, datetime.datetime}:
        return pd.Series(values, dtype="datetime64[us]")
    return pd.Series(values, dtype=object)
