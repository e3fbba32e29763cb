"""What the section on shapley says and draws."""

from collections.abc import Iterator
from typing import Any

from reportgen.views.view import DISPLAY_LIMITS, Drawing, View


class ShapleyView(View):
    method = (
        "Interventional Shapley values against background rows; exact where the model’s structure or a small "
        "number of features allows, and otherwise sampled."
    )

    @property
    def shapley_sheets(self) -> dict[str, list[Any]]:
        """The panels of each figure of Shapley values: some models side by side, or one model's classes."""
        abreast = DISPLAY_LIMITS.panels if self.shown_classes == [None] else len(self.shown_classes)
        starts = range(0, len(self.panels), abreast) if self.tables.has("shapley_bins") else ()
        return {f"shapley:{at // abreast + 1}" if at else "shapley": self.panels[at : at + abreast] for at in starts}

    @property
    def shapley_features(self) -> list[str]:
        """Those with the largest Shapley values, as many as leave the figure room on its page."""
        if not self.tables.has("shapley_bins"):
            return []
        bins = self.tables.select("shapley_bins", model=self.explained[0], label=self.shown_classes[0])
        by_feature = bins["level"].notna().groupby(bins["feature"], sort=False)
        lines = (by_feature.sum() + 2 * ~by_feature.all()).cumsum()
        return list(lines.index[lines <= DISPLAY_LIMITS.shapley_lines][: DISPLAY_LIMITS.shapley_features])

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for name, panels in self.shapley_sheets.items():
            yield name, self.drawing("summary", panels)
