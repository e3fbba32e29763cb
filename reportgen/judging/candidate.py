"""A check sees the candidate apart from the references, so that neither's faults colour the other's findings."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from reportgen.record.schema import CheckOutcome, Finding, Record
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


def judged_apart(run: Callable[[Record], Judged], whole: Record, candidate: Record, references: Record) -> Judged:
    """The outcome tells whether the candidate was judged. A reference can only make it fire, or add a remark."""
    overall, found = run(whole)
    if overall.status == "failed" or not overall.relevant:
        return overall, found
    (outcome, own), (their_outcome, theirs) = run(candidate), run(references)
    if failed := [each for each in (outcome, their_outcome) if each.status == "failed"]:
        return failed[0], []
    findings = [each for each in found if not each.models] + _joined(own, theirs)
    if findings and outcome.status != "fired":
        unjudged = outcome.reason if outcome.status == "skipped" and outcome.relevant else ""
        outcome = replace(overall, status="fired", reason=unjudged)
    return outcome, findings


def _joined(own: list[Finding], theirs: list[Finding]) -> list[Finding]:
    """Findings that read alike, as of a leaking feature that all the models use, are told once."""
    joined: dict[object, Finding] = {}
    for finding in (each for each in (*own, *theirs) if each.models):
        if twin := joined.get(key := (finding.severity, finding.headline, finding.features)):
            measures = tuple(dict.fromkeys(twin.measures + finding.measures))
            finding = replace(twin, models=twin.models + finding.models, measures=measures)
        joined[key] = finding
    return list(joined.values())
