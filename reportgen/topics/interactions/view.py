"""What the section on interactions says and draws."""

from collections.abc import Iterator

from reportgen.views.view import Drawing, View


class InteractionsView(View):
    @property
    def method(self) -> str:
        features = self.record.method["interaction_features"]
        return f"Friedman’s H, not squared, for pairs among the {features:.0f} leading features."

    @property
    def surface_pairs(self) -> list[tuple[str, str]]:
        """The strongest first."""
        pairs = self.tables["surfaces"][["feature", "other"]].to_numpy() if self.tables.has("surfaces") else ()
        return list(dict.fromkeys(map(tuple, pairs)))

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for at, (feature, other) in enumerate(self.surface_pairs, 1):
            yield (
                "interactions" if at == 1 else f"interactions:{at}",
                self.drawing("surfaces", "surfaces", feature, other),
            )
