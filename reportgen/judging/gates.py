"""The release gates of `[require]`. One that cannot be judged never passes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from reportgen.errors import NotApplicable
from reportgen.formatting import number
from reportgen.policy import Require
from reportgen.record.schema import GateOutcome, Record
from reportgen.stats.metrics import DECISION_RATES
from reportgen.topics.comparison.checks import advantage
from reportgen.topics.groups.checks import undefined_groups
from reportgen.topics.groups.tables import GroupGap, GroupOmission
from reportgen.topics.performance.checks import single_decisions
from reportgen.topics.performance.tables import Score
from reportgen.topics.wording import names, with_interval

ROUNDING = 1e-12


class Reading(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    context: str = ""
    """Follows the value. Where there is no value, it is a sentence that says why."""


class Gate(NamedTuple):
    quantity: str
    bound: float
    is_floor: bool
    readings: Iterator[Reading]
    """Each must meet the bound. Reading them raises NotApplicable if their analysis did not run."""


def judge_gates(record: Record) -> tuple[GateOutcome, ...]:
    require = record.settings.require
    models = gated_models(require, [model.label for model in record.models])
    return tuple(_judge(model, gate, require.confident) for model in models for gate in _gates(record, model))


def gated_models(require: Require, models: Sequence[str]) -> Sequence[str]:
    yardsticks = {rival.model for rival in require.no_worse_than}
    return require.models or [model for model in models if model not in yardsticks]


def _gates(record: Record, model: str) -> Iterator[Gate]:
    require, title = record.settings.require, record.task.title
    for bounds, is_floor in ((require.min, True), (require.max, False)):
        for metric, bound in bounds.items():
            yield Gate(title(metric), bound, is_floor, _score(record, model, metric, is_floor))
    for gap in require.group_gap:
        for what, limit, is_ratio in (("gap", gap.max_difference, False), ("ratio", gap.min_ratio, True)):
            if limit is not None:
                quantity = f"{what} in {title(gap.metric)} between the groups of {gap.group}"
                yield Gate(quantity, limit, is_ratio, _gaps(record, model, gap.group, gap.metric, is_ratio))
    for rival in require.no_worse_than:
        metric = rival.metric or record.task.headline
        if rival.model != model:
            readings = _shortfall(record, model, rival.model, metric)
            yield Gate(f"shortfall in {title(metric)} against {rival.model}", rival.margin, False, readings)


def _judge(model: str, gate: Gate, confident: bool) -> GateOutcome:
    bound = f"{'at least' if gate.is_floor else 'at most'} {number(gate.bound, 10)}"
    outcome = partial(GateOutcome, requirement=f"{model}: {gate.quantity} {bound}{', with 95% confidence' * confident}")
    try:
        readings = list(gate.readings)
    except NotApplicable as reason:
        return outcome(status="unjudged", detail=str(reason))

    def excess(reading: Reading) -> float:
        if gate.is_floor:
            return gate.bound - (reading.low if confident else reading.value)
        return (reading.high if confident else reading.value) - gate.bound

    defined = [reading for reading in readings if not math.isnan(excess(reading))]
    fails = any(excess(reading) > ROUNDING * abs(gate.bound) for reading in defined)
    if not fails and (not readings or len(defined) < len(readings)):
        reasons = names(each.context for each in readings if math.isnan(each.value) and each.context)
        return outcome(status="unjudged", detail=" ".join(reasons) or "It is undefined on these test rows.")
    value, low, high, context = max(defined, key=excess)
    # Enough digits that a value which misses the bound is not printed as the bound.
    digits = next((n for n in range(3, 10) if number(value, n) != number(gate.bound, n)), 3)
    stated = with_interval(value, low, high, partial(number, digits=digits))
    return outcome(status="failed" if fails else "passed", detail=f"It is {stated}{context}.")


def _score(record: Record, model: str, metric: str, is_floor: bool) -> Iterator[Reading]:
    row = record.tables_of("performance").rows(Score).first(model=model, split="test", metric=metric)
    if is_floor and metric == "precision" and math.isnan(row.value) and model in single_decisions(record):
        yield Reading(0, context=", counting a class that is never predicted as never right")
    else:
        yield Reading(row.value, row.low, row.high)


def _shortfall(record: Record, model: str, rival: str, metric: str) -> Iterator[Reading]:
    row = advantage(record.tables_of("comparison"), record.task, rival, model, metric)
    yield Reading(row.difference, row.low, row.high)


def _gaps(record: Record, model: str, group: str, metric: str, is_ratio: bool) -> Iterator[Reading]:
    tables = record.tables_of("groups")
    for row in tables.rows(GroupGap, model=model, group=group, metric=metric):
        context = f", between {row.level} and {row.other}{f' for the class {row.label}' * (row.label is not None)}"
        if math.isnan(row.ratio if is_ratio else row.difference):
            yield Reading(context=f"There is no ratio of {number(row.value)} to {number(row.other_value)}{context}.")
        elif is_ratio:
            yield Reading(row.ratio, row.ratio_low, row.ratio_high, context)
        else:
            yield Reading(row.difference, row.difference_low, row.difference_high, context)
    # A group that was not compared may be the very one that breaks the bound.
    for omission in tables.rows(GroupOmission, model=model, group=group):
        if omission.cause != "decisions" or metric in DECISION_RATES:
            yield Reading(context=omission.reason)
    if reason := undefined_groups(record, group, [metric], model):
        yield Reading(context=reason)
