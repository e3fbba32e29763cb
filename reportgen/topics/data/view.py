"""What the section on the data says."""

from reportgen.formatting import places
from reportgen.topics.data.tables import FeatureSummary, PredictionRange
from reportgen.topics.importance.tables import LeadingFeature
from reportgen.topics.level import judges_totals
from reportgen.topics.wording import names
from reportgen.views.view import View


class DataView(View):
    most_features = 40

    @property
    def incomplete(self) -> list[FeatureSummary]:
        """The features with missing values, from the most down."""
        return [row for row in self.tables.rows(FeatureSummary).largest("missing") if row.missing]

    @property
    def features(self) -> tuple[str, ...]:
        """The leading ones first, since in a wide table they take the room."""
        return names([*self.tables.rows(LeadingFeature).values("feature"), *self.kinds])

    def listed(self, *kinds: str) -> list[FeatureSummary]:
        shown = self.features[: self.most_features]
        return [row for row in self.tables.rows(FeatureSummary) if row.feature in shown and row.kind in kinds]

    def ranges(self, model: str) -> list[PredictionRange]:
        """Of its predictions, and of its residuals where one row's says something."""
        return self.tables.rows(PredictionRange, model=model)[: 1 + self.shows_residuals]

    @property
    def shows_residuals(self) -> bool:
        return bool(self.valued) and not judges_totals(self.task)

    def range_places(self, model: str) -> int:
        if model in self.valued and self.shows_residuals:
            return places(self.tables.rows(PredictionRange, quantity="residual").values("maximum"))
        own = self.ranges(model)[0]
        return places([own.mean if model in self.valued else own.maximum])
