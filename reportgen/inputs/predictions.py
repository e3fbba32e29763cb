"""A model that has answered, made ready for the analyses: its engine, its predictions and what is said of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines import choose_engine
from reportgen.engines.base import Predictor
from reportgen.engines.workers import Workers
from reportgen.errors import InputError
from reportgen.formatting import count, listing, number
from reportgen.inputs.answers import EVIDENCE_ROWS, Answer, OutputMap, improbable, map_outputs
from reportgen.inputs.models.contradictions import Evidence, reconciled
from reportgen.inputs.probes import Probe, as_matrix, failure
from reportgen.inputs.scores import Scores, read_scores
from reportgen.inputs.tables.table import Table
from reportgen.inputs.target import Target
from reportgen.record import ModelInfo
from reportgen.settings import Settings
from reportgen.subject import Feature, Model, OwnImportance

Predictions = list[Floats | None]
"""For each table."""


@dataclass(frozen=True, eq=False)
class Call:
    """From a model's input to predictions on the report's scale."""

    predict: Callable[[Any], Any]
    outputs: OutputMap

    def __call__(self, rows: Any) -> Floats:
        return self.outputs(as_matrix(self.predict(rows), len(rows)))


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
    binding, fitted, feed = probe.binding, probe.binding.fitted, probe.feed
    who, some = f"The model {binding.label!r}", ground.evidence()
    inputs, observed = feed(ground.rows[0][some]), ground.target.values[0][some]
    fitted = reconciled(
        fitted, Evidence(binding.label, list(binding.needs), inputs, observed, bool(ground.settings.features))
    )
    try:
        values = as_matrix(fitted.predict(feed(ground.rows[0][some])), len(some))
    except Exception as error:
        raise failure(binding, error) from error
    _refuse_unusable(who, values, some, ground.tables[0], ground.target)
    answer = Answer(
        who, values, ground.target.values[0][some], fitted.classes, probe.answer_names, fitted.task == "classification"
    )
    outputs = map_outputs(answer, ground.target, ground.settings)
    levels = tuple(len(feature.levels) for feature in ground.features)
    call = Call(fitted.predict, outputs)
    predictor = Predictor(binding.label, fitted.estimator, feed.columns, levels, feed, call, outputs.classes)
    engine = choose_engine(predictor, ground.rows[0], workers)
    predictions: Predictions = []
    for table, rows in zip(ground.tables, ground.rows, strict=True):
        try:
            predictions.append(scores := engine.predict(rows))
        except Exception as error:
            raise failure(binding, error, table) from error
        _refuse_unusable(who, scores, np.arange(len(rows)), table, ground.target)
    info = ModelInfo(
        label=binding.label,
        family=fitted.family,
        steps=fitted.steps,
        parameters=fitted.parameters,
        features=tuple(binding.needs),
        cutoff=_cutoff(probe, outputs, ground.settings),
        engine=engine.name,
        notes=tuple(filter(None, (*fitted.notes, *binding.notes, *probe.notes, outputs.note, engine.note))),
        saved_under=fitted.saved_under,
        instability=probe.instability,
    )
    return Model(info, feed.columns, engine, _own_importance(probe, outputs, ground), probe.fitted_levels), predictions


def ready_scores(label: str, given: Scores, ground: Ground) -> tuple[Model, Predictions]:
    who, some = f"The model {label!r}, known by its scores,", ground.evidence()
    scores = [read_scores(given.columns, table, required=table is ground.tables[0]) for table in ground.tables]
    assert scores[0] is not None
    for table, values in zip(ground.tables, scores, strict=True):
        if values is not None:
            _refuse_unusable(who, values, np.arange(len(values)), table, ground.target)
    answer = Answer(who, scores[0][some], ground.target.values[0][some], names=given.names)
    outputs = map_outputs(answer, ground.target, ground.settings)
    info = ModelInfo(
        label=label,
        family="scores",
        cutoff=_cutoff(None, outputs, ground.settings),
        notes=(outputs.note,) if outputs.note else (),
    )
    return Model(info), [None if values is None else outputs(values) for values in scores]


def _refuse_unusable(who: str, values: Floats, rows: Ints, table: Table, target: Target) -> None:
    """`values` are the answers for those `rows` of the table."""
    if (wrong := ~np.isfinite(values).all(axis=1)).any():
        raise InputError(
            f"{who} gives no finite prediction for {count(int(wrong.sum()), 'row')} of the {len(rows):,} tried, first "
            f"for {table.place(rows[wrong.argmax()])} of {table.name}. Make it handle that row's gaps or levels."
        )
    if target.classes and (wrong := improbable(values)).any():
        raise InputError(
            f"{who} gives {listing(map(number, values[wrong.argmax()]))} for {table.place(rows[wrong.argmax()])} of "
            f"{table.name}, where probabilities are needed: from 0 to 1, and summing to 1 over the classes. "
            "Convert them, or pass --task regression."
        )


def _cutoff(probe: Probe | None, outputs: OutputMap, settings: Settings) -> float | None:
    if len(outputs.classes) != 1:
        return None
    own = probe.binding.fitted.threshold if probe else None
    if settings.cutoff is not None or own is None:
        return 0.5 if settings.cutoff is None else settings.cutoff
    if own.place == outputs.classes[0] or own.probability == 0.5:
        return own.probability
    return min(1.0, float(np.nextafter(1 - own.probability, 2)))  # At the threshold itself it chooses the other class.


def _own_importance(probe: Probe, outputs: OutputMap, ground: Ground) -> OwnImportance | None:
    measure, every = probe.binding.fitted.importance, slice(None, None, -(-len(ground.rows[0]) // 10_000))
    own = measure(probe.feed(ground.rows[0][every]), ground.weights[0][every]) if measure else None
    if own is None:
        return None
    sign = -1 if outputs.classes == (0,) else 1
    values = {place: sign * value if place in own.signed else value for place, value in own.values.items()}
    return OwnImportance(own.measure, {probe.feed.columns[place]: value for place, value in values.items()})
