"""The record as JSON. docs/record.md gives the format."""

import hashlib
import math
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
import pandas as pd

from reportgen.errors import CannotCompute
from reportgen.record.schema import FORMAT
from reportgen.record.seal import Envelope, Kind
from reportgen.record.tables import Tables

Content = TypeVar("Content")


class StoredColumn(msgspec.Struct, omit_defaults=True):
    name: str
    type: Literal["float", "integer", "boolean", "text"]
    values: list[Any]
    codes: list[int] | None = None
    """Where values repeat, `values` holds each once and `codes` says which each row has."""


def encode(content: msgspec.Struct, kind: Kind) -> bytes:
    # With "<" escaped, the same bytes can stand in an HTML data block whatever the user's text holds.
    raw = _to_json(content).replace(b"<", rb"\u003c")
    return msgspec.json.encode(Envelope("reportgen", FORMAT, kind, hashlib.sha256(raw).hexdigest(), msgspec.Raw(raw)))


def decode(raw: bytes | msgspec.Raw, expected: type[Content]) -> Content:
    return msgspec.json.decode(raw, type=expected, dec_hook=_decode_tables)


def as_stored(content: Content) -> Content:
    """The content as a reader of the file would get it, so that a fresh report and a reopened one cannot differ."""
    return decode(_to_json(content), type(content))


def check_storable(name: str, table: pd.DataFrame) -> None:
    """Fail now on a table that would make the whole record fail later, or lose a column in it."""
    if len(set(map(str, table.columns))) < table.shape[1]:
        raise CannotCompute(f"Two columns of the table {name!r} have the same name.")
    for column, cells in table.items():
        if cells.dtype == object and not all(map(pd.api.types.is_scalar, cells)):
            raise CannotCompute(f"The column {column!r} of {name!r} must hold only numbers and text.")
    decode(_to_json({name: table}), Tables)


def _to_json(content: Any) -> bytes:
    return msgspec.json.encode(content, enc_hook=_encode_other)


def _encode_other(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return [_encode_column(str(name), column) for name, column in value.items()]
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"A record cannot hold a {type(value).__name__}")


def _encode_column(name: str, column: pd.Series) -> StoredColumn:
    column = column.infer_objects() if column.dtype == object else column
    # Given a Series, pandas would spend most of its time on an index of the distinct values.
    values = column.to_numpy() if column.dtype in (np.float64, np.int64, np.bool_, object) else column.array
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    cells, found = distinct.tolist(), pd.api.types.infer_dtype(distinct)
    kind: Literal["float", "integer", "boolean", "text"]
    if found in ("integer", "boolean") and not pd.isna(distinct).any():
        kind = "integer" if found == "integer" else "boolean"
    elif found in ("integer", "boolean", "floating", "mixed-integer-float"):
        is_plain = distinct.dtype == np.float64 and np.isfinite(distinct).all()
        kind, cells = "float", cells if is_plain else [_encode_number(cell) for cell in cells]
    else:
        kind, cells = "text", [None if pd.isna(cell) else str(cell) for cell in cells]
    if 2 * len(cells) < len(codes):
        return StoredColumn(name, kind, cells, codes.tolist())
    return StoredColumn(name, kind, cells if len(cells) == len(codes) else [cells[code] for code in codes.tolist()])


def _encode_number(cell: Any) -> float | str | None:
    if pd.isna(cell):
        return None
    return float(cell) if math.isfinite(cell) else str(float(cell))


def _decode_tables(expected: type, stored: Any) -> Tables:
    by_name = msgspec.convert(stored, dict[str, list[StoredColumn]])
    return Tables({name: _decode_table(columns) for name, columns in by_name.items()})


def _decode_table(stored: list[StoredColumn]) -> pd.DataFrame:
    dtypes = {"float": float, "integer": np.int64, "boolean": bool, "text": object}
    columns = {}
    for column in stored:
        values = np.array(column.values, dtype=dtypes[column.type])
        if column.codes and not 0 <= min(column.codes) <= max(column.codes) < len(values):
            raise ValueError(f"the codes of the column {column.name!r} point past its values")
        columns[column.name] = values if column.codes is None else values[column.codes]
    return pd.DataFrame(columns)
