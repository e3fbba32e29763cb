"""The test and training tables, with the user's columns found in them and their roles settled."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Ints
from reportgen.assembly.percentages import with_percentages
from reportgen.assembly.scores import Scores, find_scores, mentioned_columns, with_score_names
from reportgen.assembly.selections import feature_lists
from reportgen.data.column_labels import ColumnLabels
from reportgen.data.digests import file_digest
from reportgen.data.dummies import splits
from reportgen.data.files.contents import refuse_unknown_encoding
from reportgen.data.files.formats import is_array, paths_of, read_table
from reportgen.data.files.plain_numbers import with_plain_numbers
from reportgen.data.names import fold
from reportgen.data.object_digests import table_digest
from reportgen.data.table import Expected, Table
from reportgen.data.values.levels import are_numbers, has_text
from reportgen.errors import InputError
from reportgen.formatting import listing
from reportgen.models.fitted import Fitted, InputSpec
from reportgen.models.probing.bindings import free_columns
from reportgen.record.schema import Source
from reportgen.settings import Settings


@dataclass(frozen=True, eq=False)
class Dataset:
    tables: tuple[Table, ...]
    """The test table, and the training table if there is one."""
    target: str
    roles: dict[str, str]
    """Of the columns that have one besides being a feature."""
    scores: dict[str, Scores]
    """By the name of each model that is known only by its scores."""
    notes: tuple[str, ...]
    models: Mapping[str, Fitted]
    settings: Settings
    ids: Sequence[Ints] = ()

    @property
    def test(self) -> Table:
        return self.tables[0]

    def tables_with(self, name: str) -> list[Table]:
        return [table for table in self.tables if name in table.columns]

    def free_columns(self) -> list[str]:
        return free_columns(self.test, self.roles, self.settings)

    def requested_columns(self) -> set[str]:
        """Those that `--features` names."""
        return set(self.free_columns() if self.settings.features else ())


def read_dataset(
    data: Any, target: Any, train: Any, predictions: Any, models: Mapping[str, Fitted], settings: Settings
) -> Dataset:
    target = target if settings.target is None else settings.target
    predictions = with_score_names(predictions, data)
    spelt = [*_named_in(settings, target), *(name for fitted in models.values() for name in fitted.names or ())]
    expected = _expected(spelt, predictions, target, models, settings)
    by_position = settings.features or next((fitted.names for fitted in models.values() if fitted.names), ())
    tables = [_respelt(read_table(data, "the test data", expected, by_position), spelt)]
    notes = ["The test data has no column names, so its columns were taken by position."] if is_array(data) else []
    train_rows, train_target = _rows_and_target(train)
    if train_rows is not None:
        own_columns = list(tables[0].columns)
        table = read_table(train_rows, "the training data", expected, own_columns if is_array(data) else by_position)
        tables.append(_respelt(table, own_columns, loosely=True))
    tables = with_plain_numbers(tables, expected)
    tables = with_percentages(tables, models, mentioned_columns(predictions), expected, settings)
    test, name = _with_target(tables[0], target)
    tables[0], scores = find_scores(predictions, test)
    if train_rows is not None:
        table = _respelt(tables[1], tables[0].columns, loosely=True)
        tables[1] = table if train_target is None else _with_target(table, train_target, name)[0]
        tables[1].require(name, "which is the target (in Python, train may be a pair of rows and target)")
    notes += dict.fromkeys(note for table in tables for note in table.notes)
    return Dataset(
        tuple(tables), name, _roles(tables[0], name, scores, settings), scores, tuple(notes), models, settings
    )


def source_of(given: Any, role: Any, table: Table) -> Source:
    """Several files are one source, whose digest changes with any of them."""
    paths = [Path(path).expanduser() for path in paths_of(_rows_and_target(given)[0])]
    parts = tuple((part.name, file_digest(part.path)) for part, _ in table.parts)
    if len(paths) > 1:
        digest = hashlib.sha256("".join(f"{each}\n" for _, each in parts).encode()).hexdigest()
    else:
        digest = file_digest(paths[0]) if paths else table_digest(table.columns)
    name = listing((path.name or path.resolve().name for path in paths), 3) or None
    return Source(role=role, name=name, sha256=digest, rows=len(table), left_out=table.size - len(table), parts=parts)


def _rows_and_target(train: Any) -> tuple[Any, Any]:
    """A tuple of two is the rows and their target, unless both are paths."""
    return train if isinstance(train, tuple) and len(train) == 2 and not paths_of(train) else (train, None)


def _named_in(settings: Settings, target: Any) -> list[str]:
    roles = [
        target if isinstance(target, str) else None,
        settings.weight,
        settings.exposure,
        settings.id,
        settings.time,
    ]
    others = [*settings.groups, *settings.features, *(name for _, names in feature_lists(settings) for name in names)]
    return [
        name for name in (*roles, *others, *settings.categorical, *settings.names, *settings.units) if name is not None
    ]


def _expected(
    names: list[str], predictions: Any, target: Any, models: Mapping[str, Fitted], settings: Settings
) -> Expected:
    refuse_unknown_encoding(settings.encoding)
    verbatim, numeric = {settings.id} if settings.id else set(), set()
    for fitted in models.values():
        specs = dict(zip(fitted.names or settings.features, fitted.specs or (), strict=False))
        verbatim |= {name for name, spec in specs.items() if has_text(spec.levels)}
        numeric |= {name for name, spec in specs.items() if spec.kind == "number" or are_numbers(spec.levels)}
        if isinstance(target, str):
            verbatim |= {target} if has_text(fitted.classes or ()) else set()
            numeric |= {target} if fitted.task == "regression" or are_numbers(fitted.classes or ()) else set()
    every = (spec for fitted in models.values() for spec in fitted.specs or [InputSpec()])
    return Expected(
        frozenset(names) | mentioned_columns(predictions),
        frozenset(verbatim),
        frozenset(numeric),
        may_read_codes=any(spec.kind != "number" and not spec.levels for spec in every),
        decimal=settings.decimal,
        sheet=settings.sheet,
        encoding=settings.encoding,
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
        is_text = isinstance(values.name, str)
        own = values.name if is_text or values.name is None else ColumnLabels(table.given).find(values.name)
        name = own or "target"
        if name in table.columns and not np.array_equal(table.cells(name).astype(str), values.astype(str)):
            name = f"{name if is_text else 'target'} (given)"
    return table.add(name, values), name


def _roles(table: Table, target: str, scores: Mapping[str, Scores], settings: Settings) -> dict[str, str]:
    """A column with two roles is listed under the later one here."""
    single = (settings.time, "time"), (settings.id, "id"), (settings.weight, "weight"), (settings.exposure, "exposure")
    named = [(name, "group") for name in settings.groups] + [(name, role) for name, role in single if name is not None]
    if len(set(settings.groups)) < len(settings.groups):
        raise InputError("--group names a column twice. Name each once.")
    for name, role in named:
        if role != "group" or not any(name in splits(column) for column in table.columns):
            table.require(name, f"which --{role} names")
    roles = dict(named)
    if settings.id in (*settings.groups, settings.time) and settings.id is not None:
        raise InputError(f"{settings.id!r} is the id, which no report shows, so it cannot be a group or the time too.")
    roles |= {name: "scores" for each in scores.values() for name in each.columns}
    if target in roles:
        raise InputError(f"{target!r} is the target, and cannot be the {roles[target]} too. Name another column.")
    return roles | {target: "target"}
