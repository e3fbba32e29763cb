"""Segments of the rows in which a model does badly."""

import math
from typing import Any

import pandas as pd

from reportgen.errors import NotApplicable
from reportgen.formatting import count, fixed, number, percent
from reportgen.record.schema import Finding, Record, Severity
from reportgen.stats.slices import FEWEST_IN_SLICE, LARGEST_SLICE
from reportgen.topics.check import Check, Result, audited_rows
from reportgen.topics.wording import likewise, names, sentences, with_interval


def _features(record: Record) -> None:
    if not record.features:
        raise NotApplicable("Needs features by which to search for segments; name them in features.")


def _weak_segment(record: Record) -> Result:
    table, limits = record.tables_of("segments")["segments"], record.settings.limits
    if audited_rows(record) * LARGEST_SLICE < FEWEST_IN_SLICE:
        raise NotApplicable("There are too few rows to search for segments.")
    is_clear = (table["bias_low"] > 0) | (table["bias_high"] < 0)
    leans = (table["reason"] == "bias") | (is_clear & (table["bias_size"].abs() >= limits.segment_bias))
    costs = (table["reason"] != "bias") | (table["ratio"] >= limits.segment_loss)
    # Errors that are both large and one-sided do the most harm, so the most biased of such slices leads.
    table = table.assign(leans=leans, costs=costs, harm=table["bias_size"].abs() * (leans & costs))
    table = table.sort_values(["harm", "ratio"], ascending=False, kind="stable")
    weak = table[table["reason"] != "hard"]
    # Models whose worst slice is the same share a finding.
    worst = weak.groupby("model")["segment"].transform("first")
    findings = [_finding(record, rows, "warning") for _, rows in weak.groupby(worst, sort=False)]
    findings.sort(key=lambda finding: min(map(record.ranking.index, finding.models)))
    if len(table) and not findings:
        findings.append(_finding(record, table, "note"))
    return Result(findings, None, limits.segment_loss, unjudged="" if findings else _unsearched(record))


def _unsearched(record: Record) -> str:
    """Why finding no segment does not show that there is none."""
    for search in record.tables_of("segments").get("segment_search", pd.DataFrame()).itertuples():
        if search.withheld:
            return "The only segments that stand out could point to one person."
        if not search.features:
            return f"No feature sets apart between {FEWEST_IN_SLICE} rows and {percent(LARGEST_SLICE)} of them."
    return ""


def _finding(record: Record, rows: pd.DataFrame, severity: Severity) -> Finding:
    limits, first = record.settings.limits, next(rows.itertuples())
    fault = f"{first.model} has {fixed(first.ratio, 1)} times its overall error"
    if first.leans:
        lean = _lean(first, record)
        fault = f"{fault}, and {lean} its prediction" if first.costs else f"{lean} what {first.model} predicts"
    meaning = (
        "The model's own probabilities show this doubt, so these cases are hard rather than misjudged."
        if severity == "note"
        else "The overall score hides this, and chance does not explain it."
    )
    return Finding(
        code=WEAK_SEGMENT.code,
        severity=severity,
        headline=f"In the {count(first.rows, 'row')} with {first.segment}, {fault}"
        + likewise(rows["model"], [first.model]),
        message=f"{_evidence(rows[rows['segment'] == first.segment], record)} {meaning}",
        advice="Have such cases reviewed by a person, or give the model more rows or better features for them.",
        models=names(rows["model"]),
        features=names(name for name in rows[["feature", "other"]].to_numpy().ravel() if isinstance(name, str)),
        value=first.ratio if first.costs else abs(first.bias_size),
        limit=limits.segment_loss if first.costs else limits.segment_bias,
        evidence="segments",
    )


def _evidence(rows: pd.DataFrame, record: Record) -> str:
    """One segment, in each model that is weak there. The figure shows the other segments."""
    first = next(rows.itertuples())
    facts = (
        f"{row.model} has {record.task.title(row.metric)} {with_interval(row.loss, row.low, row.high)} against "
        f"{number(row.overall)} overall{f', and on average {_lean(row, record)} its prediction' if row.leans else ''}."
        for row in rows.drop_duplicates("model").itertuples()
    )
    return f"In the {count(first.rows, 'row')} with {first.segment}, {sentences(facts, 2)}"


def _lean(row: Any, record: Record) -> str:
    task, side = record.task, "above" if row.bias > 0 else "below"
    if task.classes:
        return f"the share of {record.task.class_name(row.label)} is {number(100 * abs(row.bias), 2)} points {side}"
    if base := {"log10": 10, "log": math.e}.get(task.transform or ""):
        return f"{task.target} is {percent(abs(base**row.bias - 1))} {side}"
    scale = f"{task.transform}({task.target})" if task.transform else task.target
    return f"{scale} is {number(abs(row.bias))} {side}"


WEAK_SEGMENT = Check(
    "weak-segment",
    lambda limits: (
        f"A segment has {number(limits.segment_loss)} times the overall loss, or a bias of "
        f"{number(limits.segment_bias)} RMSEs"
    ),
    _weak_segment,
    evidence_from=("data",),
    worst="warning",
    needs=(_features,),
    rank=100,
)
