"""The settings that point at features, values and rows, checked against the data before any analysis runs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.columns import Column, ColumnSpec
from reportgen.data.ids import rows_with_id
from reportgen.data.limits import refuse_past_limit
from reportgen.data.names import quoted
from reportgen.data.table import Table
from reportgen.data.values.dates import read_dates
from reportgen.data.values.levels import LevelIndex, has_text, is_number, level_text
from reportgen.errors import InputError, suggest
from reportgen.record.decision import absent_champions
from reportgen.settings import Cell, Settings
from reportgen.stats.quantiles import Distribution
from reportgen.subject.subject import Model, Split
from reportgen.tasks.base import Scored, Task


def feature_lists(settings: Settings) -> list[tuple[str, Collection[str]]]:
    """Each list of features that the user gave, after the setting in which it stands."""
    optional = {key: getattr(settings, key) for key in ("grids", "monotone", "profile_features")}
    alluvial = settings.alluvial.features
    return [
        *((key, names) for key, names in optional.items() if names),
        *(("feature_groups", names) for names in settings.feature_groups.values()),
        *(("pairs", names) for names in settings.pairs),
        *([] if isinstance(alluvial, int) else [("alluvial.features", alluvial)]),
    ]


def refuse_unknown_names(settings: Settings, features: Sequence[str], columns: Sequence[str]) -> None:
    for name in settings.categorical:
        if name not in (read := [*features, *settings.groups]):
            raise InputError(f"--categorical names {name!r}, which is no feature and no group. {suggest(name, read)}")
    for key, names in feature_lists(settings):
        for name in names:
            if name not in features:
                raise InputError(f"The setting {key} names {name!r}, which no model reads. {suggest(name, features)}")
        if not names or len(set(names)) < len(names):
            raise InputError(f"The setting {key} has the list {list(names)}. Name one or more features, each once.")
    for key, names in ("names", settings.names), ("units", settings.units):
        for name in names:
            if name not in (*columns, *features, *settings.groups, *settings.feature_groups):
                raise InputError(f"The setting {key} names {name!r}, which is no column. {suggest(name, columns)}")


def refuse_unknown_models(settings: Settings, models: Sequence[str]) -> None:
    for key in "cutoff", "lower_is_positive", "higher_is_positive":
        given = getattr(settings, key)
        for name in given if isinstance(given, dict | tuple) else ():
            if name not in {*models, *absent_champions(settings, models)}:
                raise InputError(f"The setting {key} names {name!r}, which is no model here. {suggest(name, models)}")


def refuse_unsuited(settings: Settings, columns: Sequence[Column]) -> None:
    """A direction needs values that have an order, and a curve needs values that can be shown."""
    drawn = [(key, names) for key, names in feature_lists(settings) if key not in ("feature_groups", "pairs")]
    for column in columns:
        for key, names in drawn if column.feature.kind == "text" else ():
            if column.feature.name in names:
                raise InputError(
                    f"The setting {key} names {column.feature.name!r}, which is free text. "
                    "Drop it, or name the column in --categorical."
                )
        is_unordered = has_text(column.originals) and not getattr(column.dtype, "ordered", False)
        if is_unordered and column.feature.name in settings.monotone:
            raise InputError(
                f"The setting monotone names {column.feature.name!r}, whose categories have no order. "
                "Drop it, or give the column an ordered category dtype."
            )


def read_grid(
    column: Column, grid: Sequence[Cell | None], spec: ColumnSpec, settings: Settings
) -> tuple[Column, Floats]:
    """The user's grid as the subject's values, and the column with any level that only the grid holds."""
    if column.feature.is_categorical:
        return _grid_of_levels(column, grid, spec)
    given = [value for value in grid if value is not None]
    if column.feature.kind == "date":
        reading = read_dates(pd.Series(list(map(str, given)), dtype=object), settings.date_order)
        values, advice = np.where(reading.ambiguous, np.nan, reading.days), "Write dates as 2024-12-31"
    else:
        values = np.array([np.nan if isinstance(value, str) else value for value in given], dtype=float)
        advice = "Give numbers, and None for a missing value"
    if wrong := [value for value, read in zip(given, values, strict=True) if not np.isfinite(read) and value == value]:
        raise InputError(f"The grid of {column.feature.name!r} holds {quoted(wrong)}. {advice}.")
    return column, np.unique(np.append(values, [np.nan] * (len(grid) - len(given))))


def _grid_of_levels(column: Column, grid: Sequence[Cell | None], spec: ColumnSpec) -> tuple[Column, Floats]:
    feature, originals, codes = column.feature, list(column.originals), []
    present, fitted = LevelIndex(originals), LevelIndex(spec.known)
    for value in grid:
        if value is None or value != value:
            codes.append(np.nan)
            continue
        if (code := present.find(value)) is None:
            place = fitted.find(value)
            takes_any = not spec.known and all(is_number(level) == is_number(value) for level in originals)
            if place is None and not takes_any:
                choices = map(level_text, [*column.originals, *spec.known])
                raise InputError(
                    f"The grid of {feature.name!r} holds {value!r}, a category that no row or model knows. "
                    + suggest(str(value), dict.fromkeys(choices))
                )
            level = value if place is None else spec.known[place]
            originals += [] if level in originals else [level]
            code = originals.index(level)
        codes.append(code)
    levels = (*feature.levels, *map(level_text, originals[len(feature.levels) :]))
    named = feature.named | {int(code) for code in codes if code == code}
    widened = replace(column, feature=replace(feature, levels=levels, named=named), originals=tuple(originals))
    return widened, pd.unique(np.array(codes, dtype=float))


def choose_cases(settings: Settings, table: Table, test: Split, task: Task, models: Sequence[Model]) -> tuple[int, ...]:
    """The test rows that the user asked for, as indices into the split."""
    chosen: list[int] = []
    for case in settings.cases:
        kind, _, value = str(case).strip().partition(":")
        if re.fullmatch(r"\d{1,18}", kind) and not value:
            chosen += [_at_position(int(kind), table, test)]
        elif kind == "id" and value:
            chosen += (_at_position(table.positions[row], table, test) for row in _with_id(value, table, settings))
        elif kind == "worst" and re.fullmatch(r"0*[1-9]\d{0,17}", value):
            refuse_past_limit(int(value), "cases", "The audit", "Ask for fewer.")
            # The deviance of a rate is that of the row's total over its exposure.
            losses = _losses([test.scored(model) for model in models], task) * (
                test.weights if settings.exposure else 1
            )
            chosen += np.argsort(-losses, kind="stable")[: int(value)].tolist()
        else:
            raise InputError(f"The case {case!r} cannot be read. Give a position from 0, id:VALUE or worst:N.")
        refuse_past_limit(len(set(chosen)), "cases", "The audit", "Ask for fewer.")
    return tuple(dict.fromkeys(chosen))


def _losses(scored: list[Scored], task: Task) -> Floats:
    """Of each row, over the models. Where all only rank, it is how far the row stands from its class's end."""
    if valued := [rows for rows in scored if not rows.only_ranks]:
        return np.mean([task.row_losses(rows.target, rows.predictions) for rows in valued], axis=0)
    ranks = [
        Distribution(rows.predictions[:, 0], rows.weights).percentile_rank(rows.predictions[:, 0]) for rows in scored
    ]
    return np.abs(scored[0].target - np.mean(ranks, axis=0))


def _at_position(position: int, table: Table, test: Split) -> int:
    if position >= table.size:
        raise InputError(f"There is no case {position}: positions in {table.name} run from 0 to {table.size - 1}.")
    if position not in test.positions:
        raise InputError(f"The case {position} was left out: it has no target, no weight or no fold. Choose another.")
    return int(np.searchsorted(test.positions, position))


def _with_id(value: str, table: Table, settings: Settings) -> list[int]:
    if settings.id is None:
        raise InputError(f"The case 'id:{value}' needs a column of ids. Name it with --id.")
    if not (rows := np.flatnonzero(rows_with_id(settings.id, table, value)).tolist()):
        raise InputError(
            f"No audited row of {table.name} has {value!r} in column {settings.id!r}. Choose another case."
        )
    return rows
