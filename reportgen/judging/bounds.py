"""Refuses the bounds of `[require]` that can only be slips: those that face the wrong way, or decide nothing."""

import math

from reportgen.errors import InputError
from reportgen.formatting import number
from reportgen.policy import GroupGap, Require
from reportgen.record.schema import HIGHER_IS_BETTER

SHARES = ("auc", "accuracy", "precision", "recall", "f1", "selection_rate", "true_positive_rate", "false_positive_rate")
RANGES: dict[str, tuple[float, float]] = dict.fromkeys(SHARES, (0, 1)) | {
    "r2": (-math.inf, 1),
    "brier": (0, 2),
    "bias": (-math.inf, math.inf),
    "bias_original": (-math.inf, math.inf),
}
"""The least and the most that a metric can be. The others are losses, from 0 up."""
LIKELY_PERCENTAGES = (2, 100)
"""A mean relative error can pass 1, but nobody means to allow one of 200%."""


def validate_bounds(require: Require, headline: str) -> None:
    for metric in require.min | require.max:
        floor, ceiling = require.min.get(metric), require.max.get(metric)
        _refuse_wrong_side(metric, floor, ceiling)
        for side, bound in (("min", floor), ("max", ceiling)):
            if bound is not None:
                _refuse_out_of_range(metric, side, bound)
    for gap in require.group_gap:
        _refuse_idle_gap(gap)
    for rival in require.no_worse_than:
        _refuse_wider_than_range(rival.metric or headline, "margin", rival.margin)


def _range(metric: str) -> tuple[float, float]:
    return RANGES.get(metric, (0, math.inf))


def _is_signed(metric: str) -> bool:
    return _range(metric) == (-math.inf, math.inf)


def _refuse_wrong_side(metric: str, floor: float | None, ceiling: float | None) -> None:
    """A bound on the good side is taken only beside one on the bad side, as a guard against leaks."""
    if floor is not None and ceiling is not None:
        if floor > ceiling:
            raise InputError(
                f"[require] has min.{metric} = {number(floor, 10)} above max.{metric} = {number(ceiling, 10)}, "
                "which no model can meet. Swap them."
            )
        return
    given, other = ("max", "min") if floor is None else ("min", "max")
    if _is_signed(metric):
        is_wrong, better = (floor or 0) > 0 or (ceiling or 0) < 0, "nearer to 0"
    elif metric in HIGHER_IS_BETTER:
        is_wrong, better = floor is None, "higher"
    else:
        is_wrong, better = ceiling is None, "lower"
    if is_wrong:
        raise InputError(
            f"[require] has a {given} on {metric}, where {better} is better, so the worst models would pass. "
            f"Put it under {other}, or give both bounds."
        )


def _refuse_out_of_range(metric: str, side: str, bound: float) -> None:
    least, most = _range(metric)
    written = f"[require] has {side}.{metric} = {number(bound, 10)}"
    if metric == "mape" and LIKELY_PERCENTAGES[0] <= bound <= LIKELY_PERCENTAGES[1]:
        raise InputError(f"{written}, which means {number(100 * bound, 10)}%. {_as_share(bound)}")
    always, never = (bound <= least, bound > most) if side == "min" else (bound >= most, bound < least)
    if always or never:
        limit = f"under {least}" if bound <= least else f"above {most}"
        way_out = _as_share(bound) if most == 1 < bound <= 100 else "Give a bound that tells models apart, or drop it."
        raise InputError(
            f"{written}, which {'every' if always else 'no'} model meets, since {metric} is never {limit}. {way_out}"
        )


def _refuse_idle_gap(gap: GroupGap) -> None:
    if gap.max_difference is not None:
        _refuse_wider_than_range(gap.metric, "max_difference", gap.max_difference)
    if gap.min_ratio == 0:
        raise InputError(f"[require] has min_ratio = 0 for {gap.group!r}, which every model meets. Raise it.")
    if gap.min_ratio is not None and _is_signed(gap.metric):
        raise InputError(
            f"[require] has a min_ratio on {gap.metric}, which has a sign and so no ratio. Use max_difference."
        )


def _refuse_wider_than_range(metric: str, key: str, difference: float) -> None:
    least, most = _range(metric)
    if difference >= most - least:
        way_out = _as_share(difference) if most == 1 and difference <= 100 else "Give a smaller one."
        raise InputError(
            f"[require] has {key} = {number(difference, 10)} on {metric}, which every model meets, since {metric} "
            f"runs from {least} to {most}. {way_out}"
        )


def _as_share(percentage: float) -> str:
    return f"For {number(percentage, 10)}%, write {number(percentage / 100, 10)}."
