"""How each finding moved between two reports.

Findings merge what is related, so they are matched by their parts: each code, model and feature.
"""

import math
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import get_args

from reportgen.archive import matching
from reportgen.archive.tables import Movement, Worsening
from reportgen.archive.worsening import Change, Releases, worsening
from reportgen.judging.coverage import BUILT_IN, dropped_scope, is_judged
from reportgen.record.decision import concerns
from reportgen.record.schema import SEVERITIES, Finding, Measure, MetricInfo, Record

GROWTH = {"beyond chance": 1.1, "same rows": 1.5, "other rows": 2.0}
"""By how much a measure's distance from its ideal must grow. One without an interval must outgrow its noise too."""


def is_looked_for(then: Record, now: Record, code: str, features: Sequence[str]) -> bool:
    """Whether the check that made a finding gave a verdict again, and still covered what the finding named."""
    dropped = set(dropped_scope(then, now, code))
    is_out_of_scope = dropped.intersection(features) if features else dropped
    return not is_out_of_scope and any(check.code == code and is_judged(check) for check in now.checks)


def is_search(code: str) -> bool:
    return code in BUILT_IN and BUILT_IN[code].is_search


def movements(releases: Releases) -> tuple[dict[Movement, tuple[Finding, ...]], list[Worsening]]:
    """The findings by how they moved, and the measures that made any of them worse."""
    old, new, pairs = releases.old, releases.new, releases.pairs
    moved: dict[Movement, list[Finding]] = {kind: [] for kind in get_args(Movement)}
    worsened: list[Worsening] = []
    for finding in new.findings:
        models = _telling(finding.models, new)
        was, now = _severities(old, finding, [pairs.get(each) for each in models]), SEVERITIES.index(finding.severity)
        was = [max(was)] if is_search(finding.code) else was
        measures = list(_worse_measures(releases, finding, models)) if max(was) >= 0 else []
        if measures or min(was) < now:
            moved["new" if max(was) < 0 else "worse"].append(finding)
        else:
            moved["milder" if min(was) > now else "kept"].append(finding)
        worsened += measures
    for finding in old.findings:
        heirs = _telling([now for now, was in pairs.items() if was in finding.models], new)
        if finding.models and not heirs:  # Its models have left. That is no news of a reference.
            moved["unchecked"] += [finding] * concerns(finding, old.candidate)
        elif max(_severities(new, finding, heirs)) < 0:
            moved["gone" if is_looked_for(old, new, finding.code, finding.features) else "unchecked"].append(finding)
    return {kind: tuple(found) for kind, found in moved.items()}, worsened


def _telling(models: Sequence[str], record: Record) -> Sequence[str]:
    """The candidate alone, where it is among them."""
    return [record.candidate] if record.candidate is not None and record.candidate in models else models


def _severities(record: Record, finding: Finding, models: Sequence[str | None]) -> list[int]:
    """For each part of the finding with those models, the worst severity that it has in the record, or else -1."""
    alike = [each for each in record.findings if each.code == finding.code]
    return [
        max((SEVERITIES.index(each.severity) for each in alike if _has(each, model, feature)), default=-1)
        for model in models or [""]
        for feature in finding.features or [""]
    ]


def _has(finding: Finding, model: str | None, feature: str) -> bool:
    return model in (finding.models or [""]) and feature in (finding.features or [""])


def _worse_measures(releases: Releases, finding: Finding, models: Sequence[str]) -> Iterator[Worsening]:
    old, new, check = releases.old, releases.new, BUILT_IN.get(finding.code)
    losses = {(matching.predicted(each), each.task.objective, each.task.transform) for each in (old, new)}
    if models and len(losses) > 1:
        return  # What is measured of a model follows the loss.
    earlier = [each for each in old.findings if each.code == finding.code]
    before = [*(measure for each in earlier for measure in each.measures), *(check.measures(old) if check else ())]
    after = finding.measures or [
        each for each in (check.measures(new) if check else ()) if set(each.features) <= set(finding.features)
    ]
    ideals = check.ideals if check else {}
    if not (before and after and ideals):
        yield from _worse_value(releases, finding, models, earlier)
        return
    tests = max(len(after), sum(measure.low is not None for each in new.findings for measure in each.measures))
    for now in (each for each in after if each.model is None or each.model in models):
        ideal = next((ideal for pattern, ideal in ideals.items() if fnmatchcase(now.quantity, pattern)), None)
        of = now.quantity, now.model and releases.pairs.get(now.model)
        alike = [each for each in before if (each.quantity, each.model) == of]
        if not is_search(finding.code):
            alike = [each for each in alike if each.features == now.features]
            alike = [each for each in alike if each.level == now.level] or alike
        if ideal is not None:
            yield from _if_worse(releases, finding, alike, now, ideal, tests)


def _worse_value(
    releases: Releases, finding: Finding, models: Sequence[str], earlier: Sequence[Finding]
) -> Iterator[Worsening]:
    """Format 1 and users' checks may give only the worst value. Its side of the limit is the bad one."""
    if finding.value is None or finding.limit is None or (finding.models and finding.models[0] not in models):
        return
    model = finding.models[0] if finding.models else None
    alike = (each for each in earlier if each.limit == finding.limit)
    before = [
        Measure(quantity="value", value=each.value)
        for each in alike
        if model is None or releases.pairs.get(model) in each.models
    ]
    now = Measure(quantity="value", value=finding.value, model=model)
    if finding.code not in BUILT_IN or BUILT_IN[finding.code].ideals:
        yield from _if_worse(releases, finding, before, now, 0 if finding.value >= finding.limit else math.inf, 1)


def _if_worse(
    releases: Releases, finding: Finding, before: Sequence[Measure], now: Measure, ideal: float, tests: int
) -> Iterator[Worsening]:
    """Against the worst of the measures that may be its counterpart."""
    info = MetricInfo(title=now.quantity, better="higher" if math.isinf(ideal) else "nearer", ideal=ideal)
    changes = [Change(was, now, info) for was in before if None not in (was.value, now.value)]
    if not changes or (change := min(changes, key=lambda each: each.rise)).rise <= 0:
        return
    has_interval = not math.isnan(change.error(releases.same_rows))
    if has_interval and not change.is_clear(releases.same_rows, releases.significance / tests):
        return
    is_tested = has_interval and not is_search(finding.code)  # What a search picks is worse than its interval allows.
    growth = GROWTH["beyond chance" if is_tested else "same rows" if releases.same_rows else "other rows"]
    then, since = (abs(change.badness(each.value)) for each in change[:2])
    if change.rise >= (growth - 1) * (min(then, since) if math.isinf(ideal) else then):
        of = {"model": now.model, "group": " and ".join(now.features) or None, "level": now.level}
        yield worsening(change, kind="finding", code=finding.code, metric=now.quantity, **of)
