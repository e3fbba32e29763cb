"""A model that has answered, made ready for the analyses: its engine, its predictions and what is said of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.assembly.answers import EVIDENCE_ROWS, Answer, OutputMap, improbable, map_outputs
from reportgen.assembly.decisions import Decisions, declared_cutoff, own_decisions
from reportgen.assembly.scores import Scores, read_scores
from reportgen.assembly.target import Target
from reportgen.data.table import Table
from reportgen.engines import choose_engine
from reportgen.engines.base import Engine, Predictor
from reportgen.engines.reporting import ReportingEngine, widened
from reportgen.errors import InputError
from reportgen.formatting import count, listing, number
from reportgen.models.contradictions import Evidence, reconciled
from reportgen.models.fitted import Fitted
from reportgen.models.probing.asking import Caller, as_matrix, call
from reportgen.models.probing.probes import Probe
from reportgen.record.schema import ModelInfo
from reportgen.runtime.workers import Workers
from reportgen.settings import Settings
from reportgen.subject.subject import Feature, Model, OwnImportance

Predictions = list[Floats | None]
"""For each table."""


@dataclass(frozen=True, eq=False)
class Call:
    """From a model's input to predictions on the report's scale."""

    predict: Callable[[Any], Any]
    outputs: OutputMap

    def __call__(self, rows: Any) -> Floats:
        return self.outputs(as_matrix(call(self.predict, rows), rows.shape[0]))


@dataclass(frozen=True, eq=False)
class Ground:
    """What all models are audited on."""

    tables: Sequence[Table]
    rows: Sequence[Floats]
    weights: Sequence[Floats]
    features: Sequence[Feature]
    target: Target
    settings: Settings

    def evidence(self) -> Ints:
        """Test rows from all over the table, with some of every class, on which to judge what an answer means."""
        values, classes = self.target.values[0], len(self.target.classes)
        parts = [np.flatnonzero(values == code) for code in range(classes)] or [np.arange(len(values))]
        share = EVIDENCE_ROWS // len(parts)
        return np.sort(np.concatenate([part[:: -(-len(part) // share) or 1] for part in parts]))


def ready_model(probe: Probe, ground: Ground, workers: Workers) -> tuple[Model, Predictions]:
    label, feed, target, some = probe.binding.label, probe.feed, ground.target, ground.evidence()
    who, observed, names = f"The model {label!r}", target.values[0][some], tuple(probe.binding.needs)
    values = probe.caller.ask(some)
    _refuse_not_finite(probe.caller, values, some, 0)
    evidence = Evidence(label, names, feed(ground.rows[0][some]), observed, bool(ground.settings.features))
    fitted = reconciled(probe.binding.fitted, evidence)
    caller = replace(probe.caller, binding=replace(probe.binding, fitted=fitted))
    values = values if fitted is probe.binding.fitted else caller.ask(some)
    _refuse_improbable(who, values, some, ground.tables[0], target)
    answer = Answer(who, values, observed, fitted.classes, probe.answer_names, fitted.task == "classification")
    outputs = map_outputs(answer, target, ground.settings)

    levels = tuple(len(feature.levels) for feature in ground.features)
    predictor = Predictor(
        label, fitted.estimator, feed.columns, levels, feed, Call(fitted.predict, outputs), outputs.classes
    )
    chosen = choose_engine(predictor, ground.rows[0], workers)
    engine = ReportingEngine(chosen, label, [feature.name for feature in ground.features], outputs.known)
    predictions = [_predict_table(caller, engine.lenient(), part, target) for part in range(len(ground.tables))]
    decisions = Decisions(_cutoff(fitted, outputs, ground.settings))
    if target.task.info.has_classes and ground.settings.cutoff is None and not probe.instability:
        decisions = own_decisions(caller, target.task, outputs, predictions)

    notes = (*fitted.notes, *probe.binding.notes, *probe.notes, outputs.note, decisions.note, chosen.note)
    info = ModelInfo(
        label=label,
        family=fitted.family,
        steps=fitted.steps,
        parameters=fitted.parameters,
        features=names,
        cutoff=decisions.cutoff,
        has_own_rule=bool(decisions.by_table),
        engine=engine.name,
        notes=tuple(filter(None, notes)),
        saved_under=fitted.saved_under,
        instability=probe.instability,
    )
    by_split = dict(zip(("test", "train"), decisions.by_table, strict=False))
    model = Model(info, feed.columns, engine, _own_importance(caller, outputs, ground), probe.fitted_levels, by_split)
    return model, [*predictions]


def _predict_table(caller: Caller, engine: Engine, part: int, target: Target) -> Floats:
    every = np.arange(len(caller.rows[part]))
    try:
        predictions = engine.predict(caller.rows[part])
    except Exception as error:
        raise caller.failure(error, every, part) from error
    _refuse_not_finite(caller, predictions, every, part)
    _refuse_improbable(f"The model {caller.binding.label!r}", predictions, every, caller.tables[part], target)
    return predictions


def ready_scores(label: str, given: Scores, ground: Ground) -> tuple[Model, Predictions]:
    who, some = f"The model {label!r}, known by its scores,", ground.evidence()
    scores = [read_scores(given.columns, table, required=table is ground.tables[0]) for table in ground.tables]
    assert scores[0] is not None
    for table, values in zip(ground.tables, scores, strict=True):
        if values is not None:
            _refuse_improbable(who, values, np.arange(len(values)), table, ground.target)
    answer = Answer(who, scores[0][some], ground.target.values[0][some], names=given.names)
    outputs = map_outputs(answer, ground.target, ground.settings)
    info = ModelInfo(
        label=label,
        family="scores",
        cutoff=_cutoff(None, outputs, ground.settings),
        notes=(outputs.note,) if outputs.note else (),
    )
    return Model(info), [None if values is None else widened(outputs(values), outputs.known) for values in scores]


def _refuse_not_finite(caller: Caller, values: Floats, rows: Ints, part: int) -> None:
    """`values` are the answers for those `rows` of one table."""
    if (wrong := ~np.isfinite(values).all(axis=1)).any():
        table = caller.tables[part]
        cause = caller.blame(rows[wrong][:1], part) or "Make it answer for that row, or remove the row."
        raise InputError(
            f"The model {caller.binding.label!r} gives no finite prediction for {count(int(wrong.sum()), 'row')} of "
            f"the {len(rows):,} tried, first for {table.place(rows[wrong.argmax()])} of {table.name}. {cause}"
        )


def _refuse_improbable(who: str, values: Floats, rows: Ints, table: Table, target: Target) -> None:
    if target.classes and (wrong := improbable(values)).any():
        raise InputError(
            f"{who} gives {listing(map(number, values[wrong.argmax()]))} for {table.place(rows[wrong.argmax()])} of "
            f"{table.name}, where probabilities are needed: from 0 to 1, and summing to 1 over the classes. "
            "Convert them, or pass --task regression."
        )


def _cutoff(fitted: Fitted | None, outputs: OutputMap, settings: Settings) -> float | None:
    return declared_cutoff(fitted, outputs) if settings.cutoff is None else settings.cutoff


def _own_importance(caller: Caller, outputs: OutputMap, ground: Ground) -> OwnImportance | None:
    measure, every = caller.binding.fitted.importance, slice(None, None, -(-len(ground.rows[0]) // 10_000))
    own = measure(caller.feed(ground.rows[0][every]), ground.weights[0][every]) if measure else None
    if own is None:
        return None
    sign = -1 if outputs.classes == (0,) else 1
    values = {place: sign * value if place in own.signed else value for place, value in own.values.items()}
    return OwnImportance(own.measure, {caller.feed.columns[place]: value for place, value in values.items()})
