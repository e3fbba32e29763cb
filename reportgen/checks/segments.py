"""Slices of the rows in which a model does badly."""

import math
from typing import Any

import pandas as pd

from reportgen.checks.base import Check, Result
from reportgen.checks.wording import metric_name, names, sentences, with_interval
from reportgen.errors import NotApplicable
from reportgen.formatting import count, fixed, number, percent
from reportgen.record import Finding, Record, Severity
from reportgen.stats.slices import FEWEST_IN_SLICE, LARGEST_SHARE


def _weak_segment(record: Record) -> Result:
    """For each model, the slices with high loss make one finding and those that lean to one side another."""
    tables, limits = record.tables_of("segments"), record.settings.limits
    searched = tables["samples"].query("analysis == 'segments'")["rows"].iloc[0]
    if not record.features or searched * LARGEST_SHARE < FEWEST_IN_SLICE:
        raise NotApplicable("There are too few rows, or no features, to search for segments.")
    table = tables["segments"]
    leaning = table[table["reason"] == "bias"].sort_values("bias_size", key=abs, ascending=False, kind="stable")
    findings = []
    for rows in (leaning, table[table["reason"] == "loss"]):
        # Models whose worst slice is the same share a finding.
        worst = rows.groupby("model")["segment"].transform("first")
        findings += [_finding(record, part, "warning") for _, part in rows.groupby(worst, sort=False)]
    if len(table) and not findings:
        findings.append(_finding(record, table.drop_duplicates("model"), "note"))
    return Result(findings, None, limits.segment_loss)


def _finding(record: Record, rows: pd.DataFrame, severity: Severity) -> Finding:
    limits, first = record.settings.limits, next(rows.itertuples())
    is_biased = first.reason == "bias"
    faults = [f"{fixed(first.ratio, 1)} times its overall error"] if first.ratio >= limits.segment_loss else []
    lean = f"{'and ' if faults else ''}{_lean(first, record)}" if is_biased else ""
    headline = f"In the {count(first.rows, 'row')} with {first.segment}, "
    headline += (
        f"{first.model} has {', '.join(filter(None, [*faults, lean]))}" if faults else f"{lean} by {first.model}"
    )
    meaning = (
        "The model's own probabilities show this doubt, so these cases are hard rather than misjudged."
        if severity == "note"
        else "The overall score hides this. It is more than chance gives, even allowing for the number of slices searched."
    )
    return Finding(
        code=WEAK_SEGMENT.code,
        severity=severity,
        headline=headline,
        message=f"{sentences((_evidence(row, record) for row in rows.itertuples()), 3)} {meaning}",
        advice="Have such cases reviewed by a person, or give the model more rows or better features for them.",
        models=names(rows["model"]),
        features=names(rows[["feature", "other"]].stack().dropna()),
        value=abs(first.bias_size) if is_biased else first.ratio,
        limit=limits.segment_bias if is_biased else limits.segment_loss,
        evidence="segments",
    )


def _evidence(row: Any, record: Record) -> str:
    is_clear = row.bias_low > 0 or row.bias_high < 0
    return (
        f"In the {count(row.rows, 'row')} with {row.segment}, {row.model} has {metric_name(row.metric)} "
        f"{with_interval(row.loss, row.low, row.high)} against {number(row.overall)} overall"
        + (f", and {_lean(row, record)}." if is_clear and row.reason == "bias" else ".")
    )


def _lean(row: Any, record: Record) -> str:
    task, side = record.task, "above" if row.bias > 0 else "below"
    if task.classes:
        return f"the share of {row.label} is {number(100 * abs(row.bias), 2)} points {side} that predicted"
    if base := {"log10": 10, "log": math.e}.get(task.transform or ""):
        return f"{task.target} is {percent(abs(base**row.bias - 1))} {side} that predicted"
    scale = f"{task.transform}({task.target})" if task.transform else task.target
    return f"{scale} is {number(abs(row.bias))} {side} that predicted"


WEAK_SEGMENT = Check(
    "weak-segment",
    lambda limits: (
        f"A confirmed slice has {number(limits.segment_loss)} times the overall loss, or a bias of "
        f"{number(limits.segment_bias)} RMSEs"
    ),
    _weak_segment,
)
