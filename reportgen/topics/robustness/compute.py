"""Predictions under noise, with a feature missing, and along each declared direction."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Engine
from reportgen.formatting import listing
from reportgen.record.tables import Frames, Note, Sampled, Tables, frame_of
from reportgen.stats.estimates import Estimate, mean
from reportgen.stats.resampling import UNDEFINED
from reportgen.subject.grids import rising_grid
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.tasks.base import Scored
from reportgen.topics.analysis import notes, samples
from reportgen.topics.costs import Saving, reweighted
from reportgen.topics.robustness.checks import NO_MEASUREMENTS, SMALL_NOISE
from reportgen.topics.robustness.tables import MissingEffect, Monotonicity, NoiseEffect, UnseenLevels
from reportgen.topics.screening import is_screened, most_tried, screened

NOISES = (0.01, SMALL_NOISE, 0.2)
FEWEST_VALUES = 11
"""A column with fewer distinct values is a count or a code, to which small errors do not happen."""
WIDE, SKEWED = 3, 1.5
"""A positive column whose upper sixth is so many times its lower, and so much further from the median, is skewed."""
KEPT = 10
ROUNDING = 1e-5

Columns = tuple[int, ...]


class Baseline:
    """One model on the sampled rows as they are."""

    def __init__(self, subject: Subject, model: Model, sample: Sample) -> None:
        self._subject, self._model, self._sample = subject, model, sample
        self._predictions = subject.test.predictions[model.label][sample.indices]
        self._loss = self.loss(self._predictions)
        self._skill = self.loss(subject.task.constant(sample.target, sample.weights)) - self._loss
        self._has_skill = subject.resampler.interval(self._skill).low > 0

    def effects(self, changed: Floats) -> dict[str, Any]:
        """The columns that the tables `noise` and `missing` share."""
        task, weights = self._subject.task, self._sample.weights
        lost, flipped = UNDEFINED, np.nan
        if self._has_skill:
            lost = self._subject.resampler.interval((self.loss(changed) - self._loss) / self._skill)
        if task.info.has_classes and self._model.info.decides:
            is_flipped = task.decided(self._scored(changed)) != task.decided(self._scored(self._predictions))
            flipped = np.average(is_flipped, weights=weights)
        moved = np.average(np.abs(changed - self._predictions).max(axis=1), weights=weights)
        return {"model": self._model.label, **lost.named("lost"), "moved": moved, "flipped": flipped}

    def hinges_on_rounding(self, predictions: Floats) -> bool:
        """Whether some row lies on the cutoff or between two classes, as a tied vote does."""
        task, nudge = self._subject.task, ROUNDING * np.arange(1, predictions.shape[1] + 1)
        if not (task.info.has_classes and self._model.info.decides):
            return False
        lower, higher = (task.decided(self._scored(predictions + each)) for each in (-nudge, nudge))
        return bool((lower != higher).any())

    def loss(self, predictions: Floats) -> Estimate:
        """Probabilities get the Brier score, since one that is pushed to 0 would swamp a log loss."""
        task, rows = self._subject.task, self._scored(predictions)
        if rows.only_ranks:
            found = task.measure("auc", rows).complement()
        elif task.info.predicts_probabilities:
            found = task.measure("brier", rows)
        else:
            found = mean(task.row_losses(rows.target, predictions), rows.weights)
        return self._subject.resampler.pool(found, self._sample.indices)

    def _scored(self, predictions: Floats) -> Scored:
        return self._model.scored(self._sample.target, predictions, self._sample.weights)


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    engines, sizes = subject.engines(), subject.settings.sizes
    sample, few = subject.sample(sizes.importance_rows, rng), subject.sample(sizes.profile_rows, rng)
    noisy = _with_noise(subject, sample.rows, rng)
    is_moved = ((noisy[-1] != sample.rows) & ~np.isnan(sample.rows)).any(axis=0)
    again = np.tile(np.arange(len(sample)), len(NOISES))
    repeated = Sample(sample.indices[again], noisy.reshape(len(again), -1), sample.target[again], sample.weights[again])
    noise, missing, monotone, unseen, refusing = [], [], list[Monotonicity](), list[UnseenLevels](), []
    narrowed = []
    for model in subject.models:
        if (engine := engines.get(model.label)) is None:
            continue
        if is_moved[list(model.columns)].any():
            baseline = Baseline(subject, model, sample)
            predictions = subject.held_out_engine(model, repeated.indices).predict(repeated.rows)
            answers = zip(NOISES, np.split(predictions, len(NOISES)), strict=True)
            noise += [NoiseEffect(noise=size, **baseline.effects(each)) for size, each in answers]
        offered, taken = _offer_missing(subject, model, engine, few)
        missing += _without_each(subject, model, few, taken)
        narrowed += [model.label] if offered != model.columns else []
        refusing += [] if taken else [model.label]
        monotone += _directions(subject, model, engine, few)
        unseen += _unseen_levels(subject, model)

    left_out = [f"Missing values were not tried on {listing(refusing)}, which cannot take them."] if refusing else []
    if narrowed:
        leading = f"the {most_tried(subject)} features that move the predictions most"
        left_out.append(f"For {listing(narrowed)}, missing values were offered only in {leading}.")
    return {
        NoiseEffect: frame_of(NoiseEffect, noise),
        MissingEffect: frame_of(MissingEffect, missing),
        Monotonicity: frame_of(Monotonicity, monotone),
        UnseenLevels: frame_of(UnseenLevels, unseen),
        Sampled: samples("robustness", ("noise", len(sample)), ("missing values and directions", len(few))),
        Note: notes("robustness", left_out if noise else [*left_out, NO_MEASUREMENTS]),
    }


def _with_noise(subject: Subject, rows: Floats, rng: np.random.Generator) -> Floats:
    """The rows at each size of noise. Values stay within the column's range, and whole where it is."""
    noisy = np.tile(rows, (len(NOISES), 1, 1))
    for column, feature in enumerate(subject.features):
        distribution = subject.distribution(column)
        if feature.kind != "numeric" or len(distribution.distinct) < FEWEST_VALUES:
            continue
        least, low, middle, high, most = distribution.quantiles([0, 0.16, 0.5, 0.84, 1])
        # An income of 1,000 is not mismeasured by as much as one of a million.
        is_relative = least >= 0 and high > WIDE * low and high - middle > SKEWED * (middle - low)
        # The spread comes from quantiles, so that a few outliers do not swell the noise in all other rows.
        spread = rows[:, column] if is_relative else (high - low) / 2
        errors, rounding = rng.standard_normal(len(rows)) * spread, rng.random(len(rows))
        for size, each in zip(NOISES, noisy, strict=True):
            values = rows[:, column] + size * errors
            values = np.floor(values + rounding) if feature.whole else values
            each[:, column] = np.clip(values, np.fmin(least, rows[:, column]), np.fmax(most, rows[:, column]))
    return noisy


def _offer_missing(subject: Subject, model: Model, engine: Engine, sample: Sample) -> tuple[Columns, Columns]:
    """The columns in which a missing value was offered, and those in which the model takes one."""
    takes = cache(partial(_takes_missing, engine, sample))
    offered = screened(subject, model) if is_screened(subject, model) or not takes(model.columns) else model.columns
    return offered, offered if takes(offered) else tuple(column for column in offered if takes((column,)))


def _without_each(subject: Subject, model: Model, sample: Sample, columns: Columns) -> list[MissingEffect]:
    engine = subject.held_out_engine(model, sample.indices)
    answers = engine.vary(sample.rows, [Change((column,), np.full((1, 1), np.nan)) for column in columns])
    changed = {column: answer[:, 0] for column, answer in zip(columns, answers, strict=True)}
    baseline, features = Baseline(subject, model, sample), subject.features
    costliest = sorted(changed, key=lambda column: -baseline.loss(changed[column]).value)[:KEPT]
    for column in costliest:
        if baseline.hinges_on_rounding(changed[column]):  # The baseline has the model's rounding, not the engine's.
            changed[column] = engine.predict(np.where(np.arange(sample.rows.shape[1]) == column, np.nan, sample.rows))
    return [MissingEffect(feature=features[at].name, **baseline.effects(changed[at])) for at in costliest]


def _takes_missing(engine: Engine, sample: Sample, columns: Columns) -> bool:
    """Only trying tells, since any step of a pipeline may refuse a missing value in its own way."""
    blanked = sample.rows[:2].copy()
    blanked[:, columns] = np.nan
    try:
        return bool(np.isfinite(engine.predict(blanked)).all())
    except Exception:
        return False


def _directions(subject: Subject, model: Model, engine: Engine, sample: Sample) -> Iterator[Monotonicity]:
    """A direction is that of the positive class, so points that fall with it must go the other way.

    With many classes it is that of the favourable class's probability, or else the last class's.
    """
    output = subject.favourable if subject.task.info.outputs and subject.favourable is not None else -1
    spread = float(subject.test.own_predictions[model.label][sample.indices, output].std()) or 1.0
    for name, declared in subject.settings.monotone.items():
        (column, points), rises = rising_grid(subject, name), (declared in ("increasing", 1)) == (model.info.sign > 0)
        if column not in model.columns or not len(points):
            continue
        curves = next(engine.vary(sample.rows, [Change((column,), points[:, None])]))[..., output]
        curves = curves if rises else -curves
        setback = (np.maximum.accumulate(curves, axis=1) - curves).max(axis=1)
        setback[setback <= ROUNDING * spread] = 0
        share, worst = np.average(setback > 0, weights=sample.weights), float(setback.max())
        rule, size = "increasing" if rises else "decreasing", worst / spread
        yield Monotonicity(model=model.label, feature=name, direction=rule, share=share, worst=worst, size=size)


def _unseen_levels(subject: Subject, model: Model) -> Iterator[UnseenLevels]:
    test = subject.test
    for column, fitted in sorted(model.fitted_levels.items()):
        feature, values = subject.features[column], test.rows[:, column]
        is_new = ~np.isnan(values) & ~np.isin(values, list(fitted))
        codes, rows = np.unique(values[is_new].astype(int), return_counts=True)
        named = [feature.levels[code] for code in codes[np.argsort(-rows, kind="stable")] if code in feature.named]
        share = test.weights[is_new].sum() / test.weights.sum()
        extent: dict[str, Any] = {"levels": len(codes), "rows": rows.sum(), "share": share}
        some, found = subject.overview, Saving()
        if share and share >= subject.settings.limits.unseen_levels:
            found = reweighted(subject, model, some.indices, some.weights, ~is_new[some.indices])
        extent |= found.cost.named("cost")
        yield UnseenLevels(model=model.label, feature=feature.name, examples=listing(named[:3]), **extent)
