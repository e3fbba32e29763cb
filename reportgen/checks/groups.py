"""Whether the models treat groups of people alike."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.checks.base import Check, Result, measured
from reportgen.checks.wording import metric_name, names, sentences
from reportgen.errors import NotApplicable
from reportgen.formatting import number, percent
from reportgen.record import Finding, Record

ERROR_RATES = ("true_positive_rate", "false_positive_rate")


def _group_disparity(record: Record) -> Result:
    tables = record.tables_of("groups")
    widest = _against_limits(record, tables["group_gaps"])
    if widest.empty:
        raise NotApplicable("No group column has two groups that are large enough to compare.")
    clear = _against_limits(record, tables["group_disparities"])
    findings = [_finding(record, rows) for _, rows in clear[clear["excess"] > 1].groupby("group", sort=False)]
    worst = widest.iloc[0]
    return measured(findings, worst["size"], worst["limit"], is_floor=worst["metric"] == "selection_rate")


def _against_limits(record: Record, gaps: pd.DataFrame) -> pd.DataFrame:
    """The gaps that have a limit, with `size`, `limit` and `excess`, which is above 1 past the limit. Worst first."""
    limits, rows = record.settings.limits, []
    # With two classes, the error rates of one are those of the other over again.
    repeated = record.task.classes[0] if record.task.positive and gaps["label"].nunique() > 1 else None
    for gap in gaps.to_dict("records"):
        if gap["metric"] == "selection_rate":
            size, limit, neutral = gap["ratio"], limits.selection_ratio, 1
        elif gap["metric"] in ERROR_RATES and gap["label"] != repeated:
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
    first = next(rows.itertuples())
    return Finding(
        code=GROUP_DISPARITY.code,
        severity="warning",
        headline=f"By {first.group}, {_fact(first)}",
        message=sentences(f"By {row.group}, {_fact(row)}." for row in rows.itertuples())
        + " This is more than chance gives. It shows that the groups fare differently, not why, nor whether that is lawful.",
        advice="Have someone who answers for fairness weigh the gap. Dropping the column from the model rarely closes it.",
        models=names(rows["model"]),
        features=(first.group,),
        value=first.size,
        limit=first.limit,
        evidence="groups",
    )


def _fact(gap: Any) -> str:
    show = percent if gap.metric.endswith("_rate") else number
    low, high = show(gap.value), show(gap.other_value)
    if gap.metric == "selection_rate":
        return f"{gap.model} predicts {gap.label} for {low} of {gap.level} and {high} of {gap.other}, a ratio of {number(gap.ratio, 2)}"
    if gap.metric in ERROR_RATES:
        base = "are" if gap.metric == "true_positive_rate" else "are not"
        return f"of rows that {base} {gap.label}, {gap.model} predicts {gap.label} for {low} of {gap.level} and {high} of {gap.other}"
    what = "a mean error (observed less predicted) of" if gap.metric == "bias" else metric_name(gap.metric)
    return f"{gap.model} has {what} {high} for {gap.other} and {low} for {gap.level}"


GROUP_DISPARITY = Check(
    "group-disparity",
    lambda limits: (
        f"A selection ratio under {number(limits.selection_ratio)} or error rates "
        f"{number(100 * limits.error_rate_gap)} points apart; for regression, the limits of weak-segment between two groups"
    ),
    _group_disparity,
)
