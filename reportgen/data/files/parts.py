"""Several files as one table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, union_categoricals

from reportgen.data.names import quoted
from reportgen.data.numbers import LARGEST_EXACT
from reportgen.data.table import Part, Table
from reportgen.errors import InputError

_KINDS = {"string": "text", "boolean": "true and false"} | dict.fromkeys(
    ("integer", "floating", "mixed-integer-float", "decimal"), "numbers"
)


def join_parts(tables: Mapping[Part, Table], name: str) -> Table:
    """The parts' rows in order. Their columns are matched by name, and must hold values of one kind."""
    (first_part, first), *others = tables.items()
    for part, table in others:
        pair = f"{first_part.name} and {part.name}"
        if table.typed != first.typed:
            raise InputError(
                f"Of {pair}, one keeps its columns' types and one is read as text. Give both in one format."
            )
        if unshared := sorted(table.columns.keys() ^ first.columns.keys()):
            raise InputError(f"Only one of {pair} has {quoted(unshared)}. Give every part the same columns.")
    marks = {table.decimal: part.name for part, table in tables.items() if table.decimal}
    if len(marks) > 1:
        raise InputError(f"{marks['.']} has decimal points and {marks[',']} decimal commas. Write both alike.")
    join = _join_typed if first.typed else _join_untyped
    columns = {
        column: join(column, {part.name: table.columns[column] for part, table in tables.items()})
        for column in first.columns
    }
    return replace(
        first,
        name=name,
        columns=columns,
        positions=np.arange(sum(map(len, tables.values()))),
        lines=None if first.typed else np.concatenate([table.lines for table in tables.values()]),
        decimal=next(iter(marks), None),
        guessed_encoding=next(filter(None, (table.guessed_encoding for table in tables.values())), None),
        notes=tuple(note for table in tables.values() for note in table.notes),
    )


def _join_untyped(name: str, parts: Mapping[str, pd.Series]) -> pd.Series:
    are_alike = len({cells.dtype for cells in parts.values()}) == 1
    return pd.concat([cells if are_alike else cells.astype(object) for cells in parts.values()], ignore_index=True)


def _join_typed(name: str, parts: Mapping[str, pd.Series]) -> pd.Series:
    """A part in which the column is empty has no say in its type."""
    filled = {part: cells for part, cells in parts.items() if cells.notna().any()} or parts
    kinds = {_kind(cells): part for part, cells in filled.items()}
    if len(kinds) > 1 and filled is not parts:
        (one, one_part), (other, other_part), *_ = kinds.items()
        raise InputError(f"Column {name!r} holds {one} in {one_part} and {other} in {other_part}. Write both alike.")
    nothing = next(iter(filled.values())).iloc[:0].reset_index(drop=True)
    pieces = [cells if part in filled else nothing.reindex(range(len(cells))) for part, cells in parts.items()]
    if all(isinstance(cells.dtype, pd.CategoricalDtype) for cells in pieces):
        return _join_categories(name, pieces)
    joined = pd.concat(pieces, ignore_index=True)
    if joined.dtype.kind == "f" and any(
        c.dtype.kind in "iu" and c.abs().max() > LARGEST_EXACT for c in filled.values()
    ):
        return pd.concat([cells.astype(object) for cells in pieces], ignore_index=True)
    return joined


def _join_categories(name: str, pieces: Sequence[pd.Series]) -> pd.Series:
    try:
        return pd.Series(union_categoricals(pieces))
    except TypeError:
        raise InputError(
            f"The categories of column {name!r} differ in order or type between the parts. Give all the same dtype."
        ) from None


def _kind(cells: pd.Series) -> str:
    values = cells.cat.categories.to_series() if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    if values.dtype.kind == "M":
        return f"times in the zone {values.dt.tz}" if values.dt.tz else "dates"
    inferred = infer_dtype(values, skipna=True)
    return _KINDS.get(inferred, f"{inferred} values")
