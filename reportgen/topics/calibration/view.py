"""What the section on calibration says and draws."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from reportgen.formatting import number
from reportgen.topics.calibration.checks import is_fault, is_slight
from reportgen.topics.calibration.tables import IDEAL, CalibrationTerm, LevelBin, ReliabilityBin
from reportgen.topics.level import Level
from reportgen.views.choice import Choice
from reportgen.views.view import DISPLAY_LIMITS, Drawing, View, interval_places


class CalibrationView(View):
    @property
    def level(self) -> Level | None:
        return Level.of(self.task)

    @property
    def terms(self) -> dict[str, str]:
        """Each with its heading."""
        heads = {term: f"{term.capitalize()} (ideally\u00a0{ideal})" for term, ideal in IDEAL.items()}
        if level := self.level:
            heads[level.name] = f"{level.metric.title.capitalize()} (ideally\u00a0{number(level.metric.ideal, 6)})"
        return {term: heads[term] for term in self.tables.rows(CalibrationTerm).distinct("term")}

    @property
    def method(self) -> str:
        if level := self.level:
            slope = " The slope is that of a regression with a log link on the prediction’s logarithm."
            return (
                f"Rows are grouped by prediction, and judged by {level.metric.title}.{slope * ('slope' in self.terms)}"
            )
        return (
            "Rows are grouped by prediction. The slope is that of the outcome on the prediction, and the intercept "
            "is the shift that would make the mean prediction right"
            f"{', both in log-odds' * self.task.predicts_probabilities}."
        )

    @cached_property
    def drawn(self) -> Choice:
        most = DISPLAY_LIMITS.panels if self.task.outputs else DISPLAY_LIMITS.models  # Classes take a row of panels.
        return self.choose("calibration", ReliabilityBin, self.valued, self.evidenced("calibration"), most=most)

    def classes_of(self, model: str) -> list[Any]:
        """Those that are shown for it, or a single None."""
        return self.choose_classes("calibration", self.evidenced("calibration"), model).shown or [None]

    @property
    def slope(self) -> CalibrationTerm | None:
        """The best model's, for the class drawn in which it is furthest from 1 by ratio."""
        slopes = self.tables.rows(CalibrationTerm, model=self.valued[0], term="slope").largest("value")
        slopes[:] = [row for row in slopes if row.label in self.classes_of(row.model)]
        return (slopes[0] if slopes[0].value * slopes[-1].value > 1 else slopes[-1]) if slopes else None

    def is_slight(self, term: CalibrationTerm) -> bool:
        return is_slight(term, self.record)

    def fails_otherwise(self, slope: CalibrationTerm) -> bool:
        """Its model is flagged, though not for this slope."""
        return slope.model in self.flagged_by("miscalibrated") and not is_fault(slope, self.record)

    def is_doubtful(self, slope: CalibrationTerm) -> bool:
        """Large, with an interval that excludes 1, and yet no fault to the check."""
        is_unflagged = not self.is_slight(slope) and not is_fault(slope, self.record)
        return is_unflagged and (slope.low > 1 or slope.high < 1)

    def is_open(self, slope: CalibrationTerm) -> bool:
        """Its interval reaches past a limit."""
        limit = self.settings.limits.calibration_slope
        return not (slope.low >= 1 / limit and slope.high <= limit)

    @property
    def bins_on_target(self) -> int:
        if level := self.level:
            ideal, levels = level.metric.ideal, self.tables.rows(LevelBin, model=self.valued[0])
            return sum(not (ideal < row.low or ideal > row.high) for row in levels)
        bins = self.tables.rows(ReliabilityBin, model=self.valued[0])
        return sum(not (row.predicted < row.low or row.predicted > row.high) for row in bins)

    def places(self, term: str) -> int:
        return interval_places(self.tables.rows(CalibrationTerm, term=term))

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has(ReliabilityBin):
            yield from self.drawings(self.drawn, "reliability")
