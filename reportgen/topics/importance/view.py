"""What the section on importance says and draws."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from reportgen.formatting import places, supported_places
from reportgen.record.tables import Rows
from reportgen.topics.importance.tables import BaseLosses, GroupImportance, GroupMember, Importance, LeadingFeature
from reportgen.views.choice import Choice
from reportgen.views.view import DISPLAY_LIMITS, Drawing, View

MOST_LEADERS, MOST_LISTED = 3, 8
FAR_OFF = 8
"""In lengths of the first model's longest bar."""


class Listed(NamedTuple):
    """A row of the appendix, with the decimal places of its numbers."""

    row: Importance
    loss_places: int
    rise_places: int
    own_places: int
    own_rank: int | None


class ImportanceView(View):
    method = (
        "One feature is shuffled among the rows and the loss measured again, with no refit. The interval "
        "allows for both the shuffle and the choice of rows."
    )

    @cached_property
    def rows(self) -> Rows[Importance]:
        """The best model's, by rank."""
        return self.tables.rows(Importance, model=self.explained[0])

    @property
    def losses(self) -> BaseLosses:
        return self.tables.rows(BaseLosses).first(model=self.explained[0])

    @property
    def places(self) -> int:
        """Enough to show both the loss and its largest rise."""
        return max(places([self.rows[0].loss]), places([self.rows[0].difference], 1))

    @property
    def clear(self) -> list[str]:
        return [row.feature for row in self.rows if row.low > 0]

    def leaders(self, model: str) -> list[str]:
        """Its most important feature, with any that cannot be told from it. Empty if that one may be chance."""
        rows = self.tables.rows(Importance, model=model)[:MOST_LEADERS]
        return [row.feature for row in rows if rows[0].low > 0 and row.low > 0 and row.difference >= rows[0].low]

    @property
    def alike(self) -> list[str]:
        """The other models with the same leaders as the best."""
        leaders = self.leaders(self.explained[0])
        return [model for model in self.explained[1:] if leaders and self.leaders(model) == leaders]

    @cached_property
    def compared(self) -> Choice:
        return self.choose("importance", Importance, self.explained, self.evidenced("importance"))

    @cached_property
    def compared_by_group(self) -> Choice:
        return self.choose("group_importance", GroupImportance, self.explained, self.evidenced("importance"))

    @cached_property
    def tabulated(self) -> Choice:
        return self.choose("importance", Importance, self.explained, in_all=0, most=DISPLAY_LIMITS.panels)

    @cached_property
    def far_off(self) -> list[str]:
        """The models whose loss would shrink the first one's bars to slivers, were they to share its axis."""
        intact, reach = self.losses.intact, self.rows[0].most
        others = self.tables.rows(BaseLosses) if self.clear else []
        return [row.model for row in others if abs(row.intact - intact) > FAR_OFF * reach]

    @property
    def opaque(self) -> list[str]:
        return [model for model in self.ranked if model not in self.explained]

    @cached_property
    def leading(self) -> list[str]:
        return self.tables.rows(LeadingFeature).values("feature")

    @property
    def drawn(self) -> list[str]:
        return self.leading[: DISPLAY_LIMITS.importance_features]

    @property
    def leading_group(self) -> GroupImportance | None:
        return self.tables.rows(GroupImportance, model=self.explained[0]).largest("difference").one()

    def members(self, group: str) -> list[str]:
        """Most important first. Empty for a group of the user's, which goes by its name."""
        rows, ranks = self.tables.rows(GroupMember, group=group), {name: at for at, name in enumerate(self.leading)}
        names = [] if rows[0].source == "user" else rows.values("feature")
        return sorted(names, key=lambda name: ranks.get(name, len(ranks)))

    def listed(self, model: str) -> Iterator[Listed]:
        rows = self.tables.rows(Importance, model=model)
        first, own_places = rows[0], places(rows.values("own"))
        rise_places = min(supported_places(first.difference, first.low, first.high) + 1, places([first.difference]))
        ranks = {row: rank for rank, row in enumerate(rows.largest("own", absolute=True), 1)}
        for row in rows[:MOST_LISTED]:
            if row.difference or row is first:
                yield Listed(row, min(rise_places, places([row.loss], 4)), rise_places, own_places, ranks.get(row))

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        yield from self.drawings(self.compared, "by_feature")
        if self.tables.has(GroupImportance):
            yield from self.drawings(self.compared_by_group, "by_group")
