"""Columns such as 12.5%, which some models learnt as 0.125, others as 12.5 and others as text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Floats
from reportgen.data.table import Expected, Table
from reportgen.data.values.numbers import is_missing_text, read_numbers
from reportgen.models.fitted import Fitted
from reportgen.settings import Settings
from reportgen.subject.memory import Memory

_SIGNED = r"^\s*(?:%\s*(\S.*?)|(.*?\S)\s*[%％])\s*$"
_READ_AS = {"fraction": "0.125", "points": "12.5"}
_AMBIGUOUS = (
    "can be read in two ways. Say how the model knows 12.5%: as 0.125 with --percent fraction, "
    "or as 12.5 with --percent points."
)
_ALIKE = 4
"""The two readings are a factor of 100 apart, so one within this factor of what was learnt is the one."""


def with_percentages(
    tables: list[Table], models: Mapping[str, Fitted], scores: set[str], expected: Expected, settings: Settings
) -> list[Table]:
    """The tables with their per cents as numbers, in the columns that need numbers. `scores` names columns."""
    test, converted = tables[0], list(tables)
    scores = set(filter(None, map(test.find, scores)))
    compared = scores | ({settings.target} if settings.target else set())
    roles = {settings.weight, settings.time, *settings.groups}
    by_position = not settings.features and any(each.specs and not each.names for each in models.values())
    for name in (name for name in test.columns if not expected.is_verbatim(name)):
        is_input = expected.takes_numbers(name) or (by_position and name not in roles | compared)
        if models and not (settings.percent or is_input or name in compared or name == settings.weight):
            continue
        for place, table in enumerate(converted):
            if (points := _points(table, name)) is None:
                continue
            readings = {"fraction": _hundredths(points), "points": points}
            scale: str | None = settings.percent
            if scale is None and not is_input and _is_plainly_a_fraction(name, test, scores, bool(models), settings):
                scale = "fraction"
            scale = scale or _learnt_scale(readings, list(_memories(name, tables, models, settings)))
            if scale is None:
                raise table.fault(name, ~np.isnan(points), _AMBIGUOUS)
            note = f"In {name} of {table.name}, per cents such as 12.5% were read as {_READ_AS[scale]}."
            converted[place] = replace(table.add(name, readings[scale]), notes=(*table.notes, note))
    return converted


def _is_plainly_a_fraction(name: str, test: Table, scores: set[str], has_models: bool, settings: Settings) -> bool:
    """Whether a column that no model reads is compared with nothing on another scale."""
    if name != settings.target and name not in scores:
        return True
    if settings.target not in test.columns:
        return False
    if name in scores and test.columns[settings.target].nunique() == 2:  # It is a probability.
        return True
    return not has_models and all(_points(test, each) is not None for each in (settings.target, *scores))


def _memories(name: str, tables: Sequence[Table], models: Mapping[str, Fitted], settings: Settings) -> Iterator[Memory]:
    """What the models remember of a column, and what a table shows in which it is plain numbers."""
    for fitted in models.values():
        columns = list(map(tables[0].find, fitted.names or settings.features))
        if name in columns:
            yield from (memory for memory in fitted.memories() if memory.place == columns.index(name))
    for table in tables:
        if name in table.columns and table.columns[name].dtype.kind in "iuf":
            values = _finite(table.columns[name].to_numpy(float, na_value=np.nan))
            yield from [Memory(0, "moments", np.array([values.mean(), values.std()]))] if len(values) else []


def _learnt_scale(readings: Mapping[str, Floats], memories: Sequence[Memory]) -> str | None:
    """The reading that some of the memories speak for, if none speaks for the other."""
    fraction, points = _finite(readings["fraction"]), _finite(readings["points"])
    pairs = {"fraction": (fraction, points), "points": (points, fraction)} if len(points) else {}
    favoured = [scale for scale, pair in pairs.items() if any(_speaks_for(memory, *pair) for memory in memories)]
    return favoured[0] if len(favoured) == 1 else None


def _speaks_for(memory: Memory, values: Floats, rival: Floats) -> bool:
    match memory.kind:
        case "thresholds":  # On the wrong scale the values crowd together at one end.
            ours, theirs = (len(np.unique(np.searchsorted(memory.values, each))) for each in (values, rival))
            return ours > 2 * theirs
        case "moments":
            learnt, found = np.hypot(*memory.values), [np.hypot(values.mean(), values.std())]
        case "range":
            learnt, found = np.abs(memory.values).max(), [np.abs(values).max()]
        case "centre":  # It may be a mean or a median, and speaks only where both agree.
            learnt, found = abs(memory.values[0]), [abs(values.mean()), abs(np.median(values))]
    return all(learnt / _ALIKE < size < learnt * _ALIKE for size in found)


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def _points(table: Table, name: str) -> Floats | None:
    """The numbers before the signs, if every cell that is not missing is a number with a per cent sign."""
    if table.typed or name not in table.columns or table.columns[name].dtype.kind not in "OU":
        return None
    cells = table.columns[name]
    first = next((cell for cell in cells if not pd.isna(cell) and not is_missing_text(str(cell))), "")
    if not {"%", "％"} & set(str(first)):
        return None
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(list(map(str, distinct)), dtype=object)
    bare = texts.str.extract(_SIGNED).fillna("").sum(axis=1)
    reading = read_numbers(pa.array(bare, pa.string()), table.decimal)
    if (np.isnan(reading.values) & ~texts.map(is_missing_text).to_numpy(bool)).any():
        return None
    if reading.ambiguous.any():
        problem = "has a mark that may or may not be the decimal one. Pass --decimal . or --decimal ,"
        raise table.fault(name, np.append(reading.ambiguous, False)[codes], problem)
    return np.append(reading.values, np.nan)[codes]


def _hundredths(points: Floats) -> Floats:
    """By moving the decimal point, since 7.3 / 100 is not the float 0.073."""
    distinct, codes = np.unique(points, return_inverse=True)
    return np.array([float(Decimal(repr(value)).scaleb(-2)) for value in distinct.tolist()])[codes]
