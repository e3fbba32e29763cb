"""The cases to explain, their what-if curves, and their attributions by three methods."""

from itertools import product

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Change
from reportgen.errors import NotApplicable
from reportgen.formatting import count
from reportgen.record.schema import DETAILED, OTHERS
from reportgen.record.tables import Frames, Note, Sampled, TableBuilder, Tables, declared_in
from reportgen.subject.grids import typical_row
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import notes, samples
from reportgen.topics.cases import tables
from reportgen.topics.cases.break_down import break_down
from reportgen.topics.cases.reasons import MOST_REASONS
from reportgen.topics.cases.surrogate import Neighbourhood
from reportgen.topics.effects import explained_by_scale
from reportgen.topics.importance.leading import players_of, ranked_grids, varying
from reportgen.topics.shapley.compute import explain

Cases = dict[int | str, Floats]
COMPOSITES = {"low": 0.1, "typical": 0.5, "high": 0.9}
FEWEST_IN_COMPOSITE = 9


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    subject.require_engines()
    real: Cases = {int(subject.test.positions[at]): subject.test.rows[at] for at in subject.cases}
    explainer = Explainer(subject, real or _composites(subject), players_of(subject, earlier))
    sample = subject.sample(subject.settings.sizes.break_down_rows, rng)
    # On the break-down's own rows, the methods set out from one mean and differ only where they truly disagree.
    background = subject.sample(subject.settings.background, rng) if subject.settings.background else sample
    explainer.shapley(background, rng)
    explainer.summary({"break_down_start": sample, "shapley_start": background}, explainer.surrogates(sample, rng))
    explainer.values()
    explainer.what_if(varying(subject, earlier)[:DETAILED])
    explainer.break_downs(sample)
    minor = len(explainer.players.get(OTHERS, ()))
    remarks = [f"The {count(minor, 'least important feature')} are credited as one."] if minor > 1 else []
    used = samples("cases", ("break-down", len(sample)), ("the Shapley background", len(background)))
    return {row: table.frame() for row, table in explainer.out.items()} | {Sampled: used, Note: notes("cases", remarks)}


def _composites(subject: Subject) -> Cases:
    """Rows that belong to nobody: the typical values of the rows around a percentile of the mean prediction."""
    overview = subject.overview
    # One row for each id, or a person with many rows would be the median of every feature.
    _, first = np.unique(subject.test.units[overview.indices], return_index=True)
    if len(first) < FEWEST_IN_COMPOSITE:
        raise NotApplicable(f"Needs {FEWEST_IN_COMPOSITE} rows or ids to blend into composites; name rows with --case.")
    # With many classes, "the prediction" is the probability of the commonest.
    output = (subject.test.weights @ subject.task.observed(subject.test.target)).argmax()
    scores = sum(
        subject.test.own_predictions[model][overview.indices, output] for model in explained_by_scale(subject)[0]
    )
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


class Explainer:
    """Each method adds its rows, for all the cases and models, to the tables in `out`."""

    def __init__(self, subject: Subject, cases: Cases, players: dict[str, tuple[int, ...]]) -> None:
        self.subject, self.players, self.cases, self.rows = subject, players, list(cases), np.array([*cases.values()])
        self.columns = [subject.column(name) for name in players if name != OTHERS]
        self.out = {row: TableBuilder(row, subject.task.labels) for row in declared_in(tables)}

    def summary(self, starts: dict[str, Sample], r2: dict[str, Floats]) -> None:
        task, test, real = self.subject.task, self.subject.test, list(self.subject.cases)
        observed = task.observed(test.target[real]) if real else np.full((len(self.cases), task.outputs), np.nan)
        for model, engine in self.subject.engines().items():
            scores = test.own_predictions[model]
            facts = {name: np.average(scores[each.indices], 0, each.weights) for name, each in starts.items()}
            facts |= {"prediction": engine.predict(self.rows), "observed": observed, "surrogate_r2": r2[model]}
            self.out[tables.Case].add_outputs(facts, model=model, case=self.cases)

    def shapley(self, background: Sample, rng: np.random.Generator) -> None:
        for model, found in explain(self.subject, self.rows, background, list(self.players.values()), rng).items():
            for case, values, errors in zip(self.cases, *found, strict=True):
                where = {"model": model, "case": case, "feature": list(self.players)}
                self.out[tables.CaseShapley].add_outputs({"contribution": values, "error": errors}, **where)
                self._reasons(model, case, values, errors)

    def _reasons(self, model: str, case: int | str, values: Floats, errors: Floats) -> None:
        """A sampled value that could be of the other sign is no reason."""
        info, favourable = self.subject.task.info, self.subject.favourable
        if not self.subject.cases or not info.has_classes or (info.outputs and favourable is None):
            return
        sign = next(each.info.sign for each in self.subject.models if each.label == model)
        output, names = favourable if info.outputs else 0, np.array(list(self.players), dtype=object)
        against = values[:, output] * (-1 if info.outputs or favourable == 1 else 1) * sign
        order = np.argsort(-against, kind="stable")
        kept = order[((against > 2 * np.nan_to_num(errors[:, output])) & (names != OTHERS))[order]][:MOST_REASONS]
        self.out[tables.Reason].add(model=model, case=case, feature=names[kept], against=against[kept])

    def surrogates(self, sample: Sample, rng: np.random.Generator) -> dict[str, Floats]:
        """Returns each model's R² at each case."""
        names, r2 = [name for name in self.players if name != OTHERS], {}
        around = [Neighbourhood(self.subject, sample, row, self.columns, rng) for row in self.rows]
        change = Change(tuple(self.columns), np.stack([each.values for each in around]))
        for model, engine in self.subject.engines().items():
            predictions = next(engine.vary(self.rows, [change]))
            fits = [each.fit(predicted) for each, predicted in zip(around, predictions, strict=True)]
            for case, (terms, _) in zip(self.cases, fits, strict=True):
                self.out[tables.SurrogateTerm].add_outputs(
                    {"contribution": terms}, model=model, case=case, feature=names
                )
            r2[model] = np.array([fit.r2 for fit in fits])
        return r2

    def values(self) -> None:
        for (case, row), column in product(zip(self.cases, self.rows, strict=True), self.columns):
            feature, value = self.subject.features[column], row[[column]]
            cells = feature.cells(value) | {"quantile": self._quantiles(column, value)}
            if self.subject.cases and feature.is_categorical and not feature.is_secret and not np.isnan(value[0]):
                cells["level"] = feature.levels[int(value[0])]  # The user asked for this row, rare levels and all.
            self.out[tables.CaseValue].add(case=case, feature=feature.name, **cells)

    def _quantiles(self, column: int, values: Floats) -> Floats:
        if self.subject.features[column].is_categorical:
            return np.full(len(values), np.nan)
        return np.where(np.isnan(values), np.nan, self.subject.distribution(column).percentile_rank(values).round(4))

    def what_if(self, columns: list[int]) -> None:
        grids = {column: points for column, points in ranked_grids(self.subject, columns).items() if len(points)}
        changes = [Change((column,), points[:, None]) for column, points in grids.items()]
        for model, engine in self.subject.engines().items():
            unchanged, *answers = engine.vary(self.rows, [Change((0,), self.rows[:, None, :1]), *changes])
            for (column, points), answer in zip(grids.items(), answers, strict=True):
                feature, distances = self.subject.features[column], np.abs(answer - unchanged).mean(axis=1)
                where, cells = {"model": model, "feature": feature.name}, feature.cells(points)
                self.out[tables.Oscillation].add_outputs({"oscillation": distances}, case=self.cases, **where)
                for case, curve in zip(self.cases, answer, strict=True):
                    self.out[tables.WhatIfPoint].add_outputs({"prediction": curve}, case=case, **where, **cells)
        for column, points in grids.items():
            if not (feature := self.subject.features[column]).is_categorical:
                quantiles = self._quantiles(column, points)
                self.out[tables.WhatIfQuantile].add(feature=feature.name, value=points, quantile=quantiles)

    def break_downs(self, sample: Sample) -> None:
        for model, engine in self.subject.engines().items():
            for case, walks in zip(self.cases, break_down(engine, sample, self.rows, self.players), strict=True):
                for row, (steps, running) in zip((tables.BreakDownStep, tables.InteractionStep), walks, strict=True):
                    first, second = np.array([(*step, None)[:2] for step in steps], dtype=object).T
                    where = {"step": np.arange(1, len(running)), "feature": first, "other": second}
                    found = {"contribution": np.diff(running, axis=0), "cumulative": running[1:]}
                    self.out[row].add_outputs(found, model=model, case=case, **where)
