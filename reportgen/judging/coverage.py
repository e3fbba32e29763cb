"""The checks that `fail_on` relies on and that gave no verdict. Their silence is no pass."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from reportgen.errors import NotApplicable
from reportgen.formatting import listing
from reportgen.judging.candidate import narrowed
from reportgen.record.decision import FailOn, blocking
from reportgen.record.schema import CheckOutcome, GateOutcome, Record
from reportgen.topics import CHECKS
from reportgen.topics.check import Check
from reportgen.topics.wording import grouped

LEFT_OUT = "Left out by --only or --skip."
BUILT_IN = {check.code: check for check in CHECKS}
Setting = str | Sequence[str]


def fail_on_gates(record: Record, extra: Sequence[Check]) -> list[GateOutcome]:
    """One unjudged gate if `fail_on` would pass only because checks gave no verdict, and otherwise none."""
    fail_on = record.settings.fail_on
    if not fail_on or blocking(record.findings, fail_on, record.candidate):
        return []
    covered = _able_to_fire(replace(record, settings=replace(record.settings, accept=())), fail_on, extra)
    codes = grouped((reason, code) for code, reason in unjudged_checks(record, fail_on, extra).items())
    facts = " ".join(f"No verdict from {listing(each, 4)}. {reason}" for reason, each in codes.items())
    requirement = f"--fail-on allows no {FailOn.of(fail_on)}"
    detail = f"{facts} Let each check run, or waive it under [[accept]]."
    if not codes:
        if {*(each.status for each in covered), *(gate.status for gate in record.gates)} - {"skipped"}:
            return []
        detail = "No check that it covers had anything to judge here, and no gate had. Add one that has."
    return [GateOutcome(requirement=requirement, status="unjudged", detail=detail, evidence="checks")]


def unjudged_checks(record: Record, fail_on: Setting, extra: Sequence[Check] = ()) -> dict[str, str]:
    """By code, why each check that could have tripped `fail_on` gave no verdict.

    One that lacks an input is excused, unless `fail_on` names it.
    """
    named = FailOn.of(fail_on).codes
    return {
        outcome.code: outcome.reason
        for outcome in _able_to_fire(record, fail_on, extra)
        if outcome.relevant
        and outcome.status != "failed"
        and not is_judged(outcome)
        and (outcome.code in named or not _is_excused(record, outcome))
    }


def lost_checks(old: Record, new: Record, fail_on: Setting) -> dict[str, str]:
    """By code, why each check that could trip `fail_on` judges less in the new report than in the old."""
    ran = {outcome.code for outcome in old.checks if outcome.status in ("passed", "fired")}
    reasons = {}
    for outcome in _able_to_fire(new, fail_on):
        if outcome.code not in ran:
            continue
        if dropped := dropped_scope(old, new, outcome.code):
            reasons[outcome.code] = f"The old audit covered {listing(dropped)}, and the new one does not."
        elif outcome.relevant and not is_judged(outcome):
            reasons[outcome.code] = outcome.reason
    return reasons


def dropped_scope(old: Record, new: Record, code: str) -> list[str]:
    """What the old settings pointed a check at, and the new ones do not."""
    if (check := BUILT_IN.get(code)) is None:
        return []
    return [name for name in check.scope(old.settings) if name not in check.scope(new.settings)]


def is_judged(outcome: CheckOutcome) -> bool:
    """A check that fired has a reason only if it left something unjudged."""
    return outcome.status == "passed" or (outcome.status == "fired" and not outcome.reason)


def _able_to_fire(record: Record, fail_on: Setting, extra: Sequence[Check] = ()) -> Iterable[CheckOutcome]:
    """Without the checks that stay milder, or whose every finding is accepted beforehand."""
    checks = BUILT_IN | {check.code: check for check in extra}
    accepted = {each.code for each in record.settings.accept if not each.models and not each.features}
    for outcome in record.checks:
        worst = checks[outcome.code].worst if outcome.code in checks else "critical"
        could_fire = FailOn.of(fail_on).covers(outcome.code, worst(record) if callable(worst) else worst)
        if could_fire and outcome.code not in accepted:
            yield outcome


def _is_excused(record: Record, outcome: CheckOutcome) -> bool:
    """For want of an input. A user's check may also excuse itself, by raising NotApplicable."""
    if outcome.code not in BUILT_IN:
        return outcome.reason != LEFT_OUT
    try:
        for need in BUILT_IN[outcome.code].needs:
            need(narrowed(record, [record.candidate]) if record.candidate and record.references else record)
    except NotApplicable:
        return True
    return False
