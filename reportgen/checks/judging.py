"""Running the checks and gates over a record."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from reportgen.checks.base import Check, Result
from reportgen.checks.gates import judge_gates, validate_gates
from reportgen.checks.registry import CHECKS
from reportgen.errors import InputError, Irrelevant, NotApplicable, describe, suggest
from reportgen.policy import Acceptance
from reportgen.record import SEVERITIES, CheckOutcome, Finding, Record
from reportgen.settings import Settings


def judge(record: Record, extra: Sequence[Check] = ()) -> Record:
    """The record with its findings, worst first, and the outcome of every check and gate."""
    findings: list[Finding] = []
    outcomes = []
    for check in (*CHECKS, *extra):
        outcome, found = _run(check, record)
        outcomes.append(outcome)
        findings += found
    findings.sort(key=lambda finding: (-SEVERITIES.index(finding.severity), finding.accepted is not None))
    return replace(record, findings=tuple(findings), checks=tuple(outcomes), gates=judge_gates(record))


def validate_policy(
    settings: Settings,
    *,
    models: Sequence[str],
    metrics: Sequence[str],
    columns: Sequence[str],
    extra: Sequence[Check] = (),
) -> None:
    """Refuse, before anything is computed, an acceptance or a gate that names what does not exist."""
    codes = [check.code for check in CHECKS]
    for check in extra:
        if not isinstance(check, Check):
            raise InputError(f"A check must be a reportgen.Check(code, condition, run), not a {type(check).__name__}.")
        if check.code in codes:
            raise InputError(f"There is already a check with the code {check.code!r}. Give yours another.")
        codes.append(check.code)
    for acceptance in settings.accept:
        if acceptance.code not in codes:
            raise InputError(f"There is no check {acceptance.code!r} to accept. {suggest(acceptance.code, codes)}")
        for name in acceptance.features:
            if name not in columns:
                raise InputError(f"[[accept]] names {name!r}, which is no column here. {suggest(name, columns)}")
    require = settings.require
    accepted = [label for acceptance in settings.accept for label in acceptance.models]
    for label in (*accepted, *require.models, *(gate.model for gate in require.no_worse_than)):
        if label not in models:
            raise InputError(
                f"[require] or [[accept]] names {label!r}, which is no model here. {suggest(label, models)}"
            )
    validate_gates(settings, models, metrics)


def _run(check: Check, record: Record) -> tuple[CheckOutcome, list[Finding]]:
    condition = check.condition if isinstance(check.condition, str) else check.condition(record.settings.limits)
    outcome = CheckOutcome(code=check.code, condition=condition, status="passed")
    try:
        returned = check.run(record)
        result = returned if isinstance(returned, Result) else Result(list(returned))
        findings = [_settled(finding, check, record) for finding in result.findings]
    except NotApplicable as reason:
        return replace(outcome, status="skipped", reason=str(reason), relevant=not isinstance(reason, Irrelevant)), []
    except Exception as error:
        return replace(outcome, status="failed", reason=describe(error)), []
    if findings:
        worst = max(findings, key=lambda finding: SEVERITIES.index(finding.severity))
        return replace(outcome, status="fired", value=worst.value, limit=worst.limit), findings
    return replace(outcome, value=_plain(result.value), limit=_plain(result.limit), reason=result.remark), []


def _settled(finding: Finding, check: Check, record: Record) -> Finding:
    if not isinstance(finding, Finding) or finding.code != check.code or finding.severity not in SEVERITIES:
        raise TypeError(f"A check must return Findings with its own code and a severity from {', '.join(SEVERITIES)}")
    reasons = (each.reason.strip() for each in record.settings.accept if _covers(each, finding))
    return replace(
        finding,
        value=_plain(finding.value),
        limit=_plain(finding.limit),
        evidence=finding.evidence if finding.evidence and record.shows(finding.evidence) else None,
        accepted=next(reasons, None),
    )


def _covers(acceptance: Acceptance, finding: Finding) -> bool:
    scopes = [(acceptance.models, finding.models), (acceptance.features, finding.features)]
    is_within = all(concerned and set(concerned) <= set(listed) for listed, concerned in scopes if listed)
    return acceptance.code == finding.code and is_within


def _plain(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
