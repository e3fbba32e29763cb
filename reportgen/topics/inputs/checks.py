"""Whether a feature reaches the models in another form than in training."""

import math

from reportgen.formatting import count, number, percent
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record, Severity
from reportgen.record.tables import Rows, Tables
from reportgen.topics.check import Check, Result, training_rows
from reportgen.topics.costs import loss_title
from reportgen.topics.inputs.tables import Fault, FaultCost
from reportgen.topics.wording import names, sentences, with_interval

Case = tuple[Fault, Rows[FaultCost]]
"""A fault with what it costs each model that reads the feature, the costliest first."""

_BASES = {
    "repaired": "undoing that takes {cost} off {loss}",
    "left out": "leaving those rows out takes {cost} off {loss}",
    "test": "that costs {cost} of {loss}",
    "train": "that costs about {cost} of {loss}",
}
_SOURCES = {"test": ", going by the same damage to intact rows", "train": ", going by the same damage to training rows"}


def is_costly(row: FaultCost, limits: Limits) -> bool:
    """The outcomes show it, or the predictions move by that much and the outcomes do not speak against it."""
    limit = limits.broken_input
    return (row.cost >= limit and row.low > 0) or (row.foreseen >= limit and not row.high < limit)


def cases(tables: Tables, limits: Limits) -> list[Case]:
    """The costliest first."""

    def order(row: FaultCost) -> tuple[bool, bool, float]:
        return not is_costly(row, limits), not _is_shown(row), 0 if math.isnan(row.cost) else -_stated(row)

    found = [
        (fault, Rows(sorted(costs, key=order)))
        for fault in tables.rows(Fault)
        if (costs := tables.rows(FaultCost, feature=fault.feature, fault=fault.fault))
    ]
    return sorted(found, key=lambda case: order(case[1][0]))


def symptom(fault: Fault) -> str:
    """What follows the feature's name."""
    rows = "every test row" if fault.share == 1 else f"{percent(fault.share)} of test rows"
    usual = "" if math.isnan(fault.usual) else f" ({percent(fault.usual) if fault.usual else 'none'} in training)"
    found, expected = (f"“{each}”" if each else None for each in (fault.found, fault.expected))
    more = f", and likewise {count(fault.more_levels, 'other level')}" if fault.more_levels else ""
    return {
        "missing": f"is missing in {rows}{usual}",
        "spike": f"is {fault.found or 'one and the same value'} in {rows}{usual}",
        "outside": f"is beyond its training range in {rows}",
        "rescaled": f"looks {_conversion(fault)}",
        "part rescaled": f"looks {_conversion(fault)} in {rows}",
        "transformed": "looks transformed, as by a logarithm or a ranking",
        "swapped": f"seems to hold the values of {fault.expected}",
        "renamed": f"has {found or 'a new level'} where training has {expected or 'another'}",
        "merged": f"has lost {expected or 'a level'}, which looks merged into {found or 'another'}",
        "exchanged": f"seems to have {found or 'one level'} and {expected or 'another'} the wrong way round",
    }[fault.fault] + more


def _conversion(fault: Fault) -> str:
    factor, offset, about = fault.factor, fault.offset, "" if fault.is_exact else "about "
    steps = ["reversed in sign"] if factor == -1 else []
    if abs(factor) != 1 and math.isfinite(factor):
        is_division = 0 < factor < 0.5 or (0 < factor < 1 and round(factor, 3) != round(factor, 9))
        steps.append(
            f"divided by {about}{number(1 / factor)}" if is_division else f"multiplied by {about}{number(factor)}"
        )
    if offset:
        steps.append(f"{'raised' if offset > 0 else 'lowered'} by {about}{number(abs(offset), 5)}")
    return " and ".join(steps)


def _is_shown(row: FaultCost) -> bool:
    """The outcomes show a cost. One that is carried over from the training rows has no interval."""
    return row.low > 0 or row.basis == "train"


def _stated(row: FaultCost) -> float:
    return row.cost if _is_shown(row) or math.isnan(row.foreseen) else row.foreseen


def _price(record: Record, row: FaultCost, *, in_full: bool) -> str:
    if row.basis is None or math.isnan(row.cost):
        return "its cost cannot be measured" + (" from scores alone" if row.basis is None else "")
    is_reference = record.candidate not in (None, row.model)
    if not is_costly(row, record.settings.limits):
        return "that has no measurable cost" + f" for {row.model}" * is_reference
    loss = f"the {loss_title(record, row.model)}" + (
        f" of {row.model}" if in_full or is_reference or record.models[1:] else ""
    )
    measured = with_interval(row.cost, row.low, row.high, percent)
    if _is_shown(row):
        said = _BASES[row.basis].format(cost=measured if in_full else percent(row.cost), loss=loss)
        return said + _SOURCES.get(row.basis, "") * in_full
    remark = f", going by how far its predictions move. The outcomes alone give {measured}" if in_full else ""
    return f"that should cost about {percent(row.foreseen)} of {loss}{remark}"


def _finding(record: Record, found: list[Case], severity: Severity) -> Finding:
    limits, (fault, (worst, *_)) = record.settings.limits, found[0]
    rows = [row for _, costs in found for row in costs if severity == "note" or is_costly(row, limits)]
    rest = len(names(each.feature for each, _ in found)) - 1
    facts = (f"{each.feature} {symptom(each)}; {_price(record, costs[0], in_full=True)}." for each, costs in found)
    return Finding(
        code=BROKEN_INPUT.code,
        severity=severity,
        headline=f"{fault.feature} {symptom(fault)}; {_price(record, worst, in_full=False)}"
        + (f"; {count(rest, 'other feature looks', 'other features look')} broken too" if rest else ""),
        message=sentences(facts),
        advice="Trace how the test rows were prepared. Mend that and audit again, before you change the model.",
        models=names(row.model for row in rows),
        features=names(name for each, _ in found for name in _features(each, record.tables.rows(Fault))),
        value=_stated(worst),
        limit=limits.broken_input,
        cost=None if severity == "note" else _stated(worst),
        measures=tuple(
            Measure(
                quantity="cost",
                value=row.cost,
                low=row.low,
                high=row.high,
                model=row.model,
                features=(row.feature,),
                level=row.fault,
            )
            for row in rows
        ),
        evidence="inputs",
    )


def _features(fault: Fault, faults: Rows[Fault]) -> list[str]:
    """With all those that it has changed places with."""
    ring = [fault.feature]
    while fault.fault == "swapped" and fault.expected not in ring:
        fault = faults.first(feature=fault.expected, fault="swapped")
        ring.append(fault.feature)
    return ring


def _yardstick(record: Record) -> None:
    """Without training rows a few faults can be found, but none can be ruled out."""
    if not record.tables.has(FaultCost):
        training_rows(record)


def _broken_input(record: Record) -> Result:
    limits = record.settings.limits
    found = cases(record.tables_of("inputs"), limits)
    by_severity: dict[Severity, list[Case]] = {"warning": [], "note": []}
    for case in found:
        by_severity["warning" if is_costly(case[1][0], limits) else "note"].append(case)
    return Result([_finding(record, each, severity) for severity, each in by_severity.items() if each])


BROKEN_INPUT = Check(
    "broken-input",
    lambda limits: (
        f"A feature has lost values, levels or its unit since training (a note under {percent(limits.broken_input)} of "
        "the loss)"
    ),
    _broken_input,
    evidence_from=("data", "train"),
    worst="warning",
    needs=(_yardstick,),
    ideals={"cost": 0},
    explains=(
        *("no-skill", "overfit", "miscalibrated", "weak-segment", "fragile", "one-decision", "decay"),
        *("drift", "unseen-levels", "unused-feature", "models-disagree", "extrapolation"),
    ),
    rank=5,
)
