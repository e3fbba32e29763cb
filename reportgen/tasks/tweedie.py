"""Counts, rates and amounts: a prediction is the mean of a number whose variance grows as a power of that mean."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from reportgen.arrays import Flags, Floats
from reportgen.record.schema import MetricInfo, TaskInfo, TaskWords
from reportgen.stats.estimates import Estimate, mean
from reportgen.stats.lorenz import gini
from reportgen.tasks.base import Metric, Scored, Task, loss

FAMILIES = {1.0: "Poisson", 2.0: "Gamma"}


@dataclass(frozen=True)
class Tweedie(Task):
    power: float = 1.0

    option = "regression"
    objectives = ("poisson", "gamma", "tweedie:POWER")

    @classmethod
    def parameters(cls, objective: str, number: float) -> dict[str, float]:
        if objective == "tweedie" and not number >= 1:
            raise ValueError("The power must be 1 or more, as in tweedie:1.5.")
        return {"power": {"poisson": 1.0, "gamma": 2.0}.get(objective, number)}

    def describe(self) -> TaskInfo:
        family = FAMILIES.get(self.power, "Tweedie")
        return TaskInfo(
            kind="tweedie",
            target=self.target,
            objective=family.lower() if self.power in FAMILIES else f"tweedie:{self.power:g}",
            metrics={
                "deviance": loss(f"{family} deviance"),
                "d2": MetricInfo(title="D²", better="higher", most=1, undefined_when="the target does not vary"),
                "actual_to_expected": MetricInfo(title="actual ÷ expected", better="nearer", ideal=1, least=0),
                "gini": MetricInfo(
                    title="Gini", better="higher", least=-1, most=1, undefined_when="the target is all 0"
                ),
                "rmse": loss("RMSE"),
                "mae": loss("MAE"),
            },
            headline="deviance",
            runner_up="deviance",
            loss="deviance",
            skill="d2",
            level="actual_to_expected",
            main_metrics=("deviance", "d2", "actual_to_expected"),
            predicts_mean=True,
            words=TaskWords(
                metrics="Deviance is the size of the errors, so lower is better. D² is the share of a constant’s "
                "deviance that is saved. Actual ÷ expected is 1 when the total is right.",
                residual="observed − predicted, so that a positive one is an underestimate",
                constant="the mean of the target",
                better="more accurate",
                best="most accurate",
            ),
        )

    @property
    def metrics(self) -> dict[str, Metric]:
        def deviance(rows: Scored) -> Estimate:
            return mean(self.row_losses(rows.target, rows.predictions), rows.weights, floor=0)

        def d2(rows: Scored) -> Estimate:
            constant = replace(rows, predictions=self.constant(rows.target, rows.weights))
            return replace(deviance(rows) / deviance(constant), floor=0).complement()

        def errors(rows: Scored) -> Floats:
            return self.residuals(rows.target, rows.predictions)

        return {
            "deviance": deviance,
            "d2": d2,
            "actual_to_expected": lambda rows: replace(
                mean(rows.target, rows.weights) / mean(rows.predictions[:, 0], rows.weights), floor=0
            ),
            "gini": lambda rows: gini(rows.target, rows.predictions[:, 0], rows.weights),
            "rmse": lambda rows: mean(errors(rows) ** 2, rows.weights).root(),
            "mae": lambda rows: mean(np.abs(errors(rows)), rows.weights, floor=0),
        }

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        """The unit deviance."""
        y, mu, p = target, np.maximum(predictions[:, 0], np.finfo(float).tiny), self.power
        if p == 1:
            return 2 * (scipy.special.xlogy(y, y / mu) - y + mu)
        if p == 2:
            return 2 * (np.log(mu / y) + y / mu - 1)
        return 2 * (y ** (2 - p) / ((1 - p) * (2 - p)) - y * mu ** (1 - p) / (1 - p) + mu ** (2 - p) / (2 - p))

    def undefined_rows(self, target: Floats, predictions: Floats) -> Flags:
        may_be_zero = (target == 0) & (predictions[:, 0] >= 0) & (self.power < 2)
        return ~(may_be_zero | ((target > 0) & (predictions[:, 0] > 0)))

    def constant(self, target: Floats, weights: Floats) -> Floats:
        return self._mean_prediction(target, weights)


TASK = Tweedie
