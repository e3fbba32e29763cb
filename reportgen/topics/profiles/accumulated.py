"""Accumulated local effects, after Apley and Zhu: each row is moved only to its neighbouring values."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change
from reportgen.record.tables import TableBuilder
from reportgen.stats.quantiles import Distribution
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.importance.leading import most_points
from reportgen.topics.profiles.tables import ProfilePoint


class Plan(NamedTuple):
    """What to ask a model about one feature, and how its answer becomes a curve that is centred on zero."""

    points: Floats
    change: Change
    curve: Callable[[Floats], Floats]


def local_effects(subject: Subject, sample: Sample, grids: dict[int, Floats]) -> pd.DataFrame:
    plans, table = {}, TableBuilder(ProfilePoint, subject.task.labels)
    ranks = cache(partial(_numeric_ranks, subject, sample))
    for rank, (column, points) in enumerate(grids.items()):
        intervals = most_points(subject, rank, subject.settings.ale_intervals + 1) - 1
        is_categorical = subject.features[column].is_categorical
        if plan := _plan_levels(sample, column, points, ranks) if is_categorical else _plan(sample, column, intervals):
            plans[subject.features[column]] = plan
    for model, engine in subject.engines().items():
        mean = np.average(subject.test.own_predictions[model], axis=0, weights=subject.test.weights)
        answers = engine.vary(sample.rows, [plan.change for plan in plans.values()])
        for (feature, plan), predictions in zip(plans.items(), answers, strict=True):
            where = {"model": model, "feature": feature.name, **feature.cells(plan.points)}
            table.add_outputs({"prediction": mean + plan.curve(predictions)}, kind="accumulated", **where)
    return table.frame()


def _plan(sample: Sample, column: int, intervals: int) -> Plan | None:
    """None where the sample holds a single value. Rows with a missing value take no part."""
    values = sample.rows[:, column]
    distribution = Distribution(values, sample.weights)
    if len(distribution.distinct) < 2:
        return None
    edges = np.unique(distribution.observed_quantiles(np.linspace(0, 1, intervals + 1)))
    present = ~np.isnan(values)
    interval = np.clip(np.searchsorted(edges, values) - 1, 0, len(edges) - 2)
    ends = np.where(present[:, None], edges[np.stack([interval, interval + 1], axis=1)], np.nan)
    weights = sample.weights * present

    def curve(predictions: Floats) -> Floats:
        sums, totals = _sums(interval, predictions[:, 1] - predictions[:, 0], weights, len(edges) - 1)
        effects = _accumulate(sums, totals)
        return effects - np.average((effects[1:] + effects[:-1]) / 2, axis=0, weights=totals)

    return Plan(edges, Change((column,), ends[:, :, None]), curve)


def _plan_levels(sample: Sample, column: int, levels: Floats, ranks: Callable[[], Floats]) -> Plan | None:
    """Levels are lined up so that neighbours hold similar rows, and the rows of both measure each step."""
    values = sample.rows[:, column]
    points = levels[np.isin(levels, values)]
    if len(points) < 2:
        return None
    members = values[:, None] == points
    order = _by_likeness(members * sample.weights[:, None], ranks()) if len(points) > 2 else np.arange(2)
    place, weights = members[:, order].argmax(axis=1), sample.weights * members.any(axis=1)
    neighbours = points[order][np.clip(place[:, None] + [-1, 0, 1], 0, len(points) - 1)]
    neighbours = np.where(weights[:, None] > 0, neighbours, values[:, None])

    def curve(predictions: Floats) -> Floats:
        steps = np.diff(predictions, axis=1)
        from_below, totals = _sums(place, steps[:, 0], weights, len(points))
        to_above, _ = _sums(place, steps[:, 1], weights, len(points))
        effects = _accumulate(to_above[:-1] + from_below[1:], totals[:-1] + totals[1:])
        return (effects - np.average(effects, axis=0, weights=totals))[np.argsort(order)]

    return Plan(points, Change((column,), neighbours[:, :, None]), curve)


def _numeric_ranks(subject: Subject, sample: Sample) -> Floats:
    numeric = [at for at, feature in enumerate(subject.features) if not feature.is_categorical]
    ranks = [subject.distribution(at).percentile_rank(sample.rows[:, at]) for at in numeric]
    return np.nan_to_num(ranks).reshape(-1, len(sample)).T


def _by_likeness(weights: Floats, ranks: Floats) -> Ints:
    """The levels' order along the first principal axis of their mean ranks. `weights` has a column for each."""
    if not ranks.size:
        return np.arange(weights.shape[1])
    centres = weights.T @ ranks / weights.sum(axis=0)[:, None]
    axes, _, _ = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)
    return np.argsort(axes[:, 0].round(9), kind="stable")


def _sums(index: Ints, steps: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    sums = np.stack([np.bincount(index, weights * output, size) for output in steps.T], axis=1)
    return sums, np.bincount(index, weights, size).astype(float)


def _accumulate(sums: Floats, totals: Floats) -> Floats:
    return np.vstack([np.zeros(sums.shape[1]), np.cumsum(sums / totals[:, None], axis=0)])
