"""A prediction is a quantile of a number."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats
from reportgen.record.schema import MetricInfo, TaskInfo, TaskWords
from reportgen.stats.estimates import mean, proportion
from reportgen.stats.quantiles import Distribution
from reportgen.tasks.base import Metric, Task, loss


@dataclass(frozen=True)
class Quantile(Task):
    level: float = 0.5

    option = "regression"
    objectives = ("quantile:LEVEL",)

    @classmethod
    def parameters(cls, objective: str, number: float) -> dict[str, float]:
        if not 0 < number < 1:
            raise ValueError("The level must lie between 0 and 1, as in quantile:0.9.")
        return {"level": number}

    def describe(self) -> TaskInfo:
        share = f"{100 * self.level:g}%"
        return TaskInfo(
            kind="quantile",
            target=self.target,
            transform=self.transform,
            objective=f"quantile:{self.level:g}",
            metrics={
                "pinball": loss("pinball loss"),
                "coverage": MetricInfo(
                    title="coverage", better="nearer", ideal=self.level, least=0, most=1, is_share=True
                ),
            },
            headline="pinball",
            runner_up="pinball",
            loss="pinball",
            skill="pinball",
            level="coverage",
            main_metrics=("pinball", "coverage"),
            words=TaskWords(
                metrics="Pinball loss judges a quantile, and lower is better. Coverage is the share of outcomes at or "
                f"under the prediction, and should be {share}.",
                residual="observed − predicted, so that a positive one is an outcome above the quantile",
                constant=f"the target’s {share} quantile",
            ),
        )

    @property
    def metrics(self) -> dict[str, Metric]:
        return {
            "pinball": lambda rows: mean(self.row_losses(rows.target, rows.predictions), rows.weights, floor=0),
            "coverage": lambda rows: proportion((rows.target <= rows.predictions[:, 0]).astype(float), rows.weights),
        }

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        residuals = self.residuals(target, predictions)
        return residuals * (self.level - (residuals < 0))

    def constant(self, target: Floats, weights: Floats) -> Floats:
        return np.full((len(target), 1), Distribution(target, weights).quantiles([self.level])[0])


TASK = Quantile
