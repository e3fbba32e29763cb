"""Ids, as codes that the test and training rows share. No id's text goes further than this."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Flags, Ints
from reportgen.inputs.numbers import GAP_TEXTS
from reportgen.inputs.tables.table import Table


def read_ids(name: str, tables: Sequence[Table]) -> list[Ints]:
    """Codes in order of first appearance. Each row without an id has a code of its own."""
    parts = [_as_integers(table.cells(name)) for table in tables]
    if any(cells.dtype.kind != "i" for cells in parts):
        some_are_numbers = any(cells.dtype.kind in "iuf" for cells in parts)
        parts = [_texts(cells, some_are_numbers) for cells in parts]
    codes, distinct = pd.factorize(pd.concat(parts, ignore_index=True))
    codes[codes < 0] = len(distinct) + np.arange(np.count_nonzero(codes < 0))
    return np.split(codes, np.cumsum([len(cells) for cells in parts])[:-1])


def rows_with_id(name: str, table: Table, wanted: str) -> Flags:
    cells = _as_integers(table.cells(name))
    are_numbers = cells.dtype.kind in "iuf"
    [text] = _texts(pd.Series([wanted]), are_numbers)
    return (_texts(cells, are_numbers) == text).to_numpy(bool, na_value=False)


def _as_integers(cells: pd.Series) -> pd.Series:
    """Ids that are plain digits, as numbers, which are many times quicker to match. 012 and 12 are two ids."""
    if cells.dtype.kind == "U" and not cells.str.match("0.").any():
        with suppress(pa.ArrowInvalid):
            return pa.array(cells).cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return cells


def _texts(cells: pd.Series, as_numbers: bool) -> pd.Series:
    """One spelling for 123 and 123.0, and for 00123 too where another table has turned the ids into numbers."""
    texts = cells.astype("string[pyarrow]").str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    texts = texts.str.replace(r"^0+(\d+)$", r"\1", regex=True) if as_numbers else texts
    return texts.mask(texts.isin(GAP_TEXTS))
