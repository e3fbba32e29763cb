"""Whether the models serve the groups of each `--group` column alike.

groups             model, group (the column), level, rows, share, metric, label, value, low, high
group_gaps         model, group, metric, label, level, other, value, other_value, difference, difference_low,
                   difference_high, ratio, ratio_low, ratio_high, p_value; the lowest group (`level`) against the
                   highest (`other`), so that the difference is at least 0 and the ratio at most 1
group_disparities  the same for the widest gap that chance does not explain, where there is one
group_omissions    model, group, cause, share, reason; what was not compared: groups that are `small` or `surplus`, a
                   `single` group, or the rates of a model with too few `decisions`
group_decisions    model, predicted, rows; how many test rows a classifier gives each class

The metrics are the task's, with no label. A classifier also has selection_rate, for the favourable class or else each,
and true_positive_rate, false_positive_rate and bias (observed less predicted share), for the positive class or
else each.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.errors import NotApplicable
from reportgen.record.tables import Tables
from reportgen.stats.estimates import Estimate, mean, proportion
from reportgen.stats.metrics import DECISION_RATES, FEWEST_DECISIONS, is_one_decision
from reportgen.stats.resampling import Resampler
from reportgen.stats.significance import independent_rows, p_value, proportions_z_score, z_score
from reportgen.subject.subject import Model, Subject
from reportgen.tasks.base import Scored
from reportgen.topics.analysis import notes
from reportgen.topics.groups.members import Omission, group_rows

SHOWN_METRICS = ("rmse", "mae", "r2", "bias", "auc", "log_loss", "accuracy", "precision")
HEADS = ["model", "group", "level", "rows", "share", "metric", "label", "value", "low", "high"]
GAP_HEADS = ["model", "group", "metric", "label", "level", "other", "value", "other_value"]
GAP_HEADS += [f"{name}{end}" for name in ("difference", "ratio") for end in ("", "_low", "_high")] + ["p_value"]

Measure = tuple[str, str | None]
"""A metric, and the class that it is of."""


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    if not subject.groups:
        raise NotApplicable("Needs a column that names the groups; pass --group.")
    decisions = _decision_counts(subject)
    levels, omissions, remarks = [], [], []
    gaps, disparities = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for feature in subject.groups:
        members, omitted, said = group_rows(feature, subject.test)
        remarks += said
        sizes = {
            name: (len(rows), subject.test.weights[rows].sum() / subject.test.weights.sum())
            for name, rows in members.items()
        }
        units = subject.test.units
        worth = {name: independent_rows(subject.test.weights[rows], units[rows]) for name, rows in members.items()}
        for model in subject.models:
            where, undecided = (model.label, feature.name), _too_few_decisions(subject, model, decisions)
            omissions += [(*where, *each) for each in (*omitted, *undecided)]
            for measure, found in _by_measure(subject, model, members).items():
                intervals = {name: subject.resampler.interval(estimate) for name, estimate in found.items()}
                levels += [(*where, name, *sizes[name], *measure, *intervals[name]) for name in found]
                if undecided and measure[0] in DECISION_RATES:
                    continue
                for table, gap in zip((gaps, disparities), _widest_gaps(subject, found, worth), strict=True):
                    table += [(*where, *measure, *gap)] if gap else []
    counts = [
        (label, *each) for label, rows in decisions.items() for each in zip(subject.task.classes, rows, strict=True)
    ]
    return {
        "groups": pd.DataFrame(levels, columns=HEADS),
        "group_gaps": pd.DataFrame(gaps, columns=GAP_HEADS),
        "group_disparities": pd.DataFrame(disparities, columns=GAP_HEADS),
        "group_omissions": pd.DataFrame(omissions, columns=["model", "group", *Omission._fields]),
        "group_decisions": pd.DataFrame(counts, columns=["model", "predicted", "rows"]),
        "notes": notes("groups", remarks),
    }


def _decision_counts(subject: Subject) -> dict[str, Ints]:
    """For each classifier, the test rows that it gives each class."""
    task = subject.task
    if not task.info.has_classes:
        return {}
    decided = {model.label: task.decided(subject.test.scored(model)) for model in subject.models}
    return {label: np.bincount(codes, minlength=len(task.classes)) for label, codes in decided.items()}


def _too_few_decisions(subject: Subject, model: Model, decisions: dict[str, Ints]) -> list[Omission]:
    """Groups that all get one decision, or never the favourable one, have equal rates however unfair the scores."""
    if (rows := decisions.get(model.label)) is None:
        return []
    if is_one_decision(rows):
        code, extent = int(rows.argmax()), "nearly every row" if rows.max() < rows.sum() else "every row"
    elif subject.favourable is not None and rows[subject.favourable] < FEWEST_DECISIONS:
        code, extent = subject.favourable, f"under {FEWEST_DECISIONS} rows"
    else:
        return []
    outcome = subject.task.info.class_name(subject.task.classes[code])
    way_out = " Set --cutoff to the probability from which you will act." if subject.task.info.positive else ""
    reason = f"{model.label} predicts {outcome} for {extent}, so its rates cannot tell groups apart.{way_out}"
    return [Omission("decisions", 1, reason)]


def _by_measure(subject: Subject, model: Model, members: dict[str, Ints]) -> dict[Measure, dict[str, Estimate]]:
    found: dict[Measure, dict[str, Estimate]] = {}
    for name, rows in members.items():
        for measure, estimate in _measures(subject, subject.test.scored(model, rows)):
            found.setdefault(measure, {})[name] = subject.resampler.pool(estimate, rows)
    return found


def _measures(subject: Subject, rows: Scored) -> Iterator[tuple[Measure, Estimate]]:
    task, gated = subject.task, {gap.metric for gap in subject.settings.require.group_gap}
    for name, metric in task.metrics.items():
        if name in SHOWN_METRICS or name in gated:
            yield (name, None), metric(rows)
    if not task.info.has_classes:
        return
    decisions = task.decided(rows)
    for code, label in enumerate(task.classes):
        selected, belongs = (decisions == code).astype(float), rows.target == code
        if subject.favourable in (None, code):
            yield ("selection_rate", label), proportion(selected, rows.weights)
        if task.labels or label == task.info.positive:
            yield ("true_positive_rate", label), proportion(selected, rows.weights * belongs)
            yield ("false_positive_rate", label), proportion(selected, rows.weights * ~belongs)
            yield ("bias", label), mean(belongs - task.probability(rows.predictions, code), rows.weights)


def _widest_gaps(subject: Subject, found: dict[str, Estimate], worth: dict[str, float]) -> list[tuple[Any, ...] | None]:
    """The widest gap and the widest clear one, since a small group may own the first by luck."""
    names = [name for name, estimate in found.items() if not np.isnan(estimate.value)]
    if len(names) < 2:
        return [None, None]
    estimates = [found[name] for name in names]
    values = np.array([estimate.value for estimate in estimates])
    width = values - values[:, None]
    width[np.diag_indices(len(names))] = -1
    # The check looks at three measures of each class, for every pair of groups, column and model.
    tests = len(names) * (len(names) - 1) / 2 * 3 * subject.task.outputs * len(subject.groups) * len(subject.models)
    chance = _p_values(estimates, np.array([worth[name] for name in names]), tests)
    gaps: list[tuple[Any, ...] | None] = []
    for candidates in (width, np.where(chance < subject.settings.limits.significance, width, -1)):
        low, high = divmod(int(candidates.argmax()), len(names))
        gap = (names[low], names[high], *_gap(subject.resampler, estimates[low], estimates[high]), chance[low, high])
        gaps.append(gap if candidates[low, high] >= 0 else None)
    return gaps


def _p_values(estimates: list[Estimate], rows: Floats, tests: float) -> Floats:
    """For each pair of groups. `rows` is how many independent rows each group is worth."""
    values = np.array([estimate.value for estimate in estimates])
    influences = np.array([estimate.influence for estimate in estimates])
    variances = np.array([((influences - each) ** 2).sum(axis=1) for each in influences])
    if estimates[0].trials is None:
        # A small group may miss the rare large errors and so look steadier than it is. The others show their size.
        typical = np.average((influences**2).sum(axis=1) * rows, weights=rows) / rows
        z = z_score(values - values[:, None], np.sqrt(np.maximum(variances, typical + typical[:, None])))
        return p_value(z, tests, np.minimum.outer(rows, rows))
    trials = np.array([estimate.trials for estimate in estimates])
    scores = (
        z_score(values - values[:, None], np.sqrt(variances)),
        proportions_z_score(values, trials, values[:, None], trials[:, None]),
    )
    return p_value(np.abs(scores).min(axis=0), tests)


def _gap(resampler: Resampler, low: Estimate, high: Estimate) -> tuple[float, ...]:
    """The two values, then their difference and their ratio with intervals."""
    if low.trials is None:
        ratio = resampler.interval(low / high) if low.value >= 0 else (np.nan,) * 3
        return low.value, high.value, *resampler.interval(high - low), *ratio
    # A share of 0 or 1 has no spread to resample, so these come from each share's own interval (Newcombe's way).
    (a, a_low, a_high), (b, b_low, b_high) = resampler.interval(low), resampler.interval(high)
    difference = b - a, b - a - np.hypot(b - b_low, a_high - a), b - a + np.hypot(b_high - b, a - a_low)
    if b == 0:
        return a, b, *difference, np.nan, np.nan, np.nan
    if a == 0:
        return a, b, *difference, 0, 0, a_high / b_low
    below, above = np.hypot(np.log(a / a_low), np.log(b_high / b)), np.hypot(np.log(a_high / a), np.log(b / b_low))
    return a, b, *difference, a / b, a / b / np.exp(below), a / b * np.exp(above)
