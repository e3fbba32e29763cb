"""Whether predictions mean what they say."""

import math
from dataclasses import replace

from reportgen.errors import NotApplicable
from reportgen.formatting import number, percent, supported_places
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Rows
from reportgen.topics.calibration.tables import IDEAL, CalibrationTerm, LevelBin
from reportgen.topics.check import Check, Result, measured, valued_models
from reportgen.topics.level import Level
from reportgen.topics.wording import likewise, names, sentences, subject_verb, whose, with_interval
from reportgen.views.vocabulary import Vocabulary

LEAST_ERROR = 0.8
"""Of a limit's distance from the ideal: how far a correction must move the mean row. At the default limits that is a
fifth of an RMSE, a fifth of a rare event's rate, or 5 points of an even one."""
LEAST_COST, GREAT_COST = 0.02, 0.1


def _limit(row: CalibrationTerm, record: Record) -> float:
    """On the side to which the term errs."""
    limits = record.settings.limits
    if row.term == "slope":
        return 1 / limits.calibration_slope if row.size < 1 else limits.calibration_slope
    if level := Level.of(record.task):
        return level.limit(limits, of_part=isinstance(row, LevelBin))
    return math.copysign(limits.calibration_intercept, row.size)


def excess(row: CalibrationTerm, record: Record) -> float:
    """0 at the ideal, and 1 at the limit."""
    ideal = IDEAL.get(row.term, 1)
    return (row.size - ideal) / (_limit(row, record) - ideal)


def is_slight(row: CalibrationTerm, record: Record) -> bool:
    """Within its limit, or past it where that changes little, as between probabilities of 99.9% and 99.99%."""
    least = LEAST_ERROR * abs(_limit(row, record) - IDEAL.get(row.term, 1))
    if row.term == "slope" and row.label is not None and row.cost < LEAST_COST:  # One class among many.
        return True
    if row.term == "slope" and row.size < 1 and row.cost >= GREAT_COST:  # Confident mistakes are few but dear.
        least /= 3
    return excess(row, record) < 1 or row.error < least


def is_fault(row: CalibrationTerm, record: Record) -> bool:
    return row.p_value < record.settings.limits.significance and not is_slight(row, record)


def _miscalibrated(record: Record) -> Result:
    tables, task = record.tables_of("calibration"), record.task
    terms, bins = (
        sorted((row for row in tables.rows(kind) if not math.isnan(row.size)), key=lambda row: -excess(row, record))
        for kind in (CalibrationTerm, LevelBin)
    )
    if not terms:
        raise NotApplicable("The test rows hold a single outcome.")
    off = Rows(row for row in terms if is_fault(row, record))
    for row in bins:  # The worst bin tells of a model that is right as a whole.
        off += [row] * (is_fault(row, record) and not off.one(model=row.model))
    first = (off or terms)[0]
    limit, condition = _limit(first, record), _level_condition(record, Rows(terms))
    if not off:
        result = measured([], first.size, limit, is_floor=limit < IDEAL.get(first.term, 1))
        if result.remark and first.p_value < record.settings.limits.significance:
            result = replace(result, remark="Past the limit, but correcting it would change the predictions little.")
        return replace(result, condition=condition)
    worst_of_each = (row for row in off if row is off.first(model=row.model, term=row.term))
    what = "probabilities" if task.predicts_probabilities else "predictions"
    if first.term in IDEAL:
        alike = [row.model for row in off.where(term=first.term) if _limit(row, record) == limit]
        found = number(first.value, 2) if first.term == "slope" else Vocabulary(record).change(first.value)
        of_class = f" in {task.class_name(first.label)}" if first.label is not None else ""
        fact = f"calibration {first.term} {found}{whose(alike)}{of_class}, where {IDEAL[first.term]} is right"
        fact = f"{subject_verb(alike, 'gives', 'give')} {what} that are {_fault(first)}: {fact}"
    else:
        alike, fact = [first.model], _level_fact(first, record)
    saved = f" Recalibrating {first.model} would take {percent(first.cost)} off its loss." * (first.cost > 0)
    finding = Finding(
        code=MISCALIBRATED.code,
        severity="warning",
        headline=fact + likewise(off.values("model"), alike),
        message=sentences(_evidence(row, record) for row in worst_of_each)
        + f" The {what} cannot be taken at face value, even where they put the rows in the right order.{saved}",
        advice="Recalibrate on held-out rows before the numbers are used as risks, prices or totals."
        if task.predicts_mean
        else "Shift the predictions by that quantile of recent held-out residuals, as conformal prediction does.",
        models=names(off.values("model")),
        value=first.size,
        limit=limit,
        cost=first.cost if saved else None,
        measures=tuple(map(_measure, off)),
        evidence="calibration",
    )
    return Result([finding], condition=condition)


def _level_condition(record: Record, terms: Rows[CalibrationTerm]) -> str:
    if not (level := Level.of(record.task)):
        return ""
    limits = record.settings.limits
    in_bin = f", or in a bin by {number(level.limit(limits, of_part=True))}"
    slope = f"; or the slope is {_slope_range(limits)}" * ("slope" in terms.values("term"))
    return f"Overall, {level.condition(level.limit(limits))}{in_bin}{slope}"


def _slope_range(limits: Limits) -> str:
    return f"outside {number(1 / limits.calibration_slope)} to {number(limits.calibration_slope)}"


def _level_fact(row: CalibrationTerm, record: Record) -> str:
    level, amount = Level.of(record.task), Vocabulary(record).amount
    assert level is not None
    if isinstance(row, LevelBin):
        return f"Where predictions are about {amount(row.predicted)}, {level.fact(row.value, row.model)}"
    return f"Overall, {level.fact(row.value, row.model)}"


def _measure(row: CalibrationTerm) -> Measure:
    level = "worst bin" if isinstance(row, LevelBin) else row.label
    if row.term not in IDEAL:
        return Measure(quantity="level_factor", value=row.size, model=row.model, level=level)
    return Measure(quantity=row.term, value=row.value, low=row.low, high=row.high, model=row.model, level=level)


def _fault(row: CalibrationTerm) -> str:
    if row.term == "slope":
        return "too extreme" if row.value < 1 else "too cautious"
    return "too high" if row.value < 0 else "too low"


def _evidence(row: CalibrationTerm, record: Record) -> str:
    task, words = record.task, Vocabulary(record)
    if row.term not in IDEAL and (level := Level.of(task)):
        found = level.stated(row.value, row.low, row.high)
        where = f"of about {words.amount(row.predicted)} " if isinstance(row, LevelBin) else ""
        side = "low" if level.is_too_low(row.value) else "high"
        return f"The predictions {where}from {row.model} are too {side}: {level.metric.title} is {found}."
    label = row.label or task.positive
    what = f"probabilities of {task.class_name(label)}" if label else "predictions"
    ends = row.value, row.low, row.high
    found = with_interval(*ends, None if row.term == "slope" else words.change.to(supported_places(*ends)))
    if row.term == "slope":
        return f"The {what} from {row.model} are {_fault(row)}: outcomes follow them with a slope of {found}, not 1."
    scale = " in log-odds" if label else ""
    return f"The {what} from {row.model} are {_fault(row)} on average, and need a shift of {found}{scale}."


MISCALIBRATED = Check(
    "miscalibrated",
    lambda limits: (
        f"The calibration slope is {_slope_range(limits)}, or the intercept is beyond "
        f"±{number(limits.calibration_intercept)} (in RMSEs or log-odds), and the error matters"
    ),
    _miscalibrated,
    evidence_from=("data", "events"),
    worst="warning",
    needs=(valued_models,),
    ideals=IDEAL | {"level_factor": 1},
    measures=lambda record: map(_measure, record.tables.rows(CalibrationTerm)),
    rank=110,
)
