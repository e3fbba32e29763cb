"""Whether predictions mean what they say."""

import math

from reportgen.errors import NotApplicable
from reportgen.formatting import number
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record, TaskInfo
from reportgen.record.tables import Rows
from reportgen.topics.calibration.tables import IDEAL, CalibrationTerm
from reportgen.topics.check import Check, Result, measured
from reportgen.topics.wording import likewise, names, sentences, subject_verb, whose, with_interval


def _limit(row: CalibrationTerm, limits: Limits) -> float:
    """On the side to which the term errs."""
    if row.term == "slope":
        return 1 / limits.calibration_slope if row.size < 1 else limits.calibration_slope
    return math.copysign(limits.calibration_intercept, row.size)


def excess(row: CalibrationTerm, limits: Limits) -> float:
    """0 at the ideal, and 1 at the limit."""
    return (row.size - IDEAL[row.term]) / (_limit(row, limits) - IDEAL[row.term])


def is_fault(row: CalibrationTerm, limits: Limits) -> bool:
    return excess(row, limits) >= 1 and row.p_value < limits.significance


def _miscalibrated(record: Record) -> Result:
    rows, limits = record.tables_of("calibration").rows(CalibrationTerm), record.settings.limits
    terms = sorted((row for row in rows if not math.isnan(row.size)), key=lambda row: -excess(row, limits))
    if not terms:
        raise NotApplicable("The test rows hold a single outcome.")
    off = Rows(row for row in terms if is_fault(row, limits))
    first = (off or terms)[0]
    limit = _limit(first, limits)
    if not off:
        return measured([], first.size, limit, is_floor=limit < IDEAL[first.term])
    alike = [row.model for row in off.where(term=first.term) if _limit(row, limits) == limit]
    worst_of_each = (row for row in off if row is off.first(model=row.model, term=row.term))
    what = "probabilities" if record.task.predicts_probabilities else "predictions"
    finding = Finding(
        code=MISCALIBRATED.code,
        severity="warning",
        headline=f"{subject_verb(alike, 'gives', 'give')} {what} that are {_fault(first)}: calibration "
        f"{first.term} {number(first.value, 2)}{whose(alike)}, where {IDEAL[first.term]} is right"
        + likewise(off.values("model"), alike),
        message=sentences(_evidence(row, record.task) for row in worst_of_each)
        + f" The {what} cannot be taken at face value, even where they put the rows in the right order.",
        advice="Recalibrate on held-out rows before the numbers are used as risks, prices or totals.",
        models=names(off.values("model")),
        value=first.size,
        limit=limit,
        measures=tuple(map(_measure, off)),
        evidence="calibration",
    )
    return Result([finding])


def _measure(row: CalibrationTerm) -> Measure:
    return Measure(quantity=row.term, value=row.value, low=row.low, high=row.high, model=row.model, level=row.label)


def _fault(row: CalibrationTerm) -> str:
    if row.term == "slope":
        return "too extreme" if row.value < 1 else "too cautious"
    return "too high" if row.value < 0 else "too low"


def _evidence(row: CalibrationTerm, task: TaskInfo) -> str:
    label = row.label or task.positive
    what = f"probabilities of {task.class_name(label)}" if label else "predictions"
    found = with_interval(row.value, row.low, row.high)
    if row.term == "slope":
        return f"The {what} from {row.model} are {_fault(row)}: outcomes follow them with a slope of {found}, not 1."
    unit = " in log-odds" if label else ""
    return f"The {what} from {row.model} are {_fault(row)} on average, and need a shift of {found}{unit}."


MISCALIBRATED = Check(
    "miscalibrated",
    lambda limits: (
        f"The calibration slope is outside {number(1 / limits.calibration_slope)} to "
        f"{number(limits.calibration_slope)}, or the intercept is beyond ±{number(limits.calibration_intercept)} "
        "(in RMSEs or log-odds)"
    ),
    _miscalibrated,
    evidence_from=("data",),
    worst="warning",
    ideals=IDEAL,
    measures=lambda record: map(_measure, record.tables.rows(CalibrationTerm)),
    rank=110,
)
