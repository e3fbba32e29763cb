"""CSV and TSV files, as columns of text."""

import csv
import io
import itertools
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reportgen.arrays import Ints
from reportgen.data.files.layout import HEADER_WITHIN, find_header, laid_out
from reportgen.data.limits import SIZE_LIMITS, refuse_past_limit
from reportgen.data.table import Expected, Table, no_rows, refuse_size
from reportgen.data.values.numbers import decimal_mark
from reportgen.errors import InputError
from reportgen.formatting import count

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 500
_BLOCK = SIZE_LIMITS["bytes in a row"] + 2**20
"""Arrow reads in blocks, and a row must fit into one."""


@dataclass(frozen=True)
class _Dialect:
    name: str
    encoding: str
    separator: str
    quoted: bool
    skipped_lines: int
    """Those of the header and above it."""
    width: int


def read_delimited(data: bytes, encoding: str, name: str, expected: Expected) -> Table:
    with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text:
        first_lines = text.readlines(_BLOCK) or [""]
    first_lines[0] = first_lines[0].removeprefix("\ufeff")
    if first_lines[0].count("\0") > len(first_lines[0]) / 4:
        raise InputError(f"{name} is not text in {encoding}. Name its encoding, such as utf-16-le, with --encoding.")
    separator = _separator(first_lines, expected)
    rows, ends = _head(first_lines, separator, _SAMPLE_ROWS)
    place = find_header(rows, expected).row
    header, sample = rows[place], [row for row in rows[place + 1 :] if "".join(row).strip()]
    refuse_size(name, 0, len(header))
    if not header or not (sample or "".join(first_lines[ends[-1] :]).strip(f"{separator} \r\n")):
        raise no_rows(name)
    dialect = _Dialect(name, encoding, separator, b'"' in data, ends[place], _width(header, sample, separator))
    columns, lines = _read_as_text(data, dialect)
    if dialect.quoted:
        _refuse_open_quote(dialect, columns, lines)
    header, notes = _name_each(header, columns, name)

    # Commas between cells speak for a decimal point, unless there are commas between digits too.
    pointed = separator == "," and not any(re.search(r"\d,\d{3}\s*$", cell) for row in sample for cell in row)
    texts = [column[:_SAMPLE_ROWS].combine_chunks() for column in columns]
    decimal = expected.decimal or decimal_mark(texts, default="." if pointed else None)
    series = [pd.Series(pd.arrays.ArrowExtensionArray(column)) for column in columns]
    table = laid_out(name, header, series, lines, rows[:place], decimal)
    return replace(table, notes=(*table.notes, *notes))


def _separator(lines: list[str], expected: Expected) -> str:
    headers = {mark: find_header(_head(lines, mark, HEADER_WITHIN)[0], expected) for mark in f"{_SEPARATORS} "}
    best = max(_SEPARATORS, key=headers.__getitem__)
    # Spaces, which R writes by default, also part the words of a title, so they count only where no other mark does.
    return " " if headers[" "].known and not headers[best].known and headers[best].words <= 1 else best


def _head(lines: list[str], separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    rows, ends = [], []
    reader = csv.reader(lines, delimiter=separator)
    with suppress(csv.Error):  # Under the wrong separator a whole line is one cell, and may be too long for one.
        for row in itertools.islice(reader, most):
            rows.append(row[: SIZE_LIMITS["columns"] + 1])
            ends.append(reader.line_num)
    return rows or [[]], ends or [0]


def _width(header: list[str], sample: list[list[str]], separator: str) -> int:
    """That of the rows where only they or only the header end in a separator, or where they begin with row names."""
    widths = {len(row) for row in sample}
    if len(widths) != 1 or any(header[min(widths) :]):
        return len(header)
    width = widths.pop()
    has_more_cells = any(any(row[len(header) :]) for row in sample)
    has_row_names = width == len(header) + 1 and _are_row_names(sample)
    is_explained = has_row_names and not (separator == "," and _splits_a_number(sample))
    return len(header) if has_more_cells and not is_explained else width


def _splits_a_number(sample: list[list[str]]) -> bool:
    """Whether two columns look like 1,050 or 3,07 without quotation marks, which also gives each row a cell more."""
    for whole, rest in itertools.pairwise(zip(*sample, strict=True)):
        are_digits = all(re.fullmatch(r"-?\d+,\d{1,3}", ",".join(pair)) for pair in zip(whole, rest, strict=True))
        if are_digits and any(re.match(r"0\d", right) for right in rest):
            return True
    return False


def _are_row_names(sample: list[list[str]]) -> bool:
    firsts = [row[0] for row in sample]
    return len(set(firsts)) == len(firsts) and not any(re.fullmatch(r"-?\d+[.,]\d{3,}|-[\d.,]+|", c) for c in firsts)


def _name_each(header: list[str], columns: list[pa.ChunkedArray], name: str) -> tuple[list[str], list[str]]:
    """A name for each column, and a note if the first holds row names, to which R gives no cell in the header."""
    surplus = len(columns) - len(header)
    if all(pc.all(pc.equal(pc.utf8_trim_whitespace(cells), "")).as_py() for cells in columns[len(header) :]):
        return [*header, *[""] * surplus][: len(columns)], []
    names = columns[0].filter(pc.not_equal(columns[0], ""))
    if surplus > 1 or pc.count_distinct(names).as_py() < len(names):
        raise InputError(f"The rows of {name} have more cells than its header has names. Name every column.")
    return ["", *header], [f"The header of {name} is one cell short, so the first column was taken for row names."]


def _refuse_open_quote(dialect: _Dialect, columns: list[pa.ChunkedArray], lines: Ints) -> None:
    """A quotation mark that is never closed swallows the rows below it into one cell."""
    for column in columns:
        for row in np.flatnonzero(pc.match_substring(column, "\n").to_numpy()):
            below = column[int(row)].as_py().strip().splitlines()[1:]
            are_rows = all(line.count(dialect.separator) == dialect.width - 1 for line in below if line)
            if are_rows and len(below) > (0 if row == len(lines) - 1 or dialect.width > 4 else 1):
                raise InputError(
                    f"Row {lines[row]} of {dialect.name} opens a quotation mark that takes in the rows below it, "
                    f"such as {below[0][:80]!r}. Close or remove the mark."
                )


def _parse(data: bytes, dialect: _Dialect, on_ragged: Any = None) -> list[pa.ChunkedArray]:
    names = list(map(str, range(dialect.width)))
    reading = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows=dialect.skipped_lines,
        encoding=dialect.encoding,
        block_size=_BLOCK,
        use_threads=on_ragged is None,  # Threads lose count of the lines.
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator,
        newlines_in_values=dialect.quoted,
        ignore_empty_lines=False,
        invalid_row_handler=on_ragged,
    )
    converting = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    return pyarrow.csv.read_csv(pa.BufferReader(data), reading, parsing, converting).columns


def _read_as_text(data: bytes, dialect: _Dialect) -> tuple[list[pa.ChunkedArray], Ints]:
    """The columns and the line of each row. Blank lines of another width are skipped, and other such lines named."""
    ragged: list[Any] = []

    def is_blank(row: Any) -> bool:
        return not re.search(rf"[^\s\x1a{dialect.separator}]", row.text)

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip" if is_blank(row) and len(ragged) < 100_000 else "error"

    try:
        columns = _parse(data, dialect)
    except pa.ArrowInvalid:
        try:
            columns = _parse(data, dialect, set_aside)
        except pa.ArrowInvalid as error:
            if "straddl" in str(error):  # Arrow's word for a row that is longer than a block
                refuse_past_limit(_BLOCK, "bytes in a row", dialect.name, "Check that each quotation mark is closed.")
            raise
        finally:
            for row in itertools.filterfalse(is_blank, ragged):
                raise InputError(
                    f"Row {row.number} of {dialect.name} has {count(row.actual_columns, 'cell')} where the "
                    f"header has {row.expected_columns}: {row.text[:80]!r}. Mend or remove that row."
                )
    lines = np.arange(len(columns[0]) + len(ragged)) + dialect.skipped_lines + 1
    return columns, np.setdiff1d(lines, [row.number for row in ragged], assume_unique=True) if ragged else lines
