"""Columns of text that are plain numbers from end to end. Arrow converts these many times faster than the rest."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.table import Expected, Table
from reportgen.data.values.numbers import MISSING_TEXTS, is_coded

_MISSING = pa.array(sorted(MISSING_TEXTS))
MOST_CODES = 2000
"""Distinct numbers or dates that a model may have learnt as categories: a list of diagnoses, or some years of days."""


def with_plain_numbers(tables: Sequence[Table], expected: Expected) -> list[Table]:
    """Text in any row of any table keeps a column text in all, so that one cell is never read in two ways."""

    def convert(name: str) -> dict[int, pa.ChunkedArray | None]:
        return {
            place: as_plain_numbers(
                table.columns[name].array.__arrow_array__(), table.decimal, long_integers=expected.takes_numbers(name)
            )
            for place, table in enumerate(tables)
            if not table.typed and name in table.columns and isinstance(table.columns[name].dtype, pd.ArrowDtype)
        }

    in_text = dict.fromkeys(name for table in tables if not table.typed for name in table.columns)
    names = [name for name in in_text if not expected.is_verbatim(name)]
    columns, written = [dict(table.columns) for table in tables], [dict(table.written) for table in tables]
    with ThreadPoolExecutor(pa.cpu_count()) as threads:  # As many as Arrow parses the file with
        for name, converted in zip(names, threads.map(convert, names), strict=True):
            if all(numbers is not None for numbers in converted.values()):
                for place, numbers in converted.items():
                    texts = columns[place][name]
                    if expected.may_read_codes and texts[: 10 * MOST_CODES].nunique() <= MOST_CODES:
                        written[place][name] = texts.astype("category")
                    columns[place][name] = pd.Series(pd.arrays.ArrowExtensionArray(numbers))
    return [replace(table, columns=columns[at], written=written[at]) for at, table in enumerate(tables)]


def as_plain_numbers(texts: pa.ChunkedArray, decimal: str | None, *, long_integers: bool) -> pa.ChunkedArray | None:
    """None unless every cell is a number that loses nothing as one. Long digits are codes, unless `long_integers`."""
    is_missing = pc.is_in(texts, _MISSING)
    if pc.all(is_missing).as_py():
        return None
    texts = pc.if_else(is_missing, None, texts) if pc.any(is_missing).as_py() else texts
    if (numbers := _cast(texts, decimal)) is None:
        return None
    # Matching a pattern is slow, so only the cells that might be codes are matched.
    # Those with a digit or letter after a first 0 sort from "00" to "1", and both decimal marks sort before that.
    is_suspect = pc.and_(pc.greater_equal(texts, "00"), pc.less(texts, "1"))
    if not (long_integers and pa.types.is_integer(numbers.type)):
        is_suspect = pc.or_(is_suspect, pc.greater_equal(pc.abs(numbers.cast(pa.float64(), safe=False)), 1e15))
    suspects = texts.filter(is_suspect)
    is_hexadecimal = pc.any(pc.starts_with(suspects, "0x", ignore_case=True)).as_py()
    return None if is_hexadecimal or is_coded(suspects.combine_chunks()) else numbers


def _cast(texts: pa.ChunkedArray, decimal: str | None) -> pa.ChunkedArray | None:
    """A cast that fails takes long over each bad cell, so the first cells are tried before all."""
    for integers in pa.int64(), pa.uint64():
        with suppress(pa.ArrowInvalid):
            texts[:100].cast(integers)
            return texts.cast(integers)
    if decimal is None or (decimal == "," and pc.any(pc.match_substring(texts, ".")).as_py()):
        return None
    pointed = texts if decimal == "." else pc.replace_substring(texts, ",", ".")
    with suppress(pa.ArrowInvalid):
        pointed[:100].cast(pa.float64())
        return pointed.cast(pa.float64())
    return None
