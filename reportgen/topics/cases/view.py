"""What the section on cases says and draws."""

from collections.abc import Iterator
from typing import Any

from reportgen.record.schema import OTHERS
from reportgen.record.tables import select
from reportgen.topics.effects import EffectsView
from reportgen.views.view import DISPLAY_LIMITS, Drawing

MOST_STEPS = 6


class CasesView(EffectsView):
    method = (
        "Break-down follows Gosiewska and Biecek. The local linear model is a sparse weighted regression on "
        "altered copies of the case, after Ribeiro’s LIME."
    )

    def class_of(self, case: Any) -> Any:
        """The class whose probability is explained for a case: the one that the best model gives it."""
        rows = self.tables.select("cases", model=self.explained[0], case=case)
        return rows["label"].iloc[rows["prediction"].argmax()] if "label" in rows else None

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        cases = list(self.tables["cases"]["case"].unique())
        best, next_best = (self.explained[at : at + DISPLAY_LIMITS.waterfalls] for at in (0, DISPLAY_LIMITS.waterfalls))
        paired = self.tables["break_down_interactions"]
        paired = paired[(paired["feature"] != OTHERS) & (paired["other"] != OTHERS)]
        paired = paired[paired["other"].notna() & (paired["step"] <= MOST_STEPS) & paired["model"].isin(best)]
        for case in cases:
            yield "cases" if case == cases[0] else f"cases:{case}", self.drawing("attributions", case, best)
            if next_best:
                yield f"more_cases:{case}", self.drawing("attributions", case, next_best)
            if len(models := select(paired, case=case)["model"].unique()):
                yield f"break_down_interactions:{case}", self.drawing("with_interactions", case, list(models))
        if self.tables.has("what_if"):
            yield "what_if", self.drawing(".what_if_figures:what_if", cases[: DISPLAY_LIMITS.cases])
            if self.tables.has("what_if_quantiles"):
                yield "oscillations", self.drawing(".what_if_figures:on_quantiles", cases[: DISPLAY_LIMITS.panels])
