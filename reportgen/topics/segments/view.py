"""What the section on segments says and draws."""

from collections.abc import Iterator
from functools import cached_property

from reportgen.record.schema import CheckOutcome
from reportgen.record.tables import Rows
from reportgen.topics.level import Level
from reportgen.topics.segments.checks import WEAK_SEGMENT, is_costly
from reportgen.topics.segments.tables import Period, Segment
from reportgen.topics.wording import names
from reportgen.views.choice import Choice
from reportgen.views.view import DISPLAY_LIMITS, Drawing, View


class SegmentsView(View):
    @property
    def level(self) -> Level | None:
        return Level.of(self.task)

    @property
    def method(self) -> str:
        sought = f"{self.level.metric.title} that is off" if self.level else "high loss or one-sided error"
        if not self.valued:
            return "Each period is measured on its own rows."
        return f"Segments on one or two features are searched for {sought}, with allowance for the search."

    @property
    def search(self) -> CheckOutcome:
        return next(check for check in self.record.checks if check.code == WEAK_SEGMENT.code)

    @property
    def flawed(self) -> list[str]:
        """The models that have a segment, in the order of their findings."""
        named = (model for finding in self.findings(WEAK_SEGMENT.code) for model in finding.models)
        return [model for model in names((*named, *self.valued)) if self.tables.rows(Segment, model=model)]

    @cached_property
    def drawn(self) -> Choice:
        found = self.findings(WEAK_SEGMENT.code)
        return self.choose("segments", Segment, self.flawed, found, most=DISPLAY_LIMITS.panels)

    @cached_property
    def by_period(self) -> Choice:
        return self.choose("periods", Period, self.ranked, self.findings("decay"))

    @property
    def standings(self) -> list[list[str]]:
        """The models with weak segments, those with only slight ones, and those with none."""
        warnings = (finding for finding in self.findings(WEAK_SEGMENT.code) if finding.severity != "note")
        weak, flawed = {model for finding in warnings for model in finding.models}, self.flawed
        kinds = {model: "weak" if model in weak else "slight" if model in flawed else "none" for model in self.valued}
        return [[model for model in kinds if kinds[model] == kind] for kind in ("weak", "slight", "none")]

    @property
    def worst(self) -> Segment:
        """The one that the first finding names."""
        return self.tables.rows(Segment).first(model=self.flawed[0])

    @property
    def is_costly(self) -> bool:
        return is_costly(self.worst, self.record)

    @property
    def periods(self) -> Rows[Period]:
        """The best model's, from the highest loss down."""
        return self.tables.rows(Period, model=self.ranked[0]).largest("loss")

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has(Segment):
            yield from self.drawings(self.drawn, "weak_segments")
        if self.tables.has(Period):
            yield from self.drawings(self.by_period, "periods")
