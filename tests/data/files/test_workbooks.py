"""A cell whose value a workbook does not hold is never read as a missing value."""

import warnings
import zipfile

import numpy as np
import openpyxl
import pytest

from reportgen.data import limits
from reportgen.data.files import sheet_survey
from reportgen.data.files.formats import read_table
from reportgen.data.table import Expected
from reportgen.errors import InputError
from tests.samples import Spy, read, values


def workbook(path, merged=(), **cells):
    book = openpyxl.Workbook()
    for row in ["x", "z", "y"], *([number, 10 * number, number + 0.5] for number in range(1, 5)):
        book.active.append(row)
    for reference, value in cells.items():
        book.active[reference] = value
    for area in merged:
        book.active.merge_cells(area)
    book.save(path := path / "a.xlsx")
    return path


def with_result(path, result):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            for empty in b"<v />", b"<v></v>", b"<v/>":
                content = content.replace(empty, b"<v>%d</v>" % result)
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A3": "=1+1"}, r"'x', row 3 .*'=1\+1' is a formula"),
        ({"A6": "=5", "B6": "=50", "C6": "=5.5"}, r"'y', row 6 .*formula"),
        ({"B4": "#DIV/0!"}, r"'z', row 4 .*'#DIV/0!' is the error"),
        ({"merged": ["A3:B3"]}, r"'x', row 3 .*merged"),
    ],
    ids=["formula", "a last row of formulas", "error", "merged across"],
)
def test_the_cause_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read(Spy(), workbook(tmp_path, **changes))


def test_only_cells_in_use_are_refused(tmp_path):
    path = workbook(tmp_path, B2="=1+1", B3="#REF!", A5="#DIV/0!", C5=None)
    assert values(read(Spy(), path, features=["x"]), "x").tolist() == [1, 2, 3]


def test_a_stored_result_is_read_unless_it_is_a_writers_zero(tmp_path):
    assert values(read(Spy(), with_result(workbook(tmp_path, A3="=3+4"), 7)), "x").tolist() == [1, 7, 3, 4]
    with pytest.raises(InputError, match="never calculated"):
        read(Spy(), with_result(workbook(tmp_path, A3="=3+4"), 0))


def test_cells_merged_down_share_their_value_and_na_is_missing(tmp_path):
    subject = read(Spy(), workbook(tmp_path, merged=["A2:A4"], B3="#N/A"))
    assert values(subject, "x").tolist() == [1, 1, 1, 4]
    np.testing.assert_array_equal(values(subject, "z"), [10, np.nan, 30, 40])


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    with pytest.raises(InputError, match="more than 50,000,000 cells"):
        read(Spy(), workbook(tmp_path, XFD1048576=1))


def test_a_full_sheet_is_refused_by_its_first_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet_survey, "_ENOUGH_TO_JUDGE", 0)
    monkeypatch.setitem(limits.SIZE_LIMITS, "cells", 2500)
    path = workbook(tmp_path, **{f"{column}{row}": 1 for column in "ABC" for row in range(6, 1000)})
    with pytest.raises(InputError, match=r"Unpacked, the sheet .* more than 2,500 cells"):
        read(Spy(), path)


def test_reading_sets_no_warning_filter_and_raises_no_warning(tmp_path, monkeypatch, recwarn):

    read_table(path := workbook(tmp_path), "", Expected())
    with monkeypatch.context() as patch:
        patch.setattr(warnings, "filterwarnings", lambda *given, **options: pytest.fail("A filter was set."))
        assert len(read_table(path, "", Expected())) == 4
    assert not recwarn


def cell(value=None, more=""):
    if isinstance(value, str):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{value}</text:p></table:table-cell>'
    number = "" if value is None else f'office:value-type="float" office:value="{value}"'
    return f"<table:table-cell {number} {more}/>"


def open_document(path, second_x, first_x=None, last_row=""):
    rows = [cell("x") + cell("y"), (first_x or cell(1)) + cell(1.5), second_x + cell(2.5), cell(3) + cell(3.5)]
    spaces = {name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("office", "table", "text")}
    spaces["calcext"] = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
    declared = " ".join(f'xmlns:{name}="{address}"' for name, address in spaces.items())
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows) + last_row
    with zipfile.ZipFile(path := path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {declared}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_open_document(tmp_path):
    def filler(value):
        wide = cell(value, 'table:number-columns-repeated="1000"')
        return f'<table:table-row table:number-rows-repeated="1000000">{wide}</table:table-row>'

    merged = open_document(
        tmp_path, "<table:covered-table-cell/>", cell(1, 'table:number-rows-spanned="2"'), filler(None)
    )
    assert values(read(Spy(), merged), "x").tolist() == [1, 1, 3]
    as_pandas = cell(1, 'table:number-rows-spanned="3" table:number-columns-spanned="0"')
    assert values(read(Spy(), open_document(tmp_path, cell(), as_pandas)), "x").tolist() == [1, 1, 3]
    with pytest.raises(InputError, match=r"row 3 .*'=1\+1' is a formula"):
        read(Spy(), open_document(tmp_path, cell(more='table:formula="of:=1+1"')))
    with pytest.raises(InputError, match=r"row 3 .*'#REF!' is the error"):
        read(Spy(), open_document(tmp_path, cell("#REF!", 'calcext:value-type="error"')))
    with pytest.raises(InputError, match="more than 50,000,000 cells"):
        read(Spy(), open_document(tmp_path, cell(2), last_row=filler(1)))
