"""A column read verbatim: a level for each way in which a cell is written or typed, since a model tells them apart."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.data.levels import is_missing, level_text
from reportgen.data.limits import refuse_past_limit
from reportgen.data.table import Table


class OwnCells(NamedTuple):
    """The levels in the user's dtype."""

    plain: Any
    with_missing: Any
    """With a last cell that is missing, and in another dtype if need be."""
    from_file: bool
    """The marker of a missing value is the reader's, and not the user's."""


class Verbatim(NamedTuple):
    levels: list[Any]
    values: tuple[Floats, ...]
    """For each table, positions among the levels."""
    own_cells: OwnCells | None
    """None where all tables are text files."""


def split_levels(name: str, levels: Sequence[Any], codes: Sequence[Ints], tables: Sequence[Table]) -> Verbatim:
    """Of several markers of a missing value, such as None and NaN, the first stays one and the others become levels."""
    found, keys = dict[Hashable, tuple[int, Any]](), []
    for table, part in zip(tables, codes, strict=True):
        cells = as_written(name, levels, part, table)
        keys.append([(isinstance(cell, str), str(cell)) for cell in cells])
        for key, code, cell in zip(keys[-1], part.tolist(), cells, strict=True):
            found.setdefault(key, (code, cell))
    refuse_past_limit(len(found), "levels", f"Column {name!r}", "Convert it to numbers or to a category dtype.")
    marker = next((key for key, (_, cell) in found.items() if is_missing(cell)), None)
    ordered = sorted((key for key in found if key != marker), key=lambda key: (found[key][0], key))
    code_of = {key: float(code) for code, key in enumerate(ordered)}
    parted = [found[key][1] for key in ordered]
    values = tuple(np.array([code_of.get(key, np.nan) for key in part]) for part in keys)
    if (typed := next((table for table in tables if table.typed), None)) is None:
        return Verbatim(parted, values, None)
    missing, dtype = np.nan if marker is None else found[marker][1], typed.columns[name].dtype
    from_file = all(table.given is None for table in tables)
    return Verbatim(parted, values, OwnCells(_in_dtype(parted, dtype), _in_dtype([*parted, missing], dtype), from_file))


def as_written(name: str, levels: Sequence[Any], codes: Ints, table: Table, rows: Any = slice(None)) -> list[Any]:
    """The cells behind the codes of some rows. In a text file, only a level that is text has a spelling to keep."""
    cells = table.columns[name].iloc[table.positions[rows]].tolist()
    if table.typed:
        return cells
    meant = map([*levels, np.nan].__getitem__, codes.tolist())
    return [cell if isinstance(level, str) else level for cell, level in zip(cells, meant, strict=True)]


def _in_dtype(cells: list[Any], dtype: Any) -> Any:
    """As objects where the dtype cannot hold them, as int64 cannot hold a missing value."""
    objects = pd.Series(cells, dtype=object)
    with suppress(TypeError, ValueError, OverflowError):
        converted = objects.astype(dtype)
        if all(map(_are_alike, converted, cells)):
            return converted.to_numpy() if isinstance(converted.dtype, np.dtype) else converted.array
    return objects.to_numpy()


def _are_alike(one: Any, other: Any) -> bool:
    if is_missing(one) or is_missing(other):
        return is_missing(one) and is_missing(other)
    return level_text(one) == level_text(other)
