"""Which model a release is about, and the one decision on it."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

from reportgen.formatting import count, listing
from reportgen.record.schema import SEVERITIES, Decision, Finding, Reason, Record, Severity
from reportgen.settings import Settings


def candidate_of(settings: Settings, labels: Sequence[str]) -> str | None:
    """The model to be released: the one that must pass the gates. Where several must, there is none."""
    gated = gated_models(settings, labels)
    return gated[0] if len(gated) == 1 and gated[0] in labels else None


def gated_models(settings: Settings, labels: Sequence[str]) -> Sequence[str]:
    if settings.candidate is not None:
        return [settings.candidate]
    yardsticks = {rival.model for rival in settings.require.no_worse_than}
    return list(dict.fromkeys(settings.require.models)) or [label for label in labels if label not in yardsticks]


def in_order_of_interest(ranking: Sequence[str], candidate: str | None, settings: Settings) -> list[str]:
    """The candidate, the models that a gate holds it against, and the rest. Otherwise the best come first."""
    yardsticks = {rival.model for rival in settings.require.no_worse_than if candidate is not None}
    return sorted(ranking, key=lambda label: (label != candidate, label not in yardsticks))


def absent_champions(settings: Settings, labels: Sequence[str]) -> set[str]:
    """The labels under `no_worse_than` that an audit may lack, as a first release does.

    There are none while some model is neither the candidate nor named there, since it may be one of them, misspelt.
    """
    yardsticks = {rival.model for rival in settings.require.no_worse_than}
    return yardsticks - set(labels) if set(labels) - yardsticks == {candidate_of(settings, labels)} else set()


class FailOn(NamedTuple):
    """The setting `fail_on`, which holds a severity, codes of checks, or both."""

    severities: tuple[Severity, ...]
    """The one that was named, and those above it."""
    codes: tuple[str, ...]

    @classmethod
    def of(cls, setting: str | Sequence[str] | None) -> Self:
        given = [setting] if isinstance(setting, str) else list(setting or ())
        mildest = next((at for at, each in enumerate(SEVERITIES) if at and each in given), len(SEVERITIES))
        return cls(SEVERITIES[mildest:], tuple(each for each in dict.fromkeys(given) if each not in SEVERITIES[1:]))

    def covers(self, code: str, severity: Severity) -> bool:
        return severity in self.severities or code in self.codes

    def __str__(self) -> str:
        kinds = ["warning" if self.severities[1:] else "critical finding"] if self.severities else []
        return " and no ".join(kinds + [f"finding of {' or '.join(self.codes)}"] * bool(self.codes))


def concerns(finding: Finding, candidate: str | None) -> bool:
    """Whether it is about the candidate or the data, and not about references alone."""
    return candidate is None or not finding.models or candidate in finding.models


def blocking(
    findings: Iterable[Finding], fail_on: str | Sequence[str] | None, candidate: str | None = None
) -> list[Finding]:
    """The findings about the candidate or the data that `fail_on` covers, and that nobody has accepted."""
    covers = FailOn.of(fail_on).covers
    return [
        each
        for each in findings
        if covers(each.code, each.severity) and each.accepted is None and concerns(each, candidate)
    ]


def decide(record: Record) -> Decision | None:
    """From the gates, the findings and what broke. Without a gate or `fail_on` there is nothing to decide."""
    fail_on = record.settings.fail_on
    if not record.gates and not fail_on:
        return None

    def gates(status: str, kind: Literal["gate", "unjudged"]) -> list[Reason]:
        chosen = (gate for gate in record.gates if gate.status == status)
        return [Reason(kind=kind, text=f"{gate.requirement}. {gate.detail}", evidence=gate.evidence) for gate in chosen]

    findings = [
        Reason(kind="finding", text=f"{each.headline}.", evidence=each.evidence, finding=record.findings.index(each))
        for each in blocking(record.findings, fail_on, record.candidate)
    ]
    if against := [*gates("failed", "gate"), *findings, *gates("unjudged", "unjudged"), *_broken(record.failures)]:
        return _against(against)
    met = (Reason(kind="met", text=text) for text in _met(record))
    return Decision(status="pass", reasons=(*met, *(Reason(kind="remark", text=text) for text in _remarks(record))))


def with_failures(decision: Decision, failures: Iterable[str]) -> Decision:
    """The decision once more of the audit has broken, such as a figure of its document."""
    reasons = dict.fromkeys([*(decision.reasons if decision.status != "pass" else ()), *_broken(failures)])
    return _against(list(reasons)) if reasons else decision


def _against(reasons: list[Reason]) -> Decision:
    is_blocked = any(reason.kind in ("gate", "finding") for reason in reasons)
    return Decision(status="blocked" if is_blocked else "unjudged", reasons=tuple(reasons))


def _broken(failures: Iterable[str]) -> list[Reason]:
    return [Reason(kind="broken", text=failure) for failure in failures]


def _met(record: Record) -> Iterable[str]:
    fail_on, passed = FailOn.of(record.settings.fail_on), sum(gate.status == "passed" for gate in record.gates)
    if passed:
        yield f"It passes {'its gate' if passed == 1 else 'both gates' if passed == 2 else f'all {passed} gates'}."
    if record.settings.fail_on:
        about = f" about {record.candidate} or the data" if record.references else ""
        covered = (each for each in record.findings if fail_on.covers(each.code, each.severity))
        accepted = [each.code for each in covered if concerns(each, record.candidate)]
        apart = f", apart from {count(len(accepted), 'accepted finding')} ({listing(dict.fromkeys(accepted), 4)})"
        yield f"The checks raise no {fail_on}{about}{apart * bool(accepted)}."


def _remarks(record: Record) -> Iterable[str]:
    if left := blocking(record.findings, "warning", record.candidate):
        codes = listing(dict.fromkeys(each.code for each in left), 4)
        yield f"The policy lets {count(len(left), 'open finding')} through, for the reviewer to weigh: {codes}."
    yield from dict.fromkeys(gate.detail for gate in record.gates if gate.status == "skipped")
