"""What the section on comparison says and draws."""

from collections.abc import Iterator

from reportgen.views.view import Drawing, View


class ComparisonView(View):
    @property
    def method(self) -> str:
        return (
            "Differences are paired, from the same resamples. The verdict divides its 5% among all pairs of models."
            if self.ranked[1:]
            else ""
        )

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        yield "comparison", self.drawing("residuals")
