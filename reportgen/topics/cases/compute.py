"""The cases to explain, their what-if curves, and their attributions by three methods."""

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.engines.base import Change
from reportgen.errors import NotApplicable
from reportgen.formatting import count
from reportgen.record.schema import DETAILED, OTHERS
from reportgen.record.tables import Frames, Note, Sampled, TableBuilder, Tables
from reportgen.subject.grids import typical_row
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import notes, samples
from reportgen.topics.cases.break_down import break_down
from reportgen.topics.cases.surrogate import Neighbourhood
from reportgen.topics.cases.tables import (
    BreakDownStep,
    Case,
    CaseShapley,
    CaseValue,
    InteractionStep,
    Oscillation,
    SurrogateTerm,
    WhatIfPoint,
    WhatIfQuantile,
)
from reportgen.topics.importance.leading import players_of, ranked_grids, varying
from reportgen.topics.shapley.compute import explain

Cases = dict[int | str, Floats]
COMPOSITES = {"low": 0.1, "typical": 0.5, "high": 0.9}
FEWEST_IN_COMPOSITE = 9


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    subject.require_engines()
    real: Cases = {int(subject.test.positions[at]): subject.test.rows[at] for at in subject.cases}
    cases, players = real or _composites(subject), players_of(subject, earlier)
    columns = [subject.column(name) for name in players if name != OTHERS]
    sample = subject.sample(subject.settings.sizes.break_down_rows, rng)
    # On the break-down's own rows, the methods set out from one mean and differ only where they truly disagree.
    background = subject.sample(subject.settings.background, rng) if subject.settings.background else sample
    shapley = _shapley(subject, cases, background, players, rng)
    surrogate, fits = _surrogates(subject, cases, sample, columns, rng)
    minor = len(players.get(OTHERS, ()))
    remarks = [f"The {count(minor, 'least important feature')} are credited as one."] if minor > 1 else []
    return {
        Case: _summary(subject, cases, {"break_down_start": sample, "shapley_start": background}, fits),
        CaseValue: _case_values(subject, cases, columns),
        **_what_if(subject, cases, varying(subject, earlier)[:DETAILED]),
        **_break_downs(subject, sample, cases, players),
        CaseShapley: shapley,
        SurrogateTerm: surrogate,
        Sampled: samples("cases", ("break-down", len(sample)), ("the Shapley background", len(background))),
        Note: notes("cases", remarks),
    }


def _summary(subject: Subject, cases: Cases, starts: dict[str, Sample], fits: dict[str, Floats]) -> pd.DataFrame:
    table = TableBuilder(Case, subject.task.labels)
    unknown = np.full((len(cases), subject.task.outputs), np.nan)
    observed = subject.task.observed(subject.test.target[list(subject.cases)]) if subject.cases else unknown
    for model, engine in subject.engines().items():
        real = subject.test.predictions[model]
        means = {name: np.average(real[each.indices], axis=0, weights=each.weights) for name, each in starts.items()}
        facts = {"prediction": engine.predict(np.array(list(cases.values()))), "surrogate_r2": fits[model]}
        table.add_outputs({**facts, "observed": observed, **means}, model=model, case=list(cases))
    return table.frame()


def _shapley(
    subject: Subject, cases: Cases, background: Sample, players: dict[str, tuple[int, ...]], rng: np.random.Generator
) -> pd.DataFrame:
    table = TableBuilder(CaseShapley, subject.task.labels)
    by_model = explain(subject, np.array(list(cases.values())), background, list(players.values()), rng)
    for model, (values, errors) in by_model.items():
        for at, case in enumerate(cases):
            found = {"contribution": values[at], "error": np.zeros_like(values[at]) if errors is None else errors[at]}
            table.add_outputs(found, model=model, case=case, feature=list(players))
    return table.frame()


def _surrogates(
    subject: Subject, cases: Cases, sample: Sample, columns: list[int], rng: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """The contributions, and for each model the fit at each case."""
    table, r2 = TableBuilder(SurrogateTerm, subject.task.labels), {}
    names = [subject.features[column].name for column in columns]
    around = [Neighbourhood(subject, sample, row, columns, rng) for row in cases.values()]
    for model, engine in subject.engines().items():
        predictions = np.split(engine.predict(np.concatenate([each.rows for each in around])), len(around))
        fits = [each.fit(predicted) for each, predicted in zip(around, predictions, strict=True)]
        for case, fit in zip(cases, fits, strict=True):
            table.add_outputs({"contribution": fit.contributions}, model=model, case=case, feature=names)
        r2[model] = np.array([fit.r2 for fit in fits])
    return table.frame(), r2


def _composites(subject: Subject) -> Cases:
    """Rows that belong to nobody: the typical values of the rows around a percentile of the mean prediction."""
    overview = subject.overview
    # One row for each id, or a person with many rows would be the median of every feature.
    _, first = np.unique(subject.test.units[overview.indices], return_index=True)
    if len(first) < FEWEST_IN_COMPOSITE:
        raise NotApplicable(f"Needs {FEWEST_IN_COMPOSITE} rows or ids to blend into composites; name rows with --case.")
    # With many classes, "the prediction" is the probability of the commonest.
    output = (subject.test.weights @ subject.task.observed(subject.test.target)).argmax()
    scores = sum(subject.test.predictions[model][overview.indices, output] for model in subject.engines())
    order = first[np.argsort(np.asarray(scores)[first], kind="stable")]
    weights = overview.weights[order]
    ranks = (weights.cumsum() - weights / 2) / weights.sum()
    cases: Cases = {}
    for name, percentile in COMPOSITES.items():
        distance = np.abs(ranks - percentile)
        near = order[distance <= max(0.025, np.sort(distance)[FEWEST_IN_COMPOSITE - 1])]
        rows, alike = overview.rows[near], np.ones(len(near))  # One heavy row would win every weighted median.
        cases[name] = typical_row(subject, rows, alike)
    return cases


def _case_values(subject: Subject, cases: Cases, columns: list[int]) -> pd.DataFrame:
    table = TableBuilder(CaseValue)
    for case, row in cases.items():
        for column in columns:
            feature, value = subject.features[column], row[[column]]
            cells = feature.cells(value)
            if subject.cases and feature.is_categorical and not feature.identifier and not np.isnan(value[0]):
                cells["level"] = feature.levels[int(value[0])]  # The user asked for this row, rare levels and all.
            table.add(case=case, feature=feature.name, quantile=_quantiles(subject, column, value), **cells)
    return table.frame()


def _quantiles(subject: Subject, column: int, values: Floats) -> Floats:
    if subject.features[column].is_categorical:
        return np.full(len(values), np.nan)
    return np.where(np.isnan(values), np.nan, subject.distribution(column).percentile_rank(values).round(4))


def _what_if(subject: Subject, cases: Cases, columns: list[int]) -> Frames:
    grids = {column: points for column, points in ranked_grids(subject, columns).items() if len(points)}
    rows = np.array(list(cases.values()))
    curves = TableBuilder(WhatIfPoint, subject.task.labels)
    oscillations = TableBuilder(Oscillation, subject.task.labels)
    for model, engine in subject.engines().items():
        changes = [Change((column,), points[:, None]) for column, points in grids.items()]
        unchanged, *answers = engine.vary(rows, [Change((0,), rows[:, None, :1]), *changes])
        for (column, points), answer in zip(grids.items(), answers, strict=True):
            feature = subject.features[column]
            where = {"model": model, "feature": feature.name}
            distances = np.abs(answer - unchanged).mean(axis=1)
            oscillations.add_outputs({"oscillation": distances}, case=list(cases), **where)
            for case, curve in zip(cases, answer, strict=True):
                curves.add_outputs({"prediction": curve}, case=case, **where, **feature.cells(points))
    quantiles = TableBuilder(WhatIfQuantile)
    for column, points in grids.items():
        if not (feature := subject.features[column]).is_categorical:
            quantiles.add(feature=feature.name, value=points, quantile=_quantiles(subject, column, points))
    return {WhatIfPoint: curves.frame(), WhatIfQuantile: quantiles.frame(), Oscillation: oscillations.frame()}


def _break_downs(subject: Subject, sample: Sample, cases: Cases, players: dict[str, tuple[int, ...]]) -> Frames:
    plain = TableBuilder(BreakDownStep, subject.task.labels)
    paired = TableBuilder(InteractionStep, subject.task.labels)
    for model, engine in subject.engines().items():
        for case, walks in zip(cases, break_down(engine, sample, np.array(list(cases.values())), players), strict=True):
            for table, (features, running) in zip((plain, paired), walks, strict=True):
                table.add_outputs(
                    {"contribution": np.diff(running, axis=0), "cumulative": running[1:]},
                    model=model,
                    case=case,
                    step=np.arange(1, len(features) + 1),
                    feature=[step[0] for step in features],
                    other=np.array([step[1] if step[1:] else None for step in features], dtype=object),
                )
    return {BreakDownStep: plain.frame(), InteractionStep: paired.frame()}
