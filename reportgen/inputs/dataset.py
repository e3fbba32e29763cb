"""The test and training tables, with the user's columns found in them and their roles settled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.digests import file_digest
from reportgen.inputs.models.fitted import Fitted
from reportgen.inputs.names import fold
from reportgen.inputs.object_digests import table_digest
from reportgen.inputs.scores import Scores, find_scores, mentioned_columns
from reportgen.inputs.selections import feature_lists
from reportgen.inputs.tables.formats import is_array, is_path, read_table
from reportgen.inputs.tables.table import Expected, Table
from reportgen.record import Source
from reportgen.settings import Settings


@dataclass(frozen=True, eq=False)
class Dataset:
    tables: tuple[Table, ...]
    """The test table, and the training table if there is one."""
    target: str
    roles: dict[str, str]
    """Of the columns that have one besides being a feature."""
    scores: dict[str, Scores]
    """By the label of each model that is known only by its scores."""
    notes: tuple[str, ...]

    @property
    def test(self) -> Table:
        return self.tables[0]

    def tables_with(self, name: str) -> list[Table]:
        return [table for table in self.tables if name in table.columns]


def read_dataset(
    data: Any, target: Any, train: Any, predictions: Any, models: Mapping[str, Fitted], settings: Settings
) -> Dataset:
    target = target if settings.target is None else settings.target
    spelt = [*_named_in(settings, target), *(name for fitted in models.values() for name in fitted.names or ())]
    expected = _expected(spelt, predictions, target, models, settings)
    by_position = settings.features or next((fitted.names for fitted in models.values() if fitted.names), ())
    test = _respelt(read_table(data, "the test data", expected, by_position), spelt)
    notes = ["The test data has no column names, so its columns were taken by position."] if is_array(data) else []
    own_columns = list(test.columns)
    test, name = _with_target(test, target)
    test, scores = find_scores(predictions, test)
    tables = [test]
    if train is not None:
        rows, values = train if isinstance(train, tuple) and len(train) == 2 else (train, None)
        table = read_table(rows, "the training data", expected, own_columns if is_array(data) else by_position)
        table = _respelt(table, test.columns, loosely=True)
        table = table if values is None else _with_target(table, values, name)[0]
        table.require(name, "which is the target (in Python, train may be a pair of rows and target)")
        tables.append(table)
    notes += [note for table in tables for note in table.notes]
    return Dataset(tuple(tables), name, _roles(test, name, scores, settings), scores, tuple(notes))


def source_of(given: Any, role: Any, table: Table) -> Source:
    name, digest = None, None
    if is_path(given):
        name, digest = Path(given).name, file_digest(Path(given).expanduser())
    digest = digest or table_digest(table.columns)
    return Source(role=role, name=name, sha256=digest, rows=len(table), left_out=table.size - len(table))


def _named_in(settings: Settings, target: Any) -> list[str]:
    roles = [target if isinstance(target, str) else None, settings.weight, settings.id, settings.time]
    others = [*settings.groups, *settings.features, *(name for _, names in feature_lists(settings) for name in names)]
    return [name for name in (*roles, *others, *settings.names, *settings.units) if name is not None]


def _expected(
    names: list[str], predictions: Any, target: Any, models: Mapping[str, Fitted], settings: Settings
) -> Expected:
    def has_text(levels: Iterable[Any] | None) -> bool:
        return any(isinstance(level, str) for level in levels or ())

    verbatim = {settings.id} if settings.id else set()
    for fitted in models.values():
        verbatim |= {
            name for name, need in zip(fitted.names or (), fitted.needs or (), strict=False) if has_text(need.levels)
        }
        verbatim |= {target} if isinstance(target, str) and has_text(fitted.classes) else set()
    return Expected(
        frozenset(names) | mentioned_columns(predictions), frozenset(verbatim), settings.decimal, settings.sheet
    )


def _respelt(table: Table, names: Iterable[str], *, loosely: bool = False) -> Table:
    """The table with its columns spelt as in `names`, where only case or spaces differ, or with `loosely` more."""
    names, renamed = list(names), {}
    taken = set(names)
    for name in names:
        found = table.find(name)
        if found is not None and found not in taken and (loosely or fold(found) == fold(name)):
            renamed[found] = name
            taken.add(found)
    return table.rename(renamed)


def _with_target(table: Table, target: Any, name: str | None = None) -> tuple[Table, str]:
    if isinstance(target, str):
        table.require(target, "which --target names")
        return table, target
    target = target.to_pandas() if hasattr(target, "to_pandas") else target
    if isinstance(target, pd.DataFrame) and target.shape[1] == 1:
        target = target.iloc[:, 0]
    shape = np.shape(target)
    if shape not in ((len(table),), (len(table), 1)):
        raise InputError(
            f"The target has the shape {shape}, and {table.name} has {len(table):,} rows. "
            "Give a column's name, or one value for each row."
        )
    table.refuse_other_order(target, "The target's values")
    values = pd.Series(np.ravel(target) if len(shape) == 2 else target).reset_index(drop=True)
    if name is None:
        name = values.name if isinstance(values.name, str) and values.name else "target"
        if name in table.columns and not np.array_equal(table.cells(name).astype(str), values.astype(str)):
            name = f"{name} (given)"
    return table.add(name, values), name


def _roles(table: Table, target: str, scores: Mapping[str, Scores], settings: Settings) -> dict[str, str]:
    """A column with two roles is listed under the later one here."""
    named = [(name, "group") for name in settings.groups]
    named += [
        (getattr(settings, role), role) for role in ("time", "id", "weight") if getattr(settings, role) is not None
    ]
    if len(set(settings.groups)) < len(settings.groups):
        raise InputError("--group names a column twice. Name each once.")
    for name, role in named:
        table.require(name, f"which --{role} names")
    roles = dict(named)
    if settings.id in (*settings.groups, settings.time) and settings.id is not None:
        raise InputError(f"{settings.id!r} is the id, which no report shows, so it cannot be a group or the time too.")
    roles |= {name: "scores" for each in scores.values() for name in each.columns}
    if target in roles:
        raise InputError(f"{target!r} is the target, and cannot be the {roles[target]} too. Name another column.")
    return roles | {target: "target"}
