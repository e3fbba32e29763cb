"""What counts most against each real row, as a notice of refusal must say it."""

from typing import NamedTuple

from reportgen.formatting import fixed, number, printable
from reportgen.topics.cases.tables import CaseValue, Reason
from reportgen.topics.coefficients.tables import LostPoints
from reportgen.topics.coefficients.view import CoefficientsView
from reportgen.views.view import View

MOST_REASONS = 4


class Stated(NamedTuple):
    feature: str
    value: str
    amount: str


def reasons_of(view: View, model: str, case: int | str) -> list[Stated]:
    """A scorecard's are the points that the row loses against each best bin. Any other model's are Shapley values."""
    if lost := view.tables.rows(LostPoints, model=model, case=case).largest("lost"):
        places = view.of(CoefficientsView).point_places(model)
        stated = (Stated(row.feature, printable(row.bin), fixed(row.lost, places)) for row in lost if row.lost)
        return list(stated)[:MOST_REASONS]

    def value_of(feature: str) -> str:
        own = view.tables.rows(CaseValue).first(case=case, feature=feature)
        return view.words.setting(feature, own.value, own.level)

    rows = view.tables.rows(Reason, model=model, case=case)
    return [Stated(row.feature, value_of(row.feature), number(row.against, 2)) for row in rows]
