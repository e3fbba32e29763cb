"""The release gates of `[require]`. One that cannot be judged never passes."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from reportgen.errors import InputError, NotApplicable, suggest
from reportgen.formatting import number
from reportgen.policy import GroupGap, Require
from reportgen.record.schema import GateOutcome, Record, TaskInfo
from reportgen.settings import Settings
from reportgen.stats.metrics import DECISION_RATES, is_one_decision
from reportgen.topics.groups.checks import undefined_groups
from reportgen.topics.performance.decision_check import decision_counts

ROUNDING = 1e-12


class Reading(NamedTuple):
    value: float
    low: float
    high: float
    context: str = ""
    """Follows the value. Where there is no value, it is a sentence that says why."""


def _no_reading(reason: str) -> Reading:
    return Reading(math.nan, math.nan, math.nan, reason)


class Gate(NamedTuple):
    quantity: str
    bound: float
    is_floor: bool
    read: Callable[[], list[Reading]]
    """Every reading must meet the bound."""


def validate_gates(settings: Settings, models: Sequence[str], metrics: Sequence[str], task: TaskInfo) -> None:
    require = settings.require
    for metric in (*require.min, *require.max):
        _refuse_unknown(metric, metrics)
    for rival in require.no_worse_than:
        if rival.metric is not None:
            _refuse_unknown(rival.metric, [name for name in metrics if task.metrics[name].better != "nearer to 0"])
        if not set(_gated(require, models)) - {rival.model}:
            raise InputError(f"[require] has no other model to hold against {rival.model!r}. Audit both together.")
    for gap in require.group_gap:
        if gap.group not in settings.groups:
            way_out = suggest(gap.group, settings.groups) if settings.groups else "Name it with --group too."
            raise InputError(f"[require] bounds a gap in {gap.group!r}, which is not a group column. {way_out}")
        _refuse_unknown(gap.metric, list(task.metrics))


def judge_gates(record: Record) -> tuple[GateOutcome, ...]:
    require = record.settings.require
    labels = _gated(require, [model.label for model in record.models])
    return tuple(_judge(label, gate, require.confident) for label in labels for gate in _gates(record, label))


def _refuse_unknown(metric: str, known: Sequence[str]) -> None:
    if metric not in known:
        raise InputError(f"[require] cannot use the metric {metric!r} here. {suggest(metric, known)}")


def _gated(require: Require, models: Sequence[str]) -> Sequence[str]:
    yardsticks = {rival.model for rival in require.no_worse_than}
    return require.models or [label for label in models if label not in yardsticks]


def _gates(record: Record, label: str) -> Iterator[Gate]:
    require = record.settings.require
    for bounds, is_floor in ((require.min, True), (require.max, False)):
        for metric, bound in bounds.items():
            yield Gate(record.task.title(metric), bound, is_floor, partial(_metric, record, label, metric, is_floor))
    for gap in require.group_gap:
        between = f"in {record.task.title(gap.metric)} between the groups of {gap.group}"
        if gap.max_difference is not None:
            yield Gate(f"gap {between}", gap.max_difference, False, partial(_gap, record, label, gap, "difference"))
        if gap.min_ratio is not None:
            yield Gate(f"ratio {between}", gap.min_ratio, True, partial(_gap, record, label, gap, "ratio"))
    for rival in require.no_worse_than:
        metric = rival.metric or record.task.headline
        if rival.model != label:
            read = partial(_shortfall, record, label, rival.model, metric)
            yield Gate(f"shortfall in {record.task.title(metric)} against {rival.model}", rival.margin, False, read)


def _judge(label: str, gate: Gate, confident: bool) -> GateOutcome:
    bound = f"{'at least' if gate.is_floor else 'at most'} {number(gate.bound, 10)}"
    requirement = f"{label}: {gate.quantity} {bound}{', with 95% confidence' if confident else ''}"
    try:
        readings = gate.read()
    except NotApplicable as reason:
        return GateOutcome(requirement=requirement, status="unjudged", detail=str(reason))

    def excess(reading: Reading) -> float:
        if gate.is_floor:
            return gate.bound - (reading.low if confident else reading.value)
        return (reading.high if confident else reading.value) - gate.bound

    defined = [reading for reading in readings if not math.isnan(excess(reading))]
    fails = any(excess(reading) > ROUNDING * abs(gate.bound) for reading in defined)
    if not fails and (not readings or len(defined) < len(readings)):
        reasons = [each.context for each in readings if math.isnan(each.value) and each.context]
        detail = " ".join(dict.fromkeys(reasons)) or "It is undefined on these test rows."
        return GateOutcome(requirement=requirement, status="unjudged", detail=detail)
    worst = max(defined, key=excess)
    # Enough digits that a value which misses the bound is not printed as the bound.
    digits = next((n for n in range(3, 10) if number(worst.value, n) != number(gate.bound, n)), 3)
    value, low, high = (number(each, digits) for each in worst[:3])
    interval = "" if math.isnan(worst.low) else f" (95% interval {low} to {high})"
    detail = f"It is {value}{interval}{worst.context}."
    return GateOutcome(requirement=requirement, status="failed" if fails else "passed", detail=detail)


def _rows(record: Record, analysis: str, name: str, **wanted: str) -> pd.DataFrame:
    table = record.tables_of(analysis)[name]
    return table[(table[list(wanted)] == list(wanted.values())).all(axis=1)]


def _metric(record: Record, label: str, metric: str, is_floor: bool) -> list[Reading]:
    rows = _rows(record, "performance", "metrics", model=label, split="test", metric=metric)
    lacks_precision = metric == "precision" and rows["value"].isna().all()
    if is_floor and lacks_precision and is_one_decision(decision_counts(record)[label]):
        return [Reading(0, math.nan, math.nan, ", counting a class that is never predicted as never right")]
    return [Reading(row.value, row.low, row.high) for row in rows.itertuples()]


def _shortfall(record: Record, label: str, rival: str, metric: str) -> list[Reading]:
    first, second = (rival, label) if record.task.is_higher_better(metric) else (label, rival)
    rows = _rows(record, "comparison", "comparison", model=first, other=second, metric=metric)
    return [Reading(row.difference, row.low, row.high) for row in rows.itertuples()]


def _gap(record: Record, label: str, gap: GroupGap, measure: str) -> list[Reading]:
    rows = _rows(record, "groups", "group_gaps", model=label, group=gap.group, metric=gap.metric)
    omissions = _rows(record, "groups", "group_omissions", model=label, group=gap.group)
    if gap.metric not in DECISION_RATES:
        omissions = omissions[omissions["cause"] != "decisions"]
    # A group that was not compared may be the very one that breaks the bound.
    reasons = [*omissions["reason"], undefined_groups(record, gap.group, [gap.metric], label)]
    return [*(_gap_reading(row, measure) for row in rows.to_dict("records")), *map(_no_reading, filter(None, reasons))]


def _gap_reading(row: Mapping[Hashable, Any], measure: str) -> Reading:
    context = f", between {row['level']} and {row['other']}" + (
        f" for the class {row['label']}" if pd.notna(row["label"]) else ""
    )
    if math.isnan(row[measure]):
        return _no_reading(f"There is no ratio of {number(row['value'])} to {number(row['other_value'])}{context}.")
    return Reading(row[measure], row[f"{measure}_low"], row[f"{measure}_high"], context)
