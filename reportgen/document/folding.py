"""Findings as every output lists them: symptoms under their cause, and the caveats on figures as one."""

from collections.abc import Iterable
from typing import NamedTuple

from reportgen.formatting import listing
from reportgen.record.schema import Finding, Record
from reportgen.views.vocabulary import Vocabulary

CAVEAT = "Read the figures with care"
CLAUSES = {
    "linear-identity": "a formula ties {features}",
    "correlated-features": "{features} are correlated",
    "extrapolation": "some points on the curves of {features} are unlike any real row",
    "models-disagree": "{models} disagree on {features}",
}


class Entry(NamedTuple):
    finding: Finding
    symptoms: list[Finding]


class Clause(NamedTuple):
    text: str
    finding: Finding
    """The first of those that it tells of."""


class Listing(NamedTuple):
    entries: list[Entry]
    caveat: list[Clause]

    @property
    def caveat_text(self) -> str:
        return f"{CAVEAT}: {'; '.join(each.text for each in self.caveat)}" if self.caveat else ""


def fold(findings: Iterable[Finding], record: Record) -> Listing:
    """Of findings in the record's order. A symptom whose cause is not among them, as in a diff, stands by itself."""
    entries: list[Entry] = []
    caveats: dict[str, list[Finding]] = {code: [] for code in CLAUSES}
    for finding in findings:
        if entries and finding.cause in [each.code for each in (entries[-1].finding, *entries[-1].symptoms)]:
            entries[-1].symptoms.append(finding)
        elif finding.code in CLAUSES and finding.severity == "note" and record.explained and not finding.accepted:
            caveats[finding.code].append(finding)
        else:
            entries.append(Entry(finding, []))
    return Listing(entries, [_clause(found, Vocabulary(record)) for found in caveats.values() if found])


def _clause(findings: list[Finding], words: Vocabulary) -> Clause:
    features = words.names(dict.fromkeys(name for each in findings for name in each.features))
    template, models = CLAUSES[findings[0].code], findings[0].models
    return Clause(template.format(features=listing(features, 4), models=listing(models, 4)), findings[0])
