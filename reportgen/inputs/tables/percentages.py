"""Columns such as 12.5%, which some models learnt as 0.125 and others as 12.5."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Floats
from reportgen.inputs.numbers import is_gap, read_numbers
from reportgen.inputs.tables.table import Table

Scale = Literal["fraction", "points"]

_SIGNED = r"^\s*(?:%\s*(\S.*?)|(.*?\S)\s*[%％])\s*$"
_READ_AS = {"fraction": "0.125", "points": "12.5"}
_ALIKE = 5
"""The two readings are a factor of 100 apart, so one within this factor of the column's usual size is the one."""


def is_percentage(table: Table, name: str) -> bool:
    return _points(table, name) is not None


def with_percentages(tables: Sequence[Table], scales: Mapping[str, Scale | None]) -> list[Table]:
    """The tables with these columns as numbers, where they are per cents. A scale of None is yet to be settled."""
    converted = list(tables)
    for name, stated in scales.items():
        for place, table in enumerate(converted):
            if (points := _points(table, name)) is None:
                continue
            scale = stated or _scale_in(tables, name, points)
            if scale is None:
                problem = (
                    "can be read in two ways. Say how the model knows 12.5%: as 0.125 with --percent fraction, "
                    "or as 12.5 with --percent points."
                )
                raise table.fault(name, ~np.isnan(points), problem)
            note = f"In {name} of {table.name}, per cents such as 12.5% were read as {_READ_AS[scale]}."
            values = _hundredths(points) if scale == "fraction" else points
            converted[place] = replace(table.add(name, values), notes=(*table.notes, note))
    return converted


def _points(table: Table, name: str) -> Floats | None:
    """The numbers before the signs, if every cell that is not missing is a number with a per cent sign."""
    if table.typed or name not in table.columns or table.columns[name].dtype.kind not in "OU":
        return None
    cells = table.columns[name]
    first = next((cell for cell in cells if not pd.isna(cell) and not is_gap(str(cell))), "")
    if not {"%", "％"} & set(str(first)):
        return None
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(list(map(str, distinct)), dtype=object)
    bare = texts.str.extract(_SIGNED).fillna("").sum(axis=1)
    reading = read_numbers(pa.array(bare, pa.string()), table.decimal)
    if (np.isnan(reading.values) & ~texts.map(is_gap).to_numpy(bool)).any():
        return None
    if reading.ambiguous.any():
        problem = "has a mark that may or may not be the decimal one. Pass --decimal . or --decimal ,"
        raise table.fault(name, np.append(reading.ambiguous, False)[codes], problem)
    return np.append(reading.values, np.nan)[codes]


def _scale_in(tables: Sequence[Table], name: str, points: Floats) -> Scale | None:
    """The reading that agrees with another table, in which the column is plain numbers."""
    for table in tables:
        if name in table.columns and table.columns[name].dtype.kind in "iuf":
            ratio = _usual_size(points) / _usual_size(table.columns[name].to_numpy(float, na_value=np.nan))
            return (
                "points" if 1 / _ALIKE < ratio < _ALIKE else "fraction" if 1 / _ALIKE < ratio / 100 < _ALIKE else None
            )
    return None


def _usual_size(values: Floats) -> float:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else np.nan


def _hundredths(points: Floats) -> Floats:
    """By moving the decimal point, since 7.3 / 100 is not the float 0.073."""
    distinct, codes = np.unique(points, return_inverse=True)
    return np.array([float(Decimal(repr(value)).scaleb(-2)) for value in distinct.tolist()])[codes]
