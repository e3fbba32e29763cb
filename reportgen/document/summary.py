"""What the first page, the verdict, the ticket and the appendix say of the audit as a whole."""

import math
from typing import NamedTuple

from reportgen.document.folding import CAVEAT, Entry, Listing, fold
from reportgen.document.release import Release
from reportgen.formatting import places, supported_places
from reportgen.record.decision import concerns
from reportgen.record.schema import CheckOutcome, Finding, GateOutcome
from reportgen.record.tables import Sampled
from reportgen.topics.check import UNDECIDED
from reportgen.topics.comparison.checks import advantage, leaders
from reportgen.topics.comparison.tables import Difference, Rank
from reportgen.topics.performance.tables import Score
from reportgen.topics.performance.view import PerformanceView
from reportgen.topics.wording import grouped
from reportgen.views.view import View

MOST_MODELS = 6
"""In the first page's table."""
LINE = 105
"""About as many letters fit a printed line of a list."""
PAGE = " (p. 10)"


class Lead(NamedTuple):
    """Of the candidate over its first reference, or else of the best model over its nearest rival."""

    rival: Score
    gain: Difference
    places: int


class SummaryView(View):
    @property
    def metrics(self) -> tuple[str, ...]:
        return self.task.main_metrics + (() if self.ranked[3:] else self.task.more_metrics)

    @property
    def tabled(self) -> list[str]:
        return self.ranked[: MOST_MODELS - 1] if self.ranked[MOST_MODELS:] else self.ranked

    @property
    def lines(self) -> float:
        """Roughly how many printed lines the parts of the first page take that vary in length."""
        record, about, listings = self.record, self.settings.about, self.listings.values()
        found = (one for listed in listings for each in listed.entries for one in (each.finding, *each.symptoms))
        caveats = ([CAVEAT, *(text for text, *_ in each.caveat)] for each in listings if each.caveat)
        texts = [self.words.headline(each) + PAGE for each in found] + [PAGE.join(each) for each in caveats]
        texts += [f"{gate.requirement}. {gate.detail}" for gate in record.gates]
        texts += [reason.text for reason in Release(record).objections[:4]]
        texts += [*record.failures, (about.conclusion or "")[:240], ", ".join(self.ranked), *about.extra]
        texts += [each.finding.headline for each in self.open("critical", "warning")[:1]]  # In the verdict.
        unchecked = " ".join(f"{', '.join(codes)}: {reason}" for reason, codes in self.unchecked.items())
        small = [unchecked, " ".join(record.notes), self.task.words.metrics]
        headings = len(listings) + bool(record.gates) + bool(unchecked) + 2.5 * bool(record.decision)
        table = len(self.tabled) * (1.2 if self.ranked[3:] else 1.9) if self.scores else -6
        others = bool(self.settings.cv) + bool(self.tied[1:]) + (self.valued != self.ranked)
        return _lines(texts) + _lines(small, size=0.8) + 1.5 * headings + table + others

    @property
    def scores(self) -> list[float]:
        """Each model's headline metric."""
        return self.tables.rows(Score, split="test", metric=self.task.headline).values("value")

    @property
    def tied(self) -> list[str]:
        """The best model and those that cannot be told from it; none if the models were not compared."""
        return self.tables.rows(Rank, tied=True).values("model") if self.ranked[1:] else self.ranked

    @property
    def lead(self) -> Lead:
        metric, score = self.task.headline, self.of(PerformanceView).score
        pair = self.ranked[:2] if self.record.references else leaders(self.tables.rows(Rank))
        best, rival = (score(metric, model) for model in pair)
        gain = advantage(self.tables, self.task, best.model, rival.model, metric)
        decimals = supported_places(gain.difference, gain.low, gain.high)
        decimals = min(max(decimals, supported_places(best.value, best.low, best.high)), places([best.value], 4))
        is_clear = (gain.low > 0 or gain.high < 0) and not set(pair) <= set(self.tied)
        if is_clear and abs(gain.difference) < 1:
            decimals = max(decimals, places([gain.difference], 1))
        # One more digit where the rounded scores would seem not to differ by the rounded gain.
        apparent = abs(round(best.value, decimals) - round(rival.value, decimals))
        return Lead(rival, gain, decimals + (round(apparent - abs(gain.difference), decimals) != 0))

    @property
    def places(self) -> dict[str, int]:
        """Of the first page's table, which has every digit that the verdict above it has."""
        performance, metric = self.of(PerformanceView), self.task.headline
        if not (self.ranked[1:] and self.tied and math.isfinite(performance.score(metric).value)):
            return performance.places
        return performance.places | {metric: max(performance.places[metric], self.lead.places)}

    @property
    def judged(self) -> list[Finding]:
        """The findings about the candidate or the data. The record lists them first."""
        return [found for found in self.record.findings if concerns(found, self.record.candidate)]

    @property
    def listings(self) -> dict[str, Listing]:
        """Under their titles."""
        entries, caveat = fold(self.record.findings, self.record)
        own = sum(concerns(each.finding, self.record.candidate) for each in entries)
        parts = {"Findings": Listing(entries[:own], caveat), "About the references only": Listing(entries[own:], [])}
        return {title: listed for title, listed in parts.items() if any(listed)}

    def open(self, *severities: str) -> list[Entry]:
        """The findings of those severities that are not accepted, and are no symptoms."""
        entries = fold(self.judged, self.record).entries
        return [each for each in entries if each.finding.severity in severities and not each.finding.accepted]

    def cause_of(self, symptom: Finding) -> Finding:
        before = self.record.findings[: self.record.findings.index(symptom)]
        return next(each for each in reversed(before) if each.code == symptom.cause)

    @property
    def has_warnings(self) -> bool:
        return any(found.severity != "note" for found in self.judged)

    def gates(self, *statuses: str) -> list[GateOutcome]:
        """In that order."""
        return [gate for status in statuses for gate in self.record.gates if gate.status == status]

    def checks(self, *statuses: str) -> list[CheckOutcome]:
        """In that order. A check that was skipped as its fault cannot arise counts as `irrelevant`."""
        every = [(check.status if check.relevant else "irrelevant", check) for check in self.record.checks]
        return [check for wanted in statuses for status, check in every if status == wanted]

    @property
    def undecided(self) -> list[str]:
        """The checks that pass only because the rows are too few to confirm a value past the limit."""
        return [check.code for check in self.checks("passed") if UNDECIDED in check.reason]

    @property
    def failed(self) -> list[str]:
        analyses = [each.name for each in self.record.analyses if each.status == "failed"]
        return analyses + [check.code for check in self.checks("failed")]

    @property
    def unchecked(self) -> dict[str, list[str]]:
        return grouped((check.reason, check.code) for check in self.checks("skipped"))

    @property
    def not_run(self) -> dict[str, list[str]]:
        skipped = (each for each in self.record.analyses if each.status == "skipped" and each.relevant)
        return grouped((each.reason, each.name) for each in skipped)

    def samples(self, analysis: str) -> list[Sampled]:
        """Those that are not a whole table."""
        whole = {source.rows for source in self.record.provenance.sources if source.role != "model"}
        return [row for row in self.tables.rows(Sampled, analysis=analysis) if row.rows not in whole]


def _lines(texts: list[str], size: float = 1) -> float:
    return size * sum(math.ceil(size * len(text) / LINE) for text in texts)
