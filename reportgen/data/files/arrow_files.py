"""Parquet, Feather and JSON files. The first two can unpack to many times their size, so they are measured first."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.feather
import pyarrow.json
import pyarrow.parquet

from reportgen.data.files.contents import SAMPLE_ADVICE, Contents
from reportgen.data.limits import SIZE_LIMITS, refuse_past_limit
from reportgen.data.table import refuse_size
from reportgen.data.values.levels import LARGEST_EXACT
from reportgen.errors import InputError

_CELL_BYTES = 8
"""What a cell takes in the audit's matrix, however little it takes in the file."""
_ENOUGH_TO_JUDGE = 2**27
"""Feather states no unpacked size, so the rows that fill this many bytes stand for the rest."""


def read_arrow(contents: Contents, name: str) -> pd.DataFrame:
    with pa.BufferReader(contents.read()) if contents.is_packed else pa.OSFile(str(contents.path)) as source:
        if contents.start.startswith(b"ARROW1"):
            return _read_feather(source, name)
        if contents.start.startswith(b"FEA1"):  # Version 1 has no compression.
            return to_frame(pyarrow.feather.read_table(source))
        refuse_large_parquet([source], name)
        with pyarrow.parquet.ParquetFile(source) as file:
            return to_frame(file.read())


def refuse_large_parquet(sources: Iterable[Any], name: str) -> None:
    """Measures files that are to be read as one table."""
    rows = size = 0
    for source in sources:
        with pyarrow.parquet.ParquetFile(source) as file:
            metadata, schema = file.metadata, file.schema_arrow
        rows += metadata.num_rows
        refuse_size(name, rows, len(schema))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        size += sum(max(chunk.total_uncompressed_size, chunk.num_values * _CELL_BYTES) for chunk in chunks)
        _refuse_bytes(size, name)
        # The metadata counts a repeated text once. Read as a dictionary, it can be counted without being repeated.
        repeating = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
        repeating -= {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
        texts = [field.name for field in schema if field.name in repeating and _is_text(field.type)]
        with pyarrow.parquet.ParquetFile(source, metadata=metadata, read_dictionary=texts) as file:
            for part in (part for column in file.read(texts).columns for part in column.chunks):
                size += pc.sum(pc.binary_length(part.dictionary).take(part.indices), min_count=0).as_py()
        _refuse_bytes(size, name)


def _read_feather(source: Any, name: str) -> pd.DataFrame:
    fragment = pyarrow.dataset.IpcFileFormat().make_fragment(source)
    rows, columns = fragment.count_rows(), len(fragment.physical_schema)
    refuse_size(name, rows, columns)
    _refuse_bytes(rows * columns * _CELL_BYTES, name)
    reader, batches, size = pa.ipc.open_file(source), [], 0
    for place in range(reader.num_record_batches):
        batches.append(reader.get_batch(place))
        size += batches[-1].nbytes
        if size > _ENOUGH_TO_JUDGE:
            _refuse_bytes(size * rows // max(1, sum(map(len, batches))), name)
    table = pa.Table.from_batches(batches, reader.schema)
    batches.clear()
    return to_frame(table)


def to_frame(table: pa.Table) -> pd.DataFrame:
    """As pandas reads it, but that long integers beside missing values are not rounded. It uses up the table."""
    long_integers = {
        name: column.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if pa.types.is_integer(column.type) and 0 < column.null_count < len(column) and _has_long_integers(column)
    }
    frame = table.to_pandas(split_blocks=True, self_destruct=True)
    for name in long_integers.keys() & set(frame.columns):
        frame[name] = long_integers[name].array
    return frame


def _has_long_integers(column: pa.ChunkedArray) -> bool:
    return max(map(abs, pc.min_max(column).as_py().values())) > LARGEST_EXACT


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _refuse_bytes(size: int, name: str) -> None:
    refuse_past_limit(size, "bytes", f"Unpacked, {name}", SAMPLE_ADVICE)


def read_json(text: str, name: str) -> pd.DataFrame:
    """`pandas.read_json` is not used, since it turns text into numbers and dates, and rounds floats."""
    text = text.removeprefix("\ufeff").strip()
    document, end = json.JSONDecoder().raw_decode(text)
    if isinstance(document, dict) and (end < len(text) or not any(map(_is_nested, document.values()))):
        options = pyarrow.json.ReadOptions(block_size=SIZE_LIMITS["bytes in a row"])
        return to_frame(pyarrow.json.read_json(pa.BufferReader(text.encode()), options))
    if end < len(text) or (frame := _frame_of(document, name)) is None:
        raise InputError(
            f'{name} holds no table. Write it as an array of rows, such as [{{"age": 31}}, {{"age": 52}}].'
        )
    return frame.apply(_typed)


def _frame_of(document: Any, name: str) -> pd.DataFrame | None:
    """Rows or columns, as pandas, polars and R write them."""
    match document:
        case {"columns": list(labels), "data": list(rows)}:
            return pd.DataFrame(rows, columns=labels, dtype=object)
        case {"data": [dict(), *_] as rows}:
            return _frame_of(rows, name)
        case dict() if all(map(_is_nested, document.values())):
            return pd.DataFrame(document, dtype=object)
        case list() if all(isinstance(row, dict) for row in document):
            refuse_size(name, len(document), len({key for row in document for key in row}))
            return pd.DataFrame(document, dtype=object)
    return None


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers beside nulls become floats, unless that would round them."""
    filled = cells.dropna()
    if len(filled) < len(cells) and len(filled) and all(type(cell) in (int, float) for cell in filled):
        has_long_integers = any(type(cell) is int and abs(cell) > LARGEST_EXACT for cell in filled)
        return cells if has_long_integers else cells.astype(float)
    return cells.infer_objects()
