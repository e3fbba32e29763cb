"""What the section on comparison says and draws."""

import math
from collections.abc import Iterator

from reportgen.formatting import percent, places
from reportgen.record.tables import Rows, Sampled
from reportgen.topics.check import audited_rows
from reportgen.topics.comparison.tables import Difference, Disagreement, RankAgreement, ResidualBox
from reportgen.topics.level import wants_small_residuals
from reportgen.topics.performance.tables import ResidualQuantile
from reportgen.views.view import Drawing, View, interval_places

NOTABLE_SHARE, FEWEST_ROWS = 0.1, 200
"""Among fewer rows, one often carries that share of the squared error by chance."""


class ComparisonView(View):
    @property
    def method(self) -> str:
        risk = percent(1 - self.record.method["confidence"])
        text = f"Differences are paired, from the same resamples. The verdict divides its {risk} among all pairs of"
        return f"{text} models." if self.ranked[1:] else ""

    @property
    def agreement(self) -> float | None:
        """The rank correlation of the best two models' importance."""
        rows = (row for row in self.tables.rows(RankAgreement) if {row.model, row.other} == set(self.ranked[:2]))
        return next((row.correlation for row in rows if math.isfinite(row.correlation)), None)

    def places(self, metric: str) -> int:
        return interval_places(self.tables.rows(Difference, other=self.ranked[0], metric=metric), "difference")

    @property
    def shows_residuals(self) -> bool:
        return bool(self.valued) and wants_small_residuals(self.task)

    @property
    def middle_residuals(self) -> list[str]:
        """The best model's first and last decile."""
        rows = self.tables.rows(ResidualQuantile, split="test", model=self.valued[0])
        ends = [rows.first(quantile=at).residual for at in (0.1, 0.9)]
        return [self.words.change(end, places(ends, 2)) for end in ends]

    @property
    def outlier_share(self) -> float | None:
        if not self.valued:
            return None
        share = self.tables.rows(ResidualBox).first(model=self.valued[0]).worst_share
        is_notable = self.task.predicts_mean and share >= NOTABLE_SHARE and audited_rows(self.record) >= FEWEST_ROWS
        return share if is_notable else None

    def large_miss(self, model: str) -> str:
        size = self.tables.rows(ResidualBox).first(model=model).p95
        return self.words.change.distance(size, places([size], 2))

    @property
    def disagreements(self) -> dict[Disagreement, str]:
        """Between the first two, with each difference as text."""
        rows = Rows(row for row in self.tables.rows(Disagreement) if {row.model, row.other} == set(self.valued[:2]))
        return {row: self.words.change.brief(row.gap, places(rows.values("gap"), 2), signed=True) for row in rows}

    @property
    def is_sampled(self) -> bool:
        return self.tables.rows(Sampled).first(analysis="comparison").rows != audited_rows(self.record)

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.shows_residuals:
            yield "comparison", self.drawing("residuals")
