"""The checks that `fail_on` relies on and that gave no verdict. Their silence is no pass."""

from collections.abc import Iterable, Sequence

from reportgen.errors import NotApplicable
from reportgen.formatting import listing
from reportgen.record.schema import SEVERITIES, CheckOutcome, GateOutcome, Record, Severity
from reportgen.topics import CHECKS
from reportgen.topics.check import Check
from reportgen.topics.wording import grouped

LEFT_OUT = "Left out by --only or --skip."
BUILT_IN = {check.code: check for check in CHECKS}


def fail_on_gates(record: Record, extra: Sequence[Check]) -> list[GateOutcome]:
    """One unjudged gate if `fail_on` would pass only because checks gave no verdict, and otherwise none."""
    fail_on = record.settings.fail_on
    if not fail_on or any(each.accepted is None and _reaches(each.severity, fail_on) for each in record.findings):
        return []
    codes = grouped((reason, code) for code, reason in unjudged_checks(record, fail_on, extra).items())
    facts = " ".join(f"No verdict from {listing(each, 4)}. {reason}" for reason, each in codes.items())
    requirement = f"No {'critical finding' if fail_on == 'critical' else 'warning'} (--fail-on {fail_on})"
    detail = f"{facts} Let each check run, or waive it under [[accept]]."
    return [GateOutcome(requirement=requirement, status="unjudged", detail=detail)] if codes else []


def unjudged_checks(record: Record, severity: Severity, extra: Sequence[Check] = ()) -> dict[str, str]:
    """By code, why each check that had its inputs, and could have fired at this severity, gave no verdict."""
    return {
        outcome.code: outcome.reason
        for outcome in _able_to_fire(record, severity, extra)
        if outcome.relevant
        and outcome.status != "failed"
        and not is_judged(outcome)
        and not _is_excused(record, outcome)
    }


def lost_checks(old: Record, new: Record, severity: Severity) -> dict[str, str]:
    """By code, why each check that could fire at this severity judges less in the new report than in the old."""
    ran = {outcome.code for outcome in old.checks if outcome.status in ("passed", "fired")}
    reasons = {}
    for outcome in _able_to_fire(new, severity):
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


def _able_to_fire(record: Record, severity: Severity, extra: Sequence[Check] = ()) -> Iterable[CheckOutcome]:
    """Without the checks that stay milder, or whose every finding is accepted beforehand."""
    checks = BUILT_IN | {check.code: check for check in extra}
    accepted = {each.code for each in record.settings.accept if not each.models and not each.features}
    for outcome in record.checks:
        worst = checks[outcome.code].worst if outcome.code in checks else "critical"
        could_fire = _reaches(worst(record) if callable(worst) else worst, severity)
        if could_fire and outcome.code not in accepted:
            yield outcome


def _is_excused(record: Record, outcome: CheckOutcome) -> bool:
    """For want of an input. A user's check may also excuse itself, by raising NotApplicable."""
    if outcome.code not in BUILT_IN:
        return outcome.reason != LEFT_OUT
    try:
        for need in BUILT_IN[outcome.code].needs:
            need(record)
    except NotApplicable:
        return True
    return False


def _reaches(severity: Severity, floor: Severity) -> bool:
    return SEVERITIES.index(severity) >= SEVERITIES.index(floor)
