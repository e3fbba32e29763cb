"""What the first page's figure shows of the candidate, or else of the best model."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from reportgen.document.summary import SummaryView
from reportgen.topics.calibration.tables import ReliabilityBin
from reportgen.topics.importance.tables import Importance
from reportgen.topics.level import judges_totals
from reportgen.topics.performance.tables import ClassMetric, DensityCell, RankingPoint
from reportgen.topics.performance.view import PerformanceView
from reportgen.views.view import Drawing, View

LOWEST, HIGHEST, LINE, PITCH = 1.0, 2.4, 0.2, 0.17
"""In inches: the panels, a line of the page's text, and a bar."""
SPARE_LINES = {"A4": 30.5, "Letter": 27}
"""What a printed page would leave to the panels if it had no line of `SummaryView.lines`."""


class Bar(NamedTuple):
    name: str
    share: float
    is_clear: bool = True


class PortraitView(View):
    @property
    def model(self) -> str:
        return self.ranked[0]

    @cached_property
    def height(self) -> float:
        """What the rest of the printed page leaves."""
        return min(max(LINE * (SPARE_LINES[self.settings.about.paper] - self.of(SummaryView).lines), LOWEST), HIGHEST)

    @cached_property
    def closeness(self) -> Literal["classes", "density", "means", "ranking"] | None:
        """The first that the record has the tables for. Where some rates are 0, single ones say less than means."""
        means = self.tables.rows(ReliabilityBin, model=self.model)
        if self.task.outputs:
            return "classes" if self.recalls else None
        has_zeros = judges_totals(self.task) and self.tables.rows(DensityCell, model=self.model, observed_start=0)
        if self.model in self.of(PerformanceView).densities and not (means and has_zeros):
            return "density"
        if means[1:]:
            return "means"
        return "ranking" if self.tables.rows(RankingPoint, model=self.model) else None

    @property
    def ends(self) -> tuple[ReliabilityBin, ReliabilityBin]:
        """The groups of rows with the lowest and the highest predictions."""
        bins = self.tables.rows(ReliabilityBin, model=self.model)
        return bins[0], bins[-1]

    @cached_property
    def recalls(self) -> list[Bar]:
        """The commonest classes first."""
        rows = self.tables.rows(ClassMetric, model=self.model, metric="recall") if self.task.outputs else []
        found = {row.label: row.value for row in rows}
        return [Bar(label, found[label]) for label in self.classes if found.get(label, -1) >= 0][: self._most_bars]

    @cached_property
    def _leading(self) -> list[Importance]:
        return [row for row in self.tables.rows(Importance, model=self.model)[: self._most_bars] if row.share > 0]

    @property
    def features(self) -> list[str]:
        return [row.feature for row in self._leading]

    @property
    def drivers(self) -> list[Bar]:
        return [Bar(self.words.name(row.feature), row.share, row.low > 0) for row in self._leading]

    @property
    def _most_bars(self) -> int:
        return min(int(self.height / PITCH), 10)

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.closeness or self.drivers:
            yield "summary", self.drawing("portrait")
