"""The decision and the model that it is about, worded once for the terminal, the ticket, JUnit and the page."""

from typing import NamedTuple

from reportgen.formatting import listing, number
from reportgen.record.decision import gated_models
from reportgen.record.schema import Reason, Record
from reportgen.views.vocabulary import Vocabulary

SENTENCES = {
    "pass": "The release of {} meets the policy.",
    "blocked": "The release of {} does not meet the policy.",
    "unjudged": "This audit cannot say whether the release of {} meets the policy, so it is no pass.",
}
LABELS = {"gate": "gate failed", "unjudged": "gate not judged", "broken": "incomplete", "met": "met", "remark": "note"}


class Line(NamedTuple):
    """One reason."""

    label: str
    text: str
    anchor: str | None
    """Of its evidence in the page."""


class Release:
    def __init__(self, record: Record) -> None:
        self._record, self._words = record, Vocabulary(record)
        self.models = gated_models(record.settings, [model.label for model in record.models])

    @property
    def headline(self) -> str:
        decision = self._record.decision
        return f"Decision: {decision.status}. {self.sentence}" if decision else ""

    @property
    def sentence(self) -> str:
        decision = self._record.decision
        return SENTENCES[decision.status].format(listing(self.models, 4)) if decision else ""

    @property
    def reasons(self) -> list[Line]:
        return list(map(self._line, self._record.decision.reasons)) if self._record.decision else []

    @property
    def objections(self) -> list[Line]:
        """The reasons of a release that did not pass."""
        return self.reasons if self._record.decision and self._record.decision.status != "pass" else []

    def _line(self, reason: Reason) -> Line:
        if reason.finding is None:
            return Line(LABELS[reason.kind], reason.text, reason.evidence)
        finding = self._record.findings[reason.finding]
        code = f"{finding.code}, a symptom of {finding.cause}" if finding.cause else finding.code
        text = f"{self._words.headline(finding)} ({code})."
        return Line(finding.severity, text, f"finding-{reason.finding + 1}")

    def identity(self, label: str) -> dict[str, str]:
        """What a deploy step must match. `about.model_version` is the candidate's, or else that of all."""
        record = self._record
        model = next(each for each in record.models if each.label == label)
        source = record.model_sources.get(label)
        version = record.settings.about.model_version if record.candidate in (None, label) else None
        cutoff = None if model.cutoff is None else number(model.cutoff, 10)
        facts = {
            "version": version or (source and source.mlflow.get("version")),
            "cut-off": "its own rule" if model.has_own_rule else cutoff,
            "file": source and (source.name or "none, in memory"),
            "SHA-256": source and source.sha256,
        }
        return {name: fact for name, fact in facts.items() if fact}

    @property
    def extra(self) -> dict[str, str]:
        facts = self._record.settings.about.extra.items()
        return {name: str(fact).lower() if isinstance(fact, bool) else str(fact) for name, fact in facts}

    @property
    def conditions(self) -> list[str]:
        given = self._record.settings.about.conditions
        return [each for each in ([given] if isinstance(given, str) else given) if each.strip()]
