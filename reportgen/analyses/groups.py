"""Whether the models serve the groups of each `--group` column alike.

groups             model, group (the column), level, rows, share, metric, label, value, low, high
group_gaps         model, group, metric, label, level, other, value, other_value, difference, difference_low,
                   difference_high, ratio, ratio_low, ratio_high, p_value; the lowest group (`level`) against the
                   highest (`other`), so that the difference is at least 0 and the ratio at most 1
group_disparities  the same for the widest gap that chance does not explain, where there is one

The metrics are the task's, with no label. A classifier also has selection_rate, for the favourable class or else each,
and true_positive_rate, false_positive_rate and bias (observed less predicted share), for the positive class or
else each.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analyses.base import notes
from reportgen.analyses.grids import cut
from reportgen.analyses.naming import bin_names
from reportgen.arrays import Floats, Ints
from reportgen.errors import NotApplicable
from reportgen.formatting import count
from reportgen.record import Tables
from reportgen.stats.estimates import Estimate, mean, share
from reportgen.stats.resampling import Resampler
from reportgen.stats.significance import independent_rows, p_value, share_gap_score, z_score
from reportgen.subject import FEWEST_ROWS, Feature, Model, Subject
from reportgen.tasks import Classification, Scored

MOST_GROUPS = 60
BANDS = 4
"""A numeric column with more than FEW_VALUES values is cut into this many groups of equal size."""
FEW_VALUES = 12
SHOWN_METRICS = ("rmse", "mae", "r2", "bias", "auc", "log_loss", "accuracy", "precision")
HEADS = ["model", "group", "level", "rows", "share", "metric", "label", "value", "low", "high"]
GAP_HEADS = ["model", "group", "metric", "label", "level", "other", "value", "other_value"]
GAP_HEADS += [f"{name}{end}" for name in ("difference", "ratio") for end in ("", "_low", "_high")] + ["p_value"]

Measure = tuple[str, str | None]
"""A metric, and the class that it is of."""


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Tables:
    if not subject.groups:
        raise NotApplicable("Needs a column that names the groups; pass --group.")
    levels, left_out = [], []
    gaps, disparities = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for feature in subject.groups:
        members = _members(subject, feature)
        if missed := len(subject.test) - sum(map(len, members.values())):
            left_out.append(
                f"{feature.name}: {count(missed, 'row')} in groups of under {FEWEST_ROWS} rows cannot be shown."
            )
        sizes = {
            name: (len(rows), subject.test.weights[rows].sum() / subject.test.weights.sum())
            for name, rows in members.items()
        }
        units = subject.test.units
        worth = {name: independent_rows(subject.test.weights[rows], units[rows]) for name, rows in members.items()}
        for model in subject.models:
            where = model.label, feature.name
            for measure, found in _by_measure(subject, model, members).items():
                intervals = {name: subject.resampler.interval(estimate) for name, estimate in found.items()}
                levels += [(*where, name, *sizes[name], *measure, *intervals[name]) for name in found]
                for table, gap in zip((gaps, disparities), _widest_gaps(subject, found, worth), strict=True):
                    table += [(*where, *measure, *gap)] if gap else []
    return {
        "groups": pd.DataFrame(levels, columns=HEADS),
        "group_gaps": pd.DataFrame(gaps, columns=GAP_HEADS),
        "group_disparities": pd.DataFrame(disparities, columns=GAP_HEADS),
        "notes": notes("groups", left_out),
    }


def _members(subject: Subject, feature: Feature) -> dict[str, Ints]:
    values = subject.test.groups[feature.name]
    is_banded = not feature.is_categorical and len(np.unique(values[subject.overview.indices])) > FEW_VALUES
    bins = cut(feature, values, subject.test.weights, BANDS if is_banded else MOST_GROUPS)
    return {name: np.flatnonzero(bins.index == at) for at, name in enumerate(bin_names(feature, bins))}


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
    if not isinstance(task, Classification):
        return
    decisions = task.decided(rows)
    for code, label in enumerate(task.classes):
        selected, belongs = (decisions == code).astype(float), rows.target == code
        if subject.favourable in (None, code):
            yield ("selection_rate", label), share(selected, rows.weights)
        if task.labels or label == task.info.positive:
            yield ("true_positive_rate", label), share(selected, rows.weights * belongs)
            yield ("false_positive_rate", label), share(selected, rows.weights * ~belongs)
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
        share_gap_score(values, trials, values[:, None], trials[:, None]),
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
