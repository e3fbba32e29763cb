"""What the section on Shapley values says and draws."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from reportgen.record.schema import OTHERS, POOLED
from reportgen.record.tables import Rows
from reportgen.topics.effects import EffectsView
from reportgen.topics.shapley.tables import MeanShapley, ShapleyAgreement, ShapleyBin
from reportgen.views.choice import Choice
from reportgen.views.view import DISPLAY_LIMITS, Drawing


class Line(NamedTuple):
    """A row of the figure: one level of a feature, or with no level all its bins of numbers."""

    feature: str
    level: str | None

    @property
    def span(self) -> int:
        return 2 if self.level is None else 1


class Extremes(NamedTuple):
    most: ShapleyBin
    least: ShapleyBin
    has_pooled_levels: bool


class ShapleyView(EffectsView):
    method = (
        "Interventional Shapley values against background rows; exact where the model’s structure or a small "
        "number of features allows, and otherwise sampled."
    )

    @property
    def largest(self) -> MeanShapley:
        rows = self.tables.rows(MeanShapley, model=self.best).largest("mean_absolute")
        return next(row for row in rows if row.feature != OTHERS)

    @property
    def disagreement(self) -> ShapleyAgreement | None:
        """The largest, between the two best models."""
        rows = self.tables.rows(ShapleyAgreement).largest("gap")
        return next((row for row in rows if {row.model, row.other} == set(self.explained[:2]) and row.gap > 0), None)

    @cached_property
    def drawn(self) -> Choice:
        """A figure has some models side by side, or one model's classes."""
        among = self.explained if self.tables.has(ShapleyBin) else []
        return self.choose("shapley", ShapleyBin, among, most=1 if self.task.outputs else DISPLAY_LIMITS.panels)

    @cached_property
    def lines(self) -> list[Line]:
        """Of the features with the largest values, as many as leave the figure room on its page."""
        every = dict.fromkeys(Line(row.feature, row.level) for row in self.tables.rows(ShapleyBin, model=self.best))
        heights = Counter(line.feature for line in every for _ in range(line.span))
        fitting = sum(total <= DISPLAY_LIMITS.shapley_lines for total in accumulate(heights.values()))
        features = list(heights)[: min(fitting, DISPLAY_LIMITS.shapley_features)]
        return [line for line in every if line.feature in features]

    @cached_property
    def features(self) -> list[str]:
        return list(dict.fromkeys(line.feature for line in self.lines))

    def extremes(self, model: str) -> Extremes | None:
        """The named bins of the largest feature drawn, if they differ."""
        sizes = self.tables.rows(MeanShapley, model=model).largest("mean_absolute")
        top = next(row for row in sizes if row.feature in self.features and row.label in self.shown_classes)
        bins = self.tables.rows(ShapleyBin, model=model, feature=top.feature, label=top.label)
        named = Rows(row for row in bins if row.level != POOLED).largest("mean")
        if named and named[0].mean > named[-1].mean:
            return Extremes(named[0], named[-1], POOLED in bins.values("level"))
        return None

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        return self.drawings(self.drawn, "summary")
