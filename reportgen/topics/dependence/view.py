"""What the section on dependence says and draws."""

from collections.abc import Iterator
from functools import cached_property

from reportgen.formatting import number
from reportgen.record.tables import Rows
from reportgen.topics.dependence.compute import MODERATE
from reportgen.topics.dependence.tables import Association, AssociationOrder, ClusterMember, Ordering
from reportgen.views.view import DISPLAY_LIMITS, Drawing, View

NOTABLY_BROKEN = 0.05


class DependenceView(View):
    method = (
        "Association is Spearman’s correlation between numbers, Cramér’s V between categories, and the "
        "correlation ratio between the two kinds."
    )

    @property
    def clusters(self) -> list[list[str]]:
        members = self.tables.rows(ClusterMember)
        return [members.where(cluster=each).values("feature") for each in members.distinct("cluster")]

    @cached_property
    def closest(self) -> Association | None:
        return self.tables.rows(Association).largest("association", absolute=True).one()

    def places(self, pair: Association) -> int:
        """One more where an association would round to the limit."""
        return 3 if number(abs(pair.association), 2) == number(self.settings.limits.correlation) else 2

    @property
    def orderings(self) -> Rows[Ordering]:
        return Rows(row for row in self.tables.rows(Ordering).largest("broken") if row.broken >= NOTABLY_BROKEN)

    @property
    def drawn(self) -> list[str]:
        return self.tables.rows(AssociationOrder).values("feature")

    @property
    def is_large(self) -> bool:
        return len(self.drawn) > DISPLAY_LIMITS.numbered_features

    @property
    def shows_matrix(self) -> bool:
        """A large matrix of faint associations would be blank."""
        return self.closest is not None and (abs(self.closest.association) >= MODERATE or not self.is_large)

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.drawn[1:] and self.closest:
            yield "dependence", self.drawing("matrix")
