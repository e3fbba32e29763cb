"""A check sees the candidate apart from the references, so that neither's faults colour the other's findings."""

from collections.abc import Callable, Sequence

import pandas as pd
from msgspec.structs import replace

from reportgen.record.schema import SEVERITIES, CheckOutcome, Finding, Record
from reportgen.record.tables import Tables

FEATURE_COLUMNS = ("feature", "other", "name")
Judged = tuple[CheckOutcome, list[Finding]]


def narrowed(record: Record, labels: Sequence[str]) -> Record:
    """The record as if only these models had been audited: without the others, or what only those read."""
    models = tuple(model for model in record.models if model.label in labels)
    unread = {name for model in record.explained for name in model.features}
    unread -= {name for model in models for name in (model.features if model.engine else unread)}

    def narrow(table: pd.DataFrame) -> pd.DataFrame:
        if "model" in table:
            is_foreign = table["model"].isin(set(record.ranking) - set(labels))
        else:
            is_foreign = table.filter(FEATURE_COLUMNS).isin(unread).any(axis=1)
        if "identity" in table:  # Its rows are the terms of one equation.
            is_foreign = table["identity"].isin(table["identity"][is_foreign])
        return table[~is_foreign].reset_index(drop=True)

    tables = Tables({key: narrow(table) for key, table in record.tables.items()})
    return replace(
        record, models=models, ranking=tuple(each for each in record.ranking if each in labels), tables=tables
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
