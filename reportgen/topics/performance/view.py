"""What the section on performance says and draws."""

from collections.abc import Iterator

from reportgen.views.view import Drawing, View


class PerformanceView(View):
    @property
    def method(self) -> str:
        together = ", keeping those of one id together," if self.settings.id else ""
        wilson = (
            "; a share between 0 and 1 gets Wilson’s interval on the same variance" if self.task.has_classes else ""
        )
        return (
            f"Every test row is scored. An interval resamples the rows{together} "
            f"{self.record.method['resamples']:,.0f} times (a studentised bootstrap){wilson}. Intervals cover the "
            f"choice of test rows, not of training rows. The constant is {self.task.words.constant}."
        )

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has("ranking_curves"):
            yield "performance", self.drawing("ranking_curves")
