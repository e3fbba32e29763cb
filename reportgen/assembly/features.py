"""The columns that the models read, as the subject's matrices, read again until every model gets what it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.assembly.dataset import Dataset
from reportgen.assembly.selections import read_grid
from reportgen.data.columns import Column, ColumnSpec, are_whole, read_column, to_codes
from reportgen.data.identifiers import is_free_text, is_identifier, is_named_as_personal
from reportgen.data.table import Table
from reportgen.data.values.quantities import read_quantity
from reportgen.models.probing.bindings import Binding, Exactness, asked_for, bind, column_spec_of
from reportgen.models.probing.calling import ModelFailure
from reportgen.models.probing.fidelity import Unfaithful
from reportgen.models.probing.probes import Probe, probe
from reportgen.settings import Settings
from reportgen.stats.disclosure import FEWEST_PEOPLE, count_people
from reportgen.subject.subject import Feature


@dataclass(frozen=True, eq=False)
class Features:
    columns: list[Column]
    rows: list[Floats]
    """For each table, a matrix of which the columns' values are views."""
    grids: dict[str, Floats]


def probe_models(dataset: Dataset) -> tuple[list[Probe], Features]:
    """Each model, once it gives its own answers, and the features that the models read between them.

    A function does not say what it reads. If it fails for want of a column that has a role, it gets that one too.
    """
    models, settings = dataset.models, dataset.settings
    withheld, exactness = dict.fromkeys(models, dataset.roles), dict.fromkeys(models, Exactness())
    while True:
        bindings = [
            bind(name, models[name], dataset.test, withheld[name], exactness[name], settings) for name in models
        ]
        features = _read_features(bindings, dataset)
        try:
            return [probe(each, features.columns, dataset.tables, features.rows) for each in bindings], features
        except Unfaithful as found:
            exactness[found.model_name] = found.exactness
        except ModelFailure as failure:
            roles = withheld[failure.model_name]
            wanted = asked_for(str(failure.__cause__), roles)
            if not wanted or settings.features or models[failure.model_name].specs is not None:
                raise
            withheld[failure.model_name] = {name: role for name, role in roles.items() if name not in wanted}


def _feature_names(bindings: Sequence[Binding], dataset: Dataset) -> list[str]:
    """In the first model's order, so that the order of a file's columns changes nothing."""
    names = [name for binding in bindings for name in binding.specs]
    if not bindings or (dataset.settings.features and dataset.scores):
        names += dataset.free_columns()
    elif dataset.settings.features and all(binding.fitted.names for binding in bindings):
        dataset.free_columns()  # It serves no model, but a slip in it is still named.
    return list(dict.fromkeys(names))


def _read_features(bindings: Sequence[Binding], dataset: Dataset) -> Features:
    names, tables, settings = _feature_names(bindings, dataset), dataset.tables, dataset.settings
    rows: list[Floats] = [np.empty((len(table), len(names)), order="F") for table in tables]
    columns, grids = [], {}
    for place, name in enumerate(names):
        for table in tables[1:]:
            table.require(name, "which is a feature")
        spec = column_spec_of(name, bindings)
        column = _read_feature(name, spec, dataset)
        for matrix, values in zip(rows, column.values, strict=True):
            matrix[:, place] = values
        column = without_telling_levels(replace(column, values=tuple(matrix[:, place] for matrix in rows)), dataset)
        if name in settings.grids:
            column, grids[name] = read_grid(column, settings.grids[name], spec, settings)
        columns.append(column)
    return Features(columns, rows, grids)


def rearranged(
    probes: Sequence[Probe],
    columns: Sequence[Column],
    grids: dict[str, Floats],
    members: Mapping[str, tuple[str, Floats]],
) -> tuple[list[Probe], Features]:
    """The models behind other columns. `members` has each dummy's feature, and its value by that feature's code."""
    rows: list[Floats] = [np.stack(parts).T for parts in zip(*(each.values for each in columns), strict=True)]
    columns = [replace(each, values=tuple(matrix[:, at] for matrix in rows)) for at, each in enumerate(columns)]
    places = {column.feature.name: place for place, column in enumerate(columns)}
    places |= {member: places[name] for member, (name, _) in members.items()}

    def moved(probe: Probe) -> Probe:
        old = probe.caller.columns
        inputs = [(old[place], old[place].feature.name) for place in probe.encoder.columns]
        flags = {at: each.values_of(members[name][1]) for at, (each, name) in enumerate(inputs) if name in members}
        encoder = probe.encoder.moved([places[name] for _, name in inputs], flags)
        known = {old[place].feature.name: levels for place, levels in probe.fitted_levels.items()}
        levels = {places[name]: each for name, each in known.items() if name not in members}
        caller = replace(probe.caller, encoder=encoder, columns=columns, rows=rows)
        return replace(probe, caller=caller, fitted_levels=levels)

    return list(map(moved, probes)), Features(list(columns), rows, grids)


def _read(name: str, tables: Sequence[Table], spec: ColumnSpec, settings: Settings) -> Column:
    spec = replace(spec, as_levels=True) if name in settings.categorical else spec
    is_plain = spec.as_levels or spec.verbatim or all(table.columns[name].dtype.kind in "iufbM" for table in tables)
    found = None if is_plain else read_quantity(name, [each.cells(name) for each in tables], settings.units.get(name))
    if found is None:
        return read_column(name, tables, spec, settings.date_order)
    feature = Feature(name, "date" if found.is_date else "numeric", whole=are_whole(found.values), unit=found.unit)
    return Column(feature, found.values, dtype=None if found.is_date else np.float64, write=found.write)


def _read_feature(name: str, spec: ColumnSpec, dataset: Dataset) -> Column:
    settings = dataset.settings
    column = _read(name, dataset.tables, spec, settings)
    if column.feature.unit:
        return column
    may_be_text = column.feature.is_categorical and name not in (*dataset.roles, *settings.categorical)
    if may_be_text and (
        spec.is_text or (not (spec.as_levels or is_named_as_personal(column)) and is_free_text(column))
    ):
        return replace(column, feature=replace(column.feature, kind="text", named=frozenset()))
    # A role, a unit, a grid or a direction is the user's word that the column is something else.
    if any(name in each for each in (dataset.roles, settings.units, settings.grids, settings.monotone)):
        identifies = dataset.roles.get(name) == "id"
    else:
        identifies = is_identifier(column) or (is_named_as_personal(column) and name not in dataset.requested_columns())
    if not identifies:
        return column
    if not column.feature.is_categorical:
        column = read_column(name, dataset.tables, replace(spec, as_levels=True), settings.date_order)
    return replace(column, feature=replace(column.feature, named=frozenset(), identifier=True))


def without_telling_levels(column: Column, dataset: Dataset) -> Column:
    """A level that few people have points to them, so it goes unnamed however many rows it fills."""
    if not dataset.ids or not column.feature.named:
        return column
    people = count_people(to_codes(column.values[0]) + 1, len(column.feature.levels) + 1, dataset.ids[0])[1:]
    shared = np.flatnonzero(people >= FEWEST_PEOPLE).tolist()
    return replace(column, feature=replace(column.feature, named=column.feature.named.intersection(shared)))


def role_column(name: str, features: Features, dataset: Dataset, *, is_time: bool = False) -> Column:
    """A group or the time. It may be a feature too, and if it is not, the training table need not have it."""
    column = next((each for each in features.columns if each.feature.name == name and not each.feature.dummies), None)
    if column is None or (is_time and column.feature.is_categorical):
        spec = ColumnSpec("time" if is_time else "any")
        column = _read(name, dataset.tables_with(name), spec, dataset.settings)
    return column if is_time else without_telling_levels(column, dataset)
