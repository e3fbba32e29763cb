"""What the section on performance says and draws."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from reportgen.formatting import fixed, places, supported_places
from reportgen.record.schema import ModelInfo
from reportgen.record.tables import Rows
from reportgen.topics.level import Level, judges_totals
from reportgen.topics.performance.tables import (
    ClassMetric,
    ConfusionCell,
    DensityCell,
    ErrorSpread,
    RankingPoint,
    ResidualQuantile,
    Score,
)
from reportgen.topics.wording import grouped
from reportgen.views.choice import Choice
from reportgen.views.view import Drawing, View, interval_places

LEAST_SQUARES = ("rmse", "mse", "mad", "r2", "bias", "mape", "rmse_original", "bias_original")
"""Under another objective these are measured, and shown only where a gate bounds them."""
MOST_DENSITIES, MOST_COLUMNS = 2, 5
FEWEST_CELLS = 7
"""Fewer make no picture of a density."""
APART = 1.2
"""The extremes of ten bins differ by chance up to this many times the reach of their two intervals."""


class Matrix(NamedTuple):
    """A confusion matrix. For each true class, its cells' counts as text, and their shades from 0 to 4."""

    cells: dict[str, list[tuple[str, int]]]
    heads: list[str]
    is_numbered: bool
    """The classes' names are too long to head the columns."""
    cell_width: int


class Spread(NamedTuple):
    """The bins of the prediction with the smallest and the largest errors."""

    least: ErrorSpread
    most: ErrorSpread
    is_clear: bool


class PerformanceView(View):
    @property
    def method(self) -> str:
        together = ", keeping those of one id together," if self.settings.id else ""
        wilson = (
            "; a share between 0 and 1 gets Wilson’s interval on the same variance" if self.task.has_classes else ""
        )
        return (
            f"Every test row is scored. An interval resamples the rows{together} "
            f"{self.record.method['resamples']:,.0f} times (a studentised bootstrap){wilson}. {self._on_time}"
            "Intervals cover the choice of test rows, not of training rows. "
            f"The constant is {self.task.words.constant}."
        )

    @property
    def _on_time(self) -> str:
        if (rows := self.record.method.get("block_rows")) is None:
            return ""
        blocks = "blocks of neighbouring rows are resampled, with Student’s t if they are few"
        if rows == 1:
            return f"The errors show no dependence in time. Where a statistic does, {blocks}. "
        return (
            f"Errors close in time are alike. Where that sways a statistic, {blocks}. A block has about "
            f"{rows:,.0f} rows, or more where the statistic needs it. "
        )

    def score(self, metric: str, model: str | None = None, split: str = "test") -> Score:
        """Of the best model by default."""
        return self.tables.rows(Score).first(metric=metric, split=split, model=model or self.ranked[0])

    def stated(self, metric: str, worded: Callable[[float, int], str] = fixed) -> str:
        """The best model's score, to the place that its interval supports."""
        row = self.score(metric)
        return worded(row.value, supported_places(row.value, row.low, row.high))

    @cached_property
    def places(self) -> dict[str, int]:
        """For each metric that is shown, the decimals that it has in every table."""
        scores = self.tables.rows(Score, split="test")
        hidden = set(LEAST_SQUARES if self.level else ())
        hidden |= {name for name, metric in self.task.metrics.items() if not (metric.better or metric.given)}
        hidden -= {*self.settings.require.min, *self.settings.require.max}
        shown = (metric for metric in scores.distinct("metric") if metric not in hidden)
        return {metric: interval_places(scores.where(metric=metric)) for metric in shown}

    @property
    def level(self) -> Level | None:
        return Level.of(self.task)

    @property
    def on_ties(self) -> str:
        """Follows the best model's level, where that is not the coverage of the first page's table."""
        if not self.level or "coverage" not in self.places:
            return ""
        plain, adjusted = (self.level.shown(self.score(name).value) for name in ("coverage", self.level.name))
        return f"That is adjusted for ties; the plain coverage is {plain}." * (plain != adjusted)

    @property
    def shows_residuals(self) -> bool:
        return bool(self.valued) and not judges_totals(self.task)

    def heads(self, metrics: Iterable[str]) -> list[str]:
        return [title[:1].upper() + title[1:] for title in map(self.task.title, metrics)]

    @property
    def best(self) -> ModelInfo:
        return next(model for model in self.record.models if model.label == self.ranked[0])

    @property
    def trained(self) -> list[str]:
        """The models with scores on the training rows."""
        return [model for model in self.ranked if self.tables.rows(Score, model=model, split="train")]

    @cached_property
    def tabulated(self) -> Choice:
        found = self.evidenced("performance")
        return self.choose("metrics", Score, self.ranked, found, most=MOST_COLUMNS, in_all=len(self.ranked))

    def columns(self, models: list[str]) -> list[tuple[str, Score]]:
        """Each heading, with a score under it. Past two models, the training rows get a table of their own."""
        rows = self.tables.rows(Score, metric=self.task.headline, split="test" if self.ranked[2:] else None)
        ranked = (row for model in models for row in rows.where(model=model))
        return [(row.model + ", training rows" * (row.split == "train"), row) for row in ranked]

    @property
    def listed(self) -> dict[str, int]:
        """The `places` of the metrics that some model can have."""
        return {name: n for name, n in self.places.items() if any(self.applies(name, each) for each in self.ranked)}

    @property
    def compared(self) -> list[str]:
        """The main metrics and the user's own, where the first model shares them with another."""
        names = [*self.task.main_metrics, *(name for name, metric in self.task.metrics.items() if metric.given)]
        return [name for name in names if any(self.applies(name, self.ranked[0], other) for other in self.ranked[1:])]

    @property
    def given(self) -> dict[str, list[str]]:
        """The user's metrics of classes, by what their functions were given."""
        own = self.task.metrics.values() if self.task.has_classes else ()
        return grouped((metric.given, metric.title) for metric in own if metric.given)

    @property
    def undefined(self) -> list[str]:
        """The metrics that some model lacks, for a reason that the task can give."""
        rows = (row for row in self.tables.rows(Score, split="test") if self.applies(row.metric, row.model))
        lacked = {row.metric for row in rows if not math.isfinite(row.value)}
        return [name for name in self.places if name in lacked and self.task.metrics[name].undefined_when]

    def applies(self, metric: str, *models: str) -> bool:
        """Whether all these models give what the metric needs."""
        return not any(self.models[model].lacks(self.task.metrics[metric]) for model in models)

    @property
    def residual(self) -> str:
        """What one is."""
        ratio = f"how far the observed {self.words.changed or 'value'} lies above or below the predicted"
        return ratio if self.task.transform else self.task.words.residual

    @property
    def residual_places(self) -> int:
        rows = self.tables.rows(ResidualQuantile, split="test")
        decimals = places((row.residual for row in rows if row.quantile in (0.1, 0.9)), 2)
        return max(decimals, 3) if self.task.predicts_probabilities else decimals + (decimals > 0)

    @cached_property
    def on_curves(self) -> Choice:
        return self.choose("performance", RankingPoint, self.ranked, self.evidenced("performance"))

    @property
    def curve_classes(self) -> Choice:
        return self.choose_classes(RankingPoint.__table__, self.evidenced("performance"))

    @cached_property
    def against_outcome(self) -> Choice:
        return self.choose("predictions", ErrorSpread, self.valued, self.evidenced("performance"), most=MOST_DENSITIES)

    @cached_property
    def confused(self) -> Choice:
        """The models whose confusion matrix is printed."""
        deciding = [model for model in self.ranked if self.task.has_classes and self.models[model].decides]
        return self.choose("confusion", ConfusionCell, deciding, self.evidenced("performance"), most=1)

    def with_density(self, models: list[str]) -> list[str]:
        return [model for model in models if len(self.tables.rows(DensityCell, model=model)) >= FEWEST_CELLS]

    @property
    def densities(self) -> list[str]:
        """The models whose density is drawn in the body."""
        return self.with_density(self.against_outcome.shown)

    def withheld(self, model: str) -> float:
        """The share of the rows that its density leaves out."""
        return max(round(1 - sum(self.tables.rows(DensityCell, model=model).values("share")), 3), 0)

    @property
    def spread(self) -> Spread | None:
        bins = self.tables.rows(ErrorSpread, model=self.ranked[0]).largest("value")
        if not bins[1:]:
            return None
        least, most = bins[-1], bins[0]
        reach = most.value - most.low + least.high - least.value
        return Spread(least, most, most.value - least.value > max(APART * reach, 0.1 * least.value))

    @property
    def never_predicted(self) -> int:
        """How many classes the best model gives no row."""
        return sum(math.isnan(row.value) for row in self._by_class("precision"))

    @property
    def weakest_class(self) -> ClassMetric | None:
        """The recall that is most surely low, if it is under the accuracy."""
        recalls = self._by_class("recall").largest("high")
        return recalls[-1] if recalls and recalls[-1].value < self.score("accuracy").value else None

    def _by_class(self, metric: str) -> Rows[ClassMetric]:
        return self.tables.rows(ClassMetric, model=self.ranked[0], metric=metric)

    def matrix(self, model: str) -> Matrix:
        every, classes = self.tables.rows(ConfusionCell, model=model), list(self.task.classes)
        decimals, cells = places(every.values("weight")) if self.settings.weight else 0, {}
        for label in classes:
            weights = every.where(observed=label).values("weight")
            cells[label] = [(fixed(each, decimals), math.ceil(4 * each / (sum(weights) or 1))) for each in weights]
        is_numbered = len("".join(classes)) > 70
        heads = [str(at + 1) for at in range(len(classes))] if is_numbered else classes
        return Matrix(cells, heads, is_numbered, min(56 // len(classes), 16))

    def mistakes(self, model: str) -> list[ConfusionCell]:
        """The commonest first."""
        cells = self.tables.rows(ConfusionCell, model=model).largest("weight")
        return [cell for cell in cells if cell.observed != cell.predicted and cell.rows]

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has(RankingPoint):
            yield from self.drawings(self.on_curves, "ranking_curves")
        if self.densities or self.spread:
            yield from self.drawings(self.against_outcome, "predictions")
