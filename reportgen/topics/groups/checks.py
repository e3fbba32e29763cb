"""Whether the models treat groups of people alike."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from reportgen.errors import NotApplicable
from reportgen.formatting import count, listing, number, percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Rows
from reportgen.topics.check import Check, Result, measured
from reportgen.topics.groups.crossing import crossings
from reportgen.topics.groups.tables import GroupDisparity, GroupGap, GroupOmission, GroupScore
from reportgen.topics.level import Level
from reportgen.topics.wording import likewise, names, sentences, subject_verb, with_interval
from reportgen.views.view import tabulated
from reportgen.views.vocabulary import Vocabulary

NO_GROUPS = "Needs a column that names the groups; pass --group."
ERROR_RATES = ("true_positive_rate", "false_positive_rate")
SMALL_GROUP = 50
"""A group with fewer rows is named with its size."""
STRAY_SHARE = 0.02
"""Groups of a few people could not give the check its evidence. Up to this share of the rows, they are only noted."""
WIDER = 1.5
"""A crossed gap that is surely this many times as wide as its columns' own is a finding beside theirs."""


class Judged(NamedTuple):
    gap: GroupGap
    size: float
    limit: float
    parity: float
    """The size where the groups fare alike."""

    @property
    def excess(self) -> float:
        """Above 1 past the limit."""
        return abs(self.size - self.parity) / max(abs(self.limit - self.parity), 1e-9)


def undefined_groups(record: Record, column: str, metrics: Collection[str], model: str | None = None) -> str:
    """A sentence on the groups in which one of these metrics has no value, if there are any."""
    scores = record.tables.rows(GroupScore, group=column, model=model)
    if not (rows := Rows(row for row in scores if row.metric in metrics and math.isnan(row.value))):
        return ""
    undefined = subject_verb(map(record.task.title, rows.values("metric")), "is", "are")
    return f"The {undefined} undefined where {column} is {listing(rows.distinct('level'), 3)}."


def columns_of(record: Record, group: str) -> tuple[str, ...]:
    return crossings(record.settings.groups).get(group, (group,))


def group_columns(record: Record) -> None:
    if not record.settings.groups:
        raise NotApplicable(NO_GROUPS)


def clear_gaps(record: Record) -> list[Judged]:
    """Those that are past their limits and beyond chance."""
    return [each for each in _worst_first(record, record.tables_of("groups").rows(GroupDisparity)) if each.excess > 1]


def open_gaps(record: Record, gaps: Iterable[GroupGap]) -> list[Judged]:
    """Those that could be past their limits at the far end of their intervals, the widest as measured first."""

    def at_far_end(gap: GroupGap) -> GroupGap:
        lowest = gap.other_value - gap.difference_high
        return replace(gap, ratio=gap.ratio_low, difference=gap.difference_high, value=max(lowest, 0))

    judged = ((each, _against_limit(record, at_far_end(each.gap))) for each in _worst_first(record, gaps))
    return [each for each, worst in judged if each.excess > 1 or (worst and not worst.excess <= 1)]


def why_unjudged(omissions: Rows[GroupOmission], most: int) -> str:
    """Of the models that decide too few rows differently, the first gives the reason for all."""
    further = omissions.where(cause="decisions").distinct("model")[1:]
    reasons = names(row.reason for row in omissions if row.cause != "decisions" or row.model not in further)
    return sentences(reasons, most) + f" Likewise not judged: {listing(further, 3)}." * bool(further)


def _group_disparity(record: Record) -> Result:
    tables, result = record.tables_of("groups"), Result()
    crossed, clear = crossings(record.settings.groups), clear_gaps(record)
    clear = [each for each in clear if not _repeats(each.gap, crossed.get(each.gap.group, ()), clear)]
    # Among many crossed groups the widest gap is mostly luck. A model without errors has no ratio of errors.
    gaps = [*(gap for gap in tables.rows(GroupGap) if gap.group not in crossed), *(each.gap for each in clear)]
    if widest := _worst_first(record, gaps):
        columns, worst = names(each.gap.group for each in clear), widest[0]
        findings = [_finding(record, [each for each in clear if each.gap.group == column]) for column in columns]
        result = measured(findings, worst.size, worst.limit, is_floor=worst.gap.metric == "selection_rate")
    stray = Rows(row for row in tables.rows(GroupOmission, cause="small") if row.share <= STRAY_SHARE)
    undefined = (undefined_groups(record, column, ERROR_RATES) for column in record.settings.groups)
    remarks = [result.remark, *stray.distinct("reason"), *undefined]
    unjudged = why_unjudged(Rows(row for row in tables.rows(GroupOmission) if row not in stray), 3)
    if level := Level.of(record.task):
        condition = level.condition(level.limit(record.settings.limits), "another group's")
        result = replace(result, condition=f"In one group, {condition}")
    return replace(result, remark=" ".join(filter(None, remarks)), unjudged=unjudged)


def _repeats(gap: GroupGap, columns: Collection[str], clear: Iterable[Judged]) -> bool:
    """Whether a gap between crossed groups shows little more than one that is found in one of their columns."""
    own = Rows(each.gap for each in clear if each.gap.group in columns).where(model=gap.model)
    alike = own.where(metric=gap.metric, label=gap.label) or own
    return any(each.metric != gap.metric or not gap.difference_low > WIDER * each.difference for each in alike)


def _worst_first(record: Record, gaps: Iterable[GroupGap]) -> list[Judged]:
    judged = (_against_limit(record, gap) for gap in gaps)
    return sorted((each for each in judged if each and not math.isnan(each.size)), key=lambda each: -each.excess)


def _against_limit(record: Record, gap: GroupGap) -> Judged | None:
    limits = record.settings.limits
    if gap.metric == "selection_rate":
        return Judged(gap, gap.ratio, limits.selection_ratio, parity=1)
    if gap.metric in ERROR_RATES:
        return Judged(gap, gap.difference, limits.error_rate_gap, parity=0)
    if level := Level.of(record.task):
        factor = level.factor(gap.value, gap.other_value)
        return Judged(gap, factor, level.limit(limits), parity=1) if gap.metric == level.name else None
    if record.task.has_classes or gap.metric not in (record.task.loss, "bias"):
        return None
    if gap.metric == record.task.loss:
        return Judged(gap, 1 / gap.ratio if gap.ratio else math.inf, limits.segment_loss, parity=1)
    errors = record.tables.rows(GroupScore, model=gap.model, group=gap.group, metric="rmse")
    overall = math.sqrt(sum(row.share * row.value**2 for row in errors) / (sum(errors.values("share")) or 1))
    return Judged(gap, gap.difference / (overall or math.nan), limits.segment_bias, parity=0)


def _finding(record: Record, judged: list[Judged]) -> Finding:
    gaps, first = Rows(each.gap for each in judged), judged[0]
    models, told = names(gaps.values("model")), [gaps.first(metric=metric) for metric in gaps.distinct("metric")]
    facts = sentences((_evidence(record, gap) for gap in told), 3)
    if others := [model for model in models if all(gap.model != model for gap in told[:3])]:
        facts += f" {subject_verb(others, 'shows', 'show')} such a gap too."
    return Finding(
        code=GROUP_DISPARITY.code,
        severity="warning",
        headline=fact(record, first.gap) + likewise(models, models[:1]),
        message=f"{facts} This is more than chance gives. It shows that the groups fare differently, but not why, nor "
        "whether that is lawful.",
        advice="Have someone who answers for fairness weigh the gap. Dropping the column rarely closes it.",
        models=models,
        features=columns_of(record, first.gap.group),
        value=first.size,
        limit=first.limit,
        measures=tuple(map(_measure, gaps)),
        evidence="groups",
    )


def _measure(gap: GroupGap) -> Measure:
    kind = "difference" if gap.metric in (*ERROR_RATES, "bias") else "ratio"
    numbers = {name: getattr(gap, kind + end) for name, end in (("value", ""), ("low", "_low"), ("high", "_high"))}
    level = f"{gap.level} against {gap.other}" + (f", for {gap.label}" if gap.label else "")
    return Measure(quantity=f"{gap.metric}_{kind}", **numbers, model=gap.model, features=(gap.group,), level=level)


def _evidence(record: Record, gap: GroupGap) -> str:
    if gap.metric not in ERROR_RATES:
        return f"{fact(record, gap)}."
    points = 100 * gap.difference, 100 * gap.difference_low, 100 * gap.difference_high
    return f"{fact(record, gap)}. The gap, in percentage points, is {with_interval(*points)}."


def fact(record: Record, gap: GroupGap) -> str:
    sizes = {row.level: row.rows for row in record.tables.rows(GroupScore, group=gap.group)}
    low, high = (
        f"{level} ({count(sizes[level], 'row')})" if sizes[level] < SMALL_GROUP else level
        for level in (gap.level, gap.other)
    )
    if level := Level.of(record.task):
        ends = sorted([(gap.value, low), (gap.other_value, high)], key=lambda end: abs(end[0] - level.metric.ideal))
        (nearer, other), (further, group) = ends
        beside = f"where it is {other}, {level.short_title} is {level.shown(nearer)}"
        return f"Where {gap.group} is {group}, {level.fact(further, gap.model)}; {beside}"
    show = percent if gap.label is not None else partial(Vocabulary(record).of_metric(gap.metric), digits=3)
    if gap.metric == record.task.loss:
        show = partial(tabulated, record, gap.metric)
    contrast = f"{show(gap.value)} where {gap.group} is {low} and {show(gap.other_value)} where it is {high}"
    if gap.label is None:
        return f"The {record.task.title(gap.metric)} of {gap.model} is {contrast}"
    outcome = record.task.class_name(gap.label)
    if gap.metric == "selection_rate":
        return f"{gap.model} predicts {outcome} for {contrast}, a ratio of {number(gap.ratio, 2)}"
    if gap.metric == "true_positive_rate":
        return f"Of the real cases of {outcome}, {gap.model} finds {contrast}"
    return f"Among rows with another outcome, {gap.model} wrongly predicts {outcome} for {contrast}"


GROUP_DISPARITY = Check(
    "group-disparity",
    lambda limits: (
        f"A selection ratio is under {number(limits.selection_ratio)}, or error rates are "
        f"{number(100 * limits.error_rate_gap)} points apart; in regression, two groups differ as a weak segment would"
    ),
    _group_disparity,
    evidence_from=("data", "events"),
    worst="warning",
    needs=(group_columns,),
    scope=lambda settings: settings.groups,
    ideals={"*_ratio": 1, "*_difference": 0},
    measures=lambda record: (_measure(each.gap) for each in _worst_first(record, record.tables.rows(GroupGap))),
    rank=90,
)
