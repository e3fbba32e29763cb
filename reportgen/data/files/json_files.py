"""JSON Lines, and JSON documents that hold one table."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.json

from reportgen.data.files.arrow_files import to_frame
from reportgen.data.limits import SIZE_LIMITS
from reportgen.data.table import refuse_size
from reportgen.data.values.numbers import LARGEST_EXACT
from reportgen.errors import InputError


def read_json(text: str, name: str) -> pd.DataFrame:
    """`pandas.read_json` is not used, since it turns text into numbers and dates, and rounds floats."""
    text = text.strip()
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
