"""What the section on groups says and draws."""

from collections.abc import Iterator

from reportgen.views.view import Drawing, View


class GroupsView(View):
    method = "Each group is measured on its own rows, and compared with the others."

    def group_class(self, metric: str) -> str | None:
        """The class whose rate is shown by group: the favourable or positive one, or else the most unevenly given."""
        labels = list(self.tables.select("groups", metric=metric)["label"].dropna())
        if labels and self.record.task.outputs:
            gaps = self.tables.select("group_gaps", model=self.ranked[0], metric="selection_rate")
            labels += list(gaps.sort_values("difference", kind="stable")["label"])
        return labels[-1] if labels else None

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for at, column in enumerate(self.tables["groups"]["group"].unique()):
            yield f"groups:{column}" if at else "groups", self.drawing("compare", column)
