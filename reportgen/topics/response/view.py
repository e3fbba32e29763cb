"""What the section on the typical row says and draws."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from reportgen.formatting import places
from reportgen.record.tables import Rows
from reportgen.topics.effects import EffectsView, Swing, swing_of
from reportgen.topics.interactions.view import DRAW_SURFACE, Surface, surface_of
from reportgen.topics.response.tables import Flow, FlowBin, FlowRange, FlowShare, FlowValue, ResponseCell, ResponsePoint
from reportgen.views.choice import Choice
from reportgen.views.view import Drawing


class Passage(NamedTuple):
    """The value through which most of one bin's flows pass."""

    bin: FlowBin
    at: FlowValue
    share: float


class ResponseView(EffectsView):
    @property
    def method(self) -> str:
        plot = "The alluvial plot tries every combination of a few values of the leading features. Its colours"
        if self.task.outputs:
            return f"{plot} are the likeliest classes."
        if self.settings.alluvial.cuts:
            return f"{plot} follow the author’s cuts."
        return f"{plot} cut the real predictions into equal counts."

    @property
    def axes(self) -> list[str]:
        return self.tables.rows(FlowValue).distinct("feature")

    def range(self, series: str) -> FlowRange:
        return self.tables.rows(FlowRange).first(model=self.best, series=series, label=self.shown_classes[0])

    @property
    def places(self) -> int:
        real = self.range("predictions")
        return places([real.maximum - real.minimum])

    def bins(self, model: str) -> Rows[FlowBin]:
        owner = None if model in self.valued else model
        return Rows(row for row in self.tables.rows(FlowBin) if row.model == owner)

    def passage(self, model: str) -> Passage | None:
        """Of the highest bin, or the commonest class. None if all the flows are in one bin."""
        reached = self.tables.rows(Flow, model=model).distinct("bin")
        bins, values = self.bins(model), self.tables.rows(FlowValue)
        wanted = bins.first(name=self.shown_classes[0]).bin if self.task.outputs else max(reached)
        shares = self.tables.rows(FlowShare, model=model, bin=wanted if wanted in reached else reached[0])
        # A value of a feature with few values carries a large share by chance, so shares are weighed against that.
        top = max(shares, key=lambda row: row.share * len(values.where(feature=row.feature)))
        at = values.first(feature=top.feature, position=top.position)
        return Passage(bins.first(bin=top.bin), at, top.share) if reached[1:] else None

    @cached_property
    def widest(self) -> Swing | None:
        points = self.tables.rows(ResponsePoint, model=self.best, label=self.shown_classes[0])
        swings = (swing_of(points.where(feature=name)) for name in points.distinct("feature"))
        return max((each for each in swings if each.size > 0), key=lambda each: each.size, default=None)

    @cached_property
    def surface(self) -> Surface | None:
        cells = self.tables.rows(ResponseCell, model=self.best, label=self.shown_classes[0])
        return surface_of(cells) if cells else None

    @cached_property
    def on_curves(self) -> Choice:
        return self.choose("response", ResponsePoint, self.explained)

    @cached_property
    def in_flows(self) -> Choice:
        return self.choose("alluvial", Flow, self.explained, most=1, in_all=0, also=self.explained[:2])

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        yield from self.drawings(self.on_curves, "curves")
        for pair in self.tables[ResponseCell][["feature", "other"]][:1].to_numpy():
            yield "response_surface", self.drawing(DRAW_SURFACE, ResponseCell, *pair, [self.best])
        for model in self.explained:
            yield "alluvial" if model == self.best else f"alluvial:{model}", self.drawing("alluvial", model)
