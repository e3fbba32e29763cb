"""Ids, as codes that the test and training rows share. No id's text goes further than this."""

import re
import uuid
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Flags, Ints
from reportgen.data.id_spellings import refuse_unmatchable
from reportgen.data.numbers import GAP_TEXTS
from reportgen.data.table import Table

_HEXADECIMAL = re.compile(r"(?i)[\da-f]{16,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")


def read_ids(name: str, tables: Sequence[Table]) -> list[Ints]:
    """Codes in order of first appearance. Each row without an id has a code of its own.

    The list ends before a table in which no row has an id, since nothing can be compared with that.
    """
    parts = cells_read = _without_bytes([_as_integers(table.cells(name)) for table in tables])
    if any(cells.dtype.kind != "i" for cells in parts):
        some_are_numbers = any(cells.dtype.kind in "iuf" for cells in parts)
        parts = [_texts(cells, some_are_numbers) for cells in parts]
        refuse_unmatchable(name, cells_read, parts)
    codes, distinct = pd.factorize(pd.concat(parts, ignore_index=True))
    codes[codes < 0] = len(distinct) + np.arange(np.count_nonzero(codes < 0))
    by_table = np.split(codes, np.cumsum([len(cells) for cells in parts])[:-1])
    return by_table[: next((at for at, cells in enumerate(parts) if cells.isna().all()), None)]


def rows_with_id(name: str, table: Table, wanted: str) -> Flags:
    cells, asked = _without_bytes([_as_integers(table.cells(name)), pd.Series([wanted], dtype=object)])
    are_numbers = cells.dtype.kind in "iuf"
    [text] = _texts(asked, are_numbers)
    return (_texts(cells, are_numbers) == text).to_numpy(bool, na_value=False)


def _without_bytes(parts: list[pd.Series]) -> list[pd.Series]:
    """Binary ids as hexadecimal digits, and beside them the texts of UUIDs and hashes in the same spelling."""
    parts = [cells.astype(object) if isinstance(cells.dtype, pd.CategoricalDtype) else cells for cells in parts]
    if not any(cells.dtype == object and {bytes, bytearray, uuid.UUID} & set(map(type, cells)) for cells in parts):
        return parts
    return [cells.astype(object).map(_binary_text, na_action="ignore").astype(object) for cells in parts]


def _binary_text(cell: object) -> object:
    if isinstance(cell, bytes | bytearray):
        text = cell.decode(errors="replace")
        cell = text if text.isprintable() and "\ufffd" not in text else cell.hex()
    if isinstance(cell, str | uuid.UUID) and _HEXADECIMAL.fullmatch(text := str(cell).strip()):
        return text.replace("-", "").lower()
    return cell


def _as_integers(cells: pd.Series) -> pd.Series:
    """Ids that are plain digits, as numbers, which are many times quicker to match. 012 and 12 are two ids."""
    if cells.dtype.kind == "U" and not cells.str.match("-?0.").any():
        with suppress(pa.ArrowInvalid):
            return pa.array(cells).cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return cells


def _texts(cells: pd.Series, as_numbers: bool) -> pd.Series:
    """One spelling for 123 and 123.0, and for 00123 too where another table has turned the ids into numbers."""
    texts = cells.astype("string[pyarrow]").str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    texts = texts.str.replace(r"^0+(\d+)$", r"\1", regex=True) if as_numbers else texts
    return texts.mask(texts.isin(GAP_TEXTS))
