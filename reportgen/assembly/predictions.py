"""A model that has answered, made ready for the analyses: its engine, its predictions and what is said of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.assembly.answers import Answer, OutputMap, map_outputs
from reportgen.assembly.decisions import Decisions, declared_cutoff, own_decisions
from reportgen.assembly.ranking import IF_RANKING, as_ranking, declared_sign
from reportgen.assembly.runner import Runner
from reportgen.assembly.scores import Scores, improbable, read_scores
from reportgen.assembly.target import Target
from reportgen.data.table import Table
from reportgen.engines.base import Engine
from reportgen.engines.reporting import widened
from reportgen.errors import InputError
from reportgen.formatting import count, listing, number
from reportgen.models.evidence import Evidence
from reportgen.models.libraries.scikit.memories import rebalancing_of
from reportgen.models.probing.calling import Caller, thinned
from reportgen.models.probing.column_order import refuse_other_order
from reportgen.models.probing.probes import Probe
from reportgen.record.schema import ModelInfo
from reportgen.runtime.workers import Workers
from reportgen.settings import Settings
from reportgen.stats.estimates import deviation
from reportgen.subject.equation import Equation, Scorecard
from reportgen.subject.memory import Imprint, Memory, Recollection
from reportgen.subject.subject import Feature, Model, OwnImportance

_EVIDENCE_ROWS, _IMPORTANCE_ROWS = 2000, 10_000
Predictions = Sequence[Floats | None]
"""For each table."""


class Ready(NamedTuple):
    model: Model
    predictions: Predictions
    runner: Runner | None = None


@dataclass(frozen=True, eq=False)
class AuditData:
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
        return np.sort(np.concatenate([thinned(part, _EVIDENCE_ROWS // len(parts)) for part in parts]))


def ready_model(probe: Probe, data: AuditData, workers: Workers) -> Ready:
    model_name, encoder, target, some = probe.binding.name, probe.encoder, data.target, data.evidence()
    who, observed, names = f"The model {model_name!r}", target.values[0][some], tuple(probe.binding.specs)
    values = probe.caller.ask(some)
    _refuse_not_finite(probe.caller, values, some, 0)
    fitted, inputs = probe.binding.fitted, encoder(data.rows[0][some])
    classifies = fitted.task == "classification"
    evidence = Evidence(model_name, names, inputs, observed, classifies, bool(data.settings.features))
    refuse_other_order(fitted, evidence)
    fitted = fitted.reconcile(fitted, evidence) if fitted.reconcile else fitted
    fitted = fitted.points if fitted.points and declared_sign(model_name, data.settings) else fitted
    caller = replace(probe.caller, binding=replace(probe.binding, fitted=fitted))
    values = values if fitted is probe.binding.fitted else caller.ask(some)
    answer = Answer(who, values, observed, fitted.classes, probe.answer_names, classifies, objective=fitted.objective)
    if not (outputs := as_ranking(model_name, answer, fitted, target, data.settings)):
        _refuse_improbable(who, values, some, data.tables[0], target)
        outputs = map_outputs(answer, target, data.settings)

    runner = Runner(caller, outputs, data.features, workers)
    engine = runner.engine(data.rows[0], data.rows)
    predictions = [_predict_table(caller, engine.lenient(), part, target, outputs) for part in range(len(data.tables))]
    decisions = Decisions(declared_cutoff(fitted, outputs, data.settings.cutoff_of(model_name)))
    if target.task.info.has_classes and data.settings.cutoff_of(model_name) is None and not probe.instability:
        decisions = own_decisions(caller, target.task, outputs, predictions)

    notes = (*fitted.notes, *probe.binding.notes, *probe.notes, outputs.note, decisions.note, engine.engine.note)
    info = ModelInfo(
        label=model_name,
        family=fitted.family,
        steps=fitted.steps,
        parameters=fitted.parameters,
        features=tuple(data.features[column].name for column in encoder.features),
        only_ranks=bool(outputs.sign),
        sign=outputs.sign or 1,
        cutoff=decisions.cutoff,
        has_own_rule=bool(decisions.by_table),
        engine=engine.name,
        notes=tuple(filter(None, notes)),
        saved_under=fitted.saved_under,
        instability=probe.instability,
    )
    by_split = dict(zip(("test", "train"), decisions.by_table, strict=False))
    model = Model(info, encoder.features, engine, _own_importance(caller, outputs, data), probe.fitted_levels, by_split)
    model = replace(model, memory=_recollection(caller, data.features), equation=partial(_equation, caller, outputs))
    return Ready(model, predictions, runner)


def _equation(caller: Caller, outputs: OutputMap) -> Equation | Scorecard | None:
    """For the subject's rows, and by the report's classes."""
    stated = caller.binding.fitted.equation()
    if isinstance(stated, Equation) and stated.coefficients.shape[1] > 1:
        stated = stated.of_scores(outputs.classes)
    return stated and stated.after(caller.encoder)


def _recollection(caller: Caller, features: Sequence[Feature]) -> Recollection:
    fitted, encoder = caller.binding.fitted, caller.encoder
    numbers = {at: column for at, column in enumerate(encoder.columns) if features[column].kind == "numeric"}

    def statistics() -> list[Memory]:
        return [each._replace(place=numbers[each.place]) for each in fitted.memories() if each.place in numbers]

    def imprint(rows: Floats, trees: int) -> Imprint:
        with suppress(Exception):  # A user's subclass may prepare its rows in ways that the library's trees refuse.
            return fitted.imprint(encoder(rows), trees)
        return ()

    return Recollection(statistics, imprint, rebalancing_of(fitted.estimator))


def _predict_table(caller: Caller, engine: Engine, part: int, target: Target, outputs: OutputMap) -> Floats:
    every = np.arange(len(caller.rows[part]))
    try:
        predictions = engine.predict(caller.rows[part])
    except Exception as error:
        raise caller.failure(error, every, part) from error
    _refuse_not_finite(caller, predictions, every, part)
    if not outputs.sign:
        _refuse_improbable(f"The model {caller.binding.name!r}", predictions, every, caller.tables[part], target)
    return predictions


def ready_scores(model_name: str, given: Scores, data: AuditData) -> Ready:
    who, some = f"The model {model_name!r}, known by its scores,", data.evidence()
    scores = [read_scores(given.columns, table, required=table is data.tables[0]) for table in data.tables]
    assert scores[0] is not None
    answer = Answer(who, scores[0][some], data.target.values[0][some], names=given.names)
    if not (outputs := as_ranking(model_name, answer, None, data.target, data.settings)):
        for table, values in zip(data.tables, scores, strict=True):
            if values is not None:
                _refuse_improbable(who, values, np.arange(len(values)), table, data.target)
        outputs = map_outputs(answer, data.target, data.settings)
    info = ModelInfo(
        label=model_name,
        family="scores",
        only_ranks=bool(outputs.sign),
        sign=outputs.sign or 1,
        cutoff=declared_cutoff(None, outputs, data.settings.cutoff_of(model_name)),
        notes=(outputs.note,) if outputs.note else (),
    )
    return Ready(
        Model(info), [None if values is None else widened(outputs(values), outputs.known) for values in scores]
    )


def _refuse_not_finite(caller: Caller, values: Floats, rows: Ints, part: int) -> None:
    """`values` are the answers for those `rows` of one table."""
    if (wrong := ~np.isfinite(values).all(axis=1)).any():
        table = caller.tables[part]
        cause = caller.blame(rows[wrong][:1], part) or "Make it answer for that row, or remove the row."
        raise InputError(
            f"The model {caller.binding.name!r} gives no finite prediction for {count(int(wrong.sum()), 'row')} of "
            f"the {len(rows):,} tried, first for {table.place(rows[wrong.argmax()])} of {table.name}. {cause}"
        )


def _refuse_improbable(who: str, values: Floats, rows: Ints, table: Table, target: Target) -> None:
    if target.classes and (wrong := improbable(values)).any():
        raise InputError(
            f"{who} gives {listing(map(number, values[wrong.argmax()]))} for {table.place(rows[wrong.argmax()])} of "
            f"{table.name}, where probabilities are needed: from 0 to 1, and summing to 1 over the classes. "
            f"Convert them, or pass --task regression.{IF_RANKING * (values.shape[1] == 1)}"
        )


def _own_importance(caller: Caller, outputs: OutputMap, data: AuditData) -> OwnImportance | None:
    rows, weights = thinned(data.rows[0], _IMPORTANCE_ROWS), thinned(data.weights[0], _IMPORTANCE_ROWS)
    measure = caller.binding.fitted.importance
    if not measure or (own := measure(caller.encoder(rows), weights)) is None:
        return None
    sign = -1 if outputs.classes == (0,) else 1
    values = {place: sign * value if place in own.signed else value for place, value in own.values.items()}
    by_feature = {}
    for column in {caller.encoder.columns[place] for place in values}:
        places = [place for place in values if caller.encoder.columns[place] == column]
        by_feature[column] = sum(values[place] for place in places)
        if data.features[column].dummies and own.signed.issuperset(places):
            flags = np.column_stack([caller.encoder.writers[at](rows[:, column]) for at in places]).astype(float)
            by_feature[column] = _joint_coefficient(flags, [values[at] for at in places], weights)
    return OwnImportance(own.measure, by_feature)


def _joint_coefficient(flags: Floats, coefficients: Sequence[float], weights: Floats) -> float:
    """The standard deviation of the dummies' terms together, as behind an encoder. Signed ones would cancel."""
    shares = weights / weights.sum()
    spreads = deviation(flags, shares)
    return float(deviation(flags @ (coefficients / np.where(spreads > 0, spreads, 1)), shares))
