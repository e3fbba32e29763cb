"""How the models take inputs that are slightly off, missing or new, and whether they keep to declared directions.

noise          model, noise (its standard deviation, as a share of each feature's), and the effects
missing        model, feature, and the effects of that feature being missing from every row; the costliest features, of
               those in which the model accepts gaps
monotone       model, feature, direction, share (of individual curves that break it), worst (the largest move the wrong
               way), size (that move in standard deviations of the predictions)
unseen_levels  model, feature, levels, rows, share, examples; test rows with levels that the model was not fitted on

The effects are: lost (the share of the model's skill that goes, where skill is its gain over a constant in squared
error or Brier score; undefined without clear skill), low, high, moved (the mean absolute change in prediction) and
flipped (the share of rows that get another class; undefined for regression).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Engine
from reportgen.formatting import listing
from reportgen.record.tables import Tables
from reportgen.stats.estimates import Estimate, mean
from reportgen.subject.grids import grid
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.topics.analysis import notes, samples

NOISES = (0.01, 0.05, 0.2)
EFFECTS = ["lost", "low", "high", "moved", "flipped"]
FEWEST_VALUES = 11
"""A column with fewer distinct values is a count or a code, to which small errors do not happen."""
KEPT = 10
ROUNDING = 1e-5


class Baseline:
    """One model on the sampled rows as they are."""

    def __init__(self, subject: Subject, model: Model, sample: Sample) -> None:
        self._subject, self._model, self._sample = subject, model, sample
        self._predictions = subject.test.predictions[model.label][sample.indices]
        self._loss = self._squared_error(self._predictions)
        self._skill = self._squared_error(subject.task.constant(sample.target, sample.weights)) - self._loss
        self._has_skill = subject.resampler.interval(self._skill).low > 0

    def effects(self, changed: Floats) -> tuple[float, ...]:
        task, weights, cutoff = self._subject.task, self._sample.weights, self._model.info.cutoff
        lost, flipped = (np.nan,) * 3, np.nan
        if self._has_skill:
            lost = self._subject.resampler.interval((self._squared_error(changed) - self._loss) / self._skill)
        if task.info.has_classes:
            flipped = np.average(
                task.decisions(changed, cutoff) != task.decisions(self._predictions, cutoff), weights=weights
            )
        return *lost, np.average(np.abs(changed - self._predictions).max(axis=1), weights=weights), flipped

    def _squared_error(self, predictions: Floats) -> Estimate:
        errors = ((self._subject.task.observed(self._sample.target) - predictions) ** 2).sum(axis=1)
        return self._subject.resampler.pool(mean(errors, self._sample.weights), self._sample.indices)


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    engines, sizes = subject.engines(), subject.settings.sizes
    sample, few = subject.sample(sizes.importance_rows, rng), subject.sample(sizes.profile_rows, rng)
    noisy = _with_noise(subject, sample.rows, rng)
    noise, missing, monotone, unseen, refusing = [], [], [], [], []
    for model in subject.models:
        if (engine := engines.get(model.label)) is None:
            continue
        baseline = Baseline(subject, model, sample)
        if any(
            (noisy[-1][:, column] != sample.rows[:, column])[~np.isnan(sample.rows[:, column])].any()
            for column in model.columns
        ):
            answers = np.split(engine.predict(np.concatenate(noisy)), len(NOISES))
            noise += [(model.label, size, *baseline.effects(each)) for size, each in zip(NOISES, answers, strict=True)]
        gaps = _without_each(subject, model, engine, few)
        missing += [(model.label, *row) for row in gaps]
        refusing += [] if gaps else [model.label]
        monotone += [(model.label, *row) for row in _directions(subject, model, engine, few)]
        unseen += [(model.label, *row) for row in _unseen_levels(subject, model)]

    left_out = [f"Missing values were not tried on {listing(refusing)}, which cannot take them."] if refusing else []
    if not noise:
        left_out.append("No feature is a measurement to which noise could be added.")
    return {
        "noise": pd.DataFrame(noise, columns=["model", "noise", *EFFECTS]),
        "missing": pd.DataFrame(missing, columns=["model", "feature", *EFFECTS]),
        "monotone": pd.DataFrame(monotone, columns=["model", "feature", "direction", "share", "worst", "size"]),
        "unseen_levels": pd.DataFrame(unseen, columns=["model", "feature", "levels", "rows", "share", "examples"]),
        "samples": samples("robustness", ("noise", len(sample)), ("missing values and directions", len(few))),
        "notes": notes("robustness", left_out),
    }


def _with_noise(subject: Subject, rows: Floats, rng: np.random.Generator) -> list[Floats]:
    """The rows at each size of noise. Values stay within the column's range, and whole where it is."""
    noisy = [rows.copy() for _ in NOISES]
    for column, feature in enumerate(subject.features):
        distribution = subject.distribution(column)
        if feature.kind != "numeric" or len(distribution.distinct) < FEWEST_VALUES:
            continue
        least, low, high, most = distribution.quantiles([0, 0.16, 0.84, 1])
        # The spread comes from quantiles, so that a few outliers do not swell the noise in all other rows.
        errors, rounding = rng.standard_normal(len(rows)) * (high - low) / 2, rng.random(len(rows))
        for size, each in zip(NOISES, noisy, strict=True):
            values = rows[:, column] + size * errors
            values = np.floor(values + rounding) if feature.whole else values
            each[:, column] = np.clip(values, np.fmin(least, rows[:, column]), np.fmax(most, rows[:, column]))
    return noisy


def _without_each(subject: Subject, model: Model, engine: Engine, sample: Sample) -> list[tuple[Any, ...]]:
    columns = _taking_gaps(engine, sample.rows[:2], model.columns)
    answers = engine.vary(sample.rows, [Change((column,), np.full((1, 1), np.nan)) for column in columns])
    changed = {column: answer[:, 0] for column, answer in zip(columns, answers, strict=True)}
    observed = subject.task.observed(sample.target)
    costliest = sorted(changed, key=lambda column: -sample.weights @ ((observed - changed[column]) ** 2).sum(axis=1))
    baseline = Baseline(subject, model, sample)
    return [(subject.features[column].name, *baseline.effects(changed[column])) for column in costliest[:KEPT]]


def _taking_gaps(engine: Engine, rows: Floats, columns: tuple[int, ...]) -> list[int]:
    """Only trying tells, since any step of a pipeline may refuse a gap in its own way."""

    def takes(tried: tuple[int, ...]) -> bool:
        gappy = rows.copy()
        gappy[:, tried] = np.nan
        try:
            return bool(np.isfinite(engine.predict(gappy)).all())
        except Exception:
            return False

    return list(columns) if takes(columns) else [column for column in columns if takes((column,))]


def _directions(subject: Subject, model: Model, engine: Engine, sample: Sample) -> Iterator[tuple[Any, ...]]:
    """With many classes, a direction is that of the favourable class's probability, or else the last class's."""
    output = subject.favourable if subject.task.labels and subject.favourable is not None else -1
    spread = subject.test.predictions[model.label][sample.indices, output].std() or 1.0
    for name, declared in subject.settings.monotone.items():
        column, rises = subject.column(name), declared in ("increasing", 1)
        points = np.sort(grid(subject, column, subject.settings.sizes.grid_values, missing=False))
        points = points[~np.isnan(points)]
        if column not in model.columns or not len(points):
            continue
        curves = next(engine.vary(sample.rows, [Change((column,), points[:, None])]))[..., output] * (
            1 if rises else -1
        )
        setback = (np.maximum.accumulate(curves, axis=1) - curves).max(axis=1)
        setback[setback <= ROUNDING * spread] = 0
        share = np.average(setback > 0, weights=sample.weights)
        yield name, "increasing" if rises else "decreasing", share, setback.max(), setback.max() / spread


def _unseen_levels(subject: Subject, model: Model) -> Iterator[tuple[Any, ...]]:
    test = subject.test
    for column, fitted in sorted(model.fitted_levels.items()):
        feature, values = subject.features[column], test.rows[:, column]
        is_new = ~np.isnan(values) & ~np.isin(values, list(fitted))
        codes, rows = np.unique(values[is_new].astype(int), return_counts=True)
        named = [feature.levels[code] for code in codes[np.argsort(-rows, kind="stable")] if code in feature.named]
        yield feature.name, len(codes), rows.sum(), test.weights[is_new].sum() / test.weights.sum(), listing(named[:3])
