"""Outcomes against predictions, bin by bin and as one line."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Floats
from reportgen.record.tables import Frames, Sampled, Tables, frame_of
from reportgen.stats.estimates import Estimate
from reportgen.stats.significance import independent_rows
from reportgen.subject.grids import prediction_bins
from reportgen.subject.subject import Model, Subject
from reportgen.topics.analysis import samples
from reportgen.topics.calibration.tables import IDEAL, CalibrationTerm, LevelBin, ReliabilityBin
from reportgen.topics.costs import recalibrating
from reportgen.topics.level import Level, judges_totals


class Output(NamedTuple):
    """One output of one model, on the rows of the overview."""

    model: str
    label: str | None
    observed: Floats
    predicted: Floats


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    overview, observed = subject.overview, subject.task.observed(subject.overview.target)
    outputs = [
        Output(model.label, label, observed[:, at], subject.test.predictions[model.label][overview.indices, at])
        for model in subject.require_valued()
        for at, label in enumerate(subject.task.info.outputs or [None])
    ]
    terms = [row for each in outputs for row in _terms(subject, each)]
    levels: list[CalibrationTerm] = []
    if level := Level.of(subject.task.info):
        levels = [row for pair in zip(subject.valued, outputs, strict=True) for row in _levels(subject, level, *pair)]
    significance = subject.settings.limits.significance
    clear = {row.model for row in (*terms, *levels) if row.p_value < significance}
    costs = {model.label: _cost(subject, model) for model in subject.valued if model.label in clear}
    terms, levels = ([replace(row, cost=costs.get(row.model, np.nan)) for row in rows] for rows in (terms, levels))
    return {
        ReliabilityBin: frame_of(ReliabilityBin, (row for each in outputs for row in _reliability(subject, each))),
        CalibrationTerm: frame_of(CalibrationTerm, terms + [row for row in levels if type(row) is CalibrationTerm]),
        **({LevelBin: frame_of(LevelBin, (row for row in levels if type(row) is LevelBin))} if levels else {}),
        Sampled: samples("calibration", ("the fit", len(overview))),
    }


def _cost(subject: Subject, model: Model) -> float:
    return recalibrating(subject, model, np.ones(len(subject.overview), dtype=bool)).value


def _reliability(subject: Subject, output: Output) -> Iterator[ReliabilityBin]:
    overview, (model, label, observed, predicted) = subject.overview, output
    bins = prediction_bins(subject, predicted)
    for at, (centre, share) in enumerate(zip(bins.cells["value"], bins.cells["share"], strict=True)):
        rows = np.flatnonzero(bins.index == at)
        estimate = subject.task.mean_outcome(observed[rows], predicted[rows], overview.weights[rows])
        mean, low, high = subject.resampler.summarise(estimate, overview.indices[rows])
        yield ReliabilityBin(
            model=model, label=label, predicted=centre, observed=mean, low=low, high=high, rows=len(rows), share=share
        )


def _terms(subject: Subject, output: Output) -> Iterator[CalibrationTerm]:
    overview, resampler, (model, label, observed, predicted) = subject.overview, subject.resampler, output
    slope, intercept, unit, _ = subject.task.recalibration(observed, predicted, overview.weights)
    tests = 2 * len(subject.valued) * subject.task.outputs
    # Skewed errors make a standard error much less sure than the number of rows suggests.
    dof = independent_rows(overview.weights, subject.test.units[overview.indices]) / 4
    for term, estimate, scale in (("slope", slope, 1), ("intercept", intercept, unit or np.nan)):
        if estimate is None:
            continue
        pooled = resampler.pool(estimate, overview.indices)
        p = resampler.p_value(pooled, IDEAL[term], tests, dof)
        interval = resampler.interval(pooled)._asdict()
        error = _error(subject, output, term, estimate) if p < subject.settings.limits.significance else np.nan
        found = {"size": pooled.value / scale, "p_value": p, "error": error, "cost": np.nan}
        yield CalibrationTerm(model=model, label=label, term=term, **found, **interval)


def _error(subject: Subject, output: Output, term: str, estimate: Estimate) -> float:
    """Without the worst row, since one confident mistake can set the slope of a model that is nearly always right."""
    worst = np.argmax(estimate.influence * np.sign(estimate.value - IDEAL[term]))
    observed, predicted, weights = (
        np.delete(each, worst) for each in (output.observed, output.predicted, subject.overview.weights)
    )
    slope, _, _, scale = subject.task.recalibration(observed, predicted, weights)
    before, after = predicted, subject.task.corrected(observed, predicted, weights, 1)
    if term == "slope":
        if slope is None or np.isnan(slope.value):
            return 0.0
        before, after = after, subject.task.corrected(observed, predicted, weights, slope.value)
    return float(np.average(np.abs(after - before), weights=weights) / (scale or np.inf))


def _levels(subject: Subject, level: Level, model: Model, output: Output) -> Iterator[CalibrationTerm]:
    """On all test rows, and then in each bin."""
    overview, resampler, task = subject.overview, subject.resampler, subject.task
    # Without an event, the rows do not show how far chance reaches.
    has_spread = np.ptp(subject.test.target) > 0 or not judges_totals(task.info)

    def judged(pooled: list[Estimate], precisions: list[float]) -> Iterator[dict[str, Any]]:
        p_values = level.p_values(resampler, pooled, precisions, 2 * len(subject.valued) * len(pooled))
        for each, p in zip(pooled, p_values, strict=True):
            size = level.factor(each.value) if has_spread else np.nan
            found = {"size": size, "p_value": p, "error": np.nan, "cost": np.nan, **resampler.interval(each)._asdict()}
            yield {"model": model.label, "term": level.name, **found}

    whole = next(judged([subject.estimates[model.label][level.name]], [1.0]))
    if not (has_spread or subject.test.target.any() or np.isnan(p := _chance_of_no_event(subject, model))):
        whole |= {"size": level.factor(whole["value"]), "p_value": min(2 * len(subject.valued) * p, 1)}
    yield CalibrationTerm(**whole)
    bins, pooled, precisions = prediction_bins(subject, output.predicted), [], []
    for at in range(len(bins)):
        rows = overview.indices[bins.index == at]
        scored = replace(subject.test.scored(model, rows), weights=overview.weights[bins.index == at])
        pooled.append(resampler.pool(task.metrics[level.name](scored), rows))
        precisions.append(task.level_precision(scored, subject.test.units[rows]))
    for found, centre, share in zip(judged(pooled, precisions), bins.cells["value"], bins.cells["share"], strict=True):
        yield LevelBin(**found, predicted=centre, share=share)


def _chance_of_no_event(subject: Subject, model: Model) -> float:
    """If the number of events varied twice as much as Poisson's. NaN where nothing tells how large an event is."""
    rows, train = subject.test.scored(model), subject.train
    if train is not None and train.target.any():
        size = float(train.weights @ train.target) / len(np.unique(train.units[train.target > 0]))
    else:
        size = np.nan if subject.settings.weight else subject.task.event_size(rows)
    return float(0.5 ** (rows.weights @ rows.predictions[:, 0] / size))
