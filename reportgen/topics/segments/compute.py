"""The search for slices of the rows with high loss or a bias, and the loss by period."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, product

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import NotApplicable
from reportgen.formatting import listing
from reportgen.record.tables import Frames, Note, Sampled, Tables, frame_of
from reportgen.stats.disclosure import FEWEST_PEOPLE, is_publishable
from reportgen.stats.estimates import mean
from reportgen.stats.resampling import UNDEFINED, Interval
from reportgen.stats.slices import Axis, Signal, Slice, distinct, has_slices, search
from reportgen.subject.grids import bin_names, cut
from reportgen.subject.subject import Feature, Model, Subject
from reportgen.topics.analysis import notes, samples
from reportgen.topics.costs import recalibrating
from reportgen.topics.level import Level
from reportgen.topics.segments.checks import worst_first
from reportgen.topics.segments.conditions import Conditions, conditions_on
from reportgen.topics.segments.tables import Period, Segment, SegmentSearch

KEPT = {"loss": 3, "bias": 2, "hard": 1}
MOST_CONFIRMED = 25
PERIODS = 12
ROWS_PER_PERIOD = 50


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    overview, models = subject.overview, subject.valued if subject.time else subject.require_valued()
    if overview.ids is not None and len(np.unique(overview.ids)) < FEWEST_PEOPLE:
        raise NotApplicable(f"Needs {FEWEST_PEOPLE} ids or more, so that no segment is one person's.")
    conditions = [conditions_on(subject, column) for column in range(len(subject.features))]
    axes = [
        Axis(each.cells(overview.rows[:, column]), each.members, np.array(each.simple))
        for column, each in enumerate(conditions)
    ]
    rows, withheld = [], []
    for model in models:
        shown, has_others = _segments(subject, model, conditions, axes)
        rows += shown
        withheld += [model.label] * has_others
    note = f"A segment that stands out for {listing(withheld)} is not shown, as it could point to one person."
    searched = SegmentSearch(features=sum(map(has_slices, axes)), withheld=len(withheld))
    return {
        Segment: frame_of(Segment, rows),
        SegmentSearch: frame_of(SegmentSearch, [searched]),
        **({Period: frame_of(Period, _periods(subject, subject.time))} if subject.time else {}),
        Sampled: samples("segments", ("the search", len(overview))),
        Note: notes("segments", [note] if withheld else []),
    }


def _segments(
    subject: Subject, model: Model, conditions: list[Conditions], axes: list[Axis]
) -> tuple[list[Segment], bool]:
    """Those that may be shown, and whether there are others."""
    overview, significance = subject.overview, subject.settings.limits.significance / len(subject.valued)
    observed = subject.task.observed(overview.target)
    predictions = subject.test.predictions[model.label][overview.indices]
    errors = np.sqrt(np.average((observed - predictions) ** 2, axis=0, weights=overview.weights))
    if errors.max() <= 1e-6 * observed.std():  # What is left is rounding.
        return [], False
    level = Level.of(subject.task.info)
    ways = _level_signals(subject, model, level) if level else _signals(subject, predictions, errors)
    reasons, signals = zip(*ways, strict=True)
    candidates = search(axes, signals, significance)
    design_effect = partial(subject.resampler.design_effect, rows=overview.indices)
    confirmed = distinct(candidates, axes, signals, subject.test.units[overview.indices], significance, design_effect)

    found, has_others = [], False
    for each in islice(confirmed, MOST_CONFIRMED):
        rows = np.flatnonzero(each.holds(axes))
        if not is_publishable(rows, overview.ids, overview.weights):
            has_others = True
            continue
        biases = [np.average(bias.effects[rows], weights=bias.weights[rows]) for bias in signals[-len(errors) :]]
        output = int(np.abs(biases).argmax())
        found.append((reasons[each.signal], _severity(signals[each.signal], rows), each, output))
    kept: list[Segment] = []
    # The most clearly biased slice is about the costliest, so it is kept beside the most extreme.
    clearest = [each for reason, _, each, _ in found if reason == "bias"][:1]
    for reason, _, each, output in sorted(found, key=lambda item: (item[2] not in clearest, -item[1])):
        if sum(row.reason == reason for row in kept) < KEPT[reason]:
            kept.append(_describe(subject, model, conditions, each, reason, output, errors[output]))
    return worst_first(kept, subject.task.info, subject.settings.limits), has_others


def _signals(subject: Subject, predictions: Floats, errors: Floats) -> Iterator[tuple[str, Signal]]:
    """High loss first, then the bias in each output."""
    task, overview, limits = subject.task, subject.overview, subject.settings.limits
    losses, weights = task.row_losses(overview.target, predictions), overview.weights
    worse = losses / np.average(losses, weights=weights) / limits.segment_loss**task.loss_power
    residuals = zip((task.observed(overview.target) - predictions).T, errors, strict=True)
    sizes = (each / (limits.segment_bias * error or np.inf) for each, error in residuals)
    for reason, effects, variances in task.row_effects(overview.target, predictions):
        is_bias = reason == "bias"
        yield reason, Signal(effects, variances, next(sizes) if is_bias else worse, weights, is_bias)


def _level_signals(subject: Subject, model: Model, level: Level) -> Iterator[tuple[str, Signal]]:
    weights, limit = subject.overview.weights, level.limit(subject.settings.limits, of_part=True)
    rows = replace(subject.test.scored(model, subject.overview.indices), weights=weights)
    for scores, variances, found, due in subject.task.excesses(rows):
        effects = 1 + (found - limit * due) / (np.average(found + due, weights=weights) or 1)
        yield "bias", Signal(scores, variances, effects, weights, is_two_sided=False, is_adjusted=True)


def _severity(signal: Signal, rows: Ints) -> float:
    """The effect less its standard error, so that a small slice does not lead by luck."""
    effect = mean(signal.effects[rows], signal.weights[rows])
    return abs(effect.value) - float(np.sqrt(effect.influence @ effect.influence))


def _describe(
    subject: Subject, model: Model, conditions: list[Conditions], found: Slice, reason: str, output: int, rmse: float
) -> Segment:
    """The slice as measured on all test rows."""
    test, task = subject.test, subject.task.info
    holds = [
        conditions[column].members[at][conditions[column].cells(test.rows[:, column])]
        for column, at in found.conditions
    ]
    is_inside = np.logical_and.reduce(holds)
    rows, cost = np.flatnonzero(is_inside), recalibrating(subject, model, is_inside[subject.overview.indices])
    loss, bias = _measure(subject, model, rows, output)
    overall = subject.estimates[model.label][task.loss].value
    level, size = Level.of(task), bias.value / rmse if rmse else 0.0
    feature, *others = (subject.features[column].name for column, _ in found.conditions)
    return Segment(
        model=model.label,
        segment=" and ".join(conditions[column].name(at) for column, at in found.conditions),
        feature=feature,
        other=others[0] if others else None,
        reason=reason,
        rows=len(rows),
        share=float(test.weights[rows].sum() / test.weights.sum()),
        metric=task.loss,
        **loss.named("loss"),
        overall=overall,
        ratio=loss.value / overall,
        **bias.named("bias", "bias_"),
        bias_size=level.factor(level.metric.ideal + bias.value) if level else size,
        cost=cost.value,
        cost_low=cost.low,
        label=task.outputs[output] if task.outputs else task.positive,
        p_value=float(f"{found.p_value * len(subject.valued):.2g}"),
    )


def _measure(subject: Subject, model: Model, rows: Ints, output: int) -> tuple[Interval, Interval]:
    """The loss and the bias."""
    task, summarise, scored = subject.task, subject.resampler.summarise, subject.test.scored(model, rows)
    loss = summarise(task.metrics[task.info.loss](scored), rows)
    if level := Level.of(task.info):
        return loss, Interval(*(end - level.metric.ideal for end in summarise(task.metrics[level.name](scored), rows)))
    residuals = task.observed(scored.target)[:, output] - scored.predictions[:, output]
    return loss, summarise(mean(residuals, scored.weights), rows)


def _periods(subject: Subject, time: Feature) -> Iterator[Period]:
    test, task = subject.test, subject.task.info
    assert test.time is not None
    bins = cut(time, test.time, test.weights, int(np.clip(len(test) // ROWS_PER_PERIOD, 2, PERIODS)), test.ids)
    for model, (at, name) in product(subject.models, enumerate(bin_names(time, bins))):
        rows, metric = np.flatnonzero(bins.index == at), "1-auc" if model.info.only_ranks else task.loss
        if model.info.only_ranks:
            misranked = subject.task.measure("auc", test.scored(model, rows)).complement()
            loss, bias = subject.resampler.summarise(misranked, rows), UNDEFINED
        else:
            loss, bias = _measure(subject, model, rows, 0)
        place = {column: bins.cells[column][at] for column in ("start", "end", "rows")}
        numbers = loss.named("loss") | (UNDEFINED if task.outputs else bias).named("bias", "bias_")
        yield Period(model=model.label, period=name, metric=metric, **place, **numbers)
