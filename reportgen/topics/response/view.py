"""What the section on response says and draws."""

from collections.abc import Iterator

from reportgen.topics.effects import EffectsView
from reportgen.views.view import Drawing


class ResponseView(EffectsView):
    @property
    def method(self) -> str:
        if self.task.outputs:
            colours = "are the likeliest classes"
        else:
            colours = (
                "follow the author’s cuts"
                if self.settings.alluvial.cuts
                else "cut the real predictions into equal counts"
            )
        return (
            f"The alluvial plot tries every combination of a few values of the leading features. Its colours {colours}."
        )

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        yield "response", self.drawing("curves")
        if self.tables.has("response_surface"):
            pair = self.tables["response_surface"].iloc[0]
            yield (
                "response_surface",
                self.drawing("..interactions.figures:surfaces", "response_surface", pair["feature"], pair["other"]),
            )
        for model in self.explained:
            yield (
                "alluvial" if model == self.explained[0] else f"alluvial:{model}",
                self.drawing(".alluvial:alluvial", model),
            )
