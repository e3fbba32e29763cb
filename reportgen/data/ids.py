"""Ids, as codes that the test and training rows share. No id's text goes further than this."""

import re
import uuid
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.arrays import Flags, Ints
from reportgen.data.table import Table
from reportgen.data.values.numbers import MISSING_TEXTS
from reportgen.errors import InputError

_HEXADECIMAL = re.compile(r"(?i)[\da-f]{16,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
_EXACT_IN_FLOATS = {4: 2**24, 8: 2**53}
"""By the bytes of a float, the size from which it rounds whole numbers."""


def read_ids(name: str, tables: Sequence[Table]) -> list[Ints]:
    """Codes in order of first appearance. Each row without an id has a code of its own.

    The list ends before a table in which no row has an id, since nothing can be compared with that.
    """
    parts = cells_read = _without_bytes([_as_integers(table.cells(name)) for table in tables])
    if any(cells.dtype.kind != "i" for cells in parts):
        some_are_numbers = any(cells.dtype.kind in "iuf" for cells in parts)
        parts = [_texts(cells, some_are_numbers) for cells in parts]
        _refuse_unmatchable(name, cells_read, parts)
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
    texts = _replaced(cells.astype("string[pyarrow]").str.strip(), r"^(\d+)\.0$", r"\1")
    texts = _replaced(texts, r"^0+(\d+)$", r"\1") if as_numbers else texts
    return texts.mask(texts.isin(MISSING_TEXTS))


def _refuse_unmatchable(name: str, cells: list[pd.Series], texts: list[pd.Series]) -> None:
    """Ids that two tables write so differently that one person's would never match: as read, and as compared."""
    if len(cells) < 2:
        return
    if any(map(_are_rounded, cells)) and cells[0].dtype != cells[1].dtype:
        _refuse(name, "one table holds them as floats, which have lost their last digits")
    test, train = (each.dropna().astype("string[pyarrow]") for each in texts)
    if test.empty or train.empty or _share_any(test, train):
        return
    are_numbers = [each.str.fullmatch(r"-?\d+") for each in (test, train)]
    if any(ours.all() and not theirs.any() for ours, theirs in (are_numbers, are_numbers[::-1])):
        _refuse(name, "they are numbers in one table and text in the other")
    loose = [_loosely(test), _loosely(train)]
    # Where one table has both a1 and A1, the difference is meant.
    if _share_any(*loose) and [each.nunique() for each in loose] == [test.nunique(), train.nunique()]:
        _refuse(name, "they match only if letter case, punctuation and leading zeros are ignored")


def _are_rounded(cells: pd.Series) -> bool:
    limit = _EXACT_IN_FLOATS.get(getattr(cells.dtype, "itemsize", 8), 0)
    return cells.dtype.kind == "f" and bool((cells.abs() > limit).any())


def _share_any(test: pd.Series, train: pd.Series) -> bool:
    return bool(pc.any(pc.is_in(pa.array(test), pa.array(train))).as_py())


def _loosely(texts: pd.Series) -> pd.Series:
    """A mark between two digits stays, since 1-12 and 11-2 are different ids."""
    plain = _replaced(texts.str.lower(), r"(\pL)[^\pL\d]+|[^\pL\d]+(\pL)", r"\1\2")
    return _replaced(plain, r"(^|\D)0+(\d)", r"\1\2")


def _replaced(texts: pd.Series, pattern: str, replacement: str) -> pd.Series:
    """By Arrow's expressions. Some releases of pandas would use Python's, which are slow and know no \\pL."""
    replaced = pc.replace_substring_regex(pa.array(texts), pattern, replacement)
    return pd.Series(pd.arrays.ArrowStringArray(replaced), texts.index)


def _refuse(name: str, cause: str) -> None:
    raise InputError(
        f"The ids in column {name!r} cannot be compared between the test and the training data: {cause}. "
        "Write them alike in both, or drop the column from the training data."
    )
