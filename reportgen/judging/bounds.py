"""Refuses the bounds of `[require]` that can only be slips: those that face the wrong way, or decide nothing."""

import math

from reportgen.errors import InputError
from reportgen.formatting import number
from reportgen.policy import GroupGap, Require
from reportgen.record.schema import TaskInfo

LIKELY_PERCENTAGES = (2, 100)
"""A mean relative error can pass 1, but nobody means to allow one of 200%."""


def validate_bounds(require: Require, task: TaskInfo) -> None:
    for metric in require.min | require.max:
        floor, ceiling = require.min.get(metric), require.max.get(metric)
        _refuse_wrong_side(task, metric, floor, ceiling)
        for side, bound in (("min", floor), ("max", ceiling)):
            if bound is not None:
                _refuse_out_of_range(task, metric, side, bound)
    for gap in require.group_gap:
        _refuse_idle_gap(task, gap)
    for rival in require.no_worse_than:
        _refuse_wider_than_range(task, rival.metric or task.headline, "margin", rival.margin)


def _range(task: TaskInfo, metric: str) -> tuple[float, float]:
    info = task.metrics[metric]
    return -math.inf if info.least is None else info.least, math.inf if info.most is None else info.most


def _is_signed(task: TaskInfo, metric: str) -> bool:
    return _range(task, metric) == (-math.inf, math.inf)


def _refuse_wrong_side(task: TaskInfo, metric: str, floor: float | None, ceiling: float | None) -> None:
    """A bound on the good side is taken only beside one on the bad side, as a guard against leaks."""
    if floor is not None and ceiling is not None:
        if floor > ceiling:
            raise InputError(
                f"[require] has min.{metric} = {number(floor, 10)} above max.{metric} = {number(ceiling, 10)}, "
                "which no model can meet. Swap them."
            )
        return
    given, other = ("max", "min") if floor is None else ("min", "max")
    if _is_signed(task, metric):
        is_wrong, better = (floor or 0) > 0 or (ceiling or 0) < 0, "nearer to 0"
    elif task.is_higher_better(metric):
        is_wrong, better = floor is None, "higher"
    else:
        is_wrong, better = ceiling is None, "lower"
    if is_wrong:
        raise InputError(
            f"[require] has a {given} on {metric}, where {better} is better, so the worst models would pass. "
            f"Put it under {other}, or give both bounds."
        )


def _refuse_out_of_range(task: TaskInfo, metric: str, side: str, bound: float) -> None:
    least, most = _range(task, metric)
    written = f"[require] has {side}.{metric} = {number(bound, 10)}"
    if metric == "mape" and LIKELY_PERCENTAGES[0] <= bound <= LIKELY_PERCENTAGES[1]:
        raise InputError(f"{written}, which means {number(100 * bound, 10)}%. {_as_share(bound)}")
    always, never = (bound <= least, bound > most) if side == "min" else (bound >= most, bound < least)
    if always or never:
        limit = f"under {least:g}" if bound <= least else f"above {most:g}"
        way_out = _as_share(bound) if most == 1 < bound <= 100 else "Give a bound that tells models apart, or drop it."
        raise InputError(
            f"{written}, which {'every' if always else 'no'} model meets, since {metric} is never {limit}. {way_out}"
        )


def _refuse_idle_gap(task: TaskInfo, gap: GroupGap) -> None:
    if gap.max_difference is not None:
        _refuse_wider_than_range(task, gap.metric, "max_difference", gap.max_difference)
    if gap.min_ratio == 0:
        raise InputError(f"[require] has min_ratio = 0 for {gap.group!r}, which every model meets. Raise it.")
    if gap.min_ratio is not None and _is_signed(task, gap.metric):
        raise InputError(
            f"[require] has a min_ratio on {gap.metric}, which has a sign and so no ratio. Use max_difference."
        )


def _refuse_wider_than_range(task: TaskInfo, metric: str, key: str, difference: float) -> None:
    least, most = _range(task, metric)
    if difference >= most - least:
        way_out = _as_share(difference) if most == 1 and difference <= 100 else "Give a smaller one."
        raise InputError(
            f"[require] has {key} = {number(difference, 10)} on {metric}, which every model meets, since {metric} "
            f"runs from {least:g} to {most:g}. {way_out}"
        )


def _as_share(percentage: float) -> str:
    return f"For {number(percentage, 10)}%, write {number(percentage / 100, 10)}."
