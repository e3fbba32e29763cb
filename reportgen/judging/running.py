"""Running the checks and gates over a record."""

import math
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from reportgen.errors import CannotCompute, Irrelevant, NeedFailed, NotApplicable, describe_for_report
from reportgen.formatting import count
from reportgen.judging.coverage import fail_on_gates
from reportgen.judging.gates import judge_gates
from reportgen.policy import Acceptance
from reportgen.record.codec import as_stored
from reportgen.record.schema import SEVERITIES, CheckOutcome, Finding, Record
from reportgen.topics import CHECKS
from reportgen.topics.check import Check, Result, independent_units

FEWEST_TO_PASS = 20
"""Among fewer people even a gross fault is within chance, so the want of evidence says nothing."""
OnError = Callable[[str, BaseException], None]
"""Told the code of a check that failed, and the error, whose text may quote a row and so stays out of the record."""


def judge(record: Record, extra: Sequence[Check] = (), on_error: OnError = lambda code, error: None) -> Record:
    """The record with its findings, worst first, and the outcome of every check and gate."""
    findings: list[Finding] = []
    outcomes = []
    for check in (*CHECKS, *extra):
        outcome, found = _run(check, record, on_error)
        outcomes.append(outcome)
        findings += found
    findings.sort(key=lambda finding: (-SEVERITIES.index(finding.severity), finding.accepted is not None))
    record = replace(record, findings=tuple(findings), checks=tuple(outcomes))
    return replace(record, gates=(*judge_gates(record), *fail_on_gates(record, extra)))


def _run(check: Check, record: Record, on_error: OnError) -> tuple[CheckOutcome, list[Finding]]:
    outcome = CheckOutcome(code=check.code, condition="", status="passed")
    try:
        condition = check.condition if isinstance(check.condition, str) else check.condition(record.settings.limits)
        outcome = replace(outcome, condition=condition)
        for need in check.needs:
            need(record)
        returned = check.run(record)
        result = returned if isinstance(returned, Result) else Result(list(returned))
        outcome = replace(outcome, condition=result.condition or condition)
        findings = [_settled(finding, check, record) for finding in result.findings]
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A user's check may call sys.exit.
        if isinstance(error, NotApplicable) and not isinstance(error, NeedFailed):
            return replace(outcome, status="skipped", reason=str(error), relevant=not isinstance(error, Irrelevant)), []
        on_error(check.code, error)
        return replace(outcome, status="failed", reason=describe_for_report(error)), []
    if findings:
        worst = max(findings, key=lambda finding: SEVERITIES.index(finding.severity))
        return replace(outcome, status="fired", value=worst.value, limit=worst.limit, reason=result.unjudged), findings
    unjudged = result.unjudged or _too_little_evidence(check, record)
    if unjudged or (result.value is not None and math.isnan(result.value)):
        return replace(outcome, status="skipped", reason=unjudged or "It is undefined on these test rows."), []
    return replace(outcome, value=_plain(result.value), limit=_plain(result.limit), reason=result.remark), []


def _too_little_evidence(check: Check, record: Record) -> str:
    for source in filter(None, map(record.source, check.evidence_from)):
        size, unit = independent_units(source)
        if size < FEWEST_TO_PASS:
            table = "training" if source.role == "train" else "test"
            return f"With only {count(size, f'{table} {unit}')}, a fault cannot be told from chance."
    return ""


def _settled(finding: Finding, check: Check, record: Record) -> Finding:
    if not isinstance(finding, Finding) or finding.code != check.code or finding.severity not in SEVERITIES:
        raise CannotCompute(
            f"A check must return Findings with its own code and a severity from {', '.join(SEVERITIES)}."
        )
    reasons = (each.reason.strip() for each in record.settings.accept if _covers(each, finding))
    settled = replace(
        finding,
        value=_plain(finding.value),
        limit=_plain(finding.limit),
        measures=tuple(
            replace(each, **{end: _plain(getattr(each, end)) for end in ("value", "low", "high")})
            for each in finding.measures
        ),
        evidence=finding.evidence if finding.evidence and record.shows(finding.evidence) else None,
        accepted=next(reasons, None),
    )
    return as_stored(settled)  # A field of the wrong type fails this check, and not the whole record.


def _covers(acceptance: Acceptance, finding: Finding) -> bool:
    scopes = [(acceptance.models, finding.models), (acceptance.features, finding.features)]
    is_within = all(concerned and set(concerned) <= set(listed) for listed, concerned in scopes if listed)
    return acceptance.code == finding.code and is_within


def _plain(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
