"""A check sees the candidate apart from the references, so that neither's faults colour the other's findings."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from reportgen.record.schema import SEVERITIES, CheckOutcome, Finding, Record
from reportgen.record.tables import Tables

Judged = tuple[CheckOutcome, list[Finding]]


def narrowed(record: Record, labels: Sequence[str]) -> Record:
    """The record as if only these models had been audited. Rows that are of no model stay."""
    others = [label for label in record.ranking if label not in labels]
    tables = {
        key: table[~table["model"].isin(others)].reset_index(drop=True) if "model" in table else table
        for key, table in record.tables.items()
    }
    return replace(
        record,
        models=tuple(model for model in record.models if model.label in labels),
        ranking=tuple(label for label in record.ranking if label in labels),
        tables=Tables(tables),
    )


def judged_apart(run: Callable[[Record], Judged], candidate: Record, references: Record) -> Judged:
    """The outcome tells whether the candidate was judged. The references can only make it fire."""
    (outcome, own), (their_outcome, theirs) = run(candidate), run(references)
    if failed := [each for each in (outcome, their_outcome) if each.status == "failed"]:
        return failed[0], []
    # A finding that names no model, and arises only with the references, is theirs.
    theirs = [
        replace(finding, models=finding.models or references.ranking)
        for finding in theirs
        if not any(_includes(each, finding) for each in own)
    ]
    if theirs and not own:
        unjudged = outcome.reason if outcome.status == "skipped" and outcome.relevant else ""
        outcome = replace(their_outcome, reason=unjudged)
    return outcome, _joined([*own, *theirs])


def _includes(own: Finding, other: Finding) -> bool:
    is_as_severe = SEVERITIES.index(own.severity) >= SEVERITIES.index(other.severity)
    return not own.models and not other.models and is_as_severe and set(other.features) <= set(own.features)


def _joined(findings: list[Finding]) -> list[Finding]:
    """Findings that read alike, as of a leaking feature that all the models use, are told once."""
    joined: dict[object, Finding] = {}
    for finding in findings:
        if twin := joined.get(key := (finding.severity, finding.headline, finding.features, not finding.models)):
            measures = tuple(dict.fromkeys(twin.measures + finding.measures))
            finding = replace(twin, models=twin.models + finding.models, measures=measures)
        joined[key] = finding
    return list(joined.values())
