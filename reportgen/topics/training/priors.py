"""The shares of the classes that each model learnt, against those of the test rows."""

from collections.abc import Iterator

import numpy as np
import scipy

from reportgen.arrays import Floats
from reportgen.stats.estimates import effective_rows, mean
from reportgen.stats.significance import p_value, proportions_z_score
from reportgen.subject.subject import Model, Split, Subject
from reportgen.topics.costs import repredicted
from reportgen.topics.training.tables import Prior

SLOPE = 1.5
"""Probabilities with a calibration slope further than this from 1 are off on average for that reason."""
MOST_STEPS = 50


def priors(subject: Subject, rng: np.random.Generator) -> Iterator[Prior]:
    test, train, limit = subject.test, subject.train, subject.settings.limits.prior_shift
    shares = _shares(subject, test)
    if train:
        assumed = _shares(subject, train)
        is_far = (_odds_ratios(assumed, shares) >= limit).any()
        p_values = _between_tables(subject, train, assumed, shares, rng if is_far else None)
    for model in subject.models:
        if train:
            yield from _rows(subject, model, "table", assumed, p_values)
        if not model.info.only_ranks and (model.memory.rebalancing or train) and (own := _implied(subject, model)):
            yield from _rows(subject, model, "model", *own)


def _rows(subject: Subject, model: Model, source: str, assumed: Floats, p_values: Floats) -> Iterator[Prior]:
    task, shares, cost = subject.task, _shares(subject, subject.test), np.nan
    ratios = _odds_ratios(assumed, shares)
    if not model.info.only_ranks and (ratios >= subject.settings.limits.prior_shift).any():
        factors = np.divide(shares, assumed, out=np.ones(len(shares)), where=assumed > 0)
        repaired = _converted(_probabilities(subject, model), factors)[:, -task.outputs :]
        cost = repredicted(subject, model, subject.overview, repaired).value
    for code in range(len(shares))[-task.outputs :]:
        yield Prior(
            model=model.label,
            source=source,
            label=task.classes[code],
            assumed=assumed[code],
            share=shares[code],
            odds_ratio=ratios[code],
            p_value=p_values[code],
            cost=cost,
            means=model.memory.rebalancing or None,
        )


def _shares(subject: Subject, split: Split) -> Floats:
    return np.bincount(split.target.astype(np.intp), split.weights, len(subject.task.classes)) / split.weights.sum()


def _odds_ratios(first: Floats, second: Floats) -> Floats:
    log_odds = scipy.special.logit(np.clip([first, second], 1e-9, 1 - 1e-9))
    return np.exp(np.ptp(log_odds, axis=0))


def _between_tables(
    subject: Subject, train: Split, assumed: Floats, shares: Floats, rng: np.random.Generator | None
) -> Floats:
    """Ids and time can only weaken the evidence, so they are allowed for only where it matters: given `rng`."""
    sides = [(train, train.resampler(rng) if rng else None), (subject.test, subject.resampler if rng else None)]
    found = []
    for code in range(len(shares)):
        effects = [
            resampler.design_effect(mean(split.target == code, split.weights).influence) if resampler else (1, np.inf)
            for split, resampler in sides
        ]
        rows = [effective_rows(split.weights) / effect for (split, _), (effect, _) in zip(sides, effects, strict=True)]
        z = proportions_z_score(assumed[code], rows[0], shares[code], rows[1])
        found.append(p_value(z, subject.task.outputs, min(dof for _, dof in effects)))
    return np.array(found)


def _probabilities(subject: Subject, model: Model) -> Floats:
    """Of every class, on the overview."""
    predictions = subject.test.predictions[model.label][subject.overview.indices]
    return np.column_stack([subject.task.probability(predictions, code) for code in range(len(subject.task.classes))])


def _converted(probabilities: Floats, factors: Floats) -> Floats:
    """By Bayes' rule, where each class becomes so many times as common."""
    scaled = np.maximum(probabilities * factors, 1e-300)
    return scaled / scaled.sum(axis=1, keepdims=True)


def _implied(subject: Subject, model: Model) -> tuple[Floats, Floats] | None:
    """The shares that its probabilities assume, with p-values, if it rebalanced the classes.

    Unless it says so and leans towards even shares, it shows that by leaning the same way on its own
    training rows, while its slope is sound.
    """
    task, overview, train, label = subject.task, subject.overview, subject.train, model.label
    probabilities, shares = _probabilities(subject, model), _shares(subject, subject.test)
    weights, factors = overview.weights / overview.weights.sum(), np.ones(len(shares))
    for _ in range(MOST_STEPS):
        factors *= (step := np.maximum(shares, 1e-9) / np.maximum(weights @ _converted(probabilities, factors), 1e-9))
        if np.abs(step - 1).max() < 1e-4:
            break
    assumed = shares / factors / np.sum(shares / factors)
    ratios = _odds_ratios(assumed, shares)[-task.outputs :]
    observed, predicted, worst = task.observed(overview.target), probabilities[:, -task.outputs :], ratios.argmax()
    if not (model.memory.rebalancing and assumed.min() > shares.min()):
        if not train or label not in train.predictions or ratios.max() < subject.settings.limits.prior_shift:
            return None
        lean = train.weights @ train.predictions[label][:, worst] / train.weights.sum()
        lean -= _shares(subject, train)[-task.outputs :][worst]
        slope = task.recalibration(observed[:, worst], predicted[:, worst], weights).slope
        is_alike = lean / (weights @ (predicted - observed)[:, worst]) > 0.5
        if not (is_alike and slope and 1 / SLOPE < slope.value < SLOPE):
            return None
    biases = (subject.resampler.pool(mean(each, weights), overview.indices) for each in (observed - predicted).T)
    p_values = [subject.resampler.p_value(each, tests=task.outputs * len(subject.valued)) for each in biases]
    return assumed, np.resize(p_values, len(shares))
