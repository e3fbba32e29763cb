"""Running the checks and gates over a record."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from reportgen.errors import CannotCompute, Irrelevant, NeedFailed, NotApplicable, describe_for_report
from reportgen.formatting import count, listing
from reportgen.judging.candidate import Judged, judged_apart, narrowed
from reportgen.judging.coverage import fail_on_gates
from reportgen.judging.gates import FEWEST_TO_PASS, judge_gates
from reportgen.judging.ordering import in_order
from reportgen.record.codec import as_stored
from reportgen.record.decision import candidate_of, decide
from reportgen.record.schema import SEVERITIES, CheckOutcome, Finding, Record
from reportgen.topics import CHECKS, comparison
from reportgen.topics.check import Check, Result, independent_units, too_few_events, valued_models

COMPARING = comparison.TOPIC.checks
OnError = Callable[[str, BaseException], None]
"""Told the code of a check that failed, and the error, whose text may quote a row and so stays out of the record."""


def judge(record: Record, extra: Sequence[Check] = (), on_error: OnError = lambda code, error: None) -> Record:
    """The record with its candidate, its findings, the outcome of every check and gate, and the decision."""
    record = replace(record, candidate=candidate_of(record.settings, record.ranking))
    findings: list[Finding] = []
    outcomes = []
    sides = [narrowed(record, each) for each in ([str(record.candidate)], record.references) if record.references]
    for check in (*CHECKS, *extra):
        run = partial(_run, check, on_error=on_error)
        is_joint = not sides or check in extra or check in COMPARING
        outcome, found = run(record) if is_joint else judged_apart(run, *sides)
        outcomes.append(outcome)
        findings += (_accepted(each, record) for each in found)
    ordered = in_order(findings, {check.code: check for check in (*CHECKS, *extra)}, record.candidate)
    record = replace(record, findings=ordered, checks=tuple(outcomes))
    record = replace(record, gates=judge_gates(record))
    record = replace(record, gates=(*record.gates, *fail_on_gates(record, extra)))
    return replace(record, decision=decide(record))


def _run(check: Check, record: Record, on_error: OnError) -> Judged:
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
    left_out = [model.label for model in record.models if model.only_ranks and valued_models in check.needs]
    remark = f"{result.remark} It does not apply to {listing(left_out)}.".strip() if left_out else result.remark
    return replace(outcome, value=_plain(result.value), limit=_plain(result.limit), reason=remark), []


def _too_little_evidence(check: Check, record: Record) -> str:
    for source in filter(None, (record.source(role) for role in check.evidence_from if role != "events")):
        size, unit = independent_units(source)
        if size < FEWEST_TO_PASS:
            table = "training" if source.role == "train" else "test"
            return f"With only {count(size, f'{table} {unit}')}, a fault cannot be told from chance."
    return too_few_events(record) if "events" in check.evidence_from else ""


def _settled(finding: Finding, check: Check, record: Record) -> Finding:
    if not isinstance(finding, Finding) or finding.code != check.code or finding.severity not in SEVERITIES:
        raise CannotCompute(
            f"A check must return Findings with its own code and a severity from {', '.join(SEVERITIES)}."
        )
    settled = replace(
        finding,
        value=_plain(finding.value),
        limit=_plain(finding.limit),
        cost=_plain(finding.cost),
        measures=tuple(
            replace(each, **{end: _plain(getattr(each, end)) for end in ("value", "low", "high")})
            for each in finding.measures
        ),
        evidence=finding.evidence if finding.evidence and record.shows(finding.evidence) else None,
        accepted=None,
    )
    return as_stored(settled)  # A field of the wrong type fails this check, and not the whole record.


def _accepted(finding: Finding, record: Record) -> Finding:
    """To accept the candidate's fault is enough, whichever references share it."""
    models = [record.candidate] if record.candidate in finding.models else finding.models
    for acceptance in record.settings.accept:
        scopes = [(acceptance.models, models), (acceptance.features, finding.features)]
        is_within = all(concerned and set(concerned) <= set(listed) for listed, concerned in scopes if listed)
        if acceptance.code == finding.code and is_within:
            return replace(finding, accepted=acceptance.reason.strip())
    return finding


def _plain(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
