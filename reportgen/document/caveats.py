"""Which findings weaken a figure. Each is told once, and the figure carries a mark that links to it."""

from collections.abc import Sequence
from typing import NamedTuple

from reportgen.formatting import listing
from reportgen.record.schema import Finding
from reportgen.views.view import View

MARKS = {
    "linear-identity": "tied by a formula",
    "correlated-features": "associated with others",
    "extrapolation": "rows unlike real ones",
    "hidden-heterogeneity": "effect differs between rows",
    "models-disagree": "models disagree",
}
"""A finding of another check is marked by its code."""


class Caveat(NamedTuple):
    finding: Finding
    mark: str
    features: list[str]
    """Those of the figure that it concerns."""


def _where(finding: Finding, models: Sequence[str]) -> str:
    """A caption speaks of the figure's first model, so a mark that is about others names them."""
    concerned = [model for model in models if model in finding.models]
    return f" in {listing(concerned, 2)}" if concerned and concerned[0] != models[0] else ""


class CaveatsView(View):
    def of_figure(self, analysis: str, columns: Sequence[str], models: Sequence[str], is_credit: bool) -> list[Caveat]:
        """That a formula ties a feature says more than that it moves with others or leaves the data."""
        caveats = []
        tied = {name for finding in self.findings("linear-identity") for name in finding.features}
        for finding in self.record.findings:
            if analysis not in finding.weakens or (models and finding.models and {*models}.isdisjoint(finding.models)):
                continue
            told = tied if finding.code in ("correlated-features", "extrapolation") else set()
            shown = [name for name in dict.fromkeys(columns or finding.features) if name in {*finding.features} - told]
            if (shown or not finding.features) and not (finding.code == "extrapolation" and is_credit):
                caveats.append(Caveat(finding, MARKS.get(finding.code, finding.code) + _where(finding, models), shown))
        return caveats
