"""Models, tables and settings, put together as the Subject."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from reportgen.assembly.cross_validation import cross_validated
from reportgen.assembly.dataset import read_dataset, source_of
from reportgen.assembly.dummies import fold_dummies, group_column, with_feature_names
from reportgen.assembly.exposure import at_zero_offset, refuse_other_level, refuse_unknown_offsets
from reportgen.assembly.features import probe_models, role_column
from reportgen.assembly.objective import choose_task, with_one_quantile
from reportgen.assembly.predictions import AuditData, ready_model, ready_scores
from reportgen.assembly.ranking import refuse_shared_cutoff
from reportgen.assembly.selections import choose_cases, refuse_unknown_models, refuse_unknown_names, refuse_unsuited
from reportgen.assembly.target import Target, find_class, read_target, read_weights, stated_task, with_usable_rows
from reportgen.assembly.withholding import withhold
from reportgen.data.ids import read_ids
from reportgen.errors import InputError
from reportgen.formatting import listing
from reportgen.models.opening.files import open_model
from reportgen.models.opening.names import name_models, refuse_bad_names
from reportgen.runtime.collector import release_memory
from reportgen.runtime.workers import Workers
from reportgen.settings import Settings
from reportgen.subject.subject import Feature, Split, Subject
from reportgen.tasks.binary import as_used


def read_subject(
    models: Any,
    data: Any,
    target: Any,
    *,
    train: Any = None,
    predictions: Any = None,
    cv: Any = None,
    settings: Settings,
    trust: bool = False,
    workers: Workers,
) -> Subject:
    """The arguments are those of `reportgen.audit`. Whatever cannot be used raises InputError."""
    if settings.cv is not None and train is not None:
        raise InputError("--cv is for a model without held-out rows, and --train says that there are some. Drop one.")
    return _assemble(models, data, target, train, predictions, cv, settings, trust, workers)


def _assemble(
    models: Any,
    data: Any,
    y: Any,
    train: Any,
    predictions: Any,
    cv: Any,
    settings: Settings,
    trust: bool,
    workers: Workers,
) -> Subject:
    opened = {name: open_model(name, model, trust=trust) for name, model in name_models(models).items()}
    fitted = {name: with_one_quantile(name, each, settings) for name, (each, _) in opened.items()}
    fitted = {name: at_zero_offset(name, each, settings) for name, each in fitted.items()}
    task = stated_task(fitted, settings)
    dataset = read_dataset(data, y, train, predictions, fitted, settings)
    release_memory(sum(len(table.positions) * len(table.columns) for table in dataset.tables))
    refuse_bad_names([*fitted, *dataset.scores])
    refuse_unknown_models(settings, [*fitted, *dataset.scores])
    refuse_unknown_offsets(dataset)

    dataset = with_usable_rows(dataset, task)
    ids = read_ids(settings.id, dataset.tables_with(settings.id)) if settings.id else []
    dataset = replace(dataset, ids=ids)
    probes, read = probe_models(dataset)
    probes, read = fold_dummies(probes, read, dataset)
    known = [name for column in read.columns for name in column.feature.names]
    refuse_unknown_names(settings, known, list(dataset.test.columns))
    refuse_unsuited(settings, read.columns)
    withheld = withhold(probes, read, dataset)
    probes, read, shown = withheld.probes, withheld.features, withheld.features.columns[: withheld.shown]
    features = tuple(column.feature for column in read.columns)
    names = [name for column in shown for name in column.feature.names]

    widths = [*(each.width for each in probes), *(len(each.columns) for each in dataset.scores.values())]
    target = read_target(dataset, task, widths)
    favourable = None if settings.favourable is None else find_class(settings.favourable, target.classes, "favourable")
    groups = [group_column(name, read, dataset) for name in settings.groups]
    time = role_column(settings.time, read, dataset, is_time=True) if settings.time else None
    weights = [
        read_weights(table, settings.weight) * read_weights(table, settings.exposure) for table in dataset.tables
    ]

    audited = AuditData(dataset.tables, read.rows, weights, features, target, settings)
    ready = [ready_model(each, audited, workers) for each in probes]
    ready += [ready_scores(model_name, scores, audited) for model_name, scores in dataset.scores.items()]
    infos = [model.info for model, *_ in ready]
    refuse_shared_cutoff(infos, settings)
    predicted = {model.label: each for model, each, _ in ready}
    refuse_other_level(dataset, target.values[0], weights[0], predicted)
    judged, task_notes = choose_task(target, dataset, predicted)
    target = replace(target, task=as_used(judged, settings, infos, target.values[0], weights[0]))
    test, *others = (
        Split(
            name="train" if part else "test",
            rows=read.rows[part],
            target=target.values[part],
            weights=weights[part],
            positions=table.positions,
            predictions={model.label: scores for model, each, _ in ready if (scores := each[part]) is not None},
            ids=ids[part] if part < len(ids) else None,
            time=np.array(time.values[part]) if time and part < len(time.values) else None,
            groups={each.feature.name: np.array(each.values[part]) for each in groups if part < len(each.values)},
        )
        for part, table in enumerate(dataset.tables)
    )
    clauses = {column.feature.name: column.notes for column in (*shown, *groups, time) if column}
    table_sources = map(source_of, (data, train), ("data", "train"), dataset.tables)
    subject = Subject(
        task=target.task,
        features=features[: len(shown)],
        unused=features[len(shown) :],
        models=tuple(withheld.narrowed(model) for model, *_ in ready),
        test=test,
        train=others[0] if others else None,
        settings=_as_meant(settings, [column.feature for column in (*shown, *groups)], target),
        sources=(*(source for _, source in opened.values()), *table_sources),
        roles=dict.fromkeys(dataset.test.columns, "unused") | dict.fromkeys(names, "feature") | dataset.roles,
        groups=tuple(column.feature for column in groups),
        time=time.feature if time else None,
        favourable=favourable,
        grids={at: read.grids[each.name] for at, each in enumerate(features) if each.name in read.grids},
        notes=(*task_notes, *dataset.notes, *withheld.notes, *_reading_notes({dataset.target: target.notes} | clauses)),
    )
    if settings.cv is not None:
        runners = {model.label: runner for model, _, runner in ready if runner}
        subject = cross_validated(subject, runners, cv, read_weights(dataset.test, settings.exposure))
    return replace(subject, cases=choose_cases(settings, dataset.test, subject.test, target.task, subject.models))


def _as_meant(settings: Settings, features: Sequence[Feature], target: Target) -> Settings:
    """With features in place of their dummies, the units that reading chose, and classes by the task's names."""
    if settings.profile_classes and not target.task.labels:
        raise InputError("profile_classes chooses among more than two classes, which this target lacks. Drop it.")
    codes = dict.fromkeys(find_class(each, target.classes, "profile_classes") for each in settings.profile_classes)
    settings = structs.replace(settings, profile_classes=tuple(target.task.labels[code] for code in codes))
    units = {each.name: each.unit for each in features if each.unit}
    return with_feature_names(structs.replace(settings, units=units | settings.units), features)


def _reading_notes(clauses: Mapping[str, Sequence[str]]) -> list[str]:
    """One sentence for each way in which cells were read, with the columns concerned."""
    columns: dict[str, list[str]] = {}
    for name, each in clauses.items():
        for clause in each:
            columns.setdefault(clause, []).append(name)
    return [f"In {listing(names, 12)}, {clause}." for clause, names in columns.items()]
