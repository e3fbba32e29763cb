"""Where each model does worse than elsewhere, or errs to one side.

segments  model, segment (its definition), feature, other (the second feature, if any), reason (`loss`, `bias` or
          `hard`: a classifier's loss is high there, but its probabilities say so), rows, share, metric (`rmse` or
          `log_loss`), loss, low, high, overall (the loss on all rows), ratio (loss / overall), bias (the mean of
          observed − predicted), bias_low, bias_high, bias_size (in overall RMSEs), label (the class that the bias is
          of), p_value (allowing for the search); only slices that chance does not explain, each model's worst first
segment_search  features (how many of them split the rows into a segment of a size to judge), withheld (how many models
          have a segment that stands out and may not be shown); one row
periods   model, period (its range in words), start, end, rows, metric, loss, low, high, bias; with --time
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.errors import NotApplicable
from reportgen.formatting import listing
from reportgen.record.tables import Tables
from reportgen.stats.disclosure import FEWEST_PEOPLE, is_publishable
from reportgen.stats.estimates import mean
from reportgen.stats.resampling import Interval
from reportgen.stats.slices import Axis, Signal, Slice, distinct, has_slices, search
from reportgen.subject.grids import bin_names, cut
from reportgen.subject.subject import Model, Subject
from reportgen.topics.analysis import notes, samples
from reportgen.topics.segments.conditions import Conditions, conditions_on

KEPT = {"loss": 3, "bias": 2, "hard": 1}
MOST_CONFIRMED = 25
PERIODS = 12
HEADS = ["model", "segment", "feature", "other", "reason", "rows", "share", "metric", "loss", "low", "high", "overall"]
HEADS += ["ratio", "bias", "bias_low", "bias_high", "bias_size", "label", "p_value"]


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    overview = subject.overview
    if overview.ids is not None and len(np.unique(overview.ids)) < FEWEST_PEOPLE:
        raise NotApplicable(f"Needs {FEWEST_PEOPLE} ids or more, so that no segment is one person's.")
    conditions = [conditions_on(subject, column) for column in range(len(subject.features))]
    axes = [
        Axis(each.cells(overview.rows[:, column]), each.members, np.array(each.simple))
        for column, each in enumerate(conditions)
    ]
    rows, withheld = [], []
    for model in subject.models:
        shown, has_others = _segments(subject, model, conditions, axes)
        rows += shown
        withheld += [model.label] * has_others
    note = f"A segment that stands out for {listing(withheld)} is not shown, as it could point to one person."
    tables = {
        "segments": pd.DataFrame(rows, columns=HEADS),
        "segment_search": pd.DataFrame({"features": [sum(map(has_slices, axes))], "withheld": [len(withheld)]}),
        "samples": samples("segments", ("the search", len(overview))),
        "notes": notes("segments", [note] if withheld else []),
    }
    return tables | ({"periods": _periods(subject)} if subject.time else {})


def _metric(subject: Subject) -> str:
    return subject.task.info.loss


def _segments(
    subject: Subject, model: Model, conditions: list[Conditions], axes: list[Axis]
) -> tuple[list[dict[str, Any]], bool]:
    """Those that may be shown, and whether there are others."""
    overview, significance = subject.overview, subject.settings.limits.significance / len(subject.models)
    observed, predictions = (
        subject.task.observed(overview.target),
        subject.test.predictions[model.label][overview.indices],
    )
    errors = np.sqrt(np.average((observed - predictions) ** 2, axis=0, weights=overview.weights))
    if errors.max() <= 1e-6 * observed.std():  # What is left is rounding.
        return [], False
    reasons, signals = zip(*_signals(subject, predictions, errors), strict=True)
    candidates = search(axes, signals, significance)
    confirmed = distinct(candidates, axes, signals, subject.test.units[overview.indices], significance)

    found, has_others = [], False
    for each in islice(confirmed, MOST_CONFIRMED):
        rows = np.flatnonzero(each.holds(axes))
        if not is_publishable(rows, overview.ids, overview.weights):
            has_others = True
            continue
        leanings = [abs(np.average(signal.effects[rows], weights=signal.weights[rows])) for signal in signals]
        output = int(np.argmax(leanings[-len(errors) :]))
        found.append((reasons[each.signal], _severity(signals[each.signal], rows), each, output))
    kept: list[dict[str, Any]] = []
    for reason, _, each, output in sorted(found, key=lambda item: -item[1]):
        if sum(row["reason"] == reason for row in kept) < KEPT[reason]:
            kept.append(_describe(subject, model, conditions, each, output, errors[output]) | {"reason": reason})
    return sorted(kept, key=lambda row: (row["reason"] == "hard", -row["ratio"])), has_others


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


def _severity(signal: Signal, rows: Ints) -> float:
    """The effect less its standard error, so that a small slice does not lead by luck."""
    effect = mean(signal.effects[rows], signal.weights[rows])
    return abs(effect.value) - float(np.sqrt(effect.influence @ effect.influence))


def _describe(
    subject: Subject, model: Model, conditions: list[Conditions], found: Slice, output: int, error: float
) -> dict[str, Any]:
    """The slice as measured on all test rows."""
    test, task = subject.test, subject.task
    holds = [
        conditions[column].members[at][conditions[column].cells(test.rows[:, column])]
        for column, at in found.conditions
    ]
    rows = np.flatnonzero(np.logical_and.reduce(holds))
    loss, bias = _measure(subject, model, rows, output)
    overall = subject.estimates[model.label][_metric(subject)].value
    features = [subject.features[column].name for column, _ in found.conditions]
    return {
        "model": model.label,
        "segment": " and ".join(conditions[column].name(at) for column, at in found.conditions),
        "feature": features[0],
        "other": features[1] if features[1:] else None,
        "rows": len(rows),
        "share": test.weights[rows].sum() / test.weights.sum(),
        "metric": _metric(subject),
        **dict(zip(("loss", "low", "high", "bias", "bias_low", "bias_high"), (*loss, *bias), strict=True)),
        "overall": overall,
        "ratio": loss.value / overall,
        "bias_size": bias.value / error if error else 0.0,
        "label": task.labels[output] if task.labels else task.info.positive,
        "p_value": float(f"{found.p_value * len(subject.models):.2g}"),
    }


def _measure(subject: Subject, model: Model, rows: Ints, output: int) -> tuple[Interval, Interval]:
    """The loss and the bias."""
    scored = subject.test.scored(model, rows)
    residuals = subject.task.observed(scored.target)[:, output] - scored.predictions[:, output]
    loss, bias = subject.task.metrics[_metric(subject)](scored), mean(residuals, scored.weights)
    return subject.resampler.summarise(loss, rows), subject.resampler.summarise(bias, rows)


def _periods(subject: Subject) -> pd.DataFrame:
    test, time = subject.test, subject.time
    assert time is not None and test.time is not None
    bins = cut(time, test.time, test.weights, int(np.clip(len(test) // 50, 2, PERIODS)), test.ids)
    table = []
    for model in subject.models:
        for at, name in enumerate(bin_names(time, bins)):
            rows = np.flatnonzero(bins.index == at)
            loss, bias = _measure(subject, model, rows, 0)
            place = name, bins.cells["start"][at], bins.cells["end"][at], len(rows)
            table.append((model.label, *place, _metric(subject), *loss, np.nan if subject.task.labels else bias.value))
    return pd.DataFrame(
        table, columns=["model", "period", "start", "end", "rows", "metric", "loss", "low", "high", "bias"]
    )
