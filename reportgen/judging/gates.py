"""The release gates of `[require]`. One that cannot be judged never passes."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from reportgen.errors import NotApplicable
from reportgen.formatting import count, fixed, listing, number, places, supported_places
from reportgen.record.decision import gated_models
from reportgen.record.schema import POOLED, GateOutcome, Record
from reportgen.topics.check import too_few_events
from reportgen.topics.comparison.checks import advantage
from reportgen.topics.comparison.tables import Difference
from reportgen.topics.groups.checks import undefined_groups
from reportgen.topics.groups.tables import GroupGap, GroupOmission, GroupScore
from reportgen.topics.performance.checks import single_decisions
from reportgen.topics.performance.tables import Score
from reportgen.topics.wording import names, sentences, with_interval

ROUNDING = 1e-12
UNDEFINED = "It is undefined on these test rows."
NO_INTERVAL = "It rests on too few events or ids to have an interval."
FEWEST_TO_PASS = 20
"""Among fewer people even a gross fault is within chance, so the want of evidence says nothing."""
WIDEST_SHARE = 0.41
"""The widest interval that so many cases give a share. A large group may still have few cases for a rate."""


class _NoChampion(Exception):
    """The model that a gate holds the candidate against is not in this audit, as in a first release, or is itself."""


class Reading(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    context: str = ""
    """Follows the value. Where there is no value, it is a sentence that says why."""
    doubt: str = ""
    """Why it rests on too little to pass. It still fails if its whole interval misses the bound."""


class Gate(NamedTuple):
    quantity: str
    bound: float
    is_floor: bool
    readings: Iterator[Reading]
    """Each must meet the bound. Reading them raises NotApplicable if their analysis did not run."""
    evidence: str


def judge_gates(record: Record) -> tuple[GateOutcome, ...]:
    require = record.settings.require
    models = gated_models(record.settings, [model.label for model in record.models])
    gates = [_judge(record, model, gate, require.confident) for model in models for gate in _gates(record, model)]
    if not record.settings.fail_on and all(gate.status == "skipped" for gate in gates):
        idle = "Nothing else is asked of the model. Add a gate that needs no other, or set fail_on."
        return tuple(replace(gate, status="unjudged", detail=f"{gate.detail} {idle}") for gate in gates)
    return tuple(gates)


def _gates(record: Record, model: str) -> Iterator[Gate]:
    require, title = record.settings.require, record.task.title
    for bounds, is_floor in ((require.min, True), (require.max, False)):
        for metric, bound in bounds.items():
            yield Gate(title(metric), bound, is_floor, _score(record, model, metric, is_floor), "performance")
    for gap in require.group_gap:
        for what, limit, is_ratio in (("gap", gap.max_difference, False), ("ratio", gap.min_ratio, True)):
            if limit is not None:
                quantity = f"{what} in {title(gap.metric)} between the groups of {gap.group}"
                yield Gate(quantity, limit, is_ratio, _gaps(record, model, gap.group, gap.metric, is_ratio), "groups")
    for each in require.each_group:
        for limit, is_floor in ((each.min, True), (each.max, False)):
            if limit is not None:
                readings = _group_scores(record, model, each.group, each.metric)
                yield Gate(f"{title(each.metric)} in every group of {each.group}", limit, is_floor, readings, "groups")
    for rival in require.no_worse_than:
        metric = rival.metric or record.task.headline
        if rival.model != model:
            readings = _shortfall(record, model, rival.model, metric)
            quantity = f"shortfall in {title(metric)} against {rival.model}"
            yield Gate(quantity, rival.margin, False, readings, "comparison")


def _judge(record: Record, model: str, gate: Gate, confident: bool) -> GateOutcome:
    bound = f"{'at least' if gate.is_floor else 'at most'} {number(gate.bound, 10)}"
    outcome = partial(
        GateOutcome,
        requirement=f"{model}: {gate.quantity} {bound}{', with 95% confidence' * confident}",
        model=model,
        evidence=gate.evidence if record.shows(gate.evidence) else None,
    )
    try:
        readings = list(gate.readings)
    except _NoChampion as reason:
        return outcome(status="skipped", detail=str(reason), evidence=None)
    except NotApplicable as reason:
        return outcome(status="unjudged", detail=str(reason))

    def excess(reading: Reading) -> float:
        worst, best = (reading.low, reading.high) if gate.is_floor else (reading.high, reading.low)
        held = best if reading.doubt else worst if confident else reading.value
        return gate.bound - held if gate.is_floor else held - gate.bound

    failing = [reading for reading in readings if excess(reading) > ROUNDING * abs(gate.bound)]
    unsettled = [reading for reading in readings if reading.doubt or math.isnan(excess(reading))]
    if not failing and (unsettled or not readings):
        reasons = names(each.context if math.isnan(each.value) else each.doubt or NO_INTERVAL for each in unsettled)
        return outcome(status="unjudged", detail=sentences(filter(None, reasons), 3) or UNDEFINED)
    if not failing and confident and (handful := too_few_events(record)):
        return outcome(status="unjudged", detail=handful)
    value, low, high, context, _ = max(failing or readings, key=excess)
    # Enough digits that a value which misses the bound is not printed as the bound.
    fewest = supported_places(value, low, high) if math.isfinite(high - low) else places([value], 3)
    apart = (n for n in range(fewest, fewest + 10) if fixed(value, n) != fixed(gate.bound, n))
    stated = with_interval(value, low, high, next(apart, fewest))
    more = f" {len(failing) - 1} more {'miss' if failing[2:] else 'misses'} the bound too." * (len(failing) > 1)
    return outcome(
        status="failed" if failing else "passed",
        detail=f"It is {stated}{context}.{more}",
        value=float(value) if math.isfinite(value) else None,
    )


def _score(record: Record, model: str, metric: str, is_floor: bool) -> Iterator[Reading]:
    row = record.tables_of("performance").rows(Score).one(model=model, split="test", metric=metric)
    if row is None:
        yield Reading(context=f"{model} has no {record.task.title(metric)}.")
    elif is_floor and metric == "precision" and math.isnan(row.value) and model in single_decisions(record):
        yield Reading(0, context=", counting a class that is never predicted as never right")
    else:
        yield Reading(row.value, row.low, row.high)


def _shortfall(record: Record, model: str, rival: str, metric: str) -> Iterator[Reading]:
    if rival not in record.ranking:
        raise _NoChampion(f"No model {rival} was audited, so {model} is not held against it.")
    tables = record.tables_of("comparison")
    differences, sources = tables.rows(Difference, model=model, other=rival), record.model_sources
    is_same = {model, rival} <= sources.keys() and sources[model].is_same_as(sources[rival])
    if is_same and not any(abs(each.difference) > 0 for each in differences):  # Their cut-offs may differ.
        raise _NoChampion(f"{rival} is the same model as {model}, so there is nothing to hold it against.")
    if not differences.where(metric=metric):
        raise NotApplicable(f"{model} and {rival} do not both have {record.task.title(metric)}.")
    row = advantage(tables, record.task, rival, model, metric)
    yield Reading(row.difference, row.low, row.high, f", so {model} is ahead" * (row.difference < 0))


def _gaps(record: Record, model: str, group: str, metric: str, is_ratio: bool) -> Iterator[Reading]:
    tables = record.tables_of("groups")
    for row in tables.rows(GroupGap, model=model, group=group, metric=metric):
        context = (
            f", between the groups {row.level} and {row.other}{f' for the class {row.label}' * (row.label is not None)}"
        )
        if math.isnan(row.ratio if is_ratio else row.difference):
            yield Reading(context=f"There is no ratio of {number(row.value)} to {number(row.other_value)}{context}.")
        elif is_ratio:
            yield Reading(row.ratio, row.ratio_low, row.ratio_high, context)
        else:
            yield Reading(row.difference, row.difference_low, row.difference_high, context)
    yield from _omitted(record, model, group, metric, needs_decisions=record.task.metrics[metric].needs == "decisions")


def _group_scores(record: Record, model: str, group: str, metric: str) -> Iterator[Reading]:
    rows = record.tables_of("groups").rows(GroupScore, model=model, group=group, metric=metric)
    info = record.task.metrics[metric]
    rows = rows.where(label=record.task.positive) or rows
    named = [row for row in rows if not math.isnan(row.value) and row.level != POOLED]
    is_rate = info.is_share and info.most == 1
    thin = [row for row in named if row.rows < FEWEST_TO_PASS or (is_rate and row.high - row.low > WIDEST_SHARE)]
    levels = listing(names(f"{row.level} ({count(row.rows, 'row')})" for row in thin), 4)
    doubt = f"There are too few cases to judge it where {group} is {levels}. Merge groups, or test on more rows."
    for row in named:
        place = f" at worst, where {group} is {row.level}{f', for the class {row.label}' * (row.label is not None)}"
        yield Reading(row.value, row.low, row.high, place, doubt * (row in thin))
    yield from _omitted(record, model, group, metric, needs_decisions=False)


def _omitted(record: Record, model: str, group: str, metric: str, *, needs_decisions: bool) -> Iterator[Reading]:
    """A group that was not measured may be the very one that breaks the bound."""
    for omission in record.tables.rows(GroupOmission, model=model, group=group):
        if omission.cause != "decisions" or needs_decisions:
            yield Reading(context=omission.reason)
    if reason := undefined_groups(record, group, [metric], model):
        yield Reading(context=reason)
