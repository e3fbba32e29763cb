"""Regression by least squares: a prediction is the mean of a number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from reportgen.arrays import Floats
from reportgen.record.schema import MetricInfo, TaskInfo, TaskWords
from reportgen.stats import metrics, recalibration
from reportgen.stats.estimates import Estimate, mean, undefined
from reportgen.tasks.base import Metric, Recalibration, RowEffects, Scored, Task, loss
from reportgen.tasks.transforms import TRANSFORMS

METRICS = {
    "rmse": loss("RMSE"),
    "mse": loss("MSE"),
    "mae": loss("MAE"),
    "mad": loss("median absolute error"),
    "r2": MetricInfo(title="R²", better="higher", most=1, undefined_when="the target does not vary"),
    "bias": MetricInfo(title="mean residual", better="nearer"),
    "mape": loss("mean relative error", undefined_when="the target is 0 in some rows"),
    "rmse_original": loss("RMSE in original units"),
    "mae_original": loss("MAE in original units"),
    "bias_original": MetricInfo(title="mean residual in original units", better="nearer"),
}
D2 = MetricInfo(title="D²", better="higher", most=1, undefined_when="the target does not vary")
WORDS = TaskWords(
    metrics="RMSE and MAE are sizes of error, so lower is better. R² is the share of variance accounted for.",
    residual="observed − predicted, so that a positive one is an underestimate",
    constant="the mean of the target",
    better="more accurate",
    best="most accurate",
)


@dataclass(frozen=True)
class Regression(Task):
    option = "regression"
    objectives: ClassVar[tuple[str, ...]] = ("squared",)
    loss_power = 2

    def describe(self) -> TaskInfo:
        return TaskInfo(
            kind="regression",
            target=self.target,
            transform=self.transform,
            objective="squared",
            metrics={name: METRICS[name] for name in self.metrics},
            headline="rmse",
            runner_up="mae",
            loss="rmse",
            skill="r2",
            level="bias",
            main_metrics=("rmse", "mae", "r2"),
            more_metrics=("mae_original",) if self.transform else (),
            predicts_mean=True,
            words=WORDS,
        )

    @property
    def metrics(self) -> dict[str, Metric]:
        def error(rows: Scored) -> Floats:
            return self.residuals(rows.target, rows.predictions)

        def own_error(rows: Scored) -> Floats:
            return self.in_own_units(rows.target) - self.in_own_units(rows.predictions[:, 0])

        on_scale: dict[str, Metric] = {
            "rmse": lambda rows: mean(error(rows) ** 2, rows.weights).root(),
            "mse": lambda rows: mean(error(rows) ** 2, rows.weights, floor=0),
            "mae": lambda rows: mean(np.abs(error(rows)), rows.weights, floor=0),
            "mad": lambda rows: metrics.quantile(np.abs(error(rows)), rows.weights, 0.5),
            "r2": lambda rows: metrics.r2(rows.target, rows.predictions[:, 0], rows.weights),
            "bias": lambda rows: mean(error(rows), rows.weights),
            "mape": lambda rows: metrics.percentage_error(
                self.in_own_units(rows.target), self.in_own_units(rows.predictions[:, 0]), rows.weights
            ),
        }
        in_own_units: dict[str, Metric] = {
            "rmse_original": lambda rows: mean(own_error(rows) ** 2, rows.weights).root(),
            "mae_original": lambda rows: mean(np.abs(own_error(rows)), rows.weights, floor=0),
            "bias_original": lambda rows: mean(own_error(rows), rows.weights),
        }
        return on_scale | in_own_units if self.transform else on_scale

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        return self.residuals(target, predictions) ** 2

    def constant(self, target: Floats, weights: Floats) -> Floats:
        return self._mean_prediction(target, weights)

    def mean_outcome(self, observed: Floats, predicted: Floats, weights: Floats) -> Estimate:
        # Only the errors make a bias unsure, and not the spread of the predictions.
        return mean(np.average(predicted, weights=weights) + observed - predicted, weights)

    def recalibration(self, observed: Floats, predicted: Floats, weights: Floats) -> Recalibration:
        error = float(np.average((observed - predicted) ** 2, weights=weights)) ** 0.5
        # Errors that are mere rounding are no yardstick for a shift.
        unit = max(error, 1e-4 * float(observed.std()))
        return Recalibration(*recalibration.linear(observed, predicted, weights), unit, unit)

    def corrected(self, observed: Floats, predicted: Floats, weights: Floats, slope: float) -> Floats:
        return slope * predicted + np.average(observed - slope * predicted, weights=weights)

    def row_effects(self, target: Floats, predictions: Floats) -> Iterator[RowEffects]:
        residuals, unknown = self.residuals(target, predictions), np.zeros(len(target))
        reach = np.quantile(np.abs(residuals), 0.995) or np.inf
        yield RowEffects("loss", np.abs(residuals.clip(-reach, reach)), unknown)
        yield RowEffects("bias", residuals.clip(-reach, reach), unknown)

    def mean_loss(self, rows: Scored) -> Estimate:
        return mean(self.row_losses(rows.target, rows.predictions), rows.weights, floor=0)

    def d2(self, rows: Scored) -> Estimate:
        """The share of a constant's loss that is saved."""
        if rows.target.min() == rows.target.max():
            return undefined(len(rows.target))
        constant = replace(rows, predictions=self.constant(rows.target, rows.weights))
        return replace(self.mean_loss(rows) / self.mean_loss(constant), floor=0).complement()

    def in_own_units(self, values: Floats) -> Floats:
        return TRANSFORMS[self.transform].inverse(values) if self.transform else values


TASK = Regression
