"""Findings as every output lists them: symptoms under their cause, and the caveats on figures as one."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reportgen.formatting import listing
from reportgen.record.schema import Finding, Record
from reportgen.views.vocabulary import Vocabulary

CAVEAT = "Read the figures with care"
CLAUSES = {
    "linear-identity": "a formula ties {features}",
    "correlated-features": "{features} each move with another feature",
    "extrapolation": "the curves of {features} rest on rows unlike any real one",
    "models-disagree": "{models} disagree on {features}",
}


class Entry(NamedTuple):
    finding: Finding
    symptoms: list[Finding]

    @property
    def critical_symptoms(self) -> int:
        return sum(each.severity == "critical" and not each.accepted for each in self.symptoms)


class Clause(NamedTuple):
    text: str
    names: list[str]
    finding: Finding
    """The first of those that it tells of."""


class Listing(NamedTuple):
    entries: list[Entry]
    caveat: list[Clause]

    def caveat_text(self, words: Vocabulary) -> str:
        return f"{CAVEAT}: {'; '.join(words.renamed(each.text, each.names) for each in self.caveat)}"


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
    return Listing(entries, list(_clauses(caveats)))


def _clauses(caveats: dict[str, list[Finding]]) -> Iterator[Clause]:
    """That a formula ties some features says more than that their curves leave the data, so that is left out."""
    tied = {name for each in caveats["linear-identity"] for name in each.features}
    for code, found in caveats.items():
        features = list(dict.fromkeys(name for each in found for name in each.features))
        if features := [name for name in features if code != "extrapolation" or name not in tied]:
            text = CLAUSES[code].format(features=listing(features, 3), models=listing(found[0].models, 4))
            yield Clause(text, [*features, *found[0].models], found[0])
