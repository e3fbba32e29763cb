"""What the section on calibration says and draws."""

from collections.abc import Iterator

from reportgen.topics.calibration.checks import excess, is_fault
from reportgen.topics.calibration.tables import CalibrationTerm, ReliabilityBin
from reportgen.views.view import Drawing, View, interval_places


class CalibrationView(View):
    @property
    def method(self) -> str:
        return (
            "Rows are grouped by prediction. The slope is that of the outcome on the prediction, and the intercept "
            "is the shift that would make the mean prediction right"
            f"{', both in log-odds' * self.task.predicts_probabilities}."
        )

    @property
    def slope(self) -> CalibrationTerm | None:
        """The best model's, for the class drawn in which it is furthest from 1 by ratio."""
        slopes = self.tables.rows(CalibrationTerm, model=self.ranked[0], term="slope").largest("value")
        slopes[:] = [row for row in slopes if row.label in self.shown_classes]
        return (slopes[0] if slopes[0].value * slopes[-1].value > 1 else slopes[-1]) if slopes else None

    def is_slight(self, term: CalibrationTerm) -> bool:
        return excess(term, self.settings.limits) < 1

    def is_doubtful(self, slope: CalibrationTerm) -> bool:
        """Large, with an interval that excludes 1, and yet no fault to the check."""
        is_unflagged = not self.is_slight(slope) and not is_fault(slope, self.settings.limits)
        return is_unflagged and (slope.low > 1 or slope.high < 1)

    @property
    def bins_on_target(self) -> int:
        bins = self.tables.rows(ReliabilityBin, model=self.ranked[0])
        return sum(not (row.predicted < row.low or row.predicted > row.high) for row in bins)

    def places(self, term: str) -> int:
        return interval_places(self.tables.rows(CalibrationTerm, term=term))

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has(ReliabilityBin):
            yield "calibration", self.drawing("reliability")
