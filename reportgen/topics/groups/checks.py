"""Whether the models treat groups of people alike."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import NotApplicable
from reportgen.formatting import count, listing, number, percent
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, measured
from reportgen.topics.wording import likewise, names, sentences, subject_verb, with_interval

ERROR_RATES = ("true_positive_rate", "false_positive_rate")
SMALL_GROUP = 50
"""A group with fewer rows is named with its size."""
STRAY_SHARE = 0.02
"""Groups of a few people could not give the check its evidence. Up to this share of the rows, they are only noted."""


def undefined_groups(record: Record, column: str, metrics: Collection[str], model: str | None = None) -> str:
    """A sentence on the groups in which one of these metrics has no value, if there are any."""
    table = record.tables["groups"]
    rows = table[(table["group"] == column) & table["metric"].isin(metrics) & table["value"].isna()]
    rows = rows if model is None else rows[rows["model"] == model]
    if rows.empty:
        return ""
    undefined = subject_verb(map(record.task.title, rows["metric"]), "is", "are")
    return f"The {undefined} undefined where {column} is {listing(names(rows['level']), 3)}."


def _group_columns(record: Record) -> None:
    if not record.settings.groups:
        raise NotApplicable("Needs a column that names the groups; pass --group.")


def _group_disparity(record: Record) -> Result:
    omissions = record.tables_of("groups")["group_omissions"]
    is_stray = (omissions["cause"] == "small") & (omissions["share"] <= STRAY_SHARE)
    result = _judge_gaps(record)
    undefined = (undefined_groups(record, column, ERROR_RATES) for column in record.settings.groups)
    remarks = [result.remark, *names(omissions.loc[is_stray, "reason"]), *undefined]
    unjudged = sentences(names(omissions.loc[~is_stray, "reason"]), 3)
    return replace(result, remark=" ".join(filter(None, remarks)), unjudged=unjudged)


def _judge_gaps(record: Record) -> Result:
    tables = record.tables_of("groups")
    widest = _against_limits(record, tables["group_gaps"])
    if widest.empty:  # A model without errors has no ratio of errors.
        return Result()
    clear = _against_limits(record, tables["group_disparities"])
    findings = [_finding(record, rows) for _, rows in clear[clear["excess"] > 1].groupby("group", sort=False)]
    worst = widest.iloc[0]
    return measured(findings, worst["size"], worst["limit"], is_floor=worst["metric"] == "selection_rate")


def _against_limits(record: Record, gaps: pd.DataFrame) -> pd.DataFrame:
    """The gaps that have a limit, with `size`, `limit` and `excess`, which is above 1 past the limit. Worst first."""
    limits, rows = record.settings.limits, []
    for gap in gaps.to_dict("records"):
        if gap["metric"] == "selection_rate":
            size, limit, neutral = gap["ratio"], limits.selection_ratio, 1
        elif gap["metric"] in ERROR_RATES:
            size, limit, neutral = gap["difference"], limits.error_rate_gap, 0
        elif gap["metric"] == "rmse":
            size, limit, neutral = 1 / gap["ratio"] if gap["ratio"] else np.inf, limits.segment_loss, 1
        elif gap["metric"] == "bias" and not record.task.classes:
            size, limit, neutral = gap["difference"] / _overall_rmse(record, gap), limits.segment_bias, 0
        else:
            continue
        rows.append(
            gap | {"size": size, "limit": limit, "excess": abs(size - neutral) / max(abs(limit - neutral), 1e-9)}
        )
    table = pd.DataFrame(rows, columns=[*gaps.columns, "size", "limit", "excess"]).dropna(subset="size")
    return table.sort_values("excess", ascending=False, kind="stable")


def _overall_rmse(record: Record, gap: dict[str, Any]) -> float:
    table = record.tables["groups"]
    rows = table[(table["model"] == gap["model"]) & (table["group"] == gap["group"]) & (table["metric"] == "rmse")]
    return float(np.sqrt(np.average(rows["value"] ** 2, weights=rows["share"]))) or np.nan


def _finding(record: Record, rows: pd.DataFrame) -> Finding:
    first, models = next(rows.itertuples()), names(rows["model"])
    facts = sentences((_evidence(record, row) for row in rows.drop_duplicates("metric").itertuples()), 3)
    if others := [model for model in models if model not in set(rows.drop_duplicates("metric")["model"][:3])]:
        facts += f" {subject_verb(others, 'shows', 'show')} such a gap too."
    return Finding(
        code=GROUP_DISPARITY.code,
        severity="warning",
        headline=_fact(record, first) + likewise(models, [first.model]),
        message=f"{facts} This is more than chance gives. It shows that the groups fare differently, but not why, nor "
        "whether that is lawful.",
        advice="Have someone who answers for fairness weigh the gap. Dropping the column rarely closes it.",
        models=models,
        features=(first.group,),
        value=first.size,
        limit=first.limit,
        evidence="groups",
    )


def _evidence(record: Record, gap: Any) -> str:
    if gap.metric not in ERROR_RATES:
        return f"{_fact(record, gap)}."
    points = (100 * each for each in (gap.difference, gap.difference_low, gap.difference_high))
    return f"{_fact(record, gap)}. The gap, in percentage points, is {with_interval(*points)}."


def _fact(record: Record, gap: Any) -> str:
    table = record.tables["groups"]
    sizes = table[table["group"] == gap.group].groupby("level")["rows"].first()
    low, high = (
        f"{level} ({count(sizes[level], 'row')})" if sizes[level] < SMALL_GROUP else level
        for level in (gap.level, gap.other)
    )
    show = percent if gap.metric.endswith("_rate") else number
    contrast = f"{show(gap.value)} where {gap.group} is {low} and {show(gap.other_value)} where it is {high}"
    if not gap.metric.endswith("_rate"):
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
    evidence_from=("data",),
    worst="warning",
    needs=(_group_columns,),
    scope=lambda settings: settings.groups,
    rank=90,
)
