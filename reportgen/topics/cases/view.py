"""What the section on single predictions says and draws."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from reportgen.formatting import count, places
from reportgen.record.schema import OTHERS
from reportgen.record.tables import R, Rows
from reportgen.topics.cases import tables
from reportgen.topics.cases.reasons import Stated, reasons_of
from reportgen.topics.coefficients.tables import LostPoints
from reportgen.topics.effects import EffectsView
from reportgen.topics.interactions.view import InteractionsView
from reportgen.views.choice import Choice
from reportgen.views.view import DISPLAY_LIMITS, Drawing

MOST_STEPS = 6
CaseName = int | str


class Bar(NamedTuple):
    """A row of a waterfall. One that is not the step of some `features` has a `name`."""

    start: float
    end: float
    name: str = ""
    features: tuple[str, ...] = ()


class Explanation(NamedTuple):
    own: tables.Case
    top: tables.CaseShapley
    features: list[str]


class CasesView(EffectsView):
    method = (
        "Break-down follows Gosiewska and Biecek. The local linear model is a sparse weighted regression on "
        "altered copies of the case, after Ribeiro’s LIME."
    )

    @cached_property
    def cases(self) -> list[CaseName]:
        return self.tables.rows(tables.Case).distinct("case")

    @property
    def worst_asked_for(self) -> list[str]:
        return [asked for asked in self.settings.cases if isinstance(asked, str) and asked.startswith("worst:")]

    def waterfalls(self, case: CaseName) -> Choice:
        name = "cases" if case == self.cases[0] else f"cases:{case}"
        return self.choose(name, tables.BreakDownStep, self.explained, most=DISPLAY_LIMITS.waterfalls)

    @cached_property
    def on_curves(self) -> Choice:
        return self.choose("what_if", tables.WhatIfPoint, self.explained, most=DISPLAY_LIMITS.panels, in_all=0)

    def places(self, model: str) -> int:
        alike = next(models for models in self.scales if model in models)
        predictions = [row.prediction for row in self.tables.rows(tables.Case) if row.model in alike]
        return max(places(predictions), 2 if self.task.transform else 0)

    def class_of(self, case: CaseName) -> str | None:
        """The class whose probability is explained for a case: the one that the best model gives it."""
        return self.likeliest(case, self.best)

    def likeliest(self, case: CaseName, model: str) -> str | None:
        return max(self.tables.rows(tables.Case, model=model, case=case), key=lambda row: row.prediction).label

    def _rows(self, row: type[R], case: CaseName, model: str | None = None) -> Rows[R]:
        return self.tables.rows(row, case=case, model=model, label=self.class_of(case))

    def explanation(self, case: CaseName, model: str) -> Explanation:
        shapley = self._rows(tables.CaseShapley, case, model).largest("contribution", absolute=True)
        first = self._rows(tables.BreakDownStep, case, model).values("feature")[:MOST_STEPS]
        top = next(row for row in shapley if row.feature != OTHERS)
        return Explanation(self._rows(tables.Case, case, model)[0], top, first)

    @cached_property
    def reasons(self) -> dict[str, dict[CaseName, list[Stated]]]:
        """Those of the best model and of each scorecard, unless none of its cases has any."""
        models = dict.fromkeys([self.best, *self.tables.rows(LostPoints).distinct("model")])
        found = {model: {case: reasons_of(self, model, case) for case in self.cases} for model in models}
        return {model: by_case for model, by_case in found.items() if any(by_case.values())}

    def waterfall(
        self, table: type[tables.BreakDownStep | tables.InteractionStep], case: CaseName, model: str
    ) -> list[Bar]:
        """The mean, the first steps, the remaining ones together, and the prediction."""
        steps = self._rows(table, case, model)
        start, end = steps[0].cumulative - steps[0].contribution, steps[-1].cumulative
        # The minor features act as one step, which joins the remaining ones wherever it came.
        named = [step for step in steps if OTHERS not in _features(step)]
        kept = min(max((at for at, step in enumerate(named, 1) if step.contribution), default=1), MOST_STEPS)
        shown = named if len(steps) <= kept + 1 else named[:kept]
        bars = [Bar(start, start, f"{self.words.mean} prediction")]
        for step in shown:
            bars.append(Bar(bars[-1].end, bars[-1].end + step.contribution, features=_features(step)))
        if left := len(steps) - len(shown):
            can_count = table is tables.BreakDownStep and len(named) == len(steps)
            bars.append(Bar(bars[-1].end, end, count(left, "other feature") if can_count else "all other features"))
        return [*bars, Bar(end, end, "prediction")]

    def attributions(self, bars: list[Bar], case: CaseName, model: str) -> list[list[float]]:
        """For each step of a waterfall, its contribution by break-down, by Shapley value and by the surrogate."""
        found, named = [], {name for bar in bars for name in bar.features}
        for table in (tables.BreakDownStep, tables.CaseShapley, tables.SurrogateTerm):
            rows = self._rows(table, case, model)
            values = dict(zip(rows.values("feature"), rows.values("contribution"), strict=True))
            rest = math.fsum(value for name, value in values.items() if name not in named)
            found.append([values[bar.features[0]] if bar.features else rest for bar in bars[1:-1]])
        found[-1] = [value or math.nan for value in found[-1]]  # The sparse fit says nothing of what it left out.
        return found

    def joint_steps(self, case: CaseName) -> Rows[tables.InteractionStep]:
        """Those of two features that the best models' waterfalls have room for."""
        additive, steps = self.of(InteractionsView).additive, self._rows(tables.InteractionStep, case)
        # A link can make two effects that merely add look like one.
        linked = [model for model in additive if self.of(InteractionsView).link(model)]
        models = [model for model in self.waterfalls(case).shown if model not in linked]
        drawn = (step for step in steps if step.model in models and step.step <= MOST_STEPS)
        return Rows(step for step in drawn if step.other is not None and OTHERS not in _features(step))

    @property
    def first_joint_steps(self) -> list[tables.InteractionStep]:
        return [min(steps, key=lambda step: step.step) for steps in map(self.joint_steps, self.cases) if steps]

    @property
    def widest(self) -> tables.Oscillation | None:
        rows = self.tables.rows(tables.Oscillation, model=self.best, label=self.shown_classes[0]).largest("oscillation")
        drawn = (row for row in rows if row.case in self.cases[: DISPLAY_LIMITS.cases] and row.feature in self.kinds)
        return next((row for row in drawn if row.oscillation > 0), None)

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for case in self.cases:
            yield from self.drawings(self.waterfalls(case), "attributions", case)
            if models := self.joint_steps(case).distinct("model"):
                yield f"break_down_interactions:{case}", self.drawing("with_interactions", case, models)
        if self.tables.has(tables.WhatIfPoint):
            yield from self.drawings(self.on_curves, "what_if", self.cases[: DISPLAY_LIMITS.cases])
            if self.tables.has(tables.WhatIfQuantile):
                yield "oscillations", self.drawing("on_quantiles", self.cases[: DISPLAY_LIMITS.panels])


def _features(step: tables.BreakDownStep | tables.InteractionStep) -> tuple[str, ...]:
    other = getattr(step, "other", None)
    return (step.feature,) if other is None else (step.feature, other)
