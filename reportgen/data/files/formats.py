"""From paths, a frame or an array to a Table."""

import lzma
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.data.files.contents import ZIP, Contents, find_encoding, open_contents
from reportgen.data.files.delimited import read_delimited
from reportgen.data.files.statistical_files import read_sas7bdat, read_stata, read_xport
from reportgen.data.limits import existing, first_bytes
from reportgen.data.table import Expected, NoRows, Part, Table, no_rows, refuse_size, table_of_frame
from reportgen.errors import InputError, describe

_FORMATS = "CSV, Parquet, Feather, Excel, JSON, Stata or SAS"
_PARQUET = b"PAR1"
_SAS7BDAT = bytes(12) + b"\xc2\xea\x81\x60"
_JSON_START = rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:'
_DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, OverflowError, RecursionError, NotImplementedError),
    *(pa.ArrowException, struct.error, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
)
"""What the libraries raise on a damaged file."""


def paths_of(source: Any) -> list[Any]:
    """The one or more paths that `source` is. There are none for a table in memory."""
    listed = list(source) if isinstance(source, list | tuple) else [source]
    return listed if all(isinstance(each, str | os.PathLike) for each in listed) else []


def is_array(source: Any) -> bool:
    """Whether a table in memory comes without names for its columns."""
    return not paths_of(source) and not hasattr(type(source), "columns")


def read_table(source: Any, name: str, expected: Expected, array_names: Sequence[str] = ()) -> Table:
    """`name` is what messages call a table that is not one file. An array takes `array_names` if they are as many."""
    if paths := paths_of(source):
        return _read_paths([existing(path) for path in paths], name, expected)
    if is_array(source):
        frame = _frame_of_array(source, name, array_names)
    elif isinstance(source, pd.DataFrame):
        frame = source
    else:
        source = source.collect() if hasattr(source, "collect") else source
        if not hasattr(source, "to_pandas"):
            raise InputError(f"A {type(source).__name__} cannot serve as {name}. Give a pandas or polars DataFrame.")
        frame = source.to_pandas()
    return replace(table_of_frame(frame, name, expected), given=source)


def _frame_of_array(source: Any, name: str, names: Sequence[str]) -> pd.DataFrame:
    array = source.toarray() if hasattr(source, "toarray") else source
    array = array if isinstance(array, np.ndarray) else np.array(array, dtype=object)
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim != 2:
        raise InputError(
            f"As {name}, give a DataFrame, one or more paths or an array of rows by columns, "
            f"and not a {type(source).__name__} of shape {array.shape}."
        )
    refuse_size(name, *array.shape)
    labels = names if len(names) == array.shape[1] else [f"x{place}" for place in range(array.shape[1])]
    return pd.DataFrame(array, columns=list(labels), copy=False).infer_objects()


def _read_paths(paths: list[Path], name: str, expected: Expected) -> Table:
    if len(paths) == 1 and not paths[0].is_dir():
        return _read_file(paths[0], expected)

    from reportgen.data.files.arrow_files import refuse_large_parquet
    from reportgen.data.files.parts import join_parts, list_parts, with_partition_columns

    name = paths[0].resolve().name if len(paths) == 1 else name
    parts = list_parts(paths)
    with _reading(name):
        parquet = {part for part in parts if first_bytes(part.path).startswith(_PARQUET)}
        refuse_large_parquet((part.path for part in parquet), name)
    if strays := [part.name for part in parts if part.folder and part not in parquet]:
        raise InputError(
            f"{name} holds {strays[0]}, which is not Parquet. Give a folder of Parquet parts, or name each file."
        )
    tables: dict[Part, Table] = {}
    rows = 0
    for part in parts:
        try:
            tables[part] = _read_file(part.path, expected)
        except NoRows:  # Spark writes a part for a task that had no rows.
            continue
        refuse_size(name, rows := rows + len(tables[part]), 0)
    if not tables:
        raise no_rows(name)
    with _reading(name):
        tables = with_partition_columns(tables, expected)
    return replace(join_parts(tables, name), parts=tuple((part, len(tables.get(part, ()))) for part in parts))


def _read_file(path: Path, expected: Expected) -> Table:
    with _reading(path.name), open_contents(path) as contents:
        return _read_contents(contents, path.name, expected)


def _read_contents(contents: Contents, name: str, expected: Expected) -> Table:
    """A format is known by its first bytes where it has such, so that a wrong suffix does no harm."""
    start = contents.start
    if start.startswith((ZIP, b"\xd0\xcf\x11\xe0")):
        from reportgen.data.files.workbooks import read_workbook

        return read_workbook(contents.read("bytes of workbook"), name, expected)
    if start.startswith((_PARQUET, b"ARROW1", b"FEA1")):
        from reportgen.data.files.arrow_files import read_arrow

        return table_of_frame(read_arrow(contents, name), name, expected)
    if start.startswith(b"<stata_dta>") or (".dta" in contents.suffixes and b"\0" in start):
        return read_stata(contents.read(), name, expected)
    if start.startswith(_SAS7BDAT):
        return read_sas7bdat(contents.read(), name, expected)
    if start.startswith(b"HEADER RECORD*******LIB"):
        return read_xport(contents.read(), name, expected)
    if re.match(rb"\x80[\x02-\x05]", start) or contents.suffixes & {".pkl", ".pickle", ".joblib"}:
        raise InputError(f"{name} is a pickle, which is not taken as data. Save the table as {_FORMATS}.")
    if start[257:262] == b"ustar":
        raise InputError(f"{name} is a tar archive. Unpack it, and name the table's file.")
    is_json = contents.suffixes & {".json", ".jsonl", ".ndjson"} or re.match(_JSON_START, start)
    data = contents.read("bytes of JSON") if is_json else contents.read(in_lines=True)
    encoding = find_encoding(data, name, expected.encoding)
    if is_json:
        from reportgen.data.files.arrow_files import read_json

        table = table_of_frame(read_json(data.decode(encoding.name), name), name, expected)
    else:
        table = read_delimited(data, encoding.name, name, expected)
    return replace(table, guessed_encoding=encoding.guessed)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{name} cannot be read: {describe(error)} Name its encoding with --encoding.") from None
    except _DAMAGE as error:
        raise InputError(f"{name} cannot be read: {describe(error)} Save it again as {_FORMATS}.") from None
