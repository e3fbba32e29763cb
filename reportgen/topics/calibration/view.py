"""What the section on calibration says and draws."""

from collections.abc import Iterator

from reportgen.views.view import Drawing, View


class CalibrationView(View):
    @property
    def method(self) -> str:
        return (
            "Rows are grouped by prediction. The slope is that of the outcome on the prediction, and the intercept "
            "is the shift that would make the mean prediction right"
            f"{', both in log-odds' * self.task.predicts_probabilities}."
        )

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has("reliability"):
            yield "calibration", self.drawing("reliability")
