"""JUnit XML, with a case for each gate and check. What blocks is a failure, and what leaves no verdict an error."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from reportgen.document.folding import fold
from reportgen.document.release import Release
from reportgen.formatting import printable
from reportgen.record.schema import Finding, Record
from reportgen.views.vocabulary import Vocabulary

COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class Case(NamedTuple):
    kind: str
    name: str
    result: str | None
    """The name of its element. A case that passed has none."""
    message: str
    output: str = ""


def as_junit(record: Record, failures: Sequence[str]) -> bytes:
    cases, root = list(_cases(record, failures)), ElementTree.Element("testsuites", name="reportgen")
    counts = {name: str(sum(case.result == result for case in cases)) for name, result in COUNTED.items()}
    root.attrib |= (counts := {"tests": str(len(cases))} | counts)
    title = record.settings.about.title or "Model audit"
    suite = _add(root, "testsuite", name=title, timestamp=record.provenance.date.removesuffix("Z"), **counts)
    properties = _add(suite, "properties")
    for name, value in _properties(record):
        _add(properties, "property", name=name, value=value)
    for case in cases:
        element = _add(suite, "testcase", classname=f"reportgen.{case.kind}", name=case.name)
        if case.result:
            _add(element, case.result, case.output or case.message, message=case.message)
        elif case.output or case.message:
            _add(element, "system-out", case.output or case.message)
    release = Release(record)
    _add(
        suite, "system-out", "\n".join([release.headline, *(f"{each.label}: {each.text}" for each in release.reasons)])
    )
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})
    element.text = printable(text)
    return element


def _cases(record: Record, failures: Sequence[str]) -> Iterator[Case]:
    results = {"failed": "failure", "unjudged": "error", "skipped": "skipped", "passed": None}
    for gate in sorted(record.gates, key=lambda gate: list(results).index(gate.status)):
        yield Case("gates", gate.requirement, results[gate.status], gate.detail)
    reasons, words = record.decision.reasons if record.decision else (), Vocabulary(record)
    blocking = [record.findings[reason.finding] for reason in reasons if reason.finding is not None]
    symptoms = {id(finding): folded for finding, folded in fold(record.findings, record).entries}

    def told(finding: Finding) -> Iterator[str]:
        message = words.renamed(finding.message, words.names_in(finding))
        yield f"{_standing(finding)}: {message}{words.worth(finding, message)}"
        yield from (f"  {_standing(each)}: {words.headline(each)}" for each in symptoms.get(id(finding), ()))

    fired = {code: at for at, code in enumerate(dict.fromkeys(each.code for each in record.findings))}
    for check in sorted(record.checks, key=lambda check: fired.get(check.code, len(fired))):
        found = [each for each in record.findings if each.code == check.code]
        output = "\n".join(line for each in found for line in told(each))
        if blocks := [each for each in found if each in blocking]:
            headlines = (f"Symptom of {each.cause}: " * bool(each.cause) + words.headline(each) for each in blocks)
            yield Case("checks", check.code, "failure", ". ".join(headlines), output)
        else:
            result = {"failed": "error", "skipped": "skipped"}.get(check.status)
            yield Case("checks", check.code, result, check.reason, output)
    if broken := [reason.text for reason in reasons if reason.kind == "broken"] if record.decision else failures:
        yield Case("audit", "The audit is complete", "error", " ".join(broken))


def _standing(finding: Finding) -> str:
    standing = finding.severity, finding.accepted and "accepted", finding.cause and f"symptom of {finding.cause}"
    return ", ".join(filter(None, standing))


def _properties(record: Record) -> Iterator[tuple[str, str]]:
    release = Release(record)
    if record.decision:
        yield "decision", record.decision.status
    if record.candidate is not None:
        yield "candidate", record.candidate
        yield from release.identity(record.candidate).items()
    yield from ((f"extra.{name}", fact) for name, fact in release.extra.items())
    if conclusion := record.settings.about.conclusion:
        yield "conclusion", conclusion
    yield from ((f"condition.{at}", condition) for at, condition in enumerate(release.conditions, 1))
