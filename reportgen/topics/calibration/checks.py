"""Whether predictions mean what they say."""

from typing import Any

import numpy as np

from reportgen.errors import NotApplicable
from reportgen.formatting import number
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, measured
from reportgen.topics.wording import likewise, names, sentences, subject_verb, whose, with_interval


def _miscalibrated(record: Record) -> Result:
    table, limits = record.tables_of("calibration")["calibration"].dropna(subset="size"), record.settings.limits
    if table.empty:
        raise NotApplicable("The test rows hold a single outcome.")
    is_slope = table["term"] == "slope"
    slope_limit = np.where(table["size"] < 1, 1 / limits.calibration_slope, limits.calibration_slope)
    limit = np.where(is_slope, slope_limit, np.copysign(limits.calibration_intercept, table["size"]))
    table = table.assign(limit=limit, excess=(table["size"] - is_slope) / (limit - is_slope))
    table = table.sort_values("excess", ascending=False, kind="stable")
    off = table[(table["excess"] >= 1) & (table["p_value"] < limits.significance)]
    if off.empty:
        worst = table.iloc[0]
        return measured([], worst["size"], worst["limit"], is_floor=worst["limit"] < is_slope[worst.name])

    first = next(off.itertuples())
    alike = off[(off["term"] == first.term) & (off["limit"] == first.limit)]
    what = "probabilities" if record.task.classes else "predictions"
    finding = Finding(
        code=MISCALIBRATED.code,
        severity="warning",
        headline=f"{subject_verb(alike['model'], 'gives', 'give')} {what} that are {_fault(first)}: calibration "
        f"{first.term} {number(first.value, 2)}{whose(alike['model'])}, where {int(first.term == 'slope')} is right"
        + likewise(off["model"], alike["model"]),
        message=sentences(_evidence(row, record) for row in off.drop_duplicates(["model", "term"]).itertuples())
        + f" The {what} cannot be taken at face value, even where they put the rows in the right order.",
        advice="Recalibrate on held-out rows before the numbers are used as risks, prices or totals.",
        models=names(off["model"]),
        value=first.size,
        limit=first.limit,
        evidence="calibration",
    )
    return Result([finding])


def _fault(row: Any) -> str:
    if row.term == "slope":
        return "too extreme" if row.value < 1 else "too cautious"
    return "too high" if row.value < 0 else "too low"


def _evidence(row: Any, record: Record) -> str:
    label = getattr(row, "label", record.task.positive)
    what = f"probabilities of {record.task.class_name(label)}" if label else "predictions"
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
    rank=110,
)
