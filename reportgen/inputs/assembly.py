"""Models, tables and settings, put together as the Subject."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from reportgen.arrays import Floats, Ints
from reportgen.engines.workers import Workers
from reportgen.formatting import listing
from reportgen.inputs.bindings import Binding, asked_for, bind, free_columns, purpose_of
from reportgen.inputs.columns import Column, Purpose, read_column, to_codes
from reportgen.inputs.dataset import Gathered, gather, source_of
from reportgen.inputs.ids import read_ids
from reportgen.inputs.models.files import open_model
from reportgen.inputs.models.fitted import Fitted
from reportgen.inputs.models.labels import label_models, refuse_bad_labels
from reportgen.inputs.predictions import Ground, Predictions, ready_model, ready_scores
from reportgen.inputs.probes import ModelFailure, Probe, probe
from reportgen.inputs.scores import class_names
from reportgen.inputs.selections import choose_cases, read_grid, refuse_unknown_names, refuse_unordered
from reportgen.inputs.tables.table import Table
from reportgen.inputs.target import find_class, read_weights, settle_outcome, stated_task, target_purpose, usable_rows
from reportgen.settings import Settings
from reportgen.subject import Model, Split, Subject

_SPLITS: tuple[Literal["test"], Literal["train"]] = ("test", "train")


def read_subject(
    models: Any,
    data: Any,
    target: Any,
    *,
    train: Any = None,
    predictions: Any = None,
    settings: Settings,
    trust: bool = False,
    workers: Workers,
) -> Subject:
    """The arguments are those of `reportgen.audit`. Whatever cannot be used raises InputError."""
    subject = _assemble(models, data, target, train, predictions, settings, trust, workers)
    pa.default_memory_pool().release_unused()  # Arrow would keep the tables' memory from the analyses.
    return subject


def _assemble(
    models: Any, data: Any, target: Any, train: Any, predictions: Any, settings: Settings, trust: bool, workers: Workers
) -> Subject:
    opened = {label: open_model(label, model, trust=trust) for label, model in label_models(models).items()}
    fitted = {label: each for label, (each, _) in opened.items()}
    task = stated_task(fitted, settings)
    given = gather(data, target, train, predictions, fitted, settings)
    refuse_bad_labels([*fitted, *given.scores])

    purpose = target_purpose(task, fitted, settings)
    tables, left_out = _usable(given, purpose, settings)
    ids = read_ids(settings.id, [table for table in tables if settings.id in table.columns]) if settings.id else []
    probes, columns, rows, grids = _probed(fitted, tables, given, ids, settings)
    refuse_unknown_names(settings, [column.feature.name for column in columns], list(tables[0].columns))
    widths = [*(each.width for each in probes), *map(len, given.scores.values())]
    outcome, target_notes = settle_outcome(given.target, tables, purpose, task, fitted, widths, settings)
    favourable = None if settings.favourable is None else find_class(settings.favourable, outcome.classes, "favourable")
    groups = [_discreet(_side_column(name, tables, columns, Purpose(), settings), ids) for name in settings.groups]
    time = _side_column(settings.time, tables, columns, Purpose("time"), settings) if settings.time else None

    features = tuple(column.feature for column in columns)
    ground = Ground(
        tables, rows, [read_weights(table, settings.weight) for table in tables], features, outcome, settings
    )
    ready = [ready_model(each, ground, workers) for each in probes]
    ready += [
        ready_scores(label, names, class_names(names, given.added), ground) for label, names in given.scores.items()
    ]
    splits = _splits(ground, ready, groups, time, ids)
    used = {feature.name for feature in features}
    read = {column.feature.name: column.notes for column in (*columns, *groups, *filter(None, [time]))}
    return Subject(
        task=outcome.task,
        features=features,
        models=tuple(model for model, _ in ready),
        test=splits[0],
        train=splits[1] if len(splits) > 1 else None,
        settings=settings,
        sources=(*(source for _, source in opened.values()), *map(source_of, (data, train), ("data", "train"), tables)),
        roles={name: given.roles.get(name, "feature" if name in used else "unused") for name in tables[0].columns},
        groups=tuple(column.feature for column in groups),
        time=time.feature if time else None,
        favourable=favourable,
        cases=choose_cases(settings, tables[0], splits[0], outcome.task),
        grids=grids,
        notes=(*given.notes, *left_out, *_reading_notes({given.target: target_notes} | read)),
    )


def _usable(given: Gathered, purpose: Purpose, settings: Settings) -> tuple[list[Table], list[str]]:
    for table in given.tables if settings.weight else ():
        table.require(str(settings.weight), "which --weight names")
    kept = [usable_rows(table, given.target, purpose, settings.weight) for table in given.tables]
    return [table for table, _ in kept], [note for _, notes in kept for note in notes]


def _probed(
    models: Mapping[str, Fitted], tables: Sequence[Table], given: Gathered, ids: Sequence[Ints], settings: Settings
) -> tuple[list[Probe], list[Column], list[Floats], dict[int, Floats]]:
    """Each model, once it has answered, and the features as `_features` gives them.

    A function does not say what it reads. If it fails for want of a column that has a role, it gets that one too.
    """
    withheld = dict.fromkeys(models, given.roles)
    while True:
        bindings = [bind(label, fitted, tables[0], withheld[label], settings) for label, fitted in models.items()]
        columns, rows, grids = _features(
            _feature_names(bindings, given, settings), tables, bindings, given, ids, settings
        )
        try:
            return [probe(binding, columns, rows[0]) for binding in bindings], columns, rows, grids
        except ModelFailure as failure:
            roles = withheld[failure.label]
            wanted = asked_for(str(failure.__cause__), roles)
            if not wanted or settings.features or models[failure.label].needs is not None:
                raise
            withheld[failure.label] = {name: role for name, role in roles.items() if name not in wanted}


def _feature_names(bindings: Sequence[Binding], given: Gathered, settings: Settings) -> list[str]:
    """In the first model's order, so that the order of a file's columns changes nothing."""
    names = [name for binding in bindings for name in binding.needs]
    if not bindings or (settings.features and given.scores):
        names += free_columns(given.tables[0], given.roles, settings)
    elif settings.features and all(binding.fitted.names for binding in bindings):
        free_columns(given.tables[0], given.roles, settings)  # It serves no model, but a slip in it is still named.
    return list(dict.fromkeys(names))


def _features(
    names: Sequence[str],
    tables: Sequence[Table],
    bindings: Sequence[Binding],
    given: Gathered,
    ids: Sequence[Ints],
    settings: Settings,
) -> tuple[list[Column], list[Floats], dict[int, Floats]]:
    """The features' columns, each table's matrix of them, and the user's grids."""
    rows: list[Floats] = [np.empty((len(table), len(names)), order="F") for table in tables]
    columns, grids = [], {}
    for place, name in enumerate(names):
        for table in tables[1:]:
            table.require(name, "which is a feature")
        purpose, is_id = purpose_of(name, bindings), given.roles.get(name) == "id"
        # An id that a model reads is held as levels that have no names, so that no grid or quantile can show one.
        purpose = replace(purpose, as_levels=True) if is_id else purpose
        column = read_column(name, tables, purpose, settings.date_order)
        for matrix, values in zip(rows, column.values, strict=True):
            matrix[:, place] = values
        column = _discreet(replace(column, values=tuple(matrix[:, place] for matrix in rows)), ids)
        if is_id:
            column = replace(column, feature=replace(column.feature, named=frozenset()))
        if name in settings.grids:
            column, grids[place] = read_grid(column, settings.grids[name], purpose, settings)
        columns.append(column)
    refuse_unordered(settings, columns)
    return columns, rows, grids


def _discreet(column: Column, ids: Sequence[Ints]) -> Column:
    """A level that only one id has is as good as that id, so it goes unnamed however many rows it fills."""
    if not ids or not column.feature.named:
        return column
    codes, holder = to_codes(column.values[0]), np.zeros(len(column.feature.levels) + 1, dtype=ids[0].dtype)
    holder[codes] = ids[0]
    shared = np.unique(codes[holder[codes] != ids[0]]).tolist()
    return replace(column, feature=replace(column.feature, named=column.feature.named.intersection(shared)))


def _side_column(
    name: str, tables: Sequence[Table], features: Sequence[Column], purpose: Purpose, settings: Settings
) -> Column:
    """A group or the time, which the training table need not have."""
    for column in features:
        if column.feature.name == name and (purpose.want != "time" or not column.feature.is_categorical):
            return column
    return read_column(name, [table for table in tables if name in table.columns], purpose, settings.date_order)


def _splits(
    ground: Ground,
    ready: Sequence[tuple[Model, Predictions]],
    groups: Sequence[Column],
    time: Column | None,
    ids: Sequence[Ints],
) -> list[Split]:
    return [
        Split(
            name=_SPLITS[part],
            rows=ground.rows[part],
            target=ground.outcome.values[part],
            weights=ground.weights[part],
            positions=table.positions,
            predictions={model.label: scores for model, each in ready if (scores := each[part]) is not None},
            ids=ids[part] if part < len(ids) else None,
            time=np.array(time.values[part]) if time and part < len(time.values) else None,
            groups={each.feature.name: np.array(each.values[part]) for each in groups if part < len(each.values)},
        )
        for part, table in enumerate(ground.tables)
    ]


def _reading_notes(clauses: Mapping[str, Sequence[str]]) -> list[str]:
    """One sentence for each way in which cells were read, with the columns concerned."""
    columns: dict[str, list[str]] = {}
    for name, each in clauses.items():
        for clause in each:
            columns.setdefault(clause, []).append(name)
    return [f"In {listing(names, 12)}, {clause}." for clause, names in columns.items()]
