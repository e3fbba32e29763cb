"""What the section on dependence says and draws."""

from collections.abc import Iterator

from reportgen.views.view import Drawing, View


class DependenceView(View):
    method = (
        "Association is Spearman’s correlation between numbers, Cramér’s V between categories, and the "
        "correlation ratio between the two kinds."
    )

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if len(self.tables["association_order"]) > 1 and self.tables.has("associations"):
            yield "dependence", self.drawing("matrix")
