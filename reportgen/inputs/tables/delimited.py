"""CSV and TSV files, plain or gzipped."""

import csv
import gzip
import io
import itertools
import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reportgen.arrays import Ints
from reportgen.errors import InputError
from reportgen.formatting import count
from reportgen.inputs.limits import refuse_past_limit
from reportgen.inputs.names import slug
from reportgen.inputs.numbers import GAP_TEXTS, decimal_mark, plain_type
from reportgen.inputs.paths import first_bytes
from reportgen.inputs.tables.layout import HEADER_WITHIN, find_header, laid_out
from reportgen.inputs.tables.table import Expected, Table, no_rows, refuse_size

_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 2**20
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class _Dialect:
    path: Path
    encoding: str
    separator: str
    quoted: bool
    skipped_lines: int
    """Those of the header and above it."""
    width: int


def read_delimited(path: Path, expected: Expected) -> Table:
    encoding, quoted = _survey(path)
    separator = max(_SEPARATORS, key=lambda mark: find_header(_head(path, encoding, mark, HEADER_WITHIN)[0], expected))
    rows, ends = _head(path, encoding, separator, _SAMPLE_ROWS)
    place = find_header(rows, expected).row
    header, sample = rows[place], [row for row in rows[place + 1 :] if "".join(row).strip()]
    refuse_size(path.name, 0, len(header))
    if not sample:
        raise no_rows(path.name)
    header = _as_wide_as(header, sample)
    texts = [pa.array(cells, pa.string()) for cells in itertools.zip_longest(*sample, fillvalue="")][: len(header)]
    # Commas between cells speak for a decimal point, unless there are commas between digits too.
    pointed = separator == "," and not any(re.search(r"\d,\d{3}\s*$", cell) for row in sample for cell in row)
    decimal = expected.decimal or decimal_mark(texts, default="." if pointed else None)
    verbatim = {slug(name) for name in expected.verbatim}
    kinds = [
        None if slug(name) in verbatim else plain_type(cells, decimal)
        for name, cells in zip(header, texts, strict=False)
    ]
    dialect = _Dialect(path, encoding, separator, quoted, ends[place], len(header))
    try:
        columns, lines = _read_plain(dialect, kinds, decimal)
    except pa.ArrowInvalid:
        columns, lines = _read_as_text(dialect)
    if quoted:
        _refuse_open_quote(dialect, columns, lines)
    series = [pd.Series(pd.arrays.ArrowExtensionArray(column)) for column in columns]
    table = laid_out(path.name, header, series, lines, rows[:place], decimal)
    return replace(table, guessed_encoding=encoding if encoding == "cp1252" else None)


def _open(path: Path) -> Any:
    return gzip.open(path) if first_bytes(path).startswith(b"\x1f\x8b") else path.open("rb")


def _survey(path: Path) -> tuple[str, bool]:
    """The file's encoding, and whether it holds a quotation mark."""
    sample, quoted, size = b"", False, 0
    with _open(path) as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            size += len(block)
            refuse_past_limit(size, "bytes", path.name, "Audit a sample of its rows.")
            quoted = quoted or b'"' in block
            if sample.isascii():
                # Only a block beyond ASCII tells encodings apart. UTF-16 must not be cut inside its line end.
                sample = block[:-1] if len(block) % 2 and block.endswith(b"\n") else block
    # Judged by one character, no decoding looks better than another, and the strictest one that works is taken.
    match = charset_normalizer.from_bytes(
        sample, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return match.encoding, quoted


def _head(path: Path, encoding: str, separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    rows, ends = [], []
    with io.TextIOWrapper(_open(path), "utf_8_sig" if encoding == "utf_8" else encoding, newline="") as text:
        reader = csv.reader(text, delimiter=separator)
        try:
            for row in itertools.islice(reader, most):
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error:  # Under the wrong separator a whole line is one cell, and may be too long for one.
            pass
    return rows or [[]], ends or [0]


def _refuse_open_quote(dialect: _Dialect, columns: list[pa.ChunkedArray], lines: Ints) -> None:
    """A quotation mark that is never closed swallows the rows below it into one cell."""
    for column in (column for column in columns if pa.types.is_string(column.type)):
        for row in np.flatnonzero(pc.match_substring(column, "\n").to_numpy()):
            below = column[int(row)].as_py().strip().splitlines()[1:]
            are_rows = all(line.count(dialect.separator) == dialect.width - 1 for line in below if line)
            if are_rows and len(below) > (0 if row == len(lines) - 1 or dialect.width > 4 else 1):
                raise InputError(
                    f"Row {lines[row]} of {dialect.path.name} opens a quotation mark that takes in the rows below it, "
                    f"such as {below[0][:80]!r}. Close or remove the mark."
                )


def _as_wide_as(header: list[str], sample: list[list[str]]) -> list[str]:
    """The header, where only it or only the rows end in a separator."""
    width = len(sample[0])
    if all(len(row) == width for row in sample) and not any(any(row[len(header) :]) for row in sample):
        return header if any(header[width:]) else [*header, *[""] * width][:width]
    return header


def _parse(dialect: _Dialect, types: list[pa.DataType], decimal: str, on_ragged: Any = None) -> list[pa.ChunkedArray]:
    names = list(map(str, range(dialect.width)))
    reading = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows=dialect.skipped_lines,
        encoding=dialect.encoding,
        block_size=4 * _BLOCK,
        use_threads=on_ragged is None,  # Threads lose count of the lines.
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator,
        newlines_in_values=dialect.quoted,
        ignore_empty_lines=False,
        invalid_row_handler=on_ragged,
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict(zip(names, types, strict=True)), null_values=sorted(GAP_TEXTS), decimal_point=decimal
    )
    with _open(dialect.path) as file:
        return pyarrow.csv.read_csv(file, reading, parsing, converting).columns


def _read_plain(
    dialect: _Dialect, kinds: list[pa.DataType | None], decimal: str | None
) -> tuple[list[pa.ChunkedArray], Ints]:
    """Convert while parsing the columns that begin with plain numbers, which saves most of the time and memory."""
    kinds = [*kinds, *[None] * (dialect.width - len(kinds))]
    columns = _parse(
        dialect, [pa.float64() if kind and decimal else kind or pa.string() for kind in kinds], decimal or "."
    )
    for place, kind in enumerate(kinds):
        with suppress(pa.ArrowInvalid):  # Fractions further down
            columns[place] = columns[place].cast(kind or pa.string())
    return columns, np.arange(len(columns[0])) + dialect.skipped_lines + 1


def _read_as_text(dialect: _Dialect) -> tuple[list[pa.ChunkedArray], Ints]:
    """Leave every cell as text, so that whatever is odd about it can be read or named."""
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip" if len(ragged) < 100_000 else "error"

    try:
        columns = _parse(dialect, [pa.string()] * dialect.width, ".", set_aside)
    finally:
        for row in ragged:
            if re.search(rf"[^\s\x1a{dialect.separator}]", row.text):
                raise InputError(
                    f"Row {row.number} of {dialect.path.name} has {count(row.actual_columns, 'cell')} where the "
                    f"header has {row.expected_columns}: {row.text[:80]!r}. Mend or remove that row."
                )
    lines = np.arange(len(columns[0]) + len(ragged)) + dialect.skipped_lines + 1
    return columns, np.setdiff1d(lines, [row.number for row in ragged], assume_unique=True)
