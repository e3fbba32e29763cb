"""The order of findings: a cause before its symptoms, then by severity, then by cost."""

import math
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from reportgen.record.decision import concerns
from reportgen.record.schema import SEVERITIES, Finding
from reportgen.topics.check import SLIGHT_COST, VOIDING, Check


def in_order(findings: Sequence[Finding], checks: Mapping[str, Check], candidate: str | None) -> tuple[Finding, ...]:
    """Each symptom gets its `cause`, and follows it directly."""

    def weight(finding: Finding) -> tuple[int, bool, float]:
        unmeasured = math.inf if checks[finding.code].rank < VOIDING else SLIGHT_COST
        cost = unmeasured if finding.cost is None else finding.cost
        return SEVERITIES.index(finding.severity), not finding.accepted, cost

    def bears_on(cause: Finding, symptom: Finding) -> bool:
        return (
            symptom.code in checks[cause.code].explains
            and (bool(cause.features) or cause.cost is None or cause.cost >= SLIGHT_COST)
            and concerns(cause, candidate) == concerns(symptom, candidate)
            and _meet(cause.models, symptom.models)
            and _meet(cause.features, symptom.features)
            and not (symptom.weakens and symptom.severity == "note" and set(symptom.features) - set(cause.features))
            and (symptom.severity == "note" or cause.severity != "note")
            and bool(symptom.accepted or not cause.accepted)
        )

    ranked = sorted(sorted(findings, key=lambda each: checks[each.code].rank), key=weight, reverse=True)
    places = range(len(ranked))
    # From the weakest up, so that of two findings that could explain each other the weightier is the cause.
    effects: dict[int, list[int]] = {at: [] for at in places}
    cause_of: dict[int, int] = {}
    for symptom in reversed(places):
        downstream = set(_reach(symptom, effects))
        for cause in (at for at in places if at not in downstream and bears_on(ranked[at], ranked[symptom])):
            effects[cause].insert(0, symptom)
            # What also concerns a model that the cause does not is more than its symptom, and only follows it.
            if not ranked[cause].models or set(ranked[symptom].models) <= set(ranked[cause].models):
                cause_of.setdefault(symptom, cause)

    def standing(at: int) -> tuple[object, ...]:
        """A finding weighs as much as the worst that it leads to, and so stands before that."""
        weights = [weight(ranked[each]) for each in _reach(at, effects)]
        cost = max(cost for severity, _, cost in weights if severity >= weights[0][0])
        is_upstream = not any(at in each for each in effects.values())
        return concerns(ranked[at], candidate), max(weights)[:2], cost, is_upstream

    folded = {at: [each for each in places if cause_of.get(each) == at] for at in places}
    roots = sorted((at for at in places if at not in cause_of), key=standing, reverse=True)
    return tuple(
        replace(ranked[at], cause=ranked[cause_of[at]].code if at in cause_of else None)
        for root in roots
        for at in _reach(root, folded)
    )


def _meet(first: Sequence[str], second: Sequence[str]) -> bool:
    """A finding that names none concerns them all."""
    return not first or not second or not set(first).isdisjoint(second)


def _reach(start: int, edges: Mapping[int, Sequence[int]]) -> Iterator[int]:
    """Depth first, each once."""
    seen, stack = set(), [start]
    while stack:
        if (at := stack.pop()) not in seen:
            seen.add(at)
            stack += reversed(edges[at])
            yield at
