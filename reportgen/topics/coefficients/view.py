"""What the section on the model itself prints."""

import math
from typing import NamedTuple

import numpy as np

from reportgen.formatting import decimals_for, fixed, number, printable, supported_places
from reportgen.record.schema import MISSING, Finding
from reportgen.record.tables import Rows
from reportgen.tasks.transforms import TRANSFORMS
from reportgen.topics.coefficients.tables import BinPoints, Coefficient, LinearModel
from reportgen.topics.coefficients.terms import INTERCEPT
from reportgen.views.choice import Choice
from reportgen.views.view import DISPLAY_LIMITS, View

MOST_LINES = 30


class Line(NamedTuple):
    """A term, with its numbers for one step."""

    name: str
    step: str
    """With its unit. Only a feature's number has one."""
    by_class: list[Coefficient]
    size: float
    """The step, as a number."""


class Ratio(NamedTuple):
    value: float
    low: float
    high: float


class CoefficientsView(View):
    method = (
        "The coefficients are the library’s own, with any scaler undone, and are printed only where they reproduce "
        "the model’s predictions. A missing value counts as whatever the model puts in its place. Standard errors and "
        "intervals are the library’s too, and rest on the training rows."
    )

    @property
    def chosen(self) -> Choice:
        known = {*self.tables.rows(LinearModel).values("model"), *self.tables.rows(BinPoints).values("model")}
        among, row = (
            [model for model in self.ranked if model in known],
            Coefficient if self.tables.has(Coefficient) else BinPoints,
        )
        return self.choose("coefficients", row, among, most=DISPLAY_LIMITS.panels, in_all=0)

    def lines(self, model: str) -> list[Line]:
        """The terms that move the predictions most, in the model's own order, after the intercept."""
        intercept, *terms = self._terms(model)
        leading = sorted(range(len(terms)), key=lambda at: -_reach(terms[at]))[:MOST_LINES]
        return [self._line(each) for each in (intercept, *(terms[at] for at in sorted(leading) if _reach(terms[at])))]

    def strongest(self, model: str) -> Line | None:
        return max(self.lines(model)[1:], key=lambda line: _reach(line.by_class), default=None)

    def has_levels(self, model: str) -> bool:
        return any(line.by_class[0].level for line in self.lines(model))

    def lists_all_levels(self, model: str) -> bool:
        """Whether a level without a line adds nothing. It may be unprinted, or share a term with other levels."""
        terms = (line.by_class[0] for line in self.lines(model))
        is_whole = not (self.unprinted(model)[1] or self.tables.rows(LinearModel).first(model=model).withheld)
        return is_whole and all(term.is_alone for term in terms if term.level)

    def has_own_terms(self, model: str) -> bool:
        """Whether any is more than a feature or the flag of a level."""
        return any(line.by_class[0].feature is None for line in self.lines(model)[1:])

    def entangled(self, model: str) -> list[str]:
        """The features with a line that is not all of their effect."""
        terms = (line.by_class[0] for line in self.lines(model))
        return list(dict.fromkeys(term.feature for term in terms if term.feature and not term.is_alone))

    def flags_missing_numbers(self, model: str) -> bool:
        """Whether a feature has both a slope and a line for its missing values."""
        terms = self.tables.rows(Coefficient, model=model)
        sloped = {term.feature for term in terms if term.level is None and term.coefficient}
        return any(
            line.by_class[0].level == MISSING and line.by_class[0].feature in sloped for line in self.lines(model)
        )

    def ties(self, model: str) -> list[Finding]:
        """The formulas among its features, of which none can change while the others are held."""
        used = {term.feature for term in self.tables.rows(Coefficient, model=model) if term.coefficient}
        return [found for found in self.findings("linear-identity") if used >= {*found.features}]

    def unprinted(self, model: str) -> tuple[int, int]:
        """How many terms are 0, and how many others find no room."""
        terms = self._terms(model)[1:]
        used = sum(map(bool, map(_reach, terms)))
        return len(terms) - used, max(used - MOST_LINES, 0)

    def _terms(self, model: str) -> list[list[Coefficient]]:
        by_class = (self.tables.rows(Coefficient, model=model, label=label) for label in self.shown_classes)
        return [list(each) for each in zip(*by_class, strict=True)]

    def _line(self, by_class: list[Coefficient]) -> Line:
        term = by_class[0]
        if term.feature is None or term.level is not None:
            name = printable(term.term) if term.feature is None else f"{self.words.name(term.feature)} = {term.level}"
            return Line(printable(name), "", by_class, 1.0)
        size = term.step
        is_date = self.kinds[term.feature] == "date"
        step = f"{number(size)} days" if is_date else self.words.in_unit(term.feature, number(size))
        return Line(self.words.name(term.feature), step, by_class, size)

    def ratio_name(self, model: str) -> str | None:
        """What the exponential of a coefficient is called, where it has a meaning."""
        link = self.tables.rows(LinearModel).first(model=model).link
        if self.task.transform:
            return "Factor" if link == "identity" and self.task.transform in ("log", "log10") else None
        return {"logit": "Odds ratio", "log": "Rate ratio" if self.settings.exposure else "Factor"}.get(link)

    def ratio(self, line: Line) -> Ratio | None:
        """None for the intercept, and for such terms as a spline's, whose unit lies far outside the data."""
        term = line.by_class[0]
        with np.errstate(over="ignore"):
            ends = TRANSFORMS[self.task.transform or "log"].inverse(
                line.size * np.array([term.coefficient, term.low, term.high])
            )
        return Ratio(*ends.tolist()) if term.term != INTERCEPT and 1e-3 < ends[0] < 1e3 else None

    def ratio_places(self, ratio: Ratio) -> int:
        if math.isfinite(ratio.low):
            return max(supported_places(*ratio), decimals_for(ratio.low, 2))
        return max(decimals_for(ratio.value, 3), min(decimals_for(ratio.value - 1, 1), 5), 0)

    def stated(self, line: Line, value: float) -> str:
        """A coefficient for the line's step. The largest sets the places, since a base class has only zeros."""
        largest = max(abs(term.coefficient) for term in line.by_class)
        return fixed(value * line.size, max(decimals_for(largest * line.size, 3), 0))

    def card(self, model: str) -> dict[str | None, Rows[BinPoints]]:
        """By characteristic, from that whose points differ most."""
        rows = self.tables.rows(BinPoints, model=model)
        found = {name: Rows(row for row in rows if row.feature == name) for name in rows.distinct("feature")}
        return dict(sorted(found.items(), key=lambda each: (each[0] is None, -self.swing(each[1]))))

    def swing(self, bins: Rows[BinPoints]) -> float:
        """Between the bins that test rows are in."""
        return float(np.ptp([row.points for row in bins if row.share != 0]))

    def point_places(self, model: str) -> int:
        rows = self.tables.rows(BinPoints, model=model)
        are_whole = all(row.points % 1 == 0 for row in rows)
        return 0 if are_whole else max(decimals_for(max(map(self.swing, self.card(model).values())), 3), 0)


def _reach(by_class: list[Coefficient]) -> float:
    return max(abs(term.coefficient) * (term.spread or 1e-12) for term in by_class)
