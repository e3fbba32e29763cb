"""What the section on profiles says and draws."""

from collections.abc import Iterator
from functools import cached_property

from reportgen.record.schema import DETAILED
from reportgen.views.view import Drawing, View

PER_SHEET = 12


class ProfilesView(View):
    @property
    def method(self) -> str:
        return (
            "Partial dependence follows Friedman. Accumulated local effects follow Apley and Zhu, on up to "
            f"{self.settings.ale_intervals} intervals of equal count, centred on the mean prediction."
            if self.explained
            else "Rows are grouped by each feature, into equal counts or by level."
        )

    @cached_property
    def inert_features(self) -> list[str]:
        """The profiled features that move no prediction of any model, and so need no panel."""
        if not self.tables.has("profile_shapes"):
            return []
        shapes = self.tables["profile_shapes"]
        moves = (shapes["size"] + shapes["divergence"] > 0).groupby(shapes["feature"], sort=False).any()
        return list(moves.index[~moves])

    @cached_property
    def heterogeneous_ice(self) -> list[str]:
        """Those for which single rows' curves in the best model differ from their mean, as an additive one's do not."""
        if not self.tables.has("profile_shapes"):
            return []
        shapes = self.tables.select("profile_shapes", model=self.explained[0])
        return list(shapes.loc[shapes["divergence"] > 1e-6 * shapes["spread"], "feature"].unique())

    @property
    def profile_sheets(self) -> dict[str, list[str]]:
        """The features of each figure of small multiples: first the leading ones, then the rest for the appendix."""
        source = "profiles" if self.tables.has("curve_bands") else "observed"
        every = list(self.tables[source]["feature"].unique()[:DETAILED]) if self.tables.has(source) else []
        first = list(self.tables["curve_bands"]["feature"].unique()) if source == "profiles" else every[:PER_SHEET]
        rest = [feature for feature in every if feature not in [*first, *self.inert_features]]
        sheets = {f"profiles:{at // PER_SHEET + 2}": rest[at : at + PER_SHEET] for at in range(0, len(rest), PER_SHEET)}
        return {"profiles": first, **sheets} if first else {}

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        sheets = self.profile_sheets
        if self.tables.has("profiles"):
            yield from ((f"profile:{name}", self.drawing("three_views", name)) for name in sheets["profiles"])
        for name, features in sheets.items():
            yield name, self.drawing("sheet", features)
