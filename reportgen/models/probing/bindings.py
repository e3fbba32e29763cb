"""Which columns each model reads, and what the models together ask of each column."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from reportgen.data.cells import MEND_CELL
from reportgen.data.columns import ColumnSpec
from reportgen.data.names import quoted
from reportgen.data.table import UNNAMED, Table
from reportgen.data.values.levels import are_numbers, has_text
from reportgen.errors import InputError
from reportgen.formatting import count, listing
from reportgen.models.fitted import Fitted, Form, InputSpec
from reportgen.settings import Settings


@dataclass(frozen=True)
class Exactness:
    """How nearly as they were given a model must get its rows, since its answers change otherwise."""

    form: Form | None = None
    dtypes: dict[str, Any] = field(default_factory=dict)
    """The columns of numbers and dates that keep the user's dtype."""
    verbatim: frozenset[str] = frozenset()
    """The columns that keep the user's very cells, each kind as a level."""


@dataclass(frozen=True, eq=False)
class Binding:
    """A model and the table's columns that it reads, in its own order."""

    name: str
    fitted: Fitted
    specs: dict[str, InputSpec]
    own_names: tuple[Hashable, ...]
    notes: tuple[str, ...]
    table: Table
    exactness: Exactness


def free_columns(table: Table, roles: Mapping[str, str], settings: Settings) -> list[str]:
    """What a function takes: `--features`, or else every column that has a name and no other role."""
    if len(set(settings.features)) < len(settings.features):
        raise InputError("--features names a column twice. Name each once.")
    chosen = [table.resolve(name, "which --features names") for name in settings.features]
    return chosen or [name for name in table.columns if name not in roles and not name.startswith(UNNAMED)]


def bind(
    model_name: str, fitted: Fitted, table: Table, roles: Mapping[str, str], exactness: Exactness, settings: Settings
) -> Binding:
    notes: tuple[str, ...] = ()
    if fitted.names is not None:
        columns = _by_name(model_name, fitted.names, table)
    else:
        columns = free_columns(table, roles, settings)
        if fitted.specs is not None:
            columns = _by_position(model_name, len(fitted.specs), columns, table, roles, settings)
            notes = (f"It keeps no column names, so it was given by position: {listing(columns, 30)}.",)
    if not columns:
        raise InputError(
            f"No column of {table.name} is left for the model {model_name!r}. Name its columns with --features."
        )
    specs = fitted.specs or (InputSpec(),) * len(columns)
    if fitted.place_levels:
        try:
            specs = fitted.place_levels([_first_distinct(table.cells(name)) for name in columns])
        except InputError as error:
            raise InputError(f"The model {model_name!r} {error}") from None
    spelt = fitted.names or settings.features or columns
    own_names = tuple(table.own_names.get(column, name) for column, name in zip(columns, spelt, strict=True))
    return Binding(model_name, fitted, dict(zip(columns, specs, strict=True)), own_names, notes, table, exactness)


def _first_distinct(cells: pd.Series) -> Sequence[Any]:
    distinct = pd.unique(cells[:5000].dropna())
    return distinct if isinstance(distinct, pd.Categorical) else distinct.tolist()


def _by_name(model_name: str, names: Sequence[str], table: Table) -> list[str]:
    absent = [name for name in names if table.find(name) is None]
    if len(absent) > 1:
        raise InputError(
            f"The model {model_name!r} reads the columns {quoted(absent)}, which are not in {table.name}. Give the "
            "table as the model takes it, or wrap the preparation and the model in one pipeline or function."
            f"{table.encoding_advice}"
        )
    columns = [table.resolve(name, f"which the model {model_name!r} reads") for name in names]
    if len(set(columns)) < len(columns):
        shared = max(columns, key=columns.count)
        rivals = [name for name, column in zip(names, columns, strict=True) if column == shared]
        raise InputError(
            f"The model {model_name!r} reads {quoted(rivals)}, but {table.name} has only {shared!r}. Add the other."
        )
    return columns


def _by_position(
    model_name: str, width: int, free: list[str], table: Table, roles: Mapping[str, str], settings: Settings
) -> list[str]:
    with_groups = [name for name in table.columns if name in free or roles.get(name) == "group"]
    for columns in [free] if settings.features else [free, with_groups]:
        if len(columns) == width:
            return columns
    raise InputError(
        f"The model {model_name!r} keeps no column names and takes {count(width, 'column')}, but {table.name} offers "
        f"{len(free)}: {quoted(free)}. List its columns, in its order, with --features."
    )


def asked_for(error: str, roles: Mapping[str, str]) -> set[str]:
    """The columns with a role that a function's error quotes or lists."""
    return {name for name in roles if re.search(rf"""['"]{re.escape(name)}['"]|(?m:^- {re.escape(name)}$)""", error)}


def column_spec_of(name: str, bindings: Sequence[Binding]) -> ColumnSpec:
    specs = {binding.name: binding.specs[name] for binding in bindings if name in binding.specs}
    verbatim = any(name in each.exactness.verbatim for each in bindings)
    is_text = any(spec.is_text for spec in specs.values())
    return replace(_asked_by(specs), is_feature=True, verbatim=verbatim, is_text=is_text)


def _asked_by(specs: Mapping[str, InputSpec]) -> ColumnSpec:
    """A column holds levels if any model takes it so, and numbers if any model needs those."""
    known = tuple(dict.fromkeys(level for spec in specs.values() for level in spec.levels))
    as_levels = any(spec.kind == "levels" for spec in specs.values())
    for model_name, spec in specs.items():
        if spec.kind == "number" or are_numbers(spec.levels):
            advice = f"The model {model_name!r} takes numbers there. {MEND_CELL}"
            return ColumnSpec("number", as_levels, known if are_numbers(known) else (), advice)
    if has_text(known) or any(spec.is_text for spec in specs.values()):
        return ColumnSpec("text", as_levels, known)
    return ColumnSpec("levels" if as_levels else "any", as_levels, known)
