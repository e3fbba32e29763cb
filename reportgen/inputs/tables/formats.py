"""From a path, a frame or an array to a Table."""

import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, describe
from reportgen.inputs.paths import existing, first_bytes
from reportgen.inputs.tables.delimited import read_delimited
from reportgen.inputs.tables.table import Expected, Table, new_table, refuse_size

_FORMATS = "CSV, TSV, Parquet, Feather, Excel or JSON Lines"


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_array(source: Any) -> bool:
    """Whether a table in memory comes without names for its columns."""
    return not is_path(source) and not hasattr(type(source), "columns")


def read_table(source: Any, name: str, expected: Expected, array_names: Sequence[str] = ()) -> Table:
    """`name` is what messages call a table in memory. An array takes `array_names` where they are as many."""
    if is_path(source):
        return _read_file(existing(source), expected)
    if is_array(source):
        frame = _frame_of_array(source, name, array_names)
    elif isinstance(source, pd.DataFrame):
        frame = source
    else:
        source = source.collect() if hasattr(source, "collect") else source
        if not hasattr(source, "to_pandas"):
            raise InputError(f"A {type(source).__name__} cannot serve as {name}. Give a pandas or polars DataFrame.")
        frame = source.to_pandas()
    return replace(_from_frame(frame, name, expected), given=source)


def _frame_of_array(source: Any, name: str, names: Sequence[str]) -> pd.DataFrame:
    array = source.toarray() if hasattr(source, "toarray") else source
    array = array if isinstance(array, np.ndarray) else np.array(array, dtype=object)
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim != 2:
        raise InputError(
            f"As {name}, give a DataFrame, a path or an array of rows by columns, "
            f"and not a {type(source).__name__} of shape {array.shape}."
        )
    refuse_size(name, *array.shape)
    labels = names if len(names) == array.shape[1] else [f"x{place}" for place in range(array.shape[1])]
    return pd.DataFrame(array, columns=list(labels), copy=False).infer_objects()


def _from_frame(frame: pd.DataFrame, name: str, expected: Expected) -> Table:
    refuse_size(name, *frame.shape)
    header, columns = list(frame.columns), [cells for _, cells in frame.items()]
    for level in frame.index.names:
        if level in expected.names and level not in header:
            header.append(level)
            columns.append(pd.Series(frame.index.get_level_values(level)))
    return new_table(name, header, columns, decimal=expected.decimal)


def _read_file(path: Path, expected: Expected) -> Table:
    """A binary format is known by its first bytes, so that a wrong suffix does no harm."""
    if path.is_dir():
        raise InputError(f"{path.name} is a folder. Give one file of {_FORMATS}.")
    start = first_bytes(path)
    try:
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _read_workbook(path, expected)
        if start.startswith((b"PAR1", b"ARROW1", b"FEA1")):
            return _from_frame(_read_arrow(path, is_parquet=start.startswith(b"PAR1")), path.name, expected)
        if {".jsonl", ".ndjson", ".json"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
            import pyarrow.json

            return _from_frame(pyarrow.json.read_json(path).to_pandas(), path.name, expected)
        if start.startswith(b"\x80") or path.suffix in {".pkl", ".pickle", ".joblib"}:
            raise InputError(f"{path.name} is a pickle, which is not taken as data. Save the table as {_FORMATS}.")
        return read_delimited(path, expected)
    except (pa.ArrowException, OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile) as error:
        raise _unreadable(path, error) from None


def _read_workbook(path: Path, expected: Expected) -> Table:
    from python_calamine import CalamineError

    from reportgen.inputs.tables.workbooks import read_workbook

    try:
        return read_workbook(path, expected)
    except CalamineError as error:
        raise _unreadable(path, error) from None


def _read_arrow(path: Path, *, is_parquet: bool) -> pd.DataFrame:
    import pyarrow.feather
    import pyarrow.parquet

    if is_parquet:
        with pyarrow.parquet.ParquetFile(path) as file:
            refuse_size(path.name, file.metadata.num_rows, len(file.schema_arrow))
            table = file.read()
    else:
        table = pyarrow.feather.read_table(path)
    return table.to_pandas(date_as_object=False, split_blocks=True, self_destruct=True)


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path.name} cannot be read: {describe(error)} Save it again as {_FORMATS}.")
