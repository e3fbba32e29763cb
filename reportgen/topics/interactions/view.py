"""What the section on interactions says and draws."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from reportgen.formatting import places
from reportgen.record.tables import Rows
from reportgen.topics.effects import EffectsView
from reportgen.topics.interactions.tables import Interaction, SurfaceCell
from reportgen.topics.profiles.view import ProfilesView
from reportgen.topics.wording import grouped
from reportgen.views.choice import Choice, deal
from reportgen.views.units import Changes
from reportgen.views.view import DISPLAY_LIMITS, Drawing

LISTED_PAIRS = 5
DRAW_SURFACE = "reportgen.drawing.surface:surface"


class Surface(NamedTuple):
    features: tuple[str, str]
    peak: SurfaceCell | None  # None if the cells that hold data are all alike.
    has_empty_cells: bool
    has_numbers: bool


def surface_of(cells: Rows[Any]) -> Surface:
    seen, first = cells.where(empty=False).largest("prediction"), cells[0]
    peak = seen[0] if seen and seen[0].prediction > seen[-1].prediction else None
    has_numbers = math.isfinite(first.value) or math.isfinite(first.other_value)
    return Surface((first.feature, first.other), peak, any(cells.values("empty")), has_numbers)


class InteractionsView(EffectsView):
    @property
    def method(self) -> str:
        features = self.record.method["interaction_features"]
        linked = ", on the scale of the model’s link" * any(map(self.link, self.explained))
        return f"Friedman’s H, not squared, for pairs among the {features:.0f} leading features{linked}."

    @property
    def strongest(self) -> Interaction | None:
        return next((row for row in self.tables.rows(Interaction) if row.link_size > 0), None)

    def places(self, model: str) -> int:
        return places(self.tables.rows(Interaction, model=model).values("link_size"), 3 if self.task.transform else 2)

    def link(self, model: str) -> str | None:
        return self.tables.rows(Interaction).first(model=model).link

    def unit(self, model: str) -> Changes:
        """Of its interactions' sizes."""
        return Changes() if self.link(model) else self.words.change

    @cached_property
    def additive(self) -> list[str]:
        rows = self.tables.rows(Interaction)
        return [model for model in self.explained if set(rows.where(model=model).values("link_size")) == {0}]

    @property
    def additive_by_link(self) -> dict[str | None, list[str]]:
        return grouped((self.link(model), model) for model in self.additive)

    @property
    def heads(self) -> list[str]:
        return [f"{model}, in {link}" if (link := self.link(model)) else model for model in self.tabulated.shown]

    @cached_property
    def tabulated(self) -> Choice:
        among = [model for model in self.explained if model not in self.additive]
        named = [self.strongest.model] if self.strongest else []
        return self.choose("interactions", Interaction, among, also=named)

    @cached_property
    def drawn(self) -> Choice:
        """Each scale takes a row of panels, so only those of the best model and of the first that interacts do."""
        needed = [self.best, *self.tabulated.shown[:1]]
        most = 1 if self.task.outputs else DISPLAY_LIMITS.panels
        rows = (
            sorted(each, key=lambda model: model not in needed)[:most] for each in self.scales if {*each} & {*needed}
        )
        shown = [model for row in rows for model in row]
        return Choice(*deal("interactions", self.explained, len(shown), shown), SurfaceCell.__table__)

    @property
    def listed(self) -> list[list[Interaction]]:
        """Each of the strongest pairs in each listed model, for the class in which it is strongest."""
        rows = self.tables.rows(Interaction)
        pairs = list(dict.fromkeys((row.feature, row.other) for row in rows if row.link_size > 0))[:LISTED_PAIRS]
        by_pair = (rows.where(feature=feature, other=other) for feature, other in pairs)
        return [[own.first(model=model, label=own[0].label) for model in self.tabulated.shown] for own in by_pair]

    @cached_property
    def pairs(self) -> dict[str, tuple[str, str]]:
        """The features of each figure, the strongest first."""
        pairs = dict.fromkeys(map(tuple, self.tables[SurfaceCell][["feature", "other"]].to_numpy()))
        return {f"interactions:{at + 1}" if at else "interactions": pair for at, pair in enumerate(pairs)}

    @property
    def in_body(self) -> list[str]:
        """The figures of the pairs that were asked for, or else the first unless neither of its features matters."""
        inert, keys = set(self.of(ProfilesView).inert_features), list(self.pairs)
        return keys if self.settings.pairs else [key for key in keys[:1] if not inert.issuperset(self.pairs[key])]

    @property
    def in_appendix(self) -> list[str]:
        rows, others = self.tables.rows(Interaction), [] if self.settings.pairs else list(self.pairs.items())[1:]
        return [key for key, (feature, other) in others if rows.first(feature=feature, other=other).link_size > 0]

    def surface(self, key: str) -> Surface:
        (feature, other), label = self.pairs[key], self.shown_classes[0]
        return surface_of(self.tables.rows(SurfaceCell, model=self.best, feature=feature, other=other, label=label))

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for key, pair in self.pairs.items():
            yield key, self.drawing(DRAW_SURFACE, SurfaceCell, *pair, self.drawn.shown)
