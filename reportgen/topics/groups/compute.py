"""Each model's metrics in each group, and the widest gaps between groups."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import NotApplicable
from reportgen.record.tables import Frames, Note, TableBuilder, Tables, frame_of
from reportgen.stats.estimates import Estimate, mean, proportion
from reportgen.stats.metrics import FEWEST_DECISIONS, is_one_decision
from reportgen.stats.resampling import UNDEFINED, Interval, Resampler
from reportgen.stats.significance import independent_rows, p_value, proportions_z_score, z_score
from reportgen.subject.subject import Model, Subject
from reportgen.tasks.base import Scored
from reportgen.topics.analysis import notes
from reportgen.topics.groups.checks import NO_GROUPS
from reportgen.topics.groups.crossing import crossed_rows, crossings
from reportgen.topics.groups.members import Members, Omission, group_rows
from reportgen.topics.groups.proxies import proxies
from reportgen.topics.groups.tables import GroupDecisions, GroupDisparity, GroupGap, GroupOmission, GroupScore, Proxy
from reportgen.topics.level import Level, least_variances

FURTHER_METRICS = ("bias", "precision")
"""Measured in each group beside the task's main metrics, if it has them."""
TESTS_PER_OUTPUT = 3
"""The check judges up to this many measures of each class, for every pair of groups, column and model."""
CONFIRMING = 5
"""Once a group's level is clearly off its ideal, its gap to another needs this many times less significance."""

MetricOfClass = tuple[str, str | None]


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    if not subject.groups:
        raise NotApplicable(NO_GROUPS)
    test, decisions = subject.test, _decision_counts(subject)
    judged = Level.of(subject.task.info)
    scores, omissions, gaps = [], [], list[GroupGap]()
    columns = {feature.name: group_rows(feature, test) for feature in subject.groups}
    pairs = crossings(list(columns)).items()
    crossed = {name: both for name, (a, b) in pairs if (both := crossed_rows(columns[a][0], columns[b][0], test))}
    remarks = [remark for _, _, said in columns.values() for remark in said]
    for name, (members, omitted, _) in (columns | {name: (rows, [], []) for name, rows in crossed.items()}).items():
        # Each column has one part of the significance level, and the crossings share one between them.
        parts = (len(columns) + bool(crossed)) * (len(crossed) if name in crossed else 1)
        shares = {level: float(test.weights[rows].sum() / test.weights.sum()) for level, rows in members.items()}
        worth = {level: independent_rows(test.weights[rows], test.units[rows]) for level, rows in members.items()}
        for model in subject.models:
            undecided = _too_few_decisions(subject, model, decisions)
            key: dict[str, Any] = {"model": model.label, "group": name}
            omissions += [GroupOmission(**key, **each._asdict()) for each in (*omitted, *undecided)]
            for (metric, label), found in _by_measure(subject, model, members).items():
                if model.info.lacks(subject.task.info.metrics[metric]):
                    continue
                of: dict[str, Any] = key | {"metric": metric, "label": label}
                for level, estimate in found.items():
                    numbers, size = subject.resampler.interval(estimate).named("value"), len(members[level])
                    scores.append(GroupScore(**of, level=level, rows=size, share=shares[level], **numbers))
                if not (undecided and subject.task.info.metrics[metric].needs == "decisions"):
                    precisions = _precisions(subject, model, members) if judged and metric == judged.name else None
                    gaps += _widest_gaps(subject, of, parts, found, worth, precisions)
    clear, members_of = [gap for gap in gaps if isinstance(gap, GroupDisparity)], {k: v[0] for k, v in columns.items()}
    counts = TableBuilder(GroupDecisions)
    for model_name, rows in decisions.items():
        counts.add(model=model_name, predicted=subject.task.classes, rows=rows)
    return {
        GroupScore: frame_of(GroupScore, scores),
        **{row: frame_of(row, (gap for gap in gaps if type(gap) is row)) for row in (GroupGap, GroupDisparity)},
        Proxy: frame_of(Proxy, proxies(subject, members_of, clear, rng)),
        GroupOmission: frame_of(GroupOmission, omissions),
        GroupDecisions: counts.frame(),
        Note: notes("groups", remarks),
    }


def _decision_counts(subject: Subject) -> dict[str, Ints]:
    """For each classifier, the test rows that it gives each class."""
    task, classifiers = subject.task, subject.models if subject.task.info.has_classes else ()
    decided = {model.label: task.decided(subject.test.scored(model)) for model in classifiers if model.info.decides}
    return {name: np.bincount(codes, minlength=len(task.classes)) for name, codes in decided.items()}


def _too_few_decisions(subject: Subject, model: Model, decisions: dict[str, Ints]) -> list[Omission]:
    """Groups that all get one decision, or never the favourable one, have equal rates however unfair the scores."""
    if not model.info.decides:
        return [Omission("decisions", 1, f"{model.label} has no cut-off, so it has no rates to compare. Set --cutoff.")]
    if (rows := decisions.get(model.label)) is None:
        return []
    if is_one_decision(rows):
        code, extent = int(rows.argmax()), "nearly every row" if rows.max() < rows.sum() else "every row"
    elif subject.favourable is not None and rows[subject.favourable] < FEWEST_DECISIONS:
        code, extent = subject.favourable, f"under {FEWEST_DECISIONS} rows"
    else:
        return []
    outcome = subject.task.info.class_name(subject.task.classes[code])
    way_out = " Set --cutoff to the prediction from which you will act." if subject.task.info.positive else ""
    reason = f"{model.label} predicts {outcome} for {extent}, so its rates cannot tell groups apart.{way_out}"
    return [Omission("decisions", 1, reason)]


def _by_measure(subject: Subject, model: Model, members: Members) -> dict[MetricOfClass, dict[str, Estimate]]:
    found: dict[MetricOfClass, dict[str, Estimate]] = {}
    for level, rows in members.items():
        scored = subject.test.scored(model, rows)
        for name, estimate in subject.task.estimates(scored, subject.resampler, rows, _wanted(subject)).items():
            found.setdefault((name, None), {})[level] = estimate
        for measure, estimate in _class_measures(subject, scored):
            found.setdefault(measure, {})[level] = subject.resampler.pool(estimate, rows)
    return found


def _precisions(subject: Subject, model: Model, members: Members) -> dict[str, float]:
    test, precision = subject.test, subject.task.level_precision
    return {level: precision(test.scored(model, rows), test.units[rows]) for level, rows in members.items()}


def _wanted(subject: Subject) -> set[str | None]:
    task, require = subject.task.info, subject.settings.require
    gated = (gate.metric for gate in require.group_gap + require.each_group)
    return {task.loss, task.skill, task.level, *task.main_metrics, *FURTHER_METRICS, *gated}


def _class_measures(subject: Subject, rows: Scored) -> Iterator[tuple[MetricOfClass, Estimate]]:
    task = subject.task
    if not task.info.has_classes:
        return
    decisions = task.decided(rows)
    for code, label in enumerate(task.classes):
        selected, belongs = (decisions == code).astype(float), rows.target == code
        if subject.favourable in (None, code):
            yield ("selection_rate", label), proportion(selected, rows.weights)
        if task.info.outputs or label == task.info.positive:
            yield ("true_positive_rate", label), proportion(selected, rows.weights * belongs)
            yield ("false_positive_rate", label), proportion(selected, rows.weights * ~belongs)
            yield ("bias", label), mean(belongs - task.probability(rows.predictions, code), rows.weights)


def _widest_gaps(
    subject: Subject,
    key: dict[str, Any],
    parts: int,
    found: dict[str, Estimate],
    worth: dict[str, float],
    precisions: dict[str, float] | None,
) -> Iterator[GroupGap]:
    """The widest gap and the widest clear one, since a small group may own the first by luck.

    A level that alone is judged comes with its `precisions`.
    """
    levels = [level for level, estimate in found.items() if not np.isnan(estimate.value)]
    if len(levels) < 2:
        return
    estimates = [found[level] for level in levels]
    values = np.array([estimate.value for estimate in estimates])
    width = values - values[:, None]
    np.fill_diagonal(width, -1)
    measures = 1 if precisions else TESTS_PER_OUTPUT * subject.task.outputs
    tests = comb(len(levels), 2) * measures * parts * len(subject.models)
    rows = np.array([(precisions or worth)[level] for level in levels])
    p_values = _p_values(subject.resampler, estimates, rows, tests, is_ratio=bool(precisions))
    significance = subject.settings.limits.significance
    is_clear = p_values < significance
    if precisions and (judged := Level.of(subject.task.info)):
        is_off = judged.p_values(subject.resampler, estimates, list(rows), tests * 2 / (len(levels) - 1)) < significance
        is_clear |= (is_off | is_off[:, None]) & (p_values < CONFIRMING * significance)
    clear = np.where(is_clear, width, -1)
    for row, widths in ((GroupGap, width), (GroupDisparity, clear)):
        low, high = divmod(int(widths.argmax()), len(levels))
        if widths[low, high] >= 0:
            difference, ratio = _contrast(subject.resampler, estimates[low], estimates[high])
            ends = {"level": levels[low], "other": levels[high], "value": values[low], "other_value": values[high]}
            numbers = difference.named("difference", "difference_") | ratio.named("ratio", "ratio_")
            yield row(**key, **ends, **numbers, p_value=p_values[low, high])


def _p_values(resampler: Resampler, estimates: list[Estimate], rows: Floats, tests: float, *, is_ratio: bool) -> Floats:
    """For each pair of groups. `rows` is how many independent rows each group is worth, or for a ratio its
    precision."""
    values = np.array([estimate.value for estimate in estimates])
    variances, dof = spreads = np.full((2, len(values), len(values)), np.nan)
    for (a, one), (b, other) in combinations(enumerate(estimates), 2):
        spreads[:, a, b] = spreads[:, b, a] = resampler.spread(one.influence - other.influence)[:2]
    if estimates[0].trials is None:
        typical = least_variances(np.array([resampler.spread(each.influence).by_unit for each in estimates]), rows)
        z = z_score(values - values[:, None], np.sqrt(np.maximum(variances, typical + typical[:, None])))
        events = z_score(np.average(values, weights=rows), np.sqrt(typical)) ** 2 if is_ratio else rows
        return p_value(z, tests, np.minimum(np.minimum.outer(events, events), dof))
    trials, least = np.array([estimate.trials for estimate in estimates]), estimates[0].floor
    shares = (values - least) / (estimates[0].ceiling - least)
    scores = (
        z_score(values - values[:, None], np.sqrt(variances)),
        proportions_z_score(shares, trials, shares[:, None], trials[:, None]),
    )
    return p_value(np.abs(scores).min(axis=0), tests, dof)


def _contrast(resampler: Resampler, low: Estimate, high: Estimate) -> tuple[Interval, Interval]:
    """The difference and the ratio."""
    if low.trials is None:
        return resampler.interval(high - low), resampler.interval(low / high) if low.value >= 0 else UNDEFINED
    # A proportion of 0 or 1 has no spread to resample, so these come from each one's own interval (Newcombe's way).
    (a, a_low, a_high), (b, b_low, b_high) = resampler.interval(low), resampler.interval(high)
    difference = Interval(b - a, b - a - np.hypot(b - b_low, a_high - a), b - a + np.hypot(b_high - b, a - a_low))
    if min(a_low, b_low) < 0:  # A Gini that may be negative has no ratio.
        return difference, Interval(a / b, np.nan, np.nan) if a > 0 else UNDEFINED
    if b == 0:
        return difference, UNDEFINED
    with np.errstate(divide="ignore", invalid="ignore"):  # An end may be 0.
        a_down, a_up, b_down, b_up = np.log(np.divide([a, a_high, b, b_high], [a_low, a, b_low, b]))
        ends = a / b * np.exp([-np.hypot(a_down, b_up), np.hypot(a_up, b_down)]) if a else np.divide([0, a_high], b_low)
    return difference, Interval(a / b, *np.where(np.isfinite(ends), ends, np.nan))
