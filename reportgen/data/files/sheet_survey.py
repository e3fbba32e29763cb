"""What calamine does not tell of a sheet, from the sheet's XML: its extent before it is loaded, and its formulas.

calamine holds every cell of the rectangle around a sheet's values, and reads a formula without a result as empty.
"""

import posixpath
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse

from reportgen.data.limits import refuse_past_limit
from reportgen.data.table import refuse_size

Position = tuple[int, int]
"""Row and column, from 0."""

_ENOUGH_TO_JUDGE = 2**22
"""The rows in this many bytes of XML stand for the rest of a sheet."""
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"


@dataclass
class Survey:
    owner: str
    """As messages call the sheet."""
    uncalculated: dict[Position, str] = field(default_factory=dict)
    """The formulas that have no result."""
    errors: dict[Position, str] = field(default_factory=dict)
    merged: list[tuple[Position, Position]] = field(default_factory=list)
    """With `errors`, only for OpenDocument. calamine reports them for the other formats."""
    height: int = 0
    width: int = 0
    text_size: int = 0

    def include(self, height: int, width: int, text_size: int) -> None:
        """Extend the sheet to hold another row's values."""
        self.height, self.width = max(self.height, height), max(self.width, width)
        self.text_size += text_size
        advice = "Clear the cells outside the table, or save the sheet as CSV."
        refuse_past_limit(self.height * self.width, "cells", f"From A1 to its last value, {self.owner}", advice)
        refuse_past_limit(self.text_size, "bytes of workbook", f"Unpacked, {self.owner}", advice)
        refuse_size(self.owner, self.height, self.width)


def survey_sheets(archive: zipfile.ZipFile, name: str, only: str | None) -> dict[str, Survey]:
    """By the sheets' names. The binary formats, xls and xlsb, are not surveyed."""
    members = {member.lower(): member for member in archive.namelist()}
    if "content.xml" in members:
        return dict(_survey_open_document(archive.open(members["content.xml"]), name))
    if "xl/workbook.xml" not in members:
        return {}
    book = fromstring(archive.read(members["xl/workbook.xml"]))
    links = fromstring(archive.read(members["xl/_rels/workbook.xml.rels"]))
    targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:].lower() for link in links}
    strings = members.get("xl/sharedstrings.xml")
    sizes = [len("".join(item.itertext())) for item in _each(archive.open(strings), "si")] if strings else []
    awaits_calculation = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    surveys = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        title, link = sheet.attrib["name"], next(value for key, value in sheet.items() if key.endswith("}id"))
        if only in (None, title) and targets[link] in members:
            surveys[title] = Survey(f"the sheet {title!r} of {name}")
            rows = _rows(archive, members[targets[link]], surveys[title].owner)
            _survey_excel(rows, surveys[title], sizes, awaits_calculation)
    return surveys


def _each(xml: IO[bytes], tag: str) -> Iterator[Element]:
    with xml:
        for _, element in iterparse(xml):
            if element.tag.endswith(f"}}{tag}"):
                yield element
                element.clear()


def _rows(archive: zipfile.ZipFile, member: str, owner: str) -> Iterator[Element]:
    """A sheet that is full of too many cells is refused by its first rows, since surveying it would take minutes."""
    xml, size, cells = archive.open(member), archive.getinfo(member).file_size, 0
    for row in _each(xml, "row"):
        cells += sum(map(bool, map(len, row)))
        if xml.tell() > _ENOUGH_TO_JUDGE:
            refuse_past_limit(cells * size // xml.tell(), "cells", f"Unpacked, {owner}", "Save the sheet as CSV.")
        yield row


def _survey_excel(rows: Iterable[Element], survey: Survey, string_sizes: list[int], awaits_calculation: bool) -> None:
    zeros: dict[Position, str] = {}
    has_results, row = False, -1
    for cells in rows:
        row, column, width, size = int(cells.get("r", row + 2)) - 1, -1, 0, 0
        value_tag, formula_tag = cells.tag[:-3] + "v", cells.tag[:-3] + "f"
        for cell in cells:
            reference = cell.get("r")
            column = _column_number(reference.rstrip("0123456789")) if reference else column + 1
            if not len(cell):
                continue
            width, value = max(width, column + 1), cell.findtext(value_tag)
            if value and cell.get("t") == "s":
                size += string_sizes[int(value)]
            if (formula := cell.findtext(formula_tag)) is None:
                continue
            if value is None or (not value and cell.get("t") != "str"):
                survey.uncalculated[row, column] = f"={formula}"
            elif value == "0":
                zeros[row, column] = f"={formula}"
            else:
                has_results = True
        if width:
            survey.include(row + 1, width, size)
    if awaits_calculation and not has_results:  # XlsxWriter, which pandas uses, stores 0 for every formula.
        survey.uncalculated |= zeros


@lru_cache(maxsize=2**14)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1


def _survey_open_document(xml: IO[bytes], name: str) -> Iterator[tuple[str, Survey]]:
    survey, row = Survey(name), 0
    with xml:
        for event, element in iterparse(xml, ("start", "end")):
            if (event, element.tag) == ("start", f"{_TABLE}table"):
                title = element.get(f"{_TABLE}name", "")
                survey, row = Survey(f"the sheet {title!r} of {name}"), 0
                yield title, survey
            elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
                rows = range(row, row := row + _number(element, "rows-repeated"))
                _survey_open_rows(element, rows, survey)
                element.clear()


def _survey_open_rows(cells: Element, rows: range, survey: Survey) -> None:
    column = 0
    for cell in cells:
        columns = range(column, column := column + _number(cell, "columns-repeated"))
        formula, has_value = cell.get(f"{_TABLE}formula"), f"{_OFFICE}value-type" in cell.attrib
        if not has_value and formula is None:
            continue
        text = "".join(cell.itertext())
        survey.include(rows.stop, columns.stop, len(text) * len(rows) * len(columns))
        positions = ((row, place) for row in rows for place in columns)
        down, across = _number(cell, "rows-spanned") - 1, _number(cell, "columns-spanned") - 1
        if cell.get(f"{_CALC}value-type") == "error":
            survey.errors |= dict.fromkeys(positions, text)
        elif formula is not None and not has_value and not len(cell):
            survey.uncalculated |= dict.fromkeys(positions, formula.removeprefix("of:"))
        elif down or across:
            survey.merged += [((row, place), (row + down, place + across)) for row, place in positions]


def _number(element: Element, of: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{of}", 1)))
