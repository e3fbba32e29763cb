"""What the section on robustness says and draws."""

from reportgen.formatting import percent
from reportgen.stats.resampling import Interval
from reportgen.topics.robustness.checks import NOT_MONOTONE, SMALL_NOISE, broken_directions
from reportgen.topics.robustness.tables import MissingEffect, Monotonicity, NoiseEffect
from reportgen.views.view import View


class RobustnessView(View):
    method = (
        "Predictions are taken again with small noise in the numeric features, and with features blanked "
        "where the model accepts missing values."
    )

    @property
    def small_noise(self) -> NoiseEffect | None:
        return self.tables.rows(NoiseEffect).one(model=self.explained[0], noise=SMALL_NOISE)

    @property
    def costliest_missing(self) -> MissingEffect | None:
        """The best model's, unless it takes no missing values. None if chance could explain it."""
        rows = self.tables.rows(MissingEffect)
        row = (rows.where(model=self.explained[0]) or rows).largest("lost").one()
        return row if row and row.low > 0 else None

    @property
    def broken(self) -> list[Monotonicity]:
        return broken_directions(self.tables, self.settings.limits) if self.findings(NOT_MONOTONE.code) else []

    @property
    def rules(self) -> list[Monotonicity]:
        """The broken ones first."""
        broken = self.broken
        return sorted(self.tables.rows(Monotonicity), key=lambda row: (row not in broken, self.ranked.index(row.model)))

    @property
    def noise_heads(self) -> list[str]:
        return [f"{percent(size)} noise" for size in self.tables.rows(NoiseEffect).distinct("noise")]

    def percent_lost(self, row: NoiseEffect) -> Interval:
        return Interval(100 * row.lost, 100 * row.low, 100 * row.high)
