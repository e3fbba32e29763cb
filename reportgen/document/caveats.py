"""Which findings weaken a figure, and the facts that its caveat quotes from each."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from reportgen.record.schema import Finding
from reportgen.record.tables import Row, Rows
from reportgen.topics.dependence.tables import Association
from reportgen.topics.profiles.checks import off_data
from reportgen.topics.profiles.tables import OffData
from reportgen.views.view import View


class Caveat(Row):
    kind: Literal["identity", "associated", "impossible", "unseen", "heterogeneous", "other"]
    finding: Finding
    features: list[str]
    value: float | None = None  # The strongest association, or the first feature's share of rows off the data.
    partner: str | None = None


class CaveatsView(View):
    def of_figure(self, analysis: str, columns: Sequence[str], model: str | None, is_credit: bool) -> Rows[Caveat]:
        """Features that cannot change alone are left out of the weaker caveats that follow."""
        caveats, tied = Rows[Caveat](), set[str]()
        for finding in self.record.findings:
            if analysis not in finding.weakens or (model and finding.models and model not in finding.models):
                continue
            shown = [name for name in dict.fromkeys(columns or finding.features) if name in finding.features]
            if (finding.features and not shown) or (finding.code == "extrapolation" and is_credit):
                continue
            untied = [name for name in shown if name not in tied]
            if finding.code == "linear-identity":
                caveats.append(Caveat(kind="identity", finding=finding, features=shown))
                tied.update(finding.features)
            elif finding.code == "correlated-features":
                caveats += self._associated(finding, untied)
            elif finding.code == "hidden-heterogeneity":
                caveats.append(Caveat(kind="heterogeneous", finding=finding, features=shown))
            elif finding.code != "extrapolation" or not shown or shown[0] not in self._off_data:
                caveats.append(Caveat(kind="other", finding=finding, features=shown))
            elif features := shown if analysis == "profiles" and len(columns) == 1 else untied:
                caveats.append(self._extrapolating(finding, features))
                tied.update(finding.features if columns[1:] else ())
        return caveats

    def _associated(self, finding: Finding, features: list[str]) -> list[Caveat]:
        for pair in self.tables.rows(Association).largest("association", absolute=True):
            if pair.feature in features or pair.other in features:
                partner = pair.other if pair.feature in features else pair.feature
                value = abs(pair.association) if features[1:] else pair.association
                return [Caveat(kind="associated", finding=finding, features=features, value=value, partner=partner)]
        return []

    def _extrapolating(self, finding: Finding, features: list[str]) -> Caveat:
        off = self._off_data[features[0]]
        if off["is_impossible"]:
            return Caveat(kind="impossible", finding=finding, features=features, value=off["impossible"])
        return Caveat(kind="unseen", finding=finding, features=features, value=off["share"])

    @cached_property
    def _off_data(self) -> dict[Any, Any]:
        return off_data(self.tables, self.settings.limits).to_dict("index") if self.tables.has(OffData) else {}
