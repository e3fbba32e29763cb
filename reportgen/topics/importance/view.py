"""What the section on importance says and draws."""

from collections.abc import Iterator

from reportgen.views.view import Drawing, View


class ImportanceView(View):
    method = (
        "One feature is shuffled among the rows and the loss measured again, with no refit. The interval "
        "allows for both the shuffle and the choice of rows."
    )

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        yield "importance", self.drawing("by_feature")
        if self.tables.has("group_importance"):
            yield "group_importance", self.drawing("by_group")
