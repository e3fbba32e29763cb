"""A prediction is a quantile of a number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np

from reportgen.arrays import Floats
from reportgen.record.schema import MetricInfo, TaskInfo, TaskWords
from reportgen.stats import metrics
from reportgen.stats.estimates import Estimate, proportion
from reportgen.stats.quantiles import Distribution
from reportgen.tasks import regression
from reportgen.tasks.base import Excess, Metric, Recalibration, Scored, loss

NEAR_WHOLE = 0.1
"""A booster nears a count's quantile and never reaches it, so a prediction this near a count ties with it."""
SIZES_OF_MISSES = ("rmse", "mae")
"""Only a median is meant to lie near the outcome. For any other quantile these remain, as a gate may bound them."""


@dataclass(frozen=True)
class Quantile(regression.Regression):
    level: float = 0.5

    objectives = ("quantile:LEVEL",)
    loss_power = 1

    @classmethod
    def parameters(cls, objective: str, number: float) -> dict[str, float]:
        if not 0 < number < 1:
            raise ValueError("The level must lie between 0 and 1, as in quantile:0.9.")
        return {"level": number}

    def describe(self) -> TaskInfo:
        share = f"{100 * self.level:g}%"
        coverage = partial(MetricInfo, better="nearer", ideal=self.level, least=0, most=1, is_share=True)
        known = regression.METRICS | {
            "pinball": loss("pinball loss"),
            "pinball_original": loss("pinball loss in original units"),
            "d2": regression.D2,
            "coverage": coverage(title="coverage"),
            "tied_coverage": coverage(title="tie-adjusted coverage"),
        }
        if self.level != 0.5:  # It is meant to miss, so smaller misses are no better.
            known |= {name: msgspec.structs.replace(known[name], better=None) for name in SIZES_OF_MISSES}
        return TaskInfo(
            kind="quantile",
            target=self.target,
            transform=self.transform,
            objective=f"quantile:{self.level:g}",
            metrics={name: known[name] for name in self.metrics},
            headline="pinball",
            runner_up="pinball",
            loss="pinball",
            skill="d2",
            level="tied_coverage",
            main_metrics=("pinball", "d2", "coverage"),
            words=TaskWords(
                metrics="Pinball loss judges a quantile, and lower is better. D² is the share of a constant’s loss "
                f"that is saved. Coverage is the share of outcomes at or under the prediction, and should be {share}, "
                "or more where the two often tie.",
                residual="observed − predicted, so that a positive one is an outcome above the quantile",
                constant=f"the target’s {share} quantile",
            ),
        )

    @property
    def metrics(self) -> dict[str, Metric]:
        def in_own_units(rows: Scored) -> Estimate:
            target, predictions = self.in_own_units(rows.target), self.in_own_units(rows.predictions)
            return self.mean_loss(replace(rows, target=target, predictions=predictions))

        own: dict[str, Metric] = {
            "pinball": self.mean_loss,
            **({"pinball_original": in_own_units} if self.transform else {}),
            "d2": self.d2,
            "coverage": lambda rows: proportion((rows.target <= rows.predictions[:, 0]).astype(float), rows.weights),
            "tied_coverage": self._tied_coverage,
        }
        wanted = super().metrics.items()
        return own | {name: each for name, each in wanted if self.level == 0.5 or name in SIZES_OF_MISSES}

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        residuals = self.residuals(target, predictions)
        return residuals * (self.level - (residuals < 0))

    def constant(self, target: Floats, weights: Floats) -> Floats:
        return np.full((len(target), 1), Distribution(target, weights).observed_quantiles(self.level))

    def mean_outcome(self, observed: Floats, predicted: Floats, weights: Floats) -> Estimate:
        # The quantile of a mixture of rows is not the mean of their quantiles, but that of their residuals is 0.
        shift = metrics.quantile(observed - predicted, weights, self.level)
        return Estimate(float(np.average(predicted, weights=weights)) + shift.value, shift.influence)

    def recalibration(self, observed: Floats, predicted: Floats, weights: Floats) -> Recalibration:
        return Recalibration()

    def corrected(self, observed: Floats, predicted: Floats, weights: Floats, slope: float) -> Floats:
        return predicted + Distribution(observed - predicted, weights).observed_quantiles(self.level)

    def excesses(self, rows: Scored) -> Iterator[Excess]:
        under, covered = self._sides(rows)
        for outside, allowed in ((1 - covered, 1 - self.level), (under, self.level)):
            share = max(float(np.average(outside, weights=rows.weights)), allowed)
            scores, variances = outside - share, np.full(len(outside), share * (1 - share))
            yield Excess(scores, variances, outside * (1 - allowed), (1 - outside) * allowed)

    def _sides(self, rows: Scored) -> tuple[Floats, Floats]:
        """1 where the outcome is under the prediction, and where it is under it or ties with it."""
        target, predicted = self.in_own_units(rows.target), self.in_own_units(rows.predictions[:, 0])
        is_count = np.abs(target - target.round()).max(initial=0) < 1e-9
        ties = np.isclose(predicted, target, rtol=1e-7, atol=NEAR_WHOLE * is_count)
        return ((target < predicted) & ~ties).astype(float), ((target < predicted) | ties).astype(float)

    def _tied_coverage(self, rows: Scored) -> Estimate:
        """The coverage, counting as many of the ties as bring it nearest to the level."""
        under, covered = self._sides(rows)
        least, most = (proportion(each, rows.weights) for each in (under, covered))
        if not least.value < self.level < most.value:
            return most if most.value <= self.level else least
        counted = (self.level - least.value) / (most.value - least.value)
        return replace(proportion(under + counted * (covered - under), rows.weights), value=self.level)


TASK = Quantile
