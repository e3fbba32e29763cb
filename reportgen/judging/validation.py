"""Refuses a policy that names what does not exist, or has a bound that faces the wrong way or decides nothing."""

import math
from collections.abc import Collection, Sequence
from itertools import product

from reportgen.errors import InputError, suggest
from reportgen.formatting import listing, number
from reportgen.policy import EachGroup, GroupGap
from reportgen.record.decision import FailOn, absent_champions, gated_models
from reportgen.record.schema import SEVERITIES, MetricInfo, ModelInfo, TaskInfo
from reportgen.settings import Settings
from reportgen.topics import CHECKS
from reportgen.topics.check import Check

LIKELY_PERCENTAGES = (2, 100)
"""A mean relative error can pass 1, but nobody means to allow one of 200%."""
SIGNED = "nearer"
NO_CANDIDATE = "The candidate {!r} is no model here."
NO_METRIC = "[require] cannot use the metric {!r} here."


def validate_policy(
    settings: Settings,
    *,
    models: Sequence[str],
    metrics: Sequence[str],
    columns: Sequence[str],
    task: TaskInfo,
    extra: Sequence[Check] = (),
) -> None:
    """`metrics` are those of the task's that are measured on all rows, and not only by group."""
    codes, require = _codes(extra), settings.require
    refuse_unknown_fail_on(settings.fail_on, codes)
    for acceptance in settings.accept:
        _refuse_unknown([acceptance.code], codes, "There is no check {!r} to accept.")
        _refuse_unknown(acceptance.features, columns, "[[accept]] names {!r}, which is no column here.")
    _refuse_unknown_models(settings, models)
    _refuse_unknown(require.min | require.max, metrics, NO_METRIC)
    for rival in require.no_worse_than:
        if rival.metric is None and task.objective not in (None, "squared"):
            raise InputError(
                f"[require] has a margin against {rival.model!r} that names no metric. These models are ranked by "
                f"{task.title(task.headline)}, where they once were by RMSE, and a margin does not carry over. "
                f'Add metric = "{task.headline}", or pass --objective squared.'
            )
        name = task.headline if rival.metric is None else rival.metric
        _refuse_unknown(
            [name], [each for each in metrics if task.metrics[each].better not in (SIGNED, None)], NO_METRIC
        )
        _refuse_wider_than_range(name, task.metrics[name], "margin", rival.margin)
    for gap in require.group_gap:
        _refuse_unknown_group(gap, task, settings.groups)
        _refuse_idle_gap(gap, task)
    for each in require.each_group:
        _refuse_unknown_group(each, task, settings.groups)
        _refuse_idle_bounds(each.metric, task.metrics[each.metric], each.min, each.max)
    for name in require.min | require.max:
        _refuse_idle_bounds(name, task.metrics[name], require.min.get(name), require.max.get(name))


def refuse_closed_metrics(settings: Settings, models: Sequence[ModelInfo], task: TaskInfo) -> None:
    """Gates on what a model does not give, as scores that only rank give no probabilities."""
    require, by_label = settings.require, {model.label: model for model in models}
    names = [*require.min, *require.max, *(gate.metric for gate in require.group_gap + require.each_group)]
    rivals = [
        (rival.model, rival.metric or task.headline) for rival in require.no_worse_than if rival.model in by_label
    ]
    gated = product(gated_models(settings, list(by_label)), [*names, *(name for _, name in rivals)])
    for label, name in (*gated, *rivals):
        if by_label[label].lacks(metric := task.metrics[name]):
            way_out = "Give it a cutoff" if metric.needs == "decisions" else "Bound auc, gini or ks instead"
            raise InputError(
                f"[require] bounds {name}, which needs {metric.needs}, and the scores of {label!r} only rank. "
                f"{way_out}, or hold only other models to it."
            )


def _refuse_unknown_models(settings: Settings, models: Sequence[str]) -> None:
    require, gated = settings.require, gated_models(settings, models)
    _refuse_unknown([settings.candidate] if settings.candidate is not None else [], models, NO_CANDIDATE)
    accepted = (model for acceptance in settings.accept for model in acceptance.models)
    named = [*accepted, *require.models, *(rival.model for rival in require.no_worse_than)]
    absent = absent_champions(settings, models)
    named = [label for label in named if label not in absent or label in require.models]
    _refuse_unknown(named, models, "[require] or [[accept]] names {!r}, which is no model here.")
    if require.models and set(require.models) != set(gated):
        raise InputError(
            f"The candidate is {settings.candidate!r}, but require.models asks {listing(require.models)} to pass. "
            "Gates judge the candidate alone, so drop one of the two settings."
        )
    for rival in require.no_worse_than:
        if not set(gated) - {rival.model}:
            way_out = "Audit both together, and name the other as the candidate."
            raise InputError(f"[require] has no other model to hold against {rival.model!r}. {way_out}")


def _refuse_idle_bounds(name: str, metric: MetricInfo, floor: float | None, ceiling: float | None) -> None:
    _refuse_wrong_side(name, metric, floor, ceiling)
    for side, bound in (("min", floor), ("max", ceiling)):
        if bound is not None:
            _refuse_out_of_range(name, metric, side, bound)


def refuse_unknown_fail_on(fail_on: str | Sequence[str] | None, codes: Collection[str]) -> None:
    complaint = "fail_on cannot be {!r}, which is neither warning, critical nor the code of a check."
    _refuse_unknown(FailOn.of(fail_on).codes, [*SEVERITIES[1:], *codes], complaint)


def _codes(extra: Sequence[Check]) -> list[str]:
    codes = [check.code for check in CHECKS]
    for check in extra:
        if not isinstance(check, Check):
            raise InputError(f"A check must be a reportgen.Check(code, condition, run), not a {type(check).__name__}.")
        if check.code in codes:
            raise InputError(f"There is already a check with the code {check.code!r}. Give yours another.")
        if not callable(check.worst) and check.worst not in SEVERITIES:
            way_out = suggest(str(check.worst), SEVERITIES)
            raise InputError(f"The check {check.code!r} has worst={check.worst!r}, which is no severity. {way_out}")
        codes.append(check.code)
    return codes


def _refuse_unknown(given: Collection[str], known: Collection[str], complaint: str) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"{complaint.format(name)} {suggest(name, known)}")


def _range(metric: MetricInfo) -> tuple[float, float]:
    return -math.inf if metric.least is None else metric.least, math.inf if metric.most is None else metric.most


def _refuse_wrong_side(name: str, metric: MetricInfo, floor: float | None, ceiling: float | None) -> None:
    """A bound on the good side is taken only beside one on the bad side, as a guard against leaks."""
    given, other = ("max", "min") if floor is None else ("min", "max")
    excludes_ideal = (floor is not None and floor > metric.ideal) or (ceiling is not None and ceiling < metric.ideal)
    is_wrong = {"higher": floor is None, "lower": ceiling is None, SIGNED: excludes_ideal}
    if floor is not None and ceiling is not None:
        if floor > ceiling:
            raise InputError(
                f"[require] has min.{name} = {number(floor, 10)} above max.{name} = {number(ceiling, 10)}, "
                "which no model can meet. Swap them."
            )
    elif metric.better and is_wrong[metric.better]:
        better = f"nearer to {metric.ideal:g}" if metric.better == SIGNED else metric.better
        raise InputError(
            f"[require] has a {given} on {name}, where {better} is better, so the worst models would pass. "
            f"Put it under {other}, or give both bounds."
        )


def _refuse_out_of_range(name: str, metric: MetricInfo, side: str, bound: float) -> None:
    least, most = _range(metric)
    written = f"[require] has {side}.{name} = {number(bound, 10)}"
    if name == "mape" and LIKELY_PERCENTAGES[0] <= bound <= LIKELY_PERCENTAGES[1]:
        raise InputError(f"{written}, which means {number(100 * bound, 10)}%. {_as_share(bound)}")
    always, never = (bound <= least, bound > most) if side == "min" else (bound >= most, bound < least)
    if always or never:
        limit = f"under {least:g}" if bound <= least else f"above {most:g}"
        way_out = _as_share(bound) if most == 1 < bound <= 100 else "Give a bound that tells models apart, or drop it."
        raise InputError(
            f"{written}, which {'every' if always else 'no'} model meets, since {name} is never {limit}. {way_out}"
        )


def _refuse_unknown_group(gap: GroupGap | EachGroup, task: TaskInfo, groups: Sequence[str]) -> None:
    if gap.group not in groups:
        way_out = suggest(gap.group, groups) if groups else "Name it with --group too."
        raise InputError(f"[require] has a gate on {gap.group!r}, which is not a group column. {way_out}")
    _refuse_unknown([gap.metric], task.metrics, NO_METRIC)


def _refuse_idle_gap(gap: GroupGap, task: TaskInfo) -> None:
    metric = task.metrics[gap.metric]
    if gap.max_difference is not None:
        _refuse_wider_than_range(gap.metric, metric, "max_difference", gap.max_difference)
    if gap.min_ratio == 0:
        raise InputError(f"[require] has min_ratio = 0 for {gap.group!r}, which every model meets. Raise it.")
    if gap.min_ratio is not None and metric.better == SIGNED and _range(metric)[0] < 0:
        raise InputError(
            f"[require] has a min_ratio on {gap.metric}, which has a sign and so no ratio. Use max_difference."
        )


def _refuse_wider_than_range(name: str, metric: MetricInfo, key: str, difference: float) -> None:
    least, most = _range(metric)
    if difference >= most - least:
        way_out = _as_share(difference) if most == 1 and difference <= 100 else "Give a smaller one."
        raise InputError(
            f"[require] has {key} = {number(difference, 10)} on {name}, which every model meets, since {name} "
            f"runs from {least:g} to {most:g}. {way_out}"
        )


def _as_share(percentage: float) -> str:
    return f"For {number(percentage, 10)}%, write {number(percentage / 100, 10)}."
